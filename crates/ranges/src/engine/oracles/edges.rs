//! The edge oracle: what taking an edge says of the value that was tested, and of those it was computed from.

use primrose_ir::{BinaryOp, Block, Edge, EdgeKind, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use crate::engine::{Point, Scopes, TEST_DEPTH};
use crate::ops::{Operation, Operator};
use crate::pool::Known;
use crate::{At, Int, IntRange, Oracles, Query, Range};

#[derive(Default)]
pub(super) struct Notes {
    /// The values that take each edge of the switches analysed so far.
    cases: FxHashMap<Edge, Known>,
    /// For each value, the blocks whose immediate dominator tests it.
    changes: Scopes<Block>,
}

impl Query<'_> {
    /// The edge oracle: the range that taking `edge` implies for `value`.
    pub fn implied_by(&mut self, value: Value, edge: Edge) -> Range {
        self.answer(self.function[value].ty, |query| query.implied(value, edge))
    }

    /// The value that chooses the edge, and those of its values that do.
    #[inline]
    pub(crate) fn edge_test(&mut self, edge: Edge) -> Option<(Value, Known)> {
        let data = &self.function[edge];
        match (self.function[data.from].terminator, &data.kind) {
            (Terminator::Branch(test), EdgeKind::True) => Some((test, self.pool.booleans[1])),
            (Terminator::Branch(test), EdgeKind::False) => Some((test, self.pool.booleans[0])),
            (Terminator::Switch(test), EdgeKind::Case(_) | EdgeKind::Default) => {
                if !self.notes.edges.cases.contains_key(&edge) {
                    self.analyse_switch(data.from, test);
                }
                Some((test, *self.notes.edges.cases.get(&edge)?))
            }
            _ => None,
        }
    }

    fn analyse_switch(&mut self, block: Block, test: Value) {
        let function = self.function;
        let Some(ty) = function[test].ty.as_int() else { return };
        let intervals = |edge: &Edge| {
            function[*edge].kind.cases().iter().map(|&(lo, hi)| (Int::decode(ty, lo), Int::decode(ty, hi)))
        };
        for edge in &function[block].succs {
            let range = match function[*edge].kind {
                EdgeKind::Default => IntRange::outside(ty, function[block].succs.iter().flat_map(intervals)),
                _ => IntRange::from_intervals(ty, intervals(edge)),
            };
            self.notes.edges.cases.insert(*edge, self.pool.intern(range));
        }
    }

    /// The nearest dominator of `block`, itself included, on entry to which a test may have narrowed `value`.
    /// Each such pair of a value and a block has a small number of its own.
    #[inline]
    pub(crate) fn last_change(&mut self, value: Value, block: Block) -> Option<(Block, u32)> {
        let outline = self.outline();
        if outline.values[value].home == block || !self.oracles.contains(Oracles::EDGES) {
            return None;
        }
        let tests = &outline.tests(self.function).blocks;
        if !tests.has(value) {
            return None;
        }
        let below = tests.of(value).flat_map(|test| outline.dominators.children(test));
        let list = |spans: &mut Vec<_>| below.for_each(|child| spans.push((outline.span(child), child)));
        self.notes.edges.changes.at(value, outline.span(block).start, list).next()
    }

    /// Whether `value` has a part in choosing the way out of `block`.
    pub(crate) fn is_tested_by(&self, value: Value, block: Block) -> bool {
        self.oracles.contains(Oracles::EDGES) && self.outline().tests(self.function).involves(block, value)
    }

    fn feeds(&self, value: Value, result: Value, depth: u32) -> bool {
        let operands = &self.outline().values[result].operands;
        value == result || depth > 0 && operands.iter().any(|&operand| self.feeds(value, operand, depth - 1))
    }

    pub(crate) fn implied(&mut self, value: Value, edge: Edge) -> Option<Known> {
        if self.oracles.contains(Oracles::EDGES) { self.solve_edge(value, edge) } else { None }
    }

    /// Solves the edge's test for `value`.
    pub(super) fn solve_edge(&mut self, value: Value, edge: Edge) -> Option<Known> {
        let from = self.function[edge].from;
        if !self.outline().tests(self.function).involves(from, value) {
            return None;
        }
        let (test, chosen) = self.edge_test(edge)?;
        self.solve_for(value, test, chosen, self.point(At::Exit(from))?, TEST_DEPTH)
    }

    /// A range for `value`, given that `result` is in `wanted`.
    fn solve_for(
        &mut self,
        value: Value,
        result: Value,
        wanted: Known,
        point: Point,
        depth: u32,
    ) -> Option<Known> {
        if value == result {
            return Some(wanted);
        }
        if wanted.is_empty() {
            return Some(self.pool.empty(self.function[value].ty, wanted.assumes));
        }
        let operands = &self.outline().values[result].operands;
        let (operation, depth) = (Operation::at(self.function, result, operands)?, depth.checked_sub(1)?);
        // When `a && b` fails or `a || b` holds, one of the two did the same.
        let is_either = operation.ty == Type::Bool
            && [BinaryOp::And, BinaryOp::Or]
                .into_iter()
                .zip(self.pool.booleans)
                .any(|(op, outcome)| operation.operator == Operator::Binary(op) && wanted.set == outcome.set);
        if is_either && operands.iter().all(|&operand| self.feeds(value, operand, depth)) {
            let first = self.solve_for(value, operands[0], wanted, point, depth)?;
            let second = self.solve_for(value, operands[1], wanted, point, depth)?;
            return Some(self.pool.join(first, second));
        }
        // A comparison solves for one operand from the other alone.
        let unneeded = matches!(operation.operator, Operator::Compare(_)) && operands[0] != operands[1];
        let inputs = self.inputs(result, |query, operand| match unneeded && operand == value {
            true => query.pool.full(operation.from),
            false => query.tested(operand, point),
        });
        let mut all = None;
        for (which, &operand) in operands.iter().enumerate() {
            if self.feeds(value, operand, depth) {
                let mut solved = self.pool.solve(&self.rules, operation, wanted, &inputs, which);
                if operand != value {
                    solved = self.pool.meet(solved, inputs[which]);
                }
                if let Some(found) = self.solve_for(value, operand, solved, point, depth) {
                    all = Some(all.map_or(found, |all| self.pool.meet(all, found)));
                }
            }
        }
        all
    }
}
