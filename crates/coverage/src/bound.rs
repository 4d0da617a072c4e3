//! How many windows an automaton can ever have, so that a program is given no more room than it can fill.

use primrose_paths::track::Move;

/// Adds to `sum` the `weight` of the last move of each window, and stops once that is past `most`. A move with no weight is
/// never made. A window begins at a start, or anywhere if the function has a cycle, and ends where it comes to a branch
/// for the second time.
pub fn weigh_windows(sum: &mut usize, most: usize, moves: &[Move], weight: impl Fn(usize) -> Option<usize>) {
    let starts = moves.iter().filter(|made| !made.next.is_empty()).map(|made| made.next.start).min();
    let has_cycle = moves.iter().any(|made| made.recurs);
    let firsts = 0..starts.filter(|_| !has_cycle).unwrap_or(moves.len() as u32);
    // Each branch on the path, by its first move, with the moves from it that are still to be tried.
    let mut path = vec![(None, firsts)];
    let mut is_on_path = vec![false; moves.len()];
    while let Some((branch, rest)) = path.last_mut().filter(|_| *sum <= most) {
        let Some((made, own)) = rest.find_map(|at| Some((&moves[at as usize], weight(at as usize)?))) else {
            branch.inspect(|&first: &usize| is_on_path[first] = false);
            path.pop();
            continue;
        };
        *sum += own;
        let first = made.next.start as usize;
        if !made.next.is_empty() && !std::mem::replace(&mut is_on_path[first], true) {
            path.push((Some(first), made.next.clone()));
        }
    }
}
