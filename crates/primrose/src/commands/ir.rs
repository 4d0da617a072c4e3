//! `primrose ir`

use std::io::{BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use anyhow::Result;
use primrose_gcc::survey::{self, Stage};

use super::launcher::CompilerCall;

/// Compile nothing; print the functions as the analyses see them
#[derive(clap::Args)]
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
    let (status, units) = survey::run(&arguments.call.parse()?, stage)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    for unit in units {
        write!(out, "{}", unit.lower()?)?;
    }
    out.flush()?;
    Ok(exit_code(status))
}

/// The compiler's exit status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}
