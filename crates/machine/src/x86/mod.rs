//! Decodes x86-64.

mod costs;
mod lift;
mod mnemonics;
mod work;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind};
use object::elf;

pub(crate) use costs::COSTS;
pub(crate) use lift::lift;

use crate::image::{Image, Place};
use crate::instruction::{Field, Flow, Form, Instruction, Target};
use crate::step::{Convention, Register, Registers};

const RAX: Register = Register::general(0);
const RDX: Register = Register::general(2);
const RBX: Register = Register::general(3);
const RSP: Register = Register::general(4);
const RBP: Register = Register::general(5);
const RSI: Register = Register::general(6);

pub(crate) const CONVENTION: Convention = Convention {
    // rax counts a variadic call's vectors, and r10 is the static chain.
    arguments: Registers::NONE.with(RAX, 3).with(RSI, 5).with(Register::vector(0), 8),
    results: Registers::NONE.with(RAX, 1).with(RDX, 1).with(Register::vector(0), 2),
    preserved: Registers::NONE.with(RBX, 3).with(Register::general(12), 4),
    stack_pointer: RSP,
    frame_pointer: RBP,
};

/// Appends the instructions of `code`, without padding. Fails with the address of one that it cannot decode.
pub(crate) fn decode<'data>(
    image: &Image<'data>,
    start: u64,
    code: &[u8],
    instructions: &mut Vec<Instruction<'data>>,
) -> Result<(), u64> {
    let mut decoder = Decoder::with_ip(64, code, start, DecoderOptions::NONE);
    let mut relocations = image.relocations_in(start..start + code.len() as u64);
    let mut raw = iced_x86::Instruction::default();
    instructions.reserve(code.len() / 4);
    while decoder.can_decode() {
        decoder.decode_out(&mut raw);
        let address = raw.ip();
        if raw.is_invalid() {
            return Err(address);
        }
        let count = relocations.iter().take_while(|relocation| relocation.address < raw.next_ip()).count();
        let own = relocations.split_off(..count).unwrap_or_default();
        // Whether a function is marked as a target of indirect calls depends on its callers, not on its code.
        if own.is_empty()
            && (raw.mnemonic() == Mnemonic::Nop || raw.mnemonic() == Mnemonic::Endbr64 && address == start)
        {
            continue;
        }
        let encoding = &code[(address - start) as usize..][..raw.len()];
        let mut instruction = Instruction::new(address, encoding, flow(&raw), work::of(&raw));
        let is_direct = raw.op0_kind() == OpKind::NearBranch64;
        let is_absolute = image.is_at_fixed_address()
            && has_memory_operand(&raw)
            && raw.memory_base() == iced_x86::Register::None
            && image.section_at(raw.memory_displacement64()).is_some();
        let named_function = function_in_immediate(image, &raw).filter(|_| own.is_empty());
        if is_direct
            || is_absolute
            || named_function.is_some()
            || raw.is_ip_rel_memory_operand()
            || !own.is_empty()
        {
            let offsets = decoder.get_constant_offsets(&raw);
            let immediate = (offsets.immediate_offset(), offsets.immediate_size());
            let displacement = (offsets.displacement_offset(), offsets.displacement_size());
            let immediate_field = if is_direct { Field::Destination } else { Field::Immediate };
            let refer = |instruction: &mut Instruction<'data>, field, form, place| {
                let (offset, size) = match field {
                    Field::Displacement => displacement,
                    Field::Destination | Field::Immediate => immediate,
                    Field::Marker => (0, 0),
                };
                instruction.bytes[offset..offset + size].fill(0);
                let loaded =
                    (field == Field::Displacement && form == Form::Address && loads_whole_operand(&raw))
                        .then(|| image.constant(place, raw.memory_size().size()));
                instruction.refer(
                    field,
                    form,
                    loaded.flatten().map_or(Target::Place(place), Target::Constant),
                );
            };
            for relocation in own {
                let offset = (relocation.address - address) as usize;
                let field = match offset {
                    0 => Field::Marker,
                    _ if offset == displacement.0 => Field::Displacement,
                    _ if offset == immediate.0 => immediate_field,
                    _ => return Err(address),
                };
                let is_relative = field == Field::Destination
                    || field == Field::Displacement && raw.is_ip_rel_memory_operand();
                let form = match relocation.kind {
                    elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 if is_relative => Form::Address,
                    elf::R_X86_64_32 | elf::R_X86_64_32S | elf::R_X86_64_64 if !is_relative => Form::Address,
                    elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                        Form::Slot
                    }
                    kind => Form::Other(kind),
                };
                // The addend makes up for the distance from the field to the end of the instruction.
                let distance = if is_relative { raw.len() - offset } else { 0 };
                refer(&mut instruction, field, form, relocation.place.plus(distance as i64));
            }
            if is_direct && instruction.destination().is_none() {
                refer(&mut instruction, Field::Destination, Form::Address, Place::At(raw.near_branch64()));
            }
            if (is_absolute || raw.is_ip_rel_memory_operand())
                && instruction.reference(Field::Displacement).is_none()
            {
                refer(
                    &mut instruction,
                    Field::Displacement,
                    Form::Address,
                    Place::At(raw.memory_displacement64()),
                );
            }
            if let Some(entry) = named_function {
                refer(&mut instruction, Field::Immediate, Form::Address, Place::At(entry));
            }
            if let Some(opcode) = short_opcode(&raw) {
                instruction.bytes = [0; 16];
                instruction.bytes[0] = opcode;
            }
        }
        instructions.push(instruction);
    }
    Ok(())
}

