//! x86-64 instructions as steps.
//!
//! A memory operand becomes a load or a store of its own, and a destination that is also read becomes the first
//! input. So `addps (m), x` and `movaps (m), t; vaddps t, x, y` compute the same value.

mod vector;

use iced_x86::{
    Code, ConditionCode, Decoder, DecoderOptions, EncodingKind, InstructionInfo, InstructionInfoFactory,
    Mnemonic as M, OpAccess, OpKind, Register as Raw, RflagsBits,
};
use smallvec::SmallVec;

use super::mnemonics::{Shape, traits};
use super::{RAX, RBP, RDX, RSP, has_memory_operand};
use crate::instruction::{Field, Flow, Instruction, Target};
use crate::step::{
    ALL, AND, CARRY, Condition, Input, OR, OVERFLOW, Op, Output, Parts, Register, SIGN, Steps, XOR, ZERO,
};

/// Marks, in an operation's variant, the step that gives only its flags.
const ONLY_FLAGS: u32 = 1 << 31;

pub(crate) fn lift(instruction: &Instruction, factory: &mut InstructionInfoFactory, steps: &mut Steps) {
    let raw = Decoder::new(64, &instruction.bytes, DecoderOptions::NONE).decode();
    let info = factory.info(&raw);
    let mut lifter = Lifter { instruction, raw: &raw, info, steps };
    if !lifter.is_modelled() || lifter.lift().is_none() {
        let written =
            info.used_registers().iter().filter(|used| writes(used.access()) && used.register().is_gpr());
        let outputs: Vec<_> =
            written.filter_map(|used| register(used.register())).map(Register::write).collect();
        steps.push(Op::Opaque, &[], &outputs);
    }
}

fn writes(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

fn register(raw: Raw) -> Option<Register> {
    let number = raw.full_register().number() as u32;
    match () {
        () if raw.is_gpr() => Some(Register::general(number)),
        () if raw.is_vector_register() => Some(Register::vector(number)),
        () => raw.is_k().then(|| Register::mask(number)),
    }
}

fn is_high_byte(raw: Raw) -> bool {
    matches!(raw, Raw::AH | Raw::BH | Raw::CH | Raw::DH)
}

/// A write to a general register: one of 4 bytes zeroes the rest, and a narrower one leaves it.
fn general_output(register: Register, bytes: usize) -> Output {
    if bytes < 4 { register.write_parts(register.parts(bytes)) } else { register.write_low(bytes) }
}

fn flag_parts(flags: u32) -> Parts {
    let part = |bits, part| if flags & bits != 0 { part } else { 0 };
    part(RflagsBits::CF, CARRY)
        | part(RflagsBits::ZF, ZERO)
        | part(RflagsBits::OF, OVERFLOW)
        | part(RflagsBits::SF | RflagsBits::PF, SIGN)
}

struct Lifter<'a> {
    instruction: &'a Instruction<'a>,
    raw: &'a iced_x86::Instruction,
    info: &'a InstructionInfo,
    steps: &'a mut Steps,
}

