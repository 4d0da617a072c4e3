//! Takes each function through the planner, and makes and optimises the clones that it asks for.

use anyhow::Result;
use bstr::BString;
use primrose_base::contain;
use primrose_ir::Func;
use primrose_planner::clones::inline_assembly::{Precautions, has_macros, precautions};
use primrose_planner::clones::{
    Checkpoint, ClonePlan, Needs, Next, Obstacle, Planner, Reason, Regions, Version,
};
use primrose_planner::diagnostics::Diagnostics;
use primrose_versions::float::Hazard;
use primrose_versions::target::{Architecture, FeatureSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Unit;
use super::merge::{self, Batch, function_of};
use super::runs::{Optimised, Runs};
use super::{excerpt, features, floats, inline_assembly};
use crate::api::{Context, Module, Opcode, Value};
use crate::export;

/// In bytes. No instruction for any x86 vector faults on less, and a default may use one that takes any address.
const HARMLESS_ALIGNMENT: u32 = 8;
/// A store that bypasses the cache needs this much in the default too.
const STREAMING_ALIGNMENT: u32 = 16;

/// A function in the snapshot that is to have clones.
struct Candidate {
    function: Value,
    symbol: BString,
    baseline: FeatureSet,
    plan: ClonePlan,
    /// It has products and sums that every version must fuse.
    must_fuse: bool,
}

pub struct Cloner<'a> {
    unit: &'a Unit<'a>,
    runs: &'a Runs<'a>,
    planner: &'a mut Planner,
    notes: &'a mut Diagnostics,
    /// For each clone with inline assembly.
    precautions: FxHashMap<BString, Precautions>,
    /// The back end fuses whatever an instruction's flags say.
    contracts_all: bool,
}

impl<'a> Cloner<'a> {
    pub fn new(unit: &'a Unit, runs: &'a Runs, planner: &'a mut Planner, notes: &'a mut Diagnostics) -> Self {
        let contracts_all = unit.compile.words.joined("-ffp-contract=").next_back() == Some(b"fast");
        Self { unit, runs, planner, notes, precautions: FxHashMap::default(), contracts_all }
    }

    /// `module` is the optimised unit, which this leaves as it is.
    pub fn make(mut self, optimised: &Optimised, module: Module) -> Result<Vec<Batch>> {
        let snapshot = match &optimised.snapshot {
            Some(text) => Context::new().read(text)?,
            None => optimised.read_into(Context::new())?,
        };
        // A clone is unrolled further, and must not find more to be constant than its default does.
        snapshot.run_passes(c"function(lower-constant-intrinsics)")?;
        // The planner traces vector operations back by their positions.
        if snapshot.named_nodes(c"llvm.dbg.cu").is_empty() {
            snapshot.number_instructions()?;
        }
        let has_macros = has_macros(snapshot.assembly());
        let mut candidates = Vec::new();
        for function in snapshot.definitions() {
            let Some(default) = function_of(module, function.linker_name()) else { continue };
            candidates.extend(self.plan(function, default, has_macros));
        }
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        merge::drop_unit_lists(snapshot);
        excerpt::for_cloning(snapshot, &Vec::from_iter(candidates.iter().map(|own| own.function)), module)?;
        let most = candidates.iter().map(|own| own.plan.clones.len()).max().unwrap_or(0);
        let runs_passes = optimised.snapshot.is_some();
        (0..most)
            .map(|place| self.batch(snapshot.duplicate(), &candidates, place, runs_passes, module))
            .collect()
    }

    fn plan(&mut self, function: Value, default: Value, has_macros: bool) -> Option<Candidate> {
        let statements = inline_assembly::statements(function);
        let facts = self.unit.facts(function, &statements);
        let clones = self.planner.describe(&facts);
        for clone in clones.iter_mut().filter(|_| !statements.is_empty()) {
            match precautions(self.unit.architecture, &statements, facts.growth(&clone.target)) {
                Ok(found) if found.trusts_mnemonics && has_macros => clone.reject(Obstacle::AsmMacro),
                Ok(found) => drop(self.precautions.insert(clone.symbol.clone(), found)),
                Err(obstacle) => clone.reject(obstacle),
            }
        }
        clones.iter().any(Version::is_live).then_some(())?;
        let (symbol, baseline) = (facts.symbol, facts.baseline);
        let may_fuse_otherwise = match floats::can_fuse(baseline) {
            true => {
                floats::may_contract(function, self.contracts_all)
                    || floats::has_fusable(function) && floats::sums_lanes(default)
            }
            false => floats::may_fold_fused(function, default),
        };
        if !floats::can_fuse(baseline) {
            floats::split_fusable(function);
        }
        let mut plan = self.analyse(&symbol, function, |planner, notes, module, func| {
            planner.select(&symbol, &Regions::new(module, func), true, notes)
        })?;
        if plan.keeps_float_bits && may_fuse_otherwise {
            plan.clones.drain(..).for_each(|clone| self.planner.reject(&clone.symbol, Hazard::Fusion));
        }
        (!plan.clones.is_empty()).then(|| self.review(&symbol, default, Needs::default()))?;
        let must_fuse = plan.keeps_float_bits && floats::has_fusable(function);
        Some(Candidate { function, symbol, baseline, plan, must_fuse })
    }

