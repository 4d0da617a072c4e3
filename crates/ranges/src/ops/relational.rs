//! Where operators meet relations: how a result compares with an operand, and what a relation between the
//! operands says of the result.

use primrose_ir::{BinaryOp, Overflow, Type, UnaryOp};

use super::arithmetic::sum;
use super::compare::int_related;
use super::integer::{may_overflow, winner};
use super::{Operation, Operator, Rules, assumed_by, decide, keeps_value, outcomes};
use crate::domain::{Assumptions, Int, IntRange, Range, Relation};

/// Bounds on a result minus one of its operands, as numbers. `None` is no bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub least: Option<i64>,
    pub most: Option<i64>,
    pub assumes: Assumptions,
}

impl Step {
    /// A bound that is too large to hold is loosened.
    fn new(least: Option<i128>, most: Option<i128>, assumes: Assumptions) -> Self {
        let least = least.and_then(|least| least.min(i64::MAX.into()).try_into().ok());
        Self { least, most: most.and_then(|most| most.max(i64::MIN.into()).try_into().ok()), assumes }
    }
}

impl Rules {
    /// How far the result may be from operand number `which`.
    pub(crate) fn step(&self, operation: Operation, operands: &[&Range], which: usize) -> Option<Step> {
        let (ty, a, b) = (operation.ty.as_int()?, operands[0].as_int()?, operands.last()?.as_int()?);
        let (own, other) = if which == 0 { (a, b) } else { (b, a) };
        let (lo, hi) = other.bounds()?;
        let mut needs = Assumptions::empty();
        let (least, most) = match (operation.operator, which) {
            (Operator::Unary(UnaryOp::Copy | UnaryOp::Convert), _) if keeps_value(a, ty) => {
                (Some(0), Some(0))
            }
            (Operator::Binary(op @ BinaryOp::Add), _) | (Operator::Binary(op @ BinaryOp::Sub), 0) => {
                let negated = |number: Int| number.to_i128()?.checked_neg();
                // Adding a large unsigned number to one that is large enough takes a small one away.
                let always_carries = op == BinaryOp::Add && !ty.signed && sum(a, b, false, false).is_empty();
                if always_carries && ty.overflow != Overflow::Undefined {
                    let short = |number: Int| {
                        negated(Int::new(false, ty.mask() - number.magnitude()))?.checked_sub(1)
                    };
                    (short(lo), short(hi))
                } else {
                    if may_overflow(operation.operator, a, b) {
                        (ty.overflow == Overflow::Undefined).then_some(())?;
                        needs = Assumptions::OVERFLOW;
                    }
                    if op == BinaryOp::Add {
                        (lo.to_i128(), hi.to_i128())
                    } else {
                        (negated(hi), negated(lo))
                    }
                }
            }
            (Operator::Binary(BinaryOp::PtrAdd), 0) if !self.semantics.pointers_wrap => {
                needs = Assumptions::OVERFLOW;
                let signed = super::convert(b, primrose_ir::IntType::signed(ty.bits));
                let (lo, hi) = signed.bounds()?;
                (lo.to_i128(), hi.to_i128())
            }
            (Operator::Binary(BinaryOp::Min), _) => (None, Some(0)),
            (Operator::Binary(BinaryOp::Max), _) => (Some(0), None),
            (Operator::Binary(BinaryOp::And), _) if own.is_nonnegative() => (None, Some(0)),
            (Operator::Binary(BinaryOp::Or), _) if other.is_nonnegative() => (Some(0), None),
            (Operator::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)), _)
                if a.is_nonnegative() && b.is_nonnegative() && (which == 0 || op == BinaryOp::Rem) =>
            {
                needs = Assumptions::DIVISION.when(b.contains(0));
                (None, Some(-(which as i128)))
            }
            (Operator::Binary(BinaryOp::Shr), 0) if a.is_nonnegative() => {
                needs = Assumptions::SHIFT.when(lo.is_negative() || hi.magnitude() >= ty.bits.into());
                (None, Some(0))
            }
            _ => return None,
        };
        self.allowed.contains(needs).then(|| Step::new(least, most, needs | assumed_by(operands)))
    }

    /// What the result's being in `result` says of the first operand against the second.
    pub(crate) fn operand_relation(
        &self,
        operation: Operation,
        result: &Range,
        operands: &[&Range],
    ) -> Option<(Relation, Step)> {
        let mut step = Step { least: None, most: None, assumes: result.assumes() };
        let op = match operation.operator {
            Operator::Compare(cmp) => {
                let possible = if operation.from.is_float() { Relation::all() } else { Relation::ORDERED };
                return Some((Relation::of(cmp, result.as_bool()?) & possible, step));
            }
            Operator::Binary(op @ (BinaryOp::Sub | BinaryOp::Xor | BinaryOp::PtrDiff)) => op,
            _ => return None,
        };
        let (ty, (lo, hi)) = (operation.ty.as_int()?, result.as_int()?.bounds()?);
        let sign = outcomes(result, &IntRange::constant(ty, 0).into());
        let exact = match op {
            BinaryOp::Sub => self.step(operation, operands, 0).map(|step| step.assumes),
            BinaryOp::PtrDiff => Some(Assumptions::OVERFLOW).filter(|&needs| self.allowed.contains(needs)),
            _ => None,
        };
        if let Some(needs) = exact {
            return Some((sign, Step::new(lo.to_i128(), hi.to_i128(), step.assumes | needs)));
        }
        // An overflow that is undefined could give anything, zero included.
        step.assumes |= Assumptions::OVERFLOW.when(op == BinaryOp::Sub && ty.overflow == Overflow::Undefined);
        self.allowed.contains(step.assumes).then_some((equal_or_not(sign), step))
    }

    /// A further range for the result, when its first two operands stand in `relation`.
    pub(crate) fn fold_related(
        &self,
        operation: Operation,
        operands: &[&Range],
        relation: Relation,
    ) -> Option<Range> {
        let relation = relation & outcomes(operands[0], operands[1]);
        let result = match operation.operator {
            Operator::Compare(cmp) => self.given(
                self.relation_needs(operation.from, [operands[0], operands[1]]),
                decide(cmp, relation),
            )?,
            Operator::Binary(op) => {
                let (ty, a, b) = (operation.ty.as_int()?, operands[0].as_int()?, operands[1].as_int()?);
                let zero = IntRange::constant(ty, 0);

                match op {
                    BinaryOp::Sub if !ty.signed && !relation.contains(Relation::LESS) => {
                        sum(a, b, true, false).intersection(&int_related(relation, &zero)).into()
                    }
                    BinaryOp::Sub if ty.signed && !may_overflow(operation.operator, a, b) => {
                        int_related(relation, &zero).into()
                    }
                    BinaryOp::Sub | BinaryOp::PtrDiff if ty.signed && ty.overflow == Overflow::Undefined => {
                        let needs = Assumptions::OVERFLOW.when(relation != Relation::EQUAL);
                        self.given(needs, int_related(relation, &zero))?
                    }
                    BinaryOp::Sub | BinaryOp::Xor => int_related(equal_or_not(relation), &zero).into(),
                    BinaryOp::Min | BinaryOp::Max if winner(op).contains(relation) => a.clone().into(),
                    BinaryOp::Min | BinaryOp::Max if winner(op).contains(relation.swapped()) => {
                        b.clone().into()
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(result.assuming(assumed_by(operands)))
    }
}

/// A relation without its direction.
fn equal_or_not(relation: Relation) -> Relation {
    relation | relation.swapped()
}

impl Operation {
    /// Whether [`Rules::step`] can say anything of operand number `which`.
    pub(crate) fn may_step(self, which: usize) -> bool {
        use BinaryOp::{Add, And, Div, Max, Min, Or, PtrAdd, Rem, Shr, Sub};
        match self.operator {
            _ if self.ty.is_float() => false,
            Operator::Unary(UnaryOp::Copy | UnaryOp::Convert)
            | Operator::Binary(Add | Min | Max | And | Or | Rem) => true,
            operator => which == 0 && matches!(operator, Operator::Binary(Sub | PtrAdd | Div | Shr)),
        }
    }

    /// Of a sum or a difference: the operand that the other is added to or taken from, if `is_it` accepts one.
    pub(crate) fn carried_operand(self, is_it: impl Fn(usize) -> bool) -> Option<usize> {
        match self.operator {
            Operator::Binary(BinaryOp::Add) => (0..2).find(|&which| is_it(which)),
            Operator::Binary(BinaryOp::Sub) => is_it(0).then_some(0),
            _ => None,
        }
    }

    /// Whether [`Rules::fold_related`] has a use for the relation between the operands.
    pub(crate) fn uses_relation(self) -> bool {
        use BinaryOp::{Max, Min, PtrDiff, Sub, Xor};
        match self.operator {
            Operator::Binary(Sub | Xor | Min | Max | PtrDiff) => !self.from.is_float(),
            operator => matches!(operator, Operator::Compare(_)),
        }
    }
}

/// For unsigned `x = y + c` or `x = y - c`, where `x` stands in `relation` to `y`: ranges for `x` and `y`.
/// The relation says whether the operation wrapped.
pub(crate) fn carry(operation: Operation, relation: Relation, c: &Range) -> Option<[Range; 2]> {
    let (Operator::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), Type::Int(ty)) =
        (operation.operator, operation.ty)
    else {
        return None;
    };
    if ty.signed || ty.overflow == Overflow::Undefined {
        return None;
    }
    // A difference is a sum read the other way: `y = x + c`.
    let relation = Relation::ORDERED & if op == BinaryOp::Add { relation } else { relation.swapped() };
    let (least, most) = c.as_int()?.key_bounds()?;
    let mut ranges = if relation == Relation::LESS && most != 0 {
        [IntRange::of_keys(ty, 0, most - 1), IntRange::of_keys(ty, ty.mask() - (most - 1), ty.mask())]
    } else if !relation.contains(Relation::LESS) {
        [IntRange::of_keys(ty, least, ty.mask()), IntRange::of_keys(ty, 0, ty.mask() - least)]
    } else {
        return None;
    };
    if op == BinaryOp::Sub {
        ranges.reverse();
    }
    Some(ranges.map(|range| Range::from(range).assuming(c.assumes())))
}
