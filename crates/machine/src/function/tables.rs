//! Finds jump tables, by following addresses through registers along one path to each instruction.
//!
//! A compiler gives each indirect jump one table, so any path to the jump shows which. A table that is missed stays a
//! reference to a place, which no other function shares: missing one never makes two functions look alike. The same
//! walk joins the two halves of an address in linked AArch64 code, where no relocation does.

use std::collections::VecDeque;
use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};

use primrose_base::Architecture;

use super::{Function, is_cold_name, is_cold_part};
use crate::aarch64;
use crate::image::{Extent, Image, Place};
use crate::instruction::{Field, Flow, Form, Instruction, Position, Target};
use crate::lifter::Lifter;
use crate::step::{Condition, Input, Op, Register, Step};

/// The most entries that are read from one table.
const MAX_ENTRIES: u64 = 1 << 20;

pub(crate) struct Table {
    layout: Layout,
    /// `None` for a case that the compiler knows cannot happen, and gave no code.
    pub entries: Vec<Option<Position>>,
}

impl Table {
    /// Whether the entries are plain addresses, which code may also pass around.
    pub fn holds_addresses(&self) -> bool {
        self.layout.origin.is_none()
    }
}

/// An entry `e` sends control to `origin + e * scale`, or to `e` itself if there is no origin.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Layout {
    address: u64,
    entry_bytes: u8,
    signed: bool,
    origin: Option<(u64, i64)>,
}

#[derive(Clone, Copy)]
enum Value {
    /// Known only to be the same as the others with this number.
    Unknown(u32),
    Number(u64),
    Page(u64),
    Address(u64),
    /// The address of some element of an array, and how many there are if the index was checked.
    Element(u64, Option<u64>),
    Entry(Layout, Option<u64>),
}

#[derive(Clone)]
struct Path {
    registers: [Value; Register::GENERAL_COUNT],
    /// The unknown and the number that the flags compare.
    compared: Option<(u32, u64)>,
    /// The unknown that is known to be at most this number.
    checked: Option<(u32, u64)>,
}

/// Fills in the function's tables. Fails with the range of a cold part that a table reaches and the function lacks.
pub(super) fn resolve<'data>(image: &Image<'data>, function: &mut Function<'data>) -> Result<(), Range<u64>> {
    let splits_addresses = image.is_linked() && image.architecture() == Architecture::AArch64;
    if !splits_addresses && !function.instructions().iter().any(is_indirect_jump) {
        return Ok(());
    }
    let mut ways_in = SecondaryMap::<Position, u32>::new();
    for position in function.instructions.keys() {
        function.successors(position).for_each(|successor| ways_in[successor] += 1);
    }
    let mut lifter = Lifter::new(image.architecture());
    let mut unknowns = Register::GENERAL_COUNT as u32;
    let registers = std::array::from_fn(|index| Value::Unknown(index as u32));
    let mut pending =
        VecDeque::from([(Position::ENTRY, Box::new(Path { registers, compared: None, checked: None }))]);
    let mut seen = EntitySet::new();

    while let Some((position, mut path)) = pending.pop_back() {
        if !seen.insert(position) {
            continue;
        }
        if ways_in[position] > 1 {
            path.checked = None;
        }
        let instruction = &mut function.instructions[position];
        if splits_addresses
            && let Some(base) = aarch64::page_user(instruction)
            && let Value::Page(page) = path.registers[base.index()]
        {
            aarch64::complete_page(image, instruction, page);
        }
        let instruction = &function.instructions[position];
        let mut above = None;
        for step in lifter.lift(instruction) {
            if let Op::Test { condition: Condition::Above, negated } = step.op {
                above = Some(!negated);
            }
            path.run(instruction, step, &mut unknowns);
        }
        let flow = instruction.flow;
        if is_indirect_jump(instruction)
            && let Value::Entry(layout, count) = path.registers[Register::ADDRESS.index()]
            && let Some(table) = table_with(image, function, layout, count)?
        {
            function.instructions[position].refer(Field::Destination, Form::Address, Target::Table(table));
        }
        if flow == Flow::Call {
            unknowns += 1;
            path.registers[0] = Value::Unknown(unknowns);
        }

        let mut successors = function.successors(position).filter(|&next| !seen.contains(next)).peekable();
        let mut path = Some(path);
        while let Some(next) = successors.next() {
            let onward = if successors.peek().is_some() { path.clone() } else { path.take() };
            let Some(mut onward) = onward else { break };
            if flow == Flow::Branch {
                onward.checked = onward.compared.filter(|_| above == Some(next == position.next()));
            }
            // If the callee never returns this is no real path, so every other way there is tried first.
            match flow == Flow::Call && ways_in[next] > 1 {
                true => pending.push_front((next, onward)),
                false => pending.push_back((next, onward)),
            }
        }
    }
    refer_to_tables(function);
    Ok(())
}

