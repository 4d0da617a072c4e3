//! What an architecture's table says of each feature.

/// How a program finds out that the CPU has a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    /// A bit of CPUID's answer, and the register state that the system must have turned on in XCR0.
    Cpuid { word: CpuidWord, bit: u8, state: u32 },
    /// The least version of AVX10, which is a number and not a bit.
    Avx10(u8),
    /// Bits of `AT_HWCAP` and `AT_HWCAP2`.
    Hwcap([u64; 2]),
}

/// One register of CPUID's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CpuidWord {
    pub leaf: u32,
    pub subleaf: u32,
    pub register: &'static str,
}

/// A line of an architecture's table of features.
pub(super) struct Row {
    /// The name, then its other spellings.
    pub names: &'static str,
    /// What compilers call the feature in a `target` attribute; empty if they have no switch for it.
    pub option: Option<&'static str>,
    /// The macro that compilers define when it is on; empty if there is none.
    pub predefined: &'static str,
    /// What a compiler may also use once this feature is on.
    pub implies: &'static str,
    pub probe: Probe,
}
