//! GCC's description of a function, and its names for operations, in the planner's terms.

use bstr::BString;
use primrose_planner::clones::inline_assembly::{self, Statement};
use primrose_planner::clones::{self, Builtins, Hint, Obstacle};
use primrose_planner::diagnostics::Location;
use primrose_versions::float::Role;
use primrose_versions::target::Architecture;
use serde::Deserialize;

use crate::features::Switches;
use crate::unit::Unit;

/// As `plugin/clone_facts.h` sends it.
#[derive(Debug, Deserialize)]
pub struct Facts<'a> {
    pub symbol: BString,
    location: Location,
    #[serde(borrow)]
    attributes: Vec<&'a str>,
    #[serde(borrow)]
    switches: Switches<'a>,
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
    /// Of optimisation. It is 0 for `-Og` too.
    level: u32,
    for_size: bool,
    is_cold: bool,
    vectorises_loops: bool,
    /// It vectorises no loop that needs a remainder or a check.
    has_cheapest_cost_model: bool,
    has_own_cost_model: bool,
}

/// GCC's names for the registers with which it aligns the stack on x86-64, whether or not they are reserved.
const REALIGNING_REGISTERS: [&str; 3] = ["bp", "r10", "r13"];

/// The attributes of a function that runs in SME's streaming mode, or has a say in the state of ZA.
const SME_ATTRIBUTES: [&str; 8] =
    ["streaming", "streaming_compatible", "locally_streaming", "in", "out", "inout", "preserves", "new"];

pub const BUILTINS: Builtins = Builtins {
    is_intrinsic: |callee| callee.starts_with("__builtin_ia32_") || callee.starts_with("__builtin_aarch64_"),
    float_role,
    parallel_call: "GOMP_parallel",
};

impl Facts<'_> {
    pub fn neutral(&self, unit: &Unit, architecture: Architecture, keeps_level: bool) -> clones::Facts {
        let vector_length = unit.options.iter().rfind(|word| word.starts_with(b"-msve-vector-bits="));
        clones::Facts {
            symbol: self.symbol.clone(),
            location: self.location,
            baseline: self.switches.baseline(architecture),
            forbidden: self.switches.forbidden(architecture, unit),
            obstacles: self.obstacles(unit),
            omits_loop_passes: self.level == 2 && !self.for_size,
            hint: self.hint(keeps_level),
            widest_vector_passed: self.widest_vector_passed,
            reserves_realigning_register: REALIGNING_REGISTERS
                .iter()
                .any(|name| self.reserved_registers.contains(name)),
            fixes_vector_length: vector_length.is_some_and(|word| !word.ends_with(b"=scalable")),
            keeps_nests: false,
        }
    }

    pub fn obstacles(&self, unit: &Unit) -> Vec<Obstacle> {
        let has = |name| self.attributes.contains(&name);
        let patch_area = unit.options.iter().rfind(|word| word.starts_with(b"-fpatchable-function-entry="));
        let is_patchable = patch_area.is_some_and(|word| !word.ends_with(b"=0"));
        let tests = [
            (has("interrupt") || has("no_caller_saved_registers"), Obstacle::Interrupt),
            (SME_ATTRIBUTES.into_iter().any(has), Obstacle::Streaming),
            (has("naked"), Obstacle::Naked),
            (self.is_resolver, Obstacle::Resolver),
            // With `noinline` it is the idiom for a function that stays out of its callers, as a cloned one does. Only its
            // labels and assembly could then tell.
            (has("noclone") && !has("noinline"), Obstacle::NoClone),
            (has("noclone") && !has("noipa") && !self.assembly.is_empty(), Obstacle::UniqueAssembly),
            (has("target"), Obstacle::OwnTarget),
            (has("section"), Obstacle::OwnSection),
            (self.forwards_registers, Obstacle::ForwardsRegisters),
            (self.is_late, Obstacle::Late),
            (unit.switch("-fgnu-tm", "-fno-gnu-tm") == Some(true), Obstacle::Transactional),
            (self.takes_label_address, Obstacle::LabelAddress),
            (self.copy_forbidden, Obstacle::NonLocalGoto),
            (is_patchable || has("patchable_function_entry") || has("ms_hook_prologue"), Obstacle::Patchable),
            (unit.switch("-fsplit-stack", "-fno-split-stack") == Some(true), Obstacle::SplitStack),
        ];
        let no_gain = [
            (self.level == 0, Obstacle::Unoptimised),
            (self.for_size, Obstacle::ForSize),
            (self.is_cold, Obstacle::Cold),
        ];
        let in_assembly = inline_assembly::obstacle(&self.assembly).map(|obstacle| (true, obstacle));
        let all = tests.into_iter().chain(in_assembly).chain(no_gain);
        all.filter_map(|(holds, obstacle)| holds.then_some(obstacle)).collect()
    }

    /// Outlining is part of the loop optimiser, and a clone of a nest would bypass the threads that its loop is to get.
    pub fn allows_outlining(&self, unit: &Unit) -> bool {
        self.level > 0 && !unit.options.iter().any(|word| word.starts_with(b"-ftree-parallelize-loops"))
    }

    pub fn vectorises_freely(&self) -> bool {
        self.vectorises_loops && !self.has_cheapest_cost_model
    }

    fn hint(&self, keeps_level: bool) -> Option<Hint> {
        Some(match self {
            Self { level: 0, .. } => Hint::NoVectoriser { levels: "-O0 or -Og" },
            Self { for_size: true, .. } => Hint::NoVectoriser { levels: "-Os or -Oz" },
            _ if self.vectorises_freely() => return None,
            Self { level: 1, .. } => Hint::NoVectoriser { levels: "-O1" },
            Self { level: 2, vectorises_loops: true, has_own_cost_model: false, .. } => {
                return keeps_level.then_some(Hint::LevelKept);
            }
            Self { .. } => Hint::TurnedOff { flags: "-ftree-vectorize -fvect-cost-model=dynamic" },
        })
    }
}

