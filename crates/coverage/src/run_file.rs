//! A run file: a header, each unit's words and roots, and the nodes of all their tries.
//!
//! Programs may be adding to it as we read. A node is complete before anything links to it, and lies after its
//! parent, so reading from front to back sees a whole trie.

use std::cmp::Ordering;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;

use crate::facts::{Facts, TrieNode};
use crate::layout::{UNIT_HEADER, UnitLayout, check_header, read, read_u32, write};
use crate::{FORMAT_VERSION, Fault, UnitId};

const MAGIC: &[u8; 8] = b"PRIMRUN\n";
const UNITS_SIZE: usize = 12;
const CAPACITY: usize = 24;
const USED: usize = 28;
const HEADER: usize = 64;

/// Within a unit's header, after its id.
const UNIT_SIZE: usize = 16;
/// Within an automaton, after its first child.
const CAPPED: usize = 4;
/// Within a node, after its first child.
const SIBLING: usize = 4;
const STEP: usize = 8;
const NODE: usize = 12;

/// How far past the node that it needs a reader goes. Most of the file is a hole.
const READ_AHEAD: usize = 1 << 16;
/// The runtime's offsets have 32 bits.
const LARGEST: usize = 1 << 32;

pub struct RunFile {
    file: File,
    /// The front of the file, as far as it has been read.
    bytes: Vec<u8>,
    nodes_offset: usize,
    capacity: usize,
    /// The nodes in use, when the header was last read.
    used: usize,
    visited: Vec<bool>,
}

impl RunFile {
    pub fn open(file: File) -> Result<Self, Fault> {
        let mut bytes = Vec::new();
        (&file).take(HEADER as u64).read_to_end(&mut bytes)?;
        check_header(&bytes, MAGIC, HEADER)?;
        let nodes_offset = HEADER + read_u32(&bytes, UNITS_SIZE) as usize;
        let capacity = read_u32(&bytes, CAPACITY) as usize;
        let (size, used) = (nodes_offset + NODE * capacity, read_u32(&bytes, USED) as usize);
        match file.metadata()?.len().cmp(&(size as u64)) {
            Ordering::Less => Err(Fault::Truncated),
            Ordering::Equal if size > LARGEST => Err(Fault::TooLarge("4 GiB for a run file")),
            Ordering::Equal => Ok(Self { file, bytes, nodes_offset, capacity, used, visited: Vec::new() }),
            Ordering::Greater => Err(Fault::Damaged),
        }
    }

    /// Each unit's id and offset.
    pub fn units(&mut self) -> Result<Vec<(UnitId, usize)>, Fault> {
        let (mut units, mut offset) = (Vec::new(), HEADER);
        while offset < self.nodes_offset {
            self.read_to(offset + UNIT_HEADER)?;
            let size = read_u32(&self.bytes, offset + UNIT_SIZE) as usize;
            if size < UNIT_HEADER || offset + size > self.nodes_offset {
                return Err(Fault::Damaged);
            }
            units.push((UnitId(u128::from_le_bytes(read(&self.bytes, offset))), offset));
            offset += size;
        }
        Ok(units)
    }

    /// Adds the facts of the unit at `offset` to `facts`.
    pub fn add_to(&mut self, offset: usize, facts: &mut Facts) -> Result<(), Fault> {
        if read_u32(&self.bytes, offset + UNIT_SIZE) as usize != facts.layout.size() {
            return Err(Fault::Damaged);
        }
        self.read_to(offset + facts.layout.size())?;
        for (index, word) in facts.words.iter_mut().enumerate() {
            *word |= u64::from_le_bytes(read(&self.bytes, offset + UnitLayout::word_offset(index)));
        }
        let mut pending = Vec::new();
        for root in 0..facts.layout.automata {
            let automaton = offset + facts.layout.automaton_offset(root);
            facts.capped[root] |= read_u32(&self.bytes, automaton + CAPPED) != 0;
            pending.push((root as TrieNode, read_u32(&self.bytes, automaton)));
        }
        while let Some((parent, number)) = pending.pop() {
            if number != 0 {
                let node = self.visit(number as usize)?;
                let child = facts.child(parent, read_u32(node, STEP));
                pending.extend([(parent, read_u32(node, SIBLING)), (child, read_u32(node, 0))]);
            }
        }
        Ok(())
    }

    fn visit(&mut self, number: usize) -> Result<&[u8], Fault> {
        if number > self.used {
            // A program may have added the node since. If not, the link would have us read the file's hole.
            let mut used = [0; 4];
            self.file.read_exact_at(&mut used, USED as u64)?;
            self.used = u32::from_le_bytes(used) as usize;
        }
        if number > self.used.min(self.capacity) {
            return Err(Fault::Damaged);
        }
        let end = self.nodes_offset + NODE * number;
        self.read_to(end)?;
        self.visited.resize(self.visited.len().max(number), false);
        if std::mem::replace(&mut self.visited[number - 1], true) {
            return Err(Fault::Damaged);
        }
        Ok(&self.bytes[end - NODE..end])
    }

    fn read_to(&mut self, end: usize) -> Result<(), Fault> {
        if let Some(missing @ 1..) = end.checked_sub(self.bytes.len()) {
            (&self.file).take((missing + READ_AHEAD) as u64).read_to_end(&mut self.bytes)?;
        }
        if self.bytes.len() < end { Err(Fault::Truncated) } else { Ok(()) }
    }
}

/// A run file with just these facts, and no spare room. Equal facts give equal bytes.
pub fn encode(id: UnitId, facts: &Facts) -> Vec<u8> {
    let layout = &facts.layout;
    let mut bytes = vec![0; HEADER + layout.size()];
    write(&mut bytes, 0, MAGIC);
    write(&mut bytes, 8, &FORMAT_VERSION.to_le_bytes());
    write(&mut bytes, UNITS_SIZE, &(layout.size() as u32).to_le_bytes());
    write(&mut bytes, HEADER, &id.0.to_le_bytes());
    write(&mut bytes, HEADER + UNIT_SIZE, &(layout.size() as u32).to_le_bytes());
    for (index, word) in facts.words.iter().enumerate() {
        write(&mut bytes, HEADER + UnitLayout::word_offset(index), &word.to_le_bytes());
    }
    let mut pending = Vec::new();
    for (root, &capped) in facts.capped.iter().enumerate() {
        let automaton = HEADER + layout.automaton_offset(root);
        bytes[automaton + CAPPED] = capped.into();
        pending.push((root as TrieNode, automaton));
    }
    let mut count = 0_u32;
    while let Some((parent, mut link)) = pending.pop() {
        for (step, child) in facts.children(parent) {
            count += 1;
            write(&mut bytes, link, &count.to_le_bytes());
            pending.push((child, bytes.len()));
            link = bytes.len() + SIBLING;
            bytes.extend([0, 0, step].map(u32::to_le_bytes).as_flattened());
        }
    }
    write(&mut bytes, CAPACITY, &count.to_le_bytes());
    write(&mut bytes, USED, &count.to_le_bytes());
    bytes
}
