//! The commands of the `primrose` program. They are a library so that the fuzzers can run them in one process.

pub mod commands;

/// The compilers that primrose works inside.
pub const HOSTS: primrose_host::Hosts = primrose_host::Hosts(&[&primrose_llvm::Clang, &primrose_gcc::Gcc]);
