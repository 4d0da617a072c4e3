//! Multiversioning one unit.
//!
//! Clang optimises the unit as it always does, and leaves a snapshot from just before its loop optimiser. The functions
//! that the planner picks are cut from that, and optimised apart for their targets. They and their defaults are then
//! compiled on trial, and the clones that win are linked into the optimised unit, from which Clang makes the output.

mod clones;
mod declared;
mod dispatch;
mod excerpt;
pub mod facts;
pub mod features;
mod floats;
mod inline_assembly;
mod merge;
mod runs;
mod stubs;

use std::path::Path;

use anyhow::{Result, ensure};
use bstr::BString;
use primrose_base::contain;
use primrose_planner::clones::{CompiledUnit, Options, Planner, Reason};
use primrose_planner::diagnostics::{Diagnostics, Location, Severity};
use primrose_versions::target::Architecture;

use self::clones::Cloner;
use self::facts::Unit;
use self::merge::Batch;
use self::runs::{Optimised, Runs};
use crate::api::{Context, Module};
use crate::clang::{Compile, Failed};

pub fn compile(compile: &Compile, options: &Options) -> Result<()> {
    let (runs, triple) = (Runs::new(compile), &compile.installation.triple);
    let Some(architecture) = Architecture::from_triple(triple).filter(|_| !triple.ends_with("32")) else {
        return compile.plain();
    };
    ensure!(
        !["apple", "windows", "uefi"].iter().any(|system| triple.contains(system)),
        "multiversioning is for ELF, which {triple} does not use; build for it without primrose"
    );
    let planner = Planner::new(architecture, Some(options), floats::BUILTINS)?;
    let mut notes = Diagnostics::default();
    let cause = match runs.obstacle() {
        Some(cure) => cure,
        None => match contain(|| multiversion(compile, &runs, planner, options, &mut notes)) {
            Ok(()) => return compile.report(notes),
            Err(error) if error.is::<Failed>() || !compile.can_be_repeated() => return Err(error),
            Err(error) => format!("its analysis failed: {error:#}"),
        },
    };
    compile.plain()?;
    notes.add(Severity::Note, Location::default(), format!("primrose: this file has no clones: {cause}"));
    compile.report(notes)
}

fn multiversion(
    compile: &Compile,
    runs: &Runs,
    mut planner: Planner,
    options: &Options,
    notes: &mut Diagnostics,
) -> Result<()> {
    let architecture = planner.architecture;
    let mut optimised = runs.optimise_source()?;
    let mut module = optimised.bitcode.parse()?;
    let unit = Unit::new(compile, architecture, module);
    planner.declared.baseline = unit.baseline;
    let has_versions = declared::has_versions(architecture, module, notes);
    if has_versions {
        let source = runs.front_end()?.parse()?;
        let held = declared::adopt(architecture, source, &mut planner.declared);
        optimised = runs.optimise_module(source)?;
        module = optimised.bitcode.parse()?;
        held.release(module);
    }
    let batches = Cloner::new(&unit, runs, &mut planner, notes).make(&optimised, module)?;
    let mut definitions = unit.definitions(module);
    for (clone, default) in batches.iter().flat_map(|batch| &batch.clones) {
        definitions.insert(clone.clone(), unit.definition_of_clone(&definitions[default]));
    }
    let mut has_dispatch = false;
    if let Some(mut compiled) = planner.finish(definitions) {
        judge(runs, &optimised, &batches, &mut compiled, notes)?;
        has_dispatch = dispatch::apply(&unit, module, &batches, &compiled.dispatch_plan())?;
        if !options.omits_records {
            let name = Path::new(&compile.source).file_name().unwrap_or_default();
            module.prepend_assembly(&compiled.record(name.to_string_lossy().into()).assembly());
        }
    }
    runs.finish(module, has_dispatch || has_versions)
}

/// Compiles only the versions that compete, so that no other function's code is generated twice.
fn judge(
    runs: &Runs,
    optimised: &Optimised,
    batches: &[Batch],
    compiled: &mut CompiledUnit,
    notes: &mut Diagnostics,
) -> Result<()> {
    let contenders: Vec<BString> = compiled.contenders().cloned().collect();
    if contenders.is_empty() {
        return Ok(());
    }
    let trial: Module = optimised.read_into(Context::new())?;
    trial.strip_debug_info();
    for batch in batches {
        batch.merge_into(trial, |clone| contenders.contains(clone))?;
    }
    excerpt::for_trial(trial, &contenders)?;
    match runs.generate_on_trial(trial)? {
        Ok(object) => compiled.judge(&object, notes),
        Err(cause) => compiled.reject_if(Reason::CompilerFails(cause), |_| true),
    }
    Ok(())
}
