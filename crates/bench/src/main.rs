//! Benchmarks and long campaigns. Each fetches what it needs into `.external/`, and prints its figures
//! beside its peer's from the same run.

mod catalogue;
mod measure;
mod multiversion;
mod programs;
mod table;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "primrose-bench")]
enum Command {
    Multiversion(multiversion::Arguments),
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Multiversion(arguments) => multiversion::run(arguments),
    }
}
