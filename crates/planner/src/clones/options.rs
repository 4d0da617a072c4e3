//! What the user asked of multiversioning.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use primrose_ir::names::Patterns;
use primrose_versions::profile::Profile;
use primrose_versions::target::{Architecture, Target};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Objects for link-time optimisation store these, so a field keeps its name, and a new one is off by default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// As the user wrote the list. `None` is the architecture's usual target.
    pub targets: Option<String>,
    pub relaxed_float: bool,
    /// Clones get no optimisation that the default version lacks.
    pub keep_level: bool,
    pub selection: Selection,
    /// Patterns of the functions whose clones need not pay for themselves.
    pub forced: Vec<String>,
    /// Patterns of the functions that get no clone, whatever else asks for one.
    pub forbidden: Vec<String>,
    pub omits_records: bool,
    /// Patterns of the source files that are built whole, once for each target.
    pub whole: Vec<String>,
}

impl Options {
    /// The same options with no path in them, to store in an object.
    pub fn portable(&self) -> Result<Self> {
        let Selection::Profiled { path, .. } = &self.selection else { return Ok(self.clone()) };
        Ok(Self { selection: Selection::Stored(read_profile(path)?.to_string()), ..self.clone() })
    }

    /// A compile's options, with the link's for what it left unsaid. Only a compile can relax its floats.
    pub fn or(self, link: &Self) -> Self {
        Self {
            targets: self.targets.or_else(|| link.targets.clone()),
            relaxed_float: self.relaxed_float,
            keep_level: self.keep_level || link.keep_level,
            selection: match self.selection {
                Selection::Estimated => link.selection.clone(),
                own => own,
            },
            forced: [&self.forced[..], &link.forced].concat(),
            forbidden: [&self.forbidden[..], &link.forbidden].concat(),
            omits_records: self.omits_records || link.omits_records,
            whole: self.whole,
        }
    }

    /// A pattern may match the source's path as it was given, or any end of its full path.
    pub fn builds_whole(&self, source: &Path) -> bool {
        let (patterns, full) =
            (Patterns::from_iter(&self.whole), std::path::absolute(source).unwrap_or_default());
        let ends = (0..full.components().count()).map(|skipped| full.components().skip(skipped).collect());
        ends.chain([source.to_owned()]).any(|path: PathBuf| patterns.matches(&path.to_string_lossy()))
    }

    pub fn targets_for(&self, architecture: Architecture) -> Result<Vec<Target>> {
        let list = self.targets.as_deref().unwrap_or(match architecture {
            Architecture::X86_64 => "x86-64-v3",
            Architecture::AArch64 => "sve",
        });
        Target::parse_list(architecture, list).context("in --targets")
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Selection {
    #[default]
    Estimated,
    /// Every clone whose code differs.
    All,
    /// The same, but of every loop nest that can be outlined.
    AllNests,
    Profiled {
        path: PathBuf,
        /// Of the profile's content, so that a compiler cache misses when that changes.
        digest: u64,
    },
    /// A profile's text.
    Stored(String),
}

impl Selection {
    /// Refuses a profile that no compile could read.
    pub fn profiled(path: &Path) -> Result<Self> {
        let digest = xxh3_64(read_profile(path)?.to_string().as_bytes());
        Ok(Self::Profiled { path: std::path::absolute(path)?, digest })
    }
}

pub(super) fn read_profile(path: &Path) -> Result<Profile> {
    let bytes = std::fs::read(path).with_context(|| {
        format!("cannot read the profile {}; give its full path if the build changes folder", path.display())
    })?;
    Profile::parse(&String::from_utf8_lossy(&bytes)).with_context(|| path.display().to_string())
}
