//! Proofs by the bit-precise solver, for the paths that intervals leave.

use primrose_ir::{Block, Edge};
use primrose_ranges::{Assumptions, Solver, World};

use super::search::Candidates;
use super::{Effort, Proof, Prover};
use crate::{PrimePaths, Vertex};

/// The work that the solver may do in searching one function, for each step of the effort.
const WORK_PER_STEP: u64 = 16;

impl<'a> Prover<'a> {
    /// The block that a run starts in, and its edges.
    pub(super) fn edges_of(&self, run: &[Vertex]) -> Option<(Block, Vec<Edge>)> {
        let steps = run.windows(2).map(|pair| self.step(pair[0], pair[1])).collect::<Option<Vec<_>>>()?;
        Some((self.first_block(*run.first()?)?, steps.concat()))
    }

    pub(super) fn bits(&mut self) -> Option<&mut Solver<'a>> {
        self.bits.get_or_insert_with(|| self.unit.solver(self.func)).as_mut()
    }

    fn prove_precisely(&mut self, run: &[Vertex]) -> Option<Proof> {
        let (start, edges) = self.edges_of(run)?;
        Some(Proof { vertices: run.to_vec(), assumes: self.bits()?.prove(start, &edges)? })
    }

    /// A proof against one path by every means, whatever effort the search had.
    pub fn check(&mut self, path: &[Vertex]) -> Option<Proof> {
        let by_intervals = path.first().and_then(|_| self.refute(path));
        let by_intervals =
            by_intervals.map(|found| Proof { vertices: path.to_vec(), assumes: found.assumes });
        by_intervals.or_else(|| self.prove_precisely(path))
    }

    /// Follows the paths that hold no proof yet, as far as the effort goes.
    pub(super) fn explore_precisely(
        &mut self,
        paths: &PrimePaths,
        effort: Effort,
        candidates: &mut Candidates,
    ) {
        let budget = effort.steps.saturating_mul(WORK_PER_STEP);
        let Some(mut scout) = self.unit.solver(self.func) else { return };
        for &root in paths.roots() {
            let mut run = vec![paths.vertex(root)];
            let Some(start) = self.first_block(run[0]) else { continue };
            // For each vertex of the run: its children that are left, and how many edges lead to it.
            let mut stack = vec![(paths.children(root).iter(), 0)];
            let mut has_started = false;
            while let Some((rest, depth)) = stack.last_mut() {
                let judged = self.bits.iter().flatten().map(Solver::work).sum::<u64>();
                if scout.work() + judged > budget {
                    return;
                }
                let Some(&child) = rest.next() else {
                    stack.pop();
                    run.pop();
                    continue;
                };
                let next = paths.vertex(child);
                let edges =
                    self.step(run[run.len() - 1], next).filter(|_| !candidates.has(&run, next, false));
                let Some(edges) = edges else { continue };
                if !std::mem::replace(&mut has_started, true) {
                    scout.start(start, World::assuming(Assumptions::all()));
                }
                scout.truncate(*depth);
                run.push(next);
                let Err(first) = edges.iter().try_for_each(|&edge| scout.push(edge)) else {
                    stack.push((paths.children(child).iter(), scout.length()));
                    continue;
                };
                let first = stack.partition_point(|&(_, depth)| depth <= first) - 1;
                let tail = (first > 0).then(|| self.prove_precisely(&run[first..])).flatten();
                tail.or_else(|| self.prove_precisely(&run))
                    .into_iter()
                    .for_each(|proof| candidates.add(proof));
                run.pop();
            }
        }
    }
}
