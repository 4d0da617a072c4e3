//! Decodes AArch64, with SVE.

mod costs;
mod lift;
mod text;
mod work;

use disarm64::{InsnOpcode, decoder};
use disarm64_defn::InsnClass as Class;
use object::elf;

pub(crate) use costs::COSTS;
pub(crate) use lift::lift;
pub(crate) use text::text;

use crate::image::{Image, Place, sign_extend};
use crate::instruction::{Field, Flow, Form, Instruction, Target};
use crate::step::{Convention, Register, Registers};

const SP: Register = Register::general(31);
const NOP: u32 = 0xd503_201f;
/// `bti c`, which marks a target of indirect calls.
const CALL_TARGET: u32 = 0xd503_245f;
const PAGE: u64 = 4096;

pub(crate) const CONVENTION: Convention = Convention {
    // x8 points to a result in memory, and x18 is the static chain.
    arguments: Registers::NONE
        .with(Register::general(0), 9)
        .with(Register::general(18), 1)
        .with(Register::vector(0), 8)
        .with(Register::mask(0), 4),
    results: Registers::NONE
        .with(Register::general(0), 2)
        .with(Register::vector(0), 8)
        .with(Register::mask(0), 4),
    preserved: Registers::NONE.with(Register::general(19), 11).with(SP, 1).with(Register::vector(8), 8),
    stack_pointer: SP,
    frame_pointer: Register::general(29),
};

fn bits(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

fn signed_bits(word: u32, low: u32, width: u32) -> i64 {
    sign_extend(bits(word, low, width).into(), width)
}

fn word_of(instruction: &Instruction) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| instruction.bytes[index]))
}

fn clear(instruction: &mut Instruction, mask: u32) {
    let word = word_of(instruction) & !mask;
    instruction.bytes[..4].copy_from_slice(&word.to_le_bytes());
}

/// The size of what a load or store of one register moves.
fn access_bytes(word: u32) -> u32 {
    let is_quad = bits(word, 26, 1) == 1 && bits(word, 23, 1) == 1;
    if is_quad { 16 } else { 1 << bits(word, 30, 2) }
}

fn literal_bytes(word: u32) -> u32 {
    if bits(word, 26, 1) == 1 { 4 << bits(word, 30, 2) } else { 4 << bits(word, 30, 1) }
}

/// Whether an SVE load or store has an address for each lane.
fn has_vector_address(word: u32) -> bool {
    use disarm64_defn::InsnBitField::{SVE_Zm_16, SVE_Zn};
    let address = decoder::decode(word).and_then(|opcode| opcode.definition().operands.last());
    address.is_some_and(|address| {
        address.bit_fields.iter().any(|field| matches!(field.bitfield, SVE_Zn | SVE_Zm_16))
    })
}

/// The offset of an `adr`, or of an `adrp` in pages.
fn adr_offset(word: u32) -> i64 {
    signed_bits(word, 5, 19) << 2 | i64::from(bits(word, 29, 2))
}

/// Appends the instructions of `code`, without padding. Fails with the address of one that it cannot decode.
pub(crate) fn decode<'data>(
    image: &Image<'data>,
    start: u64,
    code: &[u8],
    instructions: &mut Vec<Instruction<'data>>,
) -> Result<(), u64> {
    let (words, rest) = code.as_chunks::<4>();
    if !rest.is_empty() {
        return Err(start + 4 * words.len() as u64);
    }
    let mut relocations = image.relocations_in(start..start + code.len() as u64);
    instructions.reserve(words.len());
    for (encoding, address) in words.iter().zip((start..).step_by(4)) {
        let word = u32::from_le_bytes(*encoding);
        let count = relocations.iter().take_while(|relocation| relocation.address < address + 4).count();
        let own = relocations.split_off(..count).unwrap_or_default();
        if own.is_empty() && (word == NOP || word == CALL_TARGET && address == start) {
            continue;
        }
        let definition = decoder::decode(word).ok_or(address)?.definition();
        let flow = match (definition.class, definition.mnemonic) {
            (Class::BRANCH_IMM | Class::BRANCH_REG, name) if name.starts_with("bl") => Flow::Call,
            (Class::BRANCH_IMM | Class::BRANCH_REG, name) if name.starts_with('b') => Flow::Jump,
            (Class::BRANCH_REG, _) => Flow::Return,
            (Class::CONDBRANCH | Class::COMPBRANCH | Class::TESTBRANCH, _) => Flow::Branch,
            (_, "brk" | "udf") => Flow::Trap,
            _ => Flow::Next,
        };
        let mut instruction = Instruction::new(address, encoding, flow, work::of(word, definition));
        let words_at = |low, width| (((1u32 << width) - 1) << low, signed_bits(word, low, width) * 4);
        let relative = match definition.class {
            Class::BRANCH_IMM => Some(words_at(0, 26)),
            Class::TESTBRANCH => Some(words_at(5, 14)),
            // The branches that compare two operands have less room for the distance.
            Class::COMPBRANCH if bits(word, 30, 1) == 1 => Some(words_at(5, 9)),
            Class::CONDBRANCH | Class::COMPBRANCH | Class::LOADLIT => Some(words_at(5, 19)),
            Class::PCRELADDR => Some((0x60ff_ffe0, adr_offset(word))),
            _ => None,
        };
        let field = if flow == Flow::Next { Field::Displacement } else { Field::Destination };
        let found = match (own, relative) {
            ([], None) => None,
            ([], Some((_, pages))) if definition.mnemonic == "adrp" => {
                Some((Form::Page, Place::At(address / PAGE * PAGE).plus(pages * PAGE as i64)))
            }
            ([], Some((_, distance))) => Some((Form::Address, Place::At(address).plus(distance))),
            ([relocation], _) => Some((form_of(relocation.kind), relocation.place)),
            _ => return Err(address),
        };
        if let Some((form, place)) = found {
            clear(&mut instruction, relative.map_or(0, |(mask, _)| mask));
            let field = match definition.class {
                _ if relative.is_some() => field,
                Class::ADDSUB_IMM | Class::LDST_POS => Field::Displacement,
                _ => Field::Marker,
            };
            instruction.refer(field, form, target(image, word, definition.class, form, place));
        }
        instructions.push(instruction);
    }
    Ok(())
}

