//! A unit's data under Linux, as `runtime/linux/format.h` has it.

use std::io::{Result, Write};

use primrose_base::assembly::write_ascii;

use super::portable::Label;
use super::{Embedder, Target, object, runtime, table, tuned};
use crate::UnitFile;
use crate::layout::ALIGNMENT;

/// Its label.
pub(super) const UNIT: &str = ".Lprimrose_unit";
/// Counting nodes stops here. A program with more shares a pool in any case: see `runtime/linux/run.c`.
pub(super) const MOST_NODES: usize = 1 << 14;

pub(super) fn write(text: &mut Vec<u8>, embedder: &Embedder, unit: &UnitFile) -> Result<()> {
    let Embedder { target, layout, tables, widest_branch, .. } = embedder;
    let (id, entry_size) = (unit.id().0, table::entry_size(tables));
    writeln!(
        text,
        ".section {},\"aw\",%progbits\n.balign {ALIGNMENT}\n{UNIT}:",
        runtime::units_section(*target)
    )?;
    writeln!(text, ".quad {}, {}", id as u64, (id >> 64) as u64)?;
    writeln!(text, ".long {}, {}, {}", layout.size(), layout.words, layout.automata)?;
    writeln!(text, ".long .Lprimrose_record-{UNIT}, .Lprimrose_tables-{UNIT}, .Lprimrose_lost-{UNIT}")?;
    writeln!(text, ".long {}, {widest_branch}, {entry_size}", unit.bytes().len())?;
    let most_nodes = if embedder.most_nodes <= MOST_NODES { embedder.most_nodes as u32 } else { u32::MAX };
    writeln!(text, ".long {most_nodes}, {}, 0", u32::from(embedder.has_frames))?;
    // Only tuned targets have words, and those are little-endian.
    write_ascii(text, &Vec::from_iter(embedder.words.iter().copied().flat_map(u64::to_le_bytes)));
    let mut start = 0;
    for (number, table) in tables.iter().enumerate() {
        if let Target::Tuned(_) = target {
            writeln!(text, ".quad {}, 0", tuned::unknown_start(layout, number, 0))?;
        } else {
            let [function, entered] = [Label::Function(number), Label::Entered(number)].map(String::from);
            writeln!(text, "{function}:\n{entered}:\n.quad 0, 0")?;
        }
        writeln!(text, ".long {start}, {}", layout.automaton_offset(number))?;
        start += table.len();
    }
    writeln!(text, ".balign {ALIGNMENT}, 0")?;
    // In `.bss` it could lie past arrays of any size.
    writeln!(text, ".section .data.primrose_lost,\"aw\",%progbits\n.balign {ALIGNMENT}\n.Lprimrose_lost:")?;
    writeln!(text, ".zero {}", (8 * widest_branch).next_multiple_of(ALIGNMENT))?;
    writeln!(text, ".section .rodata.primrose_tables,\"a\",%progbits\n.balign 4\n.Lprimrose_tables:")?;
    if let Target::Tuned(_) = target {
        // The assembler reads a string faster than numbers.
        let bytes =
            tables.iter().flatten().flat_map(|entry| entry.to_le_bytes().into_iter().take(entry_size));
        write_ascii(text, &Vec::from_iter(bytes));
    } else {
        tables.iter().try_for_each(|table| table::write(text, table, entry_size))?;
    }
    writeln!(text, ".section {},\"a\",%progbits\n.Lprimrose_record:", object::RECORD_SECTION)?;
    write_ascii(text, unit.bytes());
    Ok(())
}
