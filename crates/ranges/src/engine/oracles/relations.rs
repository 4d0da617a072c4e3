//! The relation oracle: equality and order between values, from dominating tests and from arithmetic.

use primrose_ir::{BinaryOp, Cmp, Edge, EdgeKind, Function, Op, Terminator, Type, UnaryOp, Value, alike};
use smallvec::SmallVec;

use crate::difference::{Constraints, Link, Links, relate};
use crate::engine::{Lists, Outline, Point, Scopes, TEST_DEPTH};
use crate::ops::{Operation, Operator, Step, carry};
use crate::pool::Known;
use crate::{Assumptions, At, Oracles, Query, Relation};

/// How many of the nearest tests of a value against others count at one place.
const MAX_TESTS: usize = 6;

/// A value stands in this relation to that value.
type Test = (Relation, Value);

/// For each value, the edges on which it has been compared with another.
pub(super) type Index = Lists<(Edge, Test)>;

#[derive(Default)]
pub(super) struct Notes {
    tests: Scopes<Test>,
}

/// The value that `value` is a copy or a widening of.
fn origin(function: &Function, mut value: Value) -> Value {
    for _ in 0..TEST_DEPTH {
        let Op::Unary(op @ (UnaryOp::Copy | UnaryOp::Convert), from) = function[value].op else { break };
        let widens = function[from].ty.as_int().zip(function[value].ty.as_int()).is_some_and(|(from, to)| {
            if from.signed == to.signed { to.bits >= from.bits } else { to.signed && to.bits > from.bits }
        });
        if !(op == UnaryOp::Copy || widens) || matches!(function[from].op, Op::Undef) {
            break;
        }
        value = from;
    }
    value
}

/// Lists the comparisons of two varying values whose outcomes are known when `test` is known to be `holds`.
fn comparisons(
    (function, outline): (&Function, &Outline),
    test: Value,
    holds: bool,
    depth: u32,
    visit: &mut impl FnMut(Value, Relation, Value),
) {
    let test = origin(function, test);
    if function[test].ty != Type::Bool || depth == 0 {
        return;
    }
    let mut inner = |test, holds| comparisons((function, outline), test, holds, depth - 1, visit);
    match function[test].op {
        Op::Compare(cmp @ (Cmp::Eq | Cmp::Ne), flag, zero) if function.constant(zero) == Some(0) => {
            inner(flag, holds == (cmp == Cmp::Ne));
        }
        Op::Compare(cmp, a, b) if outline.values[b].varies => {
            let possible = if function[a].ty.is_float() { Relation::all() } else { Relation::ORDERED };
            let (a, b) = (origin(function, a), origin(function, b));
            if a != b && outline.values[a].varies && outline.values[b].varies {
                visit(a, Relation::of(cmp, holds) & possible, b);
            }
        }
        Op::Unary(UnaryOp::Not, flag) => inner(flag, !holds),
        Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if holds == (op == BinaryOp::And) => {
            inner(a, holds);
            inner(b, holds);
        }
        _ => {}
    }
}

/// Lists what taking `edge` says of each value against another.
fn tests_on(function: &Function, outline: &Outline, edge: Edge, mut visit: impl FnMut(Value, Test)) {
    if let kind @ (EdgeKind::True | EdgeKind::False) = &function[edge].kind
        && let Terminator::Branch(test) = function[function[edge].from].terminator
    {
        comparisons(
            (function, outline),
            test,
            matches!(kind, EdgeKind::True),
            TEST_DEPTH,
            &mut |a, relation, b| {
                visit(a, (relation, b));
                visit(b, (relation.swapped(), a));
            },
        );
    }
}

/// The links that hold at one place.
struct LinksAt<'q, 'u>(&'q mut Query<'u>, Point);

impl Constraints for LinksAt<'_, '_> {
    type Node = Value;
    type Why = Assumptions;

    fn links(&mut self, value: Value, links: &mut Links<Value, Assumptions>) {
        let Self(query, point) = self;
        let (function, outline) = (query.function, query.outline());
        for (relation, other) in query.tests_at(value, *point) {
            links.push(Link::ordered(value, other, relation, Assumptions::empty()));
        }
        let operands = &outline.values[value].operands;
        if let Some(operation) = Operation::at(function, value, operands) {
            for (which, &operand) in operands.iter().enumerate() {
                if operation.may_step(which) && outline.values[operand].varies {
                    links.push(Link::definition(value, origin(function, operand), which));
                }
            }
        } else if let Some((source, needs)) = query.source_of(value)
            && outline.values[source].varies
            && !function[value].ty.is_float()
        {
            links.push(Link::ordered(value, origin(function, source), Relation::EQUAL, needs));
        }
    }

