//! Dead code: the branches that the proofs leave no way to take, and the lines that only those lead to.

use std::collections::BTreeSet;

use primrose_coverage::record::{Choice, Line};
use primrose_paths::feasibility::Proof;
use primrose_paths::routes::Edge;
use primrose_paths::{Family, Vertex};
use rayon::prelude::*;

use super::justified::Branching;
use super::routes::edges;
use super::{Findings, Judged};
use crate::paths::scope::Mark;
use crate::paths::scope::exclusion::{exit_of, is_excluded_exit};

/// An edge from code that can run, which no run can take.
pub struct Dead<'a> {
    pub function: &'a Judged<'a>,
    pub edge: Edge,
    /// The lines that cannot run for that, or for that and other dead edges.
    pub lines: BTreeSet<Line>,
    /// Every way to the edge holds one of these, or another proof before it.
    pub proofs: Vec<&'a Proof>,
    pub is_justified: bool,
}

impl<'a> Findings<'a> {
    /// In the order of the source.
    pub fn dead_code(&'a self) -> Vec<Dead<'a>> {
        self.functions.par_iter().flat_map_iter(|function| self.dead_in(function)).collect()
    }

    fn dead_in(&self, function: &'a Judged<'a>) -> Vec<Dead<'a>> {
        let (family, assume_defined) = (Family::Ordinary, self.options.assume_defined);
        let (blocks, proofs) = (&function.model.blocks[family], &function.feasibility[family].proofs);
        if proofs.list().is_empty() {
            return Vec::new();
        }
        let (graph, record) = (&blocks.graph, function.record());
        let mut possible = proofs.possible_edges(graph, assume_defined);
        // Control may also come to a block by a way that is on no path, and then go anywhere.
        let flow = &function.model.flow;
        let arrivals =
            flow.segments().flat_map(|segment| flow.exits(segment)).filter(|exit| !family.allows(exit));
        let arrivals: BTreeSet<_> = arrivals.filter_map(|exit| blocks.vertex_of(exit.to)).collect();
        let (mut pending, mut seen) = (Vec::from_iter(arrivals.iter().copied()), arrivals.clone());
        while let Some(from) = pending.pop() {
            possible.extend(graph.successors(from).iter().map(|&to| (from, to)));
            pending.extend(graph.successors(from).iter().filter(|&&to| seen.insert(to)));
        }
        // A run that ends within a path withdraws no proof, but still shows that code is alive.
        let is_alive = |edge: Edge| possible.contains(&edge) || function.took(family, edge);
        let can_run = |vertex: Vertex| {
            let before = graph.predecessors(vertex);
            before.is_empty()
                || arrivals.contains(&vertex)
                || before.iter().any(|&from| is_alive((from, vertex)))
                || function.coverage.entered.contains(&blocks.segments(vertex)[0])
        };
        let lines_of =
            |vertex| blocks.segments(vertex).iter().flat_map(|&segment| &record.segment(segment).lines);
        let is_first_dead = |&edge: &Edge| {
            let is_proved_alive = graph.predecessors(edge.0).is_empty()
                || graph.predecessors(edge.0).iter().any(|&from| possible.contains(&(from, edge.0)));
            is_proved_alive && !is_alive(edge)
        };
        let mut dead: Vec<_> = edges(graph).filter(is_first_dead).collect();
        if dead.is_empty() {
            return Vec::new();
        }
        dead.sort_by_key(|&edge| record.segment(exit_of(function, family, edge).0).lines.last());
        let live: BTreeSet<_> =
            graph.vertices().filter(|&vertex| can_run(vertex)).flat_map(lines_of).collect();
        let describe = |edge @ (from, to): Edge| {
            let (mut pending, mut beyond) = (vec![to], BTreeSet::new());
            while let Some(vertex) = pending.pop() {
                if !can_run(vertex) && beyond.insert(vertex) {
                    pending.extend(graph.successors(vertex));
                }
            }
            let counts = |line: &&Line| {
                !live.contains(line) && !self.sources.mark(function, **line).contains(Mark::LINE)
            };
            let lines: BTreeSet<_> = beyond.into_iter().flat_map(lines_of).filter(counts).copied().collect();
            let (segment, exit) = exit_of(function, family, edge);
            // A `switch` with a case for each value still has an edge for the `default` that nobody wrote.
            let is_written = |own: Branching| {
                !can_run(to) || !matches!(own.choice, Choice::Case(labels) if labels == "default")
            };
            let is_branch = function.branching(edge).is_some_and(is_written)
                && function.model.flow.exits(segment)[exit].is_normal()
                && !is_excluded_exit(function, segment, exit, &self.sources);
            let applies = |proof: &&Proof| {
                proof.vertices.ends_with(&[from, to]) && (assume_defined || proof.is_outright())
            };
            (is_branch || !lines.is_empty()).then(|| Dead {
                function,
                edge,
                lines,
                proofs: proofs.list().iter().filter(applies).collect(),
                is_justified: function.excused.edges.contains(&edge),
            })
        };
        dead.into_iter().filter_map(describe).collect()
    }
}
