//! Making and changing instructions.

use std::ffi::CStr;

use super::*;

enumeration!(Predicate { EQUAL = 32, NOT_EQUAL = 33 });

bind!(impl Context {
    pub fn builder(self) -> Builder = LLVMCreateBuilderInContext;
    pub fn integer_type(self, width: u32) -> Type = LLVMIntTypeInContext;
    pub fn pointer_type(self, address_space: u32) -> Type = LLVMPointerTypeInContext;
    pub fn append_block(self, function: Value, name: &CStr) -> Block = LLVMAppendBasicBlockInContext;
    pub fn block_before(self, next: Block, name: &CStr) -> Block = LLVMInsertBasicBlockInContext;
});

bind!(impl Context {
    pub(super) fn raw_metadata_kind(self, name: &[u8], length: u32) -> u32 = LLVMGetMDKindIDInContext;
    pub(super) fn raw_node(self, operands: &[Value], count: u32) -> Value = LLVMMDNodeInContext;
});

impl Context {
    /// The kind of metadata with this name, and a node with nothing in it.
    pub fn marker(self, name: &str) -> (u32, Value) {
        (self.raw_metadata_kind(name.as_bytes(), count(name.as_bytes())), self.raw_node(&[], 0))
    }
}

bind!(impl Type {
    fn raw_function(self, parameters: &[Type], count: u32, is_variadic: bool) -> Type = LLVMFunctionType;
    fn raw_constant(self, value: u64, is_signed: bool) -> Value = LLVMConstInt;
    pub fn zero(self) -> Value = LLVMConstNull;
});

impl Type {
    /// The type of a function with this result.
    pub fn function(self, parameters: &[Type]) -> Type {
        self.raw_function(parameters, count(parameters), false)
    }

    /// Of an integer type, with the low bits of `value`.
    pub fn constant(self, value: u64) -> Value {
        self.raw_constant(value & u64::MAX >> 64_u32.saturating_sub(self.width()), false)
    }
}

bind!(impl Block {
    pub fn erase(self) = LLVMDeleteBasicBlock;
    pub fn move_after(self, previous: Block) = LLVMMoveBasicBlockAfter;
});

bind!(impl Value {
    fn set_raw_name(self, name: &[u8], length: usize) = LLVMSetValueName2;
    pub fn set_metadata(self, kind: u32, node: Value) = LLVMSetMetadata;
    pub fn set_operand(self, index: u32, value: Value) = LLVMSetOperand;
    pub fn replace_uses(self, value: Value) = LLVMReplaceAllUsesWith;
    pub fn set_successor(self, index: u32, block: Block) = LLVMSetSuccessor;
    pub fn set_volatile(self, is_volatile: bool) = LLVMSetVolatile;
    /// The copy is in no block.
    pub fn copy(self) -> Value = LLVMInstructionClone;
    pub fn detach(self) = LLVMInstructionRemoveFromParent;
    pub fn erase(self) = LLVMInstructionEraseFromParent;
    fn add_raw_incoming(self, values: &[Value], blocks: &[Block], count: u32) = LLVMAddIncoming;
});

impl Value {
    pub fn set_name(self, name: &[u8]) {
        self.set_raw_name(name, name.len());
    }

    pub fn add_incoming(self, value: Value, from: Block) {
        self.add_raw_incoming(&[value], &[from], 1);
    }
}

bind!(impl Builder {
    /// This also takes the instruction's location.
    pub fn place_before(self, instruction: Value) = LLVMPositionBuilderBefore;
    /// Where a phi can go.
    pub fn place_before_records(self, instruction: Value) = LLVMPositionBuilderBeforeInstrAndDbgRecords;
    pub fn place_at_end(self, block: Block) = LLVMPositionBuilderAtEnd;
    pub fn set_location(self, location: Option<Metadata>) = LLVMSetCurrentDebugLocation2;
    pub fn insert(self, instruction: Value) = LLVMInsertIntoBuilder;
    pub fn unreachable(self) -> Value = LLVMBuildUnreachable;
    pub fn jump(self, to: Block) -> Value = LLVMBuildBr;
    pub fn branch(self, condition: Value, if_true: Block, if_false: Block) -> Value = LLVMBuildCondBr;
    pub fn store(self, value: Value, address: Value) -> Value = LLVMBuildStore;
    pub fn alloca(self, kind: Type, name: &CStr) -> Value = LLVMBuildAlloca;
    pub fn load(self, kind: Type, address: Value, name: &CStr) -> Value = LLVMBuildLoad2;
    pub fn phi(self, kind: Type, name: &CStr) -> Value = LLVMBuildPhi;
    pub fn binary(self, operation: Opcode, left: Value, right: Value, name: &CStr) -> Value = LLVMBuildBinOp;
    pub fn cast(self, operation: Opcode, value: Value, kind: Type, name: &CStr) -> Value = LLVMBuildCast;
    pub fn compare(self, predicate: Predicate, left: Value, right: Value, name: &CStr) -> Value = LLVMBuildICmp;
    fn raw_element(self, kind: Type, base: Value, indices: &[Value], count: u32, name: &CStr) -> Value = LLVMBuildGEP2;
    fn raw_call(self, kind: Type, callee: Value, arguments: &[Value], count: u32, name: &CStr) -> Value = LLVMBuildCall2;
});

impl Builder {
    /// The address of an element of an array of `kind`.
    pub fn element(self, kind: Type, base: Value, index: Value) -> Value {
        self.raw_element(kind, base, &[index], 1, c"")
    }

    pub fn call(self, kind: Type, callee: Value, arguments: &[Value]) -> Value {
        self.raw_call(kind, callee, arguments, count(arguments), c"")
    }
}
