//! Depth-first search, and the orders that it gives.

use smallvec::SmallVec;

use super::Graph;
use crate::{Block, EntityRef};

pub(super) enum Step {
    Enter { block: Block, parent: Block },
    Leave(Block),
}

/// Walks the blocks that `root` reaches and that are not yet `seen`. The root is its own parent.
pub(super) fn depth_first<I: Iterator<Item = Block>>(
    root: Block,
    seen: &mut [bool],
    next: impl Fn(Block) -> I,
    mut visit: impl FnMut(Step),
) {
    if std::mem::replace(&mut seen[root.index()], true) {
        return;
    }
    visit(Step::Enter { block: root, parent: root });
    let mut stack = SmallVec::<[_; 32]>::new();
    stack.push((root, next(root)));
    while let Some((parent, rest)) = stack.last_mut() {
        let parent = *parent;
        if let Some(block) = rest.find(|block| !seen[block.index()]) {
            seen[block.index()] = true;
            visit(Step::Enter { block, parent });
            stack.push((block, next(block)));
        } else {
            visit(Step::Leave(parent));
            stack.pop();
        }
    }
}

/// The blocks that the entry reaches, each after its descendants in a depth-first search.
pub fn postorder(graph: &impl Graph) -> Vec<Block> {
    postorder_from(graph, [graph.entry()])
}

pub(super) fn postorder_from(graph: &impl Graph, roots: impl IntoIterator<Item = Block>) -> Vec<Block> {
    let mut order = Vec::with_capacity(graph.block_count());
    let mut seen = vec![false; graph.block_count()];
    for root in roots {
        depth_first(
            root,
            &mut seen,
            |block| graph.successors(block),
            |step| {
                if let Step::Leave(block) = step {
                    order.push(block);
                }
            },
        );
    }
    order
}

/// The blocks that the entry reaches, each before its successors except along edges that close a cycle.
pub fn reverse_postorder(graph: &impl Graph) -> Vec<Block> {
    let mut order = postorder(graph);
    order.reverse();
    order
}
