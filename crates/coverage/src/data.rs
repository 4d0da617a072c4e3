//! Reading and merging data folders. Facts only ever add up, so neither the order nor a repeat matters.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::BString;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::editions::Editions;
use crate::folder::{self, RUN_EXTENSION, UNIT_EXTENSION};
use crate::run_file::{self, RunFile};
use crate::{Fault, Test, Unit, UnitId};

/// A file that was left out, wholly or in part, and left untouched.
#[derive(Debug)]
pub struct Problem {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Default)]
pub struct Data {
    pub units: BTreeMap<UnitId, Unit>,
    pub problems: Vec<Problem>,
    /// The tests that `PRIMROSE_TEST` named. The units have their facts too.
    pub tests: BTreeMap<BString, Test>,
    /// The run files that are ours and whole.
    runs: Vec<PathBuf>,
    /// For each of them, the units of the program or library that ran.
    pub(crate) programs: Vec<Vec<UnitId>>,
    /// The units whose main file has been deleted.
    pub(crate) deleted_units: Vec<Unit>,
    /// Those files, and other deleted ones that only replaced builds have.
    pub deleted: BTreeSet<PathBuf>,
}

impl Data {
    /// Reads the folders and those within them. Only a folder that is not there is an error.
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let mut data = Self::default();
        let mut files = Vec::new();
        for folder in folders {
            folder::refuse_planted_links(folder)
                .and_then(|()| folder.read_dir())
                .with_context(|| format!("cannot read coverage data from {}", folder.display()))?;
            for entry in WalkDir::new(folder).sort_by_file_name() {
                match entry {
                    Ok(entry) => files.extend((!entry.file_type().is_dir()).then(|| entry.into_path())),
                    Err(error) => {
                        let path = error.path().unwrap_or(folder).to_owned();
                        data.problems.push(Problem { path, fault: io::Error::from(error).into() });
                    }
                }
            }
        }
        let named =
            |extension| files.iter().filter(move |path| path.extension() == Some(OsStr::new(extension)));
        let units: Vec<_> = Vec::from_iter(named(UNIT_EXTENSION))
            .into_par_iter()
            .map(|path| (path, Unit::read(path)))
            .collect();
        for (path, unit) in units {
            let fault = unit.map(|unit| data.add_unit(unit)).err();
            data.problems.extend(fault.map(|fault| Problem { path: path.clone(), fault }));
        }
        for path in named(RUN_EXTENSION) {
            let fault = data.add_run(path).err();
            data.problems.extend(fault.map(|fault| Problem { path: path.clone(), fault }));
        }
        Ok(data)
    }

    fn add_unit(&mut self, unit: Unit) {
        match self.units.entry(unit.file.id()) {
            Entry::Vacant(entry) => drop(entry.insert(unit)),
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                known.file.set_time(known.file.time().max(unit.file.time()));
                known.paths.extend(unit.paths);
            }
        }
    }

    fn add_run(&mut self, path: &Path) -> Result<(), Fault> {
        let mut run = RunFile::open(path)?;
        let mut unknown = None;
        let units = run.units()?;
        for &(id, offset) in &units {
            match self.units.get_mut(&id) {
                Some(unit) => run.add_to(offset, &mut unit.facts)?,
                None => unknown = Some(Fault::UnknownUnit(id)),
            }
        }
        self.runs.push(path.to_owned());
        let test = run.test()?;
        // A test's merged file has the units of all the programs that it ran.
        if test.is_none() || !run.is_merged() {
            self.programs.push(units.into_iter().map(|(id, _)| id).collect());
        }
        test.into_iter().for_each(|name| self.tests.entry(name).or_default().files.push(path.to_owned()));
        unknown.map_or(Ok(()), Err)
    }

    /// Adds all this to `folder`, in files with no spare room that are named by their content.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let loaded: BTreeSet<_> = self.programs.iter().flatten().collect();
        let write_test = |(name, test): (&BString, &Test)| -> io::Result<()> {
            let facts = test.read(self).map_err(|problem| {
                io::Error::other(format!("{}: {}", problem.path.display(), problem.fault))
            })?;
            run_file::store(
                folder,
                Some(name),
                &Vec::from_iter(facts.units.iter().map(|(&id, facts)| (id, facts))),
            )
        };
        let write_unit = |(&id, unit): (&UnitId, &Unit)| -> io::Result<()> {
            let there = Unit::read(&folder.join(format!("{id}.{UNIT_EXTENSION}")));
            let is_wanted = match there {
                Ok(there) => there.file.time() < unit.file.time(),
                Err(fault) => matches!(fault, Fault::Unreadable(_)),
            };
            if is_wanted {
                folder::store_unit(folder, &unit.file)?;
            }
            // A damaged run file may have given some facts before its fault.
            if loaded.contains(&id) || !unit.facts.is_empty() {
                run_file::store(folder, None, &[(id, &unit.facts)])?;
            }
            Ok(())
        };
        self.units
            .iter()
            .try_for_each(write_unit)
            .and_then(|()| self.tests.par_iter().try_for_each(write_test))
            .with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// The builds that no later one has replaced.
    pub fn current_units(&self) -> impl Iterator<Item = &Unit> {
        let editions = Editions::new(self.units.values());
        self.units.values().filter(move |unit| !editions.is_replaced(unit))
    }

    /// Deletes what runs recorded, and the units of replaced builds and deleted files.
    pub fn reset(&self) -> Result<()> {
        let editions = Editions::new(self.units.values());
        let replaced =
            self.units.values().filter(|unit| editions.is_replaced(unit)).chain(&self.deleted_units);
        for path in self.runs.iter().chain(replaced.flat_map(|unit| &unit.paths)) {
            match std::fs::remove_file(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => result.with_context(|| format!("cannot delete {}", path.display()))?,
            }
        }
        Ok(())
    }
}
