//! The operators: each folds ranges forwards, and solves backwards for each operand.
//!
//! An integer operator first finds its *hazards*: the kinds of undefined behaviour that its operands' ranges
//! leave possible. It then computes as if none happened, and the answer assumes exactly those. If they may not
//! be assumed, the answer is "unknown".

mod arithmetic;
mod bitwise;
mod compare;
mod convert;
mod float;
mod integer;
mod relational;
mod subnormal;

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use primrose_ir::{
    Base, BinaryOp, Cmp, FloatType, Function, Op, Place, Semantics, Type, UnaryOp, Value, ValueData,
};

use self::compare::{outcomes, related};
pub(crate) use self::convert::convert;
use self::convert::keeps_value;
pub(crate) use self::relational::{Step, carry};
pub(crate) use self::subnormal::{Reader, flushed};
use crate::domain::{Assumptions, FloatRange, Range, Relation, Values};

/// A function of its operands alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// Of one operand.
    Unary(UnaryOp),
    /// Of two operands.
    Binary(BinaryOp),
    /// A comparison of two operands.
    Compare(Cmp),
    /// The second operand if the first is true, and otherwise the third.
    Select,
    /// The product of the first two operands, plus the third.
    Fma,
}

/// An operator at the types of its result and its first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// What it computes.
    pub operator: Operator,
    /// The type of the result, which says what overflow does.
    pub ty: Type,
    /// The type of the first operand.
    pub from: Type,
}

impl Hash for Operation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.code());
    }
}

/// The operands of an operation on scalars. Any other value has none.
#[derive(Clone, Copy)]
pub(crate) struct Operands {
    values: [Value; 3],
    count: u8,
}

impl Deref for Operands {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values[..self.count.into()]
    }
}

impl Operands {
    pub fn of(function: &Function, data: &ValueData) -> Self {
        let (values, count) = match data.op {
            Op::Unary(_, a) | Op::Address(Place { base: Base::Pointer(a), index: None, offset: 0, .. }) => {
                ([a; 3], 1)
            }
            Op::Binary(_, a, b) | Op::Compare(_, a, b) => ([a, b, b], 2),
            Op::Select(a, b, c) | Op::Fma(a, b, c) => ([a, b, c], 3),
            _ => return Self { values: [Value::from_u32(0); 3], count: 0 },
        };
        Self {
            values,
            count: if is_scalar(data.ty) && is_scalar(function[values[0]].ty) { count } else { 0 },
        }
    }
}

impl Operation {
    /// Every [code](Self::code) is below this.
    pub(crate) const CODES: u64 = 1 << 40;

    /// The operation that computes `value` from its `operands`, if it has any.
    #[inline]
    pub(crate) fn at(function: &Function, value: Value, operands: &Operands) -> Option<Self> {
        let (from, data) = (function[*operands.first()?].ty, &function[value]);
        let operator = match data.op {
            Op::Unary(op, _) => Operator::Unary(op),
            Op::Binary(op, ..) => Operator::Binary(op),
            Op::Compare(cmp, ..) => Operator::Compare(cmp),
            Op::Select(..) => Operator::Select,
            Op::Fma(..) => Operator::Fma,
            _ => Operator::Unary(UnaryOp::Copy),
        };
        Some(Self { operator, ty: data.ty, from })
    }

    pub(crate) fn arity(self) -> usize {
        match self.operator {
            Operator::Unary(_) => 1,
            Operator::Binary(_) | Operator::Compare(_) => 2,
            Operator::Select | Operator::Fma => 3,
        }
    }

    /// A number that no other operation on scalars has.
    #[inline]
    pub(crate) fn code(self) -> u64 {
        let of_type = |ty| match ty {
            Type::Int(int) => u64::from(int.bits) | u64::from(int.signed) << 8 | (int.overflow as u64) << 9,
            Type::Ptr(bits) => 1 << 11 | u64::from(bits),
            Type::Float(format) => 2 << 11 | format as u64,
            _ => 3 << 11,
        };
        let operator = match self.operator {
            Operator::Unary(op) => op as u64,
            Operator::Binary(op) => 1 << 6 | op as u64,
            Operator::Compare(cmp) => 2 << 6 | cmp as u64,
            Operator::Select => 3 << 6,
            Operator::Fma => 4 << 6,
        };
        operator << 28 | of_type(self.ty) << 14 | of_type(self.from)
    }

