//! `primrose import`

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use primrose_coverage::Data;
use primrose_coverage::dump::{Importer, LARGEST_FILE};
use primrose_report::terminal;

use super::data::{self, Folders};

/// Add what a target with no file system dumped to the coverage data
#[derive(clap::Args)]
#[command(after_help = "Examples:
  primrose import serial.log && primrose paths
  primrose import --test overflow ram.bin

Exit status: 0 for success, 2 if nothing was imported, 3 if some dumps were and others were refused.")]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// The test that the runs belong to
    #[arg(long, value_name = "NAME", env = "PRIMROSE_TEST")]
    test: Option<OsString>,
    /// Output that has what `primrose_dump` wrote, or a debugger's copy of RAM; - is standard input
    #[arg(required = true, value_name = "DUMP")]
    files: Vec<PathBuf>,
}

pub fn run(Arguments { folders, test, files }: Arguments) -> Result<ExitCode> {
    let data = Data::read(&folders.all(&data::working_folder()?))?;
    data::ensure_some(&data)?;
    let (importer, test) =
        (Importer::new(&data), test.filter(|name| !name.is_empty()).map(|name| name.into_vec().into()));
    let (mut imported, mut refused) = (0, 0);
    for path in &files {
        let dumps = read(path)
            .map(|bytes| importer.read(&bytes))
            .inspect_err(|error| terminal::error(format_args!("{error:#}")));
        refused += usize::from(dumps.is_err());
        let dumps = dumps.unwrap_or_default();
        for (place, dump) in &dumps {
            match dump {
                Ok(dump) => dump.store(test.as_ref()).map(|()| imported += 1)?,
                Err(why) => {
                    let line = place.map(|line| format!(":{line}")).unwrap_or_default();
                    terminal::error(format_args!("{}{line}: {why}", path.display()));
                    refused += 1;
                }
            }
        }
    }
    Ok(ExitCode::from(match (imported, refused) {
        (_, 0) => 0,
        (0, _) => 2,
        _ => 3,
    }))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, context) = (Vec::new(), || format!("cannot read {}", path.display()));
    let file: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).with_context(context)?)
    };
    file.take(LARGEST_FILE + 1).read_to_end(&mut bytes).with_context(context)?;
    ensure!(
        bytes.len() as u64 <= LARGEST_FILE,
        "{} is past the limit of 2 GiB; cut out the part with the dump",
        path.display()
    );
    Ok(bytes)
}
