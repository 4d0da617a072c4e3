//! The verdicts on a unit's machine code, and their record.

use bstr::BString;
use primrose_base::contain;
use primrose_ir::Signature;
use primrose_machine::{Function, Image};
use primrose_versions::classes::{self, Candidate, Judgement, Origin};
use primrose_versions::float::Hazard;
use primrose_versions::record::{self, Verdict};
use primrose_versions::target::FeatureSet;
use rustc_hash::FxHashMap;

use super::facts::Definition;
use super::reason::{Hint, Reason};
use super::version_set::{Stage, State, Version, VersionSet};
use crate::diagnostics::Diagnostics;

/// A unit whose versions have all been compiled or stopped.
pub struct CompiledUnit {
    pub(super) sets: Vec<VersionSet>,
    /// Other functions, each with the features that the CPU is sure to have there.
    pub(super) callers: Vec<(BString, FeatureSet)>,
    pub(super) definitions: FxHashMap<BString, Definition>,
    pub(super) hint: Option<Hint>,
}

impl CompiledUnit {
    /// Rejects the live clones that `applies` holds for.
    pub fn reject_if(&mut self, reason: Reason, applies: impl Fn(&Version) -> bool) {
        self.sets.iter_mut().for_each(|set| set.reject_if(&reason, &applies));
    }

    /// Those that the compiler made, live or not.
    pub fn clones_mut(&mut self) -> impl Iterator<Item = &mut Version> {
        self.sets.iter_mut().flat_map(VersionSet::clones_mut)
    }

    /// The versions whose code [`Self::judge`] must have, for a host that can compile some functions alone.
    pub fn contenders(&self) -> impl Iterator<Item = &BString> {
        let contested = self.sets.iter().filter(|set| set.has_live());
        contested.flat_map(|set| set.live().map(|version| &version.symbol).chain([set.symbol()]))
    }

    /// Gives each version its verdict, from an object file with the unit's code. If that fails, no clone stays.
    pub fn judge(&mut self, object: &[u8], notes: &mut Diagnostics) {
        if let Err(error) = contain(|| Ok(Image::parse(object).map(|image| self.judge_image(&image))?)) {
            self.sets.iter_mut().for_each(|set| set.abandon(&format!("{error:#}"), notes));
        }
    }

    fn judge_image(&mut self, image: &Image) {
        // A hand-written version in another file still competes with those here.
        let competes = |version: &&mut Version| {
            self.definitions.contains_key(&version.symbol)
                || version.origin == Origin::HandWritten && !version.target.is_default()
        };
        let to_judge = |set: &mut VersionSet| {
            if matches!(&set.stage, Stage::Cloned(reference) if reference.must_not_fuse()) {
                set.reject_if(&Hazard::Fusion.into(), |clone| fuses(image, clone));
            }
            let is_raised = set.is_raised;
            // Of two with one priority, dispatch picks the first, and the judge takes the last for the better.
            let versions = set.versions.iter_mut().rev().filter(competes);
            let (candidates, targets) = versions
                .map(|version| (candidate(image, version, is_raised), version.target.clone()))
                .unzip();
            classes::VersionSet::by_targets(candidates, targets)
        };
        let judged = classes::judge(image, &self.sets.iter_mut().map(to_judge).collect::<Vec<_>>());
        let versions = self.sets.iter_mut().flat_map(|set| set.versions.iter_mut().rev().filter(competes));
        for (version, Judgement { verdict, reason, bytes }) in versions.zip(judged.into_iter().flatten()) {
            version.bytes = bytes;
            version.state = match &version.state {
                State::Rejected(_) => continue,
                State::Wanted(wanted) if verdict == Verdict::Keep => {
                    State::Judged(verdict, Some(wanted.clone()))
                }
                _ => State::Judged(verdict, reason.map(Reason::Code)),
            };
        }
    }

    /// `source` is the name of the main source file.
    pub fn record(&self, source: String) -> record::Unit {
        let function = |set: &VersionSet| record::Function {
            symbol: set.symbol().to_string(),
            shared: !self.definitions[set.symbol()].group.is_empty(),
            loop_line: set.parent.map(|_| set.line),
            lacks_stub: false,
            skipped: if let Stage::Skipped(reason) = &set.stage { Some(reason.to_string()) } else { None },
            fingerprint: set.fingerprint,
            versions: set.versions.iter().map(|version| self.record_version(version)).collect(),
        };
        let hint = self.hint.filter(|_| !self.sets.iter().any(VersionSet::has_live));
        let functions = self.sets.iter().map(function).collect();
        record::Unit { source, hint: hint.map(|hint| hint.to_string()), functions, ..record::Unit::default() }
    }

    fn record_version(&self, version: &Version) -> record::Version {
        let (verdict, reason) = match &version.state {
            _ if version.origin == Origin::HandWritten && !self.definitions.contains_key(&version.symbol) => {
                (Verdict::Keep, Some(&Reason::DefinedElsewhere))
            }
            State::Rejected(reason) => (Verdict::Prune, Some(reason)),
            State::Judged(verdict, reason) => (*verdict, reason.as_ref()),
            _ if version.target.is_default() => (Verdict::Default, None),
            _ => (Verdict::Keep, None),
        };
        record::Version {
            target: version.target.spelling().to_owned(),
            symbol: version.symbol.to_string(),
            verdict,
            basis: reason.map(Reason::basis).unwrap_or_default(),
            same_as: version.same_as(),
            reason: reason.map(Reason::to_string).unwrap_or_default(),
            bytes: version.bytes,
            signature: version.signature.map(|Signature { blocks, edges, instructions, hash }| {
                format!("{blocks} blocks, {edges} edges, {instructions} operations, shape {hash:016x}")
            }),
        }
    }
}

fn candidate(image: &Image, version: &Version, is_raised: bool) -> Candidate {
    Candidate {
        symbol: version.symbol.to_string(),
        target: version.target.spelling().to_owned(),
        entry: entry(image, version),
        origin: if matches!(version.state, State::Wanted(_)) { Origin::Proven } else { version.origin },
        is_raised,
        is_origin_presumed: false,
        is_rejected: !version.is_live(),
    }
}

fn entry(image: &Image, version: &Version) -> Option<u64> {
    image.symbol_named(&version.symbol)?.address
}

fn fuses(image: &Image, version: &Version) -> bool {
    let code = entry(image, version).and_then(|entry| Function::decode(image, entry).ok());
    code.is_some_and(|code| code.facts().fused > 0)
}
