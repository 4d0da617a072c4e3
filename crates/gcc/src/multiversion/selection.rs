//! What picks the clones besides our estimates: a profile, or the wish to measure them all.

use anyhow::Result;
use primrose_planner::clones::{Selection, read_profile};
use primrose_versions::profile::{Advice, Profile};

use super::family::Family;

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
