//! The inference oracle: what a statement's having finished says of its operands.

use primrose_ir::{Base, BinaryOp, Function, Module, Op, Type, Value};

use crate::engine::{Analyses, Lists, Outline, Position, Scopes, Spans};
use crate::memory::may_leave_early;
use crate::ops::Rules;
use crate::pool::{Known, Pool};
use crate::{Assumptions, At, Int, IntRange, Oracles, Query, Range};

/// How many inferences about one value are applied at one place, and how many are collected without a search.
const MAX_APPLIED: usize = 8;
const MAX_COLLECTED: usize = 32;
/// An access this many bits or more from a null pointer may well find memory.
const NULL_PAGE: u64 = 4096 * 8;

/// An operand is not zero, or else is in `0..below`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Inference {
    pub below: Option<u32>,
    pub needs: Assumptions,
}

impl Inference {
    /// What it says of an operand of type `ty`, if that may be assumed.
    pub fn known(self, pool: &mut Pool, rules: &Rules, ty: Type) -> Option<Known> {
        let ty = ty.as_int().filter(|_| rules.allowed.contains(self.needs))?;
        let known = match self.below {
            Some(limit) => pool.intern(IntRange::between(ty, Int::ZERO, (i128::from(limit) - 1).into())),
            None => pool.nonzero(Type::Int(ty)),
        };
        Some(known.assuming(self.needs))
    }
}

/// Lists what follows once `inst` has finished.
#[inline]
pub(crate) fn inferences(
    module: &Module,
    function: &Function,
    inst: Value,
    mut visit: impl FnMut(Value, Inference),
) {
    let (semantics, data) = (&function.semantics, &function[inst]);
    let nonzero = |needs| Inference { below: None, needs };
    let below = |limit, needs| Inference { below: Some(limit), needs };
    match (&data.op, data.ty) {
        (Op::Load(place) | Op::Store(place, _), _) => {
            if let Base::Pointer(pointer) = place.base
                && !semantics.null_is_valid
                && !semantics.non_call_exceptions
                && place.size.is_some_and(|size| size > 0)
                && place.offset.unsigned_abs() < NULL_PAGE
            {
                visit(pointer, nonzero(Assumptions::NULL));
            }
            if let Some(index) = place.index
                && let Some(count) = index.count
            {
                visit(index.value, below(count, Assumptions::BOUNDS));
            }
        }
        (&Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor), Type::Int(_))
            if !semantics.non_call_exceptions =>
        {
            visit(divisor, nonzero(Assumptions::DIVISION));
        }
        (&Op::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count), Type::Int(ty)) => {
            visit(count, below(ty.bits.into(), Assumptions::SHIFT));
        }
        (Op::Call { callee, args }, _) if !semantics.null_is_valid => {
            let positions = module.facts(*callee).map_or(&[][..], |facts| &facts.nonnull_args);
            for &arg in positions.iter().filter_map(|&position| args.get(position as usize)) {
                if function[arg].ty.is_pointer() {
                    visit(arg, nonzero(Assumptions::DECLARATIONS));
                }
            }
        }
        _ => {}
    }
}

/// For each value, the uses that imply something of it.
pub(super) type Index = Lists<(Value, Inference)>;

#[derive(Default)]
pub(super) struct Notes {
    scopes: Scopes<Inference>,
    /// Without a search: the uses seen so far.
    collected: Option<Index>,
}

impl Query<'_> {
    /// The inference oracle: the range that the statements which always run before `at` imply for `value`.
    pub fn inferred(&mut self, value: Value, at: At) -> Range {
        self.answer(self.function[value].ty, |query| {
            let (position, all) = (query.point(at)?.position, query.pool.full(query.function[value].ty));
            query.outline().values[value].varies.then(|| query.narrow_by_inferences(value, position, all))
        })
    }

    /// Tells the inference oracle of a statement. Folding one does so too. With a search there is no need.
    #[inline]
    pub fn collect_inferences(&mut self, inst: Value) {
        if self.oracles & (Oracles::INFERRED | Oracles::INFERRED_SEARCH) != Oracles::INFERRED {
            return;
        }
        let Notes { scopes, collected } = &mut self.notes.inferred;
        let collected = collected.get_or_insert_with(|| Index::new(self.function.values.len()));
        inferences(self.unit.module, self.function, inst, |value, inference| {
            if collected.of(value).count() < MAX_COLLECTED
                && collected.of(value).all(|seen| seen != (inst, inference))
            {
                collected.push(value, (inst, inference));
                scopes.forget(value);
            }
        });
    }

    #[inline]
    pub(crate) fn narrow_by_inferences(
        &mut self,
        value: Value,
        position: Position,
        mut known: Known,
    ) -> Known {
        let (module, function, Analyses { outline, indices }) =
            (self.unit.module, self.function, self.analyses());
        let Notes { scopes, collected } = &mut self.notes.inferred;
        let uses = match self.oracles.contains(Oracles::INFERRED_SEARCH) {
            true => Some(indices.inferred.get_or_init(|| search(module, function))),
            false => collected.as_ref(),
        };
        let Some(uses) = uses.filter(|uses| uses.has(value)) else { return known };
        let list = |spans: &mut _| {
            uses.of(value).for_each(|(inst, of)| add_spans(function, outline, inst, of, spans))
        };
        for (inference, _) in scopes.at(value, position, list).take(MAX_APPLIED) {
            if let Some(implied) = inference.known(&mut self.pool, &self.rules, function[value].ty) {
                known = self.pool.meet(known, implied);
            }
        }
        known
    }
}

fn search(module: &Module, function: &Function) -> Index {
    let mut uses = Index::new(function.values.len());
    for inst in function.values.keys() {
        inferences(module, function, inst, |value, inference| uses.push(value, (inst, inference)));
    }
    uses
}

/// Adds the places where `inst` is sure to have finished.
fn add_spans(
    function: &Function,
    outline: &Outline,
    inst: Value,
    inference: Inference,
    spans: &mut Spans<Inference>,
) {
    let Some(point) = outline.point(function, At::Before(inst)) else { return };
    let after = point.position + 1;
    if !may_leave_early(function, inst) {
        return spans.push((after..outline.span(point.block).end, inference));
    }
    spans.push((after..after + 1, inference));
    for &edge in function[point.block].succs.iter().filter(|&&edge| function[edge].kind.is_normal()) {
        if outline.sole_entry(function[edge].to) == Some(edge) {
            spans.push((outline.span(function[edge].to), inference));
        }
    }
}
