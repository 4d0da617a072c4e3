//! The operands of a function's decisions, and where their text is.

use bstr::ByteSlice;
use primrose_coverage::record::Role;
use primrose_planner::cover::description::{Branch, Operand, SourcePosition, Tested};

use super::Describer;
use crate::api::{Block, Opcode, Value};
use crate::cover::decisions;
use crate::cover::names::{self, begins, stem};
use crate::cover::positions::NOWHERE;

impl Describer<'_> {
    pub(super) fn operands(&mut self, blocks: &[Block]) -> Vec<Operand> {
        let mut tests = Vec::from_iter(blocks.iter().map(|block| block.terminator()));
        tests.retain(|&test| {
            test.condition().is_some() && self.author_of(test) == Branch::Source && !names::is_dispatch(test)
        });
        let operands = decisions::operands(&tests, &self.numbers);
        let complete = |((mut operand, test), number): ((Operand, Option<Value>), u32)| {
            let Some((test, condition)) = test.and_then(|test| Some((test, test.condition()?))) else {
                return operand;
            };
            if let Some(constant) = condition.constant() {
                let is_start = begins(
                    test.block(),
                    &["land.lhs", "lor.lhs", "land.rhs", "lor.rhs", "cond.true", "cond.false"],
                );
                (operand.assumed, operand.is_immediate) =
                    (constant != 0, is_start && test.previous().is_none());
                operand.mark =
                    if operand.is_immediate { 0 } else { *self.marks.entry(test).or_insert(number) };
            } else {
                let (anchor, role) = self
                    .operator(test)
                    .unwrap_or_else(|| (self.own_token(condition).unwrap_or(NOWHERE), Role::Itself));
                let (block, token) = (self.numbers[&test.block()], NOWHERE);
                operand.tested =
                    Some(Tested { block, anchor, token, role, is_negated: false, is_anchor_outside: false });
            }
            operand
        };
        operands.into_iter().zip(2..).map(complete).collect()
    }

    /// The `&&` or `||` whose right operand a branch tests, as it is written.
    fn operator(&mut self, test: Value) -> Option<(SourcePosition, Role)> {
        let position = self.positions.of(test).filter(|_| decisions::is_last_operand(test))?;
        match (self.positions.text(position), self.positions.word(position)) {
            ([b'&', b'&', ..], _) | (_, b"and") => Some((position, Role::RightOfAnd)),
            ([b'|', b'|', ..], _) | (_, b"or") => Some((position, Role::RightOfOr)),
            _ => None,
        }
    }

    /// Nothing for a condition in a macro, since all of its code is at the macro's name.
    fn own_token(&mut self, condition: Value) -> Option<SourcePosition> {
        let value = written(condition);
        let position = self.position_of(value)?;
        let word = self.positions.word(position);
        let before =
            self.positions.text(SourcePosition { column: position.column.saturating_sub(2), ..position });
        let is_member = matches!(before, [b'-', b'>', ..] | [_, b'.', ..]);
        let is_named = match value.opcode() {
            _ if word.is_empty() || is_member => true,
            Opcode::XOR => word == b"not",
            Opcode::LOAD => {
                let address = value.operand(0);
                let name = address.name().rsplit_str("__const.").next().unwrap_or_default();
                name.contains_str(word)
                    || address.opcode() == Opcode::ELEMENT_POINTER
                        && begins_subscript(&self.positions.text(position)[word.len()..])
            }
            Opcode::CALL | Opcode::INVOKE => value.callee_name().contains_str(word),
            _ => false,
        };
        is_named.then_some(position)
    }
}

/// What the source tests. A comparison with zero that it does not have may be anywhere in the statement.
pub(super) fn written(mut value: Value) -> Value {
    let is_implicit = |own: Value| {
        [&b"tobool"[..], b"loadedv"].contains(&stem(own)) && own.opcode() != Opcode(0)
            || matches!(own.opcode(), Opcode::ZERO_EXTEND | Opcode::SIGN_EXTEND)
            || own.callee_name().starts_with(b"llvm.expect")
    };
    while is_implicit(value)
        && value.operand(0).opcode() != Opcode(0)
        && value.operand(0).location().is_some()
    {
        value = value.operand(0);
    }
    value
}

fn begins_subscript(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"[")
}
