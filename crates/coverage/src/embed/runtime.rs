//! The C runtime, as a group of sections that every covered object has and the linker keeps once.
//! Its symbols are hidden, so each program and each shared library has its own.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::{Architecture, Target, aarch64, object, write_ascii, x86_64};

pub const SOURCE: &str = concat!(
    include_str!("../../runtime/system.h"),
    include_str!("../../runtime/format.h"),
    include_str!("../../runtime/files.c"),
    include_str!("../../runtime/run.c"),
    include_str!("../../runtime/facts.c"),
    include_str!("../../runtime/track.c"),
    include_str!("../../runtime/frames.c"),
    include_str!("../../runtime/event.c"),
    include_str!("../../runtime/start.c"),
);

/// The section that [`SOURCE`] looks for the units in.
const UNITS_SECTION: &str = "primrose_units_3";

/// It changes with what covered code expects, so objects of two releases link, each with its own runtime.
fn edition(target: Target) -> &'static str {
    if target.return_thunks { "3_thunks" } else { "3" }
}

/// The runtime's one global symbol, and the name of its group.
pub(super) fn entry(target: Target) -> String {
    format!("__primrose_cover_{}", edition(target))
}

pub(super) fn units_section(target: Target) -> String {
    format!("primrose_units_{}", edition(target))
}

/// The room for the default folder's path, with its final zero.
const FOLDER_SIZE: usize = 1024;

/// How to compile [`SOURCE`] to assembly. It may call nothing, and may touch no vector register.
pub fn options(target: Target) -> impl Iterator<Item = &'static str> {
    let common = "-Os -std=gnu11 -ffreestanding -nostdinc -fPIC -fno-stack-protector -mgeneral-regs-only \
                  -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-jump-tables -fno-tree-switch-conversion \
                  -fno-tree-loop-distribute-patterns -fno-section-anchors -fdata-sections -fno-ident -g0 -Wall -Wextra";
    let own = match target.architecture {
        Architecture::X86_64 => x86_64::RUNTIME_OPTIONS,
        Architecture::AArch64 => aarch64::RUNTIME_OPTIONS,
    };
    let thunks = target.return_thunks.then_some("-mfunction-return=thunk-inline");
    common.split_whitespace().chain(own.split_whitespace()).chain(thunks)
}

fn section(name: &str, flags: &str, kind: &str, target: Target) -> String {
    format!(".section {name},\"{flags}G\",%{kind},{},comdat", entry(target))
}

/// Makes the compiled [`SOURCE`] fit to follow any unit's assembly.
pub fn package(compiled: &[u8], target: Target) -> Result<Vec<u8>> {
    let section = |name, flags, kind| section(name, flags, kind, target);
    let code = section(".text.primrose_runtime", "ax", "progbits");
    let mut text = Vec::new();
    let own_names = [
        (".L", ".Lprimrose_runtime"),
        ("memcpy", "primrose_copy"),
        ("memset", "primrose_fill"),
        (UNITS_SECTION, &units_section(target)),
    ];
    let renamed = own_names.iter().fold(compiled.to_vec(), |text, (name, own)| text.replace(name, own));
    // The notes and attributes that come last are the unit's to give.
    for line in renamed.lines().take_while(|line| !line.contains_str(".note.")) {
        let mut words = line.to_str()?.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            (".file" | ".ident" | ".aeabi_subsection" | ".aeabi_attribute", _) => Ok(()),
            (".text", _) => writeln!(text, "{code}"),
            (".section", name) if name.starts_with(".text") => writeln!(text, "{code}"),
            (".section", name) if name.starts_with(".rodata") => {
                writeln!(text, "{}", section(".rodata.primrose_runtime", "a", "progbits"))
            }
            // In `.bss` it could lie past arrays of any size.
            (".section", name) if name.starts_with(".bss") => {
                writeln!(text, "{}", section(".data.primrose_runtime", "aw", "progbits"))
            }
            (".section" | ".data" | ".bss" | ".comm", _) => {
                anyhow::bail!("the compiler made the coverage runtime with `{}`", line.trim_ascii().as_bstr())
            }
            _ => writeln!(text, "{}", line.as_bstr()),
        }?;
    }
    let (body, constructor) = match target.architecture {
        Architecture::X86_64 => (x86_64::runtime_entry(target), x86_64::constructor()),
        Architecture::AArch64 => (aarch64::RUNTIME_ENTRY.to_owned(), aarch64::CONSTRUCTOR.to_owned()),
    };
    let entry = entry(target);
    writeln!(text, "{code}\n.balign 4\n.globl {entry}\n.hidden {entry}\n.type {entry},%function")?;
    writeln!(text, "{entry}:\n{body}.size {entry},.-{entry}\n.Lprimrose_constructor:\n{constructor}")?;
    writeln!(
        text,
        "{}\n.balign 8\n.quad .Lprimrose_constructor",
        section(".init_array.00000", "aw", "init_array")
    )?;
    Ok(text)
}

/// The default folder has a field of fixed size, so that an object from a compiler cache can be given another.
pub(super) fn folder_field(folder: &Path) -> Result<Vec<u8>> {
    let mut field = folder.as_os_str().as_bytes().to_vec();
    ensure!(
        field.len() < FOLDER_SIZE,
        "the path of the coverage data's folder has {FOLDER_SIZE} bytes or more; set PRIMROSE_DATA to a shorter one"
    );
    field.resize(FOLDER_SIZE, 0);
    Ok(field)
}

pub(super) fn write_folder(text: &mut Vec<u8>, folder: &Path, target: Target) -> Result<()> {
    writeln!(text, "{}\nprimrose_default_folder:", section(object::FOLDER_SECTION, "a", "progbits", target))?;
    write_ascii(text, &folder_field(folder)?);
    Ok(())
}
