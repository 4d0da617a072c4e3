//! Finds the evaluations of decisions in what runs recorded.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Diagram, Vector};
use crate::{Flow, Model, Segment};

/// The most steps that listing the evaluations of one function may take.
const LONGEST_LISTING: usize = 1 << 20;

/// The evaluations of one function's decisions, or the ends of them.
pub(crate) struct Evaluations<'a> {
    diagrams: &'a [Diagram],
    /// The decision and the condition that each segment tests, where the branches alone do not tell the evaluations.
    watched: FxHashMap<Segment, (usize, usize)>,
    /// Of those decisions, the ones with a tail that each step ends.
    ends: FxHashMap<(Segment, usize), BTreeSet<usize>>,
    found: FxHashSet<(usize, Vector)>,
}

impl<'a> Evaluations<'a> {
    pub fn new(diagrams: &'a [Diagram]) -> Self {
        let (mut watched, mut ends) = (FxHashMap::default(), FxHashMap::<_, BTreeSet<_>>::default());
        for (decision, diagram) in diagrams.iter().enumerate().filter(|(_, diagram)| diagram.has_join()) {
            watched.extend(diagram.tests.iter().enumerate().map(|(at, test)| (test.segment, (decision, at))));
            for &end in diagram.tails.iter().flat_map(|tail| &tail.ends) {
                ends.entry(end).or_default().insert(decision);
            }
        }
        Self { diagrams, watched, ends, found: FxHashSet::default() }
    }

    /// Takes in exits that one activation took in a row, last first, in case the last ends an evaluation.
    pub fn add(&mut self, exits: impl Iterator<Item = (Segment, usize)> + Clone) {
        let Some(last) = exits.clone().next() else { return };
        if let Some(&(decision, _)) = self.watched.get(&last.0)
            && self.diagrams[decision].tail(last).is_none()
        {
            self.found.insert((decision, self.evaluation(decision, exits.clone())));
        }
        for &decision in self.ends.get(&last).into_iter().flatten() {
            let (diagram, evaluation) = (&self.diagrams[decision], self.evaluation(decision, exits.clone()));
            let tail = evaluation.last().and_then(|&(at, value)| diagram.tail(diagram.exit(at, value)));
            if tail.is_some_and(|tail| tail.ends.contains(&last)) {
                self.found.insert((decision, evaluation));
            }
        }
    }

    /// As much as these exits, last first, have of the decision's last evaluation. Empty if that has no outcome.
    fn evaluation(&self, decision: usize, exits: impl Iterator<Item = (Segment, usize)>) -> Vector {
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
        evaluation
    }

    /// The exits whose conditions have been shown to have an independent effect. Runs took these `steps`.
    pub fn effects(self, steps: &BTreeSet<(Segment, usize)>) -> BTreeSet<(Segment, usize)> {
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
                |&(condition, value): &(usize, bool)| steps.contains(&diagram.exit(condition, value));
            let is_finished = |&(condition, value): &(usize, bool)| {
                let is_own = |end| steps.contains(end) && !diagram.is_shared(end);
                diagram.tail(diagram.exit(condition, value)).is_none_or(|tail| tail.ends.iter().any(is_own))
            };
            let before = |&(condition, _): &(usize, bool)| match edges_in[condition][..] {
                [only] => Some(only).filter(is_taken),
                _ => None,
            };
            let into_outcomes = edges_in[diagram.tests.len()..].iter().flatten().copied();
            for last in into_outcomes.filter(is_taken).filter(is_finished) {
                let mut evaluation: Vector = std::iter::successors(Some(last), before).collect();
                evaluation.reverse();
                add(diagram, &evaluation);
            }
        }
        effects
    }
}

/// The edges in the operand that ends with a condition's test, if it has a loop. The first condition needs none.
fn looping_operand(flow: &Flow, diagram: &Diagram, condition: usize) -> Option<Vec<[Segment; 2]>> {
    let mut seen: FxHashSet<_> = diagram.tests.iter().map(|test| test.segment).collect();
    let (mut edges, mut pending) = (Vec::new(), vec![diagram.tests[condition].segment]);
    while let Some(to) = pending.pop().filter(|_| condition > 0) {
        for &from in flow.predecessors(to) {
            pending.extend(seen.insert(from).then_some(from));
            edges.extend(diagram.tests.iter().all(|test| test.segment != from).then_some([from, to]));
        }
    }
    edges.iter().any(|[from, to]| to <= from).then_some(edges)
}

/// Whether a loop in a condition keeps the automaton, which has only simple paths, from telling some evaluations.
pub(crate) fn has_looping_evaluation(model: &Model) -> bool {
    let loops = |diagram: &Diagram| {
        (0..diagram.tests.len()).any(|at| looping_operand(&model.flow, diagram, at).is_some())
    };
    model.decisions.iter().filter(|diagram| diagram.has_join()).any(loops)
}

/// The segments of each evaluation that the branches alone cannot tell, to the start of its outcome. An operand with a
/// loop is there as both ends of each of its edges, so a run may go any way through it. The order of the walks is part
/// of the stored format. There are none if they are too many, or if a condition has a tail.
pub(crate) fn ambiguous_walks(model: &Model) -> Option<Vec<Vec<Segment>>> {
    let (flow, mut walks, mut steps) = (&model.flow, Vec::new(), 0);
    for diagram in model.decisions.iter().filter(|diagram| diagram.has_join()) {
        if !diagram.tails.is_empty() {
            return None;
        }
        let loops: Vec<_> = (0..diagram.tests.len()).map(|at| looping_operand(flow, diagram, at)).collect();
        let mut pending = vec![(vec![diagram.tests[0].segment], 0)];
        while let Some((walk, node)) = pending.pop() {
            steps += walk.len();
            let (last, before) = walk.split_last()?;
            let onward = |to| [&walk[..], &[to]].concat();
            if diagram.is_outcome(node) {
                walks.push(walk);
            } else if steps > LONGEST_LISTING {
                return None;
            } else if let test = diagram.tests[node]
                && test.segment == *last
            {
                pending.extend(
                    [0, 1].map(|value| (onward(flow.exits(*last)[test.exits[value]].to), test.next[value])),
                );
            } else if let Some(edges) = &loops[node] {
                pending.push(([&walk, edges.as_flattened(), &[diagram.tests[node].segment]].concat(), node));
            } else if before.contains(last) {
                return None;
            } else {
                pending.extend(flow.exits(*last).iter().map(|exit| (onward(exit.to), node)));
            }
        }
    }
    Some(walks)
}
