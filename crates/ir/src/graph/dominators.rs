//! Dominators, by the semi-NCA algorithm (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice").
//!
//! The tree is then laid out in preorder, which makes "does `a` dominate `b`" one comparison.

use super::{Graph, Visit, depth_first};
use crate::{Block, EntityRef};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node<V> {
    idom: Option<V>,
    /// The subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
}

/// The dominator tree. A vertex that the entry does not reach neither dominates nor is dominated.
#[derive(Clone, Debug)]
pub struct Dominators<V = Block> {
    nodes: Vec<Node<V>>,
    preorder: Vec<V>,
    postorder: Vec<V>,
}

impl<V: EntityRef> Dominators<V> {
    pub fn new(graph: &impl Graph<V>) -> Self {
        let mut postorder = Vec::with_capacity(graph.vertex_count());
        let (vertices, idom) = immediate_dominators(graph, &mut postorder);
        let entry = V::new(0);
        let mut size = vec![1; vertices.len()];
        for number in (1..vertices.len()).rev() {
            size[idom[number] as usize] += size[number];
        }
        let mut nodes = vec![Node { idom: None, first: UNREACHED, size: 0 }; graph.vertex_count()];
        nodes[entry.index()] = Node { idom: None, first: 0, size: size[0] };
        let mut preorder = vec![entry; vertices.len()];
        let mut next_child = vec![1; vertices.len()];
        for (number, &vertex) in vertices.iter().enumerate().skip(1) {
            let above = idom[number] as usize;
            let (parent, first) = (vertices[above], next_child[above]);
            next_child[above] += size[number];
            next_child[number] = first + 1;
            preorder[first as usize] = vertex;
            nodes[vertex.index()] = Node { idom: Some(parent), first, size: size[number] };
        }
        Self { nodes, preorder, postorder }
    }

    pub fn is_reachable(&self, vertex: V) -> bool {
        self.nodes[vertex.index()].first != UNREACHED
    }

    /// The immediate dominator. The entry and unreachable vertices have none.
    pub fn idom(&self, vertex: V) -> Option<V> {
        self.nodes[vertex.index()].idom
    }

    /// Whether every path from the entry to `b` passes `a`. A reachable vertex dominates itself.
    pub fn dominates(&self, a: V, b: V) -> bool {
        let (a, b) = (self.nodes[a.index()], self.nodes[b.index()]);
        b.first.wrapping_sub(a.first) < a.size
    }

    /// The reachable vertices, each followed at once by all that it dominates.
    pub fn preorder(&self) -> &[V] {
        &self.preorder
    }

    /// The reachable vertices, each after its descendants in a depth-first search.
    pub fn postorder(&self) -> &[V] {
        &self.postorder
    }

    /// The positions in [`Self::preorder`] of the vertices that `vertex` dominates, itself first.
    pub fn subtree(&self, vertex: V) -> std::ops::Range<u32> {
        let node = self.nodes[vertex.index()];
        node.first..node.first + node.size
    }

    /// The vertices whose immediate dominator is `vertex`.
    pub fn children(&self, vertex: V) -> impl Iterator<Item = V> {
        let mut rest = self.subtree(vertex);
        rest.next();
        std::iter::from_fn(move || {
            let child = self.preorder[rest.next()? as usize];
            rest.start = self.subtree(child).end;
            Some(child)
        })
    }
}

/// The reachable vertices in depth-first order, and for each the position of its immediate dominator.
fn immediate_dominators<V: EntityRef>(graph: &impl Graph<V>, postorder: &mut Vec<V>) -> (Vec<V>, Vec<u32>) {
    let count = graph.vertex_count();
    let mut number_of = vec![UNREACHED; count];
    let (mut vertices, mut idom) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let successors = |vertex| graph.successors(vertex);
    depth_first(V::new(0), &mut vec![false; count], successors, |visit| match visit {
        Visit::Leave(vertex) => postorder.push(vertex),
        Visit::Enter { vertex, parent } => {
            number_of[vertex.index()] = vertices.len() as u32;
            vertices.push(vertex);
            idom.push(number_of[parent.index()]);
        }
    });

    let mut ancestor = idom.clone();
    let mut semi: Vec<u32> = (0..vertices.len() as u32).collect();
    // The least semidominator on the way from each vertex up to, but not including, its `ancestor`.
    let mut least = semi.clone();
    let mut trail = Vec::new();
    for number in (1..vertices.len()).rev() {
        for pred in graph.predecessors(vertices[number]) {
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
    for number in 1..vertices.len() {
        while idom[number] > semi[number] {
            idom[number] = idom[idom[number] as usize];
        }
    }
    (vertices, idom)
}
