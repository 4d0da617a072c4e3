//! What picks the clones besides our estimates: a profile, or the request to measure them all.

use anyhow::Result;
use primrose_versions::profile::{Advice, Profile};

use super::options::{Selection, read_profile};
use super::reason::Reason;
use super::version_set::{State, VersionSet};

/// A [`Selection`] with its profile read.
pub enum Selector {
    Estimated,
    All,
    Profiled(Profile),
}

impl Selector {
    pub fn load(selection: &Selection) -> Result<Self> {
        Ok(match selection {
            Selection::Estimated => Self::Estimated,
            Selection::All => Self::All,
            Selection::Profiled { path, .. } => Self::Profiled(read_profile(path)?),
        })
    }

    /// Whether the function had clones in the build that was measured, if that is known.
    pub fn had_clones(&self, set: &VersionSet, fingerprint: u64) -> Option<bool> {
        let Self::Profiled(profile) = self else { return Some(false) };
        profile.had_clones(&set.symbol().to_string(), fingerprint)
    }

    /// Marks the clones that are wanted or rejected. True if the profile measured other code under this name.
    pub fn apply(&self, set: &mut VersionSet, fingerprint: u64) -> bool {
        let mut is_stale = false;
        for index in 1..set.versions.len() {
            let own = &set.versions[index].target;
            set.versions[index].state = match self {
                _ if !set.versions[index].is_live() => continue,
                Self::Estimated => continue,
                Self::All => State::Wanted(Reason::KeepAll),
                Self::Profiled(profile) => {
                    let targets = set.versions.iter().map(|version| &version.target);
                    let lower =
                        targets.filter(|other| other.is_subset_of(own) && other.cmp_priority(own).is_lt());
                    let (symbol, fallbacks) = (set.symbol().to_string(), lower.map(|other| other.spelling()));
                    match profile.advise(&symbol, fingerprint, own.spelling(), fallbacks) {
                        Advice::Keep(evidence) => State::Wanted(Reason::Profile(evidence)),
                        Advice::Drop(evidence) => State::Rejected(Reason::Profile(evidence)),
                        other => {
                            is_stale |= other == Advice::Changed;
                            continue;
                        }
                    }
                }
            };
        }
        is_stale
    }
}
