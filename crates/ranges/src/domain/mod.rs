//! What the engine knows of a value: a set of integers or floats, and what that knowledge assumes.

mod assumptions;
pub(crate) mod bits;
mod float;
pub(crate) mod int;
pub(crate) mod number;
mod range;
mod relation;

pub use assumptions::Assumptions;
pub use bits::KnownBits;
pub use float::FloatRange;
pub use int::IntRange;
pub use number::Int;
pub use range::{Range, Values};
pub use relation::Relation;
