//! Which of the recorded functions are in the file.
//!
//! Records outlive their code, which a linker may collect, fold, or replace with another definition. A function that
//! keeps a clone is there if its stub is. Stubs are paired with records by name, or else by the sizes of their clones.

use std::collections::BTreeSet;

use primrose_machine::{Binding, Function, Image, Stub};
use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::LoopClones;
use super::{Audit, Finding};
use crate::record::{self, Verdict};

/// How far the size of a clone can move after it is judged, as its jumps and padding do.
pub(super) fn drift(bytes: u64) -> u64 {
    16 + bytes / 16
}

fn bytes_at(image: &Image, entry: u64) -> u64 {
    Function::decode(image, entry).map_or(0, |code| code.bytes())
}

fn name_at(image: &Image, entry: u64) -> String {
    let symbol = image.symbols_at(entry).min_by_key(|symbol| symbol.binding);
    symbol.map_or_else(|| format!("{entry:#x}"), |symbol| String::from_utf8_lossy(symbol.name).into_owned())
}

/// The recorded functions that are there, and then the stubs that have no record.
pub(super) fn survivors(image: &Image, stubs: &[Stub], units: &[record::Unit]) -> Audit {
    let (sources, functions): (Vec<_>, Vec<_>) =
        units.iter().flat_map(|unit| unit.functions.iter().map(|function| (&unit.source, function))).unzip();
    let mut pairing = Pairing { image, functions: &functions, stubs: vec![None; functions.len()] };
    let unnamed = pairing.by_name(stubs);
    let unrecorded = pairing.by_size(unnamed);

    let mut loops = LoopClones::new(image, stubs, &functions);
    let has_local_symbols = image.has_local_symbols();
    let shared =
        functions.iter().zip(&pairing.stubs).filter(|(function, stub)| function.shared && stub.is_some());
    let mut listed: FxHashSet<_> = shared.map(|(function, _)| &function.symbol).collect();
    // One file of a whole build may have the default of an inline function, and another its versions.
    let versioned = functions
        .iter()
        .filter(|function| function.shared && function.lacks_stub && function.keeps_a_clone());
    let versioned: FxHashSet<_> = versioned.map(|function| &function.symbol).collect();
    let (mut present, mut missing) = (Vec::new(), Vec::new());
    for ((&function, source), &stub) in functions.iter().zip(sources).zip(&pairing.stubs) {
        let is_named = || !has_local_symbols || image.symbol_named(function.parent().as_bytes()).is_some();
        let is_alone = function.kept_bytes() == 0 && is_named() && !versioned.contains(&function.symbol);
        let entries: Option<Vec<_>> = if function.loop_line.is_some() && function.keeps_a_clone() {
            let is_new = !function.shared || !listed.contains(&function.symbol);
            let entries = is_new.then(|| loops.take(function)).flatten();
            listed.extend((function.shared && entries.is_some()).then_some(&function.symbol));
            entries
        } else if function.lacks_stub && function.keeps_a_clone() && stub.is_none() {
            let named = |version: &record::Version| image.symbol_named(version.symbol.as_bytes())?.address;
            let is_there = !has_local_symbols || function.kept().any(|version| named(version).is_some());
            (is_there && (!function.shared || listed.insert(&function.symbol))).then(|| {
                let entry =
                    |version: &record::Version| named(version).filter(|_| version.verdict != Verdict::Prune);
                function.versions.iter().map(entry).collect()
            })
        } else {
            (stub.is_some() || is_alone && (!function.shared || listed.insert(&function.symbol)))
                .then(|| function.versions.iter().map(|version| entry_of(image, version, stub)).collect())
        };
        if let Some(entries) = entries {
            let (mut function, source) = (function.clone(), Some(source.clone()));
            // A host may write the record before a function with no clone has any code.
            if let (Some(default), &[Some(entry), ..]) = (function.versions.first_mut(), &entries[..])
                && default.bytes == 0
            {
                default.bytes = bytes_at(image, entry);
            }
            present.push(Finding { function, source, entries, wasted_bytes: 0 });
        } else {
            missing.push(function);
        }
    }
    // The linker keeps one copy of a shared function, so the others are not missed.
    missing.retain(|function| !function.shared || listed.insert(&function.symbol));
    mark_folded(&mut present);
    // The others lead only to stand-ins for versions that no file has, or are our own.
    let is_of_versions =
        |stub: &&Stub| !stub.targets.is_empty() && !name_at(image, stub.entry).starts_with("__primrose_");
    present.extend(unrecorded.into_iter().filter(is_of_versions).map(|stub| without_record(image, stub)));
    Audit { findings: present, dropped: missing.into_iter().cloned().collect() }
}

struct Pairing<'a, 'data> {
    image: &'a Image<'data>,
    functions: &'a [&'a record::Function],
    /// For each function.
    stubs: Vec<Option<&'a Stub>>,
}

