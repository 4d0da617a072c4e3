//! What a section is for, which says how the builds' copies of it are merged.

use object::elf;

use crate::objects::{Objects, Section, SectionId, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Code,
    Constant,
    /// Strings or constants whose duplicates the linker removes.
    Literals,
    Variable,
    /// Something that the program finds by its section's name, or code that is not made of functions.
    Opaque,
    /// A list of constructors or destructors.
    Calls,
    /// Unwind entries.
    Frames,
    /// A table of places in the code, such as the sites of probes.
    Sites,
    /// What describes the code and takes no memory, such as debugging information.
    Description,
    /// What is said of the file as a whole. The default's holds, since the file must load on every CPU.
    Properties,
    /// Our own detectors, which hand-written versions bring.
    Runtime,
    /// The object's own structure, and tables that the assembler makes anew.
    Structure,
}

const DATA: [&str; 7] = [".data", ".bss", ".tdata", ".tbss", ".ldata", ".lbss", ".noinit"];
const CONSTANTS: [&str; 5] = [".rodata", ".lrodata", ".data.rel.ro", ".ldata.rel.ro", ".gcc_except_table"];
const CALLS: [&str; 5] = [".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors"];

fn is_among(section: &Section, stems: &[&str]) -> bool {
    let rests = stems.iter().filter_map(|stem| section.name.strip_prefix(stem.as_bytes()));
    rests.into_iter().any(|rest| matches!(rest, [] | [b'.', ..]))
}

/// The compiler moves the unlikely code of `f` to `f.cold`.
pub fn is_cold_part(symbol: &Symbol) -> bool {
    let mut suffixes = symbol.name.split(|&byte| byte == b'.').skip(1);
    symbol.is_local() && suffixes.any(|suffix| suffix == b"cold")
}

/// Whether it refers to a place inside a function, and so means nothing without that very code.
pub fn points_into_code(objects: &Objects, section: &Section) -> bool {
    section.relocations.iter().map(|relocation| &objects.symbols[relocation.symbol]).any(|symbol| {
        !symbol.is_named() && symbol.section.is_some_and(|own| objects.sections[own].has(elf::SHF_EXECINSTR))
    })
}

impl Role {
    pub fn of(objects: &Objects, id: SectionId) -> Self {
        let section = &objects.sections[id];
        match section.kind {
            elf::SHT_NULL
            | elf::SHT_SYMTAB
            | elf::SHT_SYMTAB_SHNDX
            | elf::SHT_STRTAB
            | elf::SHT_RELA
            | elf::SHT_GROUP => Self::Structure,
            _ if section.name == b".sframe" => Self::Structure,
            _ if section.group.is_some_and(|group| group.starts_with(b"__primrose_")) => Self::Runtime,
            _ if section.name == b".eh_frame" => Self::Frames,
            elf::SHT_NOTE if section.relocations.is_empty() => Self::Properties,
            _ if !section.has(elf::SHF_ALLOC) => {
                let describes = section.name.starts_with(b".debug") || !section.relocations.is_empty();
                if describes { Self::Description } else { Self::Properties }
            }
            _ if section.has(elf::SHF_EXECINSTR) => {
                let has_functions = objects.symbols_in(id).all(|own| own.is_local() || own.is_function());
                if has_functions { Self::Code } else { Self::Opaque }
            }
            _ if section.has(elf::SHF_MERGE) && objects.symbols_in(id).all(Symbol::is_local) => {
                Self::Literals
            }
            _ if is_among(section, &CONSTANTS) => Self::Constant,
            _ if is_among(section, &DATA) => Self::Variable,
            _ if is_among(section, &CALLS) && section.symbols.is_empty() && section.group.is_none() => {
                Self::Calls
            }
            _ if points_into_code(objects, section) => Self::Sites,
            _ => Self::Opaque,
        }
    }
}
