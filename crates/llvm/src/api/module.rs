//! Modules, their bitcode and their global values.

use std::ffi::{CStr, CString};
use std::io::Write;
use std::iter::successors;
use std::os::fd::AsRawFd;

use anyhow::{Result, bail, ensure};
use primrose_base::MemoryFile;

use super::*;

enumeration!(Linkage { EXTERNAL = 0, AVAILABLE_EXTERNALLY = 1, LINK_ONCE_ANY = 2, LINK_ONCE_ODR = 3, WEAK_ANY = 5, WEAK_ODR = 6, APPENDING = 7, INTERNAL = 8, PRIVATE = 9, EXTERNAL_WEAK = 12 });

const HIDDEN: u32 = 1;
/// The index of a function's own attributes, or a call's.
const OF_FUNCTION: u32 = u32::MAX;

pub struct Bitcode(pub MemoryFile);

impl Bitcode {
    /// Into a context of its own.
    pub fn parse(&self) -> Result<Module> {
        let (bytes, mut module) = (std::fs::read(self.0.path())?, None);
        let buffer = Buffer::over(&bytes, bytes.len(), c"", false);
        Context::new().parse(buffer, &mut module);
        buffer.dispose();
        module.context("LLVM cannot read the compiler's bitcode")
    }
}

bind!(impl Buffer {
    fn over(_, bytes: &[u8], length: usize, name: &CStr, ends_with_zero: bool) -> Buffer = LLVMCreateMemoryBufferWithMemoryRange;
    fn dispose(self) = LLVMDisposeMemoryBuffer;
});

bind!(impl Context {
    pub fn new(_) -> Context = LLVMContextCreate;
    fn parse(self, buffer: Buffer, module: &mut Option<Module>) -> bool = LLVMParseBitcodeInContext2;
    fn raw_text_attribute(self, key: &[u8], key_length: u32, value: &[u8], length: u32) -> Attribute = LLVMCreateStringAttribute;
    fn enum_attribute(self, kind: u32, value: u64) -> Attribute = LLVMCreateEnumAttribute;
});

bind!(impl Pointer {
    fn pass_options(_) -> Pointer = LLVMCreatePassBuilderOptions;
    fn error_message(self) -> &'static CStr = LLVMGetErrorMessage;
});

bind!(impl Module {
    pub fn context(self) -> Context = LLVMGetModuleContext;
    pub fn layout(self) -> Layout = LLVMGetModuleDataLayout;
    fn first_function(self) -> Option<Value> = LLVMGetFirstFunction;
    pub fn function(self, name: &CStr) -> Option<Value> = LLVMGetNamedFunction;
    pub fn add_function(self, name: &CStr, kind: Type) -> Value = LLVMAddFunction;
    pub fn add_global(self, kind: Type, name: &CStr) -> Value = LLVMAddGlobal;
    pub fn strip_debug_info(self) -> bool = LLVMStripModuleDebugInfo;
    fn append_raw_assembly(self, text: &[u8], length: usize) = LLVMAppendModuleInlineAsm;
    pub(super) fn raw_assembly(self, length: &mut usize) -> Text = LLVMGetModuleInlineAsm;
    pub(super) fn set_raw_assembly(self, text: &[u8], length: usize) = LLVMSetModuleInlineAsm2;
    fn write_to(self, descriptor: i32, closes: bool, unbuffered: bool) -> bool = LLVMWriteBitcodeToFD;
    fn run(self, passes: &CStr, machine: Option<Pointer>, options: Pointer) -> Option<Pointer> = LLVMRunPasses;
    fn find_fault(self, action: u32, message: &mut Option<Pointer>) -> bool = LLVMVerifyModule;
});

impl Module {
    pub fn functions(self) -> impl Iterator<Item = Value> {
        successors(self.first_function(), |function| function.next_function())
    }

    pub fn append_assembly(self, text: &[u8]) {
        self.append_raw_assembly(text, text.len());
    }

    /// The user's own may leave any section or syntax in force.
    pub fn prepend_assembly(self, text: &[u8]) {
        let all = [text, Text::of(|length| self.raw_assembly(length))].concat();
        self.set_raw_assembly(&all, all.len());
    }

