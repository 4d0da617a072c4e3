//! The text of the sources that a report's functions have lines in, and what is excluded in each.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use primrose_base::files::read_plain_file;
use primrose_coverage::record::{FunctionRecord, Line, Source};
use primrose_coverage::report::Function;
use rayon::prelude::*;

use super::files::FileFilter;
use super::markers::{self, Claim, Mark, Marks};
use crate::source_text::SourceText;
use crate::terminal;
use crate::wording::relative;

pub struct Sources<'a> {
    /// Builds that saw different texts of one file do not share its markers.
    files: BTreeMap<&'a Source, SourceFile>,
    has_marks: bool,
}

#[derive(Default)]
pub struct SourceFile {
    /// `None` if the file is missing, or has changed since it was compiled.
    bytes: Option<Vec<u8>>,
    text: OnceLock<SourceText>,
    marks: Marks,
    is_excluded: bool,
}

impl SourceFile {
    fn read(source: &Source, with_markers: bool, here: &Path) -> Result<Self> {
        let name = relative(source.path(), here).to_string_lossy();
        let mut file = Self { bytes: source.text(), ..Self::default() };
        match &file.bytes {
            _ if !with_markers => {}
            Some(bytes) if markers::are_in(bytes) => file.marks = Marks::read(file.text(), &name)?,
            None if read_plain_file(source.path()).is_some_and(|now| markers::are_in(&now)) => {
                terminal::warning(format!(
                    "{name} has changed since it was compiled, so its exclusion markers are ignored; build it again"
                ));
            }
            _ => {}
        }
        Ok(file)
    }

    pub fn is_missing(&self) -> bool {
        self.bytes.is_none() && !self.is_excluded
    }

    pub fn text(&self) -> &SourceText {
        self.text.get_or_init(|| SourceText::new(self.bytes.as_deref().unwrap_or_default()))
    }

    pub fn claims(&self) -> &[(Range<u32>, Claim)] {
        &self.marks.claims
    }

    pub fn mark(&self, line: u32) -> Mark {
        if self.is_excluded { Mark::LINE } else { self.marks.on(line) }
    }
}

impl<'a> Sources<'a> {
    pub fn read(
        functions: &[Function<'a>],
        with_markers: bool,
        filter: &FileFilter,
        here: &Path,
    ) -> Result<Self> {
        let mut used = BTreeSet::new();
        for function in functions {
            let record = function.record();
            let lines = record.segments.iter().flat_map(|segment| &segment.lines);
            let elsewhere = lines.filter(|line| line.source != record.line.source);
            used.extend(elsewhere.chain([&record.line]).map(|&line| function.instances[0].source(line)));
        }
        let read = |source: &'a Source| match filter.admits(source.path()) {
            true => Ok((source, SourceFile::read(source, with_markers, here)?)),
            false => Ok((source, SourceFile { is_excluded: true, ..SourceFile::default() })),
        };
        let files: Vec<Result<_>> = used.into_par_iter().map(read).collect();
        let mut files: BTreeMap<_, _> = files.into_iter().collect::<Result<_>>()?;
        for function in functions {
            let record = function.record();
            let Some(file) = files.get_mut(function.instances[0].home()) else { continue };
            for (whole, mark) in [(Mark::FUNCTION, Mark::LINE), (Mark::FUNCTION_BRANCHES, Mark::BRANCHES)] {
                if file.marks.on(record.line.number).contains(whole) {
                    let last = record.last_line.clamp(record.line.number, file.text().lines().len() as u32);
                    file.marks.add(record.line.number..last + 1, mark);
                }
            }
        }
        let has_marks = files.values().any(|file| file.is_excluded || !file.marks.is_empty());
        Ok(Self { files, has_marks })
    }

    pub fn has_marks(&self) -> bool {
        self.has_marks
    }

    /// Each run of lines that markers exclude in one way, with a word for what they exclude.
    pub fn exclusions(&self) -> Vec<(&'a Path, RangeInclusive<u32>, &'static str)> {
        const KINDS: [(Mark, &str); 4] = [
            (Mark::LINE, "lines"),
            (Mark::BRANCHES, "branches"),
            (Mark::EXCEPTIONS, "exception branches"),
            (Mark::ARRIVALS, "branches to here"),
        ];
        let mut all = Vec::new();
        for (source, file) in self.files.iter().filter(|(_, file)| !file.marks.is_empty()) {
            for (mark, kind) in KINDS {
                let numbers = (1..).take(file.text().lines().len());
                let marked: Vec<_> = numbers.filter(|&number| file.marks.on(number).contains(mark)).collect();
                let runs = marked.chunk_by(|one, next| one + 1 == *next);
                all.extend(runs.map(|run| (source.path(), run[0]..=run[run.len() - 1], kind)));
            }
        }
        all.sort_by_key(|(file, lines, _)| (*file, *lines.start()));
        all
    }

    pub fn has_claims(&self) -> bool {
        self.files.values().any(|file| !file.claims().is_empty())
    }

    pub fn add_mark(&mut self, source: &Source, line: u32, mark: Mark) {
        self.files.get_mut(source).into_iter().for_each(|file| file.marks.add(line..line + 1, mark));
        self.has_marks = true;
    }

    /// The source must be that of a line of one of the report's functions.
    pub fn file(&self, source: &Source) -> &SourceFile {
        &self.files[source]
    }

    pub fn mark(&self, function: &Function, line: Line) -> Mark {
        if self.has_marks {
            self.file(function.instances[0].source(line)).mark(line.number)
        } else {
            Mark::empty()
        }
    }
}

/// A function's first and last line in each file that it has lines in, by the unit's number for the file.
pub fn extents(function: &FunctionRecord) -> BTreeMap<u32, RangeInclusive<u32>> {
    let Line { source, number } = function.line;
    let mut extents = BTreeMap::from([(source, number..=function.last_line.max(number))]);
    for &Line { source, number } in function.segments.iter().flat_map(|segment| &segment.lines) {
        let extent = extents.entry(source).or_insert(number..=number);
        *extent = number.min(*extent.start())..=number.max(*extent.end());
    }
    extents
}
