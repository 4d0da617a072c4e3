//! Reading values, types, blocks and instructions.

use std::iter::successors;

use super::*;

enumeration!(Opcode {
    RETURN = 1, BRANCH = 2, SWITCH = 3, INDIRECT_BRANCH = 4, INVOKE = 5, UNREACHABLE = 7, ADD = 8, SUBTRACT = 10, MULTIPLY = 12,
    UNSIGNED_DIVIDE = 14, SIGNED_DIVIDE = 15, UNSIGNED_REMAINDER = 17, SIGNED_REMAINDER = 18, AND = 23, OR = 24, XOR = 25,
    ALLOCA = 26, LOAD = 27, STORE = 28, ELEMENT_POINTER = 29, TRUNCATE = 30, ZERO_EXTEND = 31, SIGN_EXTEND = 32,
    POINTER_TO_INTEGER = 39, INTEGER_TO_POINTER = 40, BIT_CAST = 41, COMPARE_INTEGERS = 42, PHI = 44, CALL = 45, SELECT = 46,
    VARIADIC_ARGUMENT = 49, EXTRACT_VALUE = 53, INSERT_VALUE = 54, COMPARE_EXCHANGE = 56, ATOMIC_UPDATE = 57, RESUME = 58,
    FLOAT_ADD = 9, FLOAT_SUBTRACT = 11, FLOAT_MULTIPLY = 13, LANDING_PAD = 59, CALL_BRANCH = 67,
});

enumeration!(TypeKind { VOID = 0, INTEGER = 8, FUNCTION = 9, POINTER = 12 });

bind!(impl Type {
    pub fn kind(self) -> TypeKind = LLVMGetTypeKind;
    pub fn context(self) -> Context = LLVMGetTypeContext;
    /// Of an integer.
    pub fn width(self) -> u32 = LLVMGetIntTypeWidth;
});

impl Type {
    pub fn is_truth(self) -> bool {
        self.kind() == TypeKind::INTEGER && self.width() == 1
    }
}

bind!(impl Use {
    fn next(self) -> Option<Use> = LLVMGetNextUse;
    fn user(self) -> Value = LLVMGetUser;
});

bind!(impl Value {
    pub fn kind(self) -> Type = LLVMTypeOf;
    fn raw_name(self, length: &mut usize) -> Text = LLVMGetValueName2;
    fn first_use(self) -> Option<Use> = LLVMGetFirstUse;
    pub fn operand_count(self) -> u32 = LLVMGetNumOperands;
    pub fn operand(self, index: u32) -> Value = LLVMGetOperand;
    pub fn as_function(self) -> Option<Value> = LLVMIsAFunction;
    pub fn as_global(self) -> Option<Value> = LLVMIsAGlobalValue;
    pub fn as_global_variable(self) -> Option<Value> = LLVMIsAGlobalVariable;
    pub fn as_argument(self) -> Option<Value> = LLVMIsAArgument;
    pub fn as_integer(self) -> Option<Value> = LLVMIsAConstantInt;
    pub fn as_assembly(self) -> Option<Value> = LLVMIsAInlineAsm;
    /// Of an integer constant of at most 64 bits.
    pub fn sign_extended(self) -> i64 = LLVMConstIntGetSExtValue;
    pub fn zero_extended(self) -> u64 = LLVMConstIntGetZExtValue;
    fn first_block(self) -> Option<Block> = LLVMGetFirstBasicBlock;

    /// 0 for a value that is no instruction.
    pub fn opcode(self) -> Opcode = LLVMGetInstructionOpcode;
    pub fn block(self) -> Block = LLVMGetInstructionParent;
    pub fn next(self) -> Option<Value> = LLVMGetNextInstruction;
    pub fn previous(self) -> Option<Value> = LLVMGetPreviousInstruction;
    pub fn is_volatile(self) -> bool = LLVMGetVolatile;
    pub fn allocated_type(self) -> Type = LLVMGetAllocatedType;
    pub fn predicate(self) -> Predicate = LLVMGetICmpPredicate;
    pub fn callee(self) -> Value = LLVMGetCalledValue;
    pub fn called_type(self) -> Type = LLVMGetCalledFunctionType;
    fn tail_call_kind(self) -> u32 = LLVMGetTailCallKind;
    pub fn successor_count(self) -> u32 = LLVMGetNumSuccessors;
    pub fn successor(self, index: u32) -> Block = LLVMGetSuccessor;
    fn case_value(self, successor: u32) -> Value = LLVMGetSwitchCaseValue;
    fn incoming_count(self) -> u32 = LLVMCountIncoming;
    fn incoming_value(self, index: u32) -> Value = LLVMGetIncomingValue;
    fn incoming_block(self, index: u32) -> Block = LLVMGetIncomingBlock;
});

