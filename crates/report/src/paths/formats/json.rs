//! The report as JSON. Counts are decimal strings, because they pass 2^64.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use primrose_coverage::report::{Instance, Stop};
use primrose_paths::Family;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::decisions::{self, DecisionEntry, ProofEntry, WhichDecisions};
use super::names::Position;
use super::{changes, dead, justified, notes, provenance, tests};
use crate::paths::findings::provenance::Provenance;
use crate::paths::findings::tests::Tests;
use crate::paths::findings::{Explainer, Findings, Judged, Ladder, ListedPath, Page, Rung, Tally};
use crate::terminal;
use crate::wording::relative;

#[derive(Serialize)]
struct Document<'a> {
    functions: Vec<FunctionEntry<'a>>,
    files: Vec<FileEntry<'a>>,
    #[serde(flatten)]
    figures: Figures,
    assume_defined: bool,
    stale: Vec<Named<'a>>,
    uninstantiated: Vec<Named<'a>>,
    partial: bool,
    problems: Vec<ProblemEntry<'a>>,
    excluded: ExcludedEntry,
    exclusions: Vec<justified::Exclusion>,
    justifications: Vec<justified::Described<'a>>,
    dead_code: Vec<dead::Described>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<changes::Described>,
    deleted_files: String,
    #[serde(flatten)]
    tests: tests::Entries<'a>,
    provenance: provenance::Entry<'a>,
    /// What the table says below its rows.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ExcludedEntry {
    functions: String,
    /// Of the functions that remain.
    paths: String,
}

/// The fields of [`Figures`] for one family of paths.
impl Serialize for Tally {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entry = serializer.serialize_struct("Tally", 11)?;
        entry.serialize_field("total", &self.total.to_string())?;
        entry.serialize_field("exact", &self.exact)?;
        entry.serialize_field("covered", &self.covered.to_string())?;
        entry.serialize_field("infeasible", &self.infeasible.to_string())?;
        entry.serialize_field("infeasible_if_defined", &self.infeasible_if_defined.to_string())?;
        entry.serialize_field("justified", &self.justified.to_string())?;
        entry.serialize_field("stranded", &self.stranded.to_string())?;
        entry.serialize_field("feasible", &self.feasible.to_string())?;
        entry.serialize_field("percentage", &self.percentage(&self.total))?;
        entry.serialize_field("percentage_of_feasible", &self.percentage(&self.feasible))?;
        entry.serialize_field("refuted", &self.refuted.to_string())?;
        entry.end()
    }
}

#[derive(Serialize)]
struct Figures {
    #[serde(flatten)]
    ordinary: Tally,
    exceptional: Tally,
    capped: bool,
    metrics: MetricsEntry,
    mean: Option<f64>,
    complete: String,
}

#[derive(Serialize)]
struct MetricsEntry {
    lines: RatioEntry,
    branches: RatioEntry,
    mcdc: McdcEntry,
}

#[derive(Serialize)]
struct RatioEntry {
    covered: String,
    total: String,
    justified: String,
}

#[derive(Serialize)]
struct McdcEntry {
    #[serde(flatten)]
    outcomes: RatioEntry,
    infeasible: String,
    /// The functions that need a rebuild.
    #[serde(skip_serializing_if = "Option::is_none")]
    unmeasured: Option<String>,
}

impl From<&Ladder> for MetricsEntry {
    fn from(&Ladder { lines, branches, mcdc, unmeasured, .. }: &Ladder) -> Self {
        let entry = |Rung { covered, total, justified, .. }| RatioEntry {
            covered: covered.to_string(),
            total: total.to_string(),
            justified: justified.to_string(),
        };
        let mcdc = McdcEntry {
            outcomes: entry(mcdc),
            infeasible: mcdc.infeasible.to_string(),
            unmeasured: (unmeasured > 0).then(|| unmeasured.to_string()),
        };
        Self { lines: entry(lines), branches: entry(branches), mcdc }
    }
}

#[derive(Serialize)]
struct Named<'a> {
    name: &'a str,
    file: Cow<'a, str>,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<String>,
}

#[derive(Serialize)]
struct FunctionEntry<'a> {
    #[serde(flatten)]
    named: Named<'a>,
    #[serde(flatten)]
    figures: Figures,
    #[serde(flatten)]
    page: Option<PageEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refuted_paths: Vec<PathEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decisions: Option<Vec<DecisionEntry<'a>>>,
}

#[derive(Serialize)]
struct FileEntry<'a> {
    file: Cow<'a, str>,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Serialize)]
struct PageEntry {
    pages: String,
    paths: Vec<PathEntry>,
}

#[derive(Serialize)]
struct PathEntry {
    number: Option<String>,
    lines: Vec<LineEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<ProofEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tests: Vec<String>,
}

#[derive(Serialize)]
struct LineEntry {
    #[serde(flatten)]
    position: Position,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<String>,
}

#[derive(Serialize)]
struct ProblemEntry<'a> {
    file: Cow<'a, str>,
    reason: String,
}

