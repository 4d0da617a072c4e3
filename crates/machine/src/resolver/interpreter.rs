//! Runs a resolver of a linked file on an imagined CPU. It knows only the few operations that resolvers use.

use std::collections::BTreeSet;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::Test;
use crate::function::Function;
use crate::image::{Image, sign_extend};
use crate::instruction::{Flow, Form, Instruction, Position, Target};
use crate::lifter::Lifter;
use crate::step::{ALL, Condition, Convention, Input, Op, Output, Register, Step};

/// An address for the stack, above every image.
const STACK: u64 = 1 << 63;

/// The contents of the variable that describes the CPU.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cpu {
    usual_bit: bool,
    /// The bits that differ from the usual one, and the words that have a value.
    exceptions: BTreeSet<Test>,
}

impl Cpu {
    pub fn with_only(tests: impl IntoIterator<Item = Test>) -> Self {
        Self { usual_bit: false, exceptions: tests.into_iter().collect() }
    }

    pub fn with_every_bit() -> Self {
        Self { usual_bit: true, exceptions: BTreeSet::new() }
    }

    /// The same CPU, with the other answer to one test.
    pub fn flipping(&self, test: Test) -> Self {
        Self { exceptions: &self.exceptions ^ &BTreeSet::from([test]), ..*self }
    }

    fn passes(&self, test: Test) -> bool {
        self.exceptions.contains(&test) ^ (self.usual_bit && matches!(test, Test::Bit(_)))
    }

    pub fn passed(&self, tests: &BTreeSet<Test>) -> BTreeSet<Test> {
        tests.iter().copied().filter(|&test| self.passes(test)).collect()
    }

    fn read(&self, offset: i64, bytes: u8) -> u64 {
        let mut value = if self.usual_bit { mask(bytes) } else { 0 };
        for &exception in &self.exceptions {
            match exception {
                Test::Word(at, word) if at == offset => return word.into(),
                Test::Bit(bit) if (0..8 * i64::from(bytes)).contains(&(bit - 8 * offset)) => {
                    value ^= 1 << (bit - 8 * offset)
                }
                _ => {}
            }
        }
        value
    }
}

#[derive(Clone, Copy, Default)]
struct Value {
    bits: u64,
    /// The offset of the description's word that it is a copy of.
    word: Option<i64>,
}

impl From<u64> for Value {
    fn from(bits: u64) -> Self {
        Self { bits, word: None }
    }
}

struct State {
    registers: [Value; Register::GENERAL_COUNT],
    /// The flags, as the two numbers of this size whose comparison sets them.
    compared: Option<(u64, u64, u8)>,
    stack: FxHashMap<u64, Value>,
}

pub(super) struct Interpreter<'a, 'data> {
    image: &'a Image<'data>,
    function: &'a Function<'a>,
    steps: PrimaryMap<Position, Vec<Step>>,
    description: u64,
    tests: BTreeSet<Test>,
}

fn mask(bytes: u8) -> u64 {
    u64::MAX >> (64 - 8 * u32::from(bytes.clamp(1, 8)))
}

/// The bits of a general register that these parts hold.
fn bits_of(parts: u8) -> u64 {
    let bits = [0xff, 0xff00, 0xffff_0000, 0xffff_ffff_0000_0000];
    (0..4).filter(|part| parts >> part & 1 != 0).map(|part| bits[part]).sum()
}

impl<'a, 'data> Interpreter<'a, 'data> {
    pub fn new(image: &'a Image<'data>, function: &'a Function<'a>, description: u64) -> Self {
        let mut lifter = Lifter::new(image.architecture());
        let steps =
            function.instructions().iter().map(|instruction| lifter.lift(instruction).to_vec()).collect();
        Self { image, function, steps, description, tests: BTreeSet::new() }
    }

    /// Every test that the runs so far could have made.
    pub fn tests(&self) -> &BTreeSet<Test> {
        &self.tests
    }

    /// The address that the resolver returns.
    pub fn run(&mut self, cpu: &Cpu) -> Option<u64> {
        let registers = [Value::default(); Register::GENERAL_COUNT];
        let mut state = State { registers, compared: None, stack: FxHashMap::default() };
        state.registers[Convention::of(self.image.architecture()).stack_pointer.index()] = STACK.into();
        let mut at = Position::ENTRY;
        // A resolver has no loop.
        for _ in 0..self.steps.len() {
            let instruction = &self.function.instructions[at];
            for index in 0..self.steps[at].len() {
                self.step(&mut state, cpu, instruction, &self.steps[at][index].clone())?;
            }
            let is_taken = state.registers[Register::CONDITION.index()].bits != 0;
            at = match (instruction.flow, instruction.destination()) {
                (Flow::Return, _) => return Some(state.registers[0].bits),
                (Flow::Jump, Some(Target::Label(label))) => label,
                (Flow::Branch, Some(Target::Label(label))) if is_taken => label,
                (Flow::Next | Flow::Call, _) | (Flow::Branch, Some(Target::Label(_))) => at.next(),
                _ => return None,
            };
        }
        None
    }

