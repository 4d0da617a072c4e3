//! `primrose paths`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use primrose_coverage::folder;
use primrose_paths::feasibility::Effort;
use primrose_report::paths::{self, Findings, Formats, Options, Percentage, Scope};
use primrose_report::terminal;

use crate::HOSTS;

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

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { data: named, assume_defined, effort, fail_under, merge_into, reset, scope, formats } =
        arguments;
    formats.check()?;
    let here = std::env::current_dir().context("cannot find the working folder")?;
    let mut folders = match folder::from_environment() {
        _ if !named.is_empty() => named,
        Some(folder) => vec![folder],
        None => folder::discover(&here),
    };
    folders.retain(|folder| !reset || folder.symlink_metadata().is_ok());
    let mut data = paths::read(&folders, &scope, &here)?;
    if reset {
        data.reset()?;
    } else if data.units.is_empty() && data.problems.is_empty() {
        bail!(
            "there is no coverage data; build with `make CC=\"primrose cover gcc\"`, and run this with the same \
             PRIMROSE_DATA, or in the build's folder or above it"
        );
    } else if let Some(folder) = &merge_into {
        data.write(folder)?;
    } else {
        let options = Options { lower: |bodies| HOSTS.lower(bodies), effort: Effort(effort), assume_defined };
        let findings = Findings::new(scope.select(&mut data, &here)?, options);
        if findings.is_empty() && scope.must_match() {
            bail!("no covered function matches; `primrose paths` with no filter names them all");
        }
        formats.write(&findings)?;
        let least = fail_under.filter(|_| !(findings.functions.is_empty() && scope.may_be_empty()));
        let shortfall =
            least.and_then(|least| paths::shortfall(&findings, least)).inspect(|why| terminal::failure(why));
        return Ok(ExitCode::from(if findings.is_partial() {
            PARTIAL
        } else {
            shortfall.map_or(0, |_| BELOW_THRESHOLD)
        }));
    }
    Ok(ExitCode::from(if data.problems.is_empty() { 0 } else { PARTIAL }))
}
