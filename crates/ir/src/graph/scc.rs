//! Strongly connected components, by Kosaraju's two searches: one forwards for an order, one backwards.

use super::Graph;
use super::order::{Step, depth_first, postorder_from};
use crate::{Block, EntityRef};

/// The components of all blocks, reachable or not, numbered so that no edge leads to a lower number.
#[derive(Clone, Debug)]
pub struct Sccs {
    component: Vec<u32>,
    members: Vec<Block>,
    starts: Vec<u32>,
}

impl Sccs {
    pub fn new(graph: &impl Graph) -> Self {
        let count = graph.block_count();
        let mut sccs =
            Self { component: vec![0; count], members: Vec::with_capacity(count), starts: vec![0] };
        let mut seen = vec![false; count];
        for root in postorder_from(graph, (0..count).map(Block::new)).into_iter().rev() {
            if seen[root.index()] {
                continue;
            }
            depth_first(
                root,
                &mut seen,
                |block| graph.predecessors(block),
                |step| {
                    if let Step::Enter { block, .. } = step {
                        sccs.component[block.index()] = sccs.starts.len() as u32 - 1;
                        sccs.members.push(block);
                    }
                },
            );
            sccs.starts.push(sccs.members.len() as u32);
        }
        sccs
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn component_of(&self, block: Block) -> usize {
        self.component[block.index()] as usize
    }

    pub fn members(&self, component: usize) -> &[Block] {
        &self.members[self.starts[component] as usize..self.starts[component + 1] as usize]
    }
}
