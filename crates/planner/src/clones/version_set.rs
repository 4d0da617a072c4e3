//! One function's versions, and how far each has come.

use bstr::BString;
use primrose_ir::{Signature, demangle};
use primrose_versions::classes::Origin;
use primrose_versions::float::FloatUse;
use primrose_versions::profitability::Regions;
use primrose_versions::record::{Sameness, Verdict};
use primrose_versions::target::{FeatureSet, Target};

use super::needs::Needs;
use super::nests::{Heir, Screening};
use super::reason::{Hint, Obstacle, Reason};
use crate::diagnostics::{Diagnostics, Location, Severity};

pub(super) struct VersionSet {
    pub location: Location,
    pub line: u32,
    /// If it is of an outlined loop nest, the number of the set of the function that holds the nest.
    pub parent: Option<usize>,
    /// What the default body may use.
    pub baseline: FeatureSet,
    /// Its clones get the loop passes that its own level leaves out.
    pub is_raised: bool,
    /// The host can outline none of its nests.
    pub keeps_nests: bool,
    pub fingerprint: Option<u64>,
    pub stage: Stage,
    /// The default first. Its symbol is the function's own.
    pub versions: Vec<Version>,
}

pub(super) enum Stage {
    HandWritten,
    /// No clone is being made, though its body may yet lead to some.
    Described {
        forbidden: FeatureSet,
        is_declared: bool,
        /// Why only its loop nests may be cloned.
        uncopyable: Option<Obstacle>,
        hint: Option<Hint>,
    },
    Cloned(Box<Reference>),
    /// It is not cloned at all.
    Skipped(Reason),
}

/// What a function's clones are held against.
pub(super) struct Reference {
    /// Before the loop optimiser.
    pub parallel_regions: usize,
    /// Its floats before the loop optimiser, if their bits must be kept.
    pub floats: Option<FloatUse>,
    /// Whether the default and the clones are all free to fuse.
    pub contracts: bool,
    /// `None` if the clones need not pass the profitability filter, or have passed it.
    pub screening: Option<Screening>,
    /// Whether the clones are optimised before the default is, so that one which loses then leaves no trace.
    pub is_tried: bool,
    /// The default version in its final form. It has floats if they are checked.
    pub default: Option<(Needs, Option<FloatUse>)>,
}

pub struct Version {
    pub target: Target,
    pub symbol: BString,
    pub(super) origin: Origin,
    pub(super) state: State,
    /// A clone has one only if callers were compiled to allow for it.
    pub(super) signature: Option<Signature>,
    pub(super) bytes: u64,
}

/// A version starts as a candidate, and only moves down this list.
pub(super) enum State {
    /// Its machine code is to decide.
    Candidate,
    /// It stays without an estimate of its gain, unless it has a twin.
    Wanted(Reason),
    /// It lost before its machine code was judged, and may have none.
    Rejected(Reason),
    Judged(Verdict, Option<Reason>),
}

impl VersionSet {
    pub fn new(default: Version, location: Location, baseline: FeatureSet, stage: Stage) -> Self {
        Self {
            location,
            line: 0,
            parent: None,
            baseline,
            is_raised: false,
            keeps_nests: false,
            fingerprint: None,
            stage,
            versions: vec![default],
        }
    }

    pub fn symbol(&self) -> &BString {
        &self.versions[0].symbol
    }

    /// The versions besides the default that have not lost.
    pub fn live(&self) -> impl Iterator<Item = &Version> {
        self.versions[1..].iter().filter(|version| version.is_live())
    }

    pub fn has_live(&self) -> bool {
        self.live().next().is_some()
    }

    /// The versions besides the default that the compiler makes, live or not.
    pub fn clones_mut(&mut self) -> impl Iterator<Item = &mut Version> {
        self.versions[1..].iter_mut().filter(|version| version.origin == Origin::Compiler)
    }

    pub fn reject(&mut self, reason: impl Into<Reason>) {
        self.reject_if(&reason.into(), |_| true);
    }

    pub fn reject_if(&mut self, reason: &Reason, applies: impl Fn(&Version) -> bool) {
        let losers = self.clones_mut().filter(|clone| clone.is_live() && applies(clone));
        losers.for_each(|clone| clone.reject(reason.clone()));
    }

