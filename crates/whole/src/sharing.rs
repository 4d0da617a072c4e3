//! Which sections a build takes from its *fallback*, the best build that runs wherever it does.
//!
//! Each section is compared with its counterpart on the assumption that all which it refers to is shared. Every difference
//! then flows back to the sections that rely on it. Taking a function's address relies on nothing, since that is its stub's.

use cranelift_entity::SecondaryMap;
use object::elf;
use primrose_machine::{Comparer, Image, ImageBuilder, Likeness, Place, Premise};
use primrose_versions::target::Target;
use rustc_hash::FxHashMap;

use crate::entities::{Definition, Entities, EntityId, Kind, Referent, literal_offset};
use crate::objects::{DEFAULT, SectionId, Symbol, SymbolId};
use crate::roles::Role;

/// Why a build needs its own copy of a section.
#[derive(Clone, Copy)]
pub enum Difference {
    NoCounterpart,
    Content,
    ReliesOn(SectionId),
    /// A table names places in it.
    HasSites,
}

pub struct Sharing {
    /// For each build.
    pub fallbacks: Vec<usize>,
    pub differences: SecondaryMap<SectionId, Option<Difference>>,
    /// How alike each function is to its counterpart, by build.
    pub likenesses: FxHashMap<(EntityId, usize), Likeness>,
    /// The size of each function that could be decoded, with its cold part.
    pub bytes: FxHashMap<SymbolId, u64>,
}

impl Sharing {
    pub fn new(entities: &Entities, targets: &[Target]) -> Self {
        let fallback = |build: usize| (0..build).rfind(|&lower| targets[lower].is_subset_of(&targets[build]));
        let fallbacks = (0..targets.len()).map(|build| fallback(build).unwrap_or(DEFAULT)).collect();
        let mut sharing = Self {
            fallbacks,
            differences: SecondaryMap::new(),
            likenesses: FxHashMap::default(),
            bytes: FxHashMap::default(),
        };
        let found = sharing.compare(entities);
        sharing.propagate(entities, found);
        sharing
    }

    /// The definition that a build uses, if it has one.
    pub fn used(&self, entities: &Entities, entity: EntityId, mut build: usize) -> Option<Definition> {
        let entity = &entities.all[entity];
        let mut definition = entity.definitions[build]?;
        if matches!(entity.kind, Kind::Constant | Kind::Variable) {
            return Some(entity.first());
        }
        while build != DEFAULT && self.differences[definition.section].is_none() {
            build = self.fallbacks[build];
            definition = entity.definitions[build]?;
        }
        Some(definition)
    }

    fn compare(&mut self, entities: &Entities) -> Vec<(SectionId, Difference)> {
        let (image, bases) = image(entities);
        let mut comparer = Comparer::new(&image, |_, _| None);
        let mut found = Vec::new();
        for (id, entity) in
            entities.all.iter().filter(|(_, own)| matches!(own.kind, Kind::Function | Kind::Replicable))
        {
            comparer.forget_code();
            for own in entity.definitions.iter().flatten().filter(|_| entity.kind == Kind::Function) {
                let code =
                    entities.symbol(*own).map(|symbol| comparer.function(bases[own.section] + symbol.value));
                self.bytes.extend(own.symbol.zip(code.and_then(Result::ok).map(|code| code.bytes())));
            }
            for (build, own) in entity.definitions.iter().enumerate().skip(DEFAULT + 1) {
                let Some(own) = *own else { continue };
                let Some(other) = entity.definitions[self.fallbacks[build]] else {
                    found.push((own.section, Difference::NoCounterpart));
                    continue;
                };
                let is_same = match (entity.kind, entities.symbol(own), entities.symbol(other)) {
                    (Kind::Function, Some(first), Some(second)) => {
                        // A copy that the optimiser made, such as `f.isra.0`, may have other parameters in each build.
                        let premise =
                            if first.name.contains(&b'.') { Premise::None } else { Premise::OneSource };
                        let entries = [bases[own.section] + first.value, bases[other.section] + second.value];
                        let likeness = comparer.compare(entries[0], entries[1], premise);
                        self.likenesses.insert((id, build), likeness);
                        likeness != Likeness::Different
                            && (first.kind, first.other) == (second.kind, second.other)
                    }
                    _ => is_same_data(entities, [own.section, other.section], |_, referent| referent),
                };
                found.extend((!is_same).then_some((own.section, Difference::Content)));
            }
        }
        found
    }

    fn propagate(&mut self, entities: &Entities, mut found: Vec<(SectionId, Difference)>) {
        let (mut reliant, mut groups) = (SecondaryMap::<_, Vec<_>>::new(), FxHashMap::default());
        for (id, section) in entities.objects.sections.iter().filter(|(_, section)| section.build != DEFAULT)
        {
            let role = entities.roles[id];
            if !matches!(role, Role::Code | Role::Constant | Role::Variable | Role::Sites) {
                continue;
            }
            // The linker takes a group whole, so every file must give its version the same members.
            if let Some(other) = section.group.and_then(|group| groups.insert((section.build, group), id)) {
                reliant[other].push(id);
                reliant[id].push(other);
            }
            for (relocation, is_call) in entities.references(id) {
                let Some(other) = entities.objects.symbols[relocation.symbol].section else { continue };
                match entities.referent(relocation).0 {
                    Referent::Entity(entity, _)
                        if self.binds_to_version(entities, entity, section.build, is_call) =>
                    {
                        reliant[other].push(id)
                    }
                    Referent::Private(..) if role == Role::Sites => found.push((other, Difference::HasSites)),
                    Referent::Private(..) => {
                        reliant[other].push(id);
                        reliant[id].extend((entities.roles[other] == Role::Code).then_some(other));
                    }
                    _ => {}
                }
            }
        }
        // By breadth, so that each section has its nearest cause.
        let mut pending = std::collections::VecDeque::from(found);
        while let Some((id, difference)) = pending.pop_front() {
            let is_single = |data| matches!(entities.all[data].kind, Kind::Constant | Kind::Variable);
            if self.differences[id].is_none() && !entities.of_data(id).is_some_and(is_single) {
                self.differences[id] = Some(difference);
                // A private section is part of its function, and passes on the cause that it was given.
                let is_private = entities.in_section(id).next().is_none();
                let cause = if is_private { difference } else { Difference::ReliesOn(id) };
                pending.extend(reliant[id].iter().map(|&other| (other, cause)));
            }
        }
    }

