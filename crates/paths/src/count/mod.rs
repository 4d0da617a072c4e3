//! Counting without listing: a search from each vertex, memoised on all that the rest of a path depends on.
//!
//! That is the vertex, the unvisited vertices that it still reaches, and what the path owes its first vertex.
//! No path returns to a strongly connected component that it has left, so the set is only ever of one
//! component, and a graph with no cycles takes linear time.

mod component;

use std::rc::Rc;

use cranelift_entity::EntityRef;
use primrose_ir::graph::Sccs;
use rustc_hash::FxHashMap;

use self::component::{Component, Sweep, has, remove};
use crate::{Graph, Node, PrimePaths, Vertex};

/// How much work a count may take, in edges looked at. It bounds the memory too, at under a byte a unit.
#[derive(Clone, Copy, Debug)]
pub struct Budget(pub u64);

impl Budget {
    /// About a second.
    pub const DEFAULT: Self = Self(400_000_000);
}

/// What a state costs beyond its set, and what each word that stays in memory costs.
const STATE_COST: u64 = 160;
const WORD_COST: u64 = 8;

impl PrimePaths {
    pub fn of(graph: &Graph, budget: Budget) -> Self {
        Self::through(graph, |_| true, budget)
    }

    /// Those prime paths that have a `wanted` vertex.
    pub fn through(graph: &Graph, wanted: impl Fn(Vertex) -> bool, budget: Budget) -> Self {
        let mut search = Search::new(graph, graph.vertices().map(wanted).collect(), budget);
        if search.wanted.contains(&true) {
            for first in graph.vertices() {
                if let Some(root) = search.start(first).and_then(|state| search.explore(state)) {
                    search.paths.add_root(root);
                }
            }
        }
        search.paths
    }
}

/// What a path still owes its first vertex. One that is no cycle must hold all that vertex's predecessors.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Obligation {
    /// They are all behind us.
    Met,
    /// Each is behind us, here or within reach, so the path may close or not.
    Open(Vertex),
    /// One is out of reach, so only a cycle will do.
    MustClose(Vertex),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    vertex: Vertex,
    obligation: Obligation,
    has_wanted: bool,
    /// The vertices of this component that a path can still go to, as bits by `Search::position`.
    ahead: Rc<[u64]>,
}

struct Frame {
    state: State,
    next_successor: usize,
    children: Vec<Node>,
}

struct Search<'a> {
    graph: &'a Graph,
    wanted: Vec<bool>,
    sccs: Sccs<Vertex>,
    /// Each vertex's place within its component.
    position: Vec<u32>,
    components: Vec<Component>,
    /// `None` for a state from which no path is prime.
    memo: FxHashMap<State, Option<Node>>,
    sweep: Sweep,
    paths: PrimePaths,
    budget: u64,
}

impl<'a> Search<'a> {
    fn new(graph: &'a Graph, wanted: Vec<bool>, budget: Budget) -> Self {
        let sccs = Sccs::new(graph);
        let mut position = vec![0; graph.vertex_count()];
        let mut sizes = vec![0; sccs.count()];
        for vertex in graph.vertices() {
            position[vertex.index()] = sizes[sccs.component_of(vertex)];
            sizes[sccs.component_of(vertex)] += 1;
        }
        let mut components: Vec<_> = sizes.into_iter().map(Component::new).collect();
        for from in graph.vertices() {
            let own = sccs.component_of(from);
            for to in graph.successors(from).iter().filter(|&&to| sccs.component_of(to) == own) {
                components[own].add_edge(position[from.index()], position[to.index()]);
            }
        }
        let (memo, sweep, paths) = (FxHashMap::default(), Sweep::default(), PrimePaths::empty());
        Self { graph, wanted, sccs, position, components, memo, sweep, paths, budget: budget.0 }
    }

    fn together(&self, one: Vertex, other: Vertex) -> bool {
        self.sccs.component_of(one) == self.sccs.component_of(other)
    }

    fn is_ahead(&self, state: &State, vertex: Vertex) -> bool {
        self.together(state.vertex, vertex) && has(&state.ahead, self.position[vertex.index()])
    }

    fn spend(&mut self, work: u64) {
        self.budget = self.budget.saturating_sub(work);
    }

    /// Whether there is budget to go on. The count is exact only if this never says no.
    fn may_go_on(&mut self) -> bool {
        self.paths.exact &= self.budget > 0;
        self.budget > 0
    }

    fn start(&mut self, first: Vertex) -> Option<State> {
        let before = self.graph.predecessors(first);
        let obligation = match before.iter().filter(|&&vertex| self.together(vertex, first)).count() {
            _ if before.is_empty() => Obligation::Met,
            0 => return None,
            inside if inside == before.len() => Obligation::Open(first),
            _ => Obligation::MustClose(first),
        };
        self.may_go_on().then(|| self.enter_component(first, obligation, false))
    }

