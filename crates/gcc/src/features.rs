//! The CPU features that GCC has on and off for one function, and how to turn more on.

use std::borrow::Borrow;

use primrose_planner::clones::forbidden_features;
use primrose_versions::target::{Architecture, FeatureSet};
use serde::Deserialize;

use crate::unit::Unit;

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
        FeatureSet::named(architecture, self.on.iter().copied())
    }

    pub fn forbidden(&self, architecture: Architecture, unit: &Unit) -> FeatureSet {
        let registers = ["mmx", "sse", "fp"].into_iter().filter(|_| self.general_registers_only);
        let off = FeatureSet::named(architecture, self.off.iter().copied().chain(registers));
        forbidden_features(
            architecture,
            self.baseline(architecture),
            off,
            unit.options.iter().map(|word| &word[..]),
        )
    }
}

/// The argument of a `target` attribute that turns on `options`: `avx,avx2` or `+fp16+sve`. It may be empty.
pub fn attribute(architecture: Architecture, options: &[impl Borrow<str>]) -> String {
    match architecture {
        Architecture::X86_64 => options.join(","),
        Architecture::AArch64 => options.iter().flat_map(|option| ["+", option.borrow()]).collect(),
    }
}
