//! Which function of a baseline each present one used to be.
//!
//! Names are tried first, and then code, so that neither a move nor a new name hides a loss.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::BString;
use primrose_coverage::Data;
use primrose_coverage::report::{Function, Instance};
use primrose_ir::names::without_parameters;

use crate::paths::findings::Judged;

/// All that the present builds have, whether it is in scope or not.
pub struct Present<'a> {
    files: BTreeSet<&'a Path>,
    /// The files that define each symbol.
    homes: BTreeMap<&'a BString, BTreeSet<&'a Path>>,
}

impl<'a> Present<'a> {
    pub fn of(data: &'a Data) -> Self {
        let mut present = Self { files: BTreeSet::new(), homes: BTreeMap::new() };
        for unit in data.current_units() {
            present.files.extend(unit.record.sources.iter().map(|source| source.path()));
            for instance in (0..unit.record.functions.len()).map(|index| Instance { unit, index }) {
                present.homes.entry(&instance.record().symbol).or_default().insert(instance.file());
            }
        }
        present
    }

    pub fn has_file(&self, file: &Path) -> bool {
        self.files.contains(file)
    }

    pub fn has_symbol(&self, symbol: &BString) -> bool {
        self.homes.contains_key(symbol)
    }

    /// Whether an earlier function is still in its file, under its name.
    pub fn has(&self, old: Instance) -> bool {
        self.homes
            .get(&old.record().symbol)
            .into_iter()
            .flatten()
            .any(|new| self.is_same_file(old.file(), new))
    }

    /// The baseline may be of another checkout.
    fn is_same_file(&self, old: &Path, new: &Path) -> bool {
        old == new || !self.has_file(old) && old.file_name() == new.file_name()
    }
}

pub struct Pairs<'o> {
    /// For each present function.
    pub earlier: Vec<Option<&'o Function<'o>>>,
    pub left_over: Vec<&'o Function<'o>>,
}

impl<'o> Pairs<'o> {
    pub fn new(earlier: &'o [Function<'o>], functions: &[Judged], present: &Present) -> Self {
        let mut pairs = Self { earlier: vec![None; functions.len()], left_over: earlier.iter().collect() };
        let symbol = |function: &Function| function.record().symbol.clone();
        let same_file = |old: &Function, new: &Function| present.is_same_file(old.file(), new.file());
        let has_left = |old: &Function| !present.has(old.instances[0]);
        let is_successor = |old: &Function, new: &Function| has_left(old) && same_file(old, new);
        pairs.join(functions, symbol, |old, new| old.file() == new.file() && has_same_code(old, new));
        pairs.join(functions, symbol, |old, new| old.file() == new.file());
        pairs.join(functions, symbol, |old, new| same_file(old, new) && has_same_code(old, new));
        pairs.join(functions, symbol, same_file);
        pairs.join(functions, symbol, |old, _| has_left(old));
        let shape = |function: &Function| function.instances[0].shape();
        pairs.join(functions, shape, |old, new| is_successor(old, new) && has_same_code(old, new));
        pairs.join(
            functions,
            |function| without_parameters(&function.record().name).to_owned(),
            is_successor,
        );
        // Renaming its callees or its variables too leaves a function only its graph, which must then be distinctive.
        pairs.join(functions, shape, |old, new| is_successor(old, new) && branch_count(old) > 1);
        pairs
    }

    /// Pairs those that are still single, have one key and are alike. The most alike file name wins, and then the first.
    fn join<K: Ord>(
        &mut self,
        functions: &[Judged],
        key: impl Fn(&Function) -> K,
        are_alike: impl Fn(&Function, &Function) -> bool,
    ) {
        let mut single = BTreeMap::<_, Vec<_>>::new();
        self.left_over.drain(..).for_each(|old| single.entry(key(old)).or_default().push(old));
        for (new, partner) in functions.iter().zip(&mut self.earlier).filter(|(_, partner)| partner.is_none())
        {
            let Some(candidates) = single.get_mut(&key(new)) else { continue };
            let shared = |old: &Path| {
                old.iter().rev().zip(new.file().iter().rev()).take_while(|(one, other)| one == other).count()
            };
            let alike = (0..candidates.len()).rev().filter(|&at| are_alike(candidates[at], new));
            *partner = alike.max_by_key(|&at| shared(candidates[at].file())).map(|at| candidates.remove(at));
        }
        self.left_over = single.into_values().flatten().collect();
        self.left_over.sort_by_key(|old| (old.file(), old.record().line.number));
    }
}

pub fn has_same_code(old: &Function, new: &Function) -> bool {
    old.instances.iter().any(|old| new.instances.iter().any(|new| old.record().code == new.record().code))
        && old.instances[0].shape() == new.instances[0].shape()
}

fn branch_count(function: &Function) -> usize {
    let flow = &function.model.flow;
    flow.segments()
        .filter(|&segment| flow.exits(segment).iter().filter(|exit| exit.is_normal()).count() > 1)
        .count()
}
