//! The reports on coverage, clones and value ranges. They know no compiler.

pub mod clones;
pub mod paths;
pub mod patterns;
pub mod ranges;
mod source_text;
pub mod terminal;
mod wording;
