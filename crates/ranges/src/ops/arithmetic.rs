//! Integer sums, products and quotients, forwards and backwards.
//!
//! With `wraps` false a result that misses the type is dropped, as when overflow is undefined. Products and
//! quotients work on signs and magnitudes, so 128-bit operands need no wider arithmetic.

use std::cmp::Ordering;

use primrose_ir::IntType;

use super::convert::convert;
use crate::domain::bits::{KnownBits, low_mask};
use crate::domain::int::{Builder, Piece};
use crate::domain::number::Numbering;
use crate::domain::{Int, IntRange};

/// An operand with more intervals than this is taken as one of each sign.
const FINE: usize = 12;
/// Operands with at most this many values are taken one value at a time.
const FEW: u128 = 4;

/// A key beyond the type: so many laps of the type's size, and a key within the lap.
type Lapped = (i8, u128);

fn plus(ty: IntType, (lap, key): Lapped, step: u128) -> Lapped {
    (lap + i8::from(step > ty.mask() - key), key.wrapping_add(step) & ty.mask())
}

fn minus(ty: IntType, (lap, key): Lapped, step: u128) -> Lapped {
    (lap - i8::from(step > key), key.wrapping_sub(step) & ty.mask())
}

/// The ends of the exact sum or difference of two intervals of keys.
fn ends(ty: IntType, a: (u128, u128), b: (u128, u128), subtract: bool) -> (Lapped, Lapped) {
    if subtract {
        (plus(ty, minus(ty, (0, a.0), b.1), ty.bias()), plus(ty, minus(ty, (0, a.1), b.0), ty.bias()))
    } else {
        (minus(ty, plus(ty, (0, a.0), b.0), ty.bias()), minus(ty, plus(ty, (0, a.1), b.1), ty.bias()))
    }
}

/// `a + b`, or `a - b`.
pub fn sum(a: &IntRange, b: &IntRange, subtract: bool, wraps: bool) -> IntRange {
    let ty = a.ty();
    let mut sums = Builder::new(ty);
    let hull = b.key_bounds();
    let coarse = a.keys().len().min(b.keys().len()) > 1 && a.keys().len() * b.keys().len() > FINE * FINE;
    for &left in a.keys() {
        for &right in if coarse { hull.as_slice() } else { b.keys() } {
            let (lo, hi) = ends(ty, left, right, subtract);
            if wraps {
                sums.wrapped(lo.1 ^ ty.bias(), (left.1 - left.0).saturating_add(right.1 - right.0));
            } else if lo.0 <= 0 && hi.0 >= 0 {
                sums.keys(if lo.0 < 0 { 0 } else { lo.1 }, if hi.0 > 0 { ty.mask() } else { hi.1 });
            }
        }
    }
    if !a.has_extra_bits() && !b.has_extra_bits() {
        return sums.finish();
    }
    let addend = b.known_bits().flip(if subtract { ty.mask() } else { 0 });
    sums.finish().with_bits(a.known_bits().add(addend, subtract, ty.mask()))
}

/// Whether some `a + b`, or `a - b`, misses the type.
pub fn sum_may_overflow(a: &IntRange, b: &IntRange, subtract: bool) -> bool {
    a.key_bounds().zip(b.key_bounds()).is_some_and(|(left, right)| {
        let (lo, hi) = ends(a.ty(), left, right, subtract);
        (lo.0, hi.0) != (0, 0)
    })
}

/// Calls `visit` on every pair of pieces, one from each range.
pub fn for_each_pair(a: &IntRange, b: &IntRange, mut visit: impl FnMut(Piece, Piece)) {
    let pieces = |range: &IntRange| match range.few(FEW) {
        Some(members) => members
            .map(|one| Piece { negative: one.is_negative(), lo: one.magnitude(), hi: one.magnitude() })
            .collect(),
        None => range.pieces(FINE),
    };
    let right = pieces(b);
    for x in pieces(a) {
        right.iter().for_each(|&y| visit(x, y));
    }
}

/// `a * b`. The second operand may have any type.
pub fn product(a: &IntRange, b: &IntRange, wraps: bool) -> IntRange {
    let direct =
        product_of_pieces(a, b, wraps).with_bits(a.known_bits().multiply(b.known_bits(), a.ty().mask()));
    let is_huge = |range: &IntRange| range.key_bounds().is_some_and(|(_, hi)| hi > a.ty().mask() >> 1);
    if !wraps || a.ty().signed || !(is_huge(a) || is_huge(b)) {
        return direct;
    }
    // Huge unsigned numbers are often small negative ones, whose products are small too.
    let signed = IntType::signed(a.ty().bits);
    direct.intersection(&convert(&product_of_pieces(&convert(a, signed), &convert(b, signed), true), a.ty()))
}

fn product_of_pieces(a: &IntRange, b: &IntRange, wraps: bool) -> IntRange {
    let mut products = Builder::new(a.ty());
    for_each_pair(a, b, |x, y| {
        let negative = x.negative != y.negative;
        match (x.lo.checked_mul(y.lo), x.hi.checked_mul(y.hi)) {
            (Some(lo), Some(hi)) if wraps => {
                products.wrapped(Piece { negative, lo, hi }.bounds().0.pattern(), hi - lo);
            }
            _ if wraps => products.keys(0, a.ty().mask()),
            (Some(lo), hi) => products.piece(Piece { negative, lo, hi: hi.unwrap_or(u128::MAX) }),
            (None, _) => {}
        }
    });
    products.finish()
}

