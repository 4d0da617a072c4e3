//! Sets of floats: one closed interval, and whether a NaN is possible. The two zeros count as one value.

use std::fmt;
use std::hash::{Hash, Hasher};

/// A set of floating-point values. The bounds are `f64`s whatever the format, and enclose the members.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatRange {
    lo: f64,
    hi: f64,
    nan: bool,
}

impl FloatRange {
    /// No value.
    pub const EMPTY: Self = Self { lo: f64::INFINITY, hi: f64::NEG_INFINITY, nan: false };
    /// Every value.
    pub const FULL: Self = Self { lo: f64::NEG_INFINITY, hi: f64::INFINITY, nan: true };

    /// The numbers in `lo..=hi`, and no NaN.
    pub fn between(lo: f64, hi: f64) -> Self {
        if lo <= hi { Self { lo: lo + 0.0, hi: hi + 0.0, nan: false } } else { Self::EMPTY }
    }

    /// One number, or the NaNs.
    pub fn constant(value: f64) -> Self {
        Self::between(value, value).with_nan(value.is_nan())
    }

    /// The same numbers, with or without the NaNs.
    pub fn with_nan(self, nan: bool) -> Self {
        Self { nan, ..self }
    }

    /// The ends of the interval, unless it is empty.
    pub fn bounds(self) -> Option<(f64, f64)> {
        (self.lo <= self.hi).then_some((self.lo, self.hi))
    }

    /// Whether a NaN is a member.
    pub fn may_be_nan(self) -> bool {
        self.nan
    }

    /// Whether there is no member.
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// Whether `value` is a member.
    pub fn contains(self, value: f64) -> bool {
        if value.is_nan() { self.nan } else { self.lo <= value && value <= self.hi }
    }

    /// The members of both.
    pub fn intersection(self, other: Self) -> Self {
        Self::between(self.lo.max(other.lo), self.hi.min(other.hi)).with_nan(self.nan && other.nan)
    }

    /// The members of either, and the numbers between them.
    pub fn union(self, other: Self) -> Self {
        Self::between(self.lo.min(other.lo), self.hi.max(other.hi)).with_nan(self.nan || other.nan)
    }
}

/// No bound is a NaN or a negative zero.
impl Eq for FloatRange {}

impl Hash for FloatRange {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.lo.to_bits(), self.hi.to_bits(), self.nan).hash(state);
    }
}

impl fmt::Display for FloatRange {
    /// Prints `[0.0,inf]`, `[0.0,inf] nan`, `nan` or `empty`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bounds() {
            Some((lo, hi)) => write!(f, "[{lo:?},{hi:?}]{}", if self.nan { " nan" } else { "" }),
            None => f.write_str(if self.nan { "nan" } else { "empty" }),
        }
    }
}
