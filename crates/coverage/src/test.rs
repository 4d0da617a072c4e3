//! The runs of one named test. A suite may have thousands, so each one's facts are read again when they are wanted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::facts::Facts;
use crate::run_file::RunFile;
use crate::{Data, Fault, Problem, UnitId};

#[derive(Default)]
pub struct Test {
    pub(crate) files: Vec<PathBuf>,
}

/// What one test did.
#[derive(Default)]
pub struct TestFacts {
    /// Those that it ran something of.
    pub(crate) units: BTreeMap<UnitId, Facts>,
}

impl Test {
    /// Fails only if a file has changed or gone since `data` was read.
    pub fn read(&self, data: &Data) -> Result<TestFacts, Problem> {
        let mut facts = TestFacts::default();
        for path in &self.files {
            facts.add(path, data).map_err(|fault| Problem { path: path.clone(), fault })?;
        }
        facts.units.retain(|_, facts| !facts.is_empty());
        Ok(facts)
    }
}

impl TestFacts {
    fn add(&mut self, path: &Path, data: &Data) -> Result<(), Fault> {
        let mut run = RunFile::open(path)?;
        for (id, offset) in run.units()? {
            let Some(unit) = data.units.get(&id) else { continue };
            run.add_to(
                offset,
                self.units.entry(id).or_insert_with(|| Facts::new(unit.facts.layout.clone())),
            )?;
        }
        Ok(())
    }
}