    fn enter_component(&self, vertex: Vertex, obligation: Obligation, has_wanted: bool) -> State {
        let size = self.components[self.sccs.component_of(vertex)].size();
        let word = |index: usize| u64::MAX >> (64 * (index + 1)).saturating_sub(size);
        let mut ahead: Vec<u64> = (0..size.div_ceil(64)).map(word).collect();
        remove(&mut ahead, self.position[vertex.index()]);
        State {
            vertex,
            obligation,
            has_wanted: has_wanted || self.wanted[vertex.index()],
            ahead: ahead.into(),
        }
    }

    /// The state after the edge to `next`, unless no prime path that is still open goes that way.
    fn follow(&mut self, state: &State, next: Vertex) -> Option<State> {
        if !self.together(state.vertex, next) {
            let is_met = match state.obligation {
                Obligation::Met => true,
                Obligation::Open(first) => {
                    !self.graph.predecessors(first).iter().any(|&vertex| self.is_ahead(state, vertex))
                }
                Obligation::MustClose(_) => false,
            };
            return is_met.then(|| self.enter_component(next, Obligation::Met, state.has_wanted));
        }
        if !self.is_ahead(state, next) {
            return None;
        }
        let has_wanted = state.has_wanted || self.wanted[next.index()];
        let mut after =
            State { vertex: next, obligation: state.obligation, has_wanted, ahead: self.reach(state, next) };
        if let Obligation::Open(first) | Obligation::MustClose(first) = state.obligation {
            let (mut can_close, mut lost_one) = (false, matches!(state.obligation, Obligation::MustClose(_)));
            for &before in self.graph.predecessors(first) {
                let remains = before == next || self.is_ahead(&after, before);
                can_close |= remains;
                lost_one |= !remains && self.is_ahead(state, before);
            }
            self.spend(self.graph.predecessors(first).len() as u64);
            after.obligation = match (can_close, lost_one) {
                (true, false) => Obligation::Open(first),
                (true, true) => Obligation::MustClose(first),
                (false, false) => Obligation::Met,
                (false, true) => return None,
            };
        }
        Some(after)
    }

    /// What is ahead of `next`, once the path has gone there.
    fn reach(&mut self, state: &State, next: Vertex) -> Rc<[u64]> {
        let component = &self.components[self.sccs.component_of(next)];
        let (here, next) = (self.position[state.vertex.index()], self.position[next.index()]);
        let mut ahead = Rc::<[u64]>::from(&*state.ahead);
        let work = self.sweep.step(component, Rc::get_mut(&mut ahead).expect("it is new"), here, next);
        self.spend(work);
        ahead
    }

    fn explore(&mut self, state: State) -> Option<Node> {
        let mut stack = vec![Frame { state, next_successor: 0, children: Vec::new() }];
        loop {
            let frame = stack.last_mut().expect("the last frame returns");
            let next = self.graph.successors(frame.state.vertex).get(frame.next_successor);
            if let Some(&next) = next.filter(|_| self.may_go_on()) {
                frame.next_successor += 1;
                if matches!(frame.state.obligation, Obligation::Open(first) | Obligation::MustClose(first) if first == next)
                {
                    frame.children.extend(frame.state.has_wanted.then(|| self.paths.add_node(next, &[])));
                } else if let Some(state) = self.follow(&frame.state, next) {
                    match self.memo.get(&state) {
                        Some(&known) => frame.children.extend(known),
                        None => {
                            self.spend(STATE_COST + WORD_COST * state.ahead.len() as u64);
                            stack.push(Frame { state, next_successor: 0, children: Vec::new() });
                        }
                    }
                }
                continue;
            }
            let Frame { state, mut children, .. } = stack.pop().expect("it was just looked at");
            let node = self.finish(&state, &mut children);
            self.memo.insert(state, node);
            match stack.last_mut() {
                Some(parent) => parent.children.extend(node),
                None => return node,
            }
        }
    }

    fn finish(&mut self, state: &State, children: &mut Vec<Node>) -> Option<Node> {
        if let [first, _, ..] = children[..] {
            // The sum is a new number, and in a long enough function those fill the memory.
            let words = self.paths.count(first).bits() / 64;
            if words > 0 && !self.may_go_on() {
                children.truncate(1);
            }
            self.spend(WORD_COST * words);
        }
        let is_stuck = || {
            let mut successors = self.graph.successors(state.vertex).iter();
            successors.all(|&next| self.together(state.vertex, next) && !self.is_ahead(state, next))
        };
        let ends_here = state.obligation == Obligation::Met && state.has_wanted && is_stuck();
        (ends_here || !children.is_empty()).then(|| self.paths.add_node(state.vertex, children))
    }
}
