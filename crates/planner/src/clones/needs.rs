//! Code that builds only because it is optimised: an operand that must be a constant, or a call that must go away.
//! A clone's loops are compiled otherwise than its default's, and that must not fail a build.

use bstr::BString;
use primrose_ir::demangle;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::reason::Reason;

/// Of one version in its final form.
#[derive(Debug, Default, Deserialize)]
pub struct Needs {
    /// The functions that it calls, and that nothing shows to exist.
    pub callees: Vec<BString>,
    /// The operands of its `asm` statements and target built-ins, and whether each is a constant.
    pub operands: Vec<(Operand, bool)>,
}

#[derive(Debug, Deserialize, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The statement's template, or the built-in's name.
    pub user: BString,
    pub position: u32,
}

impl Needs {
    /// Why a clone with these needs might not build where `default` does.
    pub(super) fn beyond(&self, default: &Self) -> Option<Reason> {
        if let Some(callee) = self.callees.iter().find(|callee| !default.callees.contains(callee)) {
            return Some(Reason::NeedsCallee(demangle(&callee.to_string())));
        }
        let always_constant = &default.operands_that(true) - &default.operands_that(false);
        (!always_constant.is_disjoint(&self.operands_that(false))).then_some(Reason::NeedsConstant)
    }

    fn operands_that(&self, are_constant: bool) -> FxHashSet<&Operand> {
        let found = self.operands.iter().filter(|(_, constant)| *constant == are_constant);
        found.map(|(operand, _)| operand).collect()
    }
}
