//! Answers `plugin/declared*.cc`: what each version attribute means, and what the planner makes of the versions.

use anyhow::Result;
use bstr::{BStr, BString, ByteSlice};
use primrose_planner::clones::{Accepted, Declarations, Declared, Role};
use primrose_planner::diagnostics::{Location, Severity};
use primrose_versions::declared::{Attribute, Error, Redeclaration};
use primrose_versions::target::{Architecture, Dialect, Target, TargetError};
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::features::{self, Switches};
use crate::wire::Reply;

#[derive(Deserialize)]
pub enum Request<'a> {
    Baseline(#[serde(borrow)] Switches<'a>),
    IsProcessor(&'a BStr),
    /// An attribute, and whether it must be valid.
    Read(Attribute<'a>, Location, bool),
    Misplaced(Location, Misplaced),
    Supersedes(Redeclaration<'a>),
    IsOtherVersion(Redeclaration<'a>),
    VersionSet(Declarations<'a>),
    /// A version set's number, its caller's symbol, and the argument of the latter's `target`.
    Call(usize, &'a BStr, &'a BStr),
    NeedsStub(usize, bool),
    /// A symbol, and the argument of its `target_clones`.
    Clones(BString, &'a [u8]),
    /// A symbol, and the argument of its `target`.
    Caller(BString, &'a BStr),
}

/// A version attribute where GCC's front ends can take no other body.
#[derive(Debug, Deserialize, thiserror::Error)]
pub enum Misplaced {
    #[error(
        "a constructor, destructor or conversion cannot have hand-written versions; have it call a function that does"
    )]
    SpecialMember,
    #[error("a template cannot have hand-written versions; have it call a function that does")]
    Template,
    #[error("'{0}' on what is already a version; give each body one attribute")]
    Repeated(String),
}

/// `faults` are the declarations whose attribute has had its error.
pub fn handle(
    declared: &mut Declared,
    faults: &mut FxHashSet<Location>,
    request: Request,
    reply: &mut Reply,
) -> Result<()> {
    let (architecture, errors) = (declared.architecture, &mut reply.diagnostics);
    match request {
        Request::Baseline(switches) => declared.baseline = switches.baseline(architecture),
        Request::IsProcessor(name) => reply.write(
            &Target::parse_in(Dialect::CpuSpecific, Architecture::X86_64, &name.to_str_lossy()).is_ok(),
        )?,
        // Its key and the options to compile with. Both are empty if it is for GCC alone to read.
        Request::Read(attribute, location, must_be_valid) => match attribute.read(architecture) {
            Ok(read) => reply.write(&(read.key(), features::attribute(architecture, &read.options())))?,
            // GCC may know a `target` that we do not, but not another architecture's.
            Err(error) if must_be_valid || matches!(error, Error::Target(TargetError::Foreign { .. })) => {
                if faults.insert(location) {
                    errors.add(Severity::Error, location, error.to_string());
                }
                // It counts as a version of its own, or else it would be a redefinition too.
                reply.write(&(format!("?{}", attribute.text.as_bstr()), ""))?
            }
            Err(_) => reply.write(&("", ""))?,
        },
        Request::Misplaced(location, error) => errors.add(Severity::Error, location, error.to_string()),
        Request::Supersedes(later) => reply.write(&later.supersedes())?,
        Request::IsOtherVersion(later) => reply.write(&later.is_other_version(architecture))?,
        Request::VersionSet(source) => {
            let accepted = declared.add_versions(&source, errors);
            reply.write(&accepted.as_ref().map(|Accepted { number, only_direct, roles }| {
                let roles =
                    roles.iter().map(|role| (role.suffix(), *role == Role::Trap, *role == Role::Unused));
                (number, only_direct, roles.collect::<Vec<_>>())
            }))?
        }
        Request::Call(set, caller, target) => reply.write(&declared.settle(set, caller, target))?,
        Request::NeedsStub(function, is_needed) => declared.needs_stub(function, is_needed, errors)?,
        Request::Clones(symbol, list) => declared.add_clones(symbol, list)?,
        Request::Caller(symbol, attribute) => declared.add_caller(symbol, attribute),
    }
    Ok(())
}
