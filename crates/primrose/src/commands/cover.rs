//! `primrose cover`

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use primrose_coverage::embed::object;
use primrose_coverage::folder;
use primrose_gcc::Job;
use primrose_gcc::command_line::Output;
use primrose_gcc::cover::{Options, launch, supervisor};
use primrose_paths::track::Method;
use rustix::process::{Signal, getpid, kill_process, set_parent_process_death_signal};

use super::compiler_call::{CompilerCall, become_compiler, exit_code};
use crate::terminal;

/// Compile or link, with prime path coverage
#[derive(clap::Args)]
#[command(after_help = "Examples:
  make CC=\"primrose cover gcc\" check && primrose paths
  primrose cover ccache g++ -c parser.cc")]
pub struct Arguments {
    /// How to track paths. All give the same coverage
    #[arg(long, value_enum, default_value = "auto")]
    method: Tracking,
    /// Also cover the functions that system headers define
    #[arg(long)]
    system_headers: bool,
    #[command(flatten)]
    call: CompilerCall,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Tracking {
    /// Whichever is cheaper for each function
    Auto,
    /// A bit for each path, in functions with up to 16,384
    Bitset,
    /// An automaton that grows as the program runs
    Automaton,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let method = match arguments.method {
        Tracking::Auto => Method::Cheapest,
        Tracking::Bitset => Method::Bitsets,
        Tracking::Automaton => Method::Automaton,
    };
    let call = arguments.call.parse_or_step_aside()?;
    let mut command = call.command(&Job::Cover(Options::new(method, arguments.system_headers)?))?;
    match call.may_be_cached().then(|| call.output()) {
        Some(Output::Objects(objects)) => run_and_adopt(command, &objects),
        // Cached assembly would name the data folder of another build.
        Some(Output::Assembly) => become_compiler(command.env("CCACHE_DISABLE", "1")),
        Some(Output::Other) | None => become_compiler(&mut command),
    }
}

/// Stays to register what a compiler cache delivers, and ends as the cache did.
fn run_and_adopt(mut command: Command, objects: &[PathBuf]) -> Result<ExitCode> {
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
    let cannot_run = format!("cannot run `{}`", command.get_program().display());
    let mut status = command.status().context(cannot_run.clone())?;
    // A cache takes sources that differ only in comments for the same, and reports read comments.
    if status.success() && objects.iter().any(|path| object::is_of_other_text(path)) {
        let again =
            command.env("CCACHE_RECACHE", "1").env("SCCACHE_RECACHE", "1").output().context(cannot_run)?;
        status = again.status;
        // The user has just seen its warnings.
        if !status.success() {
            std::io::stderr().write_all(&again.stderr)?;
        }
    }
    if status.success() {
        let folder = folder::for_build()?;
        if let Err(error) = objects.iter().try_for_each(|path| object::adopt(path, &folder)) {
            terminal::warning(launch::not_registered(&folder, &error));
        }
    }
    end_as(status)
}

pub fn supervise(program: OsString, arguments: Vec<OsString>) -> Result<ExitCode> {
    end_as(supervisor::supervise(program, arguments)?)
}

/// Ends this process in the way that another did.
fn end_as(status: ExitStatus) -> Result<ExitCode> {
    if let Some(signal) = status.signal().and_then(Signal::from_named_raw) {
        kill_process(getpid(), signal)?;
    }
    Ok(exit_code(status))
}
