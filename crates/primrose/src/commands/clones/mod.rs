//! `primrose clones`: the verdicts that a build recorded, and an audit of the versions that it did not make.

mod diff;
mod report;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use primrose_ir::demangle;
use primrose_machine::{FileError, Image, Member, members};
use primrose_versions::audit::audit;
use primrose_versions::record::{self, Verdict};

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
        for_each_image(path, &mut |file, image| {
            let units = record::read(image).with_context(|| format!("cannot read {file}"))?;
            report.add_hints(&units);
            for entry in entries(image, units) {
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
    Ok(ExitCode::from(u8::from(arguments.check && report.has_redundant_clones())))
}

/// Calls `visit` with the name and the contents of a file, or of each member of an archive.
fn for_each_image(path: &Path, visit: &mut dyn FnMut(&str, &Image) -> Result<()>) -> Result<()> {
    let cannot_read = |file: &str| format!("cannot read {file}");
    let whole = path.display().to_string();
    let data = contents(path).with_context(|| cannot_read(&whole))?;
    for member in members(&data).with_context(|| cannot_read(&whole))? {
        let inside = |name: &[u8]| format!("{whole}({})", String::from_utf8_lossy(name));
        let elsewhere;
        let (file, bytes) = match member {
            Member::Whole(bytes) => (whole.clone(), bytes),
            Member::Stored { name, data } => (inside(name), data),
            Member::Elsewhere(name) => {
                let path = path.parent().unwrap_or(path).join(OsStr::from_bytes(name));
                elsewhere = contents(&path).with_context(|| cannot_read(&inside(name)))?;
                (inside(name), &**elsewhere)
            }
        };
        match Image::parse(bytes) {
            // An archive may hold any file beside its objects.
            Err(FileError::Foreign) if file != whole => {}
            image => visit(&file, &image.with_context(|| cannot_read(&file))?)?,
        }
    }
    Ok(())
}

/// A file's bytes. An audit reads little of a large file, so that is mapped.
fn contents(path: &Path) -> std::io::Result<Box<dyn Deref<Target = [u8]>>> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() {
        // SAFETY: the bytes are only read. As for a linker, a file must not be rewritten while it is being read.
        return Ok(Box::new(unsafe { memmap2::Mmap::map(&file)? }));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Box::new(bytes))
}

fn entries(image: &Image, units: Vec<record::Unit>) -> Vec<Entry> {
    let findings = audit(image, &units);
    let mut entries = Vec::new();
    for unit in units {
        entries.extend(unit.functions.into_iter().map(|function| Entry {
            name: demangle(&function.symbol),
            code: function.versions.iter().map(|version| surviving_code(image, version)).collect(),
            function,
            source: Some(unit.source.clone()),
            wasted_bytes: 0,
        }));
    }
    entries.extend(findings.into_iter().map(|finding| Entry {
        name: demangle(&finding.function.symbol),
        function: finding.function,
        source: None,
        code: finding.entries,
        wasted_bytes: finding.wasted_bytes,
    }));
    entries
}

fn surviving_code(image: &Image, version: &record::Version) -> Option<u64> {
    image.symbol_named(version.symbol.as_bytes()).filter(|_| version.verdict != Verdict::Prune)?.address
}
