//! The query engine: the range of a value at a place, worked out on demand.
//!
//! A [`Query`] asks its oracles and its callees' summaries, which ask queries in turn, so both are parts of it.

mod definition;
mod float_mode;
mod memo;
mod oracles;
mod outline;
mod point;
mod scopes;
mod unit;

use std::cell::OnceCell;

use primrose_ir::{Block, Edge, Func, Function, Terminator, Type, Value};

use self::memo::Memo;
pub(crate) use self::memo::{Fact, Task};
pub use self::oracles::PhiGroup;
pub(crate) use self::oracles::inferences;
use self::oracles::{Indices, Notes};
use self::outline::{Outline, Point, TEST_DEPTH};
use self::scopes::{Lists, Position, Scopes, Spans};
pub use self::unit::Unit;
use crate::ops::Rules;
use crate::pool::{Known, Loan};
use crate::{Assumptions, Oracles, Range, Strength};

/// A place in a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum At {
    /// At the start of a block, once its phis have their values.
    Entry(Block),
    /// Just before an instruction.
    Before(Value),
    /// Once every instruction of a block has finished.
    Exit(Block),
    /// On an edge, before its target's phis change.
    Edge(Edge),
}

/// What holds no range, so that all queries about a function share it.
struct Analyses {
    outline: Outline,
    indices: Indices,
}

/// Questions about one function. Each does only the work that it needs, and the work is kept.
///
/// At full strength, with every oracle on and within the budget, no answer depends on the order of the questions.
pub struct Query<'u> {
    pub(crate) unit: &'u Unit<'u>,
    pub(crate) function: &'u Function,
    pub(crate) rules: Rules,
    pub(crate) oracles: Oracles,
    notes: Notes,
    pub(crate) pool: Loan<'u>,
    pub(crate) func: Func,
    analyses: OnceCell<&'u Analyses>,
    memo: Memo,
    /// The work that has been put off, most urgent last.
    waiting: Vec<Task>,
    /// Whether it is making the function's summary, in which calls that may lead back to it are unknown.
    is_summary: bool,
}

impl<'u> Query<'u> {
    pub(crate) fn new(unit: &'u Unit<'u>, func: Func, pool: Loan<'u>) -> Self {
        let function = &unit.module[func];
        Self {
            unit,
            function,
            rules: Rules {
                semantics: function.semantics,
                allowed: unit.options.assume,
                float_mode_may_change: float_mode::may_change(unit, function),
            },
            oracles: unit.options.active(),
            notes: Notes::default(),
            func,
            analyses: OnceCell::new(),
            memo: Memo::new(function.values.len()),
            pool,
            waiting: Vec::new(),
            is_summary: false,
        }
    }

    /// For a summary, which callers use in whatever float mode they have.
    pub(crate) fn for_callers(mut self) -> Self {
        self.rules.float_mode_may_change = true;
        self
    }

    /// The range of a value where it is defined, which holds everywhere.
    pub fn of(&mut self, value: Value) -> Range {
        self.answer(self.function[value].ty, |query| Some(query.read(Fact::Defined(value))))
    }

    /// The range of a value at a place that its definition dominates.
    pub fn at(&mut self, value: Value, at: At) -> Range {
        self.answer(self.function[value].ty, |query| Some(query.known_at(value, at)))
    }

    /// The range of a value just before an instruction.
    pub fn before(&mut self, value: Value, inst: Value) -> Range {
        self.at(value, At::Before(inst))
    }

    /// The range of a value at the start of a block.
    pub fn on_entry(&mut self, value: Value, block: Block) -> Range {
        self.at(value, At::Entry(block))
    }

    /// The range of a value at the end of a block.
    pub fn on_exit(&mut self, value: Value, block: Block) -> Range {
        self.at(value, At::Exit(block))
    }

    /// The range of a value when an edge is taken.
    pub fn on_edge(&mut self, value: Value, edge: Edge) -> Range {
        self.at(value, At::Edge(edge))
    }

    /// The range of what the function returns.
    pub fn returns(&mut self) -> Range {
        self.answer(self.function.returns, Self::returned)
    }

    fn returned(&mut self) -> Option<Known> {
        let function = self.function;
        let mut all = self.pool.empty(function.returns, Assumptions::empty());
        for (block, data) in &function.blocks {
            if let Terminator::Return(value) = data.terminator {
                let known = match (!self.is_summary).then(|| self.dead_end(block, function.entry())).flatten()
                {
                    Some(needs) => self.pool.empty(function.returns, needs),
                    None => self.known_at(value?, At::Exit(block)),
                };
                all = self.pool.join(all, known);
            }
        }
        Some(all)
    }

    /// If the test at the end of its block can never choose this edge, what that assumes.
    pub fn rules_out(&mut self, edge: Edge) -> Option<Assumptions> {
        if self.is_off() { None } else { self.settle(|query| query.never_chosen(edge)) }
    }

    /// Whether the test at the end of its block may choose this edge.
    pub fn can_take(&mut self, edge: Edge) -> bool {
        self.rules_out(edge).is_none()
    }

    /// How many facts have been worked out so far. [`Options::budget`](crate::Options::budget) limits it.
    pub fn work(&self) -> u64 {
        self.memo.work
    }

    /// The range of what the function returns, or a callee whose range is needed first.
    pub(crate) fn summarise(&mut self) -> Result<Range, Func> {
        self.is_summary = true;
        let known = self.settle_alone(&Self::returned)?;
        Ok(known.map_or_else(|| Range::full(self.function.returns), |known| self.pool.range(known)))
    }

    pub(crate) fn is_off(&self) -> bool {
        self.unit.options.strength == Strength::Off
    }

    /// The answer to a question about something of type `ty`. `None` is "unknown".
    pub(crate) fn answer(&mut self, ty: Type, question: impl Fn(&mut Self) -> Option<Known>) -> Range {
        let known = if self.is_off() { None } else { self.settle(question) };
        known.map_or_else(|| Range::full(ty), |known| self.pool.range(known))
    }

    #[inline]
    pub(crate) fn outline(&self) -> &'u Outline {
        &self.analyses().outline
    }

    #[inline]
    fn analyses(&self) -> &'u Analyses {
        self.analyses.get_or_init(|| self.unit.analyses(self.func))
    }
}
