//! The memory oracle: the earlier load or store whose value a load repeats.
//!
//! The candidates are the dominating accesses of the same offset and size. Addresses are compared by value number,
//! and the number of a load is that of its source, so `p->next->size` is recognised link by link. The nearest
//! match is the source, if nothing that may run in between can write there.

use std::ops::Range as Span;

use primrose_ir::{Access, Block, EntityRef, Function, Op, Place, Type, Value, alike};
use rustc_hash::FxHashMap;

use crate::engine::{Outline, Task};
use crate::memory::{Location, Root, Write, keeps_whole, locate, may_leave_early, may_write, writes_of};
use crate::ops::{Operation, is_scalar};
use crate::{Assumptions, IntRange, Oracles, Query, Range};

/// How many candidates one load tries, and how many blocks and writes it looks back over.
const MAX_CANDIDATES: usize = 8;
const MAX_WALK: u32 = 64;

pub(super) struct Index {
    /// For each access, the nearest one above it that may be of the same place.
    previous: Vec<Option<Value>>,
    /// The instructions that may write, and each block's stretch of them.
    writers: Vec<Value>,
    stretches: Vec<Span<u32>>,
}

impl Index {
    fn new(function: &Function, outline: &Outline) -> Self {
        let mut index = Self {
            previous: vec![None; function.values.len()],
            writers: Vec::with_capacity(function.values.len() / 4),
            stretches: vec![0..0; function.blocks.len()],
        };
        let mut latest =
            FxHashMap::<_, Value>::with_capacity_and_hasher(function.blocks.len(), Default::default());
        for &block in outline.dominators.preorder() {
            let start = index.writers.len() as u32;
            for &inst in &function[block].insts {
                let op = &function[inst].op;
                if may_write(op) {
                    index.writers.push(inst);
                }
                if let Op::Load(place @ Place { access: Access::Plain, size: Some(size), .. })
                | Op::Store(place @ Place { access: Access::Plain, size: Some(size), .. }, _) = op
                {
                    let at = locate(function, place);
                    let root: Root<()> = at.map(|_| ()).root;
                    let mut above = latest.insert((root, at.offset, *size), inst);
                    while let Some(other) =
                        above.filter(|&other| !outline.dominates(outline.values[other].home, block))
                    {
                        above = index.previous[other.index()];
                    }
                    index.previous[inst.index()] = above;
                }
            }
            index.stretches[block.index()] = start..index.writers.len() as u32;
        }
        index
    }

    fn writers(&self, block: Block) -> &[Value] {
        let Span { start, end } = self.stretches[block.index()];
        &self.writers[start as usize..end as usize]
    }
}

/// Values with one number are equal wherever both are defined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Number(u32);

#[derive(PartialEq, Eq, Hash)]
enum Expression {
    Constant(Type, u128),
    Operation(Operation, [Number; 3]),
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
    numbers: Vec<Option<Numbered>>,
    expressions: FxHashMap<Expression, Number>,
}

/// The way from a load back to its source.
struct Walk {
    rank: u32,
    wanted: Location<Number>,
    needs: Assumptions,
    fuel: u32,
}

fn unique(value: Value) -> Numbered {
    Numbered { number: Number(value.as_u32()), needs: Assumptions::empty(), source: None }
}

impl<'u> Query<'u> {
    /// The memory oracle: an earlier value that `load` is sure to repeat, and what that assumes.
    pub fn source(&mut self, load: Value) -> Option<(Value, Assumptions)> {
        self.settle(|query| query.source_of(load))
    }

    pub(crate) fn source_of(&mut self, load: Value) -> Option<(Value, Assumptions)> {
        if !self.oracles.contains(Oracles::MEMORY) || !matches!(self.function[load].op, Op::Load(_)) {
            return None;
        }
        self.accesses().previous[load.index()]?;
        let Numbered { needs, source, .. } = self.number(load);
        Some((source?, needs))
    }