fn form_of(relocation: u32) -> Form {
    match relocation {
        elf::R_AARCH64_CALL26
        | elf::R_AARCH64_JUMP26
        | elf::R_AARCH64_CONDBR19
        | elf::R_AARCH64_TSTBR14
        | elf::R_AARCH64_LD_PREL_LO19
        | elf::R_AARCH64_ADR_PREL_LO21 => Form::Address,
        elf::R_AARCH64_ADR_PREL_PG_HI21 => Form::Page,
        elf::R_AARCH64_ADD_ABS_LO12_NC
        | elf::R_AARCH64_LDST8_ABS_LO12_NC
        | elf::R_AARCH64_LDST16_ABS_LO12_NC
        | elf::R_AARCH64_LDST32_ABS_LO12_NC
        | elf::R_AARCH64_LDST64_ABS_LO12_NC
        | elf::R_AARCH64_LDST128_ABS_LO12_NC => Form::InPage,
        elf::R_AARCH64_LD64_GOT_LO12_NC => Form::Slot,
        other => Form::Other(other),
    }
}

fn target<'data>(image: &Image<'data>, word: u32, class: Class, form: Form, place: Place) -> Target<'data> {
    let loaded = match (class, form) {
        (Class::LDST_POS, Form::InPage) if lift::loads(word) => access_bytes(word),
        (Class::LOADLIT, Form::Address) => literal_bytes(word),
        // In an object, each user of the page names the whole address again.
        (_, Form::Page) if !image.is_linked() && is_read_only_data(image, place) => return Target::Base,
        _ => 0,
    };
    image.constant(place, loaded as usize).map_or(Target::Place(place), Target::Constant)
}

fn is_read_only_data(image: &Image, place: Place) -> bool {
    let Place::At(address) = place else { return false };
    image.section_at(address).is_some_and(|section| !section.writable && !section.executable)
}

fn is_add_immediate(word: u32) -> bool {
    word & 0xffc0_0000 == 0x9100_0000
}

fn has_unsigned_offset(word: u32) -> bool {
    word & 0x3b00_0000 == 0x3900_0000
}

/// The base register of an instruction that could complete a page's address.
pub(crate) fn page_user(instruction: &Instruction) -> Option<Register> {
    let word = word_of(instruction);
    (is_add_immediate(word) || has_unsigned_offset(word)).then(|| Register::general(bits(word, 5, 5)))
}

/// Gives an instruction of a linked file the reference that it had in its object.
pub(crate) fn complete_page<'data>(image: &Image<'data>, instruction: &mut Instruction<'data>, page: u64) {
    let word = word_of(instruction);
    let (class, scale) =
        if is_add_immediate(word) { (Class::ADDSUB_IMM, 1) } else { (Class::LDST_POS, access_bytes(word)) };
    let place = Place::At(page).plus((bits(word, 10, 12) * scale).into());
    clear(instruction, 0xfff << 10);
    instruction.refer(Field::Displacement, Form::InPage, target(image, word, class, Form::InPage, place));
}

pub(crate) fn slot_of_stub(stub: u64, code: &[u8]) -> Option<u64> {
    let words = code.as_chunks::<4>().0.iter().map(|&word| u32::from_le_bytes(word));
    let mut words = words.zip((stub..).step_by(4)).skip_while(|&(word, _)| word == CALL_TARGET);
    let ((page, address), (load, _)) = (words.next()?, words.next()?);
    let offset = adr_offset(page) * PAGE as i64 + i64::from(bits(load, 10, 12) * 8);
    (page & 0x9f00_0000 == 0x9000_0000 && has_unsigned_offset(load))
        .then(|| (address / PAGE * PAGE).wrapping_add_signed(offset))
}
