//! What a report's figures are of: its options, the builds, and the text of each source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use primrose_coverage::record::{Build, Source};
use primrose_paths::feasibility::Effort;
use rayon::prelude::*;

use super::{Findings, Options};

/// Of the primrose that makes the report.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Provenance<'a> {
    /// Those of the report that bear on its figures.
    pub options: Vec<String>,
    /// The main files that each build compiled. Units of format 1 do not say how they were built.
    pub builds: BTreeMap<Option<&'a Build>, BTreeSet<&'a Path>>,
    /// Those units' files and their headers, each with whether the file on disk is still that text.
    pub sources: Vec<(&'a Source, bool)>,
}

impl<'a> Provenance<'a> {
    pub fn of(findings: &Findings<'a>) -> Self {
        let copies = findings.functions.iter().flat_map(|function| &function.instances);
        let units: BTreeMap<_, _> = copies.map(|copy| (copy.unit.file.id(), copy.unit)).collect();
        let (mut builds, mut sources) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeSet::new());
        for unit in units.into_values() {
            builds.entry(unit.record.build.as_ref()).or_default().insert(unit.main_file());
            sources.extend(&unit.record.sources);
        }
        let sources = sources.into_par_iter().map(|source| (source, source.text().is_some())).collect();
        let (mut options, Options { effort, assume_defined, .. }) =
            (findings.filters.clone(), findings.options);
        options.extend(assume_defined.then(|| "--assume-defined".to_owned()));
        options.extend((effort.steps != Effort::DEFAULT.steps).then(|| format!("--effort={}", effort.steps)));
        options.extend(effort.uses_solver.then(|| "--solver".to_owned()));
        Self { options, builds, sources }
    }
}

/// As `xxhsum -H3` has it. A file that the build could not read has none.
pub fn hash(source: &Source) -> Option<String> {
    source.hash.map(|hash| format!("{hash:016x}"))
}
