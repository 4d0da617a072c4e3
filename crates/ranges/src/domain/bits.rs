//! Known bits: which bits of a value are always zero, and which are always one.

/// The bits that every member of a range agrees on. Bits above the type's width are in neither mask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits {
    /// The bits that are zero in every member.
    pub zeros: u128,
    /// The bits that are one in every member.
    pub ones: u128,
}

/// Ones from the highest set bit of `x` downwards.
pub(crate) fn smear(x: u128) -> u128 {
    u128::MAX.checked_shr(x.leading_zeros()).unwrap_or(0)
}

/// The lowest `count` bits.
pub(crate) fn low_mask(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

impl KnownBits {
    pub(crate) const NONE: Self = Self { zeros: 0, ones: 0 };

    /// The leading bits that all of `lo..=hi` share.
    pub(crate) fn shared_prefix(lo: u128, hi: u128, mask: u128) -> Self {
        let prefix = mask & !smear(lo ^ hi);
        Self { zeros: !lo & prefix, ones: lo & prefix }
    }

    pub(crate) fn known(self) -> u128 {
        self.zeros | self.ones
    }

    pub(crate) fn admits(self, pattern: u128) -> bool {
        pattern & self.known() == self.ones
    }

    pub(crate) fn is_contradictory(self) -> bool {
        self.zeros & self.ones != 0
    }

    /// What is known when both hold.
    pub(crate) fn and(self, other: Self) -> Self {
        Self { zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
    }

    /// What is known when either holds.
    pub(crate) fn or(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    pub(crate) fn only(self, mask: u128) -> Self {
        Self { zeros: self.zeros & mask, ones: self.ones & mask }
    }

    /// The known bits of the value with the bits of `mask` inverted.
    pub(crate) fn flip(self, mask: u128) -> Self {
        let moved = self.known() & mask;
        Self { zeros: self.zeros ^ moved, ones: self.ones ^ moved }
    }

    /// The known bits after a permutation or selection of bit positions.
    pub(crate) fn map(self, shuffle: impl Fn(u128) -> u128) -> Self {
        Self { zeros: shuffle(self.zeros), ones: shuffle(self.ones) }
    }

    /// The least admitted number in `from..=mask`.
    pub(crate) fn round_up(self, from: u128, mask: u128) -> Option<u128> {
        let wrong = smear((from ^ self.ones) & self.known());
        if wrong == 0 {
            return Some(from);
        }
        if self.ones & (wrong ^ (wrong >> 1)) != 0 {
            return Some(from & !wrong | self.ones & wrong);
        }
        // The highest wrong bit has to fall, so a free bit above it has to rise.
        let free = mask & !self.known() & !from & !wrong;
        let raised = free & free.wrapping_neg();
        (free != 0).then(|| from & !(raised - 1) | raised | self.ones & (raised - 1))
    }

    /// The greatest admitted number in `0..=from`.
    pub(crate) fn round_down(self, from: u128, mask: u128) -> Option<u128> {
        self.flip(mask).round_up(from ^ mask, mask).map(|found| found ^ mask)
    }

    /// The known bits of `self + other + carry`: a bit is known where both inputs and the carry into it are.
    pub(crate) fn add(self, other: Self, carry: bool, mask: u128) -> Self {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry.into());
        let most = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry.into());
        let known = self.known() & other.known() & !(least ^ most) & mask;
        Self { zeros: !least & known, ones: least & known }
    }

    /// The known bits of a product, which are its lowest ones.
    pub(crate) fn multiply(self, other: Self, mask: u128) -> Self {
        let (zeros, other_zeros) = (self.zeros.trailing_ones(), other.zeros.trailing_ones());
        let exact = (self.known().trailing_ones() + other_zeros).min(other.known().trailing_ones() + zeros);
        let known = low_mask(exact.min(128)) & mask;
        let product = self.ones.wrapping_mul(other.ones);
        Self { zeros: !product & known, ones: product & known }
    }
}
