//! Which clones to make, with which features, and which to stop before they have machine code.

use std::cell::LazyCell;

use anyhow::Result;
use bstr::BString;
use primrose_ir::{Function, Module};
use primrose_versions::classes::Origin;
use primrose_versions::float::{FloatUse, Licence};
use primrose_versions::profitability::{Estimate, Regions};
use primrose_versions::target::{Architecture, FeatureSet, Target};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::declared::Declared;
use super::facts::{Builtins, Definition, Facts};
use super::needs::Needs;
use super::options::Options;
use super::reason::{Hint, Obstacle, Reason};
use super::selection::Selector;
use super::verdicts::CompiledUnit;
use super::version_set::{Reference, Stage, State, Version, VersionSet};
use crate::diagnostics::Diagnostics;

/// The features that bring a fused multiply-add, and those that bring nothing else.
const FUSING: [&str; 4] = ["fma", "fma4", "avx512f", "fp"];
const ONLY_FUSING: [&str; 2] = ["fma", "fma4"];

/// The clones to make of one function.
#[derive(Debug, Default)]
pub struct ClonePlan {
    /// Whether callers must learn no more of the function, since they may get another version of it.
    pub withholds_summaries: bool,
    /// Whether the clones must be compiled with no contraction of multiply and add.
    pub must_not_contract: bool,
    /// Whether they get the loop passes that the function's own level leaves out.
    pub raises_level: bool,
    /// The function's size.
    pub operations: u32,
    pub clones: Vec<CloneSpec>,
}

#[derive(Debug)]
pub struct CloneSpec {
    pub symbol: BString,
    /// To turn on, beyond the baseline.
    pub features: FeatureSet,
    /// Whether the compiler must take vectors in memory to be unaligned. Without AVX, arithmetic on them faults
    /// otherwise; with it only moves do, and those can be changed afterwards at no cost.
    pub forgets_alignment: bool,
}

/// A version's IR at a point where a clone can be stopped. A host may leave out the first.
pub enum Checkpoint<'a> {
    LoopVectorised(&'a Regions<'a>),
    SlpVectorised(&'a Regions<'a>),
    /// Just before it becomes machine code, with its body if [`Next::ShowFinalForm`] asked for that.
    Optimised(Needs, Option<(&'a Module, &'a Function)>),
}

/// What the host does with a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Next {
    Stop,
    GoOn,
    /// Go on, and give its body at the last checkpoint.
    ShowFinalForm,
}

/// For one unit.
pub struct Planner {
    pub declared: Declared,
    pub architecture: Architecture,
    builtins: Builtins,
    targets: Vec<Target>,
    relaxed_float: bool,
    pub keeps_level: bool,
    selector: Selector,
    sets: Vec<VersionSet>,
    /// The set of each version that is being compiled, and its place there.
    index: FxHashMap<BString, (usize, usize)>,
    hint: Option<Hint>,
}

impl Planner {
    /// With no `options` it picks no clones, but hand-written versions are still judged and dispatched.
    pub fn new(architecture: Architecture, options: Option<&Options>, builtins: Builtins) -> Result<Self> {
        Ok(Self {
            declared: Declared::new(architecture),
            architecture,
            builtins,
            targets: options.map_or(Ok(Vec::new()), |options| options.targets_for(architecture))?,
            relaxed_float: options.is_some_and(|options| options.relaxed_float),
            keeps_level: options.is_none_or(|options| options.keep_level),
            selector: Selector::load(options.unwrap_or(&Options::default()))?,
            sets: Vec::new(),
            index: FxHashMap::default(),
            hint: None,
        })
    }

    /// Changes the options for the functions that are yet to be described, as when they come from several compiles.
    pub fn follow(&mut self, options: &Options) -> Result<()> {
        Self {
            targets: self.targets,
            relaxed_float: self.relaxed_float,
            keeps_level: self.keeps_level,
            selector: self.selector,
            ..
        } = Self::new(self.architecture, Some(options), self.builtins)?;
        Ok(())
    }

    /// How many clones could gain, for a host that copies a function before it can describe it.
    pub fn most_clones(&self, symbol: &BString, obstacles: &[Obstacle]) -> usize {
        let declared = self.declared.targets_of(symbol);
        let stops = |obstacle: &Obstacle| obstacle.rules_out_gain() || obstacle.stops(declared.is_some());
        let obstacles = self.selector.obstacles(symbol, obstacles);
        if obstacles.iter().any(stops) { 0 } else { declared.unwrap_or(&self.targets).len() }
    }