    fn input(&self, state: &State, instruction: &Instruction, input: Input) -> Option<Value> {
        Some(match input {
            Input::Number(number) => number.into(),
            Input::Register(Register::FLAGS, _) => Value::default(),
            Input::Register(register, parts) => {
                let value = *state.registers.get(register.index())?;
                Value { bits: (value.bits & bits_of(parts)) >> bits_of(parts).trailing_zeros(), ..value }
            }
            Input::Reference(field) => {
                match instruction.reference(field).map(|found| (found.form, found.target))? {
                    // The other half of the pair holds the whole address.
                    (Form::Page, _) => Value::default(),
                    (_, Target::Place(place)) => self.image.address_of(place)?.into(),
                    _ => return None,
                }
            }
        })
    }

    fn step(&mut self, state: &mut State, cpu: &Cpu, instruction: &Instruction, step: &Step) -> Option<()> {
        let mut inputs = [Value::default(); 3];
        for (value, &input) in inputs.iter_mut().zip(&step.inputs) {
            *value = self.input(state, instruction, input)?;
        }
        let [first, second, third] = inputs.map(|value| value.bits);
        let mut compared = None;
        let result = match step.op {
            Op::Copy => inputs[0],
            Op::Select => inputs[if first != 0 { 1 } else { 2 }],
            Op::Extend { signed: false, .. } => inputs[0],
            Op::Extend { from, signed: true } => (sign_extend(first, 8 * u32::from(from)) as u64).into(),
            Op::Sum { scale, .. } => {
                first.wrapping_add(second.wrapping_mul(scale as u64)).wrapping_add(third).into()
            }
            Op::Logic { table, bytes } => {
                let rows = [!first & !second, !first & second, first & !second, first & second];
                let result: u64 = (0..4).filter(|row| table >> row & 1 != 0).map(|row| rows[row]).sum();
                compared = Some((result & mask(bytes), 0, bytes));
                result.into()
            }
            Op::Compare { bytes } => {
                if let (Some(word), Input::Number(_), 1..) = (inputs[0].word, step.inputs[1], second) {
                    self.tests.insert(Test::Word(word, second as u32));
                }
                compared = Some((first, second, bytes));
                Value::default()
            }
            Op::Test { condition, negated } => {
                u64::from(holds(condition, state.compared?)? != negated).into()
            }
            Op::AnyBit { mask, negated } => u64::from((first & mask != 0) != negated).into(),
            Op::Load { bytes: bytes @ 1..=8, .. } => self.load(state, cpu, first, bytes)?,
            Op::Store { .. } => {
                state.stack.insert(first, inputs[1]);
                Value::default()
            }
            // Nothing that the resolver computes depends on these, or they leave only the flags unknown.
            Op::Opaque | Op::Native { .. }
                if step.outputs.iter().all(|output| output.register == Register::FLAGS) =>
            {
                Value::default()
            }
            _ => return None,
        };
        for &Output { register, parts, zeroed, .. } in &step.outputs {
            if register == Register::FLAGS {
                state.compared = compared;
            } else {
                let held = state.registers.get_mut(register.index())?;
                *held = Value {
                    bits: held.bits & bits_of(ALL & !parts & !zeroed) | result.bits & bits_of(parts),
                    ..result
                };
            }
        }
        Some(())
    }

    fn load(&mut self, state: &State, cpu: &Cpu, address: u64, bytes: u8) -> Option<Value> {
        match self.image.section_at(address) {
            None => Some(state.stack.get(&address).copied().unwrap_or_default()),
            Some(section) if section.bytes.is_empty() => {
                let offset = i64::from(i32::try_from(address as i64 - self.description as i64).ok()?);
                self.tests.extend((8 * offset..8 * (offset + i64::from(bytes))).map(Test::Bit));
                Some(Value { bits: cpu.read(offset, bytes), word: Some(offset).filter(|_| bytes == 4) })
            }
            Some(_) => self.image.address_of(self.image.pointer_at(address)?).map(Value::from),
        }
    }
}

fn holds(condition: Condition, (first, second, bytes): (u64, u64, u8)) -> Option<bool> {
    let signed = |value| sign_extend(value, 8 * u32::from(bytes));
    Some(match condition {
        Condition::Equal => first == second,
        Condition::Below => first < second,
        Condition::Above => first > second,
        Condition::Less => signed(first) < signed(second),
        Condition::Greater => signed(first) > signed(second),
        Condition::Negative => signed(first.wrapping_sub(second)) < 0,
        Condition::Overflow | Condition::Parity => return None,
    })
}
