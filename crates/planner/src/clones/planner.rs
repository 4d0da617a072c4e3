//! Which clones to make, with which features, and which to stop before they have machine code.

use anyhow::Result;
use bstr::BString;
use primrose_ir::{Block, Function, Module};
use primrose_versions::classes::Origin;
use primrose_versions::float::{FloatUse, Licence};
use primrose_versions::profitability::{Filter, Regions};
use primrose_versions::target::{Architecture, FeatureSet, Target};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::declared::Declared;
use super::facts::{Builtins, Definition, Facts};
use super::needs::Needs;
use super::nests::{Heir, Outline, Screening};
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
    /// Whether callers must learn no more of the function even if it has no clone. They never may if it has one, since
    /// they may get another version of it.
    pub withholds_summaries: bool,
    /// Whether the clones must be compiled with no contraction of multiply and add.
    pub must_not_contract: bool,
    /// Whether they must compute the default version's floats.
    pub keeps_float_bits: bool,
    /// Whether they get the loop passes that the function's own level leaves out.
    pub raises_level: bool,
    pub trial: Trial,
    /// The function's size.
    pub operations: u32,
    pub clones: Vec<CloneSpec>,
}

/// Whether the host is to optimise the clones at once, before it goes on with the default version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Trial {
    #[default]
    None,
    /// Those that are left get [guards](Planner::guards).
    OfNest,
    /// It first says which nests it [can move](Planner::allow_nests), and afterwards asks which [to outline](Planner::outlines).
    BeforeOutlining,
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

