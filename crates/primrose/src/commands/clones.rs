//! `primrose clones`

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use primrose_report::clones::{Report, diff, print};

/// Print the verdict on every clone in an object, archive, library or program
///
/// For code that primrose built, these are the verdicts of the build. The versions in any other code, from plain GCC
/// or Clang and stripped or not, are judged now.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  primrose clones build/libcodec.so
  primrose clones --check --json *.o
  primrose clones --diff scale filter.o")]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 if a file holds a clone that pruning would remove
    #[arg(long)]
    check: bool,
    /// Show each version of this function beside its default, with the differences marked
    #[arg(long, value_name = "NAME", conflicts_with_all = ["json", "check"])]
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
    let report = Report::read(&arguments.files, |_, _| Ok(()))?;
    if arguments.json { print::json(&mut out, &report) } else { print::text(&mut out, &report) }?;
    out.flush()?;
    if let Some((file, reason)) = report.unread.first().filter(|_| arguments.check) {
        bail!("cannot check {file}: {reason}");
    }
    Ok(ExitCode::from(u8::from(arguments.check && report.totals.redundant > 0)))
}
