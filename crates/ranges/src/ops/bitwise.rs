//! Operators on bits, forwards and backwards.
//!
//! The bounds of `and`, `or` and `xor` are those of Warren's "Hacker's Delight", section 4-3, each found here
//! with no loop: the bit that his search stops at is the highest one of a mask.

use primrose_ir::{BinaryOp, IntType, UnaryOp};

use super::arithmetic::{factor, for_each_pair, product, product_may_overflow};
use super::convert::convert;
use crate::domain::bits::{KnownBits, low_mask, smear};
use crate::domain::int::Builder;
use crate::domain::{Int, IntRange};

type Span = (u128, u128);

fn or_bounds((a, b): Span, (c, d): Span) -> Span {
    let (free_left, free_right) = (smear(a ^ b), smear(c ^ d));
    let (clear_left, clear_right) = (smear(!a & c & free_left), smear(a & !c & free_right));
    let lo = if clear_left > clear_right { a & !clear_left | c } else { a | c & !clear_right };
    (lo, b | d | smear(b & d & (free_left | free_right)))
}

fn inverted((lo, hi): Span, mask: u128) -> Span {
    (hi ^ mask, lo ^ mask)
}

fn and_bounds(x: Span, y: Span, mask: u128) -> Span {
    inverted(or_bounds(inverted(x, mask), inverted(y, mask)), mask)
}

fn xor_bounds(x: Span, y: Span, mask: u128) -> Span {
    let (left, right) = (and_bounds(x, inverted(y, mask), mask), and_bounds(inverted(x, mask), y, mask));
    (left.0 | right.0, or_bounds((0, left.1), (0, right.1)).1)
}

/// `a & b`, `a | b` or `a ^ b`.
pub fn logic(op: BinaryOp, a: &IntRange, b: &IntRange) -> IntRange {
    let (ty, mask) = (a.ty(), a.ty().mask());
    let mut results = Builder::new(ty);
    for_each_pair(a, b, |x, y| {
        let (x, y) = (x.patterns(ty), y.patterns(ty));
        let (lo, hi) = match op {
            BinaryOp::And => and_bounds(x, y, mask),
            BinaryOp::Or => or_bounds(x, y),
            _ => xor_bounds(x, y, mask),
        };
        results.wrapped(lo, hi - lo);
    });
    let (x, y) = (a.known_bits(), b.known_bits());
    results.finish().with_bits(match op {
        BinaryOp::And => KnownBits { zeros: x.zeros | y.zeros, ones: x.ones & y.ones },
        BinaryOp::Or => KnownBits { zeros: x.zeros & y.zeros, ones: x.ones | y.ones },
        _ => x.only(y.known()).flip(y.ones),
    })
}

/// `!a`.
pub fn not(a: &IntRange) -> IntRange {
    let mask = a.ty().mask();
    let mut results = Builder::new(a.ty());
    for &span in a.keys().iter().rev() {
        let (lo, hi) = inverted(span, mask);
        results.keys(lo, hi);
    }
    results.finish().with_bits(a.known_bits().flip(mask))
}

/// The `a` for which `a & b` may be in `result`.
pub fn and_operand(result: &IntRange, b: &IntRange) -> IntRange {
    let ty = result.ty();
    // As patterns, an operand is no smaller than the result.
    let Some(least) = result.pieces(1).iter().map(|piece| piece.patterns(ty).0).min() else {
        return IntRange::empty(ty);
    };
    let mut operands = Builder::new(ty);
    operands.wrapped(least, ty.mask() - least);
    let bits = result.known_bits();
    operands.finish().with_bits(KnownBits { zeros: bits.zeros & b.known_bits().ones, ones: bits.ones })
}

/// The `a` for which `a | b` may be in `result`.
pub fn or_operand(result: &IntRange, b: &IntRange) -> IntRange {
    not(&and_operand(&not(result), &not(b)))
}

/// The counts of type `count` by which a value of type `shifted` may be shifted.
fn valid_counts(shifted: IntType, count: IntType) -> IntRange {
    IntRange::between(count, Int::ZERO, Int::from(i128::from(shifted.bits) - 1))
}

/// The least and the greatest count of each interval of valid counts.
fn count_spans(shifted: IntType, counts: &IntRange) -> impl Iterator<Item = (u32, u32)> + '_ {
    let last = u128::from(shifted.bits) - 1;
    counts
        .pieces(4)
        .into_iter()
        .filter(move |piece| !piece.negative && piece.lo <= last)
        .map(move |piece| (piece.lo as u32, piece.hi.min(last) as u32))
}

