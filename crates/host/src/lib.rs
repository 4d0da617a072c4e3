//! A host is a compiler that primrose works inside. This crate says what one must provide, and launches it.

pub mod bodies;
mod call;
pub mod caller;
pub mod command_line;
mod interface;
mod job;
pub mod launcher;
pub mod process;

pub use call::{Call, LAUNCHED_TWICE};
pub use interface::{Host, Hosts, Output};
pub use job::{Job, Stage};
