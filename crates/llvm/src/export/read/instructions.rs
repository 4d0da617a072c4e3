//! Reads each kind of instruction. One that is not listed may do anything.

use bstr::ByteSlice;
use primrose_ir::{BinaryOp, Cmp, Effects};
use smallvec::SmallVec;

use super::Reader;
use super::memory::View;
use crate::api::{Opcode, TypeKind, Value};
use crate::export::body::{End, Op};

// The opcodes that only the exporter tells apart.
const FLOAT_ADD: Opcode = Opcode(9);
const FLOAT_SUBTRACT: Opcode = Opcode(11);
const FLOAT_MULTIPLY: Opcode = Opcode(13);
const FLOAT_DIVIDE: Opcode = Opcode(16);
const FLOAT_REMAINDER: Opcode = Opcode(19);
pub const SHIFT_LEFT: Opcode = Opcode(20);
pub const UNSIGNED_SHIFT_RIGHT: Opcode = Opcode(21);
pub const SIGNED_SHIFT_RIGHT: Opcode = Opcode(22);
const FLOAT_TO_UNSIGNED: Opcode = Opcode(33);
const FLOAT_TO_SIGNED: Opcode = Opcode(34);
const UNSIGNED_TO_FLOAT: Opcode = Opcode(35);
const SIGNED_TO_FLOAT: Opcode = Opcode(36);
const FLOAT_TRUNCATE: Opcode = Opcode(37);
const FLOAT_EXTEND: Opcode = Opcode(38);
const COMPARE_FLOATS: Opcode = Opcode(43);
const EXTRACT_ELEMENT: Opcode = Opcode(50);
const INSERT_ELEMENT: Opcode = Opcode(51);
const SHUFFLE: Opcode = Opcode(52);
const FENCE: Opcode = Opcode(55);
const CHANGE_ADDRESS_SPACE: Opcode = Opcode(60);
const FLOAT_NEGATE: Opcode = Opcode(66);
const FREEZE: Opcode = Opcode(68);

/// The intrinsics that have no result and change nothing that the program can see.
const ANNOTATIONS: [&str; 9] = [
    "dbg.",
    "lifetime.",
    "instrprof.",
    "assume",
    "donothing",
    "sideeffect",
    "fake.use",
    "pseudoprobe",
    "experimental.noalias.scope.decl",
];

fn integer_comparison(predicate: u32) -> Option<Op> {
    const FIRST: u32 = 32;
    const ORDERS: [Cmp; 4] = [Cmp::Gt, Cmp::Ge, Cmp::Lt, Cmp::Le];
    Some(match predicate.checked_sub(FIRST)? as usize {
        0 => Op::Compare(Cmp::Eq, None),
        1 => Op::Compare(Cmp::Ne, None),
        order @ 2..10 => Op::Compare(ORDERS[(order - 2) % 4], Some(order >= 6)),
        _ => return None,
    })
}

fn float_comparison(predicate: u32) -> Option<Op> {
    let each = [Cmp::EQUAL, Cmp::GREATER, Cmp::LESS, Cmp::UNORDERED].into_iter().enumerate();
    let outcomes: u8 = each.filter(|(bit, _)| predicate >> bit & 1 != 0).map(|(_, outcome)| outcome).sum();
    Cmp::ALL.iter().find(|cmp| cmp.outcomes() == outcomes).map(|&cmp| Op::Compare(cmp, None))
}