    /// Starts a function's version set, and gives its clones. The host may reject those that it cannot make. If any is
    /// still live, [`Planner::select`] needs the body.
    pub fn describe(&mut self, facts: &Facts) -> &mut [Version] {
        let declared = self.declared.targets_of(&facts.symbol);
        let (targets, is_declared) = (declared.unwrap_or(&self.targets), declared.is_some());
        if targets.is_empty() {
            return &mut [];
        }
        let default =
            Version::new(Target::default_for(self.architecture), facts.symbol.clone(), Origin::Compiler);
        let raises_level = facts.omits_loop_passes && !self.keeps_level;
        let stage =
            Stage::Described { forbidden: facts.forbidden, is_declared, raises_level, hint: facts.hint };
        let mut set = VersionSet::new(default, facts.location, facts.baseline, stage);
        let obstacles = self.selector.obstacles(&facts.symbol, &facts.obstacles);
        let stopped = obstacles.iter().copied().find(|obstacle| obstacle.stops(is_declared));
        for target in targets {
            let symbol = [&facts.symbol, target.suffix().as_bytes()].concat();
            let mut clone = Version::new(target.clone(), symbol.into(), Origin::Compiler);
            if target.adds_nothing_to(facts.baseline) {
                clone.reject(Reason::InBaseline(target.to_string()));
            } else if let Some(obstacle) = stopped.or_else(|| facts.obstacle_to(target)) {
                clone.reject(obstacle);
            }
            set.versions.push(clone);
        }
        if let Some(obstacle) = stopped {
            set.skip(obstacle.into());
        }
        if !is_declared && obstacles.iter().any(|obstacle| obstacle.rules_out_gain()) {
            self.hint = self.hint.or(facts.hint);
        }
        self.index.insert(facts.symbol.clone(), (self.sets.len(), 0));
        &mut self.sets.push_mut(set).versions[1..]
    }

    /// The clones to make of a described function, whose body is `source`. With `is_estimable` off they will have other
    /// loops than that body, so only their machine code can be judged.
    pub fn select(
        &mut self,
        symbol: &BString,
        source: &Regions,
        is_estimable: bool,
        notes: &mut Diagnostics,
    ) -> ClonePlan {
        let Some(&(number, _)) = self.index.get(symbol) else { return ClonePlan::default() };
        let (set, Regions { module, function, .. }) = (&mut self.sets[number], source);
        let Stage::Described { forbidden, is_declared, raises_level, hint } = set.stage else {
            return ClonePlan::default();
        };
        self.hint = self.hint.or(hint.filter(|_| source.has_loop()));
        let (signature, fingerprint) = (source.signature(), primrose_ir::fingerprint(module, function));
        (set.versions[0].signature, set.fingerprint) = (Some(signature), Some(fingerprint));
        if self.selector.apply(set, fingerprint) {
            set.note("has changed since it was profiled, so estimates pick its clones", notes);
        }
        if is_estimable && !is_declared && !(raises_level && source.has_short_inner_loop()) {
            start_estimates(set, source);
        }
        let licence = match (self.relaxed_float, is_declared) {
            (true, _) => Licence::All,
            (false, true) => Licence::Flags,
            (false, false) => Licence::None,
        };
        let source_floats = || self.builtins.floats(module, function).under(licence);
        // Its callers have the code that was measured only if they know as little of it as they did then.
        // A profile that does not say is taken to be of a `--keep-all` build.
        let had_clones = (self.selector.had_clones(set, fingerprint))
            .unwrap_or_else(|| source_floats().is_none_or(|floats| floats.hazard().is_none()));
        set.clones_mut().for_each(|clone| clone.signature = had_clones.then_some(signature));
        if !set.has_live() {
            return ClonePlan { withholds_summaries: had_clones, ..ClonePlan::default() };
        }
        let floats = source_floats();
        if let Some(hazard) = floats.as_ref().and_then(FloatUse::hazard) {
            set.reject(hazard);
        }
        let contracts = function.semantics.contract && FUSING.iter().any(|name| set.baseline.has(name));
        let parallel_regions = self.builtins.parallel_regions(source);
        let reference = Reference { parallel_regions, floats, contracts, default: None };
        // Some compilers fuse complex products whatever the flags, so the instructions are not even offered.
        let fusing = ONLY_FUSING.into_iter().filter(|_| reference.must_not_fuse());
        let clones = specify(set, forbidden | FeatureSet::named(self.architecture, fusing));
        let made = set.versions.iter().enumerate().skip(1).filter(|(_, clone)| clone.is_live());
        self.index.extend(made.map(|(place, clone)| (clone.symbol.clone(), (number, place))));
        let must_not_contract = reference.must_not_contract();
        set.stage = Stage::Cloned(Box::new(reference));
        let withholds_summaries = had_clones || !clones.is_empty();
        ClonePlan {
            withholds_summaries,
            must_not_contract,
            raises_level,
            operations: signature.instructions,
            clones,
        }
    }

