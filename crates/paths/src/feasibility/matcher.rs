//! Tells which paths contain a proof, one at a time or all at once.
//!
//! The proofs make an Aho-Corasick automaton over vertices. Its product with the DAG of all paths, less the
//! states where a proof ends, is the DAG of the paths that survive, which counts and numbers them.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Infeasible, Proof};
use crate::{Graph, Node, PrimePaths, Vertex};

/// The most nodes that a product may have.
const LARGEST_PRODUCT: u64 = 1 << 23;

/// A prefix of some proof, by its position. The empty one is 0.
pub(crate) type State = u32;

/// The state of a path that has been through a proof.
const RULED_OUT: State = State::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct StateData {
    /// Its longest proper suffix that is a state.
    fallback: State,
    /// The best proof that ends here.
    proof: Option<u32>,
}

/// The proofs against the paths of one graph.
#[derive(Clone, Debug)]
pub struct Proofs {
    /// The best first: outright ones, and among equals the shortest.
    list: Vec<Proof>,
    states: Vec<StateData>,
    steps: FxHashMap<(State, Vertex), State>,
}

impl Default for Proofs {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl Proofs {
    pub fn new(mut list: Vec<Proof>) -> Self {
        list.sort_by(|a, b| (&a.vertices, a.assumes.bits()).cmp(&(&b.vertices, b.assumes.bits())));
        list.dedup_by(|a, b| a.vertices == b.vertices);
        list.sort_by_key(|proof| (!proof.is_outright(), proof.vertices.len()));
        let mut proofs =
            Self { list: Vec::new(), states: vec![StateData::default()], steps: FxHashMap::default() };
        // All proofs grow a vertex at a time, so that each state's suffixes are there before it.
        let mut growing: Vec<(u32, State)> = (0..list.len() as u32).map(|index| (index, 0)).collect();
        let mut length = 0;
        while !growing.is_empty() {
            growing.retain_mut(|(index, state)| {
                let vertices = &list[*index as usize].vertices;
                let Some(&vertex) = vertices.get(length) else { return false };
                *state = proofs.grow(*state, vertex);
                if vertices.len() == length + 1 {
                    let best = &mut proofs.states[*state as usize].proof;
                    *best = Some(best.map_or(*index, |other| other.min(*index)));
                }
                true
            });
            length += 1;
        }
        Self { list, ..proofs }
    }

    fn grow(&mut self, state: State, vertex: Vertex) -> State {
        if let Some(&known) = self.steps.get(&(state, vertex)) {
            return known;
        }
        let fallback = if state == 0 { 0 } else { self.step(self.states[state as usize].fallback, vertex) };
        self.states.push(StateData { fallback, proof: self.states[fallback as usize].proof });
        self.steps.insert((state, vertex), self.states.len() as State - 1);
        self.states.len() as State - 1
    }

    /// The proofs, less those that contain a better one, and as many of the longest as would make counting against `paths` too dear.
    pub(super) fn affordable(list: Vec<Proof>, paths: &PrimePaths) -> Self {
        let all = Self::new(list);
        let is_minimal = |proof: &&Proof| all.against(&proof.vertices) == Some(proof);
        let mut proofs = Self::new(all.list.iter().filter(is_minimal).cloned().collect());
        loop {
            let mut states_at = SecondaryMap::<Vertex, u64>::new();
            proofs.steps.keys().for_each(|&(_, vertex)| states_at[vertex] += 1);
            // The product is no larger than the tree of all paths, either.
            let bound: u64 = paths.nodes().map(|node| states_at[paths.vertex(node)]).sum();
            if bound <= LARGEST_PRODUCT || paths.prefix_count() <= LARGEST_PRODUCT {
                return proofs;
            }
            let longest = proofs.list.iter().map(|proof| proof.vertices.len()).max().unwrap_or(0);
            proofs.list.retain(|proof| proof.vertices.len() <= longest * 3 / 4);
            proofs = Self::new(proofs.list);
        }
    }

