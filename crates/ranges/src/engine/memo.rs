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

use primrose_ir::{Block, EntityRef, Func, Type, Value};
use rustc_hash::FxHashMap;

use super::Query;
use super::scopes::ROOM;
use crate::pool::Known;

/// How deeply facts may wait on each other on the native stack.
const MAX_DEPTH: u32 = 40;
/// The level of the trial that a final answer uses.
const TOP_LEVEL: u32 = 1;

/// Something with a range.
#[derive(Clone, Copy)]
pub(crate) enum Fact {
    /// A value where it is defined.
    Defined(Value),
    /// A value on entry to a block whose immediate dominator tests it, and the number of that pair.
    Entering(Value, Block, u32),
    /// How often the loop with this header goes round.
    Trips(Block),
}

/// Either the final evaluation, or a trial of everything from the block of rank `anchor` onwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Round {
    anchor: u32,
    level: u32,
}

impl Round {
    const FINAL: Self = Self { anchor: u32::MAX - 1, level: TOP_LEVEL + 1 };

    fn key(self, fact: Fact) -> u128 {
        let (value, block) = match fact {
            Fact::Defined(value) => (value.as_u32(), u32::MAX),
            Fact::Entering(value, block, _) => (value.as_u32(), block.as_u32()),
            Fact::Trips(header) => (u32::MAX, header.as_u32()),
        };
        [self.level, self.anchor, block, value].into_iter().fold(0, |key, part| key << 32 | u128::from(part))
    }
}

/// Work that can be put off.
#[derive(Clone, Copy)]
pub(crate) enum Task {
    Range(Fact, Round),
    Number(Value),
    /// Another function's summary, which this query cannot make.
    Callee(Func),
}

#[derive(Clone, Copy)]
struct Answer {
    known: Known,
    /// One more than the rank of the last header whose phis it has read.
    reach: u32,
}

pub(super) struct Memo {
    /// The final answers for each value where it is defined, and then for each numbered entry to a block.
    /// Where there is none yet, the reach is beyond every anchor.
    finals: Vec<Answer>,
    values: usize,
    others: FxHashMap<u128, Answer>,
    round: Round,
    /// That of the fact being evaluated.
    reach: u32,
    depth: u32,
    postponed: Option<Task>,
    pub work: u64,
}

impl Memo {
    pub fn new(values: usize) -> Self {
        let (finals, others) = Default::default();
        Self { finals, values, others, round: Round::FINAL, reach: 0, depth: 0, postponed: None, work: 0 }
    }

    #[inline]
    fn slot(&self, fact: Fact, round: Round) -> Option<usize> {
        match fact {
            Fact::Defined(value) if round == Round::FINAL => Some(value.index()),
            Fact::Entering(.., number) if round == Round::FINAL => Some(self.values + number as usize),
            _ => None,
        }
    }

    #[inline(always)]
    fn get(&self, fact: Fact, round: Round) -> Option<Answer> {
        self.slot(fact, round)
            .map_or_else(|| self.others.get(&round.key(fact)), |slot| self.finals.get(slot))
            .copied()
    }

    #[inline]
    fn set(&mut self, fact: Fact, round: Round, answer: Answer) {
        let Some(slot) = self.slot(fact, round) else {
            self.others.insert(round.key(fact), answer);
            return;
        };
        if self.finals.len() <= slot {
            self.finals
                .resize(slot.max(self.values) + ROOM, Answer { known: Known::default(), reach: u32::MAX });
        }
        self.finals[slot] = answer;
    }
}

impl Query<'_> {
    /// Runs a question to its end, first answering whatever it has to put off.
    pub(crate) fn settle<T>(&mut self, question: impl Fn(&mut Self) -> T) -> T {
        loop {
            match self.settle_alone(&question) {
                Ok(answer) => return answer,
                Err(callee) => self.pool = self.unit.summarise_return(callee, self.pool.pass_on()),
            }
        }
    }

    /// As [`Self::settle`], but stops at the first callee whose summary is missing.
    pub(super) fn settle_alone<T>(&mut self, question: &impl Fn(&mut Self) -> T) -> Result<T, Func> {
        loop {
            match self.waiting.last() {
                None => {
                    let answer = question(self);
                    if self.memo.postponed.is_none() {
                        return Ok(answer);
                    }
                }
                Some(&Task::Range(fact, round)) => _ = self.in_round(round, |query| query.read(fact)),
                Some(&Task::Number(value)) => _ = self.number(value),
                Some(&Task::Callee(callee)) => {
                    self.waiting.pop();
                    return Err(callee);
                }
            }
            match self.memo.postponed.take() {
                Some(task) => self.waiting.push(task),
                None => _ = self.waiting.pop(),
            }
        }
    }

    pub(super) fn postpone(&mut self, task: Task) {
        self.memo.postponed.get_or_insert(task);
    }

    /// Works something out, unless it has to be put off or the budget is spent. Only a `Some` may be cached.
    pub(crate) fn attempt<T>(&mut self, task: Task, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.memo.depth == MAX_DEPTH {
            self.postpone(task);
        }
        if self.memo.postponed.is_some() || self.memo.work >= self.unit.options.budget {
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

    #[inline(always)]
    pub(crate) fn read(&mut self, fact: Fact) -> Known {
        match self.memo.get(fact, Round::FINAL).filter(|answer| answer.reach <= self.memo.round.anchor) {
            Some(answer) => self.used(answer),
            None => self.work_out(fact),
        }
    }

    fn used(&mut self, answer: Answer) -> Known {
        self.memo.reach = self.memo.reach.max(answer.reach);
        answer.known
    }

    #[inline(never)]
    fn work_out(&mut self, fact: Fact) -> Known {
        let mut round = self.memo.round;
        if round != Round::FINAL {
            let block = match fact {
                Fact::Defined(value) => self.outline().values[value].home,
                Fact::Entering(_, block, _) | Fact::Trips(block) => block,
            };
            if self.outline().rank(block) < round.anchor {
                round = Round::FINAL;
            } else if let Some(answer) = self.memo.get(fact, round) {
                return self.used(answer);
            }
        }
        let outer_reach = std::mem::take(&mut self.memo.reach);
        let found = self.attempt(Task::Range(fact, round), |query| {
            query.in_round(round, |query| match fact {
                Fact::Defined(value) => query.fold_definition(value),
                Fact::Entering(value, block, _) => query.fold_entries(value, block),
                Fact::Trips(header) => query.fold_trips(header),
            })
        });
        let reach = self.memo.reach;
        self.memo.reach = reach.max(outer_reach);
        let Some(known) = found else {
            return self.pool.full(match fact {
                Fact::Defined(value) | Fact::Entering(value, ..) => self.function[value].ty,
                Fact::Trips(_) => Type::U64,
            });
        };
        let round = if reach <= round.anchor { Round::FINAL } else { round };
        self.memo.set(fact, round, Answer { known, reach });
        known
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
