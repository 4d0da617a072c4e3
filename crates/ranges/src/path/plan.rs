//! What executing each block of a function comes to. Only the slice behind the function's tests is computed, with
//! what may write the memory that the slice reads, and what other statements imply of it.

use std::ops::Range as Span;

use primrose_ir::{Access, Block, EntitySet, Op, PrimaryMap, Terminator, Value};
use rustc_hash::FxHashMap;

use crate::engine::inferences;
use crate::memory::{Location, Write, keeps_whole, locate, may_leave_early, may_write, writes_of};
use crate::ops::{Operation, is_scalar};
use crate::pool::Known;
use crate::{Assumptions, Oracles, Query};

/// One effect of an instruction. The first value in each is that instruction.
pub(super) enum Action {
    Write(Write<Value>),
    /// A call does not return, given these assumptions.
    Stop(Value, Assumptions),
    Copy(Value, Value),
    Operate(Value, Operation),
    Load(Value, Location<Value>),
    Store(Value, Location<Value>, Value),
    /// Any other instruction whose result is followed.
    Compute(Value),
    /// Once it has finished, another value is in this range.
    Infer(Value, Value, Known),
}

/// One block's stretches of the plan's lists.
#[derive(Default)]
struct Part {
    phis: Span<usize>,
    body: Span<usize>,
    last: Span<usize>,
}

#[derive(Default)]
pub(super) struct Plan {
    /// Nothing is proved: the engine is off, or the function has a `setjmp`, to which a path may jump back.
    pub is_blind: bool,
    pub relevant: EntitySet<Value>,
    parts: PrimaryMap<Block, Part>,
    phis: Vec<Value>,
    actions: Vec<Action>,
}

impl Plan {
    pub fn new(query: &mut Query) -> Self {
        let (unit, function) = (query.unit, query.function);
        let returns_twice = |op: &Op| match op {
            Op::Call { callee, .. } => unit.module.facts(*callee).is_some_and(|facts| facts.returns_twice),
            _ => false,
        };
        if query.is_off() || function.values.values().any(|data| returns_twice(&data.op)) {
            return Self { is_blind: true, ..Self::default() };
        }
        let mut plan = Self { relevant: slice(query), ..Self::default() };
        let reads_memory = query.oracles.contains(Oracles::MEMORY)
            && plan.relevant.iter().any(|value| matches!(function[value].op, Op::Load(_)));
        for data in function.blocks.values() {
            let (first_phi, start) = (plan.phis.len(), plan.actions.len());
            let mut last_start = start;
            for &inst in &data.insts {
                last_start = plan.actions.len();
                if !matches!(function[inst].op, Op::Phi(_)) {
                    plan.add(query, inst, reads_memory);
                } else if plan.relevant.contains(inst) {
                    plan.phis.push(inst);
                }
            }
            let end = plan.actions.len();
            let split = if data.insts.last().is_some_and(|&last| may_leave_early(function, last)) {
                last_start
            } else {
                end
            };
            plan.parts.push(Part { phis: first_phi..plan.phis.len(), body: start..split, last: split..end });
        }
        plan
    }

    pub fn phis(&self, block: Block) -> &[Value] {
        &self.phis[self.parts[block].phis.clone()]
    }

    /// What happens however control leaves the block.
    pub fn body(&self, block: Block) -> &[Action] {
        &self.actions[self.parts[block].body.clone()]
    }

    /// The effects of a last instruction that control may leave before it has finished.
    pub fn last(&self, block: Block) -> &[Action] {
        &self.actions[self.parts[block].last.clone()]
    }

    fn add(&mut self, query: &mut Query, inst: Value, reads_memory: bool) {
        let (unit, function) = (query.unit, query.function);
        let op = &function[inst].op;
        if reads_memory && may_write(op) {
            let summary = |callee| unit.written_by(callee);
            writes_of(unit.module, function, inst, summary, |write| self.actions.push(Action::Write(write)));
        }
        if let Op::Call { callee, .. } = op
            && let Some(needs) = unit.never_returns(*callee)
        {
            self.actions.push(Action::Stop(inst, needs));
        }
        if self.relevant.contains(inst) {
            self.actions.push(match (op, query.operation(inst)) {
                (_, Some(operation)) if operation.is_copy() => {
                    Action::Copy(inst, query.outline().values[inst].operands[0])
                }
                (_, Some(operation)) => Action::Operate(inst, operation),
                (Op::Load(place), _) if place.access == Access::Plain => {
                    Action::Load(inst, locate(function, place))
                }
                (Op::Store(place, value), _)
                    if place.access == Access::Plain && keeps_whole(place, function[*value].ty) =>
                {
                    Action::Store(inst, locate(function, place), *value)
                }
                _ => Action::Compute(inst),
            });
        }
        if query.oracles.intersects(Oracles::INFERRED | Oracles::INFERRED_SEARCH) {
            inferences(unit.module, function, inst, |value, inference| {
                if self.relevant.contains(value)
                    && let Some(known) = inference.known(&mut query.pool, &query.rules, function[value].ty)
                {
                    self.actions.push(Action::Infer(inst, value, known));
                }
            });
        }
        if let Some((callee, args)) = unit.call_of(function, inst)
            && args.iter().any(|&arg| self.relevant.contains(arg) && query.outline().values[arg].varies)
        {
            for (position, range) in
                unit.exits(callee).afterwards.iter().filter(|(at, _)| self.relevant.contains(args[*at]))
            {
                self.actions.push(Action::Infer(inst, args[*position], query.pool.intern(range.clone())));
            }
        }
    }
}

/// The values that the tests are computed from. A load brings in every access of its offset and size, since
/// any of them may turn out to be of the same place.
fn slice(query: &Query) -> EntitySet<Value> {
    let function = query.function;
    let mut accesses = FxHashMap::<_, Vec<Value>>::default();
    if query.oracles.contains(Oracles::MEMORY) {
        for (value, data) in &function.values {
            if let Op::Load(place) | Op::Store(place, _) = &data.op {
                let at = locate(function, place);
                accesses.entry((at.offset, at.size)).or_default().push(value);
            }
        }
    }
    let tests = function.blocks.values().filter_map(|data| match data.terminator {
        Terminator::Branch(test) | Terminator::Switch(test) => Some(test),
        _ => None,
    });
    let (mut pending, mut relevant): (Vec<_>, _) = (tests.collect(), EntitySet::new());
    while let Some(value) = pending.pop() {
        let data = &function[value];
        let stored = if let Op::Store(_, stored) = data.op { stored } else { value };
        if !is_scalar(function[stored].ty) || !relevant.insert(value) {
            continue;
        }
        match &data.op {
            Op::Load(place) | Op::Store(place, _) => {
                let at = locate(function, place);
                pending.extend(at.operands().chain([stored]));
                pending.extend(accesses.remove(&(at.offset, at.size)).into_iter().flatten());
            }
            Op::Call { .. } => {
                if let Some((callee, args)) = query.unit.call_of(function, value) {
                    pending.extend(query.unit.exits(callee).deciding.iter().map(|&position| args[position]));
                }
            }
            Op::Phi(_) | Op::Address(_) => pending.extend(data.op.operands()),
            _ => pending.extend_from_slice(&query.outline().values[value].operands),
        }
    }
    relevant
}
