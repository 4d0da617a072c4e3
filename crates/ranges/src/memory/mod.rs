//! What the engine and the path solver both know about memory: where an access is, what may write there, and
//! what constant tables hold.

mod location;
pub(crate) mod table;
mod write;

pub(crate) use location::{Location, Root, Shape, locate, shape_of};
pub(crate) use write::{Write, keeps_whole, may_leave_early, may_write, writes_of};
