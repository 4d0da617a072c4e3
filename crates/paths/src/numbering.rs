//! All the prime paths of a graph, as a DAG in which paths share their tails.
//!
//! Each route from a root to a leaf spells one path. A node knows how many routes lead from it, which gives
//! the total, a path's number and the path of a number in one descent.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use num_bigint::BigUint;
use num_traits::{One, Zero};

use crate::Vertex;

/// A point in some paths: a vertex, and all the ways to go on from it. Children are numbered before parents.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(u32);
entity_impl!(Node, "n");

#[derive(Clone, Debug)]
struct NodeData {
    vertex: Vertex,
    children: Range<u32>,
    /// An index into `counts`, which an only child shares with its parent.
    count: u32,
}

#[derive(Clone, Debug)]
pub struct PrimePaths {
    nodes: PrimaryMap<Node, NodeData>,
    children: Vec<Node>,
    counts: Vec<BigUint>,
    roots: Vec<Node>,
    total: BigUint,
    pub(crate) exact: bool,
}

impl PrimePaths {
    pub(crate) fn empty() -> Self {
        Self {
            nodes: PrimaryMap::new(),
            children: Vec::new(),
            counts: vec![BigUint::one()],
            roots: Vec::new(),
            total: BigUint::zero(),
            exact: true,
        }
    }

    /// Adds a node whose children are in the order of their vertices. With none, paths end at it.
    pub(crate) fn add_node(&mut self, vertex: Vertex, children: &[Node]) -> Node {
        let count = match children {
            [] => 0,
            [only] => self.nodes[*only].count,
            _ => {
                self.counts.push(children.iter().map(|&child| self.count(child)).sum());
                self.counts.len() as u32 - 1
            }
        };
        let first = self.children.len() as u32;
        self.children.extend(children);
        self.nodes.push(NodeData { vertex, children: first..self.children.len() as u32, count })
    }

    pub(crate) fn add_root(&mut self, root: Node) {
        self.total += &self.counts[self.nodes[root].count as usize];
        self.roots.push(root);
    }

    /// How many paths there are, or a lower bound unless [`Self::is_exact`].
    pub fn total(&self) -> &BigUint {
        &self.total
    }

    /// False when the budget ran out. The DAG then holds only some of the paths, and numbers those.
    pub fn is_exact(&self) -> bool {
        self.exact
    }

    /// Every node, children first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + use<> {
        self.nodes.keys()
    }

    /// One node for each vertex that starts a path, in ascending order of vertex.
    pub fn roots(&self) -> &[Node] {
        &self.roots
    }

    /// In ascending order of vertex. Paths end at the nodes that have none, and nowhere else.
    pub fn children(&self, node: Node) -> &[Node] {
        let range = &self.nodes[node].children;
        &self.children[range.start as usize..range.end as usize]
    }

    pub fn vertex(&self, node: Node) -> Vertex {
        self.nodes[node].vertex
    }

    /// The number of ways to finish a path from `node`, which is never 0.
    pub fn count(&self, node: Node) -> &BigUint {
        &self.counts[self.nodes[node].count as usize]
    }

    /// The number of distinct prefixes of the paths, at most `u64::MAX`.
    pub(crate) fn prefix_count(&self) -> u64 {
        let mut sizes = SecondaryMap::<_, u64>::with_capacity(self.nodes().len());
        for node in self.nodes() {
            sizes[node] = self.children(node).iter().fold(1, |sum, &child| sizes[child].saturating_add(sum));
        }
        self.roots().iter().fold(0, |sum, &root| sizes[root].saturating_add(sum))
    }

    /// The number of `path`, from 0, or `None` if it is not one of these.
    pub fn rank(&self, path: &[Vertex]) -> Option<BigUint> {
        let mut rank = BigUint::zero();
        let mut choices = self.roots();
        for vertex in path {
            let position = choices.binary_search_by_key(vertex, |&node| self.vertex(node)).ok()?;
            for &earlier in &choices[..position] {
                rank += self.count(earlier);
            }
            choices = self.children(choices[position]);
        }
        (choices.is_empty() && !path.is_empty()).then_some(rank)
    }

    /// The path with this number. A cycle has its first vertex at its end too.
    pub fn nth(&self, rank: &BigUint) -> Option<Vec<Vertex>> {
        let mut rest = (rank < &self.total).then(|| rank.clone())?;
        let mut path = Vec::new();
        let mut choices = self.roots();
        while let Some((&node, others)) = choices.split_first() {
            if &rest < self.count(node) {
                path.push(self.vertex(node));
                choices = self.children(node);
            } else {
                rest -= self.count(node);
                choices = others;
            }
        }
        Some(path)
    }

    /// Every path, in order.
    pub fn iter(&self) -> impl Iterator<Item = Vec<Vertex>> {
        (0_u64..).map_while(|rank| self.nth(&rank.into()))
    }
}
