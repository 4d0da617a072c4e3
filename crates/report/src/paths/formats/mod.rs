//! Which reports are asked for, and where each goes. Each format has a file.

mod changes;
mod cobertura;
mod dead;
mod decisions;
mod html;
mod json;
pub mod justified;
mod ladder;
mod lcov;
mod list;
mod markdown;
mod names;
mod next;
mod notes;
mod proofs;
mod provenance;
mod table;
mod tests;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use primrose_paths::{BigUint, Family};

use self::decisions::WhichDecisions;
use crate::paths::findings::routes::RouteId;
use crate::paths::findings::{Findings, Lines, Page, Which};
use crate::paths::scope::Scope;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Formats {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Give the table a row for each file, or for each function too [default: function, if one file or some functions are asked for]
    #[arg(long, value_enum, value_name = "WHAT")]
    by: Option<table::Rows>,
    /// List the code that no input reaches, with its proofs
    #[arg(long, conflicts_with_all = ["list", "next"])]
    dead_code: bool,
    /// List one function's paths
    #[arg(long, value_enum, value_name = "WHICH")]
    list: Option<Which>,
    /// List the paths that only an exception can take
    #[arg(long, requires = "list")]
    exceptional: bool,
    /// The page of the list, from 1
    #[arg(long, value_name = "N", default_value = "1", requires = "list")]
    page: BigUint,
    /// The number of paths on a page
    #[arg(long, value_name = "N", default_value_t = 10, requires = "list")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    page_size: u32,
    /// Print the N routes from entry to exit that are the best to test next [default: 5]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "5", conflicts_with = "list")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    next: Option<u16>,
    /// Leave out these routes, and print the next best in their place
    #[arg(long, value_name = "ROUTE", value_delimiter = ',', requires = "next")]
    reject: Vec<RouteId>,
    /// Print what each test that PRIMROSE_TEST named covers, and a small set of them that covers as much as all
    #[arg(long, conflicts_with_all = ["list", "next"])]
    tests: bool,
    /// List decisions, with each condition's MC/DC outcomes and a vector for each missing one [default: all]
    #[arg(long, value_enum, value_name = "WHICH", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all", conflicts_with_all = ["list", "next"])]
    decisions: Option<WhichDecisions>,
    /// Write a static HTML report to this folder
    #[arg(long, value_name = "FOLDER")]
    html: Option<PathBuf>,
    /// Write line, branch and function coverage as LCOV; - is standard output
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Add MC/DC to the LCOV file. lcov 2.2 and later read it, and 2.0 refuses it
    #[arg(long, requires = "lcov")]
    lcov_mcdc: bool,
    /// Write line and branch coverage as Cobertura XML; - is standard output
    #[arg(long, value_name = "FILE")]
    cobertura: Option<PathBuf>,
    /// Write a summary for a pull request; - is standard output
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write every proof that a path is infeasible, with its reason, as JSON; - is standard output
    #[arg(long, value_name = "FILE")]
    proofs: Option<PathBuf>,
}

type Render = fn(&Findings, &Lines) -> Result<Vec<u8>>;

impl Formats {
    /// Finds what is wrong with the options before any work is done.
    pub fn check(&self) -> Result<()> {
        ensure!(self.page != BigUint::ZERO, "pages are numbered from 1");
        let piped = self.files().filter(|(path, _)| is_standard_output(path)).count();
        ensure!(
            piped
                + usize::from(
                    self.json
                        || self.decisions.is_some()
                        || self.dead_code
                        || self.list.is_some()
                        || self.next.is_some()
                        || self.tests
                )
                <= 1,
            "only one report can go to standard output; give a file in place of `-`"
        );
        Ok(())
    }

    /// Files come first, so that they are written even if the reader of standard output stops early.
    pub fn write(&self, findings: &Findings, scope: &Scope) -> Result<()> {
        let mut output = BufWriter::new(std::io::stdout().lock());
        let piped =
            if self.html.is_some() || self.files().next().is_some() { self.save(findings)? } else { None };
        let family = if self.exceptional { Family::Exceptional } else { Family::Ordinary };
        let page =
            self.list.map(|which| Page { which, family, number: self.page.clone(), size: self.page_size });
        if !self.json && (self.dead_code || self.list.is_some() || self.next.is_some() || self.tests) {
            writeln!(output, "{}\n", findings.ladder(&findings.functions))?;
        }
        match (piped, self.next, page) {
            (Some(bytes), ..) => output.write_all(&bytes)?,
            (_, Some(count), _) if self.json => {
                next::write_json(&mut output, findings, count.into(), &self.reject)?
            }
            (_, Some(count), _) => next::write_text(&mut output, findings, count.into(), &self.reject)?,
            (.., page) if self.json => json::write(&mut output, findings, page.as_ref(), self.decisions)?,
            (.., Some(page)) => list::write(&mut output, findings, &page)?,
            _ if self.tests => tests::write(&mut output, findings)?,
            _ if self.decisions.is_some() => {
                decisions::write_text(&mut output, findings, self.decisions.unwrap_or_default())?
            }
            (None, None, None) if self.dead_code => dead::write(&mut output, findings)?,
            (None, None, None) => {
                table::write(
                    &mut output,
                    findings,
                    self.by.unwrap_or_else(|| table::Rows::to_suit(findings, scope)),
                )?;
            }
        }
        Ok(output.flush()?)
    }

    /// Writes the reports that go to files, and gives the one that is for standard output.
    fn save(&self, findings: &Findings) -> Result<Option<Vec<u8>>> {
        let (lines, mut piped) = (Lines::new(&findings.functions, &findings.sources), None);
        if let Some(folder) = &self.html {
            html::write(folder, findings, &lines)
                .with_context(|| format!("cannot write the report to {}", folder.display()))?;
        }
        for (path, render) in self.files() {
            let bytes = render(findings, &lines)?;
            if is_standard_output(path) {
                piped = Some(bytes);
            } else {
                let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
                made.and_then(|()| std::fs::write(path, bytes))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        Ok(piped)
    }

    /// Whether a report has the texts of conditions.
    pub fn shows_conditions(&self) -> bool {
        self.decisions.is_some() || self.html.is_some() || self.lcov_mcdc
    }

    fn files(&self) -> impl Iterator<Item = (&Path, Render)> {
        let all: [(_, Render); 4] = [
            (&self.lcov, if self.lcov_mcdc { lcov::render_with_mcdc } else { lcov::render }),
            (&self.cobertura, cobertura::render),
            (&self.markdown, markdown::render),
            (&self.proofs, proofs::render),
        ];
        all.into_iter().filter_map(|(path, render)| Some((path.as_deref()?, render)))
    }
}

fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}