impl Lifter<'_> {
    fn is_modelled(&self) -> bool {
        let raw = self.raw;
        let operands_are_plain = (0..raw.op_count()).all(|operand| match raw.op_kind(operand) {
            OpKind::Register => {
                let own = raw.op_register(operand);
                register(own).is_some() && !(is_high_byte(own) && writes(self.info.op_access(operand)))
            }
            OpKind::Memory => {
                let is_whole = |part: Raw| part == Raw::None || part == Raw::RIP || part.is_gpr64();
                is_whole(raw.memory_base()) && is_whole(raw.memory_index()) && raw.op_mask() == Raw::None
            }
            OpKind::NearBranch64 => true,
            _ => raw.try_immediate(operand).is_ok(),
        });
        operands_are_plain && !raw.has_lock_prefix()
    }

    fn lift(&mut self) -> Option<()> {
        let raw = self.raw;
        let condition = raw.condition_code();
        match raw.mnemonic() {
            _ if raw.is_jcc_short() => self.test(condition),
            M::Jmp | M::Call if raw.op0_kind() == OpKind::NearBranch64 => {}
            M::Jmp | M::Call if self.size(0) == 8 => {
                let destination = self.read(0)?;
                self.steps.copy(destination, Register::ADDRESS.write());
            }
            M::Ret if raw.code() == Code::Retnq => {}
            _ if self.instruction.flow != Flow::Next => return None,
            M::Push if raw.stack_pointer_increment() == -8 => {
                let value = self.read(0)?;
                self.steps.offset(RSP.read(), -8, Register::ADDRESS);
                self.steps.push(Op::Store { bytes: 8, variant: 0 }, &[Register::ADDRESS.read(), value], &[]);
                self.steps.copy(Register::ADDRESS.read(), RSP.write());
            }
            M::Pop if raw.op0_register().is_gpr64() => self.pop(register(raw.op0_register())?),
            M::Leave if raw.code() == Code::Leaveq => {
                self.steps.copy(RBP.read(), RSP.write());
                self.pop(RBP);
            }
            M::Vzeroupper => (0..16).for_each(|number| {
                let upper = Output { incidental: true, ..Register::vector(number).write_parts(0b1000) };
                self.steps.copy(Input::Number(0), upper);
            }),
            _ if (0..raw.op_count()).any(|operand| self.is_vector_or_mask(operand)) => self.lift_vector()?,
            _ if condition != ConditionCode::None => self.lift_conditional(condition)?,
            _ => self.lift_integer()?,
        }
        Some(())
    }

    fn pop(&mut self, into: Register) {
        self.steps.push(Op::Load { bytes: 8, variant: 0 }, &[RSP.read()], &[Register::LOADED.write()]);
        self.steps.offset(RSP.read(), 8, RSP);
        self.steps.copy(Register::LOADED.read(), into.write());
    }

    fn test(&mut self, code: ConditionCode) {
        use ConditionCode as C;
        let condition = match code {
            C::e | C::ne => Condition::Equal,
            C::b | C::ae => Condition::Below,
            C::a | C::be => Condition::Above,
            C::l | C::ge => Condition::Less,
            C::g | C::le => Condition::Greater,
            C::s | C::ns => Condition::Negative,
            C::p | C::np => Condition::Parity,
            C::o | C::no | C::None => Condition::Overflow,
        };
        self.steps
            .test(condition, matches!(code, C::ne | C::ae | C::be | C::ge | C::le | C::ns | C::np | C::no));
    }

    /// `setcc` and `cmovcc`.
    fn lift_conditional(&mut self, condition: ConditionCode) -> Option<()> {
        self.test(condition);
        match self.raw.op_count() {
            1 => self.compute(Op::Extend { from: 1, signed: false }, &[Register::CONDITION.read()], &[]),
            2 => {
                let inputs = [Register::CONDITION.read(), self.read(1)?, self.read(0)?];
                self.compute(Op::Select, &inputs, &[])
            }
            _ => None,
        }
    }

    fn lift_integer(&mut self) -> Option<()> {
        let raw = self.raw;
        let mnemonic = raw.mnemonic();
        let bytes = if raw.op_count() > 0 { self.size(0) } else { 0 };
        let sum = |scale| Op::Sum { bytes: bytes as u8, scale };
        let number = |value: u64| Input::Number(value & u64::MAX >> (64 - 8 * bytes.clamp(1, 8)));
        let is_twice = raw.op1_kind() == OpKind::Register && raw.op0_register() == raw.op1_register();
        let is_legacy = raw.encoding() == EncodingKind::Legacy;
        let zero = Input::Number(0);
        match mnemonic {
            M::Mov if !is_high_byte(raw.op1_register()) => {
                let value = self.read(1)?;
                self.assign(value)
            }
            M::Mov | M::Movzx | M::Movsx | M::Movsxd => {
                let op =
                    Op::Extend { from: self.size(1) as u8, signed: matches!(mnemonic, M::Movsx | M::Movsxd) };
                let value = self.read(1)?;
                self.compute(op, &[value], &[])
            }
            M::Cdqe | M::Cwde => {
                let from = if mnemonic == M::Cdqe { 4 } else { 2 };
                let op = Op::Extend { from: from as u8, signed: true };
                self.steps.push(op, &[RAX.read_low(from)], &[RAX.write_low(2 * from)]);
                Some(())
            }
            M::Cdq | M::Cqo => {
                let bytes = if mnemonic == M::Cdq { 4 } else { 8 };
                self.steps.push(self.native(), &[RAX.read_low(bytes)], &[RDX.write_low(bytes)]);
                Some(())
            }
            M::Lea => {
                let (scale, inputs) = self.address_terms(bytes);
                self.compute(sum(scale), &inputs, &[])
            }
            M::Xor | M::Sub if is_twice => {
                self.steps.push(Op::Compare { bytes: 8 }, &[zero, zero], &[Register::FLAGS.write()]);
                self.assign(zero)
            }
            M::Cmp | M::Test if mnemonic == M::Cmp || is_twice => {
                let inputs = [self.read(0)?, if mnemonic == M::Cmp { self.read(1)? } else { zero }];
                self.steps.push(Op::Compare { bytes: bytes as u8 }, &inputs, &[Register::FLAGS.write()]);
                Some(())
            }
            M::Add | M::Sub | M::Inc | M::Dec if is_legacy => {
                let first = self.read(0)?;
                let second = if raw.op_count() == 2 { self.read(1)? } else { Input::Number(1) };
                let flags =
                    if mnemonic == M::Sub { Op::Compare { bytes: bytes as u8 } } else { self.native() };
                self.steps.push(flags, &[first, second], &self.flags_written());
                let sign = if matches!(mnemonic, M::Add | M::Inc) { 1 } else { -1 };
                match second {
                    Input::Number(amount) => {
                        self.compute(sum(1), &[first, zero, number(amount.wrapping_mul(sign as u64))], &[])
                    }
                    _ => self.compute(sum(sign), &[first, second, zero], &[]),
                }
            }
            M::Shl | M::Shr | M::Sar | M::Rol | M::Ror | M::Shld | M::Shrd if is_legacy => {
                let mut inputs = self.inputs()?;
                let (count, result) = (*inputs.last()?, inputs.clone());
                // A count of zero leaves the flags as they were.
                if raw.op_register(raw.op_count() - 1) == Raw::CL {
                    inputs.push(Register::FLAGS.read());
                }
                let flags = Op::native(traits(mnemonic).code, self.variant() | ONLY_FLAGS);
                self.steps.push(flags, &inputs, &self.flags_written());
                match count {
                    Input::Number(count @ 0..32) if mnemonic == M::Shl => {
                        self.compute(sum(1 << count), &[zero, result[0], zero], &[])
                    }
                    _ => self.compute(self.native(), &result, &[]),
                }
            }
            M::Mul | M::Imul | M::Div | M::Idiv if raw.op_count() == 1 => {
                let traps = matches!(mnemonic, M::Div | M::Idiv);
                let op = Op::Native {
                    code: traits(mnemonic).code,
                    variant: self.variant(),
                    commutes: !traps,
                    traps,
                };
                let inputs = [self.read(0).filter(|_| bytes >= 4)?, RAX.read_low(bytes), RDX.read_low(bytes)];
                let outputs = [RAX.write_low(bytes), RDX.write_low(bytes), Register::FLAGS.write()];
                self.steps.push(op, &inputs[..2 + usize::from(traps)], &outputs);
                Some(())
            }
            M::Mulx => {
                let inputs = [self.read(2)?, RDX.read_low(bytes)];
                self.steps.push(self.native(), &inputs, &[self.output(1)?, self.output(0)?]);
                Some(())
            }
            // With a register for the bit's number, these reach beyond their memory operand.
            M::Bt | M::Bts | M::Btr | M::Btc if has_memory_operand(raw) => None,
            M::And | M::Test | M::Or | M::Xor | M::Not if is_legacy => {
                let table = match mnemonic {
                    M::And | M::Test => AND,
                    M::Or => OR,
                    _ => XOR,
                };
                let inputs =
                    [self.read(0)?, if mnemonic == M::Not { number(u64::MAX) } else { self.read(1)? }];
                self.compute(Op::Logic { table, bytes: bytes as u8 }, &inputs, &self.flags_written())
            }
            M::Adc
            | M::Sbb
            | M::Neg
            | M::Imul
            | M::Bswap
            | M::Movbe
            | M::Bt
            | M::Bts
            | M::Btr
            | M::Btc
            | M::Bsf
            | M::Bsr
            | M::Tzcnt
            | M::Lzcnt
            | M::Popcnt
            | M::Crc32
            | M::Andn
            | M::Bextr
            | M::Blsi
            | M::Blsr
            | M::Blsmsk
            | M::Bzhi
            | M::Pdep
            | M::Pext
            | M::Shlx
            | M::Shrx
            | M::Sarx
            | M::Rorx
            | M::Adcx
            | M::Adox
                if raw.encoding() != EncodingKind::EVEX =>
            {
                let inputs = self.inputs()?;
                self.compute(self.native(), &inputs, &self.flags_written())
            }
            _ => None,
        }
    }

    fn is_vector_or_mask(&self, operand: u32) -> bool {
        let own = self.raw.op_register(operand);
        own.is_vector_register() || own.is_k()
    }

    fn size(&self, operand: u32) -> usize {
        match self.raw.op_kind(operand) {
            OpKind::Register => self.raw.op_register(operand).size(),
            OpKind::Memory => self.raw.memory_size().size(),
            _ => 0,
        }
    }

    /// What tells the forms of one mnemonic apart: the sizes of its first and last operands and the EVEX options.
    fn variant(&self) -> u32 {
        let raw = self.raw;
        let is_scalar = matches!(traits(raw.mnemonic()).shape, Shape::Scalar { .. } | Shape::ReadsLane(_));
        let class = |operand: u32| match self.size(operand) {
            // A lane is the same in memory as in a register, unless it is an integer of either size.
            _ if is_scalar && !self.holds_integer(operand) => 0,
            size => size as u32 | u32::from(raw.op_register(operand).is_k()) << 7,
        };
        let last = (0..raw.op_count()).rev().find(|&operand| self.size(operand) > 0);
        // A broadcast operand's size does not show the vector's, which only the exact form does.
        let sizes = last.map_or(0, |last| class(0) | class(last) << 8);
        (if raw.is_broadcast() { raw.code() as u32 } else { sizes })
            | (raw.rounding_control() as u32) << 16
            | u32::from(raw.is_broadcast()) << 19
            | u32::from(raw.zeroing_masking()) << 20
            | u32::from(raw.suppress_all_exceptions()) << 21
            | u32::from(raw.op_mask() != Raw::None) << 22
            | u32::from(raw.op_kinds().any(|kind| kind == OpKind::Immediate8)) << 23
    }

    fn holds_integer(&self, operand: u32) -> bool {
        use iced_x86::MemorySize::{Int32, Int64};
        match self.raw.op_kind(operand) {
            OpKind::Memory => matches!(self.raw.memory_size(), Int32 | Int64),
            _ => self.raw.op_register(operand).is_gpr(),
        }
    }

    fn native(&self) -> Op {
        let traits = traits(self.raw.mnemonic());
        let commutes = traits.commutes && self.raw.op_mask() == Raw::None && !self.raw.is_broadcast();
        Op::Native { code: traits.code, variant: self.variant(), commutes, traps: false }
    }

    fn flags_written(&self) -> SmallVec<[Output; 1]> {
        let parts = flag_parts(self.raw.rflags_modified());
        (parts != 0).then(|| Register::FLAGS.write_parts(parts)).into_iter().collect()
    }

    /// Every operand that is read, in order, and then the flags that are.
    fn inputs(&mut self) -> Option<SmallVec<[Input; 4]>> {
        let mut inputs = SmallVec::new();
        for operand in 0..self.raw.op_count() {
            match self.info.op_access(operand) {
                OpAccess::Write if operand == 0 => {}
                access if operand > 0 && writes(access) => return None,
                _ => inputs.push(self.read(operand)?),
            }
        }
        let flags = flag_parts(self.raw.rflags_read());
        inputs.extend((flags != 0).then_some(Input::Register(Register::FLAGS, flags)));
        Some(inputs)
    }

    fn read(&mut self, operand: u32) -> Option<Input> {
        self.read_lane(operand, 64)
    }

    /// Reads an operand, but no more than `lane` bytes of a vector register.
    fn read_lane(&mut self, operand: u32, lane: usize) -> Option<Input> {
        let raw = self.raw;
        let size = self.size(operand);
        match raw.op_kind(operand) {
            OpKind::Register if is_high_byte(raw.op_register(operand)) => {
                Some(Input::Register(register(raw.op_register(operand))?, 0b0010))
            }
            OpKind::Register => {
                let own = register(raw.op_register(operand))?;
                Some(own.read_low(if own.is_vector() { size.min(lane) } else { size }))
            }
            OpKind::Memory => {
                let reference = self.instruction.reference(Field::Displacement);
                if let Some(Target::Constant(_)) = reference.map(|reference| reference.target) {
                    return Some(Input::Reference(Field::Displacement));
                }
                let is_vector =
                    (0..raw.op_count()).any(|operand| raw.op_register(operand).is_vector_register());
                let into = if is_vector { Register::VECTOR_LOADED } else { Register::LOADED };
                let variant = self.address();
                self.steps.push(
                    Op::Load { bytes: size as u8, variant },
                    &[Register::ADDRESS.read()],
                    &[into.write()],
                );
                Some(into.read_low(size))
            }
            _ if self.instruction.reference(Field::Immediate).is_some() => {
                Some(Input::Reference(Field::Immediate))
            }
            _ => {
                let width = if (1..8).contains(&self.size(0)) { self.size(0) } else { 8 };
                Some(Input::Number(raw.try_immediate(operand).ok()? & u64::MAX >> (64 - 8 * width)))
            }
        }
    }

    /// The scale and the three terms of the memory operand's address, as a sum of this many bytes.
    fn address_terms(&self, bytes: usize) -> (i64, [Input; 3]) {
        let term = |raw: Raw| register(raw).map_or(Input::Number(0), |own| own.read_low(bytes));
        let displacement = match self.instruction.reference(Field::Displacement) {
            Some(_) => Input::Reference(Field::Displacement),
            None => Input::Number(self.raw.memory_displacement64() & u64::MAX >> (64 - 8 * bytes)),
        };
        let terms = [term(self.raw.memory_base()), term(self.raw.memory_index()), displacement];
        (self.raw.memory_index_scale().into(), terms)
    }

    /// Computes the memory operand's address. Returns what else the access depends on: its segment, and whether it
    /// faults on an address that is not aligned, as most SSE operations do and their VEX twins do not.
    fn address(&mut self) -> u32 {
        let raw = self.raw;
        let (scale, inputs) = self.address_terms(8);
        self.steps.push(Op::Sum { bytes: 8, scale }, &inputs, &[Register::ADDRESS.write()]);
        let is_placed_by_compiler = matches!(raw.memory_base(), Raw::RSP | Raw::RIP);
        let needs_alignment = raw.memory_size().size() >= 16
            && !is_placed_by_compiler
            && match traits(raw.mnemonic()).shape {
                Shape::Move { aligned } => aligned,
                _ => raw.encoding() == EncodingKind::Legacy,
            };
        u32::from(needs_alignment)
            | u32::from(raw.segment_prefix() == Raw::FS) << 1
            | u32::from(raw.segment_prefix() == Raw::GS) << 2
    }

    /// A write to a register operand. SSE leaves the bits above 128 alone, and VEX zeroes them.
    fn output(&self, operand: u32) -> Option<Output> {
        let raw = self.raw.op_register(operand);
        let own = register(raw)?;
        Some(match () {
            () if raw.is_gpr() => general_output(own, raw.size()),
            () if raw.is_k() => own.write_parts(ALL),
            () if self.raw.encoding() == EncodingKind::Legacy => own.write_parts(own.parts(16)),
            () => own.write_low(raw.size()),
        })
    }

    /// Copies a value to the first operand.
    fn assign(&mut self, value: Input) -> Option<()> {
        if self.raw.op0_kind() == OpKind::Memory {
            let op = Op::Store { bytes: self.size(0) as u8, variant: self.address() };
            self.steps.push(op, &[Register::ADDRESS.read(), value], &[]);
        } else if self.size(0) > 16 {
            // The last part holds all bits above 128, so a copy of 256 bits is no copy of that part.
            self.steps.push(Op::native(u32::MAX, self.size(0) as u32), &[value], &[self.output(0)?]);
        } else {
            self.steps.copy(value, self.output(0)?);
        }
        Some(())
    }

    /// Sends an operation's result to the first operand, if the instruction writes that.
    fn compute(&mut self, op: Op, inputs: &[Input], flags: &[Output]) -> Option<()> {
        let is_written = writes(self.info.op0_access());
        let is_stored = is_written && self.raw.op0_kind() == OpKind::Memory;
        let result = match () {
            () if is_stored => Some(Register::RESULT.write()),
            () if is_written => Some(self.output(0)?),
            () => None,
        };
        let op = match op {
            Op::Bitwise(_) if self.size(0) > 16 => self.native(),
            _ => op,
        };
        let outputs: SmallVec<[_; 2]> = result.into_iter().chain(flags.iter().copied()).collect();
        self.steps.push(op, inputs, &outputs);
        if is_stored { self.assign(Register::RESULT.read()) } else { Some(()) }
    }
}
