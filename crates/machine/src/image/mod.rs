//! An ELF file as one address space.
//!
//! The sections of a relocatable object are laid out one after another, as a linker would, so that the rest of the
//! crate treats objects and programs alike. Every number in the file is untrusted.

pub(crate) mod builder;
pub(crate) mod unwind;

use std::cell::OnceCell;
use std::ops::Range;

use object::read::elf::{Crel, FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};
use primrose_base::Architecture;
use rustc_hash::FxHashMap;

use self::unwind::Frame;

/// Where an object's first section is placed: not at zero, so that no address looks like a null pointer.
const OBJECT_BASE: u64 = 0x1_0000;
/// The gap after each section of an object, so that the end of one is never the start of another.
const SECTION_GAP: u64 = 64;
/// Addresses stay below this, so that adding a size or an offset to one cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 62;

const LLVM_BITCODE: &[u8] = b"BC\xc0\xde";
/// Android's packed relocations, without addends and with them.
const ANDROID_RELOCATIONS: [u32; 2] = [0x6000_0001, 0x6000_0002];

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("it is not an ELF object, archive, library or program")]
    Foreign,
    #[error("it is not 64-bit little-endian code for x86-64 or AArch64")]
    OtherArchitecture,
    #[error("it is truncated or damaged ({0})")]
    Damaged(String),
    #[error("its relocations are in a form that primrose cannot read (section type {0:#x})")]
    Relocations(u32),
    #[error("it holds no machine code until it is linked with -flto; audit the linked file")]
    LinkTimeCode,
    #[error("it holds only the debugging information of another file; audit that one")]
    DebugInformation,
}

impl From<object::Error> for FileError {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// What a reference means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    At(u64),
    /// Whatever the linker will choose for a symbol that is undefined here, or that it may replace.
    Named {
        symbol: u32,
        offset: i64,
    },
}

impl Place {
    pub(crate) fn plus(self, distance: i64) -> Self {
        match self {
            Self::At(address) => Self::At(address.wrapping_add_signed(distance)),
            Self::Named { symbol, offset } => Self::Named { symbol, offset: offset.wrapping_add(distance) },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    /// A GNU indirect function: its address is that of a resolver, which returns the real one.
    Indirect,
    Data,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Global,
    Weak,
    Local,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'data> {
    pub name: &'data [u8],
    /// `None` if the symbol is not defined in memory by this file.
    pub address: Option<u64>,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    /// Tells apart the local symbols of the units that a file was linked from. It is 0 for other symbols.
    pub unit: u32,
}

pub(crate) struct Section<'data> {
    pub name: &'data [u8],
    pub range: Range<u64>,
    /// Empty for a section that is zeroed at load time.
    pub bytes: &'data [u8],
    pub executable: bool,
    pub writable: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub address: u64,
    pub kind: u32,
    /// The symbol plus the addend.
    pub place: Place,
}

/// A stretch of code with a symbol or an unwind entry of its own.
pub(crate) struct Extent<'data> {
    pub range: Range<u64>,
    pub name: Option<&'data [u8]>,
}

pub struct Image<'data> {
    architecture: Architecture,
    file_type: u16,
    /// The sections that take memory, by address.
    sections: Vec<Section<'data>>,
    unallocated: Vec<(&'data [u8], &'data [u8])>,
    symbols: Vec<Symbol<'data>>,
    /// By address: those of an object, or the dynamic ones of a linked file.
    relocations: Vec<Relocation>,
    by_address: OnceCell<Vec<(u64, u32)>>,
    by_name: OnceCell<FxHashMap<&'data [u8], u32>>,
    frames: OnceCell<Option<Vec<Frame>>>,
}

impl<'data> Image<'data> {
    fn empty(architecture: Architecture, file_type: u16) -> Self {
        Self {
            architecture,
            file_type,
            sections: Vec::new(),
            unallocated: Vec::new(),
            symbols: Vec::new(),
            relocations: Vec::new(),
            by_address: OnceCell::new(),
            by_name: OnceCell::new(),
            frames: OnceCell::new(),
        }
    }

