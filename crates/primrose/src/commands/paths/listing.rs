//! One page of a function's paths, as source lines.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

use primrose_coverage::record::Source;
use primrose_coverage::report::Stop;
use primrose_paths::{BigUint, Family, PrimePaths, Vertex};
use primrose_ranges::Assumptions;

use super::tally::Tally;
use super::verdicts::{Explainer, Findings, Judged};
use super::{shown, summary};
use crate::commands::ranges::caveat;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Which {
    Covered,
    /// Every path that is not covered, infeasible or not
    Uncovered,
    /// The uncovered paths that are not ruled out: those that need a test
    Untested,
    /// The paths that either kind of proof rules out
    Infeasible,
}

pub struct Page {
    which: Which,
    family: Family,
    number: BigUint,
    size: u32,
    assume_defined: bool,
}

pub struct ListedPath<'a> {
    /// From 0, or `None` for a path that an inexact count did not reach.
    pub number: Option<BigUint>,
    pub stops: Vec<Stop<'a>>,
    /// Why no run takes it, and what that assumes.
    pub proof: Option<(String, Assumptions)>,
}

impl Page {
    pub fn new(
        which: Which,
        family: Family,
        number: &BigUint,
        size: u32,
        assume_defined: bool,
    ) -> Result<Self> {
        ensure!(*number != BigUint::ZERO, "pages are numbered from 1");
        Ok(Self { which, family, number: number.clone(), size, assume_defined })
    }

    /// The paths on this page, and the number of pages.
    pub fn paths<'a>(
        &self,
        function: &Judged<'a>,
        explainer: &mut Explainer,
    ) -> (Vec<ListedPath<'a>>, BigUint) {
        let (family, skip, size) = (self.family, (&self.number - 1_u32) * self.size, self.size as usize);
        let (all, covered, proofs) =
            (&function.paths[family], &function.coverage.paths[family], &function.verdicts[family].proofs);
        let (paths, count): (Vec<Vec<Vertex>>, BigUint) = if self.which == Which::Covered {
            let paths = covered.iter().skip(skip.try_into().unwrap_or(usize::MAX));
            (paths.take(size).map(|path| path.to_vec()).collect(), covered.len().into())
        } else {
            let among = match self.which {
                Which::Untested => &proofs.survivors(all, self.assume_defined),
                Which::Infeasible => &proofs.casualties(all),
                _ => all,
            };
            let taken: Vec<_> = covered.iter().filter_map(|path| among.rank(path)).collect();
            (except(among, &taken, skip).take(size).collect(), among.total() - taken.len())
        };
        let mut reasons = explainer
            .reasons(function, family, paths.iter().filter_map(|path| proofs.against(path)))
            .into_iter();
        let listed = |path: &Vec<Vertex>| ListedPath {
            number: all.rank(path),
            stops: function.stops(family, path),
            proof: proofs.against(path).and_then(|proof| Some((reasons.next()?, proof.assumes))),
        };
        (paths.iter().map(listed).collect(), (count + self.size - 1_u32) / self.size)
    }
}

/// The paths whose numbers are not in the sorted list `taken`, leaving out the first `skip`.
fn except(paths: &PrimePaths, taken: &[BigUint], skip: BigUint) -> impl Iterator<Item = Vec<Vertex>> {
    let (mut taken, mut next) = (taken.iter().peekable(), skip);
    std::iter::from_fn(move || {
        while taken.next_if(|&rank| *rank <= next).is_some() {
            next += 1_u32;
        }
        let path = paths.nth(&next)?;
        next += 1_u32;
        Some(path)
    })
}

pub fn write(output: &mut impl Write, report: &Findings, page: &Page, here: &Path) -> Result<()> {
    // Overloads and builds with other macros share a name, and each gets its page.
    const MOST_FUNCTIONS: usize = 20;
    if report.functions.len() > MOST_FUNCTIONS {
        bail!("{} functions match; name one with `--function NAME`", report.functions.len());
    }
    let mut excerpts = Excerpts::default();
    let mut explainer = Explainer::default();
    let which = match page.which {
        Which::Covered => "covered",
        Which::Uncovered => "uncovered",
        Which::Untested => "untested",
        Which::Infeasible => "infeasible",
    };
    for function in &report.functions {
        let (record, tally) = (
            function.record(),
            Tally::of(std::slice::from_ref(function), page.family, report.assume_defined),
        );
        let place = shown(function.file(), here).display();
        writeln!(output, "{} at {place}:{}: covered {tally}", record.name, record.line.number)?;
        let (paths, pages) = page.paths(function, &mut explainer);
        for path in paths {
            let number = path.number.map_or("with no number".into(), |number| number.to_string());
            writeln!(output, "\npath {number}, {which}:")?;
            if let Some((reason, assumes)) = &path.proof {
                let kind = if assumes.is_empty() { "infeasible" } else { "infeasible if defined" };
                writeln!(output, "  {kind}: {reason}{}", caveat(*assumes))?;
            }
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
        match pages {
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
