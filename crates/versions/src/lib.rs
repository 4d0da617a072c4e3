//! Versions of a function: what each needs, which are worth keeping, and which one runs.

pub mod audit;
pub mod benefit;
pub mod classes;
pub mod declared;
pub mod dispatch;
pub mod float;
pub mod preprocessor;
pub mod profile;
pub mod profitability;
pub mod record;
pub mod target;