    /// The proofs that hold for every one of several builds of a function, which share a graph.
    pub fn common(builds: &[Self]) -> Self {
        let everywhere = |proof: &Proof| {
            let assumes = builds
                .iter()
                .map(|build| Some(build.against(&proof.vertices)?.assumes))
                .collect::<Option<_>>()?;
            Some(Proof { vertices: proof.vertices.clone(), assumes })
        };
        Self::new(builds.iter().flat_map(|build| &build.list).filter_map(everywhere).collect())
    }

    pub fn list(&self) -> &[Proof] {
        &self.list
    }

    fn step(&self, mut state: State, vertex: Vertex) -> State {
        loop {
            match self.steps.get(&(state, vertex)) {
                Some(&next) => return next,
                None if state == 0 => return 0,
                None => state = self.states[state as usize].fallback,
            }
        }
    }

    /// The state of a walk that goes on into `vertex`, or the proof that it has then been through.
    pub(crate) fn enter(&self, state: State, vertex: Vertex, assume_defined: bool) -> Result<State, &Proof> {
        let state = self.step(state, vertex);
        let proof = self.states[state as usize].proof.filter(|_| self.ends_proof(state, assume_defined));
        proof.map_or(Ok(state), |index| Err(&self.list[index as usize]))
    }

    /// The best proof that `path` contains: an outright one if there is any, and then the shortest.
    pub fn against(&self, path: &[Vertex]) -> Option<&Proof> {
        let mut state = 0;
        let ending = path.iter().filter_map(|&vertex| {
            state = self.step(state, vertex);
            self.states[state as usize].proof
        });
        ending.min().map(|index| &self.list[index as usize])
    }

    /// The proofs that none of these paths contains. A run that takes a path refutes every proof in it.
    pub fn unrefuted<'p>(&self, taken: impl Iterator<Item = &'p [Vertex]>) -> Self {
        // Whether each state is a part of some path.
        let mut met = vec![false; self.states.len()];
        for path in taken {
            path.iter().fold(0, |state, &vertex| {
                let next = self.step(state, vertex);
                let mut suffix = next;
                while !std::mem::replace(&mut met[suffix as usize], true) {
                    suffix = self.states[suffix as usize].fallback;
                }
                next
            });
        }
        let is_met = |proof: &Proof| {
            met[proof.vertices.iter().fold(0, |state, &vertex| self.step(state, vertex)) as usize]
        };
        Self::new(self.list.iter().filter(|proof| !is_met(proof)).cloned().collect())
    }

    pub fn count(&self, paths: &PrimePaths) -> Infeasible {
        let left = |assume_defined, needed: bool| {
            needed.then(|| self.survivors(paths, assume_defined).total().clone())
        };
        let possible = left(false, self.list.first().is_some_and(Proof::is_outright))
            .unwrap_or_else(|| paths.total().clone());
        let defined = left(true, self.list.last().is_some_and(|proof| !proof.is_outright()));
        Infeasible {
            outright: paths.total() - &possible,
            if_defined: defined.map(|defined| possible - defined).unwrap_or_default(),
        }
    }

    /// The edges that some walk from a vertex with no predecessor takes before it has been through a proof.
    pub fn possible_edges(&self, graph: &Graph, assume_defined: bool) -> BTreeSet<(Vertex, Vertex)> {
        let starts = graph.vertices().filter(|&vertex| graph.predecessors(vertex).is_empty());
        let mut pending: Vec<_> = starts.map(|vertex| (vertex, self.step(0, vertex))).collect();
        let (mut seen, mut edges) = (FxHashSet::default(), BTreeSet::new());
        while let Some((from, state)) = pending.pop() {
            for &to in graph.successors(from) {
                let state = self.step(state, to);
                if !self.ends_proof(state, assume_defined) {
                    edges.insert((from, to));
                    pending.extend(seen.insert((to, state)).then_some((to, state)));
                }
            }
        }
        edges
    }

