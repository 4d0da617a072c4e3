//! What the commands that take a compiler share.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use primrose_gcc::Job;
use primrose_gcc::command_line::CommandLine;

#[derive(clap::Args)]
pub struct CompilerCall {
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER ARGS", required = true, trailing_var_arg = true)]
    pub words: Vec<OsString>,
}

impl CompilerCall {
    pub fn parse(self) -> Result<CommandLine> {
        CommandLine::parse(self.words)
    }
}

/// Becomes the compiler, so that its output, exit status and signals are the user's to see.
pub fn launch(call: &CommandLine, job: &Job) -> Result<ExitCode> {
    become_compiler(&mut call.command(job)?)
}

pub fn become_compiler(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| format!("cannot run `{}`", command.get_program().display()))
}
