//! Lowers each instruction. One whose types the neutral operation does not take is opaque.

use primrose_ir::{self as ir, BinaryOp, Effects, Overflow, Type, UnaryOp, Value};

use super::{Lowering, Slot};
use crate::export::body::{Node, Op, Sign};

impl Lowering<'_> {
    pub fn instruction(&mut self, node: Node) {
        let (body, ty) = (self.body, self.type_of(node));
        let operands = body.operands(node);
        let unary = |this: &mut Self, op, operand: Value, ty| {
            this.builder.checked(UnaryOp::word(op), ir::Op::Unary(op, operand), ty)
        };
        let value = match (&body.instructions[node].op, &operands[..]) {
            (&Op::Parameter { name, copied }, _) => return self.parameter(node, name, copied),
            (&Op::Local { variable, holds }, _) => return self.local(node, variable, holds),
            (&Op::Load(reference), &[address]) => self.load(address, reference, node),
            (&Op::Store(reference), &[value, address]) => return self.store(value, address, reference, node),
            (Op::Element { steps, spelling }, [base, indices @ ..]) => {
                return self.slots[node] =
                    Slot::Address(self.element(*base, steps, indices, *spelling).into());
            }
            (&Op::Binary { op, sign, is_exact }, &[a, b]) => self.binary(node, op, (sign, is_exact), a, b),
            (Op::Negate, &[a]) => {
                let a = self.value(a);
                unary(self, UnaryOp::Neg, a, ty)
            }
            (&Op::Compare(cmp, sign), &[a, b]) => {
                let lead = if body.constant(a).is_some() { b } else { a };
                let signed =
                    sign.unwrap_or(self.signs[lead] && (self.signs[b] || body.constant(b).is_some()));
                let [a, b] = [a, b].map(|operand| self.with_sign(operand, signed));
                self.builder.checked("compare", ir::Op::Compare(cmp, a, b), ty)
            }
            (&Op::Convert { from, to }, &[a]) => {
                let a = self.with_sign(a, from.unwrap_or(self.signs[a]));
                unary(self, UnaryOp::Convert, a, to.map_or(ty, |signed| self.signed(ty, signed)))
            }
            (Op::Bitcast, &[a]) => {
                let a = self.value(a);
                unary(self, UnaryOp::Bitcast, a, ty)
            }
            (Op::Copy, &[a]) => {
                let a = self.value_as(a, ty);
                unary(self, UnaryOp::Copy, a, ty)
            }
            (Op::Select, &[test, a, b]) => {
                let op =
                    ir::Op::Select(self.with_sign(test, false), self.value_as(a, ty), self.value_as(b, ty));
                self.builder.checked("select", op, ty)
            }
            (Op::Phi(_), _) => self.builder.push(ir::Op::Phi([].into()), ty),
            (Op::Call { copied }, [arguments @ .., callee]) => self.call(node, *callee, arguments, copied),
            (&Op::Assembly(template), _) => {
                let op = ir::Op::Asm {
                    args: self.values(&operands),
                    template: self.builder.name(&self.text(template)),
                };
                self.builder.push(op, ty)
            }
            (Op::Fence, _) => self.builder.push(ir::Op::Fence, Type::Void),
            (&Op::End(end), _) => return self.end(end, &operands),
            (op, _) => {
                let (name, effects) =
                    if let Op::Other(name, effects) = *op { (name, effects) } else { (0, Effects::Writes) };
                let arguments = self.values(&operands);
                self.builder.opaque(&self.text(name), &arguments, effects, ty)
            }
        };
        self.slots[node] = Slot::Value(value);
    }

    fn binary(
        &mut self,
        node: Node,
        op: BinaryOp,
        (sign, is_exact): (Sign, bool),
        a: Node,
        b: Node,
    ) -> Value {
        let body = self.body;
        let may_overflow = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul);
        let ty = match sign {
            _ if may_overflow && (!is_exact || body.is_optimised) => {
                Self::overflowing(body.ty(node), self.signs[node], Overflow::Wraps)
            }
            _ => self.signed(body.ty(node), sign.unwrap_or(self.signs[node])),
        };
        let is_all_ones = ty.as_int().is_some_and(|int| body.integer(b) == Some(int.mask()));
        let lowered = match op {
            BinaryOp::Xor if is_all_ones => ir::Op::Unary(UnaryOp::Not, self.value_as(a, ty)),
            BinaryOp::Sub if body.integer(a) == Some(0) => ir::Op::Unary(UnaryOp::Neg, self.value_as(b, ty)),
            BinaryOp::Shl | BinaryOp::Shr => ir::Op::Binary(op, self.value_as(a, ty), self.count(b)),
            BinaryOp::PtrDiff => ir::Op::Binary(op, self.value(a), self.value(b)),
            _ => ir::Op::Binary(op, self.value_as(a, ty), self.value_as(b, ty)),
        };
        self.builder.checked(op.word(), lowered, ty)
    }

    fn count(&mut self, node: Node) -> Value {
        // The front end gives the count the width of what is shifted. Every lawful count fits a signed byte.
        let widened = matches!(self.body.op(node), Some(Op::Convert { from: Some(_), .. }));
        let is_narrower = |inner: &Node| matches!((self.body.ty(*inner), self.body.ty(node)), (Type::Int(from), Type::Int(to)) if (8..to.bits).contains(&from.bits));
        let inner = widened.then(|| self.body.operands(node).first().copied()).flatten().filter(is_narrower);
        let count = self.value(inner.filter(|_| !self.body.is_optimised).unwrap_or(node));
        match self.builder.function[count].ty {
            // A count that is too large only makes the result poison, so any other will do, and nothing follows of it.
            ty @ Type::Int(int) if self.body.is_optimised && self.body.integer(node).is_none() => {
                let mask = self.builder.constant(ty, u128::from(int.bits).next_power_of_two() - 1);
                self.builder.push(ir::Op::Binary(BinaryOp::And, count, mask), ty)
            }
            _ => count,
        }
    }
}
