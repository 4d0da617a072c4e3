//! Applies a dispatch plan to the optimised unit.

use anyhow::Result;
use primrose_planner::clones::{DispatchPlan, Edit};

use super::facts::Unit;
use super::merge::{Batch, function_of};
use super::stubs::Stubs;
use crate::api::{Linkage, Module, Value};

/// False if the plan leaves the unit as it is.
pub fn apply(unit: &Unit, module: Module, batches: &[Batch], plan: &DispatchPlan) -> Result<bool> {
    for batch in batches {
        batch.merge_into(module, |clone| matches!(plan.edits.get(&clone[..]), Some(Edit::Keep { .. })))?;
    }
    let (mut stubs, mut pinned, mut twins) = (Stubs::new(unit, plan.baseline), Vec::new(), Vec::new());
    for function in module.definitions() {
        match plan.edits.get(function.linker_name()) {
            None => {}
            Some(Edit::Stub(choices)) => {
                stubs.add(function, choices);
                // Only assembly refers to the versions. To a later optimiser, the body may not be all that the function does.
                pinned.extend(
                    choices.iter().filter_map(|choice| function_of(module, choice.symbol)).chain([function]),
                );
                if function.linkage() == Linkage::PRIVATE {
                    function.set_linkage(Linkage::INTERNAL);
                }
                function.remove_attribute("alwaysinline");
                function.add_attribute("noinline", 0);
                if unit.compile.words.joined("-emit-llvm").next().is_some() {
                    function.add_attribute("nobuiltin", 0);
                }
            }
            Some(Edit::Keep { calls, .. }) => {
                for call in function.body().filter(|call| call.is_call()) {
                    let direct = call
                        .callee()
                        .as_function()
                        .and_then(|callee| plan.direct_call(calls, callee.linker_name()));
                    direct
                        .and_then(|symbol| function_of(module, symbol))
                        .inspect(|&version| call.set_callee(version));
                }
            }
            Some(Edit::Remove { stand_in }) => {
                twins.extend(stand_in.and_then(|twin| Some((function, function_of(module, twin)?))));
            }
        }
    }
    let has_changed = !pinned.is_empty() || !twins.is_empty();
    twins.into_iter().for_each(|(version, twin)| give_way(version, twin));
    if !pinned.is_empty() {
        module.pin(&pinned);
        stubs.finish(module)?;
    }
    if has_changed {
        module.check()?;
    }
    Ok(has_changed)
}

/// Another unit may name a hand-written version, so its symbol stays.
fn give_way(version: Value, twin: Value) {
    let (name, alias) = (version.name().to_vec(), twin.add_alias(b""));
    alias.bind_as(version);
    version.give_way_to(alias);
    alias.set_name(&name);
}
