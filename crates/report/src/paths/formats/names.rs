//! How formats name files and source positions.

use std::fmt;
use std::path::Path;

use primrose_coverage::report::{Function, Stop};

use crate::paths::findings::Findings;
use crate::wording::file_name;

/// A source position: `12`, `12:5` at a branch, or `table.def:12` outside the function's own file.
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

impl Findings<'_> {
    pub fn name(&self, file: &Path) -> String {
        file_name(file, self.here)
    }

    /// Such as `src/parser.c:12`.
    pub fn definition(&self, function: &Function) -> String {
        format!("{}:{}", self.name(function.file()), function.record().line.number)
    }

    pub fn position(&self, function: &Function, stop: &Stop) -> Position {
        let file = stop.source.path();
        Position {
            file: (file != function.file()).then(|| self.name(file)),
            line: stop.line,
            column: stop.decision.map(|(column, _)| column).filter(|&column| column != 0),
        }
    }

    pub fn excerpt(&self, stop: &Stop) -> &str {
        self.sources.file(stop.source).text().excerpt(stop.line)
    }
}
