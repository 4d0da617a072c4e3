//! `primrose cover`

use std::process::ExitCode;

use anyhow::Result;
use primrose_host::{Job, launcher};
use primrose_paths::track::Method;
use primrose_planner::cover::Options;

use super::compiler_call::CompilerCall;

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
    let system_headers = arguments.system_headers;
    arguments.call.launch(|| {
        Ok(Job::Cover(Options { method, system_headers, working_folder: launcher::working_folder()? }))
    })
}
