//! Where things are in a unit's part of a program, and of a run file. `runtime/format.h` says the same.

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

/// The little-endian number at `offset`, which the caller knows to be in range.
pub fn read_u32(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(read(bytes, offset))
}

pub fn read<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}

pub fn write(bytes: &mut [u8], offset: usize, value: &[u8]) {
    bytes[offset..offset + value.len()].copy_from_slice(value);
}

/// Checks what both kinds of file begin with: a magic word and a version.
pub fn check_header(bytes: &[u8], magic: &[u8; 8], size: usize, newest: u32) -> Result<(), crate::Fault> {
    if !magic.starts_with(&bytes[..bytes.len().min(magic.len())]) {
        return Err(crate::Fault::Foreign);
    }
    match bytes.get(8..12).map(|version| read_u32(version, 0)) {
        Some(version) if !(1..=newest).contains(&version) => Err(crate::Fault::Version(version)),
        _ if bytes.len() < size => Err(crate::Fault::Truncated),
        _ => Ok(()),
    }
}
