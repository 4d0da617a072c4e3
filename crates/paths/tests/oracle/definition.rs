//! Prime paths as they are defined, with no thought for speed.

use std::collections::{BTreeSet, HashSet};

use primrose_paths::{Graph, Vertex};

/// Every simple path and simple cycle that is no proper part of another, in lexicographic order.
pub fn prime_paths(graph: &Graph) -> Vec<Vec<Vertex>> {
    let mut simple = BTreeSet::new();
    let mut pending: Vec<Vec<Vertex>> = graph.vertices().map(|vertex| vec![vertex]).collect();
    while let Some(path) = pending.pop() {
        let last = path[path.len() - 1];
        if path.len() == 1 || path[0] != last {
            let allowed = graph.successors(last).iter().filter(|next| !path[1..].contains(next));
            pending.extend(allowed.map(|&next| [&path[..], &[next]].concat()));
        }
        simple.insert(path);
    }
    let parts: HashSet<&[Vertex]> =
        simple.iter().flat_map(|path| (1..path.len()).flat_map(|length| path.windows(length))).collect();
    simple.iter().filter(|path| !parts.contains(&path[..])).cloned().collect()
}
