//! Chooses the algorithm for each integer and pointer operator, and finds its hazards.

use primrose_ir::{BinaryOp, IntType, Overflow, Place, UnaryOp};

use super::arithmetic::{self, negation, sum, sum_may_overflow};
use super::compare::int_related;
use super::{Operation, Operator, Rules, assumed_by, bitwise, convert};
use crate::domain::{Assumptions, Int, IntRange, KnownBits, Range, Relation};

/// Whether the exact result may miss the type.
pub(super) fn may_overflow(operator: Operator, a: &IntRange, b: &IntRange) -> bool {
    match operator {
        Operator::Binary(BinaryOp::Add) => sum_may_overflow(a, b, false),
        Operator::Binary(BinaryOp::Sub) => sum_may_overflow(a, b, true),
        Operator::Binary(BinaryOp::Mul) => arithmetic::product_may_overflow(a, b),
        Operator::Binary(BinaryOp::Div) => arithmetic::quotient_may_overflow(a, b),
        Operator::Unary(UnaryOp::Neg) => sum_may_overflow(&IntRange::constant(a.ty(), 0), a, true),
        Operator::Unary(UnaryOp::Abs) => a.ty().signed && a.contains(a.ty().min()),
        _ => false,
    }
}

/// What the operands' ranges leave possible.
struct Hazards {
    undefined: Assumptions,
    wraps: bool,
}

fn hazards(operator: Operator, ty: IntType, a: &IntRange, b: &IntRange) -> Hazards {
    let overflows = may_overflow(operator, a, b);
    let wraps = overflows && ty.overflow != Overflow::Undefined;
    let undefined = match operator {
        Operator::Binary(BinaryOp::Div | BinaryOp::Rem) => Assumptions::DIVISION.when(b.contains(0)),
        Operator::Binary(BinaryOp::Shl | BinaryOp::Shr) => Assumptions::SHIFT
            .when(b.bounds().is_some_and(|(lo, hi)| lo.is_negative() || hi.magnitude() >= ty.bits.into())),
        _ => Assumptions::empty(),
    };
    Hazards { undefined: undefined | Assumptions::OVERFLOW.when(overflows && !wraps), wraps }
}

impl Operation {
    /// The undefined behaviour that operands in these ranges leave possible. Were it to happen, the operation
    /// could give one result here and another there.
    pub(crate) fn hazards(self, operands: &[&Range]) -> Assumptions {
        let found = || {
            Some(hazards(self.operator, self.ty.as_int()?, operands[0].as_int()?, operands.last()?.as_int()?))
        };
        found().map_or(Assumptions::empty(), |found| found.undefined)
    }

    /// Whether it has hazards for some operands.
    pub(crate) fn is_partial(self) -> bool {
        use BinaryOp::{Add, Div, Mul, Rem, Shl, Shr, Sub};
        self.ty.as_int().is_some_and(|ty| match self.operator {
            Operator::Binary(Add | Sub | Mul) | Operator::Unary(UnaryOp::Neg | UnaryOp::Abs) => {
                ty.overflow == Overflow::Undefined
            }
            operator => matches!(operator, Operator::Binary(Div | Rem | Shl | Shr)),
        })
    }
}

impl Rules {
    pub(super) fn fold_int(&self, operation: Operation, operands: &[&Range]) -> Range {
        let folded = || {
            let (ty, a, b) = (operation.ty.as_int()?, operands[0].as_int()?, operands.last()?.as_int()?);
            let Hazards { undefined, wraps } = hazards(operation.operator, ty, a, b);
            match operation.operator {
                Operator::Binary(BinaryOp::PtrAdd) => self.moved_pointer(a, b),
                Operator::Unary(op) => self.given(undefined, unary(op, ty, a, wraps)?),
                Operator::Binary(op) => self.given(undefined, binary(op, a, b, wraps)?),
                _ => None,
            }
        };
        folded().unwrap_or_else(|| Range::full(operation.ty))
    }

    pub(super) fn solve_int(
        &self,
        operation: Operation,
        result: &Range,
        operands: &[&Range],
        which: usize,
    ) -> Option<Range> {
        let (ty, wanted) = (operation.ty.as_int()?, result.as_int()?);
        let (a, b) = (operands[0].as_int()?, operands.last()?.as_int()?);
        let Hazards { mut undefined, wraps } = hazards(operation.operator, ty, a, b);
        let solved = match operation.operator {
            Operator::Binary(BinaryOp::PtrAdd) if which == 0 && b.as_constant() == Some(Int::ZERO) => {
                wanted.clone()
            }
            Operator::Binary(BinaryOp::PtrAdd)
                if self.pointers_avoid_null() && wanted.as_constant() == Some(Int::ZERO) =>
            {
                undefined = Assumptions::OVERFLOW;
                IntRange::constant([a, b][which].ty(), 0)
            }
            Operator::Unary(op) => unary_operand(op, wanted, a, wraps)?,
            Operator::Binary(op) => binary_operand(op, wanted, a, b, which == 0, wraps)?,
            _ => return None,
        };
        Some(self.given(undefined, solved)?.assuming(result.assumes() | assumed_by(operands)))
    }

    fn pointers_avoid_null(&self) -> bool {
        !self.semantics.null_is_valid && !self.semantics.pointers_wrap
    }

    /// The address of a place whose base pointer is in `base`.
    pub(crate) fn address_within(&self, base: &IntRange, place: &Place) -> Option<Range> {
        let offset = match place.index {
            None => IntRange::constant(base.ty(), (place.offset / 8) as u128),
            Some(_) => IntRange::full(base.ty()),
        };
        self.moved_pointer(base, &offset)
    }

