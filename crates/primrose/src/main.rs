//! The command line. Each command has a file in `commands`.

mod commands;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The exit status when primrose itself cannot do what was asked.
const FAILURE: u8 = 2;

/// Multiversioning, prime path coverage and range proofs, in front of your own GCC.
#[derive(Parser)]
#[command(name = "primrose", version)]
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
    Paths(Box<commands::paths::Arguments>),
    Ranges(commands::ranges::Arguments),
    Ir(commands::ir::Arguments),
    Doctor(commands::doctor::Arguments),
    /// The analysis process, which the plugin starts.
    #[command(hide = true)]
    Serve {
        job: String,
    },
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Multiversion(arguments) => commands::multiversion::run(arguments),
        Command::Clones(arguments) => commands::clones::run(&arguments),
        Command::Profile(arguments) => commands::profile::run(arguments),
        Command::Cover(arguments) => commands::cover::run(arguments),
        Command::Paths(arguments) => commands::paths::run(*arguments),
        Command::Ranges(arguments) => commands::ranges::run(arguments),
        Command::Ir(arguments) => commands::ir::run(arguments),
        Command::Doctor(arguments) => commands::doctor::run(arguments),
        Command::Serve { job } => primrose_gcc::serve(&job).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` that has seen enough is no failure.
        let io_error = error.root_cause().downcast_ref::<std::io::Error>();
        if io_error.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("primrose: error: {error:#}");
        ExitCode::from(FAILURE)
    })
}
