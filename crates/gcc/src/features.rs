//! The CPU features that GCC has on and off for one function.

use primrose_versions::target::{Architecture, Feature, FeatureSet};
use serde::Deserialize;

/// As `plugin/features.h` sends it.
#[derive(Debug, Deserialize)]
pub struct Switches<'a> {
    #[serde(borrow)]
    on: Vec<&'a str>,
    /// Those that the user turned off by name.
    #[serde(borrow)]
    off: Vec<&'a str>,
    general_registers_only: bool,
}

impl Switches<'_> {
    pub fn baseline(&self, architecture: Architecture) -> FeatureSet {
        FeatureSet::from_options(architecture, self.on.iter().copied())
    }

    /// What no clone may use: all that the user turned off, and all that builds on it.
    pub fn forbidden(&self, architecture: Architecture) -> FeatureSet {
        let registers = ["mmx", "sse", "fp"].into_iter().filter(|_| self.general_registers_only);
        let off = FeatureSet::from_options(architecture, self.off.iter().copied().chain(registers));
        // Only the user can have turned off what every CPU has.
        let missing = architecture.baseline() - self.baseline(architecture);
        let off = off | missing.iter().filter(|feature| feature.option().is_some()).collect();
        Feature::all(architecture)
            .filter(|feature| feature.closure().iter().any(|needed| off.contains(needed)))
            .collect()
    }
}