    pub fn review_vectorised(&mut self, place: usize, body: &Regions, parallel_regions: usize) {
        let Stage::Cloned(reference) = &mut self.stage else { return };
        let version = &mut self.versions[place];
        if let Some(screening) = reference.screening.as_mut().filter(|_| place > 0 && version.is_live())
            && let Some(reason) = screening.review(body, version.heir(), self.is_raised)
        {
            version.reject(reason);
        }
        if version.is_live() || !reference.is_tried {
            version.signature = Some(body.signature());
        }
        if place == 0 && parallel_regions > reference.parallel_regions {
            self.reject(Reason::Parallelised);
        }
    }

    pub fn review_optimised(&mut self, place: usize, needs: Needs, floats: Option<FloatUse>) {
        let Stage::Cloned(reference) = &mut self.stage else { return };
        if place == 0 {
            reference.default = Some((needs, floats));
        } else if let Some(reason) = reference.objection(&needs, floats) {
            self.versions[place].reject(reason);
        }
    }

    /// Of the default version, once it is optimised.
    pub fn needs(&self) -> Option<&Needs> {
        let Stage::Cloned(reference) = &self.stage else { return None };
        Some(&reference.default.as_ref()?.0)
    }

    pub fn skip(&mut self, reason: Reason) {
        self.reject(reason.clone());
        self.stage = Stage::Skipped(reason);
    }

    /// Builds the function plain because of a fault of ours.
    pub fn abandon(&mut self, cause: &str, diagnostics: &mut Diagnostics) {
        if self.live().any(|version| version.origin == Origin::Compiler) {
            let reason = Reason::AnalysisFailed(cause.to_owned());
            self.note(&format!("is built without clones, because {reason}"), diagnostics);
            self.skip(reason);
        }
    }

    pub fn note(&self, predicate: &str, diagnostics: &mut Diagnostics) {
        let name = demangle(&self.symbol().to_string());
        diagnostics.add(Severity::Note, self.location, format!("primrose: `{name}` {predicate}"));
    }
}

impl Reference {
    pub fn must_not_contract(&self) -> bool {
        self.floats.is_some() && !self.contracts
    }

    /// Whether a fused multiply-add in a clone's machine code would break the promise on float bits.
    pub fn must_not_fuse(&self) -> bool {
        self.must_not_contract() && !self.floats.as_ref().is_some_and(FloatUse::fuses)
    }

    /// Why a clone with this final form cannot stand beside the default.
    fn objection(&self, needs: &Needs, floats: Option<FloatUse>) -> Option<Reason> {
        let default = self.default.as_ref();
        let float_hazard = self.floats.as_ref().and_then(|source| match (floats, default) {
            (Some(own), Some((_, Some(default)))) => {
                own.hazard_against(default, source, self.contracts).map(Into::into)
            }
            _ => Some(Reason::FloatsUnseen),
        });
        float_hazard.or_else(|| needs.beyond(&default?.0))
    }
}

impl Version {
    pub(super) fn new(target: Target, symbol: BString, origin: Origin) -> Self {
        Self { target, symbol, origin, state: State::Candidate, signature: None, bytes: 0 }
    }

    /// What a nest gets in its place.
    pub(super) fn heir(&self) -> Heir {
        let wanted = if let State::Wanted(reason) = &self.state { Some(reason.clone()) } else { None };
        Heir { target: self.target.clone(), wanted }
    }

    /// The first reason stands.
    pub fn reject(&mut self, reason: impl Into<Reason>) {
        if self.is_live() {
            self.state = State::Rejected(reason.into());
        }
    }

    /// Without a judgement, as when the unit does not assemble, hand-written versions stay.
    pub fn is_live(&self) -> bool {
        !matches!(self.state, State::Rejected(_) | State::Judged(Verdict::Prune | Verdict::Default, _))
    }

    /// If it was pruned as a twin, the other's target and how alike they are.
    pub(super) fn same_as(&self) -> Option<(String, Sameness)> {
        let State::Judged(_, Some(Reason::Code(reason))) = &self.state else { return None };
        reason.same_as()
    }
}
