//! The sections and symbols of every build, in one arena.

use anyhow::{Context, Result, bail};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use object::read::elf::{FileHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};
use primrose_base::Architecture;
use rustc_hash::FxHashSet;

use crate::Build;

/// The default build's number. The others follow it.
pub const DEFAULT: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SectionId(u32);
entity_impl!(SectionId, "section");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

#[derive(Default)]
pub struct Section<'data> {
    pub build: usize,
    pub name: &'data [u8],
    pub kind: u32,
    pub flags: u64,
    pub alignment: u64,
    pub entry_size: u64,
    pub size: u64,
    /// Empty if it is zeroed at load time.
    pub bytes: &'data [u8],
    /// By offset.
    pub relocations: Vec<Relocation>,
    /// The signature of its comdat group.
    pub group: Option<&'data [u8]>,
    /// The section that it describes, under `SHF_LINK_ORDER`.
    pub describes: Option<SectionId>,
    /// Its functions, objects and global labels.
    pub symbols: Vec<SymbolId>,
    /// On AArch64, the offsets where instructions start (true) and where data does.
    pub mapping: Vec<(u64, bool)>,
    /// It stands for one common symbol.
    pub is_common: bool,
}

impl Section<'_> {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: SymbolId,
    pub addend: i64,
}

#[derive(Clone, Copy, Default)]
pub struct Symbol<'data> {
    pub build: usize,
    pub name: &'data [u8],
    pub section: Option<SectionId>,
    pub is_absolute: bool,
    pub value: u64,
    pub size: u64,
    pub kind: u8,
    pub binding: u8,
    /// Its visibility, and the architecture's own bits.
    pub other: u8,
}

impl Symbol<'_> {
    pub fn is_local(&self) -> bool {
        self.binding == elf::STB_LOCAL
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, elf::STT_FUNC | elf::STT_GNU_IFUNC)
    }

    pub fn visibility(&self) -> u8 {
        self.other & 3
    }

    pub fn is_exported(&self) -> bool {
        !self.is_local() && matches!(self.visibility(), elf::STV_DEFAULT | elf::STV_PROTECTED)
    }

    /// False for what only marks a place: a section's own symbol, or a local label.
    pub fn is_named(&self) -> bool {
        !self.is_local() || self.is_function() || matches!(self.kind, elf::STT_OBJECT | elf::STT_TLS)
    }
}

pub struct Objects<'data> {
    pub architecture: Architecture,
    pub builds: usize,
    pub sections: PrimaryMap<SectionId, Section<'data>>,
    pub symbols: PrimaryMap<SymbolId, Symbol<'data>>,
}

impl<'data> Objects<'data> {
    pub fn read(builds: &'data [Build]) -> Result<Self> {
        let header = elf::FileHeader64::<LE>::parse(&builds[DEFAULT].object[..])?;
        let architecture = match header.e_machine(LE) {
            elf::EM_X86_64 => Architecture::X86_64,
            elf::EM_AARCH64 => Architecture::AArch64,
            _ => bail!("whole builds are for x86-64 and AArch64"),
        };
        let (sections, symbols) = (PrimaryMap::new(), PrimaryMap::new());
        let mut objects = Self { architecture, builds: builds.len(), sections, symbols };
        for (number, build) in builds.iter().enumerate() {
            objects.add(number, build).context("cannot read the object of a build")?;
        }
        Ok(objects)
    }

    fn add(&mut self, build: usize, Build { object, local_functions, .. }: &'data Build) -> Result<()> {
        let data = &object[..];
        let table = elf::FileHeader64::<LE>::parse(data)?.sections(LE, data)?;
        let symbols = table.symbols(LE, data, elf::SHT_SYMTAB)?;
        let (first_section, first_symbol) = (self.sections.len(), self.symbols.len());
        let section_id = |index: usize| SectionId::new(first_section + index);
        let symbol_id = |index: u32| SymbolId::new(first_symbol + index as usize);
        for header in table.iter() {
            let mut section = Section {
                build,
                name: table.section_name(LE, header).unwrap_or_default(),
                kind: header.sh_type(LE),
                flags: header.sh_flags(LE),
                alignment: header.sh_addralign(LE).max(1),
                entry_size: header.sh_entsize(LE),
                size: header.sh_size(LE),
                bytes: header.data(LE, data).unwrap_or_default(),
                ..Section::default()
            };
            section.describes =
                section.has(elf::SHF_LINK_ORDER).then(|| section_id(header.sh_link(LE) as usize));
            self.sections.push(section);
        }
        let locals: FxHashSet<&[u8]> = local_functions.iter().map(|name| &name[..]).collect();
        for (index, raw) in symbols.iter().enumerate() {
            let name = symbols.symbol_name(LE, raw)?;
            let mut symbol = Symbol {
                build,
                name,
                section: symbols.symbol_section(LE, raw, SymbolIndex(index))?.map(|own| section_id(own.0)),
                is_absolute: index == 0 || raw.st_shndx(LE) == elf::SHN_ABS,
                value: raw.st_value(LE),
                size: raw.st_size(LE),
                kind: raw.st_type(),
                binding: raw.st_bind(),
                other: raw.st_other(),
            };
            if symbol.section.is_some() && locals.contains(name) {
                symbol.binding = elf::STB_LOCAL;
            }
            if symbol.section.is_none() && !symbol.is_absolute && raw.st_shndx(LE) != elf::SHN_UNDEF {
                symbol.section = Some(self.sections.push(common_section(&symbol)));
                symbol.value = 0;
            }
            self.add_symbol(symbol);
        }
        for header in table.iter() {
            if let Some((entries, _)) = header.rela(LE, data)? {
                let relocation = |entry: &elf::Rela64<LE>| Relocation {
                    offset: entry.r_offset(LE),
                    kind: entry.r_type(LE, false),
                    symbol: symbol_id(entry.r_sym(LE, false)),
                    addend: entry.r_addend(LE),
                };
                let own = &mut self.sections[section_id(header.sh_info(LE) as usize)].relocations;
                own.extend(entries.iter().map(relocation));
                own.sort_by_key(|relocation| relocation.offset);
            } else if let Some((_, members)) = header.group(LE, data)? {
                let signature = &self.symbols[symbol_id(header.sh_info(LE))];
                let section = signature.section.filter(|_| signature.kind == elf::STT_SECTION);
                let name = section.map_or(signature.name, |section| self.sections[section].name);
                for member in members {
                    self.sections[section_id(member.get(LE) as usize)].group = Some(name);
                }
            }
        }
        Ok(())
    }

    fn add_symbol(&mut self, symbol: Symbol<'data>) {
        let id = self.symbols.push(symbol);
        let Some(section) = symbol.section.map(|section| &mut self.sections[section]) else { return };
        match symbol.name {
            b"$x" | b"$d" if self.architecture == Architecture::AArch64 => {
                section.mapping.push((symbol.value, symbol.name == b"$x"))
            }
            _ if symbol.is_named() => section.symbols.push(id),
            _ => {}
        }
    }

    pub fn symbols_in(&self, section: SectionId) -> impl Iterator<Item = &Symbol<'data>> + Clone {
        self.sections[section].symbols.iter().map(|&symbol| &self.symbols[symbol])
    }
}

fn common_section<'data>(symbol: &Symbol) -> Section<'data> {
    Section {
        build: symbol.build,
        name: b".bss",
        kind: elf::SHT_NOBITS,
        flags: (elf::SHF_ALLOC | elf::SHF_WRITE).into(),
        alignment: symbol.value,
        size: symbol.size,
        is_common: true,
        ..Section::default()
    }
}
