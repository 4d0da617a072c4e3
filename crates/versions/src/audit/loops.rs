//! Finds the clones of loops. They have no stub: a test within their parent calls them, and the compiler gives that any form.

use std::collections::BTreeSet;

use primrose_machine::{Function, Image, Stub};
use rustc_hash::{FxHashMap, FxHashSet};

use super::survivors::drift;
use crate::benefit::MEANS;
use crate::record::{self, Verdict};

/// The code that could be a loop's clone. Each piece is taken once.
pub(super) enum LoopClones<'data> {
    /// Static functions can share a name.
    Named(FxHashMap<&'data [u8], Vec<u64>>),
    /// In a stripped file: the size and entry of each function that no stub leads to. Those that use optional instructions
    /// come first, and then the others.
    Sized([BTreeSet<(u64, u64)>; 2]),
    /// Neither symbols nor unwind entries say where functions are.
    Unknown,
}

impl<'data> LoopClones<'data> {
    pub fn new(image: &Image<'data>, stubs: &[Stub], functions: &[&record::Function]) -> Self {
        let loops = functions.iter().filter(|function| function.loop_line.is_some());
        let clones: Vec<_> = loops.flat_map(|function| function.kept()).collect();
        let Some(largest) = clones.iter().map(|clone| clone.bytes).max() else { return Self::Unknown };
        if image.has_local_symbols() {
            let mut named: FxHashMap<_, Vec<_>> = FxHashMap::default();
            let wanted: FxHashSet<_> = clones.iter().map(|clone| clone.symbol.as_bytes()).collect();
            for symbol in image.symbols().iter().rev().filter(|symbol| wanted.contains(symbol.name)) {
                named.entry(symbol.name).or_default().extend(symbol.address);
            }
            return Self::Named(named);
        }
        let versions = stubs.iter().flat_map(|stub| stub.targets.iter().chain([&stub.entry]));
        let versions: FxHashSet<_> = versions.copied().collect();
        let mut ranges = image.unwound_ranges().peekable();
        if ranges.peek().is_none() {
            return Self::Unknown;
        }
        let small = ranges.filter(|range| range.end - range.start <= largest.saturating_add(drift(largest)));
        let entries = small.map(|range| range.start).filter(|entry| !versions.contains(entry));
        let mut sized = [BTreeSet::new(), BTreeSet::new()];
        for (entry, facts) in
            entries.filter_map(|entry| Some((entry, Function::decode(image, entry).ok()?.facts())))
        {
            sized[usize::from(facts.features.is_empty())].insert((facts.bytes, entry));
        }
        Self::Sized(sized)
    }

    /// Where each version of a loop is. `None` if its clones are not in the file.
    pub fn take(&mut self, function: &record::Function) -> Option<Vec<Option<u64>>> {
        let entry = |version: &record::Version| match self {
            _ if version.verdict != Verdict::Keep => None,
            Self::Named(named) => named.get_mut(version.symbol.as_bytes())?.pop(),
            Self::Sized(sized) => {
                let (bytes, drift) = (version.bytes, drift(version.bytes));
                // At a raised level a clone can gain by unrolling alone, and its reason then names no means.
                let kinds = if version.reason.contains(MEANS) { 1 } else { 2 };
                sized[..kinds].iter_mut().find_map(|sized| {
                    let near = sized
                        .range((bytes.saturating_sub(drift), 0)..=(bytes.saturating_add(drift), u64::MAX));
                    let nearest = *near.min_by_key(|(own, _)| own.abs_diff(bytes))?;
                    sized.take(&nearest).map(|(_, entry)| entry)
                })
            }
            Self::Unknown => None,
        };
        let entries: Vec<_> = function.versions.iter().map(entry).collect();
        (matches!(self, Self::Unknown) || entries.iter().any(Option::is_some)).then_some(entries)
    }
}
