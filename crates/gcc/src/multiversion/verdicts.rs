//! Assembles the unit on trial, and has each family's machine code judged.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use primrose_machine::{Function, Image};
use primrose_versions::classes::{self, Origin};
use primrose_versions::float::Hazard;
use primrose_versions::record::{self, Verdict};
use rustc_hash::FxHashMap;

use super::cloner::give_up;
use super::family::{Emitted, Family, Version};
use super::listing::Editor;
use crate::unit::Unit;
use crate::wire::Reply;
use primrose_base::contain;

pub fn decide(
    unit: &Unit,
    families: &mut [Family],
    emitted: &FxHashMap<BString, Emitted>,
    assembly: &[u8],
    reply: &mut Reply,
) {
    let has_macros = || assembly.contains_str(".macro") || assembly.contains_str(".include");
    if families.iter().flat_map(Family::kept).any(|clone| clone.trusts_mnemonics) && has_macros() {
        let trusting =
            families.iter_mut().flat_map(Family::clones_mut).filter(|clone| clone.trusts_mnemonics);
        trusting.for_each(|clone| {
            clone.rule_out("its inline assembly may use a macro, whose effects are unknown")
        });
    }
    for clone in families.iter_mut().flat_map(Family::clones_mut) {
        if !emitted.contains_key(&clone.symbol) {
            clone.rule_out("the compiler made no code for it");
        }
    }
    let Ok(object) =
        unit.assemble(assembly).or_else(|_| assemble_what_passes(unit, families, emitted, assembly))
    else {
        // The user's own assembly is at fault. The real assembler says so, and we have nothing to add.
        return families.iter_mut().for_each(|family| family.rule_out("the unit does not assemble"));
    };
    if let Err(error) = contain(|| judge(families, emitted, &object)) {
        families.iter_mut().for_each(|family| give_up(family, &format!("{error:#}"), reply));
    }
}

/// Rules out the clones that the assembler refuses, as it does under `-Wa,-march=`, and gives the object of the rest.
/// Its messages need not name a line of ours, so clones are tried by target, those with inline assembly apart.
fn assemble_what_passes(
    unit: &Unit,
    families: &mut [Family],
    emitted: &FxHashMap<BString, Emitted>,
    assembly: &[u8],
) -> Result<Vec<u8>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    let mut absent = BTreeMap::new();
    for clone in families.iter_mut().flat_map(Family::clones_mut) {
        if let Some((symbol, body)) = emitted.get_key_value(&clone.symbol) {
            absent.insert(body.span.start, (symbol, body));
            let has_inline_assembly = assembly[body.span.clone()].contains_str("#APP");
            groups
                .entry((clone.target.canonical(), has_inline_assembly))
                .or_default()
                .push((body.span.start, clone));
        }
    }
    let assemble_without = |absent: &BTreeMap<usize, (&BString, &Emitted)>| {
        let mut editor = Editor::new(assembly);
        absent.values().for_each(|(symbol, body)| editor.remove(body.span.clone(), symbol, None));
        unit.assemble(&editor.finish())
    };
    let mut object = assemble_without(&absent)?;
    for group in groups.into_values() {
        let mut fewer = absent.clone();
        group.iter().for_each(|(start, _)| _ = fewer.remove(start));
        match assemble_without(&fewer) {
            Ok(larger) => (object, absent) = (larger, fewer),
            Err(error) => {
                let messages = format!("{error:#}");
                let cause = messages
                    .lines()
                    .find_map(|line| line.split_once("Error: "))
                    .map_or("", |(_, cause)| cause);
                let reason = format!("the assembler refuses this file's clones for the target: {cause}");
                group.into_iter().for_each(|(_, clone)| clone.rule_out(&reason));
            }
        }
    }
    Ok(object)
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
