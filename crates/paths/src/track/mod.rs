//! Observing paths at run time: the code to add to a function, and the meaning of what it records.
//!
//! Both methods watch the same [`Steps`]. The automaton follows them in a trie that the runtime grows on
//! demand, so its code is linear in the edges. The bitsets give each path a bit, and suit few paths.

mod automaton;
mod bitset;
mod choice;
mod moves;
mod replay;
mod steps;

use serde::{Deserialize, Serialize};

pub use automaton::plan_automaton;
pub use bitset::{BitLayout, Reductions, plan_bitsets};
pub use choice::{BITSET_LIMIT, Method, choose};
pub use moves::{Move, moves};
pub use replay::{Coverage, Mismatch, Replay};
pub use steps::{Step, Steps};

use crate::Segment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Before anything in the segment.
    Entry(Segment),
    /// On the segment's exit with this index.
    Exit(Segment, usize),
}

/// One of the variables that each activation of the function has. Bitsets need them to have 64 bits.
pub type Register = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Register 0 becomes the automaton's state after this step, which is a start.
    Begin(Step),
    /// Register 0 makes the move in this slot. The last that can come next has slot 0, and so on backwards.
    Advance(usize),
    /// Adds this to the slot of the next `Advance`, which is sure to follow.
    Shift(isize),
    /// Records the bit with this number among the function's words.
    Mark(u32),
    /// Records the register's bits in the function's word with this index, as far as that word wants them.
    Record(Register, u32),
    Assign(Register, u64),
    And(Register, u64),
    Or(Register, u64),
}

/// How to read a function's facts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    Automaton,
    Bitsets(BitLayout),
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// Those at one place are in the order that they run.
    pub actions: Vec<(Place, Action)>,
    pub registers: u32,
    /// For each of the function's words, the bits that it wants.
    pub words: Vec<u64>,
    /// The automaton's.
    pub moves: Vec<Move>,
    pub layout: Layout,
}
