//! Use lists: for each value, what reads it. Two passes over the function fill one flat array.

use crate::{Block, EntityRef, Function, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum User {
    Inst(Value),
    Terminator(Block),
}

#[derive(Clone, Debug)]
pub struct Uses {
    starts: Vec<u32>,
    users: Vec<User>,
}

impl Uses {
    pub fn new(function: &Function) -> Self {
        // Each count sits two slots up, so that filling leaves every start in its own slot.
        let mut starts = vec![0u32; function.values.len() + 2];
        for_each_use(function, |value, _| starts[value.index() + 2] += 1);
        for slot in 1..starts.len() {
            starts[slot] += starts[slot - 1];
        }
        let mut users = vec![User::Terminator(function.entry()); starts[starts.len() - 1] as usize];
        for_each_use(function, |value, user| {
            let next = &mut starts[value.index() + 1];
            users[*next as usize] = user;
            *next += 1;
        });
        Self { starts, users }
    }

    /// The users of a value, by block and then in order of execution, once for each operand that it fills.
    pub fn of(&self, value: Value) -> &[User] {
        &self.users[self.starts[value.index()] as usize..self.starts[value.index() + 1] as usize]
    }
}

fn for_each_use(function: &Function, mut visit: impl FnMut(Value, User)) {
    for (block, data) in &function.blocks {
        for &inst in &data.insts {
            function[inst].op.operands().into_iter().for_each(|operand| visit(operand, User::Inst(inst)));
        }
        if let Some(operand) = data.terminator.operand() {
            visit(operand, User::Terminator(block));
        }
    }
}
