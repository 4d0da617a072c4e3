//! The CPU features that GCC has on and off for one function, and how to turn more on.

use std::borrow::Borrow;

use bstr::ByteSlice;
use primrose_versions::target::{Architecture, Feature, FeatureSet};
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

    /// What no clone may use: all that the user turned off, and all that builds on it.
    pub fn forbidden(&self, architecture: Architecture, unit: &Unit) -> FeatureSet {
        let registers = ["mmx", "sse", "fp"].into_iter().filter(|_| self.general_registers_only);
        let off = FeatureSet::named(architecture, self.off.iter().copied().chain(registers));
        // On AArch64 the user says so with a modifier, as in `-march=armv9-a+nosve`.
        let machines =
            unit.options.iter().filter(|word| word.starts_with(b"-march=") || word.starts_with(b"-mcpu="));
        let modifiers = machines
            .flat_map(|word| word.split_str("+"))
            .filter_map(|part| part.strip_prefix(b"no")?.to_str().ok());
        let off = off | (FeatureSet::named(architecture, modifiers) - self.baseline(architecture));
        // Only the user can have turned off what every CPU has.
        let missing = FeatureSet::baseline(architecture) - self.baseline(architecture);
        let off = off | missing.iter().filter(|feature| feature.option().is_some()).collect();
        Feature::all(architecture).filter(|feature| !(feature.closure() & off).is_empty()).collect()
    }
}

/// The argument of a `target` attribute that turns on `options`: `avx,avx2` or `+fp16+sve`. It may be empty.
pub fn attribute(architecture: Architecture, options: &[impl Borrow<str>]) -> String {
    match architecture {
        Architecture::X86_64 => options.join(","),
        Architecture::AArch64 => options.iter().flat_map(|option| ["+", option.borrow()]).collect(),
    }
}
