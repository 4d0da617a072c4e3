//! Looks for contradictory runs, and cuts each down to the shortest that is contradictory by itself.
//!
//! Where a function's paths are few, the search walks the tree of them all, so a shared prefix is followed
//! once. Otherwise it walks every run of a few blocks from each vertex, as far as an equal share of the
//! effort goes. Most contradictions are that short.

use cranelift_entity::{EntitySet, SecondaryMap};
use primrose_ranges::Assumptions;
use rustc_hash::FxHashMap;

use super::{Proof, Proofs, Prover};
use crate::{Graph, PrimePaths, Vertex};

/// How many steps the search of one function may take. Less finds fewer proofs, and never a wrong one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effort(pub u64);

impl Effort {
    pub const DEFAULT: Self = Self(30_000);
}

/// A function with no more paths than this has them all followed, unless that takes many times the effort.
const FEW_PATHS: u32 = 2000;
const FEW_PATHS_BONUS: u64 = 16;

/// The steps that each vertex of a huge function gets, whatever its share.
const LEAST_SHARE: u64 = 16;
const LONGEST_WINDOW: usize = 48;

/// A run that is contradictory as a whole, and what the engine said of it.
struct Lead {
    run: Vec<Vertex>,
    first: usize,
    assumes: Assumptions,
}

/// The proofs so far, by their last step.
#[derive(Default)]
struct Known(FxHashMap<[Vertex; 2], Vec<Proof>>);

impl Known {
    fn last_step(run: &[Vertex]) -> [Vertex; 2] {
        [run[run.len() - 2], run[run.len() - 1]]
    }

    fn ends(&self, run: &[Vertex], outright: bool) -> bool {
        let mut proofs = self.0.get(&Self::last_step(run)).into_iter().flatten();
        proofs.any(|proof| (proof.is_outright() || !outright) && run.ends_with(&proof.vertices))
    }
}

impl Prover<'_> {
    /// Finds proofs against `paths`, which are those of this prover's graph.
    pub fn search(&mut self, paths: &PrimePaths, effort: Effort) -> Proofs {
        let mut leads = Vec::new();
        let bonus = if *paths.total() <= FEW_PATHS.into() { FEW_PATHS_BONUS } else { 1 };
        if tree_size(paths) <= effort.0.saturating_mul(bonus) {
            for &root in paths.roots() {
                self.explore(
                    root,
                    usize::MAX,
                    |node| paths.vertex(node),
                    |node| paths.children(node),
                    &mut leads,
                );
            }
        } else {
            let graph = self.graph;
            let windows = windows(graph, LEAST_SHARE.max(effort.0 / graph.vertex_count() as u64));
            for vertex in graph.vertices() {
                self.explore(
                    vertex,
                    windows[vertex],
                    |vertex| vertex,
                    |vertex| graph.successors(vertex),
                    &mut leads,
                );
            }
        }

        // Short ones first, since they may make the long ones needless.
        leads.sort_by_key(|lead| lead.run.len() - lead.first);
        let mut known = Known::default();
        for lead in leads {
            if !known.ends(&lead.run, lead.assumes.is_empty()) {
                let proof = self.shorten(lead);
                known.0.entry(Known::last_step(&proof.vertices)).or_default().push(proof);
            }
        }
        Proofs::affordable(known.0.into_values().flatten().collect(), paths)
    }

    /// Follows each simple path or cycle of up to `steps` steps in the tree below `root`.
    fn explore<'t, N: Copy + 't>(
        &mut self,
        root: N,
        steps: usize,
        vertex: impl Fn(N) -> Vertex,
        children: impl Fn(N) -> &'t [N],
        leads: &mut Vec<Lead>,
    ) {
        let origin = vertex(root);
        self.start(origin);
        let mut on_run = EntitySet::new();
        let mut stack = vec![children(root).iter()];
        while let Some(rest) = stack.last_mut() {
            let Some(&child) = rest.next() else {
                stack.pop();
                on_run.remove(self.run[self.run.len() - 1]);
                self.retreat();
                continue;
            };
            let next = vertex(child);
            let Some(route) = self.route(next).filter(|_| !on_run.contains(next)) else { continue };
            let found = self.extend(&route, next);
            leads.extend(found.map(|found| Lead {
                run: self.run.clone(),
                first: found.first,
                assumes: found.assumes,
            }));
            // Past a contradiction that assumes something there may still be an outright one.
            if next == origin || stack.len() >= steps || found.is_some_and(|found| found.assumes.is_empty()) {
                self.retreat();
            } else {
                on_run.insert(next);
                stack.push(children(child).iter());
            }
        }
    }

    /// Drops vertices from the front of a run. The engine's word on where the contradiction starts is only a
    /// hint: what is kept has been refuted with nothing before it.
    fn shorten(&mut self, Lead { run, first: hint, mut assumes }: Lead) -> Proof {
        let last = run.len() - 2;
        let mut start = 0;
        let mut attempt = |from: usize, start: &mut usize| {
            let found =
                self.refute(&run[from..]).filter(|found| found.assumes.is_empty() || !assumes.is_empty());
            found.inspect(|found| (*start, assumes) = (from, found.assumes)).is_some()
        };
        if last > 0 && !attempt(last, &mut start) {
            // A start beyond the hint works where a test that dominates the run says the same.
            let mut beyond = hint + 1;
            while beyond < last && attempt(beyond, &mut start) {
                beyond += 1;
            }
            if start == 0 {
                (1..=hint.min(last - 1)).rev().any(|from| attempt(from, &mut start));
            }
        }
        Proof { vertices: run[start..].to_vec(), assumes }
    }
}

/// The number of distinct prefixes of the paths, at most `u64::MAX`.
pub(super) fn tree_size(paths: &PrimePaths) -> u64 {
    let mut sizes = SecondaryMap::<_, u64>::with_capacity(paths.nodes().len());
    for node in paths.nodes() {
        sizes[node] = paths.children(node).iter().fold(1, |sum, &child| sizes[child].saturating_add(sum));
    }
    paths.roots().iter().fold(0, |sum, &root| sizes[root].saturating_add(sum))
}

/// For each vertex, the most steps for which all the walks from it come to no more than `share` steps.
fn windows(graph: &Graph, share: u64) -> SecondaryMap<Vertex, usize> {
    let mut windows = SecondaryMap::with_default(1);
    let mut costs = SecondaryMap::<Vertex, u64>::new();
    for steps in 1..=LONGEST_WINDOW {
        let shorter = costs.clone();
        for vertex in graph.vertices() {
            costs[vertex] = graph
                .successors(vertex)
                .iter()
                .fold(0, |sum: u64, &next| sum.saturating_add(shorter[next]).saturating_add(1));
            if costs[vertex] <= share {
                windows[vertex] = steps;
            }
        }
    }
    windows
}
