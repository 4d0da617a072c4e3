//! Grows a route one leg at a time. Each leg is a depth-first search that ends when it has covered a path.
//!
//! Legs that end inside the function come first, as many as keep the route readable, and then one to an exit.
//! A leg first dives for the nearest path. Where that needs some other trip round a loop before it, the dive is
//! lost among its own failures, and iterative deepening tries all short ways to a path's start instead.

use std::cmp::Reverse;
use std::collections::VecDeque;

use cranelift_entity::{EntityRef, SecondaryMap};
use primrose_ir::graph::{Dominators, Loops};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ledger::{Ending, Ledger};
use super::{Edge, Task};
use crate::Vertex;
use crate::feasibility::Guide;

/// No leg is begun this many blocks after the end of the first, since somebody has to write the test.
const COMFORTABLE_LENGTH: usize = 12;
/// How far a leg may go beyond the size of the graph, round loops whose trip counts are known.
const LONGEST_LEG: usize = 1024;
/// How often a leg may enter a block, unless a loop will not let it out: once on its way, and twice in a cycle.
const PATIENCE: usize = 3;
/// How many steps a leg may take back, beyond one for each block.
const RETREATS: usize = 64;
/// How far back a new edge keeps the walk from making for another.
const LONGEST_MEMORY: usize = 256;

const FAR: u32 = u32::MAX;
type Distances = SecondaryMap<Vertex, u32>;

#[derive(Clone, Copy)]
enum Goal {
    Path(Ending),
    Exit,
}

#[derive(PartialEq, Eq)]
enum Outcome {
    Reached,
    /// Every way on is contradictory, or goes round in circles.
    DeadEnd,
    GaveUp,
}

/// The steps yet to try from one position, the best last.
struct Fork {
    steps: Vec<Vertex>,
    /// The latest position at which an exit from a loop was contradictory.
    held_in: Option<usize>,
}

/// What one leg steers by.
struct Leg {
    goal: Goal,
    distances: Distances,
    /// The last position at which the path that it covers may start, if it is not a dive.
    horizon: Option<usize>,
    /// Whether the horizon has kept it from some step.
    is_cut_off: bool,
    retreats: usize,
    /// The positions at which it entered each block.
    visits: SecondaryMap<Vertex, Vec<usize>>,
}

pub struct Search<'s, 'a, 'g, 'p> {
    task: Task<'a>,
    ledger: &'s mut Ledger<'a>,
    pub guide: &'s mut Guide<'g, 'p>,
    loops: Loops<Vertex>,
    /// The proofs, by their last step.
    proofs: FxHashMap<Edge, Vec<&'a [Vertex]>>,
    /// The edges that covered paths and earlier routes take.
    taken: FxHashSet<Edge>,
    to_untaken: Distances,
    /// What is left of the task's effort.
    reserve: usize,
}

fn edges(walk: &[Vertex]) -> impl DoubleEndedIterator<Item = Edge> {
    walk.windows(2).map(|pair| (pair[0], pair[1]))
}

impl<'s, 'a, 'g, 'p> Search<'s, 'a, 'g, 'p> {
    pub fn new(task: Task<'a>, ledger: &'s mut Ledger<'a>, guide: &'s mut Guide<'g, 'p>) -> Self {
        let mut proofs = FxHashMap::<_, Vec<_>>::default();
        for proof in task.proofs.list() {
            if let Some(last) = edges(&proof.vertices).next_back() {
                proofs.entry(last).or_default().push(&proof.vertices[..]);
            }
        }
        Self {
            task,
            ledger,
            guide,
            loops: Loops::new(task.graph, &Dominators::new(task.graph)),
            proofs,
            taken: task.covered.iter().flat_map(|path| edges(path)).collect(),
            to_untaken: Distances::new(),
            reserve: task.effort,
        }
    }

    /// A route that covers something that those before it did not.
    pub fn next_route(&mut self) -> Option<Vec<Vertex>> {
        let graph = self.task.graph;
        self.to_untaken =
            self.distances(|from| graph.successors(from).iter().any(|&to| !self.taken.contains(&(from, to))));
        let route = self.route(false).or_else(|| self.route(true));
        route.or_else(|| self.guide.widen().then(|| self.next_route())?)
    }

    /// Only a last resort draws on the reserve.
    fn route(&mut self, is_last_resort: bool) -> Option<Vec<Vertex>> {
        let entry = Vertex::new(0);
        self.guide.start(entry);
        self.ledger.push(entry);

        let mut leg_ends = vec![1];
        while leg_ends.get(1).is_none_or(|first| self.length() < first + COMFORTABLE_LENGTH)
            && self.cover(Ending::Inside, is_last_resort && leg_ends.len() == 1)
        {
            leg_ends.push(self.length());
        }
        // A leg may have led to where every way on is contradictory, and must then be taken back.
        while let Some(end) = leg_ends.pop() {
            self.truncate(end);
            if self.cover(Ending::AtExit, is_last_resort && end == 1) || self.leave() {
                break;
            }
        }
        let route = (self.ledger.gain() > 0).then(|| self.ledger.walk().to_vec());
        self.taken.extend(route.iter().flat_map(|route| edges(route)));
        self.ledger.commit();
        route
    }

    fn length(&self) -> usize {
        self.ledger.walk().len()
    }

    fn last(&self) -> Vertex {
        self.ledger.walk()[self.length() - 1]
    }

    fn truncate(&mut self, length: usize) {
        (length..self.length()).for_each(|_| self.guide.retreat());
        self.ledger.truncate(length);
    }