/// Unites what `shift` gives for each interval of valid counts.
fn over_counts(ty: IntType, counts: &IntRange, shift: impl Fn(u32, u32) -> IntRange) -> IntRange {
    let results = count_spans(ty, counts).map(|(least, most)| shift(least, most));
    results.reduce(|all, more| all.union(&more)).unwrap_or_else(|| IntRange::empty(ty))
}

/// The powers of two from `1 << least` to `1 << most`, with what lies between if they are many.
fn powers(least: u32, most: u32) -> IntRange {
    let mut powers = Builder::new(IntType::unsigned(128));
    if most - least < 4 {
        (least..=most).for_each(|count| powers.keys(1 << count, 1 << count));
    } else {
        powers.keys(1 << least, 1 << most);
    }
    powers.finish().with_bits(KnownBits { zeros: low_mask(least), ones: 0 })
}

/// `a << count`, for the valid counts.
pub fn shift_left(a: &IntRange, counts: &IntRange) -> IntRange {
    over_counts(a.ty(), counts, |least, most| {
        let shifted = product(a, &powers(least, most), true);
        let kept = a.known_bits();
        let moved =
            |count: u32| KnownBits { zeros: kept.zeros << count | low_mask(count), ones: kept.ones << count };
        let possible = (least..=most).filter(|&count| counts.contains(count.into()));
        let shifted = shifted.with_bits(possible.map(moved).reduce(KnownBits::or).unwrap_or_default());
        if least != most && kept.ones & a.ty().mask() >> most != 0 {
            shifted.intersection(&IntRange::nonzero(a.ty()))
        } else {
            shifted
        }
    })
}

/// The `a`, out of `known`, for which `a << count` may be in `result`.
pub fn shifted_left(result: &IntRange, known: &IntRange, counts: &IntRange) -> IntRange {
    let ty = result.ty();
    over_counts(ty, counts, |least, most| {
        let factors = powers(least, most);
        let operands = if !product_may_overflow(known, &factors) {
            factor(result, &factors)
        } else if result.contains(0) {
            IntRange::full(ty)
        } else {
            IntRange::nonzero(ty)
        };
        if least == most {
            operands.with_bits(result.known_bits().map(|bits| bits >> least))
        } else {
            operands
        }
    })
}

/// A pattern shifted right, with its top bit copied if the type is signed.
fn shift_pattern(ty: IntType, pattern: u128, count: u32) -> u128 {
    if ty.signed { (ty.sign_extend(pattern) >> count) as u128 & ty.mask() } else { pattern >> count }
}

/// `a >> count`, for the valid counts.
pub fn shift_right(a: &IntRange, counts: &IntRange) -> IntRange {
    let ty = a.ty();
    let by = |least, most| {
        let mut results = Builder::new(ty);
        for piece in a.pieces(usize::MAX) {
            let (lo, hi) = piece.patterns(ty);
            let (lo_count, hi_count) = if piece.negative { (least, most) } else { (most, least) };
            let lo = shift_pattern(ty, lo, lo_count);
            results.wrapped(lo, shift_pattern(ty, hi, hi_count) - lo);
        }
        if least != most {
            return results.finish();
        }
        results.finish().with_bits(a.known_bits().map(|bits| shift_pattern(ty, bits, least)))
    };
    over_counts(ty, counts, |least, most| match most - least {
        1..4 => (least..most).fold(by(most, most), |all, count| all.union(&by(count, count))),
        _ => by(least, most),
    })
}

/// The `a` for which `a >> count` may be in `result`.
pub fn shifted_right(result: &IntRange, counts: &IntRange) -> IntRange {
    let ty = result.ty();
    over_counts(ty, counts, |least, most| {
        let mut operands = Builder::new(ty);
        for mut piece in result.pieces(usize::MAX) {
            // Inverting a negative number, which takes one from its magnitude, commutes with the shift.
            let inversion = u128::from(piece.negative);
            let lo = (piece.lo - inversion).saturating_mul(1 << least);
            let hi = (piece.hi - inversion).saturating_mul(1 << most) | low_mask(most);
            (piece.lo, piece.hi) = (lo.saturating_add(inversion), hi.saturating_add(inversion));
            operands.piece(piece);
        }
        if least != most {
            return operands.finish();
        }
        operands.finish().with_bits(result.known_bits().map(|bits| bits << least))
    })
}