    /// Whether the same operands always give the same result. The compiler may round floats differently in two
    /// places, and some operators may give anything for some operands.
    pub(crate) fn is_repeatable(self) -> bool {
        match self.operator {
            Operator::Unary(UnaryOp::Copy) | Operator::Select => true,
            Operator::Unary(UnaryOp::Clz | UnaryOp::Ctz) => false,
            _ => !self.ty.is_float() && !self.from.is_float(),
        }
    }

    /// Whether the result is the operand, bit for bit and in the same order among its fellows.
    pub(crate) fn is_copy(self) -> bool {
        let shape = |ty: Type| ty.as_int().map(|int| (int.bits, int.signed));
        match self.operator {
            Operator::Unary(UnaryOp::Copy) => true,
            Operator::Unary(UnaryOp::Convert | UnaryOp::Bitcast) => {
                shape(self.ty).is_some() && shape(self.ty) == shape(self.from)
            }
            _ => false,
        }
    }
}

pub(crate) fn is_scalar(ty: Type) -> bool {
    ty.as_int().is_some() || ty.is_float()
}

/// What operators may rely on: the user's flags, and the undefined behaviour that may be assumed away.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The function's flags.
    pub semantics: Semantics,
    /// What an answer may assume.
    pub allowed: Assumptions,
    /// Whether two operations may read one subnormal float differently.
    pub float_mode_may_change: bool,
}

impl Rules {
    /// The range of the result, for operands in these ranges.
    ///
    /// # Panics
    /// If the operands do not suit the operation in number.
    pub fn fold(&self, operation: Operation, operands: &[&Range]) -> Range {
        self.in_any_mode(operation, operands, false, |operands| self.fold_as_read(operation, operands))
    }

    fn fold_as_read(&self, operation: Operation, operands: &[&Range]) -> Range {
        let Operation { operator, ty, from } = operation;
        if let Some(dead) = operands.iter().find(|operand| operand.is_empty())
            && operator != Operator::Select
        {
            return Range::empty(ty).assuming(dead.assumes());
        }
        let result = match operator {
            _ if (ty.is_float() || from.is_float()) && self.floats_are_loose() => Range::full(ty),
            Operator::Compare(cmp) => decide(cmp, outcomes(operands[0], operands[1])),
            Operator::Select => {
                let mut either = Range::empty(ty);
                for (choice, arm) in [(1, operands[1]), (0, operands[2])] {
                    if operands[0].as_int().is_none_or(|test| test.contains(choice)) {
                        either.widen(arm);
                    }
                }
                either
            }
            _ => match (ty, operands[0].values()) {
                (Type::Float(format), _) => fold_float(operator, format, operands).into(),
                (_, Values::Int(_)) => self.fold_int(operation, operands),
                (Type::Int(to), Values::Float(a)) if operator == Operator::Unary(UnaryOp::Convert) => {
                    float::to_int(*a, to).into()
                }
                _ => Range::full(ty),
            },
        };
        result.assuming(assumed_by(operands))
    }

    /// A range for operand number `which` that holds whenever the result is in `result`. It is not
    /// intersected with what `operands` already says of it.
    pub fn solve(&self, operation: Operation, result: &Range, operands: &[&Range], which: usize) -> Range {
        self.in_any_mode(operation, operands, true, |operands| {
            self.solve_as_read(operation, result, operands, which)
        })
    }

    fn solve_as_read(
        &self,
        operation: Operation,
        result: &Range,
        operands: &[&Range],
        which: usize,
    ) -> Range {
        let Operation { operator, ty, from } = operation;
        let solved = match operator {
            _ if from.is_float() && self.floats_are_loose() => None,
            Operator::Compare(cmp) => result.as_bool().map(|holds| {
                let relation = Relation::of(cmp, holds);
                let relation = if which == 0 { relation } else { relation.swapped() };
                self.related(from, relation, operands[1 - which]).assuming(result.assumes())
            }),
            Operator::Select => solve_select(result, operands, which),
            _ => match (ty, result.as_float()) {
                (Type::Float(format), Some(floats)) => solve_float(operator, format, floats, operands, which)
                    .map(|range| Range::from(range).assuming(result.assumes() | assumed_by(operands))),
                _ => self.solve_int(operation, result, operands, which),
            },
        };
        solved.unwrap_or_else(|| operands[which].filled())
    }