    /// Takes a step, unless the walk would then be contradictory.
    fn advance(&mut self, next: Vertex) -> bool {
        let walk = self.ledger.walk();
        let mut proofs = self.proofs.get(&(self.last(), next)).into_iter().flatten();
        let possible =
            !proofs.any(|proof| walk.ends_with(&proof[..proof.len() - 1])) && self.guide.advance(next);
        if possible {
            self.ledger.push(next);
        }
        possible
    }

    fn leg(&self, goal: Goal) -> Leg {
        let distances = self.distances(|vertex| match goal {
            Goal::Path(ending) => self.ledger.has_start(vertex, ending),
            Goal::Exit => self.task.graph.successors(vertex).is_empty(),
        });
        let retreats = RETREATS + self.task.graph.vertex_count();
        Leg { goal, distances, horizon: None, is_cut_off: false, retreats, visits: SecondaryMap::new() }
    }

    fn cover(&mut self, ending: Ending, is_last_resort: bool) -> bool {
        let mut leg = self.leg(Goal::Path(ending));
        let allowance = if is_last_resort { self.reserve / 2 } else { leg.retreats };
        if self.seek(&mut leg) == Outcome::Reached {
            return true;
        }
        leg.retreats = allowance;
        let mut depth = 0;
        let outcome = loop {
            (leg.horizon, leg.is_cut_off) = (Some(self.length() + depth), false);
            match self.seek(&mut leg) {
                Outcome::DeadEnd if leg.is_cut_off => depth += 2 + depth / 8,
                outcome => break outcome,
            }
        };
        if is_last_resort {
            self.reserve -= allowance - leg.retreats;
        }
        outcome == Outcome::Reached
    }

    /// Goes to an exit if it can. False if every way there is contradictory.
    fn leave(&mut self) -> bool {
        let mut leg = self.leg(Goal::Exit);
        // In a loop that never ends, the route is as complete as it can be.
        matches!(leg.distances[self.last()], 0 | FAR) || self.seek(&mut leg) != Outcome::DeadEnd
    }

    fn has_reached(&self, goal: Goal) -> bool {
        match goal {
            Goal::Path(ending) => self.ledger.just_covered(ending),
            Goal::Exit => self.task.graph.successors(self.last()).is_empty(),
        }
    }

    /// Extends the walk to the leg's goal, or leaves it as it was.
    fn seek(&mut self, leg: &mut Leg) -> Outcome {
        let (graph, base) = (self.task.graph, self.length());
        leg.visits.clear();
        let mut forks = vec![self.fork(leg, None)];
        while let Some(fork) = forks.last_mut() {
            let (last, length) = (self.last(), self.length());
            if leg.retreats == 0 || length > base + LONGEST_LEG + graph.vertex_count() {
                self.truncate(base);

                return Outcome::GaveUp;
            }
            let Some(next) = fork.steps.pop() else {
                forks.pop();
                leg.visits[last].pop();
                self.truncate(base.max(length - 1));
                leg.retreats -= 1;
                continue;
            };
            let visits = &mut leg.visits[next];
            if leg.horizon.is_none() && visits.len() >= PATIENCE && fork.held_in < visits.last().copied() {
                continue;
            }
            if !self.advance(next) {
                if self.loops.left_by(last, next).is_some() {
                    fork.held_in = Some(length - 1);
                }
                continue;
            }
            if self.has_reached(leg.goal) {
                return Outcome::Reached;
            }
            visits.push(length);

            let held_in = fork.held_in;
            forks.push(self.fork(leg, held_in));
        }
        Outcome::DeadEnd
    }

    fn fork(&mut self, leg: &mut Leg, held_in: Option<usize>) -> Fork {
        let last = self.last();
        // A route makes for one edge that is new, and from there keeps to those that are not.
        let has_strayed =
            edges(self.ledger.walk()).rev().take(LONGEST_MEMORY).any(|edge| !self.taken.contains(&edge));
        let mut steps = Vec::new();
        for &next in self.task.graph.successors(last) {
            let continuations = match leg.goal {
                Goal::Path(ending) => self.ledger.continuations(next, ending),
                Goal::Exit => None,
            };
            let revisits = (leg.visits[next].len() + 1).saturating_sub(PATIENCE);
            let is_taken = self.taken.contains(&(last, next));
            let novelty = match has_strayed {
                true => u32::from(!is_taken),
                false if is_taken => self.to_untaken[next].saturating_add(1),
                false => 0,
            };
            // Finish the path that is furthest on, with as many others as go the same way.
            let aim = match continuations {
                Some(continuations) => (continuations.oldest, Reverse(continuations.starts), 0),
                None if leg.distances[next] == FAR => continue,
                None => (usize::MAX, Reverse(0), leg.distances[next]),
            };
            let start = aim.0.min(self.length() + leg.distances[next] as usize);
            if leg.horizon.is_some_and(|horizon| start > horizon) {
                leg.is_cut_off = true;
                continue;
            }
            steps.push(Reverse((revisits, aim, novelty, next)));
        }
        steps.sort_unstable();
        Fork { steps: steps.into_iter().map(|Reverse((.., next))| next).collect(), held_in }
    }

    /// The number of steps from each vertex to the nearest target.
    fn distances(&self, is_target: impl Fn(Vertex) -> bool) -> Distances {
        let graph = self.task.graph;
        let mut distances = Distances::with_default(FAR);
        let mut pending: VecDeque<_> = graph.vertices().filter(|&vertex| is_target(vertex)).collect();
        pending.iter().for_each(|&target| distances[target] = 0);
        while let Some(vertex) = pending.pop_front() {
            for &before in graph.predecessors(vertex) {
                if distances[before] == FAR {
                    distances[before] = distances[vertex] + 1;
                    pending.push_back(before);
                }
            }
        }
        distances
    }
}
