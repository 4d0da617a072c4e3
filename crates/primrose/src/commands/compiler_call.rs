//! What the commands that take a compiler share.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result, ensure};
use primrose_host::{Call, Job, Stage, launcher};
use primrose_ir::Lowered;
use primrose_report::terminal;
use rustix::fs::{Access, access};
use rustix::process::{Signal, getpid, kill_process};

use crate::HOSTS;

#[derive(clap::Args)]
pub struct CompilerCall {
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER ARGS", required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    pub words: Vec<OsString>,
}

impl CompilerCall {
    pub fn launch(self, job: impl FnOnce() -> Result<Job>) -> Result<ExitCode> {
        end_as(launcher::launch(&Call::parse(HOSTS, self.words)?, job, terminal::warning)?)
    }

    /// Runs the compiler for its units' functions. A call that generates no code, such as `-E`, takes this process over.
    pub fn survey(self, stage: Stage) -> Result<(ExitStatus, impl Iterator<Item = Result<Lowered>>)> {
        let first = Path::new(&self.words[0]);
        ensure!(
            !first.is_file() || access(first, Access::EXEC_OK).is_ok(),
            "name the compiler and its options too, as in `gcc -c {}`",
            first.display()
        );
        let call = Call::parse(HOSTS, self.words)?;
        if !call.host.may_generate_code(&call.arguments)? {
            launcher::become_compiler(&mut call.command(None)?)?;
        }
        let (status, units) = call.survey(stage)?;
        let lower = |bodies: Vec<u8>| {
            let unit = HOSTS.lower(&bodies)?;
            primrose_ir::verify(&unit.module).context("the IR is malformed, which is a fault in primrose")?;
            Ok(unit)
        };
        Ok((status, units.into_iter().map(lower)))
    }
}

/// Ends this process in the way that another did.
pub fn end_as(status: ExitStatus) -> Result<ExitCode> {
    if let Some(signal) = status.signal().and_then(Signal::from_named_raw) {
        kill_process(getpid(), signal)?;
    }
    Ok(exit_code(status))
}

/// The compiler's exit status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}
