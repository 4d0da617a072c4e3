//! `primrose clones`: the verdicts that a build recorded, and an audit of the versions that it did not make.

mod diff;
mod files;
mod report;

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use primrose_ir::demangle;
use primrose_machine::FileError;
use primrose_versions::audit::{Audit, Finding, audit};
use primrose_versions::record;

use self::report::Report;
use crate::patterns::Patterns;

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

/// One function's verdicts.
struct Entry {
    /// Demangled.
    name: String,
    function: record::Function,
    /// Its source file, if a build recorded that.
    source: Option<String>,
    /// Where each version's code is, if it is still in the file.
    code: Vec<Option<u64>>,
    /// The bytes in the file that pruning would remove.
    wasted_bytes: u64,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    let mut report = Report::default();
    let (to_diff, mut is_shown) = (Patterns::from_iter(&arguments.diff), false);
    for path in &arguments.files {
        let mut shared = HashSet::new();
        files::for_each_image(path, &mut |file, image| {
            let image = &match image {
                Err(reason @ (FileError::LinkTimeCode | FileError::DebugInformation)) => {
                    report.add_unread(file, &reason);
                    return Ok(());
                }
                image => image.with_context(|| format!("cannot read {file}"))?,
            };
            let units = record::read(image).with_context(|| format!("cannot read {file}"))?;
            report.add_hints(&units);
            let Audit { findings, dropped } = audit(image, &units);
            report.add_dropped(dropped);
            for Finding { function, source, entries, wasted_bytes } in findings {
                let entry =
                    Entry { name: demangle(&function.symbol), function, source, code: entries, wasted_bytes };
                if entry.function.shared && !shared.insert(entry.function.symbol.clone()) {
                    continue;
                }
                if to_diff.match_function(&entry.name, &entry.function.symbol) {
                    diff::write(&mut out, image, &entry, arguments.between.as_deref())?;
                    is_shown = true;
                }
                report.add(file, entry);
            }
            Ok(())
        })?;
    }
    match &arguments.diff {
        Some(name) if !is_shown => {
            bail!("no function '{name}' has versions here; `primrose clones` lists those that do")
        }
        Some(_) => {}
        None if arguments.json => report.write_json(&mut out)?,
        None => report.write_text(&mut out)?,
    }
    out.flush()?;
    if let Some(unread) = report.unread().first().filter(|_| arguments.check) {
        bail!("cannot check {}: {}", unread.file, unread.reason);
    }
    Ok(ExitCode::from(u8::from(arguments.check && report.has_redundant_clones())))
}
