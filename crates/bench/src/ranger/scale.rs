//! How the range engine's time grows with the size of a function.

#[path = "../../../ranges/tests/ranges/shapes.rs"]
mod shapes;

use anyhow::Result;
use primrose_ranges::{Options, Unit};

use self::shapes::{SHAPES, ask_everything, lone_value};
use super::timed;
use crate::measure::median;
use crate::table::Table;

/// Time the range engine on functions of 10,000 and of 100,000 statements
#[derive(clap::Args)]
pub struct Arguments {
    /// How often to time each size
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let milliseconds = |work: &dyn Fn()| 1e3 * median((0..arguments.rounds).map(|_| timed(work).1).collect());
    let mut table = Table::new(&[
        "Shape",
        "All queries at 10,000, ms",
        "At 100,000, ms",
        "Growth",
        "One query at 100,000: facts",
        "With its indices, ms",
    ]);
    for shape in SHAPES {
        let [small, large] = [10_000, 100_000].map(|statements| shape.module(statements));
        let [little, much] =
            [&small, &large].map(|(module, func)| milliseconds(&|| _ = ask_everything(module, *func)));
        let ask_one = || {
            let unit = Unit::new(&large.0, Options::default());
            let mut query = unit.query(large.1);
            query.of(lone_value(&large.0[large.1]));
            query.work()
        };
        table.row([
            shape.name.into(),
            format!("{little:.1}"),
            format!("{much:.1}"),
            format!("{:.1}x", much / little),
            ask_one().to_string(),
            format!("{:.1}", milliseconds(&|| _ = ask_one())),
        ]);
    }
    table.print("The range engine on huge functions (CPU time on one thread)");
    Ok(())
}
