//! The coverage report. Each stage knows only those before it.
//!
//! | Stage | Call | Gives |
//! |---|---|---|
//! | Read | [`read`] | The records and the facts of runs, merged |
//! | Scope | [`Scope::select`] | The wanted functions with their paths, and their sources with what those exclude |
//! | Findings | [`Findings::new`] | Proofs of infeasibility; on demand, tallies, line coverage and routes |
//! | Formats, gate | [`Formats::write`], [`Gate::failures`] | Output from the same findings, so that it cannot disagree |

mod findings;
mod formats;
mod gate;
mod justify;
mod progress;
mod scope;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use primrose_coverage::Data;
use primrose_coverage::report::Instance;

pub use self::findings::{Condition, Decision, Findings, Lower, Mcdc, Metrics, Options, Outcome};
pub use self::formats::Formats;
pub use self::gate::Gate;
pub use self::justify::Justify;
pub use self::scope::{Scope, Selection};
use crate::terminal;

/// The earlier data to compare with. None of it is dropped for a source that has been deleted since.
pub fn read_baseline(folder: &Path) -> Result<Data> {
    let data = progress::stage("Reading the baseline", None, || Data::read(&[folder.to_owned()]))?;
    ensure!(
        !(data.units.is_empty() && data.problems.is_empty()),
        "there is no coverage data in {}; `primrose paths --merge-into FOLDER` saves a baseline",
        folder.display()
    );
    if !data
        .units
        .values()
        .any(|unit| (0..unit.record.functions.len()).any(|index| Instance { unit, index }.ran()))
    {
        terminal::warning(format_args!(
            "the baseline in {} has no runs, so nothing can be lost",
            folder.display()
        ));
    }
    Ok(data)
}

/// Merges data folders, with the sources where they are now. `here` is the working folder.
pub fn read(folders: &[PathBuf], scope: &Scope, here: &Path) -> Result<Data> {
    let mut data = progress::stage("Reading data", None, || Data::read(folders))?;
    scope.remap(&mut data);
    data.forget_deleted(here);
    data.problems.iter().for_each(terminal::partial);
    Ok(data)
}
