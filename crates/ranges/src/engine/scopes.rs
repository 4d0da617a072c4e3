//! Facts that each hold in a part of the dominator tree, indexed so that those in force at one place are found
//! without walking up the tree.
//!
//! With blocks in dominator preorder, such a part is one span of positions, and any two spans nest or are apart.

use std::cmp::Reverse;
use std::ops::Range;

/// A block's place in dominator preorder in the high half, and how many of its instructions have run in the low.
pub(crate) type Position = u64;

pub(crate) struct Scopes<T> {
    /// Each fact, and the innermost one around it.
    facts: Vec<(T, Option<u32>)>,
    /// The positions at which the innermost fact changes.
    changes: Vec<(Position, Option<u32>)>,
}

impl<T: Copy + PartialEq> Scopes<T> {
    /// A fact directly inside an equal one is dropped.
    pub fn new(mut spans: Vec<(Range<Position>, T)>) -> Self {
        spans.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
        let mut scopes = Self { facts: Vec::new(), changes: Vec::new() };
        let mut open = Vec::new();
        for (span, fact) in spans {
            scopes.close(&mut open, span.start);
            let around = open.last().map(|&(_, index)| index);
            if around.is_none_or(|index| scopes.facts[index as usize].0 != fact) {
                let index = scopes.facts.len() as u32;
                scopes.facts.push((fact, around));
                scopes.changes.push((span.start, Some(index)));
                open.push((span.end, index));
            }
        }
        scopes.close(&mut open, Position::MAX);
        scopes
    }

    fn close(&mut self, open: &mut Vec<(Position, u32)>, up_to: Position) {
        while let Some((end, _)) = open.pop_if(|(end, _)| *end <= up_to) {
            self.changes.push((end, open.last().map(|&(_, index)| index)));
        }
    }

    /// The facts in force at a position, innermost first.
    pub fn at(&self, position: Position) -> impl Iterator<Item = T> {
        let passed = self.changes.partition_point(|&(from, _)| from <= position);
        let innermost = passed.checked_sub(1).and_then(|last| self.changes[last].1);
        std::iter::successors(innermost, |&index| self.facts[index as usize].1)
            .map(|index| self.facts[index as usize].0)
    }
}
