//! `primrose clones`

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use primrose_report::clones::{Report, diff, print, require};
use primrose_report::terminal;

/// Print the verdict on every clone in an object, archive, library or program
///
/// For code that primrose built, these are the verdicts of the build. The versions in any other code, from plain GCC
/// or Clang and stripped or not, are judged now.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  primrose clones build/libcodec.so
  primrose clones --check --json *.o
  primrose clones --kept --require 'mix_*' libaudio.so
  primrose clones --diff scale filter.o")]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 if a file holds a clone that pruning would remove
    #[arg(long)]
    check: bool,
    /// Exit with 1 unless a function that matches has a clone that is really in the files
    #[arg(long, value_name = "PATTERN")]
    require: Vec<String>,
    /// List only the clones that are kept
    #[arg(long)]
    kept: bool,
    /// Report only on the functions that match
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    /// Show each version of this function beside its default, with the differences marked
    #[arg(long, value_name = "NAME", conflicts_with_all = ["json", "check", "require", "kept", "function"])]
    diff: Option<String>,
    /// With --diff, show only the versions for these two targets
    #[arg(long, num_args = 2, value_names = ["TARGET", "TARGET"], requires = "diff")]
    between: Option<Vec<String>>,
    /// The objects, archives, libraries or programs to read
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    if let Some(name) = &arguments.diff {
        diff::write(&mut out, &arguments.files, name, arguments.between.as_deref())?;
        return Ok(out.flush().map(|()| ExitCode::SUCCESS)?);
    }
    let mut report = Report::read(&arguments.files, |_, _| Ok(()))?;
    let unmet: Vec<_> =
        arguments.require.iter().filter_map(|pattern| require::unmet(&report, pattern)).collect();
    report.select(&arguments.function);
    ensure!(
        arguments.function.is_empty()
            || report.totals.functions + report.totals.dropped > 0
            || !unmet.is_empty(),
        "no function that --function matches has versions here; `primrose clones` lists those that do"
    );
    if arguments.kept {
        report.hide_pruned();
    }
    let printed =
        if arguments.json { print::json(&mut out, &report) } else { print::text(&mut out, &report) };
    printed.and_then(|()| out.flush()).or_else(terminal::unless_unread)?;
    unmet.iter().for_each(|why| eprintln!("primrose: {why}"));
    if let Some((file, reason)) = report.unread.first().filter(|_| arguments.check) {
        bail!("cannot check {file}: {reason}");
    }
    Ok(ExitCode::from(u8::from(arguments.check && report.totals.redundant > 0 || !unmet.is_empty())))
}
