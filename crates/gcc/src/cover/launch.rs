//! What the launcher must see to itself, because a compiler cache may answer without running the compiler.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use primrose_paths::track::Method;

use super::Options;
use crate::command_line::CommandLine;

impl Options {
    pub fn new(method: Method, system_headers: bool) -> Result<Self> {
        let working_folder = xxhash_rust::xxh3::xxh3_64(std::env::current_dir()?.as_os_str().as_bytes());
        Ok(Self { method, system_headers, working_folder })
    }
}

/// Where the object may be, if a compiler cache can answer this call without running the compiler.
pub fn cacheable_objects(call: &CommandLine) -> Vec<PathBuf> {
    let is_disguised = || call.compiler.path.canonicalize().is_ok_and(|real| real.ends_with("ccache"));
    if !call.arguments.iter().any(|word| word == "-c") || call.wrappers.is_empty() && !is_disguised() {
        return Vec::new();
    }
    let words = || call.arguments.iter().map(|word| word.as_bytes());
    let output = words().zip(words().skip(1).chain([&b""[..]])).filter_map(|(word, next)| match word {
        b"-o" => Some(next),
        _ => word.strip_prefix(b"-o"),
    });
    match output.last() {
        Some(output) => vec![OsStr::from_bytes(output).into()],
        None => {
            let inputs = call.arguments.iter().map(Path::new).filter(|input| input.is_file());
            inputs.filter_map(|input| Some(Path::new(input.file_name()?).with_extension("o"))).collect()
        }
    }
}

/// The build goes on: the program registers its functions when it runs.
pub fn not_registered(folder: &Path, error: &anyhow::Error) -> String {
    format!(
        "cannot register this unit's functions in {}: {error:#}; set PRIMROSE_DATA to a folder that you can write",
        folder.display()
    )
}
