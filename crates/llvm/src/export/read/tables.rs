//! The bytes of a constant's initialiser.

use primrose_ir::Table;

use crate::api::{Layout, TypeKind, Value, ValueKind};

/// Large tables would swell the stored data.
const LARGEST: u64 = 16384;

pub fn table(layout: Layout, value: Value, size: u64) -> Option<Table> {
    (layout.is_little_endian() && (1..=LARGEST).contains(&size)).then(|| {
        let mut table = Table { bytes: vec![0; size as usize], unknown: Vec::new() };
        let mut end = 0;
        encode(layout, value, 0, &mut |start, bytes| {
            table.unknown.extend((end < start).then_some((end as u32, start as u32)));
            end = start + bytes.len();
            table.bytes[start..end].copy_from_slice(bytes);
        });
        table.unknown.extend((end < size as usize).then_some((end as u32, size as u32)));
        table
    })
}

/// Those of a constant structure or array, each with its offset.
pub fn items(layout: Layout, value: Value) -> impl Iterator<Item = (u64, Value)> {
    let ty = value.kind();
    let (count, stride) = match ty.kind() {
        TypeKind::RECORD => (ty.field_count(), None),
        TypeKind::SEQUENCE if let stride @ 1.. = layout.size_of(ty.item_type()) => {
            (ty.array_length() as u32, Some(stride))
        }
        _ => (0, None),
    };
    let offset = move |index| {
        stride.map_or_else(|| layout.field_offset(ty, index), |stride| u64::from(index) * stride)
    };
    (0..count).filter_map(move |index| Some((offset(index), value.constant_item(index)?)))
}

/// Lists the parts that are known, in order.
fn encode(layout: Layout, value: Value, start: usize, known: &mut dyn FnMut(usize, &[u8])) {
    let ty = value.kind();
    let size = layout.stored_size(ty) as usize;
    match value.class() {
        ValueKind::STRUCTURE | ValueKind::ARRAY | ValueKind::DATA_ARRAY => {
            items(layout, value)
                .for_each(|(offset, item)| encode(layout, item, start + offset as usize, known));
        }
        ValueKind::ZEROS => known(start, &vec![0; size]),
        ValueKind::NULL if ty.pointer_space() == 0 => known(start, &vec![0; size]),
        ValueKind::INTEGER if let Some(pattern) = value.wide_constant() => {
            known(start, &pattern.to_le_bytes()[..size])
        }
        ValueKind::FLOAT if let Some(number) = value.exact_float().filter(|number| !number.is_nan()) => {
            match ty.kind() {
                TypeKind::FLOAT_32 => known(start, &(number as f32).to_le_bytes()),
                TypeKind::FLOAT_64 => known(start, &number.to_le_bytes()),
                _ => {}
            }
        }
        _ => {}
    }
}
