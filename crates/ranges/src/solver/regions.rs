//! Executes all the ways through some blocks at once: those of a callee, or those that lead to a path's start.
//!
//! Each block has the condition under which it runs, and a join chooses by those. A loop is cut at its header, where
//! its phis and what it writes become unknown, so its blocks stand for its last trip. A loop around the path's start
//! gets the trip before that too, as in k-induction: it is either on its first trip, or has just finished one.

use primrose_ir::graph::{Dominators, Loops};
use primrose_ir::{
    Block, Edge, EntitySet, Func, Function, Module, Op, Terminator, UnaryOp, Value, ValueData,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::execute::width;
use super::memory::{Memory, Reach, State};
use super::terms::Term;
use super::{Frame, Solver};
use crate::Assumptions;
use crate::memory::may_write;

/// How deep calls are followed.
const MAX_DEPTH: u32 = 4;
/// The most blocks before a path's start, or in a loop around it.
const MAX_BLOCKS: usize = 300;

/// What the solver needs to know of a function's graph.
pub(crate) struct Shape {
    dominators: Dominators<Block>,
    loops: Loops<Block>,
    /// In reverse postorder.
    order: Vec<Block>,
    /// Every cycle is a natural loop, and every edge is chosen by a test.
    is_regular: bool,
    has_dead_end: bool,
    pub(super) returns_twice: bool,
    pub(super) maybe_undefined: EntitySet<Value>,
    pub(super) results: EntitySet<Value>,
}

impl Shape {
    pub fn new(module: &Module, function: &Function) -> Self {
        let dominators = Dominators::new(function);
        let order: Vec<_> = dominators.postorder().iter().rev().copied().collect();
        let (mut seen, mut is_regular) = (EntitySet::new(), true);
        for &block in &order {
            seen.insert(block);
            is_regular &= function[block].terminator != Terminator::Opaque;
            is_regular &= function[block].succs.iter().map(|&edge| &function[edge]).all(|edge| {
                edge.kind.is_normal() && (!seen.contains(edge.to) || dominators.dominates(edge.to, block))
            });
        }
        let returns_twice = function.values.values().any(|data| match data.op {
            Op::Call { callee, .. } => module.facts(callee).is_some_and(|facts| facts.returns_twice),
            _ => false,
        });
        Self {
            loops: Loops::new(function, &dominators),
            has_dead_end: order.iter().any(|&block| function[block].terminator == Terminator::Unreachable),
            maybe_undefined: maybe_undefined(function),
            results: results(function),
            is_regular: is_regular && !returns_twice,
            dominators,
            order,
            returns_twice,
        }
    }
}

/// The values that `return` statements give.
fn results(function: &Function) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    for block in function.blocks.values() {
        if let Terminator::Return(Some(result)) = block.terminator {
            match &function[result].op {
                Op::Phi(args) => found.extend(args.iter().copied()),
                _ => _ = found.insert(result),
            }
        }
    }
    found
}

/// The phis and copies that an uninitialised value can reach.
fn maybe_undefined(function: &Function) -> EntitySet<Value> {
    let mut users = FxHashMap::<Value, Vec<Value>>::default();
    let mut pending = Vec::new();
    for (value, ValueData { op, .. }) in &function.values {
        match op {
            Op::Undef => pending.push(value),
            Op::Phi(_) | Op::Unary(UnaryOp::Copy, _) => {
                op.operands().into_iter().for_each(|operand| users.entry(operand).or_default().push(value));
            }
            _ => {}
        }
    }
    let mut found = EntitySet::new();
    while let Some(value) = pending.pop() {
        pending.extend(users.remove(&value).into_iter().flatten().filter(|&user| found.insert(user)));
    }
    found
}

/// One way into a block, or out of the function.
pub(super) struct Arrival {
    taken: Term,
    memory: Memory,
    /// The arguments of the phis, or the result.
    values: SmallVec<[Option<Term>; 4]>,
}

