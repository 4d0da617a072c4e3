//! The query engine: the range of a value at a place, worked out on demand.

mod definition;
mod memo;
mod outline;
mod place;
mod scopes;

use std::cell::OnceCell;

use primrose_ir::{Block, Edge, Func, Function, Terminator, Value};

pub(crate) use self::definition::{Ranges, borrowed};
use self::memo::Memo;
pub(crate) use self::memo::{Fact, Task};
pub(crate) use self::outline::{Outline, TEST_DEPTH};
pub(crate) use self::scopes::{Position, Scopes};
use crate::ops::Rules;
use crate::oracles::Notes;
use crate::{Assumptions, Oracles, Range, Strength, Unit};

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

/// Questions about one function. Each does only the work that it needs, and the work is kept.
///
/// At full strength, with every oracle on and within the budget, no answer depends on the order of the questions.
pub struct Query<'u> {
    pub(crate) unit: &'u Unit<'u>,
    pub(crate) function: &'u Function,
    pub(crate) rules: Rules,
    pub(crate) oracles: Oracles,
    pub(crate) notes: Notes,
    func: Func,
    outline: OnceCell<Outline<'u>>,
    memo: Memo,
    /// While the function is being summarised: the callees whose summaries it needs and lacks.
    missing: Option<Vec<Func>>,
}

impl<'u> Query<'u> {
    pub(crate) fn new(unit: &'u Unit<'u>, func: Func) -> Self {
        let function = &unit.module[func];
        Self {
            unit,
            function,
            rules: Rules { semantics: function.semantics, allowed: unit.options.assume },
            oracles: unit.options.active(),
            notes: Notes::default(),
            func,
            outline: OnceCell::new(),
            memo: Memo::new(),
            missing: None,
        }
    }

    /// The range of a value where it is defined, which holds everywhere.
    pub fn of(&mut self, value: Value) -> Range {
        self.unless_off(value, |query| query.defined(value))
    }

    /// The range of a value at a place that its definition dominates.
    pub fn at(&mut self, value: Value, at: At) -> Range {
        self.unless_off(value, |query| query.range_at(value, at))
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
        let function = self.function;
        if self.is_off() {
            return Range::full(function.returns);
        }
        let mut all = Range::empty(function.returns);
        for (block, data) in &function.blocks {
            match data.terminator {
                Terminator::Return(Some(value)) => {
                    let entry = function.entry();
                    match self.settle(|query| query.dead_end(block, entry)) {
                        Some(needs) => all.widen(&Range::empty(function.returns).assuming(needs)),
                        None => all.widen(&self.on_exit(value, block)),
                    }
                }
                Terminator::Return(None) => return Range::full(function.returns),
                _ => {}
            }
        }
        all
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

    /// The range of what the function returns, or the callees whose ranges are needed first.
    pub(crate) fn summarise(mut self) -> Result<Range, Vec<Func>> {
        self.missing = Some(Vec::new());
        let range = self.returns();
        self.missing.filter(|missing| !missing.is_empty()).map_or(Ok(range), Err)
    }

    pub(crate) fn is_off(&self) -> bool {
        self.unit.options.strength == Strength::Off
    }

    fn unless_off(&mut self, value: Value, question: impl Fn(&mut Self) -> Range) -> Range {
        if self.is_off() { Range::full(self.function[value].ty) } else { self.settle(question) }
    }

    pub(crate) fn outline(&self) -> &Outline<'u> {
        self.outline.get_or_init(|| Outline::new(self.function))
    }

    /// The reachable block that a place is in. That of an edge is its source.
    pub(crate) fn block_of(&self, at: At) -> Option<Block> {
        let block = match at {
            At::Entry(block) | At::Exit(block) => block,
            At::Before(inst) => self.function[inst].block?,
            At::Edge(edge) => self.function[edge].from,
        };
        self.outline().is_reachable(block).then_some(block)
    }
}
