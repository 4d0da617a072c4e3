//! A plan's clones in GCC's terms: the attribute and the options that each is compiled with.

use bstr::BString;
use primrose_planner::clones::inline_assembly::Precautions;
use primrose_planner::clones::{ClonePlan, CloneSpec, Regions, Trial};
use primrose_versions::target::Architecture;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::features;

/// A function with more operations has no bytes to spare for vectorised epilogues.
const SMALL_KERNEL: u32 = 250;

/// What `-O3` adds to `-O2` from the loop optimiser on, but for path splitting, which only costs bytes.
const LOOP_PASSES: [(&str, &str); 11] = [
    ("fvect-cost-model=", "dynamic"),
    ("fgcse-after-reload", "1"),
    ("floop-interchange", "1"),
    ("floop-unroll-and-jam", "1"),
    ("fpeel-loops", "1"),
    ("fpredictive-commoning", "1"),
    ("fsplit-loops", "1"),
    ("ftree-loop-distribution", "1"),
    ("funroll-completely-grow-size", "1"),
    ("funswitch-loops", "1"),
    ("fversion-loops-for-strides", "1"),
];

/// The early unroller, and the passes that tidy up after it.
const UNROLLING_PASSES: &[&str] =
    &["cunrolli", "forwprop", "fre", "dse", "dce", "cselim", "copyprop", "phiopt", "sra", "ccp", "lim"];

/// A [`ClonePlan`], as `plugin/clone.cc` reads it.
#[derive(Default, Serialize)]
pub struct Copies {
    withholds_summaries: bool,
    /// Whether we must see the clones before the loop vectoriser.
    has_scalar_loops: bool,
    /// Those before the loop optimiser that the clones go through again, at their own level.
    replayed_passes: &'static [&'static str],
    trial: Trial,
    clones: Vec<Settings>,
}

#[derive(Serialize)]
struct Settings {
    symbol: BString,
    /// The argument of a `target` attribute.
    attribute: String,
    optimisation: Optimisation,
    forgets_alignment: bool,
    precautions: Precautions,
}

#[derive(Serialize)]
struct Optimisation {
    level: Option<u32>,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    /// Without its first dash.
    option: &'static str,
    value: &'static str,
    /// It is not made if the user gave the option.
    yields_to_user: bool,
}

impl Copies {
    pub fn new(
        architecture: Architecture,
        plan: ClonePlan,
        source: &Regions,
        precautions: &FxHashMap<BString, Precautions>,
    ) -> Self {
        let settings = |clone: &CloneSpec| Settings {
            symbol: clone.symbol.clone(),
            attribute: features::attribute(architecture, &clone.features.options().collect::<Vec<_>>()),
            optimisation: optimisation(&plan, source),
            forgets_alignment: clone.forgets_alignment,
            precautions: precautions.get(&clone.symbol).cloned().unwrap_or_default(),
        };
        let unrolls_more = plan.raises_level && !plan.clones.is_empty() && source.has_short_inner_loop();
        Self {
            withholds_summaries: plan.withholds_summaries,
            has_scalar_loops: !plan.clones.is_empty() && !source.scalar_loops().is_empty(),
            replayed_passes: if unrolls_more { UNROLLING_PASSES } else { &[] },
            trial: plan.trial,
            clones: plan.clones.iter().map(settings).collect(),
        }
    }
}

fn optimisation(plan: &ClonePlan, source: &Regions) -> Optimisation {
    // With wider elements, a vector loop leaves few iterations over. At a raised level, the default spends no bytes on it.
    let needs_epilogues = plan.raises_level || plan.operations < SMALL_KERNEL && source.has_narrow_loop();
    let economies = [
        ("-param=vect-epilogues-nomask=", !needs_epilogues),
        ("fsplit-paths", true),
        // Loops are still aligned.
        ("falign-jumps", true),
        ("falign-jumps=", true),
    ];
    let economies = economies.into_iter().filter_map(|(option, applies)| applies.then_some((option, "0")));
    let wished = economies.chain(LOOP_PASSES.into_iter().filter(|_| plan.raises_level));
    // What a clone outlined would be nobody's version, and would stay if the clone went.
    let needed = [("fipa-ra", "0"), ("ftree-parallelize-loops=", "0")].into_iter();
    let needed = needed.chain(plan.must_not_contract.then_some(("ffp-contract=", "off")));
    // Unrolling may join expressions that the default version leaves apart.
    let regrouping = [("fassociative-math", "0"), ("freciprocal-math", "0")].into_iter();
    let needed = needed.chain(regrouping.filter(|_| plan.raises_level && plan.keeps_float_bits));
    let change = |yields_to_user| move |(option, value)| Change { option, value, yields_to_user };
    let changes = needed.map(change(false)).chain(wished.map(change(true))).collect();
    Optimisation { level: plan.raises_level.then_some(3), changes }
}