    /// A pointer plus an offset, which is null only if both are zero.
    fn moved_pointer(&self, pointer: &IntRange, offset: &IntRange) -> Option<Range> {
        let offset = convert(offset, pointer.ty());
        let is_zero = |range: &IntRange| range.as_constant() == Some(Int::ZERO);
        let is_small_step =
            offset.as_constant().is_some_and(|bytes| bytes.magnitude() <= pointer.ty().mask() >> 1)
                && !sum_may_overflow(pointer, &offset, false);
        if is_zero(&offset) || pointer.as_constant().is_some() && is_small_step {
            Some(sum(pointer, &offset, false, true).into())
        } else if self.pointers_avoid_null() && !(pointer.contains(0) && offset.contains(0)) {
            self.given(Assumptions::OVERFLOW, IntRange::nonzero(pointer.ty()))
        } else {
            None
        }
    }
}

fn unary(op: UnaryOp, ty: IntType, a: &IntRange, wraps: bool) -> Option<IntRange> {
    Some(match op {
        UnaryOp::Copy => a.clone(),
        UnaryOp::Convert | UnaryOp::Bitcast => convert(a, ty),
        UnaryOp::Neg => negation(a, wraps),
        UnaryOp::Not => bitwise::not(a),
        UnaryOp::Abs => arithmetic::magnitude(a, wraps),
        UnaryOp::Popcount | UnaryOp::Clz | UnaryOp::Ctz => bitwise::count_bits(op, a, ty),
        UnaryOp::Bswap => bitwise::swap_bytes(a),
        _ => return None,
    })
}

fn unary_operand(op: UnaryOp, result: &IntRange, a: &IntRange, wraps: bool) -> Option<IntRange> {
    Some(match op {
        UnaryOp::Convert | UnaryOp::Bitcast => convert::converted(result, a),
        UnaryOp::Abs if a.ty().signed => result.union(&negation(result, true)),
        UnaryOp::Abs => result.clone(),
        UnaryOp::Popcount | UnaryOp::Clz | UnaryOp::Ctz => bitwise::counted(op, result, a.ty()),
        // The others undo themselves.
        _ => unary(op, a.ty(), result, wraps)?,
    })
}

fn binary(op: BinaryOp, a: &IntRange, b: &IntRange, wraps: bool) -> Option<IntRange> {
    Some(match op {
        BinaryOp::Add | BinaryOp::Sub => sum(a, b, op == BinaryOp::Sub, wraps),
        BinaryOp::Mul => arithmetic::product(a, b, wraps),
        BinaryOp::Div => arithmetic::quotient(a, b, wraps),
        BinaryOp::Rem => arithmetic::remainder(a, b),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => bitwise::logic(op, a, b),
        BinaryOp::Shl => bitwise::shift_left(a, b),
        BinaryOp::Shr => bitwise::shift_right(a, b),
        BinaryOp::Rotl | BinaryOp::Rotr => bitwise::rotate(a, b, op == BinaryOp::Rotl),
        BinaryOp::Min | BinaryOp::Max => {
            let winning = |x: &IntRange, y| x.intersection(&int_related(winner(op), y));
            winning(a, b).union(&winning(b, a))
        }
        BinaryOp::PtrAdd | BinaryOp::PtrDiff => return None,
    })
}

/// How the result of `min` or `max` compares with each operand.
pub(super) fn winner(op: BinaryOp) -> Relation {
    if op == BinaryOp::Min { Relation::AT_MOST } else { Relation::AT_LEAST }
}

fn binary_operand(
    op: BinaryOp,
    result: &IntRange,
    a: &IntRange,
    b: &IntRange,
    first: bool,
    wraps: bool,
) -> Option<IntRange> {
    let (known, other) = if first { (a, b) } else { (b, a) };
    Some(match (op, first) {
        (BinaryOp::Add, _) => sum(result, other, true, wraps),
        (BinaryOp::Sub, true) => sum(result, other, false, wraps),
        (BinaryOp::Sub, false) => sum(other, result, true, wraps),
        (BinaryOp::Mul, _) if wraps => {
            let odd = KnownBits { zeros: 0, ones: result.known_bits().ones & 1 };
            (!result.contains(0)).then(|| IntRange::nonzero(known.ty()).with_bits(odd))?
        }
        (BinaryOp::Mul, _) => arithmetic::factor(result, other),
        (BinaryOp::Div, _) if wraps => return None,
        (BinaryOp::Div, true) => arithmetic::dividend(result, other),
        (BinaryOp::Div, false) => arithmetic::divisor(result, other),
        (BinaryOp::Rem, true) => arithmetic::remainder_dividend(result, other),
        (BinaryOp::Rem, false) => arithmetic::remainder_divisor(result),
        (BinaryOp::And, _) => bitwise::and_operand(result, other),
        (BinaryOp::Or, _) => bitwise::or_operand(result, other),
        (BinaryOp::Xor, _) => bitwise::logic(op, result, other),
        (BinaryOp::Shl, true) => bitwise::shifted_left(result, known, other),
        (BinaryOp::Shr, true) => bitwise::shifted_right(result, other),
        (BinaryOp::Shl | BinaryOp::Shr, false) => bitwise::shift_count(op, result, other, known),
        (BinaryOp::Rotl | BinaryOp::Rotr, true) => bitwise::rotate(result, other, op == BinaryOp::Rotr),
        (BinaryOp::Min | BinaryOp::Max, _) => {
            // The operand is the result, or else it lost to the other operand, which is.
            let lost = int_related(winner(op).swapped(), &result.intersection(other));
            result.union(&lost)
        }
        _ => return None,
    })
}