/// The function whose address a program at a fixed address moves as a plain number.
fn function_in_immediate(image: &Image, raw: &iced_x86::Instruction) -> Option<u64> {
    let moves = image.is_at_fixed_address() && raw.mnemonic() == Mnemonic::Mov;
    let address = moves.then(|| raw.try_immediate(1).ok())??;
    image.extent_at(address).map(|_| address)
}

fn flow(raw: &iced_x86::Instruction) -> Flow {
    match raw.flow_control() {
        FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => Flow::Jump,
        FlowControl::ConditionalBranch => Flow::Branch,
        FlowControl::XbeginXabortXend if raw.mnemonic() == Mnemonic::Xbegin => Flow::Branch,
        FlowControl::Call | FlowControl::IndirectCall if raw.mnemonic() == Mnemonic::Call => Flow::Call,
        FlowControl::Return => Flow::Return,
        FlowControl::Exception => Flow::Trap,
        _ => Flow::Next,
    }
}

/// The one opcode that stands for every encoding of a direct jump or call.
fn short_opcode(raw: &iced_x86::Instruction) -> Option<u8> {
    if raw.is_jcc_short_or_near() {
        Some(0x70 + (raw.condition_code() as u8 - iced_x86::ConditionCode::o as u8))
    } else if raw.is_jmp_short_or_near() {
        Some(0xeb)
    } else {
        raw.is_call_near().then_some(0xe8)
    }
}

fn has_memory_operand(raw: &iced_x86::Instruction) -> bool {
    raw.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// Whether the instruction only loads its memory operand, from the address in its displacement.
fn loads_whole_operand(raw: &iced_x86::Instruction) -> bool {
    use iced_x86::Register::{FS, GS, None, RIP};
    matches!(raw.memory_base(), None | RIP)
        && raw.memory_index() == None
        && !matches!(raw.segment_prefix(), FS | GS)
        && !matches!(raw.mnemonic(), Mnemonic::Lea | Mnemonic::Bt)
        && (raw.op0_kind() != OpKind::Memory || raw.op_count() == 1)
}

pub(crate) fn slot_of_stub(stub: u64, code: &[u8]) -> Option<u64> {
    let mut instructions = Decoder::with_ip(64, code, stub, DecoderOptions::NONE).into_iter();
    let jump = instructions.find(|raw| raw.mnemonic() != Mnemonic::Endbr64)?;
    (jump.is_jmp_near_indirect() && jump.is_ip_rel_memory_operand()).then(|| jump.ip_rel_memory_address())
}

/// The instruction in the assembler's syntax, with 0 for the address that it refers to.
pub(crate) fn text(instruction: &Instruction) -> String {
    use iced_x86::Formatter;
    let mut formatter = iced_x86::GasFormatter::new();
    formatter.options_mut().set_uppercase_hex(false);
    formatter.options_mut().set_rip_relative_addresses(true);
    let mut text = String::new();
    formatter.format(&Decoder::new(64, &instruction.bytes, DecoderOptions::NONE).decode(), &mut text);
    text
}
