//! The clone planner.

mod options;

pub use options::{Options, Selection, read_profile};
