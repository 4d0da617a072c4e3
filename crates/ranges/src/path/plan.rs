//! The instructions that can matter to a path: the slice behind the function's tests, and what may write the
//! memory that the slice reads. The rest are never executed.

use primrose_ir::{Block, EntitySet, Op, SecondaryMap, Terminator, Value};
use rustc_hash::FxHashMap;

use crate::memory::locate;
use crate::ops::{Operation, is_scalar};
use crate::oracles::inferred::inferences;
use crate::{Oracles, Query};

/// One instruction to execute, and which of its aspects matter.
#[derive(Clone, Copy)]
pub(super) struct Action {
    pub inst: Value,
    pub computes: bool,
    pub infers: bool,
    pub writes: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    /// Nothing is proved: the engine is off, or the function has a `setjmp`, to which a path may jump back.
    pub is_blind: bool,
    pub relevant: EntitySet<Value>,
    pub phis: SecondaryMap<Block, Vec<Value>>,
    pub actions: SecondaryMap<Block, Vec<Action>>,
}

impl Plan {
    pub fn new(query: &Query) -> Self {
        let (unit, function) = (query.unit, query.function);
        let returns_twice = |op: &Op| matches!(op, Op::Call { callee, .. } if unit.facts(*callee).is_some_and(|facts| facts.returns_twice));
        if query.is_off() || function.values.values().any(|data| returns_twice(&data.op)) {
            return Self { is_blind: true, ..Self::default() };
        }
        let mut plan = Self { relevant: slice(query), ..Self::default() };
        let reads_memory = query.oracles.contains(Oracles::MEMORY)
            && plan.relevant.iter().any(|value| matches!(function[value].op, Op::Load(_) | Op::Call { .. }));
        let may_infer = query.oracles.intersects(Oracles::INFERRED | Oracles::INFERRED_SEARCH);
        for (block, data) in &function.blocks {
            for &inst in &data.insts {
                let computes = plan.relevant.contains(inst);
                let infers = may_infer
                    && inferences(unit, function, inst).iter().any(|&(of, _)| plan.relevant.contains(of));
                let mut writes = false;
                if reads_memory {
                    unit.writes_of(function, inst, |_| None, |_| writes = true);
                }
                let may_not_return =
                    matches!(function[inst].op, Op::Call { callee, .. } if unit.body(callee).is_some());
                if matches!(function[inst].op, Op::Phi(_)) {
                    plan.phis[block].extend(computes.then_some(inst));
                } else if computes || infers || writes || may_not_return {
                    plan.actions[block].push(Action { inst, computes, infers, writes });
                }
            }
        }
        plan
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
            _ => {
                pending.extend(Operation::of(function, value).into_iter().flat_map(|(_, operands)| operands))
            }
        }
    }
    relevant
}
