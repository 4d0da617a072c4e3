//! Which functions must not be cloned, and why.

use bstr::BString;
use primrose_ir::{Function, Op};
use primrose_versions::float::Role;
use serde::Deserialize;

use crate::Unit;
use crate::features::Switches;
use crate::wire::Location;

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
    copy_forbidden: bool,
    is_resolver: bool,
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

/// The widest vector that the baseline and every target pass alike, in bytes.
const WIDEST_PORTABLE_VECTOR: u64 = 16;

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
                self.widest_vector_passed > WIDEST_PORTABLE_VECTOR,
                "it passes wide vector arguments, whose ABI depends on the target",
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
        refusals.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }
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

/// Why a second copy of the function's inline assembly would be wrong.
pub fn assembly_refusal(function: &Function) -> Option<&'static str> {
    let templates = function.values.values().filter_map(|value| match value.op {
        Op::Asm { template, .. } => Some(&function[template]),
        _ => None,
    });
    templates.flat_map(|template| template.split(['\n', ';'])).find_map(statement_refusal)
}

fn statement_refusal(statement: &str) -> Option<&'static str> {
    const HARMLESS: &str = ".byte .short .word .long .quad .inst .align .p2align .balign .rept .endr .arch_extension \
                            .intel_syntax .att_syntax";
    let mut rest = statement.trim_start();
    while let Some((label, after)) = rest.split_once(':')
        && !label.trim_end().contains([' ', '\t', ',', '#', '/'])
    {
        if !label.trim_end().bytes().all(|byte| byte.is_ascii_digit()) && !label.contains("%=") {
            return Some("its inline assembly defines a label");
        }
        rest = after.trim_start();
    }
    let word = rest.split_whitespace().next()?;
    let is_harmless = word.starts_with(".cfi_") || HARMLESS.split(' ').any(|name| name == word);
    (word.starts_with('.') && !is_harmless)
        .then_some("its inline assembly has directives that must appear once")
}

/// What one of GCC's tree codes or internal functions does with floats.
pub fn float_role(name: &str) -> Role {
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