impl Value {
    pub fn name(self) -> &'static [u8] {
        Text::of(|length| self.raw_name(length))
    }

    /// It tells this value from any other that is alive.
    pub fn identity(self) -> u64 {
        self.0.addr().get() as u64
    }

    /// One for each use.
    pub fn users(self) -> impl Iterator<Item = Value> {
        successors(self.first_use(), |used| used.next()).map(Use::user)
    }

    pub fn operands(self) -> impl DoubleEndedIterator<Item = Value> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// Of an integer constant of at most 64 bits. True is 1.
    pub fn constant(self) -> Option<i64> {
        match self.as_integer()?.kind().width() {
            1 => Some(self.zero_extended() as i64),
            width => (width <= 64).then(|| self.sign_extended()),
        }
    }

    /// Of a function.
    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(self.first_block(), |block| block.next())
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Opcode::CALL | Opcode::INVOKE | Opcode::CALL_BRANCH)
    }

    /// The symbol that it calls, if it is a call of one.
    pub fn callee_name(self) -> &'static [u8] {
        self.is_call().then(|| self.callee().as_global()).flatten().map_or(&[], Value::name)
    }

    pub fn is_required_tail_call(self) -> bool {
        const MUST_TAIL: u32 = 2;
        self.opcode() == Opcode::CALL && self.tail_call_kind() == MUST_TAIL
    }

    /// Of a terminator. A conditional branch has that for true first, and a switch its default.
    pub fn successors(self) -> impl Iterator<Item = Block> {
        (0..self.successor_count()).map(move |index| self.successor(index))
    }

    /// Of a conditional branch.
    pub fn condition(self) -> Option<Value> {
        (self.opcode() == Opcode::BRANCH && self.successor_count() == 2).then(|| self.operand(0))
    }

    /// Of a switch, each with the index of its successor.
    pub fn cases(self) -> impl Iterator<Item = (Value, u32)> {
        // From LLVM 22 they are not operands.
        let are_operands = self.operand_count() == 2 * self.successor_count();
        let value = move |index| if are_operands { self.operand(2 * index) } else { self.case_value(index) };
        (1..self.successor_count()).map(move |index| (value(index), index))
    }

    /// Of a phi.
    pub fn incoming(self) -> impl Iterator<Item = (Value, Block)> {
        (0..self.incoming_count()).map(move |index| (self.incoming_value(index), self.incoming_block(index)))
    }
}

bind!(impl Block {
    pub fn as_value(self) -> Value = LLVMBasicBlockAsValue;
    pub fn function(self) -> Value = LLVMGetBasicBlockParent;
    pub fn next(self) -> Option<Block> = LLVMGetNextBasicBlock;
    pub fn first(self) -> Option<Value> = LLVMGetFirstInstruction;
    pub fn terminator(self) -> Value = LLVMGetBasicBlockTerminator;
});

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(self.first(), |instruction| instruction.next())
    }

    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions().take_while(|instruction| instruction.opcode() == Opcode::PHI)
    }
}
