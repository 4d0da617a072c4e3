//! The verdicts and their totals, as text and as JSON.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::Style;
use primrose_versions::record::{self, Basis, Sameness, Verdict};
use serde::Serialize;
use serde_json::json;

use super::{Entry, Report, Totals};
use crate::terminal;
use crate::wording::{column_width, counted};

/// The version of the JSON's layout.
const FORMAT: u32 = 1;
const WIDEST_TARGET: usize = 48;

#[derive(Serialize)]
struct JsonReport<'a> {
    format: u32,
    functions: Vec<JsonFunction<'a>>,
    totals: &'a Totals,
    stripped: bool,
    hints: &'a BTreeSet<String>,
    unread: Vec<serde_json::Value>,
}

#[derive(Serialize)]
struct JsonFunction<'a> {
    name: &'a str,
    symbol: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    loop_line: Option<u32>,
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
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    profile_might_overturn: bool,
    bytes: u64,
    symbol: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<&'a str>,
}

pub fn text(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let Report { entries, hints, totals, unread, is_abridged, .. } = report;
    let has_several_files = entries.iter().any(|entry| entry.file != entries[0].file);
    for entries in entries.chunk_by(|one, next| one.file == next.file) {
        if has_several_files {
            writeln!(out, "{}:", entries[0].file)?;
        }
        entries.iter().try_for_each(|entry| write_function(out, entry))?;
        writeln!(out)?;
    }
    if totals.functions > 0 {
        write_totals(out, totals)?;
    } else if totals.dropped == 0 && unread.is_empty() {
        writeln!(
            out,
            "No function has versions. To make some, compile and link with `primrose multiversion gcc`."
        )?;
    }
    if totals.dropped > 0 {
        let functions = counted(&totals.dropped, "function");
        writeln!(
            out,
            "note: the linker left out {functions} that primrose compiled, or took another definition"
        )?;
    }
    if *is_abridged {
        writeln!(out, "note: stripping has removed the verdicts on functions that keep no clone")?;
    }
    for (file, reason) in unread {
        writeln!(out, "note: {file} is not judged: {reason}")?;
    }
    hints.iter().try_for_each(|hint| writeln!(out, "note: {hint}"))
}

fn write_totals(out: &mut impl Write, totals: &Totals) -> io::Result<()> {
    let functions = counted(&totals.functions, "function");
    writeln!(out, "{functions}, {} with a clone that earns its place", totals.dispatched)?;
    writeln!(out, "kept:   {}, {} bytes", counted(&totals.kept, "clone"), totals.kept_bytes)?;
    if totals.pruned > totals.redundant || totals.redundant == 0 {
        writeln!(out, "pruned: {}, {} bytes", counted(&totals.pruned, "clone"), totals.pruned_bytes)?;
    }
    if totals.pruned_for_floats > 0 {
        let clones = counted(&totals.pruned_for_floats, "clone");
        writeln!(out, "--relaxed-float would add up to {clones}, whose results may differ by CPU")?;
    }
    if totals.redundant > 0 {
        let clones = counted(&totals.redundant, "redundant clone");
        writeln!(out, "still in the code: {clones}; pruning would save {} bytes", totals.redundant_bytes)?;
    }
    Ok(())
}

pub fn json(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let &Report { ref entries, ref hints, ref totals, ref unread, is_abridged: stripped, .. } = report;
    let functions = entries.iter().map(|Entry { file, name, finding }| JsonFunction {
        name,
        symbol: &finding.function.symbol,
        loop_line: finding.function.loop_line,
        file,
        source: finding.source.as_deref().filter(|source| !source.is_empty()),
        audited: finding.source.is_none(),
        not_cloned: finding.function.skipped.as_deref(),
        versions: finding.function.versions.iter().map(json_version).collect(),
    });
    let unread = unread.iter().map(|(file, why)| json!({"file": file, "reason": why.to_string()})).collect();
    let report =
        JsonReport { format: FORMAT, functions: functions.collect(), totals, stripped, hints, unread };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

fn json_version(version: &record::Version) -> JsonVersion<'_> {
    JsonVersion {
        target: &version.target,
        verdict: version.verdict,
        same_as: version.same_as.as_ref().map(|(target, _)| target.as_str()),
        sameness: version.same_as.as_ref().map(|&(_, sameness)| sameness),
        reason: &version.reason,
        profile_might_overturn: version.basis == Basis::Estimate,
        bytes: version.bytes,
        symbol: &version.symbol,
        signature: version.signature.as_deref(),
    }
}

pub(super) fn explanation(record::Version { reason, basis, .. }: &record::Version) -> String {
    format!("{reason}{}", if *basis == Basis::Estimate { " (a profile might overturn this)" } else { "" })
}

pub(super) fn write_function(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let function = &entry.finding.function;
    let (word, style) = match entry.keeps_a_clone() {
        true => ("NOPRUNE", terminal::GOOD),
        false => ("PRUNE", Style::new().bold()),
    };
    writeln!(out, "{style}{word}:{style:#} {}", entry.name)?;
    if let Some(reason) = &function.skipped {
        writeln!(out, "    not cloned: {reason}")?;
    }
    let width = column_width(function.versions.iter().map(|version| &version.target), WIDEST_TARGET);
    for version @ record::Version { target, verdict, bytes, .. } in &function.versions {
        let reason = explanation(version);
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
