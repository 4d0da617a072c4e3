//! `--whole` with GCC. The supervisor runs the compiler proper once for each target, and the analysis process of each
//! run hands it a [`Build`]. It then writes the merged assembly where the driver expects the unit's.

mod options;
mod sections;
pub mod supervisor;

use std::path::PathBuf;

use anyhow::{Context, Result};
use primrose_versions::target::Feature;
use primrose_whole::{Build, Declaration};

use crate::features::Switches;
use crate::unit::Unit;

pub struct Service {
    file: PathBuf,
    features: Vec<String>,
    declarations: Vec<Declaration>,
}

impl Service {
    pub fn new(file: PathBuf) -> Self {
        Self { file, features: Vec::new(), declarations: Vec::new() }
    }

    pub fn declare(
        &mut self,
        unit: &Unit,
        switches: &Switches,
        declarations: Vec<Declaration>,
    ) -> Result<()> {
        let architecture = unit.target_architecture().context("there are no targets for this machine")?;
        self.features = switches.baseline(architecture).iter().map(Feature::name).map(Into::into).collect();
        self.declarations = declarations;
        Ok(())
    }

    pub fn finish(self, unit: &Unit, assembly: &[u8]) -> Result<()> {
        let (text, local_functions) = sections::separated(assembly);
        let object = unit.assemble(&text)?.into();
        let build =
            Build { object, local_functions, declarations: self.declarations, features: self.features };
        std::fs::write(&self.file, postcard::to_stdvec(&build)?).context("cannot hold a build in memory")
    }
}
