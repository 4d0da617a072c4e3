//! From a host's description of a function to the edits that it is to make. Nothing here knows a compiler.

pub mod clones;
pub mod cover;
pub mod diagnostics;