fn is_indirect_jump(instruction: &Instruction) -> bool {
    instruction.flow == Flow::Jump && instruction.destination().is_none()
}

impl Path {
    fn run(&mut self, instruction: &Instruction, step: &Step, unknowns: &mut u32) {
        let input = |index: usize| match *step.inputs.get(index)? {
            Input::Register(register, _) => self.registers.get(register.index()).copied(),
            Input::Number(number) => Some(Value::Number(number)),
            Input::Reference(field) => {
                let reference = instruction.reference(field)?;
                match (reference.form, reference.target) {
                    (Form::Page, Target::Place(Place::At(page))) => Some(Value::Page(page)),
                    (Form::Address | Form::InPage, Target::Place(Place::At(at))) => Some(Value::Address(at)),
                    (Form::Page, _) => Some(Value::Page(0)),
                    _ => None,
                }
            }
        };
        let count = |index| match (index, self.checked) {
            (Value::Unknown(index), Some((checked, most))) if index == checked => most.checked_add(1),
            _ => None,
        };
        use Value::{Address, Element, Entry, Number, Page, Unknown};
        let result = match (step.op, input(0), input(1), input(2)) {
            (Op::Extend { from, signed }, Some(Entry(layout, count)), ..) if from == layout.entry_bytes => {
                Some(Entry(Layout { signed, ..layout }, count))
            }
            (Op::Copy, value, ..) | (Op::Extend { signed: false, .. }, value @ Some(Unknown(_)), ..) => value,
            (Op::Load { bytes: entry_bytes @ 1..=8, .. }, Some(Element(address, count)), ..) => {
                Some(Entry(Layout { address, entry_bytes, signed: false, origin: None }, count))
            }
            (Op::Sum { scale, .. }, Some(first), Some(second), Some(third)) => match (first, second, third) {
                (value, Number(0), Number(0)) => Some(value),
                (Number(0) | Page(_), Number(0), Address(address)) => Some(Address(address)),
                (Address(origin), Entry(layout, count), Number(0)) => {
                    Some(Entry(Layout { origin: Some((origin, scale)), ..layout }, count))
                }
                (Entry(layout, count), Address(origin), Number(0)) if scale == 1 => {
                    Some(Entry(Layout { origin: Some((origin, 1)), ..layout }, count))
                }
                (Address(array), index, Number(0)) | (Number(0), index, Address(array)) => {
                    Some(Element(array, count(index)))
                }
                (_, Address(array), Number(0)) | (_, Number(0), Address(array)) => Some(Element(array, None)),
                _ => None,
            },
            _ => None,
        };
        let compared = match (step.op, input(0), input(1)) {
            (Op::Compare { .. }, Some(Unknown(index)), Some(Number(most))) => Some((index, most)),
            _ => None,
        };
        for output in &step.outputs {
            if output.register == Register::FLAGS {
                self.compared = compared;
            } else if let Some(register) = self.registers.get_mut(output.register.index()) {
                *unknowns += 1;
                *register = result.unwrap_or(Unknown(*unknowns));
            }
        }
    }
}

