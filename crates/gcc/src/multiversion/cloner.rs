//! Answers `plugin/clone.cc`: which clones to make, with which options, and which to stop early.

use bstr::BString;
use primrose_ir::{Func, Module, Signature, demangle};
use primrose_versions::classes::Origin;
use primrose_versions::float::FloatUse;
use primrose_versions::prospect::{Bulk, Prospect};
use primrose_versions::target::{Architecture, FeatureSet, Target};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::facts::{self, Facts, Optimisation};
use super::family::{Family, Version};
use super::selection::Selector;
use crate::session::contain;
use crate::wire::{Answer, Severity};
use crate::{Unit, export};

/// Options that make a clone smaller, each with the size of function, in operations, from which it is set. A small
/// kernel keeps its vectorised remainder loop, which short arrays need. The user's own choice of an option stands.
const SMALL_CLONE: [(&str, u32, u32); 2] =
    [("-param=vect-epilogues-nomask=", 0, 120), ("-param=max-completely-peel-times=", 2, 0)];
/// The features that bring a fused multiply-add, and those that bring nothing else.
const FUSING: [&str; 4] = ["fma", "fma4", "avx512f", "fp"];
const ONLY_FUSING: [&str; 2] = ["fma", "fma4"];

/// One clone for the plugin to make.
#[derive(Serialize)]
pub struct Order {
    symbol: BString,
    /// The argument of a `target` attribute.
    features: String,
    /// GCC's options without their first dash, and their values.
    options: Vec<(&'static str, u32)>,
}

/// What the plugin does with a version that has been through the vectorisers.
#[derive(Default, Serialize)]
pub struct Next {
    discard: bool,
    show_final_form: bool,
}

pub struct Cloner {
    architecture: Architecture,
    targets: Vec<Target>,
    relaxed_float: bool,
    selector: Selector,
    /// The targets that the source asks for, by function.
    pub wishes: FxHashMap<BString, Vec<Target>>,
    /// The function between `consider` and `nominate`, which is the last of the families.
    considered: Option<Considered>,
    /// The versions that GCC is compiling, by symbol.
    members: FxHashMap<BString, Member>,
    /// Of each default version once vectorised, by family.
    default_bulks: FxHashMap<usize, Bulk>,
    /// The floats of each default version in its final form, by family.
    default_floats: FxHashMap<usize, FloatUse>,
    hint: Option<String>,
}

struct Considered {
    forbidden: FeatureSet,
    optimisation: Optimisation,
}

#[derive(Clone, Copy)]
struct Member {
    family: usize,
    version: usize,
    is_declared: bool,
    /// Whether its floats must be held against the default's.
    checks_floats: bool,
    /// Whether it and the default are both free to fuse.
    contracts: bool,
}

impl Cloner {
    pub fn new(
        architecture: Architecture,
        targets: Vec<Target>,
        relaxed_float: bool,
        selector: Selector,
    ) -> Self {
        Self {
            architecture,
            targets,
            relaxed_float,
            selector,
            wishes: FxHashMap::default(),
            considered: None,
            members: FxHashMap::default(),
            default_bulks: FxHashMap::default(),
            default_floats: FxHashMap::default(),
            hint: None,
        }
    }

    /// The flag that would let loops in this unit gain, if the user's flags do not.
    pub fn hint(&self) -> Option<String> {
        self.hint.clone()
    }

