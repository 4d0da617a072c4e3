//! Loads from constant tables: the entries that the index can reach.

use primrose_ir::{IntType, Module, Table};
use smallvec::SmallVec;

use super::{Location, Root};

use crate::ops::convert;
use crate::{Assumptions, Int, IntRange, KnownBits};

/// An index with more values than this is taken to reach the whole table, which is then read only once.
const MAX_CHOSEN: u128 = 256;
/// A load that can reach more entries than this is "unknown".
const MAX_ENTRIES: u128 = 4096;
/// Past this many different entries, only their bounds and their common bits are kept.
const MAX_DISTINCT: usize = 23;
const POSITION: IntType = IntType::signed(64);

/// The constant table that a location is in.
pub(crate) fn containing<'m, K>(module: &'m Module, at: &Location<K>) -> Option<&'m Table> {
    let Root::Global(symbol) = at.root else { return None };
    module[symbol].global()?.table.as_ref()
}

/// In bits.
fn stride<K>(at: &Location<K>) -> i128 {
    at.index.as_ref().map_or(1, |index| i128::from(index.stride)) * 8
}

/// The values of the index, out of `indices`, that keep a location inside `table`, and what it assumes that the
/// others do not occur.
pub(crate) fn reach<K>(
    table: &Table,
    at: &Location<K>,
    indices: Option<&IntRange>,
) -> Option<(IntRange, Assumptions)> {
    let (stride, offset) = (Some(stride(at)).filter(|&stride| stride != 0)?, i128::from(at.offset));
    let room = table.bytes.len() as i128 * 8 - i128::from(at.size?) - offset;
    let (mut first, mut last) = (-offset.div_euclid(stride), room.div_euclid(stride));
    if let Some(count) = at.index.as_ref().and_then(|index| index.count) {
        (first, last) = (first.max(0), last.min(i128::from(count) - 1));
    }
    let indices = indices.map_or(IntRange::constant(POSITION, 0), |indices| {
        // Addresses wrap, so a huge unsigned index is a small negative one.
        let signed = indices.ty().signed || indices.ty().bits >= 32;
        convert(&convert(indices, IntType { signed, ..indices.ty() }), POSITION)
    });
    let all = IntRange::between(POSITION, first.into(), last.into());
    let inside = indices.intersection(&all);
    let needs = Assumptions::BOUNDS.when(inside != indices);
    let is_few = inside.few(MAX_CHOSEN).is_some();
    (!inside.is_empty()).then_some((if is_few { inside } else { all }, needs))
}

/// The values of type `ty` at a location in `table`, over the `positions` that [`reach`] gave.
pub(crate) fn entries<K>(
    table: &Table,
    at: &Location<K>,
    positions: &IntRange,
    ty: IntType,
) -> Option<IntRange> {
    let (size, stride) = (at.size.filter(|&size| size >= ty.bits.into())?, stride(at));
    let (mut distinct, mut seen) = (SmallVec::<[u128; MAX_DISTINCT + 1]>::new(), KnownBits::NONE);
    let (mut least, mut most) = (u128::MAX, 0);
    for position in positions.few(MAX_ENTRIES)?.filter_map(Int::to_i128) {
        let entry = table.read((i128::from(at.offset) + position * stride) as u64, size)? & ty.mask();
        (least, most) = (least.min(ty.order_key(entry)), most.max(ty.order_key(entry)));
        seen = seen.and(KnownBits { zeros: !entry, ones: entry });
        if distinct.len() <= MAX_DISTINCT && !distinct.contains(&entry) {
            distinct.push(entry);
        }
    }
    if distinct.len() > MAX_DISTINCT {
        return Some(
            IntRange::of_keys(ty, least, most).with_bits(KnownBits { zeros: !seen.ones, ones: !seen.zeros }),
        );
    }
    Some(IntRange::from_intervals(
        ty,
        distinct.into_iter().map(|entry| (Int::decode(ty, entry), Int::decode(ty, entry))),
    ))
}
