//! The edges out of a block, and what each stands for in the source.

use bstr::ByteSlice;
use primrose_coverage::record::Choice;
use primrose_planner::cover::description::{Branch, Exit, SourcePosition, Test};
use primrose_planner::diagnostics::Location;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{Describer, Place, is_handler};
use crate::api::{Block, Opcode, Value};
use crate::cover::decisions::origin_of_truth;
use crate::cover::names::{self, begins, stem};
use crate::cover::statements::temporary;

impl Describer<'_> {
    pub(super) fn exits(&self, place: &mut Place) -> Vec<Exit> {
        let terminator = place.terminator;
        let (opcode, condition) = (terminator.opcode(), terminator.condition());
        let (mut exits, mut known) = (Vec::new(), FxHashMap::<Block, usize>::default());
        let author = (opcode == Opcode::SWITCH).then(|| names::author_of(terminator));
        let is_flags = author == Some(Branch::Flag);
        // A switch has its default first, and the source most often has it last.
        let mut order = Vec::from_iter(0..terminator.successor_count());
        if opcode == Opcode::SWITCH {
            order.sort_by_key(|&index| self.numbers[&terminator.successor(index)]);
        }
        for index in order {
            let to = terminator.successor(index);
            let is_dead = to.first().is_some_and(|own| {
                own.opcode() == Opcode::UNREACHABLE
                    && (is_flags || terminator.is_call() && terminator.call_has_attribute("noreturn"))
            });
            let choice = match opcode {
                _ if is_dead => continue,
                // The function returns, but the coroutine has not ended.
                Opcode::SWITCH if author == Some(Branch::Suspension) && index == 0 => continue,
                Opcode::SWITCH => Choice::Case(String::new()),
                Opcode::INVOKE if index == 1 => Choice::Throw,
                Opcode::INDIRECT_BRANCH | Opcode::CALL_BRANCH
                    if index > 0 || opcode == Opcode::INDIRECT_BRANCH =>
                {
                    Choice::Goto(to.as_value().name().to_str_lossy().into())
                }
                _ if is_handler(to) && self.users.contains(&to) => Choice::Catch,
                _ if names::is_dispatch(terminator) => Choice::Unwind,
                _ => match condition.map(Value::constant) {
                    Some(Some(constant)) if (constant != 0) != (index == 0) => continue,
                    Some(None) => {
                        if index == 0 {
                            Choice::True
                        } else {
                            Choice::False
                        }
                    }
                    _ => Choice::Next,
                },
            };
            match *known.entry(to).or_insert(exits.len()) {
                exit if exit < exits.len() => place.exits[exit].push(index),
                _ => {
                    exits.push(Exit { to: self.numbers[&to], choice });
                    place.exits.push(smallvec![index]);
                }
            }
        }
        exits
    }

    /// Of a `goto`, a `break`, a `continue` or a `return`. Any other jump has the position of whatever came before it.
    pub(super) fn jump(&mut self, jump: Value) -> Option<SourcePosition> {
        let position = self.position_of(jump).filter(|_| jump.successor_count() == 1)?;
        let (from, to) = (jump.block(), jump.successor(0));
        // The value of a `return` has that position already.
        let same = |own: Value| {
            own.location() == jump.location()
                && own.opcode() == Opcode::STORE
                && stem(own.operand(1)) == b"retval"
        };
        if std::iter::successors(jump.previous(), |own| own.previous()).take(2).any(same) {
            return None;
        }
        let is_written = match self.positions.word(position) {
            _ if names::is_join(to) || names::stem(from.as_value()).ends_with(b".cleanup") => false,
            b"goto" | b"break" | b"continue" | b"return" | b"co_return" => true,
            b"" | b"if" | b"else" | b"while" | b"for" | b"do" | b"switch" | b"co_await" | b"co_yield" => {
                false
            }
            // It may be a macro's.
            _ => self.next_of(from) != Some(to) && !self.ends_loop(from, to) && !begins(from, &["cleanup"]),
        };
        let is_repeated = begins(from, &["cleanup.", "do.end", "if.end", "sw.", "skipcount"])
            && self.positions.word(position) != b""
            && jump.previous().is_none()
            && self.next_of(from) == Some(to)
            && !begins(to, &["sw.epilog", "return"]);
        // All of a macro's tokens have one position.
        (is_written && !is_repeated)
            .then_some(SourcePosition { location: Location(jump.identity() | 1 << 63), ..position })
    }

    /// The next block in the source's order.
    fn next_of(&self, block: Block) -> Option<Block> {
        std::iter::successors(block.next(), |own| own.next()).find(|own| self.users.contains(own))
    }

    fn ends_loop(&self, from: Block, to: Block) -> bool {
        begins(to, &["while.", "for.cond"])
            && self.numbers[&to] <= self.numbers[&from]
            && to
                .as_value()
                .users()
                .all(|user| user.opcode() == Opcode(0) || self.numbers[&user.block()] <= self.numbers[&from])
    }
}

/// Of a `switch`, or of a value that depends on how its block was reached.
pub(super) fn test(Place { terminator, exits, .. }: &Place) -> Option<Test> {
    if let Some(condition) = terminator.condition() {
        let is_joined = origin_of_truth(condition).opcode() == Opcode::PHI;
        return is_joined.then(|| Test {
            variable: temporary(condition),
            is_unsigned: false,
            cases: vec![(0, 0, 1)],
            otherwise: 0,
        });
    }
    let index = Some(terminator).filter(|own| own.opcode() == Opcode::SWITCH)?.operand(0);
    let mut exit_of = vec![usize::MAX; terminator.successor_count() as usize];
    for (exit, successors) in exits.iter().enumerate() {
        successors.iter().for_each(|&successor| exit_of[successor as usize] = exit);
    }
    let case = |(value, successor): (Value, u32)| Some((value.constant()?, exit_of[successor as usize]));
    let mut values =
        Vec::from_iter(terminator.cases().filter_map(case).filter(|&(_, exit)| exit != usize::MAX));
    values.sort_unstable();
    let mut cases = Vec::<(i64, i64, usize)>::new();
    for (value, exit) in values {
        match cases.last_mut() {
            Some((_, most, last)) if *last == exit && *most + 1 == value => *most = value,
            _ => cases.push((value, value, exit)),
        }
    }
    Some(Test { variable: temporary(index), is_unsigned: false, cases, otherwise: exit_of[0] })
}
