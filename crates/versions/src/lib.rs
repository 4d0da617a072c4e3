//! Versions of a function: what each needs, which are worth keeping, and which one runs.

pub mod dispatch;
pub mod target;
