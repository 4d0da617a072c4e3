//! Decides a few conditions by turning their terms into gates, and those into clauses for a SAT solver.

use std::rc::Rc;

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, lbool};
use rustc_hash::FxHashMap;

use super::terms::{Binary, Node, Term, Terms};

/// Past either limit a question has no answer. Neither depends on the clock.
const MAX_GATES: u64 = 30_000;
const MAX_CONFLICTS: u64 = 1000;
const WORK_PER_GATE: u64 = 12;

#[derive(Clone)]
pub(super) enum Answer {
    /// A value for each variable.
    Satisfied(Rc<[(Term, u64)]>),
    /// Some of the conditions, which cannot all hold.
    Contradictory(Rc<[Term]>),
    Unknown,
}

#[derive(Default)]
struct Conflicts(u64);

impl Callbacks for Conflicts {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.0 += u64::from(matches!(kind, ClauseKind::Learnt));
    }

    fn stop(&self) -> bool {
        self.0 > MAX_CONFLICTS
    }
}

/// The low bit first.
type Bits = Rc<[Lit]>;

struct Circuit<'t> {
    terms: &'t Terms,
    sat: batsat::Solver<Conflicts>,
    one: Lit,
    bits: FxHashMap<Term, Bits>,
    /// Each gate is a choice between two inputs by a third.
    gates: FxHashMap<[Lit; 3], Lit>,
    variables: Vec<Term>,
    clause: Vec<Lit>,
    most_gates: u64,
}

/// The answer, and the work that it took. It gives up on a circuit that takes more than `limit` to build.
pub(super) fn decide(terms: &Terms, conditions: &[Term], limit: u64) -> (Answer, u64) {
    let mut sat = batsat::Solver::<Conflicts>::default();
    let one = Lit::new(sat.new_var_default(), true);
    let (bits, gates, variables, clause) = Default::default();
    let most_gates = MAX_GATES.min(limit / WORK_PER_GATE);
    let mut circuit = Circuit { terms, sat, one, bits, gates, variables, clause, most_gates };
    circuit.add(&[one]);
    let answer = circuit.answer(conditions).unwrap_or(Answer::Unknown);
    (answer, 100 + WORK_PER_GATE * u64::from(circuit.sat.num_vars()) + 2 * circuit.sat.num_propagations())
}

