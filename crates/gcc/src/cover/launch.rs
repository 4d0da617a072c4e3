//! What the launcher must see to itself, because a compiler cache may answer without running the compiler.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use primrose_paths::track::Method;

use super::Options;

impl Options {
    pub fn new(method: Method, system_headers: bool) -> Result<Self> {
        let working_folder = xxhash_rust::xxh3::xxh3_64(std::env::current_dir()?.as_os_str().as_bytes());
        Ok(Self { method, system_headers, working_folder })
    }
}

/// The build goes on: the program registers its functions when it runs.
pub fn not_registered(folder: &Path, error: &anyhow::Error) -> String {
    format!(
        "cannot register this unit's functions in {}: {error:#}; set PRIMROSE_DATA to a folder that you can write",
        folder.display()
    )
}
