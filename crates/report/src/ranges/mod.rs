//! Value ranges, and conditions that cannot vary.

pub mod findings;
pub mod print;
