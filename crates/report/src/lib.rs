//! The reports on coverage, clones and value ranges. They know no compiler: [`paths`] is given a function that lowers
//! stored bodies, and [`ranges`] is given IR.

pub mod clones;
pub mod paths;
pub mod ranges;
mod source_text;
pub mod terminal;
mod wording;
