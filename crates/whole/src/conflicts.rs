//! What must exist once in a program, and is not the same in every build.

use std::fmt;

use bstr::ByteSlice;
use object::elf;
use primrose_ir::demangle;
use primrose_versions::target::Target;

use crate::binding::Binding;
use crate::entities::{Definition, EntityId, Kind, Referent};
use crate::objects::DEFAULT;
use crate::roles::Role;
use crate::sharing::{is_external_definition, is_same_data, is_same_shape};

#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    #[error(
        "`{name}` has {} bytes for {} and {} for {}, but --whole keeps one copy of it for all CPUs; \
         give it one size for every target, or put it in a file that is built without --whole",
        sizes[0], targets[0], sizes[1], targets[1]
    )]
    Size { name: String, sizes: [u64; 2], targets: [String; 2] },
    #[error(
        "the initial value of `{name}` differs between {} and {}, but --whole keeps one copy of it for all CPUs; \
         make it const, or set it when the program runs",
        targets[0], targets[1]
    )]
    Value { name: String, targets: [String; 2] },
    #[error(
        "the calling convention of `{name}` differs between {} and {}, and other modules know only one; \
         pass its vectors through pointers, or make it static or inline",
        targets[0], targets[1]
    )]
    Convention { name: String, targets: [String; 2] },
    #[error(
        "`{name}` is defined for {} but not for {}, and --whole exports the same symbols on all CPUs; \
         define it for every target, or make it static or inline",
        targets[0], targets[1]
    )]
    Missing { name: String, targets: [String; 2] },
    #[error(
        "the section `{name}` differs between {} and {}, but --whole keeps one copy of it for all CPUs; \
         give it the same contents for every target, or move them to a file that is built without --whole",
        targets[0], targets[1]
    )]
    Section { name: String, targets: [String; 2] },
}

#[derive(Debug, thiserror::Error)]
pub struct Conflicts(pub Vec<Conflict>);

impl fmt::Display for Conflicts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|conflict| writeln!(f, "{conflict}"))
    }
}

/// Gives the constants that differ, and that other files know by name or a constructor writes. Each gets its build's value at
/// load time.
pub fn check(binding: &Binding, targets: &[Target]) -> Result<Vec<EntityId>, Conflicts> {
    let (mut loaded, mut conflicts) = (Vec::new(), Vec::new());
    for (id, entity) in &binding.entities.all {
        let first = entity.first();
        let own = binding.entities.objects.sections[first.section].build;
        let conflict = |(build, other): (usize, &Option<Definition>)| {
            let targets = [own, build].map(|build| targets[build].to_string());
            compare(binding, entity.kind, first, *other, targets)
        };
        let found =
            entity.definitions.iter().enumerate().filter(|&(build, _)| build != own).find_map(conflict);
        match found {
            Some(Conflict::Size { .. } | Conflict::Value { .. }) if can_be_loaded(binding, id) => {
                loaded.push(id)
            }
            found => conflicts.extend(found),
        }
    }
    if conflicts.is_empty() { Ok(loaded) } else { Err(Conflicts(conflicts)) }
}

fn compare(
    binding: &Binding,
    kind: Kind,
    first: Definition,
    other: Option<Definition>,
    targets: [String; 2],
) -> Option<Conflict> {
    let entities = binding.entities;
    let (section, symbol) = (&entities.objects.sections[first.section], entities.symbol(first));
    let in_section = |targets| Conflict::Section { name: section.name.as_bstr().to_string(), targets };
    let is_opaque = entities.roles[first.section] == Role::Opaque;
    let is_exported = is_external_definition(entities, first) && symbol.is_some_and(|own| own.is_exported());
    let name = || demangle(&symbol.map_or(section.name, |own| own.name).to_str_lossy());
    let Some(other) = other else {
        return match is_opaque && section.group.is_none() {
            true => Some(in_section(targets)),
            false => is_exported.then(|| Conflict::Missing { name: name(), targets }),
        };
    };
    let sections = [first.section, other.section];
    match kind {
        Kind::Function => {
            let convention = |own| Some(&entities.declaration(entities.symbol(own)?)?.convention);
            (is_exported && convention(first) != convention(other))
                .then(|| Conflict::Convention { name: name(), targets })
        }
        Kind::Replicable => None,
        _ if is_same_data(entities, sections, |build, referent| {
            (referent, version(binding, build, referent))
        }) =>
        {
            None
        }
        _ if is_opaque => Some(in_section(targets)),
        _ if is_same_shape(entities, sections) => Some(Conflict::Value { name: name(), targets }),
        _ => {
            let sizes = [first, other].map(|own| entities.symbol(own).map_or(0, |symbol| symbol.size));
            Some(Conflict::Size { name: name(), sizes, targets })
        }
    }
}

/// The build whose copy a pointer leads to.
fn version(binding: &Binding, build: usize, referent: Referent) -> Option<usize> {
    let Referent::Entity(id, _) = referent else { return None };
    let entity = &binding.entities.all[id];
    let has_one_address =
        entity.kind == Kind::Function && (entity.definitions[DEFAULT].is_some() || binding.has_stub(id));
    let used = binding.used(id, build).filter(|_| !has_one_address)?;
    Some(binding.entities.objects.sections[used.section].build)
}

/// Another file's definition may override a weak one, and lie in read-only memory.
fn can_be_loaded(binding: &Binding, id: EntityId) -> bool {
    let (entities, entity) = (binding.entities, &binding.entities.all[id]);
    let is_alone = |own: &Definition| {
        let is_fixed =
            binding.is_inline(*own) || entities.symbol(*own).is_some_and(|own| own.binding != elf::STB_WEAK);
        is_fixed && entities.objects.symbols_in(own.section).all(|symbol| symbol.value == 0)
    };
    // Another module may already have constructed an inline one.
    let is_constructed = |own: &Definition| {
        let declaration = entities.symbol(*own).and_then(|symbol| entities.declaration(symbol));
        let is_local_to_thread = entities.objects.sections[own.section].has(elf::SHF_TLS);
        declaration.is_some_and(|own| own.is_const) && !binding.is_inline(*own) && !is_local_to_thread
    };
    let is_constant =
        entity.kind == Kind::Constant || entity.definitions.iter().flatten().all(is_constructed);
    is_constant && entity.definitions.iter().flatten().all(is_alone)
}
