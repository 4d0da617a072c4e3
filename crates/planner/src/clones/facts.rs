//! What a host tells the planner besides the IR.

use bstr::{BString, ByteSlice};
use primrose_ir::{Function, Module};
use primrose_versions::float::{FloatUse, Role};
use primrose_versions::profitability::Regions;
use primrose_versions::target::{Architecture, Feature, FeatureSet, Target};
use serde::Deserialize;

use super::reason::{Hint, Obstacle};
use super::registers::Growth;
use crate::diagnostics::Location;

/// A function that is about to be optimised.
#[derive(Debug, Default)]
pub struct Facts {
    pub symbol: BString,
    pub location: Location,
    /// What its default version may use.
    pub baseline: FeatureSet,
    /// What the user has turned off, and all that builds on it.
    pub forbidden: FeatureSet,
    /// All that hold whatever the target. The first that counts is the one recorded.
    pub obstacles: Vec<Obstacle>,
    /// Its flags optimise for speed, but leave out the loop passes that cost bytes, as `-O2` does.
    pub omits_loop_passes: bool,
    pub hint: Option<Hint>,
    /// In bytes, over its own arguments and result and those of its calls.
    pub widest_vector_passed: u64,
    /// The compiler may not use a register that it needs to realign the stack.
    pub reserves_realigning_register: bool,
    /// The flags give scalable vectors one length.
    pub fixes_vector_length: bool,
    /// The host can move none of its loop nests, so a clone is of the whole function or of nothing.
    pub keeps_nests: bool,
}

impl Facts {
    pub fn growth(&self, target: &Target) -> Growth {
        Growth { baseline: self.baseline, features: self.baseline | (target.features() - self.forbidden) }
    }

    pub(super) fn obstacle_to(&self, target: &Target) -> Option<Obstacle> {
        let growth = self.growth(target);
        if growth.changes_passing_of(self.widest_vector_passed) {
            Some(Obstacle::VectorAbi)
        } else if self.reserves_realigning_register && growth.may_realign_stack() {
            Some(Obstacle::ReservedRegister)
        } else {
            (self.fixes_vector_length && growth.brings("sve")).then_some(Obstacle::FixedVectorLength)
        }
    }
}

/// What no clone may use: all that the user turned `off` by name or in the `options`, and all that builds on it.
pub fn forbidden_features<'a>(
    architecture: Architecture,
    baseline: FeatureSet,
    off: FeatureSet,
    options: impl Iterator<Item = &'a [u8]>,
) -> FeatureSet {
    // On AArch64 the user says so with a modifier, as in `-march=armv9-a+nosve`.
    let machines = options.filter(|word| word.starts_with(b"-march=") || word.starts_with(b"-mcpu="));
    let modifiers = machines
        .flat_map(|word| word.split_str("+"))
        .filter_map(|part| part.strip_prefix(b"no")?.to_str().ok());
    let off = off | (FeatureSet::named(architecture, modifiers) - baseline);
    // Only the user can have turned off what every CPU has.
    let missing = FeatureSet::baseline(architecture) - baseline;
    let off = off | missing.iter().filter(|feature| feature.option().is_some()).collect();
    Feature::all(architecture).filter(|feature| !(feature.closure() & off).is_empty()).collect()
}

/// What the names in a host's IR stand for.
#[derive(Clone, Copy)]
pub struct Builtins {
    /// Whether a callee stands for an instruction.
    pub is_intrinsic: fn(&str) -> bool,
    /// What such a callee, or an opaque operation, does with floats.
    pub float_role: fn(&str) -> Role,
    /// The callee that starts a parallel region.
    pub parallel_call: &'static str,
}

impl Builtins {
    pub(super) fn floats(self, architecture: Architecture, module: &Module, function: &Function) -> FloatUse {
        FloatUse::of(architecture, module, function, self.is_intrinsic, self.float_role)
    }

    pub(super) fn parallel_regions(self, body: &Regions) -> usize {
        let callees = body.function.values.values().filter_map(|value| value.op.symbol());
        callees.filter(|&callee| body.module[callee].name == self.parallel_call).count()
    }
}

/// How the name of a function that has machine code binds.
#[derive(Debug, Default, Deserialize)]
pub struct Definition {
    /// Its comdat group, or empty.
    pub group: BString,
    /// Those of its names, aliases included, that are sure to mean this definition.
    pub local_names: Vec<BString>,
}
