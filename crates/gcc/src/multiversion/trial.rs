//! Assembles the unit on trial, so that its versions' machine code can be judged.

use std::collections::BTreeMap;

use anyhow::Result;
use primrose_planner::clones::{CompiledUnit, DispatchPlan, Edit, Reason};
use rustc_hash::FxHashMap;

use super::rewriter::Listing;
use crate::assembly::{self, Region};
use crate::unit::Unit;

/// Rejects the clones that the assembler refuses, as it does under `-Wa,-march=`, and gives the object of the rest.
/// Its messages need not name a line of ours, so clones are tried by target, those with inline assembly apart.
pub fn assemble(unit: &Unit, listing: &Listing, compiled: &mut CompiledUnit) -> Result<Vec<u8>> {
    if let Ok(object) = unit.assemble(listing.text) {
        return Ok(object);
    }
    let bodies: FxHashMap<_, _> = listing.functions.iter().map(|body| (&body.symbol, body)).collect();
    let (mut groups, mut plan) = (BTreeMap::<_, Vec<_>>::new(), DispatchPlan::default());
    for clone in compiled.clones_mut() {
        let Some(body) = bodies.get(&clone.symbol) else { continue };
        let mut lines = assembly::lines(&listing.text[body.span.clone()], Region::Compiler);
        let has_inline_assembly = lines.any(|(_, region)| region != Region::Compiler);
        plan.edits.insert(&body.symbol, Edit::Remove { stand_in: None });
        groups.entry((clone.target.canonical(), has_inline_assembly)).or_default().push(clone);
    }
    let mut object = unit.assemble(&listing.rewrite(&plan)?)?;
    for group in groups.into_values() {
        let cuts: Vec<_> =
            group.iter().filter_map(|clone| plan.edits.remove_entry(&clone.symbol[..])).collect();
        match unit.assemble(&listing.rewrite(&plan)?) {
            Ok(larger) => object = larger,
            Err(error) => {
                let messages = format!("{error:#}");
                let cause =
                    messages.lines().find_map(|line| Some(line.split_once("Error: ")?.1)).unwrap_or("");
                group.into_iter().for_each(|clone| clone.reject(Reason::AssemblerRefuses(cause.to_owned())));
                plan.edits.extend(cuts);
            }
        }
    }
    Ok(object)
}
