//! How good a suggestion a route is: what it gains, against how hard it is likely to be to make a test take it.

use primrose_ranges::Witness;
use rustc_hash::FxHashMap;

use super::{Edge, Task};
use crate::{Graph, Vertex};

/// What writing any test costs, and each departure from what tests have run, where a decision costs 1.
const BASE_COST: u64 = 8;
const DEPARTURE_COST: u64 = 3;
/// A test that ends its process is harder to write.
const ABORT_COST: u64 = 24;
/// What it counts for that a test cannot call the function itself.
const PRIVATE_DOUBTS: u64 = 3;
/// How many covered paths are remembered for each edge.
const MOST_OCCURRENCES: usize = 64;

/// The greater is the better. The gain counts by its square root, so one long route does not beat several easy ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Merit(u64);

impl Merit {
    pub(super) const UNWEIGHED: Self = Self(u64::MAX);

    pub(super) fn new(gain: usize, cost: u64) -> Self {
        Self(((gain as u128) << 48).isqrt() as u64 / cost)
    }
}

/// For each edge, what follows it in the covered paths that take it.
pub(super) struct Precedents<'a>(FxHashMap<Edge, Vec<&'a [Vertex]>>);

impl<'a> Precedents<'a> {
    pub fn new(covered: &[&'a [Vertex]]) -> Self {
        let mut rests = FxHashMap::<_, Vec<_>>::default();
        for path in covered {
            for (position, pair) in path.windows(2).enumerate() {
                let known = rests.entry((pair[0], pair[1])).or_default();
                known.extend((known.len() < MOST_OCCURRENCES).then_some(&path[position + 2..]));
            }
        }
        Self(rests)
    }

    /// How often a walk makes a decision that no covered path makes after the same ones.
    fn departures(&self, graph: &Graph, mut walk: &[Vertex]) -> u64 {
        let mut departures = 0;
        while let [from, to, rest @ ..] = walk {
            let shared = |known: &&[Vertex]| known.iter().zip(rest).take_while(|(a, b)| a == b).count();
            walk =
                &walk[1 + self.0.get(&(*from, *to)).into_iter().flatten().map(shared).max().unwrap_or(0)..];
            departures += u64::from(walk.len() > 1 && graph.successors(walk[0]).len() > 1);
        }
        departures
    }

    /// A decision that the function's inputs are not known to settle may be impossible, so each multiplies the cost.
    pub fn cost(&self, task: Task, walk: &[Vertex], witness: &Witness) -> u64 {
        let graph = task.graph;
        let decisions = walk.iter().filter(|&&vertex| graph.successors(vertex).len() > 1).count() as u64;
        let ending = if witness.returns { 0 } else { ABORT_COST };
        let work = BASE_COST + decisions + DEPARTURE_COST * self.departures(graph, walk) + ending;
        work * (1 + witness.doubts as u64 + if task.is_private { PRIVATE_DOUBTS } else { 0 })
    }
}
