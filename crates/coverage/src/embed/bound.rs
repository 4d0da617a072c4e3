//! How many nodes a unit's automata can ever store, so that a program takes no more disk than it can fill.

use primrose_paths::track::Move;

/// Counting stops here. A program with more shares a pool in any case: see `runtime/run.c`.
pub(super) const MOST_NODES: usize = 1 << 14;

/// Adds a node for each step of each window. A window begins at a start, or anywhere if the function has a cycle,
/// and ends where it comes to a branch for the second time.
pub(super) fn add_nodes(count: &mut usize, moves: &[Move]) {
    let starts = moves.iter().filter(|made| !made.next.is_empty()).map(|made| made.next.start).min();
    let has_cycle = moves.iter().any(|made| made.recurs);
    let firsts = 0..starts.filter(|_| !has_cycle).unwrap_or(moves.len() as u32);
    // Each branch on the path, by its first move, with the moves from it that are still to be tried.
    let mut path = vec![(None, firsts)];
    let mut is_on_path = vec![false; moves.len()];
    while let Some((branch, rest)) = path.last_mut().filter(|_| *count <= MOST_NODES) {
        let Some(made) = rest.next().map(|number| &moves[number as usize]) else {
            branch.inspect(|&first: &usize| is_on_path[first] = false);
            path.pop();
            continue;
        };
        *count += made.steps.len();
        let first = made.next.start as usize;
        if !made.next.is_empty() && !std::mem::replace(&mut is_on_path[first], true) {
            path.push((Some(first), made.next.clone()));
        }
    }
}
