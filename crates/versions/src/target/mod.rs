//! Targets: what a version of a function may use, what a CPU must show before it runs, and which version wins.

mod aarch64;
mod cpu;
mod feature;
mod parse;
mod row;
mod x86;

use std::cmp::{Ordering, Reverse};
use std::fmt;

pub use cpu::Model;
pub use feature::{Feature, FeatureSet};
pub(crate) use parse::vocabulary;
pub use parse::{Dialect, TargetError};
pub use primrose_base::Architecture;
pub(crate) use row::{CpuidWord, Probe};

impl FeatureSet {
    /// What every CPU of the architecture has.
    pub fn baseline(architecture: Architecture) -> Self {
        match architecture {
            Architecture::X86_64 => cpu::ARCHES[0].features(cpu::ARCHES),
            Architecture::AArch64 => Feature::known(architecture, "simd").closure(),
        }
    }
}

/// The target of one version. Two targets are equal when they list the same names, in any order or spelling.
#[derive(Clone, Debug)]
pub struct Target {
    architecture: Architecture,
    spelling: String,
    /// Canonical and sorted. The default has none.
    names: Vec<String>,
    /// The same names as the user spelled them, sorted.
    spelled: Vec<String>,
    features: FeatureSet,
    /// The part of `features` that dispatch tests: all but those that only `model` stands for.
    tested: FeatureSet,
    model: Option<&'static Model>,
    priority: u32,
    rank: Option<(Feature, Standing)>,
}

/// Where a target stands among those whose best feature is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Feature,
    Model,
    Level,
}

impl Target {
    /// The target of the version that runs when no other can.
    pub fn default_for(architecture: Architecture) -> Target {
        Target {
            architecture,
            spelling: "default".to_owned(),
            names: Vec::new(),
            spelled: Vec::new(),
            features: FeatureSet::EMPTY,
            tested: FeatureSet::EMPTY,
            model: None,
            priority: 0,
            rank: None,
        }
    }

    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    pub fn is_default(&self) -> bool {
        self.names.is_empty()
    }

    /// As the user wrote it.
    pub fn spelling(&self) -> &str {
        &self.spelling
    }

    /// The same text for all equal targets.
    pub fn canonical(&self) -> String {
        if self.is_default() { "default".to_owned() } else { self.names.join(",") }
    }

    /// What the version may use beyond the compiler's own flags, with all that it implies.
    pub fn features(&self) -> FeatureSet {
        self.features
    }

    /// The features that a CPU must show before the version runs.
    pub fn tested(&self) -> FeatureSet {
        self.tested
    }

    /// The model that a CPU must be before the version runs.
    pub fn model(&self) -> Option<&'static Model> {
        self.model
    }

    /// What follows the function's symbol in the version's: `.avx_popcnt`, `.arch_x86_64_v3`, `._McrcMsve`.
    pub fn suffix(&self) -> String {
        let suffix = match self.architecture {
            _ if self.is_default() => ".default".to_owned(),
            Architecture::X86_64 => format!(".{}", self.spelled.join("_")),
            Architecture::AArch64 => format!("._M{}", self.spelled.join("M")),
        };
        suffix.replace(['=', '-'], "_")
    }

    /// Whether a unit compiled with `baseline` already uses all that this target offers.
    pub fn adds_nothing_to(&self, baseline: FeatureSet) -> bool {
        (self.features - baseline).options().next().is_none()
    }

    /// Whether code for this target runs wherever `other` is chosen, and so may stand in for it.
    pub fn is_subset_of(&self, other: &Target) -> bool {
        self.features.is_subset(other.features | FeatureSet::baseline(self.architecture))
    }

    /// `Greater` if this target wins on a CPU that can run both.
    pub fn cmp_priority(&self, other: &Target) -> Ordering {
        let key = |target: &Target| {
            let narrowness = target.model.map(|model| Reverse(model.breadth()));
            (
                !target.is_default(),
                target.priority,
                target.rank,
                narrowness,
                target.features,
                target.names.len(),
            )
        };
        key(self).cmp(&key(other))
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Target) -> bool {
        self.architecture == other.architecture && self.names == other.names
    }
}

impl Eq for Target {}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling)
    }
}
