//! A plan's clones in GCC's terms: the attribute and the options that each is compiled with.

use bstr::BString;
use primrose_planner::clones::{ClonePlan, CloneSpec, Regions};
use primrose_versions::target::Architecture;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::inline_assembly::Precautions;
use crate::features;
use crate::unit::Unit;

/// A function with fewer operations keeps its vectorised remainder loops, which short arrays need.
const SMALL_KERNEL: u32 = 120;

/// A [`ClonePlan`], as `plugin/clone.cc` reads it.
#[derive(Default, Serialize)]
pub struct Copies {
    withholds_summaries: bool,
    /// Whether we must see the clones before the loop vectoriser.
    has_scalar_loops: bool,
    clones: Vec<Settings>,
}

#[derive(Serialize)]
struct Settings {
    symbol: BString,
    /// The argument of a `target` attribute.
    attribute: String,
    /// Without their first dash.
    options_off: Vec<&'static str>,
    forgets_alignment: bool,
    precautions: Precautions,
}

impl Copies {
    pub fn new(
        unit: &Unit,
        architecture: Architecture,
        plan: ClonePlan,
        source: &Regions,
        precautions: &FxHashMap<BString, Precautions>,
    ) -> Self {
        let settings = |clone: &CloneSpec| Settings {
            symbol: clone.symbol.clone(),
            attribute: features::attribute(architecture, &clone.features.options().collect::<Vec<_>>()),
            options_off: options_off(unit, architecture, &plan),
            forgets_alignment: clone.forgets_alignment,
            precautions: precautions.get(&clone.symbol).cloned().unwrap_or_default(),
        };
        Self {
            withholds_summaries: plan.withholds_summaries,
            has_scalar_loops: !plan.clones.is_empty() && !source.scalar_loops().is_empty(),
            clones: plan.clones.iter().map(settings).collect(),
        }
    }
}

fn options_off(unit: &Unit, architecture: Architecture, plan: &ClonePlan) -> Vec<&'static str> {
    let economies = [
        ("-param=vect-epilogues-nomask=", plan.operations >= SMALL_KERNEL),
        // Loops are still aligned.
        ("falign-jumps", true),
        ("falign-jumps=", true),
        // Every x86 CPU with a newer feature runs out of order, so scheduling would only cost compile time.
        ("fschedule-insns2", architecture == Architecture::X86_64),
    ];
    let users = || unit.options.iter().filter_map(|word| word.strip_prefix(b"-"));
    let is_users = |name: &str| users().any(|word| word.starts_with(name.as_bytes()));
    let economies = economies.into_iter().filter(|&(name, applies)| applies && !is_users(name));
    // What a clone outlined would be nobody's version, and would stay if the clone went.
    let off = ["fipa-ra", "ftree-parallelize-loops="].into_iter();
    off.chain(plan.must_not_contract.then_some("ffp-contract="))
        .chain(economies.map(|(name, _)| name))
        .collect()
}
