//! Everything that knows GCC: its command line, the plugin and its build cache, and the process
//! that answers the plugin's questions while GCC compiles.

pub mod cache;
pub mod caller;
pub mod command_line;
pub mod compiler;
pub mod cover;
pub mod export;
mod features;
mod job;
mod memory_file;
pub mod multiversion;
mod plugin;
mod session;
pub mod survey;
mod unit;
pub mod wire;

pub use job::Job;
pub use session::{converse, serve};
pub use unit::Unit;
