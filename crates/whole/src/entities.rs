//! Which definitions of different builds stand for the same function or object.
//!
//! A process runs one build throughout. So what is local to the file may be paired in any way, as long as no two
//! variables of one build become one, and a pairing that is missed only costs bytes.

use std::hash::{Hash, Hasher};

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use object::elf;
use primrose_base::Architecture;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3;

use crate::frames;
use crate::objects::{Objects, Relocation, Section, SectionId, Symbol, SymbolId};
use crate::roles::{Role, is_cold_part, points_into_code};
use crate::source::{Declaration, Source};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntityId(u32);
entity_impl!(EntityId, "entity");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Function,
    /// Data of which each build may have its own: a constant that no other file relies on, or the compiler's own.
    Replicable,
    /// A constant that other files know by its name alone.
    Constant,
    Variable,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub section: SectionId,
    /// Every function has one.
    pub symbol: Option<SymbolId>,
}

/// A function, or a section of data.
pub struct Entity {
    pub kind: Kind,
    /// For each build.
    pub definitions: Vec<Option<Definition>>,
}

impl Entity {
    pub fn first(&self) -> Definition {
        self.definitions.iter().find_map(|own| *own).expect("an entity is made for a definition")
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Symbol(&'a [u8]),
    /// With the number of earlier variables that have the same, as when a macro declares several.
    Identity(&'a [u8], usize),
    Section(&'a [u8], Option<&'a [u8]>),
    Content(u128),
}

/// What a relocation refers to, apart from its addend.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Referent<'a> {
    /// With an offset.
    Entity(EntityId, u64),
    /// The bytes from there to the end of a string or constant.
    Literal(&'a [u8]),
    /// What no other build has, such as a function's cold part or its jump table.
    Private(SectionId, u64),
    /// What is known by its name alone.
    External(&'a [u8]),
}

pub struct Entities<'a> {
    pub objects: &'a Objects<'a>,
    pub source: &'a Source<'a>,
    pub roles: PrimaryMap<SectionId, Role>,
    pub all: PrimaryMap<EntityId, Entity>,
    /// What unwinding each section's code refers to.
    unwinding: SecondaryMap<SectionId, Vec<Relocation>>,
    of_function: SecondaryMap<SymbolId, Option<EntityId>>,
    of_data: SecondaryMap<SectionId, Option<EntityId>>,
    by_key: FxHashMap<(Kind, Key<'a>), EntityId>,
}

impl<'a> Entities<'a> {
    pub fn new(objects: &'a Objects<'a>, source: &'a Source<'a>) -> Self {
        let mut entities = Self {
            objects,
            source,
            roles: objects.sections.keys().map(|section| Role::of(objects, section)).collect(),
            all: PrimaryMap::new(),
            unwinding: SecondaryMap::new(),
            of_function: SecondaryMap::new(),
            of_data: SecondaryMap::new(),
            by_key: FxHashMap::default(),
        };
        let (mut nameless, mut identities) = (Vec::new(), FxHashMap::default());
        for (id, section) in &objects.sections {
            match entities.roles[id] {
                Role::Code => entities.add_functions(id),
                Role::Frames => frames::needs(objects, section)
                    .into_iter()
                    .for_each(|(code, need)| entities.unwinding[code].push(need)),
                Role::Opaque => {
                    entities.add_data(id, Kind::Variable, Key::Section(section.name, section.group))
                }
                Role::Constant | Role::Variable if section.size > 0 || !section.symbols.is_empty() => {
                    match entities.named(id, &mut identities) {
                        Some((kind, key)) => entities.add_data(id, kind, key),
                        None if entities.roles[id] == Role::Constant => nameless.push(id),
                        None => {}
                    }
                }
                _ => {}
            }
        }
        // One that points to others can be paired only after them.
        nameless.sort_by_key(|&id| !objects.sections[id].relocations.is_empty());
        for id in nameless {
            if let Some(content) = entities.content(&objects.sections[id]) {
                entities.add_data(id, Kind::Replicable, Key::Content(content));
            }
        }
        entities
    }

    fn add(&mut self, kind: Kind, key: Key<'a>, definition: Definition) -> Option<EntityId> {
        let definitions = vec![None; self.objects.builds];
        let id =
            *self.by_key.entry((kind, key)).or_insert_with(|| self.all.push(Entity { kind, definitions }));
        let own = &mut self.all[id].definitions[self.objects.sections[definition.section].build];
        own.is_none().then(|| *own = Some(definition)).map(|()| id)
    }

    fn add_functions(&mut self, section: SectionId) {
        for &id in &self.objects.sections[section].symbols {
            let symbol = &self.objects.symbols[id];
            if symbol.is_function() && !is_cold_part(symbol) {
                self.of_function[id] = self.add(
                    Kind::Function,
                    Key::Symbol(symbol.name),
                    Definition { section, symbol: Some(id) },
                );
            }
        }
    }

    fn add_data(&mut self, section: SectionId, kind: Kind, key: Key<'a>) {
        self.of_data[section] =
            self.add(kind, key, Definition { section, symbol: self.main_symbol(section) });
    }

    fn main_symbol(&self, section: SectionId) -> Option<SymbolId> {
        let symbols = self.objects.sections[section].symbols.iter().copied();
        symbols.min_by_key(|&id| (self.objects.symbols[id].is_local(), self.objects.symbols[id].name))
    }

    /// `None` for what has no name that means the same in every build.
    fn named(
        &self,
        id: SectionId,
        identities: &mut FxHashMap<(usize, &'a [u8]), usize>,
    ) -> Option<(Kind, Key<'a>)> {
        let (section, symbol) = (&self.objects.sections[id], &self.objects.symbols[self.main_symbol(id)?]);
        let (declaration, is_constant) = (self.declaration(symbol), self.roles[id] == Role::Constant);
        if !symbol.is_local() {
            let is_repeated = section.group.is_some() && declaration.is_some_and(|own| !own.is_relied_on);
            let kind = match is_constant {
                true if is_repeated => Kind::Replicable,
                true => Kind::Constant,
                false => Kind::Variable,
            };
            return Some((kind, Key::Symbol(symbol.name)));
        }
        if points_into_code(self.objects, section) {
            return None;
        }
        let Some(own) = declaration.filter(|own| !own.is_artificial) else {
            return (!is_constant).then_some((Kind::Replicable, Key::Symbol(symbol.name)));
        };
        let key = match &own.identity[..] {
            [] => Key::Symbol(symbol.name),
            identity => {
                let earlier = identities.entry((section.build, identity)).and_modify(|count| *count += 1);
                Key::Identity(identity, *earlier.or_default())
            }
        };
        Some((if is_constant { Kind::Replicable } else { Kind::Variable }, key))
    }

    /// `None` if it belongs to one function, as an exception table does.
    fn content(&self, section: &Section) -> Option<u128> {
        if section.group.is_some() || section.name.starts_with(b".gcc_except_table") {
            return None;
        }
        let mut hasher = Xxh3::new();
        (section.size, section.bytes).hash(&mut hasher);
        for relocation in &section.relocations {
            let (referent, addend) = self.referent(relocation);
            if let Referent::Private(..) = referent {
                return None;
            }
            (relocation.offset, relocation.kind, referent, addend).hash(&mut hasher);
        }
        hasher.write_u8(0);
        Some(hasher.digest128())
    }

    pub fn declaration(&self, symbol: &Symbol) -> Option<&'a Declaration> {
        self.source.declaration(symbol.build, symbol.name)
    }

    pub fn of_function(&self, symbol: SymbolId) -> Option<EntityId> {
        self.of_function[symbol]
    }

    pub fn of_data(&self, section: SectionId) -> Option<EntityId> {
        self.of_data[section]
    }

    /// The functions in a section, or the data that it is.
    pub fn in_section(&self, section: SectionId) -> impl Iterator<Item = EntityId> {
        let symbols = self.objects.sections[section].symbols.iter();
        symbols.filter_map(|&symbol| self.of_function[symbol]).chain(self.of_data[section])
    }

    pub fn symbol(&self, definition: Definition) -> Option<&'a Symbol<'a>> {
        definition.symbol.map(|symbol| &self.objects.symbols[symbol])
    }

    /// All that a section refers to, with what unwinding its code does.
    pub fn references(&self, section: SectionId) -> impl Iterator<Item = (&Relocation, bool)> {
        let own = &self.objects.sections[section];
        let calls = own.relocations.iter().map(|relocation| (relocation, self.is_call(own, relocation)));
        calls.chain(self.unwinding[section].iter().map(|relocation| (relocation, false)))
    }

    /// Whether a relocation is that of a direct call or jump, which has no use for the address.
    pub fn is_call(&self, section: &Section, relocation: &Relocation) -> bool {
        section.has(elf::SHF_EXECINSTR)
            && match (self.objects.architecture, relocation.kind) {
                (Architecture::X86_64, elf::R_X86_64_PLT32 | elf::R_X86_64_PC32) => {
                    let before = section.bytes.get(..relocation.offset as usize).unwrap_or_default();
                    matches!(before, [.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f])
                }
                (Architecture::AArch64, kind) => {
                    matches!(kind, elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26)
                }
                _ => false,
            }
    }

    /// With the addend that is left.
    pub fn referent(&self, relocation: &Relocation) -> (Referent<'a>, i64) {
        let symbol = &self.objects.symbols[relocation.symbol];
        let Some(id) = symbol.section.filter(|&own| self.roles[own] != Role::Runtime || symbol.is_local())
        else {
            return (Referent::External(symbol.name), relocation.addend);
        };
        let referent = match (self.of_function[relocation.symbol], self.of_data[id]) {
            (Some(function), _) => Referent::Entity(function, 0),
            (_, Some(data)) => Referent::Entity(data, symbol.value),
            _ if self.roles[id] == Role::Literals => {
                let (offset, addend) = literal_offset(symbol, relocation);
                return (Referent::Literal(literal(&self.objects.sections[id], offset as usize)), addend);
            }
            _ => Referent::Private(id, symbol.value),
        };
        (referent, relocation.addend)
    }
}

/// Where the literal lies that a relocation refers to, and the addend that is left.
pub fn literal_offset(symbol: &Symbol, relocation: &Relocation) -> (u64, i64) {
    match symbol.kind {
        elf::STT_SECTION => (relocation.addend as u64, 0),
        _ => (symbol.value, relocation.addend),
    }
}

fn literal<'a>(section: &Section<'a>, offset: usize) -> &'a [u8] {
    let (rest, unit) = (section.bytes.get(offset..).unwrap_or_default(), section.entry_size.max(1) as usize);
    let length = match section.has(elf::SHF_STRINGS) {
        true => {
            (rest.chunks(unit).take_while(|letter| letter.iter().any(|&byte| byte != 0)).count() + 1) * unit
        }
        false => unit - offset % unit,
    };
    &rest[..length.min(rest.len())]
}
