//! Algorithms on directed graphs. None recurses, so depth costs heap and not stack.

mod adjacency;
mod dominators;
mod loops;
mod scc;
mod search;

pub use adjacency::{Adjacency, Digraph};
pub use dominators::Dominators;
pub use loops::{Loop, LoopData, Loops};
pub use scc::Sccs;
pub use search::{Visit, depth_first};

use crate::{Block, EntityRef, Function};

/// A directed graph whose vertices are numbered from 0, which is the entry.
pub trait Graph<V> {
    fn vertex_count(&self) -> usize;
    fn successors(&self, vertex: V) -> impl Iterator<Item = V>;
    fn predecessors(&self, vertex: V) -> impl Iterator<Item = V>;
}

impl Graph<Block> for Function {
    fn vertex_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        Function::successors(self, block)
    }

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        Function::predecessors(self, block)
    }
}

impl<V: EntityRef> Graph<V> for Digraph<V> {
    fn vertex_count(&self) -> usize {
        Digraph::vertex_count(self)
    }

    fn successors(&self, vertex: V) -> impl Iterator<Item = V> {
        Digraph::successors(self, vertex).iter().copied()
    }

    fn predecessors(&self, vertex: V) -> impl Iterator<Item = V> {
        Digraph::predecessors(self, vertex).iter().copied()
    }
}
