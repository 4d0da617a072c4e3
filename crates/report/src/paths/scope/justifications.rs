//! The file of justifications, which is TOML and is kept under version control.

use std::fmt::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use primrose_base::files::write_atomically;
use serde::Deserialize;
use toml::Spanned;

use crate::wording::{file_name, path_from, printable};

const FILE_NAME: &str = "primrose-justifications.toml";
const HEADING: &str =
    "# What needs no test, and why. `primrose justify` writes the entries. Edit or delete them freely.\n";
/// Of the format, which includes how the hashes are made.
const VERSION: u32 = 1;

/// What a justification excuses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The one prime path that makes just these decisions.
    Path,
    /// Every run that makes these decisions in this order.
    Decisions,
    /// One outcome of a condition, for MC/DC.
    Condition,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Path => "path",
            Self::Decisions => "decisions",
            Self::Condition => "condition",
        })
    }
}

/// One outcome of a branch, named without a line number.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub outcome: String,
    /// The branch's line, without comments.
    pub source: String,
    /// Which of the line's branches, from 1.
    #[serde(default = "first")]
    pub branch: usize,
    /// A hash of the statements that can affect the branch.
    pub context: String,
}

fn first() -> usize {
    1
}

/// All that a justification says of the code.
#[derive(Clone, PartialEq)]
pub struct Subject {
    pub kind: Kind,
    pub steps: Vec<Step>,
    /// A hash of the statements that it excuses.
    pub code: String,
}

#[derive(Clone)]
pub struct Entry {
    /// Absolute.
    pub file: PathBuf,
    pub function: String,
    pub reason: String,
    pub subject: Subject,
    /// Its place in the file of justifications, as a line and as bytes.
    pub line: usize,
    pub span: Range<usize>,
}

#[derive(Deserialize)]
struct Preamble {
    version: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    justification: Vec<Spanned<Fields>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    file: Spanned<String>,
    function: Spanned<String>,
    reason: Spanned<String>,
    path: Option<Spanned<Vec<Step>>>,
    decisions: Option<Spanned<Vec<Step>>>,
    condition: Option<Spanned<Step>>,
    code: Spanned<String>,
}

#[derive(Default)]
pub struct Justifications {
    /// Absolute. It need not exist.
    pub path: PathBuf,
    pub entries: Vec<Entry>,
    text: String,
}

