//! LLVM's functions in our IR.

use std::path::Path;

use anyhow::{Result, bail};
use primrose_host::Stage;
use primrose_host::bodies::Bodies;
use primrose_ir::{Func, Origin};

use crate::Clang;
use crate::api::{Module, Value};
use crate::clang::{Compile, Files};

const VERSION: u16 = 1;

/// Gathers the bodies of one unit.
pub struct Exporter {
    pub bodies: Bodies,
}

impl Exporter {
    /// Before any function has been edited.
    pub fn new(_: &Compile, _: Module) -> Self {
        Self { bodies: Bodies::new(&Clang, VERSION) }
    }

    /// A block's number is 1 more than its place in the function. 0 is an empty block before the first.
    pub fn add(&mut self, _function: Value, _: &mut Files) {}
}

pub fn survey(_: &Compile, _: Stage, _: &Path) -> Result<()> {
    bail!("ranges need GCC; name `gcc` or `g++` instead")
}

pub fn lower(_: u16, _: &mut &[u8], _: &mut primrose_ir::Module) -> Result<(Func, Origin)> {
    bail!("proofs need GCC")
}
