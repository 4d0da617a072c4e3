//! The oracles. Each adds methods to [`Query`](crate::Query), keeps its own notes, needs no other, and does
//! nothing until it is asked.

mod edges;
mod inferred;
mod loads;
mod phis;
mod relations;
mod trips;

use std::sync::OnceLock;

pub(crate) use inferred::inferences;
pub use phis::PhiGroup;

/// Where in a function each oracle has to look, indexed on first use.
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
