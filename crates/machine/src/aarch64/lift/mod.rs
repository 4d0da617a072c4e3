//! AArch64 instructions as steps.
//!
//! The encoding is regular, so most instructions need no case of their own: the word without its register fields names
//! the operation. Moves, sums, comparisons and memory accesses are spelled out, because the analyses look into them.

mod access;

use disarm64::{InsnOpcode, decoder};
use disarm64_defn::defn::Insn;
use disarm64_defn::{
    InsnClass as Class, InsnFeatureSet as Set, InsnOperandClass as Operand, InsnOperandKind as Kind,
};
use smallvec::SmallVec;

use super::work::SCALABLE_BYTES;
use super::{SP, bits, signed_bits, word_of};
use crate::instruction::{Field, Flow, Instruction};
use crate::step::{AND, Condition, Input, ONLY_FIRST, ONLY_SECOND, OR, Op, Output, Register, Steps, XOR};

const ZERO: Input = Input::Number(0);
/// The fields that name the destination, the first source and the second source.
const RD: u32 = 0;
const RN: u32 = 5;
const RM: u32 = 16;

pub(crate) fn lift(instruction: &Instruction, steps: &mut Steps) {
    let word = word_of(instruction);
    let Some(definition) = decoder::decode(word).map(|opcode| opcode.definition()) else {
        return steps.push(Op::Opaque, &[], &[]);
    };
    let is_marked = instruction.flow == Flow::Next && instruction.reference(Field::Marker).is_some();
    if is_marked || (Lifter { instruction, word, definition, steps }).lift().is_none() {
        let is_general = definition.operands.first().is_some_and(|first| first.class == Operand::INT_REG);
        let written =
            (is_general && bits(word, RD, 5) != 31).then(|| Register::general(bits(word, RD, 5)).write());
        steps.push(Op::Opaque, &[], written.as_slice());
    }
}

/// Whether a load or store of one register is a load.
pub(super) fn loads(word: u32) -> bool {
    bits(word, 22, 1) == 1 || bits(word, 26, 1) == 0 && bits(word, 23, 1) == 1
}

struct Lifter<'a> {
    instruction: &'a Instruction<'a>,
    word: u32,
    definition: &'static Insn,
    steps: &'a mut Steps,
}

