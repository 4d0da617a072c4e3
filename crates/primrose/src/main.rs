//! The command line. Each command has a file in `commands`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use primrose::commands;
use primrose_host::caller::Caller;
use primrose_report::terminal;

/// Reports make millions of small allocations on all cores, and spend a fifth of their time in glibc's `malloc`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit status when primrose itself cannot do what was asked.
const FAILURE: u8 = 2;

const EXAMPLES: &str = "Examples:
  primrose doctor
  make CC=\"primrose multiversion gcc\" && primrose clones program
  make CC=\"primrose cover gcc\" check && primrose paths";

/// Multiversioning, prime path coverage and range proofs, in front of your own GCC or Clang.
#[derive(Parser)]
#[command(name = "primrose", version, after_long_help = commands::manual::long_help(EXAMPLES), after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Multiversion(commands::multiversion::Arguments),
    Clones(commands::clones::Arguments),
    Profile(commands::profile::Arguments),
    Cover(commands::cover::Arguments),
    Import(commands::import::Arguments),
    Paths(Box<commands::paths::Arguments>),
    Justify(Box<commands::justify::Arguments>),
    Ranges(commands::ranges::Arguments),
    Ir(commands::ir::Arguments),
    Doctor(commands::doctor::Arguments),
    Completions(commands::completions::Arguments),
    Manual(commands::manual::Arguments),
    #[command(flatten)]
    Internal(commands::internal::Command),
}

fn main() -> ExitCode {
    let unread = |error| terminal::unless_unread(error).map(|()| ExitCode::SUCCESS);
    parse().and_then(run).or_else(unread).unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        ExitCode::from(FAILURE)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Multiversion(arguments) => commands::multiversion::run(arguments),
        Command::Clones(arguments) => commands::clones::run(&arguments),
        Command::Profile(arguments) => commands::profile::run(arguments),
        Command::Cover(arguments) => commands::cover::run(arguments),
        Command::Import(arguments) => commands::import::run(arguments),
        Command::Paths(arguments) => commands::paths::run(*arguments),
        Command::Justify(arguments) => commands::justify::run(*arguments),
        Command::Ranges(arguments) => commands::ranges::run(arguments),
        Command::Ir(arguments) => commands::ir::run(arguments),
        Command::Doctor(arguments) => commands::doctor::run(arguments),
        Command::Completions(arguments) => commands::completions::run(&arguments, &Arguments::command()),
        Command::Manual(_) => commands::manual::run(Arguments::command()),
        Command::Internal(command) => commands::internal::run(command),
    }
}

fn parse() -> Result<Command> {
    if let Some(command) =
        commands::internal::Command::in_place_of_driver(std::env::args_os().skip(1).collect())
    {
        return Ok(Command::Internal(command));
    }
    let error = match Arguments::try_parse() {
        Ok(arguments) => return Ok(arguments.command),
        Err(error) => error,
    };
    // Some build systems keep only the first word of CC.
    let command = std::env::args_os().nth(1);
    if error.use_stderr() && command.is_none_or(|word| Arguments::command().find_subcommand(word).is_none()) {
        Caller::of_this_process().refuse_compiler_cache(&[])?;
        ensure!(
            !std::env::args_os().any(|word| word == "-c" || word == "-o"),
            "these are a compiler's arguments, so put `cover` or `multiversion` and the compiler before them. If \
             you did, the build has dropped the words after `primrose`; with CMake, leave CC plain and set \
             CMAKE_C_COMPILER_LAUNCHER=\"primrose;cover\" or \"primrose;multiversion\""
        );
    }
    error.exit()
}
