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
  primrose cover ccache g++ -c parser.cc
  make CC=\"primrose cover --memory 8K arm-none-eabi-gcc\"")]
pub struct Arguments {
    /// How to track paths. All give the same coverage
    #[arg(long, value_enum, default_value = "auto")]
    method: Tracking,
    /// With no operating system, the room in .bss for paths, such as 8K [default: 32K]
    #[arg(long, value_name = "BYTES", value_parser = memory)]
    memory: Option<u32>,
    /// Use no operating system, though the compiler is one for Linux
    #[arg(long)]
    bare_metal: bool,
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
    /// The automaton in ordinary code, with no assembly
    Portable,
}

fn memory(text: &str) -> Result<u32, &'static str> {
    let digits = text.trim_end_matches(['k', 'K', 'm', 'M']);
    let unit = match &text[digits.len()..] {
        "" => Some(1),
        "k" | "K" => Some(1 << 10),
        "m" | "M" => Some(1 << 20),
        _ => None,
    };
    let bytes = digits.parse::<u32>().ok().zip(unit).and_then(|(number, unit)| number.checked_mul(unit));
    bytes
        .filter(|bytes| (128..=1 << 30).contains(bytes))
        .ok_or("give a number of bytes from 128 to 1024M, such as 8K")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let method = match arguments.method {
        Tracking::Auto => Method::Cheapest,
        Tracking::Bitset => Method::Bitsets,
        Tracking::Automaton | Tracking::Portable => Method::Automaton,
    };
    let Arguments { memory, bare_metal, system_headers, .. } = arguments;
    let portable = matches!(arguments.method, Tracking::Portable);
    arguments.call.launch(|| {
        let working_folder = launcher::working_folder()?;
        Ok(Job::Cover(Options { method, portable, bare_metal, memory, system_headers, working_folder }))
    })
}
