//! A file for each command, and `compiler_call` and `data` for what those that take a compiler or read coverage share.

pub mod clones;
mod compiler_call;
pub mod completions;
pub mod cover;
mod data;
pub mod doctor;
pub mod import;
pub mod internal;
pub mod ir;
pub mod justify;
pub mod manual;
pub mod multiversion;
pub mod paths;
pub mod profile;
pub mod ranges;
