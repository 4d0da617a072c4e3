//! The coverage runtime, compiled by the user's GCC and made fit to follow any unit's assembly.

use std::io::{Seek, Write};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use primrose_base::cache::Entry;
use primrose_base::{Architecture, MemoryFile};
use primrose_coverage::embed::{Target, runtime};

use crate::unit::Unit;

const OPTIONS: &str = "-Os -std=gnu11 -ffreestanding -nostdinc -fPIC -fno-stack-protector -mgeneral-regs-only \
    -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-jump-tables -fno-tree-switch-conversion \
    -fno-tree-loop-distribute-patterns -fno-section-anchors -fdata-sections -fno-ident -g0 -Wall -Wextra";

// It is hardened for every program, since the linker keeps any one copy. A signal handler may use a global register
// variable, so the registers that those can be in are never borrowed.
const X86_64_OPTIONS: &str = "-fcf-protection=none -mharden-sls=all -masm=att -m64 -march=x86-64 \
    -fomit-frame-pointer -ffixed-rbx -ffixed-rbp -ffixed-r12 -ffixed-r13 -ffixed-r14 -ffixed-r15";
const AARCH64_OPTIONS: &str = "-march=armv8-a -mbranch-protection=pac-ret -mharden-sls=retbr \
    -mno-outline-atomics -ffixed-x15 -ffixed-x18 -ffixed-x19 -ffixed-x20 -ffixed-x21 -ffixed-x22 -ffixed-x23 \
    -ffixed-x24 -ffixed-x25 -ffixed-x26 -ffixed-x27 -ffixed-x28";

pub fn compiled(unit: &Unit, target: Target) -> Result<Vec<u8>> {
    let own = match target.architecture {
        Architecture::X86_64 => X86_64_OPTIONS,
        Architecture::AArch64 => AARCH64_OPTIONS,
    };
    let mut command = unit.driver()?;
    command.args(OPTIONS.split_whitespace()).args(own.split_whitespace());
    command.args(target.return_thunks.then_some("-mfunction-return=thunk-inline"));
    // Tests hold the runtime to its warnings; a user's newer compiler must not fail on new ones.
    command.args(cfg!(debug_assertions).then_some("-Werror"));
    let inputs = (runtime::SOURCE, format!("{command:?}"), target, unit.compiler_version);
    let compiled = Entry::new("runtimes", &inputs, "cover.s")?.read_or_build(|_| {
        let mut source = MemoryFile::new()?;
        source.file.write_all(runtime::SOURCE.as_bytes())?;
        source.file.rewind()?;
        MemoryFile::output_of(command.args(["-S", "-x", "c"]).arg(source.path()))
            .context("cannot compile the coverage runtime")
    })?;
    in_own_sections(&runtime::with_own_names(compiled, target), target)
}

fn in_own_sections(compiled: &[u8], target: Target) -> Result<Vec<u8>> {
    let ([code, constants, variables], mut text) = (runtime::sections(target), Vec::new());
    // The notes and attributes that come last are the unit's to give.
    for line in compiled.to_str()?.lines().take_while(|line| !line.contains(".note.")) {
        let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        let line = match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            (".file" | ".ident" | ".aeabi_subsection" | ".aeabi_attribute", _) => continue,
            (".text", _) => &code,
            (".section", name) if name.starts_with(".text") => &code,
            (".section", name) if name.starts_with(".rodata") => &constants,
            (".section", name) if name.starts_with(".bss") => &variables,
            (".section" | ".data" | ".bss" | ".comm", _) => {
                bail!("the compiler made the coverage runtime with `{}`", line.trim_ascii())
            }
            _ => line,
        };
        writeln!(text, "{line}")?;
    }
    Ok(text)
}
