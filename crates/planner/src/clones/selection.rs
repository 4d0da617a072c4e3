//! What picks the clones besides our estimates: the user's patterns, a profile, or the request to measure them all.

use anyhow::Result;
use bstr::BString;
use primrose_ir::names::Patterns;
use primrose_versions::profile::{Advice, Profile};

use super::options::{Options, Selection, read_profile};
use super::reason::{Obstacle, Reason};
use super::version_set::{State, VersionSet};

pub struct Selector {
    forced: Patterns,
    forbidden: Patterns,
    rule: Rule,
    pub outlines_all: bool,
}

/// A [`Selection`] with its profile read.
enum Rule {
    Estimated,
    All,
    Profiled(Profile),
}

impl Selector {
    pub fn load(options: &Options) -> Result<Self> {
        let rule = match &options.selection {
            Selection::Estimated => Rule::Estimated,
            Selection::All | Selection::AllNests => Rule::All,
            Selection::Profiled { path, .. } => Rule::Profiled(read_profile(path)?),
            Selection::Stored(text) => Rule::Profiled(Profile::parse(text)?),
        };
        Ok(Self {
            forced: options.forced.iter().collect(),
            forbidden: options.forbidden.iter().collect(),
            rule,
            outlines_all: matches!(options.selection, Selection::AllNests),
        })
    }

    /// A function's obstacles, once the user's patterns have added to them or lifted those that are about cost.
    pub fn obstacles(&self, symbol: &BString, found: &[Obstacle]) -> Vec<Obstacle> {
        let symbol = symbol.to_string();
        if self.forbidden.match_symbol(&symbol) {
            return vec![Obstacle::Forbidden];
        }
        let is_lifted = |obstacle: &Obstacle| obstacle.rules_out_gain() && self.forced.match_symbol(&symbol);
        found.iter().copied().filter(|obstacle| !is_lifted(obstacle)).collect()
    }

    /// Whether the function had clones in the build that was measured, if that is known.
    pub fn had_clones(&self, set: &VersionSet, fingerprint: u64) -> Option<bool> {
        let Rule::Profiled(profile) = &self.rule else { return Some(false) };
        profile.had_clones(&set.symbol().to_string(), fingerprint)
    }

    /// Marks the clones that are wanted or rejected. True if the profile measured other code under this name.
    pub fn apply(&self, set: &mut VersionSet, fingerprint: u64) -> bool {
        let (is_forced, mut is_stale) = (self.forced.match_symbol(&set.symbol().to_string()), false);
        for index in 1..set.versions.len() {
            let own = &set.versions[index].target;
            set.versions[index].state = match &self.rule {
                _ if !set.versions[index].is_live() => continue,
                _ if is_forced => State::Wanted(Reason::Forced),
                Rule::Estimated => continue,
                Rule::All => State::Wanted(Reason::KeepAll),
                Rule::Profiled(profile) => {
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
