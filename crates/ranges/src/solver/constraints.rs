//! The conditions of a path, and a model of them that is kept as the path grows and shrinks.
//!
//! A new condition is settled by the first of these that can: the present model, an earlier answer, local search, and
//! the SAT solver. The last three see only the conditions that share variables with it, as in KLEE.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blast::{Answer, decide};
use super::model::Model;
use super::terms::{Node, Term, Terms};

/// How many moves the local search has.
const MOVES: u64 = 12;

pub(super) struct Constraint {
    pub condition: Term,
    /// The position of the edge that brought it.
    pub step: usize,
    pub is_test: bool,
    /// The solver gave up on it, so the model need not satisfy it.
    is_dropped: bool,
    /// The work that it and those before it have taken.
    spent: u64,
}

#[derive(Default)]
pub(super) struct Constraints {
    pub list: Vec<Constraint>,
    pub model: Model,
    /// How many of the list the model is for.
    checked: usize,
    present: FxHashSet<(Term, bool)>,
    variables: FxHashMap<Term, Rc<[Term]>>,
    /// The last condition in which each term was met, while looking for its variables.
    met_in: SecondaryMap<Term, Option<Term>>,
    answers: FxHashMap<Vec<Term>, Answer>,
    work: u64,
    /// Once the conditions of one path have taken this much work, a further one that the model breaks is dropped.
    pub limit: u64,
}

impl Constraints {
    pub fn new(limit: u64) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn work(&self) -> u64 {
        self.work + self.model.work / 4
    }

    pub fn add(&mut self, condition: Term, step: usize, is_test: bool) {
        if condition != Term::TRUE && self.present.insert((condition, is_test)) {
            self.list.push(Constraint { condition, step, is_test, is_dropped: false, spent: 0 });
        }
    }

    fn variables_of(&mut self, terms: &Terms, condition: Term) -> Rc<[Term]> {
        let find = || {
            let (mut pending, mut found) = (vec![condition], Vec::new());
            while let Some(term) = pending.pop() {
                found.extend(matches!(terms[term].node, Node::Variable(_)).then_some(term));
                let is_new = |&operand: &Term| self.met_in[operand].replace(condition) != Some(condition);
                pending.extend(terms[term].node.operands().filter(is_new));
                self.work += u64::from(term != condition);
            }
            found.into()
        };
        self.variables.entry(condition).or_insert_with(find).clone()
    }

    pub fn truncate(&mut self, length: usize) {
        self.list.drain(length..).for_each(|gone| _ = self.present.remove(&(gone.condition, gone.is_test)));
        self.checked = self.checked.min(length);
    }

    /// Whether the model satisfies every condition.
    pub fn is_solved(&self) -> bool {
        self.checked == self.list.len() && !self.has_dropped()
    }

    pub fn has_dropped(&self) -> bool {
        self.list.iter().any(|constraint| constraint.is_dropped)
    }

    pub fn variables(&mut self, terms: &Terms) -> Vec<Term> {
        (0..self.list.len())
            .flat_map(|index| self.variables_of(terms, self.list[index].condition).to_vec())
            .collect()
    }

    /// If the conditions are contradictory, the position of the first edge whose own condition plays a part.
    pub fn check(&mut self, terms: &Terms) -> Result<(), usize> {
        while let Some(&Constraint { condition, step, .. }) = self.list.get(self.checked) {
            let (spent, before) =
                (self.list[..self.checked].last().map_or(0, |last| last.spent), self.work());
            if self.model.value(terms, condition) == 0 {
                let is_affordable = spent < self.limit || condition == Term::FALSE;
                match if is_affordable { self.solve(terms) } else { Answer::Unknown } {
                    Answer::Satisfied(_) => {}
                    Answer::Unknown => self.list[self.checked].is_dropped = true,
                    Answer::Contradictory(core) => {
                        let first = self.list.iter().find(|constraint| core.contains(&constraint.condition));
                        return Err(first.map_or(step, |first| first.step));
                    }
                }
            }
            self.list[self.checked].spent = spent + self.work() - before;
            self.checked += 1;
        }
        Ok(())
    }

    /// Brings the model to satisfy the next condition too, or leaves it as it was.
    fn solve(&mut self, terms: &Terms) -> Answer {
        let (conditions, variables) = self.slice(terms);
        self.model.trail.clear();
        let answer = self.answers.get(&conditions).cloned().unwrap_or_else(|| {
            let answer = self.search(terms, &conditions, &variables).unwrap_or_else(|| {
                let (answer, work) = decide(terms, &conditions, self.limit);
                self.work += work;
                answer
            });
            self.answers.insert(conditions, answer.clone());
            answer
        });
        if let Answer::Satisfied(values) = &answer {
            values.iter().for_each(|&(variable, value)| self.model.set(variable, value));
        }
        answer
    }

    fn search(&mut self, terms: &Terms, conditions: &[Term], variables: &FxHashSet<Term>) -> Option<Answer> {
        let opposite = |&a: &Term| match terms[a].node {
            Node::Not(b) if conditions.binary_search(&b).is_ok() => Some([a, b]),
            _ => (a == Term::FALSE).then_some([a, a]),
        };
        if let Some(core) = conditions.iter().find_map(opposite) {
            return Some(Answer::Contradictory(core.into()));
        }
        let model = &mut self.model;
        for attempt in 0..MOVES {
            let Some(&broken) = conditions.iter().find(|&&condition| model.value(terms, condition) == 0)
            else {
                let values = variables.iter().map(|&variable| (variable, model.value(terms, variable)));
                return Some(Answer::Satisfied(values.collect()));
            };
            model.mend(terms, broken, attempt);
        }
        model.undo();
        None
    }

    /// The next condition and those that are tied to it, in order, and their variables.
    fn slice(&mut self, terms: &Terms) -> (Vec<Term>, FxHashSet<Term>) {
        let next = self.list[self.checked].condition;
        let mut variables: FxHashSet<_> = self.variables_of(terms, next).iter().copied().collect();
        let mut conditions = vec![next];
        let kept = self.list[..self.checked].iter().rev().filter(|other| !other.is_dropped);
        let kept: Vec<_> = kept.map(|other| other.condition).collect();
        let mut others: Vec<_> =
            kept.into_iter().map(|other| (other, self.variables_of(terms, other))).collect();
        loop {
            let count = variables.len();
            self.work += others.len() as u64 / 4;
            others.retain(|(other, own)| {
                let is_tied = own.iter().any(|variable| variables.contains(variable));
                if is_tied {
                    variables.extend(own.iter().copied());
                    conditions.push(*other);
                }
                !is_tied
            });
            if variables.len() == count {
                conditions.sort_unstable();
                return (conditions, variables);
            }
        }
    }
}
