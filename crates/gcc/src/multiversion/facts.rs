//! Which functions must not be cloned, and why.

use bstr::BString;
use primrose_ir::{Function, Module};
use primrose_versions::float::Role;
use serde::Deserialize;

use super::inline_assembly::{self, Statement};
use super::registers::Growth;
use crate::features::Switches;
use crate::unit::Unit;
use primrose_planner::diagnostics::Location;

/// As `plugin/clone_facts.h` sends it.
#[derive(Debug, Deserialize)]
pub struct Facts<'a> {
    pub symbol: BString,
    pub location: Location,
    #[serde(borrow)]
    attributes: Vec<&'a str>,
    #[serde(borrow)]
    pub switches: Switches<'a>,
    /// In bytes, over its own arguments and result and those of its calls.
    widest_vector_passed: u64,
    takes_label_address: bool,
    /// With `__builtin_apply` and its kin.
    forwards_registers: bool,
    copy_forbidden: bool,
    is_resolver: bool,
    /// GCC made it after the others, as it does a sanitizer's constructor, and will compile no function that we add.
    is_late: bool,
    #[serde(borrow)]
    reserved_registers: Vec<&'a str>,
    pub assembly: Vec<Statement>,
    pub optimisation: Optimisation,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Optimisation {
    /// 0 for `-Og` too.
    level: u32,
    for_size: bool,
    is_cold: bool,
    pub vectorises_freely: bool,
}

/// GCC's names for the registers with which it aligns the stack on x86-64, whether or not they are reserved.
const REALIGNING_REGISTERS: [&str; 3] = ["bp", "r10", "r13"];

impl Facts<'_> {
    /// Why a clone would be wrong or against the user's wishes.
    pub fn refusal(&self, unit: &Unit, is_declared: bool) -> Option<&'static str> {
        let has = |name| self.attributes.contains(&name);
        let patch_area = unit.options.iter().rfind(|word| word.starts_with(b"-fpatchable-function-entry="));
        let is_patchable = patch_area.is_some_and(|word| !word.ends_with(b"=0"));
        let refusals = [
            (
                has("interrupt") || has("no_caller_saved_registers"),
                "it is an interrupt handler, or saves every register as one does",
            ),
            (has("naked"), "it is naked"),
            (self.is_resolver, "it is an ifunc resolver"),
            (has("noclone") && !has("noipa") && !is_declared, "it is marked noclone"),
            (has("target") && !is_declared, "it has a target of its own"),
            (
                has("section") && !is_declared,
                "it is placed in a section of its own, which may be copied or run apart",
            ),
            (
                self.forwards_registers,
                "it uses __builtin_apply, whose block of registers depends on the target",
            ),
            (self.is_late, "the compiler adds it after all other functions"),
            (
                unit.switch("-fgnu-tm", "-fno-gnu-tm") == Some(true),
                "a copy would lose its instrumentation for -fgnu-tm",
            ),
            (self.takes_label_address, "it takes the address of a label"),
            (self.copy_forbidden, "it is the target of a non-local goto, so the compiler cannot copy it"),
            (
                is_patchable || has("patchable_function_entry") || has("ms_hook_prologue"),
                "its entry is laid out for patching, which leaves no place for a stub",
            ),
            (
                unit.switch("-fsplit-stack", "-fno-split-stack") == Some(true),
                "the linker rewrites its entry for -fsplit-stack, which leaves no place for a stub",
            ),
        ];
        first_that_applies(refusals).or_else(|| inline_assembly::refusal(&self.assembly))
    }

    /// Why a clone with these features would be wrong.
    pub fn refusal_of(&self, unit: &Unit, growth: Growth) -> Option<&'static str> {
        let vector_length = unit.options.iter().rfind(|word| word.starts_with(b"-msve-vector-bits="));
        first_that_applies([
            (
                growth.changes_passing_of(self.widest_vector_passed),
                "it passes wide vector arguments, whose ABI depends on the target",
            ),
            (
                growth.may_realign_stack()
                    && self.reserved_registers.iter().any(|name| REALIGNING_REGISTERS.contains(name)),
                "a register is reserved that aligning the stack for wider vectors needs",
            ),
            (
                growth.brings("sve") && vector_length.is_some_and(|word| !word.ends_with(b"=scalable")),
                "-msve-vector-bits would tie it to one vector length, and the default runs with any",
            ),
        ])
    }
}

