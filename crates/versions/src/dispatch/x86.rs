//! Stubs and detectors for x86-64. A detector is straight-line code that asks CPUID for just what one target
//! needs, and XCR0 for the registers that the system saves.

use std::collections::BTreeMap;

use super::environment;
use super::text::Shared;
use crate::target::{Architecture, CpuidWord, FeatureSet, Model, Probe, Target};

// As bytes, since an assembler that is held to an old CPU with `-march` refuses them by name.
const ENDBR64: &str = "\t.byte 0xf3, 0x0f, 0x1e, 0xfa # endbr64\n";
const XGETBV: &str = "\t.byte 0x0f, 0x01, 0xd0 # xgetbv\n";

const TEST_SIZE: usize = 22;
const CACHE_LINE: usize = 64;

/// A stub fills whole cache lines, so the code after it lies in its lines as in the plain build. A tight loop's
/// speed can move by a quarter with that.
pub fn stub_size(tests: usize) -> usize {
    (tests * TEST_SIZE).next_multiple_of(CACHE_LINE)
}

/// One test of a stub: the text before and after the version's symbol. The last test of a stub is given the address
/// where the stub `ends`, and pads up to it where nothing runs.
pub fn test(label: &str, detector: &str, intel_syntax: bool, ends: Option<String>) -> (String, String) {
    let padding = ends.map(|end| format!("\t.org {end}, 0xcc\n")).unwrap_or_default();
    let compare = if intel_syntax {
        format!("cmp BYTE PTR {detector}_runs[rip], 0")
    } else {
        format!("cmpb $0, {detector}_runs(%rip)")
    };
    (
        format!("{label}:\n\t{compare}\n\tjg "),
        format!("\n\tjl {label}_next\n\tcall {detector}\n\tjmp {label}\n{padding}{label}_next:\n"),
    )
}