    pub fn parse(data: &'data [u8]) -> Result<Self, FileError> {
        match data.strip_prefix(&elf::ELFMAG) {
            None if data.starts_with(LLVM_BITCODE) => return Err(FileError::LinkTimeCode),
            None => return Err(FileError::Foreign),
            Some([elf::ELFCLASS32, ..] | [_, elf::ELFDATA2MSB, ..]) => {
                return Err(FileError::OtherArchitecture);
            }
            Some(_) => {}
        }
        let header = elf::FileHeader64::<LE>::parse(data)?;
        let architecture = match header.e_machine(LE) {
            elf::EM_X86_64 => Architecture::X86_64,
            elf::EM_AARCH64 => Architecture::AArch64,
            _ => return Err(FileError::OtherArchitecture),
        };
        let table = header.sections(LE, data)?;
        if table.is_empty() {
            return Err(FileError::Damaged("it has no section headers".into()));
        }
        let mut image = Self::empty(architecture, header.e_type(LE));
        let bases = image.read_sections(&table, data)?;
        image.read_symbols(&table, data, elf::SHT_SYMTAB, &bases)?;
        // The relocations of a linked file number the dynamic symbols.
        let first_symbol = if image.is_linked() { image.symbols.len() } else { 0 };
        image.read_symbols(&table, data, elf::SHT_DYNSYM, &bases)?;
        image.read_relocations(&table, data, &bases, first_symbol)?;
        let mut code = image.sections.iter().filter(|section| section.executable).peekable();
        if code.peek().is_some() && code.all(|section| section.bytes.is_empty()) {
            return Err(FileError::DebugInformation);
        }
        if image.symbols.iter().any(|symbol| symbol.name == b"__gnu_lto_slim") {
            return Err(FileError::LinkTimeCode);
        }
        Ok(image)
    }

    /// Returns each section's address, by section index.
    fn read_sections(
        &mut self,
        table: &Table<'data>,
        data: &'data [u8],
    ) -> Result<Vec<Option<u64>>, FileError> {
        let mut bases = vec![None; table.len()];
        let mut next = OBJECT_BASE;
        // Zeroed sections go last: they can be huge, and the unwind tables reach only 2 GB.
        for zeroed in [false, true] {
            for (index, header) in
                table.enumerate().filter(|(_, h)| (h.sh_type(LE) == elf::SHT_NOBITS) == zeroed)
            {
                let (name, bytes) = (table.section_name(LE, header)?, header.data(LE, data)?);
                let has = |flag: u32| header.sh_flags(LE) & u64::from(flag) != 0;
                if !has(elf::SHF_ALLOC) {
                    self.unallocated.push((name, bytes));
                    continue;
                }
                let start = if self.is_linked() { header.sh_addr(LE) } else { next };
                let end = start.saturating_add(header.sh_size(LE));
                if end >= ADDRESS_LIMIT {
                    return Err(FileError::Damaged("a section lies outside the address space".into()));
                }
                next = (end + SECTION_GAP).next_multiple_of(SECTION_GAP);
                bases[index.0] = Some(start);
                // In a linked file, zeroed thread-local data overlaps whatever follows it.
                if start < end && !(zeroed && has(elf::SHF_TLS)) {
                    let (executable, writable) = (has(elf::SHF_EXECINSTR), has(elf::SHF_WRITE));
                    self.sections.push(Section { name, range: start..end, bytes, executable, writable });
                }
            }
        }
        self.sections.sort_by_key(|section| section.range.start);
        Ok(bases)
    }

    fn read_symbols(
        &mut self,
        table: &Table<'data>,
        data: &'data [u8],
        section_type: u32,
        bases: &[Option<u64>],
    ) -> Result<(), FileError> {
        let symbols = table.symbols(LE, data, section_type)?;
        self.symbols.reserve(symbols.len());
        let mut unit = 0;
        for (index, symbol) in symbols.iter().enumerate() {
            let section = symbols.symbol_section(LE, symbol, SymbolIndex(index))?;
            let base = section.and_then(|section| *bases.get(section.0)?);
            let address =
                base.map(|base| symbol.st_value(LE).saturating_add(if self.is_linked() { 0 } else { base }));
            unit += u32::from(symbol.st_type() == elf::STT_FILE);
            self.symbols.push(Symbol {
                unit: if symbol.is_local() { unit } else { 0 },
                name: symbols.symbol_name(LE, symbol)?,
                address: address.filter(|&address| address < ADDRESS_LIMIT),
                size: symbol.st_size(LE).min(ADDRESS_LIMIT),
                kind: match symbol.st_type() {
                    elf::STT_FUNC => SymbolKind::Function,
                    elf::STT_GNU_IFUNC => SymbolKind::Indirect,
                    elf::STT_OBJECT => SymbolKind::Data,
                    _ => SymbolKind::Other,
                },
                binding: match symbol.st_bind() {
                    elf::STB_LOCAL => Binding::Local,
                    elf::STB_GLOBAL => Binding::Global,
                    _ => Binding::Weak,
                },
            });
        }
        Ok(())
    }

