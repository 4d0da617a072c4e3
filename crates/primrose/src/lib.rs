//! The commands of the `primrose` program. They are a library so that the fuzzers can run them in one process.

pub mod commands;
mod patterns;
mod source_text;
pub mod terminal;
mod wording;

/// The compilers that primrose works inside.
pub const HOSTS: primrose_host::Hosts = primrose_host::Hosts(&[&primrose_gcc::Gcc]);
