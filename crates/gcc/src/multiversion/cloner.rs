//! Answers `plugin/clone.cc`: which clones to make, with which options, and which to stop early.

use anyhow::Result;
use bstr::BString;
use primrose_ir::{Block, Func, Function, Module, demangle};
use primrose_versions::classes::Origin;
use primrose_versions::float::{FloatUse, Licence};
use primrose_versions::prospect::{Account, Prospect};
use primrose_versions::target::{Architecture, FeatureSet, Target};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::facts::{self, Facts, Optimisation};
use super::family::{Family, Version};
use super::inline_assembly::{self, Precautions};
use super::needs::Needs;
use super::orders::{Orders, Terms};
use super::registers::Growth;
use super::selection::Selector;
use crate::export;
use crate::unit::Unit;
use crate::wire::Reply;
use primrose_base::contain;
use primrose_planner::diagnostics::Severity;

/// The features that bring a fused multiply-add.
const FUSING: [&str; 4] = ["fma", "fma4", "avx512f", "fp"];

/// What the plugin does with a version that has been through the vectorisers.
#[derive(Default, Serialize)]
pub struct Next {
    discard: bool,
    show_final_form: bool,
}

/// A version just before it becomes machine code.
#[derive(Deserialize)]
pub struct FinalForm {
    symbol: BString,
    needs: Needs,
    /// If [`Next::show_final_form`] asked for it.
    body: Option<export::Function>,
}

pub struct Cloner {
    architecture: Architecture,
    targets: Vec<Target>,
    relaxed_float: bool,
    selector: Selector,
    /// The function that was last copied early, and how many times.
    copied_early: (BString, usize),
    /// The function between `consider` and `nominate`, which is the last of the families.
    considered: Option<Considered>,
    /// The versions that GCC is compiling, by symbol.
    members: FxHashMap<BString, Member>,
    /// The books of each version that must earn its place, by symbol. A clone's start as a copy of its default's.
    accounts: FxHashMap<BString, Account>,
    /// Each default version in its final form, by family. It has floats if they are checked.
    defaults: FxHashMap<usize, (Needs, Option<FloatUse>)>,
    hint: Option<String>,
}

struct Considered {
    forbidden: FeatureSet,
    optimisation: Optimisation,
    is_declared: bool,
    /// For each clone.
    precautions: Vec<Precautions>,
}

