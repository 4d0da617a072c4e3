//! The builds and the sources of a report, in JSON and Markdown.

use std::borrow::Cow;
use std::io::{Result, Write};
use std::path::Path;

use primrose_coverage::record::Build;
use serde::Serialize;

use super::markdown::block;
use crate::paths::findings::Findings;
use crate::paths::findings::provenance::{Provenance, VERSION, hash};
use crate::wording::{counted, printable, relative};

/// So that the summary fits a comment.
const MOST_BUILDS: usize = 5;
const MOST_SOURCES: usize = 40;

pub const UNRECORDED: &str = "An earlier primrose, which did not record the compiler";

#[derive(Serialize)]
pub struct Entry<'a> {
    primrose: &'static str,
    options: Vec<String>,
    builds: Vec<BuildEntry<'a>>,
    sources: Vec<SourceEntry<'a>>,
}

#[derive(Serialize)]
struct BuildEntry<'a> {
    #[serde(flatten)]
    build: Option<&'a Build>,
    files: Vec<Cow<'a, str>>,
}

#[derive(Serialize)]
struct SourceEntry<'a> {
    file: Cow<'a, str>,
    xxh3: Option<String>,
    current: bool,
}

impl<'a> Entry<'a> {
    pub fn of(findings: &Findings, Provenance { options, builds, sources }: &Provenance<'a>) -> Self {
        let name = |file: &'a Path| relative(file, findings.here).to_string_lossy();
        let builds = builds
            .iter()
            .map(|(&build, files)| BuildEntry { build, files: files.iter().copied().map(name).collect() });
        let sources = sources.iter().map(|&(source, current)| SourceEntry {
            file: name(source.path()),
            xxh3: hash(source),
            current,
        });
        Self {
            primrose: VERSION,
            options: options.clone(),
            builds: builds.collect(),
            sources: sources.collect(),
        }
    }
}

/// Such as `GCC 12.2.0 for x86_64, under primrose 0.1.0`.
pub fn tools(Build { primrose, compiler, architecture, .. }: &Build) -> String {
    printable(&format!("{compiler} for {architecture}, under primrose {primrose}"))
}

pub fn write_markdown(output: &mut Vec<u8>, findings: &Findings) -> Result<()> {
    let Provenance { options, builds, sources } = Provenance::of(findings);
    let (built, read) = (counted(&builds.len(), "build"), counted(&sources.len(), "source file"));
    writeln!(output, "\n<details><summary>Made by primrose {VERSION} from {built} of {read}</summary>")?;
    if !options.is_empty() {
        writeln!(output, "\nThe report's options:\n\n{}", block(&printable(&options.join(" "))))?;
    }
    for (build, files) in builds.iter().take(MOST_BUILDS) {
        let how = build.map_or(UNRECORDED.into(), |build| {
            format!("{}\n{}", tools(build), printable(&build.flags.join(" ")))
        });
        writeln!(output, "\nCompiled {}:\n\n{}", counted(&files.len(), "file"), block(&how))?;
    }
    let rows = sources.iter().take(MOST_SOURCES).map(|&(source, is_current)| {
        let remark = if is_current { "" } else { "  (missing or changed)" };
        format!("{:16}  {}{remark}", hash(source).unwrap_or_default(), findings.name(source.path()))
    });
    if !sources.is_empty() {
        writeln!(output, "\nThe XXH3 of each source:\n\n{}", block(&rows.collect::<Vec<_>>().join("\n")))?;
    }
    if builds.len() > MOST_BUILDS || sources.len() > MOST_SOURCES {
        writeln!(output, "\nThe JSON and HTML reports have the rest.")?;
    }
    writeln!(output, "\n</details>")
}
