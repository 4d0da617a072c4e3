//! What a function's IR says of a clone before there is machine code: whether it could gain, and which loops would.

mod filter;
mod potential;
mod scalar_loops;

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use primrose_ir::graph::{Dominators, Loop, Loops};
use primrose_ir::{Block, Func, Function, Module, Op, Signature, Value};
use primrose_ranges::{Options, Unit};
use rustc_hash::FxHashSet;

pub use self::filter::{Filter, Gains, Scope, Shortfall};

/// No compiler unrolls a loop with more iterations completely.
pub const MOST_UNROLLED: u128 = 17;

/// A line and a column. The file is left out, since each body numbers its files in its own way.
pub type Position = (u32, u32);

/// A function's instructions by region: each loop without its inner loops, and the code outside them all.
pub struct Regions<'a> {
    pub module: &'a Module,
    pub func: Func,
    pub function: &'a Function,
    pub loops: Loops,
    bodies: SecondaryMap<Loop, Body>,
    /// The instructions that are in no loop.
    outside: Vec<Value>,
    repeats: OnceCell<SecondaryMap<Loop, Option<u128>>>,
}

/// A loop's own blocks, without those of its inner loops.
#[derive(Clone, Default)]
struct Body {
    /// Each comes after its operands, phis aside.
    instructions: Vec<Value>,
    exits: usize,
}

impl<'a> Regions<'a> {
    pub fn new(module: &'a Module, func: Func) -> Self {
        let function = &module[func];
        let dominators = Dominators::new(function);
        let loops = Loops::new(function, &dominators);
        let (mut bodies, mut outside) = (SecondaryMap::<Loop, Body>::new(), Vec::new());
        for &block in dominators.preorder() {
            let Some(own) = loops.innermost(block) else {
                outside.extend(&function[block].insts);
                continue;
            };
            bodies[own].instructions.extend(&function[block].insts);
            bodies[own].exits +=
                function.successors(block).filter(|&next| !loops.contains(own, next)).count();
        }
        Self { module, func, function, loops, bodies, outside, repeats: OnceCell::new() }
    }

    pub fn has_loop(&self) -> bool {
        !self.loops.loops.is_empty()
    }

    /// The most times that a loop takes its back edge.
    fn repeats(&self, own: Loop) -> Option<u128> {
        self.repeats.get_or_init(|| {
            let ranges = Unit::new(self.module, Options::default());
            let mut query = ranges.query(self.func);
            self.loops.loops.iter().map(|(own, data)| (own, query.trip_bound(data.header))).collect()
        })[own]
    }

    /// Whether an inner loop runs so few times that it could be unrolled completely.
    pub fn has_short_inner_loop(&self) -> bool {
        let inner = self.innermost_loops().filter(|&(own, _)| self.loops[own].parent.is_some());
        inner.filter_map(|(own, _)| self.repeats(own)).any(|repeats| repeats <= MOST_UNROLLED)
    }

    /// The blocks from which an `asm` statement can be reached.
    pub fn before_assembly(&self) -> FxHashSet<Block> {
        let statements = self.function.values.values().filter(|data| matches!(data.op, Op::Asm { .. }));
        let (mut pending, mut found) =
            (Vec::from_iter(statements.filter_map(|data| data.block)), FxHashSet::default());
        while let Some(block) = pending.pop() {
            if found.insert(block) {
                pending.extend(self.function.predecessors(block));
            }
        }
        found
    }

    pub fn signature(&self) -> Signature {
        Signature::of(self.module, self.function)
    }

    /// The headers of the innermost loops that are `wanted`.
    pub fn headers(&self, mut wanted: impl FnMut(Loop, &[Value]) -> bool) -> Vec<Block> {
        let found = self.innermost_loops().filter(|&(own, body)| wanted(own, body));
        found.map(|(own, _)| self.loops[own].header).collect()
    }

    pub fn innermost_loops(&self) -> impl Iterator<Item = (Loop, &[Value])> {
        self.iter().filter_map(|(own, body)| Some((own.filter(|&own| self.loops[own].is_innermost)?, body)))
    }

    /// Each loop with its own instructions, and last the instructions that are in no loop.
    pub fn iter(&self) -> impl Iterator<Item = (Option<Loop>, &[Value])> {
        let loops = self.loops.loops.keys().map(|own| (Some(own), &self.bodies[own].instructions[..]));
        loops.chain([(None, &self.outside[..])])
    }

    pub fn is_vector(&self, value: Value) -> bool {
        self.function.worked_on(value).is_vector()
    }

    /// The source positions of those instructions that work on data.
    pub fn positions<'v>(&self, instructions: impl IntoIterator<Item = &'v Value>) -> FxHashSet<Position> {
        let working = instructions.into_iter().filter(|&&value| self.works(value));
        working.filter_map(|&value| self.position(value)).collect()
    }

    /// How many of the instructions take code.
    fn size(&self, instructions: &[Value]) -> u32 {
        instructions.iter().filter(|&&value| self.works(value)).count() as u32
    }

    fn works(&self, value: Value) -> bool {
        !matches!(self.function[value].op, Op::Phi(_) | Op::Address(_))
    }

    fn position(&self, value: Value) -> Option<Position> {
        self.function[value].loc.map(|loc| (loc.line, loc.column))
    }
}
