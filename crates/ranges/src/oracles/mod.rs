//! The oracles. Each adds methods to [`Query`](crate::Query), keeps its own notes, needs no other, and does
//! nothing until it is asked.

mod edges;
pub(crate) mod inferred;
mod loads;
mod phis;
mod relations;
mod trips;

pub use phis::PhiGroup;

/// What the oracles have found out about one function.
#[derive(Default)]
pub(crate) struct Notes {
    edges: edges::Notes,
    inferred: inferred::Notes,
    loads: loads::Notes,
    phis: phis::Notes,
    relations: relations::Notes,
}
