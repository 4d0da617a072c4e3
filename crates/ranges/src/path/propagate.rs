//! Spreads each narrowed range to the term's operands and users, until nothing changes or a range is empty.

use primrose_ir::{BinaryOp, Func};
use smallvec::SmallVec;

use super::reasons::Why;
use super::terms::{Kind, Knowledge, Term, Terms};
use crate::difference::{Link, Links, relate};
use crate::ops::{Operation, Operator, assumed_by, carry};
use crate::{Assumptions, Oracles, Range, Relation, Unit};

/// How many terms one new fact may touch. Ranges that shrink by one each time round would never settle.
const MAX_VISITS: u32 = 96;
/// How many of the latest tests between terms are searched for a relation.
const MAX_LINKS: usize = 48;

/// `Err` is the reason for a contradiction.
pub(super) type Outcome<T = ()> = Result<T, Why>;

/// Where a link between two terms comes from.
#[derive(Clone, Copy)]
enum Basis {
    Test(Why),
    Definition(Term, Assumptions),
}

/// Whether a range found through a term holds only because the path computes that term.
fn needs_running(kind: Kind, range: &Range) -> bool {
    !range.assumes().is_empty() || matches!(kind, Kind::Call(..))
}

impl Terms {
    fn ranges(&self, kind: Kind) -> SmallVec<[&Range; 3]> {
        kind.operands().map(|operand| &self[operand].known.range).collect()
    }

    /// `why`, and the reasons for the ranges of these terms.
    fn with_reasons_of(&mut self, why: Why, terms: impl Iterator<Item = Term>) -> Why {
        terms.fold(why, |why, term| self.reasons.both(why, self[term].known.why))
    }

    /// The term for an operation or a table entry that the path computes because of `born`, and why it is that.
    pub fn compute(&mut self, unit: &Unit, kind: Kind, born: Why) -> Outcome<(Term, Why)> {
        match (self.find(&kind), kind) {
            (Some(term), Kind::Operation(operation, _)) if operation.is_partial() => {
                let ranges = self.ranges(kind);
                let needs = operation.hazards(&ranges) | assumed_by(&ranges);
                drop(ranges);
                if self.rules.allowed.contains(needs) {
                    return Ok((term, self.with_reasons_of(born, kind.operands()).assuming(needs)));
                }
            }
            (Some(term), _) => return Ok((term, born)),
            (None, _) => {}
        }
        let (range, why) = self.fold(unit, kind, born);
        if range.is_empty() {
            return Err(self.reasons.both(why, born).assuming(range.assumes()));
        }
        if let Some(int) = range.as_int()
            && let Some(only) = int.as_constant()
            && range.assumes().is_empty()
            && kind.operands().all(|operand| self.is_constant(operand))
        {
            return Ok((self.constant(int.ty(), only.pattern()), born));
        }
        Ok((self.add(kind, range, why, born), born))
    }

    fn fold(&mut self, unit: &Unit, kind: Kind, born: Why) -> (Range, Why) {
        let mut why = Why::NONE;
        let range = match kind {
            Kind::Operation(operation, [a, b, _]) => {
                let mut range = self.rules.fold(operation, &self.ranges(kind));
                // A comparison meets the relations when its outcome is assumed.
                if operation.uses_relation()
                    && (a == b || !matches!(operation.operator, Operator::Compare(_)))
                {
                    let (relation, reason) = self.relation(a, b);
                    if !relation.contains(Relation::ORDERED)
                        && let Some(related) =
                            self.rules.fold_related(operation, &self.ranges(kind), relation)
                        && range.narrow(&related)
                    {
                        why = reason;
                    }
                }
                range
            }
            Kind::Entry(ty, at) => self.entry_range(unit.module, ty, &at).unwrap_or_else(|| Range::full(ty)),
            Kind::Call(callee, _) => {
                self.through_call(unit, callee, &Range::full(unit.module[callee].returns), kind, 0)
            }
            _ => Range::UNKNOWN,
        };
        if range.is_full() {
            return (range, Why::NONE);
        }
        let why = if needs_running(kind, &range) { self.reasons.both(why, born) } else { why };
        (range, self.with_reasons_of(why, kind.operands()))
    }

