//! A file for each command, and `compiler_call` for what those that take a compiler share.

pub mod clones;
mod compiler_call;
pub mod completions;
pub mod cover;
pub mod doctor;
pub mod internal;
pub mod ir;
pub mod manual;
pub mod multiversion;
pub mod paths;
pub mod profile;
pub mod ranges;
