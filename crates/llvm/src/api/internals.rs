//! The few operations that only LLVM's C++ interface has. Their arguments are all words, so no layout is assumed.

use std::os::fd::AsRawFd;

use anyhow::Result;
use primrose_base::MemoryFile;

use super::*;

/// Room for a `raw_fd_ostream`, many times over.
type Stream = [u64; 128];

bind!(impl Value {
    pub(super) fn delete_alias(self) = _ZN4llvm11GlobalAlias15eraseFromParentEv;
    /// The C function can only add flags.
    pub(super) fn replace_freedoms(self, bits: u32) = _ZN4llvm11Instruction17copyFastMathFlagsENS_13FastMathFlagsE;
});

bind!(impl Pointer {
    pub(super) fn delete_list(self) = _ZN4llvm11NamedMDNode15eraseFromParentEv;
});

bind!(impl Module {
    fn open(_, stream: &mut Stream, descriptor: i32, closes: bool, unbuffered: bool, kind: u32)
        = _ZN4llvm14raw_fd_ostreamC1EibbNS_11raw_ostream11OStreamKindE;
    fn close(_, stream: &mut Stream) = _ZN4llvm14raw_fd_ostreamD1Ev;
    fn write_in_order(self, stream: &mut Stream, keeps_order: bool, index: usize, hashes: bool, hash: usize)
        = _ZN4llvm18WriteBitcodeToFileERKNS_6ModuleERNS_11raw_ostreamEbPKNS_18ModuleSummaryIndexEbPSt5arrayIjLm5EE;
});

impl Module {
    /// With the order of each value's uses, which code generation follows.
    pub fn to_exact_bitcode(self) -> Result<Bitcode> {
        // An LLVM that was built with libc++ has another name for it.
        if !has(
            "_ZN4llvm18WriteBitcodeToFileERKNS_6ModuleERNS_11raw_ostreamEbPKNS_18ModuleSummaryIndexEbPSt5arrayIjLm5EE",
        ) {
            return self.to_bitcode();
        }
        let (file, mut stream) = (MemoryFile::new()?, [0; 128]);
        Self::open(&mut stream, file.file.as_raw_fd(), false, false, 0);
        self.write_in_order(&mut stream, true, 0, false, 0);
        Self::close(&mut stream);
        Ok(Bitcode(file))
    }
}
