//! Strongly connected components, by Kosaraju's two searches: one forwards for an order, one backwards.

use super::{Graph, Visit, depth_first};
use crate::{Block, EntityRef};

/// The components of all vertices, reachable or not, numbered so that no edge leads to a lower number.
#[derive(Clone, Debug)]
pub struct Sccs<V = Block> {
    component: Vec<u32>,
    members: Vec<V>,
    starts: Vec<u32>,
}

impl<V: EntityRef> Sccs<V> {
    pub fn new(graph: &impl Graph<V>) -> Self {
        let count = graph.vertex_count();
        let (mut postorder, mut seen) = (Vec::with_capacity(count), vec![false; count]);
        let successors = |vertex| graph.successors(vertex);
        for root in (0..count).map(V::new) {
            depth_first(root, &mut seen, successors, |visit| {
                if let Visit::Leave(vertex) = visit {
                    postorder.push(vertex);
                }
            });
        }
        seen.fill(false);
        let (mut component, mut members, mut starts) = (vec![0; count], Vec::with_capacity(count), vec![0]);
        let predecessors = |vertex| graph.predecessors(vertex);
        for root in postorder.into_iter().rev() {
            if !seen[root.index()] {
                depth_first(root, &mut seen, predecessors, |visit| {
                    if let Visit::Enter { vertex, .. } = visit {
                        component[vertex.index()] = starts.len() as u32 - 1;
                        members.push(vertex);
                    }
                });
                starts.push(members.len() as u32);
            }
        }
        Self { component, members, starts }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn component_of(&self, vertex: V) -> usize {
        self.component[vertex.index()] as usize
    }

    pub fn members(&self, component: usize) -> &[V] {
        &self.members[self.starts[component] as usize..self.starts[component + 1] as usize]
    }
}