    /// Takes in what the optimiser has made of a version. [`Planner::next`] then says whether to go on with it.
    pub fn review(&mut self, symbol: &BString, checkpoint: Checkpoint) {
        let Some(&(number, place)) = self.index.get(symbol) else { return };
        let set = &mut self.sets[number];
        let version = &mut set.versions[place];
        if let Checkpoint::LoopVectorised(body) | Checkpoint::SlpVectorised(body) = checkpoint {
            version.signature = Some(body.signature());
        }
        let Stage::Cloned(reference) = &mut set.stage else { return };
        match checkpoint {
            Checkpoint::LoopVectorised(body) => {
                version.revise(|estimate| estimate.after_loop_vectoriser(body))
            }
            Checkpoint::SlpVectorised(body) if place > 0 => {
                version.revise(|estimate| estimate.after_slp_vectoriser(body))
            }
            Checkpoint::SlpVectorised(body)
                if self.builtins.parallel_regions(body) > reference.parallel_regions =>
            {
                set.reject(Reason::Parallelised)
            }
            Checkpoint::SlpVectorised(default) => {
                let vectorised = LazyCell::new(|| default.vector_positions());
                set.clones_mut().for_each(|clone| clone.revise(|estimate| estimate.discount(&vectorised)));
            }
            Checkpoint::Optimised(needs, body) => {
                let floats = body.map(|(module, function)| self.builtins.floats(module, function));
                if place == 0 {
                    reference.default = Some((needs, floats));
                } else if let Some(reason) = reference.objection(&needs, floats) {
                    version.reject(reason);
                }
            }
        }
    }

    pub fn next(&self, symbol: &BString) -> Next {
        let Some(&(number, place)) = self.index.get(symbol) else { return Next::GoOn };
        match &self.sets[number] {
            set if !set.versions[place].is_live() => Next::Stop,
            VersionSet { stage: Stage::Cloned(reference), .. } if reference.floats.is_some() => {
                Next::ShowFinalForm
            }
            _ => Next::GoOn,
        }
    }

    /// Builds a function plain, and tells the user, because one of its versions could not be analysed.
    pub fn abandon(&mut self, symbol: &BString, cause: &str, notes: &mut Diagnostics) {
        if let Some(&(number, _)) = self.index.get(symbol) {
            self.sets[number].abandon(cause, notes);
        }
    }

    /// `definitions` are all the functions that have machine code. `None` if none of them has a version set.
    pub fn finish(self, definitions: FxHashMap<BString, Definition>) -> Option<CompiledUnit> {
        let Self { mut sets, declared, hint, .. } = self;
        let (hand_written, callers) = declared.finish();
        sets.extend(hand_written);
        sets.retain(|set| definitions.contains_key(set.symbol()));
        let has_no_code = |clone: &Version| !definitions.contains_key(&clone.symbol);
        sets.iter_mut().for_each(|set| set.reject_if(&Reason::NoCode, has_no_code));
        (!sets.is_empty()).then_some(CompiledUnit { sets, callers, definitions, hint })
    }
}

/// One wanted clone spares the others their estimates too.
fn start_estimates(set: &mut VersionSet, source: &Regions) {
    if set.has_live() && set.live().all(|clone| matches!(clone.state, State::Candidate)) {
        let estimate = Estimate::new(source);
        if let Some(shortfall) = estimate.shortfall() {
            set.reject(shortfall);
        }
        let live = set.clones_mut().filter(|clone| clone.is_live());
        live.for_each(|clone| clone.state = State::Estimated(Box::new(estimate.clone())));
    }
}

/// A spec for each live clone. One that would have no feature is rejected.
fn specify(set: &mut VersionSet, withheld: FeatureSet) -> Vec<CloneSpec> {
    let (baseline, mut specs) = (set.baseline, Vec::new());
    for clone in set.clones_mut().filter(|clone| clone.is_live()) {
        if clone.target.adds_nothing_to(baseline | withheld) {
            clone.reject(Reason::AllForbidden(clone.target.to_string()));
            continue;
        }
        let features = clone.target.features() - baseline - withheld;
        let forgets_alignment =
            clone.target.architecture() == Architecture::X86_64 && !(baseline | features).has("avx");
        specs.push(CloneSpec { symbol: clone.symbol.clone(), features, forgets_alignment });
    }
    specs
}
