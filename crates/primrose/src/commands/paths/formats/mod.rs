//! The reports beyond the table and its JSON: routes to test, HTML, LCOV, Cobertura and Markdown.

mod cobertura;
mod html;
mod lcov;
mod lines;
mod markdown;
mod next;
mod suggestions;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use primrose_coverage::Problem;
use primrose_paths::Family;

use self::lines::Lines;
use super::scope::sources::{Sources, printable};
use super::tally::Tally;
use super::verdicts::{Findings, Judged};
use super::{shown, summary};

#[derive(clap::Args)]
#[command(next_help_heading = "Other reports")]
pub struct Formats {
    /// Print the N routes from entry to exit that cover the most untested paths [default: 5]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "5", conflicts_with = "list")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    next: Option<u16>,
    /// Write a static HTML report to this folder
    #[arg(long, value_name = "FOLDER")]
    html: Option<PathBuf>,
    /// Write line, branch and function coverage as LCOV; - is standard output
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Write line and branch coverage as Cobertura XML; - is standard output
    #[arg(long, value_name = "FILE")]
    cobertura: Option<PathBuf>,
    /// Write a summary for a pull request; - is standard output
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

/// All that a format is made from.
#[derive(Clone, Copy)]
pub struct View<'v, 'a> {
    pub report: &'v Findings<'a>,
    pub sources: &'v Sources<'a>,
    /// The data files that could not be used.
    pub problems: &'v [Problem],
    pub here: &'v Path,
}

type Render = for<'v, 'a> fn(View<'v, 'a>, &Lines<'v, 'a>) -> Result<Vec<u8>>;

impl Formats {
    fn files(&self) -> impl Iterator<Item = (&Path, Render)> {
        let all: [(_, Render); 3] = [
            (&self.lcov, lcov::render),
            (&self.cobertura, cobertura::render),
            (&self.markdown, markdown::render),
        ];
        all.into_iter().filter_map(|(path, render)| Some((path.as_deref()?, render)))
    }

    /// Whether one of these is printed in place of the table.
    pub fn replace_table(&self, json: bool, list: bool) -> Result<bool> {
        let piped = self.files().filter(|(path, _)| is_standard_output(path)).count();
        ensure!(
            piped + usize::from(json || list || self.next.is_some()) <= 1,
            "only one report can go to standard output; give a file in place of `-`"
        );
        Ok(piped > 0 || self.next.is_some())
    }

    pub fn write(&self, output: &mut impl Write, view: View, json: bool) -> Result<()> {
        if let Some(count) = self.next {
            next::write(output, view, count.into(), json)?;
        }
        output.flush()?;
        if self.html.is_none() && self.files().next().is_none() {
            return Ok(());
        }
        let lines = Lines::new(view);
        if let Some(folder) = &self.html {
            html::write(folder, view, &lines)
                .with_context(|| format!("cannot write the report to {}", folder.display()))?;
        }
        for (path, render) in self.files() {
            let bytes = render(view, &lines)?;
            if is_standard_output(path) {
                output.write_all(&bytes)?;
            } else {
                let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
                made.and_then(|()| std::fs::write(path, bytes))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        Ok(())
    }
}

fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

impl View<'_, '_> {
    fn name(self, file: &Path) -> String {
        printable(&shown(file, self.here).to_string_lossy())
    }

    fn tally(self, functions: &[Judged]) -> Tally {
        Tally::of(functions, Family::Ordinary, self.report.assume_defined)
    }

    /// What a reader must know beside the figures, a paragraph each.
    fn notes(self) -> Result<Vec<String>> {
        let mut text = Vec::new();
        summary::write_notes(&mut text, self.report, self.here)?;
        for Problem { path, fault } in self.problems.iter().chain(&self.report.problems) {
            writeln!(text, "\nThe report is partial, without {}: {fault}.", self.name(path))?;
        }
        self.write_exclusions(&mut text)?;
        let text = String::from_utf8_lossy(&text);
        Ok(text.split("\n\n").map(str::trim).filter(|note| !note.is_empty()).map(str::to_owned).collect())
    }

    pub fn write_exclusions(self, output: &mut impl Write) -> std::io::Result<()> {
        if self.sources.excluded.is_empty() {
            Ok(())
        } else {
            writeln!(output, "\n{}", self.sources.excluded)
        }
    }
}

/// At most `most` characters of `text`, with an ellipsis if there were more.
fn abridged(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A count in a few characters: `1,234`, or `1.18e21` from a trillion on.
fn compact(count: &impl ToString) -> String {
    let digits = count.to_string();
    if digits.len() > 12 {
        return format!("{}.{}e{}", &digits[..1], &digits[1..3], digits.len() - 1);
    }
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// The paths that may be feasible, marked if that is only a lower bound.
fn feasible_text(tally: &Tally) -> String {
    format!("{}{}", if tally.exact { "" } else { "≥ " }, compact(&tally.feasible))
}
