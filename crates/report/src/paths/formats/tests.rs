//! `--tests`: what each named test covers, as text or JSON.

use std::io::Write;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::notes;
use crate::paths::findings::Findings;
use crate::paths::findings::tests::{Test, TestId, Tests};
use crate::wording::{column_width, compact, counted, printable};

/// How many of a path's tests are named, where the reader is a person.
const MOST_NAMED: usize = 20;

#[derive(Serialize)]
pub struct Entries<'a> {
    tests: Vec<Entry<'a>>,
    covering_tests: Vec<&'a str>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    covered: String,
    alone: String,
}

impl<'a> Entries<'a> {
    pub fn of(tests: &'a Tests) -> Self {
        let entry = |Test { name, paths, alone }: &'a Test| Entry {
            name,
            covered: paths.to_string(),
            alone: alone.to_string(),
        };
        Self {
            tests: tests.all.iter().map(entry).collect(),
            covering_tests: tests.names(&tests.covering_set).collect(),
        }
    }
}

pub fn write(output: &mut impl Write, findings: &Findings) -> Result<()> {
    let tests = Tests::of(findings)?;
    ensure!(
        !tests.all.is_empty(),
        "no run has a test's name; set PRIMROSE_TEST for each test, and run them again"
    );
    let width =
        column_width(tests.all.iter().map(|test| compact(&test.paths)), usize::MAX).max("paths".len());
    writeln!(output, "{:>width$}  {:>width$}  test", "paths", "alone")?;
    for Test { name, paths, alone } in &tests.all {
        writeln!(output, "{:>width$}  {:>width$}  {}", compact(paths), compact(alone), printable(name))?;
    }
    writeln!(output, "\n{}", summary(&tests))?;
    tests.names(&tests.covering_set).try_for_each(|name| writeln!(output, "  {}", printable(name)))?;
    unnamed(&tests).into_iter().try_for_each(|note| writeln!(output, "\n{note}"))?;
    Ok(notes::write(output, findings)?)
}

/// What to say before the covering set.
pub fn summary(tests: &Tests) -> String {
    let all = counted(&tests.all.len(), "test");
    match tests.covering_set.len() {
        0 => "No named test covers anything in this report.".into(),
        some @ 2.. if some == tests.all.len() => {
            format!("Each of the {all} covers something that the others do not:")
        }
        1 => format!("1 of {all} covers as much as all of them:"),
        some => format!("{} of {all} cover as much as all of them:", compact(&some)),
    }
}

pub fn unnamed(tests: &Tests) -> Option<String> {
    (tests.unnamed_paths > 0)
        .then(|| format!("Runs with no test's name cover {}.", counted(&tests.unnamed_paths, "more path")))
}

/// Some tests as a phrase, if there are any.
pub fn named(tests: &Tests, some: &[TestId]) -> Option<String> {
    let mut names: Vec<_> = tests.names(some).take(MOST_NAMED).map(printable).collect();
    names.extend(
        (some.len() > MOST_NAMED).then(|| format!("and {} more", compact(&(some.len() - MOST_NAMED)))),
    );
    (!names.is_empty()).then(|| names.join(", "))
}
