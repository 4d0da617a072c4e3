//! Where each reference leads in the merged object, and under what name.
//!
//! The default's names are the plain build's. A function that has versions gives its name and its address to a stub.
//! Calls within a build skip the stub, and the versions of an inline function have hidden names in comdat groups of
//! their own. So each build reaches its own code, whichever file's copy the linker takes.

use bstr::{BString, ByteSlice};
use cranelift_entity::{EntitySet, SecondaryMap};
use object::elf;
use primrose_versions::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::entities::{Definition, Entities, EntityId, Kind, Referent, literal_offset};
use crate::objects::{DEFAULT, Relocation, SectionId, Symbol, SymbolId};
use crate::roles::Role;
use crate::sharing::{Sharing, is_external_definition};

/// A hidden name in the default's comdat group, which no other module can take over. If the linker takes a plain
/// object's group instead, its complaint about the name tells the cure.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mark {
    /// Of an inline function's default code.
    Body,
    /// Of the address of a virtual function or a vtable.
    Address,
}

impl Mark {
    pub fn on(self, symbol: &Symbol) -> BString {
        let kind: &[u8] = if self == Self::Address { b".address" } else { b"" };
        [symbol.name, kind, b".needs_primrose_whole_in_every_file"].concat().into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Destination<'a> {
    /// Whatever has this name.
    Name(&'a [u8]),
    /// This very definition.
    Symbol(SymbolId),
    /// The default's definition, from whichever file of this module.
    Marked(Mark, SymbolId),
    Place(SectionId, u64),
}

pub struct Binding<'a> {
    pub entities: &'a Entities<'a>,
    pub sharing: &'a Sharing,
    suffixes: Vec<String>,
    stubs: EntitySet<EntityId>,
    /// The data that the default lacks, and that other files may know by its name.
    keeps_name: SecondaryMap<SectionId, bool>,
    /// By name, the first build's definition of all that any build defines.
    defined: FxHashMap<&'a [u8], SymbolId>,
}

impl<'a> Binding<'a> {
    pub fn new(entities: &'a Entities<'a>, sharing: &'a Sharing, targets: &[Target]) -> Self {
        let defined = entities.objects.symbols.iter().rev().filter(|(_, symbol)| symbol.section.is_some());
        let mut binding = Self {
            entities,
            sharing,
            suffixes: targets.iter().map(Target::suffix).collect(),
            stubs: EntitySet::new(),
            keeps_name: SecondaryMap::new(),
            defined: defined.map(|(id, symbol)| (symbol.name, id)).collect(),
        };
        let escaping = escaping(entities);
        for (id, entity) in &entities.all {
            if entity.kind != Kind::Function {
                binding.keeps_name[entity.first().section] = binding.may_keep_name(id);
            } else if binding.needs_stub(id, escaping.contains(id)) {
                binding.stubs.insert(id);
            }
        }
        binding
    }

    pub fn used(&self, entity: EntityId, build: usize) -> Option<Definition> {
        self.sharing.used(self.entities, entity, build)
    }

    pub fn has_stub(&self, entity: EntityId) -> bool {
        self.stubs.contains(entity)
    }

    pub fn has_default(&self, name: &[u8]) -> bool {
        self.defined.get(name).is_some_and(|&id| self.entities.objects.symbols[id].build == DEFAULT)
    }

    /// Whether the merged object defines this very name.
    pub fn defines(&self, name: &[u8]) -> bool {
        let has_stub = |id| self.entities.of_function(id).is_some_and(|own| self.has_stub(own));
        self.defined.get(name).is_some_and(|&id| !self.is_renamed(id) || has_stub(id))
    }

    pub fn is_global(&self, name: &[u8]) -> bool {
        !self.defines(name) || !self.entities.objects.symbols[self.defined[name]].is_local()
    }

    /// Whether other files may define it too.
    pub fn is_inline(&self, definition: Definition) -> bool {
        self.entities.objects.sections[definition.section].group.is_some()
            && self.entities.symbol(definition).is_some_and(|symbol| !symbol.is_local())
    }

    fn needs_stub(&self, id: EntityId, escapes: bool) -> bool {
        let entity = &self.entities.all[id];
        let is_external = is_external_definition(self.entities, entity.first());
        let Some(default) = entity.definitions[DEFAULT] else { return is_external };
        let is_inline = self.is_inline(default);
        // Another file may have the version of an inline function that this one has no use for.
        let differs = |build| self.used(id, build).map_or(is_inline, |own| own.section != default.section);
        (is_external || is_inline || escapes) && (0..entity.definitions.len()).any(differs)
    }

    /// Another file's default may take such data from here, so it must not lead to code that only a target runs.
    fn may_keep_name(&self, id: EntityId) -> bool {
        let (entities, definition) = (self.entities, self.entities.all[id].first());
        let Some(symbol) = entities.symbol(definition).filter(|symbol| !symbol.is_local()) else {
            return false;
        };
        if symbol.build == DEFAULT || !self.is_inline(definition) {
            return true;
        }
        let is_as_default = entities.source.declaration(DEFAULT, symbol.name).is_some()
            && !entities.source.differs(symbol.name);
        if self.has_default(symbol.name) || entities.all[id].kind == Kind::Replicable && !is_as_default {
            return false;
        }
        let (mut pending, mut seen) = (vec![definition.section], FxHashSet::default());
        while let Some(section) = pending.pop() {
            for relocation in &entities.objects.sections[section].relocations {
                let Referent::Entity(other, _) = entities.referent(relocation).0 else { continue };
                let (entity, own) = (&entities.all[other], self.used(other, symbol.build));
                if entity.kind != Kind::Function {
                    pending.extend(own.map(|own| own.section).filter(|&section| seen.insert(section)));
                } else if entity.definitions[DEFAULT].is_none()
                    && !is_external_definition(entities, entity.first())
                {
                    return false;
                }
            }
        }
        true
    }

