//! The calls that the compiler may make jumps, which tracking code must not keep it from.
//!
//! After a plain tail call there is nothing to measure. After a hidden one there is, though the optimiser may remove
//! it: a decision on the result, or a call of an empty function. Such a call is measured until it is deep in a
//! recursion, and from then on an unmeasured copy of it and of the rest of the function runs in its place.

use primrose_coverage::record::Choice;
use serde::Serialize;
use smallvec::{SmallVec, smallvec};

use super::description::{Block, Branch, Callee, Exit, Function, Kind, Statement, Value, Variable};

/// The most statements and blocks that may follow a hidden tail call, over all the paths to the return.
const LONGEST_REST: usize = 64;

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
        let mut exits = block.exits.iter().filter(|exit| idle_unwinding(function, exit, |_| false).is_none());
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

/// The last block of unwinding that is optimised away, since it only ends the lives of variables or runs what `is_idle`.
fn idle_unwinding(function: &Function, exit: &Exit, is_idle: fn(&Statement) -> bool) -> Option<usize> {
    let mut at = Some(exit.to).filter(|_| exit.choice == Choice::Throw)?;
    for _ in &function.blocks {
        let block = &function.blocks[at];
        if !block.statements.iter().all(|own| matches!(own.kind, Kind::Move | Kind::Unwind) || is_idle(own)) {
            return None;
        }
        match &block.exits[..] {
            [] => return Some(at),
            [only] if only.choice == Choice::Next => at = only.to,
            _ => return None,
        }
    }
    None
}

fn is_empty_call(statement: &Statement) -> bool {
    statement.callee == Callee::Empty
}

/// A call that may be in tail position once the function is optimised.
#[derive(Debug, Serialize)]
pub struct HiddenTailCall {
    pub block: usize,
    pub index: usize,
    /// Its own block and all that can follow when it returns, each with its exit if a flag decides that.
    pub blocks: Vec<(usize, Option<usize>)>,
    /// The block that sends its exceptions on, if they go to one.
    pub unwinding: Option<usize>,
}

pub(super) fn hidden_tail_calls(function: &Function) -> Vec<HiddenTailCall> {
    let is_reentered = |block: &Block| {
        block.entered_from_outside
            || block.statements.iter().any(|own| matches!(own.kind, Kind::ReturnsTwice | Kind::Suspend))
    };
    // Its own counts would show the copy's branches.
    if !function.makes_tail_calls || function.counts_edges || function.blocks.iter().any(is_reentered) {
        return Vec::new();
    }
    let calls = function.statements().filter(|(.., statement)| statement.callee == Callee::MayRecurse);
    calls.filter_map(|(block, index, _)| hidden_tail_call(function, block, index)).collect()
}

/// One path on from a call, as far as a statement of a block.
#[derive(Clone)]
struct Path {
    block: usize,
    index: usize,
    /// The variables that are made from the call's result.
    results: SmallVec<[Variable; 4]>,
    /// The last temporary that was given a constant, as the flag of a shared clean-up is.
    flag: Option<(Variable, i64)>,
    /// It has passed a decision on the result.
    is_decided: bool,
}

impl Path {
    /// Whether the optimiser may do away with the statement. A wrong guess costs only a copy that is of no use.
    fn passes(&mut self, call: &Statement, statement: &Statement, is_test: bool) -> bool {
        let reads_result = statement.reads.iter().any(|variable| self.results.contains(variable));
        let reads_no_more = statement.reads.iter().all(|variable| self.results.contains(variable));
        self.results.retain(|variable| *variable != statement.writes);
        self.results.extend(reads_result.then_some(statement.writes));
        self.flag = match statement.value {
            Value::Constant(value) => Some((statement.writes, value)),
            _ => self.flag.filter(|&(flag, _)| flag != statement.writes),
        };
        self.is_decided |= is_test;
        match statement.kind {
            Kind::Move | Kind::Jump => true,
            Kind::Return => reads_result || self.is_decided || statement.reads.is_empty(),
            Kind::Accumulate => !reads_result || call.kind == Kind::RecursiveCall,
            Kind::Plain => reads_result && reads_no_more && (is_test || statement.writes != Variable::NONE),
            _ => is_empty_call(statement),
        }
    }

    /// The exit that it takes from a clean-up that several jumps share.
    fn known_exit(&self, block: &Block) -> Option<usize> {
        let ((flag, value), test) = self.flag.zip(block.test.as_ref())?;
        (block.branch == Branch::Flag && test.variable == flag).then(|| test.exit_for(value))
    }
}

fn hidden_tail_call(function: &Function, block: usize, index: usize) -> Option<HiddenTailCall> {
    let call = &function.blocks[block].statements[index];
    let (mut blocks, mut unwinding, mut budget) = (Vec::new(), None, LONGEST_REST);
    let start =
        Path { block, index: index + 1, results: smallvec![call.writes], flag: None, is_decided: false };
    let mut paths: SmallVec<[Path; 2]> = smallvec![start];
    while let Some(mut path) = paths.pop() {
        let described @ Block { statements, exits, .. } = &function.blocks[path.block];
        budget = budget.checked_sub(1 + statements.len() - path.index)?;
        let decides = exits.iter().any(|exit| exit.choice == Choice::True);
        let mut known_exit = None;
        for (index, statement) in statements.iter().enumerate().skip(path.index) {
            let is_last = index + 1 == statements.len();
            known_exit = path.known_exit(described).filter(|_| is_last);
            (known_exit.is_some() || path.passes(call, statement, decides && is_last)).then_some(())?;
        }
        if exits.iter().all(|exit| exit.choice == Choice::Throw) && statements.last()?.kind != Kind::Return {
            return None;
        }
        match blocks.iter().find(|&&(at, _)| at == path.block) {
            Some(&(_, earlier)) => (earlier == known_exit).then_some(())?,
            None => blocks.push((path.block, known_exit)),
        }
        let onward = |exit: &Exit| Path { block: exit.to, index: 0, ..path.clone() };
        if let Some(exit) = known_exit {
            paths.push(onward(&exits[exit]));
            continue;
        }
        for exit in exits {
            match exit.choice {
                // Nothing follows the call in its block, so the exception is its own.
                Choice::Throw if path.index == statements.len() => {
                    unwinding = Some(idle_unwinding(function, exit, is_empty_call)?);
                }
                Choice::Throw if statements.last().is_some_and(is_empty_call) => {}
                Choice::Next | Choice::True | Choice::False => paths.push(onward(exit)),
                _ => return None,
            }
        }
    }
    let sends_on =
        |at: usize| function.blocks[at].statements.last().is_some_and(|own| own.kind == Kind::Unwind);
    let is_hidden = unwinding.is_none_or(sends_on) && !is_tail_call(function, block, index);
    is_hidden.then_some(HiddenTailCall { block, index, blocks, unwinding })
}
