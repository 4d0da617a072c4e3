//! Algorithms on control-flow graphs. None recurses, so depth costs heap and not stack.

mod dominators;
mod loops;
mod order;
mod scc;

pub use dominators::Dominators;
pub use loops::{Loop, LoopData, Loops};
pub use order::{postorder, reverse_postorder};
pub use scc::Sccs;

use crate::{Block, Function};

/// A directed graph whose blocks are numbered from 0, which is the entry.
pub trait Graph {
    fn block_count(&self) -> usize;
    fn successors(&self, block: Block) -> impl Iterator<Item = Block>;
    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block>;

    fn entry(&self) -> Block {
        Block::from_u32(0)
    }
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        Function::successors(self, block)
    }

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        Function::predecessors(self, block)
    }
}
