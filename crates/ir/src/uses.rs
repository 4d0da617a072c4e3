//! Use lists.

use crate::graph::Adjacency;
use crate::{Block, Function, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum User {
    Inst(Value),
    Terminator(Block),
}

/// The users of each value, by block and then in order of execution, once for each operand that it fills.
pub type Uses = Adjacency<Value, User>;

impl Uses {
    pub fn new(function: &Function) -> Self {
        let by_inst =
            |&inst: &Value| function[inst].op.operands().into_iter().zip(std::iter::repeat(User::Inst(inst)));
        let uses = (0..function.blocks.len() as u32).map(Block::from_u32).flat_map(|block| {
            let last = function[block].terminator.operand().map(|operand| (operand, User::Terminator(block)));
            function[block].insts.iter().flat_map(by_inst).chain(last)
        });
        Self::from_pairs(function.values.len(), uses)
    }
}
