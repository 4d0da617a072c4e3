//! Assembles the unit on trial, and has each family's machine code judged.

use anyhow::Result;
use bstr::BString;
use primrose_machine::{Function, Image};
use primrose_versions::classes::{self, Origin};
use primrose_versions::float::Hazard;
use primrose_versions::record::{self, Verdict};
use rustc_hash::FxHashMap;

use super::cloner::give_up;
use super::family::{Emitted, Family, Version};
use super::listing::Editor;
use crate::Unit;
use crate::session::contain;
use crate::wire::Answer;

pub fn decide(
    unit: &Unit,
    families: &mut [Family],
    emitted: &FxHashMap<BString, Emitted>,
    assembly: &[u8],
    answer: &mut Answer,
) {
    let outcome = contain(|| judge(families, emitted, &unit.assemble(assembly)?));
    let Err(error) = outcome else { return };
    // If the user's own assembly is at fault, the real assembler says so, and we have nothing to add.
    let is_ours = unit.assemble(&without_clones(families, emitted, assembly)).is_ok();
    let mut unheard = Answer::default();
    for family in families {
        give_up(family, &format!("{error:#}"), if is_ours { &mut *answer } else { &mut unheard });
    }
}

fn judge(families: &mut [Family], emitted: &FxHashMap<BString, Emitted>, object: &[u8]) -> Result<()> {
    let image = Image::parse(object)?;
    // A hand-written version in another file is still a rival to those here.
    let is_rival = |version: &Version| version.origin == Origin::HandWritten && !version.target.is_default();
    let has_code = |version: &&mut Version| emitted.contains_key(&version.symbol) || is_rival(version);
    let mut contest = Vec::new();
    for family in families.iter_mut() {
        let entrant = |version: &mut Version| {
            if version.must_not_fuse && version.ruled_out.is_none() && may_fuse(&image, version) {
                version.ruled_out = Some(Hazard::Fusion.to_string());
            }
            classes::Version {
                symbol: version.symbol.to_string(),
                target: version.target.clone(),
                origin: if version.wanted.is_some() { Origin::Proven } else { version.origin },
                ruled_out: version.ruled_out.clone(),
            }
        };
        // Of two with one priority, dispatch picks the first, and the judge takes the last for the better.
        contest.push(classes::Family {
            versions: family.versions.iter_mut().rev().filter(has_code).map(entrant).collect(),
        });
    }
    for (family, verdicts) in families.iter_mut().zip(classes::judge(&image, &contest)) {
        for (version, verdict) in family.versions.iter_mut().rev().filter(has_code).zip(verdicts) {
            let reason = version.wanted.clone().filter(|_| verdict.verdict == Verdict::Keep);
            version.judged = Some(record::Version { reason: reason.unwrap_or(verdict.reason), ..verdict });
        }
    }
    Ok(())
}

fn may_fuse(image: &Image, version: &Version) -> bool {
    let entry = image.symbol_named(&version.symbol).and_then(|symbol| symbol.address);
    entry.and_then(|entry| Function::decode(image, entry).ok()).is_some_and(|code| code.facts().fused > 0)
}

fn without_clones(families: &[Family], emitted: &FxHashMap<BString, Emitted>, assembly: &[u8]) -> Vec<u8> {
    let clones = families
        .iter()
        .flat_map(|family| &family.versions[1..])
        .filter(|version| version.origin == Origin::Compiler);
    let mut bodies: Vec<_> = clones.filter_map(|clone| emitted.get_key_value(&clone.symbol)).collect();
    bodies.sort_by_key(|(_, body)| body.span.start);
    let mut editor = Editor::new(assembly);
    for (symbol, body) in bodies {
        editor.remove(body.span.clone(), symbol, None);
    }
    editor.finish()
}
