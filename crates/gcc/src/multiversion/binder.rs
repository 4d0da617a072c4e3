//! Binds names once the verdicts are in: losers go, a function with a survivor gets a stub at its entry, and a
//! version's calls go straight to the versions that dispatch would pick.

use anyhow::Result;
use bstr::{BString, ByteSlice};
use primrose_versions::classes::Origin;
use primrose_versions::dispatch::{Caller, Choice, Dispatcher, settled};
use primrose_versions::target::Architecture;
use rustc_hash::FxHashMap;

use super::family::{Emitted, Family, Version};
use super::listing::Editor;

pub fn bind(
    architecture: Architecture,
    families: &[Family],
    emitted: &FxHashMap<BString, Emitted>,
    assembly: &[u8],
) -> Result<Vec<u8>> {
    let dispatched = Dispatched::new(families, emitted);
    let mut bodies: Vec<_> = (families.iter())
        .flat_map(|family| family.versions.iter().map(move |version| (family, version)))
        .filter_map(|(family, version)| Some((emitted.get(&version.symbol)?, family, version)))
        .collect();
    bodies.sort_by_key(|(body, ..)| body.span.start);
    let mut dispatcher = Dispatcher::new(architecture, families[0].baseline, assembly);
    let mut editor = Editor::new(assembly);
    for (body, family, version) in bodies {
        let span = body.span.clone();
        if version.target.is_default() {
            let choices: Vec<_> =
                family.kept().map(|kept| Choice { target: &kept.target, symbol: &kept.symbol }).collect();
            if !choices.is_empty() {
                editor.add_stub(span, &family.symbol, |in_cfi| dispatcher.stub(&choices, in_cfi))?;
            }
        } else if version.is_kept() {
            let caller =
                Caller::version(family.baseline, &version.target, family.kept().map(|rival| &rival.target));
            editor.redirect_calls(span, |callee| dispatched.direct(callee, &caller, body));
        } else {
            editor.remove(span, &version.symbol, stand_in(family, version));
        }
    }
    let mut text = editor.finish();
    text.extend(dispatcher.finish().as_bytes());
    Ok(text)
}

/// Code may name a hand-written version, so the name of one that goes becomes its twin's.
fn stand_in<'a>(family: &'a Family, version: &Version) -> Option<&'a [u8]> {
    let (twin, _) =
        version.judged.as_ref().filter(|_| version.origin == Origin::HandWritten)?.same_as.as_ref()?;
    family.versions.iter().find(|other| other.target.spelling() == twin).map(|other| other.symbol.as_slice())
}

/// The functions that have a stub, by each name that no other definition can take.
struct Dispatched<'a>(FxHashMap<&'a [u8], (&'a Family, &'a Emitted)>);

impl<'a> Dispatched<'a> {
    fn new(families: &'a [Family], emitted: &'a FxHashMap<BString, Emitted>) -> Self {
        let with_stub = families.iter().filter(|family| family.kept().next().is_some());
        let named = with_stub.flat_map(|family| {
            let body = &emitted[&family.symbol];
            body.local_names.iter().map(move |name| (name.as_bytes(), (family, body)))
        });
        Self(named.collect())
    }

    /// The version that a call from `from` may go straight to.
    fn direct(&self, callee: &[u8], caller: &Caller, from: &Emitted) -> Option<&'a [u8]> {
        let &(family, body) = self.0.get(callee)?;
        // The linker may drop this unit's copy of another comdat group.
        if !body.group.is_empty() && body.group != from.group {
            return None;
        }
        let chosen = settled(caller, family.kept().map(|version| &version.target))?;
        family.kept().nth(chosen).map(|version| version.symbol.as_slice())
    }
}
