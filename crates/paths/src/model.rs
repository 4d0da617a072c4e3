//! From a function's segments to the graphs whose prime paths are its own.
//!
//! The entry is a vertex, and the others are maximal blocks. A call that can throw does not end its block, so the
//! graph has one edge from a block to a handler however many of its calls can throw.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::mcdc::Diagram;
use crate::{Budget, Exit, ExitKind, Flow, Graph, PrimePaths, Segment, Vertex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// The paths that count in the totals.
    Ordinary,
    /// The prime paths that have a block which only an exception reaches. They are ordinary ones too, unless the
    /// flow has an [`ExitKind::Unwind`].
    Exceptional,
}

impl Family {
    pub const ALL: [Self; 2] = [Self::Ordinary, Self::Exceptional];

    pub fn allows(self, exit: &Exit) -> bool {
        match exit.kind {
            ExitKind::Normal | ExitKind::Throw => true,
            ExitKind::Unwind => self == Self::Exceptional,
            ExitKind::Bypass => false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PerFamily<T>([T; 2]);

impl<T> PerFamily<T> {
    pub fn from_fn(make: impl FnMut(Family) -> T) -> Self {
        Self(Family::ALL.map(make))
    }
}

impl<T> Index<Family> for PerFamily<T> {
    type Output = T;

    fn index(&self, family: Family) -> &T {
        &self.0[family as usize]
    }
}

impl<T> IndexMut<Family> for PerFamily<T> {
    fn index_mut(&mut self, family: Family) -> &mut T {
        &mut self.0[family as usize]
    }
}

/// A family's graph, and the segments that its vertices stand for.
#[derive(Clone, Debug)]
pub struct Blocks {
    pub graph: Graph,
    segments: PrimaryMap<Vertex, Vec<Segment>>,
    vertex_of: Vec<Option<Vertex>>,
    /// For each block, how many of its segments a run has entered when it reaches the last statement.
    needed: Vec<usize>,
    /// The vertices of which a path needs one, to be of this family.
    telling: Vec<bool>,
}

impl Blocks {
    fn new(flow: &Flow, family: Family) -> Self {
        let usual = flow.reachable(|exit| !exit.is_exceptional());
        let is_seen = |exit: &Exit| family == Family::Exceptional || exit.kind != ExitKind::Unwind;
        let reached = flow.reachable(is_seen);
        // With nothing that only an exception reaches, that family has no paths and needs no graph.
        let has_paths = family == Family::Ordinary || usual.contains(&false);
        let only_restarts = |segment| {
            flow.predecessors(segment).is_empty()
                && segment != Flow::ENTRY
                && matches!(flow.exits(segment), [only] if only.kind == ExitKind::Bypass)
        };
        let members = || flow.segments().filter(|&segment| has_paths && reached[segment.index()]);
        let mut ways_in = vec![0_u32; flow.segment_count()];
        let ways = members().flat_map(|segment| flow.exits(segment)).filter(|exit| is_seen(exit));
        ways.for_each(|exit| ways_in[exit.to.index()] += 1);
        let onward = |segment| {
            flow.exits(segment).iter().filter(|exit| family.allows(exit) && exit.kind != ExitKind::Throw)
        };
        let continuation = |segment: Segment| {
            let mut exits = onward(segment);
            let only = exits.next().filter(|_| exits.next().is_none())?;
            (segment != Flow::ENTRY && only.is_normal() && ways_in[only.to.index()] == 1).then_some(only.to)
        };
        let mut continues = vec![false; flow.segment_count()];
        members().filter_map(continuation).for_each(|next| continues[next.index()] = true);

        let mut leaders = Vec::new();
        for leader in members().filter(|&segment| !continues[segment.index()] && !only_restarts(segment)) {
            let mut chain: Vec<_> =
                std::iter::successors(Some(leader), |&segment| continuation(segment)).collect();
            // Or the path to a block's end would lie inside the path of an exception that leaves it earlier.
            let (&last, others) = chain.split_last().expect("it has its leader");
            let throws =
                |&segment: &Segment| flow.exits(segment).iter().any(|exit| exit.kind == ExitKind::Throw);
            if onward(last).next().is_none() && others.iter().any(throws) {
                leaders.push(chain.split_off(chain.len() - 1));
            }
            leaders.push(chain);
        }
        leaders.sort_by_key(|chain| chain[0]);
        let segments: PrimaryMap<Vertex, Vec<Segment>> = leaders.into_iter().collect();
        let mut vertex_of = vec![None; flow.segment_count()];
        for (vertex, chain) in &segments {
            chain.iter().for_each(|segment| vertex_of[segment.index()] = Some(vertex));
        }
        let edges = segments.iter().flat_map(|(vertex, chain)| {
            let exits =
                chain.iter().flat_map(|&segment| flow.exits(segment)).filter(|exit| family.allows(exit));
            let targets =
                exits.filter_map(|exit| vertex_of[exit.to.index()].filter(|&to| segments[to][0] == exit.to));
            targets.map(move |target| (vertex.index(), target.index()))
        });
        let graph = Graph::new(segments.len(), edges);
        let telling = segments.values().map(|chain| family == Family::Ordinary || !usual[chain[0].index()]);
        let needed = |chain: &Vec<Segment>| {
            1 + chain.iter().rposition(|&segment| flow.has_statement(segment)).unwrap_or(0)
        };
        Self {
            graph,
            telling: telling.collect(),
            needed: segments.values().map(needed).collect(),
            segments,
            vertex_of,
        }
    }

    /// The segments of a block, in the order that they run.
    pub fn segments(&self, vertex: Vertex) -> &[Segment] {
        &self.segments[vertex]
    }

    /// The block that has `segment`.
    pub fn vertex_of(&self, segment: Segment) -> Option<Vertex> {
        self.vertex_of[segment.index()]
    }

    /// The block that begins with `segment`.
    pub fn led_by(&self, segment: Segment) -> Option<Vertex> {
        self.vertex_of(segment).filter(|&vertex| self.segments[vertex][0] == segment)
    }

    /// The segments of a block up to the one with its last statement. A path that ends with the block needs these.
    pub fn needed(&self, vertex: Vertex) -> &[Segment] {
        &self.segments[vertex][..self.needed[vertex.index()]]
    }

    /// The exits that an edge stands for, each by its segment and its index. Only a throw can have several.
    pub fn exits(&self, flow: &Flow, from: Vertex, to: Vertex) -> impl Iterator<Item = (Segment, usize)> {
        let exit = move |&segment: &Segment| {
            let index = flow.exit_to(segment, self.segments[to][0])?;
            (flow.exits(segment)[index].kind != ExitKind::Bypass).then_some((segment, index))
        };
        self.segments[from].iter().filter_map(exit)
    }

    /// The segments that a run passes one after another to cover `path`, in a flow that leaves blocks only at their
    /// ends: from the end of the first block to the last statement of the last.
    pub fn walk(&self, path: &[Vertex]) -> Vec<Segment> {
        match path {
            [] => Vec::new(),
            [only] => self.needed(*only).to_vec(),
            [first, others @ .., last] => {
                let between = others.iter().flat_map(|&vertex| self.segments(vertex));
                self.segments(*first)
                    .last()
                    .into_iter()
                    .chain(between)
                    .chain(self.needed(*last))
                    .copied()
                    .collect()
            }
        }
    }

    /// Whether a prime path of this graph belongs to its family.
    pub(crate) fn admits(&self, path: &[Vertex]) -> bool {
        path.iter().any(|vertex| self.telling[vertex.index()])
    }

    pub fn paths(&self, budget: Budget) -> PrimePaths {
        PrimePaths::through(&self.graph, |vertex| self.telling[vertex.index()], budget)
    }
}

/// A function's flow, and its blocks for each family.
#[derive(Clone, Debug)]
pub struct Model {
    pub flow: Flow,
    pub blocks: PerFamily<Blocks>,
    /// Those whose evaluations bitsets must tell apart.
    pub decisions: Vec<Diagram>,
}

impl Model {
    pub fn new(flow: Flow) -> Self {
        Self { blocks: PerFamily::from_fn(|family| Blocks::new(&flow, family)), flow, decisions: Vec::new() }
    }

    /// The families that have each of the function's paths once.
    pub fn families(&self) -> &'static [Family] {
        let mut exits = self.flow.segments().flat_map(|segment| self.flow.exits(segment));
        if exits.any(|exit| exit.kind == ExitKind::Unwind) { &Family::ALL } else { &[Family::Ordinary] }
    }
}
