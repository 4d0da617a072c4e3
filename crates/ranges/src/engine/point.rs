//! The range of a value at a place: its definition's, narrowed by each oracle.

use primrose_ir::{Block, Edge, Op, Value};

use super::{At, Fact, Point, Query};
use crate::ops::Operation;
use crate::pool::{Inputs, Known};
use crate::{Assumptions, Strength};

/// How many operations are folded again because a test came after them.
const REFOLD_DEPTH: u32 = 4;
/// How many tests on the way to a block are examined to see whether it is dead.
const DEAD_END_DEPTH: usize = 4;

impl Query<'_> {
    pub(crate) fn point(&self, at: At) -> Option<Point> {
        self.outline().point(self.function, at)
    }

    #[inline]
    pub(crate) fn operation(&self, value: Value) -> Option<Operation> {
        Operation::at(self.function, value, &self.outline().values[value].operands)
    }

    /// The range at a place that may be unreachable.
    pub(crate) fn known_at(&mut self, value: Value, at: At) -> Known {
        match self.point(at) {
            Some(point) => self.range_at(value, point),
            None => self.pool.empty(self.function[value].ty, Assumptions::empty()),
        }
    }

    pub(crate) fn range_at(&mut self, value: Value, point: Point) -> Known {
        let facts = &self.outline().values[value];
        let mut known = self.tested(value, point);
        let may_be_tested = facts.varies && (facts.home != point.block || point.edge.is_some());
        if may_be_tested && self.unit.options.strength == Strength::Full {
            if !known.is_single()
                && let Some(refolded) = self.refolded(value, point, facts.home, REFOLD_DEPTH)
            {
                known = self.pool.meet(known, refolded);
            }
            known = self.narrow_by_relations(value, point, known);
        }
        known
    }

    /// The range that the definition, the tests on the way and the inferences give.
    pub(crate) fn tested(&mut self, value: Value, point: Point) -> Known {
        if !self.outline().values[value].varies {
            return self.read(Fact::Defined(value));
        }
        let known = match self.last_change(value, point.block) {
            Some((change, number)) => self.read(Fact::Entering(value, change, number)),
            None => self.read(Fact::Defined(value)),
        };
        let known = self.narrow_by_inferences(value, point.position, known);
        match point.edge.and_then(|edge| self.implied(value, edge)) {
            Some(implied) => self.pool.meet(known, implied),
            None => known,
        }
    }

    /// The ranges of the operands of `value`, by `range_of`.
    pub(crate) fn inputs(
        &mut self,
        value: Value,
        mut range_of: impl FnMut(&mut Self, Value) -> Known,
    ) -> Inputs {
        let mut inputs = Inputs::default();
        for (input, &operand) in inputs.iter_mut().zip(self.outline().values[value].operands.iter()) {
            *input = range_of(self, operand);
        }
        inputs
    }

    /// The union over the ways into a block. A back edge adds nothing, since the value only narrows on the way
    /// round; the second way into an irreducible cycle leaves what held in the dominator.
    pub(super) fn fold_entries(&mut self, value: Value, block: Block) -> Known {
        let (outline, mut all) = (self.outline(), None);
        for &edge in &self.function[block].preds {
            let Some(point) =
                self.point(At::Edge(edge)).filter(|point| !outline.dominates(block, point.block))
            else {
                continue;
            };
            if outline.rank(point.block) >= outline.rank(block) {
                let above = outline.dominators.idom(block).and_then(|above| self.point(At::Entry(above)));
                return self.tested(value, above.expect("no edge leads to the entry"));
            }
            let known = self.tested(value, point);
            all = Some(all.map_or(known, |all| self.pool.join(all, known)));
        }
        all.expect("a reachable block has a way in")
    }

    /// The operation of `value` folded again, if an operand has been tested since the end of `since`.
    fn refolded(&mut self, value: Value, point: Point, since: Block, depth: u32) -> Option<Known> {
        let outline = self.outline();
        let operands = &outline.values[value].operands;
        if operands.is_empty() || depth == 0 || !outline.dominates(since, point.block) {
            return None;
        }
        let (mut deeper, mut is_news) = ([None; 3], false);
        for (deeper, &operand) in deeper.iter_mut().zip(operands.iter()) {
            if outline.values[operand].varies {
                *deeper = self.refolded(operand, point, since, depth - 1);
                is_news = is_news
                    || deeper.is_some()
                    || self
                        .last_change(operand, point.block)
                        .is_some_and(|(change, _)| !outline.dominates(change, since))
                    || point.edge.is_some() && self.is_tested_by(operand, point.block);
            }
        }
        let operation = Operation::at(self.function, value, operands).filter(|_| is_news)?;
        let mut inputs = self.inputs(value, |query, operand| query.tested(operand, point));
        for (input, deeper) in inputs.iter_mut().zip(deeper) {
            *input = deeper.map_or(*input, |deeper| self.pool.meet(*input, deeper));
        }
        Some(self.pool.fold(&self.rules, operation, &inputs))
    }

    /// What a phi gets over one edge.
    pub(crate) fn phi_argument(&mut self, arg: Value, edge: Edge) -> Known {
        let (function, ty) = (self.function, self.function[arg].ty);
        let Some(point) = self.point(At::Edge(edge)) else {
            return self.pool.empty(ty, Assumptions::empty());
        };
        if matches!(function[arg].op, Op::Undef) && self.rules.allowed.contains(Assumptions::UNINITIALISED) {
            return self.pool.empty(ty, Assumptions::UNINITIALISED);
        }
        // Callees seldom have dead code, and looking for it would fold all their tests a second time.
        if self.unit.options.strength == Strength::Full && !self.is_summary {
            let fork = self.outline().dominators.idom(function[edge].to).unwrap_or(point.block);
            if let Some(needs) = self.never_chosen(edge).or_else(|| self.dead_end(point.block, fork)) {
                return self.pool.empty(ty, needs);
            }
        }
        self.range_at(arg, point)
    }

    pub(super) fn never_chosen(&mut self, edge: Edge) -> Option<Assumptions> {
        let (tested, chosen) = self.edge_test(edge)?;
        let known = self.known_at(tested, At::Exit(self.function[edge].from));
        if known.is_full() && !chosen.is_empty() {
            return None;
        }
        let both = self.pool.meet(known, chosen);
        both.is_empty().then_some(both.assumes)
    }

    /// If one of the last tests between `fork` and `block` never leads there, what that assumes.
    pub(super) fn dead_end(&mut self, mut block: Block, fork: Block) -> Option<Assumptions> {
        for _ in 0..DEAD_END_DEPTH {
            let edge = self.outline().sole_entry(block).filter(|_| block != fork)?;
            if let Some(needs) = self.never_chosen(edge) {
                return Some(needs);
            }
            block = self.function[edge].from;
        }
        None
    }
}
