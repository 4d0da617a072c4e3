//! The verdicts and their totals, as text and as JSON.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use primrose_machine::FileError;
use primrose_versions::record::{self, Sameness, Verdict};
use serde::Serialize;

use super::Entry;
use crate::wording::{column_width, counted};

/// The version of the JSON's layout.
const FORMAT: u32 = 1;
const WIDEST_TARGET: usize = 48;

#[derive(Default)]
pub(super) struct Report {
    entries: Vec<(String, Entry)>,
    hints: BTreeSet<String>,
    totals: Totals,
    unread: Vec<Unread>,
}

/// A file that has no code to judge.
#[derive(Serialize)]
pub(super) struct Unread {
    pub file: String,
    pub reason: String,
}

#[derive(Default, Serialize)]
struct Totals {
    functions: usize,
    /// The functions that keep a clone.
    dispatched: usize,
    kept: usize,
    kept_bytes: u64,
    /// The clones that a build removed, or that an audit found redundant.
    pruned: usize,
    pruned_bytes: u64,
    /// Those of them that are still in the files, and their bytes with those of resolvers that would go too.
    redundant: usize,
    redundant_bytes: u64,
    /// The recorded functions that the linker left out, which are in none of the above.
    dropped: usize,
}

#[derive(Serialize)]
struct JsonReport<'a> {
    format: u32,
    functions: Vec<JsonFunction<'a>>,
    totals: &'a Totals,
    hints: &'a BTreeSet<String>,
    unread: &'a [Unread],
}

#[derive(Serialize)]
struct JsonFunction<'a> {
    name: &'a str,
    symbol: &'a str,
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    audited: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_cloned: Option<&'a str>,
    versions: Vec<JsonVersion<'a>>,
}

#[derive(Serialize)]
struct JsonVersion<'a> {
    target: &'a str,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_as: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sameness: Option<Sameness>,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
    bytes: u64,
    symbol: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<&'a str>,
}

fn keeps_a_clone(function: &record::Function) -> bool {
    function.versions.iter().any(|version| version.verdict == Verdict::Keep)
}

impl Report {
    pub fn add_hints(&mut self, units: &[record::Unit]) {
        self.hints.extend(units.iter().filter_map(|unit| unit.hint.clone()));
    }

    pub fn add(&mut self, file: &str, entry: Entry) {
        let totals = &mut self.totals;
        totals.functions += 1;
        totals.dispatched += usize::from(keeps_a_clone(&entry.function));
        totals.redundant_bytes += entry.wasted_bytes;
        for version in &entry.function.versions {
            let (count, bytes) = match version.verdict {
                Verdict::Default => continue,
                Verdict::Keep => (&mut totals.kept, &mut totals.kept_bytes),
                Verdict::Prune => (&mut totals.pruned, &mut totals.pruned_bytes),
            };
            (*count, *bytes) = (*count + 1, bytes.saturating_add(version.bytes));
            totals.redundant += usize::from(version.verdict == Verdict::Prune && entry.source.is_none());
        }
        self.entries.push((file.to_owned(), entry));
    }

    pub fn add_dropped(&mut self, functions: usize) {
        self.totals.dropped += functions;
    }

    pub fn add_unread(&mut self, file: &str, reason: &FileError) {
        self.unread.push(Unread { file: file.to_owned(), reason: reason.to_string() });
    }

    pub fn unread(&self) -> &[Unread] {
        &self.unread
    }

    pub fn has_redundant_clones(&self) -> bool {
        self.totals.redundant > 0
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let has_several_files = self.entries.iter().any(|(file, _)| *file != self.entries[0].0);
        for entries in self.entries.chunk_by(|(first, _), (second, _)| first == second) {
            if has_several_files {
                writeln!(out, "{}:", entries[0].0)?;
            }
            entries.iter().try_for_each(|(_, entry)| write_function(out, entry))?;
            writeln!(out)?;
        }
        self.write_totals(out)?;
        if self.totals.dropped > 0 {
            let functions = counted(&self.totals.dropped, "function");
            writeln!(
                out,
                "note: the linker left out {functions} that primrose compiled, or took another definition"
            )?;
        }
        for Unread { file, reason } in &self.unread {
            writeln!(out, "note: {file} is not judged: {reason}")?;
        }
        self.hints.iter().try_for_each(|hint| writeln!(out, "note: {hint}"))
    }

    fn write_totals(&self, out: &mut impl Write) -> io::Result<()> {
        let Totals {
            functions,
            dispatched,
            kept,
            kept_bytes,
            pruned,
            pruned_bytes,
            redundant,
            redundant_bytes,
            dropped,
        } = self.totals;
        if functions == 0 && (dropped > 0 || !self.unread.is_empty()) {
            return Ok(());
        }
        if functions == 0 {
            return writeln!(
                out,
                "No function has versions. To make some, build with `primrose multiversion gcc`."
            );
        }
        writeln!(out, "{}, {dispatched} with a clone that earns its place", counted(&functions, "function"))?;
        writeln!(out, "kept:   {}, {kept_bytes} bytes", counted(&kept, "clone"))?;
        if pruned > redundant || redundant == 0 {
            writeln!(out, "pruned: {}, {pruned_bytes} bytes", counted(&pruned, "clone"))?;
        }
        if redundant > 0 {
            writeln!(
                out,
                "still in the code: {}; pruning would save {redundant_bytes} bytes",
                counted(&redundant, "redundant clone")
            )?;
        }
        Ok(())
    }

    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        let functions = self.entries.iter().map(|(file, entry)| JsonFunction {
            name: &entry.name,
            symbol: &entry.function.symbol,
            file,
            source: entry.source.as_deref(),
            audited: entry.source.is_none(),
            not_cloned: entry.function.skipped.as_deref(),
            versions: entry.function.versions.iter().map(json_version).collect(),
        });
        let report = JsonReport {
            format: FORMAT,
            functions: functions.collect(),
            totals: &self.totals,
            hints: &self.hints,
            unread: &self.unread,
        };
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)
    }
}

fn json_version(version: &record::Version) -> JsonVersion<'_> {
    JsonVersion {
        target: &version.target,
        verdict: version.verdict,
        same_as: version.same_as.as_ref().map(|(target, _)| target.as_str()),
        sameness: version.same_as.as_ref().map(|&(_, sameness)| sameness),
        reason: &version.reason,
        bytes: version.bytes,
        symbol: &version.symbol,
        signature: version.signature.as_deref(),
    }
}

pub(super) fn write_function(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let (word, style) = match keeps_a_clone(&entry.function) {
        true => ("NOPRUNE", AnsiColor::Green.on_default().bold()),
        false => ("PRUNE", Style::new().bold()),
    };
    writeln!(out, "{style}{word}:{style:#} {}", entry.name)?;
    if let Some(reason) = &entry.function.skipped {
        writeln!(out, "    not cloned: {reason}")?;
    }
    let width = column_width(entry.function.versions.iter().map(|version| &version.target), WIDEST_TARGET);
    for record::Version { target, verdict, reason, bytes, .. } in &entry.function.versions {
        let verdict = match verdict {
            Verdict::Default => "",
            Verdict::Keep => "keep",
            Verdict::Prune => "prune",
        };
        // A clone that was dropped before it had code has no size.
        let size = if *bytes == 0 { String::new() } else { format!("{bytes} bytes") };
        writeln!(out, "{}", format!("    {target:width$}  {verdict:5} {size:>12}  {reason}").trim_end())?;
    }
    Ok(())
}