impl Circuit<'_> {
    fn answer(&mut self, conditions: &[Term]) -> Option<Answer> {
        let wanted: Vec<_> =
            conditions.iter().map(|&term| Some(self.term(term)?[0])).collect::<Option<_>>()?;
        let outcome = self.sat.solve_limited(&wanted);
        if outcome == lbool::TRUE {
            let is_set = |&bit: &Lit| u64::from(self.sat.value_lit(bit) == lbool::TRUE);
            let value = |term| self.bits[&term].iter().rev().fold(0, |value, bit| value << 1 | is_set(bit));
            return Some(Answer::Satisfied(self.variables.iter().map(|&term| (term, value(term))).collect()));
        }
        let needed =
            conditions.iter().zip(wanted).filter(|(_, bit)| self.sat.unsat_core_contains_var(bit.var()));
        (outcome == lbool::FALSE).then(|| Answer::Contradictory(needed.map(|(&term, _)| term).collect()))
    }

    fn add(&mut self, clause: &[Lit]) {
        self.clause.clear();
        self.clause.extend_from_slice(clause);
        self.sat.add_clause_reuse(&mut self.clause);
    }

    fn select(&mut self, test: Lit, yes: Lit, no: Lit) -> Lit {
        let (one, zero) = (self.one, !self.one);
        let given = |arm: Lit, holds: Lit| match arm {
            _ if arm == test => holds,
            _ if arm == !test => !holds,
            _ => arm,
        };
        let (yes, no) = (given(yes, one), given(no, zero));
        match () {
            _ if test == one || yes == no => return yes,
            _ if test == zero => return no,
            _ if (yes, no) == (one, zero) => return test,
            _ if (yes, no) == (zero, one) => return !test,
            _ if let Some(&known) = self.gates.get(&[test, yes, no]) => return known,
            _ => {}
        }
        let out = Lit::new(self.sat.new_var_default(), true);
        self.gates.insert([test, yes, no], out);
        for (chosen, arm) in [(test, yes), (!test, no)] {
            self.add(&[!chosen, !arm, out]);
            self.add(&[!chosen, arm, !out]);
        }
        if yes != !no {
            self.add(&[!yes, !no, out]);
            self.add(&[yes, no, !out]);
        }
        out
    }

    fn and(&mut self, a: Lit, b: Lit) -> Lit {
        self.select(a.max(b), a.min(b), !self.one)
    }

    fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        self.select(a.max(b), !a.min(b), a.min(b))
    }

    fn either(&mut self, test: Lit, yes: &[Lit], no: &[Lit]) -> Vec<Lit> {
        yes.iter().zip(no).map(|(&yes, &no)| self.select(test, yes, no)).collect()
    }

    /// The sum or the difference, and the carry out of it. A subtraction carries unless it borrows.
    fn sum(&mut self, a: &[Lit], b: &[Lit], subtracts: bool) -> (Vec<Lit>, Lit) {
        let mut carry = self.one ^ !subtracts;
        let bit = |(&a, &b): (&Lit, &Lit)| {
            let differ = self.xor(a, b ^ subtracts);
            let bit = self.xor(differ, carry);
            carry = self.select(differ, carry, a);
            bit
        };
        (a.iter().zip(b).map(bit).collect(), carry)
    }

    fn product(&mut self, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        let mut total = vec![!self.one; a.len()];
        for (shift, &bit) in b.iter().enumerate() {
            if self.is_too_large() {
                break;
            }
            let row: Vec<_> = a[..a.len() - shift].iter().map(|&other| self.and(bit, other)).collect();
            let (upper, _) = self.sum(&total[shift..], &row, false);
            total[shift..].copy_from_slice(&upper);
        }
        total
    }

    /// Long division: the quotient and the remainder.
    fn divide(&mut self, a: &[Lit], b: &[Lit]) -> (Vec<Lit>, Vec<Lit>) {
        let (mut quotient, mut rest) = (a.to_vec(), vec![!self.one; a.len()]);
        let divisor = [b, &[!self.one]].concat();
        for position in (0..a.len()).rev() {
            if self.is_too_large() {
                break;
            }
            rest.insert(0, a[position]);
            let (less, fits) = self.sum(&rest, &divisor, true);
            rest = self.either(fits, &less[..a.len()], &rest);
            quotient[position] = fits;
        }
        (quotient, rest)
    }

    fn shifted(&mut self, op: Binary, a: &[Lit], count: &[Lit]) -> Vec<Lit> {
        let fill = if op == Binary::SignedShr { a[a.len() - 1] } else { !self.one };
        let mut bits = a.to_vec();
        for (power, &is_set) in count.iter().enumerate() {
            let by = 1_usize << power.min(7);
            let source = |to: usize| if op == Binary::Shl { to.checked_sub(by) } else { Some(to + by) };
            let moved: Vec<_> = (0..a.len())
                .map(|to| source(to).and_then(|from| bits.get(from).copied()).unwrap_or(fill))
                .collect();
            bits = self.either(is_set, &moved, &bits);
        }
        bits
    }

    fn binary(&mut self, op: Binary, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
        let pairs = a.iter().copied().zip(b.iter().copied());
        match op {
            Binary::And => pairs.map(|(a, b)| self.and(a, b)).collect(),
            Binary::Xor => pairs.map(|(a, b)| self.xor(a, b)).collect(),
            Binary::Add | Binary::Offset | Binary::Sub => self.sum(a, b, op == Binary::Sub).0,
            Binary::Mul => self.product(a, b),
            Binary::Div => self.divide(a, b).0,
            Binary::Rem => self.divide(a, b).1,
            Binary::Shl | Binary::Shr | Binary::SignedShr => self.shifted(op, a, b),
            Binary::Equal => vec![pairs.fold(self.one, |same, (a, b)| {
                let differ = self.xor(a, b);
                self.and(same, !differ)
            })],
            Binary::Below | Binary::SignedBelow => {
                let sign = (op == Binary::SignedBelow).then_some(a.len() - 1);
                vec![pairs.enumerate().fold(!self.one, |below, (position, (a, b))| {
                    let differ = self.xor(a, b);
                    self.select(differ, if Some(position) == sign { a } else { b }, below)
                })]
            }
        }
    }

    /// The question is then given up, so an operator may stop half built.
    fn is_too_large(&self) -> bool {
        u64::from(self.sat.num_vars()) > self.most_gates
    }

    fn term(&mut self, term: Term) -> Option<Bits> {
        if let Some(known) = self.bits.get(&term) {
            return Some(known.clone());
        }
        let width = usize::from(self.terms[term].width);
        let bits: Bits = match self.terms[term].node {
            Node::Constant(value) => (0..width).map(|bit| self.one ^ (value >> bit & 1 == 0)).collect(),
            Node::Variable(_) => {
                self.variables.push(term);
                (0..width).map(|_| Lit::new(self.sat.new_var_default(), true)).collect()
            }
            Node::Not(a) => self.term(a)?.iter().map(|&bit| !bit).collect(),
            Node::Binary(op, a, b) => {
                let (a, b) = (self.term(a)?, self.term(b)?);
                self.binary(op, &a, &b).into()
            }
            Node::Select(test, yes, no) => {
                let (test, yes, no) = (self.term(test)?, self.term(yes)?, self.term(no)?);
                self.either(test[0], &yes, &no).into()
            }
            Node::Resize(a, is_signed) => {
                let a = self.term(a)?;
                let fill = if is_signed { a[a.len() - 1] } else { !self.one };
                a.iter().copied().chain(std::iter::repeat(fill)).take(width).collect()
            }
        };
        self.bits.insert(term, bits.clone());
        (!self.is_too_large()).then_some(bits)
    }
}
