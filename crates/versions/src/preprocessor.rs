//! Finds source that picks its vectors before a clone can be made, and that only a whole build would widen.

use bstr::ByteSlice;
use primrose_base::source::tokens;
use serde::{Deserialize, Serialize};

use crate::target::{Architecture, Feature, FeatureSet, Target};

const X86_VECTORS: &[&str] = &["__m128", "__m128i", "__m128d"];
const AARCH64_VECTORS: &[&str] = &[
    "float32x4_t",
    "float64x2_t",
    "int8x16_t",
    "uint8x16_t",
    "int16x8_t",
    "uint16x8_t",
    "int32x4_t",
    "uint32x4_t",
    "uint64x2_t",
];

/// The better sign comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
pub enum FixedVectors {
    #[error("tests {0}")]
    Macro(String),
    #[error("uses intrinsics of a fixed width")]
    Intrinsics,
}

/// The names that are signs of it, where a unit with `baseline` has these targets. The best feature's macro is first.
pub fn signs(architecture: Architecture, targets: &[Target], baseline: FeatureSet) -> Vec<&'static str> {
    let added = targets.iter().fold(FeatureSet::EMPTY, |all, target| all | target.features()) - baseline;
    let mut names: Vec<_> = added.iter().filter_map(Feature::predefined_macro).collect();
    names.reverse();
    names.extend(vector_types(architecture).iter().filter(|_| !added.is_empty()));
    names
}

fn vector_types(architecture: Architecture) -> &'static [&'static str] {
    match architecture {
        Architecture::X86_64 => X86_VECTORS,
        Architecture::AArch64 => AARCH64_VECTORS,
    }
}

/// By the first of `signs` that any of the texts has outside its comments.
pub fn find(
    architecture: Architecture,
    signs: &[&str],
    texts: impl Iterator<Item = Vec<u8>>,
) -> Option<FixedVectors> {
    let mut best = signs.len();
    for text in texts {
        if signs[..best].iter().any(|sign| text.contains_str(sign)) {
            let ranks = tokens(&text)
                .into_iter()
                .filter_map(|token| signs.iter().position(|sign| sign.as_bytes() == token.text));
            best = ranks.fold(best, usize::min);
        }
    }
    let sign = signs.get(best)?;
    Some(match vector_types(architecture).contains(sign) {
        true => FixedVectors::Intrinsics,
        false => FixedVectors::Macro(sign.to_string()),
    })
}
