//! What picks the clones besides our estimates: a profile, or the wish to measure them all.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use primrose_versions::profile::{Advice, Profile};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::family::Family;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Selection {
    #[default]
    Estimated,
    /// Every clone whose code differs.
    All,
    Profiled {
        path: PathBuf,
        /// Of the profile's content, so that a compiler cache misses when that changes.
        digest: u64,
    },
}

/// A [`Selection`] with its profile read.
pub enum Selector {
    Estimated,
    All,
    Profiled(Profile),
}

impl Selection {
    /// Refuses a profile that no compile could read.
    pub fn profiled(path: &Path) -> Result<Self> {
        let digest = xxh3_64(read_profile(path)?.to_string().as_bytes());
        Ok(Self::Profiled { path: std::path::absolute(path)?, digest })
    }

    pub(super) fn load(&self) -> Result<Selector> {
        Ok(match self {
            Self::Estimated => Selector::Estimated,
            Self::All => Selector::All,
            Self::Profiled { path, .. } => Selector::Profiled(read_profile(path)?),
        })
    }
}

fn read_profile(path: &Path) -> Result<Profile> {
    let bytes = std::fs::read(path).with_context(|| {
        format!("cannot read the profile {}; give its full path if the build changes folder", path.display())
    })?;
    Profile::parse(&String::from_utf8_lossy(&bytes)).with_context(|| path.display().to_string())
}

impl Selector {
    /// Whether the function had clones in the build that was measured, if that is known.
    pub fn had_clones(&self, family: &Family) -> Option<bool> {
        match (self, family.fingerprint) {
            (Self::Profiled(profile), Some(code)) => profile.had_clones(&family.symbol.to_string(), code),
            _ => Some(false),
        }
    }

    /// Marks the clones that are wanted or ruled out. True if the profile measured other code under this name.
    pub fn apply(&self, family: &mut Family) -> bool {
        let mut is_stale = false;
        for index in 1..family.versions.len() {
            let advice = match (self, family.fingerprint) {
                _ if !family.versions[index].is_kept() => continue,
                (Self::All, _) => Advice::Keep("--keep-all keeps each clone whose code differs".to_owned()),
                (Self::Profiled(profile), Some(fingerprint)) => {
                    let own = &family.versions[index].target;
                    let targets = family.versions.iter().map(|version| &version.target);
                    let fallbacks =
                        targets.filter(|other| other.is_subset_of(own) && other.cmp_priority(own).is_lt());
                    let symbol = family.symbol.to_string();
                    profile.advise(
                        &symbol,
                        fingerprint,
                        own.spelling(),
                        fallbacks.map(|other| other.spelling()),
                    )
                }
                _ => continue,
            };
            match advice {
                Advice::Keep(reason) => family.versions[index].wanted = Some(reason),
                Advice::Drop(reason) => family.versions[index].ruled_out = Some(reason),
                Advice::Changed => is_stale = true,
                Advice::Undecided => {}
            }
        }
        is_stale
    }
}