    /// The name of a build's version of something.
    pub fn version_name(&self, name: &[u8], build: usize) -> BString {
        let (function, part) = name.split_at(name.find(".cold").unwrap_or(name.len()));
        let mut name =
            BString::from([&function.replace("@", "."), self.suffixes[build].as_bytes(), part].concat());
        // The source may declare a version for the same target.
        while self.defined.contains_key(&name[..]) {
            name.extend(b".whole");
        }
        name
    }

    pub fn is_renamed(&self, id: SymbolId) -> bool {
        let symbol = &self.entities.objects.symbols[id];
        match (self.entities.of_function(id), symbol.section) {
            (Some(function), _) => symbol.build != DEFAULT || self.has_stub(function),
            (None, Some(section)) if self.entities.roles[section] == Role::Runtime => false,
            (None, section) => {
                symbol.build != DEFAULT
                    && !section.is_some_and(|own| self.keeps_name[own] && !symbol.is_local())
            }
        }
    }

    pub fn name(&self, id: SymbolId) -> BString {
        let symbol = &self.entities.objects.symbols[id];
        if self.is_renamed(id) { self.version_name(symbol.name, symbol.build) } else { symbol.name.into() }
    }

    pub fn has_mark(&self, id: SymbolId, mark: Mark) -> bool {
        let symbol = &self.entities.objects.symbols[id];
        let is_inline = |section| self.is_inline(Definition { section, symbol: Some(id) });
        symbol.build == DEFAULT
            && symbol.section.is_some_and(is_inline)
            && match mark {
                Mark::Body => self.entities.of_function(id).is_some(),
                Mark::Address => self.entities.declaration(symbol).is_some_and(|own| own.is_virtual),
            }
    }

    /// A way to the default's definition that leads to no plain object, if it has one and the source makes that matter.
    fn marked(&self, id: SymbolId, mark: Mark) -> Option<Destination<'a>> {
        let differs = self.entities.source.differs(self.entities.objects.symbols[id].name);
        (differs && self.has_mark(id, mark)).then_some(Destination::Marked(mark, id))
    }

    /// With the addend that is left.
    pub fn resolve(&self, relocation: &Relocation, is_call: bool) -> (Destination<'a>, i64) {
        let (entities, symbol) = (self.entities, &self.entities.objects.symbols[relocation.symbol]);
        let own = |section: SectionId| match symbol.is_named() {
            true => (Destination::Symbol(relocation.symbol), relocation.addend),
            false if entities.objects.sections[section].has(elf::SHF_MERGE) => {
                let (offset, addend) = literal_offset(symbol, relocation);
                (Destination::Place(section, offset), addend)
            }
            false => (Destination::Place(section, symbol.value), relocation.addend),
        };
        let destination = match (entities.referent(relocation).0, symbol.section) {
            (Referent::Entity(id, _), _) if entities.all[id].kind == Kind::Function => {
                self.function(id, symbol.build, is_call && symbol.kind != elf::STT_GNU_IFUNC)
            }
            (Referent::Entity(id, offset), Some(section)) => {
                let section = self.used(id, symbol.build).map_or(section, |used| used.section);
                let twins = entities.objects.sections[section].symbols.iter().copied();
                let twins =
                    twins.filter(|&twin| symbol.is_named() && entities.objects.symbols[twin].value == offset);
                let twin = twins.max_by_key(|&twin| entities.objects.symbols[twin].name == symbol.name);
                twin.map_or(Destination::Place(section, offset), |twin| {
                    let marked = self.marked(twin, Mark::Address);
                    marked
                        .filter(|_| entities.all[id].kind == Kind::Replicable)
                        .unwrap_or(Destination::Symbol(twin))
                })
            }
            (Referent::Literal(_) | Referent::Private(..), Some(section)) => return own(section),
            _ => Destination::Name(symbol.name),
        };
        (destination, relocation.addend)
    }

    /// Where a build that defines a function calls it, or finds its address.
    pub fn function(&self, id: EntityId, build: usize, is_call: bool) -> Destination<'a> {
        let (entities, entity) = (self.entities, &self.entities.all[id]);
        let definition = self.used(id, build).unwrap_or(entity.first());
        let symbol_id = definition.symbol.expect("a function has a symbol");
        let symbol = &entities.objects.symbols[symbol_id];
        let (by_name, own) = (Destination::Name(symbol.name), Destination::Symbol(symbol_id));
        if is_external_definition(entities, definition) {
            // The default's code may be shared, and must then reach the running build's.
            let binds_locally = entities.declaration(symbol).is_some_and(|own| own.binds_locally);
            return if is_call && symbol.build != DEFAULT && binds_locally { own } else { by_name };
        }
        match entity.definitions[DEFAULT].and_then(|default| default.symbol) {
            Some(default) if !is_call => self.marked(default, Mark::Address).unwrap_or(by_name),
            Some(default) if default == symbol_id && self.is_inline(definition) => {
                self.marked(default, Mark::Body).unwrap_or(by_name)
            }
            _ => own,
        }
    }
}

/// The functions whose address the file takes.
fn escaping(entities: &Entities) -> EntitySet<EntityId> {
    let mut escaping = EntitySet::new();
    for (id, _) in entities.objects.sections.iter().filter(|(_, section)| section.has(elf::SHF_ALLOC)) {
        for (relocation, is_call) in entities.references(id) {
            let is_resolver = entities.objects.symbols[relocation.symbol].kind == elf::STT_GNU_IFUNC;
            escaping.extend(entities.of_function(relocation.symbol).filter(|_| !is_call || is_resolver));
        }
    }
    escaping
}
