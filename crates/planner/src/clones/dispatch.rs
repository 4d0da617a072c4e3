//! What the verdicts mean for a unit's code: losers go, a function with a survivor gets a stub at its entry, and a
//! version's calls go straight to the versions that dispatch would pick.

use primrose_versions::classes::Origin;
use primrose_versions::dispatch::{Caller, Choice, settled};
use primrose_versions::target::{FeatureSet, Target};
use rustc_hash::FxHashMap;

use super::verdicts::CompiledUnit;
use super::version_set::{Version, VersionSet};

#[derive(Default)]
pub struct DispatchPlan<'a> {
    /// By symbol. Any other function stays as it is.
    pub edits: FxHashMap<&'a [u8], Edit<'a>>,
    /// The clones of loop nests that stay, each with the target that its guard is to test for. Any other guard never holds.
    pub guards: FxHashMap<&'a [u8], &'a Target>,
    /// Detection must save whatever registers code with these features takes its arguments in.
    pub baseline: FeatureSet,
    /// The functions that have a stub and their comdat groups, by each name that no other definition can take.
    dispatched: FxHashMap<&'a [u8], (&'a VersionSet, &'a [u8])>,
}

#[derive(Debug)]
pub enum Edit<'a> {
    Stub(Vec<Choice<'a>>),
    /// Its calls may go direct. A clone must also need no more alignment of its data than the default does.
    Keep {
        calls: CallSite<'a>,
        is_clone: bool,
    },
    /// With a `stand_in`, its symbol lives on as another name for that.
    Remove {
        stand_in: Option<&'a [u8]>,
    },
}

/// What is known wherever one function makes a call.
#[derive(Debug)]
pub struct CallSite<'a> {
    cpu: Caller<'a>,
    group: &'a [u8],
}

impl<'a> DispatchPlan<'a> {
    /// The version that a call of `callee` may go straight to.
    pub fn direct_call(&self, from: &CallSite, callee: &[u8]) -> Option<&'a [u8]> {
        // The linker may drop this unit's copy of another comdat group.
        let &(set, _) =
            self.dispatched.get(callee).filter(|(_, group)| group.is_empty() || *group == from.group)?;
        let chosen = settled(&from.cpu, set.live().map(|version| &version.target))?;
        set.live().nth(chosen).map(|version| version.symbol.as_slice())
    }
}

impl CompiledUnit {
    pub fn dispatch_plan(&self) -> DispatchPlan<'_> {
        let mut plan = DispatchPlan::default();
        for (symbol, features) in &self.callers {
            let Some(definition) = self.definitions.get(symbol) else { continue };
            let calls = CallSite { cpu: Caller::with_features(*features), group: &definition.group };
            plan.edits.insert(symbol, Edit::Keep { calls, is_clone: false });
        }
        for set in &self.sets {
            plan.baseline = plan.baseline | set.baseline;
            for version in set.versions[1..].iter().filter(|version| version.symbol != *set.symbol()) {
                let Some(definition) = self.definitions.get(&version.symbol) else { continue };
                // One hand-written body may serve several targets, and stays if any of them does.
                if version.is_live() || set.live().all(|other| other.symbol != version.symbol) {
                    plan.edits.insert(&version.symbol, edit(set, version, &definition.group));
                }
            }
            if set.parent.is_some() {
                plan.edits.insert(set.symbol(), Edit::Remove { stand_in: None });
                plan.guards.extend(set.live().map(|live| (&live.symbol[..], &live.target)));
            } else if set.has_live() {
                let choices = set.live().map(|live| Choice {
                    target: &live.target,
                    symbol: if live.symbol == *set.symbol() { Choice::BODY } else { &live.symbol },
                });
                plan.edits.insert(set.symbol(), Edit::Stub(choices.collect()));
                let own = &self.definitions[set.symbol()];
                plan.dispatched.extend(own.local_names.iter().map(|name| (&name[..], (set, &own.group[..]))));
            }
        }
        plan
    }
}

fn edit<'a>(set: &'a VersionSet, version: &'a Version, group: &'a [u8]) -> Edit<'a> {
    let is_clone = version.origin == Origin::Compiler;
    if version.is_live() {
        let cpu = match set.versions.iter().filter(|other| other.symbol == version.symbol).count() {
            1 => Caller::version(set.baseline, &version.target, set.live().map(|other| &other.target)),
            _ => Caller::with_features(set.baseline),
        };
        return Edit::Keep { calls: CallSite { cpu, group }, is_clone };
    }
    // Code may name a hand-written version, so the name of one that goes becomes its twin's.
    let stand_in = version.same_as().filter(|_| !is_clone).map(|(twin, _)| {
        // The linker may take a comdat twin from a unit that lacks this name, but never the function itself.
        let twin = set.live().find(|other| group.is_empty() && other.target.spelling() == twin);
        &twin.map_or(set.symbol(), |twin| &twin.symbol)[..]
    });
    Edit::Remove { stand_in }
}
