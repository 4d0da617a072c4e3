//! Branches that a test can take, although every prime path through them is infeasible.
//!
//! The only prime path past a `do` loop leaves it at once. If the loop is sure to go round, that path is infeasible,
//! and the code after the loop is on no other. Such a branch stands in for its paths until a run takes it.

use primrose_paths::feasibility::{Proof, Proofs};
use primrose_paths::routes::Way;
use primrose_paths::{BigUint, Family};
use primrose_ranges::Assumptions;

use super::Judged;
use super::tally::Tally;

/// The first edges that no run took and no proof rules out, once a function's feasible paths are all covered.
pub fn stranded(function: &Judged, barred: impl FnOnce() -> Vec<Way>, assume_defined: bool) -> Vec<Way> {
    let (family, entered) = (Family::Ordinary, &function.coverage.entered);
    let (proofs, blocks) = (function.verdicts[family].proofs.list(), &function.model.blocks[family]);
    if proofs.is_empty()
        || Tally::of(std::slice::from_ref(function), family, assume_defined).untested() != BigUint::ZERO
    {
        return Vec::new();
    }
    let barred = barred()
        .into_iter()
        .map(|(from, to)| Proof { vertices: vec![from, to], assumes: Assumptions::empty() });
    let possible = Proofs::new(barred.chain(proofs.iter().cloned()).collect())
        .possible_edges(&blocks.graph, assume_defined);
    let is_untaken = |&way @ (from, to): &Way| {
        let is_finished = !blocks.graph.successors(to).is_empty()
            || blocks.needed(to).iter().all(|piece| entered.contains(piece));
        let is_reached =
            blocks.graph.predecessors(from).is_empty() || entered.contains(&blocks.pieces(from)[0]);
        is_reached && !(function.took(family, way) && is_finished)
    };
    possible.into_iter().filter(is_untaken).collect()
}