    fn read_relocations(
        &mut self,
        table: &Table<'data>,
        data: &'data [u8],
        bases: &[Option<u64>],
        first_symbol: usize,
    ) -> Result<(), FileError> {
        let places = self.symbol_places(first_symbol);
        for (index, header) in table.enumerate() {
            let base = match self.is_linked() {
                true => bases[index.0].map(|_| 0),
                false => bases.get(header.sh_info(LE) as usize).copied().flatten(),
            };
            let Some(base) = base else { continue };
            for entry in self.relocation_entries(header, data)? {
                let place = match entry.r_sym as usize {
                    0 => Place::At(0),
                    symbol => *places
                        .get(symbol)
                        .ok_or_else(|| FileError::Damaged("a relocation names no symbol".into()))?,
                };
                self.relocations.push(Relocation {
                    address: base.wrapping_add(entry.r_offset),
                    kind: entry.r_type,
                    place: place.plus(entry.r_addend),
                });
            }
        }
        self.relocations.sort_by_key(|relocation| relocation.address);
        Ok(())
    }

    /// With their addends. Code whose relocations went unread would seem to refer to one place throughout, so a form
    /// that is not known is an error. RELR needs no reading, since its pointers are already in place.
    fn relocation_entries(
        &self,
        header: &elf::SectionHeader64<LE>,
        data: &[u8],
    ) -> Result<Vec<Crel>, FileError> {
        let unknown = FileError::Relocations(header.sh_type(LE));
        if let Some((entries, _)) = header.rela(LE, data)? {
            return Ok(entries.iter().map(|entry| Crel::from_rela(entry, LE, false)).collect());
        }
        if let Some((entries, _)) = header.crel(LE, data)? {
            // The count is the file's word, so it must not size the list.
            let (has_addends, mut all) = (entries.is_rela(), Vec::new());
            for entry in entries {
                all.push(entry?);
            }
            return if has_addends { Ok(all) } else { Err(unknown) };
        }
        if let Some((entries, _)) = header.rel(LE, data)?.filter(|_| self.is_linked()) {
            let with_addend = |entry: Crel| {
                // A slot of the PLT holds where its stub goes on, which is no addend.
                let is_slot = matches!(entry.r_type, elf::R_X86_64_JUMP_SLOT | elf::R_AARCH64_JUMP_SLOT);
                let stored = self.number_at(entry.r_offset, 8, false).filter(|_| !is_slot);
                Crel { r_addend: stored.unwrap_or(0) as i64, ..entry }
            };
            return Ok(entries.iter().map(|entry| with_addend(Crel::from_rel(entry, LE))).collect());
        }
        let applies_to_a_section =
            header.sh_flags(LE) & u64::from(elf::SHF_INFO_LINK) != 0 && !self.is_linked();
        let kind = header.sh_type(LE);
        match applies_to_a_section || kind == elf::SHT_REL || ANDROID_RELOCATIONS.contains(&kind) {
            true => Err(unknown),
            false => Ok(Vec::new()),
        }
    }

