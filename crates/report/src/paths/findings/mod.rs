//! What is known of the functions in scope, and all that formats derive from it.

pub mod baseline;
mod claims;
mod dead;
mod decisions;
mod excluded;
mod judged;
pub mod justified;
mod ladder;
mod lines;
mod metrics;
mod page;
pub mod provenance;
mod proving;
mod quotes;
pub mod routes;
mod stranded;
mod tally;
pub mod tests;

use std::path::{Path, PathBuf};

use primrose_coverage::record::Template;
use primrose_coverage::report::Instance;
use primrose_coverage::{Data, Problem, Report};
use primrose_paths::Family;
use rayon::prelude::*;

pub use self::dead::Dead;
pub use self::decisions::{Condition, Decision, Outcome};
pub use self::judged::Judged;
pub use self::ladder::{Ladder, Rung, Share};
pub use self::lines::{Arm, Counts, File, LineCoverage, LineTable, Lines, Ratio};
pub use self::metrics::{Mcdc, Metrics};
pub use self::page::{ListedPath, Page, Which};
pub use self::proving::{Explainer, Lower, Options, reason};
pub use self::tally::Tally;
use super::progress;
use super::scope::{Selection, Sources};
use crate::terminal;

/// A [`Selection`] with proofs, less what its sources exclude. Every format is made from this alone.
pub struct Findings<'a> {
    pub functions: Vec<Judged<'a>>,
    pub stale: Vec<Instance<'a>>,
    pub uninstantiated: Vec<(&'a Path, &'a Template)>,
    pub excluded: excluded::Excluded,
    /// Those of the functions in scope, in the order of their file.
    pub justifications: Vec<justified::Justification>,
    /// That file. It need not exist.
    pub justifications_file: PathBuf,
    /// Against the baseline, if there is one: losses first.
    pub changes: Option<Vec<baseline::Change>>,
    pub sources: Sources<'a>,
    pub data: &'a Data,
    pub here: &'a Path,
    pub options: Options,
    filters: Vec<String>,
    problems: Vec<Problem>,
}

impl<'a> Findings<'a> {
    pub fn new(
        Selection { data, here, report, mut sources, justifications, filters }: Selection<'a>,
        options: Options,
    ) -> Self {
        let Report { functions, mut stale, uninstantiated, problems } = report;
        let copies = functions.iter().map(|function| function.instances.len()).sum();
        let judge = || judged::judge(functions, &mut stale, options);
        let mut functions = progress::stage("Proving paths infeasible", Some(copies), judge);
        claims::check(&functions, &mut sources, here);
        let excluded = excluded::apply(&mut functions, &sources);
        decisions::find(&mut functions, &sources, options.assume_defined);
        let justifications_file = justifications.path;
        let justifications = justified::apply(&mut functions, justifications.entries, options.assume_defined);
        functions.par_iter_mut().for_each(|function| {
            let edges = stranded::stranded(function, &sources, options.assume_defined);
            function.feasibility[Family::Ordinary].stranded = edges;
        });
        problems.iter().for_each(terminal::partial);
        Self {
            functions,
            stale,
            uninstantiated,
            excluded,
            justifications,
            justifications_file,
            changes: None,
            sources,
            data,
            here,
            options,
            filters,
            problems,
        }
    }

    pub fn tally(&self, functions: impl IntoIterator<Item = &'a Judged<'a>>) -> Tally {
        self.family_tally(functions, Family::Ordinary)
    }

    pub fn metrics(&self, functions: impl IntoIterator<Item = &'a Judged<'a>>) -> Metrics {
        Metrics::of(functions, &self.sources)
    }

    pub fn family_tally(&self, functions: impl IntoIterator<Item = &'a Judged<'a>>, family: Family) -> Tally {
        Tally::of(functions, family, self.options.assume_defined)
    }

    /// The functions of each file.
    pub fn files(&self) -> impl Iterator<Item = &[Judged<'a>]> {
        self.functions.chunk_by(|one, next| one.file() == next.file())
    }

    /// The files that had to be left out.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.data.problems.iter().chain(&self.problems)
    }

    pub fn is_partial(&self) -> bool {
        self.problems().next().is_some()
    }

    /// Whether there is nothing at all to tell.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
            && self.stale.is_empty()
            && self.uninstantiated.is_empty()
            && !self.is_partial()
    }
}
