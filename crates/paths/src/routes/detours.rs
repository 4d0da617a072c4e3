//! Which edges the tests need not take, when some of a function is excluded.
//!
//! Leaving out every path through an excluded block would leave out too much: all paths pass
//! `if (!p) abort();`. So an edge is left out only if each block that matters can still be reached without it, and
//! can still reach an exit.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use cranelift_entity::{EntitySet, SecondaryMap};
use primrose_ir::graph::{Dominators, Loops};

use super::Edge;
use crate::{Graph, Vertex};

/// Whether the tests must take an edge out of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Always,
    /// It leads to excluded code, and is needed if that code has to stay.
    WithTarget,
    /// Its branch is excluded. Where one of several such edges has to stay, it is one that a run has taken.
    Excused {
        taken: bool,
    },
}

const COST_IF_UNTAKEN: u64 = 1 << 32;

/// The edges that can be left out, with all those of the blocks that nothing then leads to.
pub fn detours(
    graph: &Graph,
    matters: impl Fn(Vertex) -> bool,
    need: impl Fn(Edge) -> Need,
) -> BTreeSet<Edge> {
    let loops = Loops::new(graph, &Dominators::new(graph));
    let need = |edge @ (from, to): Edge| {
        let edges = graph.successors(from);
        // The paths that follow a loop start in its body, so a loop that stays keeps a back edge.
        let leaves = |to| loops.left_by(from, to).is_some();
        let goes_round = || edges.len() == 2 && !leaves(to) && edges.iter().copied().any(leaves);
        if edges.len() == 1 || goes_round() { Need::Always } else { need(edge) }
    };
    let cost = |edge| match need(edge) {
        Need::Always => 0,
        Need::Excused { taken: true } => 1,
        Need::Excused { taken: false } | Need::WithTarget => COST_IF_UNTAKEN,
    };
    let starts = || graph.vertices().filter(|&vertex| graph.predecessors(vertex).is_empty());

    let toward_start = cheapest(starts(), |vertex| graph.successors(vertex), cost);
    let mut kept = BTreeSet::new();
    for mut vertex in graph.vertices().filter(|&vertex| matters(vertex)) {
        while let Some(before) = toward_start[vertex].filter(|&before| kept.insert((before, vertex))) {
            vertex = before;
        }
    }

    let exits = graph.vertices().filter(|&vertex| graph.successors(vertex).is_empty() && matters(vertex));
    let cost_backwards = |(to, from)| if kept.contains(&(from, to)) { 0 } else { cost((from, to)) };
    let toward_exit = cheapest(exits, |vertex| graph.predecessors(vertex), cost_backwards);
    let (mut reached, mut pending) = (EntitySet::new(), starts().collect::<Vec<_>>());
    while let Some(from) = pending.pop() {
        if reached.insert(from) {
            let all = graph.successors(from).iter().copied();
            let stays = |&to: &Vertex| {
                toward_exit[from] == Some(to)
                    || kept.contains(&(from, to))
                    || need((from, to)) == Need::Always
            };
            let mut onward: Vec<_> = all.clone().filter(stays).collect();
            if onward.is_empty() {
                onward.extend(all.min_by_key(|&to| cost((from, to))));
            }
            kept.extend(onward.iter().map(|&to| (from, to)));
            pending.extend(onward);
        }
    }

    let is_left_out = |&(from, to): &Edge| {
        !reached.contains(from)
            || !(kept.contains(&(from, to)) || need((from, to)) == Need::WithTarget && reached.contains(to))
    };
    graph
        .vertices()
        .flat_map(|from| graph.successors(from).iter().map(move |&to| (from, to)))
        .filter(is_left_out)
        .collect()
}

/// Dijkstra's search: for each vertex, the one before it on a cheapest path from the origins.
fn cheapest<'g>(
    origins: impl Iterator<Item = Vertex>,
    neighbours: impl Fn(Vertex) -> &'g [Vertex],
    cost: impl Fn(Edge) -> u64,
) -> SecondaryMap<Vertex, Option<Vertex>> {
    let (mut before, mut settled) = (SecondaryMap::new(), EntitySet::new());
    let mut pending: BinaryHeap<_> = origins.map(|origin| Reverse((0, None, origin))).collect();
    while let Some(Reverse((total, from, vertex))) = pending.pop() {
        if settled.insert(vertex) {
            before[vertex] = from;
            let onward = neighbours(vertex).iter();
            pending.extend(onward.map(|&next| Reverse((total + cost((vertex, next)), Some(vertex), next))));
        }
    }
    before
}
