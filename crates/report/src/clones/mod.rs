//! The verdicts that a build recorded, and an audit of the versions that it did not make.

pub mod diff;
mod files;
pub mod print;
pub mod require;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use primrose_ir::names::Patterns;
use primrose_machine::{FileError, Image};
use primrose_versions::audit::{Audit, Finding, audit};
use primrose_versions::preprocessor::FixedVectors;
use primrose_versions::record::{self, Basis, Verdict};
use serde::Serialize;

use crate::wording::counted;

#[derive(Default)]
pub struct Report {
    pub entries: Vec<Entry>,
    pub hints: BTreeSet<String>,
    pub totals: Totals,
    /// The recorded functions that the linker left out.
    pub dropped: Vec<record::Function>,
    /// Whether `strip` has taken the verdicts on functions that keep no clone.
    pub is_abridged: bool,
    /// The files that have no code to judge.
    pub unread: Vec<(String, FileError)>,
}

/// One function's verdicts.
pub struct Entry {
    pub file: String,
    /// Demangled.
    pub name: String,
    pub finding: Finding,
}

impl Entry {
    fn keeps_a_clone(&self) -> bool {
        self.finding.function.keeps_a_clone()
    }

    fn matches(&self, patterns: &Patterns) -> bool {
        patterns.matches(&self.name) || patterns.match_symbol(&self.finding.function.symbol)
    }
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub functions: usize,
    /// The functions that keep a clone.
    pub dispatched: usize,
    pub kept: usize,
    pub kept_bytes: u64,
    /// The clones that a build removed, or that an audit found redundant.
    pub pruned: usize,
    pub pruned_bytes: u64,
    /// Those of them that were pruned to keep the bits of floats.
    pub pruned_for_floats: usize,
    /// Those of them that are still in the files, and their bytes with those of resolvers that would go too.
    pub redundant: usize,
    pub redundant_bytes: u64,
    /// The recorded functions that the linker left out, which are in none of the above.
    pub dropped: usize,
}

fn whole_hint(sign: &FixedVectors, sources: &BTreeSet<String>) -> String {
    let first = sources.first().map_or("", String::as_str);
    let others = Some(sources.len() - 1).filter(|&count| count > 0);
    let others = others.map(|count| format!(", like {},", counted(&count, "other file"))).unwrap_or_default();
    format!(
        "{first}{others} {sign}, which no clone can change; `primrose multiversion --whole` builds it for each target"
    )
}

impl Report {
    /// `visit` sees each function while its file is open.
    pub fn read(files: &[PathBuf], mut visit: impl FnMut(&Image, &Entry) -> Result<()>) -> Result<Self> {
        let (mut report, mut fixed_vectors) = (Self::default(), BTreeMap::<_, BTreeSet<_>>::new());
        for path in files {
            let mut shared = HashSet::new();
            files::for_each_image(path, &mut |file, image| {
                let image = &match image {
                    Err(reason @ (FileError::LinkTimeCode | FileError::DebugInformation)) => {
                        report.unread.push((file.to_owned(), reason));
                        return Ok(());
                    }
                    image => image.with_context(|| format!("cannot read {file}"))?,
                };
                let units = record::read(image).with_context(|| format!("cannot read {file}"))?;
                report.hints.extend(units.iter().filter_map(|unit| unit.hint.clone()));
                for (sign, unit) in units.iter().filter_map(|unit| Some((unit.fixed_vectors.clone()?, unit)))
                {
                    fixed_vectors.entry(sign).or_default().insert(unit.source.clone());
                }
                let Audit { mut findings, dropped } = audit(image, &units);
                report.totals.dropped += dropped.len();
                report.dropped.extend(dropped);
                report.is_abridged |= findings.iter().any(|one| one.source.as_deref() == Some(""))
                    && units.iter().any(|unit| unit.is_abridged);
                // The members of an archive repeat a shared function. Within one file, namesakes are different code.
                findings.retain(|one| !one.function.shared || !shared.contains(&one.function.symbol));
                let functions = findings.iter().map(|one| &one.function);
                shared.extend(
                    functions.filter(|function| function.shared).map(|function| function.symbol.clone()),
                );
                for finding in findings {
                    let entry = Entry { file: file.to_owned(), name: finding.function.name(), finding };
                    visit(image, &entry)?;
                    report.add(entry);
                }
                Ok(())
            })?;
        }
        report.hints.extend(fixed_vectors.iter().map(|(sign, sources)| whole_hint(sign, sources)));
        Ok(report)
    }

    /// Leaves only the functions that match any of `patterns`, in the totals too. No pattern leaves them all.
    pub fn select(&mut self, patterns: &[String]) {
        if patterns.is_empty() {
            return;
        }
        let patterns = Patterns::from_iter(patterns);
        self.dropped.retain(|function| patterns.match_symbol(&function.symbol));
        self.totals = Totals { dropped: self.dropped.len(), ..Totals::default() };
        let entries = std::mem::take(&mut self.entries);
        entries.into_iter().filter(|entry| entry.matches(&patterns)).for_each(|entry| self.add(entry));
    }

    /// Leaves only the kept clones and their defaults. The totals stay.
    pub fn hide_pruned(&mut self) {
        self.entries.retain(Entry::keeps_a_clone);
        for Entry { finding: Finding { function, entries, .. }, .. } in &mut self.entries {
            let versions = function.versions.drain(..).zip(entries.drain(..));
            (function.versions, *entries) = versions.filter(|(own, _)| own.verdict != Verdict::Prune).unzip();
        }
    }

    fn add(&mut self, entry: Entry) {
        let (totals, finding) = (&mut self.totals, &entry.finding);
        totals.functions += 1;
        totals.dispatched += usize::from(entry.keeps_a_clone());
        totals.redundant_bytes += finding.wasted_bytes;
        for version in &finding.function.versions {
            let (count, bytes) = match version.verdict {
                Verdict::Default => continue,
                Verdict::Keep => (&mut totals.kept, &mut totals.kept_bytes),
                Verdict::Prune => (&mut totals.pruned, &mut totals.pruned_bytes),
            };
            (*count, *bytes) = (*count + 1, bytes.saturating_add(version.bytes));
            totals.pruned_for_floats += usize::from(version.basis == Basis::FloatBits);
            totals.redundant += usize::from(version.verdict == Verdict::Prune && finding.source.is_none());
        }
        self.entries.push(entry);
    }
}
