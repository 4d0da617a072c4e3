//! Campaigns that look for a false proof: by running programs, and by asking Z3.

mod encode;
pub mod runs;
mod script;
pub mod z3;
