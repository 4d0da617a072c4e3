//! Loops that are better left scalar in a clone. There are two kinds.
//!
//! An in-order reduction only waits for a float sum whose additions must be made in order, and vectors cannot shorten
//! that. A small early-exit loop searches for something within a loop that has much else to do. Such searches mostly end
//! at once, and a vector one takes long to start and crowds the registers of the loop around it. So does an
//! inner early-exit loop that stores as it searches, as in an insertion sort, whose vector form needs three scalar copies.

use primrose_ir::graph::Loop;
use primrose_ir::{BinaryOp, Block, Op, UnaryOp, Value};
use rustc_hash::FxHashSet;

use super::Regions;

/// With this many sums side by side, each can have a lane of its own.
const SUMS_THAT_FILL_A_VECTOR: usize = 4;
/// The operations that a core gets through while it waits for one float addition.
const HIDDEN_BY_AN_ADDITION: usize = 7;
/// An early-exit loop is small when the rest of the loop around it is this many times its size.
const DWARFING_FACTOR: usize = 3;

impl Regions<'_> {
    /// Their headers.
    pub fn scalar_loops(&self) -> Vec<Block> {
        self.headers(|own, body| self.stays_scalar(own, body))
    }

    pub(super) fn stays_scalar(&self, own: Loop, body: &[Value]) -> bool {
        self.is_in_order_reduction(own, body) || self.is_small_early_exit_loop(own, body)
    }

    fn is_small_early_exit_loop(&self, own: Loop, body: &[Value]) -> bool {
        let is_small_part =
            |outer: Loop| self.bodies[outer].instructions.len() >= DWARFING_FACTOR * body.len();
        let stores = || body.iter().any(|&value| matches!(self.function[value].op, Op::Store(..)));
        self.bodies[own].exits > 1
            && self.loops[own].parent.is_some_and(|outer| is_small_part(outer) || stores())
    }

    fn is_in_order_reduction(&self, own: Loop, body: &[Value]) -> bool {
        let function = self.function;
        let sums = function.phis(self.loops[own].header).filter(|&phi| function[phi].ty.is_float()).count();
        let mut operations = 0;
        for &value in body {
            match function[value].op {
                Op::Store(..)
                | Op::Call { .. }
                | Op::Binary(BinaryOp::Div, ..)
                | Op::Unary(UnaryOp::Sqrt, _) => {
                    return false;
                }
                Op::Phi(_) => {}
                Op::Load(_) => operations += 1,
                _ => operations += usize::from(function[value].ty.is_float()),
            }
        }
        !function.semantics.reassociate
            && (1..SUMS_THAT_FILL_A_VECTOR).contains(&sums)
            && operations <= HIDDEN_BY_AN_ADDITION * self.additions(body).max(1)
    }

    /// The float additions in a loop that take another addition's result, or a phi.
    fn additions(&self, body: &[Value]) -> usize {
        let adds = |value: Value| {
            let data = &self.function[value];
            data.ty.is_float() && matches!(data.op, Op::Binary(BinaryOp::Add | BinaryOp::Sub, ..))
        };
        let mut chained: FxHashSet<Value> = FxHashSet::default();
        for &value in body.iter().filter(|&&value| adds(value)) {
            let carries = |operand: &Value| {
                chained.contains(operand) || matches!(self.function[*operand].op, Op::Phi(_))
            };
            if self.function[value].op.operands().iter().any(carries) {
                chained.insert(value);
            }
        }
        chained.len()
    }
}