    fn through_call(&self, unit: &Unit, callee: Func, result: &Range, kind: Kind, which: usize) -> Range {
        let known: SmallVec<[_; 4]> = [result].into_iter().chain(self.ranges(kind)).collect();
        unit.exits(callee).narrow(which, &known, self.rules.allowed)
    }

    /// Learns that `term` is in `range`, and all that follows.
    pub fn assume(
        &mut self,
        unit: &Unit,
        term: Term,
        range: &Range,
        why: impl FnOnce(&mut Self) -> Why,
    ) -> Outcome {
        self.narrow(term, range, true, why)?;
        let mut visits = 0;
        let mut next = 0;
        while let Some(&(term, is_constrained)) = self.news.get(next).filter(|_| visits < MAX_VISITS) {
            next += 1;
            if is_constrained {
                self.solve_operands(unit, term, Term::NAMELESS)?;
                self.relate_operands(term)?;
            }
            let mut cursor = self.first_use(term);
            while let Some(user) = self.next_user(&mut cursor).filter(|_| visits < MAX_VISITS) {
                visits += 1;
                let (range, why) = self.fold(unit, self[user].kind, self[user].born);
                self.narrow(user, &range, false, |_| why)?;
                if self[user].known.is_constrained {
                    self.solve_operands(unit, user, term)?;
                }
            }
        }
        self.news.clear();
        Ok(())
    }

    fn narrow(
        &mut self,
        term: Term,
        by: &Range,
        constrains: bool,
        why: impl FnOnce(&mut Self) -> Why,
    ) -> Outcome {
        let old = &self[term].known;
        let Some(range) = old.range.narrowed(by) else { return Ok(()) };
        let (old_why, is_constrained) = (old.why, old.is_constrained || constrains);
        let why = why(self);
        let why = if range.values() == by.values() { why } else { self.reasons.both(why, old_why) };
        if range.is_empty() {
            return Err(why.assuming(range.assumes()));
        }
        self.replace(term, Knowledge { range, why, is_constrained });
        self.news.push((term, constrains));
        Ok(())
    }

    /// Narrows the operands of `term`, other than `except`, to what its range allows.
    fn solve_operands(&mut self, unit: &Unit, term: Term, except: Term) -> Outcome {
        let kind = self[term].kind;
        // A comparison solves for one operand from the other alone.
        let is_comparison =
            matches!(kind, Kind::Operation(Operation { operator: Operator::Compare(_), .. }, _));
        for (which, operand) in kind.operands().enumerate() {
            if operand == except || self.is_constant(operand) {
                continue;
            }
            let result = &self[term].known.range;
            let solved = match kind {
                Kind::Operation(operation, _) => {
                    self.rules.solve(operation, result, &self.ranges(kind), which)
                }
                Kind::Call(callee, _) => self.through_call(unit, callee, result, kind, which + 1),
                _ => return Ok(()),
            };
            self.narrow(operand, &solved, true, |terms| {
                let born = if needs_running(kind, &solved) { terms[term].born } else { Why::NONE };
                let used = kind.operands().enumerate().filter(|&(other, _)| !is_comparison || other != which);
                terms.with_reasons_of(born, used.map(|(_, other)| other).chain([term]))
            })?;
        }
        Ok(())
    }

