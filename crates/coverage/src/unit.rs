//! A translation unit, as a data folder has it.

use std::path::{Path, PathBuf};

use crate::facts::Facts;
use crate::layout::UnitLayout;
use crate::{Fault, Record, UnitFile, folder};

/// One build of one translation unit, and all that its runs did.
pub struct Unit {
    pub file: UnitFile,
    pub record: Record,
    pub(crate) facts: Facts,
    /// Each place where its file was found.
    pub(crate) paths: Vec<PathBuf>,
}

impl Unit {
    pub(crate) fn read(path: &Path) -> Result<Self, Fault> {
        let file = UnitFile::read(folder::open(path)?)?;
        let mut record = file.record()?;
        // A stored name is only as good as the demangler of its build, so it serves where ours cannot read the symbol.
        for function in record.functions.iter_mut().filter(|function| function.symbol.starts_with(b"_Z")) {
            let name = primrose_ir::demangle(&function.symbol.to_string());
            if name != function.symbol {
                function.name = name;
            }
        }
        Ok(Self { facts: Facts::new(UnitLayout::of(&record)), file, record, paths: vec![path.to_owned()] })
    }

    pub fn main_file(&self) -> &Path {
        self.record.sources[0].path()
    }
}
