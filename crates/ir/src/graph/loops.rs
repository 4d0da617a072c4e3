//! Loop nesting forests (Tarjan, "Testing flow graph reducibility").
//!
//! An edge to an ancestor in a tree closes a loop, whose body is every descendant of the header that reaches that
//! edge. Headers are taken innermost first, and each loop already found is taken to be entered at its header alone.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{Dominators, Graph};
use crate::{Block, EntityRef};

/// An inner loop has a lower index than the loops around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug)]
pub struct LoopData<V> {
    pub header: V,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
}

#[derive(Clone, Debug)]
pub struct Loops<V = Block> {
    pub loops: PrimaryMap<Loop, LoopData<V>>,
    innermost: Vec<Option<Loop>>,
}

impl<V: EntityRef> Loops<V> {
    /// The natural loops, which are those of the dominator tree. A cycle with two entries is none.
    pub fn new(graph: &impl Graph<V>, dominators: &Dominators<V>) -> Self {
        Self::of_tree(graph, dominators.preorder().iter().rev().copied(), |a, b| dominators.dominates(a, b))
    }

    /// The loops of a tree, whose vertices come after their descendants in `bottom_up`, and are their own ancestors.
    /// In a depth-first tree every cycle is in a loop, and a second entry stays an ordinary edge.
    pub fn of_tree(
        graph: &impl Graph<V>,
        bottom_up: impl Iterator<Item = V>,
        is_ancestor: impl Fn(V, V) -> bool,
    ) -> Self {
        let mut loops = PrimaryMap::<Loop, LoopData<V>>::new();
        let (mut innermost, mut pending) = (vec![None; graph.vertex_count()], Vec::new());
        // A union-find forest that leads from each loop to the outermost one found around it so far.
        let mut outer = PrimaryMap::<Loop, Loop>::new();
        for header in bottom_up {
            let before = |vertex| graph.predecessors(vertex).filter(|&pred| is_ancestor(header, pred));
            pending.extend(before(header));
            if pending.is_empty() {
                continue;
            }
            let this = loops.push(LoopData { header, parent: None, depth: 1, is_innermost: true });
            outer.push(this);
            innermost[header.index()] = Some(this);
            while let Some(mut vertex) = pending.pop() {
                if let Some(mut inner) = innermost[vertex.index()] {
                    while outer[inner] != inner {
                        outer[inner] = outer[outer[inner]];
                        inner = outer[inner];
                    }
                    if inner == this {
                        continue;
                    }
                    (outer[inner], loops[inner].parent, loops[this].is_innermost) = (this, Some(this), false);
                    vertex = loops[inner].header;
                } else {
                    innermost[vertex.index()] = Some(this);
                }
                pending.extend(before(vertex));
            }
        }
        for this in loops.keys().rev() {
            loops[this].depth += loops[this].parent.map_or(0, |parent| loops[parent].depth);
        }
        Self { loops, innermost }
    }

    /// Inner loops first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<V> {
        self.loops.keys()
    }

    pub fn innermost(&self, vertex: V) -> Option<Loop> {
        self.innermost[vertex.index()]
    }

    pub fn headed_by(&self, vertex: V) -> Option<Loop> {
        self.innermost(vertex).filter(|&inner| self[inner].header == vertex)
    }

    /// The loops around a vertex, from the inside out.
    pub fn around(&self, vertex: V) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(vertex), |&inner| self[inner].parent)
    }

    /// The number of loops around a vertex.
    pub fn depth(&self, vertex: V) -> u32 {
        self.innermost(vertex).map_or(0, |inner| self[inner].depth)
    }

    pub fn contains(&self, outer: Loop, vertex: V) -> bool {
        self.around(vertex).find(|&around| around >= outer) == Some(outer)
    }

    /// The innermost loop around `from`, if an edge to `to` leaves it.
    pub fn left_by(&self, from: V, to: V) -> Option<Loop> {
        self.innermost(from).filter(|&inner| !self.contains(inner, to))
    }
}

impl<V> std::ops::Index<Loop> for Loops<V> {
    type Output = LoopData<V>;

    fn index(&self, index: Loop) -> &LoopData<V> {
        &self.loops[index]
    }
}