    /// Whether a reference leads to a build's own version, where there is one.
    fn binds_to_version(&self, entities: &Entities, id: EntityId, build: usize, is_call: bool) -> bool {
        let entity = &entities.all[id];
        match entity.kind {
            Kind::Function if is_external_definition(entities, entity.first()) => false,
            Kind::Function => is_call || entity.definitions[DEFAULT].is_none(),
            // With no counterpart, only its value can have passed the comparison.
            Kind::Replicable => entity.definitions[self.fallbacks[build]].is_some(),
            Kind::Constant | Kind::Variable => false,
        }
    }
}

/// Whether it is one file's definition for all files, which they reach by its name.
pub fn is_external_definition(entities: &Entities, definition: Definition) -> bool {
    entities.objects.sections[definition.section].group.is_none()
        && entities.symbol(definition).is_some_and(|symbol| !symbol.is_local())
}

/// Whether two sections hold the same objects. `meaning` says what a build's reference stands for.
pub fn is_same_data<'a, T: PartialEq>(
    entities: &Entities<'a>,
    ids: [SectionId; 2],
    meaning: impl Fn(usize, Referent<'a>) -> T,
) -> bool {
    let [first, second] = ids.map(|id| &entities.objects.sections[id]);
    let references = ids.map(|id| {
        let section = &entities.objects.sections[id];
        let meaning = &meaning;
        section.relocations.iter().map(move |relocation| {
            let (referent, addend) = entities.referent(relocation);
            (relocation.offset, relocation.kind, meaning(section.build, referent), addend)
        })
    });
    // A sanitizer pads an object by its alignment.
    let value =
        |bytes: &'a [u8]| &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let [own, others] = references;
    is_same_shape(entities, ids)
        && first.has(elf::SHF_TLS) == second.has(elf::SHF_TLS)
        && value(first.bytes) == value(second.bytes)
        && own.eq(others)
}

/// Whether two sections have objects of the same sizes in the same places.
pub fn is_same_shape(entities: &Entities, ids: [SectionId; 2]) -> bool {
    let [first, second] = ids.map(|id| {
        let symbols = entities.objects.symbols_in(id);
        let is_private = symbols.clone().all(Symbol::is_local);
        let symbols = symbols.filter(|own| is_private || !own.is_local());
        let mut shape: Vec<_> =
            symbols.map(|own| (own.value, own.size, (!own.is_local()).then_some(own.name))).collect();
        shape.sort_unstable();
        shape.dedup();
        if shape.is_empty() { vec![(0, entities.objects.sections[id].size, None)] } else { shape }
    });
    first == second
}

/// All builds side by side, with each entity at one place for them all. Also gives each section's address.
fn image<'a>(entities: &Entities<'a>) -> (Image<'a>, SecondaryMap<SectionId, u64>) {
    let objects = entities.objects;
    let (mut image, mut bases) = (ImageBuilder::new(objects.architecture), SecondaryMap::new());
    let loaded = || objects.sections.iter().filter(|(_, section)| section.has(elf::SHF_ALLOC));
    for (id, section) in loaded() {
        let is_writable = entities.roles[id] != Role::Constant && section.has(elf::SHF_WRITE);
        bases[id] = image.section(section.name, section.bytes, section.has(elf::SHF_EXECINSTR), is_writable);
        for symbol in objects.symbols_in(id).filter(|symbol| symbol.is_function()) {
            image.function(symbol.name, bases[id] + symbol.value, symbol.size);
        }
    }
    let mut places = FxHashMap::default();
    for (id, section) in loaded() {
        for relocation in &section.relocations {
            let symbol = &objects.symbols[relocation.symbol];
            let (referent, addend) = entities.referent(relocation);
            let (key, offset) = match referent {
                Referent::Entity(entity, offset) => (Referent::Entity(entity, 0), offset as i64),
                _ => (referent, 0),
            };
            let place = *places.entry(key).or_insert_with(|| match (referent, symbol.section) {
                (Referent::Private(own, offset), _) => Place::At(bases[own] + offset),
                (Referent::Literal(_), Some(own)) => {
                    Place::At(bases[own] + literal_offset(symbol, relocation).0)
                }
                // What is known by its content alone may also match by the part that an instruction loads.
                (Referent::Entity(..), Some(own)) if objects.sections[own].symbols.is_empty() => {
                    Place::At(bases[own])
                }
                _ => image.import(symbol.name),
            });
            image.relocation(bases[id] + relocation.offset, relocation.kind, place, offset + addend);
        }
    }
    (image.finish(), bases)
}
