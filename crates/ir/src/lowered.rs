//! A unit as a host lowered it, with the host's own numbers for its parts.

use crate::{Block, Func, Module, PrimaryMap, Value};

#[derive(Default)]
pub struct Lowered {
    pub module: Module,
    pub origins: PrimaryMap<Func, Origin>,
}

pub struct Origin {
    pub in_system_header: bool,
    pub block_numbers: PrimaryMap<Block, u32>,
    /// The number of each of the host's SSA names, with its value.
    pub names: Vec<(u32, Value)>,
}
