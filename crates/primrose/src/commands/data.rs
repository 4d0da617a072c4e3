//! What the commands that read coverage data share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use primrose_coverage::{Data, folder};
use primrose_paths::feasibility::Effort;
use primrose_report::paths::{Findings, Options, Scope};

use crate::HOSTS;

#[derive(clap::Args)]
pub struct Folders {
    /// A folder of coverage data. Give several to merge them [default: PRIMROSE_DATA, or each .primrose below here]
    #[arg(long, value_name = "FOLDER")]
    data: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Source {
    #[command(flatten)]
    pub folders: Folders,
    /// Leave out the paths that only undefined behaviour or a data race could take, as the infeasible ones are
    #[arg(long)]
    assume_defined: bool,
    /// How many steps to search each function for infeasible paths; 0 proves nothing
    #[arg(long, value_name = "STEPS", default_value_t = Effort::DEFAULT.steps)]
    effort: u64,
    /// Count the bit-precise solver's proofs in the figures too, which is slower
    #[arg(long)]
    solver: bool,
}

impl Folders {
    pub fn all(&self, here: &Path) -> Vec<PathBuf> {
        match folder::from_environment() {
            _ if !self.data.is_empty() => self.data.clone(),
            Some(folder) => vec![folder],
            None => folder::discover(here),
        }
    }
}

impl Source {
    pub fn findings<'a>(&self, data: &'a mut Data, scope: &Scope, here: &'a Path) -> Result<Findings<'a>> {
        ensure_some(data)?;
        let effort = Effort { steps: self.effort, uses_solver: self.solver };
        let assume_defined = self.assume_defined;
        let options = Options { lower: |bodies| HOSTS.lower(bodies), effort, assume_defined };
        let findings = Findings::new(scope.select(data, here)?, options);
        ensure!(
            !(findings.is_empty() && scope.must_match()),
            "no covered function matches; `primrose paths --by function` names them all"
        );
        Ok(findings)
    }
}

pub fn working_folder() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the working folder")
}

pub fn ensure_some(data: &Data) -> Result<()> {
    ensure!(
        !(data.units.is_empty() && data.problems.is_empty()),
        "there is no coverage data; build with `make CC=\"primrose cover gcc\"`, and run this with the same \
         PRIMROSE_DATA, or in the build's folder or above it"
    );
    Ok(())
}
