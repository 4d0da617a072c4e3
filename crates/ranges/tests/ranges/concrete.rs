//! What each operator gives for one set of operands, written from the IR's definitions and sharing nothing with
//! the engine.

use num_bigint::BigInt;
use primrose_ir::{BinaryOp, Cmp, FloatType, IntType, Overflow, UnaryOp};
use primrose_ranges::Assumptions;

/// A result, or else that there may be any: with undefined behaviour of this kind, or with none.
pub type Outcome = Result<u128, Assumptions>;

fn number(ty: IntType, pattern: u128) -> BigInt {
    if ty.signed { ty.sign_extend(pattern).into() } else { pattern.into() }
}

fn wrap(ty: IntType, exact: &BigInt) -> u128 {
    (exact & BigInt::from(ty.mask())).try_into().unwrap()
}

fn fit(ty: IntType, exact: BigInt) -> Outcome {
    let wrapped = wrap(ty, &exact);
    if ty.overflow == Overflow::Undefined && number(ty, wrapped) != exact {
        Err(Assumptions::OVERFLOW)
    } else {
        Ok(wrapped)
    }
}

pub fn unary(op: UnaryOp, ty: IntType, from: IntType, a: u128) -> Outcome {
    let count = |bits: u32| Ok(u128::from(bits) & ty.mask());
    match op {
        UnaryOp::Copy | UnaryOp::Convert | UnaryOp::Bitcast => Ok(wrap(ty, &number(from, a))),
        UnaryOp::Neg => fit(ty, -number(from, a)),
        UnaryOp::Not => Ok(!a & ty.mask()),
        UnaryOp::Abs => fit(ty, number(from, a).magnitude().clone().into()),
        UnaryOp::Popcount => count(a.count_ones()),
        UnaryOp::Clz | UnaryOp::Ctz if a == 0 => Err(Assumptions::empty()),
        UnaryOp::Clz => count(a.leading_zeros() + u32::from(from.bits) - 128),
        UnaryOp::Ctz => count(a.trailing_zeros()),
        UnaryOp::Bswap if ty.bits.is_multiple_of(8) => Ok(a.swap_bytes() >> (128 - ty.bits)),
        _ => Err(Assumptions::empty()),
    }
}

pub fn binary(op: BinaryOp, ty: IntType, second: IntType, a: u128, b: u128) -> Outcome {
    let (x, y) = (number(ty, a), number(second, b));
    let count = u8::try_from(&y).ok().filter(|&count| count < ty.bits);
    let rotated = |left: u8| (a << left | a >> ((ty.bits - left) % ty.bits)) & ty.mask();
    match op {
        BinaryOp::Add => fit(ty, x + y),
        BinaryOp::Sub => fit(ty, x - y),
        BinaryOp::Mul => fit(ty, x * y),
        BinaryOp::Div | BinaryOp::Rem if b == 0 => Err(Assumptions::DIVISION),
        BinaryOp::Div => fit(ty, x / y),
        BinaryOp::Rem => fit(ty, x % y),
        BinaryOp::And => Ok(a & b),
        BinaryOp::Or => Ok(a | b),
        BinaryOp::Xor => Ok(a ^ b),
        BinaryOp::Shl => count.map(|count| wrap(ty, &(x << count))).ok_or(Assumptions::SHIFT),
        BinaryOp::Shr => count.map(|count| wrap(ty, &(x >> count))).ok_or(Assumptions::SHIFT),
        BinaryOp::Rotl | BinaryOp::Rotr => {
            let turns = if op == BinaryOp::Rotl { y } else { -y };
            Ok(rotated(((turns % ty.bits + ty.bits) % ty.bits).try_into().unwrap()))
        }
        BinaryOp::Min => Ok(if x < y { a } else { b }),
        BinaryOp::Max => Ok(if x > y { a } else { b }),
        BinaryOp::PtrAdd => {
            let exact = x + number(IntType::signed(ty.bits), b);
            let reaches_null = exact == BigInt::ZERO && a != 0;
            if reaches_null || number(ty, wrap(ty, &exact)) != exact {
                Err(Assumptions::OVERFLOW)
            } else {
                fit(ty, exact)
            }
        }
        BinaryOp::PtrDiff => fit(ty, number(second, a) - y),
    }
}

/// One of the outcomes of [`Cmp`].
pub fn order<T: PartialOrd>(a: T, b: T) -> u8 {
    a.partial_cmp(&b)
        .map_or(Cmp::UNORDERED, |order| [Cmp::LESS, Cmp::EQUAL, Cmp::GREATER][(order as i8 + 1) as usize])
}

pub fn round(format: FloatType, value: f64) -> f64 {
    if format == FloatType::F32 { (value as f32).into() } else { value }
}

pub fn float_unary(op: UnaryOp, format: FloatType, a: f64) -> f64 {
    let result = match op {
        UnaryOp::Neg => -a,
        UnaryOp::Abs => a.abs(),
        UnaryOp::Sqrt => a.sqrt(),
        UnaryOp::Floor => a.floor(),
        UnaryOp::Ceil => a.ceil(),
        UnaryOp::Trunc => a.trunc(),
        UnaryOp::Round => a.round(),
        UnaryOp::Rint => a.round_ties_even(),
        _ => a,
    };
    round(format, result)
}

/// For these operators, rounding to `f64` and then to `f32` is the same as rounding once.
pub fn float_binary(op: BinaryOp, format: FloatType, a: f64, b: f64) -> f64 {
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::Min if a < b => a,
        BinaryOp::Max if a > b => a,
        _ => b,
    };
    round(format, result)
}
