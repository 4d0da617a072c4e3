//! The calls that the compiler may make jumps, which tracking code must not keep it from.
//!
//! After a plain tail call there is nothing to measure. After a hidden one there is, though the optimiser may remove
//! it: a decision on the result, the test of a loop that runs once, or a dead store. Such a call is measured until it
//! is deep in a recursion, and from then on an unmeasured copy of it and of the rest of the function runs in its place.
//! The host takes a copy out again if its call does not become a jump, so a wrong guess here costs little.

use std::collections::BTreeMap;

use primrose_coverage::record::Choice;
use rustc_hash::FxHashSet;
use serde::Serialize;
use smallvec::{SmallVec, smallvec};

use super::description::{Block, Branch, Callee, Effect, Exit, Function, Kind, Statement, Value, Variable};

/// The most statements and blocks that may follow a hidden tail call, and that the search for its return may pass.
const LONGEST_REST: usize = 200;

/// Whether all that follows a call is to hand on its result.
pub(super) fn is_tail_call(function: &Function, block: usize, index: usize) -> bool {
    let call = &function.blocks[block].statements[index];
    if call.kind == Kind::TailCall {
        return true;
    }
    if !function.makes_tail_calls || call.kind == Kind::ReturnsTwice {
        return false;
    }
    let onward = |block: &&Block| {
        let mut exits = block.exits.iter().filter(|exit| !is_idle_unwinding(function, exit));
        let only = exits.next().filter(|only| only.choice == Choice::Next && exits.next().is_none())?;
        Some(&function.blocks[only.to])
    };
    let blocks = std::iter::successors(Some(&function.blocks[block]), onward).take(function.blocks.len());
    let mut results = vec![call.writes];
    for statement in blocks.flat_map(|block| &block.statements).skip(index + 1) {
        let reads_result = statement.reads.iter().any(|variable| results.contains(variable));
        match statement.kind {
            Kind::Return => return reads_result || statement.reads.is_empty(),
            Kind::Accumulate if reads_result && call.kind != Kind::RecursiveCall => return false,
            Kind::Move | Kind::Accumulate | Kind::Jump => {
                results.retain(|&variable| variable != statement.writes);
                results.extend(reads_result.then_some(statement.writes));
            }
            _ => return false,
        }
    }
    false
}

/// Whether it is unwinding that is optimised away, since it only ends the lives of variables.
fn is_idle_unwinding(function: &Function, exit: &Exit) -> bool {
    if exit.choice != Choice::Throw {
        return false;
    }
    let mut block = &function.blocks[exit.to];
    for _ in &function.blocks {
        if !block.statements.iter().all(|own| matches!(own.kind, Kind::Move | Kind::Unwind)) {
            return false;
        }
        match &block.exits[..] {
            [only] if only.choice == Choice::Next => block = &function.blocks[only.to],
            exits => return exits.is_empty(),
        }
    }
    false
}

/// A call that may be in tail position once the function is optimised.
#[derive(Debug, Serialize)]
pub struct HiddenTailCall {
    pub block: usize,
    pub index: usize,
    /// The rest of its own block, and then each block that can follow. Each has its exit if a flag decides that.
    pub blocks: Vec<(usize, Option<usize>)>,
}

pub(super) fn hidden_tail_calls(function: &Function) -> Vec<HiddenTailCall> {
    // The compiler makes no tail call where another function can jump back in.
    let is_reentered = |block: &Block| {
        block.entered_from_outside
            || block.statements.iter().any(|own| matches!(own.kind, Kind::ReturnsTwice | Kind::Suspend))
    };
    if !function.makes_tail_calls || function.blocks.iter().any(is_reentered) {
        return Vec::new();
    }
    let hidden = |(block, index, call): (usize, usize, &Statement)| {
        let is_hidden = call.callee != Callee::Other
            && Search { function, call, budget: LONGEST_REST }.returns_idly(Path::after(block, index, call))
            && !is_tail_call(function, block, index);
        Some(HiddenTailCall { block, index, blocks: is_hidden.then(|| rest(function, block, index))?? })
    };
    function.statements().filter_map(hidden).collect()
}

/// The last temporary that was given a constant, as the flag of a shared clean-up is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Flag(Option<(Variable, i64)>);

impl Flag {
    fn after(self, statements: &[Statement]) -> Self {
        Self(statements.iter().fold(self.0, |flag, statement| match statement.value {
            Value::Constant(value) => Some((statement.writes, value)),
            _ => flag.filter(|&(flag, _)| flag != statement.writes),
        }))
    }

    /// The exit that it picks from a clean-up that several jumps share.
    fn exit_from(self, block: &Block) -> Option<usize> {
        let ((flag, value), test) = self.0.zip(block.test.as_ref())?;
        (block.branch == Branch::Flag && test.variable == flag).then(|| test.exit_for(value))
    }
}

/// The exits that a run can take.
fn exits_from(block: &Block, known: Option<usize>) -> &[Exit] {
    known.and_then(|exit| block.exits.get(exit..=exit)).unwrap_or(&block.exits)
}