impl Justifications {
    /// The nearest file from `here` up to the top of its repository, or else the place for a new one.
    pub fn default_path(here: &Path) -> PathBuf {
        let top = here.ancestors().find(|folder| folder.join(".git").exists());
        let folders = here.ancestors().filter(|folder| top.is_none_or(|top| folder.starts_with(top)));
        let found = folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.exists());
        found.unwrap_or_else(|| top.unwrap_or(here).join(FILE_NAME))
    }

    /// A file that does not exist has no entries.
    pub fn read(path: &Path, here: &Path) -> Result<Self> {
        let name = file_name(path, here);
        let Ok(path) = path.canonicalize() else {
            let folder = here.join(path).with_file_name("").canonicalize();
            let folder = folder.with_context(|| format!("cannot find the folder of {name}"))?;
            return Ok(Self { path: folder.join(path.file_name().unwrap_or_default()), ..Self::default() });
        };
        ensure!(path.is_file(), "{name} is not a file of justifications");
        let bytes = std::fs::read(&path).with_context(|| format!("cannot read {name}"))?;
        ensure!(!bytes.contains(&0), "{name}:1: this is not text in UTF-8; save it as that");
        let latin_1 = |error: std::string::FromUtf8Error| {
            error.as_bytes().iter().map(|&byte| char::from(byte)).collect()
        };
        let text = String::from_utf8(bytes).unwrap_or_else(latin_1);
        let ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_of = |at: usize| 1 + ends.partition_point(|&end| end < at);
        let malformed = |at: usize, why: &str| {
            let (line, why) = (line_of(at), printable(why));
            anyhow!("{name}:{line}: {why}; mend the entry, or delete it and run `primrose justify` again")
        };
        if let Ok(Preamble { version: Some(version) }) = toml::from_str(&text) {
            ensure!(
                version == VERSION,
                "{name} has format {version}, and this primrose reads format {VERSION}; upgrade it"
            );
        }
        let document: Document = toml::from_str(&text)
            .map_err(|error| malformed(error.span().map_or(0, |span| span.start), error.message()))?;
        let entries = document.justification.into_iter().map(|fields| {
            let start = fields.span().start;
            let entry = fields.into_inner().checked(&path, start, line_of(start));
            entry.map_err(|why| malformed(start, why))
        });
        Ok(Self { entries: entries.collect::<Result<_>>()?, path, text })
    }

    /// Puts each entry in the place of its span, or at the end if that is empty. All other text stays as it is.
    pub fn write(&self, entries: &[Entry]) -> Result<()> {
        let mut text = if self.text.trim().is_empty() {
            format!("{HEADING}version = {VERSION}\n")
        } else {
            self.text.clone()
        };
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let written = |entry: &Entry| entry.to_toml(&self.path).replace('\n', newline);
        let (added, mut replaced): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.span.is_empty());
        replaced.sort_by_key(|entry| std::cmp::Reverse(entry.span.start));
        replaced.into_iter().for_each(|entry| text.replace_range(entry.span.clone(), &written(entry)));
        for entry in added {
            let gap = newline.repeat(if text.ends_with('\n') { 1 } else { 2 });
            text.extend([&gap, &written(entry), newline]);
        }
        write_atomically(&self.path, 0o666, text.as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Fields {
    fn checked(self, home: &Path, start: usize, line: usize) -> Result<Entry, &'static str> {
        let (kind, span, steps) = match (self.path, self.decisions, self.condition) {
            (Some(steps), None, None) => (Kind::Path, steps.span(), steps.into_inner()),
            (None, Some(steps), None) => (Kind::Decisions, steps.span(), steps.into_inner()),
            (None, None, Some(step)) => (Kind::Condition, step.span(), vec![step.into_inner()]),
            _ => return Err("a justification has just one of `path`, `decisions` and `condition`"),
        };
        if kind == Kind::Decisions && steps.is_empty() {
            return Err("`decisions` is empty");
        }
        if self.reason.get_ref().trim().is_empty() {
            return Err("a justification needs a reason");
        }
        let ends = [&self.file, &self.function, &self.reason, &self.code].map(|field| field.span().end);
        let file = home.with_file_name("").join(self.file.get_ref());
        Ok(Entry {
            file: file.canonicalize().unwrap_or(file),
            function: self.function.into_inner(),
            reason: self.reason.into_inner(),
            subject: Subject { kind, steps, code: self.code.into_inner() },
            line,
            span: start..ends.into_iter().fold(span.end, usize::max),
        })
    }
}

fn quoted(text: &str) -> toml::Value {
    text.into()
}

impl Entry {
    /// The reason on one line, with nothing that a terminal would obey.
    pub fn plain_reason(&self) -> String {
        printable(&self.reason).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn to_toml(&self, home: &Path) -> String {
        let Subject { kind, steps, code } = &self.subject;
        let steps = match &steps[..] {
            [only] if *kind == Kind::Condition => only.to_string(),
            [] => "[]".to_owned(),
            _ => steps.iter().fold("[\n".to_owned(), |list, step| format!("{list}  {step},\n")) + "]",
        };
        let file = path_from(&home.with_file_name(""), &self.file);
        let mut text = "[[justification]]\n".to_owned();
        for (key, value) in
            [("file", &*file.to_string_lossy()), ("function", &self.function), ("reason", &self.reason)]
        {
            writeln!(text, "{key} = {}", quoted(value)).expect("a string takes any text");
        }
        format!("{text}{kind} = {steps}\ncode = {}", quoted(code))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{{ outcome = {}, source = {}", quoted(&self.outcome), quoted(&self.source))?;
        if self.branch != first() {
            write!(formatter, ", branch = {}", self.branch)?;
        }
        write!(formatter, ", context = {} }}", quoted(&self.context))
    }
}
