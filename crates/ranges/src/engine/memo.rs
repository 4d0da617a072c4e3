//! The cache, and the two devices that keep answers independent of the order of the questions.
//!
//! **Cycles are cut by construction.** Every fact depends only on facts earlier in reverse postorder, except
//! that a loop header's phis need what comes round the loop. They get it from a *trial*: an evaluation of the
//! header and what follows it, one level down. At level 0 every header phi is unknown. So each fact is a pure
//! function of its key, and there is no fixed point to reach. A fact that never reads a phi which the trial
//! treats specially is the same in the trial and outside it, and is stored once.
//!
//! **Depth costs heap.** A question nested too deeply is put on a stack, everything above it is abandoned, and
//! it is answered first.

use primrose_ir::{Block, Type, Value};
use rustc_hash::FxHashMap;

use super::Query;
use crate::Range;

/// How deeply facts may wait on each other on the native stack.
const MAX_DEPTH: u32 = 24;
/// The level of the trial that a final answer uses.
const TOP_LEVEL: u8 = 1;

/// Something with a range.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// A value where it is defined.
    Defined(Value),
    /// A value on entry to a block whose immediate dominator tests it.
    Entering(Value, Block),
    /// How often the loop with this header goes round.
    Trips(Block),
}

/// Either the final evaluation, or a trial of everything from the block of rank `anchor` onwards.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Round {
    anchor: u32,
    level: u8,
}

impl Round {
    const FINAL: Self = Self { anchor: u32::MAX, level: TOP_LEVEL + 1 };
}

/// Work that can be put off.
#[derive(Clone, Copy)]
pub(crate) enum Task {
    Range(Fact, Round),
    Number(Value),
}

pub(super) struct Memo {
    index: FxHashMap<(Fact, Round), u32>,
    /// Each range, and its `reach`.
    answers: Vec<(Range, u32)>,
    round: Round,
    /// One more than the rank of the last header whose phis the fact being evaluated has read.
    reach: u32,
    depth: u32,
    postponed: Option<Task>,
    pub work: u64,
}

impl Memo {
    pub fn new() -> Self {
        let (index, answers) = Default::default();
        Self { index, answers, round: Round::FINAL, reach: 0, depth: 0, postponed: None, work: 0 }
    }
}

impl Query<'_> {
    /// Runs a question to its end, first answering whatever it has to put off.
    pub(crate) fn settle<T>(&mut self, question: impl Fn(&mut Self) -> T) -> T {
        let mut waiting = Vec::new();
        loop {
            match waiting.last() {
                None => {
                    let answer = question(self);
                    if self.memo.postponed.is_none() {
                        return answer;
                    }
                }
                Some(&Task::Range(fact, round)) => _ = self.in_round(round, |query| query.read(fact)),
                Some(&Task::Number(value)) => _ = self.number(value),
            }
            match self.memo.postponed.take() {
                Some(task) => waiting.push(task),
                None => _ = waiting.pop(),
            }
        }
    }

    /// Works something out, unless it has to be put off or the budget is spent. Only a `Some` may be cached.
    pub(crate) fn attempt<T>(&mut self, task: Task, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.memo.postponed.is_some() || self.memo.work >= self.unit.options.budget {
            return None;
        }
        if self.memo.depth == MAX_DEPTH {
            self.memo.postponed = Some(task);
            return None;
        }
        self.memo.depth += 1;
        let result = work(self);
        self.memo.depth -= 1;
        self.memo.postponed.is_none().then(|| {
            self.memo.work += 1;
            result
        })
    }

    pub(crate) fn read(&mut self, fact: Fact) -> Range {
        let (block, ty) = match fact {
            Fact::Defined(value) => (self.function[value].block, self.function[value].ty),
            Fact::Entering(value, block) => (Some(block), self.function[value].ty),
            Fact::Trips(header) => (Some(header), Type::U64),
        };
        let current = self.memo.round;
        let in_trial =
            current != Round::FINAL && block.is_some_and(|at| self.outline().rank(at) >= current.anchor);
        let round = if in_trial { current } else { Round::FINAL };
        let memo = &self.memo;
        let stored = |round| memo.index.get(&(fact, round)).map(|&slot| &memo.answers[slot as usize]);
        let shared = stored(Round::FINAL).filter(|(_, reach)| *reach <= round.anchor);
        if let Some((range, reach)) = shared.or_else(|| in_trial.then(|| stored(round))?) {
            let range = range.clone();
            self.memo.reach = self.memo.reach.max(*reach);
            return range;
        }
        let outer_reach = std::mem::take(&mut self.memo.reach);
        let found = self.attempt(Task::Range(fact, round), |query| {
            query.in_round(round, |query| match fact {
                Fact::Defined(value) => query.fold_definition(value),
                Fact::Entering(value, block) => query.fold_entrances(value, block),
                Fact::Trips(header) => query.fold_trips(header),
            })
        });
        let reach = self.memo.reach;
        self.memo.reach = reach.max(outer_reach);
        let Some(range) = found else { return Range::full(ty) };
        let key = (fact, if reach <= round.anchor { Round::FINAL } else { round });
        self.memo.index.insert(key, self.memo.answers.len() as u32);
        self.memo.answers.push((range.clone(), reach));
        range
    }

    fn in_round<T>(&mut self, round: Round, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.memo.round, round);
        let result = work(self);
        self.memo.round = outer;
        result
    }

    /// Evaluates one level down, which is the only way to look round the loop at `header`.
    pub(crate) fn in_trial<T>(&mut self, header: Block, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let (rank, Round { anchor, level }, reach) =
            (self.outline().rank(header), self.memo.round, self.memo.reach);
        let result =
            level.checked_sub(1).map(|level| self.in_round(Round { anchor: anchor.min(rank), level }, work));
        self.memo.reach = reach.max(rank + 1);
        result
    }
}
