//! What could gain from a newer CPU, as far as the IR before the loop optimiser shows. Each test errs towards yes.

use primrose_ir::graph::Loop;
use primrose_ir::{Access, Base, BinaryOp, Block, Op, Terminator, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;

use super::Regions;
use crate::target::FeatureSet;

/// The width that every CPU of either architecture has.
const BASELINE_VECTOR_BITS: u32 = 128;
/// New scalar instructions matter where there is one for this many operations. One that replaces a whole sequence counts
/// as that many by itself.
const OPERATIONS_FOR_A_NEW_INSTRUCTION: f32 = 8.0;
/// Fewer like accesses than this in one block do not make a vector.
const LEAST_LANES: u32 = 4;

impl Regions<'_> {
    /// Whether `features` have instructions for a fair share of these operations.
    pub(super) fn has_new_instructions(&self, instructions: &[Value], features: FeatureSet) -> bool {
        let found = instructions.iter().filter_map(|&value| self.new_instruction(value));
        let offered = found.filter(|(needs, _)| needs.split(' ').any(|name| features.has(name)));
        let count: f32 = offered.map(|(_, count)| count).sum();
        count > 0.0 && count * OPERATIONS_FOR_A_NEW_INSTRUCTION >= self.size(instructions) as f32
    }

    /// The features that have a better instruction for a scalar operation, and how many that counts as.
    fn new_instruction(&self, value: Value) -> Option<(&'static str, f32)> {
        use {BinaryOp::*, UnaryOp::*};
        const SEQUENCE: f32 = OPERATIONS_FOR_A_NEW_INSTRUCTION;
        let function = self.function;
        let is_half = |value: Value| matches!(function[value].ty, Type::Float(float) if float.bits() == 16);
        let is_not = |value: Value| matches!(function[value].op, Op::Unary(Not, _));
        let is_from = |one: Value, other: Value| function[one].op.operands().contains(&other);
        Some(match function[value].op {
            Op::Fma(..) => ("fma fma4", SEQUENCE),
            Op::Unary(Popcount, _) => ("popcnt cssc", SEQUENCE),
            Op::Unary(Floor | Ceil | Trunc | Rint | Round, _) => ("sse4.1", SEQUENCE),
            Op::Unary(Convert, from) if is_half(from) || is_half(value) => ("f16c fp16", SEQUENCE),
            Op::Unary(Clz, _) => ("lzcnt", SEQUENCE),
            Op::Unary(Ctz, _) => ("bmi cssc", 1.0),
            Op::Unary(Bswap, _) => ("movbe", 1.0),
            Op::Binary(Shl | Shr, _, count) if function.constant(count).is_none() => ("bmi2", 1.0),
            Op::Binary(Rotl | Rotr, ..) => ("bmi2", 1.0),
            // As in `x & (x - 1)`.
            Op::Binary(And, a, b) if is_from(a, b) || is_from(b, a) || is_not(a) || is_not(b) => ("bmi", 1.0),
            // With three operands, a float operation needs no copy or load before it.
            Op::Binary(..) | Op::Unary(..) if function[value].ty.is_float() => ("avx", 0.25),
            _ => return None,
        })
    }

    /// SLP needs a block that goes through an array, as an unrolled kernel does, or vectors that are already there.
    pub(super) fn may_vectorise_block(&self, block: Block) -> bool {
        let mut runs = FxHashMap::<_, u32>::default();
        self.function[block].insts.iter().any(|&value| {
            let (op, ty) = (&self.function[value].op, self.function.worked_on(value));
            let (Op::Load(place) | Op::Store(place, _)) = op else { return ty.is_vector() };
            let run = runs.entry((self.array(place.base), ty, matches!(op, Op::Load(_)))).or_default();
            *run += 1;
            *run >= LEAST_LANES && *run * lane_bits(ty) > BASELINE_VECTOR_BITS
        })
    }

    /// The array that a pointer is into.
    fn array(&self, base: Base) -> Base {
        match base {
            Base::Pointer(pointer)
                if let Op::Binary(BinaryOp::PtrAdd, array, _) = self.function[pointer].op =>
            {
                Base::Pointer(array)
            }
            _ => base,
        }
    }

    /// Whether so few iterations cannot fill a vector wider than the baseline's. One fills at most a lane of its widest
    /// number for each store.
    pub(super) fn is_too_short(&self, body: &[Value], trips: u32) -> bool {
        let (mut widest, mut stores) = (8, 0);
        for &value in body {
            let data = &self.function[value];
            stores += u32::from(matches!(data.op, Op::Store(..)));
            if matches!(data.op, Op::Load(_) | Op::Store(..)) || data.ty.is_float() {
                widest = widest.max(lane_bits(self.function.worked_on(value)));
            }
        }
        trips.saturating_mul(widest).saturating_mul(stores.max(1)) < 2 * BASELINE_VECTOR_BITS
    }

    /// Whether an innermost loop loads or stores bytes or halfwords, of which a wide vector holds many.
    pub fn has_narrow_loop(&self) -> bool {
        self.innermost_loops().flat_map(|(_, body)| body).any(|&value| {
            matches!(self.function[value].op, Op::Load(_) | Op::Store(..))
                && lane_bits(self.function.worked_on(value)) <= 16
        })
    }

    pub(super) fn may_vectorise_loop(&self, own: Loop, body: &[Value]) -> bool {
        let is_odd = |&value: &Value| {
            self.function[value]
                .block
                .is_some_and(|block| self.function[block].terminator == Terminator::Opaque)
        };
        self.loops[own].is_innermost
            && !body.iter().any(|value| is_odd(value) || self.stops_vectorising(*value, own))
            && !self.stays_scalar(own, body)
    }

    fn stops_vectorising(&self, value: Value, around: Loop) -> bool {
        let data = &self.function[value];
        match &data.op {
            // A call with a float result may be to a maths routine that has a vector form.
            Op::Call { .. } => !data.ty.is_float(),
            Op::Asm { .. } | Op::Fence => true,
            Op::Load(place) | Op::Store(place, _) => place.access != Access::Plain,
            // Following a chain of pointers takes one step at a time.
            Op::Phi(inputs) if data.block == Some(self.loops[around].header) => inputs.iter().any(|&input| {
                matches!(&self.function[input].op, Op::Load(place) if place.base == Base::Pointer(value))
            }),
            _ => false,
        }
    }
}

pub(super) fn is_wide(ty: Type) -> bool {
    matches!(ty, Type::Vector(vector) if vector.scalable || lane_bits(ty) * u32::from(vector.lanes) > BASELINE_VECTOR_BITS)
}

/// What is not modelled counts as a whole vector.
fn lane_bits(ty: Type) -> u32 {
    match ty.lane() {
        Type::Float(float) => float.bits(),
        lane => lane.as_int().map_or(BASELINE_VECTOR_BITS, |int| int.bits.into()),
    }
}
