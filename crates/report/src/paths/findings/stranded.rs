//! Branches that a test can take, although every prime path through them is infeasible.
//!
//! The only prime path past a `do` loop leaves it at once. If the loop is sure to go round, that path is infeasible,
//! and the code after the loop is on no other. Such a branch stands in for its paths until a run takes it.

use primrose_paths::feasibility::Proofs;
use primrose_paths::routes::Edge;
use primrose_paths::{BigUint, Family};

use super::judged::Judged;
use super::tally::Tally;
use crate::paths::scope::{Sources, exclusion};

/// The first edges that no run took and no proof rules out, once a function's feasible paths are all covered.
pub fn stranded(function: &Judged, sources: &Sources, assume_defined: bool) -> Vec<Edge> {
    let (family, entered) = (Family::Ordinary, &function.coverage.entered);
    let (proofs, blocks) = (function.feasibility[family].ruled_out().list(), &function.model.blocks[family]);
    if proofs.is_empty() || Tally::of([function], family, assume_defined).untested() != BigUint::ZERO {
        return Vec::new();
    }
    let ruled_out = Proofs::new([&exclusion::as_proofs(function, family, sources), proofs].concat());
    let possible = ruled_out.possible_edges(&blocks.graph, assume_defined);
    let is_untaken = |&edge @ (from, to): &Edge| {
        let is_finished = !blocks.graph.successors(to).is_empty()
            || blocks.needed(to).iter().all(|segment| entered.contains(segment));
        let is_reached =
            blocks.graph.predecessors(from).is_empty() || entered.contains(&blocks.segments(from)[0]);
        is_reached && !function.excused.edges.contains(&edge) && !(function.took(family, edge) && is_finished)
    };
    possible.into_iter().filter(is_untaken).collect()
}
