//! Spreads each narrowed range to the term's operands and users, until nothing changes or a range is empty.

use primrose_ir::{BinaryOp, Func, Type, UnaryOp};

use super::reasons::Why;
use super::terms::{Kind, Knowledge, Term, Terms};
use crate::difference::{Constraints, Link, Links, relate};
use crate::memory::{Location, Root};
use crate::ops::{Operation, Operator, Step, carry};
use crate::pool::{Inputs, Known, assumed_by};
use crate::{Oracles, Query, Relation};

/// How many terms one new fact may touch. Ranges that shrink by one each time round would never settle.
const MAX_VISITS: u32 = 96;
/// How many of the latest tests between terms are searched for a relation.
const MAX_LINKS: usize = 48;

/// `Err` is the reason for a contradiction.
pub(super) type Outcome<T = ()> = Result<T, Why>;

/// Whether a range found through a term holds only because the path computes that term.
fn needs_running(kind: Kind, known: Known) -> bool {
    !known.assumes.is_empty() || matches!(kind, Kind::Call(..))
}

/// The terms of a path, with the engine that works on their ranges.
pub(super) struct Solver<'s, 'u> {
    pub terms: &'s mut Terms,
    pub query: &'s mut Query<'u>,
}

impl Solver<'_, '_> {
    fn inputs(&self, kind: Kind) -> Inputs {
        let range =
            |term| if term == Term::NAMELESS { Known::default() } else { self.terms[term].known.range };
        kind.all_operands().map(range)
    }

    /// The term for a computation that the path makes because of `born`, and why it is that term.
    pub fn compute(&mut self, kind: Kind, born: Why) -> Outcome<(Term, Why)> {
        match (self.terms.find(&kind), kind) {
            (Some(term), Kind::Operation(operation, _)) if operation.is_partial() => {
                let inputs = self.inputs(kind);
                let needs = operation.hazards(&self.query.pool.operands(&inputs, operation.arity()))
                    | assumed_by(&inputs);
                if self.terms.rules.allowed.contains(needs) {
                    return Ok((term, self.terms.with_reasons_of(born, kind.operands()).assuming(needs)));
                }
            }
            (Some(term), _) => return Ok((term, born)),
            (None, _) => {}
        }
        let (range, related) = self.fold(kind);
        let why =
            if range.is_full() { Why::NONE } else { self.terms.reasons_for_fold(kind, range, related, born) };
        if range.is_empty() {
            return Err(self.terms.reasons.both(why, born).assuming(range.assumes));
        }
        if range.is_single()
            && range.assumes.is_empty()
            && kind.operands().all(|operand| self.terms.is_constant(operand))
        {
            return Ok((self.terms.constant(&self.query.pool, range), born));
        }
        Ok((self.terms.add(kind, range, why, born), born))
    }

    /// The range that the operands give, and the reason for any relation between them that it uses.
    fn fold(&mut self, kind: Kind) -> (Known, Why) {
        let (inputs, rules, pool) = (self.inputs(kind), &self.terms.rules, &mut self.query.pool);
        let range = match kind {
            Kind::Operation(operation, [a, b, _]) => {
                let range = pool.fold(rules, operation, &inputs);
                // A comparison meets the relations when its outcome is assumed.
                if operation.uses_relation()
                    && (a == b || !matches!(operation.operator, Operator::Compare(_)))
                    && let (relation, reason) = self.relation(a, b)
                    && !relation.contains(Relation::ORDERED)
                    && let Some(related) =
                        self.query.pool.fold_related(&self.terms.rules, operation, &inputs, relation)
                    && let Some(both) = self.query.pool.narrowed(range, related)
                {
                    return (both, reason);
                }
                range
            }
            Kind::Entry(ty, at, _) => {
                let at = self.terms.locations[at as usize];
                pool.table_entry((self.query.unit.module, rules), at, inputs[0], ty)
                    .unwrap_or_else(|| pool.full(ty))
            }
            Kind::Call(callee, _) => {
                let result = pool.full(self.query.unit.module[callee].returns);
                self.through_call(callee, result, &inputs, 0)
            }
            _ => Known::default(),
        };
        (range, Why::NONE)
    }

    fn through_call(&mut self, callee: Func, result: Known, inputs: &Inputs, which: usize) -> Known {
        let (exits, rules) = (self.query.unit.exits(callee), &self.terms.rules);
        self.query.pool.through_call(rules, (callee, which), result, inputs, |known| {
            exits.narrow(which, known, rules.allowed)
        })
    }

