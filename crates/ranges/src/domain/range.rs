//! A set of values of any type, with the assumptions that it rests on.
//!
//! Assumptions travel with the set, and only where they made a difference: intersecting with a range that
//! removes nothing adds none of its assumptions.

use std::fmt;

use primrose_ir::{IntType, Type};

use super::{Assumptions, FloatRange, IntRange};

/// The values of a [`Range`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Values {
    /// Of an integer, a boolean or a pointer.
    Int(IntRange),
    /// Of a float.
    Float(FloatRange),
    /// Of a type that is not modelled, such as a vector.
    Unknown,
}

/// The values that something may have in any run that keeps the range's [assumptions](Self::assumes).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    values: Values,
    assumes: Assumptions,
}

impl Range {
    /// The range of a value whose type is not modelled.
    pub const UNKNOWN: Self = Self { values: Values::Unknown, assumes: Assumptions::empty() };

    /// Every value of the type: the answer "unknown".
    pub fn full(ty: Type) -> Self {
        match ty.as_int() {
            Some(int) => IntRange::full(int).into(),
            None if ty.is_float() => FloatRange::FULL.into(),
            None => Self::UNKNOWN,
        }
    }

    /// No value, if the type is modelled.
    pub fn empty(ty: Type) -> Self {
        match ty.as_int() {
            Some(int) => IntRange::empty(int).into(),
            None if ty.is_float() => FloatRange::EMPTY.into(),
            None => Self::UNKNOWN,
        }
    }

    /// No value of the same type.
    pub(crate) fn emptied(&self) -> Self {
        match &self.values {
            Values::Int(int) => IntRange::empty(int.ty()).into(),
            Values::Float(_) => FloatRange::EMPTY.into(),
            Values::Unknown => Self::UNKNOWN,
        }
    }

    /// Every value of the same type.
    pub(crate) fn filled(&self) -> Self {
        match &self.values {
            Values::Int(int) => IntRange::full(int.ty()).into(),
            Values::Float(_) => FloatRange::FULL.into(),
            Values::Unknown => Self::UNKNOWN,
        }
    }

    /// One boolean.
    pub fn boolean(value: bool) -> Self {
        IntRange::constant(IntType::unsigned(1), value.into()).into()
    }

    /// The set itself.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The set, for an integer, a boolean or a pointer.
    pub fn as_int(&self) -> Option<&IntRange> {
        if let Values::Int(int) = &self.values { Some(int) } else { None }
    }

    /// The set, for a float.
    pub fn as_float(&self) -> Option<FloatRange> {
        if let Values::Float(float) = self.values { Some(float) } else { None }
    }

    /// Whether the only member is nonzero, if there is exactly one integer.
    pub fn as_bool(&self) -> Option<bool> {
        self.as_int()?.as_constant().map(|only| only.magnitude() != 0)
    }

    /// What must not happen for the range to hold.
    pub fn assumes(&self) -> Assumptions {
        self.assumes
    }

    /// The same set, resting on these assumptions too. A full set rests on none.
    pub fn assuming(mut self, more: Assumptions) -> Self {
        if !more.is_empty() && !self.is_full() {
            self.assumes |= more;
        }
        self
    }

    pub(crate) fn with_assumptions(&self, assumes: Assumptions) -> Self {
        Self { values: self.values.clone(), assumes }
    }

    /// The set alone, in one form whatever made it, and its assumptions.
    pub(crate) fn into_bare(mut self) -> (Self, Assumptions) {
        if let Values::Int(int) = &mut self.values {
            int.forget_overflow();
        }
        let assumes = std::mem::take(&mut self.assumes);
        (self, assumes)
    }

    /// Whether there is no member, so that no run gets here.
    pub fn is_empty(&self) -> bool {
        match &self.values {
            Values::Int(int) => int.is_empty(),
            Values::Float(float) => float.is_empty(),
            Values::Unknown => false,
        }
    }

    /// Whether nothing is known.
    pub fn is_full(&self) -> bool {
        match &self.values {
            Values::Int(int) => int.is_full(),
            Values::Float(float) => *float == FloatRange::FULL,
            Values::Unknown => true,
        }
    }

    /// Keeps only the members that `other` has too, and says whether that removed any.
    pub fn narrow(&mut self, other: &Self) -> bool {
        let Some(both) = self.narrowed(other) else { return false };
        *self = both;
        true
    }

    /// The members of both.
    pub fn intersection(&self, other: &Self) -> Self {
        self.narrowed(other).unwrap_or_else(|| self.clone())
    }

    /// The members of both, unless those are all of `self`.
    pub(crate) fn narrowed(&self, other: &Self) -> Option<Self> {
        let values = match (&self.values, &other.values) {
            (Values::Int(a), Values::Int(b)) if !b.is_full() => Values::Int(a.intersection(b)),
            (Values::Float(a), Values::Float(b)) => Values::Float(a.intersection(*b)),
            _ => return None,
        };
        let assumes = other.assumes | self.assumes.when(values != other.values);
        (values != self.values).then_some(Self { values, assumes })
    }

    /// The members of either.
    pub fn union(&self, other: &Self) -> Self {
        let values = match (&self.values, &other.values) {
            (Values::Int(a), Values::Int(b)) => Values::Int(a.union(b)),
            (Values::Float(a), Values::Float(b)) => Values::Float(a.union(*b)),
            _ => Values::Unknown,
        };
        Self::from(values).assuming(self.assumes | other.assumes)
    }

    /// Adds the members of `other`.
    pub fn widen(&mut self, other: &Self) {
        *self = self.union(other);
    }
}

impl From<Values> for Range {
    fn from(values: Values) -> Self {
        Self { values, assumes: Assumptions::empty() }
    }
}

impl From<IntRange> for Range {
    fn from(int: IntRange) -> Self {
        Values::Int(int).into()
    }
}

impl From<FloatRange> for Range {
    fn from(float: FloatRange) -> Self {
        Values::Float(float).into()
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.values {
            Values::Int(int) => int.fmt(f),
            Values::Float(float) => float.fmt(f),
            Values::Unknown => f.write_str("unknown"),
        }
    }
}