impl Lifter<'_> {
    fn bits(&self, low: u32, width: u32) -> u32 {
        bits(self.word, low, width)
    }

    /// The word without these register fields.
    fn without(&self, fields: &[u32]) -> u32 {
        fields.iter().fold(self.word, |word, field| word & !(31 << field))
    }

    /// The width of an integer operation.
    fn bytes(&self) -> usize {
        4 << self.bits(31, 1)
    }

    /// A general register, where 31 is the stack pointer.
    fn base(&self, field: u32) -> Register {
        Register::general(self.bits(field, 5))
    }

    /// A general register, where 31 is zero.
    fn source(&self, field: u32, bytes: usize) -> Input {
        if self.base(field) == SP { ZERO } else { self.base(field).read_low(bytes) }
    }

    /// A general register, where 31 discards the result.
    fn destination(&self, field: u32, bytes: usize) -> Output {
        (if self.base(field) == SP { Register::RESULT } else { self.base(field) }).write_low(bytes)
    }

    fn vector(&self, field: u32, index: u32) -> Register {
        Register::vector((self.bits(field, 5) + index) % 32)
    }

    fn reference_or(&self, number: u64) -> Input {
        match self.instruction.reference(Field::Displacement) {
            Some(_) => Input::Reference(Field::Displacement),
            None => Input::Number(number),
        }
    }

    fn lift(&mut self) -> Option<()> {
        let (name, bytes) = (self.definition.mnemonic, self.bytes());
        let negated = self.bits(24, 1) == 0;
        match self.definition.class {
            Class::BRANCH_IMM => {}
            // The decoder lets these reserved encodings through.
            Class::MOVEWIDE | Class::LOG_IMM if bytes == 4 && self.bits(22, 1) == 1 => return None,
            Class::BITFIELD if self.bits(22, 1) != self.bits(31, 1) => return None,
            Class::BRANCH_REG if matches!(name, "br" | "blr" | "ret") => {
                self.steps.copy(self.source(RN, 8), Register::ADDRESS.write());
            }
            Class::CONDBRANCH => self.test(self.bits(0, 4))?,
            Class::COMPBRANCH if matches!(name, "cbz" | "cbnz") => {
                let op = Op::AnyBit { mask: u64::MAX >> (64 - 8 * bytes), negated };
                self.steps.push(op, &[self.source(RD, bytes)], &[Register::CONDITION.write()]);
            }
            Class::TESTBRANCH => {
                let op = Op::AnyBit { mask: 1 << (self.bits(31, 1) << 5 | self.bits(19, 5)), negated };
                self.steps.push(op, &[self.source(RD, bytes)], &[Register::CONDITION.write()]);
            }
            Class::PCRELADDR => {
                self.steps.copy(Input::Reference(Field::Displacement), self.destination(RD, 8))
            }
            Class::ADDSUB_IMM | Class::ADDSUB_SHIFT | Class::ADDSUB_EXT
                if self.definition.feature_set == Set::V8 =>
            {
                self.lift_sum();
            }
            Class::MOVEWIDE if name != "movk" => {
                let value = u64::from(self.bits(5, 16)) << (16 * self.bits(21, 2));
                let value = (if name == "movn" { !value } else { value }) & u64::MAX >> (64 - 8 * bytes);
                self.steps.copy(Input::Number(value), self.destination(RD, bytes));
            }
            Class::LOG_SHIFT if name == "orr" && self.base(RN) == SP && self.bits(10, 6) == 0 => {
                self.steps.copy(self.source(RM, bytes), self.destination(RD, bytes));
            }
            Class::LOG_IMM | Class::LOG_SHIFT
                if self.definition.class == Class::LOG_IMM || self.bits(10, 6) == 0 =>
            {
                self.lift_logic()?;
            }
            Class::BITFIELD
                if name != "bfm" && self.bits(16, 6) == 0 && matches!(self.bits(10, 6), 7 | 15 | 31) =>
            {
                let from = self.bits(10, 6) as usize / 8 + 1;
                let op = Op::Extend { from: from as u8, signed: name == "sbfm" };
                self.steps.push(op, &[self.source(RN, from)], &[self.destination(RD, bytes)]);
            }
            Class::CONDSEL | Class::FLOATSEL => self.lift_select()?,
            Class::ASIMDSAME
                if name == "orr" && self.bits(30, 1) == 1 && self.bits(RN, 5) == self.bits(RM, 5) =>
            {
                self.steps.copy(self.vector(RN, 0).read(), self.vector(RD, 0).write_low(16));
            }
            Class::LDST_POS
            | Class::LDST_IMM9
            | Class::LDST_UNSCALED
            | Class::LDST_REGOFF
            | Class::LDSTPAIR_OFF
            | Class::LDSTPAIR_INDEXED
            | Class::LOADLIT => self.lift_access()?,
            Class::ASISDLSE | Class::ASISDLSEP | Class::ASISDLSO | Class::ASISDLSOP => {
                self.lift_structure_access()?
            }
            Class::SVE_MISC if name.starts_with("ld") || name.starts_with("st") => {
                self.lift_scalable_access()?
            }
            _ => self.lift_scalable_count().or_else(|| self.lift_by_operands())?,
        }
        Some(())
    }

    fn test(&mut self, code: u32) -> Option<()> {
        use Condition::{Above, Below, Equal, Greater, Less, Negative, Overflow};
        let tests =
            [(Equal, 1), (Below, 0), (Negative, 1), (Overflow, 1), (Above, 1), (Less, 0), (Greater, 1)];
        let &(condition, negated_by) = tests.get(code as usize / 2)?;
        self.steps.test(condition, code % 2 == negated_by);
        Some(())
    }

    fn lift_select(&mut self) -> Option<()> {
        self.test(self.bits(12, 4))?;
        let (chosen, other, output) = match self.definition.class {
            Class::FLOATSEL => {
                (self.vector(RN, 0).read(), self.vector(RM, 0).read(), self.vector(RD, 0).write())
            }
            _ => (
                self.source(RN, self.bytes()),
                self.source(RM, self.bytes()),
                self.destination(RD, self.bytes()),
            ),
        };
        let op = match self.definition.mnemonic {
            "csel" => Op::Select,
            _ => Op::native(self.without(&[RD, RN, RM]) & !(15 << 12), 0),
        };
        self.steps.push(op, &[Register::CONDITION.read(), chosen, other], &[output]);
        Some(())
    }

    fn lift_logic(&mut self) -> Option<()> {
        let (bytes, sets_flags) = (self.bytes(), self.bits(29, 2) == 3);
        let (second, output) = match self.definition.class {
            Class::LOG_IMM if sets_flags => (Input::Number(self.bit_pattern()?), self.destination(RD, bytes)),
            Class::LOG_IMM => (Input::Number(self.bit_pattern()?), self.base(RD).write_low(bytes)),
            _ => (self.source(RM, bytes), self.destination(RD, bytes)),
        };
        let table = match self.definition.mnemonic {
            "and" | "ands" => AND,
            "bic" | "bics" => ONLY_FIRST,
            "orr" => OR,
            "orn" => !ONLY_SECOND & 0b1111,
            "eor" => XOR,
            _ => !XOR & 0b1111,
        };
        let outputs = [output, Register::FLAGS.write()];
        let op = Op::Logic { table, bytes: bytes as u8 };
        self.steps.push(op, &[self.source(RN, bytes), second], &outputs[..1 + usize::from(sets_flags)]);
        Some(())
    }

    /// A logical instruction's immediate: a run of ones, rotated within an element that is then repeated.
    fn bit_pattern(&self) -> Option<u64> {
        let size = 1 << (self.bits(22, 1) << 6 | !self.bits(10, 6) & 63).checked_ilog2()?;
        let run = u64::MAX >> (63 - self.bits(10, 6) % size);
        let repeated = (0..64).step_by(size as usize).fold(0, |pattern, shift| pattern | run << shift);
        Some(repeated.rotate_right(self.bits(16, 6)) & u64::MAX >> (64 - 8 * self.bytes()))
    }

    /// Extends the second source as the three bits at 13 say.
    fn extended(&mut self) -> Input {
        let from = 1 << self.bits(13, 2);
        if from == 8 {
            return self.source(RM, 8);
        }
        let op = Op::Extend { from: from as u8, signed: self.bits(15, 1) == 1 };
        self.steps.push(op, &[self.source(RM, from)], &[Register::LOADED.write()]);
        Register::LOADED.read()
    }

    fn lift_sum(&mut self) {
        let (class, bytes) = (self.definition.class, self.bytes());
        let (subtracts, sets_flags) = (self.bits(30, 1) == 1, self.bits(29, 1) == 1);
        let first =
            if class == Class::ADDSUB_SHIFT { self.source(RN, bytes) } else { self.base(RN).read_low(bytes) };
        let (second, shift) = match class {
            Class::ADDSUB_IMM => {
                (self.reference_or(u64::from(self.bits(10, 12)) << (12 * self.bits(22, 1))), 0)
            }
            Class::ADDSUB_EXT => (self.extended(), self.bits(10, 3)),
            _ if self.bits(22, 2) == 0 => (self.source(RM, bytes), self.bits(10, 6)),
            _ => {
                let shift = Op::native(self.without(&[RD, RN, RM]), 1);
                self.steps.push(shift, &[self.source(RM, bytes)], &[Register::LOADED.write()]);
                (Register::LOADED.read(), 0)
            }
        };
        // A relocated immediate may still be shifted.
        let shift = if matches!(second, Input::Reference(_)) { 12 * self.bits(22, 1) } else { shift };
        if sets_flags {
            let op = match subtracts && shift == 0 {
                true => Op::Compare { bytes: bytes as u8 },
                false => Op::native(self.without(&[RD, RN, RM]), shift << 1),
            };
            self.steps.push(op, &[first, second], &[Register::FLAGS.write()]);
        }
        let scale = (if subtracts { -1i64 } else { 1 }) << shift;
        let (scale, inputs) = match second {
            Input::Number(amount) => (
                1,
                [
                    first,
                    ZERO,
                    Input::Number(amount.wrapping_mul(scale as u64) & u64::MAX >> (64 - 8 * bytes)),
                ],
            ),
            Input::Reference(_) if scale == 1 => (1, [first, ZERO, second]),
            _ => (scale, [first, second, ZERO]),
        };
        let output = match sets_flags || class == Class::ADDSUB_SHIFT {
            true => self.destination(RD, bytes),
            false => self.base(RD).write_low(bytes),
        };
        match inputs {
            [_, ZERO, ZERO] => self.steps.copy(first, output),
            _ => self.steps.push(Op::Sum { bytes: bytes as u8, scale }, &inputs, &[output]),
        }
    }

    /// The instructions that read or add a multiple of the vector length.
    fn lift_scalable_count(&mut self) -> Option<()> {
        let name = self.definition.mnemonic;
        let length = i64::from(SCALABLE_BYTES);
        let lanes = (length >> self.bits(22, 2)) * i64::from(self.bits(16, 4) + 1);
        let (from, typical, output) =
            match (self.definition.class, name.get(..3)?, self.definition.operands.first()?.kind) {
                (Class::SVE_MISC, "cnt", Kind::Rd) => (ZERO, lanes, self.destination(RD, 8)),
                (Class::SVE_MISC, "inc", Kind::Rd) => (self.source(RD, 8), lanes, self.destination(RD, 8)),
                (Class::SVE_MISC, "dec", Kind::Rd) => (self.source(RD, 8), -lanes, self.destination(RD, 8)),
                _ if name == "addvl" => {
                    (self.base(RM).read(), length * signed_bits(self.word, 5, 6), self.base(RD).write())
                }
                _ => return None,
            };
        let code = self.without(if name == "addvl" { &[RD, RM] } else { &[RD] });
        self.steps.push(Op::Scalable { code, typical }, &[], &[Register::LOADED.write()]);
        self.steps.push(Op::Sum { bytes: 8, scale: 1 }, &[from, Register::LOADED.read(), ZERO], &[output]);
        Some(())
    }

    /// Any instruction that computes its first operand from the others. Where it is not certain that the old value
    /// of the destination or of the flags is ignored, it is an input.
    fn lift_by_operands(&mut self) -> Option<()> {
        let Insn { class, mnemonic: name, feature_set, operands, .. } = *self.definition;
        let is_integer = matches!(
            class,
            Class::ADDSUB_CARRY
                | Class::BITFIELD
                | Class::CONDCMP_IMM
                | Class::CONDCMP_REG
                | Class::DP_1SRC
                | Class::DP_2SRC
                | Class::DP_3SRC
                | Class::EXTRACT
                | Class::LOG_SHIFT
                | Class::MOVEWIDE
        );
        let is_classic = match feature_set {
            Set::V8 | Set::CRC if is_integer => true,
            Set::FP | Set::SIMD => true,
            Set::SVE | Set::SVE2 if !name.contains("ffr") && !name.starts_with("cterm") => false,
            Set::FP_F16 | Set::SIMD_F16 | Set::DOTPROD | Set::RDMA | Set::AES | Set::SHA2 | Set::SHA3 => {
                false
            }
            _ => return None,
        };
        let bytes = if is_integer { self.bytes() } else { 8 };
        let mut code = self.word;
        let mut inputs = SmallVec::<[Input; 6]>::new();
        let mut outputs = SmallVec::<[Output; 2]>::new();
        let only_compares =
            matches!(class, Class::CONDCMP_IMM | Class::CONDCMP_REG | Class::FLOATCMP | Class::FLOATCCMP);
        for (index, operand) in operands.iter().enumerate() {
            let field =
                operand.bit_fields.first().map(|field| (u32::from(field.lsb), u32::from(field.width)));
            let (low, width) = match (operand.class, operand.kind) {
                (Operand::IMMEDIATE | Operand::COND, _) => continue,
                (_, Kind::Rm_SFT) => (RM, 5),
                // With 16-bit lanes, the field's top bit belongs to the lane's number.
                (_, Kind::Em16) if self.bits(23, 1) == 0 => (RM, 4),
                (_, Kind::LVn) if self.bits(13, 2) == 0 => (RN, 5),
                (_, Kind::SVE_Zn_INDEX) => (RN, 5),
                (_, Kind::SVE_Zm3_INDEX | Kind::SVE_Zm4_INDEX) => return None,
                (Operand::ADDRESS | Operand::SYSTEM | Operand::SIMD_REGLIST | Operand::SVE_REGLIST, _) => {
                    return None;
                }
                _ => field.filter(|_| operand.bit_fields.len() == 1)?,
            };
            let number = self.bits(low, width);
            code &= !(((1 << width) - 1) << low);
            let (input, output) = match (operand.class, operand.kind) {
                (_, Kind::Rd_SP | Kind::Rn_SP | Kind::SVE_Rn_SP) => {
                    (self.base(low).read_low(bytes), self.base(low).write_low(bytes))
                }
                (Operand::INT_REG | Operand::MODIFIED_REG, _) => {
                    (self.source(low, bytes), self.destination(low, bytes))
                }
                (Operand::PRED_REG, _) => (Register::mask(number).read(), Register::mask(number).write()),
                _ => (Register::vector(number).read(), Register::vector(number).write()),
            };
            let is_destination = index == 0 && !only_compares;
            if is_destination {
                outputs.push(output);
            }
            if !is_destination || !is_classic || self.keeps_some_of_destination() {
                inputs.push(input);
            }
        }
        let writes_predicate = operands.first()?.class == Operand::PRED_REG;
        if writes_predicate
            || matches!(
                class,
                Class::ADDSUB_CARRY | Class::CONDCMP_IMM | Class::CONDCMP_REG | Class::FLOATCCMP
            )
        {
            inputs.push(Register::FLAGS.read());
        }
        if writes_predicate || only_compares || matches!(name, "ands" | "bics" | "adcs" | "sbcs") {
            outputs.push(Register::FLAGS.write());
        }
        let commutes = match class {
            Class::DP_3SRC => true,
            Class::FLOATDP2 | Class::FLOATDP3 | Class::ASIMDSAME => {
                class == Class::FLOATDP3
                    || matches!(name, "fadd" | "fmul" | "add" | "mul" | "and" | "orr" | "eor")
            }
            _ => false,
        };
        self.steps.push(
            Op::Native { code, variant: 0, commutes: commutes && is_classic, traps: false },
            &inputs,
            &outputs,
        );
        Some(())
    }

    fn keeps_some_of_destination(&self) -> bool {
        let name = self.definition.mnemonic;
        matches!(
            name,
            "movk" | "bfm" | "ins" | "bif" | "bit" | "bsl" | "tbx" | "sli" | "sri" | "suqadd" | "usqadd"
        ) || ["ml", "aba", "adalp", "sra"].iter().any(|word| name.contains(word))
            || name.ends_with("n2") && name != "trn2"
            || self.definition.class == Class::ASIMDIMM && matches!(name, "orr" | "bic")
            || self.definition.operands[0].kind == Kind::VdD1
    }
}
