//! The range of a value where it is defined: its operation, folded over its operands' ranges just before it.

use primrose_ir::{Access, Base, Block, Callee, IntType, Op, Place, Type, Value, alike};
use smallvec::SmallVec;

use super::{At, Fact, Query};
use crate::memory::{locate, table};
use crate::ops::{Operation, is_scalar};
use crate::{Assumptions, FloatRange, Int, IntRange, Oracles, Range, Relation};

pub(crate) type Ranges = SmallVec<[Range; 3]>;

pub(crate) fn borrowed(ranges: &Ranges) -> SmallVec<[&Range; 3]> {
    ranges.iter().collect()
}

impl Query<'_> {
    pub(crate) fn defined(&mut self, value: Value) -> Range {
        let data = &self.function[value];
        match (&data.op, data.ty.as_int()) {
            (&Op::Const(pattern), Some(int)) => IntRange::constant(int, pattern).into(),
            (&Op::Float(number), _) => FloatRange::constant(number).into(),
            _ if is_scalar(data.ty) => self.read(Fact::Defined(value)),
            _ => Range::UNKNOWN,
        }
    }

    pub(super) fn fold_definition(&mut self, value: Value) -> Range {
        let data = &self.function[value];
        if data.block.is_some_and(|block| !self.outline().is_reachable(block)) {
            return Range::empty(data.ty);
        }
        self.collect_inferences(value);
        let known = match (&data.op, Operation::of(self.function, value)) {
            (_, Some((operation, operands))) => {
                Some(self.fold_operation(operation, &operands, At::Before(value)))
            }
            (Op::Phi(args), _) => data.block.map(|block| self.fold_phi(value, block, args)),
            (Op::Address(place), _) => self.fold_address(value, place),
            (Op::Load(place), _) => self.fold_load(value, place),
            (Op::Call { callee, .. }, _) => self.fold_call(*callee, data.ty),
            (Op::Param(position), _) => {
                let facts = self.unit.facts(Callee::Direct(self.function.symbol));
                self.promised_nonnull(
                    facts.is_some_and(|facts| facts.nonnull_args.contains(position)),
                    data.ty,
                )
            }
            _ => None,
        };
        known.unwrap_or_else(|| Range::full(data.ty))
    }

    fn fold_operation(&mut self, operation: Operation, operands: &[Value], at: At) -> Range {
        let ranges: Ranges = operands.iter().map(|&operand| self.range_at(operand, at)).collect();
        let ranges = borrowed(&ranges);
        let mut result = self.rules.fold(operation, &ranges);
        if operation.uses_relation() && result.as_bool().is_none() {
            let (relation, needs) = self.relation_at(operands[0], operands[1], at);
            if !relation.contains(Relation::ORDERED)
                && let Some(related) = self.rules.fold_related(operation, &ranges, relation)
            {
                result.narrow(&related.assuming(needs));
            }
        }
        result
    }

    fn fold_phi(&mut self, phi: Value, block: Block, args: &[Value]) -> Range {
        let ty = self.function[phi].ty;
        let mut all = self.phi_arguments(block, args, ty, false);
        if self.outline().is_header(block) {
            let carried = self.in_trial(block, |query| query.phi_arguments(block, args, ty, true));
            let Some(carried) = carried else { return Range::full(ty) };
            all.widen(&carried);
            if let Some(group) = self.fold_group(phi, block) {
                all.narrow(&group);
            }
        }
        all
    }

    /// What comes to a phi over its retreating edges, or over the others.
    fn phi_arguments(&mut self, block: Block, args: &[Value], ty: Type, retreating: bool) -> Range {
        let mut all = Range::empty(ty);
        for (&edge, &arg) in self.function[block].preds.iter().zip(args) {
            if self.outline().retreats(edge) == retreating && !all.is_full() {
                all.widen(&self.phi_argument(arg, edge));
            }
        }
        all
    }

    fn fold_address(&mut self, value: Value, place: &Place) -> Option<Range> {
        let ty = self.function[value].ty.as_int()?;
        let Base::Pointer(pointer) = place.base else {
            return self.object_address(place, ty);
        };
        let base = self.range_at(pointer, At::Before(value));
        Some(self.rules.address_within(base.as_int()?, place)?.assuming(base.assumes()))
    }

    /// The address of a place in a local or a global.
    pub(crate) fn object_address(&self, place: &Place, ty: IntType) -> Option<Range> {
        let may_be_null = matches!(place.base, Base::Global(symbol)
            if self.unit.module[symbol].weak || self.rules.semantics.null_is_valid);
        let needs = Assumptions::OVERFLOW.when(place.index.is_some());
        self.rules.given(needs, IntRange::nonzero(ty)).filter(|_| !may_be_null)
    }

    fn fold_load(&mut self, load: Value, place: &Place) -> Option<Range> {
        let (at, ty) = (At::Before(load), self.function[load].ty);
        let mut range = self.source_of(load).map(|(source, needs)| self.range_at(source, at).assuming(needs));
        if self.oracles.contains(Oracles::TABLES) && place.access == Access::Plain {
            let location = locate(self.function, place);
            if let Some(contents) = table::containing(self.unit.module, &location) {
                let index = location.index.map(|index| self.range_at(index.value, at));
                if let Some(entries) = table::load(&self.rules, contents, &location, index.as_ref(), ty) {
                    range.get_or_insert_with(|| Range::full(ty)).narrow(&entries);
                }
            }
        }
        range
    }

    fn fold_call(&mut self, callee: Callee, ty: Type) -> Option<Range> {
        let unit = self.unit;
        let mut range = Range::full(ty);
        if let Some(body) = unit.body(callee).filter(|&body| alike(unit.module[body].returns, ty)) {
            match (&mut self.missing, unit.known_return(body)) {
                (None, _) => range = unit.return_range(body).clone(),
                (Some(_), _) if unit.in_one_cycle(self.func, body) => {}
                (Some(_), Some(known)) => range = known.clone(),
                (Some(missing), None) => missing.push(body),
            }
        }
        let promised = self.promised_nonnull(unit.facts(callee)?.returns_nonnull, ty);
        if let Some(promised) = promised.or_else(|| self.library_result(callee, ty.as_int()?)) {
            range.narrow(&promised);
        }
        Some(range)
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