    /// Learns that `term` is in `range`, and all that follows.
    pub fn assume(&mut self, term: Term, range: Known, why: impl FnOnce(&mut Terms) -> Why) -> Outcome {
        self.narrow(term, range, true, why)?;
        let (mut visits, mut next) = (0, 0);
        while let Some(&(term, is_constrained)) = self.terms.news.get(next).filter(|_| visits < MAX_VISITS) {
            next += 1;
            if is_constrained {
                self.solve_operands(term, Term::NAMELESS)?;
                self.relate_operands(term)?;
            }
            let mut cursor = self.terms.first_use(term);
            while let Some(user) = self.terms.next_user(&mut cursor).filter(|_| visits < MAX_VISITS) {
                visits += 1;
                if !self.is_spent(user) {
                    let (kind, born) = (self.terms[user].kind, self.terms[user].born);
                    let (range, related) = self.fold(kind);
                    self.narrow(user, range, false, |terms| {
                        terms.reasons_for_fold(kind, range, related, born)
                    })?;
                    if self.terms[user].known.is_constrained {
                        self.solve_operands(user, term)?;
                    }
                }
            }
        }
        self.terms.news.clear();
        Ok(())
    }

    /// Whether the term is a decided comparison with a constant, all of which is in the other operand's range.
    fn is_spent(&self, term: Term) -> bool {
        self.terms[term].known.range.is_single()
            && matches!(self.terms[term].kind, Kind::Operation(Operation { operator: Operator::Compare(_), .. }, [_, b, _])
            if self.terms.is_constant(b))
    }

    #[inline]
    fn narrow(
        &mut self,
        term: Term,
        by: Known,
        constrains: bool,
        why: impl FnOnce(&mut Terms) -> Why,
    ) -> Outcome {
        let old = self.terms[term].known;
        let Some(range) = self.query.pool.narrowed(old.range, by) else { return Ok(()) };
        let why = why(self.terms);
        let why = if range.set == by.set { why } else { self.terms.reasons.both(why, old.why) };
        if range.is_empty() {
            return Err(why.assuming(range.assumes));
        }
        self.terms.replace(term, Knowledge { range, why, is_constrained: old.is_constrained || constrains });
        self.terms.news.push((term, constrains));
        Ok(())
    }

    /// Narrows the operands of `term`, other than `except`, to what its range allows.
    fn solve_operands(&mut self, term: Term, except: Term) -> Outcome {
        let kind = self.terms[term].kind;
        // A comparison solves for one operand from the other alone.
        let is_comparison =
            matches!(kind, Kind::Operation(Operation { operator: Operator::Compare(_), .. }, _));
        for (which, operand) in kind.operands().enumerate() {
            if operand == except || self.terms.is_constant(operand) {
                continue;
            }
            let (result, inputs) = (self.terms[term].known.range, self.inputs(kind));
            let solved = match kind {
                Kind::Operation(operation, _) => {
                    self.query.pool.solve(&self.terms.rules, operation, result, &inputs, which)
                }
                Kind::Call(callee, _) => self.through_call(callee, result, &inputs, which + 1),
                _ => return Ok(()),
            };
            self.narrow(operand, solved, true, |terms| {
                let born = if needs_running(kind, solved) { terms[term].born } else { Why::NONE };
                let used = kind.operands().enumerate().filter(|&(other, _)| !is_comparison || other != which);
                terms.with_reasons_of(born, used.map(|(_, other)| other).chain([term]))
            })?;
        }
        Ok(())
    }

    /// Records what the range of a comparison or a difference says of its two operands.
    fn relate_operands(&mut self, term: Term) -> Outcome {
        let kind @ Kind::Operation(operation, [a, b, _]) = self.terms[term].kind else { return Ok(()) };
        if !operation.uses_relation() || !self.can_relate(a, b) {
            return Ok(());
        }
        let (Knowledge { range, why, .. }, inputs, pool) =
            (self.terms[term].known, self.inputs(kind), &self.query.pool);
        let Some((relation, step)) =
            self.terms.rules.operand_relation(operation, &pool[range], &pool.operands(&inputs, 2))
        else {
            return Ok(());
        };
        let mut why = why.assuming(step.assumes | range.assumes);
        if !matches!(operation.operator, Operator::Compare(_)) {
            why = self.terms.with_reasons_of(why, kind.operands()).assuming(assumed_by(&inputs));
            why = self.terms.reasons.both(why, self.terms[term].born);
        }
        let (known, reason) = self.lasting_relation(operation.from, a, b);
        if !known.intersects(relation) {
            return Err(self.terms.reasons.both(why, reason));
        }
        self.terms.links.push(Link::bounded(a, b, relation, (step.least, step.most), why));
        if known & relation == Relation::EQUAL && relation != Relation::EQUAL {
            let why = self.terms.reasons.both(why, reason);
            self.terms.links.push(Link::ordered(a, b, Relation::EQUAL, why));
        }
        // A difference that was computed before the test learns from it too.
        self.terms.news.push((a, false));
        self.note_carry(a, relation, b, why)?;
        self.note_carry(b, relation.swapped(), a, why)
    }

