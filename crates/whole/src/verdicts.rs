//! The record of which functions have versions, and why.

use bstr::ByteSlice;
use primrose_ir::demangle;
use primrose_machine::Likeness;
use primrose_versions::classes::{Reason, Twin};
use primrose_versions::record::{self, Verdict};
use primrose_versions::target::Target;
use rustc_hash::FxHashSet;

use crate::entities::{EntityId, Kind};
use crate::layout::Layout;
use crate::objects::{DEFAULT, SectionId, Symbol};
use crate::sharing::Difference;

pub fn functions(layout: &Layout, targets: &[Target]) -> Vec<record::Function> {
    let (binding, entities) = (layout.binding, layout.binding.entities);
    let mut functions: Vec<_> =
        entities.all.iter().filter(|(_, entity)| entity.kind == Kind::Function).collect();
    // A function goes by one of its names, a public one if it has any.
    functions.sort_by_key(|(_, entity)| {
        (entity.first().section, entities.symbol(entity.first()).map(Symbol::is_local))
    });
    let mut seen = FxHashSet::default();
    let record = |(id, entity): (EntityId, &crate::entities::Entity)| {
        let (first, symbol) = (entity.first(), entities.symbol(entity.first())?);
        let is_listed = layout.stays(first.section) && seen.insert((first.section, symbol.value));
        is_listed.then(|| record::Function {
            symbol: symbol.name.as_bstr().to_string(),
            shared: binding.is_inline(first),
            lacks_stub: !binding.has_stub(id),
            versions: (0..targets.len()).filter_map(|build| version(layout, targets, id, build)).collect(),
            ..record::Function::default()
        })
    };
    functions.into_iter().filter_map(record).collect()
}

fn version(layout: &Layout, targets: &[Target], id: EntityId, build: usize) -> Option<record::Version> {
    let (binding, entities) = (layout.binding, layout.binding.entities);
    let mut version =
        record::Version { target: targets[build].to_string(), verdict: Verdict::Prune, ..Default::default() };
    let Some(own) = entities.all[id].definitions[build] else {
        version.reason = "this target's build has inlined it, or has no use for it".into();
        return (build != DEFAULT).then_some(version);
    };
    version.symbol = binding.name(own.symbol?).to_string();
    version.bytes = binding.sharing.bytes.get(&own.symbol?).copied().unwrap_or(entities.symbol(own)?.size);
    let fallback = &targets[binding.sharing.fallbacks[build]];
    match binding.sharing.differences[own.section].filter(|_| layout.stays(own.section)) {
        _ if build == DEFAULT => version.verdict = Verdict::Default,
        Some(difference) => {
            version.verdict = Verdict::Keep;
            version.reason = match difference {
                Difference::NoCounterpart => {
                    format!("--whole: the build for {fallback} has no such function")
                }
                Difference::Content => "--whole: its code is different".into(),
                Difference::ReliesOn(other) => {
                    format!("--whole: it goes with {}, which differs", name(layout, other))
                }
                Difference::HasSites => "--whole: a table names places in its code".into(),
            };
        }
        None => {
            let reason = match binding.sharing.likenesses.get(&(id, build)) {
                Some(Likeness::Identical) => Some(Reason::Twin(Twin::Identical(fallback.to_string()))),
                Some(Likeness::Equivalent) => Some(Reason::Twin(Twin::Equivalent(fallback.to_string()))),
                _ => None,
            };
            match reason.filter(|_| binding.sharing.differences[own.section].is_none()) {
                Some(reason) => (version.same_as, version.reason) = (reason.same_as(), reason.to_string()),
                None => version.reason = "nothing calls it".into(),
            }
        }
    }
    Some(version)
}

fn name(layout: &Layout, section: SectionId) -> String {
    let symbol = layout.binding.entities.objects.symbols_in(section).next();
    symbol.map_or("a constant".into(), |symbol| {
        primrose_ir::names::short(&demangle(&symbol.name.to_str_lossy()))
    })
}
