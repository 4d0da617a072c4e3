//! The relation oracle: equality and order between values, from dominating tests and from arithmetic.

use primrose_ir::{BinaryOp, Cmp, Edge, EdgeKind, Function, Op, Terminator, Type, UnaryOp, Value, alike};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::difference::{Link, Links, relate};
use crate::engine::{Ranges, Scopes, TEST_DEPTH, borrowed};
use crate::ops::{Operation, carry, keeps_value};
use crate::{Assumptions, At, IntRange, Oracles, Query, Range, Relation};

/// How many of the nearest tests of a value against others count at one place.
const MAX_TESTS: usize = 6;

/// A value stands in this relation to that value.
type Test = (Relation, Value);

#[derive(Default)]
pub(super) struct Notes {
    tests: FxHashMap<Value, Scopes<Test>>,
}

/// The value that `value` is a copy or a widening of.
fn origin(function: &Function, mut value: Value) -> Value {
    for _ in 0..TEST_DEPTH {
        let Op::Unary(op @ (UnaryOp::Copy | UnaryOp::Convert), from) = function[value].op else { break };
        let types = function[from].ty.as_int().zip(function[value].ty.as_int());
        let widens = types.is_some_and(|(from, to)| keeps_value(&IntRange::full(from), to));
        if !(op == UnaryOp::Copy || widens) || function[from].op == Op::Undef {
            break;
        }
        value = from;
    }
    value
}

/// The comparisons whose outcomes are known once `edge` is taken.
fn comparisons(function: &Function, edge: Edge) -> SmallVec<[(Value, Relation, Value); 2]> {
    let mut found = SmallVec::new();
    let mut pending: SmallVec<[_; 4]> = match (function[function[edge].from].terminator, &function[edge].kind)
    {
        (Terminator::Branch(test), kind @ (EdgeKind::True | EdgeKind::False)) => {
            smallvec![(test, *kind == EdgeKind::True, 0)]
        }
        _ => return found,
    };
    while let Some((test, holds, depth)) = pending.pop() {
        let test = origin(function, test);
        if function[test].ty != Type::Bool || depth == TEST_DEPTH {
            continue;
        }
        match function[test].op {
            Op::Compare(cmp @ (Cmp::Eq | Cmp::Ne), flag, zero) if function.constant(zero) == Some(0) => {
                pending.push((flag, holds == (cmp == Cmp::Ne), depth + 1));
            }
            Op::Compare(cmp, a, b) => {
                let possible = if function[a].ty.is_float() { Relation::all() } else { Relation::ORDERED };
                found.push((origin(function, a), Relation::of(cmp, holds) & possible, origin(function, b)));
            }
            Op::Unary(UnaryOp::Not, inner) => pending.push((inner, !holds, depth + 1)),
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if holds == (op == BinaryOp::And) => {
                pending.extend([(a, holds, depth + 1), (b, holds, depth + 1)]);
            }
            _ => {}
        }
    }
    found
}

impl Query<'_> {
    /// The relation oracle: the possible outcomes of comparing `a` with `b` at a place, and what that assumes.
    /// What their ranges alone decide is left out.
    pub fn relation(&mut self, a: Value, b: Value, at: At) -> (Relation, Assumptions) {
        self.settle(|query| query.relation_at(a, b, at))
    }

    pub(crate) fn relation_at(&mut self, a: Value, b: Value, at: At) -> (Relation, Assumptions) {
        let function = self.function;
        let possible = if function[a].ty.as_int().is_some() { Relation::ORDERED } else { Relation::all() };
        if !self.can_relate(a) || !self.can_relate(b) || self.block_of(at).is_none() {
            return (possible, Assumptions::empty());
        }
        let (found, reasons) =
            relate(origin(function, a), origin(function, b), |value, links| self.add_links(value, at, links));
        (found & possible, reasons.into_iter().collect())
    }

    fn can_relate(&self, value: Value) -> bool {
        self.oracles.contains(Oracles::RELATIONS)
            && self.varies(value)
            && !(self.function[value].ty.is_float() && self.rules.floats_are_loose())
    }

    fn add_links(&mut self, value: Value, at: At, links: &mut Links<Value, Assumptions>) {
        let function = self.function;
        for (relation, other) in self.tests_at(value, at) {
            links.push(Link::ordered(value, other, relation, Assumptions::empty()));
        }
        if function[value].ty.is_float() {
            return;
        }
        if let Some((source, needs)) = self.source_of(value).filter(|&(source, _)| self.varies(source)) {
            links.push(Link::ordered(value, origin(function, source), Relation::EQUAL, needs));
        }
        let Some((operation, operands)) = Operation::of(function, value) else { return };
        let ranges: Ranges = operands.iter().map(|&operand| self.tested(operand, at)).collect();
        for (which, &operand) in operands.iter().enumerate().filter(|&(_, &operand)| self.varies(operand)) {
            if let Some(step) = self.rules.step(operation, &borrowed(&ranges), which) {
                links.push(Link::bounded(
                    value,
                    origin(function, operand),
                    Relation::all(),
                    step,
                    step.assumes,
                ));
            }
        }
    }

    /// The tests of `value` against other values that are known to have gone one way at a place.
    fn tests_at(&mut self, value: Value, at: At) -> SmallVec<[Test; MAX_TESTS]> {
        let (function, outline) = (self.function, self.outline());
        let on_edge = |edge| {
            comparisons(function, edge).into_iter().filter_map(|(a, relation, b)| {
                match (a == value, b == value) {
                    (true, false) if self.varies(b) => Some((relation, b)),
                    (false, true) if self.varies(a) => Some((relation.swapped(), a)),
                    _ => None,
                }
            })
        };
        let mut tests = SmallVec::new();
        if let At::Edge(edge) = at {
            tests.extend(on_edge(edge));
        }
        let Some(block) = self.block_of(at).filter(|&block| function[value].block != Some(block)) else {
            return tests;
        };
        let position = outline.span(block).start;
        if let Some(scopes) = self.notes.relations.tests.get(&value) {
            tests.extend(scopes.at(position).take(MAX_TESTS));
        } else {
            let edges = outline.tests_of(value).into_iter().flat_map(|test| &function[test].succs);
            let dominating = edges.filter(|&&edge| outline.sole_entrance(function[edge].to) == Some(edge));
            let spans = dominating
                .flat_map(|&edge| on_edge(edge).map(move |test| (outline.span(function[edge].to), test)));
            let scopes = Scopes::new(spans.collect());
            tests.extend(scopes.at(position).take(MAX_TESTS));
            self.notes.relations.tests.insert(value, scopes);
        }
        tests
    }

    /// Narrows the range of `value` by the present ranges of the values that it was tested against.
    pub(crate) fn narrow_by_relations(&mut self, value: Value, at: At, range: &mut Range) {
        if !self.can_relate(value) {
            return;
        }
        let function = self.function;
        for (relation, other) in self.tests_at(value, at) {
            if !alike(function[value].ty, function[other].ty) {
                continue;
            }
            let bound = self.tested(other, at);
            range.narrow(&self.rules.related(function[value].ty, relation, &bound));
            for (side, result, operand, relation) in
                [(0, value, other, relation), (1, other, value, relation.swapped())]
            {
                if let Some((operation, operands)) = Operation::of(function, result)
                    && let Some(which) =
                        operation.carried_operand(|which| origin(function, operands[which]) == operand)
                    && let Some(ranges) = carry(operation, relation, &self.tested(operands[1 - which], at))
                {
                    range.narrow(&ranges[side]);
                }
            }
        }
    }
}
