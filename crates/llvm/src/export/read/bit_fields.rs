//! Finds bit-fields again. The front end has made each access into shifts and masks of a whole word, which would be
//! spelled as such, and would hide that a store leaves the neighbours alone.

use primrose_ir::Access;

use super::Reader;
use super::instructions::{SHIFT_LEFT, SIGNED_SHIFT_RIGHT, UNSIGNED_SHIFT_RIGHT};
use super::memory::access;
use super::shapes::Wanted;
use crate::api::{Opcode, TypeKind, Value};
use crate::export::body::{Op, Reference};

fn has_one_use(value: Value) -> bool {
    value.users().nth(1).is_none()
}

/// The next instruction and its constant, if it is the only use of `value` and one of the front end's for a bit-field.
fn followed_by(value: Value, opcode: Opcode) -> Option<(Value, u128)> {
    let next = value.users().next().filter(|user| user.opcode() == opcode && user.operand(0) == value)?;
    (has_one_use(value) && next.name().starts_with(b"bf."))
        .then_some((next, next.operand(1).wide_constant()?))
}

/// The lowest bit and the width of a mask with no gap.
fn span(mask: u128) -> Option<(u32, u32)> {
    let (low, width) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && (mask >> low).trailing_ones() == width).then_some((low, width))
}

/// A store that puts new bits among those of a load.
struct Update {
    /// The load, and the masking and the merging of its word.
    parts: [Value; 3],
    value: Value,
    bits: (u32, u32),
}

impl Update {
    fn of(store: Value) -> Option<Self> {
        let merged =
            Some(store.operand(0)).filter(|merged| merged.opcode() == Opcode::OR && has_one_use(*merged))?;
        let cleared = Some(merged.operand(0))
            .filter(|cleared| cleared.opcode() == Opcode::AND && has_one_use(*cleared))?;
        let load = Some(cleared.operand(0)).filter(|load| load.opcode() == Opcode::LOAD)?;
        let (_, kept) = followed_by(load, Opcode::AND)?;
        let mask = !kept & u128::MAX >> (128 - load.kind().width());
        let (bits @ (low, _), mut value) = (span(mask)?, merged.operand(1));
        let mut between = std::iter::successors(load.next(), |at| at.next()).take(6);
        let is_plain = load.operand(0) == store.operand(1)
            && between.find(|at| !matches!(at.opcode(), Opcode::AND | Opcode::OR | SHIFT_LEFT))
                == Some(store)
            && [load, store].iter().all(|&part| access(part) == Access::Plain);
        if let Some(constant) = value.wide_constant() {
            let field = u64::try_from(constant >> low).ok().filter(|_| constant & !mask == 0)?;
            value = value.kind().constant(field);
        } else {
            let with = |value: Value, opcode, constant| {
                (value.opcode() == opcode && value.operand(1).wide_constant() == Some(constant))
                    .then(|| value.operand(0))
            };
            let unshifted = if low == 0 { value } else { with(value, SHIFT_LEFT, low.into())? };
            value = with(unshifted, Opcode::AND, mask >> low)?;
        }
        is_plain.then_some(Self { parts: [load, cleared, merged], value, bits })
    }
}

impl Reader<'_> {
    /// The IR numbers bits from the lowest byte, which is where only a little-endian word starts.
    fn finds_bit_fields(&self) -> bool {
        !self.unit.is_optimised && self.unit.layout.is_little_endian()
    }

    fn field(&mut self, instruction: Value, address: Value, (low, width): (u32, u32)) -> Reference {
        let (reference, _) =
            self.reference(access(instruction), address, low.into(), Some(Wanted::BitField(width.into())));
        Reference { bits: Some((low as u8, width as u8)), ..reference }
    }

    /// Reads a load and what follows it, if they get a bit-field or are to store one.
    pub fn bit_field(&mut self, load: Value) -> Option<()> {
        let ty = load.kind();
        if !load.name().starts_with(b"bf.load")
            || !self.finds_bit_fields()
            || ty.kind() != TypeKind::INTEGER
            || ty.width() > 128
        {
            return None;
        }
        let mut later = std::iter::successors(load.next(), |at| at.next()).take(6);
        if let Some(update) = later.find(|at| at.opcode() == Opcode::STORE).and_then(Update::of)
            && update.parts[0] == load
        {
            self.seen.absorbed.extend_from_slice(&update.parts[1..]);
            return Some(());
        }
        let (whole, shift) =
            (ty.width(), |value, opcode| followed_by(value, opcode).map(|(next, by)| (next, by as u32)));
        let (raised, up) = shift(load, SHIFT_LEFT).unwrap_or((load, 0));
        let (parts, signed, bits) = if let Some((field, down)) = shift(raised, SIGNED_SHIFT_RIGHT) {
            ([raised, field], true, (down.checked_sub(up)?, whole.checked_sub(down)?))
        } else {
            let (lowered, down) = shift(load, UNSIGNED_SHIFT_RIGHT).unwrap_or((load, 0));
            let room = whole.checked_sub(down)?;
            let (field, width) = match followed_by(lowered, Opcode::AND) {
                Some((masked, mask)) => (masked, span(mask).filter(|&(low, _)| low == 0)?.1.min(room)),
                None => (lowered, room),
            };
            ([lowered, field], false, (down, width))
        };
        if parts[1] == load || bits.1 == 0 {
            return None;
        }
        let reference = Reference { sign: Some(signed), ..self.field(load, load.operand(0), bits) };
        self.emit(parts[1], Op::Load(reference), &[load.operand(0)], None);
        self.seen.absorbed.extend((parts[0] != load && parts[0] != parts[1]).then_some(parts[0]));
        self.seen.absorbed.push(parts[1]);
        Some(())
    }

    pub fn bit_field_store(&mut self, store: Value) -> Option<()> {
        // The word is missing just when its load was found to be part of an update.
        let is_absorbed =
            store.operand(0).opcode() == Opcode::OR && !self.seen.values.contains_key(&store.operand(0));
        let (update, address) =
            ((is_absorbed && self.finds_bit_fields()).then(|| Update::of(store))??, store.operand(1));
        let reference = self.field(store, address, update.bits);
        self.emit(store, Op::Store(reference), &[update.value, address], None);
        Some(())
    }
}
