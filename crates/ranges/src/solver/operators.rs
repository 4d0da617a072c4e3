//! The IR's integer operators as terms. Where one is undefined, its result is any value, unless that is assumed away.

use primrose_ir::{BinaryOp, Cmp, IntType, Op, Overflow, UnaryOp, Value};

use super::terms::{Binary, Term, mask, signed};
use super::{Premise, Solver};
use crate::Assumptions;

impl Solver<'_> {
    /// `None` if the result may be anything.
    pub(super) fn operate(&mut self, inst: Value) -> Option<Term> {
        let data = &self.frame.function[inst];
        let ty = data.ty.as_int()?;
        match data.op {
            Op::Unary(op, operand) => {
                let a = self.value(operand)?;
                self.unary(inst, op, ty, a, self.is_signed(operand))
            }
            Op::Binary(op, left, right) => {
                let (a, b) = (self.value(left)?, self.value(right)?);
                (self.terms[a].width == ty.bits)
                    .then(|| self.binary(inst, op, ty, a, b, self.is_signed(right)))?
            }
            Op::Compare(cmp, left, right) => {
                let (a, b, is_signed) = (self.value(left)?, self.value(right)?, self.is_signed(left));
                let (test, holds) = match cmp {
                    _ if self.terms[a].width != self.terms[b].width => return None,
                    Cmp::Eq | Cmp::Ne => (self.terms.binary(Binary::Equal, a, b), cmp == Cmp::Eq),
                    Cmp::Lt | Cmp::Ge => (self.terms.below(a, b, is_signed), cmp == Cmp::Lt),
                    Cmp::Gt | Cmp::Le => (self.terms.below(b, a, is_signed), cmp == Cmp::Gt),
                    _ => return None,
                };
                Some(if holds { test } else { self.terms.not(test) })
            }
            Op::Select(test, yes, no) => {
                let (test, yes, no) = (self.value(test)?, self.value(yes)?, self.value(no)?);
                Some(self.terms.select(test, yes, no))
            }
            _ => None,
        }
    }

    fn unary(&mut self, inst: Value, op: UnaryOp, ty: IntType, a: Term, is_signed: bool) -> Option<Term> {
        match op {
            UnaryOp::Convert => Some(self.terms.resize(a, ty.bits, is_signed)),
            _ if self.terms[a].width != ty.bits => None,
            UnaryOp::Copy | UnaryOp::Bitcast => Some(a),
            UnaryOp::Not => Some(self.terms.not(a)),
            UnaryOp::Neg | UnaryOp::Abs if ty.signed => {
                let result = if op == UnaryOp::Neg { self.terms.negated(a) } else { self.magnitude(a) };
                let overflows = self.terms.with_constant(Binary::Equal, a, ty.min() as u64);
                Some(self.checked(inst, ty, overflows, result))
            }
            UnaryOp::Neg if ty.overflow != Overflow::Undefined => Some(self.terms.negated(a)),
            _ => None,
        }
    }

    fn magnitude(&mut self, a: Term) -> Term {
        let is_negative = self.terms.is_negative(a);
        self.negated_if(is_negative, a)
    }

    fn negated_if(&mut self, test: Term, a: Term) -> Term {
        let negated = self.terms.negated(a);
        self.terms.select(test, negated, a)
    }

    fn partial(&mut self, inst: Value, kind: Assumptions, is_undefined: Term, result: Term) -> Term {
        if is_undefined == Term::FALSE {
            return result;
        }
        if self.assumes(kind) && self.heeds(Premise::Defined(inst)) {
            let is_defined = self.terms.not(is_undefined);
            self.require(is_defined);
            return result;
        }
        let any = self.unknown(self.terms[result].width);
        self.terms.select(is_undefined, any, result)
    }

    fn checked(&mut self, inst: Value, ty: IntType, overflows: Term, result: Term) -> Term {
        match ty.overflow {
            Overflow::Undefined => self.partial(inst, Assumptions::OVERFLOW, overflows, result),
            Overflow::Wraps | Overflow::Traps => result,
        }
    }

    fn binary(
        &mut self,
        inst: Value,
        op: BinaryOp,
        ty: IntType,
        a: Term,
        b: Term,
        b_is_signed: bool,
    ) -> Option<Term> {
        let terms = &mut self.terms;
        match op {
            BinaryOp::Shl | BinaryOp::Shr => {
                let wide = terms.resize(b, 64, b_is_signed);
                let fits = terms.with_constant(Binary::Below, wide, ty.bits.into());
                let (is_undefined, count) = (terms.not(fits), terms.resize(b, ty.bits, false));
                let right = if ty.signed { Binary::SignedShr } else { Binary::Shr };
                let result = terms.binary(if op == BinaryOp::Shl { Binary::Shl } else { right }, a, count);
                Some(self.partial(inst, Assumptions::SHIFT, is_undefined, result))
            }
            _ if terms[b].width != ty.bits => None,
            BinaryOp::And => Some(terms.and(a, b)),
            BinaryOp::Or => Some(terms.or(a, b)),
            BinaryOp::Xor => Some(terms.binary(Binary::Xor, a, b)),
            BinaryOp::PtrAdd => Some(terms.binary(Binary::Offset, a, b)),
            BinaryOp::PtrDiff => {
                let (result, is_below) = (terms.binary(Binary::Sub, a, b), terms.below(a, b, false));
                let is_negative = terms.is_negative(result);
                let overflows = terms.binary(Binary::Xor, is_below, is_negative);
                Some(self.checked(inst, ty, overflows, result))
            }
            BinaryOp::Min | BinaryOp::Max => {
                let is_below = terms.below(a, b, ty.signed);
                Some(if op == BinaryOp::Min {
                    terms.select(is_below, a, b)
                } else {
                    terms.select(is_below, b, a)
                })
            }
            BinaryOp::Add => self.arithmetic(inst, Binary::Add, ty, a, b),
            BinaryOp::Sub => self.arithmetic(inst, Binary::Sub, ty, a, b),
            BinaryOp::Mul => self.arithmetic(inst, Binary::Mul, ty, a, b),
            BinaryOp::Div => Some(self.division(inst, Binary::Div, ty, a, b)),
            BinaryOp::Rem => Some(self.division(inst, Binary::Rem, ty, a, b)),
            BinaryOp::Rotl | BinaryOp::Rotr => None,
        }
    }

    fn arithmetic(&mut self, inst: Value, op: Binary, ty: IntType, a: Term, b: Term) -> Option<Term> {
        let terms = &mut self.terms;
        let result = terms.binary(op, a, b);
        let (least, most) = (i128::from(signed(ty.min() as u64, ty.bits)), i128::from(mask(ty.bits) >> 1));
        let constant = terms.as_constant(b).map(|pattern| i128::from(signed(pattern, ty.bits)));
        let safe = match (op, constant) {
            (Binary::Add, Some(by)) => Some((least - by, most - by)),
            (Binary::Sub, Some(by)) => Some((least + by, most + by)),
            (Binary::Mul, Some(by @ 1..)) => Some((least / by, most / by)),
            _ => None,
        };
        let overflows = match safe {
            _ if ty.overflow != Overflow::Undefined => return Some(result),
            _ if !ty.signed => return None,
            Some((low, high)) => {
                let fits = terms.within(a, (low.max(least) as u64, high.min(most) as u64), true);
                terms.not(fits)
            }
            None if op == Binary::Mul => {
                let double = Some(2 * ty.bits).filter(|&bits| bits <= 64)?;
                let [a, b, result] = [a, b, result].map(|term| terms.resize(term, double, true));
                let exact = terms.binary(Binary::Mul, a, b);
                let fits = terms.binary(Binary::Equal, exact, result);
                terms.not(fits)
            }
            // The result has moved the wrong way from `a`.
            None => {
                let moved = if op == Binary::Add { (result, a) } else { (a, result) };
                let (moved, is_negative) = (terms.below(moved.0, moved.1, true), terms.is_negative(b));
                terms.binary(Binary::Xor, moved, is_negative)
            }
        };
        Some(self.checked(inst, ty, overflows, result))
    }

    fn division(&mut self, inst: Value, op: Binary, ty: IntType, a: Term, b: Term) -> Term {
        let mut result = self.terms.binary(op, a, b);
        if ty.signed {
            let (dividend, divisor) = (self.magnitude(a), self.magnitude(b));
            let size = self.terms.binary(op, dividend, divisor);
            let signs = if op == Binary::Div { self.terms.binary(Binary::Xor, a, b) } else { a };
            let is_negative = self.terms.is_negative(signs);
            result = self.negated_if(is_negative, size);
            if op == Binary::Div {
                let is_least = self.terms.with_constant(Binary::Equal, a, ty.min() as u64);
                let is_minus_one = self.terms.with_constant(Binary::Equal, b, u64::MAX);
                let overflows = self.terms.and(is_least, is_minus_one);
                result = self.checked(inst, ty, overflows, result);
            }
        }
        let is_zero = self.terms.with_constant(Binary::Equal, b, 0);
        self.partial(inst, Assumptions::DIVISION, is_zero, result)
    }
}
