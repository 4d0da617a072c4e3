//! The report as JSON. Counts are decimal strings, because they pass 2^64.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use primrose_coverage::Problem;
use primrose_coverage::report::{Function, Stop};
use primrose_paths::Family;
use serde::Serialize;

use super::listing::{ListedPath, Page};
use super::shown;
use super::tally::Tally;
use super::verdicts::{Explainer, Findings, Judged};

#[derive(Serialize)]
struct Document<'a> {
    functions: Vec<FunctionEntry<'a>>,
    files: Vec<FileEntry<'a>>,
    #[serde(flatten)]
    figures: Figures,
    assume_defined: bool,
    stale: Vec<Named<'a>>,
    partial: bool,
    problems: Vec<ProblemEntry<'a>>,
}

#[derive(Serialize)]
struct Counts {
    total: String,
    exact: bool,
    covered: String,
    infeasible: String,
    infeasible_if_defined: String,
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
    page: Option<PageEntry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refuted_paths: Vec<PathEntry<'a>>,
}

#[derive(Serialize)]
struct FileEntry<'a> {
    file: Cow<'a, str>,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Serialize)]
struct PageEntry<'a> {
    pages: String,
    paths: Vec<PathEntry<'a>>,
}

#[derive(Serialize)]
struct PathEntry<'a> {
    number: Option<String>,
    lines: Vec<LineEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<ProofEntry>,
}

#[derive(Serialize)]
struct ProofEntry {
    reason: String,
    assumes: Vec<&'static str>,
}

#[derive(Serialize)]
struct LineEntry<'a> {
    line: u32,
    /// Only where it is not the function's.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<String>,
}

#[derive(Serialize)]
struct ProblemEntry<'a> {
    file: Cow<'a, str>,
    reason: String,
}

fn figures(functions: &[Judged]) -> Figures {
    let counts = |family| {
        let tally = Tally::of(functions, family, false);
        Counts {
            total: tally.total.to_string(),
            exact: tally.exact,
            covered: tally.covered.to_string(),
            infeasible: tally.infeasible.to_string(),
            infeasible_if_defined: tally.infeasible_if_defined.to_string(),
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

pub fn write(
    output: &mut impl Write,
    report: &Findings,
    problems: &[Problem],
    page: Option<&Page>,
    here: &Path,
) -> Result<()> {
    let name_of = |file| shown(file, here).to_string_lossy();
    let named = |instance| named(instance, here);
    let mut explainer = Explainer::default();
    let functions = report.functions.iter().map(|function| FunctionEntry {
        named: named(function.instances[0]),
        figures: figures(std::slice::from_ref(function)),
        page: page.map(|page| {
            let (paths, pages) = page.paths(function, &mut explainer);
            PageEntry {
                pages: pages.to_string(),
                paths: paths.into_iter().map(|path| path_entry(path, function, here)).collect(),
            }
        }),
        refuted_paths: refuted_paths(function, &mut explainer, here),
    });
    let files = report.functions.chunk_by(|one, next| one.file() == next.file());
    let files =
        files.map(|functions| FileEntry { file: name_of(functions[0].file()), figures: figures(functions) });
    let problems = problems.iter().chain(&report.problems);
    let problems: Vec<_> = problems
        .map(|problem| ProblemEntry {
            file: problem.path.to_string_lossy(),
            reason: problem.fault.to_string(),
        })
        .collect();
    let document = Document {
        functions: functions.collect(),
        files: files.collect(),
        figures: figures(&report.functions),
        assume_defined: report.assume_defined,
        stale: report.stale.iter().copied().map(named).collect(),
        partial: !problems.is_empty(),
        problems,
    };
    serde_json::to_writer(&mut *output, &document).map_err(std::io::Error::from)?;
    Ok(writeln!(output)?)
}

fn named<'a>(instance: primrose_coverage::report::Instance<'a>, here: &Path) -> Named<'a> {
    let (record, file) = (instance.record(), shown(instance.file(), here).to_string_lossy());
    Named { name: &record.name, file, line: record.line.number, symbol: record.symbol.to_string() }
}

fn path_entry(path: ListedPath, function: &Function, here: &Path) -> PathEntry<'static> {
    PathEntry {
        number: path.number.map(|number| number.to_string()),
        lines: path.stops.iter().map(|stop| line_entry(stop, function.file(), here)).collect(),
        proof: path
            .proof
            .map(|(reason, assumes)| ProofEntry { reason, assumes: assumes.phrases().collect() }),
    }
}

fn refuted_paths(function: &Judged, explainer: &mut Explainer, here: &Path) -> Vec<PathEntry<'static>> {
    let mut entries = Vec::new();
    for family in Family::ALL {
        let refuted = &function.verdicts[family].refuted;
        let reasons = explainer.reasons(function, family, refuted.iter().map(|(_, proof)| proof));
        entries.extend(refuted.iter().zip(reasons).map(|((path, proof), reason)| {
            let (number, stops) = (function.paths[family].rank(path), function.stops(family, path));
            path_entry(ListedPath { number, stops, proof: Some((reason, proof.assumes)) }, function, here)
        }));
    }
    entries
}

fn line_entry(stop: &Stop, own_file: &Path, here: &Path) -> LineEntry<'static> {
    let file = stop.source.path();
    LineEntry {
        line: stop.line,
        file: (file != own_file).then(|| shown(file, here).display().to_string().into()),
        column: stop.decision.map(|(column, _)| column).filter(|&column| column != 0),
        decision: stop.decision.map(|(_, choice)| choice.to_string()),
    }
}
