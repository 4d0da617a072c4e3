//! The inference oracle: what a statement's having finished says of its operands.

use std::ops::Range as Span;

use primrose_ir::{Base, BinaryOp, Block, Function, Op, Type, User, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::engine::{Position, Scopes};
use crate::memory::may_leave_early;
use crate::ops::Rules;
use crate::{Assumptions, At, Int, IntRange, Oracles, Query, Range, Unit};

/// How many inferences about one value are applied at one place, and how many are collected without a search.
const MAX_APPLIED: usize = 8;
const MAX_COLLECTED: usize = 32;
/// An access this many bits or more from a null pointer may well find memory.
const NULL_PAGE: u64 = 4096 * 8;

/// An operand is not zero, or else is in `0..below`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Inference {
    below: Option<u32>,
    needs: Assumptions,
}

impl Inference {
    pub fn range(self, rules: &Rules, ty: Type) -> Option<Range> {
        let ty = ty.as_int()?;
        let under = |limit: u32| IntRange::between(ty, Int::ZERO, (i128::from(limit) - 1).into());
        rules.given(self.needs, self.below.map_or_else(|| IntRange::nonzero(ty), under))
    }
}

/// What follows once `inst` has finished.
pub(crate) fn inferences(unit: &Unit, function: &Function, inst: Value) -> SmallVec<[(Value, Inference); 2]> {
    let semantics = function.semantics;
    let nonzero = |value, needs| (value, Inference { below: None, needs });
    let below = |value, limit, needs| (value, Inference { below: Some(limit), needs });
    let mut all = SmallVec::new();
    match (&function[inst].op, function[inst].ty.as_int()) {
        (Op::Load(place) | Op::Store(place, _), _) => {
            if let Base::Pointer(pointer) = place.base
                && !semantics.null_is_valid
                && !semantics.non_call_exceptions
                && place.size.is_some_and(|size| size > 0)
                && place.offset.unsigned_abs() < NULL_PAGE
            {
                all.push(nonzero(pointer, Assumptions::NULL));
            }
            all.extend(
                place.index.and_then(|index| Some(below(index.value, index.count?, Assumptions::BOUNDS))),
            );
        }
        (&Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor), Some(_))
            if !semantics.non_call_exceptions =>
        {
            all.push(nonzero(divisor, Assumptions::DIVISION));
        }
        (&Op::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count), Some(ty)) => {
            all.push(below(count, ty.bits.into(), Assumptions::SHIFT));
        }
        (Op::Call { callee, args }, _) if !semantics.null_is_valid => {
            let positions = unit.facts(*callee).into_iter().flat_map(|facts| &facts.nonnull_args);
            let promised = positions.filter_map(|&position| args.get(position as usize).copied());
            let pointers = promised.filter(|&arg| function[arg].ty.is_pointer());
            all.extend(pointers.map(|arg| nonzero(arg, Assumptions::DECLARATIONS)));
        }
        _ => {}
    }
    all
}

#[derive(Default)]
pub(super) struct Notes {
    scopes: FxHashMap<Value, Scopes<Inference>>,
    /// Without a search: the statements seen so far that imply something of each value.
    collected: FxHashMap<Value, Vec<Value>>,
}

impl Query<'_> {
    /// The inference oracle: the range that the statements which always run before `at` imply for `value`.
    pub fn inferred(&mut self, value: Value, at: At) -> Range {
        let mut range = Range::full(self.function[value].ty);
        if self.oracles.intersects(Oracles::INFERRED | Oracles::INFERRED_SEARCH)
            && let Some(block) = self.block_of(at).filter(|_| self.varies(value))
        {
            self.narrow_by_inferences(value, block, at, &mut range);
        }
        range
    }

    /// Tells the inference oracle of a statement. Folding one does so too. With a search there is no need.
    pub fn collect_inferences(&mut self, inst: Value) {
        if self.oracles & (Oracles::INFERRED | Oracles::INFERRED_SEARCH) != Oracles::INFERRED {
            return;
        }
        for (value, _) in inferences(self.unit, self.function, inst) {
            let notes = &mut self.notes.inferred;
            let seen = notes.collected.entry(value).or_default();
            if seen.len() < MAX_COLLECTED && !seen.contains(&inst) {
                seen.push(inst);
                notes.scopes.remove(&value);
            }
        }
    }

    pub(crate) fn narrow_by_inferences(&mut self, value: Value, block: Block, at: At, range: &mut Range) {
        let outline = self.outline();
        let users = outline.uses.of(value);
        let only_use_is_here = matches!((users, at), ([User::Inst(user)], At::Before(here)) if *user == here);
        if only_use_is_here || !self.oracles.intersects(Oracles::INFERRED | Oracles::INFERRED_SEARCH) {
            return;
        }
        let position = outline.position(block, at);
        if !self.notes.inferred.scopes.contains_key(&value) {
            let mut spans = Vec::new();
            if self.oracles.contains(Oracles::INFERRED_SEARCH) {
                for user in users {
                    if let User::Inst(inst) = *user {
                        self.add_spans(value, inst, &mut spans);
                    }
                }
            } else if let Some(seen) = self.notes.inferred.collected.get(&value) {
                seen.iter().for_each(|&inst| self.add_spans(value, inst, &mut spans));
            }
            self.notes.inferred.scopes.insert(value, Scopes::new(spans));
        }
        for inference in self.notes.inferred.scopes[&value].at(position).take(MAX_APPLIED) {
            if let Some(implied) = inference.range(&self.rules, self.function[value].ty) {
                range.narrow(&implied);
            }
        }
    }

    /// Adds where each thing that `inst` implies of `value` holds.
    fn add_spans(&self, value: Value, inst: Value, spans: &mut Vec<(Span<Position>, Inference)>) {
        let (function, outline) = (self.function, self.outline());
        for (_, inference) in inferences(self.unit, function, inst).into_iter().filter(|&(of, _)| of == value)
        {
            let Some(block) = self.block_of(At::Before(inst)) else { return };
            let after = outline.position(block, At::Before(inst)) + 1;
            if !may_leave_early(function, inst) {
                spans.push((after..outline.span(block).end, inference));
                continue;
            }
            spans.push((after..after + 1, inference));
            for &edge in function[block].succs.iter().filter(|&&edge| function[edge].kind.is_normal()) {
                if outline.sole_entrance(function[edge].to) == Some(edge) {
                    spans.push((outline.span(function[edge].to), inference));
                }
            }
        }
    }
}
