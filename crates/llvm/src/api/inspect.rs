//! The details of types, constants, instructions and globals, as the exporter reads them.

use std::ffi::CStr;

use super::*;

enumeration!(ValueKind {
    FUNCTION = 5, ALIAS = 6, VARIABLE = 8, EXPRESSION = 10, ARRAY = 11, STRUCTURE = 12, UNDEFINED = 14,
    ZEROS = 15, DATA_ARRAY = 16, INTEGER = 18, FLOAT = 19, NULL = 20, POISON = 25,
});

enumeration!(FastMath { REGROUPS = 0x51, FINITE = 6, NO_SIGNED_ZEROS = 8, CONTRACTS = 0x20 });

impl TypeKind {
    pub const FLOAT_16: Self = Self(1);
    pub const FLOAT_32: Self = Self(2);
    pub const FLOAT_64: Self = Self(3);
    pub const FLOAT_80: Self = Self(4);
    pub const FLOAT_128: Self = Self(5);
    pub const FLOAT_PAIR: Self = Self(6);
    pub const RECORD: Self = Self(10);
    pub const SEQUENCE: Self = Self(11);
    pub const FIXED_VECTOR: Self = Self(13);
    pub const VECTOR_OF_ANY_SIZE: Self = Self(17);
    pub const BRAIN_FLOAT: Self = Self(18);
}

bind!(impl Type {
    /// Of an array or a vector.
    pub fn item_type(self) -> Type = LLVMGetElementType;
    pub fn array_length(self) -> u64 = LLVMGetArrayLength2;
    pub fn lane_count(self) -> u32 = LLVMGetVectorSize;
    pub fn pointer_space(self) -> u32 = LLVMGetPointerAddressSpace;
    pub fn field_count(self) -> u32 = LLVMCountStructElementTypes;
    pub fn field_type(self, index: u32) -> Type = LLVMStructGetTypeAtIndex;
    pub fn record_name(self) -> &'static CStr = LLVMGetStructName;
    fn is_sized(self) -> bool = LLVMTypeIsSized;
    pub fn returned_type(self) -> Type = LLVMGetReturnType;
    pub fn takes_more_arguments(self) -> bool = LLVMIsFunctionVarArg;
});

impl Type {
    /// Whether its size may be asked for. LLVM aborts if that is not a constant.
    pub fn has_fixed_size(self) -> bool {
        match self.kind() {
            TypeKind::RECORD => {
                self.is_sized()
                    && (0..self.field_count()).all(|index| self.field_type(index).has_fixed_size())
            }
            TypeKind::SEQUENCE => self.item_type().has_fixed_size(),
            TypeKind::INTEGER | TypeKind::POINTER | TypeKind::FIXED_VECTOR | TypeKind::BRAIN_FLOAT => true,
            kind => (TypeKind::FLOAT_16.0..=TypeKind::FLOAT_PAIR.0).contains(&kind.0),
        }
    }
}

bind!(impl Layout {
    /// In bytes, as is the next.
    pub fn stored_size(self, kind: Type) -> u64 = LLVMStoreSizeOfType;
    pub fn field_offset(self, record: Type, index: u32) -> u64 = LLVMOffsetOfElement;
    pub fn is_little_endian(self) -> bool = LLVMByteOrder;
});

bind!(impl Module {
    fn raw_triple(self) -> &'static CStr = LLVMGetTarget;
    fn set_raw_layout(self, layout: Layout) = LLVMSetModuleDataLayout;
});

impl Module {
    /// An empty one for the same machine.
    pub fn blank(self, name: &CStr) -> Self {
        let module = Self::empty(name, self.context());
        module.set_triple(self.raw_triple());
        module.set_raw_layout(self.layout());
        module
    }
}

bind!(impl Attribute {
    pub fn held_number(self) -> u64 = LLVMGetEnumAttributeValue;
    pub fn held_type(self) -> Type = LLVMGetTypeAttributeValue;
    fn raw_held_text(self, length: &mut u32) -> Text = LLVMGetStringAttributeValue;
});

impl Attribute {
    /// Where attributes stand. Those of a parameter are at 1 more than its position.
    pub const ON_RESULT: u32 = 0;
    pub const ON_WHOLE: u32 = u32::MAX;

    /// The number of a kind, by its name in the IR's text.
    pub fn numbered(name: &str) -> u32 {
        Self::kind_named(name.as_bytes(), name.len())
    }
}

