//! On-demand value ranges for [`primrose_ir`], and proofs that a path cannot be taken.
//!
//! A [`Unit`] wraps a module. Its [`Query`] tells the [`Range`] of a value at any place in a function, and its
//! [`Paths`] tells whether a sequence of edges is contradictory. Its [`Solver`] does that bit by bit.
//! Nothing is computed until it is asked for.
//! Every answer says which kinds of undefined behaviour it [assumes](Assumptions) not to happen.
//!
//! ```
//! use primrose_ranges::{Options, Unit};
//!
//! let module = primrose_ir::text::parse("
//!     func @f(%x: i32) -> i32 {
//!     entry:
//!         %big = gt bool %x, 9:i32
//!         br %big, again, done
//!     again:
//!         %negative = lt bool %x, 0:i32
//!         br %negative, never, done
//!     never:
//!         jump done
//!     done:
//!         %r = phi i32 [entry: 0:i32, again: %x, never: -1:i32]
//!         ret %r
//!     }")?;
//! let func = module.function_named("f").unwrap();
//! let unit = Unit::new(&module, Options::default());
//! assert_eq!(unit.query(func).returns().to_string(), "[0,0] [10,2147483647]");
//!
//! let function = &module[func];
//! let big = function[function.entry()].succs[0];
//! let negative = function[function[big].to].succs[0];
//! let mut path = unit.paths(func);
//! assert!(path.push(big).is_none());
//! assert_eq!(path.push(negative).unwrap().steps, [0, 1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Oracle | Ask it directly with |
//! |---|---|
//! | [`Oracles::EDGES`] | [`Query::implied_by`] |
//! | [`Oracles::INFERRED`], [`Oracles::INFERRED_SEARCH`] | [`Query::inferred`] |
//! | [`Oracles::RELATIONS`] | [`Query::relation`] |
//! | [`Oracles::PHI_GROUPS`] | [`Query::phi_group`], [`Query::trip_bound`] |
//! | [`Oracles::MEMORY`] | [`Query::source`] |
//!
//! The operators can be used alone, through [`Rules::fold`] and [`Rules::solve`].

#![deny(missing_docs)]

mod difference;
mod domain;
mod engine;
mod memory;
mod ops;
mod options;
mod path;
mod pool;
mod solver;

pub use domain::{Assumptions, FloatRange, Int, IntRange, KnownBits, Range, Relation, Values};
pub use engine::{At, PhiGroup, Query, Unit};
pub use ops::{Operation, Operator, Rules};
pub use options::{Options, Oracles, Strength};
pub use path::{Arguments, Contradiction, Paths};
pub use solver::{Premise, Solver, Witness, World};
