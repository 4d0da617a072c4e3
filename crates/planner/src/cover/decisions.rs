//! From the operands of the source's Boolean expressions to the diagrams of the decisions that the flow still has.

use primrose_coverage::record::Choice;
use primrose_paths::mcdc::{Diagram, Tail, Test};
use primrose_paths::track::{Place, Steps};
use rustc_hash::FxHashSet;

use super::description::{Function, Operand, Tested};
use super::graph::Evaluated;
use super::segments::Segments;

/// The numbers of operands begin after those of the two outcomes.
const OUTCOMES: usize = 2;

/// A diagram, and for each of its conditions what the host said of it.
pub struct Decision<'f> {
    pub diagram: Diagram,
    pub tested: Vec<Option<&'f Tested>>,
}

/// Each branch on a truth value is a condition of just one decision, unless it only repeats the result of others.
pub fn of<'f>(function: &'f Function, segments: &Segments, steps: &Steps) -> Vec<Decision<'f>> {
    let mut by_block = vec![None; function.blocks.len()];
    let mut tests = Vec::new();
    for (segment, info) in segments.flow.segments().zip(&segments.infos) {
        let exit = |choice| info.edges.iter().position(|edge| edge.choice == choice);
        let exits = exit(Choice::False).zip(exit(Choice::True));
        let test = exits.map(|exits| Test { segment, exits: exits.into(), next: [0, 1] });
        tests.push(test);
        info.tested_block.into_iter().for_each(|block| by_block[block] = test);
    }
    let (operands, tested) = (&function.operands, vec![None; segments.infos.len()]);
    let mut builder = Builder { operands, segments, steps, by_block, tests, tested, nodes: Vec::new() };
    for operand in operands {
        let Some(tested) = &operand.tested else { continue };
        let Some(test) = builder.by_block[tested.block] else { continue };
        let index = test.segment.as_u32() as usize;
        builder.tested[index] = Some(tested);
        if operand.first != 0 || operand.mark != 0 {
            builder.tests[index] = None;
        }
    }
    builder.resolve();
    let roots = operands.iter().zip(OUTCOMES..).filter(|(operand, _)| operand.is_decision);
    let mut decisions: Vec<_> = roots.filter_map(|(_, root)| builder.decision(root)).collect();
    decisions.extend(operands.iter().filter_map(|operand| builder.in_doubt(operand)));
    for index in 0..builder.tests.len() {
        decisions.extend(builder.take(&[(index, [Node::Outcome(0), Node::Outcome(1)])]));
    }
    decisions.sort_by_key(|decision| decision.diagram.tests[0].segment);
    decisions
}

/// Where an evaluation goes on: at an outcome, or at the test of an operand, by its number and its segment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Node {
    Outcome(usize),
    Test(usize, usize),
}

/// What lies between a condition's exit and the next condition or the outcome.
#[derive(Default)]
struct Passage {
    /// The places that show that a run has got to the outcome.
    ends: Vec<Place>,
    /// The compiler has dropped the test of an operand there, whose value is therefore not known.
    is_in_doubt: bool,
}

struct Builder<'f, 's> {
    operands: &'f [Operand],
    segments: &'s Segments,
    steps: &'s Steps,
    by_block: Vec<Option<Test>>,
    /// By segment, the tests that are in no decision yet.
    tests: Vec<Option<Test>>,
    tested: Vec<Option<&'f Tested>>,
    /// By an operand's number, where its evaluation begins, and where that goes on.
    nodes: Vec<Option<(Node, [Node; 2])>>,
}

