//! Runs steps on symbolic values. Equal expressions get equal numbers, so equal numbers mean equal bits.
//!
//! A value is a string of bits, and each part of a register holds its own bits of some value. Both functions share
//! one table, which puts commuted operands and mirrored comparisons in one order.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::instruction::{Form, Instruction, Target};
use crate::step::{ALL, AND, Condition, Input, OR, Op, Output, Parts, Register, Step, XOR};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Value(u32);
entity_impl!(Value);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node<'data> {
    Number(u64),
    Reference(Form, Target<'data>),
    /// What a register, or memory, holds on entry.
    Entry,
    /// What this slot, and those that equal it, hold whenever control reaches this meeting point.
    Joined {
        point: usize,
        slot: usize,
    },
    /// These parts of a general or a vector register, which come from different values.
    Gathered {
        vector: bool,
        parts: Parts,
    },
    /// A further result of the operand.
    Result(usize),
    /// The operand plus a number, in this many bytes.
    Offset {
        bytes: u8,
        amount: u64,
    },
    Not,
    /// A condition of the comparison of two operands of this size.
    Holds(Condition, u8),
    Step(Op),
    /// An instruction that is not modelled, by its encoding.
    Opaque([u8; 16]),
    /// Memory after a call, or after a time in which another thread could have written it.
    Later,
}

type Operands = SmallVec<[Value; 4]>;

const PARTS: usize = 4;
/// Each part of each register, and then memory.
pub(super) const SLOTS: usize = Register::COUNT * PARTS + 1;
pub(super) const MEMORY: usize = SLOTS - 1;

/// One function's registers and memory.
#[derive(Clone)]
pub(super) struct State {
    pub slots: [Value; SLOTS],
    /// The parts that were written, and whose register was not read since.
    pub unread: [Parts; Register::COUNT],
}

pub(super) fn slots(register: Register, parts: Parts) -> impl Iterator<Item = usize> {
    (0..PARTS).filter(move |part| parts >> part & 1 != 0).map(move |part| register.index() * PARTS + part)
}

