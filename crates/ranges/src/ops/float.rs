//! Float operators, forwards and backwards.
//!
//! Each bound is computed in `f64` and then moved one step outwards in the result's format. That encloses the
//! exact result and every rounding of it, so it holds in any rounding mode, with excess precision, and when
//! the compiler fuses a product into a sum.

use primrose_ir::{BinaryOp, FloatType, IntType, UnaryOp};

use crate::domain::{FloatRange, Int, IntRange};

const INFINITY: f64 = f64::INFINITY;

/// A number at or below every rounding, to `format`, of the exact value that `near` is the nearest `f64` to.
fn below(near: f64, format: FloatType) -> f64 {
    let (bound, least_normal) = match format {
        // The x87's precision control can round to as few bits as a `float` has.
        FloatType::F32 | FloatType::F80 => (f64::from((near as f32).next_down()), f32::MIN_POSITIVE.into()),
        FloatType::F64 | FloatType::F128 => (near.next_down(), f64::MIN_POSITIVE),
        FloatType::F16 | FloatType::BF16 => return -INFINITY,
    };
    // The processor may flush tiny results to zero.
    if bound > 0.0 && bound < least_normal { 0.0 } else { bound }
}

fn outwards(range: FloatRange, format: FloatType) -> FloatRange {
    range.bounds().map_or(range, |(lo, hi)| {
        FloatRange::between(below(lo, format), -below(-hi, format)).with_nan(range.may_be_nan())
    })
}

fn may_be_infinite(a: FloatRange) -> bool {
    a.contains(INFINITY) || a.contains(-INFINITY)
}

/// Applies a function that never decreases.
fn monotonic(a: FloatRange, function: fn(f64) -> f64) -> FloatRange {
    a.bounds().map_or(a, |(lo, hi)| FloatRange::between(function(lo), function(hi)).with_nan(a.may_be_nan()))
}

fn negated(a: FloatRange) -> FloatRange {
    a.bounds().map_or(a, |(lo, hi)| FloatRange::between(-hi, -lo).with_nan(a.may_be_nan()))
}

fn not_negative(a: FloatRange) -> FloatRange {
    a.intersection(FloatRange::between(0.0, INFINITY).with_nan(true))
}

pub fn unary(op: UnaryOp, a: FloatRange, format: FloatType) -> FloatRange {
    match op {
        UnaryOp::Copy => a,
        UnaryOp::Convert => outwards(a, format),
        UnaryOp::Neg => negated(a),
        UnaryOp::Abs => not_negative(a).union(not_negative(negated(a))),
        UnaryOp::Sqrt => {
            let roots = not_negative(outwards(monotonic(not_negative(a), f64::sqrt), format));
            roots.with_nan(a.may_be_nan() || a.bounds().is_some_and(|(lo, _)| lo < 0.0))
        }
        UnaryOp::Floor => monotonic(a, f64::floor),
        UnaryOp::Ceil => monotonic(a, f64::ceil),
        UnaryOp::Trunc => monotonic(a, f64::trunc),
        UnaryOp::Round => monotonic(a, f64::round),
        UnaryOp::Rint => monotonic(a, f64::floor).union(monotonic(a, f64::ceil)),
        _ => FloatRange::FULL,
    }
}

/// The operands for which a unary operator may give `result`.
pub fn unary_operand(op: UnaryOp, result: FloatRange, format: FloatType) -> FloatRange {
    match op {
        UnaryOp::Copy => result,
        UnaryOp::Convert => unrounded(result, format),
        UnaryOp::Neg => negated(result),
        UnaryOp::Abs => not_negative(result).union(negated(not_negative(result))),
        UnaryOp::Sqrt if !result.may_be_nan() => FloatRange::between(0.0, INFINITY),
        UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::Round | UnaryOp::Rint => {
            binary(BinaryOp::Add, result, FloatRange::between(-1.0, 1.0), FloatType::F64)
        }
        _ => FloatRange::FULL,
    }
}

/// The exact values that may round to a member of `result`, or be flushed to it.
fn unrounded(result: FloatRange, format: FloatType) -> FloatRange {
    let tiny = if format == FloatType::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let near = outwards(result, format);
    if result.contains(0.0) { near.union(FloatRange::between(-tiny, tiny)) } else { near }
}

