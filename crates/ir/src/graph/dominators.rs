//! Dominators, by the semi-NCA algorithm (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice").
//!
//! The tree is then laid out in preorder, which makes "does `a` dominate `b`" one comparison.

use super::Graph;
use super::order::{Step, depth_first};
use crate::{Block, EntityRef};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    depth: u32,
    /// The subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
}

/// The dominator tree. A block that the entry does not reach neither dominates nor is dominated.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
    postorder: Vec<Block>,
}

impl Dominators {
    pub fn new(graph: &impl Graph) -> Self {
        let mut postorder = Vec::with_capacity(graph.block_count());
        let (blocks, idom) = immediate_dominators(graph, &mut postorder);
        let entry = graph.entry();
        let mut size = vec![1; blocks.len()];
        for number in (1..blocks.len()).rev() {
            size[idom[number] as usize] += size[number];
        }
        let mut nodes =
            vec![Node { parent: entry, depth: 0, first: UNREACHED, size: 0 }; graph.block_count()];
        nodes[entry.index()] = Node { parent: entry, depth: 0, first: 0, size: size[0] };
        let mut preorder = vec![entry; blocks.len()];
        let mut next_child = vec![1; blocks.len()];
        for (number, &block) in blocks.iter().enumerate().skip(1) {
            let above = idom[number] as usize;
            let (parent, first) = (blocks[above], next_child[above]);
            next_child[above] += size[number];
            next_child[number] = first + 1;
            preorder[first as usize] = block;
            nodes[block.index()] =
                Node { parent, depth: nodes[parent.index()].depth + 1, first, size: size[number] };
        }
        Self { nodes, preorder, postorder }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block.index()].first != UNREACHED
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    pub fn idom(&self, block: Block) -> Option<Block> {
        let node = self.nodes[block.index()];
        (node.depth > 0).then_some(node.parent)
    }

    /// Whether every path from the entry to `b` passes `a`. A reachable block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.nodes[a.index()], self.nodes[b.index()]);
        b.first.wrapping_sub(a.first) < a.size
    }

    /// The number of its strict dominators.
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// The reachable blocks, each followed at once by all that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The graph's [`postorder`](super::postorder), which finding the dominators gave for nothing.
    pub fn postorder(&self) -> &[Block] {
        &self.postorder
    }

    /// The positions in [`Self::preorder`] of the blocks that `block` dominates, itself first.
    pub fn subtree(&self, block: Block) -> std::ops::Range<u32> {
        let node = self.nodes[block.index()];
        node.first..node.first + node.size
    }

    /// The blocks whose immediate dominator is `block`.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = self.subtree(block);
        rest.next();
        std::iter::from_fn(move || {
            let child = self.preorder[rest.next()? as usize];
            rest.start = self.subtree(child).end;
            Some(child)
        })
    }
}

/// The reachable blocks in depth-first order, and for each the position of its immediate dominator.
fn immediate_dominators(graph: &impl Graph, postorder: &mut Vec<Block>) -> (Vec<Block>, Vec<u32>) {
    let mut number_of = vec![UNREACHED; graph.block_count()];
    let (mut blocks, mut idom) =
        (Vec::with_capacity(graph.block_count()), Vec::with_capacity(graph.block_count()));
    depth_first(
        graph.entry(),
        &mut vec![false; graph.block_count()],
        |block| graph.successors(block),
        |step| match step {
            Step::Leave(block) => postorder.push(block),
            Step::Enter { block, parent } => {
                number_of[block.index()] = blocks.len() as u32;
                blocks.push(block);
                idom.push(number_of[parent.index()]);
            }
        },
    );

    let mut ancestor = idom.clone();
    let mut semi: Vec<u32> = (0..blocks.len() as u32).collect();
    // The least semidominator on the way from each block up to, but not including, its `ancestor`.
    let mut least = semi.clone();
    let mut trail = Vec::new();
    for number in (1..blocks.len()).rev() {
        for pred in graph.predecessors(blocks[number]) {
            let pred = number_of[pred.index()];
            if pred == UNREACHED {
                continue;
            }
            let mut top = pred as usize;
            while top > number && ancestor[top] as usize > number {
                trail.push(top);
                top = ancestor[top] as usize;
            }
            while let Some(below) = trail.pop() {
                least[below] = least[below].min(least[top]);
                ancestor[below] = ancestor[top];
                top = below;
            }
            semi[number] = semi[number].min(least[top]);
        }
        least[number] = semi[number];
    }
    for number in 1..blocks.len() {
        while idom[number] > semi[number] {
            idom[number] = idom[idom[number] as usize];
        }
    }
    (blocks, idom)
}