/// The number of the table with this layout, which is read if it is new. With no `count`, it ends before the first
/// entry that leads outside the function.
fn table_with(
    image: &Image,
    function: &mut Function,
    layout: Layout,
    count: Option<u64>,
) -> Result<Option<u32>, Range<u64>> {
    let known = function.tables.iter().position(|table| table.layout.address == layout.address);
    if let Some(known) = known
        && count.is_some_and(|count| count <= function.tables[known].entries.len() as u64)
    {
        return Ok(Some(known as u32));
    }
    let fixed = image
        .section_at(layout.address)
        .is_some_and(|section| !section.writable || section.name.starts_with(b".data.rel.ro"));
    let mut entries = Vec::new();
    for index in 0..count.unwrap_or(MAX_ENTRIES).min(MAX_ENTRIES) {
        let slot = layout.address.wrapping_add(index * u64::from(layout.entry_bytes));
        let follows = index > 0 && function.tables.iter().any(|table| table.layout.address == slot);
        let Some(address) = destination(image, layout, slot).filter(|_| fixed && !follows) else { break };
        match function.position_at(address) {
            Ok(Some(position)) if address != function.entry() || layout.origin.is_some() => {
                entries.push(Some(position));
            }
            Ok(None) if is_dead_end(image, function, address) => entries.push(None),
            Ok(None) => match image.extent_around(address) {
                Some(extent) if is_own_part(image, function, &extent, address, count.is_some()) => {
                    return Err(extent.range);
                }
                _ => break,
            },
            _ => break,
        }
    }
    let next = layout.address.wrapping_add(entries.len() as u64 * u64::from(layout.entry_bytes));
    let is_cut_short = match count {
        Some(count) => count != entries.len() as u64,
        None => layout.origin.is_none() && points_to_a_function(image, next),
    };
    if is_cut_short || entries.iter().all(Option::is_none) {
        return Ok(None);
    }
    let table = Table { layout, entries };
    match known {
        Some(known) => function.tables[known] = table,
        None => function.tables.push(table),
    }
    Ok(Some(known.unwrap_or(function.tables.len() - 1) as u32))
}

fn destination(image: &Image, layout: Layout, slot: u64) -> Option<u64> {
    let stored = image.number_at(slot, layout.entry_bytes, layout.signed)?;
    match (layout.origin, image.relocated(slot)) {
        (None, None) => Some(stored),
        (None, Some(Place::At(address))) => Some(address),
        (Some((origin, scale)), None) => Some(origin.wrapping_add(stored.wrapping_mul(scale as u64))),
        // The relocation is relative to the entry itself.
        (Some((origin, 1)), Some(Place::At(address))) => {
            Some(origin.wrapping_add(address.wrapping_sub(slot)))
        }
        _ => None,
    }
}

fn points_to_a_function(image: &Image, slot: u64) -> bool {
    match image.pointer_at(slot) {
        Some(Place::At(address)) => image.extent_at(address).is_some(),
        other => other.is_some(),
    }
}

/// Whether an address is a label with no code after it.
fn is_dead_end(image: &Image, function: &Function, address: u64) -> bool {
    function.parts.iter().any(|part| part.range.end == address)
        || image.symbols_at(address).any(|symbol| symbol.size == 0 && is_cold_name(symbol.name))
}

fn is_own_part(image: &Image, function: &Function, extent: &Extent, address: u64, sure: bool) -> bool {
    let own_name = image.extent_around(function.entry()).and_then(|own| own.name);
    !function.parts.iter().any(|part| part.range == extent.range)
        && match (extent.name, own_name) {
            (Some(name), Some(own)) => is_cold_name(name) && (sure || name.starts_with(own)),
            _ => sure && is_cold_part(image, extent, address, false),
        }
}

/// Replaces the addresses of the tables, and of their origins, in the instructions that take them.
fn refer_to_tables(function: &mut Function) {
    let tables = &function.tables;
    for reference in function.instructions.values_mut().flat_map(|instruction| &mut instruction.references) {
        let (
            Field::Displacement | Field::Immediate,
            Form::Address | Form::InPage,
            Target::Place(Place::At(address)),
        ) = (reference.field, reference.form, reference.target)
        else {
            continue;
        };
        if let Some(table) = tables.iter().position(|table| table.layout.address == address) {
            reference.target = Target::Table(table as u32);
        } else if tables.iter().any(|table| table.layout.origin.is_some_and(|(origin, _)| origin == address))
        {
            reference.target = Target::Base;
        }
    }
}
