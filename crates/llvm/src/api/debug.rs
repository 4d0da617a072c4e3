//! Debug information.

use super::*;

bind!(impl Value {
    /// Of an instruction.
    pub fn location(self) -> Option<Metadata> = LLVMInstructionGetDebugLoc;
    /// Of a function.
    pub fn subprogram(self) -> Option<Metadata> = LLVMGetSubprogram;
});

bind!(impl Metadata {
    /// Of a location, as are the next two. Code that the compiler made has line 0.
    pub fn line(self) -> u32 = LLVMDILocationGetLine;
    pub fn column(self) -> u32 = LLVMDILocationGetColumn;
    pub fn scope(self) -> Metadata = LLVMDILocationGetScope;
    /// Of a subprogram.
    pub fn first_line(self) -> u32 = LLVMDISubprogramGetLine;
    /// Of a scope.
    pub fn file(self) -> Option<Metadata> = LLVMDIScopeGetFile;
    fn raw_file_name(self, length: &mut u32) -> Text = LLVMDIFileGetFilename;
    fn raw_file_folder(self, length: &mut u32) -> Text = LLVMDIFileGetDirectory;
});

bind!(impl Context {
    pub(super) fn wrap(self, metadata: Metadata) -> Value = LLVMMetadataAsValue;
});

impl Value {
    /// Of a function: whether the compiler wrote it. Only the text of its subprogram tells.
    pub fn is_artificial(self) -> bool {
        let printed = |subprogram| self.kind().context().wrap(subprogram).to_text();
        self.subprogram()
            .is_some_and(|own| bstr::ByteSlice::contains_str(&printed(own)[..], "DIFlagArtificial"))
    }
}

impl Metadata {
    pub fn file_name(self) -> &'static [u8] {
        Text::of(|length| self.raw_file_name(length))
    }

    pub fn file_folder(self) -> &'static [u8] {
        Text::of(|length| self.raw_file_folder(length))
    }
}
