//! How two values compare, as the set of outcomes that are still possible.

use primrose_ir::Cmp;

bitflags::bitflags! {
    /// The possible outcomes of comparing one value with another. Nothing is known when all are possible.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Relation: u8 {
        /// The first is below the second.
        const LESS = Cmp::LESS;
        /// They are equal.
        const EQUAL = Cmp::EQUAL;
        /// The first is above the second.
        const GREATER = Cmp::GREATER;
        /// One of them is a NaN.
        const UNORDERED = Cmp::UNORDERED;
    }
}

impl Relation {
    /// What two integers may always be.
    pub const ORDERED: Self = Self::UNORDERED.complement();
    /// Less or equal.
    pub const AT_MOST: Self = Self::LESS.union(Self::EQUAL);
    /// Greater or equal.
    pub const AT_LEAST: Self = Self::GREATER.union(Self::EQUAL);

    /// The outcomes for which a comparison gives `result`.
    pub fn of(cmp: Cmp, result: bool) -> Self {
        let holds = Self::from_bits_truncate(cmp.outcomes());
        if result { holds } else { !holds }
    }

    /// The comparison that holds for just these outcomes.
    pub(crate) fn as_test(self) -> Option<Cmp> {
        Cmp::ALL.iter().copied().find(|cmp| cmp.outcomes() == self.bits())
    }

    /// The relation of the second value to the first.
    pub fn swapped(self) -> Self {
        (self - Self::LESS - Self::GREATER)
            | Self::LESS.when(self.contains(Self::GREATER))
            | Self::GREATER.when(self.contains(Self::LESS))
    }

    pub(crate) fn when(self, possible: bool) -> Self {
        if possible { self } else { Self::empty() }
    }
}
