//! `primrose paths`: reads the data, takes the functions in [`scope`], works out their [`findings`], and hands a
//! [`View`] of those to the [`formats`].

mod findings;
mod formats;
mod progress;
mod scope;
mod view;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use primrose_coverage::{Data, Problem, Report, folder};
use primrose_paths::feasibility::Effort;

use self::findings::Findings;
pub use self::findings::proving::Lower;
use self::findings::tally::Percentage;
use self::formats::Formats;
use self::scope::Scope;
use self::view::View;
use crate::terminal;

const BELOW_THRESHOLD: u8 = 1;
const PARTIAL: u8 = 3;

/// Report prime path coverage
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  primrose paths --file 'src/*' --fail-under 60
  primrose paths --function parse --list uncovered --page 2
  primrose paths --function parse --next
  primrose paths --exclude tests --html coverage --lcov coverage.info
  primrose paths --changed-since origin/main --markdown -
  primrose paths --data run-a --data run-b --merge-into all

Exit status: 0 for success, 1 below --fail-under, 2 for an error, 3 if some data could not be read.")]
pub struct Arguments {
    /// A folder of coverage data. Give several to merge them [default: PRIMROSE_DATA, or each .primrose below here]
    #[arg(long, value_name = "FOLDER")]
    data: Vec<PathBuf>,
    /// Leave out the paths that only undefined behaviour or a data race could take, as the infeasible ones are
    #[arg(long)]
    assume_defined: bool,
    /// How many steps to search each function for infeasible paths; 0 proves nothing
    #[arg(long, value_name = "STEPS", default_value_t = Effort::DEFAULT.0)]
    effort: u64,
    /// Fail unless this percentage of the feasible paths is covered, and every total is exact
    #[arg(long, value_name = "PERCENT")]
    fail_under: Option<Percentage>,
    /// Add all the data to this folder in compact form, and print no report
    #[arg(long, value_name = "FOLDER", conflicts_with_all = REPORTING)]
    merge_into: Option<PathBuf>,
    /// Delete what runs have recorded, and print no report
    #[arg(long, conflicts_with_all = REPORTING, conflicts_with = "merge_into")]
    reset: bool,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    formats: Formats,
}

const REPORTING: [&str; 3] = ["fail_under", "Scope", "Formats"];

pub fn run(arguments: Arguments, lower: Lower) -> Result<ExitCode> {
    arguments.formats.check()?;
    let here = std::env::current_dir().context("cannot find the working folder")?;
    let mut folders = folders(&arguments, &here);
    if arguments.reset {
        folders.retain(|folder| folder.symlink_metadata().is_ok());
    }
    let mut data = progress::stage("Reading data", None, || Data::read(&folders))?;
    arguments.scope.remap(&mut data);
    data.forget_deleted(&here);
    warn_of(&data.problems);
    if arguments.reset {
        data.reset()?;
    } else if data.units.is_empty() && data.problems.is_empty() {
        bail!(
            "there is no coverage data; build with `make CC=\"primrose cover gcc\"`, and run this with the same \
             PRIMROSE_DATA, or in the build's folder or above it"
        );
    } else if let Some(folder) = &arguments.merge_into {
        data.write(folder)?;
    } else {
        arguments.scope.refile(&mut data, &here);
        return report(&arguments, &data, &here, lower);
    }
    Ok(ExitCode::from(if data.problems.is_empty() { 0 } else { PARTIAL }))
}

fn folders(arguments: &Arguments, here: &Path) -> Vec<PathBuf> {
    match folder::from_environment() {
        _ if !arguments.data.is_empty() => arguments.data.clone(),
        Some(folder) => vec![folder],
        None => folder::discover(here),
    }
}

fn warn_of(problems: &[Problem]) {
    for Problem { path, fault } in problems {
        terminal::warning(format_args!("the report is partial, without {}: {fault}", path.display()));
    }
}

fn report(arguments: &Arguments, data: &Data, here: &Path, lower: Lower) -> Result<ExitCode> {
    let scope = &arguments.scope;
    let wanted = scope.wanted(data, here)?;
    let counted = progress::stage("Counting paths", None, || Report::new(data, wanted));
    let copies = counted.functions.iter().map(|function| function.instances.len()).sum();
    let mut findings = progress::stage("Proving paths infeasible", Some(copies), || {
        Findings::new(counted, lower, Effort(arguments.effort), arguments.assume_defined)
    });
    let sources = scope.exclude(&mut findings, data, here)?;
    warn_of(&findings.problems);
    let view = View { report: &findings, sources: &sources, data, here };
    let (is_empty, is_partial) = (findings.functions.is_empty(), view.problems().next().is_some());
    if is_empty
        && scope.must_match()
        && findings.stale.is_empty()
        && findings.uninstantiated.is_empty()
        && !is_partial
    {
        bail!("no covered function matches; `primrose paths` with no filter names them all");
    }
    arguments.formats.write(view)?;

    let least = arguments.fail_under.as_ref().filter(|_| !(is_empty && scope.may_be_empty()));
    let shortfall = least.and_then(|least| match findings.functions.iter().find(|one| one.has_refuted_outright_proof()) {
        Some(function) => Some(format!(
            "a run of `{}` took a path that was proved infeasible with no assumption, so --fail-under cannot pass; \
             look for a wild store, or give --effort 0 to count every path",
            function.title()
        )),
        None => view.tally(&findings.functions).shortfall(least),
    });
    shortfall.iter().for_each(terminal::failure);
    Ok(ExitCode::from(match shortfall {
        _ if is_partial => PARTIAL,
        Some(_) => BELOW_THRESHOLD,
        None => 0,
    }))
}
