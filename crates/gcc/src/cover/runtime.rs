//! The coverage runtime, as the user's GCC compiles it.

use std::ffi::OsString;

use anyhow::Result;
use bstr::ByteSlice;
use primrose_base::Architecture;
use primrose_coverage::embed::{Target, Tuning, runtime};

use crate::unit::{Unit, quoted_words};

const OPTIONS: &str = "-Os -std=gnu11 -ffreestanding -fno-stack-protector -fno-asynchronous-unwind-tables \
    -fno-unwind-tables -fno-jump-tables -fno-tree-switch-conversion -fno-tree-loop-distribute-patterns \
    -fno-section-anchors -fdata-sections -fno-ident -g0 -Wall -Wextra";

const TUNED_OPTIONS: &str = "-nostdinc -fPIC -mgeneral-regs-only";
// It is hardened for every program, since the linker keeps any one copy. A signal handler may use a global register
// variable, so the registers that those can be in are never borrowed.
const X86_64_OPTIONS: &str = "-fcf-protection=none -mharden-sls=all -masm=att -m64 -march=x86-64 \
    -fomit-frame-pointer -ffixed-rbx -ffixed-rbp -ffixed-r12 -ffixed-r13 -ffixed-r14 -ffixed-r15";
const AARCH64_OPTIONS: &str = "-march=armv8-a -mbranch-protection=pac-ret -mharden-sls=retbr \
    -mno-outline-atomics -ffixed-x15 -ffixed-x18 -ffixed-x19 -ffixed-x20 -ffixed-x21 -ffixed-x22 -ffixed-x23 \
    -ffixed-x24 -ffixed-x25 -ffixed-x26 -ffixed-x27 -ffixed-x28";

/// Those of the user's options that say what code the machine takes, or where the C library's headers are.
const SHARED: [&str; 5] = ["-m", "-ffixed-", "-fcall-", "--sysroot=", "-fcf-protection"];
const POSITION: [&str; 6] = ["-fpic", "-fPIC", "-fpie", "-fPIE", "-fno-pic", "-fno-pie"];

pub fn compiled(unit: &Unit, target: Target) -> Result<Vec<u8>> {
    let mut command = unit.driver()?;
    command.args(OPTIONS.split_whitespace());
    match target {
        Target::Tuned(tuning) => command.args(tuned_options(tuning)),
        // The larger model would give PowerPC a second table of addresses in one object.
        Target::Portable { .. } => command.args(users_options(&SHARED)).args(headers(unit)).arg("-fpic"),
        Target::Bare { .. } => {
            command.args(users_options(&[&SHARED[..], &POSITION].concat())).arg("-nostdinc");
            // Thumb's sites save no other register.
            command.args(unit.triple.starts_with("arm").then_some("-mgeneral-regs-only"))
        }
    };
    runtime::compile(command.arg("-S"), &(&unit.release, &unit.triple), target)
}

fn tuned_options(Tuning { architecture, return_thunks, .. }: Tuning) -> impl Iterator<Item = &'static str> {
    let own = match architecture {
        Architecture::X86_64 => X86_64_OPTIONS,
        Architecture::AArch64 => AARCH64_OPTIONS,
    };
    let thunks = return_thunks.then_some("-mfunction-return=thunk-inline");
    [TUNED_OPTIONS, own].into_iter().flat_map(str::split_whitespace).chain(thunks)
}

fn users_options(prefixes: &[&str]) -> Vec<OsString> {
    let words = quoted_words("COLLECT_GCC_OPTIONS").into_iter();
    let own = words.filter(|word| prefixes.iter().any(|prefix| word.starts_with_str(prefix)));
    own.map(|word| word.to_os_str_lossy().into_owned()).collect()
}

/// Under `-m32`, Debian has the kernel's headers only in the folder of the compiler's own machine.
fn headers(unit: &Unit) -> Option<String> {
    (unit.architecture == "x86").then(|| format!("-idirafter/usr/include/{}", unit.triple))
}
