//! Which missing sources have been deleted.
//!
//! A file is also missing when data is read on another machine, and when a build removes a generated file that it
//! has compiled. So it counts as deleted only where the rest of its project is, and once no current program has it.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::editions::Editions;
use crate::record::Source;
use crate::{Data, Unit, UnitId};

fn symbols(unit: &Unit) -> impl Iterator<Item = &[u8]> {
    unit.record.functions.iter().map(|function| &function.symbol[..])
}

/// The folder that holds the main files that are left, and also `here` if that takes less than the whole disk.
fn project<'a>(present: &[&'a Unit], here: &Path) -> Option<&'a Path> {
    let holds_all = |folder: &&Path| present.iter().all(|unit| unit.main_file().starts_with(folder));
    let sources = present.first()?.main_file().ancestors().skip(1).find(holds_all)?;
    let wider = sources.ancestors().find(|folder| here.starts_with(folder) && folder.parent().is_some());
    Some(wider.unwrap_or(sources))
}

impl Data {
    /// Sets aside the units of deleted files. `here` is a folder of the project, such as the working one.
    pub fn forget_deleted(&mut self, here: &Path) {
        let present: Vec<_> = self.units.values().filter(|unit| unit.main_file().is_file()).collect();
        let Some(project) = project(&present, here) else { return };
        let was_here = |path: &Path| {
            path.ancestors().find(|folder| folder.exists()).is_some_and(|folder| folder.starts_with(project))
        };
        let sources: FxHashSet<_> = self.units.values().flat_map(|unit| &unit.record.sources).collect();
        let missing = sources.into_iter().filter(|source| source.is_missing()).map(Source::path);
        let mut deleted: BTreeSet<_> = missing.filter(|file| was_here(file)).map(Path::to_owned).collect();
        if deleted.is_empty() {
            return;
        }
        let editions = Editions::new(self.units.values());
        let in_use: BTreeSet<_> = (self.programs.iter())
            .filter(|program| self.members(program).any(|unit| deleted.contains(unit.main_file())))
            .filter(|program| !self.is_superseded(program, &present, &editions))
            .flatten()
            .collect();
        let (gone, kept): (Vec<_>, Vec<_>) = self
            .units
            .iter()
            .partition(|(id, unit)| deleted.contains(unit.main_file()) && !in_use.contains(id));
        for (_, unit) in kept.into_iter().filter(|(_, unit)| !editions.is_replaced(unit)) {
            unit.record.sources.iter().for_each(|source| _ = deleted.remove(source.path()));
        }
        let gone: Vec<_> = gone.into_iter().map(|(&id, _)| id).collect();
        self.deleted_units.extend(gone.iter().filter_map(|id| self.units.remove(id)));
        self.deleted = deleted;
    }

    fn members<'a>(&'a self, program: &'a [UnitId]) -> impl Iterator<Item = &'a Unit> {
        program.iter().filter_map(|id| self.units.get(id))
    }

    /// Whether a program with a missing file has been built again since it ran.
    fn is_superseded(&self, program: &[UnitId], present: &[&Unit], editions: &Editions) -> bool {
        let (left, lost): (Vec<_>, Vec<_>) =
            self.members(program).partition(|unit| unit.main_file().is_file());
        if left.is_empty() {
            // Nothing else tells a program whose files were renamed.
            let built = lost.iter().map(|unit| unit.file.time()).max();
            let later = present.iter().filter(|unit| Some(unit.file.time()) > built);
            let defined: FxHashSet<_> = later.flat_map(|unit| symbols(unit)).collect();
            return lost.into_iter().flat_map(symbols).all(|symbol| defined.contains(symbol));
        }
        let is_relinked = |other: &Vec<UnitId>| {
            let files: FxHashSet<_> = self.members(other).map(Unit::main_file).collect();
            let has = |unit: &&Unit| files.contains(unit.main_file());
            left.iter().all(has) && !lost.iter().all(has)
        };
        left.iter().any(|unit| editions.is_replaced(unit)) || self.programs.iter().any(is_relinked)
    }
}
