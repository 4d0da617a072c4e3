//! The sections that stay, as assembly. The compiler's driver then goes on as if one compile had written it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice, ByteVec};
use cranelift_entity::SecondaryMap;
use object::elf;
use primrose_base::Architecture;
use primrose_base::assembly::write_ascii;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::binding::{Destination, Mark};
use crate::layout::Layout;
use crate::objects::{DEFAULT, Objects, Relocation, Section, SectionId, Symbol, SymbolId};
use crate::roles::Role;
use crate::syntax::{declare, enter, hidden, line, quoted, string};
use crate::{Assembler, frames, relocations};

/// `entries` is the text that will follow, which may have detectors that the builds have too.
pub fn write(layout: &Layout, entries: &[u8], assembler: Assembler) -> Result<Vec<u8>> {
    let entities = layout.binding.entities;
    let objects = entities.objects;
    let mut writer = Writer {
        layout,
        objects,
        assembler,
        text: Vec::new(),
        literals: SecondaryMap::new(),
        entered: FxHashSet::default(),
        names: BTreeSet::new(),
    };
    let is_written = |&id: &SectionId| match entities.roles[id] {
        Role::Calls => false,
        Role::Runtime if objects.sections[id].group.is_some_and(|group| entries.contains_str(group)) => false,
        _ => layout.stays(id),
    };
    let mut sections: Vec<_> = objects.sections.keys().filter(is_written).collect();
    // Whatever refers to a literal comes before it, so that we know where its labels go. The assembler reads
    // expressions in `.eh_frame` as GCC's own, unless their symbols are already defined.
    sections
        .sort_by_key(|&id| (objects.sections[id].has(elf::SHF_MERGE), entities.roles[id] == Role::Frames));
    if let Some(file) = objects.symbols.values().find(|symbol| symbol.kind == elf::STT_FILE) {
        line(&mut writer.text, &[b"\t.file ", &string(file.name)]);
    }
    sections.into_iter().try_for_each(|id| writer.section(id))?;
    writer.other_symbols();
    Ok(writer.text)
}

/// The label at the start of a section.
pub fn start(section: SectionId) -> String {
    format!(".L{section}")
}

struct Writer<'a> {
    layout: &'a Layout<'a>,
    objects: &'a Objects<'a>,
    assembler: Assembler,
    text: Vec<u8>,
    /// The offsets that are referred to in each section that the linker takes apart.
    literals: SecondaryMap<SectionId, BTreeSet<u64>>,
    entered: FxHashSet<(&'a [u8], Option<BString>)>,
    /// Those that references have used.
    names: BTreeSet<&'a [u8]>,
}

impl<'a> Writer<'a> {
    fn section(&mut self, id: SectionId) -> Result<()> {
        let (entities, section) = (self.layout.binding.entities, &self.objects.sections[id]);
        let (alignment, size) = self.layout.extent(id);
        if section.name == b".comment" {
            let remarks = section.bytes.split_str("\0").filter(|remark| !remark.is_empty());
            remarks.for_each(|remark| line(&mut self.text, &[b"\t.ident ", &string(remark)]));
            return Ok(());
        }
        if section.is_common {
            for &symbol in &section.symbols {
                let (name, own) = (self.layout.binding.name(symbol), &self.objects.symbols[symbol]);
                declare(&mut self.text, &name, &Symbol { kind: elf::STT_NOTYPE, ..*own });
                let directive: &[u8] = if own.kind == elf::STT_TLS { b"\t.tls_common " } else { b"\t.comm " };
                line(&mut self.text, &[directive, &quoted(&name), format!(",{size},{alignment}").as_bytes()]);
            }
            return Ok(());
        }
        self.enter(id);
        self.text.push_str(format!("\t.balign {alignment}\n{}:\n", start(id)));
        let mut labels = self.labels(id, size);
        if entities.roles[id] == Role::Frames {
            let (bytes, relocations) =
                frames::filtered(self.objects, section, |code| self.layout.stays(code));
            return self.contents(section, &bytes, &relocations, &mut labels, bytes.len() as u64);
        }
        self.contents(section, section.bytes, &section.relocations, &mut labels, size)?;
        // The link fails here if the default of an inline function that differs in the source is a plain object's.
        for symbol in self.objects.symbols_in(id).filter(|own| own.build != DEFAULT && own.is_function()) {
            if let Some(mark) = self.layout.demanded_mark(symbol) {
                line(&mut self.text, &[b"\t.4byte ", &quoted(&mark), b"-."]);
            }
        }
        Ok(())
    }