fn first_that_applies(reasons: impl IntoIterator<Item = (bool, &'static str)>) -> Option<&'static str> {
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

impl Optimisation {
    /// Why no clone that we chose to make could gain.
    pub fn rules_out_gain(self) -> Option<&'static str> {
        if self.level == 0 {
            Some("it is not optimised")
        } else if self.for_size {
            Some("it is optimised for size")
        } else {
            self.is_cold.then_some("it hardly ever runs")
        }
    }

    /// What to tell a user whose flags keep loops from gaining.
    pub fn hint(self, compiler_version: u32) -> Option<String> {
        let cause = match self {
            Self { level: 0, .. } => "nothing is vectorised at -O0 or -Og".to_owned(),
            Self { for_size: true, .. } => "nothing is vectorised at -Os or -Oz".to_owned(),
            Self { vectorises_freely: true, .. } => return None,
            Self { level: 1, .. } => "nothing is vectorised at -O1".to_owned(),
            Self { level: 2, .. } => format!("GCC {compiler_version} hardly vectorises at -O2"),
            Self { .. } => {
                return Some(
                    "the flags turn vectorising off; add -ftree-vectorize -fvect-cost-model=dynamic"
                        .to_owned(),
                );
            }
        };
        Some(format!("{cause}; build with -O3"))
    }
}

/// Whether a callee is one of the target's built-ins, which stands for an instruction.
pub fn is_intrinsic(callee: &str) -> bool {
    callee.starts_with("__builtin_ia32_") || callee.starts_with("__builtin_aarch64_")
}

/// How many parallel regions a function starts.
pub fn parallel_regions(module: &Module, function: &Function) -> usize {
    let callees = function.values.values().filter_map(|value| value.op.symbol());
    callees.filter(|&callee| module[callee].name == "GOMP_parallel").count()
}

/// What one of GCC's tree codes, internal functions or target built-ins does with floats.
pub fn float_role(name: &str) -> Role {
    const EXACT: &str = "load store ld1 ld2 ld3 ld4 st1 st2 st3 st4 gather scatter mov shuf unpck perm blend \
                         vec_ext vec_set vec_init extract insert broadcast lane_bounds andps andpd andnp orps orpd cvt";
    if let Some(builtin) = name.strip_prefix("__builtin_") {
        return if EXACT.split(' ').any(|part| builtin.contains(part)) { Role::Moves } else { Role::Unknown };
    }
    let operation = ["COND_LEN_", "COND_", "MASK_LEN_", "MASK_", "LEN_"]
        .iter()
        .find_map(|predicated| name.strip_prefix(predicated))
        .unwrap_or(name);
    match operation {
        "ADD" | "SUB" | "FOLD_LEFT_PLUS" | "VEC_ADDSUB" | "COMPLEX_ADD_ROT90" | "COMPLEX_ADD_ROT270" => {
            Role::Adds
        }
        "MUL" => Role::Multiplies,
        "FMA" | "FMS" | "FNMA" | "FNMS" => Role::Fuses,
        "VEC_FMADDSUB" | "VEC_FMSUBADD" => Role::FusesPairs,
        _ if operation.starts_with("COMPLEX_") => Role::FusesPairs,
        _ if operation.starts_with("GOMP_SIMD_") => Role::SplitsByLane,
        _ if ["LOAD", "STORE", "vec_unpack", "vec_pack"].iter().any(|part| operation.contains(part)) => {
            Role::Moves
        }
        "NEG" | "vec_perm_expr" | "vec_duplicate_expr" | "bit_field_ref" | "bit_insert_expr"
        | "constructor" | "realpart_expr" | "imagpart_expr" | "complex_expr" | "view_convert_expr" => {
            Role::Moves
        }
        _ => Role::Unknown,
    }
}
