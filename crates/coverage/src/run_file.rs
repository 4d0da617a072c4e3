//! A run file: a header, each unit's words and roots, perhaps a test's name, and the nodes of all the units' tries.
//! The nodes may instead be in a pool, which is a run file with no units in the same folder.
//!
//! A program writes numbers in its own byte order, which the magic word tells.
//!
//! Programs may be adding to it as we read. A node is complete before anything links to it, and lies after its
//! parent, so reading from front to back sees a whole trie.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bstr::BString;
use xxhash_rust::xxh3::xxh3_128;

use crate::dump::Room;
use crate::facts::{Facts, TrieNode};
use crate::folder::{self, RUN_EXTENSION};
use crate::header::{Header, Order, VERSION, write};
use crate::layout::{UNIT_HEADER, UnitLayout};
use crate::{Fault, UnitId};

const HEADER: Header = Header { magic: b"PRIMRUN\n", size: UNITS, newest: WITH_POOL + NAMED };
const UNITS_SIZE: usize = 12;
const MODULE: usize = 16;
const CAPACITY: usize = 24;
const USED: usize = 28;
const POOL: usize = 32;
const EARLIER: usize = 40;
const NAME_SIZE: usize = 44;
const UNITS: usize = 64;

/// The versions.
const WITH_OWN_NODES: u32 = 1;
const WITH_POOL: u32 = 2;
/// Added to either for a file with a test's name.
const NAMED: u32 = 2;
const NAME_ALIGNMENT: usize = 64;

/// Within a unit's header, after its id.
const UNIT_SIZE: usize = 16;
const LIKELY_ROOM: usize = 20;
const ENOUGH_ROOM: usize = 24;
/// Within an automaton, after its first child.
const CAPPED: usize = 4;
/// Within a node, after its first child.
const SIBLING: usize = 4;
const STEP: usize = 8;
const NODE: usize = 12;

/// How far past what it needs a reader goes. Most of a file may be spare room.
const READ_AHEAD: usize = 1 << 16;
/// The runtime's offsets have 32 bits.
const LARGEST: usize = 1 << 32;

/// A file from some offset on, as far as it has been read.
struct Buffer {
    file: File,
    start: usize,
    bytes: Vec<u8>,
    order: Order,
}

impl Buffer {
    fn u32(&self, offset: usize) -> u32 {
        self.order.u32(&self.bytes, offset)
    }

    fn u64(&self, offset: usize) -> u64 {
        self.order.u64(&self.bytes, offset)
    }

    /// Reads until there are `length` bytes.
    fn read_to(&mut self, length: usize) -> Result<(), Fault> {
        if let Some(missing @ 1..) = length.checked_sub(self.bytes.len()) {
            self.file.seek(SeekFrom::Start((self.start + self.bytes.len()) as u64))?;
            (&self.file).take((missing + READ_AHEAD) as u64).read_to_end(&mut self.bytes)?;
        }
        if self.bytes.len() < length { Err(Fault::Truncated) } else { Ok(()) }
    }
}

struct Nodes {
    buffer: Buffer,
    /// The number of nodes before the buffer, which are other programs'.
    earlier: usize,
    capacity: usize,
    /// The nodes in use, when the header was last read.
    used: usize,
    visited: Vec<bool>,
}

impl Nodes {
    /// Gives the node's first child, its next sibling and its step.
    fn visit(&mut self, number: usize) -> Result<[u32; 3], Fault> {
        if number > self.used {
            // A program may have added the node since. If not, the link would have us read the spare room.
            let mut used = [0; 4];
            self.buffer.file.read_exact_at(&mut used, USED as u64)?;
            self.used = self.buffer.order.u32(&used, 0) as usize;
        }
        if number <= self.earlier || number > self.used.min(self.capacity) {
            return Err(Fault::Damaged);
        }
        let count = number - self.earlier;
        self.buffer.read_to(NODE * count)?;
        self.visited.resize(self.visited.len().max(count), false);
        if std::mem::replace(&mut self.visited[count - 1], true) {
            return Err(Fault::Damaged);
        }
        Ok([0, SIBLING, STEP].map(|field| self.buffer.u32(NODE * (count - 1) + field)))
    }
}