#[derive(Clone)]
struct Member {
    family: usize,
    version: usize,
    /// Before the loop optimiser.
    parallel_regions: usize,
    /// Its floats before the loop optimiser, if they must be held against the default's.
    floats: Option<FloatUse>,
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
            copied_early: Default::default(),
            considered: None,
            members: FxHashMap::default(),
            accounts: FxHashMap::default(),
            defaults: FxHashMap::default(),
            hint: None,
        }
    }

    /// The flag that would let loops in this unit gain, if the user's flags do not.
    pub fn hint(&self) -> Option<String> {
        self.hint.clone()
    }

    /// How many copies to take of a function before its inner loops are unrolled. `wished` are the targets that
    /// the source asks for.
    pub fn early_copies(
        &mut self,
        unit: &Unit,
        facts: &Facts,
        wished: Option<&[Target]>,
        body: &export::Function,
    ) -> usize {
        let gains = facts.refusal(unit, wished.is_some()).is_none()
            && facts.optimisation.rules_out_gain().is_none()
            && facts.optimisation.vectorises_freely
            && !loops_in(body, |steering| steering.rows()).is_empty();
        let count = if gains { wished.unwrap_or(&self.targets).len() } else { 0 };
        self.copied_early = (facts.symbol.clone(), count);
        count
    }

    /// Starts the function's family, and says whether we need to see its body.
    pub fn consider(
        &mut self,
        unit: &Unit,
        families: &mut Vec<Family>,
        facts: &Facts,
        wished: Option<&[Target]>,
    ) -> bool {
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
        let forbidden = facts.switches.forbidden(self.architecture, unit);
        let precautions_for = |clone: &mut Version| {
            let growth = Growth { baseline, features: baseline | (clone.target.features() - forbidden) };
            let found = match facts.refusal_of(unit, growth) {
                Some(reason) => Err(reason),
                None => inline_assembly::precautions(self.architecture, &facts.assembly, growth),
            };
            found.inspect_err(|reason| clone.rule_out(reason)).unwrap_or_default()
        };
        self.considered = Some(Considered {
            forbidden,
            optimisation: facts.optimisation,
            is_declared: wished.is_some(),
            precautions: family.clones_mut().map(precautions_for).collect(),
        });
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
        reply: &mut Reply,
    ) -> Orders {
        let (Some(considered), Some(index)) = (self.considered.take(), families.len().checked_sub(1)) else {
            return Orders::default();
        };
        let (family, mut is_stale) = (&mut families[index], false);
        let orders = analyse(family, body, reply, |family, module, func| {
            let function = &module[func];
            let prospect = Prospect::new(module, func);
            if prospect.has_loop() {
                self.hint = self.hint.take().or_else(|| considered.optimisation.hint(unit.compiler_version));
            }
            family.versions[0].signature = Some(prospect.signature());
            family.fingerprint = Some(primrose_ir::fingerprint(module, function));
            is_stale = self.selector.apply(family);
            let is_early =
                self.copied_early.0 == family.symbol && self.copied_early.1 >= family.versions.len() - 1;
            // An early copy's loops are not those of this body, so only its machine code can be judged.
            if !considered.is_declared && !is_early {
                self.open_account(family, &prospect);
            }
            let licence = match (self.relaxed_float, considered.is_declared) {
                (true, _) => Licence::All,
                (false, true) => Licence::Flags,
                (false, false) => Licence::None,
            };
            let source_floats = || floats_of(module, function).under(licence);
            // Its callers have the code that was measured only if they know as little of it as they did then.
            // A profile that does not say is taken to be of a `--keep-all` build.
            let had_clones = (self.selector.had_clones(family))
                .unwrap_or_else(|| source_floats().is_none_or(|floats| floats.hazard().is_none()));
            if had_clones {
                family.clones_mut().for_each(|clone| clone.signature = Some(prospect.signature()));
            }
            if family.kept().next().is_none() {
                return Orders { withholds_summaries: had_clones, ..Orders::default() };
            }
            let floats = source_floats();
            if let Some(hazard) = floats.as_ref().and_then(FloatUse::hazard) {
                family.rule_out(&hazard.to_string());
            }
            let contracts = function.semantics.contract
                && family.baseline.iter().any(|feature| FUSING.contains(&feature.name()));
            let must_not_contract = floats.is_some() && !contracts;
            let terms = Terms {
                forbidden: considered.forbidden,
                must_not_contract,
                must_not_fuse: must_not_contract && !floats.as_ref().is_some_and(FloatUse::fuses),
            };
            let clones = terms.orders(unit, family, considered.precautions);
            let parallel_regions = facts::parallel_regions(module, function);
            for (version, found) in family.versions.iter().enumerate().filter(|(_, found)| found.is_kept()) {
                let member =
                    Member { family: index, version, parallel_regions, floats: floats.clone(), contracts };
                self.members.insert(found.symbol.clone(), member);
            }
            Orders {
                withholds_summaries: had_clones || !clones.is_empty(),
                is_early,
                has_scalar_loops: !prospect.scalar_loops().is_empty(),
                clones,
            }
        });
        if is_stale {
            let name = demangle(&family.symbol.to_string());
            let message =
                format!("primrose: `{name}` has changed since it was profiled, so estimates pick its clones");
            reply.diagnostics.add(Severity::Note, family.location, message);
        }
        orders.unwrap_or_default()
    }

    fn open_account(&mut self, family: &mut Family, source: &Prospect) {
        if family.kept().next().is_some() && family.kept().all(|version| version.wanted.is_none()) {
            let account = Account::open(source);
            match account.objection() {
                Some(reason) => family.rule_out(reason),
                None => drop(self.accounts.insert(family.symbol.clone(), account)),
            }
        }
    }

    /// Makes an entry in a clone's books, if it has any, and rules the clone out if they fall short.
    fn audit(&mut self, family: &mut Family, version: usize, entry: impl FnOnce(&mut Account)) {
        let clone = &mut family.versions[version];
        let own = self.accounts.remove(&clone.symbol);
        if let Some(mut account) = own.or_else(|| self.accounts.get(&family.symbol).cloned()) {
            entry(&mut account);
            clone.ruled_out = clone.ruled_out.take().or(account.objection().map(Into::into));
            self.accounts.insert(clone.symbol.clone(), account);
        }
    }

    /// For a clone after the loop vectoriser: whether to discard it, and which loops not to unroll.
    pub fn loops_vectorised(&mut self, families: &mut [Family], body: &export::Function) -> (bool, Vec<u32>) {
        let Some(member) = self.members.get(body.symbol()).cloned() else { return Default::default() };
        let family = &mut families[member.family];
        let finished = loops_in(body, |prospect| {
            self.audit(family, member.version, |account| account.after_loop_vectoriser(prospect));
            family.versions[member.version].signature = Some(prospect.signature());
            prospect.finished_loops()
        });
        (family.versions[member.version].ruled_out.is_some(), finished)
    }

    pub fn vectorised(
        &mut self,
        families: &mut [Family],
        body: &export::Function,
        reply: &mut Reply,
    ) -> Next {
        let Some(member) = self.members.get(body.symbol()).cloned() else { return Next::default() };
        let family = &mut families[member.family];
        analyse(family, body, reply, |family, module, func| {
            let prospect = Prospect::new(module, func);
            family.versions[member.version].signature = Some(prospect.signature());
            if member.version > 0 {
                self.audit(family, member.version, |account| account.after_straight_vectoriser(&prospect));
            } else if facts::parallel_regions(module, &module[func]) > member.parallel_regions {
                family.rule_out(
                    "its loops were moved to functions that run in threads, which have their own clones",
                );
            } else if let Some(account) = self.accounts.get_mut(&family.symbol) {
                account.compare_with(&prospect);
            }
        });
        Next {
            discard: family.versions[member.version].ruled_out.is_some(),
            show_final_form: member.floats.is_some(),
        }
    }

    /// Whether to discard a version in its final form.
    pub fn optimised(&mut self, families: &mut [Family], form: FinalForm, reply: &mut Reply) -> bool {
        let Some(member) = self.members.get(&form.symbol) else { return false };
        let family = &mut families[member.family];
        let floats = form.body.and_then(|body| {
            analyse(family, &body, reply, |_, module, func| floats_of(module, &module[func]))
        });
        if member.version == 0 {
            self.defaults.insert(member.family, (form.needs, floats));
            return false;
        }
        let (needs, default_floats) = self.defaults.get(&member.family).map(|(a, b)| (a, b.as_ref())).unzip();
        let float_hazard =
            member.floats.as_ref().and_then(|source| match (floats, default_floats.flatten()) {
                (Some(own), Some(default)) => {
                    own.hazard_against(default, source, member.contracts).map(|hazard| hazard.to_string())
                }
                _ => Some("its floats could not be compared with the default's".to_owned()),
            });
        let clone = &mut family.versions[member.version];
        if let Some(reason) = float_hazard.or_else(|| form.needs.beyond(needs?)) {
            clone.rule_out(&reason);
        }
        clone.ruled_out.is_some()
    }
}

