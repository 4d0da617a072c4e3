//! When a call needs no dispatch: what is known of the CPU wherever the caller runs leaves only one choice.

use crate::target::{FeatureSet, Model, Target};

/// What holds on every CPU that runs a piece of code.
#[derive(Clone, Debug, Default)]
pub struct Caller<'a> {
    features: FeatureSet,
    model: Option<&'static Model>,
    /// Targets whose tests fail there.
    passed_over: Vec<&'a Target>,
}

impl<'a> Caller<'a> {
    /// Code that was compiled to use `features`.
    pub fn with_features(features: FeatureSet) -> Caller<'a> {
        Caller { features, ..Caller::default() }
    }

    /// The version for `target`, in a unit compiled for `baseline`. It runs only where dispatch has passed over
    /// the better of the `others`, so those must be versions that are sure to be in the program.
    pub fn version(
        baseline: FeatureSet,
        target: &Target,
        others: impl IntoIterator<Item = &'a Target>,
    ) -> Caller<'a> {
        let passed_over = others.into_iter().filter(|other| other.cmp_priority(target).is_gt()).collect();
        Caller { features: baseline | target.tested(), model: target.model(), passed_over }
    }

    fn surely_runs(&self, target: &Target) -> bool {
        let is_model = |model| self.model.is_some_and(|known| known.is_within(model));
        target.tested().is_subset(self.features | FeatureSet::baseline(target.architecture()))
            && target.model().is_none_or(is_model)
    }

    fn cannot_run(&self, target: &Target) -> bool {
        let features = self.features | target.tested();
        let supposing = |model| Caller { features, model, passed_over: Vec::new() };
        let would_have_run = |other: &&Target| {
            [self.model, target.model()].into_iter().any(|model| supposing(model).surely_runs(other))
        };
        self.model.zip(target.model()).is_some_and(|(known, model)| !known.overlaps(model))
            || self.passed_over.iter().any(would_have_run)
    }
}

/// The index of the one of `versions` that dispatch picks on every CPU that runs `caller`, if there is one.
/// The default counts only if it is among `versions`.
pub fn settled<'a>(caller: &Caller, versions: impl IntoIterator<Item = &'a Target>) -> Option<usize> {
    let possible = versions.into_iter().enumerate().filter(|(_, target)| !caller.cannot_run(target));
    let (index, best) = possible.min_by(|(_, a), (_, b)| b.cmp_priority(a))?;
    caller.surely_runs(best).then_some(index)
}
