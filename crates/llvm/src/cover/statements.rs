//! What each instruction can do, and which variables it uses.

use primrose_planner::cover::description::{self, Callee, Effect, Kind, SourcePosition, Statement, Variable};
use rustc_hash::FxHashSet;

use super::decisions::passed_truth;
use super::names::{is_destination, is_flag};
use crate::api::{Layout, Linkage, Opcode, TypeKind, Value};

/// A larger variable may reach past the end of the stack.
const LARGEST_SAFE_VARIABLE: u64 = 4096;
/// A variable with more is not looked into.
const MOST_USES: usize = 64;
/// Intrinsics that stand for no code of the user's.
const MARKERS: [&str; 5] =
    ["llvm.dbg.", "llvm.lifetime.", "llvm.instrprof.", "llvm.fake.use", "llvm.experimental.noalias"];

pub fn is_marker(instruction: Value) -> bool {
    let callee = instruction.callee_name();
    callee.starts_with(b"llvm.") && MARKERS.iter().any(|name| callee.starts_with(name.as_bytes()))
}

pub fn temporary(value: Value) -> Variable {
    Variable(2 * value.identity() + 1)
}

pub struct Statements {
    function: Value,
    layout: Layout,
    /// The local variables that are only loaded and stored, and so are as good as registers.
    registers: FxHashSet<Value>,
}

impl Statements {
    pub fn new(function: Value, layout: Layout) -> Self {
        let is_register = |&variable: &Value| {
            variable.users().all(|user| match user.opcode() {
                Opcode::LOAD => !user.is_volatile(),
                Opcode::STORE => !user.is_volatile() && user.operand(0) != variable,
                _ => is_marker(user),
            })
        };
        let entry = function.blocks().take(1).flat_map(|block| block.instructions());
        let registers = entry.filter(|own| own.opcode() == Opcode::ALLOCA).filter(is_register).collect();
        Self { function, layout, registers }
    }

    fn register(&self, address: Value) -> Option<Variable> {
        self.registers
            .contains(&address)
            .then(|| Variable(2 * address.identity() + u64::from(is_flag(address))))
    }

    /// `value` is copied to `variable`.
    pub fn copy(variable: Variable, value: Value, position: SourcePosition) -> Statement {
        let read = (!matches!(value.opcode(), Opcode(0) | Opcode::ALLOCA)).then(|| temporary(value));
        let known = value.constant().map(description::Value::Constant).or(read.map(description::Value::Copy));
        Statement {
            position,
            kind: Kind::Move,
            writes: variable,
            reads: read.into_iter().collect(),
            value: known.filter(|_| variable.is_temporary()).unwrap_or(description::Value::Unknown),
            callee: Callee::Other,
            effect: Effect::None,
        }
    }

    pub fn of(&self, instruction: Value, position: SourcePosition) -> Statement {
        use description::Value::{Copy, Differs, Equals, Unknown};
        let opcode = instruction.opcode();
        if opcode == Opcode::STORE
            && let Some(variable) = self.register(instruction.operand(1))
        {
            let kind = if is_destination(instruction.operand(1)) { Kind::Jump } else { Kind::Move };
            return Statement { kind, ..Self::copy(variable, instruction.operand(0), position) };
        }
        let has_result = instruction.kind().kind() != TypeKind::VOID;
        let writes = if has_result { temporary(instruction) } else { Variable::NONE };
        let plain = |kind, reads, value, effect| Statement {
            position,
            kind,
            writes,
            reads,
            value,
            callee: Callee::Other,
            effect,
        };
        if opcode == Opcode::LOAD
            && let Some(variable) = self.register(instruction.operand(0))
        {
            let value = if variable.is_temporary() { Copy(variable) } else { Unknown };
            return plain(Kind::Move, [variable].into_iter().collect(), value, Effect::None);
        }
        let value = match passed_truth(instruction) {
            None => Unknown,
            Some((from, true)) => Equals(temporary(from), 0),
            Some((from, false)) if opcode == Opcode::COMPARE_INTEGERS => Differs(temporary(from), 0),
            // Constants are kept with their signs extended, but for true.
            Some((from, false))
                if opcode == Opcode::CALL || (opcode == Opcode::ZERO_EXTEND) == from.kind().is_truth() =>
            {
                Copy(temporary(from))
            }
            Some(_) => Unknown,
        };
        let is_computed = |operand: &Value| !matches!(operand.opcode(), Opcode(0) | Opcode::ALLOCA);
        let (kind, effect) = self.kind_of(instruction);
        // A constant too is a result, which no call before it can be.
        let is_computed = |operand: &Value| kind == Kind::Return || is_computed(operand);
        plain(kind, instruction.operands().filter(is_computed).map(temporary).collect(), value, effect)
    }

