//! From a function's pieces to the graphs whose prime paths are its own.
//!
//! The entry is a vertex, and the others are maximal blocks. Exceptions have a graph of their own, so that a
//! function's ordinary paths are the same whether or not its calls can throw.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::{Budget, Exit, Flow, Graph, Piece, PrimePaths, Vertex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// The prime paths of the graph that has no exception edges.
    Ordinary,
    /// Those prime paths of the whole graph that have a block which only an exception reaches.
    Exceptional,
}

impl Family {
    pub const ALL: [Self; 2] = [Self::Ordinary, Self::Exceptional];

    pub fn allows(self, exit: &Exit) -> bool {
        self == Self::Exceptional || !exit.exceptional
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

/// A family's graph, and the pieces that its vertices stand for.
#[derive(Clone, Debug)]
pub struct Blocks {
    pub graph: Graph,
    pieces: PrimaryMap<Vertex, Vec<Piece>>,
    led_by: Vec<Option<Vertex>>,
    /// The vertices of which a path needs one, to be of this family.
    telling: Vec<bool>,
}

impl Blocks {
    fn new(flow: &Flow, family: Family) -> Self {
        let ordinary = flow.reachable(|exit| !exit.exceptional);
        let exits = |piece| flow.exits(piece).iter().filter(|exit| family.allows(exit));
        // With nothing that only an exception reaches, that family has no paths and needs no graph.
        let has_handlers = ordinary.contains(&false);
        let members: Vec<Piece> = match family {
            Family::Ordinary => flow.pieces().filter(|piece| ordinary[piece.index()]).collect(),
            Family::Exceptional => flow.pieces().filter(|_| has_handlers).collect(),
        };
        let mut ways_in = vec![0_u32; flow.piece_count()];
        members.iter().flat_map(|&piece| exits(piece)).for_each(|exit| ways_in[exit.to.index()] += 1);
        let continuation = |piece: Piece| {
            let mut exits = exits(piece);
            let only = exits.next().filter(|_| exits.next().is_none())?;
            (piece != Flow::ENTRY && !only.exceptional && ways_in[only.to.index()] == 1).then_some(only.to)
        };
        let mut continues = vec![false; flow.piece_count()];
        members
            .iter()
            .filter_map(|&piece| continuation(piece))
            .for_each(|next| continues[next.index()] = true);

        let mut pieces = PrimaryMap::<Vertex, Vec<Piece>>::new();
        let mut led_by = vec![None; flow.piece_count()];
        for &leader in members.iter().filter(|piece| !continues[piece.index()]) {
            let chain = std::iter::successors(Some(leader), |&piece| continuation(piece));
            led_by[leader.index()] = Some(pieces.push(chain.collect()));
        }
        let edges = pieces.iter().flat_map(|(vertex, chain)| {
            let targets = exits(chain[chain.len() - 1]).filter_map(|exit| led_by[exit.to.index()]);
            targets.map(move |target: Vertex| (vertex.index(), target.index()))
        });
        let graph = Graph::new(pieces.len(), edges);
        let telling = pieces.values().map(|chain| family == Family::Ordinary || !ordinary[chain[0].index()]);
        Self { graph, telling: telling.collect(), pieces, led_by }
    }

    /// The pieces of a block, in the order that they run.
    pub fn pieces(&self, vertex: Vertex) -> &[Piece] {
        &self.pieces[vertex]
    }

    /// The block that begins with `piece`.
    pub fn led_by(&self, piece: Piece) -> Option<Vertex> {
        self.led_by[piece.index()]
    }

    /// The pieces that a run must pass to cover `path`. It is covered as soon as its last block is entered.
    pub fn walk(&self, path: &[Vertex]) -> Vec<Piece> {
        let Some((last, others)) = path.split_last() else { return Vec::new() };
        others
            .iter()
            .flat_map(|&vertex| self.pieces(vertex))
            .chain(&self.pieces(*last)[..1])
            .copied()
            .collect()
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
}

impl Model {
    pub fn new(flow: Flow) -> Self {
        Self { blocks: PerFamily::from_fn(|family| Blocks::new(&flow, family)), flow }
    }
}