    fn accesses(&self) -> &'u Index {
        self.analyses().indices.loads.get_or_init(|| Index::new(self.function, self.outline()))
    }

    pub(crate) fn number(&mut self, value: Value) -> Numbered {
        if let Some(&Some(known)) = self.notes.loads.numbers.get(value.index()) {
            return known;
        }
        let found =
            self.attempt(Task::Number(value), |query| query.find_number(value).unwrap_or(unique(value)));
        self.notes.loads.numbers.resize(self.function.values.len(), None);
        self.notes.loads.numbers[value.index()] = found;
        found.unwrap_or(unique(value))
    }

    fn find_number(&mut self, value: Value) -> Option<Numbered> {
        let (function, facts) = (self.function, &self.outline().values[value]);
        let (data, operands) = (&function[value], &facts.operands);
        let mut needs = Assumptions::empty();
        let expression = match &data.op {
            _ if !self.outline().is_reachable(facts.home) => return None,
            Op::Const(pattern) => Expression::Constant(data.ty, *pattern),
            Op::Load(place) if is_scalar(data.ty) => {
                let (source, needs) = self.find_source(value, place)?;
                let origin = self.number(source);
                return Some(Numbered {
                    number: origin.number,
                    needs: needs | origin.needs,
                    source: Some(source),
                });
            }
            _ => {
                let operation = Operation::at(function, value, operands)?;
                if !operation.is_repeatable()
                    || operands.iter().any(|&of| matches!(function[of].op, Op::Undef))
                {
                    return None;
                }
                if operation.is_copy() {
                    return Some(Numbered { source: None, ..self.number(operands[0]) });
                }
                if operation.is_partial() {
                    let widest = [operands[0], operands[operands.len() - 1]].map(|operand| {
                        let constant = function.constant(operand).zip(function[operand].ty.as_int());
                        constant.map_or(Range::full(function[operand].ty), |(bits, ty)| {
                            IntRange::constant(ty, bits).into()
                        })
                    });
                    needs |= operation.hazards(&widest.each_ref());
                }
                let mut numbers = [Number(0); 3];
                for (number, &operand) in numbers.iter_mut().zip(operands.iter()) {
                    *number = self.number_needing(operand, &mut needs);
                }
                Expression::Operation(operation, numbers)
            }
        };
        let expressions = &mut self.notes.loads.expressions;
        let fresh = Number((function.values.len() + expressions.len()) as u32);
        Some(Numbered { number: *expressions.entry(expression).or_insert(fresh), needs, source: None })
    }

    fn number_needing(&mut self, value: Value, needs: &mut Assumptions) -> Number {
        let numbered = self.number(value);
        *needs |= numbered.needs;
        numbered.number
    }

    fn find_source(&mut self, load: Value, place: &Place) -> Option<(Value, Assumptions)> {
        let (function, outline, index) = (self.function, self.outline(), self.accesses());
        let previous = |access: &Value| index.previous[access.index()];
        let candidates = std::iter::successors(Some(previous(&load)?), previous).take(MAX_CANDIDATES);
        let location = locate(function, place);
        if location.operands().any(|operand| matches!(function[operand].op, Op::Undef)) {
            return None;
        }
        let mut own_needs = Assumptions::RACE.when(location.root.is_shared(function));
        let wanted = location.map(|value| self.number_needing(value, &mut own_needs));
        for access in candidates {
            let (place, value) = match &function[access].op {
                Op::Store(place, value) => (place, *value),
                op => (op.place()?, access),
            };
            let mut needs = own_needs;
            if alike(function[value].ty, function[load].ty)
                && locate(function, place).map(|value| self.number_needing(value, &mut needs)).is(&wanted)
            {
                let is_whole = value == access || keeps_whole(place, function[value].ty);
                if !is_whole || matches!(function[value].op, Op::Undef) || may_leave_early(function, access) {
                    return None;
                }
                let mut walk =
                    Walk { rank: outline.rank(outline.values[load].home), wanted, needs, fuel: MAX_WALK };
                self.walk_back(&mut walk, load, access)?;
                return self.rules.allowed.contains(walk.needs).then_some((value, walk.needs));
            }
        }
        None
    }

    /// Steps over everything that may run between `access` and `load`, unless it may write the wanted location.
    fn walk_back(&mut self, walk: &mut Walk, load: Value, access: Value) -> Option<()> {
        let (function, outline, index) = (self.function, self.outline(), self.accesses());
        let (first, last) = (&outline.values[access], &outline.values[load]);
        let mut block = last.home;
        loop {
            let mut writers = index.writers(block);
            if block == last.home {
                writers =
                    &writers[..writers.partition_point(|&inst| outline.values[inst].place < last.place)];
            }
            for &inst in writers.iter().rev() {
                if block == first.home && outline.values[inst].place <= first.place {
                    break;
                }
                self.pass(walk, inst, true)?;
            }
            if block == first.home {
                return Some(());
            }
            let above = outline.dominators.idom(block)?;
            walk.fuel = walk.fuel.checked_sub(1)?;
            if function[block].preds.len() > 1 {
                for between in outline.between(function, above, block, walk.fuel)? {
                    walk.fuel = walk.fuel.checked_sub(1)?;
                    let is_earlier = outline.rank(between) < walk.rank;
                    index.writers(between).iter().try_for_each(|&inst| self.pass(walk, inst, is_earlier))?;
                }
            }
            block = above;
        }
    }

    /// Steps over one instruction. Only one that comes before the load has its address numbered, since the numbers
    /// of later ones may depend on this load's.
    fn pass(&mut self, walk: &mut Walk, inst: Value, is_earlier: bool) -> Option<()> {
        walk.fuel = walk.fuel.checked_sub(1)?;
        let (unit, function) = (self.unit, self.function);
        let mut spared = true;
        let summary = |callee| unit.written_by(callee);
        writes_of(unit.module, function, inst, summary, |write: Write<Value>| {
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
}
