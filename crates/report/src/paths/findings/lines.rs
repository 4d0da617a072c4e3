//! Line, branch and function coverage, from the segments that runs entered and the exits that they took.
//!
//! A segment has the lines that a run is sure to have reached on entering it. Runs record whether, not how often.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use primrose_coverage::record::{Choice, Line, Source};
use primrose_paths::Segment;
use rayon::prelude::*;

use super::decisions::Condition;
use super::judged::Judged;
use crate::paths::scope::exclusion::is_excluded_exit;
use crate::paths::scope::{Mark, Sources};
use crate::wording::percentage;

#[derive(Clone, Copy, Default)]
pub struct Ratio {
    pub hit: usize,
    pub total: usize,
}

impl FromIterator<bool> for Ratio {
    fn from_iter<I: IntoIterator<Item = bool>>(hits: I) -> Self {
        hits.into_iter().map(|hit| Self { hit: hit.into(), total: 1 }).sum()
    }
}

impl std::iter::Sum for Ratio {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, one| Self { hit: sum.hit + one.hit, total: sum.total + one.total })
    }
}

impl Ratio {
    /// Nothing to cover is all covered.
    pub fn rate(self) -> f64 {
        if self.total == 0 { 1.0 } else { self.hit as f64 / self.total as f64 }
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&percentage(self.hit, &self.total.into()))
    }
}

#[derive(Clone, Copy)]
pub struct Counts {
    pub lines: Ratio,
    pub branches: Ratio,
}

impl Counts {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a File<'a>> + Clone) -> Self {
        let sum = |ratio: fn(&File) -> Ratio| files.clone().into_iter().map(ratio).sum();
        Self { lines: sum(|file| file.lines.line_ratio()), branches: sum(|file| file.lines.branch_ratio()) }
    }
}

/// One outcome of a branch.
#[derive(Clone, Copy)]
pub struct Arm<'a> {
    /// The function's place in the report, and the segment that branches.
    pub branch: (usize, Segment),
    pub to: Segment,
    pub choice: &'a Choice,
    pub reached: bool,
    pub taken: bool,
    pub is_justified: bool,
}

#[derive(Clone, Default)]
pub struct LineCoverage<'a> {
    pub ran: bool,
    /// False if justifications excuse all its code. It has then not run.
    pub is_needed: bool,
    pub arms: Vec<Arm<'a>>,
    /// Those whose branches are on this line.
    pub conditions: Vec<&'a Condition>,
}

impl LineCoverage<'_> {
    pub fn branch_ratio(&self) -> Ratio {
        self.arms.iter().map(|arm| arm.taken).collect()
    }
}

/// The lines of one file that have code and are not excluded, by number.
#[derive(Default)]
pub struct LineTable<'a>(pub BTreeMap<u32, LineCoverage<'a>>);

impl<'a> LineTable<'a> {
    pub fn line_ratio(&self) -> Ratio {
        self.0.values().map(|line| line.ran).collect()
    }

    pub fn branch_ratio(&self) -> Ratio {
        self.0.values().map(LineCoverage::branch_ratio).sum()
    }

    fn merge(&mut self, other: &Self) {
        for (&number, line) in &other.0 {
            let own = self.0.entry(number).or_default();
            own.ran |= line.ran;
            own.is_needed |= line.is_needed;
            own.arms.extend(&line.arms);
            own.conditions.extend(&line.conditions);
        }
    }
}

pub struct File<'a> {
    pub source: &'a Source,
    pub lines: LineTable<'a>,
    /// Those that it defines. A file that is included in the middle of a function has lines, and none.
    pub functions: &'a [Judged<'a>],
    /// Their places in the report.
    pub indices: Range<usize>,
}

pub struct Lines<'a> {
    /// By path.
    pub files: Vec<File<'a>>,
    /// For each function of the report, its lines in the file that defines it.
    pub functions: Vec<LineTable<'a>>,
}

impl<'a> Lines<'a> {
    pub fn new(all: &'a [Judged<'a>], sources: &Sources) -> Self {
        let tables: Vec<_> =
            all.par_iter().enumerate().map(|(index, one)| tables(index, one, sources)).collect();
        let (mut files, mut functions) = (BTreeMap::<&Path, File>::new(), Vec::new());
        for (index, (function, mut tables)) in all.iter().zip(tables).enumerate() {
            let own = function.record().line.source;
            tables.entry(own).or_default();
            for (&number, table) in &tables {
                let source = &function.instances[0].unit.record.sources[number as usize];
                let empty = || File { source, lines: LineTable::default(), functions: &[], indices: 0..0 };
                let file = files.entry(source.path()).or_insert_with(empty);
                file.lines.merge(table);
                if number == own {
                    file.indices = index - file.indices.len()..index + 1;
                    file.functions = &all[file.indices.clone()];
                }
            }
            functions.push(tables.remove(&own).unwrap_or_default());
        }
        Self { files: files.into_values().collect(), functions }
    }
}

/// A function's lines, by the unit's number for their source.
pub(super) fn tables<'a>(
    index: usize,
    function: &'a Judged<'a>,
    sources: &Sources,
) -> BTreeMap<u32, LineTable<'a>> {
    let (flow, coverage) = (&function.model.flow, &function.coverage);
    let mut tables = BTreeMap::<u32, LineTable>::new();
    let counts = |line: &&Line| !sources.mark(function, **line).contains(Mark::LINE);
    for segment in flow.segments() {
        let (record, reached) = (function.record().segment(segment), coverage.entered.contains(&segment));
        for line in record.lines.iter().filter(counts) {
            let own = tables.entry(line.source).or_default().0.entry(line.number).or_default();
            own.ran |= reached;
            own.is_needed |= !function.excused.segments.contains(&segment);
        }
        // That a call may throw is no decision of this function's.
        let exits = || flow.exits(segment).iter().enumerate().filter(|(_, exit)| exit.is_normal());
        let Some(line) = record.lines.last().filter(counts).filter(|_| exits().count() > 1) else { continue };
        let arms = exits().filter(|&(exit, _)| !is_excluded_exit(function, segment, exit, sources)).map(
            |(exit, edge)| Arm {
                branch: (index, segment),
                to: edge.to,
                choice: function.choice(segment, exit),
                reached,
                taken: coverage.branches.contains(&(segment, exit)),
                is_justified: function.excuses(segment, edge.to),
            },
        );
        tables.entry(line.source).or_default().0.entry(line.number).or_default().arms.extend(arms);
    }
    for condition in function.decisions.iter().flatten().flat_map(|decision| &decision.conditions) {
        let line = function.record().branch_line(condition.segment);
        let counted = tables.get_mut(&line.source).and_then(|table| table.0.get_mut(&line.number));
        counted.into_iter().for_each(|own| own.conditions.push(condition));
    }
    tables
}
