//! The range of a value where it is defined: its operation, folded over its operands' ranges just before it.

use primrose_ir::{Access, Base, Block, Callee, IntType, Op, Place, Type, Value, alike};

use super::{At, Point, Query, Task};
use crate::memory::{Root, locate};
use crate::ops::{Operation, flushed, is_scalar};
use crate::pool::Known;
use crate::{Assumptions, FloatRange, Int, IntRange, Oracles, Range, Relation};

impl Query<'_> {
    pub(super) fn fold_definition(&mut self, value: Value) -> Known {
        let data = &self.function[value];
        if let (&Op::Const(pattern), Some(int)) = (&data.op, data.ty.as_int()) {
            return self.pool.constant(int, pattern);
        }
        let Some(point) = self.point(At::Before(value)) else {
            return self.pool.empty(data.ty, Assumptions::empty());
        };
        self.collect_inferences(value);
        if let Some(operation) = self.operation(value) {
            return self.fold_operation(value, operation, point);
        }
        let known = match &data.op {
            _ if !is_scalar(data.ty) => None,

            &Op::Float(number) => Some(self.pool.intern(flushed(FloatRange::constant(number), data.ty))),
            Op::Phi(args) => Some(self.fold_phi(value, point.block, args)),
            Op::Address(place) => self.fold_address(place, data.ty, point),
            Op::Load(place) => self.fold_load(value, place, point),
            Op::Call { callee, .. } => self.fold_call(*callee, data.ty),
            Op::Param(position) => {
                let facts = self.unit.module.facts(Callee::Direct(self.function.symbol));
                let promised = facts.is_some_and(|facts| facts.nonnull_args.contains(position));
                self.promised_nonnull(promised, data.ty).map(|range| self.pool.intern(range))
            }
            _ => None,
        };
        known.unwrap_or_else(|| self.pool.full(data.ty))
    }

    fn fold_operation(&mut self, value: Value, operation: Operation, point: Point) -> Known {
        let inputs = self.inputs(value, |query, operand| query.range_at(operand, point));
        let result = self.pool.fold(&self.rules, operation, &inputs);
        if !operation.uses_relation() || result.is_single() {
            return result;
        }
        let operands = &self.outline().values[value].operands;
        let (relation, needs) = self.relation_at(operands[0], operands[1], point);
        if !relation.contains(Relation::ORDERED)
            && let Some(related) = self.pool.fold_related(&self.rules, operation, &inputs, relation)
        {
            return self.pool.meet(result, related.assuming(needs));
        }
        result
    }

    fn fold_phi(&mut self, phi: Value, block: Block, args: &[Value]) -> Known {
        let ty = self.function[phi].ty;
        if !self.outline().is_header(block) {
            return self.phi_arguments(block, args, ty, false);
        }
        let Some(()) = self.in_trial(block, |_| ()) else { return self.pool.full(ty) };
        let first = self.phi_arguments(block, args, ty, false);
        if first.is_full() {
            return first;
        }
        let carried = self.in_trial(block, |query| query.phi_arguments(block, args, ty, true));
        let all = self.pool.join(first, carried.expect("there is a level below"));
        self.fold_group(phi, block).map_or(all, |group| self.pool.meet(all, group))
    }

    /// What comes to a phi over its retreating edges, or over the others.
    fn phi_arguments(&mut self, block: Block, args: &[Value], ty: Type, retreating: bool) -> Known {
        let (outline, mut all) = (self.outline(), self.pool.empty(ty, Assumptions::empty()));
        for (&edge, &arg) in self.function[block].preds.iter().zip(args) {
            if (outline.rank(self.function[edge].from) >= outline.rank(block)) == retreating && !all.is_full()
            {
                let known = self.phi_argument(arg, edge);
                all = self.pool.join(all, known);
            }
        }
        all
    }

    fn fold_address(&mut self, place: &Place, ty: Type, point: Point) -> Option<Known> {
        let (range, needs) = match place.base {
            Base::Pointer(pointer) => {
                let base = self.range_at(pointer, point);
                (self.rules.address_within(self.pool[base].as_int()?, place)?, base.assumes)
            }
            Base::Global(symbol) if self.unit.module[symbol].weak || self.rules.semantics.null_is_valid => {
                return None;
            }
            _ => {
                let needs = Assumptions::OVERFLOW.when(place.index.is_some());
                (self.rules.given(needs, IntRange::nonzero(ty.as_int()?))?, needs)
            }
        };
        Some(self.pool.intern(range).assuming(needs))
    }

    fn fold_load(&mut self, load: Value, place: &Place, point: Point) -> Option<Known> {
        let repeated =
            self.source_of(load).map(|(source, needs)| self.range_at(source, point).assuming(needs));
        let location = locate(self.function, place);
        if !matches!(location.root, Root::Global(_))
            || !self.oracles.contains(Oracles::TABLES)
            || place.access != Access::Plain
        {
            return repeated;
        }
        let index = location.index.map(|index| self.range_at(index.value, point)).unwrap_or_default();
        let entry =
            self.pool.table_entry((self.unit.module, &self.rules), location, index, self.function[load].ty);
        repeated.into_iter().chain(entry).reduce(|a, b| self.pool.meet(a, b))
    }

    fn fold_call(&mut self, callee: Callee, ty: Type) -> Option<Known> {
        let unit = self.unit;
        let mut returned = None;
        if let Some(body) = unit.body(callee).filter(|&body| alike(unit.module[body].returns, ty)) {
            match unit.known_return(body) {
                _ if self.is_summary && unit.calls().in_one_cycle(self.func, body) => {}
                Some(range) if range.is_full() => {}
                Some(range) => returned = Some(self.pool.intern(range.clone())),
                None => self.postpone(Task::Callee(body)),
            }
        }
        let promised = self.promised_nonnull(unit.module.facts(callee)?.returns_nonnull, ty);
        let promised = promised
            .or_else(|| self.library_result(callee, ty.as_int()?))
            .map(|range| self.pool.intern(range));
        returned.into_iter().chain(promised).reduce(|a, b| self.pool.meet(a, b))
    }

    /// What the C library's functions can return.
    fn library_result(&self, callee: Callee, ty: IntType) -> Option<Range> {
        let Callee::Direct(symbol) = callee else { return None };
        let symbol = &self.unit.module[symbol];
        // Only a compiler that takes the name for the library's knows that the call writes nothing.
        let is_library = symbol.body.is_none() && symbol.facts()?.effects != primrose_ir::Effects::Writes;
        let most = match symbol.name.as_str() {
            // No object is as large as the greatest pointer difference, and a string ends with a zero.
            "strlen" if !ty.signed => (ty.max() >> 1).saturating_sub(2),
            "ffs" | "ffsl" | "ffsll" => 64,
            _ => return None,
        };
        let range = IntRange::between(ty, Int::ZERO, Int::new(false, most));
        self.rules.given(Assumptions::DECLARATIONS, range).filter(|_| is_library)
    }

    fn promised_nonnull(&self, promised: bool, ty: Type) -> Option<Range> {
        let int =
            ty.as_int().filter(|_| promised && ty.is_pointer() && !self.rules.semantics.null_is_valid)?;
        self.rules.given(Assumptions::DECLARATIONS, IntRange::nonzero(int))
    }
}