    /// Records what the range of a comparison or a difference says of its two operands.
    fn relate_operands(&mut self, term: Term) -> Outcome {
        let kind @ Kind::Operation(operation, [a, b, _]) = self[term].kind else { return Ok(()) };
        if !operation.uses_relation() || !self.can_relate(a, b) {
            return Ok(());
        }
        let (result, why) = (&self[term].known.range, self[term].known.why);
        let Some((relation, step)) = self.rules.operand_relation(operation, result, &self.ranges(kind))
        else {
            return Ok(());
        };
        let mut why = why.assuming(step.assumes);
        if !matches!(operation.operator, Operator::Compare(_)) {
            why = self.with_reasons_of(why, kind.operands());
            why = self.reasons.both(why, self[term].born);
        }
        let (known, reason) = self.relation(a, b);
        if !known.intersects(relation) {
            return Err(self.reasons.both(why, reason));
        }
        self.links.push(Link::bounded(a, b, relation, step, why));
        if known & relation == Relation::EQUAL && relation != Relation::EQUAL {
            let why = self.reasons.both(why, reason);
            self.links.push(Link::ordered(a, b, Relation::EQUAL, why));
        }
        // A difference that was computed before the test learns from it too.
        self.news.push((a, false));
        self.note_carry(a, relation, b, why)?;
        self.note_carry(b, relation.swapped(), a, why)
    }

    /// Narrows both terms if `result` is `operand` plus or minus something, so that `relation` tells of a carry.
    fn note_carry(&mut self, result: Term, relation: Relation, operand: Term, why: Why) -> Outcome {
        let Kind::Operation(operation, operands) = self[result].kind else { return Ok(()) };
        let Some(which) = operation.carried_operand(|which| operands[which] == operand) else {
            return Ok(());
        };
        let amount = operands[1 - which];
        let Some(ranges) = carry(operation, relation, &self[amount].known.range) else { return Ok(()) };
        let why = self.reasons.both(why, self[amount].known.why);
        [result, operand]
            .into_iter()
            .zip(ranges)
            .try_for_each(|(term, range)| self.narrow(term, &range, true, |_| why))
    }

    fn can_relate(&self, a: Term, b: Term) -> bool {
        let is_loose = self[a].known.range.as_float().is_some() && self.rules.floats_are_loose();
        self.oracles.contains(Oracles::RELATIONS) && !self.is_constant(a) && !self.is_constant(b) && !is_loose
    }

    /// How two terms may compare, by the path's tests and by arithmetic.
    pub fn relation(&mut self, a: Term, b: Term) -> (Relation, Why) {
        if !self.can_relate(a, b) {
            return (Relation::all(), Why::NONE);
        }
        let (relation, bases) = relate(a, b, |term, links| self.add_links(term, links));
        let why = bases.into_iter().fold(Why::NONE, |why, basis| match basis {
            Basis::Test(test) => self.reasons.both(why, test),
            Basis::Definition(term, needs) => {
                let born = if needs.is_empty() { Why::NONE } else { self[term].born };
                let why = self.reasons.both(why, born).assuming(needs);
                self.with_reasons_of(why, self[term].kind.operands())
            }
        });
        let is_float = self[a].known.range.as_float().is_some();
        (if is_float { relation } else { relation & Relation::ORDERED }, why)
    }

    fn add_links(&self, term: Term, links: &mut Links<Term, Basis>) {
        // A test of `term + 1`, or of `term` widened, is a test of `term` too.
        let involves = |end: Term| {
            end == term
                || matches!(self[end].kind, Kind::Operation(Operation { operator, .. }, [first, ..])
                    if first == term && matches!(operator, Operator::Unary(_) | Operator::Binary(BinaryOp::Add | BinaryOp::Sub)))
        };
        for link in
            self.links.iter().rev().take(MAX_LINKS).filter(|link| involves(link.a) || involves(link.b))
        {
            links.push(link.because(Basis::Test));
        }
        let kind @ Kind::Operation(operation, _) = self[term].kind else { return };
        for (which, operand) in kind.operands().enumerate().filter(|&(_, operand)| !self.is_constant(operand))
        {
            if let Some(step) = self.rules.step(operation, &self.ranges(kind), which) {
                links.push(Link::bounded(
                    term,
                    operand,
                    Relation::all(),
                    step,
                    Basis::Definition(term, step.assumes),
                ));
            }
        }
    }
}
