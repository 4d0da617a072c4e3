//! Each function's proofs beside its coverage.
//!
//! A run outranks a proof. Each proof that a covered path contains is withdrawn, for all the paths that it ruled
//! out, so no path is both covered and infeasible, and a false proof hides nothing once a test has shown it up.

use std::ops::Deref;

use primrose_coverage::report::{Function, Instance};
use primrose_paths::feasibility::{Infeasible, Proof, Proofs};
use primrose_paths::{BigUint, Family, PerFamily, Vertex};
use rayon::prelude::*;

use super::decisions::Decision;
use super::justified::Excused;
use super::proving::{AllProofs, Options};

/// The cache's place for the proofs of a file's replaced builds, apart from its current ones.
const REPLACED_BUILD: usize = usize::MAX;

/// What is proved of one family of a function's paths.
#[derive(Default)]
pub struct Feasibility {
    /// False if the prover was not run, or failed.
    pub is_searched: bool,
    pub proofs: Proofs,
    pub infeasible: Infeasible,
    /// The covered paths that had been proved infeasible, each with its proof.
    pub refuted: Vec<(Box<[Vertex]>, Proof)>,
    /// The edges that still need a test, though they are on no feasible path.
    pub stranded: Vec<(Vertex, Vertex)>,
    /// How many paths are justified, and not left out by a proof.
    pub justified: BigUint,
    pub(super) with_justified: Option<Proofs>,
}

impl Feasibility {
    /// The proofs, and the justified runs as if they were proved: all that needs no test.
    pub fn ruled_out(&self) -> &Proofs {
        self.with_justified.as_ref().unwrap_or(&self.proofs)
    }

    /// From the proofs that hold in all the function's current builds.
    fn of(function: &Function, family: Family, all: &AllProofs) -> Self {
        let builds: Option<Vec<_>> = function.instances.iter().map(|&copy| all.of(copy, family)).collect();
        let Some(mut builds) = builds else { return Self::default() };
        builds.dedup_by(|one, next| one.proofs == next.proofs);
        let each: Vec<_> = builds.iter().map(|build| Proofs::new(build.proofs.clone())).collect();
        let mut proofs = <[_; 1]>::try_from(each).map_or_else(|each| Proofs::common(&each), |[only]| only);
        let covered = function.coverage.paths[family].iter();
        let refuted: Vec<_> =
            covered.filter_map(|path| Some((path.clone(), proofs.against(path)?.clone()))).collect();
        if let ([only], []) = (&builds[..], &refuted[..]) {
            return Self {
                is_searched: true,
                proofs,
                infeasible: only.infeasible.clone(),
                refuted,
                ..Self::default()
            };
        }
        proofs = proofs.unrefuted(refuted.iter().map(|(path, _)| &path[..]));
        Self {
            is_searched: true,
            infeasible: proofs.count(&function.paths[family]),
            proofs,
            refuted,
            ..Self::default()
        }
    }
}

/// A function, with what is proved of its paths.
pub struct Judged<'a> {
    pub function: Function<'a>,
    pub feasibility: PerFamily<Feasibility>,
    /// In the order of the source. `None` if its data is of a format that has no decisions.
    pub decisions: Option<Vec<Decision>>,
    pub excused: Excused,
}

impl Judged<'_> {
    /// Its name in the reports that people read.
    pub fn title(&self) -> String {
        primrose_ir::names::short(&self.record().name)
    }

    /// The proofs that a run has contradicted.
    pub fn refuted(&self) -> impl Iterator<Item = &Proof> {
        Family::ALL.iter().flat_map(|&family| &self.feasibility[family].refuted).map(|(_, proof)| proof)
    }

    pub fn has_refuted_proof(&self) -> bool {
        self.refuted().next().is_some()
    }

    /// Whether a run of a replaced build took a path that only the current ones prove infeasible. A function's
    /// statements may be the same while a callee, a table, a type or a flag that a proof rests on is not.
    fn ran_other_code(&self, old: Instance, old_proofs: &AllProofs) -> bool {
        let Ok(coverage) = self.coverage_of(old) else { return false };
        Family::ALL.into_iter().any(|family| {
            let own =
                old_proofs.of(old, family).map(|own| Proofs::new(own.proofs.clone())).unwrap_or_default();
            self.feasibility[family].refuted.iter().any(|(path, proof)| {
                coverage.paths[family].contains(path)
                    && !own.against(path).is_some_and(|own| own.is_outright() || !proof.is_outright())
            })
        })
    }
}

impl<'a> Deref for Judged<'a> {
    type Target = Function<'a>;

    fn deref(&self) -> &Function<'a> {
        &self.function
    }
}

/// Proves what it can of each function. The runs of other code are left out, and their builds go to `stale`.
pub fn judge<'a>(
    functions: Vec<Function<'a>>,
    stale: &mut Vec<Instance<'a>>,
    options: Options,
) -> Vec<Judged<'a>> {
    let copies = functions.iter().flat_map(|one| one.instances.iter().map(move |&copy| (one, copy)));
    let proofs = AllProofs::new(copies, |nth| nth, options);
    let assess =
        |function: &Function| PerFamily::from_fn(|family| Feasibility::of(function, family, &proofs));
    let mut judged: Vec<_> = functions
        .into_par_iter()
        .map(|function| Judged {
            feasibility: assess(&function),
            function,
            decisions: None,
            excused: Excused::default(),
        })
        .collect();

    let mut doubted: Vec<_> = judged.iter_mut().filter(|function| function.has_refuted_proof()).collect();
    let copies = doubted.iter().flat_map(|one| one.earlier.iter().map(|&copy| (&one.function, copy)));
    let old_proofs = AllProofs::new(copies, |_| REPLACED_BUILD, options);
    stale.par_extend(doubted.par_iter_mut().filter_map(|one| {
        let (outdated, kept): (Vec<_>, _) =
            one.earlier.iter().partition(|&&old| one.ran_other_code(old, &old_proofs));
        let &first = outdated.first()?;
        one.function.earlier = kept;
        one.function.merge_runs();
        one.feasibility = assess(&one.function);
        Some(first)
    }));
    judged
}