/// Whether some `a * b` misses the type of `a`.
pub fn product_may_overflow(a: &IntRange, b: &IntRange) -> bool {
    let (Some(left), Some(right)) = (a.bounds(), b.bounds()) else { return false };
    [(left.0, right.0), (left.0, right.1), (left.1, right.0), (left.1, right.1)].into_iter().any(|(x, y)| {
        let magnitude = x.magnitude().checked_mul(y.magnitude());
        magnitude
            .is_none_or(|size| a.ty().locate(Int::new(x.is_negative() != y.is_negative(), size)).is_err())
    })
}

/// The `a` for which `a * b` is in `result` with no overflow.
pub fn factor(result: &IntRange, b: &IntRange) -> IntRange {
    if result.contains(0) && b.contains(0) {
        return IntRange::full(result.ty());
    }
    let mut factors = Builder::new(result.ty());
    for_each_pair(result, b, |r, y| {
        if y.hi != 0 {
            let (lo, hi) = (r.lo.div_ceil(y.hi), r.hi / y.lo.max(1));
            factors.piece(Piece { negative: r.negative != y.negative, lo, hi });
        }
    });
    factors.finish()
}

/// `a / b`, for the `b` that are not zero.
pub fn quotient(a: &IntRange, b: &IntRange, wraps: bool) -> IntRange {
    let mut quotients = Builder::new(a.ty());
    for_each_pair(a, b, |x, y| {
        if let Some(lo) = x.lo.checked_div(y.hi) {
            let piece = Piece { negative: x.negative != y.negative, lo, hi: x.hi / y.lo.max(1) };
            quotients.piece(piece);
            if wraps && a.ty().locate(piece.bounds().1) == Err(Ordering::Greater) {
                quotients.keys(0, 0);
            }
        }
    });
    quotients.finish()
}

/// Whether the least value may be divided by -1.
pub fn quotient_may_overflow(a: &IntRange, b: &IntRange) -> bool {
    a.ty().signed && a.contains(a.ty().min()) && b.contains(a.ty().mask())
}

/// The `a` for which `a / b` is in `result` with no overflow.
pub fn dividend(result: &IntRange, b: &IntRange) -> IntRange {
    let mut dividends = Builder::new(result.ty());
    for_each_pair(result, b, |r, y| {
        if y.hi != 0 {
            let hi = r.hi.saturating_mul(y.hi).saturating_add(y.hi - 1);
            let negative = r.negative != y.negative;
            dividends.piece(Piece { negative, lo: r.lo.saturating_mul(y.lo.max(1)), hi });
            if r.lo == 0 {
                dividends.piece(Piece { negative: !negative, lo: 0, hi: y.hi - 1 });
            }
        }
    });
    dividends.finish()
}

/// The `b` for which `a / b` is in `result` with no overflow.
pub fn divisor(result: &IntRange, a: &IntRange) -> IntRange {
    let mut divisors = Builder::new(result.ty());
    for_each_pair(result, a, |r, x| {
        let negative = r.negative != x.negative;
        let lo = (x.lo / r.hi.saturating_add(1)).saturating_add(u128::from(r.hi != u128::MAX)).max(1);
        divisors.piece(Piece { negative, lo, hi: x.hi.checked_div(r.lo).unwrap_or(u128::MAX) });
        if r.lo == 0 {
            divisors.piece(Piece { negative: !negative, lo: x.lo.saturating_add(1), hi: u128::MAX });
        }
    });
    divisors.finish()
}

/// `a % b`, for the `b` that are not zero.
pub fn remainder(a: &IntRange, b: &IntRange) -> IntRange {
    let mut remainders = Builder::new(a.ty());
    for_each_pair(a, b, |x, y| {
        if x.hi < y.lo {
            remainders.piece(x);
        } else if y.lo == y.hi && y.hi != 0 && x.lo / y.hi == x.hi / y.hi {
            remainders.piece(Piece { lo: x.lo % y.hi, hi: x.hi % y.hi, ..x });
        } else if y.hi != 0 {
            remainders.piece(Piece { lo: 0, hi: x.hi.min(y.hi - 1), ..x });
        }
    });
    remainders.finish().with_bits(bits_kept_by_remainder(a, b))
}

/// Taking away a multiple of `b` changes no bit below the lowest that `b` may have.
fn bits_kept_by_remainder(a: &IntRange, b: &IntRange) -> KnownBits {
    a.known_bits().only(low_mask(b.known_bits().zeros.trailing_ones()))
}

/// The `a` for which `a % b` may be in `result`: a remainder has the dividend's sign, and is no larger.
pub fn remainder_dividend(result: &IntRange, b: &IntRange) -> IntRange {
    let mut dividends = Builder::new(result.ty());
    if result.contains(0) {
        dividends.keys(0, result.ty().mask());
    }
    result.pieces(1).into_iter().for_each(|r| dividends.piece(Piece { hi: u128::MAX, ..r }));
    dividends.finish().with_bits(bits_kept_by_remainder(result, b))
}

/// The `b` for which `a % b` may be in `result`: those larger than the remainder.
pub fn remainder_divisor(result: &IntRange) -> IntRange {
    let least = result.pieces(1).iter().map(|r| r.lo).min().unwrap_or(0);
    IntRange::between(result.ty(), Int::new(true, least), Int::new(false, least)).complement()
}

/// `-a`.
pub fn negation(a: &IntRange, wraps: bool) -> IntRange {
    sum(&IntRange::constant(a.ty(), 0), a, true, wraps)
}

/// `|a|`.
pub fn magnitude(a: &IntRange, wraps: bool) -> IntRange {
    let nonnegative = IntRange::between(a.ty(), Int::ZERO, Int::MAX);
    a.intersection(&nonnegative).union(&negation(&a.intersection(&nonnegative.complement()), wraps))
}