fn figures(findings: &Findings, functions: &[Judged]) -> Figures {
    let ladder = findings.ladder(functions);
    Figures {
        exceptional: findings.family_tally(functions, Family::Exceptional),
        capped: functions.iter().any(|function| function.capped),
        metrics: (&ladder).into(),
        mean: ladder.mean.share.to_f64(),
        complete: ladder.mean.complete.to_string(),
        ordinary: ladder.paths,
    }
}

pub fn write<'a>(
    output: &mut impl Write,
    findings: &'a Findings<'a>,
    page: Option<&Page>,
    which: Option<WhichDecisions>,
) -> Result<()> {
    let name_of = |file| relative(file, findings.here).to_string_lossy();
    let named = |instance: Instance<'a>| {
        let (record, file) = (instance.record(), name_of(instance.file()));
        Named { name: &record.name, file, line: record.line.number, symbol: Some(record.symbol.to_string()) }
    };
    let mut explainer = Explainer::new(findings.options.lower);
    let (tests, provenance) = (Tests::of(findings)?, Provenance::of(findings));
    let functions = findings.functions.iter().enumerate().map(|(index, function)| FunctionEntry {
        named: named(function.instances[0]),
        figures: figures(findings, std::slice::from_ref(function)),
        page: page.map(|page| {
            let (paths, pages) = page.paths(function, findings.options.assume_defined, &mut explainer);
            let paths = paths.into_iter().map(|path| PathEntry {
                tests: tests
                    .names(tests.covering(index, page.family, &path.vertices))
                    .map(str::to_owned)
                    .collect(),
                ..path_entry(findings, function, path)
            });
            PageEntry { pages: pages.to_string(), paths: paths.collect() }
        }),
        refuted_paths: refuted_paths(findings, function, &mut explainer),
        decisions: which.map(|which| decisions::entries(findings, function, which, &mut explainer)),
    });
    let file =
        |own: &'a [Judged]| FileEntry { file: name_of(own[0].file()), figures: figures(findings, own) };
    let problems = findings.problems().map(|problem| ProblemEntry {
        file: problem.path.to_string_lossy(),
        reason: problem.fault.to_string(),
    });
    let templates = findings.uninstantiated.iter().map(|&(file, own)| Named {
        name: &own.name,
        file: name_of(file),
        line: own.line.number,
        symbol: None,
    });
    let document = Document {
        functions: functions.collect(),
        files: findings.files().map(file).collect(),
        figures: figures(findings, &findings.functions),
        assume_defined: findings.options.assume_defined,
        stale: findings.stale.iter().copied().map(named).collect(),
        uninstantiated: templates.collect(),
        partial: findings.is_partial(),
        problems: problems.collect(),
        excluded: ExcludedEntry {
            functions: findings.excluded.functions.to_string(),
            paths: findings.excluded.paths.to_string(),
        },
        exclusions: justified::exclusions(findings),
        justifications: justified::described(findings),
        dead_code: dead::described(findings, &findings.dead_code()),
        baseline: findings.changes.as_deref().map(changes::described),
        deleted_files: findings.data.deleted.len().to_string(),
        tests: tests::Entries::of(&tests),
        provenance: provenance::Entry::of(findings, &provenance),
        notes: notes::of(findings),
    };
    if findings.functions.iter().any(Judged::has_refuted_proof) {
        terminal::warning("a run took a path that was proved infeasible; see `refuted_paths`");
    }
    write_document(output, &document)
}

pub fn write_document(output: &mut impl Write, document: &impl Serialize) -> Result<()> {
    // As an I/O error, a closed pipe is known for what it is.
    serde_json::to_writer(&mut *output, document).map_err(std::io::Error::from)?;
    Ok(writeln!(output)?)
}

fn path_entry(findings: &Findings, function: &Judged, path: ListedPath) -> PathEntry {
    let line = |stop: &Stop| LineEntry {
        position: findings.position(function, stop),
        decision: stop.decision.map(|(_, choice)| choice.to_string()),
    };
    PathEntry {
        number: path.number.map(|number| number.to_string()),
        lines: path.stops.iter().map(line).collect(),
        proof: path
            .proof
            .map(|(reason, assumes)| ProofEntry { reason, assumes: assumes.phrases().collect() }),
        tests: Vec::new(),
    }
}

fn refuted_paths(findings: &Findings, function: &Judged, explainer: &mut Explainer) -> Vec<PathEntry> {
    let mut entries = Vec::new();
    for &family in function.model.families() {
        let refuted = &function.feasibility[family].refuted;
        let proofs: Vec<_> = refuted.iter().map(|(_, proof)| proof).collect();
        let reasons = explainer.reasons(function, family, &proofs);
        entries.extend(refuted.iter().zip(reasons).map(|((path, proof), reason)| {
            let (number, stops) = (function.paths[family].rank(path), function.stops(family, path));
            path_entry(
                findings,
                function,
                ListedPath { number, vertices: path.to_vec(), stops, proof: Some((reason, proof.assumes)) },
            )
        }));
    }
    entries
}