/// One whose operands are LLVM's, and whose result depends on nothing else.
fn operation(instruction: Value, opcode: Opcode) -> Option<Op> {
    let binary = |op, sign| Op::Binary { op, sign, is_exact: sign == Some(true) };
    let arithmetic = |op| binary(op, instruction.never_wraps_signed().then_some(true));
    Some(match opcode {
        Opcode::ADD => arithmetic(BinaryOp::Add),
        Opcode::SUBTRACT => arithmetic(BinaryOp::Sub),
        Opcode::MULTIPLY => arithmetic(BinaryOp::Mul),
        Opcode::UNSIGNED_DIVIDE => binary(BinaryOp::Div, Some(false)),
        Opcode::SIGNED_DIVIDE => binary(BinaryOp::Div, Some(true)),
        Opcode::UNSIGNED_REMAINDER => binary(BinaryOp::Rem, Some(false)),
        Opcode::SIGNED_REMAINDER => binary(BinaryOp::Rem, Some(true)),
        Opcode::AND => binary(BinaryOp::And, None),
        Opcode::OR => binary(BinaryOp::Or, None),
        Opcode::XOR => binary(BinaryOp::Xor, None),
        SHIFT_LEFT => binary(BinaryOp::Shl, None),
        UNSIGNED_SHIFT_RIGHT => binary(BinaryOp::Shr, Some(false)),
        SIGNED_SHIFT_RIGHT => binary(BinaryOp::Shr, Some(true)),
        FLOAT_ADD => binary(BinaryOp::Add, None),
        FLOAT_SUBTRACT => binary(BinaryOp::Sub, None),
        FLOAT_MULTIPLY => binary(BinaryOp::Mul, None),
        FLOAT_DIVIDE => binary(BinaryOp::Div, None),
        FLOAT_NEGATE => Op::Negate,
        Opcode::TRUNCATE | Opcode::POINTER_TO_INTEGER | FLOAT_TRUNCATE | FLOAT_EXTEND => {
            Op::Convert { from: None, to: None }
        }
        Opcode::ZERO_EXTEND | Opcode::INTEGER_TO_POINTER | UNSIGNED_TO_FLOAT => {
            Op::Convert { from: Some(false), to: None }
        }
        Opcode::SIGN_EXTEND | SIGNED_TO_FLOAT => Op::Convert { from: Some(true), to: None },
        FLOAT_TO_UNSIGNED | FLOAT_TO_SIGNED => {
            Op::Convert { from: None, to: Some(opcode == FLOAT_TO_SIGNED) }
        }
        Opcode::BIT_CAST => Op::Bitcast,
        FREEZE => Op::Copy,
        Opcode::SELECT => Op::Select,
        Opcode::COMPARE_INTEGERS => integer_comparison(instruction.predicate().0)?,
        COMPARE_FLOATS => float_comparison(instruction.float_predicate())?,
        FENCE => Op::Fence,
        _ => return None,
    })
}

/// LLVM's name for an instruction that the IR has no operation for.
fn other(opcode: Opcode) -> (&'static str, Effects) {
    match opcode {
        FLOAT_REMAINDER => ("frem", Effects::None),
        COMPARE_FLOATS => ("fcmp", Effects::None),
        EXTRACT_ELEMENT => ("extractelement", Effects::None),
        INSERT_ELEMENT => ("insertelement", Effects::None),
        SHUFFLE => ("shufflevector", Effects::None),
        Opcode::EXTRACT_VALUE => ("extractvalue", Effects::None),
        Opcode::INSERT_VALUE => ("insertvalue", Effects::None),
        Opcode::ELEMENT_POINTER => ("getelementptr", Effects::None),
        CHANGE_ADDRESS_SPACE => ("addrspacecast", Effects::None),
        Opcode::ALLOCA => ("alloca", Effects::Reads),
        Opcode::LANDING_PAD => ("landingpad", Effects::Reads),
        Opcode::VARIADIC_ARGUMENT => ("va_arg", Effects::Writes),
        Opcode::COMPARE_EXCHANGE => ("cmpxchg", Effects::Writes),
        Opcode::ATOMIC_UPDATE => ("atomicrmw", Effects::Writes),
        Opcode::RESUME => ("resume", Effects::Writes),
        _ => ("unknown", Effects::Writes),
    }
}

/// The two pointers, if the front end made this for `p - q`. Integers that were cast from pointers may be any distance apart.
fn pointer_difference(instruction: Value) -> Option<[Value; 2]> {
    let pointer =
        |index| Some(instruction.operand(index)).filter(|cast| cast.opcode() == Opcode::POINTER_TO_INTEGER);
    let casts = [pointer(0)?, pointer(1)?];
    instruction.name().starts_with(b"sub.ptr.sub").then(|| casts.map(|cast| cast.operand(0)))
}

/// The operation and its call, if this takes the number from arithmetic that is checked, as all is under `-ftrapv`.
fn wrapped_result(instruction: Value) -> Option<(Op, Value)> {
    let call = instruction.operand(0);
    let (stem, _) = call.callee_name().strip_prefix(b"llvm.")?.split_once_str(".with.overflow.")?;
    let op = BinaryOp::from_word(stem.get(1..)?.to_str().ok()?)?;
    let op = Op::Binary { op, sign: Some(stem[0] == b's'), is_exact: false };
    // The other part is the truth of overflow.
    (instruction.kind() == call.operand(0).kind() && instruction.kind() != call.kind().field_type(1))
        .then_some((op, call))
}

