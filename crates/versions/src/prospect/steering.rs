//! Loops that a clone is better for having compiled otherwise than the default's are.
//!
//! None of this changes what a loop computes. It only keeps a pass of the host's away from it.

use primrose_ir::graph::Loop;
use primrose_ir::{Access, Base, BinaryOp, Block, Op, Place, UnaryOp, Value};
use primrose_ranges::{Options, Unit};
use rustc_hash::FxHashSet;

use super::Prospect;

/// A row fills at least one wide vector.
const SHORTEST_ROW_BITS: u128 = 256;
/// No compiler unrolls a loop with more iterations completely.
const LONGEST_ROW: u128 = 17;
const MOST_VECTORS_UNROLLED: u128 = 4;
/// With this many sums side by side, each can have a lane of its own.
const SUMS_THAT_FILL_A_VECTOR: usize = 4;
/// The operations that a core gets through while it waits for one float addition.
const HIDDEN_BY_AN_ADDITION: usize = 7;
/// A search is a side one when the rest of the loop around it is this many times its size.
const SEARCH_IS_ASIDE: usize = 3;
/// How deep an address's arithmetic is followed.
const MAX_DEPTH: u32 = 12;

impl Prospect<'_> {
    /// The headers of short inner loops that add to one row of floats over and over, as `sum[j] += x * y[j]` does.
    ///
    /// Rolled, such a loop is a vector or two. Unrolled, it is many sums that must each be added in order, which
    /// the loop around them can only do by shuffling lanes.
    pub fn rows(&self) -> Vec<Block> {
        let ranges = Unit::new(self.module, Options::default());
        let mut query = ranges.query(self.func);
        let mut is_row = |own: Loop, body: &[Value]| {
            let lane_bits = self.row_lane_bits(own, body)?;
            let repeats = query.trip_bound(self.loops[own].header)?;
            (repeats <= LONGEST_ROW && (repeats + 1) * u128::from(lane_bits) >= SHORTEST_ROW_BITS)
                .then_some(())
        };
        self.headers(|own, body| is_row(own, body).is_some())
    }

    /// The headers of loops that are better left scalar. There are two kinds.
    ///
    /// A chain only waits for a float sum whose additions must be made in order, and vectors cannot shorten that.
    /// A side search looks for something within a loop that has much else to do. Such searches mostly end at once,
    /// and a vector one takes long to start and crowds the registers of the loop around it.
    pub fn scalar_loops(&self) -> Vec<Block> {
        self.headers(|own, body| self.stays_scalar(own, body))
    }

    pub(super) fn stays_scalar(&self, own: Loop, body: &[Value]) -> bool {
        self.is_chain(own, body) || self.is_side_search(own, body)
    }

    /// The headers of the loops that are not worth unrolling once the vectoriser has run. Unrolling them makes up much
    /// of a clone.
    ///
    /// They are the vector loops, unless they are very short, and the scalar ones left beside those for the last few
    /// elements or for arrays that overlap. A scalar one is known by having a vector operation's place in the source.
    pub fn finished_loops(&self) -> Vec<Block> {
        let is_vector = |&value: &Value| self.function.worked_on(value).is_vector();
        let vector_work: Vec<_> =
            self.innermost_loops().flat_map(|(_, body)| body).copied().filter(is_vector).collect();
        let vectorised = self.places(&vector_work);
        let ranges = Unit::new(self.module, Options::default());
        let mut query = ranges.query(self.func);
        self.headers(|own, body| match body.iter().any(is_vector) {
            true => query
                .trip_bound(self.loops[own].header)
                .is_some_and(|repeats| (MOST_VECTORS_UNROLLED..=LONGEST_ROW).contains(&repeats)),
            false => !self.places(body).is_disjoint(&vectorised),
        })
    }

    fn headers(&self, mut wanted: impl FnMut(Loop, &[Value]) -> bool) -> Vec<Block> {
        let found = self.innermost_loops().filter(|&(own, body)| wanted(own, body));
        found.map(|(own, _)| self.loops[own].header).collect()
    }

    fn is_side_search(&self, own: Loop, body: &[Value]) -> bool {
        let is_small_part =
            |outer: Loop| self.bodies[outer].instructions.len() >= SEARCH_IS_ASIDE * body.len();
        self.bodies[own].exits > 1 && self.loops[own].parent.is_some_and(is_small_part)
    }

    fn is_chain(&self, own: Loop, body: &[Value]) -> bool {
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

    /// The width of the floats in the row, if the loop has the form of one.
    fn row_lane_bits(&self, own: Loop, body: &[Value]) -> Option<u32> {
        let (function, outer) = (self.function, self.loops[own].parent?);
        let (mut stores, mut loads) = (Vec::new(), FxHashSet::default());
        for &value in body {
            match &function[value].op {
                Op::Store(place, stored) if function[*stored].ty.is_float() => stores.push(place),
                Op::Load(place) => drop(loads.insert(place)),
                Op::Phi(_) => drop(self.step(value, own, None, MAX_DEPTH)?),
                Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Fma(..) | Op::Address(_) => {}
                _ => return None,
            }
        }
        let is_next_element =
            |place: &Place, step: i64| Some(8 * step.unsigned_abs()) == place.size.map(u64::from);
        for place in stores.iter().chain(&loads) {
            let step = self.place_step(place, own, None, MAX_DEPTH)?;
            (place.access == Access::Plain && (step == 0 || is_next_element(place, step))).then_some(())?;
        }
        let stays = |row: &&Place| {
            self.place_step(row, own, None, MAX_DEPTH) != Some(0)
                && self.place_step(row, outer, Some(own), MAX_DEPTH) == Some(0)
                && loads.contains(row)
        };
        stores.iter().all(stays).then(|| stores.first()?.size)?
    }

    /// By how many bytes a place moves in one iteration of a loop, at the same iteration of the `inner` one.
    fn place_step(&self, place: &Place, own: Loop, inner: Option<Loop>, depth: u32) -> Option<i64> {
        let base = match place.base {
            Base::Pointer(pointer) => self.step(pointer, own, inner, depth)?,
            Base::Local(_) | Base::Global(_) => 0,
        };
        let Some(index) = place.index else { return Some(base) };
        base.checked_add(self.step(index.value, own, inner, depth)?.checked_mul(index.stride.into())?)
    }

    /// The same for a number or a pointer. Overflow is ignored, as this is only a guide.
    fn step(&self, value: Value, own: Loop, inner: Option<Loop>, depth: u32) -> Option<i64> {
        let data = &self.function[value];
        let Some(block) = data.block.filter(|&block| self.loops.contains(own, block)) else { return Some(0) };
        let depth = depth.checked_sub(1)?;
        let step = |operand| self.step(operand, own, inner, depth);
        match data.op {
            Op::Phi(ref inputs) => {
                let around = [Some(own), inner]
                    .into_iter()
                    .flatten()
                    .find(|&around| self.loops[around].header == block)?;
                let is_inside = |input: &Value| {
                    self.function[*input].block.is_some_and(|at| self.loops.contains(around, at))
                };
                let (next, start): (Vec<_>, Vec<_>) = inputs.iter().copied().partition(is_inside);
                match (&next[..], &start[..]) {
                    (_, &[start]) if around != own => step(start),
                    (&[next], _) => match self.function[next].op {
                        Op::Binary(BinaryOp::Add | BinaryOp::PtrAdd, from, by) if from == value => {
                            self.number(by)
                        }
                        _ => None,
                    },
                    _ => None,
                }
            }
            Op::Unary(UnaryOp::Convert | UnaryOp::Copy, from) => step(from),
            Op::Binary(BinaryOp::Add | BinaryOp::PtrAdd, a, b) => step(a)?.checked_add(step(b)?),
            Op::Binary(BinaryOp::Sub, a, b) => step(a)?.checked_sub(step(b)?),
            Op::Binary(BinaryOp::Mul, a, b) if let Some(factor) = self.number(b) => {
                step(a)?.checked_mul(factor)
            }
            Op::Address(ref place) => self.place_step(place, own, inner, depth),
            // A base that is loaded afresh in each iteration is nearly always the same one.
            Op::Load(ref place) => self.place_step(place, own, inner, depth).filter(|&step| step == 0),
            Op::Unary(..) | Op::Binary(..) => {
                data.op.operands().iter().all(|&from| step(from) == Some(0)).then_some(0)
            }
            _ => None,
        }
    }

    fn number(&self, value: Value) -> Option<i64> {
        self.function[value].ty.as_int()?.sign_extend(self.function.constant(value)?).try_into().ok()
    }
}
