//! The report as JSON. Counts are decimal strings, because they pass 2^64.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use primrose_coverage::report::{Instance, Stop};
use primrose_paths::Family;
use serde::Serialize;

use super::notes;
use crate::paths::findings::Judged;
use crate::paths::findings::page::{ListedPath, Page};
use crate::paths::findings::proving::Explainer;
use crate::paths::view::{Position, View, shown};
use crate::terminal;

#[derive(Serialize)]
struct Document<'a> {
    functions: Vec<FunctionEntry<'a>>,
    files: Vec<FileEntry<'a>>,
    #[serde(flatten)]
    figures: Figures,
    assume_defined: bool,
    stale: Vec<Named<'a>>,
    uninstantiated: Vec<TemplateEntry<'a>>,
    partial: bool,
    problems: Vec<ProblemEntry<'a>>,
    excluded: ExcludedEntry,
    deleted_files: String,
    /// What the table says below its rows.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct TemplateEntry<'a> {
    name: &'a str,
    file: Cow<'a, str>,
    line: u32,
}

#[derive(Serialize)]
struct ExcludedEntry {
    functions: String,
    /// Of the functions that remain.
    paths: String,
}

#[derive(Serialize)]
struct Counts {
    total: String,
    exact: bool,
    covered: String,
    infeasible: String,
    infeasible_if_defined: String,
    /// Branches that need a test, though every path through them is infeasible.
    stranded: String,
    /// The denominator of `--fail-under`.
    feasible: String,
    percentage: String,
    percentage_of_feasible: String,
    /// Covered paths that had been proved infeasible.
    refuted: String,
}

#[derive(Serialize)]
struct Figures {
    #[serde(flatten)]
    ordinary: Counts,
    exceptional: Counts,
    capped: bool,
}

#[derive(Serialize)]
struct Named<'a> {
    name: &'a str,
    file: Cow<'a, str>,
    line: u32,
    symbol: String,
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
}

#[derive(Serialize)]
struct ProofEntry {
    reason: String,
    assumes: Vec<&'static str>,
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

fn figures(view: View, functions: &[Judged]) -> Figures {
    let counts = |family| {
        let tally = view.tally_of(functions, family);
        Counts {
            total: tally.total.to_string(),
            exact: tally.exact,
            covered: tally.covered.to_string(),
            infeasible: tally.infeasible.to_string(),
            infeasible_if_defined: tally.infeasible_if_defined.to_string(),
            stranded: tally.stranded.to_string(),
            feasible: tally.feasible.to_string(),
            percentage: tally.percentage(&tally.total),
            percentage_of_feasible: tally.percentage(&tally.feasible),
            refuted: functions
                .iter()
                .map(|function| function.verdicts[family].refuted.len())
                .sum::<usize>()
                .to_string(),
        }
    };
    Figures {
        ordinary: counts(Family::Ordinary),
        exceptional: counts(Family::Exceptional),
        capped: functions.iter().any(|function| function.capped),
    }
}

pub fn write<'a>(output: &mut impl Write, view: View<'_, 'a>, page: Option<&Page>) -> Result<()> {
    let report = view.report;
    let name_of = |file| shown(file, view.here).to_string_lossy();
    let named = |instance: Instance<'a>| {
        let (record, file) = (instance.record(), name_of(instance.file()));
        Named { name: &record.name, file, line: record.line.number, symbol: record.symbol.to_string() }
    };
    let mut explainer = Explainer::new(view.report.lower);
    let functions = report.functions.iter().map(|function| FunctionEntry {
        named: named(function.instances[0]),
        figures: figures(view, std::slice::from_ref(function)),
        page: page.map(|page| {
            let (paths, pages) = page.paths(function, report.assume_defined, &mut explainer);
            let paths = paths.into_iter().map(|path| path_entry(view, function, path));
            PageEntry { pages: pages.to_string(), paths: paths.collect() }
        }),
        refuted_paths: refuted_paths(view, function, &mut explainer),
    });
    let files = view
        .files()
        .map(|functions| FileEntry { file: name_of(functions[0].file()), figures: figures(view, functions) });
    let problems = view.problems().map(|problem| ProblemEntry {
        file: problem.path.to_string_lossy(),
        reason: problem.fault.to_string(),
    });
    let document = Document {
        functions: functions.collect(),
        files: files.collect(),
        figures: figures(view, &report.functions),
        assume_defined: report.assume_defined,
        stale: report.stale.iter().copied().map(named).collect(),
        uninstantiated: (report.uninstantiated.iter())
            .map(|&(file, own)| TemplateEntry { name: &own.name, file: name_of(file), line: own.line.number })
            .collect(),
        partial: view.problems().next().is_some(),
        problems: problems.collect(),
        excluded: ExcludedEntry {
            functions: view.sources.excluded.functions.to_string(),
            paths: view.sources.excluded.paths.to_string(),
        },
        deleted_files: view.data.deleted.len().to_string(),
        notes: notes::of(view),
    };
    if report.functions.iter().any(Judged::has_refuted_proof) {
        terminal::warning("a run took a path that was proved infeasible; see `refuted_paths`");
    }
    write_document(output, &document)
}

pub fn write_document(output: &mut impl Write, document: &impl Serialize) -> Result<()> {
    // As an I/O error, a closed pipe is known for what it is.
    serde_json::to_writer(&mut *output, document).map_err(std::io::Error::from)?;
    Ok(writeln!(output)?)
}

fn path_entry(view: View, function: &Judged, path: ListedPath) -> PathEntry {
    let line = |stop: &Stop| LineEntry {
        position: view.position(function, stop),
        decision: stop.decision.map(|(_, choice)| choice.to_string()),
    };
    PathEntry {
        number: path.number.map(|number| number.to_string()),
        lines: path.stops.iter().map(line).collect(),
        proof: path
            .proof
            .map(|(reason, assumes)| ProofEntry { reason, assumes: assumes.phrases().collect() }),
    }
}

fn refuted_paths(view: View, function: &Judged, explainer: &mut Explainer) -> Vec<PathEntry> {
    let mut entries = Vec::new();
    for &family in function.model.families() {
        let refuted = &function.verdicts[family].refuted;
        let proofs: Vec<_> = refuted.iter().map(|(_, proof)| proof).collect();
        let reasons = explainer.reasons(function, family, &proofs);
        entries.extend(refuted.iter().zip(reasons).map(|((path, proof), reason)| {
            let (number, stops) = (function.paths[family].rank(path), function.stops(family, path));
            path_entry(view, function, ListedPath { number, stops, proof: Some((reason, proof.assumes)) })
        }));
    }
    entries
}
