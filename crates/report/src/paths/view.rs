//! All that a format is made from, and how it names files and places.

use std::fmt;
use std::path::Path;

use primrose_coverage::report::{Function, Stop};
use primrose_coverage::{Data, Problem};
use primrose_paths::Family;

use super::findings::tally::Tally;
use super::findings::{Findings, Judged};
use super::scope::sources::Sources;
use crate::wording::printable;

#[derive(Clone, Copy)]
pub struct View<'v, 'a> {
    pub report: &'v Findings<'a>,
    pub sources: &'v Sources<'a>,
    pub data: &'v Data,
    pub here: &'v Path,
}

/// Where a path stops: `12`, `12:5` at a branch, or `table.def:12` outside the function's own file.
#[derive(serde::Serialize)]
pub struct Position {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(formatter, "{file}:"))?;
        write!(formatter, "{}", self.line)?;
        self.column.iter().try_for_each(|column| write!(formatter, ":{column}"))
    }
}

impl<'v, 'a> View<'v, 'a> {
    pub fn name(self, file: &Path) -> String {
        printable(&shown(file, self.here).to_string_lossy())
    }

    /// Such as `src/parser.c:12`.
    pub fn definition(self, function: &Function) -> String {
        format!("{}:{}", self.name(function.file()), function.record().line.number)
    }

    pub fn position(self, function: &Function, stop: &Stop) -> Position {
        let file = stop.source.path();
        Position {
            file: (file != function.file()).then(|| self.name(file)),
            line: stop.line,
            column: stop.decision.map(|(column, _)| column).filter(|&column| column != 0),
        }
    }

    pub fn excerpt(self, stop: &Stop<'a>) -> &'v str {
        self.sources.file(stop.source).text().excerpt(stop.line)
    }

    pub fn tally(self, functions: &[Judged]) -> Tally {
        self.tally_of(functions, Family::Ordinary)
    }

    pub fn tally_of(self, functions: &[Judged], family: Family) -> Tally {
        Tally::of(functions, family, self.report.assume_defined)
    }

    /// The functions of each file.
    pub fn files(self) -> impl Iterator<Item = &'v [Judged<'a>]> {
        self.report.functions.chunk_by(|one, next| one.file() == next.file())
    }

    /// Why the report is partial, if it is.
    pub fn problems(self) -> impl Iterator<Item = &'v Problem> {
        self.data.problems.iter().chain(&self.report.problems)
    }
}

/// A file as reports name it: from the working folder if it is in there.
pub fn shown<'a>(file: &'a Path, here: &Path) -> &'a Path {
    file.strip_prefix(here).unwrap_or(file)
}
