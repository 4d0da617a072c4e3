//! A value for each variable, and a local search that mends a broken constraint by pushing the value that it wants
//! down to a variable (Niemetz, Preiner and Biere, "Propagation based local search for bit-precise reasoning").
//! It settles most questions with no SAT solver, and leaves values small. Whatever it finds is checked by evaluation.

use cranelift_entity::EntityRef;

use super::terms::{Binary, Leaf, Node, Term, Terms, mask, signed};

/// How many terms one move may visit.
const MOVE_FUEL: u32 = 48;

#[derive(Default)]
pub(super) struct Model {
    /// For each term, a value and the version of the model that it is for. That of a variable is for all versions.
    values: Vec<(u64, u64)>,
    version: u64,
    /// The old values of the variables that have been set.
    pub trail: Vec<(Term, u64)>,
    fuel: u32,
    choices: u64,
    pub work: u64,
}

impl Model {
    pub fn set(&mut self, variable: Term, value: u64) {
        self.trail.push((variable, std::mem::replace(&mut self.values[variable.index()].0, value)));
        self.version += 1;
    }

    pub fn undo(&mut self) {
        self.trail.drain(..).rev().for_each(|(variable, old)| self.values[variable.index()].0 = old);
        self.version += 1;
    }

    pub fn value(&mut self, terms: &Terms, term: Term) -> u64 {
        for new in (self.values.len()..terms.count()).map(Term::new) {
            let is_object = matches!(terms.leaf(new), Some(Leaf::Global(_) | Leaf::Local { .. }));
            let first = if is_object { (new.index() as u64) << 24 & mask(terms[new].width) } else { 0 };
            self.values.push((first, u64::MAX));
        }
        self.evaluate(terms, term)
    }

    fn evaluate(&mut self, terms: &Terms, term: Term) -> u64 {
        let (known, version) = self.values[term.index()];
        let value = match terms[term].node {
            Node::Constant(value) => return value,
            Node::Variable(_) => return known,
            _ if version == self.version => return known,
            Node::Not(a) => !self.evaluate(terms, a),
            Node::Binary(op, a, b) => {
                op.apply(self.evaluate(terms, a), self.evaluate(terms, b), terms[a].width)
            }
            Node::Select(test, yes, no) => {
                let chosen = if self.evaluate(terms, test) == 1 { yes } else { no };
                self.evaluate(terms, chosen)
            }
            Node::Resize(a, true) => signed(self.evaluate(terms, a), terms[a].width) as u64,
            Node::Resize(a, false) => self.evaluate(terms, a),
        } & mask(terms[term].width);
        self.work += 1;
        self.values[term.index()] = (value, self.version);
        value
    }

    /// Tries to make a condition hold. Each attempt makes other choices.
    pub fn mend(&mut self, terms: &Terms, condition: Term, attempt: u64) {
        (self.fuel, self.choices) = (MOVE_FUEL, attempt.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17));
        self.value(terms, condition);
        self.steer(terms, condition, 1);
    }

    fn toss(&mut self) -> bool {
        self.choices = self.choices.rotate_right(1);
        self.choices & 1 == 1
    }

    /// Whether `term` now has the wanted value.
    fn steer(&mut self, terms: &Terms, term: Term, wanted: u64) -> bool {
        let wanted = wanted & mask(terms[term].width);
        if self.fuel > 0 && self.evaluate(terms, term) != wanted {
            self.fuel -= 1;
            match terms[term].node {
                Node::Constant(_) => {}
                Node::Variable(_) => self.set(term, wanted),
                Node::Not(a) => _ = self.steer(terms, a, !wanted),
                Node::Resize(a, _) => _ = self.steer(terms, a, wanted),
                Node::Select(test, yes, no) => {
                    let holds = self.evaluate(terms, test);
                    let (chosen, other) = if holds == 1 { (yes, no) } else { (no, yes) };
                    if self.toss() || !self.steer(terms, chosen, wanted) {
                        _ = self.steer(terms, other, wanted) && self.steer(terms, test, !holds);
                    }
                }
                Node::Binary(op, a, b) => {
                    let first = self.toss();
                    for is_right in [first, !first] {
                        let (own, other) = if is_right { (b, a) } else { (a, b) };
                        if terms.as_constant(own).is_none() && self.evaluate(terms, term) != wanted {
                            let now = [own, other].map(|operand| self.evaluate(terms, operand));
                            let target = inverse(op, is_right, now, wanted, self.toss());
                            target.map(|target| self.steer(terms, own, target));
                        }
                    }
                }
            }
        }
        self.evaluate(terms, term) == wanted
    }
}

/// A value for one operand that is likely to give the wanted result, given what the two are now.
fn inverse(op: Binary, is_right: bool, [own, other]: [u64; 2], wanted: u64, varies: bool) -> Option<u64> {
    Some(match (op, is_right) {
        (Binary::And, _) => own & !other | wanted,
        (Binary::Xor, _) => wanted ^ other,
        (Binary::Add | Binary::Offset, _) => wanted.wrapping_sub(other),
        (Binary::Sub, false) => wanted.wrapping_add(other),
        (Binary::Sub, true) => other.wrapping_sub(wanted),
        (Binary::Mul, _) => wanted.div_ceil(other.max(1)),
        (Binary::Div, false) => wanted.wrapping_mul(other),
        (Binary::Rem, false) => wanted,
        (Binary::Shl, false) => wanted.checked_shr(other.try_into().ok()?)?,
        (Binary::Shr | Binary::SignedShr, false) => wanted.checked_shl(other.try_into().ok()?)?,
        (Binary::Equal, _) if wanted == 0 && varies && other > 1 => other - 1,
        (Binary::Equal, _) if wanted == 0 => other.wrapping_add(1),
        (Binary::Below | Binary::SignedBelow, false) if wanted == 1 => other.wrapping_sub(1),
        (Binary::Below | Binary::SignedBelow, true) if wanted == 1 => other.wrapping_add(1),
        (Binary::Equal | Binary::Below | Binary::SignedBelow, _) => other,
        _ => return None,
    })
}
