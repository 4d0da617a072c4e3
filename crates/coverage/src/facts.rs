//! All that runs recorded about one unit: the union of their words, and of their tries of windows.

use std::collections::BTreeMap;

use primrose_paths::track::{Coverage, Layout, Mismatch, Replay};

use crate::dump::Room;
use crate::layout::{Slot, UnitLayout};

/// A node of a trie. Each automaton's root has the automaton's own number.
pub type TrieNode = u32;

#[derive(Clone, Debug)]
pub struct Facts {
    pub layout: UnitLayout,
    pub words: Vec<u64>,
    /// For each automaton, whether some run had no room for all its states.
    pub capped: Vec<bool>,
    /// What to give a program with no operating system that had too little.
    pub room: Room,
    children: BTreeMap<(TrieNode, u32), TrieNode>,
}

impl Facts {
    pub fn new(layout: UnitLayout) -> Self {
        Self {
            words: vec![0; layout.words],
            capped: vec![false; layout.automata],
            room: Room::default(),
            children: BTreeMap::new(),
            layout,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.children.is_empty() && !self.capped.contains(&true) && self.words.iter().all(|&word| word == 0)
    }

    /// Finds or adds a child.
    pub fn child(&mut self, parent: TrieNode, step: u32) -> TrieNode {
        let fresh = (self.layout.automata + self.children.len()) as TrieNode;
        *self.children.entry((parent, step)).or_insert(fresh)
    }

    /// Each child's step and node, by step.
    pub fn children(&self, parent: TrieNode) -> impl Iterator<Item = (u32, TrieNode)> {
        self.children.range((parent, 0)..=(parent, u32::MAX)).map(|(&(_, step), &child)| (step, child))
    }

    /// Whether the unit's function with this index ever ran.
    pub fn ran(&self, function: usize) -> bool {
        match &self.layout.slots[function] {
            Slot::Words(range) => self.words[range.clone()].iter().any(|&word| word != 0),
            &Slot::Automaton(root) => self.children(root as TrieNode).next().is_some(),
        }
    }

    pub fn is_capped(&self, function: usize) -> bool {
        matches!(self.layout.slots[function], Slot::Automaton(index) if self.capped[index])
    }

    pub fn coverage(
        &self,
        function: usize,
        layout: &Layout,
        mut replay: Replay,
    ) -> Result<Coverage, Mismatch> {
        match (&self.layout.slots[function], layout) {
            (Slot::Words(range), Layout::Bitsets(bits)) => replay.words(bits, &self.words[range.clone()])?,
            (&Slot::Automaton(root), Layout::Automaton) => {
                let mut pending = vec![(0, self.children(root as TrieNode))];
                while let Some((depth, children)) = pending.last_mut() {
                    let depth = *depth;
                    match children.next() {
                        Some((step, child)) => {
                            replay.window(depth, step)?;
                            pending.push((depth + 1, self.children(child)));
                        }
                        None => drop(pending.pop()),
                    }
                }
            }
            _ => return Err(Mismatch),
        }
        Ok(replay.finish())
    }
}
