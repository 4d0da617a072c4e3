//! Value ranges, and conditions that cannot vary.

mod findings;
pub mod print;

use primrose_ir::names::Patterns;
use primrose_ir::{Func, Module, demangle};
use primrose_ranges::{Options, Unit};
use rayon::prelude::*;

pub use self::findings::Findings;

/// Those of `funcs` that one of the `patterns` names, or all if there is none, in the source's order.
pub fn examine(
    module: &Module,
    mut funcs: Vec<Func>,
    patterns: &[String],
    options: Options,
) -> Vec<Findings> {
    let wanted = Patterns::from_iter(patterns);
    let is_wanted = |symbol: &str| wanted.match_function(&demangle(symbol), symbol);
    funcs.retain(|&func| wanted.is_empty() || is_wanted(&module[module[func].symbol].name));
    funcs.sort_by_key(|&func| module[func].loc.map(|loc| (&module[func][loc.file], loc.line)));
    let unit = Unit::new(module, options);
    funcs.into_par_iter().map(|func| Findings::of(module, &unit, func)).collect()
}
