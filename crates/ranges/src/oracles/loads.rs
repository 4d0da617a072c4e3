//! The memory oracle: the earlier load or store whose value a load repeats.
//!
//! From the load it walks up the dominator tree, and at each join through every block that may run in between.
//! Addresses are compared by value number, and the number of a load is that of its source, so `p->next->size`
//! is recognised link by link.

use primrose_ir::{Access, Block, Op, Place, Type, Value, alike};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::engine::{Task, borrowed};
use crate::memory::{Location, Write, keeps_whole, locate};
use crate::ops::{Operation, is_scalar};
use crate::{Assumptions, IntRange, Oracles, Query, Range};

/// How many blocks and instructions one load may look back over.
const MAX_WALK: u32 = 200;

/// Values with one number are equal wherever both are defined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Number(u32);

#[derive(PartialEq, Eq, Hash)]
enum Expression {
    Constant(Type, u128),
    Operation(Operation, SmallVec<[Number; 3]>),
}

#[derive(Clone, Copy)]
pub(crate) struct Numbered {
    number: Number,
    /// What the equality with others of the number assumes.
    needs: Assumptions,
    /// For a load, the value that it repeats.
    source: Option<Value>,
}

#[derive(Default)]
pub(super) struct Notes {
    numbers: FxHashMap<Value, Numbered>,
    expressions: FxHashMap<Expression, Number>,
}

/// The search for one load's source.
struct Walk {
    load: Value,
    rank: u32,
    wanted: Location<Number>,
    needs: Assumptions,
    fuel: u32,
}

fn unique(value: Value) -> Numbered {
    Numbered { number: Number(value.as_u32()), needs: Assumptions::empty(), source: None }
}