/// A version's IR at a point where a clone can be stopped.
pub enum Checkpoint<'a> {
    Vectorised(&'a Regions<'a>),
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
    pub targets: Vec<Target>,
    relaxed_float: bool,
    pub keeps_level: bool,
    selector: Selector,
    sets: Vec<VersionSet>,
    /// The set of each version that is being compiled, and its place there.
    index: FxHashMap<BString, (usize, usize)>,
    /// For each nest that the host has yet to describe, its parent's set and its clones.
    nests: FxHashMap<BString, (usize, Vec<Heir>)>,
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
            nests: FxHashMap::default(),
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
        let obstacles = self.selector.obstacles(&facts.symbol, &facts.obstacles);
        let stopping = || obstacles.iter().copied().filter(|obstacle| obstacle.stops(is_declared));
        let spares_nests = !is_declared && stopping().all(Obstacle::spares_nests);
        let (uncopyable, stopped) =
            if spares_nests { (stopping().next(), None) } else { (None, stopping().next()) };
        let stage =
            Stage::Described { forbidden: facts.forbidden, is_declared, uncopyable, hint: facts.hint };
        let mut set = VersionSet::new(default, facts.location, facts.baseline, stage);
        set.is_raised = facts.omits_loop_passes && !self.keeps_level;
        set.keeps_nests = facts.keeps_nests;
        let (parent, heirs) = self.nests.remove(&facts.symbol).unzip();
        set.parent = parent;
        let plain = || targets.iter().map(|target| Heir { target: target.clone(), wanted: None }).collect();
        for Heir { ref target, wanted } in heirs.unwrap_or_else(plain) {
            let symbol = [&facts.symbol, target.suffix().as_bytes()].concat();
            let mut clone = Version::new(target.clone(), symbol.into(), Origin::Compiler);
            clone.state = wanted.map_or(State::Candidate, State::Wanted);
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

    /// The clones to make of a described function, whose body is `source`. With `is_filtered` off they will have other
    /// loops than that body, so only their machine code can be judged.
    pub fn select(
        &mut self,
        symbol: &BString,
        source: &Regions,
        is_filtered: bool,
        notes: &mut Diagnostics,
    ) -> ClonePlan {
        let Some(&(number, _)) = self.index.get(symbol) else { return ClonePlan::default() };
        let (set, Regions { module, function, .. }) = (&mut self.sets[number], source);
        let Stage::Described { forbidden, is_declared, uncopyable, hint } = set.stage else {
            return ClonePlan::default();
        };
        self.hint = self.hint.or(hint.filter(|_| source.has_loop()));
        let (signature, fingerprint) = (source.signature(), primrose_ir::fingerprint(module, function));
        (set.versions[0].signature, set.fingerprint) = (Some(signature), Some(fingerprint));
        set.line = function.loc.map_or(0, |loc| loc.line);
        if set.parent.is_none() && self.selector.apply(set, fingerprint) {
            set.note("has changed since it was profiled, so estimates pick its clones", notes);
        }
        let licence = match (self.relaxed_float, is_declared) {
            (true, _) => Licence::All,
            (false, true) => Licence::Flags,
            (false, false) => Licence::None,
        };
        let source_floats = || self.builtins.floats(self.architecture, module, function).under(licence);
        // Its callers have the code that was measured only if they know as little of it as they did then.
        // A profile that does not say is taken to be of a `--keep-all` build.
        let had_clones = (self.selector.had_clones(set, fingerprint))
            .unwrap_or_else(|| source_floats().is_none_or(|floats| floats.hazard().is_none()));
        set.clones_mut().for_each(|clone| clone.signature = had_clones.then_some(signature));
        if !set.has_live() {
            return ClonePlan { withholds_summaries: had_clones, ..ClonePlan::default() };
        }
        let floats = source_floats();
        let outlines_all = self.selector.outlines_all && set.parent.is_none() && source.has_loop();
        // A clone that is wanted whole spares the others the filter too.
        let is_wanted_whole = uncopyable.is_none()
            && !outlines_all
            && set.live().any(|clone| matches!(clone.state, State::Wanted(_)));
        let mut screening = (is_filtered && !is_declared)
            .then(|| screening(set, source, floats.as_ref(), forbidden, outlines_all, is_wanted_whole))
            .flatten();
        if let Some(obstacle) = uncopyable {
            let heirs = set.live().map(Version::heir).collect();
            if !screening.as_mut().is_some_and(|screening| screening.skip_trial(source, heirs)) {
                set.skip(obstacle.into());
                return ClonePlan { withholds_summaries: had_clones, ..ClonePlan::default() };
            }
            set.reject(obstacle);
        }
        let objection = match &screening {
            Some(screening) => screening.objection(!set.keeps_nests),
            None => floats.as_ref().and_then(FloatUse::hazard).map(Reason::Float),
        };
        if let Some(objection) = objection {
            set.reject(objection);
        }
        let trial = match &screening {
            _ if set.parent.is_some() => Trial::OfNest,
            Some(screening) if uncopyable.is_some() || set.has_live() && screening.may_pick_nests() => {
                Trial::BeforeOutlining
            }
            _ => Trial::None,
        };
        let contracts = function.semantics.contract && FUSING.iter().any(|name| set.baseline.has(name));
        let parallel_regions = self.builtins.parallel_regions(source);
        let reference = Reference {
            parallel_regions,
            floats,
            contracts,
            screening,
            is_tried: trial != Trial::None,
            default: None,
        };
        // Some compilers fuse complex products whatever the flags, so the instructions are not even offered.
        let fusing = ONLY_FUSING.into_iter().filter(|_| reference.must_not_fuse());
        let clones = specify(set, forbidden | FeatureSet::named(self.architecture, fusing));
        let made = set.versions.iter().enumerate().skip(1).filter(|(_, clone)| clone.is_live());
        self.index.extend(made.map(|(place, clone)| (clone.symbol.clone(), (number, place))));
        let (must_not_contract, keeps_float_bits) =
            (reference.must_not_contract(), reference.floats.is_some());
        set.stage = Stage::Cloned(Box::new(reference));
        ClonePlan {
            withholds_summaries: had_clones,
            must_not_contract,
            keeps_float_bits,
            raises_level: set.is_raised,
            trial,
            operations: signature.instructions,
            clones,
        }
    }

    /// Takes in what the optimiser has made of a version. [`Planner::next`] then says whether to go on with it.
    pub fn review(&mut self, symbol: &BString, checkpoint: Checkpoint) {
        let Some(&(number, place)) = self.index.get(symbol) else { return };
        match checkpoint {
            Checkpoint::Vectorised(body) => {
                self.sets[number].review_vectorised(place, body, self.builtins.parallel_regions(body))
            }
            Checkpoint::Optimised(needs, body) => {
                // A nest builds only as far as its parent's own copy of it does.
                let parent = self.sets[number].parent.and_then(|parent| self.sets[parent].needs());
                if let Some(reason) = parent.and_then(|parent| needs.beyond(parent)) {
                    self.sets[number].reject(reason);
                }
                let floats = |(module, function)| self.builtins.floats(self.architecture, module, function);
                self.sets[number].review_optimised(place, needs, body.map(floats));
            }
        }
    }

    /// Stops a clone that is being compiled, for a reason that only the host can see.
    pub fn reject(&mut self, symbol: &BString, reason: impl Into<Reason>) {
        if let Some(&(number, place @ 1..)) = self.index.get(symbol) {
            self.sets[number].versions[place].reject(reason);
        }
    }

    pub fn next(&self, symbol: &BString) -> Next {
        let Some(&(number, place)) = self.index.get(symbol) else { return Next::GoOn };
        match &self.sets[number] {
            set if !set.versions[place].is_live() => Next::Stop,
            set if !set.has_live() => set.parent.map_or(Next::GoOn, |_| Next::Stop),
            VersionSet { stage: Stage::Cloned(reference), .. } if reference.floats.is_some() => {
                Next::ShowFinalForm
            }
            _ => Next::GoOn,
        }
    }

    /// Takes note of the nests of a function that the host can outline, by their headers.
    pub fn allow_nests(&mut self, symbol: &BString, headers: impl Iterator<Item = Block>) {
        if let Some(Some(screening)) = self.screening(symbol) {
            screening.allow(headers);
        }
    }

    /// Once a function's clones have been tried out. The host then takes each nest through the planner as a function.
    pub fn outlines(&mut self, symbol: &BString) -> Vec<Outline> {
        let Some(screening) = self.screening(symbol).and_then(Option::take) else { return Vec::new() };
        let ((outlines, heirs), parent) = (screening.nests(symbol), self.index[symbol].0);
        self.nests.extend(outlines.iter().map(|outline| (outline.symbol.clone(), (parent, heirs.clone()))));
        outlines
    }

    /// The clones of a nest that its parent is to call, in the order in which to test for them.
    pub fn guards(&mut self, symbol: &BString) -> Vec<BString> {
        let Some(&(number, _)) = self.index.get(symbol) else { return Vec::new() };
        if let Some(parent) = self.sets[number].parent.filter(|_| self.sets[number].has_live()) {
            let signature = self.sets[parent].versions[0].signature;
            self.sets[parent].clones_mut().for_each(|clone| clone.signature = clone.signature.or(signature));
        }
        let mut live: Vec<_> = self.sets[number].live().collect();
        live.sort_by(|first, second| second.target.cmp_priority(&first.target));
        live.into_iter().map(|clone| clone.symbol.clone()).collect()
    }

    fn screening(&mut self, symbol: &BString) -> Option<&mut Option<Screening>> {
        let Stage::Cloned(reference) = &mut self.sets[self.index.get(symbol)?.0].stage else { return None };
        Some(&mut reference.screening)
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

/// `None` if the function is wanted whole, and its floats allow that.
fn screening(
    set: &VersionSet,
    source: &Regions,
    floats: Option<&FloatUse>,
    forbidden: FeatureSet,
    outlines_all: bool,
    is_wanted_whole: bool,
) -> Option<Screening> {
    let hazards = floats.map(|floats| floats.block_hazards(&source.loops)).unwrap_or_default();
    let hazard = floats.and_then(FloatUse::hazard).or(hazards.first().map(|&(_, hazard)| hazard));
    if is_wanted_whole && hazard.is_none() {
        return None;
    }
    let added = set.live().fold(FeatureSet::default(), |all, clone| all | clone.target.features());
    let held_back = hazards.into_iter().map(|(block, _)| block).collect();
    let filter = Filter::new(source, added - set.baseline - forbidden, set.is_raised, held_back);
    Some(Screening::new(filter, hazard, outlines_all))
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
