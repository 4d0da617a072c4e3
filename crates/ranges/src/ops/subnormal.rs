//! Subnormal operands, which a processor reads as zero under x86's DAZ, or AArch64's FZ, FZ16 or FIZ.
//!
//! A float's range is of the number that the processor reads, so in any one mode the operators need no change. It
//! takes more where a library or another unit reads the bits, and where the mode may change between two readings.

use primrose_ir::{BinaryOp, FloatType, Type, UnaryOp};

use super::{Operation, Operator, Rules};
use crate::domain::{Assumptions, FloatRange, Range};

const GREATEST_HALF: f64 = 65504.0;

/// The least normal number, if the format's subnormals can be flushed.
fn least_normal(format: FloatType) -> Option<f64> {
    match format {
        FloatType::F16 => Some(2f64.powi(-14)),
        FloatType::BF16 | FloatType::F32 => Some(f32::MIN_POSITIVE.into()),
        FloatType::F64 => Some(f64::MIN_POSITIVE),
        FloatType::F80 | FloatType::F128 => None,
    }
}

/// The zeros and the subnormals, if they can be confused.
fn tiny(ty: Type) -> FloatRange {
    let Type::Float(format) = ty else { return FloatRange::EMPTY };
    least_normal(format)
        .map_or(FloatRange::EMPTY, |least| FloatRange::between(-least.next_down(), least.next_down()))
}

fn has_tiny(range: FloatRange, ty: Type) -> bool {
    !range.intersection(tiny(ty)).is_empty()
}

/// What a member of `range` may be read as.
pub(crate) fn flushed(range: FloatRange, ty: Type) -> FloatRange {
    if has_tiny(range, ty) { range.union(FloatRange::constant(0.0)) } else { range }
}

/// What may be read as a member of `range`.
fn unflushed(range: FloatRange, ty: Type) -> FloatRange {
    if range.contains(0.0) { range.union(tiny(ty)) } else { range }
}

/// What one reader may make of the bits that another takes for a member of `range`.
fn reread(range: FloatRange, ty: Type) -> FloatRange {
    // Under AArch64's AHP, a conversion takes a half's infinities and NaNs for large numbers.
    let is_huge = range.may_be_nan() || range.bounds().is_some_and(|(lo, hi)| hi.max(-lo) > GREATEST_HALF);
    match ty {
        Type::Float(FloatType::F16) if is_huge => FloatRange::FULL,
        _ => flushed(unflushed(range, ty), ty),
    }
}

type Widening = fn(FloatRange, Type) -> FloatRange;

fn widened(range: &Range, ty: Type, widen: Widening) -> Range {
    range
        .as_float()
        .map_or_else(|| range.clone(), |floats| Range::from(widen(floats, ty)).assuming(range.assumes()))
}

/// Who reads an operation's operands.
#[derive(PartialEq)]
pub(crate) enum Reader {
    /// They are moved as bits, or are no floats that can be flushed.
    Nobody,
    /// The unit that compares them.
    Processor,
    /// Perhaps a library routine or the x87, which do not flush.
    Any,
}

impl Operation {
    pub(crate) fn reader(self) -> Reader {
        use UnaryOp::{Abs, Bitcast, Convert, Copy, Neg, Sqrt};
        let is_scalar_unit = |ty| matches!(ty, Type::Float(FloatType::F32 | FloatType::F64));
        match self.operator {
            _ if tiny(self.from).is_empty() => Reader::Nobody,
            Operator::Unary(Copy | Neg | Abs | Bitcast) | Operator::Select => Reader::Nobody,
            Operator::Unary(Convert) if !self.ty.is_float() => Reader::Nobody,
            Operator::Unary(Convert) if is_scalar_unit(self.from) && is_scalar_unit(self.ty) => {
                Reader::Processor
            }
            Operator::Compare(_)
            | Operator::Unary(Sqrt)
            | Operator::Binary(
                BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div | BinaryOp::Min | BinaryOp::Max,
            ) => Reader::Processor,
            _ => Reader::Any,
        }
    }
}

impl Rules {
    /// What `work` makes of the operands, for any way of reading them. `solves` says that it gives an operand.
    pub(super) fn in_any_mode(
        &self,
        operation: Operation,
        operands: &[&Range],
        solves: bool,
        work: impl Fn(&[&Range]) -> Range,
    ) -> Range {
        let with = |read: Widening, unread: Widening| {
            let operands: Vec<_> =
                operands.iter().map(|operand| widened(operand, operation.from, read)).collect();
            let answer = work(&operands.iter().collect::<Vec<_>>());
            if solves { widened(&answer, operation.from, unread) } else { answer }
        };
        match operation.reader() {
            Reader::Any => with(reread, reread),
            Reader::Processor if self.float_mode_may_change => {
                let (steady, changing) = (work(operands), with(flushed, unflushed));
                let is_stronger = steady.values() != changing.values();
                self.given(Assumptions::FLOAT_MODE, steady).filter(|_| is_stronger).unwrap_or(changing)
            }
            _ => work(operands),
        }
    }

    /// What it assumes that two values of type `ty` still compare as they did.
    pub(crate) fn relation_needs(&self, ty: Type, operands: [&Range; 2]) -> Assumptions {
        let may_be_tiny = |range: &Range| range.as_float().is_some_and(|floats| has_tiny(floats, ty));
        Assumptions::FLOAT_MODE.when(self.float_mode_may_change && operands.into_iter().all(may_be_tiny))
    }
}
