//! How each command's time and memory grow with its input, beside the plain compiler's.

mod cases;
mod trial;

use anyhow::{Context, Result};
use primrose_testkit::{Run, Toolchain};

use self::cases::CASES;
use crate::measure::Usage;
use crate::programs;
use crate::table::Table;

/// Measure every command at a usual size and at ten times that, and check the results, with GCC 16
#[derive(clap::Args)]
pub struct Arguments {
    /// Only these cases
    #[arg(value_parser = CASES.iter().map(|case| case.name).collect::<Vec<_>>())]
    cases: Vec<String>,
    /// Start from this size instead of each case's usual one
    #[arg(long, value_parser = clap::value_parser!(u32).range(10..))]
    size: Option<u32>,
    /// Leave out the builds at -O3, which take most of the time
    #[arg(long)]
    without_clones: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    std::process::Command::new(programs::primrose()).arg("doctor").arg(Toolchain::Gcc16.cc()).succeeds();
    let mut table =
        Table::new(&["Case", "Command", "Large, s", "Growth", "Plain's", "Large, MB", "Growth", "Plain's"]);
    let is_wanted = |name: &str| arguments.cases.is_empty() || arguments.cases.iter().any(|own| own == name);
    for case in CASES.iter().filter(|case| is_wanted(case.name)) {
        let usual = arguments.size.map_or(case.usual, |size| size as usize);
        let measure = |size| {
            trial::measure(case, size, !arguments.without_clones)
                .with_context(|| format!("with {size} {}", case.unit))
        };
        let mut label = format!("{usual} to {} {}", 10 * usual, case.unit);
        for (small, large) in measure(usual)?.iter().zip(measure(10 * usual)?) {
            let cells = |figure: fn(Usage) -> f64, decimals: usize| {
                let growth = |(small, large)| format!("{:.1}", figure(large) / figure(small));
                let plain = small.plain.zip(large.plain).map(growth).unwrap_or_default();
                [format!("{:.decimals$}", figure(large.ours)), growth((small.ours, large.ours)), plain]
            };
            let head = [std::mem::take(&mut label), large.command.into()];
            let (time, memory) = (cells(|usage| usage.seconds, 3), cells(|usage| usage.peak_megabytes, 0));
            table.row(head.into_iter().chain(time).chain(memory));
        }
    }
    table.print("CPU time and peak memory at ten times the usual size. Every result was right");
    println!("\n(*) The paths grow with the square of the size, or faster.");
    Ok(())
}
