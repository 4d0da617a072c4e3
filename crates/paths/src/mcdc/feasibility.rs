//! Which outcomes of conditions no run can show.
//!
//! The automaton that matches proofs runs over every walk from the function's starts, and then on through the
//! evaluations that would show an outcome. If it meets a proof in each of them, the outcome is infeasible.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{Diagram, Vector};
use crate::feasibility::{Proof, Proofs, State};
use crate::{Blocks, Family, Flow, Model, Vertex};

/// The ways in which a run can come to each block, as far as the proofs tell them apart.
pub struct Contexts<'a> {
    flow: &'a Flow,
    blocks: &'a Blocks,
    proofs: &'a Proofs,
    assume_defined: bool,
    states: SecondaryMap<Vertex, Vec<State>>,
    /// The proofs that stop a walk as it enters each block.
    barriers: SecondaryMap<Vertex, Vec<&'a Proof>>,
}

impl<'a> Contexts<'a> {
    /// The proofs are of the ordinary family.
    pub fn new(model: &'a Model, proofs: &'a Proofs, assume_defined: bool) -> Self {
        let (flow, blocks) = (&model.flow, &model.blocks[Family::Ordinary]);
        let (states, barriers) = Default::default();
        let mut contexts = Self { flow, blocks, proofs, assume_defined, states, barriers };
        let exits = flow.segments().flat_map(|segment| flow.exits(segment));
        let arrivals = exits.filter(|exit| !Family::Ordinary.allows(exit)).map(|exit| exit.to);
        let starts = flow.starts().chain(arrivals).filter_map(|segment| blocks.vertex_of(segment));
        let mut pending: Vec<_> = starts.map(|vertex| (State::default(), vertex)).collect();
        let mut seen = FxHashSet::default();
        while let Some((state, vertex)) = pending.pop() {
            match proofs.enter(state, vertex, assume_defined) {
                Ok(state) if seen.insert((state, vertex)) => {
                    contexts.states[vertex].push(state);
                    pending.extend(blocks.graph.successors(vertex).iter().map(|&next| (state, next)));
                }
                Ok(_) => {}
                Err(proof) => contexts.barriers[vertex].push(proof),
            }
        }
        contexts
    }

    /// Whether some walk gets to the decision.
    pub fn reach(&self, diagram: &Diagram) -> bool {
        self.blocks.vertex_of(diagram.tests[0].segment).is_none_or(|root| !self.states[root].is_empty())
    }

    /// An evaluation that would show a condition's outcome and holds no proof, or else the proofs that bar them all.
    /// Each edge that it tries adds one to `steps`.
    pub fn vector(
        &self,
        diagram: &Diagram,
        wanted: (usize, bool),
        steps: &mut usize,
    ) -> Result<Vector, Vec<Proof>> {
        let vertex_of = |node: usize| self.blocks.vertex_of(diagram.tests.get(node)?.segment);
        let Some(root) = vertex_of(0) else {
            return diagram.vector(wanted, |_, _| true).ok_or_else(Vec::new);
        };
        let mut barriers = self.barriers_before(root);
        let follow = |condition, value, state| {
            *steps += 1;
            let (segment, exit) = diagram.exit(condition, value);
            let Some(to) = self.blocks.led_by(self.flow.exits(segment)[exit].to) else {
                return Some(State::default());
            };
            let entered = self.proofs.enter(state, to, self.assume_defined);
            let state = entered.map_err(|proof| barriers.push(proof)).ok()?;
            // The way through an operand that has decisions of its own is not followed.
            match vertex_of(diagram.next(condition, value)).filter(|&next| next != to) {
                Some(next) => {
                    Some(self.proofs.enter(State::default(), next, self.assume_defined).unwrap_or_default())
                }
                None => Some(state),
            }
        };
        diagram.search(wanted, self.states[root].iter().copied(), follow).ok_or_else(|| {
            barriers.sort_by_key(|proof| &proof.vertices);
            barriers.dedup();
            barriers.into_iter().cloned().collect()
        })
    }

    /// The proofs that keep every walk from a block, if they do.
    fn barriers_before(&self, vertex: Vertex) -> Vec<&'a Proof> {
        let (mut found, mut seen, mut pending) = (Vec::new(), EntitySet::new(), vec![vertex]);
        while let Some(vertex) = pending.pop() {
            if self.states[vertex].is_empty() && seen.insert(vertex) {
                found.extend(&self.barriers[vertex]);
                pending.extend(self.blocks.graph.predecessors(vertex));
            }
        }
        found
    }
}
