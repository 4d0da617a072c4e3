//! What we know about one function's versions, as it builds up.

use std::ops::Range;

use bstr::BString;
use primrose_ir::Signature;
use primrose_versions::classes::Origin;
use primrose_versions::record::{self, Verdict};
use primrose_versions::target::{Architecture, FeatureSet, Target};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use primrose_planner::diagnostics::Location;

/// A function that is in the assembly, as `plugin/emitted.cc` describes it.
#[derive(Debug, Deserialize)]
pub struct Emitted {
    pub span: Range<usize>,
    /// Its comdat group, or empty.
    pub group: BString,
    /// Those of its names, aliases included, that are sure to mean this definition.
    pub local_names: Vec<BString>,
    /// Whether its flags ask that a return address be signed before it is stored.
    pub signs_return_addresses: bool,
}

pub struct Family {
    /// The function's own, which is also the default body's.
    pub symbol: BString,
    pub location: Location,
    /// What the default body may use.
    pub baseline: FeatureSet,
    /// Why it was not cloned at all.
    pub skipped: Option<String>,
    pub fingerprint: Option<u64>,
    /// The default first.
    pub versions: Vec<Version>,
}

pub struct Version {
    pub target: Target,
    pub symbol: BString,
    pub origin: Origin,
    /// Why it lost before its machine code was judged. It may have none.
    pub ruled_out: Option<String>,
    /// Why it stays without an estimate of its gain, unless it has a twin.
    pub wanted: Option<String>,
    /// Whether a fused multiply-add in its machine code would break the promise on float bits.
    pub must_not_fuse: bool,
    /// Whether it is right only if its inline assembly uses no assembler macro.
    pub trusts_mnemonics: bool,
    /// A clone has one only if callers were compiled to allow for it.
    pub signature: Option<Signature>,
    /// What its machine code was judged to be.
    pub judged: Option<record::Version>,
}

impl Family {
    pub fn new(
        architecture: Architecture,
        symbol: BString,
        location: Location,
        baseline: FeatureSet,
    ) -> Self {
        let default = Version::new(Target::default_for(architecture), symbol.clone(), Origin::Compiler);
        Self { symbol, location, baseline, skipped: None, fingerprint: None, versions: vec![default] }
    }

    /// The versions besides the default that stay in the program.
    pub fn kept(&self) -> impl Iterator<Item = &Version> {
        self.versions[1..].iter().filter(|version| version.is_kept())
    }

    /// The versions besides the default that the compiler makes, kept or not.
    pub fn clones_mut(&mut self) -> impl Iterator<Item = &mut Version> {
        self.versions[1..].iter_mut().filter(|version| version.origin == Origin::Compiler)
    }

    pub fn rule_out(&mut self, reason: &str) {
        self.clones_mut().for_each(|clone| clone.rule_out(reason));
    }

    pub fn record(&self, emitted: &FxHashMap<BString, Emitted>) -> record::Function {
        let record = |version: &Version| match version.origin {
            Origin::HandWritten if !emitted.contains_key(&version.symbol) => record::Version {
                verdict: Verdict::Keep,
                reason: "hand-written, and defined in another file".to_owned(),
                ..version.record()
            },
            _ => version.record(),
        };
        record::Function {
            symbol: self.symbol.to_string(),
            shared: !emitted[&self.symbol].group.is_empty(),
            skipped: self.skipped.clone(),
            fingerprint: self.fingerprint,
            versions: self.versions.iter().map(record).collect(),
        }
    }
}

impl Version {
    pub fn new(target: Target, symbol: BString, origin: Origin) -> Self {
        Self {
            target,
            symbol,
            origin,
            ruled_out: None,
            wanted: None,
            must_not_fuse: false,
            trusts_mnemonics: false,
            signature: None,
            judged: None,
        }
    }

    /// The first reason stands.
    pub fn rule_out(&mut self, reason: &str) {
        self.ruled_out.get_or_insert_with(|| reason.to_owned());
    }

    /// Without a judgement, as when the unit does not assemble, hand-written versions stay.
    pub fn is_kept(&self) -> bool {
        self.ruled_out.is_none() && self.judged.as_ref().is_none_or(|judged| judged.verdict == Verdict::Keep)
    }

    fn record(&self) -> record::Version {
        let unjudged = || record::Version {
            target: self.target.spelling().to_owned(),
            symbol: self.symbol.to_string(),
            verdict: match self.ruled_out {
                Some(_) => Verdict::Prune,
                None if self.target.is_default() => Verdict::Default,
                None => Verdict::Keep,
            },
            same_as: None,
            reason: self.ruled_out.clone().unwrap_or_default(),
            bytes: 0,
            signature: None,
        };
        let signature = self.signature.map(|Signature { blocks, edges, instructions, hash }| {
            format!("{blocks} blocks, {edges} edges, {instructions} operations, shape {hash:016x}")
        });
        record::Version { signature, ..self.judged.clone().unwrap_or_else(unjudged) }
    }
}
