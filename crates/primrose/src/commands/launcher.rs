//! What the commands that take a compiler share.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use primrose_gcc::Job;
use primrose_gcc::caller::Caller;
use primrose_gcc::command_line::CommandLine;

#[derive(clap::Args)]
pub struct CompilerCall {
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER ARGS", required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    pub words: Vec<OsString>,
}

impl CompilerCall {
    pub fn parse(self) -> Result<CommandLine> {
        CommandLine::parse(self.words)
    }

    /// For a launcher: becomes the plain compiler, unless this call makes code of the user's.
    pub fn parse_or_step_aside(self) -> Result<CommandLine> {
        let call = self.parse()?;
        let caller = Caller::of_this_process();
        caller.refuse_compiler_cache(&call.arguments)?;
        if !call.may_generate_code() || caller.wants_plain_compiler(&call.arguments) {
            become_compiler(&mut call.command_with(&[]))?;
        }
        Ok(call)
    }
}

/// Becomes the compiler, so that its output, exit status and signals are the user's to see.
pub fn launch(call: &CommandLine, job: &Job) -> Result<ExitCode> {
    become_compiler(&mut call.command(job)?)
}

pub fn become_compiler(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| format!("cannot run `{}`", command.get_program().display()))
}
