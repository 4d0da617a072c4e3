//! Where things are in a unit's part of a program, and of a run file. `runtime/linux/format.h` says the same.

use std::ops::Range;

use primrose_paths::track::Layout;

use crate::Record;

pub const UNIT_HEADER: usize = 64;
pub const AUTOMATON: usize = 24;
/// A unit has whole cache lines, so that no variable of the program shares one with it.
pub const ALIGNMENT: usize = 64;

/// Where one function's facts are.
#[derive(Clone, Debug)]
pub enum Slot {
    Words(Range<usize>),
    Automaton(usize),
}

/// The header, then all the words, then all the automata.
#[derive(Clone, Debug, Default)]
pub struct UnitLayout {
    pub slots: Vec<Slot>,
    pub words: usize,
    pub automata: usize,
}

impl UnitLayout {
    pub fn of(record: &Record) -> Self {
        let mut layout = Self::default();
        for function in &record.functions {
            layout.add(&function.layout);
        }
        layout
    }

    pub fn add(&mut self, function: &Layout) -> Slot {
        let slot = match function {
            Layout::Automaton => {
                self.automata += 1;
                Slot::Automaton(self.automata - 1)
            }
            Layout::Bitsets(bits) => {
                self.words += bits.word_count();
                Slot::Words(self.words - bits.word_count()..self.words)
            }
        };
        self.slots.push(slot.clone());
        slot
    }

    pub fn word_offset(word: usize) -> usize {
        UNIT_HEADER + 8 * word
    }

    pub fn automaton_offset(&self, automaton: usize) -> usize {
        Self::word_offset(self.words) + AUTOMATON * automaton
    }

    pub fn size(&self) -> usize {
        self.automaton_offset(self.automata).next_multiple_of(ALIGNMENT)
    }
}
