//! Variables and types in debug information. The C interface has few getters for them, so most is read from operands.

use std::iter::successors;

use super::*;

enumeration!(Tag {
    ARRAY = 1, CLASS = 2, ENUMERATION = 4, MEMBER = 0xd, POINTER = 0xf, REFERENCE = 0x10, STRUCTURE = 0x13, TYPEDEF = 0x16,
    UNION = 0x17, INHERITANCE = 0x1c, BASIC = 0x24, CONST = 0x26, VOLATILE = 0x35, RESTRICT = 0x37, RVALUE_REFERENCE = 0x42,
    ATOMIC = 0x47,
});

// The kinds of metadata.
const TEXT: u32 = 0;
const CONSTANT: u32 = 1;
const TUPLE: u32 = 4;
const SUBRANGE: u32 = 9;
const TYPES: std::ops::RangeInclusive<u32> = 11..=14;

/// The kind of attachment that is `!dbg`.
const DEBUG: u32 = 0;
/// The last version that can show debug records as calls, and the first that has getters for them.
const LAST_WITH_CALLS: u32 = 20;
const FIRST_WITH_GETTERS: u32 = 22;

bind!(impl Context {
    fn release(_, major: &mut u32, minor: &mut u32, patch: &mut u32) = LLVMGetVersion;
});

bind!(impl Module {
    fn keeps_records(self) -> bool = LLVMIsNewDbgInfoFormat;
    fn keep_records(self, keeps: bool) = LLVMSetIsNewDbgInfoFormat;
});

bind!(impl Pointer {
    fn next_record(self) -> Option<Pointer> = LLVMGetNextDbgRecord;
    fn record_kind(self) -> u32 = LLVMDbgRecordGetKind;
    fn recorded_value(self, index: u32) -> Option<Value> = LLVMDbgVariableRecordGetValue;
    fn recorded_variable(self) -> Metadata = LLVMDbgVariableRecordGetVariable;
    fn attachment_kind(self, index: u32) -> u32 = LLVMValueMetadataEntriesGetKind;
    fn attachment(self, index: u32) -> Metadata = LLVMValueMetadataEntriesGetMetadata;
    fn dispose_attachments(self) = LLVMDisposeValueMetadataEntries;
});

bind!(impl Value {
    fn first_record(self) -> Option<Pointer> = LLVMGetFirstDbgRecord;
    fn attachments(self, count: &mut usize) -> Pointer = LLVMGlobalCopyAllMetadata;
    pub(super) fn unwrap_metadata(self) -> Metadata = LLVMValueAsMetadata;
    fn part_count(self) -> u32 = LLVMGetMDNodeNumOperands;
    fn copy_parts(self, first: &mut Option<Value>) = LLVMGetMDNodeOperands;
    pub(super) fn raw_metadata_text(self, length: &mut u32) -> Text = LLVMGetMDString;
});

bind!(impl Metadata {
    fn class(self) -> u32 = LLVMGetMetadataKind;
    fn raw_tag(self) -> u16 = LLVMGetDINodeTag;
    fn variable_of_expression(self) -> Metadata = LLVMDIGlobalVariableExpressionGetVariable;
    /// Of a type or a member, as are the next three.
    pub fn size_in_bits(self) -> u64 = LLVMDITypeGetSizeInBits;
    pub fn offset_in_bits(self) -> u64 = LLVMDITypeGetOffsetInBits;
    fn type_flags(self) -> u32 = LLVMDITypeGetFlags;
    fn raw_type_name(self, length: &mut usize) -> Text = LLVMDITypeGetName;
});

same_in_c!(u16);

impl Value {
    pub(super) fn parts(self) -> Vec<Option<Value>> {
        let mut parts = vec![None; self.part_count() as usize];
        if !parts.is_empty() {
            let start = parts.as_mut_ptr();
            // SAFETY: the list has room for all that LLVM writes from there.
            self.copy_parts(unsafe { &mut *start });
        }
        parts
    }

    /// The variable of the source that a global is.
    pub fn declared_global(self) -> Option<Metadata> {
        let mut count = 0;
        let all = self.attachments(&mut count);
        let found = (0..count as u32).find(|&index| all.attachment_kind(index) == DEBUG);
        let variable = found.map(|index| all.attachment(index).variable_of_expression());
        all.dispose_attachments();
        variable
    }
}

impl Module {
    /// Each address that is declared to hold a local variable of the source, with that variable.
    pub fn declared_locals(self) -> Vec<(Value, Metadata)> {
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        Context::release(&mut major, &mut minor, &mut patch);
        match major {
            ..=LAST_WITH_CALLS => self.locals_in_calls(),
            FIRST_WITH_GETTERS.. => self.locals_in_records(),
            _ => Vec::new(),
        }
    }

