//! Finds the versions in a file. Those that primrose did not build are judged as a build would.
//!
//! Compilers name a version after its function and its target, so the symbols show most version sets. The resolvers show
//! the rest, which is all of them in a stripped file.

mod loops;
mod resolvers;
mod survivors;
mod symbols;

use primrose_machine::{Function, Image};
use rustc_hash::FxHashSet;

use crate::classes::{Judgement, Reason, VersionSet, judge};
use crate::record::{self, Verdict};

pub struct Audit {
    /// The recorded functions first.
    pub findings: Vec<Finding>,
    /// The recorded functions that the linker left out, or replaced with another definition.
    pub dropped: Vec<record::Function>,
}

pub struct Finding {
    pub function: record::Function,
    /// Its source file, if a build recorded the function. It is empty in a stripped file.
    pub source: Option<String>,
    /// Where each version's code is.
    pub entries: Vec<Option<u64>>,
    /// What pruning would save: the clones, and the resolver if none is left.
    pub wasted_bytes: u64,
}

/// A function with versions.
struct Found {
    symbol: String,
    shared: bool,
    resolver: Option<u64>,
    set: VersionSet,
}

/// Every function with versions that is in the file, which has these records.
pub fn audit(image: &Image, recorded: &[record::Unit]) -> Audit {
    let stubs = image.stubs();
    let mut audit = survivors::survivors(image, &stubs, recorded);
    let entries = audit.findings.iter().flat_map(|finding| finding.entries.iter().flatten().copied());
    let ours = entries.chain(stubs.iter().map(|stub| stub.entry)).collect();
    audit.findings.extend(judge_others(image, &ours, recorded));
    audit
}

/// Judges the functions that primrose has not already pruned. `ours` has the addresses of its code.
fn judge_others(image: &Image, ours: &FxHashSet<u64>, recorded: &[record::Unit]) -> Vec<Finding> {
    let known: FxHashSet<&str> =
        recorded.iter().flat_map(|unit| &unit.functions).map(|found| &*found.symbol).collect();
    let mut found = symbols::version_sets(image);
    let is_ours = |found: &Found| {
        found.set.candidates.iter().filter_map(|own| own.entry).any(|own| ours.contains(&own))
    };
    found.retain(|found| found.resolver.is_some() || !(known.contains(&*found.symbol) || is_ours(found)));
    let named: FxHashSet<u64> = found.iter().filter_map(|found| found.resolver).collect();
    let unnamed = image.resolvers().into_iter().filter(|resolver| !named.contains(resolver));
    found.extend(unnamed.filter_map(|resolver| resolvers::version_set(image, resolver)));

    let (heads, sets): (Vec<_>, Vec<_>) =
        found.into_iter().map(|found| ((found.symbol, found.shared, found.resolver), found.set)).unzip();
    let judged = judge(image, &sets).into_iter().zip(heads).zip(&sets);
    let findings = judged.map(|((judged, (symbol, shared, resolver)), set)| {
        let versions = set.candidates.iter().zip(judged);
        let versions = versions.map(|(found, Judgement { verdict, reason, bytes })| record::Version {
            target: found.target.clone(),
            symbol: found.symbol.clone(),
            verdict,
            same_as: reason.as_ref().and_then(Reason::same_as),
            reason: reason.map(|reason| reason.to_string()).unwrap_or_default(),
            bytes,
            ..record::Version::default()
        });
        let versions: Vec<_> = versions.collect();
        let pruned = versions.iter().filter(|version| version.verdict == Verdict::Prune);
        let resolver = resolver.filter(|_| versions.iter().all(|version| version.verdict != Verdict::Keep));
        let resolver = resolver.and_then(|resolver| Function::decode(image, resolver).ok());
        Finding {
            wasted_bytes: pruned.map(|version| version.bytes).sum::<u64>()
                + resolver.map_or(0, |code| code.bytes()),
            source: None,
            entries: set.candidates.iter().map(|candidate| candidate.entry).collect(),
            function: record::Function { symbol, shared, versions, ..record::Function::default() },
        }
    });
    findings.collect()
}
