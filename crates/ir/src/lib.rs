//! A compiler-neutral SSA form.
//!
//! A [`Module`] holds symbols and function bodies. A [`Function`] holds three arenas: blocks, edges and
//! values. Every instruction is a [`Value`], of type [`Type::Void`] when it has no result, so one index
//! names both a statement and what it computes.

mod builder;
mod entities;
mod function;
pub mod graph;
mod lowered;
mod module;
pub mod names;
mod op;
mod place;
mod signature;
mod spelling;
pub mod text;
mod types;
mod uses;
mod verify;

pub use builder::*;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use entities::*;
pub use function::*;
pub use lowered::*;
pub use module::*;
pub use names::demangle;
pub use op::*;
pub use place::*;
pub use signature::*;
pub use spelling::*;
pub use types::*;
pub use uses::*;
pub use verify::*;
