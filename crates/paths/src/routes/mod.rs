//! What to test next: walks from a function's entry to an exit that cover untested prime paths.
//!
//! The best set of routes is a set cover, so they are found greedily. The [`ledger`] matches a growing walk
//! against the DAG of paths, which are never listed, and the [`search`] steers the walk to where some are left,
//! while the provers veto each step that cannot follow those before it. The routes are then ranked by [`merit`].

mod detours;
mod ledger;
mod merit;
mod search;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub use self::detours::{Need, detours};
use self::ledger::Ledger;
pub use self::merit::Merit;
use self::merit::Precedents;
use self::search::Search;
use crate::feasibility::{Guide, Proofs};
use crate::{Graph, PrimePaths, Vertex};

/// An edge of a [`Graph`].
pub type Edge = (Vertex, Vertex);

/// A few more routes are found than are asked for, since a later one may be the better.
const SPARE_ROUTES: usize = 4;
/// How many walks in a row may turn out to be contradictory before the search ends.
const MOST_FAILURES: usize = 16;

/// What is left to test of one function.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// The edges that a route may take. It starts at vertex 0, and an exit is a vertex with no successor.
    pub graph: &'a Graph,
    /// The paths that count. Leaving out those that `proofs` rule out saves the search from trying them.
    pub paths: &'a PrimePaths,
    pub covered: &'a [&'a [Vertex]],
    /// No route contains one of these.
    pub proofs: &'a Proofs,
    /// How many more steps the search may take back, once the routes that are easy to find have run out.
    pub effort: usize,
    /// Whether a test must go by way of the function's callers, which may never give it what a route needs.
    pub is_private: bool,
    /// Whether the user has turned a walk down.
    pub is_rejected: &'a dyn Fn(&[Vertex]) -> bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// From the entry. They stop short of an exit only if none could be reached, as after a very long loop.
    pub vertices: Vec<Vertex>,
    /// How many paths it covers that neither the tests nor the routes before it do.
    pub gain: usize,
    pub merit: Merit,
}

/// Up to `count` routes, the best first.
pub fn plan(task: Task, guide: &mut Guide, count: usize) -> Vec<Route> {
    let mut ledger = Ledger::new(task);
    guide.steer();
    let (mut search, precedents) = (Search::new(task, &mut ledger, guide), Precedents::new(task.covered));
    let (mut walks, mut failures) = (Vec::new(), 0);
    while walks.len() < count.saturating_add(SPARE_ROUTES)
        && failures < MOST_FAILURES
        && !search.guide.is_spent()
    {
        let Some(walk) = search.next_route() else { break };
        // The solver may have stopped steering, so each walk is checked whole.
        match search.guide.witness(&walk) {
            _ if (task.is_rejected)(&walk) => {}
            Some(witness) => {
                walks.push((precedents.cost(task, &walk, &witness), walk));
                failures = 0;
            }
            None => failures += 1,
        }
    }
    ledger.forget_routes();
    ranked(walks, &mut ledger, count)
}

/// A walk's merit only falls as others are chosen, so one that still leads when weighed again is the best.
fn ranked(walks: Vec<(u64, Vec<Vertex>)>, ledger: &mut Ledger, count: usize) -> Vec<Route> {
    let mut waiting: BinaryHeap<_> =
        walks.into_iter().enumerate().map(|(order, walk)| (Merit::UNWEIGHED, Reverse(order), walk)).collect();
    let mut routes = Vec::new();
    while let Some((_, order, (cost, vertices))) = waiting.pop().filter(|_| routes.len() < count) {
        vertices.iter().for_each(|&vertex| ledger.push(vertex));
        let gain = ledger.gain();
        let merit = Merit::new(gain, cost);
        if waiting.peek().is_some_and(|&(rival, rival_order, _)| (rival, rival_order) > (merit, order)) {
            ledger.truncate(0);
            waiting.push((merit, order, (cost, vertices)));
        } else {
            ledger.commit();
            routes.extend((gain > 0).then_some(Route { vertices, gain, merit }));
        }
    }
    routes
}