bind!(impl Value {
    pub fn class(self) -> ValueKind = LLVMGetValueKind;
    fn raw_float(self, loses: &mut i32) -> f64 = LLVMConstRealGetDouble;
    /// Of a constant array or structure.
    pub fn constant_item(self, index: u32) -> Option<Value> = LLVMGetAggregateElement;
    pub fn expression_opcode(self) -> Opcode = LLVMGetConstOpcode;

    pub fn never_wraps_signed(self) -> bool = LLVMGetNSW;
    pub fn stays_in_bounds(self) -> bool = LLVMIsInBounds;
    /// What the first index of an element pointer counts.
    pub fn stepped_type(self) -> Type = LLVMGetGEPSourceElementType;
    /// Of a load or a store.
    pub fn is_ordered(self) -> bool = LLVMGetOrdering;
    /// The outcomes that satisfy it: equal (1), greater (2), less (4) and unordered (8).
    pub fn float_predicate(self) -> u32 = LLVMGetFCmpPredicate;
    pub(super) fn takes_fast_math(self) -> bool = LLVMCanValueUseFastMathFlags;
    fn raw_fast_math(self) -> FastMath = LLVMGetFastMathFlags;
    /// Of a shuffle.
    fn mask_length(self) -> u32 = LLVMGetNumMaskElements;
    fn mask_item(self, index: u32) -> i32 = LLVMGetMaskValue;
    /// Of `extractvalue` or `insertvalue`.
    fn path_length(self) -> u32 = LLVMGetNumIndices;
    fn raw_path(self) -> Text = LLVMGetIndices;
    pub fn atomic_operation(self) -> u32 = LLVMGetAtomicRMWBinOp;
    pub fn passed_count(self) -> u32 = LLVMGetNumArgOperands;
    pub fn attribute_of_call(self, at: u32, kind: u32) -> Option<Attribute> = LLVMGetCallSiteEnumAttribute;
    fn raw_template(self, length: &mut usize) -> Text = LLVMGetInlineAsmAsmString;

    /// Of a global: the type of the variable or the function.
    pub fn content_type(self) -> Type = LLVMGlobalGetValueType;
    pub fn initial_value(self) -> Option<Value> = LLVMGetInitializer;
    pub fn is_set_from_outside(self) -> bool = LLVMIsExternallyInitialized;
    pub fn may_be_merged(self) -> bool = LLVMGetUnnamedAddress;
    pub fn is_hidden_or_protected(self) -> bool = LLVMGetVisibility;
    pub fn section_name(self) -> &'static CStr = LLVMGetSection;
    fn formal_count(self) -> u32 = LLVMCountParams;
    fn formal(self, position: u32) -> Value = LLVMGetParam;
    pub fn attribute_of_function(self, at: u32, kind: u32) -> Option<Attribute> = LLVMGetEnumAttributeAtIndex;
    pub(super) fn keyed_attribute(self, at: u32, key: &[u8], length: u32) -> Option<Attribute> = LLVMGetStringAttributeAtIndex;
});

impl Value {
    /// The bits of an integer constant of at most 128.
    pub fn wide_constant(self) -> Option<u128> {
        let kind = self.as_integer()?.kind();
        match (kind.kind() == TypeKind::INTEGER).then(|| kind.width())? {
            ..=64 => Some(self.zero_extended().into()),
            // Only its text has the high bits.
            width @ ..=128 => {
                let number = self.to_text().to_string().rsplit(' ').next()?.parse::<i128>().ok();
                Some(number? as u128 & u128::MAX >> (128 - width))
            }
            _ => None,
        }
    }

    /// Of a float constant, if `f64` holds it.
    pub fn exact_float(self) -> Option<f64> {
        let mut loses = 0;
        Some(self.raw_float(&mut loses)).filter(|_| loses == 0)
    }

    /// Of an instruction.
    pub fn fast_math(self) -> FastMath {
        if self.takes_fast_math() { self.raw_fast_math() } else { FastMath(0) }
    }

    pub fn shuffle_mask(self) -> Vec<i32> {
        (0..self.mask_length()).map(|index| self.mask_item(index)).collect()
    }

    /// The bytes of the indices of `extractvalue` or `insertvalue`.
    pub fn member_path(self) -> &'static [u8] {
        Text::of(|length| {
            *length = self.path_length() * u32::BITS / 8;
            self.raw_path()
        })
    }

    /// Of inline assembly.
    pub fn assembly_template(self) -> &'static [u8] {
        Text::of(|length| self.raw_template(length))
    }

    /// The parameters of a function.
    pub fn formals(self) -> impl Iterator<Item = Value> {
        (0..self.formal_count()).map(move |position| self.formal(position))
    }

    /// The value of a function's text attribute, or nothing.
    pub fn setting(self, key: &str) -> &'static [u8] {
        let attribute = self.keyed_attribute(Attribute::ON_WHOLE, key.as_bytes(), count(key.as_bytes()));
        attribute.map_or(&[], |attribute| Text::of(|length| attribute.raw_held_text(length)))
    }
}
