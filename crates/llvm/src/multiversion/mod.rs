use anyhow::{Result, bail};
use primrose_planner::clones::Options;

use crate::clang::Compile;

pub fn compile(_: &Compile, _: &Options) -> Result<()> {
    bail!("Multiversioning needs GCC; name `gcc` or `g++` instead")
}
