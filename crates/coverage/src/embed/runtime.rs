//! The C runtime, as a group of sections that every covered object has and the linker keeps once.
//! Its symbols are hidden, so each program and each shared library has its own.

mod compiling;

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};
use primrose_base::assembly::write_ascii;

pub use self::compiling::compile;
use super::{Target, Tuning, thumb, tuned};

macro_rules! files {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../../runtime/", $name))),*) };
}

const LINUX: &str = files!("base.h" "linux/system.h" "linux/format.h" "linux/files.c" "linux/run.c" "linux/facts.c" "linux/memory.c");
const TRACKING: &str = files!("linux/notes.c" "track.c" "frames.c" "linux/event.c" "linux/start.c");
const BARE: &str = files!(
    "base.h" "bare/interrupts.h" "bare/format.h" "states.c" "bare/memory.c" "track.c" "frames.c" "bare/event.c"
    "bare/thumb.c" "bare/dump.c"
);

/// A local symbol of the portable form.
pub const CONSTRUCTOR: &str = "primrose_construct";

/// What ordinary code calls round a hidden tail call.
pub(super) const ENTER: &str = "__primrose_enter_1";
pub(super) const LEAVE: &str = "__primrose_leave_1";

/// A tuned one, compiled, may call nothing, and may touch no vector register, nor `x15` on AArch64.
pub fn source(target: Target) -> String {
    let entry = format!("#define ENTRY {}\n", entry(target));
    match target {
        Target::Tuned(_) => ["#define TUNED 1\n", LINUX, files!("linux/packed_states.c"), TRACKING].concat(),
        Target::Portable { .. } => {
            let macros = format!(
                "#define TUNED 0\n#define _GNU_SOURCE\n#define _FILE_OFFSET_BITS 64\n\
                 #define ENTER {ENTER}\n#define LEAVE {LEAVE}\n"
            );
            [&macros, &entry, LINUX, files!("states.c"), TRACKING, files!("linux/nesting.c")].concat()
        }
        Target::Bare { memory, .. } => {
            format!("#define MEMORY {memory}\n#define GLUE {}\n{entry}{BARE}", thumb::GLUE)
        }
    }
}

/// The section that the source looks for the units in.
const UNITS_SECTION: &str = "primrose_units_3";
const ENTRY_PREFIX: &str = "__primrose_cover_";

/// What sites call, and the name of the runtime's group. It changes with what they expect, so objects of two releases
/// link, each with its own runtime.
pub fn entry(target: Target) -> &'static str {
    match target {
        Target::Tuned(Tuning { return_thunks: false, .. }) => "__primrose_cover_3",
        Target::Tuned(_) => "__primrose_cover_3_thunks",
        Target::Portable { .. } => "__primrose_cover_3_portable",
        Target::Bare { .. } => "__primrose_cover_1_bare",
    }
}

pub(super) fn units_section(target: Target) -> String {
    entry(target).replace(ENTRY_PREFIX, "primrose_units_")
}

pub(super) const FOLDER_SECTION: &str = ".rodata.primrose_folder";
/// The room for the default folder's path, with its final zero.
const FOLDER_SIZE: usize = 1024;

/// The directive that begins one of the group's sections.
fn section(name: &str, flags: &str, kind: &str, target: Target) -> String {
    format!(".section {name},\"{flags}G\",%{kind},{},comdat", entry(target))
}

/// Those of the runtime's code, its constants and its variables.
fn sections(target: Target) -> [String; 3] {
    // In `.bss` the variables could lie past arrays of any size, where tuned code would not reach them.
    let variables =
        if let Target::Tuned(_) = target { ("data", "aw", "progbits") } else { ("bss", "aw", "nobits") };
    [("text", "ax", "progbits"), ("rodata", "a", "progbits"), variables]
        .map(|(name, flags, kind)| section(&format!(".{name}.primrose_runtime"), flags, kind, target))
}

/// The parts under Linux that are not C: any tuned entries, the constructor, and the default folder.
pub(super) fn write_rest(text: &mut Vec<u8>, folder: &Path, target: Target) -> Result<()> {
    let (constructor, size) = match target {
        Target::Tuned(tuning) => {
            writeln!(text, "{}", sections(target)[0])?;
            tuned::write_entries(text, entry(target), ".Lprimrose_constructor", tuning)?;
            (".Lprimrose_constructor", 8)
        }
        Target::Portable { pointer_size } | Target::Bare { pointer_size, .. } => (CONSTRUCTOR, pointer_size),
    };
    let constructors = section(".init_array.00000", "aw", "init_array", target);
    writeln!(text, "{constructors}\n.balign {size}\n.{size}byte {constructor}")?;
    writeln!(
        text,
        "{}\n.balign 4\nprimrose_default_folder:",
        section(FOLDER_SECTION, "a", "progbits", target)
    )?;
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