impl Query<'_> {
    /// The memory oracle: an earlier value that `load` is sure to repeat, and what that assumes.
    pub fn source(&mut self, load: Value) -> Option<(Value, Assumptions)> {
        self.settle(|query| query.source_of(load))
    }

    pub(crate) fn source_of(&mut self, load: Value) -> Option<(Value, Assumptions)> {
        if !self.oracles.contains(Oracles::MEMORY) || !matches!(self.function[load].op, Op::Load(_)) {
            return None;
        }
        let Numbered { needs, source, .. } = self.number(load);
        Some((source?, needs))
    }

    pub(crate) fn number(&mut self, value: Value) -> Numbered {
        if let Some(&known) = self.notes.loads.numbers.get(&value) {
            return known;
        }
        let found =
            self.attempt(Task::Number(value), |query| query.find_number(value).unwrap_or(unique(value)));
        found.map_or(unique(value), |found| *self.notes.loads.numbers.entry(value).or_insert(found))
    }

    fn find_number(&mut self, value: Value) -> Option<Numbered> {
        let data = &self.function[value];
        if data.block.is_some_and(|block| !self.outline().is_reachable(block)) {
            return None;
        }
        let mut needs = Assumptions::empty();
        let expression = match &data.op {
            Op::Const(pattern) => Expression::Constant(data.ty, *pattern),
            Op::Load(place) if place.access == Access::Plain && is_scalar(data.ty) => {
                let (source, needs) = self.find_source(value, data.block?, place)?;
                let origin = self.number(source);
                return Some(Numbered {
                    number: origin.number,
                    needs: needs | origin.needs,
                    source: Some(source),
                });
            }
            _ => {
                let (operation, operands) = Operation::of(self.function, value)?;
                if !operation.is_repeatable() || operands.iter().any(|&of| self.function[of].op == Op::Undef)
                {
                    return None;
                }
                if operation.is_copy() {
                    return Some(Numbered { source: None, ..self.number(operands[0]) });
                }
                if operation.is_partial() {
                    let widest = |&operand: &Value| match (
                        self.function.constant(operand),
                        self.function[operand].ty.as_int(),
                    ) {
                        (Some(pattern), Some(int)) => IntRange::constant(int, pattern).into(),
                        _ => Range::full(self.function[operand].ty),
                    };
                    needs |= operation.hazards(&borrowed(&operands.iter().map(widest).collect()));
                }
                let numbers = operands.iter().map(|&operand| self.number_needing(operand, &mut needs));
                Expression::Operation(operation, numbers.collect())
            }
        };
        let expressions = &mut self.notes.loads.expressions;
        let fresh = Number((self.function.values.len() + expressions.len()) as u32);
        Some(Numbered { number: *expressions.entry(expression).or_insert(fresh), needs, source: None })
    }

    fn number_needing(&mut self, value: Value, needs: &mut Assumptions) -> Number {
        let numbered = self.number(value);
        *needs |= numbered.needs;
        numbered.number
    }

    fn find_source(&mut self, load: Value, mut block: Block, place: &Place) -> Option<(Value, Assumptions)> {
        let function = self.function;
        let location = locate(function, place);
        if location.operands().any(|operand| function[operand].op == Op::Undef) {
            return None;
        }
        let mut needs = Assumptions::RACE.when(location.root.is_shared(function));
        let wanted = location.map(|value| self.number_needing(value, &mut needs));
        let mut walk = Walk { load, rank: self.outline().rank(block), wanted, needs, fuel: MAX_WALK };
        let mut insts = &function[block].insts[..self.outline().place(load)];
        // Whether the last instruction of `block` is sure to have finished.
        let mut finished = true;
        loop {
            for &inst in insts.iter().rev() {
                if std::mem::replace(&mut finished, true)
                    && let Some(source) = self.repeated(&mut walk, inst, &location)
                {
                    return self.rules.allowed.contains(walk.needs).then_some((source, walk.needs));
                }
                self.pass(&mut walk, inst, true)?;
            }
            let above = self.outline().dominators.idom(block)?;
            self.pass_between(&mut walk, above, block)?;
            finished = match function[block].preds[..] {
                [edge] => function[edge].kind.is_normal(),
                _ => function[above].succs.iter().all(|&edge| function[edge].kind.is_normal()),
            };
            (block, insts) = (above, &function[above].insts);
        }
    }

    /// The value that `inst` loads from or stores to the wanted location.
    fn repeated(&mut self, walk: &mut Walk, inst: Value, wanted: &Location<Value>) -> Option<Value> {
        let function = self.function;
        let (place, value) = match &function[inst].op {
            Op::Load(place) => (place, inst),
            Op::Store(place, value)
                if function[*value].op != Op::Undef && keeps_whole(place, function[*value].ty) =>
            {
                (place, *value)
            }
            _ => return None,
        };
        if place.size != wanted.size
            || place.access != Access::Plain
            || !alike(function[value].ty, function[walk.load].ty)
        {
            return None;
        }
        let location = Some(locate(function, place)).filter(|location| location.offset == wanted.offset)?;
        let mut needs = walk.needs;
        let is_same = location.map(|value| self.number_needing(value, &mut needs)).is(&walk.wanted);
        is_same.then(|| {
            walk.needs = needs;
            value
        })
    }

    /// Steps over an instruction, unless it may write the wanted location. Only one that comes before the load
    /// has its address numbered, since the numbers of later ones may depend on this load's.
    fn pass(&mut self, walk: &mut Walk, inst: Value, is_earlier: bool) -> Option<()> {
        walk.fuel = walk.fuel.checked_sub(1)?;
        let (unit, function) = (self.unit, self.function);
        let mut spared = true;
        let summary = |callee| Some(&unit.behaviour(unit.body(callee)?).writes[..]);
        unit.writes_of(function, inst, summary, |write: Write<Value>| {
            if spared {
                let mut name = |value| match is_earlier {
                    true => self.number_needing(value, &mut walk.needs),
                    false => unique(value).number,
                };
                let write = write.map(|location| location.map(&mut name));
                let needs = write.spares(&walk.wanted, unit.module, function);
                spared = needs.is_some();
                walk.needs |= needs.unwrap_or_default();
            }
        });
        spared.then_some(())
    }

    /// Steps over every block that may run between the end of `above` and the start of `block`.
    fn pass_between(&mut self, walk: &mut Walk, above: Block, block: Block) -> Option<()> {
        let function = self.function;
        walk.fuel = walk.fuel.checked_sub(1)?;
        if function[block].preds.len() == 1 {
            return Some(());
        }
        for between in self.outline().between(above, block, &mut walk.fuel)? {
            let is_earlier = self.outline().rank(between) < walk.rank;
            function[between].insts.iter().try_for_each(|&inst| self.pass(walk, inst, is_earlier))?;
        }
        Some(())
    }
}
