//! The features and options that each clone is compiled with.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use primrose_versions::target::{Architecture, FeatureSet};
use serde::Serialize;

use super::family::{Family, Version};
use super::inline_assembly::Precautions;
use super::registers::has;
use crate::unit::Unit;

/// A function with fewer operations keeps its vectorised remainder loops, which short arrays need.
const SMALL_KERNEL: u32 = 120;
/// The features that bring nothing but a fused multiply-add.
const ONLY_FUSING: [&str; 2] = ["fma", "fma4"];

/// One clone for the plugin to make.
#[derive(Serialize)]
pub struct Order {
    symbol: BString,
    /// The argument of a `target` attribute.
    features: String,
    /// GCC's options to turn off, without their first dash.
    options_off: Vec<&'static str>,
    /// Whether GCC must take vectors in memory to be unaligned. Without AVX, arithmetic on them faults otherwise;
    /// with it only moves do, and those are changed in the assembly at no cost.
    forgets_alignment: bool,
    clobbers: BTreeMap<BString, BTreeSet<String>>,
    gives_up_red_zone: bool,
}

#[derive(Default, Serialize)]
pub struct Orders {
    /// Whether callers must learn no more of the function, since they may get another version of it.
    pub withholds_summaries: bool,
    /// Whether they are for copies taken before the inner loops were unrolled.
    pub is_early: bool,
    /// Whether we must see the clones before the loop vectoriser.
    pub has_scalar_loops: bool,
    pub clones: Vec<Order>,
}

/// What all the clones of one function must keep to.
#[derive(Clone, Copy)]
pub struct Terms {
    pub forbidden: FeatureSet,
    pub must_not_contract: bool,
    /// Some GCCs fuse complex products whatever the flags, so the instructions are not even offered.
    pub must_not_fuse: bool,
}

impl Terms {
    /// An order for each clone that is still in the running. A clone that would have no feature is ruled out.
    /// `precautions` has an entry for each clone of the family.
    pub fn orders(self, unit: &Unit, family: &mut Family, precautions: Vec<Precautions>) -> Vec<Order> {
        let (options, baseline) = (self.options_off(unit, family), family.baseline);
        let order = |(version, precautions): (&mut Version, Precautions)| {
            let fusing = version
                .target
                .features()
                .iter()
                .filter(|feature| self.must_not_fuse && ONLY_FUSING.contains(&feature.name()));
            let features = version.target.attribute(baseline | self.forbidden | fusing.collect());
            if features.is_empty() {
                version.ruled_out = Some(format!("the flags leave nothing of {} to use", version.target));
                return None;
            }
            version.must_not_fuse = self.must_not_fuse;
            version.trusts_mnemonics = precautions.trusts_mnemonics;
            Some(Order {
                symbol: version.symbol.clone(),
                features,
                options_off: options.clone(),
                forgets_alignment: version.target.architecture() == Architecture::X86_64
                    && !has(baseline | (version.target.features() - self.forbidden), "avx"),
                clobbers: precautions.clobbers,
                gives_up_red_zone: precautions.gives_up_red_zone,
            })
        };
        family.clones_mut().zip(precautions).filter(|(clone, _)| clone.is_kept()).filter_map(order).collect()
    }

    fn options_off(self, unit: &Unit, family: &Family) -> Vec<&'static str> {
        let size = family.versions[0].signature.map_or(0, |signature| signature.instructions);
        let economies = [
            ("-param=vect-epilogues-nomask=", size >= SMALL_KERNEL),
            // Loops are still aligned.
            ("falign-jumps", true),
            ("falign-jumps=", true),
            // Every x86 CPU with a newer feature runs out of order, so scheduling would only cost compile time.
            ("fschedule-insns2", unit.target_architecture() == Some(Architecture::X86_64)),
        ];
        let is_users = |name: &str| {
            unit.options
                .iter()
                .any(|word| word.strip_prefix(b"-").is_some_and(|rest| rest.starts_with(name.as_bytes())))
        };
        let economies = economies.into_iter().filter(|&(name, applies)| applies && !is_users(name));
        // What a clone outlined would be nobody's version, and would stay if the clone went.
        let off = ["fipa-ra", "ftree-parallelize-loops="]
            .into_iter()
            .chain(self.must_not_contract.then_some("ffp-contract="));
        off.chain(economies.map(|(name, _)| name)).collect()
    }
}
