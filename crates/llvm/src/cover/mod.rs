use anyhow::{Result, bail};
use primrose_planner::cover::Options;

use crate::clang::Compile;

pub fn compile(_: &Compile, _: &Options) -> Result<()> {
    bail!("Coverage needs GCC; name `gcc` or `g++` instead")
}
