//! Natural loops. Headers are taken innermost first, and each claims the blocks that reach its latches,
//! stepping over the loops already found. A cycle with two ways in is no natural loop.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{Dominators, Graph};
use crate::{Block, EntityRef};

/// A natural loop. An inner loop has a lower index than the loops around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug)]
pub struct LoopData {
    pub header: Block,
    /// The blocks with an edge back to the header.
    pub latches: Vec<Block>,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub struct Loops {
    pub loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<Option<Loop>>,
}

impl Loops {
    pub fn new(graph: &impl Graph, dominators: &Dominators) -> Self {
        let mut loops = PrimaryMap::<Loop, LoopData>::new();
        let mut innermost = vec![None; graph.block_count()];
        // A union-find forest that leads from each loop to the outermost one found around it so far.
        let mut outer = PrimaryMap::<Loop, Loop>::new();
        for &header in dominators.preorder().iter().rev() {
            let latches: Vec<_> =
                graph.predecessors(header).filter(|&pred| dominators.dominates(header, pred)).collect();
            if latches.is_empty() {
                continue;
            }
            let mut pending = latches.clone();
            let this = loops.push(LoopData { header, latches, parent: None, depth: 1 });
            outer.push(this);
            innermost[header.index()] = Some(this);
            while let Some(mut block) = pending.pop() {
                if let Some(mut inner) = innermost[block.index()] {
                    while outer[inner] != inner {
                        outer[inner] = outer[outer[inner]];
                        inner = outer[inner];
                    }
                    if inner == this {
                        continue;
                    }
                    outer[inner] = this;
                    loops[inner].parent = Some(this);
                    block = loops[inner].header;
                } else {
                    innermost[block.index()] = Some(this);
                }
                pending.extend(graph.predecessors(block).filter(|&pred| dominators.is_reachable(pred)));
            }
        }
        for this in loops.keys().rev() {
            loops[this].depth += loops[this].parent.map_or(0, |parent| loops[parent].depth);
        }
        Self { loops, innermost }
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()]
    }

    /// The number of loops around a block.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |inner| self.loops[inner].depth)
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        std::iter::successors(self.innermost(block), |&inner| self.loops[inner].parent)
            .find(|&around| around >= outer)
            == Some(outer)
    }
}

impl std::ops::Index<Loop> for Loops {
    type Output = LoopData;

    fn index(&self, index: Loop) -> &LoopData {
        &self.loops[index]
    }
}