    fn locals_in_calls(self) -> Vec<(Value, Metadata)> {
        let kept_records = self.keeps_records();
        self.keep_records(false);
        let calls = self.function(c"llvm.dbg.declare").into_iter().flat_map(Value::users);
        let declared =
            |call: Value| Some(((*call.operand(0).parts().first()?)?, call.operand(1).unwrap_metadata()));
        let found = calls.filter_map(declared).collect();
        self.keep_records(kept_records);
        found
    }

    fn locals_in_records(self) -> Vec<(Value, Metadata)> {
        const DECLARE: u32 = 1;
        let instructions = self.functions().flat_map(Value::blocks).flat_map(Block::instructions);
        let records =
            instructions.flat_map(|at| successors(at.first_record(), |record| record.next_record()));
        let declarations = records.filter(|record| record.record_kind() == DECLARE);
        declarations
            .filter_map(|record| Some((record.recorded_value(0)?, record.recorded_variable())))
            .collect()
    }
}

/// Operands move between versions, so they are picked by their kind.
impl Metadata {
    fn parts(self, context: Context) -> impl Iterator<Item = Option<Metadata>> {
        context.wrap(self).parts().into_iter().map(|part| part.map(Value::unwrap_metadata))
    }

    fn is_type(self) -> bool {
        TYPES.contains(&self.class())
    }

    /// Of a type or a member.
    pub fn tag(self) -> Tag {
        Tag(self.raw_tag().into())
    }

    pub fn type_name(self) -> &'static [u8] {
        Text::of(|length| self.raw_type_name(length))
    }

    pub fn is_bit_field(self) -> bool {
        self.type_flags() & 1 << 19 != 0
    }

    /// Whether a member is static, or a base is virtual: neither has a fixed place in the object.
    pub fn lies_elsewhere(self) -> bool {
        self.type_flags() & (1 << 12 | 1 << 5) != 0
    }

    pub fn variable_name(self, context: Context) -> &'static [u8] {
        let name = self.parts(context).flatten().find(|part| part.class() == TEXT);
        name.map_or(&[], |name| Text::of(|length| context.wrap(name).raw_metadata_text(length)))
    }

    /// Of a variable: whether it is `const`, or an array of what is.
    pub fn is_declared_const(self, context: Context) -> bool {
        let is_wrapper = |ty: &Metadata| matches!(ty.tag(), Tag::TYPEDEF | Tag::ARRAY | Tag::VOLATILE);
        let inner = |ty: &Metadata| is_wrapper(ty).then(|| ty.inner_type(context))?;
        successors(self.inner_type(context), inner).any(|ty| ty.tag() == Tag::CONST)
    }

    /// The type of a variable, a member or a function, or that which another is made from.
    pub fn inner_type(self, context: Context) -> Option<Metadata> {
        // One of the first two is the scope, which may be a type.
        self.parts(context).skip(2).flatten().find(|part| part.is_type())
    }

    fn listed(self, context: Context) -> impl Iterator<Item = Option<Metadata>> {
        let list = self.parts(context).flatten().find(|part| part.class() == TUPLE);
        list.into_iter().flat_map(move |list| list.parts(context))
    }

    /// The members of a record, or a function type's result and parameters. `None` stands for anything else.
    pub fn listed_types(self, context: Context) -> impl Iterator<Item = Option<Metadata>> {
        self.listed(context).map(|part| part.filter(|part| part.is_type()))
    }

    /// Of an array, outermost first. One that is not a constant is 0.
    pub fn dimensions(self, context: Context) -> Vec<u64> {
        let length = |range: Metadata| {
            let count = (*context.wrap(range).parts().first()?)?;
            (count.unwrap_metadata().class() == CONSTANT).then(|| count.constant()?.try_into().ok())?
        };
        let ranges = self.listed(context).flatten().filter(|part| part.class() == SUBRANGE);
        ranges.map(|range| length(range).unwrap_or(0)).collect()
    }

    /// The types that the unit of a subprogram keeps although no variable has them, as those of casts.
    pub fn retained_types(self, context: Context) -> Vec<Metadata> {
        const UNIT: u32 = 16;
        let unit = self.parts(context).flatten().filter(|part| part.class() == UNIT);
        let lists = unit.flat_map(|unit| unit.parts(context)).flatten().filter(|part| part.class() == TUPLE);
        lists.flat_map(|list| list.parts(context)).flatten().filter(|part| part.is_type()).collect()
    }
}
