//! Loads from constant tables: the entries that the index can reach.

use primrose_ir::{IntType, Module, Table, Type};

use super::{Location, Root};
use crate::domain::int::Builder;
use crate::ops::{Rules, convert};
use crate::{Assumptions, Int, IntRange, Range};

/// A load that can reach more entries than this is "unknown".
const MAX_ENTRIES: u128 = 4096;

/// The constant table that a location is in.
pub(crate) fn containing<'m, K>(module: &'m Module, at: &Location<K>) -> Option<&'m Table> {
    let Root::Global(symbol) = at.root else { return None };
    module[symbol].global()?.table.as_ref()
}

/// The values of type `ty` at a location in `table`, whose index, if it has one, is in `index`.
pub(crate) fn load<K>(
    rules: &Rules,
    table: &Table,
    at: &Location<K>,
    index: Option<&Range>,
    ty: Type,
) -> Option<Range> {
    let (int, size) = (ty.as_int()?, at.size?);
    let zero = IntRange::constant(IntType::signed(8), 0).into();
    let index = index.unwrap_or(&zero);
    let indices = index.as_int()?;
    // Addresses wrap, so a huge unsigned index is a small negative one.
    let signed = indices.ty().signed || indices.ty().bits >= 32;
    let indices = convert(indices, IntType { signed, ..indices.ty() });
    let stride = at.index.as_ref().map_or(1, |index| i128::from(index.stride.max(1))) * 8;
    let (offset, length) = (i128::from(at.offset), table.bytes.len() as i128 * 8);
    let (mut first, mut last) =
        (-offset.div_euclid(stride), (length - i128::from(size) - offset).div_euclid(stride));
    if let Some(count) = at.index.as_ref().and_then(|index| index.count) {
        (first, last) = (first.max(0), last.min(i128::from(count) - 1));
    }
    let inside = indices.intersection(&IntRange::between(indices.ty(), first.into(), last.into()));
    if inside.is_empty() || size < int.bits.into() || at.index.as_ref().is_some_and(|index| index.stride == 0)
    {
        return None;
    }
    let mut entries = Builder::new(int);
    for position in inside.few(MAX_ENTRIES)?.filter_map(Int::to_i128) {
        entries.wrapped(table.read((offset + position * stride) as u64, size)?, 0);
    }
    Some(
        rules.given(Assumptions::BOUNDS.when(inside != indices), entries.finish())?.assuming(index.assumes()),
    )
}
