//! What a function's code is generated for: its attributes, its floats' flags, its alignment and its inline assembly.

use super::*;

bitflags::bitflags! {
    /// What a compiler may do with one float operation.
    #[derive(Clone, Copy, PartialEq)]
    pub struct Freedoms: u32 {
        const REASSOCIATE = 1;
        const RECIPROCAL = 1 << 4;
        const CONTRACT = 1 << 5;
        const APPROXIMATE = 1 << 6;
        const _ = !0;
    }
}

bind!(impl Context {
    fn raw_bytes(self, bytes: &[u8], length: usize, lacks_zero: bool) -> Value = LLVMConstStringInContext2;
});

bind!(impl Module {
    fn intrinsic_number(_, name: &[u8], length: usize) -> u32 = LLVMLookupIntrinsicID;
    fn raw_intrinsic(self, number: u32, types: &[Type], count: usize) -> Value = LLVMGetIntrinsicDeclaration;
});

bind!(impl Type {
    fn part_count(self) -> u32 = LLVMGetNumContainedTypes;
    fn raw_parts(self, first: &mut Option<Type>) = LLVMGetSubtypes;
    #[expect(clippy::too_many_arguments)]
    fn raw_assembly(self, template: &[u8], template_length: usize, constraints: &[u8], length: usize, has_effects: bool,
        aligns_stack: bool, dialect: u32, unwinds: bool) -> Value = LLVMGetInlineAsm;
});

bind!(impl Value {
    fn attribute_count(self, index: u32) -> u32 = LLVMGetAttributeCountAtIndex;
    fn raw_attributes(self, index: u32, first: &mut Option<Attribute>) = LLVMGetAttributesAtIndex;
    fn remove_raw_text_attribute(self, index: u32, key: &[u8], length: u32) = LLVMRemoveStringAttributeAtIndex;
    fn remove_call_attribute(self, index: u32, kind: u32) = LLVMRemoveCallSiteEnumAttribute;
    /// Of a function.
    pub fn convention(self) -> u32 = LLVMGetFunctionCallConv;
    pub fn set_convention(self, convention: u32) = LLVMSetFunctionCallConv;
    pub fn has_prologue(self) -> bool = LLVMHasPrologueData;
    fn set_raw_prologue(self, bytes: Value) = LLVMSetPrologueData;

    /// Of a call.
    pub fn call_convention(self) -> u32 = LLVMGetInstructionCallConv;
    pub fn as_constant(self) -> Option<Value> = LLVMIsAConstant;
    pub fn as_block_address(self) -> Option<Value> = LLVMIsABlockAddress;
    /// Of a load, a store or a variable.
    pub fn access_alignment(self) -> u32 = LLVMGetAlignment;
    pub fn set_access_alignment(self, bytes: u32) = LLVMSetAlignment;
    fn raw_attachment(self, kind: u32) -> Option<Value> = LLVMGetMetadata;

    fn raw_constraints(self, length: &mut usize) -> Text = LLVMGetInlineAsmConstraintString;
    fn assembly_type(self) -> Type = LLVMGetInlineAsmFunctionType;
    fn assembly_has_effects(self) -> bool = LLVMGetInlineAsmHasSideEffects;
    fn assembly_aligns_stack(self) -> bool = LLVMGetInlineAsmNeedsAlignedStack;
    fn assembly_dialect(self) -> u32 = LLVMGetInlineAsmDialect;
    fn assembly_unwinds(self) -> bool = LLVMGetInlineAsmCanUnwind;
});

/// A list that `fill` writes, given its first element.
pub(super) fn filled<Handle: Copy>(
    length: u32,
    fill: impl FnOnce(&mut Option<Handle>),
) -> Vec<Option<Handle>> {
    let mut list = vec![None; length as usize];
    list.first_mut().map(fill);
    list
}

impl Module {
    /// `types` are those that its name varies with.
    pub fn intrinsic(self, name: &str, types: &[Type]) -> Value {
        self.raw_intrinsic(Self::intrinsic_number(name.as_bytes(), name.len()), types, types.len())
    }
}

impl Type {
    /// The fields of a structure, the element of an array or a vector, or a function's result and parameters.
    pub fn parts(self) -> impl Iterator<Item = Type> {
        filled(self.part_count(), |first| self.raw_parts(first)).into_iter().flatten()
    }
}

/// Of a function.
impl Value {
    pub fn body(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn attribute_text(self, key: &str) -> Option<&'static str> {
        self.has_text_attribute(key).then(|| str::from_utf8(self.setting(key)).ok())?
    }

    pub fn remove_text_attribute(self, key: &str) {
        self.remove_raw_text_attribute(Attribute::ON_WHOLE, key.as_bytes(), count(key.as_bytes()));
    }

    /// Takes another's calling convention and attributes.
    pub fn copy_interface(self, other: Value) {
        self.set_convention(other.convention());
        for index in (0..=other.formals().count() as u32).chain([Attribute::ON_WHOLE]) {
            let attributes = filled(other.attribute_count(index), |first| other.raw_attributes(index, first));
            attributes
                .into_iter()
                .flatten()
                .for_each(|attribute| self.add_function_attribute(index, attribute));
        }
    }

    /// Machine code to run at its entry.
    pub fn set_prologue(self, bytes: &[u8]) {
        self.set_raw_prologue(self.kind().context().raw_bytes(bytes, bytes.len(), true));
    }
}

/// Of an instruction.
impl Value {
    pub fn attachment(self, name: &str) -> Option<Value> {
        self.raw_attachment(self.kind().context().raw_metadata_kind(name.as_bytes(), count(name.as_bytes())))
    }

    pub fn freedoms(self) -> Freedoms {
        Freedoms::from_bits_retain(self.fast_math().0)
    }

    pub fn set_freedoms(self, freedoms: Freedoms) {
        if self.takes_fast_math() {
            self.replace_freedoms(freedoms.bits());
        }
    }

    /// Of a call.
    pub fn remove_argument_attribute(self, position: u32, name: &str) {
        self.remove_call_attribute(position + 1, Attribute::numbered(name));
    }

    /// Of a call.
    pub fn set_callee(self, callee: Value) {
        self.set_operand(self.operand_count() - 1, callee);
    }
}

/// Of inline assembly.
impl Value {
    pub fn assembly_constraints(self) -> &'static [u8] {
        Text::of(|length| self.raw_constraints(length))
    }

    pub fn with_constraints(self, constraints: &[u8]) -> Value {
        let template = self.assembly_template();
        self.assembly_type().raw_assembly(
            template,
            template.len(),
            constraints,
            constraints.len(),
            self.assembly_has_effects(),
            self.assembly_aligns_stack(),
            self.assembly_dialect(),
            self.assembly_unwinds(),
        )
    }
}