    /// Starts the function's family, and says whether we need to see its body.
    pub fn consider(&mut self, unit: &Unit, families: &mut Vec<Family>, facts: &Facts) -> bool {
        let wished = self.wishes.get(&facts.symbol);
        let targets = wished.unwrap_or(&self.targets);
        if targets.is_empty() {
            return false;
        }
        let baseline = facts.switches.baseline(self.architecture);
        let mut family = Family::new(self.architecture, facts.symbol.clone(), facts.location, baseline);
        family.versions.extend(targets.iter().map(|target| {
            let symbol = [&facts.symbol, target.suffix().as_bytes()].concat();
            let mut version = Version::new(target.clone(), symbol.into(), Origin::Compiler);
            version.ruled_out =
                target.adds_nothing_to(baseline).then(|| format!("the baseline includes {target}"));
            version
        }));
        let hopeless = facts.optimisation.rules_out_gain().filter(|_| wished.is_none());
        if let Some(reason) = facts.refusal(unit, wished.is_some()).or(hopeless) {
            skip(&mut family, reason);
        }
        if hopeless.is_some() {
            self.hint = self.hint.take().or_else(|| facts.optimisation.hint(unit.compiler_version));
        }
        let forbidden = facts.switches.forbidden(self.architecture);
        self.considered = Some(Considered { forbidden, optimisation: facts.optimisation });
        let has_hope = family.kept().next().is_some();
        families.push(family);
        has_hope
    }

    /// The clones to make of the function just considered.
    pub fn nominate(
        &mut self,
        unit: &Unit,
        families: &mut [Family],
        body: &export::Function,
        answer: &mut Answer,
    ) -> Vec<Order> {
        let (Some(considered), Some(index)) = (self.considered.take(), families.len().checked_sub(1)) else {
            return Vec::new();
        };
        let (family, mut is_stale) = (&mut families[index], false);
        let orders = analyse(family, body, answer, |family, module, func| {
            let function = &module[func];
            let is_declared = self.wishes.contains_key(&family.symbol);
            let prospect = Prospect::new(module, func);
            let floats = FloatUse::of(function, facts::float_role);
            if prospect.has_loop() {
                self.hint = self.hint.take().or_else(|| considered.optimisation.hint(unit.compiler_version));
            }
            family.versions[0].signature = Some(Signature::of(module, function));
            family.fingerprint = Some(primrose_ir::fingerprint(module, function));
            if let Some(reason) = facts::assembly_refusal(function) {
                skip(family, reason);
            }
            is_stale = self.selector.apply(family);
            let must_earn = !is_declared && family.kept().all(|version| version.wanted.is_none());
            if must_earn
                && family.kept().next().is_some()
                && let Some(reason) = prospect.objection()
            {
                rule_out(family, reason);
            } else if let Some(hazard) = floats.hazard().filter(|_| !self.relaxed_float) {
                rule_out(family, &hazard.to_string());
            }
            let checks_floats = floats.touches_floats() && !self.relaxed_float;
            let contracts = function.semantics.contract
                && family.baseline.iter().any(|feature| FUSING.contains(&feature.name()));
            let member = Member { family: index, version: 0, is_declared, checks_floats, contracts };
            self.order(unit, family, member, considered.forbidden, floats.fuses())
        });
        if is_stale {
            let name = demangle(&family.symbol.to_string());
            let message =
                format!("primrose: `{name}` has changed since it was profiled, so estimates pick its clones");
            answer.diagnose(Severity::Note, family.location, message);
        }
        orders.unwrap_or_default()
    }

    fn order(
        &mut self,
        unit: &Unit,
        family: &mut Family,
        member: Member,
        forbidden: FeatureSet,
        calls_fma: bool,
    ) -> Vec<Order> {
        let must_not_contract = member.checks_floats && !member.contracts;
        // Some GCCs fuse complex products whatever the flags, so the instructions are not even offered.
        let must_not_fuse = must_not_contract && !calls_fma;
        let mut options = vec![("fipa-ra", 0)];
        options.extend(must_not_contract.then_some(("ffp-contract=", 0)));
        let is_users = |name: &str| unit.options.iter().any(|word| word[1..].starts_with(name.as_bytes()));
        let size = family.versions[0].signature.map_or(0, |signature| signature.instructions);
        let applies = SMALL_CLONE.iter().filter(|&&(name, _, from)| size >= from && !is_users(name));
        options.extend(applies.map(|&(name, value, _)| (name, value)));
        let mut orders = Vec::new();
        for (index, version) in
            family.versions.iter_mut().enumerate().skip(1).filter(|(_, found)| found.is_kept())
        {
            let fusing = version
                .target
                .features()
                .iter()
                .filter(|feature| must_not_fuse && ONLY_FUSING.contains(&feature.name()));
            let features = version.target.attribute(family.baseline | forbidden | fusing.collect());
            if features.is_empty() {
                version.ruled_out = Some(format!("the flags leave nothing of {} to use", version.target));
                continue;
            }
            version.must_not_fuse = must_not_fuse;
            self.members.insert(version.symbol.clone(), Member { version: index, ..member });
            orders.push(Order { symbol: version.symbol.clone(), features, options: options.clone() });
        }
        self.members.insert(family.symbol.clone(), member);
        orders
    }

