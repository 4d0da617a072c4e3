//! The runtime, compiled by the user's compiler and made fit to go into any unit's assembly.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use primrose_base::MemoryFile;
use primrose_base::cache::Entry;

use super::{Target, UNITS_SECTION, section, sections, source, units_section};

/// `command` makes assembly of a C file. The result is kept for as long as that and `compiler` stay the same.
pub fn compile(command: &mut Command, compiler: &impl Hash, target: Target) -> Result<Vec<u8>> {
    // Tests hold the runtime to its warnings; a user's newer compiler must not fail on new ones.
    command.args(cfg!(debug_assertions).then_some("-Werror"));
    let source = source(target);
    let inputs = (&source, format!("{command:?}"), compiler);
    let compiled = Entry::new("runtimes", &inputs, "cover.s")?.read_or_build(|_| {
        let mut file = MemoryFile::new()?;
        file.file.write_all(source.as_bytes())?;
        file.file.rewind()?;
        MemoryFile::output_of(command.args(["-x", "c"]).arg(file.path()))
            .context("cannot compile the coverage runtime")
    })?;
    in_own_sections(&with_own_names(compiled, target), target)
}

/// The compiled [`source`], with no name that a unit or another edition may have too.
fn with_own_names(compiled: Vec<u8>, target: Target) -> Vec<u8> {
    let own_names = [
        (".L", ".Lprimrose_runtime"),
        ("$L", "$Lprimrose_runtime"),
        ("memcpy", "primrose_copy"),
        ("memset", "primrose_fill"),
        (UNITS_SECTION, &units_section(target)),
    ];
    let text = own_names.iter().fold(compiled, |text, (name, own)| text.replace(name, own));
    // Such as the routine that gets the program counter on x86.
    let labels = text.lines().filter_map(|line| line.strip_suffix(b":"));
    let helpers = labels.filter(|label| label.starts_with(b"_") && !label.contains_str("primrose"));
    helpers.fold(text.clone(), |text, name| text.replace(name, [b"primrose", name].concat()))
}

fn in_own_sections(compiled: &[u8], target: Target) -> Result<Vec<u8>> {
    let ([code, constants, variables], mut text) = (sections(target), Vec::new());
    // A target's own, such as those for small data. Only the first directive need have their flags.
    let mut others = HashMap::new();
    // Notes and attributes are the unit's to give.
    let mut is_note = false;
    for line in compiled.to_str()?.lines() {
        let mut words = line.split([' ', '\t', ',', '"']).filter(|word| !word.is_empty());
        let opened = match words.next().unwrap_or_default() {
            ".file" | ".ident" | ".aeabi_subsection" => continue,
            directive if directive.starts_with('.') && directive.ends_with("attribute") => continue,
            name @ (".text" | ".data" | ".bss") => Some(name),
            ".section" => words.next(),
            _ => None,
        };
        is_note = opened.map_or(is_note, |name| name.starts_with(".note."));
        let line = match opened {
            _ if is_note => continue,
            None => line,
            Some(name) if name.starts_with(".text") => &code,
            Some(name) if name.starts_with(".rodata") => &constants,
            Some(name) if name.starts_with(".bss") => &variables,
            Some(name) => others.entry(name).or_insert_with(|| {
                let (flags, kind) = (words.next().unwrap_or("aw"), words.next().unwrap_or("%progbits"));
                section(name, &flags.replace(['M', 'S'], ""), &kind[1..], target)
            }),
        };
        writeln!(text, "{line}")?;
    }
    Ok(text)
}