pub struct RunFile {
    path: PathBuf,
    front: Buffer,
    name: Range<usize>,
    has_pool: bool,
    nodes_offset: usize,
    /// From the first that is needed on.
    nodes: Option<Nodes>,
}

impl RunFile {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let file = folder::open(path)?;
        let (bytes, order) = HEADER.read_in_any_order(&file)?;
        let version = order.u32(&bytes, VERSION);
        let has_pool = [WITH_POOL, WITH_POOL + NAMED].contains(&version);
        let units_end = UNITS + order.u32(&bytes, UNITS_SIZE) as usize;
        let name_size = if version > NAMED { order.u32(&bytes, NAME_SIZE) as usize } else { 0 };
        let (name, nodes_offset) =
            (units_end..units_end + name_size, units_end + name_size.next_multiple_of(NAME_ALIGNMENT));
        let capacity = order.u32(&bytes, CAPACITY) as usize;
        let size = nodes_offset + NODE * capacity;
        match file.metadata()?.len().cmp(&(size as u64)) {
            Ordering::Less => Err(Fault::Truncated),
            Ordering::Equal if size > LARGEST => Err(Fault::RunTooLarge),
            Ordering::Equal if capacity == 0 || !has_pool => {
                let front = Buffer { file, start: 0, bytes, order };
                Ok(Self { path: path.into(), front, name, has_pool, nodes_offset, nodes: None })
            }
            _ => Err(Fault::Damaged),
        }
    }

    /// The name of the test whose runs these are.
    pub fn test(&mut self) -> Result<Option<BString>, Fault> {
        if self.name.is_empty() {
            return Ok(None);
        }
        self.front.read_to(self.name.end)?;
        Ok(Some(self.front.bytes[self.name.clone()].into()))
    }

    /// Whether [`store`] made it, and not a program.
    pub fn is_merged(&self) -> bool {
        self.front.u64(MODULE) == 0
    }

    /// Each unit's id and offset.
    pub fn units(&mut self) -> Result<Vec<(UnitId, usize)>, Fault> {
        let (mut units, mut offset) = (Vec::new(), UNITS);
        while offset < self.name.start {
            self.front.read_to(offset + UNIT_HEADER)?;
            let size = self.front.u32(offset + UNIT_SIZE) as usize;
            if size < UNIT_HEADER || offset + size > self.name.start {
                return Err(Fault::Damaged);
            }
            units.push((
                UnitId(u128::from(self.front.u64(offset + 8)) << 64 | u128::from(self.front.u64(offset))),
                offset,
            ));
            offset += size;
        }
        Ok(units)
    }

    /// Adds the facts of the unit at `offset` to `facts`.
    pub fn add_to(&mut self, offset: usize, facts: &mut Facts) -> Result<(), Fault> {
        if self.front.u32(offset + UNIT_SIZE) as usize != facts.layout.size() {
            return Err(Fault::Damaged);
        }
        self.front.read_to(offset + facts.layout.size())?;
        for (index, word) in facts.words.iter_mut().enumerate() {
            *word |= self.front.u64(offset + UnitLayout::word_offset(index));
        }
        let [likely, enough] = [LIKELY_ROOM, ENOUGH_ROOM].map(|field| self.front.u32(offset + field));
        facts.room = facts.room.max(Room { likely, enough });
        let mut pending = Vec::new();
        for root in 0..facts.layout.automata {
            let automaton = offset + facts.layout.automaton_offset(root);
            facts.capped[root] |= self.front.u32(automaton + CAPPED) != 0;
            pending.push((root as TrieNode, self.front.u32(automaton)));
        }
        while let Some((parent, number)) = pending.pop() {
            if number != 0 {
                let [first, sibling, step] = self.nodes()?.visit(number as usize)?;
                pending.extend([(parent, sibling), (facts.child(parent, step), first)]);
            }
        }
        Ok(())
    }

    fn nodes(&mut self) -> Result<&mut Nodes, Fault> {
        if self.nodes.is_none() {
            // Every root is read before any node.
            self.front.read_to(self.nodes_offset)?;
            self.nodes = Some(match self.has_pool {
                false => self.own_nodes(0)?,
                true => self.pool()?.own_nodes(self.front.u32(EARLIER) as usize)?,
            });
        }
        Ok(self.nodes.as_mut().expect("they were just opened"))
    }

    fn own_nodes(&self, earlier: usize) -> Result<Nodes, Fault> {
        let start = self.nodes_offset + NODE * earlier;
        let buffer =
            Buffer { file: self.front.file.try_clone()?, start, bytes: Vec::new(), order: self.front.order };
        let capacity = self.front.u32(CAPACITY) as usize;
        Ok(Nodes { buffer, earlier, capacity, used: 0, visited: Vec::new() })
    }

    fn pool(&self) -> Result<Self, Fault> {
        let number = self.front.u64(POOL);
        let name = format!("{number:016x}.{RUN_EXTENSION}");
        let pool = Self::open(&self.path.with_file_name(&name)).ok();
        pool.filter(|pool| pool.front.u64(MODULE) == number).ok_or(Fault::NoPool(name))
    }
}

