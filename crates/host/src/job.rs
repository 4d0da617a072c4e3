//! What the user asked for. It travels to the planners on the compiler's command line, so a compiler cache sees
//! every option, and so does the link-time compiler.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use primrose_base::Architecture;
use primrose_planner::{clones, cover};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    Multiversion(clones::Options),
    Cover(cover::Options),
    /// One of the builds of a file that is built whole. It goes into the file, and the compiler's output is of no use.
    Build {
        file: PathBuf,
    },
    /// Compile nothing, and append each unit's bodies to the file.
    Survey {
        file: PathBuf,
        stage: Stage,
    },
}

/// How far the compiler has got with a function when it is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// It has a control-flow graph, but is not in SSA form.
    Graph,
    /// It is in SSA form, and not yet optimised.
    Ssa,
    /// It has been through every pass before instruction selection.
    Optimised,
}

impl Job {
    pub fn builds_whole(&self) -> bool {
        matches!(self, Self::Multiversion(options) if !options.whole.is_empty())
    }

    /// Refuses at once what every compile for this target triple would.
    pub fn check(&self, compiler: &Path, triple: &str) -> Result<()> {
        let Self::Multiversion(options) = self else { return Ok(()) };
        let architecture = Architecture::from_triple(triple).with_context(|| {
            format!(
                "`{}` compiles for {triple}, and multiversioning is for x86-64 and AArch64",
                compiler.display()
            )
        })?;
        options.targets_for(architecture).map(drop)
    }
}