impl<'a> Pairing<'a, '_> {
    fn stub_bytes(&self, stub: &Stub) -> u64 {
        stub.targets.iter().map(|&target| bytes_at(self.image, target)).sum()
    }

    fn dispatching(&self) -> impl Iterator<Item = usize> + use<'a> {
        let functions = self.functions;
        (0..functions.len())
            .filter(move |&index| functions[index].keeps_a_clone() && functions[index].loop_line.is_none())
    }

    /// Gives the stubs that are left. One that the linker folded has several names.
    fn by_name(&mut self, stubs: &'a [Stub]) -> Vec<&'a Stub> {
        let mut namesakes = FxHashMap::<_, Vec<_>>::default();
        for index in self.dispatching() {
            namesakes.entry(self.functions[index].symbol.as_bytes()).or_default().push(index);
        }
        let is_left = |stub: &&'a Stub| {
            // A library lists its exported symbols twice.
            let names: BTreeSet<_> =
                self.image.symbols_at(stub.entry).map(|symbol| (symbol.name, symbol.unit)).collect();
            let mut is_left = true;
            for (name, _) in names {
                let Some(records) = namesakes.get_mut(name).filter(|records| !records.is_empty()) else {
                    continue;
                };
                let bytes = if records.len() > 1 { self.stub_bytes(stub) } else { 0 };
                let distance = |&at: &usize| self.functions[records[at]].kept_bytes().abs_diff(bytes);
                let nearest = (0..records.len()).min_by_key(distance).unwrap_or_default();
                (self.stubs[records.remove(nearest)], is_left) = (Some(*stub), false);
            }
            is_left
        };
        stubs.iter().filter(is_left).collect()
    }

    /// Exact sizes go first. A stub may have no record, so a size that is far off is no match.
    fn by_size(&mut self, mut stubs: Vec<&'a Stub>) -> Vec<&'a Stub> {
        let (image, functions) = (self.image, self.functions);
        // Had the name meant this record's code, it would have been paired by now, unless that is a static function
        // whose symbols are gone.
        let is_replaced = |index: usize| {
            let (function, named) = (functions[index], |name: &String| image.symbol_named(name.as_bytes()));
            named(&function.symbol).is_some_and(|symbol| {
                symbol.binding != Binding::Local
                    || function.shared
                    || function.kept().any(|clone| named(&clone.symbol).is_some())
            })
        };
        let candidates =
            self.dispatching().filter(|&index| self.stubs[index].is_none() && !functions[index].lacks_stub);
        let mut pool: BTreeSet<_> = candidates
            .filter(|&index| !(functions[index].shared && is_replaced(index)))
            .map(|index| (functions[index].kept_bytes(), index))
            .collect();
        let mut taken = FxHashSet::default();
        for is_exact in [true, false] {
            stubs.retain(|&stub| {
                let bytes = self.stub_bytes(stub);
                loop {
                    let neighbours = [pool.range((bytes, 0)..).next(), pool.range(..(bytes, 0)).next_back()];
                    let fits = |&&(own, index): &&(u64, usize)| {
                        let is_partly_elsewhere = functions[index].kept().any(|version| version.bytes == 0);
                        own == bytes
                            || !is_exact && (is_partly_elsewhere || own.abs_diff(bytes) <= drift(own))
                    };
                    let fitting = neighbours.into_iter().flatten().filter(fits);
                    let Some(&(own, index)) = fitting.min_by_key(|(own, _)| own.abs_diff(bytes)) else {
                        return true;
                    };
                    pool.remove(&(own, index));
                    if !functions[index].shared || taken.insert(&functions[index].symbol) {
                        // The body of a weak function that was overridden stays, but nothing leads to it.
                        self.stubs[index] = Some(stub).filter(|_| !is_replaced(index));
                        return false;
                    }
                }
            });
        }
        stubs
    }
}

fn entry_of(image: &Image, version: &record::Version, stub: Option<&Stub>) -> Option<u64> {
    let name = version.symbol.as_bytes();
    match (version.verdict, stub) {
        (Verdict::Prune, _) => None,
        (Verdict::Default, Some(stub)) if image.symbol_named(name).is_none() => Some(stub.entry),
        (_, Some(stub)) => {
            let is_named = |&entry: &u64| image.symbols_at(entry).any(|symbol| symbol.name == name);
            let nearest =
                || stub.targets.iter().copied().min_by_key(|&to| bytes_at(image, to).abs_diff(version.bytes));
            stub.targets.iter().copied().chain([stub.entry]).find(is_named).or_else(nearest)
        }
        (_, None) => image.symbol_named(name)?.address,
    }
}

/// A clone that shares its code with another function's has no bytes of its own.
fn mark_folded(findings: &mut [Finding]) {
    let mut owners = FxHashMap::default();
    for (index, finding) in findings.iter_mut().enumerate() {
        for (version, entry) in finding.function.versions.iter_mut().zip(&finding.entries) {
            let Some(entry) = entry.filter(|_| version.verdict == Verdict::Keep && version.bytes > 0) else {
                continue;
            };
            let (owner, symbol) = owners.entry(entry).or_insert_with(|| (index, version.symbol.clone()));
            if *owner != index {
                (version.bytes, version.reason) =
                    (0, format!("{}; the linker folded it into {symbol}", version.reason));
            }
        }
    }
}

fn without_record(image: &Image, stub: &Stub) -> Finding {
    let symbol = name_at(image, stub.entry);
    let version = |entry| {
        let own = name_at(image, entry);
        let (verdict, target, reason) = match own.strip_prefix(&format!("{symbol}.")) {
            _ if entry == stub.entry => (Verdict::Default, "default", ""),
            suffix => (
                Verdict::Keep,
                suffix.unwrap_or(&own),
                "primrose kept it, but its record has been stripped or left out",
            ),
        };
        let (target, reason, bytes) = (target.into(), reason.into(), bytes_at(image, entry));
        record::Version { target, symbol: own, verdict, reason, bytes, ..record::Version::default() }
    };
    let entries = || [stub.entry].into_iter().chain(stub.targets.iter().copied());
    let versions = entries().map(version).collect();
    let function = record::Function { symbol, versions, ..record::Function::default() };
    Finding { function, source: None, entries: entries().map(Some).collect(), wasted_bytes: 0 }
}
