//! What excluded lines and branches mean for prime paths.
//!
//! A function with nothing but excluded lines is left out. In any other, a path is left out if it takes a way
//! that the exclusions make a detour.

use std::collections::BTreeSet;

use primrose_coverage::record::Choice;
use primrose_coverage::report::Function;
use primrose_paths::feasibility::{Proof, Proofs};
use primrose_paths::routes::{Need, Way, detours};
use primrose_paths::{BigUint, Family, PerFamily, Piece, Vertex};
use primrose_ranges::Assumptions;
use rayon::prelude::*;

use super::markers::Mark;
use super::sources::Sources;
use crate::paths::findings::Judged;
use crate::wording::counted;

/// What markers have taken out of a report.
#[derive(Default)]
pub struct Excluded {
    pub functions: usize,
    /// Of the functions that remain.
    pub paths: BigUint,
}

impl Excluded {
    pub fn note(&self) -> Option<String> {
        let (functions, paths) = (counted(&self.functions, "function"), counted(&self.paths, "path"));
        match (self.functions > 0, self.paths != BigUint::ZERO) {
            (true, true) => Some(format!("Excluded lines take out {functions}, and {paths} of the others.")),
            (true, false) => Some(format!("Excluded lines take out {functions}.")),
            (false, true) => Some(format!("Excluded lines take out {paths}.")),
            (false, false) => None,
        }
    }
}

pub fn apply<'a>(functions: &mut Vec<Judged<'a>>, sources: &Sources<'a>) -> Excluded {
    if !sources.has_marks() {
        return Excluded::default();
    }
    let before = functions.len();
    functions.retain(|function| {
        let mut lines = function.record().pieces.iter().flat_map(|piece| &piece.lines);
        lines.any(|&line| !sources.mark(function, line).contains(Mark::LINE))
    });
    let narrow = |function: &mut Judged<'a>| -> BigUint {
        let left_out = PerFamily::from_fn(|family| leave_out(function, family, sources));
        function.model.families().iter().map(|&family| &left_out[family]).sum()
    };
    Excluded { paths: functions.par_iter_mut().map(narrow).sum(), functions: before - functions.len() }
}

/// Gives the number of paths that it took away.
fn leave_out<'a>(judged: &mut Judged<'a>, family: Family, sources: &Sources<'a>) -> BigUint {
    let barred = barred_ways(judged, family, sources);
    if barred.is_empty() {
        return BigUint::ZERO;
    }
    let before = judged.total(family);
    let as_proof = |(from, to)| Proof { vertices: vec![from, to], assumes: Assumptions::empty() };
    let barred = Proofs::new(barred.into_iter().map(as_proof).collect());
    let (function, verdict) = (&mut judged.function, &mut judged.verdicts[family]);
    function.paths[family] = barred.survivors(&function.paths[family], false);
    function.coverage.paths[family].retain(|path| barred.against(path).is_none());
    let relevant = verdict.proofs.list().iter().filter(|proof| barred.against(&proof.vertices).is_none());
    verdict.proofs = Proofs::new(relevant.cloned().collect());
    verdict.infeasible = verdict.proofs.count(&function.paths[family]);
    before - judged.total(family)
}

/// The piece that a way leaves, and which of its exits the way is.
pub fn exit_of(function: &Function, family: Family, (from, to): Way) -> (Piece, usize) {
    function.model.blocks[family].exits(&function.model.flow, from, to).next().expect("a way is an exit")
}

/// Whether a marker excludes an exit of a piece from branch coverage.
pub fn is_excused<'a>(function: &Function<'a>, piece: Piece, exit: usize, sources: &Sources<'a>) -> bool {
    let record = function.record();
    let own = record.piece(piece).lines.last().map_or(Mark::empty(), |&line| sources.mark(function, line));
    let is_thrown =
        matches!(record.piece(piece).choices[exit], Choice::Throw | Choice::Catch | Choice::Unwind);
    let mut target = record.piece(function.model.flow.exits(piece)[exit].to).lines.iter();
    own.intersects(Mark::LINE | Mark::BRANCHES)
        || is_thrown && own.contains(Mark::EXCEPTIONS)
        || target.any(|&line| sources.mark(function, line).contains(Mark::ARRIVALS))
}

/// The ways that no path of the report takes.
pub fn barred_ways<'a>(function: &Function<'a>, family: Family, sources: &Sources<'a>) -> BTreeSet<Way> {
    let (record, blocks) = (function.record(), &function.model.blocks[family]);
    let marks = |vertex: Vertex| {
        let lines = blocks.pieces(vertex).iter().flat_map(|&piece| &record.piece(piece).lines);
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
        // The way out at a closing brace has no line to mark.
        false => blocks.graph.successors(vertex).is_empty(),
    };
    detours(&blocks.graph, matters, |way @ (_, to)| {
        let (piece, exit) = exit_of(function, family, way);
        if is_excused(function, piece, exit, sources) {
            Need::Excused { taken: function.took(family, way) }
        } else if has_lines(to) && marks(to).all(|mark| mark.contains(Mark::LINE)) {
            Need::WithTarget
        } else {
            Need::Always
        }
    })
}
