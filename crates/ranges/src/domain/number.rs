//! The three ways to write a value of an integer type.
//!
//! A *pattern* is the two's complement bits, zero-extended. A *key* is the pattern with the sign bit inverted,
//! so that keys sort as the values do and one unsigned algorithm serves both signs. An [`Int`] is the number.

use std::cmp::Ordering;
use std::fmt;

use primrose_ir::IntType;

/// Conversions between the patterns, keys and numbers of one type.
pub(crate) trait Numbering {
    /// The key of zero. Exclusive-or with it turns a key into a pattern and back.
    fn bias(self) -> u128;
    /// The key of the low bits of `pattern`.
    fn key(self, pattern: u128) -> u128;
    fn number(self, key: u128) -> Int;
    /// The key of `number`, or the side on which it misses the type.
    fn locate(self, number: Int) -> Result<u128, Ordering>;
}

impl Numbering for IntType {
    fn bias(self) -> u128 {
        self.min()
    }

    fn key(self, pattern: u128) -> u128 {
        self.order_key(pattern & self.mask())
    }

    fn number(self, key: u128) -> Int {
        Int { negative: key < self.bias(), magnitude: key.abs_diff(self.bias()) }
    }

    fn locate(self, number: Int) -> Result<u128, Ordering> {
        if number.negative {
            self.bias().checked_sub(number.magnitude).ok_or(Ordering::Less)
        } else {
            self.bias()
                .checked_add(number.magnitude)
                .filter(|&key| key <= self.mask())
                .ok_or(Ordering::Greater)
        }
    }
}

/// A value of any integer type, signed or not. It prints in decimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Int {
    negative: bool,
    magnitude: u128,
}

impl Int {
    /// Zero.
    pub const ZERO: Self = Self { negative: false, magnitude: 0 };

    /// At or below every value of every type, for an interval with no lower end.
    pub const MIN: Self = Self { negative: true, magnitude: 1 << 127 };
    /// At or above every value of every type, for an interval with no upper end.
    pub const MAX: Self = Self { negative: false, magnitude: u128::MAX };

    /// The number with this sign and absolute value.
    pub fn new(negative: bool, magnitude: u128) -> Self {
        Self { negative: negative && magnitude != 0, magnitude }
    }

    /// The number that a bit pattern of this type stands for.
    pub fn decode(ty: IntType, pattern: u128) -> Self {
        ty.number(ty.key(pattern))
    }

    /// Whether it is below zero.
    pub fn is_negative(self) -> bool {
        self.negative
    }

    /// The absolute value.
    pub fn magnitude(self) -> u128 {
        self.magnitude
    }

    /// The low 128 bits in two's complement.
    pub fn pattern(self) -> u128 {
        if self.negative { self.magnitude.wrapping_neg() } else { self.magnitude }
    }

    /// The same number, if it fits.
    pub fn to_i128(self) -> Option<i128> {
        let number = self.pattern() as i128;
        ((number < 0) == self.negative).then_some(number)
    }
}

impl From<i128> for Int {
    fn from(number: i128) -> Self {
        Self::new(number < 0, number.unsigned_abs())
    }
}

impl Ord for Int {
    fn cmp(&self, other: &Self) -> Ordering {
        other.negative.cmp(&self.negative).then_with(|| {
            let order = self.magnitude.cmp(&other.magnitude);
            if self.negative { order.reverse() } else { order }
        })
    }
}

impl PartialOrd for Int {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad_integral(!self.negative, "", &self.magnitude.to_string())
    }
}