    /// The values of type `ty` that stand in `relation` to a member of `other`.
    fn related(&self, ty: Type, relation: Relation, other: &Range) -> Range {
        let mut range = related(relation, other);
        let is_discrete = matches!(ty, Type::Float(FloatType::F32 | FloatType::F64));
        if let Some(floats) = range.as_float()
            && let Some((lo, hi)) = floats.bounds()
            && is_discrete
            && !relation.contains(Relation::EQUAL)
            && !(relation.contains(Relation::UNORDERED)
                && other.as_float().is_some_and(FloatRange::may_be_nan))
        {
            let lo = if relation.contains(Relation::LESS) { lo } else { lo.next_up() };
            let hi = if relation.contains(Relation::GREATER) { hi } else { hi.next_down() };
            range = FloatRange::between(lo, hi).with_nan(floats.may_be_nan()).into();
        }
        range.assuming(other.assumes())
    }

    /// Whether the compiler may change what float arithmetic and comparisons give.
    pub(crate) fn floats_are_loose(&self) -> bool {
        self.semantics.finite_math || self.semantics.reassociate || self.semantics.excess_precision
    }

    /// A number below 2^13 that differs between any two sets of rules that the operators tell apart.
    #[inline]
    pub(crate) fn code(&self) -> u64 {
        let flags = [
            self.semantics.null_is_valid,
            self.semantics.pointers_wrap,
            self.floats_are_loose(),
            self.float_mode_may_change,
        ];
        flags.into_iter().fold(self.allowed.bits().into(), |code, flag| code << 1 | u64::from(flag))
    }

    /// `range`, if what it needs may be assumed.
    pub(crate) fn given(&self, needs: Assumptions, range: impl Into<Range>) -> Option<Range> {
        self.allowed.contains(needs).then(|| range.into().assuming(needs))
    }
}

fn assumed_by(operands: &[&Range]) -> Assumptions {
    operands.iter().fold(Assumptions::empty(), |all, operand| all | operand.assumes())
}

/// The result of a comparison whose operands can only have the outcomes `possible`.
pub(crate) fn decide(cmp: Cmp, possible: Relation) -> Range {
    match [false, true].map(|result| possible.intersects(Relation::of(cmp, result))) {
        [true, true] => Range::full(Type::Bool),
        [false, false] => Range::empty(Type::Bool),
        [_, result] => Range::boolean(result),
    }
}

fn solve_select(result: &Range, operands: &[&Range], which: usize) -> Option<Range> {
    let solved = if which == 0 {
        let misses = |arm: &Range| arm.narrowed(result).is_some_and(|both| both.is_empty());
        Range::boolean([false, true].into_iter().find(|&test| misses(operands[1 + usize::from(test)]))?)
    } else {
        (operands[0].as_bool()? == (which == 1)).then(|| result.clone())?
    };
    Some(solved.assuming(result.assumes() | assumed_by(operands)))
}

fn fold_float(operator: Operator, format: FloatType, operands: &[&Range]) -> FloatRange {
    let float = |index: usize| operands[index].as_float().unwrap_or(FloatRange::FULL);
    match (operator, operands[0].as_int()) {
        (Operator::Unary(UnaryOp::Convert), Some(int)) => float::from_int(int, format),
        (Operator::Unary(op), _) => float::unary(op, float(0), format),
        (Operator::Binary(op), _) => float::binary(op, float(0), float(1), format),
        _ => {
            let product = float::binary(BinaryOp::Mul, float(0), float(1), FloatType::F64);
            float::binary(BinaryOp::Add, product, float(2), format)
        }
    }
}

fn solve_float(
    operator: Operator,
    format: FloatType,
    result: FloatRange,
    operands: &[&Range],
    which: usize,
) -> Option<FloatRange> {
    operands[which].as_float()?;
    match operator {
        Operator::Unary(op) => Some(float::unary_operand(op, result, format)),
        Operator::Binary(op) => {
            Some(float::binary_operand(op, result, operands[1 - which].as_float()?, which == 0, format))
        }
        _ => Some(FloatRange::FULL.with_nan(result.may_be_nan())),
    }
}
