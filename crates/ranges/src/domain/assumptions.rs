//! The kinds of undefined behaviour that an answer may take to be absent.

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// What must not happen for an answer to hold. An answer with none holds for every run.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Assumptions: u16 {
        /// No arithmetic overflows where the type leaves that undefined, and no pointer wraps.
        const OVERFLOW = 1;
        /// No integer is divided by zero.
        const DIVISION = 1 << 1;
        /// Every shift count is below the width, and not negative.
        const SHIFT = 1 << 2;
        /// No null pointer is dereferenced.
        const NULL = 1 << 3;
        /// Every access stays inside its array or variable.
        const BOUNDS = 1 << 4;
        /// No uninitialised variable is read.
        const UNINITIALISED = 1 << 5;
        /// Functions do as they are declared to: `const`, `pure`, `noreturn`, `nonnull`, `returns_nonnull`.
        const DECLARATIONS = 1 << 6;
        /// No other thread or signal handler writes memory without synchronising.
        const RACE = 1 << 7;
        /// No call or assembly switches the flushing of subnormal floats on or off between two uses of one.
        const FLOAT_MODE = 1 << 8;
    }
}

impl Assumptions {
    /// A phrase for each member, to follow the word "assumes".
    pub fn phrases(self) -> impl Iterator<Item = &'static str> {
        [
            (Self::OVERFLOW, "no signed or pointer overflow"),
            (Self::DIVISION, "no division by zero"),
            (Self::SHIFT, "no shift out of range"),
            (Self::NULL, "no null dereference"),
            (Self::BOUNDS, "no access out of bounds"),
            (Self::UNINITIALISED, "no uninitialised variable is read"),
            (Self::DECLARATIONS, "functions do as their attributes say"),
            (Self::RACE, "no data race"),
            (Self::FLOAT_MODE, "no change of float mode"),
        ]
        .into_iter()
        .filter_map(move |(flag, phrase)| self.contains(flag).then_some(phrase))
    }

    pub(crate) fn when(self, needed: bool) -> Self {
        if needed { self } else { Self::empty() }
    }
}
