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

/// Lists the parts that are known, in order.
fn encode(layout: Layout, value: Value, start: usize, known: &mut dyn FnMut(usize, &[u8])) {
    let ty = value.kind();
    let size = layout.stored_size(ty) as usize;
    let mut item = |index, offset: u64| {
        value
            .constant_item(index)
            .into_iter()
            .for_each(|item| encode(layout, item, start + offset as usize, known))
    };
    match value.class() {
        ValueKind::STRUCTURE => {
            (0..ty.field_count()).for_each(|index| item(index, layout.field_offset(ty, index)))
        }
        ValueKind::ARRAY | ValueKind::DATA_ARRAY => {
            let stride = layout.size_of(ty.item_type());
            (0..ty.array_length()).for_each(|index| item(index as u32, index * stride));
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