/// Runs `work` on a body's IR. If that fails, the function is built plain, and the user is told.
fn analyse<T>(
    family: &mut Family,
    body: &export::Function,
    reply: &mut Reply,
    work: impl FnOnce(&mut Family, &Module, Func) -> T,
) -> Option<T> {
    let outcome = with_ir(body, |module, func| work(family, module, func));
    outcome.map_err(|error| give_up(family, &error.to_string(), reply)).ok()
}

fn with_ir<T>(body: &export::Function, work: impl FnOnce(&Module, Func) -> T) -> Result<T> {
    contain(|| {
        let mut module = Module::default();
        let (func, _) = body.lower(&mut module);
        primrose_ir::verify_function(&module, &module[func])?;
        Ok(work(&module, func))
    })
}

/// GCC's indices of the headers of the loops that `pick` gives. Prospect is only advice, so a body that cannot be
/// analysed has none, and the next question about it reports the cause.
pub fn loops_in(body: &export::Function, pick: impl FnOnce(&Prospect) -> Vec<Block>) -> Vec<u32> {
    let headers = with_ir(body, |module, func| pick(&Prospect::new(module, func))).unwrap_or_default();
    headers.into_iter().filter_map(|header| Some(body.blocks.get(header.as_u32() as usize)?.index)).collect()
}

/// Builds the function plain because of a fault of ours.
pub fn give_up(family: &mut Family, cause: &str, reply: &mut Reply) {
    if family.kept().any(|version| version.origin == Origin::Compiler) {
        skip(family, &format!("its analysis failed: {cause}"));
        let message = format!(
            "primrose: `{}` is built without clones, because its analysis failed: {cause}",
            demangle(&family.symbol.to_string())
        );
        reply.diagnostics.add(Severity::Note, family.location, message);
    }
}

fn skip(family: &mut Family, reason: &str) {
    family.skipped = Some(reason.to_owned());
    family.rule_out(reason);
}

fn floats_of(module: &Module, function: &Function) -> FloatUse {
    FloatUse::of(module, function, facts::is_intrinsic, facts::float_role)
}