impl Reader<'_> {
    pub fn emit(&mut self, instruction: Value, op: Op, operands: &[Value], view: Option<View>) {
        let (ty, position) = (instruction.kind(), self.position_of(instruction));
        self.push(op, ty, operands, position);
        if ty.kind() != TypeKind::VOID {
            self.define(instruction, view);
        }
    }

    pub fn instruction(&mut self, instruction: Value) {
        let opcode = instruction.opcode();
        match opcode {
            Opcode::LOAD => return self.load(instruction),
            Opcode::STORE => return self.store(instruction),
            Opcode::ALLOCA if self.local(instruction).is_some() => return,
            Opcode::ELEMENT_POINTER if self.element(instruction).is_some() => return,
            _ => {}
        }
        self.seen.fast_math |= instruction.fast_math().0;
        match opcode {
            Opcode::CALL | Opcode::INVOKE | Opcode::CALL_BRANCH => self.call(instruction),
            Opcode::PHI => {
                let incoming = instruction.incoming().map(|(value, block)| (value, self.blocks[&block]));
                let (values, blocks): (SmallVec<[_; 4]>, _) = incoming.unzip();
                let view = values.iter().find_map(|value| self.seen.values.get(value)?.1);
                self.emit(instruction, Op::Phi(blocks), &values, view);
            }
            Opcode::SUBTRACT
                if !self.unit.is_optimised
                    && let Some(pointers) = pointer_difference(instruction) =>
            {
                let op = Op::Binary { op: BinaryOp::PtrDiff, sign: Some(true), is_exact: true };
                self.emit(instruction, op, &pointers, None);
            }
            Opcode::EXTRACT_VALUE if let Some((op, call)) = wrapped_result(instruction) => {
                self.emit(instruction, op, &[call.operand(0), call.operand(1)], None);
            }
            _ => {
                let op = operation(instruction, opcode).unwrap_or_else(|| {
                    let (name, effects) = other(opcode);
                    Op::Other(self.text(name.as_bytes()), effects)
                });
                self.emit(instruction, op, &instruction.operands().collect::<SmallVec<[_; 4]>>(), None);
            }
        }
    }

    fn call(&mut self, call: Value) {
        let callee = call.callee();
        let mut operands: SmallVec<[_; 8]> =
            (0..call.passed_count()).map(|index| call.operand(index)).collect();
        if callee.as_assembly().is_some() {
            let template = self.text(callee.assembly_template());
            return self.emit(call, Op::Assembly(template), &operands, None);
        }
        if let Some(name) = callee.as_function().and_then(|function| function.name().strip_prefix(b"llvm.")) {
            if ANNOTATIONS.iter().any(|start| name.starts_with(start.as_bytes())) {
                return;
            }
            // A coroutine may go on in another thread.
            if name.starts_with(b"threadlocal.address") && !self.has(self.unit.attributes.coroutine) {
                self.lookup(operands[0]).map(|global| self.seen.values.insert(call, global));
                return;
            }
            self.body.semantics.contract |= name.starts_with(b"fmuladd");
        }
        let mut copied = Vec::new();
        for position in 0..operands.len() as u32 {
            let attribute = call.attribute_of_call(position + 1, self.unit.attributes.by_value);
            copied.extend(attribute.map(|attribute| (position, self.ty(attribute.held_type()))));
        }
        operands.push(callee);
        let view = self.unit.returned_by(callee);
        self.emit(call, Op::Call { copied }, &operands, view);
        self.initialise(call);
    }

    pub fn terminator(&mut self, terminator: Value) {
        let (end, operands): (_, SmallVec<[_; 2]>) = match terminator.opcode() {
            Opcode::RETURN => (End::Return, terminator.operands().collect()),
            Opcode::BRANCH if let Some(test) = terminator.condition() => {
                (End::Branch, [test].into_iter().collect())
            }
            Opcode::SWITCH => {
                let labels = terminator.cases().map(|(label, _)| label);
                (End::Switch, [terminator.operand(0)].into_iter().chain(labels).collect())
            }
            Opcode::BRANCH | Opcode::INDIRECT_BRANCH | Opcode::UNREACHABLE => (End::Jump, SmallVec::new()),
            opcode => {
                self.instruction(terminator);
                (if opcode == Opcode::INVOKE { End::Invoke } else { End::Jump }, SmallVec::new())
            }
        };
        let position = self.position_of(terminator);
        self.push(Op::End(end), terminator.kind(), &operands, position);
    }
}