/// The least and the greatest of `op` at the four corners. A corner with no answer leaves everything open.
fn corners(a: FloatRange, b: FloatRange, op: fn(f64, f64) -> f64) -> FloatRange {
    let (Some(x), Some(y)) = (a.bounds(), b.bounds()) else { return FloatRange::EMPTY };
    let all = [op(x.0, y.0), op(x.0, y.1), op(x.1, y.0), op(x.1, y.1)];
    let hull = all.into_iter().map(FloatRange::constant).fold(FloatRange::EMPTY, FloatRange::union);
    if hull.may_be_nan() { FloatRange::FULL } else { hull }
}

pub fn binary(op: BinaryOp, a: FloatRange, b: FloatRange, format: FloatType) -> FloatRange {
    let sign_known = |result: FloatRange| {
        let nonnegative = |range: FloatRange| range.bounds().is_some_and(|(lo, _)| lo >= 0.0);
        if nonnegative(a) && nonnegative(b) { not_negative(result) } else { result }
    };
    let numbers = match op {
        BinaryOp::Add => sign_known(outwards(corners(a, b, |x, y| x + y), format)),
        BinaryOp::Sub => outwards(corners(a, b, |x, y| x - y), format),
        BinaryOp::Mul => {
            let products = sign_known(outwards(corners(a, b, |x, y| x * y), format));
            let invalid = a.contains(0.0) && may_be_infinite(b) || b.contains(0.0) && may_be_infinite(a);
            products.with_nan(products.may_be_nan() || invalid)
        }
        BinaryOp::Div if !b.contains(0.0) => sign_known(outwards(corners(a, b, |x, y| x / y), format)),
        BinaryOp::Min | BinaryOp::Max if a.may_be_nan() || b.may_be_nan() => a.union(b),
        BinaryOp::Min => corners(a, b, f64::min),
        BinaryOp::Max => corners(a, b, f64::max),
        _ => FloatRange::FULL,
    };
    numbers.with_nan(numbers.may_be_nan() || a.may_be_nan() || b.may_be_nan())
}

/// The values of the first operand, or the second, for which a binary operator may give `result`.
pub fn binary_operand(
    op: BinaryOp,
    result: FloatRange,
    other: FloatRange,
    first: bool,
    format: FloatType,
) -> FloatRange {
    if result.may_be_nan() || !matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div) {
        return FloatRange::FULL;
    }
    let (exact, other) = (unrounded(result, format), other.with_nan(false));
    let undo = |op, a, b| binary(op, a, b, FloatType::F64);
    match (op, first) {
        _ if may_be_infinite(exact) || may_be_infinite(other) && op == BinaryOp::Div => FloatRange::FULL,
        (BinaryOp::Add, _) => undo(BinaryOp::Sub, exact, other),
        (BinaryOp::Sub, true) => undo(BinaryOp::Add, exact, other),
        (BinaryOp::Sub, false) => undo(BinaryOp::Sub, other, exact),
        (BinaryOp::Mul, _) => undo(BinaryOp::Div, exact, other),
        (_, true) => undo(BinaryOp::Mul, exact, other),
        (_, false) => undo(BinaryOp::Div, other, exact),
    }
    .with_nan(false)
}

pub fn from_int(a: &IntRange, format: FloatType) -> FloatRange {
    let near = |number: Int| number.magnitude() as f64 * if number.is_negative() { -1.0 } else { 1.0 };
    a.bounds().map_or(FloatRange::EMPTY, |(lo, hi)| {
        let range = FloatRange::between(near(lo), near(hi));
        let fits_every_format = lo.magnitude().max(hi.magnitude()) <= 256;
        let rounded = if fits_every_format { range } else { outwards(range, format) };
        if lo.is_negative() { rounded } else { not_negative(rounded) }
    })
}

/// `a` truncated. A value that the type cannot hold converts to anything.
pub fn to_int(a: FloatRange, ty: IntType) -> IntRange {
    let limit = |bits: u8| 2f64.powi(bits.into());
    let (least, past) =
        if ty.signed { (-limit(ty.bits - 1), limit(ty.bits - 1)) } else { (0.0, limit(ty.bits)) };
    let exact = |number: f64| Int::new(number < 0.0, number.abs() as u128);
    match a.bounds() {
        Some((lo, hi)) if !a.may_be_nan() && lo.trunc() >= least && hi < past => {
            IntRange::between(ty, exact(lo), exact(hi))
        }
        _ => IntRange::full(ty),
    }
}
