//! The C runtime, as a group of sections that every covered object has and the linker keeps once.
//! Its symbols are hidden, so each program and each shared library has its own.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use primrose_base::Architecture;
use primrose_base::assembly::write_ascii;

use super::site::Target;
use super::{aarch64, x86_64};

/// Compiled, it may call nothing, and may touch no vector register, nor `x15` on AArch64.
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

pub(super) const FOLDER_SECTION: &str = ".rodata.primrose_folder";
/// The room for the default folder's path, with its final zero.
const FOLDER_SIZE: usize = 1024;

fn section(name: &str, flags: &str, kind: &str, target: Target) -> String {
    format!(".section {name},\"{flags}G\",%{kind},{},comdat", entry(target))
}

/// The directives that begin the runtime's code, its constants and its variables.
pub fn sections(target: Target) -> [String; 3] {
    // In `.bss` the variables could lie past arrays of any size.
    [("text", "ax"), ("rodata", "a"), ("data", "aw")]
        .map(|(name, flags)| section(&format!(".{name}.primrose_runtime"), flags, "progbits", target))
}

/// The compiled [`SOURCE`], with no name that a unit or another edition may have too.
pub fn with_own_names(compiled: Vec<u8>, target: Target) -> Vec<u8> {
    let own_names = [
        (".L", ".Lprimrose_runtime"),
        ("memcpy", "primrose_copy"),
        ("memset", "primrose_fill"),
        (UNITS_SECTION, &units_section(target)),
    ];
    own_names.iter().fold(compiled, |text, (name, own)| text.replace(name, own))
}

/// The parts that are not C: the entry, the constructor, and the default folder.
pub(super) fn write_rest(text: &mut Vec<u8>, folder: &Path, target: Target) -> Result<()> {
    let (body, constructor) = match target.architecture {
        Architecture::X86_64 => (x86_64::runtime_entry(target), x86_64::constructor()),
        Architecture::AArch64 => (aarch64::RUNTIME_ENTRY.to_owned(), aarch64::CONSTRUCTOR.to_owned()),
    };
    let (entry, [code, ..]) = (entry(target), sections(target));
    writeln!(text, "{code}\n.balign 4\n.globl {entry}\n.hidden {entry}\n.type {entry},%function")?;
    writeln!(text, "{entry}:\n{body}.size {entry},.-{entry}\n.Lprimrose_constructor:\n{constructor}")?;
    let constructors = section(".init_array.00000", "aw", "init_array", target);
    writeln!(text, "{constructors}\n.balign 8\n.quad .Lprimrose_constructor")?;
    writeln!(text, "{}\nprimrose_default_folder:", section(FOLDER_SECTION, "a", "progbits", target))?;
    write_ascii(text, &folder_field(folder)?);
    Ok(())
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
