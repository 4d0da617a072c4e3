//! Benchmarks and long campaigns. Each fetches what it needs into `.external/`, and prints its figures
//! beside its peer's from the same run.

mod measure;
mod programs;
mod table;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "primrose-bench")]
enum Command {
    /// Fetch real programs, and print where each one is
    Fetch { packages: Vec<String> },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Fetch { packages } => packages.iter().try_for_each(|package| {
            let folder =
                if package == "sqlite" { programs::sqlite()? } else { programs::debian_source(package)? };
            println!("{}", folder.display());
            Ok(())
        }),
    }
}
