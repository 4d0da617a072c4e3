//! The GNU assembler's directives for sections and symbols.

use bstr::{BString, ByteVec};
use object::elf;

use crate::objects::{Section, Symbol};

const SHF_X86_64_LARGE: u32 = 0x1000_0000;
const STO_AARCH64_VARIANT_PCS: u8 = 0x80;

const FLAGS: [(u32, char); 10] = [
    (elf::SHF_ALLOC, 'a'),
    (elf::SHF_WRITE, 'w'),
    (elf::SHF_EXECINSTR, 'x'),
    (elf::SHF_MERGE, 'M'),
    (elf::SHF_STRINGS, 'S'),
    (elf::SHF_TLS, 'T'),
    (elf::SHF_LINK_ORDER, 'o'),
    (elf::SHF_GNU_RETAIN, 'R'),
    (SHF_X86_64_LARGE, 'l'),
    (elf::SHF_EXCLUDE, 'e'),
];

fn is_plain(name: &[u8]) -> bool {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'.');
    name.first().is_some_and(is_letter) && name.iter().all(|byte| is_letter(byte) || byte.is_ascii_digit())
}

/// A name, so that nothing in it is taken for syntax.
pub fn quoted(name: &[u8]) -> BString {
    if is_plain(name) { name.into() } else { string(name) }
}

pub fn string(text: &[u8]) -> BString {
    let escaped =
        text.iter().flat_map(|&byte| matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]));
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect::<Vec<_>>().into()
}

/// Appends one line that is made of these parts.
pub fn line(text: &mut Vec<u8>, parts: &[&[u8]]) {
    parts.iter().for_each(|part| text.extend(*part));
    text.push(b'\n');
}

/// Enters a section like `section`. `described` is a label in the one that it describes.
pub fn enter(
    text: &mut Vec<u8>,
    section: &Section,
    group: Option<&[u8]>,
    described: &str,
    unique: Option<u32>,
) {
    let flags: String =
        FLAGS.iter().filter(|(flag, _)| section.has(*flag)).map(|(_, letter)| letter).collect();
    let kind = match section.kind {
        elf::SHT_PROGBITS => "progbits".into(),
        elf::SHT_NOBITS => "nobits".into(),
        kind => format!("{kind:#x}"),
    };
    let mut rest = Vec::from(format!(",\"{flags}{}\",%{kind}", if group.is_some() { "G" } else { "" }));
    if section.has(elf::SHF_MERGE) {
        rest.push_str(format!(",{}", section.entry_size));
    }
    if section.has(elf::SHF_LINK_ORDER) {
        rest.push_str(format!(",{described}"));
    }
    rest.extend(group.map(|group| [b",", &quoted(group)[..], b",comdat"].concat()).unwrap_or_default());
    rest.push_str(unique.map(|number| format!(",unique,{number}")).unwrap_or_default());
    line(text, &[b"\t.section ", &quoted(section.name), &rest]);
}

/// Gives `name` the binding, visibility and type of `symbol`.
pub fn declare(text: &mut Vec<u8>, name: &[u8], symbol: &Symbol) {
    let name = quoted(name);
    let binding = match symbol.binding {
        elf::STB_LOCAL => "",
        elf::STB_GLOBAL => ".globl",
        _ => ".weak",
    };
    let visibility = ["", ".internal", ".hidden", ".protected"][usize::from(symbol.visibility())];
    let convention = if symbol.other & STO_AARCH64_VARIANT_PCS != 0 { ".variant_pcs" } else { "" };
    for directive in [binding, visibility, convention].into_iter().filter(|directive| !directive.is_empty()) {
        line(text, &[b"\t", directive.as_bytes(), b" ", &name]);
    }
    let kind = match symbol.kind {
        _ if symbol.binding == elf::STB_GNU_UNIQUE => "gnu_unique_object",
        elf::STT_FUNC => "function",
        elf::STT_GNU_IFUNC => "gnu_indirect_function",
        elf::STT_OBJECT => "object",
        elf::STT_TLS => "tls_object",
        _ => return,
    };
    line(text, &[b"\t.type ", &name, b", %", kind.as_bytes()]);
}

/// A symbol that binds within the module, and says nothing else.
pub fn hidden(binding: u8) -> Symbol<'static> {
    Symbol { binding, other: elf::STV_HIDDEN, ..Symbol::default() }
}