pub(super) struct Values<'data> {
    numbers: FxHashMap<(Node<'data>, Operands), Value>,
    nodes: PrimaryMap<Value, (Node<'data>, Operands)>,
}

/// The number 0, which is the first value of every table.
const ZERO: Value = Value(0);
/// Enough for the proof of a small function, or for most that fail.
const USUAL_VALUES: usize = 400;

impl<'data> Values<'data> {
    /// A new table, and the state on entry to a function.
    pub fn new() -> (Self, State) {
        let mut nodes = PrimaryMap::with_capacity(USUAL_VALUES);
        nodes.push((Node::Number(0), Operands::new()));
        let entry: [_; Register::COUNT + 1] =
            std::array::from_fn(|_| nodes.push((Node::Entry, Operands::new())));
        let state =
            State { slots: std::array::from_fn(|slot| entry[slot / PARTS]), unread: [0; Register::COUNT] };
        (
            Self { numbers: FxHashMap::with_capacity_and_hasher(USUAL_VALUES, Default::default()), nodes },
            state,
        )
    }

    pub fn of(&mut self, node: Node<'data>, operands: &[Value]) -> Value {
        if node == Node::Number(0) {
            return ZERO;
        }
        let entry = self.numbers.entry((node, Operands::from_slice(operands)));
        *entry.or_insert_with(|| self.nodes.push((node, Operands::from_slice(operands))))
    }

    /// A condition without its negation, and whether it had one.
    pub fn without_not(&self, value: Value) -> (Value, bool) {
        match &self.nodes[value] {
            (Node::Not, operands) => (operands[0], true),
            _ => (value, false),
        }
    }

    pub fn is_joined_at(&self, value: Value, at: usize) -> bool {
        matches!(self.nodes[value].0, Node::Joined { point, .. } if point == at)
    }

    pub fn read(&mut self, state: &State, register: Register, parts: Parts) -> Value {
        let all = &state.slots[register.index() * PARTS..][..PARTS];
        if parts & 1 != 0 && all.iter().all(|&value| value == all[0]) {
            return all[0];
        }
        let held: Operands = slots(register, parts).map(|slot| state.slots[slot]).collect();
        let starts_at_bit_0 = parts & 1 != 0 || register == Register::FLAGS;
        match held.iter().all(|&value| value == held[0]) && starts_at_bit_0 {
            true => held[0],
            false => self.of(Node::Gathered { vector: register.is_vector(), parts }, &held),
        }
    }

    fn input(&mut self, state: &State, instruction: &Instruction<'data>, input: Input) -> Value {
        match input {
            Input::Register(register, parts) => self.read(state, register, parts),
            Input::Number(number) => self.of(Node::Number(number), &[]),
            Input::Reference(field) => match instruction.reference(field) {
                Some(reference) => self.of(Node::Reference(reference.form, reference.target), &[]),
                None => self.of(Node::Opaque(instruction.bytes), &[]),
            },
        }
    }

    /// Runs one step. What can be seen from outside although its result is unused, as a load can, goes to `events`.
    pub fn run(
        &mut self,
        state: &mut State,
        instruction: &Instruction<'data>,
        step: &Step,
        events: &mut Vec<Value>,
    ) {
        if let Op::Copy | Op::Bitwise(_) = step.op {
            return self.run_by_parts(state, instruction, step);
        }
        if step.op == Op::Opaque {
            return self.run_opaque(state, instruction);
        }
        let mut operands: Operands =
            step.inputs.iter().map(|&input| self.input(state, instruction, input)).collect();
        let result = match step.op {
            Op::Test { condition, negated } => {
                let holds = self.test(condition, operands[0]);
                self.negate_if(negated, holds)
            }
            Op::AnyBit { mask, negated } => {
                let any = self.of(Node::Step(Op::AnyBit { mask, negated: false }), &operands);
                self.negate_if(negated, any)
            }
            Op::Sum { bytes, scale } => self.sum(bytes, scale, [operands[0], operands[1], operands[2]]),
            Op::Select => match self.without_not(operands[0]) {
                (condition, true) => self.of(Node::Step(step.op), &[condition, operands[2], operands[1]]),
                _ => self.of(Node::Step(step.op), &operands),
            },
            op => {
                match op {
                    Op::Logic { table: AND | OR | XOR, .. } | Op::Native { commutes: true, .. }
                        if operands.len() > 1 =>
                    {
                        operands[..2].sort_unstable();
                    }
                    Op::Load { .. } | Op::Store { .. } => operands.push(state.slots[MEMORY]),
                    _ => {}
                }
                self.of(Node::Step(op), &operands)
            }
        };
        match step.op {
            Op::Store { .. } => state.slots[MEMORY] = result,
            Op::Load { .. } | Op::Native { traps: true, .. } => events.push(result),
            _ => {}
        }
        mark_read(state, step);
        for (index, output) in step.outputs.iter().enumerate() {
            let value = if index == 0 { result } else { self.of(Node::Result(index), &[result]) };
            write(state, output, [value; PARTS]);
        }
    }

    /// A sum whose numbers are gathered in its last term, so that it does not matter when a scheduler adds them.
    fn sum(&mut self, bytes: u8, scale: i64, terms: [Value; 3]) -> Value {
        let [(first, to_first), (second, to_second), (third, to_third)] =
            terms.map(|term| match &self.nodes[term] {
                (Node::Number(number), _) => (ZERO, *number),
                (Node::Offset { bytes: own, amount }, operands) if *own >= bytes => (operands[0], *amount),
                _ => (term, 0),
            });
        let amount = to_first.wrapping_add(to_second.wrapping_mul(scale as u64)).wrapping_add(to_third);
        let amount = amount & u64::MAX >> (64 - 8 * u32::from(bytes));
        let rest = match [first, second, third] {
            [only, second, third] if [second, third] == [ZERO; 2] => only,
            [first, only, third] if [first, third] == [ZERO; 2] && scale == 1 => only,
            _ if scale == 1 => {
                self.of(Node::Step(Op::Sum { bytes, scale }), &[first.min(second), first.max(second), third])
            }
            terms => self.of(Node::Step(Op::Sum { bytes, scale }), &terms),
        };
        if amount == 0 { rest } else { self.of(Node::Offset { bytes, amount }, &[rest]) }
    }

    fn negate_if(&mut self, negated: bool, value: Value) -> Value {
        if negated { self.of(Node::Not, &[value]) } else { value }
    }

    fn test(&mut self, condition: Condition, flags: Value) -> Value {
        if let ((Node::Step(Op::Compare { bytes }), operands), Some(mirrored)) =
            (&self.nodes[flags], condition.mirrored())
        {
            let (first, second) = (operands[0], operands[1]);
            let (operands, condition) = ([first, second], condition).min(([second, first], mirrored));
            return self.of(Node::Holds(condition, *bytes), &operands);
        }
        self.of(Node::Step(Op::Test { condition, negated: false }), &[flags])
    }

    fn run_by_parts(&mut self, state: &mut State, instruction: &Instruction<'data>, step: &Step) {
        let values = std::array::from_fn(|part| {
            let mut operands = Operands::new();
            for &input in &step.inputs {
                operands.push(match input {
                    Input::Register(register, _) => state.slots[register.index() * PARTS + part],
                    _ => self.input(state, instruction, input),
                });
            }
            if matches!(step.op, Op::Bitwise(AND | OR | XOR)) {
                operands.sort_unstable();
            }
            if step.op == Op::Copy { operands[0] } else { self.of(Node::Step(step.op), &operands) }
        });
        mark_read(state, step);
        write(state, &step.outputs[0], values);
    }

    fn run_opaque(&mut self, state: &mut State, instruction: &Instruction<'data>) {
        let real = || (0..Register::COUNT as u8).map(Register).filter(|register| !register.is_scratch());
        let mut operands: Vec<_> =
            real().flat_map(|register| slots(register, ALL)).map(|slot| state.slots[slot]).collect();
        operands.push(state.slots[MEMORY]);
        for reference in &instruction.references {
            operands.push(self.of(Node::Reference(reference.form, reference.target), &[]));
        }
        let result = self.of(Node::Opaque(instruction.bytes), &operands);
        for register in (0..Register::COUNT as u8).map(Register) {
            let value = self.of(Node::Result(register.index()), &[result]);
            slots(register, ALL).for_each(|slot| state.slots[slot] = value);
        }
        state.slots[MEMORY] = result;
    }
}

fn mark_read(state: &mut State, step: &Step) {
    for input in &step.inputs {
        if let Input::Register(register, _) = input {
            state.unread[register.index()] = 0;
        }
    }
}

fn write(state: &mut State, output: &Output, values: [Value; PARTS]) {
    slots(output.register, output.parts).for_each(|slot| state.slots[slot] = values[slot % PARTS]);
    slots(output.register, output.zeroed).for_each(|slot| state.slots[slot] = ZERO);
    let unread = &mut state.unread[output.register.index()];
    match output.incidental {
        true => *unread &= !(output.parts | output.zeroed),
        false => *unread |= output.parts | output.zeroed,
    }
}
