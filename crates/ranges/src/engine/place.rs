//! The range of a value at a place: its definition's, narrowed by each oracle.

use primrose_ir::{Block, Edge, Op, Value};

use super::definition::{Ranges, borrowed};
use super::{At, Fact, Query};
use crate::ops::{Operation, is_scalar};
use crate::{Assumptions, Range, Strength};

/// How many operations are folded again because a test came after them.
const REFOLD_DEPTH: u32 = 4;
/// How many tests on the way to a block are examined to see whether it is dead.
const DEAD_END_DEPTH: usize = 4;

impl Query<'_> {
    /// Whether the range of `value` can differ from place to place.
    pub(crate) fn varies(&self, value: Value) -> bool {
        let data = &self.function[value];
        is_scalar(data.ty) && !matches!(data.op, Op::Const(_) | Op::Float(_) | Op::Undef)
    }

    pub(crate) fn range_at(&mut self, value: Value, at: At) -> Range {
        let mut range = self.tested(value, at);
        let home = self.function[value].block;
        let Some(block) = self.block_of(at).filter(|_| self.varies(value)) else { return range };
        if (home != Some(block) || matches!(at, At::Edge(_))) && self.unit.options.strength == Strength::Full
        {
            if let Some(refolded) = home.and_then(|home| self.refolded(value, at, home, REFOLD_DEPTH)) {
                range.narrow(&refolded);
            }
            self.narrow_by_relations(value, at, &mut range);
        }
        range
    }

    /// The range that the definition, the tests on the way and the inferences give.
    pub(crate) fn tested(&mut self, value: Value, at: At) -> Range {
        if !self.varies(value) {
            return self.defined(value);
        }
        let Some(block) = self.block_of(at) else {
            let is_invariant = matches!(at, At::Before(inst) if self.function[inst].block.is_none());
            return if is_invariant { self.defined(value) } else { Range::empty(self.function[value].ty) };
        };
        let mut range = match self.last_change(value, block) {
            Some(change) => self.read(Fact::Entering(value, change)),
            None => self.defined(value),
        };
        self.narrow_by_inferences(value, block, at, &mut range);
        if let At::Edge(edge) = at
            && let Some(implied) = self.implied(value, edge)
        {
            range.narrow(&implied);
        }
        range
    }

    /// The union over the ways into a block. A back edge adds nothing, since the value only narrows on the way
    /// round; the second way into an irreducible cycle leaves what held in the dominator.
    pub(super) fn fold_entrances(&mut self, value: Value, block: Block) -> Range {
        let mut all = Range::empty(self.function[value].ty);
        for &edge in &self.function[block].preds {
            let outline = self.outline();
            if !outline.is_reachable(self.function[edge].from) || outline.is_back_edge(edge) {
                continue;
            }
            if outline.retreats(edge) {
                let above = outline.dominators.idom(block).expect("no edge leads to the entry");
                return self.tested(value, At::Entry(above));
            }
            all.widen(&self.tested(value, At::Edge(edge)));
        }
        all
    }

    /// The operation of `value` folded again, if an operand has been tested since the end of `since`.
    fn refolded(&mut self, value: Value, at: At, since: Block, depth: u32) -> Option<Range> {
        let (operation, operands) = Operation::of(self.function, value).filter(|_| depth > 0)?;
        let block = self.block_of(at)?;
        if !self.outline().dominators.dominates(since, block) {
            return None;
        }
        let mut news = [None, None, None];
        for (new, &operand) in news.iter_mut().zip(&operands) {
            if !self.varies(operand) {
                continue;
            }
            *new = self.refolded(operand, at, since, depth - 1);
            let change = self.last_change(operand, block);
            let is_tested = change.is_some_and(|change| !self.outline().dominators.dominates(change, since))
                || matches!(at, At::Edge(edge) if self.is_tested_by(operand, edge));
            if is_tested || new.is_some() {
                let tested = self.tested(operand, at);
                new.get_or_insert_with(|| tested.clone()).narrow(&tested);
            }
        }
        if news.iter().all(Option::is_none) {
            return None;
        }
        let pairs = news.into_iter().zip(operands);
        let ranges: Ranges =
            pairs.map(|(new, operand)| new.unwrap_or_else(|| self.tested(operand, at))).collect();
        Some(self.rules.fold(operation, &borrowed(&ranges)))
    }

    /// What a phi gets over one edge.
    pub(crate) fn phi_argument(&mut self, arg: Value, edge: Edge) -> Range {
        let (function, ty) = (self.function, self.function[arg].ty);
        let Some(from) = self.block_of(At::Edge(edge)) else { return Range::empty(ty) };
        if function[arg].op == Op::Undef && self.rules.allowed.contains(Assumptions::UNINITIALISED) {
            return Range::empty(ty).assuming(Assumptions::UNINITIALISED);
        }
        if self.unit.options.strength == Strength::Full {
            let fork = self.outline().dominators.idom(function[edge].to).unwrap_or(from);
            if let Some(needs) = self.never_chosen(edge).or_else(|| self.dead_end(from, fork)) {
                return Range::empty(ty).assuming(needs);
            }
        }
        self.range_at(arg, At::Edge(edge))
    }

    pub(super) fn never_chosen(&mut self, edge: Edge) -> Option<Assumptions> {
        let (tested, chosen) = self.edge_test(edge)?;
        let mut range = self.range_at(tested, At::Exit(self.function[edge].from));
        range.narrow(&chosen);
        range.is_empty().then(|| range.assumes())
    }

    /// If one of the last tests between `fork` and `block` never leads there, what that assumes.
    pub(super) fn dead_end(&mut self, mut block: Block, fork: Block) -> Option<Assumptions> {
        for _ in 0..DEAD_END_DEPTH {
            let edge = self.outline().sole_entrance(block).filter(|_| block != fork)?;
            if let Some(needs) = self.never_chosen(edge) {
                return Some(needs);
            }
            block = self.function[edge].from;
        }
        None
    }
}
