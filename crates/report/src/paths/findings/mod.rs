//! Each function's proofs beside its coverage, and in the files here all that formats derive from the two.
//!
//! A run outranks a proof. Each proof that a covered path contains is withdrawn, for all the paths that it ruled
//! out, so no path is both covered and infeasible, and a false proof hides nothing once a test has shown it up.

mod earlier;
pub mod lines;
pub mod page;
pub mod proving;
pub mod routes;
pub mod stranded;
pub mod tally;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;

use primrose_coverage::record::Template;
use primrose_coverage::report::{Function, Instance};
use primrose_coverage::{Problem, Report, UnitId};
use primrose_paths::feasibility::{Effort, Infeasible, Proof, Proofs};
use primrose_paths::{Family, PerFamily, Vertex};
use rayon::prelude::*;

use self::proving::{Lower, Proved, UnitProofs, prove};

#[derive(Default)]
pub struct Verdict {
    pub proofs: Proofs,
    pub infeasible: Infeasible,
    /// The covered paths that had been proved infeasible, each with its proof.
    pub refuted: Vec<(Box<[Vertex]>, Proof)>,
    /// The edges that still need a test, though they are on no feasible path.
    pub stranded: Vec<(Vertex, Vertex)>,
}

/// A function, with what is proved of its paths.
pub struct Judged<'a> {
    pub function: Function<'a>,
    pub verdicts: PerFamily<Verdict>,
}

impl Judged<'_> {
    /// Its name in the reports that people read.
    pub fn title(&self) -> String {
        primrose_ir::names::short(&self.record().name)
    }

    pub fn has_refuted_proof(&self) -> bool {
        Family::ALL.iter().any(|&family| !self.verdicts[family].refuted.is_empty())
    }

    /// Whether a run took a path against a proof that assumed nothing, so that no proof can be trusted.
    pub fn has_refuted_outright_proof(&self) -> bool {
        Family::ALL
            .iter()
            .flat_map(|&family| &self.verdicts[family].refuted)
            .any(|(_, proof)| proof.is_outright())
    }
}

impl<'a> Deref for Judged<'a> {
    type Target = Function<'a>;

    fn deref(&self) -> &Function<'a> {
        &self.function
    }
}

/// A [`Report`] with proofs.
pub struct Findings<'a> {
    pub functions: Vec<Judged<'a>>,
    pub stale: Vec<Instance<'a>>,
    /// The templates that nothing instantiates, each with its file.
    pub uninstantiated: Vec<(&'a Path, &'a Template)>,
    pub problems: Vec<Problem>,
    /// Whether paths that only undefined behaviour could take leave the denominator.
    pub assume_defined: bool,
    pub lower: Lower,
}

impl<'a> Findings<'a> {
    /// An effort of 0 proves nothing.
    pub fn new(
        Report { functions, mut stale, problems }: Report<'a>,
        lower: Lower,
        effort: Effort,
        assume_defined: bool,
    ) -> Self {
        let mut units = BTreeMap::<_, Vec<_>>::new();
        for function in functions.iter().filter(|_| effort.0 > 0) {
            for &instance in &function.instances {
                let key = (&instance.unit.record.sources[0].path, instance.unit.file.id());
                units.entry(key).or_default().push((function, instance));
            }
        }
        let units: Vec<_> = units.into_iter().collect();
        let builds: Vec<_> = units
            .chunk_by(|one, next| one.0.0 == next.0.0)
            .flat_map(|builds| builds.iter().enumerate())
            .collect();
        let proofs: BTreeMap<UnitId, UnitProofs> = builds
            .into_par_iter()
            .map(|(build, ((_, id), wanted))| (*id, prove(wanted[0].1.unit, build, wanted, lower, effort)))
            .collect();
        let verdicts = |function: &Function<'a>| {
            PerFamily::from_fn(|family| {
                let of = |instance: &Instance| {
                    Some(&proofs.get(&instance.unit.file.id())?.get(&instance.index)?[family as usize])
                };
                let builds: Option<Vec<_>> = function.instances.iter().map(of).collect();
                builds.map(|builds| verdict(function, family, builds)).unwrap_or_default()
            })
        };
        let judge = |function| Judged { verdicts: verdicts(&function), function };
        let mut functions: Vec<_> = functions.into_par_iter().map(judge).collect();
        for (index, outdated) in earlier::outdated(&functions, lower, effort) {
            let judged = &mut functions[index];
            stale.push(judged.earlier[outdated[0]]);
            outdated.iter().rev().for_each(|&position| _ = judged.function.earlier.remove(position));
            judged.function.merge_runs();
            judged.verdicts = verdicts(&judged.function);
        }
        Self { functions, stale, uninstantiated: Vec::new(), problems, assume_defined, lower }
    }
}

fn verdict(function: &Function, family: Family, mut builds: Vec<&Proved>) -> Verdict {
    builds.dedup_by(|one, next| one.proofs == next.proofs);
    let each: Vec<_> = builds.iter().map(|build| Proofs::new(build.proofs.clone())).collect();
    let mut proofs = <[_; 1]>::try_from(each).map_or_else(|each| Proofs::common(&each), |[only]| only);
    let covered = function.coverage.paths[family].iter();
    let refuted: Vec<_> =
        covered.filter_map(|path| Some((path.clone(), proofs.against(path)?.clone()))).collect();
    if let ([only], []) = (&builds[..], &refuted[..]) {
        return Verdict { proofs, infeasible: only.infeasible.clone(), refuted, stranded: Vec::new() };
    }
    proofs = proofs.unrefuted(refuted.iter().map(|(path, _)| &path[..]));
    Verdict { infeasible: proofs.count(&function.paths[family]), proofs, refuted, stranded: Vec::new() }
}
