//! Rough costs of the IR's operations, where a simple instruction is 1.

use primrose_ir::{BinaryOp, Effects, Function, Op, Type, UnaryOp, Value};
use rustc_hash::FxHashSet;

/// The width that every CPU of either architecture has.
const BASELINE_VECTOR_BITS: u32 = 128;
/// Counting and jumping, in each iteration.
const LOOP_OVERHEAD: f32 = 2.0;

/// The number of instructions that take code to compute.
pub(super) fn size(function: &Function, instructions: &[Value]) -> f32 {
    instructions.iter().filter(|&&value| !matches!(function[value].op, Op::Phi(_) | Op::Address(_))).count()
        as f32
}

/// What one iteration of a loop spends on its data, for each byte that it loads or stores. Arithmetic on addresses is
/// left out, since most of it will fold away. `None` if the loop touches no memory.
pub(super) fn per_byte(function: &Function, body: &[Value]) -> Option<f32> {
    let (mut data, mut cost, mut bits) = (FxHashSet::default(), LOOP_OVERHEAD, 0_u64);
    for &value in body {
        let op = &function[value].op;
        let moved = moved_bits(function, value);
        let is_data = moved > 0
            || function[value].ty.is_vector()
            || !matches!(op, Op::Phi(_)) && op.operands().iter().any(|operand| data.contains(operand));
        if is_data {
            data.insert(value);
            cost += of(function, value);
        }
        bits += u64::from(moved);
    }
    (bits > 0).then(|| 8.0 * cost / bits as f32)
}

/// The bits that an instruction loads or stores. A masked or gathering access is opaque, and moves its widest value.
fn moved_bits(function: &Function, value: Value) -> u32 {
    let bits = |value: Value| {
        let ty = function.worked_on(value);
        vector_bits(ty).unwrap_or(if ty.is_vector() { 2 * BASELINE_VECTOR_BITS } else { lane_bits(ty) })
    };
    match &function[value].op {
        Op::Load(_) | Op::Store(..) => bits(value),
        Op::Opaque { args, effects, .. } if *effects != Effects::None => args
            .iter()
            .copied()
            .chain([value])
            .filter(|&part| function[part].ty.is_vector())
            .map(bits)
            .max()
            .unwrap_or(0),
        _ => 0,
    }
}

fn of(function: &Function, value: Value) -> f32 {
    let ty = function.worked_on(value);
    match function[value].op {
        Op::Phi(_) | Op::Address(_) | Op::Unary(UnaryOp::Copy | UnaryOp::Bitcast, _) => 0.0,
        Op::Unary(UnaryOp::Convert, from)
            if !ty.lane().is_float() && !function[from].ty.lane().is_float() =>
        {
            0.0
        }
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | Op::Unary(UnaryOp::Sqrt, _) => 8.0,
        // Only the widest vectors, and scalable ones, come with an instruction for this.
        Op::Binary(BinaryOp::Mul, ..)
            if !ty.lane().is_float() && lane_bits(ty) == 64 && matches!(vector_bits(ty), Some(..=256)) =>
        {
            8.0
        }
        // These move lanes about, mostly: slowly in a wide vector, or one at a time.
        Op::Opaque { ref args, effects: Effects::None, .. } if ty.is_vector() && ty.lane() != Type::Bool => {
            args.len().clamp(2, 16) as f32
        }
        _ => 1.0,
    }
}

/// Roughly how many simple instructions a newer CPU saves on this scalar one.
pub(super) fn saving(function: &Function, value: Value) -> f32 {
    let is_half = |value: Value| matches!(function[value].ty, Type::Float(float) if float.bits() == 16);
    let is_not = |value: Value| matches!(function[value].op, Op::Unary(UnaryOp::Not, _));
    match function[value].op {
        Op::Fma(..) | Op::Unary(UnaryOp::Popcount, _) => 20.0,
        Op::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::Rint | UnaryOp::Round, _) => {
            12.0
        }
        Op::Unary(UnaryOp::Convert, from) if is_half(from) || is_half(value) => 20.0,
        Op::Unary(UnaryOp::Clz, _) => 8.0,
        Op::Unary(UnaryOp::Ctz, _) => 4.0,
        Op::Unary(UnaryOp::Bswap, _) => 0.5,
        Op::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count) if function.constant(count).is_none() => 1.0,
        Op::Binary(BinaryOp::Rotl | BinaryOp::Rotr, ..) => 0.5,
        // `x & (x - 1)` is one new instruction, and a loop over it may become a count of bits.
        Op::Binary(BinaryOp::And, a, b)
            if [(a, b), (b, a)].iter().any(|&(x, y)| function[x].op.operands().contains(&y)) =>
        {
            2.0
        }
        Op::Binary(BinaryOp::And, a, b) if is_not(a) || is_not(b) => 1.0,
        // With three operands, a float operation needs no copy or load before it.
        Op::Binary(..) | Op::Unary(..) if function[value].ty.is_float() => 0.3,
        _ => 0.0,
    }
}

/// Whether the oldest vector units need several instructions for this vector operation, and later ones need one.
pub(super) fn is_awkward_at_baseline(function: &Function, value: Value) -> bool {
    let ty = function[value].ty;
    match function[value].op {
        _ if !ty.is_vector() => false,
        Op::Binary(BinaryOp::Mul | BinaryOp::Min | BinaryOp::Max, ..) => {
            !ty.lane().is_float() && lane_bits(ty) != 16
        }
        Op::Unary(UnaryOp::Abs, _) => !ty.lane().is_float(),
        Op::Select(..) => true,
        // The baseline cannot pick bytes or halfwords from a vector at will, nor widen them in one step.
        Op::Opaque { ref args, effects: Effects::None, .. } => args
            .first()
            .is_some_and(|&from| function[from].ty.is_vector() && lane_bits(function[from].ty) <= 16),
        _ => false,
    }
}

pub(super) fn is_wide(ty: Type) -> bool {
    ty.is_vector() && vector_bits(ty).is_none_or(|bits| bits > BASELINE_VECTOR_BITS)
}

/// `None` for a scalar, and for a vector whose length the CPU picks.
fn vector_bits(ty: Type) -> Option<u32> {
    match ty {
        Type::Vector(vector) if !vector.scalable => Some(lane_bits(ty) * u32::from(vector.lanes)),
        _ => None,
    }
}

/// What is not modelled counts as a whole vector.
pub(super) fn lane_bits(ty: Type) -> u32 {
    match ty.lane() {
        Type::Float(float) => float.bits(),
        lane => lane.as_int().map_or(BASELINE_VECTOR_BITS, |int| int.bits.into()),
    }
}
