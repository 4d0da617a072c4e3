//! The directed graph whose paths are counted.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use primrose_ir::Block;

/// A vertex of a [`Graph`]. Paths are numbered in the lexicographic order of their vertices.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Vertex(u32);
entity_impl!(Vertex, "v");

#[derive(Clone, Debug)]
pub struct Graph {
    successors: PrimaryMap<Vertex, Vec<Vertex>>,
    predecessors: PrimaryMap<Vertex, Vec<Vertex>>,
}

impl Graph {
    /// A graph of the vertices `0..count`. An edge given twice is one edge.
    pub fn new(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut edges: Vec<_> = edges.into_iter().collect();
        edges.sort_unstable();
        edges.dedup();
        let empty = || (0..count).map(|_| Vec::new()).collect();
        let mut graph = Self { successors: empty(), predecessors: empty() };
        for (from, to) in edges {
            graph.successors[Vertex::new(from)].push(Vertex::new(to));
            graph.predecessors[Vertex::new(to)].push(Vertex::new(from));
        }
        graph
    }

    pub fn vertex_count(&self) -> usize {
        self.successors.len()
    }

    pub fn vertices(&self) -> impl Iterator<Item = Vertex> + use<> {
        self.successors.keys()
    }

    /// In ascending order.
    pub fn successors(&self, vertex: Vertex) -> &[Vertex] {
        &self.successors[vertex]
    }

    /// In ascending order.
    pub fn predecessors(&self, vertex: Vertex) -> &[Vertex] {
        &self.predecessors[vertex]
    }

    pub fn has_edge(&self, from: Vertex, to: Vertex) -> bool {
        self.successors[from].binary_search(&to).is_ok()
    }

    /// Whether the simple path from `first` to `last`, which is no cycle, is prime.
    /// It is when nothing can be put at either end, so the test looks at the ends alone.
    pub(crate) fn is_maximal(&self, first: Vertex, last: Vertex, on_path: impl Fn(Vertex) -> bool) -> bool {
        self.successors(last).iter().all(|&next| next != first && on_path(next))
            && self.predecessors(first).iter().all(|&before| on_path(before))
    }
}

impl primrose_ir::graph::Graph for Graph {
    fn block_count(&self) -> usize {
        self.vertex_count()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.successors[Vertex::new(block.index())].iter().map(|vertex| Block::new(vertex.index()))
    }

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.predecessors[Vertex::new(block.index())].iter().map(|vertex| Block::new(vertex.index()))
    }
}
