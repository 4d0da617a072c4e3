//! The IR's text, and assembly text.

use std::ffi::CStr;
use std::sync::Once;

use anyhow::{Context as _, Result, ensure};
use bstr::BString;
use primrose_base::Architecture;

use super::*;

bind!(impl Buffer {
    fn copy_of(_, bytes: &[u8], length: usize, name: &CStr) -> Buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy;
    fn start(self) -> Text = LLVMGetBufferStart;
    fn length(self) -> usize = LLVMGetBufferSize;
});

bind!(impl Context {
    fn parse_ir(self, buffer: Buffer, module: &mut Option<Module>, message: &mut Option<Pointer>) -> bool = LLVMParseIRInContext;
});

bind!(impl Module {
    fn print(self) -> Option<Pointer> = LLVMPrintModuleToString;
    pub(super) fn empty(_, name: &CStr, context: Context) -> Module = LLVMModuleCreateWithNameInContext;
    pub(super) fn set_triple(self, triple: &CStr) = LLVMSetTarget;
});

bind!(impl Value {
    fn print(self) -> Option<Pointer> = LLVMPrintValueToString;
});

bind!(impl Pointer {
    fn dispose_message(self) = LLVMDisposeMessage;
    fn set_options(_, count: i32, words: &[*const c_char], overview: &CStr) = LLVMParseCommandLineOptions;
    fn find_target(_, triple: &CStr, target: &mut Option<Pointer>, message: &mut Option<Pointer>) -> bool = LLVMGetTargetFromTriple;
    fn machine(self, triple: &CStr, cpu: &CStr, features: &CStr, level: u32, relocation: u32, model: u32) -> Pointer = LLVMCreateTargetMachine;
    fn emit(self, module: Module, kind: u32, message: &mut Option<Pointer>, output: &mut Option<Buffer>) -> bool = LLVMTargetMachineEmitToMemoryBuffer;
});

impl Pointer {
    pub(super) fn take_message(message: Option<Self>) -> BString {
        let Some(message) = message else { return BString::default() };
        let text = <&CStr>::from_c(message.0.as_ptr().cast()).to_bytes().into();
        message.dispose_message();
        text
    }
}

impl Context {
    /// Bitcode, or the IR's text.
    pub fn read(self, bytes: &[u8]) -> Result<Module> {
        let (mut module, mut message) = (None, None);
        self.parse_ir(Buffer::copy_of(bytes, bytes.len(), c"unit"), &mut module, &mut message);
        module.with_context(|| format!("LLVM cannot read the IR: {}", Pointer::take_message(message)))
    }
}

impl Module {
    pub fn to_text(self) -> BString {
        Pointer::take_message(self.print())
    }

    /// Gives each instruction a line of its own. It must have no debug information.
    pub fn number_instructions(self) -> Result<()> {
        static OPTIONS: Once = Once::new();
        let words = [c"primrose", c"-debugify-level=locations"].map(CStr::as_ptr);
        OPTIONS.call_once(|| Pointer::set_options(2, &words, c""));
        // The pass skips a function that the linker may replace.
        let shared =
            self.definitions().into_iter().filter(|function| !function.linkage().is_private_to_module());
        let linkages: Vec<_> = shared.map(|function| (function, function.linkage())).collect();
        linkages.iter().for_each(|(function, _)| function.set_linkage(Linkage::EXTERNAL));
        self.run_passes(c"debugify")?;
        linkages.into_iter().for_each(|(function, linkage)| function.set_linkage(linkage));
        Ok(())
    }
}

impl Value {
    pub fn to_text(self) -> BString {
        Pointer::take_message(self.print())
    }
}

/// An ELF object. The text must be right, since LLVM ends the process otherwise.
pub fn assemble(architecture: Architecture, text: &[u8]) -> Result<&'static [u8]> {
    const OBJECT: u32 = 1;
    let (name, triple) = match architecture {
        Architecture::X86_64 => ("X86", c"x86_64-linux-gnu"),
        Architecture::AArch64 => ("AArch64", c"aarch64-linux-gnu"),
    };
    for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
        // SAFETY: each takes nothing, and gives nothing.
        let initialise = unsafe { find::<extern "C" fn()>(&format!("LLVMInitialize{name}{part}")) };
        initialise.with_context(|| format!("this LLVM has no back end for {architecture}"))?();
    }
    let (mut target, mut message, mut output) = (None, None, None);
    Pointer::find_target(triple, &mut target, &mut message);
    let machine = target.context("LLVM lacks the target")?.machine(triple, c"", c"", 0, 0, 0);
    let module = Module::empty(c"", Context::new());
    module.set_triple(triple);
    module.append_assembly(text);
    ensure!(!machine.emit(module, OBJECT, &mut message, &mut output), "{}", Pointer::take_message(message));
    let output = output.context("LLVM gave no object")?;
    Ok(Text::of(|length| {
        *length = output.length();
        output.start()
    }))
}