/// By the block that they lead to. Returns lead to none.
type Arrivals = FxHashMap<Option<Block>, Vec<Arrival>>;

impl Solver<'_> {
    pub(super) fn arrival(&mut self, edge: Edge, taken: Term) -> Arrival {
        let function = self.frame.function;
        let (mut values, mut index) = (SmallVec::new(), None);
        for phi in function.phis(function[edge].to) {
            let Op::Phi(args) = &function[phi].op else { continue };
            values.push(self.value(args[*index.get_or_insert_with(|| function.pred_index(edge))]));
        }
        Arrival { taken, memory: self.memory, values }
    }

    /// Sets the memory and the condition of a join, and gives its values.
    fn join(&mut self, mut arrivals: Vec<Arrival>) -> SmallVec<[Option<Term>; 4]> {
        self.reached = self.terms.any(arrivals.iter().map(|arrival| arrival.taken));
        let Some(Arrival { mut memory, mut values, .. }) = arrivals.pop() else { return SmallVec::new() };
        for arrival in arrivals {
            self.work += 4 + 2 * values.len() as u64;
            memory = self.state(State::Joined(arrival.taken, arrival.memory, memory));
            for (value, own) in values.iter_mut().zip(arrival.values) {
                *value = own.zip(*value).map(|(own, other)| self.terms.select(arrival.taken, own, other));
            }
        }
        self.memory = memory;
        values
    }

    pub(super) fn enter(&mut self, block: Block, arrivals: Vec<Arrival>) {
        let values = self.join(arrivals);
        self.frame.function.phis(block).zip(values).for_each(|(phi, term)| self.bind(phi, term));
    }

    /// Executes blocks in order, from the start of the first to that of `goal`. Gives the ways that lead elsewhere.
    fn flow(&mut self, blocks: &[Block], goal: Option<Block>) -> Arrivals {
        let (function, shape) = (self.frame.function, self.frame.shape);
        let mut arrivals = Arrivals::default();
        for &block in blocks {
            if block != blocks[0] {
                self.enter(block, arrivals.remove(&Some(block)).unwrap_or_default());
                let is_sure = goal.is_some_and(|goal| shape.dominators.dominates(block, goal));
                if is_sure {
                    self.settle();
                } else if self.reached == Term::FALSE {
                    continue;
                }
                match shape.loops.headed_by(block) {
                    Some(headed) if goal.is_some_and(|goal| shape.loops.contains(headed, goal)) => {
                        self.peel(block)
                    }
                    Some(_) => self.cut(block),
                    None => {}
                }
            }
            if Some(block) == goal {
                break;
            }
            self.run(block, true);
            if let Terminator::Return(result) = function[block].terminator {
                let values = [result.and_then(|result| self.value(result))].into_iter().collect();
                arrivals.entry(None).or_default().push(Arrival {
                    taken: self.reached,
                    memory: self.memory,
                    values,
                });
            }
            let tested = self.tested(block);
            for &edge in &function[block].succs {
                let condition = self.condition(edge, tested);
                let taken = self.terms.and(self.reached, condition);
                if taken != Term::FALSE {
                    arrivals.entry(Some(function[edge].to)).or_default().push(self.arrival(edge, taken));
                }
            }
        }
        arrivals
    }

    /// The present block is sure to run.
    fn settle(&mut self) {
        let reached = std::mem::replace(&mut self.reached, Term::TRUE);
        self.require(reached);
    }

    fn body_of(&self, header: Block) -> Vec<Block> {
        let Shape { loops, order, .. } = self.frame.shape;
        let is_inside =
            |&block: &Block| loops.headed_by(header).is_some_and(|own| loops.contains(own, block));
        order.iter().copied().filter(is_inside).collect()
    }

    /// Goes from the start of a loop to the start of any trip.
    fn cut(&mut self, header: Block) {
        let (function, loops) = (self.frame.function, &self.frame.shape.loops);
        let own = loops.headed_by(header);
        let varies =
            |value: Value| function[value].block.zip(own).is_some_and(|(at, own)| loops.contains(own, at));
        for &inst in self.body_of(header).into_iter().flat_map(|block| &function[block].insts) {
            self.work += 1;
            if may_write(&function[inst].op) {
                self.site = inst.as_u32();
                self.write(inst, None, &varies);
            }
        }
        for phi in function.phis(header) {
            self.site = phi.as_u32();
            self.forget(phi);
        }
    }

    /// As [`Self::cut`], but a trip other than the first follows a whole one. The header is sure to run.
    fn peel(&mut self, header: Block) {
        let body = self.body_of(header);
        if body.len() > MAX_BLOCKS {
            return self.cut(header);
        }
        self.reached = self.unknown(1);
        let values = self.frame.function.phis(header).map(|phi| self.value(phi)).collect();
        let first = Arrival { taken: self.terms.not(self.reached), memory: self.memory, values };
        self.cut(header);
        let mut arrivals = self.flow(&body, None).remove(&Some(header)).unwrap_or_default();
        arrivals.push(first);
        self.enter(header, arrivals);
        self.settle();
    }

    /// Goes from the entry to the start of `goal`, by any way.
    pub(super) fn approach(&mut self, goal: Block) {
        let (function, shape) = (self.frame.function, self.frame.shape);
        let (mut leads_there, mut pending) = (EntitySet::new(), vec![goal]);
        while let Some(block) = pending.pop() {
            if leads_there.insert(block) {
                let preds = function.predecessors(block).filter(|&pred| shape.dominators.is_reachable(pred));
                pending.extend(preds.filter(|&pred| !shape.dominators.dominates(block, pred)));
            }
        }
        let blocks: Vec<_> =
            shape.order.iter().copied().filter(|&block| leads_there.contains(block)).collect();
        if goal == function.entry() || shape.is_regular && (1..=MAX_BLOCKS).contains(&blocks.len()) {
            self.flow(&blocks, Some(goal));
        } else {
            self.clobber(Reach::Everything);
        }
    }

    /// Executes a callee and gives its result, unless it is too large or has edges that are not followed.
    pub(super) fn inline(&mut self, func: Func, args: &[Value]) -> Option<Option<Term>> {
        let (unit, depth) = (self.unit, self.frame.depth + 1);
        let function = &unit.module[func];
        if depth == 1 {
            self.room = self.most_inlined;
        }
        self.room = self.room.checked_sub(function.values.len()).filter(|_| depth <= MAX_DEPTH)?;
        let shape = unit.shape(func);
        // A call with no prototype may put an argument in another kind of register than the callee reads.
        let is_integer = |function: &Function, value: Value| function[value].ty.as_int().is_some();
        let mut pairs = function.params.iter().zip(args);
        let fits =
            pairs.all(|(&param, &arg)| is_integer(function, param) == is_integer(self.frame.function, arg));
        if !fits || !shape.is_regular || shape.has_dead_end && !self.assumes(Assumptions::DECLARATIONS) {
            return None;
        }
        let values = vec![None; function.values.len()];
        let mut frame = Frame { func, function, shape, id: self.unknown(1), depth, values };
        for (&param, &arg) in function.params.iter().zip(args) {
            // C passes a narrow integer as an `int`.
            let fitted = width(function[param].ty).zip(self.value(arg));
            let fitted = fitted.filter(|&(width, term)| width <= self.terms[term].width);
            frame.values[param.as_u32() as usize] =
                fitted.map(|(width, term)| self.terms.resize(term, width, false));
        }
        let (caller, reached, site) = (std::mem::replace(&mut self.frame, frame), self.reached, self.site);
        let returns = self.flow(&shape.order, None).remove(&None).unwrap_or_default();
        let result = self.join(returns).first().copied().flatten();
        let returned = std::mem::replace(&mut self.reached, reached);
        (self.frame, self.site) = (caller, site);
        if returned != reached {
            self.require(returned);
        }
        Some(result)
    }
}
