//! Loops that a clone is better for keeping from GCC's unrollers, which run before and after its vectoriser.
//!
//! None of this changes what a loop computes.

use primrose_ir::graph::Loop;
use primrose_ir::{Access, Base, BinaryOp, Block, Op, Place, UnaryOp, Value};
use primrose_ranges::{Options, Unit};
use primrose_versions::profitability::{MOST_UNROLLED, Regions};
use rustc_hash::FxHashSet;

/// A row fills at least one wide vector.
const SHORTEST_ROW_BITS: u128 = 256;
const MOST_VECTORS_UNROLLED: u128 = 4;
/// How deep an address's arithmetic is followed.
const MAX_DEPTH: u32 = 12;

/// The headers of short inner loops that add to one row of floats over and over, as `sum[j] += x * y[j]` does.
///
/// Rolled, such a loop is a vector or two. Unrolled, it is many sums that must each be added in order, which
/// the loop around them can only do by shuffling lanes.
pub fn rows(regions: &Regions) -> Vec<Block> {
    let ranges = Unit::new(regions.module, Options::default());
    let mut query = ranges.query(regions.func);
    regions.headers(|own, body| {
        row_lane_bits(regions, own, body).is_some_and(|lane_bits| {
            let fills_a_vector = |repeats| (repeats + 1) * u128::from(lane_bits) >= SHORTEST_ROW_BITS;
            let repeats = query.trip_bound(regions.loops[own].header);
            repeats.is_some_and(|repeats| repeats <= MOST_UNROLLED && fills_a_vector(repeats))
        })
    })
}

/// The headers of the loops that are not worth unrolling once the vectoriser has run. Unrolling them makes up much
/// of a clone.
///
/// They are the vector loops, unless they are very short, and the scalar ones left beside those for the last few
/// elements or for arrays that overlap. A scalar one is known by having a vector operation's source position.
pub fn finished_loops(regions: &Regions) -> Vec<Block> {
    let is_vector = |value: &Value| regions.is_vector(*value);
    let in_loops = regions.innermost_loops().flat_map(|(_, body)| body);
    let vectorised = regions.positions(in_loops.filter(|value| is_vector(value)));
    let ranges = Unit::new(regions.module, Options::default());
    let mut query = ranges.query(regions.func);
    regions.headers(|own, body| match body.iter().any(is_vector) {
        true => query
            .trip_bound(regions.loops[own].header)
            .is_some_and(|repeats| (MOST_VECTORS_UNROLLED..=MOST_UNROLLED).contains(&repeats)),
        false => !regions.positions(body).is_disjoint(&vectorised),
    })
}

/// The width of the floats in the row, if the loop has the form of one.
fn row_lane_bits(regions: &Regions, own: Loop, body: &[Value]) -> Option<u32> {
    let (function, outer) = (regions.function, regions.loops[own].parent?);
    let (mut stores, mut loads) = (Vec::new(), FxHashSet::default());
    for &value in body {
        match &function[value].op {
            Op::Store(place, stored) if function[*stored].ty.is_float() => stores.push(place),
            Op::Load(place) => drop(loads.insert(place)),
            Op::Phi(_) => drop(step(regions, value, own, None, MAX_DEPTH)?),
            Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Fma(..) | Op::Address(_) => {}
            _ => return None,
        }
    }
    let is_next_element =
        |place: &Place, step: i64| Some(8 * step.unsigned_abs()) == place.size.map(u64::from);
    for place in stores.iter().chain(&loads) {
        let step = place_step(regions, place, own, None, MAX_DEPTH)?;
        (place.access == Access::Plain && (step == 0 || is_next_element(place, step))).then_some(())?;
    }
    let stays = |row: &&Place| {
        place_step(regions, row, own, None, MAX_DEPTH) != Some(0)
            && place_step(regions, row, outer, Some(own), MAX_DEPTH) == Some(0)
            && loads.contains(row)
    };
    stores.iter().all(stays).then(|| stores.first()?.size)?
}

/// By how many bytes a place moves in one iteration of a loop, at the same iteration of the `inner` one.
fn place_step(regions: &Regions, place: &Place, own: Loop, inner: Option<Loop>, depth: u32) -> Option<i64> {
    let base = match place.base {
        Base::Pointer(pointer) => step(regions, pointer, own, inner, depth)?,
        Base::Local(_) | Base::Global(_) => 0,
    };
    let Some(index) = place.index else { return Some(base) };
    base.checked_add(step(regions, index.value, own, inner, depth)?.checked_mul(index.stride.into())?)
}

/// The same for a number or a pointer. Overflow is ignored, as this is only a guide.
fn step(regions: &Regions, value: Value, own: Loop, inner: Option<Loop>, depth: u32) -> Option<i64> {
    let data = &regions.function[value];
    let Some(block) = data.block.filter(|&block| regions.loops.contains(own, block)) else { return Some(0) };
    let depth = depth.checked_sub(1)?;
    let step = |operand| self::step(regions, operand, own, inner, depth);
    match data.op {
        Op::Phi(ref inputs) => {
            let around = [Some(own), inner]
                .into_iter()
                .flatten()
                .find(|&around| regions.loops[around].header == block)?;
            let is_inside = |input: &Value| {
                regions.function[*input].block.is_some_and(|at| regions.loops.contains(around, at))
            };
            let (next, start): (Vec<_>, Vec<_>) = inputs.iter().copied().partition(is_inside);
            match (&next[..], &start[..]) {
                (_, &[start]) if around != own => step(start),
                (&[next], _) => match regions.function[next].op {
                    Op::Binary(BinaryOp::Add | BinaryOp::PtrAdd, from, by) if from == value => {
                        number(regions, by)
                    }
                    _ => None,
                },
                _ => None,
            }
        }
        Op::Unary(UnaryOp::Convert | UnaryOp::Copy, from) => step(from),
        Op::Binary(BinaryOp::Add | BinaryOp::PtrAdd, a, b) => step(a)?.checked_add(step(b)?),
        Op::Binary(BinaryOp::Sub, a, b) => step(a)?.checked_sub(step(b)?),
        Op::Binary(BinaryOp::Mul, a, b) if let Some(factor) = number(regions, b) => {
            step(a)?.checked_mul(factor)
        }
        Op::Address(ref place) => place_step(regions, place, own, inner, depth),
        // A base that is loaded afresh in each iteration is nearly always the same one.
        Op::Load(ref place) => place_step(regions, place, own, inner, depth).filter(|&step| step == 0),
        Op::Unary(..) | Op::Binary(..) => {
            data.op.operands().iter().all(|&from| step(from) == Some(0)).then_some(0)
        }
        _ => None,
    }
}

fn number(regions: &Regions, value: Value) -> Option<i64> {
    regions.function[value].ty.as_int()?.sign_extend(regions.function.constant(value)?).try_into().ok()
}