    /// The [possible edges](Self::possible_edges) of the walks that hold none of the `excused` runs, and can go on
    /// without one. A walk that only proofs stop, as at a call that never returns, is still needed as far as it goes.
    pub fn needed_edges(
        &self,
        excused: &Self,
        graph: &Graph,
        assume_defined: bool,
    ) -> BTreeSet<(Vertex, Vertex)> {
        #[derive(Default)]
        struct Point {
            before: Vec<usize>,
            /// How many ways on are not yet known to end in an excused run.
            open: usize,
            meets_excuse: bool,
        }
        let enter = |(own, other), vertex| (vertex, (self.step(own, vertex), excused.step(other, vertex)));
        let starts = graph.vertices().filter(|&vertex| graph.predecessors(vertex).is_empty());
        let mut keys: Vec<_> = starts.map(|vertex| enter((0, 0), vertex)).collect();
        let mut points: Vec<_> = keys.iter().map(|_| Point::default()).collect();
        let (mut places, mut at) = (FxHashMap::default(), 0);
        while let Some(&(from, states)) = keys.get(at) {
            for key @ (_, (own, other)) in graph.successors(from).iter().map(|&to| enter(states, to)) {
                if excused.ends_proof(other, true) {
                    points[at].meets_excuse = true;
                } else if !self.ends_proof(own, assume_defined) {
                    let next = *places.entry(key).or_insert_with(|| {
                        keys.push(key);
                        points.push(Point::default());
                        keys.len() - 1
                    });
                    points[next].before.push(at);
                    points[at].open += 1;
                }
            }
            at += 1;
        }
        let is_doomed = |point: &Point| point.meets_excuse && point.open == 0;
        let mut doomed: Vec<_> = (0..points.len()).filter(|&at| is_doomed(&points[at])).collect();
        while let Some(at) = doomed.pop() {
            for before in std::mem::take(&mut points[at].before) {
                points[before].open -= 1;
                points[before].meets_excuse = true;
                doomed.extend(is_doomed(&points[before]).then_some(before));
            }
        }
        let into =
            |(point, &(to, _)): (&Point, _)| Vec::from_iter(point.before.iter().map(|&at| (keys[at].0, to)));
        points.iter().zip(&keys).flat_map(into).collect()
    }

    fn ends_proof(&self, state: State, assume_defined: bool) -> bool {
        let proof = self.states[state as usize].proof.map(|index| &self.list[index as usize]);
        proof.is_some_and(|proof| assume_defined || proof.is_outright())
    }

    /// The paths that contain no outright proof, or with `assume_defined` no proof at all.
    pub fn survivors(&self, paths: &PrimePaths, assume_defined: bool) -> PrimePaths {
        self.select(paths, assume_defined, false)
    }

    /// The paths that contain a proof of either kind.
    pub fn casualties(&self, paths: &PrimePaths) -> PrimePaths {
        self.select(paths, true, true)
    }

    fn select(&self, paths: &PrimePaths, assume_defined: bool, ruled_out: bool) -> PrimePaths {
        struct Frame {
            key: (Node, State),
            next_child: usize,
            /// Where its surviving children start in `kept`.
            base: usize,
        }
        let enter = |state, node| {
            if state == RULED_OUT {
                return Some((node, state));
            }
            let state = self.step(state, paths.vertex(node));
            if self.ends_proof(state, assume_defined) {
                ruled_out.then_some((node, RULED_OUT))
            } else {
                Some((node, state))
            }
        };
        let mut survivors = PrimePaths::empty();
        survivors.exact = paths.is_exact();
        let mut memo = FxHashMap::<(Node, State), Option<Node>>::default();
        let (mut stack, mut kept) = (Vec::new(), Vec::new());
        for &root in paths.roots() {
            stack.extend(enter(0, root).map(|key| Frame { key, next_child: 0, base: 0 }));
            while let Some(Frame { key: (node, state), next_child, base }) = stack.last_mut() {
                let children = paths.children(*node);
                if let Some(&child) = children.get(*next_child) {
                    *next_child += 1;
                    let Some(key) = enter(*state, child) else { continue };
                    match memo.get(&key) {
                        Some(&known) => kept.extend(known),
                        None => stack.push(Frame { key, next_child: 0, base: kept.len() }),
                    }
                    continue;
                }
                let survives =
                    if children.is_empty() { (*state == RULED_OUT) == ruled_out } else { kept.len() > *base };
                let made = survives.then(|| survivors.add_node(paths.vertex(*node), &kept[*base..]));
                memo.insert((*node, *state), made);
                kept.truncate(*base);
                kept.extend(made);
                stack.pop();
            }
            kept.drain(..).for_each(|root| survivors.add_root(root));
        }
        survivors
    }
}