impl<'f> Builder<'f, '_> {
    /// Nothing for an outcome.
    fn operand(&self, number: usize) -> Option<&'f Operand> {
        self.operands.get(number.checked_sub(OUTCOMES)?)
    }

    /// A constant has none, even where the compiler branches on it.
    fn test_of(&self, operand: &Operand) -> Option<Test> {
        self.by_block[operand.tested.as_ref()?.block].filter(|_| operand.mark == 0)
    }

    /// The places that show this value of an operand whose test the graph has lost, if it can have that value.
    fn threaded(&self, operand: &Operand, value: bool) -> Option<&Vec<Place>> {
        self.segments.evaluated.get(&Evaluated::Test(operand.tested.as_ref()?.block, value))
    }

    /// Of an operand with no branch.
    fn value_of(&self, operand: &Operand) -> bool {
        [false, true]
            .into_iter()
            .find(|&value| self.threaded(operand, value).is_some())
            .unwrap_or(operand.assumed)
    }

    /// The operands that can come first in this one, or after it.
    fn next_of(&self, operand: &Operand) -> [usize; 2] {
        match (operand.first, self.test_of(operand)) {
            (0, Some(_)) => operand.next,
            (0, None) => [operand.next[usize::from(self.value_of(operand))]; 2],
            (first, _) => [first; 2],
        }
    }

    /// Passes over the operands that have no branch, and those that cannot change the outcome, as in `f() && 0`.
    fn resolve(&mut self) {
        self.nodes = vec![None; OUTCOMES + self.operands.len()];
        (0..OUTCOMES).for_each(|at| self.nodes[at] = Some((Node::Outcome(at), [Node::Outcome(at); 2])));
        let mut is_begun = vec![false; self.nodes.len()];
        let mut pending: Vec<usize> = (OUTCOMES..self.nodes.len()).rev().collect();
        while let Some(number) = pending.pop() {
            if self.nodes[number].is_some() {
                continue;
            }
            let operand = &self.operands[number - OUTCOMES];
            let next = self.next_of(operand);
            if !std::mem::replace(&mut is_begun[number], true) {
                pending.extend([number, next[0], next[1]]);
                continue;
            }
            let next = next.map(|next| self.nodes[next].map_or(Node::Outcome(0), |(begin, _)| begin));
            let test = self.test_of(operand).filter(|_| next[0] != next[1]);
            let own = test.map(|test| Node::Test(number, test.segment.as_u32() as usize));
            self.nodes[number] = Some((own.unwrap_or(next[0]), next));
        }
    }

    /// Whether a run that comes to this operand is sure to get to an outcome, with no branch.
    fn is_settled(&self, number: usize) -> bool {
        let next = |&number: &usize| {
            let operand = self.operand(number).filter(|own| own.is_immediate || own.first != 0)?;
            Some(self.next_of(operand)[0])
        };
        std::iter::successors(Some(number), next).take(self.nodes.len()).any(|number| number < OUTCOMES)
    }

    fn passage(&self, from: usize) -> Passage {
        let (mut passage, mut seen, mut pending) = (Passage::default(), FxHashSet::default(), vec![from]);
        while let Some(number) = pending.pop() {
            let is_condition = matches!(self.nodes[number], Some((Node::Test(own, _), _)) if own == number);
            let Some(operand) = self.operand(number).filter(|_| !is_condition && seen.insert(number)) else {
                continue;
            };
            let next = self.next_of(operand);
            pending.extend(next);
            if operand.first != 0 {
                continue;
            }
            if let Some(test) = self.test_of(operand) {
                let last = (0..2).filter(|&value| self.is_settled(next[value]));
                passage.ends.extend(last.map(|value| Place::Exit(test.segment, test.exits[value])));
            } else {
                let marked = self.segments.evaluated.get(&Evaluated::Mark(operand.mark));
                let places = marked.or(self.threaded(operand, self.value_of(operand)));
                passage.is_in_doubt |= places.is_none() && !operand.is_immediate && operand.mark == 0;
                passage.ends.extend(places.filter(|_| self.is_settled(next[0])).into_iter().flatten());
            }
        }
        passage
    }

    fn decision(&mut self, root: usize) -> Option<Decision<'f>> {
        let (mut found, mut pending) = (std::collections::BTreeMap::new(), vec![self.nodes[root]?.0]);
        let mut conditions = Vec::new();
        while let Some(node) = pending.pop() {
            let Node::Test(number, segment) = node else { continue };
            let (_, next) = self.nodes[number]?;
            if found.insert(segment, next).is_none() {
                pending.extend(next);
                conditions.push((self.operand(number)?, self.tests[segment]?, next));
            }
        }
        let mut decision = self.take(&Vec::from_iter(found))?;
        let diagram = &mut decision.diagram;
        for (operand, test, next) in conditions {
            for (value, node) in next.into_iter().enumerate() {
                let (start, passage) = ((test.segment, test.exits[value]), self.passage(operand.next[value]));
                let steps = |&place: &Place| self.steps.showing(&self.segments.flow, place);
                let mut ends: Vec<_> = passage.ends.iter().flat_map(steps).collect();
                if matches!(node, Node::Outcome(_))
                    && !self.is_settled(operand.next[value])
                    && !ends.contains(&start)
                {
                    ends.retain(|end| diagram.tests.iter().all(|test| test.segment != end.0));
                    diagram.tails.push(Tail { start, ends });
                }
            }
        }
        Some(decision)
    }

    /// A test that is left out of its decision only for the value taken for a later operand. No run covers it.
    fn in_doubt(&mut self, operand: &Operand) -> Option<Decision<'f>> {
        let segment = self.test_of(operand)?.segment.as_u32() as usize;
        let test = self.tests[segment]
            .filter(|_| operand.next.iter().any(|&next| self.passage(next).is_in_doubt))?;
        let mut decision = self.take(&[(segment, [Node::Outcome(0), Node::Outcome(1)])])?;
        decision.diagram.tails =
            test.exits.map(|exit| Tail { start: (test.segment, exit), ends: Vec::new() }).into();
        Some(decision)
    }

    /// Makes one decision of these segments, which are in order, each with where its values lead.
    fn take(&mut self, conditions: &[(usize, [Node; 2])]) -> Option<Decision<'f>> {
        let mut tests = Vec::new();
        for (index, &(segment, next)) in conditions.iter().enumerate() {
            let place = |node| match node {
                Node::Outcome(outcome) => Some(conditions.len() + outcome),
                Node::Test(_, to) => {
                    conditions.binary_search_by_key(&to, |own| own.0).ok().filter(|&at| at > index)
                }
            };
            let mut test = Test { next: [place(next[0])?, place(next[1])?], ..self.tests[segment]? };
            if self.tested[segment].is_some_and(|tested| tested.is_negated) {
                test.negate();
            }
            tests.push(test);
        }
        conditions.iter().for_each(|&(segment, _)| self.tests[segment] = None);
        let tested = conditions.iter().map(|&(segment, _)| self.tested[segment]).collect();
        (!tests.is_empty()).then_some(Decision { diagram: Diagram { tests, tails: Vec::new() }, tested })
    }
}
