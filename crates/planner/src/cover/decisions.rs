//! From the operands of the source's Boolean expressions to the diagrams of the decisions that the flow still has.

use primrose_coverage::record::Choice;
use primrose_paths::Segment;
use primrose_paths::mcdc::{Diagram, Test};

use super::description::{Function, Operand, Tested};
use super::segments::Segments;

/// The numbers of operands begin after those of the two outcomes.
const OUTCOMES: usize = 2;

/// A diagram, and for each of its conditions what the host said of it.
pub struct Decision<'f> {
    pub diagram: Diagram,
    pub tested: Vec<Option<&'f Tested>>,
}

/// Each branch on a truth value is a condition of just one decision, unless it only repeats the result of others.
pub fn of<'f>(function: &'f Function, segments: &Segments) -> Vec<Decision<'f>> {
    let mut by_block = vec![None; function.blocks.len()];
    let mut tests = Vec::new();
    for (segment, info) in segments.flow.segments().zip(&segments.infos) {
        let exit = |choice| info.edges.iter().position(|edge| edge.choice == choice);
        let exits = exit(Choice::False).zip(exit(Choice::True));
        tests.push(exits.map(|exits| Test { segment, exits: exits.into(), next: [0, 1] }));
        info.tested_block.into_iter().for_each(|block| by_block[block] = exits.map(|_| segment));
    }
    let segment_of = |operand: &Operand| by_block[operand.tested.as_ref()?.block];
    let mut builder = Builder { tests, tested: vec![None; segments.infos.len()], nodes: Vec::new() };
    for operand in &function.operands {
        let Some((segment, tested)) = segment_of(operand).zip(operand.tested.as_ref()) else { continue };
        let index = segment.as_u32() as usize;
        builder.tested[index] = Some(tested);
        if operand.first != 0 {
            builder.tests[index] = None;
        }
    }
    builder.resolve(&function.operands, segment_of);
    let roots = function.operands.iter().zip(OUTCOMES..).filter(|(operand, _)| operand.is_decision);
    let mut decisions: Vec<_> = roots.filter_map(|(_, root)| builder.decision(root)).collect();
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

struct Builder<'f> {
    /// By segment, the tests that are in no decision yet.
    tests: Vec<Option<Test>>,
    tested: Vec<Option<&'f Tested>>,
    /// By an operand's number, where its evaluation begins, and where that goes on.
    nodes: Vec<Option<(Node, [Node; 2])>>,
}

impl<'f> Builder<'f> {
    /// Passes over the operands that have no branch, and those that cannot change the outcome, as in `f() && 0`.
    fn resolve(&mut self, operands: &[Operand], segment_of: impl Fn(&Operand) -> Option<Segment>) {
        self.nodes = vec![None; OUTCOMES + operands.len()];
        (0..OUTCOMES).for_each(|at| self.nodes[at] = Some((Node::Outcome(at), [Node::Outcome(at); 2])));
        let mut is_begun = vec![false; self.nodes.len()];
        let mut pending: Vec<usize> = (OUTCOMES..self.nodes.len()).rev().collect();
        while let Some(number) = pending.pop() {
            if self.nodes[number].is_some() {
                continue;
            }
            let operand = &operands[number - OUTCOMES];
            let segment = segment_of(operand).map(|segment| segment.as_u32() as usize);
            let next = match (operand.first, segment) {
                (0, Some(_)) => operand.next,
                (0, None) => [operand.next[usize::from(operand.assumed)]; 2],
                (first, _) => [first; 2],
            };
            if !std::mem::replace(&mut is_begun[number], true) {
                pending.extend([number, next[0], next[1]]);
                continue;
            }
            let next = next.map(|next| self.nodes[next].map_or(Node::Outcome(0), |(begin, _)| begin));
            let own = segment.filter(|_| next[0] != next[1]).map(|segment| Node::Test(number, segment));
            self.nodes[number] = Some((own.unwrap_or(next[0]), next));
        }
    }

    fn decision(&mut self, root: usize) -> Option<Decision<'f>> {
        let (mut found, mut pending) = (std::collections::BTreeMap::new(), vec![self.nodes[root]?.0]);
        while let Some(node) = pending.pop() {
            let Node::Test(number, segment) = node else { continue };
            let (_, next) = self.nodes[number]?;
            if found.insert(segment, next).is_none() {
                pending.extend(next);
            }
        }
        self.take(&Vec::from_iter(found))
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
        (!tests.is_empty()).then_some(Decision { diagram: Diagram { tests }, tested })
    }
}
