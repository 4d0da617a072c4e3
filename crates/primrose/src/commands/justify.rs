//! `primrose justify`

use std::process::ExitCode;

use anyhow::Result;
use primrose_report::paths::{self, Justify, Scope};

use super::data::{self, Source};

/// Record why a path, some decisions or a condition's outcome needs no test
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  primrose justify --function parse --decision 40=true --reason 'Only if malloc fails'
  primrose justify --file parse.c --decision 12=true 57:9=false --reason 'A quoted name is never empty'
  primrose justify --function parse --path 17 --reason 'The table has at least two rows'
  primrose justify --function parse --condition 61:21=false --reason 'Each digit is printable'")]
pub struct Arguments {
    #[command(flatten)]
    justify: Justify,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(Arguments { justify, source, scope }: Arguments) -> Result<ExitCode> {
    let here = data::working_folder()?;
    let mut data = paths::read(&source.folders.all(&here), &scope, &here)?;
    let findings = source.findings(&mut data, &scope, &here)?;
    justify.write(&findings, &scope.justifications(&here)?, &mut std::io::stdout().lock())?;
    Ok(ExitCode::SUCCESS)
}
