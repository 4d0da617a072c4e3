//! The registers that a clone has and its default lacks, or has only part of.

use std::ops::Range;

use primrose_versions::target::{Architecture, Feature, FeatureSet};

/// A register by the name of its narrowest form, as `xmm3` is for `zmm3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register {
    bank: &'static str,
    number: u8,
}

type Registers = (&'static str, Range<u8>);

/// What each feature does to the register file.
struct Extension {
    feature: &'static str,
    widens: &'static [Registers],
    adds: &'static [Registers],
    /// In bytes, the widest vector that it lets a call pass in a register. 0 if it changes no call.
    passes: u64,
}

const EXTENSIONS: [Extension; 5] = [
    Extension { feature: "avx", widens: &[("xmm", 0..16)], adds: &[], passes: 32 },
    Extension {
        feature: "avx512f",
        widens: &[("xmm", 0..16)],
        adds: &[("xmm", 16..32), ("k", 0..8)],
        passes: 64,
    },
    Extension { feature: "avx512bw", widens: &[("k", 0..8)], adds: &[], passes: 0 },
    Extension { feature: "apxf", widens: &[], adds: &[("r", 16..32)], passes: 0 },
    Extension { feature: "sve", widens: &[("v", 0..32)], adds: &[("p", 0..16)], passes: 0 },
];

impl Register {
    /// The vector, mask or extended register that `word` names, and the feature that this name needs.
    pub fn named(architecture: Architecture, word: &str) -> Option<(Self, Option<Feature>)> {
        let name = word.trim_start_matches('%').split('.').next()?;
        let (letters, rest) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
        let number: u8 = rest.trim_end_matches(['b', 'w', 'd']).parse().ok().filter(|&number| number < 32)?;
        let (bank, feature) = match (architecture, letters, number) {
            (Architecture::X86_64, "xmm", ..16) => ("xmm", ""),
            (Architecture::X86_64, "ymm", ..16) => ("xmm", "avx"),
            (Architecture::X86_64, "xmm" | "ymm" | "zmm", _) => ("xmm", "avx512f"),
            (Architecture::X86_64, "k", ..8) => ("k", "avx512f"),
            (Architecture::X86_64, "r", 16..) => ("r", "apxf"),
            (Architecture::AArch64, "v" | "q" | "d" | "s" | "h" | "b", _) => ("v", ""),
            (Architecture::AArch64, "z", _) => ("v", "sve"),
            (Architecture::AArch64, "p" | "pn", ..16) => ("p", "sve"),
            _ => return None,
        };
        Some((Self { bank, number }, Feature::named(architecture, feature)))
    }

    /// As an `asm` statement's clobbers name it.
    pub fn name(self) -> String {
        format!("{}{}", self.bank, self.number)
    }
}

/// How a clone's features change the register file of its default.
#[derive(Clone, Copy)]
pub struct Growth {
    pub baseline: FeatureSet,
    /// Those of the clone, the baseline's included.
    pub features: FeatureSet,
}

impl Growth {
    pub fn brings(self, feature: &str) -> bool {
        (self.features - self.baseline).has(feature)
    }

    fn extensions(self) -> impl Iterator<Item = &'static Extension> {
        EXTENSIONS.iter().filter(move |extension| self.brings(extension.feature))
    }

    pub fn widened(self) -> impl Iterator<Item = Register> {
        each(self.extensions().flat_map(|extension| extension.widens))
    }

    pub fn added(self) -> impl Iterator<Item = Register> {
        each(self.extensions().flat_map(|extension| extension.adds))
    }

    /// Whether a vector of up to this many bytes could be passed otherwise than by the default.
    pub fn changes_passing_of(self, bytes: u64) -> bool {
        self.extensions().any(|extension| (1..=bytes).contains(&extension.passes))
    }

    /// Whether the clone may align its stack beyond the ABI's 16 bytes, which takes registers.
    pub fn may_realign_stack(self) -> bool {
        self.extensions().any(|extension| extension.passes > 0)
    }
}

fn each(ranges: impl Iterator<Item = &'static Registers>) -> impl Iterator<Item = Register> {
    ranges.flat_map(|(bank, numbers)| numbers.clone().map(|number| Register { bank, number }))
}
