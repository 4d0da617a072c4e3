//! Looks for contradictory runs, and cuts each down to the part that is contradictory by itself.
//!
//! Where a function's paths are few, the search walks the tree of them all, so a shared prefix is followed
//! once. Otherwise it walks every run of a few blocks from each edge into a join, as far as an equal share of
//! the effort goes. Most contradictions are that short. Last, the bit-precise solver may follow what is left of the few.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::prover::Found;
use super::{Proof, Proofs, Prover};
use crate::{Graph, PrimePaths, Vertex};

/// How hard one function is searched. Less finds fewer proofs, and never a wrong one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effort {
    pub steps: u64,
    /// Whether the bit-precise solver follows the paths that intervals leave. It takes several times as long.
    pub uses_solver: bool,
}

impl Effort {
    pub const DEFAULT: Self = Self { steps: 8_000, uses_solver: false };
}

/// A function with no more paths than this has them all followed, unless that takes many times the effort.
const FEW_PATHS: u32 = 2000;
const FEW_PATHS_BONUS: u64 = 64;

/// The steps that each start in a huge function gets, whatever its share.
const LEAST_SHARE: u64 = 32;
const LONGEST_WINDOW: usize = 48;

#[derive(Default)]
pub(super) struct Candidates {
    /// The proofs so far, by their last step.
    proofs: FxHashMap<[Vertex; 2], Vec<Proof>>,
    /// Contradictory runs whose first vertices seem to play no part.
    leads: Vec<(Vec<Vertex>, Found)>,
}

impl Candidates {
    pub fn add(&mut self, proof: Proof) {
        let step = *proof.vertices.last_chunk().expect("a proof has a step");
        self.proofs.entry(step).or_default().push(proof);
    }

    /// Whether a proof ends with the step from `run` to `next`.
    pub fn has(&self, run: &[Vertex], next: Vertex, outright: bool) -> bool {
        let mut proofs = self.proofs.get(&[run[run.len() - 1], next]).into_iter().flatten();
        proofs.any(|proof| {
            (proof.is_outright() || !outright) && run.ends_with(&proof.vertices[..proof.vertices.len() - 1])
        })
    }
}

impl Prover<'_> {
    /// Finds proofs against `paths`, which are those of this prover's graph.
    pub fn search(&mut self, paths: &PrimePaths, effort: Effort) -> Proofs {
        let mut candidates = Candidates::default();
        let bonus = if *paths.total() <= FEW_PATHS.into() { FEW_PATHS_BONUS } else { 1 };
        // Windows would take this many steps anyway, and each has its dominators to run first.
        let least = LEAST_SHARE * self.graph.vertex_count() as u64;
        if paths.prefix_count() <= effort.steps.saturating_mul(bonus).max(least) {
            for &root in paths.roots() {
                let (vertex, children) = (|node| paths.vertex(node), |node| paths.children(node));
                self.explore(vertex(root), children(root), usize::MAX, vertex, children, &mut candidates);
            }
        } else {
            self.explore_windows(effort, &mut candidates);
        }

        // In this order the engine keeps what neighbours share.
        let mut leads = std::mem::take(&mut candidates.leads);
        leads.sort_by(|(a, in_a), (b, in_b)| a[in_a.first..].cmp(&b[in_b.first..]));
        for (run, found) in leads {
            let outright = found.assumes.is_empty();
            if !candidates.has(&run[..run.len() - 1], run[run.len() - 1], outright) {
                // The engine's word on where it starts is a hint: what is kept has been refuted alone.
                let part = &run[found.first..];
                candidates.add(
                    match self.refute(part).filter(|again| again.assumes.is_empty() || !outright) {
                        Some(again) => Proof { vertices: part.to_vec(), assumes: again.assumes },
                        None => Proof { vertices: run, assumes: found.assumes },
                    },
                );
            }
        }
        if effort.uses_solver && (2_u32.into()..=FEW_PATHS.into()).contains(paths.total()) {
            self.explore_precisely(paths, effort, &mut candidates);
        }
        Proofs::affordable(candidates.proofs.into_values().flatten().collect(), paths)
    }

    fn explore_windows(&mut self, effort: Effort, candidates: &mut Candidates) {
        let graph = self.graph;
        // The engine knows the tests that dominate a start, so a run need not begin before its first join.
        let is_join = |vertex: Vertex| graph.predecessors(vertex).len() > 1;
        let starts: usize = graph
            .vertices()
            .filter(|&vertex| is_join(vertex))
            .map(|join| graph.predecessors(join).len())
            .sum();
        let windows = windows(graph, LEAST_SHARE.max(effort.steps / starts.max(1) as u64));
        // Later vertices go first, so that their proofs cut short the runs that lead to them.
        for vertex in graph.vertices().rev() {
            for next in graph.successors(vertex) {
                let steps = if is_join(*next) { 1 + windows[*next] } else { 1 };
                self.explore(
                    vertex,
                    std::slice::from_ref(next),
                    steps,
                    |vertex| vertex,
                    |vertex| graph.successors(vertex),
                    candidates,
                );
            }
        }
    }

    /// Follows each simple path or cycle of up to `steps` steps from `origin` into the trees below `firsts`.
    fn explore<'t, N: Copy + 't>(
        &mut self,
        origin: Vertex,
        firsts: &'t [N],
        steps: usize,
        vertex: impl Fn(N) -> Vertex,
        children: impl Fn(N) -> &'t [N],
        candidates: &mut Candidates,
    ) {
        self.start(origin);
        let mut on_run = EntitySet::new();
        let mut stack = vec![firsts.iter()];
        while let Some(rest) = stack.last_mut() {
            let Some(&child) = rest.next() else {
                stack.pop();
                on_run.remove(self.run[self.run.len() - 1]);
                self.retreat();
                continue;
            };
            let next = vertex(child);
            if on_run.contains(next) || candidates.has(&self.run, next, true) {
                continue;
            }
            let Some(route) = self.route(next) else { continue };
            let found = self.extend(&route, next);
            match found {
                Some(Found { first: 0, assumes }) => {
                    candidates.add(Proof { vertices: self.run.clone(), assumes })
                }
                Some(found) => candidates.leads.push((self.run.clone(), found)),
                None => {}
            }
            // Past a contradiction that assumes something there may still be an outright one.
            if next == origin || stack.len() >= steps || found.is_some_and(|found| found.assumes.is_empty()) {
                self.retreat();
            } else {
                on_run.insert(next);
                stack.push(children(child).iter());
            }
        }
    }
}

/// For each vertex, the most steps for which all the walks from it come to no more than `share` steps.
fn windows(graph: &Graph, share: u64) -> SecondaryMap<Vertex, usize> {
    let mut windows = SecondaryMap::new();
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
