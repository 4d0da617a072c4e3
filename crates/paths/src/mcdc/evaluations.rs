//! Finds the evaluations of decisions in what runs recorded.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Diagram, Vector};
use crate::{Model, Segment};

/// The most steps that listing the evaluations of one function may take.
const LONGEST_LISTING: usize = 1 << 20;

/// The evaluations of one function's decisions, or the ends of them.
pub(crate) struct Evaluations<'a> {
    diagrams: &'a [Diagram],
    /// The decision and the condition that each segment tests, where the branches alone do not tell the evaluations.
    watched: FxHashMap<Segment, (usize, usize)>,
    found: FxHashSet<(usize, Vector)>,
}

impl<'a> Evaluations<'a> {
    pub fn new(diagrams: &'a [Diagram]) -> Self {
        let mut watched = FxHashMap::default();
        for (decision, diagram) in diagrams.iter().enumerate().filter(|(_, diagram)| diagram.has_join()) {
            watched.extend(diagram.tests.iter().enumerate().map(|(at, test)| (test.segment, (decision, at))));
        }
        Self { diagrams, watched, found: FxHashSet::default() }
    }

    /// Takes in exits that one activation took in a row, last first, in case the last ends an evaluation.
    pub fn add(&mut self, exits: impl Iterator<Item = (Segment, usize)>) {
        let mut exits = exits.peekable();
        let Some(&(decision, _)) = exits.peek().and_then(|(last, _)| self.watched.get(last)) else { return };
        let (diagram, mut evaluation) = (&self.diagrams[decision], Vector::new());
        for (segment, exit) in exits {
            let Some(&(_, condition)) = self.watched.get(&segment).filter(|own| own.0 == decision) else {
                continue;
            };
            let leads_on = |&value: &bool| {
                let next = diagram.next(condition, value);
                diagram.exit(condition, value).1 == exit
                    && evaluation.last().map_or(diagram.is_outcome(next), |&(later, _)| later == next)
            };
            let Some(value) = [false, true].into_iter().find(leads_on) else { break };
            evaluation.push((condition, value));
            if condition == 0 {
                break;
            }
        }
        evaluation.reverse();
        self.found.insert((decision, evaluation));
    }

    /// The exits whose conditions have been shown to have an independent effect. Runs took these `branches`.
    pub fn effects(self, branches: &BTreeSet<(Segment, usize)>) -> BTreeSet<(Segment, usize)> {
        let mut effects = BTreeSet::new();
        let mut add = |diagram: &Diagram, evaluation: &[(usize, bool)]| {
            effects.extend(diagram.unmasked(evaluation).iter().map(|&(at, value)| diagram.exit(at, value)));
        };
        self.found.iter().for_each(|(decision, evaluation)| add(&self.diagrams[*decision], evaluation));
        // An edge into an outcome tells the evaluation back as far as the last join.
        for diagram in self.diagrams {
            let mut edges_in = vec![Vec::new(); diagram.tests.len() + 2];
            diagram.edges().for_each(|edge| edges_in[diagram.next(edge.0, edge.1)].push(edge));
            let is_taken =
                |&(condition, value): &(usize, bool)| branches.contains(&diagram.exit(condition, value));
            let before = |&(condition, _): &(usize, bool)| match edges_in[condition][..] {
                [only] => Some(only).filter(is_taken),
                _ => None,
            };
            for last in edges_in[diagram.tests.len()..].iter().flatten().copied().filter(is_taken) {
                let mut evaluation: Vector = std::iter::successors(Some(last), before).collect();
                evaluation.reverse();
                add(diagram, &evaluation);
            }
        }
        effects
    }
}

/// The segments of each evaluation that the branches alone cannot tell, to the start of its outcome. Their order is
/// part of the stored format. There are none if they are too many, or if a condition has a loop.
pub(crate) fn ambiguous_walks(model: &Model) -> Option<Vec<Vec<Segment>>> {
    let (flow, mut walks, mut steps) = (&model.flow, Vec::new(), 0);
    for diagram in model.decisions.iter().filter(|diagram| diagram.has_join()) {
        let mut pending = vec![(vec![diagram.tests[0].segment], 0)];
        while let Some((walk, node)) = pending.pop() {
            steps += walk.len();
            let (last, before) = walk.split_last()?;
            let onward = |to| [&walk[..], &[to]].concat();
            if diagram.is_outcome(node) {
                walks.push(walk);
            } else if before.contains(last) || steps > LONGEST_LISTING {
                return None;
            } else if let test = diagram.tests[node]
                && test.segment == *last
            {
                pending.extend(
                    [0, 1].map(|value| (onward(flow.exits(*last)[test.exits[value]].to), test.next[value])),
                );
            } else {
                pending.extend(flow.exits(*last).iter().map(|exit| (onward(exit.to), node)));
            }
        }
    }
    Some(walks)
}
