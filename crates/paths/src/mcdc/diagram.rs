//! A decision as the binary decision diagram that short-circuit evaluation walks.
//!
//! An evaluation shows a condition's independent effect if the condition's other edge has a path to the other outcome
//! that the evaluation does not meet. For then the other value could have changed the outcome with no other evaluated
//! condition changed. Otherwise the condition is masked. Only what follows it in the evaluation matters.

use std::hash::Hash;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{Flow, Segment};

/// The conditions that one evaluation tests, in order, each with its value.
pub type Vector = Vec<(usize, bool)>;

/// A condition. Each array has false first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Test {
    pub segment: Segment,
    /// Which exit of the segment each value takes.
    pub exits: [usize; 2],
    /// The later condition or the outcome that each value leads to.
    pub next: [usize; 2],
}

impl Test {
    /// Exchanges the meanings of true and false.
    pub fn negate(&mut self) {
        self.exits.reverse();
        self.next.reverse();
    }
}

/// Operands with no branch of their own between a condition and an outcome, as in `a && (f(), 1)`. They may cut an
/// evaluation short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tail {
    /// The condition's exit.
    pub start: (Segment, usize),
    /// The steps that show that a run got to the outcome.
    pub ends: Vec<(Segment, usize)>,
}

/// Conditions are numbered in the order of their evaluation. The next two numbers are the outcomes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagram {
    pub tests: Vec<Test>,
    pub tails: Vec<Tail>,
}

/// How far the search for a vector has come.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Progress<C> {
    node: usize,
    /// Past the condition in question, where the path from its other edge has got to.
    other: Option<usize>,
    context: C,
}

impl Diagram {
    /// Whether it has no cycle, and every index leads somewhere.
    pub fn fits(&self, flow: &Flow) -> bool {
        let fits = |(index, test): (usize, &Test)| {
            (test.segment.as_u32() as usize) < flow.segment_count()
                && test.exits.iter().all(|&exit| exit < flow.exits(test.segment).len())
                && test.next.iter().all(|next| (index + 1..self.tests.len() + 2).contains(next))
        };
        !self.tests.is_empty() && self.tests.iter().enumerate().all(fits)
    }

    pub fn next(&self, condition: usize, value: bool) -> usize {
        self.tests[condition].next[usize::from(value)]
    }

    /// The segment that a condition's value leaves, and by which exit.
    pub fn exit(&self, condition: usize, value: bool) -> (Segment, usize) {
        (self.tests[condition].segment, self.tests[condition].exits[usize::from(value)])
    }

    pub(super) fn is_outcome(&self, node: usize) -> bool {
        node >= self.tests.len()
    }

    /// Each condition with each value.
    pub(super) fn edges(&self) -> impl Iterator<Item = (usize, bool)> + use<> {
        (0..self.tests.len()).flat_map(|condition| [(condition, false), (condition, true)])
    }

    pub(super) fn tail(&self, start: (Segment, usize)) -> Option<&Tail> {
        self.tails.iter().find(|tail| tail.start == start)
    }

    /// Whether more than one tail has this end.
    pub(super) fn is_shared(&self, end: &(Segment, usize)) -> bool {
        self.tails.iter().filter(|tail| tail.ends.contains(end)).count() > 1
    }

    /// Whether two edges lead to one operand, as to `c` in `(a || b) && c`.
    pub(super) fn has_join(&self) -> bool {
        let inner = self.edges().filter(|&(condition, value)| !self.is_outcome(self.next(condition, value)));
        inner.count() >= self.tests.len()
            || self.tails.iter().flat_map(|tail| &tail.ends).any(|end| self.is_shared(end))
    }

    /// The conditions that are not masked, in an evaluation from any condition to an outcome.
    pub(super) fn unmasked(&self, evaluation: &[(usize, bool)]) -> Vector {
        let (Some(&(first, _)), Some(&(last, value))) = (evaluation.first(), evaluation.last()) else {
            return Vec::new();
        };
        // From `first` on, whether each node has a path to the other outcome that the evaluation does not meet.
        let mut escapes = vec![true; self.tests.len() + 2 - first];
        escapes[self.next(last, value) - first] = false;
        evaluation.iter().for_each(|&(condition, _)| escapes[condition - first] = false);
        for (node, test) in self.tests.iter().enumerate().skip(first).rev() {
            escapes[node - first] &= test.next.iter().any(|&next| escapes[next - first]);
        }
        let is_unmasked = |&(condition, value): &(usize, bool)| escapes[self.next(condition, !value) - first];
        evaluation.iter().copied().filter(is_unmasked).collect()
    }

    /// An evaluation that shows the effect of a condition with this value, and takes only `allowed` edges.
    pub fn vector(&self, wanted: (usize, bool), allowed: impl Fn(usize, bool) -> bool) -> Option<Vector> {
        self.search(wanted, [()], |condition, value, ()| allowed(condition, value).then_some(()))
    }

    /// The same, where `follow` carries a context along each edge, or bars it.
    ///
    /// It looks for two disjoint paths by always extending the one that is behind, after Perl and Shiloach, "Finding
    /// two disjoint paths between two pairs of vertices in a graph" (1978). Long edges go first, for a short vector.
    pub(super) fn search<C: Copy + Eq + Hash>(
        &self,
        wanted: (usize, bool),
        contexts: impl IntoIterator<Item = C>,
        mut follow: impl FnMut(usize, bool, C) -> Option<C>,
    ) -> Option<Vector> {
        let start = |context| (Progress { node: 0, other: None, context }, 0, None);
        let mut pending: Vec<_> = contexts.into_iter().map(start).collect();
        let (mut seen, mut vector) = (FxHashSet::default(), Vector::new());
        while let Some((progress @ Progress { node, other, context }, length, edge)) = pending.pop() {
            if other.map_or(node > wanted.0, |other| other == node) || !seen.insert(progress) {
                continue;
            }
            vector.truncate(length);
            vector.extend(edge);
            let behind = other.map_or(node, |other| other.min(node));
            if self.is_outcome(behind) {
                return Some(vector);
            }
            let shorter = self.next(behind, true) < self.next(behind, false);
            for value in [shorter, !shorter] {
                let next = self.next(behind, value);
                if behind != node {
                    pending.push((Progress { other: Some(next), ..progress }, vector.len(), None));
                } else if (node, !value) != wanted
                    && let Some(context) = follow(node, value, context)
                {
                    let other = other.or((node == wanted.0).then(|| self.next(node, !value)));
                    pending.push((
                        Progress { node: next, other, context },
                        vector.len(),
                        Some((node, value)),
                    ));
                }
            }
        }
        None
    }
}
