//! What several crates need, and none of them owns.

mod architecture;
pub mod assembly;
pub mod cache;
pub mod files;
mod memory_file;
pub mod source;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use architecture::Architecture;
pub use memory_file::MemoryFile;

/// Turns a panic in `work` into an error.
pub fn contain<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        anyhow::bail!("internal fault: {}", message.unwrap_or("no message"))
    })
}
