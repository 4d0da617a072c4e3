//! The runs of blocks that make some decisions in order, whatever they decide in between.

use std::collections::BTreeSet;

use primrose_paths::feasibility::Proof;
use primrose_paths::routes::Edge;
use primrose_paths::{Graph, Vertex};
use primrose_ranges::Assumptions;

const MOST_RUNS: usize = 10_000;
const MOST_STEPS: usize = 100 * MOST_RUNS;

/// Why something cannot be justified.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("no prime path makes these decisions in this order")]
    NoPath,
    #[error("there are over 10,000 ways from the first decision to the last; name one between them too")]
    TooMany,
    #[error("that condition has no branch that a prime path takes")]
    NoBranch,
}

/// A run of blocks that is taken to be impossible on a person's word.
pub fn assumed(vertices: Vec<Vertex>) -> Proof {
    Proof { vertices, assumes: Assumptions::empty() }
}

/// Each simple path or cycle that begins with the first of the edges, ends with the last, and has all in order.
pub fn through(graph: &Graph, edges: &[Edge]) -> Result<Vec<Proof>, Unfit> {
    let (first, mut runs, mut steps) = (edges[0].0, Vec::new(), 0);
    let leading_to =
        |&(branch, _): &Edge| reaching(graph, [branch], |one| edges.iter().all(|edge| edge.0 != one));
    let leading: Vec<_> = edges.iter().map(leading_to).collect();
    // Each with the number of edges that it has taken.
    let mut pending = vec![(vec![first], 0)];
    while let Some((run, done)) = pending.pop() {
        steps += 1;
        if steps > MOST_STEPS || runs.len() > MOST_RUNS {
            return Err(Unfit::TooMany);
        }
        let Some(&(from, to)) = edges.get(done) else {
            runs.push(assumed(run));
            continue;
        };
        let here = run[run.len() - 1];
        for &next in graph.successors(here) {
            let leads_on = if here == from { next == to } else { leading[done].contains(&next) };
            let done = done + usize::from(here == from);
            if leads_on && (!run.contains(&next) || next == first && done == edges.len()) {
                pending.push(([&run[..], &[next]].concat(), done));
            }
        }
    }
    if runs.is_empty() { Err(Unfit::NoPath) } else { Ok(runs) }
}

/// The `goals`, and the vertices that lead to one through those that are `open` alone.
pub fn reaching(
    graph: &Graph,
    goals: impl IntoIterator<Item = Vertex>,
    open: impl Fn(Vertex) -> bool,
) -> BTreeSet<Vertex> {
    let mut pending = Vec::from_iter(goals);
    let mut found = BTreeSet::from_iter(pending.iter().copied());
    while let Some(vertex) = pending.pop() {
        pending.extend(
            graph.predecessors(vertex).iter().filter(|&&before| open(before) && found.insert(before)),
        );
    }
    found
}

/// The vertices that some edges join.
pub fn ends(edges: &BTreeSet<Edge>) -> BTreeSet<Vertex> {
    edges.iter().flat_map(|&(from, to)| [from, to]).collect()
}
