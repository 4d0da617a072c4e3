//! `primrose multiversion`

use std::process::ExitCode;

use anyhow::Result;
use primrose_gcc::Job;

use super::launcher::CompilerCall;

/// Compile or link, with a version of each function that gains from a newer CPU
#[derive(clap::Args)]
pub struct Arguments {
    /// The targets to clone for, separated by commas
    #[arg(long, value_name = "LIST")]
    targets: Option<String>,
    #[command(flatten)]
    call: CompilerCall,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    arguments.call.launch(&Job::Multiversion)
}
