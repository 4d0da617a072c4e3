//! `primrose ir`

use std::io::{BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::Result;
use primrose_gcc::survey::{self, Stage, Surveyed};

use super::launcher::{CompilerCall, become_compiler};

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
    let (status, units) = units_of(arguments.call, stage)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    for unit in units {
        write!(out, "{}", unit.lower()?)?;
    }
    out.flush()?;
    Ok(exit_code(status))
}

/// Runs the compiler for its units' functions. A call that generates no code, such as `-E`, takes this process over.
pub fn units_of(call: CompilerCall, stage: Stage) -> Result<(ExitStatus, Vec<Surveyed>)> {
    let call = call.parse()?;
    if !call.may_generate_code() {
        become_compiler(Command::new(&call.compiler.path).args(&call.arguments))?;
    }
    survey::run(&call, stage)
}

/// The compiler's exit status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}