/// Adds a run file with just these facts, and no spare room. It is named by its content, which equal facts make equal.
pub fn store(folder: &Path, test: Option<&BString>, units: &[(UnitId, &Facts)]) -> std::io::Result<()> {
    let run = encode(test, units);
    folder::store(folder, &format!("{:032x}.{RUN_EXTENSION}", xxh3_128(&run)), &run)
}

fn encode(test: Option<&BString>, units: &[(UnitId, &Facts)]) -> Vec<u8> {
    let mut bytes = HEADER.blank(WITH_OWN_NODES + if test.is_some() { NAMED } else { 0 });
    let mut pending = Vec::new();
    for &(id, facts) in units {
        let (layout, start) = (&facts.layout, bytes.len());
        bytes.resize(start + layout.size(), 0);
        write(&mut bytes, start, &id.0.to_le_bytes());
        write(&mut bytes, start + UNIT_SIZE, &(layout.size() as u32).to_le_bytes());
        write(&mut bytes, start + LIKELY_ROOM, &facts.room.likely.to_le_bytes());
        write(&mut bytes, start + ENOUGH_ROOM, &facts.room.enough.to_le_bytes());
        for (index, word) in facts.words.iter().enumerate() {
            write(&mut bytes, start + UnitLayout::word_offset(index), &word.to_le_bytes());
        }
        for (root, &capped) in facts.capped.iter().enumerate() {
            let automaton = start + layout.automaton_offset(root);
            bytes[automaton + CAPPED] = capped.into();
            pending.push((facts, root as TrieNode, automaton));
        }
    }
    let units_size = (bytes.len() - UNITS) as u32;
    write(&mut bytes, UNITS_SIZE, &units_size.to_le_bytes());
    if let Some(name) = test {
        write(&mut bytes, NAME_SIZE, &(name.len() as u32).to_le_bytes());
        bytes.extend_from_slice(name);
        bytes.resize(bytes.len().next_multiple_of(NAME_ALIGNMENT), 0);
    }
    let mut count = 0_u32;
    while let Some((facts, parent, mut link)) = pending.pop() {
        for (step, child) in facts.children(parent) {
            count += 1;
            write(&mut bytes, link, &count.to_le_bytes());
            pending.push((facts, child, bytes.len()));
            link = bytes.len() + SIBLING;
            bytes.extend([0, 0, step].map(u32::to_le_bytes).as_flattened());
        }
    }
    write(&mut bytes, CAPACITY, &count.to_le_bytes());
    write(&mut bytes, USED, &count.to_le_bytes());
    bytes
}
