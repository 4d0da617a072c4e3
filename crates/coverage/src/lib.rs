//! Coverage data, from the compiler to the report.
//!
//! | When | What | Where |
//! |---|---|---|
//! | Compiling | A [`Record`] of the unit's functions goes into the object and the data folder | [`embed`], [`folder`] |
//! | Running | The C runtime adds facts to a run file | `runtime/` |
//! | Importing | With no operating system, a dump of the runtime's memory becomes a run file | [`dump`] |
//! | Reporting | [`Data`] reads and merges folders; a [`Report`] has each function once | [`data`], [`report`] |
//!
//! Nothing here prints. `docs/internals/coverage-data.md` specifies the files.

mod bound;
pub mod data;
mod deleted;
pub mod dump;
mod editions;
pub mod embed;
mod facts;
pub mod folder;
mod header;
mod layout;
pub mod record;
pub mod report;
mod run_file;
mod test;
mod unit;
mod unit_file;

pub use data::{Data, Problem};
pub use record::Record;
pub use report::Report;
pub use test::{Test, TestFacts};
pub use unit::Unit;
pub use unit_file::{UnitFile, UnitId};

/// The version of run files, and of the runtime's interface with covered code.
pub const FORMAT_VERSION: u32 = 1;

/// Why a file could not be used.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it is not primrose's data")]
    Foreign,
    #[error("it is truncated")]
    Truncated,
    #[error("it is damaged")]
    Damaged,
    #[error("it is past the limit of 1 GiB for each part of a unit file")]
    UnitTooLarge,
    #[error("it is past the limit of 4 GiB for a run file")]
    RunTooLarge,
    #[error("it has format version {0}, which this primrose does not know; upgrade primrose")]
    Version(u32),
    #[error("it has data for the unit in {0}.unit, which is missing or unusable; compile that unit again")]
    UnknownUnit(UnitId),
    #[error(
        "the rest of its data is in {0}, which is missing or unusable; keep a folder's run files together"
    )]
    NoPool(String),
    #[error("a run's data for `{0}` does not fit this unit; one of the two is damaged")]
    Mismatch(String),
    #[error("it is a link or a device, and data is read only from plain files")]
    NotAFile,
}