    /// Makes the clone at `place` of each candidate that has so many, in a copy of the snapshot.
    fn batch(
        &mut self,
        module: Module,
        candidates: &[Candidate],
        place: usize,
        runs_passes: bool,
        unit: Module,
    ) -> Result<Batch> {
        let mut made = Vec::new();
        for own @ Candidate { symbol, plan, .. } in candidates {
            let Some(clone) = function_of(module, symbol) else { continue };
            let Some(spec) =
                plan.clones.get(place).filter(|spec| self.planner.next(&spec.symbol) != Next::Stop)
            else {
                clone.delete();
                continue;
            };
            features::add(self.unit.architecture, clone, own.baseline, spec.features);
            if plan.keeps_float_bits {
                floats::withdraw_freedoms(clone);
            }
            made.push((own, spec));
        }
        let raises_level = made.iter().any(|(own, _)| own.plan.raises_level);
        let (module, messages) = match self.runs.optimise_clones(module, runs_passes, raises_level)? {
            Ok(result) => result,
            Err(cause) => {
                made.drain(..).for_each(|(_, spec)| {
                    self.planner.reject(&spec.symbol, Reason::CompilerFails(cause.clone()))
                });
                (module, Vec::new())
            }
        };
        // A sanitizer's constructor is in the unit already.
        excerpt::delete_lists(module);
        let mut clones = Vec::new();
        for (own, spec) in made {
            let Some(clone) = function_of(module, &own.symbol) else { continue };
            excerpt::refer_to_original(clone);
            clone.set_name(&spec.symbol);
            if own.must_fuse && floats::sums_lanes(clone) {
                self.planner.reject(&spec.symbol, Hazard::Fusion);
            }
            self.review(&spec.symbol, clone, needs(clone, unit));
            if self.planner.next(&spec.symbol) == Next::Stop {
                clone.delete();
                continue;
            }
            features::drop_unknown(clone, &messages);
            if own.plan.must_not_contract && self.contracts_all && floats::can_fuse(spec.features) {
                floats::fence_products(clone);
            }
            if self.unit.architecture == Architecture::X86_64 {
                forget_alignment(clone);
            }
            self.precautions.get(&spec.symbol).inspect(|own| inline_assembly::take_precautions(clone, own));
            clones.push((spec.symbol.clone(), own.symbol.clone()));
        }
        module.run_passes(c"globaldce")?;
        if unit.named_nodes(c"llvm.dbg.cu").is_empty() {
            module.strip_debug_info();
        }
        Ok(Batch::new(module, clones))
    }

    /// Shows the planner a version in its final form.
    fn review(&mut self, symbol: &BString, version: Value, needs: Needs) {
        self.analyse(symbol, version, |planner, _, module, func| {
            planner.review(symbol, Checkpoint::Vectorised(&Regions::new(module, func)));
            let body = (planner.next(symbol) == Next::ShowFinalForm).then(|| (module, &module[func]));
            planner.review(symbol, Checkpoint::Optimised(needs, body));
        });
    }

    /// Runs `work` on a function in our IR. If that fails, the function is built plain, and the user is told.
    fn analyse<T>(
        &mut self,
        symbol: &BString,
        function: Value,
        work: impl FnOnce(&mut Planner, &mut Diagnostics, &primrose_ir::Module, Func) -> T,
    ) -> Option<T> {
        let outcome = contain(|| {
            let mut module = export::lowered(self.unit.compile, function.module(), function)?.module;
            let func = Func::from_u32(0);
            let semantics = &mut module.functions[func].semantics;
            // What a fusing baseline fuses does not show in the IR, so `floats` answers for that.
            (semantics.reassociate, semantics.contract) = (floats::may_regroup(function), true);
            Ok(work(self.planner, self.notes, &module, func))
        });
        outcome.map_err(|error| self.planner.abandon(symbol, &error.to_string(), self.notes)).ok()
    }
}

/// What a clone refers to that the optimiser has taken out of the unit.
fn needs(clone: Value, unit: Module) -> Needs {
    let (mut pending, mut seen) =
        (Vec::from_iter(clone.body().flat_map(Value::operands)), FxHashSet::default());
    let mut callees = Vec::new();
    while let Some(value) = pending.pop() {
        if value.as_constant().is_none() || !seen.insert(value) {
            continue;
        }
        let is_gone = |name: &&[u8]| unit.global_named(name).is_none_or(Value::is_declaration);
        callees.extend(excerpt::original_name(value).filter(is_gone).map(BString::from));
        pending.extend(value.operands());
    }
    Needs { callees, operands: Vec::new() }
}

/// LLVM takes data to be as aligned as its type asks, where the default version may need less or nothing.
fn forget_alignment(clone: Value) {
    // Vectors in the frame are as aligned as the caller left the stack. Realigning it takes registers that assembly may name.
    let has_frame = clone.body().any(|instruction| instruction.opcode() == Opcode::ALLOCA);
    if has_frame
        && inline_assembly::statements(clone).is_empty()
        && !clone.has_text_attribute("no-realign-stack")
    {
        clone.add_text_attribute("stackrealign", "");
    }
    for instruction in clone.body() {
        if matches!(instruction.opcode(), Opcode::LOAD | Opcode::STORE) && !instruction.is_ordered() {
            let most = if instruction.attachment("nontemporal").is_some() {
                STREAMING_ALIGNMENT
            } else {
                HARMLESS_ALIGNMENT
            };
            instruction.set_access_alignment(instruction.access_alignment().min(most));
        } else if instruction.callee_name().starts_with(b"llvm.mem") {
            (0..2).for_each(|position| instruction.remove_argument_attribute(position, "align"));
        }
    }
}
