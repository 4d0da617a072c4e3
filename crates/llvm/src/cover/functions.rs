//! What a unit's functions are to one another, and which of them are the user's.

use bstr::ByteSlice;
use primrose_planner::cover::description::Author;
use rustc_hash::{FxHashMap, FxHashSet};

use super::positions::Sources;
use crate::api::{self, Linkage, Opcode, Value};

#[derive(Default)]
pub struct Functions {
    /// Whether a plain compile would have each global value too, where that is known yet.
    used: FxHashMap<Value, bool>,
    callees: FxHashMap<Value, Vec<Value>>,
}

impl Functions {
    /// Whether it may have code of the user's that a test could run.
    pub fn counts(&mut self, function: Value, sources: &mut Sources) -> bool {
        let Some(subprogram) = function.subprogram().filter(|_| !function.is_declaration()) else {
            return false;
        };
        (sources.covered(subprogram).is_some() || initialises_globals(function))
            && !["naked", "noprofile"].iter().any(|name| function.has_attribute(name))
            // An instance of a template may have served only the compiler.
            && (self.is_used(function) || !is_instance(function.name()) && !function.is_artificial())
    }

    pub fn is_used(&mut self, global: Value) -> bool {
        let (mut seen, mut pending) = (FxHashSet::from_iter([global]), vec![global]);
        while let Some(value) = pending.pop() {
            let is_kept = || {
                let discardable = [
                    Linkage::AVAILABLE_EXTERNALLY,
                    Linkage::LINK_ONCE_ANY,
                    Linkage::LINK_ONCE_ODR,
                    Linkage::INTERNAL,
                    Linkage::PRIVATE,
                ];
                value.as_global().is_some_and(|own| !discardable.contains(&own.linkage()))
            };
            match self.used.get(&value) {
                Some(false) => continue,
                None if !is_kept() => {}
                _ => {
                    self.used.insert(global, true);
                    return true;
                }
            }
            let owner = |user: Value| if user.opcode() == Opcode(0) { user } else { user.block().function() };
            pending.extend(value.users().map(owner).filter(|&owner| seen.insert(owner)));
        }
        self.used.extend(seen.into_iter().map(|value| (value, false)));
        false
    }

    /// Whether a call can lead back to its function: by direct calls within the unit, or through a pointer of its type.
    pub fn may_recurse(&mut self, call: Value) -> bool {
        let caller = call.block().function();
        let Some(callee) = call.callee().as_function() else {
            return call.called_type() == caller.content_type()
                && caller.users().any(|user| !user.is_call() || user.callee() != caller);
        };
        let (mut seen, mut pending) = (FxHashSet::from_iter([callee]), vec![callee]);
        while let Some(function) = pending.pop().filter(|_| !seen.contains(&caller)) {
            let callees = self.callees.entry(function).or_insert_with(|| direct_callees(function));
            pending.extend(callees.iter().filter(|&&callee| seen.insert(callee)));
        }
        seen.contains(&caller)
    }
}

fn direct_callees(function: Value) -> Vec<Value> {
    let calls = function.blocks().flat_map(|block| block.instructions()).filter(|own| own.is_call());
    calls.filter_map(|call| call.callee().as_function()).filter(|callee| !callee.is_declaration()).collect()
}

fn initialises_globals(function: Value) -> bool {
    function.name().starts_with(b"__cxx_global_var_init")
}

fn is_instance(symbol: &[u8]) -> bool {
    let name = api::demangled(symbol).unwrap_or_default().replace("(anonymous namespace)", "");
    let name = ["operator<<", "operator<"].iter().fold(name, |name, operator| name.replace(operator, ""));
    name.iter().take_while(|&&byte| byte != b'(').any(|&byte| byte == b'<')
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    Constructor,
    Destructor,
}

/// What the name of a C++ function says it is.
pub fn special_member(symbol: &[u8]) -> Option<Special> {
    let has =
        |marks: &[&str]| symbol.starts_with(b"_Z") && marks.iter().any(|mark| symbol.contains_str(mark));
    if symbol.ends_with(b"v") && has(&["D0", "D1", "D2"]) && api::demangled(symbol)?.contains_str("::~") {
        return Some(Special::Destructor);
    }
    let is_operator = || api::demangled(symbol).is_none_or(|name| name.contains_str("::operator"));
    (has(&["C1E", "C2E", "C1I", "C2I", "C1B", "C2B"]) && !is_operator()).then_some(Special::Constructor)
}

/// `is_defaulted` if the source has `= default` for it.
pub fn author_of(function: Value, is_defaulted: bool) -> Author {
    let symbol = function.name();
    let special = special_member(symbol);
    if initialises_globals(function) {
        Author::Globals
    } else if symbol.contains_str(".omp_outlined") && !symbol.contains_str(".omp.reduction") {
        Author::User
    } else if symbol.starts_with(b"_ZT")
        || symbol.contains_str(".__await_suspend_wrapper")
        || special == Some(Special::Destructor) && symbol.ends_with(b"D0Ev")
    {
        // Thunks, and the destructor that also frees.
        Author::Compiler
    } else if !is_defaulted && !function.is_artificial() {
        Author::User
    } else if special == Some(Special::Constructor) {
        Author::Members
    } else {
        Author::Compiler
    }
}
