//! Loads and stores.

use disarm64_defn::{InsnClass as Class, InsnFeatureSet as Set};
use smallvec::SmallVec;

use super::{Lifter, RD, RM, RN, ZERO};
use crate::aarch64::work::SCALABLE_BYTES;
use crate::aarch64::{SP, access_bytes, literal_bytes, signed_bits};
use crate::instruction::{Field, Target};
use crate::step::{Input, Op, Register};

/// The field that names the second register of a pair.
const RT2: u32 = 10;

impl Lifter<'_> {
    /// A load or store of one register or a pair.
    pub(super) fn lift_access(&mut self) -> Option<()> {
        let (class, name) = (self.definition.class, self.definition.mnemonic);
        if self.definition.feature_set != Set::V8 || name.starts_with("prf") {
            return None;
        }
        let is_pair = matches!(class, Class::LDSTPAIR_OFF | Class::LDSTPAIR_INDEXED);
        let is_vector = self.bits(26, 1) == 1;
        let size = match class {
            Class::LOADLIT => literal_bytes(self.word),
            _ if is_pair => 4 << (self.bits(30, 2) >> u32::from(!is_vector)),
            _ => access_bytes(self.word),
        };
        let (offset, writes_back, adds_first) = match class {
            Class::LDST_POS => ((self.bits(10, 12) * size).into(), false, true),
            Class::LDST_UNSCALED => (signed_bits(self.word, 12, 9), false, true),
            Class::LDST_IMM9 => (signed_bits(self.word, 12, 9), true, self.bits(11, 1) == 1),
            _ if is_pair => {
                let offset = signed_bits(self.word, 15, 7) * i64::from(size);
                (offset, class == Class::LDSTPAIR_INDEXED, self.bits(24, 1) == 1)
            }
            _ => (0, false, true),
        };
        let base = self.base(RN);
        let (scale, terms) = match class {
            Class::LOADLIT => (1, [ZERO, ZERO, Input::Reference(Field::Displacement)]),
            Class::LDST_REGOFF => (size.pow(self.bits(12, 1)).into(), [base.read(), self.extended(), ZERO]),
            _ => (1, [base.read(), ZERO, self.reference_or(if adds_first { offset as u64 } else { 0 })]),
        };
        self.steps.push(Op::Sum { bytes: 8, scale }, &terms, &[Register::ADDRESS.write()]);

        let reference = self.instruction.reference(Field::Displacement);
        let is_constant = matches!(reference.map(|reference| reference.target), Some(Target::Constant(_)));
        let (bytes, address) = (size as u8, Register::ADDRESS.read());
        for field in [RD, RT2].into_iter().take(1 + usize::from(is_pair)) {
            if field == RT2 {
                self.steps.offset(address, size.into(), Register::ADDRESS);
            }
            if name.starts_with("st") {
                let size = size as usize;
                let value =
                    if is_vector { self.vector(field, 0).read_low(size) } else { self.source(field, size) };
                self.steps.push(Op::Store { bytes, variant: 0 }, &[address, value], &[]);
                continue;
            }
            let is_signed = name.ends_with("sb") || name.ends_with("sh") || name.ends_with("sw");
            let output = match () {
                () if is_vector => self.vector(field, 0).write_low(size as usize),
                () if is_signed => Register::LOADED.write(),
                () => self.destination(field, size as usize),
            };
            match is_constant {
                // The bytes are known, provided that the base holds their page.
                true => self.steps.push(Op::native(0, size), &[terms[0], terms[2]], &[output]),
                false => self.steps.push(Op::Load { bytes, variant: 0 }, &[address], &[output]),
            }
            if is_signed {
                let width = if size < 4 && self.bits(22, 1) == 1 { 4 } else { 8 };
                let op = Op::Extend { from: bytes, signed: true };
                self.steps.push(op, &[Register::LOADED.read()], &[self.destination(field, width)]);
            }
        }
        if writes_back {
            self.steps.offset(base.read(), offset, base);
        }
        Some(())
    }

    /// `ld1` to `ld4` and their stores, which move a list of vectors or one lane of each.
    pub(super) fn lift_structure_access(&mut self) -> Option<()> {
        if self.definition.feature_set != Set::SIMD {
            return None;
        }
        let is_lane = self.bits(24, 1) == 1;
        let (count, each) = match self.bits(12, 4) {
            opcode if is_lane => {
                let lane = match opcode >> 2 {
                    2 => 4 << self.bits(10, 1),
                    3 => 1 << self.bits(10, 2),
                    scale => 1 << scale,
                };
                ((self.bits(13, 1) << 1 | self.bits(21, 1)) + 1, lane)
            }
            0b0000 | 0b0010 => (4, 8 << self.bits(30, 1)),
            0b0100 | 0b0110 => (3, 8 << self.bits(30, 1)),
            0b1000 | 0b1010 => (2, 8 << self.bits(30, 1)),
            0b0111 => (1, 8 << self.bits(30, 1)),
            _ => return None,
        };
        let base = self.base(RN);
        let variant = self.without(&[RD, RN, RM]) & !(1 << 23);
        self.access_list(self.bits(22, 1) == 1, count, count * each, variant, &[base.read()], is_lane);
        match self.base(RM) {
            _ if self.bits(23, 1) == 0 => {}
            SP => self.steps.offset(base.read(), (count * each).into(), base),
            step => self.steps.push(
                Op::Sum { bytes: 8, scale: 1 },
                &[base.read(), step.read(), ZERO],
                &[base.write()],
            ),
        }
        Some(())
    }

    fn access_list(
        &mut self,
        loads: bool,
        count: u32,
        bytes: u32,
        variant: u32,
        address: &[Input],
        merges: bool,
    ) {
        let list: SmallVec<[_; 4]> = (0..count).map(|index| self.vector(RD, index)).collect();
        let values = list.iter().filter(|_| merges || !loads).map(|register| register.read());
        let inputs: SmallVec<[_; 8]> = address.iter().copied().chain(values).collect();
        let outputs: SmallVec<[_; 4]> =
            list.iter().filter(|_| loads).map(|register| register.write()).collect();
        let bytes = bytes as u8;
        self.steps.push(
            if loads { Op::Load { bytes, variant } } else { Op::Store { bytes, variant } },
            &inputs,
            &outputs,
        );
    }

    pub(super) fn lift_scalable_access(&mut self) -> Option<()> {
        use disarm64_defn::InsnBitField::{Rm, Rn, SVE_Zm_16, SVE_Zn};
        let name = self.definition.mnemonic;
        let (count @ 1..=4, [_, _, address]) = (name.chars().nth(2)?.to_digit(10)?, self.definition.operands)
        else {
            return None;
        };
        let mut variant = self.without(&[RD, RN]) & !(7 << 10);
        let mut inputs = SmallVec::<[_; 4]>::from_slice(&[Register::ADDRESS.read()]);
        let mut terms = [ZERO; 3];
        for field in address.bit_fields {
            match field.bitfield {
                Rn => terms[0] = self.base(RN).read(),
                Rm => terms[1] = self.source(RM, 8),
                SVE_Zn | SVE_Zm_16 => inputs.push(self.vector(field.lsb.into(), 0).read()),
                _ => continue,
            }
            variant &= !(31 << field.lsb);
        }
        inputs.push(Register::mask(self.bits(10, 3)).read());
        let scale = 1 << "bhwd".find(name.chars().last()?)?;
        self.steps.push(Op::Sum { bytes: 8, scale }, &terms, &[Register::ADDRESS.write()]);
        self.access_list(
            name.starts_with("ld"),
            count,
            count * u32::from(SCALABLE_BYTES),
            variant,
            &inputs,
            false,
        );
        Some(())
    }
}
