//! Whether a function could gain from more CPU features, judged on the IR to save compiling hopeless clones.
//!
//! Both tests lean towards yes: machine code has the last word on every clone that they let through.

use primrose_ir::graph::{Dominators, Loop, Loops};
use primrose_ir::{
    Access, Base, BinaryOp, Block, Func, Function, Module, Op, Terminator, Type, UnaryOp, Value,
};
use primrose_ranges::{Options, Unit};
use rustc_hash::FxHashMap;

/// The share of a function's time that new scalar instructions must stand to save.
const LEAST_SCALAR_SAVING: f32 = 0.02;
/// The share of the instructions outside loops that must be vector work, or be able to become it.
const LEAST_VECTOR_SHARE: f32 = 0.15;
/// Fewer like operations than this in one block do not fill a wide vector.
const LEAST_LANES: usize = 4;
/// The width that every CPU of either architecture has.
const BASELINE_VECTOR_BITS: u32 = 128;
const WIDE_VECTOR_BYTES: u128 = 32;
/// A clone with fewer operations than this is quick to finish, so its machine code always gets to decide.
const ALWAYS_FINISHED: f32 = 100.0;
/// A clone of a large function is given up when it exceeds the default by both these factors. Guessed trip counts
/// are too low to tell that of a small one, where the code around a vector loop dominates.
const BLOATED: Bulk = Bulk { size: 1.5, work: 1.25 };
const LARGE: f32 = 600.0;

/// A version's operations: how many it has, and how many one call runs.
#[derive(Clone, Copy, Debug)]
pub struct Bulk {
    size: f32,
    work: f32,
}

pub struct Prospect<'a> {
    module: &'a Module,
    func: Func,
    function: &'a Function,
    loops: Loops,
}

impl<'a> Prospect<'a> {
    pub fn new(module: &'a Module, func: Func) -> Self {
        let function = &module[func];
        Self { module, func, function, loops: Loops::new(function, &Dominators::new(function)) }
    }

    pub fn has_loop(&self) -> bool {
        !self.loops.loops.is_empty()
    }

