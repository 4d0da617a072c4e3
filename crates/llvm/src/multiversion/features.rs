//! CPU features, as a function's `target-features` attribute names them.

use bstr::ByteSlice;
use primrose_versions::target::{Architecture, Feature, FeatureSet};

use crate::api::Value;

const ATTRIBUTE: &str = "target-features";

/// Ours, and LLVM's where that is another.
const AARCH64_NAMES: [(&str, &str); 12] = [
    ("fp", "fp-armv8"),
    ("simd", "neon"),
    ("fp16", "fullfp16"),
    ("rng", "rand"),
    ("flagm2", "altnzcv"),
    ("jscvt", "jsconv"),
    ("fcma", "complxnum"),
    ("rcpc2", "rcpc-immo"),
    ("frintts", "fptoint"),
    ("memtag", "mte"),
    ("dpb", "ccpp"),
    ("dpb2", "ccdp"),
];
const X86_NAMES: [(&str, &str); 5] =
    [("apxf", "egpr"), ("apxf", "ndd"), ("apxf", "push2pop2"), ("apxf", "ppx"), ("avx512f", "evex512")];
/// LLVM takes these to follow from features that a CPU can have without them, and dispatch does not test for them.
const OVER_IMPLIED: [&str; 4] = ["avx2", "avx512vl", "avx512dq", "avx512bw"];

fn other_names(architecture: Architecture) -> &'static [(&'static str, &'static str)] {
    match architecture {
        Architecture::X86_64 => &X86_NAMES,
        Architecture::AArch64 => &AARCH64_NAMES,
    }
}

/// A list such as `+sse2,-avx`.
pub struct Switches {
    pub on: FeatureSet,
    pub off: FeatureSet,
}

impl Switches {
    pub fn read<'a>(architecture: Architecture, list: impl Iterator<Item = &'a str>) -> Self {
        let (mut on, mut off) = (FeatureSet::EMPTY, FeatureSet::EMPTY);
        for (sign, name) in list.filter_map(|switch| switch.split_at_checked(1)) {
            let renamed =
                other_names(architecture).iter().find(|&&(_, theirs)| theirs == name && name != "evex512");
            let feature = FeatureSet::named(architecture, [renamed.map_or(name, |&(ours, _)| ours)]);
            (on, off) =
                if sign == "+" { (on | feature, off - feature) } else { (on - feature, off | feature) };
        }
        Self { on, off }
    }

    pub fn of(architecture: Architecture, function: Value) -> Option<Self> {
        Some(Self::read(architecture, function.attribute_text(ATTRIBUTE)?.split(',')))
    }

    /// What is on, and all that it implies.
    pub fn implied(&self) -> FeatureSet {
        self.on.iter().fold(FeatureSet::EMPTY, |all, feature| all | feature.closure()) - self.off
    }
}

/// Turns on `added` in a function that has `baseline`.
pub fn add(architecture: Architecture, function: Value, baseline: FeatureSet, added: FeatureSet) {
    let mut list: Vec<String> = function.attribute_text(ATTRIBUTE).into_iter().map(Into::into).collect();
    for name in added.iter().filter(|feature| feature.option().is_some()).map(Feature::name) {
        let others = other_names(architecture).iter().filter(|&&(ours, _)| ours == name);
        list.extend(
            [name].into_iter().chain(others.map(|&(_, theirs)| theirs)).map(|name| format!("+{name}")),
        );
    }
    let missing = FeatureSet::named(architecture, OVER_IMPLIED) - baseline - added;
    list.extend(missing.iter().map(|feature| format!("-{}", feature.name())));
    function.add_text_attribute(ATTRIBUTE, &list.join(","));
}

/// Takes out those that this LLVM's `messages` say it does not know, or else every later run would say so too.
pub fn drop_unknown(function: Value, messages: &[u8]) {
    let list = function.attribute_text(ATTRIBUTE).unwrap_or_default().split(',');
    let known: Vec<_> =
        list.filter(|name| !messages.contains_str(format!("'{name}' is not a recognized"))).collect();
    function.add_text_attribute(ATTRIBUTE, &known.join(","));
}
