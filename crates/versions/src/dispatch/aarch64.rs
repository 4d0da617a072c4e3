//! Stubs and detectors for AArch64. A detector hands the hardware capability bits that its target needs to one
//! common routine.

use super::text::Shared;
use super::{Frame, Key, environment};
use crate::target::{Architecture, FeatureSet, Probe, Target};

/// One test of a stub: the text before and after the version's symbol.
///
/// The return address waits on the stack, because a linker's veneer may change both x16 and x17.
pub fn test(label: &str, detector: &str, frame: Frame) -> (String, String) {
    let cfi = |directives| if frame.in_cfi { directives } else { "" };
    let (sign, authenticate) = frame.signing_key.map(|key| signing(key, frame.in_cfi)).unwrap_or_default();
    let saved = cfi("\t.cfi_remember_state\n\t.cfi_def_cfa_offset 16\n\t.cfi_offset 30, -16\n");
    let restored = cfi("\t.cfi_restore_state\n");
    (
        format!(
            "{label}:\n\tadrp x16, {detector}_runs\n\tldrb w16, [x16, :lo12:{detector}_runs]\n\
             \ttbz w16, 0, {label}_no\n\tb "
        ),
        format!(
            "\n{label}_no:\n\tcbnz w16, {label}_next\n{sign}\tstr x30, [sp, -16]!\n{saved}\tbl {detector}\n\
             \tldr x30, [sp], 16\n{restored}{authenticate}\tb {label}\n{label}_next:\n"
        ),
    )
}

/// The lines that sign the return address, and those that authenticate it. As hints, they need no feature of the
/// assembler or of the CPU.
fn signing(key: Key, in_cfi: bool) -> (String, String) {
    let toggle = if in_cfi { "\t.cfi_window_save\n" } else { "" };
    let (sign, authenticate) = match key {
        Key::A => ("25 // paciasp", "29 // autiasp"),
        Key::B => ("27 // pacibsp", "31 // autibsp"),
    };
    (format!("\thint {sign}\n{toggle}"), format!("\thint {authenticate}\n{toggle}"))
}

/// Sets a target's byte. It changes only x0, x1, x16, x17 and the flags.
pub fn common(baseline: FeatureSet) -> Shared {
    let body = environment::code(Architecture::AArch64, include_str!("aarch64.s"));
    let vectors = Vectors::of(baseline);
    let (save, load) = (vectors.transfer("str"), vectors.transfer("ldr"));
    let (arch, reserve) = vectors.setup();
    let body = format!("{reserve}{save}\tsub sp, sp, 320\n{body}\tadd sp, sp, 320\n{load}");
    let saved: Vec<u8> = (2..=15).chain(18..=23).collect();
    let path = ".LSELF_auxv:\n\t.asciz \"/proc/self/auxv\"\n";
    environment::routine(Architecture::AArch64, &format!("\t.arch {arch}\n{}", framed(&saved, &body)), path)
}

pub fn detector(target: &Target, common: &str) -> Shared {
    let mut words = [0; 2];
    for feature in target.tested().iter() {
        if let Probe::Hwcap([first, second]) = feature.probe() {
            words = [words[0] | first, words[1] | second];
        }
    }
    let body = format!(
        "\tadrp x0, .LSELF_data\n\tadd x0, x0, :lo12:.LSELF_data\n\
         \tadrp x1, SELF_runs\n\tadd x1, x1, :lo12:SELF_runs\n\tbl {common}\n"
    );
    let constants = format!("\t.8byte {:#x}, {:#x}\n{}", words[0], words[1], environment::table(target));
    Shared::detector(target, &framed(&[0, 1], &body), &constants)
}

/// A function with a landing pad and a frame record, which keeps an even number of `registers`. It always signs its
/// return address, since the linker may pick this copy for objects that demand that.
fn framed(registers: &[u8], body: &str) -> String {
    let size = 16 + 8 * registers.len();
    let (mut saves, mut loads) = (String::new(), String::new());
    for (pair, offset) in registers.chunks(2).zip((16..).step_by(16)) {
        let (a, b) = (pair[0], pair[1]);
        saves += &format!(
            "\tstp x{a}, x{b}, [sp, {offset}]\n\t.cfi_rel_offset {a}, {offset}\n\t.cfi_rel_offset {b}, {}\n",
            offset + 8
        );
        loads += &format!("\tldp x{a}, x{b}, [sp, {offset}]\n\t.cfi_restore {a}\n\t.cfi_restore {b}\n");
    }
    let (sign, authenticate) = signing(Key::A, true);
    format!(
        "\thint 34\n{sign}\tstp x29, x30, [sp, -{size}]!\n\t.cfi_def_cfa_offset {size}\n\
         \t.cfi_rel_offset 29, 0\n\t.cfi_rel_offset 30, 8\n{saves}\tmov x29, sp\n\t.cfi_def_cfa_register 29\n\
         {body}\tmov sp, x29\n\t.cfi_def_cfa_register 31\n{loads}\tldp x29, x30, [sp], {size}\n\
         \t.cfi_restore 29\n\t.cfi_restore 30\n\t.cfi_def_cfa_offset 0\n{authenticate}\tret\n"
    )
}

/// The vector registers that may hold a unit's arguments. The C library may change any of them, and a system
/// call clears all that only SVE can see.
#[derive(Clone, Copy)]
enum Vectors {
    None,
    Fixed,
    Scalable,
}

impl Vectors {
    fn of(baseline: FeatureSet) -> Vectors {
        match (baseline.has("sve"), baseline.has("fp")) {
            (true, _) => Vectors::Scalable,
            (false, true) => Vectors::Fixed,
            (false, false) => Vectors::None,
        }
    }

    /// What the assembler must accept, and the instructions that make room on the stack.
    fn setup(self) -> (&'static str, &'static str) {
        match self {
            Vectors::None => ("armv8-a", ""),
            Vectors::Fixed => ("armv8-a", "\tsub sp, sp, 384\n"),
            Vectors::Scalable => ("armv8-a+sve", "\taddvl sp, sp, -26\n"),
        }
    }

    /// No calling convention keeps anything in the last eight vector registers.
    fn transfer(self, instruction: &str) -> String {
        match self {
            Vectors::None => String::new(),
            Vectors::Fixed => (0..24).map(|n| format!("\t{instruction} q{n}, [sp, {}]\n", 16 * n)).collect(),
            Vectors::Scalable => {
                let predicates = (0..16).map(|n| format!("\t{instruction} p{n}, [sp, {n}, mul vl]\n"));
                predicates
                    .chain((0..24).map(|n| format!("\t{instruction} z{n}, [sp, {}, mul vl]\n", n + 2)))
                    .collect()
            }
        }
    }
}