    fn enter(&mut self, id: SectionId) {
        let (section, group) = (&self.objects.sections[id], self.layout.group(id));
        let mut header =
            Section { relocations: Vec::new(), symbols: Vec::new(), mapping: Vec::new(), ..*section };
        if self.layout.is_loaded(id) && self.is_leader(id) {
            (header.name, header.kind) = (b".data", elf::SHT_PROGBITS);
            header.flags = (elf::SHF_ALLOC | elf::SHF_WRITE).into();
        } else if section.name == b".note.GNU-stack" {
            let namesakes = self.objects.sections.values().filter(|other| other.name == section.name);
            header.flags = namesakes.fold(0, |flags, other| flags | other.flags);
        }
        // A linker collects code and data by the section. Readers of the other kinds expect one of each name.
        let is_joined = matches!(
            self.layout.binding.entities.roles[id],
            Role::Description | Role::Frames | Role::Literals
        );
        let is_new = self.entered.insert((header.name, group.clone()));
        let unique = (!is_new && (!is_joined || section.describes.is_some())).then(|| id.as_u32());
        let described = section.describes.map(start).unwrap_or_default();
        enter(&mut self.text, &header, group.as_ref().map(|group| &group[..]), &described, unique);
    }

    fn is_leader(&self, id: SectionId) -> bool {
        let entities = self.layout.binding.entities;
        entities.of_data(id).is_some_and(|data| entities.all[data].first().section == id)
    }

    /// Declares the section's symbols, and gives the labels to put in it.
    fn labels(&mut self, id: SectionId, size: u64) -> BTreeMap<u64, Vec<u8>> {
        let (binding, mut labels) = (self.layout.binding, BTreeMap::<_, Vec<u8>>::new());
        for &own in &self.objects.sections[id].symbols {
            let (name, mut symbol) = (binding.name(own), self.shown(own));
            if self.layout.is_loaded(id) && self.is_leader(id) {
                symbol.size = self.layout.loaded_size(id).min(size);
            }
            declare(&mut self.text, &name, &symbol);
            line(&mut self.text, &[b"\t.size ", &quoted(&name), format!(", {}", symbol.size).as_bytes()]);
            line(labels.entry(symbol.value).or_default(), &[&quoted(&name), b":"]);
            // A function that has a stub has its address there.
            let marks = [Mark::Body].into_iter().chain((!binding.is_renamed(own)).then_some(Mark::Address));
            for mark in marks.filter(|&mark| binding.has_mark(own, mark)) {
                let name = mark.on(&self.objects.symbols[own]);
                declare(&mut self.text, &name, &hidden(elf::STB_GLOBAL));
                line(labels.entry(symbol.value).or_default(), &[&quoted(&name), b":"]);
            }
        }
        for offset in std::mem::take(&mut self.literals[id]) {
            labels.entry(offset).or_default().push_str(format!("{}_{offset}:\n", start(id)));
        }
        labels
    }

