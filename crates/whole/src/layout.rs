//! The sections that stay: all of the default's, and those of the other builds that something leads to.

use bstr::BString;
use cranelift_entity::{EntitySet, SecondaryMap};
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::binding::{Binding, Destination, Mark};
use crate::entities::EntityId;
use crate::objects::{DEFAULT, SectionId, Symbol};
use crate::roles::Role;

/// The most that any target asks of a vector.
const VECTOR_ALIGNMENT: u64 = 64;
const LEAST_VECTOR_ALIGNMENT: u64 = 16;

pub struct Layout<'a> {
    pub binding: &'a Binding<'a>,
    /// The constants that get their build's value at load time.
    pub loaded: Vec<EntityId>,
    stays: EntitySet<SectionId>,
    /// The members of a group that several builds bring, each with the one that stays.
    twins: SecondaryMap<SectionId, Option<SectionId>>,
    /// By build, those that hold versions.
    renamed_groups: FxHashSet<(usize, &'a [u8])>,
}

impl<'a> Layout<'a> {
    pub fn new(binding: &'a Binding<'a>, loaded: Vec<EntityId>) -> Self {
        let (stays, twins, renamed_groups) = Default::default();
        let mut layout = Self { binding, loaded, stays, twins, renamed_groups };
        layout.keep_reachable();
        layout.keep_descriptions();
        layout
    }

    pub fn stays(&self, section: SectionId) -> bool {
        self.stays.contains(section)
    }

    /// The section that holds the same, if any does.
    pub fn survivor(&self, section: SectionId) -> Option<SectionId> {
        Some(self.twins[section].unwrap_or(section)).filter(|&section| self.stays(section))
    }

    pub fn is_loaded(&self, section: SectionId) -> bool {
        self.binding.entities.of_data(section).is_some_and(|own| self.loaded.binary_search(&own).is_ok())
    }

    fn roots(&self) -> Vec<SectionId> {
        let (binding, entities) = (self.binding, self.binding.entities);
        let mut roots = Vec::new();
        for (id, section) in &entities.objects.sections {
            let is_root = match entities.roles[id] {
                Role::Structure | Role::Frames | Role::Description | Role::Runtime => false,
                Role::Calls => true,
                Role::Sites => section.group.is_none() || section.build == DEFAULT,
                _ => section.build == DEFAULT || self.is_loaded(id),
            };
            roots.extend(is_root.then_some(id));
        }
        for (id, entity) in &entities.all {
            let first = entity.first();
            let is_known_elsewhere = entities.symbol(first).is_some_and(|symbol| !symbol.is_local());
            let is_retained = entities.objects.sections[first.section].has(elf::SHF_GNU_RETAIN);
            if is_known_elsewhere || is_retained || binding.has_stub(id) {
                roots.extend(
                    (0..entity.definitions.len()).filter_map(|build| Some(binding.used(id, build)?.section)),
                );
            }
        }
        roots
    }

    fn keep_reachable(&mut self) {
        let (binding, entities) = (self.binding, self.binding.entities);
        let mut pending = self.roots();
        while let Some(id) = pending.pop() {
            if !self.stays.insert(id) {
                continue;
            }
            let section = &entities.objects.sections[id];
            if section.build != DEFAULT && section.symbols.iter().any(|&own| binding.is_renamed(own)) {
                let is_public = entities.objects.symbols_in(id).any(|symbol| !symbol.is_local());
                self.renamed_groups
                    .extend(section.group.filter(|_| is_public).map(|group| (section.build, group)));
            }
            for (relocation, is_call) in entities.references(id) {
                match binding.resolve(relocation, is_call).0 {
                    Destination::Symbol(symbol) => pending.extend(entities.objects.symbols[symbol].section),
                    Destination::Place(section, _) => pending.push(section),
                    Destination::Name(_) | Destination::Marked(..) => {}
                }
            }
        }
    }

    /// These keep no code alive.
    fn keep_descriptions(&mut self) {
        let entities = self.binding.entities;
        let sections = &entities.objects.sections;
        let of_program =
            |id: SectionId| !matches!(entities.roles[id], Role::Description | Role::Runtime | Role::Sites);
        let mut groups = FxHashMap::<_, bool>::default();
        for (id, section) in sections.iter().filter(|&(id, _)| of_program(id)) {
            *groups.entry((section.build, section.group)).or_default() |= self.stays(id);
        }
        let mut members = FxHashMap::default();
        for (id, section) in
            sections.iter().filter(|&(id, _)| !of_program(id) || entities.roles[id] == Role::Frames)
        {
            let stays = match (section.group, groups.get(&(section.build, section.group))) {
                (None, _) => true,
                (Some(_), Some(&stays)) => stays,
                (Some(group), None) => {
                    *self.twins[id].insert(*members.entry((group, section.name)).or_insert(id)) == id
                }
            };
            if stays && section.describes.is_none_or(|other| self.stays(other)) {
                self.stays.insert(id);
            }
        }
    }

    /// The mark of an inline function's default body, if that must not come from a plain object.
    pub fn demanded_mark(&self, symbol: &Symbol) -> Option<BString> {
        let is_demanded = !symbol.is_local() && self.binding.entities.source.differs(symbol.name);
        (is_demanded && self.binding.has_default(symbol.name)).then(|| Mark::Body.on(symbol))
    }

    /// The most bytes that any build's value of a constant has.
    pub fn loaded_size(&self, section: SectionId) -> u64 {
        let entities = self.binding.entities;
        let definitions = entities
            .of_data(section)
            .into_iter()
            .flat_map(|own| entities.all[own].definitions.iter().flatten());
        definitions.filter_map(|&own| Some(entities.symbol(own)?.size)).max().unwrap_or(0)
    }

    pub fn group(&self, id: SectionId) -> Option<BString> {
        let section = &self.binding.entities.objects.sections[id];
        let group = section.group?;
        Some(match self.renamed_groups.contains(&(section.build, group)) && !self.is_loaded(id) {
            true => self.binding.version_name(group, section.build),
            false => group.into(),
        })
    }

    /// The alignment and the size that serve every build that uses a section.
    pub fn extent(&self, id: SectionId) -> (u64, u64) {
        let entities = self.binding.entities;
        let section = &entities.objects.sections[id];
        let Some(data) = entities.of_data(id) else { return (section.alignment, section.size) };
        let entity = &entities.all[data];
        let users = (0..entity.definitions.len())
            .filter(|&build| self.binding.used(data, build).is_some_and(|own| own.section == id));
        let twins = users
            .filter_map(|build| entity.definitions[build])
            .map(|own| &entities.objects.sections[own.section]);
        let (alignment, size) = twins.fold((section.alignment, section.size), |(alignment, size), twin| {
            (twin.alignment.max(alignment), twin.size.max(size))
        });
        // The linker may take this copy for another file's build, which has not been seen here.
        let is_partly_unseen = section.group.is_some() && entity.definitions.iter().any(Option::is_none);
        let may_hold_vectors = is_partly_unseen && alignment >= LEAST_VECTOR_ALIGNMENT;
        (if may_hold_vectors { alignment.max(VECTOR_ALIGNMENT) } else { alignment }, size)
    }
}