    fn kind_of(&self, instruction: Value) -> (Kind, Effect) {
        let access = |address: u32, effect| match instruction.is_volatile() {
            true => (Kind::MayFault, Effect::Kept),
            false if is_used_one_way(instruction.operand(address), instruction.opcode()) => {
                (Kind::Plain, Effect::None)
            }
            false if self.is_safe(instruction.operand(address), effect == Effect::Kept) => {
                (Kind::Plain, effect)
            }
            false => (Kind::MayFault, effect),
        };
        let kind = match instruction.opcode() {
            Opcode::LOAD => return access(0, Effect::Reads),
            Opcode::STORE => return access(1, Effect::Kept),
            Opcode::CALL | Opcode::INVOKE | Opcode::CALL_BRANCH => return self.kind_of_call(instruction),
            Opcode::UNREACHABLE => return (Kind::Plain, Effect::Unreachable),
            Opcode::ALLOCA | Opcode::VARIADIC_ARGUMENT | Opcode::COMPARE_EXCHANGE | Opcode::ATOMIC_UPDATE => {
                return (Kind::MayFault, Effect::Kept);
            }
            Opcode::UNSIGNED_DIVIDE
            | Opcode::SIGNED_DIVIDE
            | Opcode::UNSIGNED_REMAINDER
            | Opcode::SIGNED_REMAINDER
                if instruction.operand(1).constant().is_none_or(|divisor| matches!(divisor, 0 | -1)) =>
            {
                Kind::MayFault
            }
            Opcode::RETURN => Kind::Return,
            Opcode::RESUME => Kind::Unwind,
            Opcode::ADD | Opcode::MULTIPLY => Kind::Accumulate,
            Opcode::TRUNCATE
            | Opcode::ZERO_EXTEND
            | Opcode::SIGN_EXTEND
            | Opcode::POINTER_TO_INTEGER
            | Opcode::INTEGER_TO_POINTER
            | Opcode::BIT_CAST
            | Opcode::EXTRACT_VALUE
            | Opcode::INSERT_VALUE => Kind::Move,
            _ => Kind::Plain,
        };
        (kind, Effect::None)
    }

    fn kind_of_call(&self, call: Value) -> (Kind, Effect) {
        let name = call.callee_name();
        let takes_pointer =
            || call.operands().rev().skip(1).any(|own| own.kind().kind() == TypeKind::POINTER);
        let kind = if call.callee().as_assembly().is_some() {
            return (Kind::MayFault, Effect::Unique);
        } else if call.call_has_attribute("returns_twice") || name == b"llvm.eh.sjlj.setjmp" {
            Kind::ReturnsTwice
        } else if call.is_required_tail_call() {
            Kind::TailCall
        } else if call.callee() == self.function {
            Kind::RecursiveCall
        } else if !name.starts_with(b"llvm.") || !call.call_has_attribute("willreturn") {
            Kind::Call
        } else if takes_pointer() || name.starts_with(b"llvm.experimental.constrained") {
            Kind::MayFault
        } else {
            return (Kind::Plain, Effect::None);
        };
        (kind, Effect::Kept)
    }

    /// Whether it is a fixed place in a variable.
    fn is_safe(&self, mut address: Value, is_written: bool) -> bool {
        while address.opcode() == Opcode::ELEMENT_POINTER
            && address.operands().skip(1).all(|index| index.as_integer().is_some())
        {
            address = address.operand(0);
        }
        match address.as_global_variable() {
            Some(global) => {
                !(is_written && global.is_constant_global()) && global.linkage() != Linkage::EXTERNAL_WEAK
            }
            None => {
                address.opcode() == Opcode::ALLOCA
                    && self.layout.size_of(address.allocated_type()) <= LARGEST_SAFE_VARIABLE
            }
        }
    }
}

/// Whether it is a static variable that is only ever loaded, or only ever stored, so that the optimiser removes it.
fn is_used_one_way(address: Value, access: Opcode) -> bool {
    let is_alike =
        |user: Value| user.opcode() == access && (access == Opcode::LOAD || user.operand(0) != address);
    address.as_global_variable().is_some_and(|own| own.linkage() == Linkage::INTERNAL)
        && address
            .users()
            .take(MOST_USES + 1)
            .enumerate()
            .all(|(index, user)| index < MOST_USES && is_alike(user))
}
