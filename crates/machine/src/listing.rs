//! A function as text that does not depend on where it lies, so that two listings can be set side by side.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::function::Function;
use crate::image::{Architecture, Image, Place};
use crate::instruction::{Field, Flow, Instruction, Position, Target, Unwind};
use crate::{aarch64, x86};

pub struct Line {
    /// The name that jumps to this line use.
    pub label: Option<String>,
    pub text: String,
}

/// One line for each instruction, and then one for each entry of each jump table.
pub fn listing(image: &Image, function: &Function) -> Vec<Line> {
    let references = function.instructions().iter().flat_map(|instruction| &instruction.references);
    let jumped_to = references.filter_map(|reference| match reference.target {
        Target::Label(label) => Some(label),
        _ => None,
    });
    let cases = function.tables.iter().flat_map(|table| table.entries.iter().flatten().copied());
    let pads = function.handlers.iter().map(|handler| handler.landing_pad);
    let mut labels: BTreeMap<Position, String> =
        jumped_to.chain(cases).chain(pads).map(|at| (at, String::new())).collect();
    labels.values_mut().zip(1..).for_each(|(name, number)| *name = format!("L{number}"));

    let real = function.instructions.iter().filter(|(_, instruction)| instruction.size > 0);
    let mut lines: Vec<_> = real
        .map(|(at, instruction)| Line {
            label: labels.get(&at).cloned(),
            text: text(image, function, instruction, &labels),
        })
        .collect();
    for (number, table) in function.tables.iter().enumerate() {
        lines.extend(table.entries.iter().enumerate().map(|(case, entry)| Line {
            label: (case == 0).then(|| format!("T{number}")),
            text: format!("case {case}: {}", entry.map_or("never", |entry| &labels[&entry])),
        }));
    }
    lines
}

fn text(
    image: &Image,
    function: &Function,
    instruction: &Instruction,
    labels: &BTreeMap<Position, String>,
) -> String {
    let mut text = match image.architecture() {
        Architecture::X86_64 => x86::text(instruction),
        Architecture::AArch64 => aarch64::text(instruction),
    };
    for reference in &instruction.references {
        let target = match reference.target {
            Target::Place(place) => name(image, place),
            Target::Constant(bytes) => {
                bytes.iter().rev().fold("=0x".to_owned(), |text, byte| format!("{text}{byte:02x}"))
            }
            Target::Label(label) => labels[&label].clone(),
            Target::Table(table) => format!("T{table}"),
            Target::Base => continue,
        };
        match (reference.field, reference.target, text.rfind(' ')) {
            (Field::Destination, Target::Place(_) | Target::Label(_), Some(last)) => {
                text.replace_range(last + 1.., &target)
            }
            _ => _ = write!(text, " <{target}>"),
        }
    }
    match function.handler(instruction) {
        Some(handler) if instruction.flow == Flow::Call => {
            _ = write!(text, " <throws to {}>", labels[&handler.landing_pad]);
        }
        _ if instruction.unwind == Unwind::Terminates && instruction.flow == Flow::Call => {
            text += " <no throw>"
        }
        _ => {}
    }
    text
}

fn name(image: &Image, place: Place) -> String {
    let imported = image.imported_name(place).map(|name| (name, 0));
    match imported.or(image.symbol_around(place).map(|(symbol, offset)| (symbol.name, offset))) {
        Some((name, 0)) => String::from_utf8_lossy(name).into_owned(),
        Some((name, offset)) => format!("{}{offset:+}", String::from_utf8_lossy(name)),
        None => format!("{:#x}", image.address_of(place).unwrap_or_default()),
    }
}
