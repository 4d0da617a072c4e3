//! Which branches and edges of a function its excluded lines take with them.

use std::collections::BTreeSet;

use primrose_coverage::record::Choice;
use primrose_coverage::report::Function;
use primrose_paths::feasibility::Proof;
use primrose_paths::routes::{Edge, Need, detours};
use primrose_paths::{Family, Segment, Vertex};
use primrose_ranges::Assumptions;

use super::markers::Mark;
use super::sources::Sources;

/// The segment that an edge leaves, and which of its exits the edge is.
pub fn exit_of(function: &Function, family: Family, (from, to): Edge) -> (Segment, usize) {
    function.model.blocks[family].exits(&function.model.flow, from, to).next().expect("an edge is an exit")
}

/// Whether a marker excludes an exit of a segment from branch coverage.
pub fn is_excluded_exit(function: &Function, segment: Segment, exit: usize, sources: &Sources) -> bool {
    let record = function.record();
    let own =
        record.segment(segment).lines.last().map_or(Mark::empty(), |&line| sources.mark(function, line));
    let is_thrown =
        matches!(record.segment(segment).choices[exit], Choice::Throw | Choice::Catch | Choice::Unwind);
    let mut target = record.segment(function.model.flow.exits(segment)[exit].to).lines.iter();
    own.intersects(Mark::LINE | Mark::BRANCHES)
        || is_thrown && own.contains(Mark::EXCEPTIONS)
        || target.any(|&line| sources.mark(function, line).contains(Mark::ARRIVALS))
}

/// The edges that no path of the report takes, since the exclusions make each a detour.
pub fn excluded_edges(function: &Function, family: Family, sources: &Sources) -> BTreeSet<Edge> {
    let (record, blocks) = (function.record(), &function.model.blocks[family]);
    let marks = |vertex: Vertex| {
        let lines = blocks.segments(vertex).iter().flat_map(|&segment| &record.segment(segment).lines);
        lines.map(|&line| sources.mark(function, line))
    };
    if !sources.has_marks() || blocks.graph.vertices().flat_map(marks).all(|mark| mark.is_empty()) {
        return BTreeSet::new();
    }
    let has_lines = |vertex| marks(vertex).next().is_some();
    let matters = |vertex| match has_lines(vertex) {
        true => {
            marks(vertex).any(|mark| !mark.intersects(Mark::LINE | Mark::BRANCHES))
                && !marks(vertex).any(|mark| mark.contains(Mark::ARRIVALS))
        }
        // The exit at a closing brace has no line to mark.
        false => blocks.graph.successors(vertex).is_empty(),
    };
    detours(&blocks.graph, matters, |edge @ (_, to)| {
        let (segment, exit) = exit_of(function, family, edge);
        if is_excluded_exit(function, segment, exit, sources) {
            Need::Excused { taken: function.took(family, edge) }
        } else if has_lines(to) && marks(to).all(|mark| mark.contains(Mark::LINE)) {
            Need::WithTarget
        } else {
            Need::Always
        }
    })
}

/// Each excluded edge as a proof against the paths that take it.
pub fn as_proofs(function: &Function, family: Family, sources: &Sources) -> Vec<Proof> {
    let proof = |(from, to)| Proof { vertices: vec![from, to], assumes: Assumptions::empty() };
    excluded_edges(function, family, sources).into_iter().map(proof).collect()
}
