//! Comparisons: the outcomes that two ranges allow, and the values that an outcome allows.

use crate::domain::int::Builder;
use crate::domain::{FloatRange, IntRange, Range, Relation, Values};

/// The ways in which a member of `a` may compare with a member of `b`.
pub fn outcomes(a: &Range, b: &Range) -> Relation {
    match (a.values(), b.values()) {
        (Values::Int(a), Values::Int(b)) => int_outcomes(a, b),
        (Values::Float(a), Values::Float(b)) if a.is_empty() || b.is_empty() => Relation::empty(),
        (Values::Float(a), Values::Float(b)) => {
            let ordered = a.bounds().zip(b.bounds()).map_or(Relation::empty(), |(x, y)| {
                Relation::LESS.when(x.0 < y.1)
                    | Relation::GREATER.when(x.1 > y.0)
                    | Relation::EQUAL.when(x.0 <= y.1 && y.0 <= x.1)
            });
            ordered | Relation::UNORDERED.when(a.may_be_nan() || b.may_be_nan())
        }
        _ => Relation::all(),
    }
}

fn int_outcomes(a: &IntRange, b: &IntRange) -> Relation {
    a.key_bounds().zip(b.key_bounds()).map_or(Relation::empty(), |(x, y)| {
        let equal = match b.as_constant() {
            Some(only) => a.contains(only.pattern()),
            None => a.meets(b),
        };
        Relation::LESS.when(x.0 < y.1) | Relation::GREATER.when(x.1 > y.0) | Relation::EQUAL.when(equal)
    })
}

/// The values that stand in `relation` to some member of `other`.
pub fn related(relation: Relation, other: &Range) -> Range {
    match other.values() {
        Values::Int(other) => int_related(relation, other).into(),
        Values::Float(other) => float_related(relation, *other).into(),
        Values::Unknown => Range::UNKNOWN,
    }
}

pub fn int_related(relation: Relation, other: &IntRange) -> IntRange {
    let Some((lo, hi)) = other.key_bounds() else { return other.clone() };
    if relation & Relation::ORDERED == Relation::EQUAL {
        return other.clone();
    }
    let (mask, strict) = (other.ty().mask(), u128::from(!relation.contains(Relation::EQUAL)));
    let mut values = Builder::new(other.ty());
    if relation.contains(Relation::LESS) && hi >= strict {
        values.keys(0, hi - strict);
    }
    if relation.contains(Relation::GREATER) && lo <= mask - strict {
        values.keys(lo + strict, mask);
    }
    values.finish()
}

/// The intervals stay closed, since a format wider than `f64` has values between any two of its own.
fn float_related(relation: Relation, other: FloatRange) -> FloatRange {
    let unordered = relation.contains(Relation::UNORDERED);
    if unordered && other.may_be_nan() {
        return FloatRange::FULL;
    }
    match other.bounds() {
        Some((lo, hi)) if relation.intersects(Relation::ORDERED) => FloatRange::between(
            if relation.contains(Relation::LESS) { f64::NEG_INFINITY } else { lo },
            if relation.contains(Relation::GREATER) { f64::INFINITY } else { hi },
        ),
        _ => FloatRange::EMPTY,
    }
    .with_nan(unordered)
}
