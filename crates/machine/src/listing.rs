//! A function as text that does not depend on where it lies, so that two listings can be set side by side.

use rustc_hash::FxHashSet;

use primrose_base::Architecture;

use crate::function::Function;
use crate::image::{Image, Place};
use crate::instruction::{Field, Flow, Instruction, Position, Target, Unwind};
use crate::{aarch64, x86};

pub struct Line {
    /// Its own position, if another line refers to it.
    pub label: Option<Position>,
    pub text: String,
    /// The line whose label completes the text.
    pub target: Option<Position>,
}

/// One line for each instruction, and then one for each entry of each jump table.
pub fn listing(image: &Image, function: &Function) -> Vec<Line> {
    let real = || function.instructions.iter().filter(|(_, instruction)| instruction.size > 0);
    let mut lines: Vec<_> = real().map(|(_, instruction)| line(image, function, instruction)).collect();
    for (number, table) in function.tables.iter().enumerate() {
        lines.extend(table.entries.iter().enumerate().map(|(case, &target)| Line {
            label: None,
            text: format!("table{number}[{case}] = {}", if target.is_some() { "" } else { "never" }),
            target,
        }));
    }
    let targets: FxHashSet<_> = lines.iter().filter_map(|line| line.target).collect();
    for (line, (position, _)) in lines.iter_mut().zip(real()) {
        line.label = targets.contains(&position).then_some(position);
    }
    lines
}

fn line(image: &Image, function: &Function, instruction: &Instruction) -> Line {
    let mut text = match image.architecture() {
        Architecture::X86_64 => x86::text(instruction),
        Architecture::AArch64 => aarch64::text(instruction),
    };
    let mut target = None;
    for reference in &instruction.references {
        let name = match reference.target {
            Target::Place(place) => name(image, place),
            Target::Constant(bytes) => {
                bytes.iter().rev().fold("=0x".to_owned(), |text, byte| format!("{text}{byte:02x}"))
            }
            Target::Label(label) => {
                target = Some(label);
                String::new()
            }
            Target::Table(table) => format!("table{table}"),
            Target::Base => continue,
        };
        match (reference.field, reference.target, text.rfind(' ')) {
            (Field::Destination, Target::Place(_) | Target::Label(_), Some(last)) => {
                text.replace_range(last + 1.., &name)
            }
            _ => text += &format!(" # {name}"),
        }
    }
    if instruction.flow == Flow::Call {
        if let Some(handler) = function.handler(instruction) {
            (text, target) = (text + " # throws to ", Some(handler.landing_pad));
        } else if instruction.unwind == Unwind::Terminates {
            text += " # must not throw";
        }
    }
    Line { label: None, text, target }
}

fn name(image: &Image, place: Place) -> String {
    let imported = image.imported_name(place).map(|name| (name, 0));
    match imported.or(image.symbol_around(place).map(|(symbol, offset)| (symbol.name, offset))) {
        Some((name, 0)) => String::from_utf8_lossy(name).into_owned(),
        Some((name, offset)) => format!("{}{offset:+}", String::from_utf8_lossy(name)),
        None => format!("{:#x}", image.address_of(place).unwrap_or_default()),
    }
}