    /// For code that has not been vectorised yet: why no clone could gain, if none could.
    pub fn objection(&self) -> Option<&'static str> {
        if self.gains_from_scalar_instructions() || self.has_vector_work() || self.has_like_operations() {
            return None;
        }
        let mut loops = self.vectorisable_loops().peekable();
        if loops.peek().is_none() {
            return Some("it has no loop or operation that could gain");
        }
        let ranges = Unit::new(self.module, Options::default());
        let mut query = ranges.query(self.func);
        let is_short = |found: Loop| {
            let repeats = query
                .trip_bound(self.loops.loops[found].header)
                .filter(|&repeats| repeats < WIDE_VECTOR_BYTES);
            repeats.is_some_and(|repeats| (repeats + 1) * self.bytes_in_one_trip(found) < WIDE_VECTOR_BYTES)
        };
        loops.all(is_short).then_some("its loops are too short for wider vectors")
    }

    /// The most that one iteration can put into a vector: its widest number, for each store.
    fn bytes_in_one_trip(&self, around: Loop) -> u128 {
        let (mut widest, mut stores) = (1, 0);
        for (_, value) in
            self.instructions().filter(|&(block, _)| self.loops.innermost(block) == Some(around))
        {
            let op = &self.function[value].op;
            stores += u128::from(matches!(op, Op::Store(..)));
            if op.place().is_some() && !matches!(op, Op::Address(_)) || self.function[value].ty.is_float() {
                widest = widest.max(lane_bits(self.worked_on(value)).div_ceil(8));
            }
        }
        u128::from(widest) * stores.max(1)
    }

    pub fn bulk(&self) -> Bulk {
        Bulk { size: self.instructions().count() as f32, work: self.total(|value| self.counts(value)) }
    }

    /// For a clone that has been through the vectorisers: why it is not worth compiling to the end, if it is not.
    pub fn late_objection(&self, default: Bulk) -> Option<&'static str> {
        let own = self.bulk();
        if own.size < ALWAYS_FINISHED || self.gains_from_scalar_instructions() {
            None
        } else if !self.has_vector_work() {
            Some("it got no vector work and too few new instructions")
        } else {
            let is_bloated =
                own.size > BLOATED.size * default.size.max(LARGE) && own.work > BLOATED.work * default.work;
            is_bloated.then_some("vectorising made it much larger, and gave it more to do")
        }
    }

    /// Whether vectors do more than copy what the baseline copies as well, in a loop or in much of the code.
    fn has_vector_work(&self) -> bool {
        let is_work = |value: Value| {
            let (op, ty) = (&self.function[value].op, self.worked_on(value));
            let only_moves = matches!(op, Op::Load(_) | Op::Store(..) | Op::Phi(_))
                || matches!(op, Op::Opaque { args, .. } if args.iter().all(|&arg| !self.function[arg].ty.is_vector()));
            ty.is_vector() && (is_wide(ty) || !only_moves)
        };
        self.instructions().any(|(block, value)| self.loops.depth(block) > 0 && is_work(value))
            || self.share(|value| f32::from(is_work(value))) >= LEAST_VECTOR_SHARE
    }

    /// Whether much of the time goes to blocks that do one thing to many values, as unrolled kernels do.
    fn has_like_operations(&self) -> bool {
        let mut counts: FxHashMap<_, usize> = FxHashMap::default();
        let kind = |value: Value| match &self.function[value].op {
            Op::Store(..) => Some((self.function[value].block, None, self.worked_on(value))),
            Op::Binary(op, ..) if *op != BinaryOp::PtrAdd => {
                Some((self.function[value].block, Some(*op), self.function[value].ty))
            }
            _ => None,
        };
        self.instructions()
            .filter_map(|(_, value)| kind(value))
            .for_each(|kind| *counts.entry(kind).or_default() += 1);
        let is_common = |value| kind(value).is_some_and(|kind| counts[&kind] >= LEAST_LANES);
        self.share(|value| f32::from(is_common(value))) >= LEAST_VECTOR_SHARE
    }

    /// The innermost loops with nothing in them that stops a vectoriser.
    fn vectorisable_loops(&self) -> impl Iterator<Item = Loop> {
        let mut blocked: Vec<Loop> = self.loops.loops.values().filter_map(|inner| inner.parent).collect();
        for (block, data) in self.function.blocks.iter() {
            let Some(around) = self.loops.innermost(block) else { continue };
            let odd_exit = matches!(data.terminator, Terminator::Opaque);
            if odd_exit || data.insts.iter().any(|&value| self.stops_vectorising(value, around)) {
                blocked.push(around);
            }
        }
        blocked.sort_unstable();
        self.loops.loops.keys().filter(move |found| blocked.binary_search(found).is_err())
    }

    fn stops_vectorising(&self, value: Value, around: Loop) -> bool {
        let data = &self.function[value];
        match &data.op {
            // A call with a float result may be to a maths routine that has a vector form.
            Op::Call { .. } => !data.ty.is_float(),
            Op::Asm { .. } | Op::Fence => true,
            Op::Load(place) | Op::Store(place, _) => place.access != Access::Plain,
            // Following a chain of pointers takes one step at a time.
            Op::Phi(inputs) if data.block == Some(self.loops.loops[around].header) => inputs.iter().any(|&input| {
                matches!(&self.function[input].op, Op::Load(place) if place.base == Base::Pointer(value))
            }),
            _ => false,
        }
    }

    fn gains_from_scalar_instructions(&self) -> bool {
        self.share(|value| self.scalar_saving(value)) >= LEAST_SCALAR_SAVING
    }

    /// Roughly how many simple instructions a newer CPU saves on this one.
    fn scalar_saving(&self, value: Value) -> f32 {
        let function = self.function;
        let is_half = |value: Value| matches!(function[value].ty, Type::Float(float) if float.bits() == 16);
        let is = |value: Value, wanted: fn(&Op) -> bool| wanted(&function[value].op);
        match function[value].op {
            Op::Fma(..) | Op::Unary(UnaryOp::Popcount, _) => 20.0,
            Op::Unary(
                UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::Rint | UnaryOp::Round,
                _,
            ) => 12.0,
            Op::Unary(UnaryOp::Convert, from) if is_half(from) || is_half(value) => 20.0,
            Op::Unary(UnaryOp::Clz | UnaryOp::Ctz, _) => 4.0,
            Op::Unary(UnaryOp::Bswap, _) => 1.0,
            Op::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count) if function.constant(count).is_none() => 1.0,
            Op::Binary(BinaryOp::Rotl | BinaryOp::Rotr, ..) => 0.5,
            // `x & (x - 1)` is one new instruction, and a loop over it may become a count of bits.
            Op::Binary(BinaryOp::And, a, b)
                if [(a, b), (b, a)].iter().any(|&(x, y)| function[x].op.operands().contains(&y)) =>
            {
                2.0
            }
            Op::Binary(BinaryOp::And, a, b)
                if [a, b].iter().any(|&x| is(x, |op| matches!(op, Op::Unary(UnaryOp::Not, _)))) =>
            {
                1.0
            }
            _ => 0.0,
        }
    }

    /// The sum of `measure` over the instructions run, as a share of their number.
    fn share(&self, measure: impl Fn(Value) -> f32) -> f32 {
        self.total(measure) / self.total(|value| self.counts(value)).max(f32::MIN_POSITIVE)
    }

    /// The sum of `measure` over the instructions that one call runs.
    fn total(&self, measure: impl Fn(Value) -> f32) -> f32 {
        let guess = |block| 8f32.powi(self.loops.depth(block).min(8) as i32);
        let frequency = |block: Block| self.function[block].frequency.unwrap_or_else(|| guess(block));
        self.instructions().map(|(block, value)| frequency(block) * measure(value)).sum()
    }

    /// 1 for a value that takes an instruction to compute.
    fn counts(&self, value: Value) -> f32 {
        f32::from(!matches!(self.function[value].op, Op::Phi(_) | Op::Address(_)))
    }

    fn instructions(&self) -> impl Iterator<Item = (Block, Value)> {
        self.function
            .blocks
            .iter()
            .flat_map(|(block, data)| data.insts.iter().map(move |&value| (block, value)))
    }

    /// The type of the result, or of what is stored.
    fn worked_on(&self, value: Value) -> Type {
        self.function[if let Op::Store(_, stored) = self.function[value].op { stored } else { value }].ty
    }
}

fn is_wide(ty: Type) -> bool {
    matches!(ty, Type::Vector(vector) if vector.scalable || lane_bits(ty) * u32::from(vector.lanes) > BASELINE_VECTOR_BITS)
}

/// What is not modelled counts as a whole vector.
fn lane_bits(ty: Type) -> u32 {
    match ty.lane() {
        Type::Float(float) => float.bits(),
        lane => lane.as_int().map_or(BASELINE_VECTOR_BITS, |int| int.bits.into()),
    }
}