/// What one of GCC's tree codes, internal functions or target built-ins does with floats.
fn float_role(name: &str) -> Role {
    const MOVING: &str = "load store ld1 ld2 ld3 ld4 st1 st2 st3 st4 gather scatter mov shuf unpck perm blend \
                         vec_ext vec_set vec_init extract insert broadcast lane_bounds andps andpd andnp orps orpd cvt";
    const ROUNDING: &str = "floor ceil trunc round rint nearbyint";
    let has_any = |parts: &str| parts.split(' ').any(|part| name.to_ascii_lowercase().contains(part));
    if let Some(builtin) = name.strip_prefix("__builtin_") {
        // AVX-512 has a form of most operations that takes a rounding mode.
        let rounds = has_any(ROUNDING) && !builtin.ends_with("_round");
        return match () {
            () if has_any(MOVING) => Role::Moves,
            () if rounds => Role::Exact,
            () => Role::Unknown,
        };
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
        "FLOOR" | "CEIL" | "TRUNC" | "ROUND" | "ROUNDEVEN" | "RINT" | "NEARBYINT" | "LFLOOR" | "IFLOOR"
        | "LCEIL" | "ICEIL" | "LROUND" | "IROUND" | "LRINT" | "IRINT" => Role::Exact,
        "VCOND" | "VCONDU" | "VCONDEQ" => Role::Compares,
        "VCOND_MASK" | "FMIN" | "FMAX" | "MIN" | "MAX" | "REDUC_MIN" | "REDUC_MAX" | "REDUC_FMIN"
        | "REDUC_FMAX" | "COPYSIGN" | "XORSIGN" | "VEC_EXTRACT" => Role::Moves,
        "NEG" | "vec_perm_expr" | "vec_duplicate_expr" | "bit_field_ref" | "bit_insert_expr"
        | "constructor" | "realpart_expr" | "imagpart_expr" | "complex_expr" | "view_convert_expr" => {
            Role::Moves
        }
        _ => Role::Unknown,
    }
}