    /// What a relocation against each symbol means. The assembler resolves some references to a global itself, so a
    /// global is known by its address, unless an alias could be replaced without it.
    fn symbol_places(&self, first: usize) -> Vec<Place> {
        let symbols = &self.symbols[first..];
        let mut globals_at = FxHashMap::<u64, u32>::default();
        for symbol in symbols.iter().filter(|symbol| symbol.binding == Binding::Global) {
            *globals_at.entry(symbol.address.unwrap_or_default()).or_default() += 1;
        }
        let place = |(index, symbol): (usize, &Symbol)| match (symbol.address, symbol.binding) {
            (Some(address), Binding::Local) if symbol.kind != SymbolKind::Indirect => Place::At(address),
            (Some(address), Binding::Global)
                if symbol.kind != SymbolKind::Indirect && globals_at[&address] == 1 =>
            {
                Place::At(address)
            }
            _ => Place::Named { symbol: (first + index) as u32, offset: 0 },
        };
        symbols.iter().enumerate().map(place).collect()
    }

    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// Whether this is a program or a library, and not an object.
    pub fn is_linked(&self) -> bool {
        self.file_type != elf::ET_REL
    }

    /// Whether the code may hold absolute addresses with no relocation to mark them.
    pub(crate) fn is_at_fixed_address(&self) -> bool {
        self.file_type == elf::ET_EXEC
    }

    pub fn symbols(&self) -> &[Symbol<'data>] {
        &self.symbols
    }

    /// Whether the symbols of its static functions are there, and not stripped or discarded.
    pub fn has_local_symbols(&self) -> bool {
        self.symbols.iter().any(|symbol| symbol.kind == SymbolKind::Function && symbol.unit > 0)
    }

