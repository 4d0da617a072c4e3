//! The edge oracle: what taking an edge says of the value that was tested, and of those it was computed from.

use primrose_ir::{BinaryOp, Block, Edge, EdgeKind, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use crate::engine::{Ranges, Scopes, TEST_DEPTH, borrowed};
use crate::ops::{Operation, Operator};
use crate::{At, Int, IntRange, Oracles, Query, Range};

#[derive(Default)]
pub(super) struct Notes {
    /// The values that take each edge of the switches analysed so far.
    cases: FxHashMap<Edge, Range>,
    /// For each value, the blocks whose immediate dominator tests it.
    changes: FxHashMap<Value, Scopes<Block>>,
}

impl Query<'_> {
    /// The edge oracle: the range that taking `edge` implies for `value`.
    pub fn implied_by(&mut self, value: Value, edge: Edge) -> Range {
        self.settle(|query| query.implied(value, edge))
            .unwrap_or_else(|| Range::full(self.function[value].ty))
    }

    /// The value that chooses the edge, and those of its values that do.
    pub(crate) fn edge_test(&mut self, edge: Edge) -> Option<(Value, Range)> {
        let data = &self.function[edge];
        match (self.function[data.from].terminator, &data.kind) {
            (Terminator::Branch(test), EdgeKind::True) => Some((test, Range::boolean(true))),
            (Terminator::Branch(test), EdgeKind::False) => Some((test, Range::boolean(false))),
            (Terminator::Switch(test), EdgeKind::Case(_) | EdgeKind::Default) => {
                if !self.notes.edges.cases.contains_key(&edge) {
                    self.analyse_switch(data.from, test);
                }
                Some((test, self.notes.edges.cases.get(&edge)?.clone()))
            }
            _ => None,
        }
    }

    fn analyse_switch(&mut self, block: Block, test: Value) {
        let function = self.function;
        let Some(ty) = function[test].ty.as_int() else { return };
        let intervals = |edge: &Edge| {
            let spans = if let EdgeKind::Case(spans) = &function[*edge].kind { &spans[..] } else { &[] };
            spans.iter().map(|&(lo, hi)| (Int::decode(ty, lo), Int::decode(ty, hi)))
        };
        for edge in &function[block].succs {
            let range = match function[*edge].kind {
                EdgeKind::Default => IntRange::outside(ty, function[block].succs.iter().flat_map(intervals)),
                _ => IntRange::from_intervals(ty, intervals(edge)),
            };
            self.notes.edges.cases.insert(*edge, range.into());
        }
    }

    /// The nearest dominator of `block`, itself included, on entry to which a test may have narrowed `value`.
    pub(crate) fn last_change(&mut self, value: Value, block: Block) -> Option<Block> {
        if !self.oracles.contains(Oracles::EDGES) || self.function[value].block == Some(block) {
            return None;
        }
        let position = self.outline().span(block).start;
        if let Some(changes) = self.notes.edges.changes.get(&value) {
            return changes.at(position).next();
        }
        let outline = self.outline();
        let below = outline.tests_of(value).into_iter().flat_map(|test| outline.dominators.children(test));
        let changes = Scopes::new(below.map(|child| (outline.span(child), child)).collect());
        self.notes.edges.changes.entry(value).or_insert(changes).at(position).next()
    }

    /// Whether `value` has a part in choosing the edge.
    pub(crate) fn is_tested_by(&self, value: Value, edge: Edge) -> bool {
        self.oracles.contains(Oracles::EDGES) && self.chooses(value, edge)
    }

    fn chooses(&self, value: Value, edge: Edge) -> bool {
        let terminator = self.function[self.function[edge].from].terminator;
        terminator.operand().is_some_and(|test| self.feeds(value, test, TEST_DEPTH))
    }

    fn feeds(&self, value: Value, result: Value, depth: u32) -> bool {
        value == result
            || depth > 0
                && Operation::of(self.function, result).is_some_and(|(_, operands)| {
                    operands.into_iter().any(|operand| self.feeds(value, operand, depth - 1))
                })
    }

    pub(crate) fn implied(&mut self, value: Value, edge: Edge) -> Option<Range> {
        if self.oracles.contains(Oracles::EDGES) { self.solve_edge(value, edge) } else { None }
    }

    /// Solves the edge's test for `value`.
    pub(super) fn solve_edge(&mut self, value: Value, edge: Edge) -> Option<Range> {
        if !self.varies(value) || !self.chooses(value, edge) {
            return None;
        }
        let (test, chosen) = self.edge_test(edge)?;
        self.solve_for(value, test, chosen, At::Exit(self.function[edge].from), TEST_DEPTH)
    }

    /// A range for `value`, given that `result` is in `wanted`.
    fn solve_for(&mut self, value: Value, result: Value, wanted: Range, at: At, depth: u32) -> Option<Range> {
        if value == result {
            return Some(wanted);
        }
        if wanted.is_empty() {
            return Some(Range::empty(self.function[value].ty).assuming(wanted.assumes()));
        }
        let (operation, operands) = Operation::of(self.function, result)?;
        let depth = depth.checked_sub(1)?;
        let involved = |query: &Self, operand: Value| query.feeds(value, operand, depth);
        // When `a && b` fails or `a || b` holds, one of the two did the same.
        let either = [(BinaryOp::And, Some(false)), (BinaryOp::Or, Some(true))]
            .into_iter()
            .any(|(op, outcome)| operation.operator == Operator::Binary(op) && wanted.as_bool() == outcome);
        if either && operation.ty == Type::Bool && operands.iter().all(|&operand| involved(self, operand)) {
            let mut first = self.solve_for(value, operands[0], wanted.clone(), at, depth)?;
            first.widen(&self.solve_for(value, operands[1], wanted, at, depth)?);
            return Some(first);
        }
        let ranges: Ranges = operands.iter().map(|&operand| self.tested(operand, at)).collect();
        let mut all: Option<Range> = None;
        for (which, &operand) in operands.iter().enumerate() {
            if !involved(self, operand) {
                continue;
            }
            let mut solved = self.rules.solve(operation, &wanted, &borrowed(&ranges), which);
            if operand != value {
                solved.narrow(&ranges[which]);
            }
            match (self.solve_for(value, operand, solved, at, depth), &mut all) {
                (Some(found), Some(all)) => _ = all.narrow(&found),
                (Some(found), None) => all = Some(found),
                (None, _) => {}
            }
        }
        all
    }
}