    /// A version is local, unless other files may have it too. It is then strong, since a file that has only the
    /// default has a weak stand-in for it.
    fn shown(&self, id: SymbolId) -> Symbol<'a> {
        let (binding, mut symbol) = (self.layout.binding, self.objects.symbols[id]);
        if binding.is_renamed(id) {
            let section = symbol.section.filter(|&own| !self.layout.is_loaded(own));
            let in_group = section.is_some_and(|own| self.objects.sections[own].group.is_some());
            let is_shared = symbol.build != DEFAULT && !symbol.is_local() && in_group;
            symbol.binding = if is_shared { elf::STB_GLOBAL } else { elf::STB_LOCAL };
            symbol.other = symbol.other & !3 | if is_shared { elf::STV_HIDDEN } else { elf::STV_DEFAULT };
            // Of an indirect function, only the stub is one.
            if binding.entities.of_function(id).is_some_and(|own| binding.has_stub(own)) {
                symbol.kind = elf::STT_FUNC;
            }
        }
        symbol
    }

    fn contents(
        &mut self,
        section: &Section,
        bytes: &[u8],
        relocations: &[Relocation],
        labels: &mut BTreeMap<u64, Vec<u8>>,
        size: u64,
    ) -> Result<()> {
        let (mut at, mut relocations) = (0, relocations.iter().peekable());
        loop {
            let (label, relocation) =
                (labels.keys().next().copied(), relocations.peek().map(|own| own.offset));
            let next = label.into_iter().chain(relocation).min().unwrap_or(size).max(at);
            self.bytes(section, bytes, at, next);
            at = next;
            if label.is_some_and(|label| label <= at) {
                self.text.extend(labels.pop_first().into_iter().flat_map(|(_, text)| text));
            } else if let Some(relocation) = relocations.next() {
                at += self.relocation(section, relocation, bytes.get(at as usize..).unwrap_or_default())?
                    as u64;
            } else {
                return Ok(());
            }
        }
    }

    fn bytes(&mut self, section: &Section, bytes: &[u8], from: u64, to: u64) {
        let [start, end] = [from, to].map(|offset| (offset as usize).min(bytes.len()));
        if self.objects.architecture == Architecture::AArch64 && section.has(elf::SHF_EXECINSTR) {
            // A linker mends errata only in what is marked as instructions.
            for (word, offset) in bytes[start..end].chunks(4).zip((from..).step_by(4)) {
                let mapping = section.mapping.iter().filter(|(own, _)| *own <= offset).max();
                match word
                    .first_chunk()
                    .filter(|_| offset.is_multiple_of(4) && mapping.is_none_or(|own| own.1))
                {
                    Some(&word) => self.text.push_str(format!("\t.inst {:#x}\n", u32::from_le_bytes(word))),
                    None => write_ascii(&mut self.text, word),
                }
            }
        } else {
            write_ascii(&mut self.text, &bytes[start..end]);
        }
        if let zeros @ 1.. = to - from - (end - start) as u64 {
            self.text.push_str(format!("\t.zero {zeros}\n"));
        }
    }

    /// Gives how many of the section's bytes it has written.
    fn relocation(&mut self, section: &Section, relocation: &Relocation, bytes: &[u8]) -> Result<usize> {
        let (architecture, binding) = (self.objects.architecture, self.layout.binding);
        let (destination, addend) =
            binding.resolve(relocation, binding.entities.is_call(section, relocation));
        let Some((name, is_global)) = self.spelled(destination) else {
            // Debugging information of code that is gone. Linkers do the same, since zero would end such a list.
            let is_in_list = [b".debug_ranges".as_slice(), b".debug_loc"].contains(&section.name);
            self.text.extend(if is_in_list { b"\t.byte 1\n" } else { b"\t.byte 0\n" });
            return Ok(1);
        };
        let addend = format!("{addend:+}");
        let field = relocations::field(architecture, relocation.kind, bytes, is_global);
        if let Some(field) = field.filter(|_| self.assembler == Assembler::Gnu && !name.starts_with(b"\"")) {
            line(
                &mut self.text,
                &[b"\t", field.before.as_bytes(), &name, field.after.as_bytes(), addend.as_bytes()],
            );
            return Ok(field.size);
        }
        let kind = relocations::name(architecture, relocation.kind).with_context(|| {
            format!(
                "relocations of type {} are not supported; build this file without --whole",
                relocation.kind
            )
        })?;
        line(&mut self.text, &[b"\t.reloc ., ", kind.as_bytes(), b", ", &name, addend.as_bytes()]);
        Ok(0)
    }

    /// With whether it is global. `None` if it is in a section that does not stay.
    fn spelled(&mut self, destination: Destination<'a>) -> Option<(BString, bool)> {
        let binding = self.layout.binding;
        Some(match destination {
            Destination::Name([]) => ("0".into(), false),
            Destination::Name(name) => {
                self.names.insert(name);
                (quoted(name), binding.is_global(name))
            }
            Destination::Marked(mark, symbol) => (quoted(&mark.on(&self.objects.symbols[symbol])), true),
            Destination::Symbol(symbol) => {
                self.objects.symbols[symbol].section.filter(|&section| self.layout.stays(section))?;
                (quoted(&binding.name(symbol)), !self.shown(symbol).is_local())
            }
            Destination::Place(section, offset) => {
                let section = self.layout.survivor(section)?;
                let is_literal = self.objects.sections[section].has(elf::SHF_MERGE);
                self.literals[section].extend(is_literal.then_some(offset));
                (format!("{}{}{offset}", start(section), if is_literal { '_' } else { '+' }).into(), false)
            }
        })
    }

    /// Those that lie in no section. An undefined one is weak only if it is so in every build.
    fn other_symbols(&mut self) {
        let binding = self.layout.binding;
        let mut found = FxHashMap::<&[u8], Symbol>::default();
        let mut order = Vec::new();
        for symbol in self.objects.symbols.values().filter(|own| own.section.is_none() && !own.is_local()) {
            if (symbol.build == DEFAULT || self.names.contains(symbol.name)) && !binding.defines(symbol.name)
            {
                let known = found.entry(symbol.name).or_insert_with(|| *order.push_mut(*symbol));
                known.binding = known.binding.min(symbol.binding);
            }
        }
        for Symbol { name, .. } in order {
            let symbol = &found[name];
            declare(&mut self.text, name, symbol);
            if symbol.is_absolute {
                line(&mut self.text, &[b"\t.set ", &quoted(name), format!(", {}", symbol.value).as_bytes()]);
            }
        }
    }
}
