//! The coverage planner.

use primrose_paths::track::Method;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub method: Method,
    pub system_headers: bool,
    /// A hash of the working folder. Records have absolute paths, so a compiler cache must miss in another.
    pub working_folder: u64,
}