    /// Narrows both terms if `result` is `operand` plus or minus something, so that `relation` tells of a carry.
    fn note_carry(&mut self, result: Term, relation: Relation, operand: Term, why: Why) -> Outcome {
        let Kind::Operation(operation, operands) = self.terms[result].kind else { return Ok(()) };
        let Some(which) = operation.carried_operand(|which| operands[which] == operand) else {
            return Ok(());
        };
        let amount = self.terms[operands[1 - which]].known;
        let Some(ranges) = carry(operation, relation, &self.query.pool[amount.range]) else { return Ok(()) };
        let why = self.terms.reasons.both(why, amount.why);
        [result, operand].into_iter().zip(ranges).try_for_each(|(term, range)| {
            let range = self.query.pool.intern(range).assuming(amount.range.assumes);
            self.narrow(term, range, true, |_| why)
        })
    }

    fn can_relate(&self, a: Term, b: Term) -> bool {
        let is_loose =
            || self.terms.rules.floats_are_loose() && self.query.pool.is_float(self.terms[a].known.range);
        !self.terms.is_constant(b)
            && !self.terms.is_constant(a)
            && self.query.oracles.contains(Oracles::RELATIONS)
            && !is_loose()
    }

    /// As [`Self::relation`], with what it takes for earlier tests of floats to hold now.
    fn lasting_relation(&mut self, ty: Type, a: Term, b: Term) -> (Relation, Why) {
        let ((relation, why), rules) = (self.relation(a, b), self.terms.rules);
        if !(ty.is_float() && rules.float_mode_may_change) {
            return (relation, why);
        }
        let ranges = [a, b].map(|term| self.terms[term].known.range);
        let needs = rules.relation_needs(ty, ranges.map(|range| &self.query.pool[range]))
            | ranges[0].assumes
            | ranges[1].assumes;
        match rules.allowed.contains(needs) {
            true => (relation, self.terms.with_reasons_of(why, [a, b].into_iter()).assuming(needs)),
            false => (Relation::all(), Why::NONE),
        }
    }

    /// How two terms may compare, by the path's tests and by arithmetic.
    pub fn relation(&mut self, a: Term, b: Term) -> (Relation, Why) {
        if !self.can_relate(a, b) {
            return (Relation::all(), Why::NONE);
        }
        let placed = self.address_relation(a, b);
        if placed.bits().is_power_of_two() {
            return (placed, Why::NONE);
        }
        let (relation, reasons) = relate(self, a, b);
        let why = reasons.into_iter().fold(Why::NONE, |all, why| self.terms.reasons.both(all, why));
        let is_float = self.query.pool.is_float(self.terms[a].known.range);
        (if is_float { relation } else { relation & placed }, why)
    }

    /// How two terms may compare, if the path made them from one pointer or variable.
    fn address_relation(&self, a: Term, b: Term) -> Relation {
        let [at, other] = [a, b].map(|term| self.terms.resolve(Location::at(Root::Pointer(term))));
        let is_named = at.operands().all(|term| term != Term::NAMELESS);
        match self.query.pool[self.terms[a].known.range].as_int().filter(|_| is_named) {
            Some(range) => at.compare(&other, range.ty(), self.query.unit.module, self.query.function),
            None => Relation::ORDERED,
        }
    }
}

impl Constraints for Solver<'_, '_> {
    type Node = Term;
    type Why = Why;

    fn links(&mut self, term: Term, links: &mut Links<Term, Why>) {
        let terms = &*self.terms;
        // A test of `term + 1`, or of `term` widened, is a test of `term` too.
        let involves = |end: Term| {
            let Kind::Operation(Operation { operator, .. }, [first, ..]) = terms[end].kind else {
                return end == term;
            };
            let is_near = matches!(
                operator,
                Operator::Unary(UnaryOp::Convert) | Operator::Binary(BinaryOp::Add | BinaryOp::Sub)
            );
            end == term || first == term && is_near
        };
        links.extend(
            terms
                .links
                .iter()
                .rev()
                .take(MAX_LINKS)
                .filter(|link| involves(link.a) || involves(link.b))
                .copied(),
        );
        let kind @ Kind::Operation(operation, _) = terms[term].kind else { return };
        for (which, operand) in kind.operands().enumerate() {
            if operation.may_step(which) && !terms.is_constant(operand) {
                links.push(Link::definition(term, operand, which));
            }
        }
    }

    fn step(&mut self, term: Term, which: usize) -> Option<(Step, Why)> {
        let kind @ Kind::Operation(operation, _) = self.terms[term].kind else { return None };
        let inputs = self.inputs(kind);
        let step = self.query.pool.step(&self.terms.rules, operation, &inputs, which)?;
        let born = if step.assumes.is_empty() { Why::NONE } else { self.terms[term].born };
        Some((step, self.terms.with_reasons_of(born, kind.operands()).assuming(step.assumes)))
    }
}

impl Terms {
    /// `why`, and the reasons for the ranges of these terms.
    fn with_reasons_of(&mut self, why: Why, terms: impl Iterator<Item = Term>) -> Why {
        terms.fold(why, |why, term| self.reasons.both(why, self[term].known.why))
    }

    fn reasons_for_fold(&mut self, kind: Kind, folded: Known, related: Why, born: Why) -> Why {
        let why = if needs_running(kind, folded) { self.reasons.both(related, born) } else { related };
        self.with_reasons_of(why, kind.operands())
    }
}
