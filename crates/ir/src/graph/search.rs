//! Depth-first search.

use smallvec::SmallVec;

use crate::EntityRef;

pub enum Visit<V> {
    Enter { vertex: V, parent: V },
    Leave(V),
}

/// Walks the vertices that `root` reaches and that are not yet `seen`. The root is its own parent.
pub fn depth_first<V: EntityRef, I: Iterator<Item = V>>(
    root: V,
    seen: &mut [bool],
    next: impl Fn(V) -> I,
    mut visit: impl FnMut(Visit<V>),
) {
    if std::mem::replace(&mut seen[root.index()], true) {
        return;
    }
    visit(Visit::Enter { vertex: root, parent: root });
    let mut stack = SmallVec::<[_; 32]>::new();
    stack.push((root, next(root)));
    while let Some((parent, rest)) = stack.last_mut() {
        let parent = *parent;
        if let Some(vertex) = rest.find(|vertex| !seen[vertex.index()]) {
            seen[vertex.index()] = true;
            visit(Visit::Enter { vertex, parent });
            stack.push((vertex, next(vertex)));
        } else {
            visit(Visit::Leave(parent));
            stack.pop();
        }
    }
}
