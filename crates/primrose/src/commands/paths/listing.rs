//! One page of a function's paths, as source lines.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;
use primrose_coverage::Report;
use primrose_coverage::record::Source;
use primrose_coverage::report::{Function, Stop};
use primrose_paths::{BigUint, Family};

use super::tally::Tally;
use super::{shown, summary};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Which {
    Covered,
    Uncovered,
}

pub struct Page {
    which: Which,
    family: Family,
    number: BigUint,
    size: u32,
}

pub struct ListedPath<'a> {
    /// From 0, or `None` for a path that an inexact count did not reach.
    pub number: Option<BigUint>,
    pub stops: Vec<Stop<'a>>,
}

impl Page {
    pub fn new(which: Which, family: Family, number: &BigUint, size: u32) -> Result<Self> {
        ensure!(*number != BigUint::ZERO, "pages are numbered from 1");
        Ok(Self { which, family, number: number.clone(), size })
    }

    pub fn paths<'a>(&self, function: &Function<'a>) -> Vec<ListedPath<'a>> {
        let (family, skip) = (self.family, (&self.number - 1_u32) * self.size);
        let listed = |number, path: &[_]| ListedPath { number, stops: function.stops(family, path) };
        if self.which == Which::Uncovered {
            let paths = function.uncovered(family, skip).take(self.size as usize);
            return paths.map(|(number, path)| listed(Some(number), &path)).collect();
        }
        let paths = function.coverage.paths[family].iter().skip(skip.try_into().unwrap_or(usize::MAX));
        paths.take(self.size as usize).map(|path| listed(function.paths[family].rank(path), path)).collect()
    }

    pub fn page_count(&self, function: &Function) -> BigUint {
        let covered = function.covered(self.family);
        let paths =
            if self.which == Which::Covered { covered.into() } else { function.total(self.family) - covered };
        (paths + self.size - 1_u32) / self.size
    }
}

pub fn write(output: &mut impl Write, report: &Report, page: &Page, here: &Path) -> Result<()> {
    // Overloads and builds with other macros share a name, and each gets its page.
    const MOST_FUNCTIONS: usize = 20;
    if report.functions.len() > MOST_FUNCTIONS {
        bail!("{} functions match; name one with `--function NAME`", report.functions.len());
    }
    let mut excerpts = Excerpts::default();
    let which = if page.which == Which::Covered { "covered" } else { "uncovered" };
    for function in &report.functions {
        let (record, tally) = (function.record(), Tally::of(std::slice::from_ref(function), page.family));
        let place = shown(function.file(), here).display();
        writeln!(output, "{} at {place}:{}: covered {tally}", record.name, record.line.number)?;
        for path in page.paths(function) {
            let number = path.number.map_or("with no number".into(), |number| number.to_string());
            writeln!(output, "\npath {number}, {which}:")?;
            let describe = |stop: &Stop| {
                let elsewhere =
                    (stop.source.path() != function.file()).then(|| shown(stop.source.path(), here));
                let file = elsewhere.map_or(String::new(), |file| format!("{}:", file.display()));
                let column =
                    stop.decision.filter(|&(column, _)| column != 0).map(|(column, _)| format!(":{column}"));
                let choice = stop.decision.map(|(_, choice)| choice.to_string());
                (format!("{file}{}{}", stop.line, column.unwrap_or_default()), choice.unwrap_or_default())
            };
            let rows: Vec<_> = path.stops.iter().map(describe).collect();
            let place_width = rows.iter().map(|(place, _)| place.len()).max().unwrap_or(0);
            let choice_width = rows.iter().map(|(_, choice)| choice.len()).max().unwrap_or(0).min(16);
            for (stop, (place, choice)) in path.stops.iter().zip(rows) {
                let row = format!("  {place:place_width$}  {choice:choice_width$}  {}", excerpts.line(stop));
                writeln!(output, "{}", row.trim_end())?;
            }
        }
        match page.page_count(function) {
            pages if pages == BigUint::ZERO => writeln!(output, "\nNo path is {which}.\n"),
            pages if pages < page.number => writeln!(output, "\nThe last page is {pages}.\n"),
            pages => writeln!(output, "\nPage {} of {pages}.\n", page.number),
        }?;
    }
    Ok(summary::write_notes(output, report, here)?)
}

/// The lines of each file. One that is missing, or has changed since it was compiled, has none.
#[derive(Default)]
struct Excerpts<'a>(HashMap<&'a Path, Vec<String>>);

impl<'a> Excerpts<'a> {
    fn line(&mut self, stop: &Stop<'a>) -> &str {
        let lines = self.0.entry(stop.source.path()).or_insert_with(|| read_lines(stop.source));
        lines.get((stop.line as usize).wrapping_sub(1)).map_or("", String::as_str)
    }
}

fn read_lines(source: &Source) -> Vec<String> {
    let Some(text) = source.text() else {
        eprintln!(
            "primrose: note: {} is missing or has changed, so its lines are not shown",
            source.path().display()
        );
        return Vec::new();
    };
    let printable = |line: &[u8]| {
        let visible = line.chars().filter(|&character| character != '\u{feff}');
        visible
            .map(|character| if character.is_control() { ' ' } else { character })
            .collect::<String>()
            .trim()
            .into()
    };
    text.lines().map(printable).collect()
}
