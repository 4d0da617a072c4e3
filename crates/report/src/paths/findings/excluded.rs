//! Takes out the functions that have nothing but excluded lines, and the others' paths that take an excluded edge.

use primrose_paths::feasibility::Proofs;
use primrose_paths::{BigUint, Family, PerFamily};
use rayon::prelude::*;

use super::judged::Judged;
use crate::paths::scope::{Mark, Sources, exclusion};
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

pub fn apply(functions: &mut Vec<Judged>, sources: &Sources) -> Excluded {
    if !sources.has_marks() {
        return Excluded::default();
    }
    let before = functions.len();
    functions.retain(|function| {
        let mut lines = function.record().segments.iter().flat_map(|segment| &segment.lines);
        lines.any(|&line| !sources.mark(function, line).contains(Mark::LINE))
    });
    let narrow = |function: &mut Judged| -> BigUint {
        let left_out = PerFamily::from_fn(|family| leave_out(function, family, sources));
        function.model.families().iter().map(|&family| &left_out[family]).sum()
    };
    Excluded { paths: functions.par_iter_mut().map(narrow).sum(), functions: before - functions.len() }
}

/// Gives the number of paths that it took away.
fn leave_out(judged: &mut Judged, family: Family, sources: &Sources) -> BigUint {
    let excluded = exclusion::as_proofs(judged, family, sources);
    if excluded.is_empty() {
        return BigUint::ZERO;
    }
    let (excluded, before) = (Proofs::new(excluded), judged.total(family));
    let (function, feasibility) = (&mut judged.function, &mut judged.feasibility[family]);
    function.paths[family] = excluded.survivors(&function.paths[family], false);
    function.coverage.paths[family].retain(|path| excluded.against(path).is_none());
    let relevant =
        feasibility.proofs.list().iter().filter(|proof| excluded.against(&proof.vertices).is_none());
    feasibility.proofs = Proofs::new(relevant.cloned().collect());
    feasibility.infeasible = feasibility.proofs.count(&function.paths[family]);
    before - judged.total(family)
}
