//! `--list`: a page of each function's paths, as source lines.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use primrose_coverage::record::Source;
use primrose_paths::BigUint;

use super::{notes, tests};
use crate::paths::findings::tests::Tests;
use crate::paths::findings::{Explainer, Findings, Judged, ListedPath, Page};
use crate::terminal;
use crate::wording::{aligned, caveat};

/// Overloads and builds with other macros share a name, and each gets its page.
const MOST_FUNCTIONS: usize = 20;
const WIDEST_POSITION: usize = 48;
const WIDEST_CHOICE: usize = 16;

pub fn write(output: &mut impl Write, findings: &Findings, page: &Page) -> Result<()> {
    let (functions, which) = (&findings.functions, page.which);
    let count = functions.len();
    ensure!(count <= MOST_FUNCTIONS, "{count} functions match; name one with `--function NAME`");
    let (mut explainer, mut missing) = (Explainer::new(findings.options.lower), BTreeSet::new());
    let is_missing = |source: &&Source| findings.sources.file(source).is_missing();
    let tests = Tests::of(findings)?;
    for (index, function) in functions.iter().enumerate() {
        let tally = findings.family_tally([function], page.family);
        let (gap, name) = (if index > 0 { "\n" } else { "" }, function.title());
        writeln!(output, "{gap}{name} at {}: covered {tally}", findings.definition(function))?;
        let (paths, pages) = page.paths(function, findings.options.assume_defined, &mut explainer);
        for path in &paths {
            let number = path.number.as_ref().map_or("with no number".into(), BigUint::to_string);
            writeln!(output, "\npath {number}, {which}:")?;
            if let Some(names) = tests::named(&tests, tests.covering(index, page.family, &path.vertices)) {
                writeln!(output, "  tests: {names}")?;
            }
            write_path(output, findings, function, path)?;
            missing.extend(path.stops.iter().map(|stop| stop.source).filter(is_missing).map(Source::path));
        }
        match pages {
            pages if pages == BigUint::ZERO => writeln!(output, "\nNo path is {which}."),
            pages if pages < page.number => writeln!(output, "\nThe last page is {pages}."),
            pages => writeln!(output, "\nPage {} of {pages}.", page.number),
        }?;
    }
    for file in missing.into_iter().map(Path::display) {
        terminal::note(format_args!("{file} is missing or has changed, so its lines are not shown"));
    }
    Ok(notes::write(output, findings)?)
}

fn write_path(
    output: &mut impl Write,
    findings: &Findings,
    function: &Judged,
    path: &ListedPath,
) -> Result<()> {
    if let Some((reason, assumes)) = &path.proof {
        let kind = if assumes.is_empty() { "infeasible" } else { "infeasible if defined" };
        writeln!(output, "  {kind}: {reason}{}", caveat(*assumes))?;
    }
    let rows = path.stops.iter().map(|stop| {
        let choice = stop.decision.map(|(_, choice)| choice.to_string()).unwrap_or_default();
        [findings.position(function, stop).to_string(), choice, findings.excerpt(stop).to_owned()]
    });
    for line in aligned(&rows.collect::<Vec<_>>(), [WIDEST_POSITION, WIDEST_CHOICE, 0]) {
        writeln!(output, "  {}", line.trim_end())?;
    }
    Ok(())
}
