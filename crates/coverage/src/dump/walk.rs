//! From the states in an image to facts. A copy of RAM has no checksum, so every word must be what its place allows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use primrose_paths::track::{Move, Steps, moves};

use super::image::{Header, Image};
use super::room::Needs;
use super::{Dump, Importer, Key, Refusal};
use crate::facts::{Facts, TrieNode};

/// The words of a record, and their places.
pub const RECORD: usize = 5;
const NEXT: u64 = 0;
const FUNCTION_KEY: u64 = 1;
const UNIT_KEY: u64 = 2;
const SIZE: u64 = 3;
const CAPPED: u64 = 4;
/// The words of a state before its transitions, and their places.
pub const STATE: usize = 2;
const PARENT: u64 = 0;
const TAG: u64 = 1;

pub fn dump<'a>(image: &Image, importer: &Importer<'a>) -> Result<Dump<'a>, Refusal> {
    let header = image.header()?;
    let (mut units, mut seen, mut needs) = (BTreeMap::new(), BTreeSet::new(), Needs::default());
    let mut record = header.records;
    while record != 0 && seen.insert(record) {
        let [function, unit] = [FUNCTION_KEY, UNIT_KEY].map(|at| image.at(record, at).map(|key| key as u32));
        let key = Key { function: function?, unit: unit? };
        let &(unit, number) = importer.functions.get(&key).ok_or(Refusal::OtherBuild)?;
        let flow = &unit.record.functions[number].flow;
        let moves = moves(flow, &Steps::new(flow));
        if image.at(record, SIZE)? != (RECORD + STATE + moves.len()) as u64 {
            return Err(Refusal::Corrupted);
        }
        let (_, facts) =
            units.entry(unit.file.id()).or_insert_with(|| (unit, Facts::new(unit.facts.layout.clone())));
        let root = record.wrapping_add(RECORD as u64 * image.word);
        let mut walk = Walk {
            image,
            header: &header,
            moves: &moves,
            root,
            taken: vec![Taken::No; moves.len()],
            words: 0,
        };
        walk.all(facts, number as TrieNode)?;
        facts.capped[number] |= image.at(record, CAPPED)? != 0 || walk.taken.contains(&Taken::WithNoState);
        needs.add(&moves, &walk.taken, walk.words, facts.capped[number]);
        record = image.at(record, NEXT)?;
    }
    let room = needs.room(image, &header);
    for (_, facts) in units.values_mut().filter(|(_, facts)| facts.capped.contains(&true)) {
        facts.room = room;
    }
    Ok(Dump { units })
}

/// What is known of a move.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Taken {
    No,
    /// Only when the memory was full.
    WithNoState,
    Yes,
}

/// Over one function's trie.
struct Walk<'w> {
    image: &'w Image<'w>,
    header: &'w Header,
    moves: &'w [Move],
    root: u64,
    taken: Vec<Taken>,
    /// The memory that its states take.
    words: usize,
}

impl Walk<'_> {
    fn all(&mut self, facts: &mut Facts, root: TrieNode) -> Result<(), Refusal> {
        let mut pending = vec![(root, self.root, 0..self.moves.len() as u32)];
        while let Some((node, state, next)) = pending.pop() {
            for (slot, number) in (STATE as u64..).zip(next.rev()) {
                let (target, made) = (self.image.at(state, slot)?, &self.moves[number as usize]);
                if target == 0 {
                    continue;
                }
                let node = made.steps.iter().fold(node, |node, step| facts.child(node, step.as_u32()));
                if let Some(child) = self.child(state, number, &made.next, target)? {
                    self.words += STATE + made.next.len();
                    pending.push((node, child, made.next.clone()));
                }
            }
        }
        Ok(())
    }

    /// The state that a transition leads to, if that is a longer window. Any state has one parent and one move.
    fn child(
        &mut self,
        from: u64,
        number: u32,
        next: &Range<u32>,
        target: u64,
    ) -> Result<Option<u64>, Refusal> {
        let (image, taken) = (self.image, &mut self.taken[number as usize]);
        let state = target.wrapping_sub(STATE as u64 * image.word);
        let in_root = |slot: u64| state == self.root.wrapping_add(slot * image.word);
        if next.is_empty() {
            *taken = Taken::Yes;
            return if in_root(0) { Ok(None) } else { Err(Refusal::Corrupted) };
        }
        if in_root(self.moves.len() as u64 - u64::from(next.end)) {
            *taken = Taken::WithNoState.max(*taken);
            return Ok(None);
        }
        *taken = Taken::Yes;
        let end =
            (state.wrapping_sub(self.header.states) / image.word).saturating_add((STATE + next.len()) as u64);
        let is_whole = end <= self.header.used && image.at(state, TAG)? == 2 * u64::from(number) + 3;
        match is_whole {
            true => Ok((image.at(state, PARENT)? == from).then_some(state)),
            // It was made while the dump was being written.
            false if !image.is_still() && end <= self.header.size => Ok(None),
            false => Err(Refusal::Corrupted),
        }
    }
}
