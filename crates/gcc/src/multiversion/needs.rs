//! Code that builds only because it is optimised: an operand that must be a constant, or a call that must go away.
//! A clone's loops are compiled otherwise than its default's, and that must not fail a build.

use bstr::BString;
use primrose_ir::demangle;
use rustc_hash::FxHashSet;
use serde::Deserialize;

/// Of one version in its final form, as `plugin/clone_needs.h` sends it.
#[derive(Debug, Deserialize)]
pub struct Needs {
    /// The functions that it calls, and that nothing shows to exist.
    callees: Vec<BString>,
    /// The operands of its `asm` statements and target built-ins, and whether each is a constant.
    operands: Vec<(Operand, bool)>,
}

#[derive(Debug, Deserialize, PartialEq, Eq, Hash)]
struct Operand {
    user: BString,
    position: u32,
}

impl Needs {
    /// Why a clone with these needs might not build where `default` does.
    pub fn beyond(&self, default: &Self) -> Option<String> {
        if let Some(callee) = self.callees.iter().find(|callee| !default.callees.contains(callee)) {
            let name = demangle(&callee.to_string());
            return Some(format!(
                "it would call `{name}`, which is optimised out of the default and may not exist"
            ));
        }
        let always_constant = &default.operands_that(true) - &default.operands_that(false);
        (!always_constant.is_disjoint(&self.operands_that(false))).then(|| {
            "an operand of inline assembly or of an intrinsic is a constant only in the default".to_owned()
        })
    }

    fn operands_that(&self, are_constant: bool) -> FxHashSet<&Operand> {
        self.operands
            .iter()
            .filter(|(_, constant)| *constant == are_constant)
            .map(|(operand, _)| operand)
            .collect()
    }
}
