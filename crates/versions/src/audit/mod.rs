//! Finds the versions in a file that primrose did not build, and judges them as a build would.
//!
//! Compilers name a version after its function and its target, so the symbols show most families. The resolvers show
//! the rest, which is all of them in a stripped file.

mod resolvers;
mod symbols;

use primrose_machine::{Function, Image};
use rustc_hash::FxHashSet;

use crate::classes::{Lineup, judge_lineups};
use crate::record::{self, Verdict};
use crate::target::Architecture;

pub struct Finding {
    pub function: record::Function,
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
    lineup: Lineup,
}

/// Judges every function with versions, except those of the `recorded` units, which primrose has already pruned.
pub fn audit(image: &Image, recorded: &[record::Unit]) -> Vec<Finding> {
    let architecture = match image.architecture() {
        primrose_machine::Architecture::X86_64 => Architecture::X86_64,
        primrose_machine::Architecture::AArch64 => Architecture::AArch64,
    };
    let known: FxHashSet<&str> =
        recorded.iter().flat_map(|unit| &unit.functions).map(|found| &*found.symbol).collect();
    let mut found = symbols::families(image, architecture);
    found.retain(|family| family.resolver.is_some() || !known.contains(&*family.symbol));
    let named: FxHashSet<u64> = found.iter().filter_map(|family| family.resolver).collect();
    let unnamed = image.resolvers().into_iter().filter(|resolver| !named.contains(resolver));
    found.extend(unnamed.filter_map(|resolver| resolvers::family(image, architecture, resolver)));

    let (heads, lineups): (Vec<_>, Vec<_>) =
        found.into_iter().map(|found| ((found.symbol, found.shared, found.resolver), found.lineup)).unzip();
    let judged = judge_lineups(image, &lineups).into_iter().zip(heads).zip(&lineups);
    let findings = judged.map(|((versions, (symbol, shared, resolver)), lineup)| {
        let pruned = versions.iter().filter(|version| version.verdict == Verdict::Prune);
        let resolver = resolver.filter(|_| versions.iter().all(|version| version.verdict != Verdict::Keep));
        let resolver = resolver.and_then(|resolver| Function::decode(image, resolver).ok());
        Finding {
            wasted_bytes: pruned.map(|version| version.bytes).sum::<u64>()
                + resolver.map_or(0, |code| code.bytes()),
            entries: lineup.candidates.iter().map(|candidate| candidate.entry).collect(),
            function: record::Function { symbol, shared, skipped: None, fingerprint: None, versions },
        }
    });
    findings.collect()
}
