//! Runs of replaced builds that took a path which is now proved infeasible.
//!
//! A function's statements may be the same while a callee, a table, a type or a flag that a proof rests on is not.
//! Such a run counts against the proof only if its own build has the proof too. Otherwise its data is stale.

use std::collections::BTreeMap;

use primrose_coverage::report::Instance;
use primrose_paths::Family;
use primrose_paths::feasibility::{Effort, Proofs};
use rayon::prelude::*;

use super::Judged;
use super::proving::{Lower, Proved, prove};

/// The cache's place for the proofs of a file's replaced builds, apart from its current ones.
const REPLACED_BUILD: usize = usize::MAX;

/// For each function that has stale data, its place, and the places of the stale among its earlier copies.
pub fn outdated(functions: &[Judged], lower: Lower, effort: Effort) -> BTreeMap<usize, Vec<usize>> {
    let mut units = BTreeMap::<_, Vec<_>>::new();
    for (index, function) in functions.iter().enumerate().filter(|(_, function)| function.has_refuted_proof())
    {
        for (position, instance) in function.earlier.iter().enumerate() {
            units.entry(instance.unit.file.id()).or_default().push((index, position));
        }
    }
    let of_unit = |(_, mut copies): (_, Vec<(usize, usize)>)| {
        let copy = |&(index, position): &(usize, usize)| {
            (&functions[index].function, functions[index].earlier[position])
        };
        let wanted: Vec<_> = copies.iter().map(copy).collect();
        let proofs = prove(wanted[0].1.unit, REPLACED_BUILD, &wanted, lower, effort);
        copies.retain(|place| {
            let instance = copy(place).1;
            ran_other_code(&functions[place.0], instance, proofs.get(&instance.index))
        });
        copies
    };
    let mut stale: Vec<_> = units.into_par_iter().flat_map_iter(of_unit).collect();
    stale.sort_unstable();
    let of_function = |copies: &[(usize, usize)]| (copies[0].0, copies.iter().map(|copy| copy.1).collect());
    stale.chunk_by(|one, next| one.0 == next.0).map(of_function).collect()
}

fn ran_other_code(function: &Judged, instance: Instance, proved: Option<&[Proved; 2]>) -> bool {
    let Ok(coverage) = function.coverage_of(instance) else { return false };
    Family::ALL.into_iter().any(|family| {
        let own =
            proved.map(|proved| Proofs::new(proved[family as usize].proofs.clone())).unwrap_or_default();
        function.verdicts[family].refuted.iter().any(|(path, proof)| {
            coverage.paths[family].contains(path)
                && !own.against(path).is_some_and(|own| own.is_outright() || !proof.is_outright())
        })
    })
}