    /// The defined symbol of this name.
    pub fn symbol_named(&self, name: &[u8]) -> Option<&Symbol<'data>> {
        let by_name = self.by_name.get_or_init(|| {
            let defined = self.symbols.iter().zip(0..).filter(|(symbol, _)| symbol.address.is_some());
            defined.map(|(symbol, index)| (symbol.name, index)).collect()
        });
        by_name.get(name).map(|&index| &self.symbols[index as usize])
    }

    fn by_address(&self) -> &[(u64, u32)] {
        self.by_address.get_or_init(|| {
            let named = self.symbols.iter().zip(0..).filter(|(symbol, _)| symbol.kind != SymbolKind::Other);
            let mut sorted: Vec<_> =
                named.filter_map(|(symbol, index)| Some((symbol.address?, index))).collect();
            sorted.sort_unstable();
            sorted
        })
    }

    /// The functions and variables that start at an address.
    pub fn symbols_at(&self, address: u64) -> impl Iterator<Item = &Symbol<'data>> {
        let sorted = self.by_address();
        let from = sorted.partition_point(|&(start, _)| start < address);
        let here = sorted[from..].iter().take_while(move |&&(start, _)| start == address);
        here.map(|&(_, index)| &self.symbols[index as usize])
    }

    /// The symbol that holds a place, and how far into it the place lies.
    pub(crate) fn symbol_around(&self, place: Place) -> Option<(&Symbol<'data>, i64)> {
        match place {
            Place::Named { symbol, offset } => Some((&self.symbols[symbol as usize], offset)),
            Place::At(address) => {
                let sorted = self.by_address();
                let &(start, _) = sorted[..sorted.partition_point(|&(start, _)| start <= address)].last()?;
                let symbol = self.symbols_at(start).max_by_key(|symbol| symbol.size)?;
                (address - start < symbol.size).then_some((symbol, (address - start) as i64))
            }
        }
    }

    /// Where this file's own definition of a place lies.
    pub fn address_of(&self, place: Place) -> Option<u64> {
        match place {
            Place::At(address) => Some(address),
            Place::Named { symbol, offset } => {
                self.symbols[symbol as usize].address?.checked_add_signed(offset)
            }
        }
    }

    /// The contents of each section of this name that takes no memory at run time.
    pub fn unallocated_sections<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'data [u8]> + 'a {
        self.unallocated.iter().filter(move |(own, _)| *own == name.as_bytes()).map(|&(_, bytes)| bytes)
    }

    /// The addresses of the resolvers of all indirect functions, named or not, in order.
    pub fn resolvers(&self) -> Vec<u64> {
        let relative = match self.architecture {
            Architecture::X86_64 => elf::R_X86_64_IRELATIVE,
            Architecture::AArch64 => elf::R_AARCH64_IRELATIVE,
        };
        let named = self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Indirect);
        let unnamed = self.relocations.iter().filter(|relocation| relocation.kind == relative);
        let mut resolvers: Vec<u64> = (named.filter_map(|symbol| symbol.address))
            .chain(unnamed.filter_map(|relocation| self.address_of(relocation.place)))
            .collect();
        resolvers.sort_unstable();
        resolvers.dedup();
        resolvers
    }

    pub(crate) fn sections(&self) -> &[Section<'data>] {
        &self.sections
    }

    pub(crate) fn section_at(&self, address: u64) -> Option<&Section<'data>> {
        let before =
            &self.sections[..self.sections.partition_point(|section| section.range.start <= address)];
        before.last().filter(|section| address < section.range.end)
    }

    /// The bytes from an address to the end of its section.
    pub(crate) fn bytes_from(&self, address: u64) -> Option<&'data [u8]> {
        let section = self.section_at(address)?;
        section.bytes.get((address - section.range.start) as usize..)
    }

    /// The little-endian number of `size` bytes at an address.
    pub(crate) fn number_at(&self, address: u64, size: u8, signed: bool) -> Option<u64> {
        let bytes = self.bytes_from(address)?.get(..size.into())?;
        let number = bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
        Some(if signed { sign_extend(number, u32::from(size) * 8) as u64 } else { number })
    }

    /// The pointer stored at an address.
    pub(crate) fn pointer_at(&self, address: u64) -> Option<Place> {
        let stored = self.number_at(address, 8, false)?;
        Some(self.relocated(address).unwrap_or(Place::At(stored)))
    }

    /// The bytes at a place, if nothing can change them between now and run time.
    pub(crate) fn constant(&self, place: Place, size: usize) -> Option<&'data [u8]> {
        let Place::At(address) = place else { return None };
        let fixed = !self.section_at(address)?.writable
            && self.relocations_in(address.saturating_sub(7)..address + size as u64).is_empty();
        self.bytes_from(address)?.get(..size).filter(|_| fixed && size > 0)
    }

    /// What the relocation of the field at an address refers to.
    pub(crate) fn relocated(&self, field: u64) -> Option<Place> {
        self.relocations_in(field..field + 1).first().map(|relocation| relocation.place)
    }

    pub(crate) fn relocations_in(&self, range: Range<u64>) -> &[Relocation] {
        let rest = &self.relocations[self.relocations.partition_point(|found| found.address < range.start)..];
        &rest[..rest.partition_point(|found| found.address < range.end)]
    }

    /// The unwind entries by address, or `None` if they cannot be read.
    pub(crate) fn frames(&self) -> Option<&[Frame]> {
        self.frames.get_or_init(|| unwind::frames(self)).as_deref()
    }

    /// The functions and cold parts that have unwind entries.
    pub fn unwound_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.frames().unwrap_or_default().iter().map(|frame| frame.range.clone())
    }

    pub(crate) fn frame_around(&self, address: u64) -> Option<&Frame> {
        let frames = self.frames()?;
        let before = &frames[..frames.partition_point(|frame| frame.range.start <= address)];
        before.last().filter(|frame| address < frame.range.end)
    }

    pub(crate) fn extent_at(&self, start: u64) -> Option<Extent<'data>> {
        self.extent_around(start).filter(|extent| extent.range.start == start)
    }

    /// The function, or cold part of one, that holds an address.
    pub(crate) fn extent_around(&self, address: u64) -> Option<Extent<'data>> {
        let section = self.section_at(address).filter(|section| section.executable)?;
        if section.name.starts_with(b".plt") || section.name == b".iplt" {
            return None;
        }
        match self.symbol_around(Place::At(address)) {
            Some((symbol, offset)) if symbol.kind != SymbolKind::Data => {
                let start = address - offset as u64;
                Some(Extent { range: start..start + symbol.size, name: Some(symbol.name) })
            }
            _ => self.frame_around(address).map(|frame| Extent { range: frame.range.clone(), name: None }),
        }
    }
}

type Table<'data> = object::read::elf::SectionTable<'data, elf::FileHeader64<LE>>;

/// The low `bits` bits of a number, read as two's complement.
pub(crate) fn sign_extend(number: u64, bits: u32) -> i64 {
    (number << (64 - bits)) as i64 >> (64 - bits)
}
