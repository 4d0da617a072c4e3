//! Names for the constants that pairing leaves as numbers. If the function's quotes say that `TYPE` is 16191, then
//! 16191 is `TYPE` in a statement that has `== TYPE` and no other name for that number.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::tokens::{Token, statements};
use super::{Kind, Quotes, kind_of, operator};
use crate::*;

/// A bit pattern means nothing without its type.
type Constant = (Type, u128);

/// A conversion to fewer bits may well have changed a name's value.
const NARROWEST_SURE: u32 = 32;

fn constant(function: &Function, value: Value) -> Option<Constant> {
    function[value].ty.as_int()?;
    Some((function[value].ty, function.constant(value)?))
}

/// An instruction's constant operand, if it is of a kind that is quoted.
fn operand(function: &Function, inst: Value) -> Option<(Kind, Constant)> {
    let (kind, other) = match function[inst].op {
        Op::Binary(BinaryOp::And, _, mask) => (Kind::Mask, mask),
        Op::Store(_, value) => (Kind::Assignment, value),
        Op::Unary(UnaryOp::Copy, from) if function[inst].name.is_some() => (Kind::Assignment, from),
        Op::Compare(cmp, _, other) => (kind_of(cmp), other),
        _ => return None,
    };
    Some((kind, constant(function, other)?))
}

impl Quotes {
    /// What each name that is quoted stands for, or `None` if the quotes differ.
    fn meanings(&self, function: &Function) -> FxHashMap<String, Option<Constant>> {
        let is_wide =
            |(ty, _): &Constant| ty.as_int().is_some_and(|int| u32::from(int.bits) >= NARROWEST_SURE);
        let operands = self.operands.iter().filter_map(|(&inst, text)| match operand(function, inst)? {
            // `i < COUNT` becomes `i <= 39`.
            (Kind::Order, _) => None,
            (kind, constant) => (kind == Kind::Equality || is_wide(&constant)).then_some((text, constant)),
        });
        let labels = self.labels.iter().filter_map(|(&edge, texts)| {
            let (&[(low, _)], [only]) = (function[edge].kind.cases(), &texts[..]) else { return None };
            Some((only, (function[function[function[edge].from].terminator.operand()?].ty, low)))
        });
        let arguments = self.arguments.iter().filter_map(|(&(call, position), text)| {
            let Op::Call { args, .. } = &function[call].op else { return None };
            Some((text, constant(function, args[position]).filter(is_wide)?))
        });
        let mut meanings = FxHashMap::default();
        for (text, constant) in operands.chain(labels).chain(arguments) {
            if text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                meanings.entry(text.clone()).or_insert(Some(constant)).take_if(|known| *known != constant);
            }
        }
        meanings
    }

    pub(super) fn lend_names(
        &mut self,
        function: &Function,
        tokens: &[Token],
        token_at: &dyn Fn(Option<Loc>) -> Option<usize>,
    ) {
        let (meanings, statements) = (self.meanings(function), statements(tokens));
        let mut uses = BTreeMap::<_, Vec<_>>::new();
        for &inst in function.blocks.values().flat_map(|block| &block.insts) {
            if let Some((at, (kind, (ty, pattern)))) =
                token_at(function[inst].loc).zip(operand(function, inst))
            {
                let statement = statements.partition_point(|statement| statement.end <= at);
                uses.entry((statement, kind, pattern)).or_default().push((inst, ty));
            }
        }
        for ((statement, kind, pattern), insts) in uses {
            let Some(tokens) = statements.get(statement).map(|span| &tokens[span.clone()]) else { continue };
            let means_it = |token: &Token| {
                insts.iter().all(|&(_, ty)| meanings.get(token.text) == Some(&Some((ty, pattern))))
            };
            let places: Vec<_> = (0..tokens.len()).filter(|&at| means_it(&tokens[at])).collect();
            let Some(name) = places.first().map(|&at| tokens[at].text) else { continue };
            let is_operator = |at: usize| {
                tokens.get(at).and_then(|token| operator(token.text)).is_some_and(|own| own.0 == kind)
            };
            let operands =
                places.iter().filter(|&&at| is_operator(at.wrapping_sub(1)) || is_operator(at + 1));
            // In `!n && status == OK`, only one of the zeros is `OK`.
            if operands.count() >= insts.len() && places.iter().all(|&at| tokens[at].text == name) {
                for (inst, _) in insts {
                    self.operands.entry(inst).or_insert_with(|| name.to_owned());
                }
            }
        }
    }
}
