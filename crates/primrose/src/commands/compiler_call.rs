//! What the commands that take a compiler share.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, ensure};
use primrose_gcc::caller::Caller;
use primrose_gcc::command_line::CommandLine;
use primrose_gcc::survey::{self, Stage, Surveyed};
use rustix::fs::{Access, access};

#[derive(clap::Args)]
pub struct CompilerCall {
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER ARGS", required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    pub words: Vec<OsString>,
}

impl CompilerCall {
    /// For a launcher: becomes the plain compiler, unless this call makes code of the user's.
    pub fn parse_or_step_aside(self) -> Result<CommandLine> {
        let call = CommandLine::parse(self.words)?;
        let caller = Caller::of_this_process();
        caller.refuse_compiler_cache(&call.arguments)?;
        if !call.may_generate_code() || caller.wants_plain_compiler(&call.arguments) {
            become_compiler(&mut call.command_with(&[]))?;
        }
        Ok(call)
    }

    /// Runs the compiler for its units' functions. A call that generates no code, such as `-E`, takes this process over.
    pub fn survey(self, stage: Stage) -> Result<(ExitStatus, Vec<Surveyed>)> {
        let first = Path::new(&self.words[0]);
        ensure!(
            !first.is_file() || access(first, Access::EXEC_OK).is_ok(),
            "name the compiler and its options too, as in `gcc -c {}`",
            first.display()
        );
        let call = CommandLine::parse(self.words)?;
        if !call.may_generate_code() {
            become_compiler(&mut call.command_with(&[]))?;
        }
        survey::run(&call, stage)
    }
}

/// Becomes the compiler, so that its output, exit status and signals are the user's to see.
pub fn become_compiler(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| format!("cannot run `{}`", command.get_program().display()))
}

/// The compiler's exit status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}