/// The blocks of a [`HiddenTailCall`], unless they are too large or cannot be copied.
fn rest(function: &Function, block: usize, index: usize) -> Option<Vec<(usize, Option<usize>)>> {
    let (mut exits, mut seen, mut budget) = (BTreeMap::new(), FxHashSet::default(), LONGEST_REST);
    let mut pending = vec![(block, index + 1, Flag::default())];
    while let Some((at, first, flag)) = pending.pop() {
        let (block, key) = (&function.blocks[at], (first == 0, at));
        let statements = &block.statements[first..];
        let flag = flag.after(statements);
        if !exits.contains_key(&key) {
            budget = budget.checked_sub(1 + statements.len())?;
        }
        let own = flag.exit_from(block);
        let known = exits.entry(key).or_insert(own);
        *known = own.filter(|_| own == *known);
        statements.iter().all(|own| own.effect != Effect::Unique).then_some(())?;
        for exit in exits_from(block, *known) {
            let flag = match exit.choice {
                Choice::Next | Choice::True | Choice::False | Choice::Case(_) => flag,
                Choice::Throw => Flag::default(),
                Choice::Goto(_) | Choice::Catch | Choice::Unwind => return None,
            };
            if seen.insert((exit.to, flag)) {
                pending.push((exit.to, 0, flag));
            }
        }
    }
    Some(exits.into_iter().map(|((_, at), exit)| (at, exit)).collect())
}

/// One path on from a call, as far as a statement of a block.
#[derive(Clone)]
struct Path {
    block: usize,
    index: usize,
    passed: SmallVec<[usize; 8]>,
    /// The variables that may come to be the call's result.
    results: SmallVec<[Variable; 4]>,
    /// Those whose values the optimiser cannot know.
    unknown: SmallVec<[Variable; 4]>,
    flag: Flag,
    /// Whatever it returns may be the call's result, which has been tested or stored, or is a constant.
    may_return_any: bool,
}

impl Path {
    fn after(block: usize, index: usize, call: &Statement) -> Self {
        let is_constant = call.callee == Callee::MayRecurseForConstant;
        Self {
            block,
            index: index + 1,
            passed: SmallVec::new(),
            results: smallvec![call.writes],
            unknown: [call.writes].into_iter().filter(|_| !is_constant).collect(),
            flag: Flag::default(),
            may_return_any: is_constant,
        }
    }

    fn reads_result(&self, statement: &Statement) -> bool {
        statement.reads.iter().any(|variable| self.results.contains(variable))
    }

    fn reads_unknown(&self, statement: &Statement) -> bool {
        statement.effect == Effect::Reads || statement.reads.iter().any(|own| self.unknown.contains(own))
    }

    fn pass(&mut self, call: &Statement, statement: &Statement) {
        let is_foreign = |variable| self.unknown.contains(variable) && !self.results.contains(variable);
        // The compiler can carry a sum through a recursion. Elsewhere it needs an operand that turns out to be 0.
        let keeps_result = match statement.kind {
            Kind::Accumulate if call.kind == Kind::RecursiveCall => true,
            Kind::Accumulate if statement.reads.len() == 1 => false,
            _ => statement.effect == Effect::None && !statement.reads.iter().any(is_foreign),
        };
        let (is_result, is_unknown) =
            (keeps_result && self.reads_result(statement), self.reads_unknown(statement));
        self.may_return_any |= is_result && statement.writes == Variable::NONE;
        for (variables, is_member) in [(&mut self.results, is_result), (&mut self.unknown, is_unknown)] {
            variables.retain(|variable| *variable != statement.writes);
            variables.extend(is_member.then_some(statement.writes));
        }
    }
}

struct Search<'f> {
    function: &'f Function,
    call: &'f Statement,
    budget: usize,
}

impl Search<'_> {
    /// Whether the optimiser may do away with all that follows. Of a decision that it may know, one outcome must be
    /// idle, and of any other, all.
    fn returns_idly(&mut self, mut path: Path) -> bool {
        let block = &self.function.blocks[path.block];
        let statements = &block.statements[path.index..];
        if path.passed.contains(&path.block) {
            return true;
        }
        path.passed.extend((path.index == 0).then_some(path.block));
        let mut is_open = false;
        for statement in statements {
            self.budget = self.budget.saturating_sub(1);
            match (statement.effect, statement.kind) {
                (Effect::Unreachable, _) => return true,
                (Effect::Kept | Effect::Unique, _) => return false,
                (_, Kind::Return) => {
                    let is_needless = statement.reads.is_empty() || self.function.is_result_dispensable;
                    return is_needless || path.may_return_any || path.reads_result(statement);
                }
                _ => is_open = path.reads_unknown(statement),
            }
            path.pass(self.call, statement);
        }
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 {
            return false;
        }
        path.flag = path.flag.after(statements);
        // With nothing after the call in its block, an exception is the call's own. Any other goes with its statement.
        let is_own_throw = statements.is_empty() && path.index > 0;
        let exits = exits_from(block, path.flag.exit_from(block)).iter();
        let mut exits = exits.filter(|exit| is_own_throw || exit.choice != Choice::Throw).peekable();
        if exits.peek().is_none() {
            return statements.last().is_some_and(|last| last.kind == Kind::Unwind);
        }
        let is_idle = |exit: &Exit| self.returns_idly(Path { block: exit.to, index: 0, ..path.clone() });
        if is_open || is_own_throw { exits.all(is_idle) } else { exits.any(is_idle) }
    }
}
