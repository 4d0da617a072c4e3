//! Prime paths: the simple paths and simple cycles of a graph that are no proper part of another.
//! Each rotation of a cycle counts.
//!
//! A function arrives as a [`Flow`]. Its [`Model`] has one [`Graph`] of maximal blocks for each [`Family`]
//! of paths. [`PrimePaths`] counts and numbers a graph's paths without listing them, and [`track`] plans the
//! code that observes them and reads what that code saw.
//!
//! ```
//! use primrose_paths::{Budget, Graph, PrimePaths};
//!
//! // The entry, a loop's test, its body, and the return.
//! let graph = Graph::new(4, [(0, 1), (1, 2), (2, 1), (1, 3)]);
//! let paths = PrimePaths::of(&graph, Budget::DEFAULT);
//! assert_eq!(paths.total().to_string(), "5");
//! let last = paths.nth(&4_u32.into()).unwrap();
//! assert_eq!(paths.rank(&last), Some(4_u32.into()));
//! ```

mod count;
pub mod feasibility;
mod flow;
mod graph;
pub mod mcdc;
mod model;
mod numbering;
pub mod routes;
pub mod track;

pub use count::Budget;
pub use flow::{Exit, ExitKind, Flow, FlowError, Segment, SegmentData};
pub use graph::{Graph, Vertex};
pub use model::{Blocks, Family, Model, PerFamily};
pub use num_bigint::BigUint;
pub use numbering::{Node, PrimePaths};
