//! A unit's data with no operating system, as `runtime/bare/format.h` has it. Each function has sections of its own, with
//! names that any linker script places, so that they go when the function does.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use primrose_base::assembly::write_ascii;

use super::portable::Label;
use super::{Embedder, object, table, thumb};
use crate::UnitFile;
use crate::dump::{BEFORE_TRANSITIONS, Key};

const UNIT: &str = ".Lprimrose_unit";

/// The functions that the compiler has kept some code of.
pub(super) fn used_in(assembly: &[u8]) -> BTreeSet<usize> {
    let number = |start: usize| {
        let rest = &assembly[start + Label::FUNCTION.len()..];
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        str::from_utf8(&rest[..digits]).ok()?.parse().ok()
    };
    memchr::memmem::find_iter(assembly, Label::FUNCTION).filter_map(number).collect()
}

pub(super) fn write(
    text: &mut Vec<u8>,
    Embedder { target, tables, widest_branch, .. }: &Embedder,
    unit: &UnitFile,
    used: &dyn Fn(usize) -> bool,
    word: usize,
) -> Result<()> {
    let entry_size = table::entry_size(tables);
    writeln!(text, ".section .rodata.primrose_unit,\"a\",%progbits\n.balign {word}\n{UNIT}:")?;
    writeln!(text, ".long {}, {entry_size}\n.zero {}", Key::new(unit.id(), 0).unit, word * widest_branch)?;
    for (number, table) in tables.iter().enumerate().filter(|(number, _)| used(*number)) {
        let [function, entered] = [Label::Function(number), Label::Entered(number)].map(String::from);
        let (record, moves) = (format!(".Lprimrose_record{number}"), table.len() - 1);
        writeln!(text, ".section .bss.primrose_runtime.{number},\"aw\",%nobits\n.balign {word}\n{record}:")?;
        // The entry's move has the last transition, and the stamp follows that.
        writeln!(text, ".zero {}\n{entered}:\n.zero {}", word * (BEFORE_TRANSITIONS + moves - 1), 2 * word)?;
        match target.thumb() {
            Some(_) => thumb::write_stub(text, number)?,
            None => writeln!(text, ".section .rodata.primrose.{number},\"a\",%progbits\n.balign 4")?,
        }
        writeln!(
            text,
            "{function}:\n.long {record}-{function}, {UNIT}-{function}, {}",
            Key::new(unit.id(), number).function
        )?;
        table::write(text, table, entry_size)?;
    }
    // It is not loaded, and is there for a compiler cache to deliver.
    writeln!(text, ".section {},\"\",%progbits", object::UNLOADED_RECORD_SECTION)?;
    write_ascii(text, unit.bytes());
    Ok(())
}
