//! Facts about values that each hold in a part of the dominator tree, indexed so that those in force at one place
//! are found without walking up the tree.
//!
//! With blocks in dominator preorder, such a part is one span of positions, and any two spans nest or are apart.

use std::cmp::Reverse;
use std::ops::Range;

use primrose_ir::{EntityRef, Value};
use smallvec::SmallVec;

/// A block's place in dominator preorder in the high half, and how many of its instructions have run in the low.
pub(crate) type Position = u64;
pub(crate) type Spans<T> = Vec<(Range<Position>, T)>;

const NONE: u32 = u32::MAX;
const UNLISTED: (u32, u32) = (NONE, NONE);
/// Room for a small function, so that most never have to grow a list.
pub(crate) const ROOM: usize = 60;

/// A list for each value, all in one allocation.
pub(crate) struct Lists<T> {
    newest: Vec<u32>,
    items: Vec<(T, u32)>,
}

impl<T: Copy> Lists<T> {
    pub fn new(values: usize) -> Self {
        Self { newest: vec![NONE; values], items: Vec::new() }
    }

    pub fn push(&mut self, value: Value, item: T) {
        if self.items.is_empty() {
            self.items.reserve(self.newest.len() / 2);
        }
        let older = std::mem::replace(&mut self.newest[value.index()], self.items.len() as u32);
        self.items.push((item, older));
    }

    pub fn has(&self, value: Value) -> bool {
        self.newest[value.index()] != NONE
    }

    /// Newest first.
    pub fn of(&self, value: Value) -> impl Iterator<Item = T> {
        chain(&self.items, self.newest[value.index()]).map(|(item, _)| item)
    }
}

fn chain<T: Copy>(items: &[(T, u32)], mut next: u32) -> impl Iterator<Item = (T, u32)> {
    std::iter::from_fn(move || {
        let (item, following) = *items.get(next as usize)?;
        Some((item, std::mem::replace(&mut next, following)))
    })
}

pub(crate) struct Scopes<T> {
    /// Each value's stretch of `changes`, once it has been indexed.
    stretches: Vec<(u32, u32)>,
    /// Each fact, and the innermost one around it.
    facts: Vec<(T, u32)>,
    /// The positions at which the innermost fact changes.
    changes: Vec<(Position, u32)>,
    spans: Spans<T>,
    open: SmallVec<[(Position, u32); 8]>,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        let (stretches, facts, changes, spans, open) = Default::default();
        Self { stretches, facts, changes, spans, open }
    }
}

impl<T: Copy + PartialEq> Scopes<T> {
    /// The facts about `value` in force at a position, innermost first, each with a number that no other has.
    /// The first time, `list` gives them all.
    #[inline]
    pub fn at(
        &mut self,
        value: Value,
        position: Position,
        list: impl FnOnce(&mut Spans<T>),
    ) -> impl Iterator<Item = (T, u32)> {
        let (start, end) = match self.stretches.get(value.index()) {
            Some(&stretch) if stretch != UNLISTED => stretch,
            _ => {
                list(&mut self.spans);
                self.index(value)
            }
        };
        let changes = &self.changes[start as usize..end as usize];
        let passed = changes.partition_point(|&(from, _)| from <= position);
        chain(&self.facts, passed.checked_sub(1).map_or(NONE, |last| changes[last].1))
    }

    /// Has the facts about `value` listed again.
    pub fn forget(&mut self, value: Value) {
        if let Some(stretch) = self.stretches.get_mut(value.index()) {
            *stretch = UNLISTED;
        }
    }

    /// A fact directly inside an equal one is dropped.
    fn index(&mut self, value: Value) -> (u32, u32) {
        if self.stretches.len() <= value.index() {
            self.stretches.resize((2 * value.index()).max(2 * ROOM), UNLISTED);
            self.facts.reserve(ROOM);
            self.changes.reserve(ROOM);
        }
        let (start, mut spans) = (self.changes.len() as u32, std::mem::take(&mut self.spans));
        spans.sort_unstable_by_key(|(span, _)| (span.start, Reverse(span.end)));
        for (span, fact) in spans.drain(..) {
            self.close(span.start);
            let around = self.innermost();
            if self.facts.get(around as usize).is_none_or(|&(outer, _)| outer != fact) {
                let index = self.facts.len() as u32;
                self.facts.push((fact, around));
                self.changes.push((span.start, index));
                self.open.push((span.end, index));
            }
        }
        self.close(Position::MAX);
        self.spans = spans;
        self.stretches[value.index()] = (start, self.changes.len() as u32);
        self.stretches[value.index()]
    }

    fn innermost(&self) -> u32 {
        self.open.last().map_or(NONE, |&(_, index)| index)
    }

    fn close(&mut self, up_to: Position) {
        while let Some(&(end, _)) = self.open.last().filter(|(end, _)| *end <= up_to) {
            self.open.pop();
            self.changes.push((end, self.innermost()));
        }
    }
}