/// The valid counts for which shifting `a` may give `result`. They are tried one at a time if `a` is constant.
pub fn shift_count(op: BinaryOp, result: &IntRange, a: &IntRange, counts: &IntRange) -> IntRange {
    let ty = a.ty();
    let Some(only) = a.as_constant() else { return valid_counts(ty, counts.ty()) };
    let pattern = only.pattern() & ty.mask();
    let works = |&count: &u32| {
        result.contains(if op == BinaryOp::Shl {
            pattern << count
        } else {
            shift_pattern(ty, pattern, count)
        })
    };
    let found = count_spans(ty, counts).flat_map(|(least, most)| least..=most).filter(works);
    IntRange::from_intervals(counts.ty(), found.map(|count| Int::from(i128::from(count))).map(|n| (n, n)))
}

/// What a permutation of the bits leaves known: the known bits, moved, and that the value is not zero.
fn permuted(a: &IntRange, permute: impl Fn(u128) -> u128) -> IntRange {
    let all = if a.contains(0) { IntRange::full(a.ty()) } else { IntRange::nonzero(a.ty()) };
    all.with_bits(a.known_bits().map(permute))
}

/// `a` rotated to the left or to the right.
pub fn rotate(a: &IntRange, counts: &IntRange, left: bool) -> IntRange {
    let width = u32::from(a.ty().bits);
    match counts.as_constant().filter(|count| !count.is_negative() && count.magnitude() < width.into()) {
        Some(count) => {
            let up = if left { count.magnitude() as u32 } else { width - count.magnitude() as u32 } % width;
            permuted(a, |bits| bits << up | bits >> ((width - up) % width))
        }
        None => permuted(a, |_| 0),
    }
}

/// `a` with its bytes in the other order.
pub fn swap_bytes(a: &IntRange) -> IntRange {
    match a.ty().bits % 8 {
        0 => permuted(a, |bits| bits.swap_bytes() >> (128 - a.ty().bits)),
        _ => IntRange::full(a.ty()),
    }
}

/// The number of ones, leading zeros or trailing zeros of `a`, as a `ty`.
pub fn count_bits(op: UnaryOp, a: &IntRange, ty: IntType) -> IntRange {
    let (width, bits) = (u32::from(a.ty().bits), a.known_bits());
    let possible = !bits.zeros & a.ty().mask();
    let mut counts = Builder::new(IntType::unsigned(8));
    for piece in a.pieces(4) {
        let (lo, hi) = piece.patterns(a.ty());
        let (least, most) = match op {
            UnaryOp::Popcount => {
                let most = (possible & smear(hi)).count_ones();
                (bits.ones.count_ones().max(u32::from(lo != 0)), most)
            }
            _ if lo == 0 => return IntRange::full(ty),
            UnaryOp::Clz => (hi.leading_zeros() + width - 128, lo.leading_zeros() + width - 128),
            _ => (possible.trailing_zeros(), bits.ones.trailing_zeros().min(hi.ilog2())),
        };
        counts.keys(least.into(), most.into());
    }
    convert(&counts.finish(), ty)
}

/// The values of type `ty` whose number of ones, leading zeros or trailing zeros may be in `result`.
pub fn counted(op: UnaryOp, result: &IntRange, ty: IntType) -> IntRange {
    let width = u32::from(ty.bits);
    let counts = result.intersection(&IntRange::between(result.ty(), Int::ZERO, i128::from(width).into()));
    let Some((least, most)) = counts.bounds().filter(|_| result.ty().max() >= width.into()) else {
        return IntRange::full(ty);
    };
    let (least, most) = (least.magnitude() as u32, most.magnitude() as u32);
    let mut operands = Builder::new(ty);
    match op {
        UnaryOp::Popcount => {
            let (lo, hi) = (low_mask(least), ty.mask() & !low_mask(width - most));
            operands.wrapped(lo, hi - lo);
        }
        UnaryOp::Clz => {
            let (lo, hi) = (low_mask(width - most).div_ceil(2), low_mask(width - least));
            operands.wrapped(0, 0);
            operands.wrapped(lo, hi - lo);
        }
        _ => return IntRange::full(ty).with_bits(KnownBits { zeros: low_mask(least), ones: 0 }),
    }
    operands.finish()
}