/// Reads the environment, and sets a target's byte. It changes only the registers that a detector saves.
pub fn common() -> Shared {
    let saved = ["rbp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];
    let body = environment::code(Architecture::X86_64, include_str!("x86.s"));
    environment::routine(Architecture::X86_64, &saving(&saved, &body), "")
}

pub fn detector(target: &Target, common: &str) -> Shared {
    let model = target.model();
    let mut needs = Needs::default();
    let features = (target.tested() - FeatureSet::baseline(Architecture::X86_64)).iter();
    features.chain(model.and_then(Model::with)).for_each(|feature| needs.add(feature.probe()));
    let body = format!(
        "{}{}\txorl %eax, %eax\n\tjmp .LSELF_choose\n.LSELF_no:\n\tmovl $1, %eax\n.LSELF_choose:\n\
         \tleaq .LSELF_data(%rip), %rdi\n\tleaq SELF_runs(%rip), %rsi\n\tcall {common}\n",
        model.map(model_check).unwrap_or_default(),
        needs.check(),
    );
    let code = format!("{ENDBR64}{}", saving(&["rax", "rbx", "rcx", "rdx", "rsi", "rdi"], &body));
    Shared::detector(target, &code, &environment::table(target))
}

fn saving(registers: &[&str], body: &str) -> String {
    let push = |name| format!("\tpushq %{name}\n\t.cfi_adjust_cfa_offset 8\n\t.cfi_rel_offset %{name}, 0\n");
    let pop = |name| format!("\tpopq %{name}\n\t.cfi_adjust_cfa_offset -8\n\t.cfi_restore %{name}\n");
    let (pushes, pops): (String, String) =
        (registers.iter().map(push).collect(), registers.iter().rev().map(pop).collect());
    format!("{pushes}{body}{pops}\tret\n")
}

fn cpuid(leaf: u32, subleaf: u32) -> String {
    format!("\tmovl ${leaf:#x}, %eax\n\tmovl ${subleaf}, %ecx\n\tcpuid\n")
}

const AVX10_LEAF: u32 = 0x24;
const EXTENDED_LEAVES: u32 = 0x8000_0000;

#[derive(Default)]
struct Needs {
    bits: BTreeMap<CpuidWord, u32>,
    state: u32,
    avx10: u8,
}

impl Needs {
    fn add(&mut self, probe: Probe) {
        match probe {
            Probe::Cpuid { word, bit, state } => {
                self.require(word, bit);
                self.state |= state;
                if state != 0 {
                    // XGETBV faults unless the system has turned it on.
                    self.require(CpuidWord { leaf: 1, subleaf: 0, register: "ecx" }, 27);
                }
            }
            Probe::Avx10(version) => {
                self.require(CpuidWord { leaf: 7, subleaf: 1, register: "edx" }, 19);
                self.avx10 = self.avx10.max(version);
            }
            Probe::Hwcap(_) => unreachable!("a target has features of one architecture"),
        }
    }

    fn require(&mut self, word: CpuidWord, bit: u8) {
        *self.bits.entry(word).or_default() |= 1 << bit;
    }

    fn check(&self) -> String {
        let mut code = String::new();
        // A CPU answers a leaf beyond its last with another leaf's bits. Every x86-64 has the first of each range.
        let leaves = self.bits.keys().map(|word| word.leaf).chain((self.avx10 > 0).then_some(AVX10_LEAF));
        for range in [0, EXTENDED_LEAVES] {
            let last = leaves.clone().filter(|leaf| leaf & EXTENDED_LEAVES == range).max();
            if let Some(last) = last.filter(|&last| last > range + 1) {
                code += &format!("{}\tcmpl ${last:#x}, %eax\n\tjb .LSELF_no\n", cpuid(range, 0));
            }
        }
        let mut asked = None;
        for (&CpuidWord { leaf, subleaf, register }, mask) in &self.bits {
            if asked.replace((leaf, subleaf)) != Some((leaf, subleaf)) {
                code += &cpuid(leaf, subleaf);
            }
            code += &all_set(register, *mask);
        }
        if self.state != 0 {
            code += &format!("\txorl %ecx, %ecx\n{XGETBV}{}", all_set("eax", self.state));
        }
        if self.avx10 > 0 {
            code += &format!("{}\tcmpb ${}, %bl\n\tjb .LSELF_no\n", cpuid(AVX10_LEAF, 0), self.avx10);
        }
        code
    }
}

fn all_set(register: &str, mask: u32) -> String {
    format!("\tnotl %{register}\n\ttestl ${mask:#x}, %{register}\n\tjnz .LSELF_no\n")
}

/// Turns CPUID's signature in eax into `family << 8 | model` in edx, with the extended fields added in.
const SIGNATURE: &str = "\tmovl %eax, %edx\n\tandl $0xf00, %edx\n\tcmpl $0xf00, %edx\n\tjne .LSELF_family\n\
    \tmovl %eax, %ecx\n\tshrl $12, %ecx\n\tandl $0xff00, %ecx\n\taddl %ecx, %edx\n\
    .LSELF_family:\n\tmovb %al, %dl\n\tshrb $4, %dl\n\tshrl $12, %eax\n\tandl $0xf0, %eax\n\torl %eax, %edx\n";

fn model_check(model: &Model) -> String {
    let mut code = cpuid(0, 0);
    for vendor in model.vendors {
        let letters = vendor.bytes().rev().fold(0, |word, letter| word << 8 | u32::from(letter));
        code += &format!("\tcmpl ${letters:#x}, %ebx\n\tje .LSELF_vendor\n");
    }
    code += &format!("\tjmp .LSELF_no\n.LSELF_vendor:\n{}{SIGNATURE}", cpuid(1, 0));
    for range in model.signatures {
        let (start, span) = (range.start(), range.end() - range.start());
        code += &format!("\tleal -{start:#x}(%rdx), %eax\n\tcmpl ${span:#x}, %eax\n\tjbe .LSELF_model\n");
    }
    code += "\tjmp .LSELF_no\n.LSELF_model:\n";
    if let Some(Probe::Cpuid { word, bit, .. }) = model.without().map(|feature| feature.probe()) {
        code +=
            &format!("{}\tbtl ${bit}, %{}\n\tjc .LSELF_no\n", cpuid(word.leaf, word.subleaf), word.register);
    }
    code
}
