//! `primrose ir`

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use primrose_host::Stage;

use super::compiler_call::{CompilerCall, exit_code};

/// Compile nothing; print the functions as the analyses see them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  primrose ir gcc -c parser.c
  primrose ir --stage optimised gcc -O2 -c parser.c")]
pub struct Arguments {
    /// How far the compiler takes each function first
    #[arg(long, value_enum, default_value_t = StageName::Ssa)]
    stage: StageName,
    #[command(flatten)]
    call: CompilerCall,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StageName {
    /// Its control-flow graph is built
    Graph,
    /// It is in SSA form, which is what `primrose ranges` reads
    Ssa,
    /// It is fully optimised
    Optimised,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let stage = match arguments.stage {
        StageName::Graph => Stage::Graph,
        StageName::Ssa => Stage::Ssa,
        StageName::Optimised => Stage::Optimised,
    };
    let (status, units) = arguments.call.survey(stage)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    for unit in units {
        write!(out, "{}", unit?.module)?;
    }
    out.flush()?;
    Ok(exit_code(status))
}
