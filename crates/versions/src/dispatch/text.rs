//! Routines that every object of a module carries, and of which the linker keeps one copy.

use xxhash_rust::xxh3::xxh3_64;

use crate::target::Target;

/// What a target's byte holds once it is known. It starts as 0.
pub const RUNS: i8 = 1;
pub const DOES_NOT_RUN: i8 = -2;

#[derive(Debug)]
pub struct Shared {
    pub symbol: String,
    pub text: String,
}

impl Shared {
    /// A function with its constants. Both call it `SELF`, and the constants start at `.LSELF_data`.
    pub fn routine(stem: &str, code: &str, constants: &str, more: &str) -> Shared {
        let text = format!(
            "\t.pushsection .text.unlikely.SELF,\"axG\",%progbits,SELF,comdat\n\
             \t.p2align 2\n\t.weak SELF\n\t.hidden SELF\n\t.type SELF, %function\n\
             SELF:\n\t.cfi_startproc\n{code}\t.cfi_endproc\n\t.size SELF, .-SELF\n\t.popsection\n\
             \t.pushsection .rodata.SELF,\"aG\",%progbits,SELF,comdat\n\
             \t.p2align 3\n.LSELF_data:\n{constants}\t.popsection\n{more}"
        );
        let symbol = format!("__primrose_{stem}_{:016x}", xxh3_64(text.as_bytes()));
        Shared { text: text.replace("SELF", &symbol), symbol }
    }

    /// A routine that sets the byte `SELF_runs`, and that also runs as one of the module's first constructors. The byte
    /// after that one is set once the choice has been shown.
    ///
    /// The constructor reads the environment before the program can change it, or forbid system calls. The
    /// byte is not in `.bss`, which may be out of reach in the large code model.
    pub fn detector(target: &Target, code: &str, constants: &str) -> Shared {
        let stem = format!("detect{}", target.suffix().replace('.', "_"));
        let more = "\t.pushsection .data.SELF,\"awG\",%progbits,SELF,comdat\n\
             \t.weak SELF_runs\n\t.hidden SELF_runs\n\t.type SELF_runs, %object\n\t.size SELF_runs, 2\n\
             SELF_runs:\n\t.byte 0, 0\n\t.popsection\n\
             \t.pushsection .init_array.00000,\"awG\",%init_array,SELF,comdat\n\
             \t.p2align 3\n\t.8byte SELF\n\t.popsection\n";
        Shared::routine(&stem, code, constants, more)
    }
}

/// The lines of an assembly file, without those that are only comments.
pub fn code_of(file: &str) -> String {
    file.lines().filter(|line| !line.trim_start().starts_with("/*")).flat_map(|line| [line, "\n"]).collect()
}