    fn step(&mut self, value: Value, which: usize) -> Option<(Step, Assumptions)> {
        let Self(query, point) = self;
        let operation = query.operation(value)?;
        let inputs = query.inputs(value, |query, operand| query.tested(operand, *point));
        query.pool.step(&query.rules, operation, &inputs, which).map(|step| (step, step.assumes))
    }
}

impl Query<'_> {
    /// The relation oracle: the possible outcomes of comparing `a` with `b` at a place, and what that assumes.
    /// What their ranges alone decide is left out.
    pub fn relation(&mut self, a: Value, b: Value, at: At) -> (Relation, Assumptions) {
        let possible =
            if self.function[a].ty.as_int().is_some() { Relation::ORDERED } else { Relation::all() };
        let point = self.oracles.contains(Oracles::RELATIONS).then(|| self.point(at)).flatten();
        let Some(point) = point else { return (possible, Assumptions::empty()) };
        let (found, needs) = self.settle(|query| query.relation_at(a, b, point));
        let steady = Assumptions::FLOAT_MODE
            .when(self.rules.float_mode_may_change && self.function[a].ty.is_float() && found != possible);
        if self.rules.allowed.contains(steady) {
            (found & possible, needs | steady)
        } else {
            (possible, Assumptions::empty())
        }
    }

    pub(crate) fn relation_at(&mut self, a: Value, b: Value, point: Point) -> (Relation, Assumptions) {
        if !self.can_relate(b) || !self.can_relate(a) {
            return (Relation::all(), Assumptions::empty());
        }
        let (a, b) = (origin(self.function, a), origin(self.function, b));
        let (found, reasons) = relate(&mut LinksAt(self, point), a, b);
        (found, reasons.into_iter().collect())
    }

    fn can_relate(&self, value: Value) -> bool {
        self.oracles.contains(Oracles::RELATIONS)
            && self.outline().values[value].varies
            && !(self.rules.floats_are_loose() && self.function[value].ty.is_float())
    }

    /// The tests of `value` against other values that are known to have gone one way at a place.
    #[inline]
    fn tests_at(&mut self, value: Value, point: Point) -> SmallVec<[Test; MAX_TESTS]> {
        let (function, outline, mut tests) = (self.function, self.outline(), SmallVec::new());
        let index = self.analyses().indices.relations.get_or_init(|| {
            let mut index = Index::new(function.values.len());
            for edge in function.edges.keys().filter(|&edge| outline.is_reachable(function[edge].from)) {
                tests_on(function, outline, edge, |value, test| index.push(value, (edge, test)));
            }
            index
        });
        if !index.has(value) {
            return tests;
        }
        if let Some(edge) = point.edge {
            tests_on(function, outline, edge, |tested, test| tests.extend((tested == value).then_some(test)));
        }
        if outline.values[value].home != point.block {
            let entrances =
                index.of(value).filter(|&(edge, _)| outline.sole_entry(function[edge].to) == Some(edge));
            let list = |spans: &mut Vec<_>| {
                spans.extend(entrances.map(|(edge, test)| (outline.span(function[edge].to), test)))
            };
            tests.extend(
                self.notes
                    .relations
                    .tests
                    .at(value, point.position, list)
                    .take(MAX_TESTS)
                    .map(|(test, _)| test),
            );
        }
        tests
    }

    /// Narrows the range of `value` by the present ranges of the values that it was tested against.
    pub(crate) fn narrow_by_relations(&mut self, value: Value, point: Point, mut known: Known) -> Known {
        if !self.can_relate(value) {
            return known;
        }
        let (function, outline) = (self.function, self.outline());
        for (relation, other) in self.tests_at(value, point) {
            let ty = function[value].ty;
            let Some(cmp) = relation.as_test().filter(|_| alike(ty, function[other].ty)) else { continue };
            let (comparison, bound) = (
                Operation { operator: Operator::Compare(cmp), ty: Type::Bool, from: ty },
                self.tested(other, point),
            );
            let outcome = self.pool.booleans[1];
            let related =
                self.pool.solve(&self.rules, comparison, outcome, &[known, bound, Known::default()], 0);
            known = self.pool.meet(known, related);
            for (side, result, operand, relation) in
                [(0, value, other, relation), (1, other, value, relation.swapped())]
            {
                let operands = &outline.values[result].operands;
                if let Some(operation) = Operation::at(function, result, operands)
                    && let Some(which) =
                        operation.carried_operand(|which| origin(function, operands[which]) == operand)
                    && let amount = self.tested(operands[1 - which], point)
                    && let Some(ranges) = carry(operation, relation, &self.pool[amount])
                {
                    let carried = self.pool.intern(ranges[side].clone()).assuming(amount.assumes);
                    known = self.pool.meet(known, carried);
                }
            }
        }
        known
    }
}