    pub fn vectorised(
        &mut self,
        families: &mut [Family],
        body: &export::Function,
        answer: &mut Answer,
    ) -> Next {
        let Some(&member) = self.members.get(body.symbol()) else { return Next::default() };
        let family = &mut families[member.family];
        analyse(family, body, answer, |family, module, func| {
            let (version, prospect) = (&mut family.versions[member.version], Prospect::new(module, func));
            version.signature = Some(Signature::of(module, &module[func]));
            if member.version == 0 {
                self.default_bulks.insert(member.family, prospect.bulk());
            } else if !member.is_declared && version.wanted.is_none() && version.ruled_out.is_none() {
                version.ruled_out =
                    prospect.late_objection(self.default_bulks[&member.family]).map(Into::into);
            }
        });
        Next {
            discard: family.versions[member.version].ruled_out.is_some(),
            show_final_form: member.checks_floats,
        }
    }

    /// Whether to discard a version in its final form.
    pub fn optimised(
        &mut self,
        families: &mut [Family],
        body: &export::Function,
        answer: &mut Answer,
    ) -> bool {
        let Some(&member) = self.members.get(body.symbol()) else { return false };
        let family = &mut families[member.family];
        analyse(family, body, answer, |family, module, func| {
            let floats = FloatUse::of(&module[func], facts::float_role);
            if member.version == 0 {
                self.default_floats.insert(member.family, floats);
            } else if let Some(hazard) =
                floats.hazard_against(&self.default_floats[&member.family], member.contracts)
            {
                family.versions[member.version].ruled_out = Some(hazard.to_string());
            }
        });
        family.versions[member.version].ruled_out.is_some()
    }
}

/// Runs `work` on a body's IR. If that fails, the function is built plain, and the user is told.
fn analyse<T>(
    family: &mut Family,
    body: &export::Function,
    answer: &mut Answer,
    work: impl FnOnce(&mut Family, &Module, Func) -> T,
) -> Option<T> {
    let outcome = contain(|| {
        let mut module = Module::default();
        let func = body.lower(&mut module);
        Ok(work(family, &module, func))
    });
    outcome.map_err(|error| give_up(family, &error.to_string(), answer)).ok()
}

/// Builds the function plain because of a fault of ours.
pub fn give_up(family: &mut Family, cause: &str, answer: &mut Answer) {
    if family.kept().any(|version| version.origin == Origin::Compiler) {
        skip(family, &format!("its analysis failed: {cause}"));
        let message = format!(
            "primrose: `{}` is built without clones, because its analysis failed: {cause}",
            demangle(&family.symbol.to_string())
        );
        answer.diagnose(Severity::Note, family.location, message);
    }
}

fn skip(family: &mut Family, reason: &str) {
    family.skipped = Some(reason.to_owned());
    rule_out(family, reason);
}

fn rule_out(family: &mut Family, reason: &str) {
    for version in family.versions[1..].iter_mut().filter(|version| version.origin == Origin::Compiler) {
        version.ruled_out.get_or_insert_with(|| reason.to_owned());
    }
}