    /// In the syntax of `opt -passes`.
    pub fn run_passes(self, passes: &CStr) -> Result<()> {
        match self.run(passes, None, Pointer::pass_options()) {
            Some(error) => bail!("LLVM cannot run {passes:?}: {:?}", error.error_message()),
            None => Ok(()),
        }
    }

    pub fn check(self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut message = None;
        if self.find_fault(RETURN_STATUS, &mut message) {
            bail!(
                "the edited IR is malformed, which is a fault in primrose:\n{}",
                Pointer::take_message(message)
            );
        }
        Ok(())
    }

    /// A debug build verifies it first.
    pub fn to_bitcode(self) -> Result<Bitcode> {
        if cfg!(debug_assertions) {
            self.check()?;
        }
        let mut file = MemoryFile::new()?;
        ensure!(!self.write_to(file.file.as_raw_fd(), false, false), "cannot write bitcode");
        file.file.flush()?;
        Ok(Bitcode(file))
    }
}

bind!(impl Layout {
    pub fn pointer_size(self) -> u32 = LLVMPointerSize;
    /// In bytes, with the padding that an array has.
    pub fn size_of(self, kind: Type) -> u64 = LLVMABISizeOfType;
});

bind!(impl Attribute {
    pub(super) fn kind_named(_, name: &[u8], length: usize) -> u32 = LLVMGetEnumAttributeKindForName;
});

bind!(impl Value {
    fn next_function(self) -> Option<Value> = LLVMGetNextFunction;
    pub fn module(self) -> Module = LLVMGetGlobalParent;
    pub fn is_declaration(self) -> bool = LLVMIsDeclaration;
    pub fn linkage(self) -> Linkage = LLVMGetLinkage;
    pub fn set_linkage(self, linkage: Linkage) = LLVMSetLinkage;
    pub(super) fn set_visibility(self, visibility: u32) = LLVMSetVisibility;
    pub fn is_constant_global(self) -> bool = LLVMIsGlobalConstant;
    pub(super) fn add_function_attribute(self, index: u32, attribute: Attribute) = LLVMAddAttributeAtIndex;
    fn attach_to_call(self, index: u32, attribute: Attribute) = LLVMAddCallSiteAttribute;
    fn remove_function_attribute(self, index: u32, kind: u32) = LLVMRemoveEnumAttributeAtIndex;
});

/// Of a function. Attributes go by their names in the IR's text.
impl Value {
    pub fn has_attribute(self, name: &str) -> bool {
        self.attribute_of_function(OF_FUNCTION, Attribute::numbered(name)).is_some()
    }

    pub fn has_text_attribute(self, key: &str) -> bool {
        self.keyed_attribute(OF_FUNCTION, key.as_bytes(), count(key.as_bytes())).is_some()
    }

    pub fn add_attribute(self, name: &str, value: u64) {
        self.add_function_attribute(
            OF_FUNCTION,
            self.kind().context().enum_attribute(Attribute::numbered(name), value),
        );
    }

    pub fn add_text_attribute(self, key: &str, value: &str) {
        let (context, key, value) = (self.kind().context(), key.as_bytes(), value.as_bytes());
        self.add_function_attribute(
            OF_FUNCTION,
            context.raw_text_attribute(key, count(key), value, count(value)),
        );
    }

    pub fn remove_attribute(self, name: &str) {
        self.remove_function_attribute(OF_FUNCTION, Attribute::numbered(name));
    }

    /// Of a call, or of the function that it names.
    pub fn call_has_attribute(self, name: &str) -> bool {
        self.attribute_of_call(OF_FUNCTION, Attribute::numbered(name)).is_some()
            || self.callee().as_function().is_some_and(|callee| callee.has_attribute(name))
    }

    /// Of a call.
    pub fn mark_call(self, name: &str) {
        self.attach_to_call(OF_FUNCTION, self.kind().context().enum_attribute(Attribute::numbered(name), 0));
    }

    /// Any global value. That also makes it local to its program or library.
    pub fn hide(self) {
        self.set_visibility(HIDDEN);
    }
}

/// A name for LLVM, which cannot hold a zero.
pub fn c_string(name: impl Into<Vec<u8>>) -> CString {
    CString::new(name).expect("a symbol has no zero")
}
