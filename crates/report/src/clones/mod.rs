//! The verdicts that a build recorded, and an audit of the versions that it did not make.

pub mod diff;
mod files;
pub mod print;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use primrose_ir::demangle;
use primrose_machine::{FileError, Image};
use primrose_versions::audit::{Audit, Finding, audit};
use primrose_versions::record::{self, Verdict};
use serde::Serialize;

#[derive(Default)]
pub struct Report {
    pub entries: Vec<Entry>,
    pub hints: BTreeSet<String>,
    pub totals: Totals,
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
        self.finding.function.versions.iter().any(|version| version.verdict == Verdict::Keep)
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
    /// Those of them that are still in the files, and their bytes with those of resolvers that would go too.
    pub redundant: usize,
    pub redundant_bytes: u64,
    /// The recorded functions that the linker left out, which are in none of the above.
    pub dropped: usize,
}

impl Report {
    /// `visit` sees each function while its file is open.
    pub fn read(files: &[PathBuf], mut visit: impl FnMut(&Image, &Entry) -> Result<()>) -> Result<Self> {
        let mut report = Self::default();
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
                let Audit { mut findings, dropped } = audit(image, &units);
                report.totals.dropped += dropped;
                findings.retain(|one| !one.function.shared || shared.insert(one.function.symbol.clone()));
                for finding in findings {
                    let entry =
                        Entry { file: file.to_owned(), name: demangle(&finding.function.symbol), finding };
                    visit(image, &entry)?;
                    report.add(entry);
                }
                Ok(())
            })?;
        }
        Ok(report)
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
            totals.redundant += usize::from(version.verdict == Verdict::Prune && finding.source.is_none());
        }
        self.entries.push(entry);
    }
}
