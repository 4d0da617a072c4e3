//! Conversions between integer types, forwards and backwards.

use primrose_ir::IntType;

use crate::domain::int::Builder;
use crate::domain::number::Numbering;
use crate::domain::{Int, IntRange};

/// `a` extended by its own sign, or truncated.
pub fn convert(a: &IntRange, to: IntType) -> IntRange {
    let from = a.ty();
    let mut results = Builder::new(to);
    for &(lo, hi) in a.keys() {
        results.wrapped(lo.wrapping_sub(from.bias()), hi - lo);
    }
    let results = results.finish();
    if a.has_extra_bits() { results.with_bits(a.known_bits()) } else { results }
}

/// Whether every member of `a` is also a value of `to`.
pub fn keeps_value(a: &IntRange, to: IntType) -> bool {
    a.bounds().is_none_or(|(lo, hi)| to.locate(lo).is_ok() && to.locate(hi).is_ok())
}

/// The members of `known` whose conversion may be in `result`.
pub fn converted(result: &IntRange, known: &IntRange) -> IntRange {
    let (from, to) = (known.ty(), result.ty());
    if from.bits <= to.bits {
        return convert(&result.intersection(&convert(&IntRange::full(from), to)), from);
    }
    let Some((lo, hi)) = known.bounds() else { return known.clone() };
    // The low bits repeat in laps. The ones that matter are those around zero and at the two ends.
    let mut patterns = Builder::new(IntType::unsigned(to.bits));
    result.keys().iter().for_each(|&(lo, hi)| patterns.wrapped(lo ^ to.bias(), hi - lo));
    let gaps = patterns.finish().complement();
    let mut excluded = Builder::new(from);
    for member in [lo, Int::from(-1), Int::ZERO, hi] {
        for &(first, last) in gaps.keys() {
            excluded.wrapped(member.pattern() & !to.mask() | first, last - first);
        }
    }
    excluded.gaps().with_bits(result.known_bits())
}
