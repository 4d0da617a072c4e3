//! `primrose paths`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use primrose_report::paths::{self, Formats, Gate, Scope};
use primrose_report::terminal;

use super::data::{self, Source};

const GATE_FAILED: u8 = 1;
const PARTIAL: u8 = 3;

/// Report coverage: lines, branches, MC/DC and prime paths
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  primrose paths --file 'src/*' --fail-under lines=95,mcdc=80,each=50 --fail-on dead-code
  primrose paths --function parse --list uncovered --page 2
  primrose paths --function parse --next
  primrose paths --exclude tests --html coverage --lcov coverage.info
  primrose paths --changed-since origin/main --markdown -
  primrose paths --baseline main-coverage --fail-on loss
  primrose paths --data run-a --data run-b --merge-into all

Exit status: 0 for success, 1 if a gate fails, 2 for an error, 3 if some data could not be read.")]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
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
    #[command(flatten)]
    gate: Gate,
}

const REPORTING: [&str; 3] = ["Gate", "Scope", "Formats"];

pub fn run(Arguments { source, merge_into, reset, scope, formats, gate }: Arguments) -> Result<ExitCode> {
    formats.check()?;
    scope.check()?;
    let here = data::working_folder()?;
    let mut folders = source.folders.all(&here);
    folders.retain(|folder| !reset || folder.symlink_metadata().is_ok());
    if let Some(baseline) = gate.baseline.as_ref().and_then(|folder| folder.canonicalize().ok()) {
        // Merged into the present data, it would hide every loss.
        folders.retain(|folder| !folder.canonicalize().is_ok_and(|folder| folder.starts_with(&baseline)));
        let holds_it =
            |folder: &PathBuf| folder.canonicalize().is_ok_and(|folder| baseline.starts_with(folder));
        ensure!(
            !folders.is_empty() && !folders.iter().any(holds_it),
            "there is no coverage data apart from the baseline; keep the two in folders of their own"
        );
    }
    let mut data = paths::read(&folders, &scope, &here)?;
    if reset {
        data.reset()?;
    } else if let Some(folder) = &merge_into {
        data::ensure_some(&data)?;
        data.write(folder)?;
    } else {
        let baseline = gate.baseline.as_deref().map(paths::read_baseline).transpose()?;
        let mut findings = source.findings(&mut data, &scope, &here)?;
        baseline.into_iter().try_for_each(|earlier| findings.compare(earlier, &scope))?;
        if formats.shows_conditions() {
            findings.word_conditions();
        }
        formats.write(&findings, &scope).or_else(terminal::unless_unread)?;
        let failures = gate.failures(&findings, scope.may_be_empty());
        failures.iter().for_each(terminal::failure);
        return Ok(ExitCode::from(match failures[..] {
            _ if findings.is_partial() => PARTIAL,
            [] => 0,
            _ => GATE_FAILED,
        }));
    }
    Ok(ExitCode::from(if data.problems.is_empty() { 0 } else { PARTIAL }))
}
