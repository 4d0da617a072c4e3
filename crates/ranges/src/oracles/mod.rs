//! The oracles. Each adds methods to [`Query`](crate::Query), keeps its own notes, needs no other, and does
//! nothing until it is asked.

mod edges;
pub(crate) mod inferred;
mod loads;
mod phis;
mod relations;
mod trips;

use std::sync::OnceLock;

pub use phis::PhiGroup;

/// Where in a function each oracle has to look. All queries about the function share them.
#[derive(Default)]
pub(crate) struct Indices {
    inferred: OnceLock<inferred::Index>,
    loads: OnceLock<loads::Index>,
    relations: OnceLock<relations::Index>,
}

/// What the oracles have found out in one query.
#[derive(Default)]
pub(crate) struct Notes {
    edges: edges::Notes,
    inferred: inferred::Notes,
    loads: loads::Notes,
    phis: phis::Notes,
    relations: relations::Notes,
}
