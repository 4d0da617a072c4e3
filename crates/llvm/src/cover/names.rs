//! What the names that Clang gives its blocks and values say of them. No label or variable of the user's has a dot.

use primrose_planner::cover::description::Branch;

use crate::api::{Block, Opcode, Value};

/// Where a test of the source leads.
const OF_TESTS: [&str; 12] = [
    "if.",
    "while.",
    "do.",
    "for.",
    "land.",
    "lor.",
    "lop.",
    "cond.",
    "sw.",
    "skipcount",
    "omp.inner.for.",
    "omp.loop.body",
];
/// Where the arms of a statement or an expression meet.
const JOINS: [&str; 9] =
    ["if.end", "cond.end", "land.", "lor.", "lop.", "try.cont", "skipcount", "cleanup.", "invoke.cont"];
const FLAGS: [&str; 6] = ["tmp.exprcleanup", "cleanup.", "retval", "nrvo", "exn.slot", "ehselector.slot"];

/// Without the number that makes it unique.
pub fn stem(value: Value) -> &'static [u8] {
    let name = value.name();
    &name[..name.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)]
}

pub fn begins(block: Block, prefixes: &[&str]) -> bool {
    let name = block.as_value().name();
    prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// An empty block on an edge out of the last operand of `&&` or `||`.
pub fn is_counter(block: Block) -> bool {
    stem(block.as_value()).ends_with(b".rhscnt")
}

pub fn is_join(block: Block) -> bool {
    begins(block, &JOINS)
}

/// The value of `&&` or `||`.
pub fn is_logical_phi(value: Value) -> bool {
    value.opcode() == Opcode::PHI
        && value.kind().is_truth()
        && begins(value.block(), &["land.end", "lor.end"])
}

/// A variable of the compiler's own.
pub fn is_flag(variable: Value) -> bool {
    let name = stem(variable);
    FLAGS
        .iter()
        .any(|flag| name == flag.as_bytes() || flag.ends_with('.') && name.starts_with(flag.as_bytes()))
}

/// The variable that says where to go after a clean-up that several jumps share.
pub fn is_destination(variable: Value) -> bool {
    variable.name().starts_with(b"cleanup.dest.s")
}

/// Who made a terminator that has several successors.
pub fn author_of(terminator: Value) -> Branch {
    let leads_to = |prefixes: &[&str]| terminator.successors().take(2).any(|block| begins(block, prefixes));
    match terminator.opcode() {
        Opcode::INDIRECT_BRANCH | Opcode::CALL_BRANCH => Branch::Source,
        Opcode::SWITCH if terminator.operand(0).name().starts_with(b"cleanup.dest") => Branch::Flag,
        Opcode::SWITCH if terminator.operand(0).callee_name() == b"llvm.coro.suspend" => Branch::Suspension,
        _ if leads_to(&OF_TESTS) || is_dispatch(terminator) => Branch::Source,
        _ if leads_to(&["new.notnull", "omp.precond."]) => Branch::Skips,
        _ if leads_to(&["omp_if.", ".omp.sections."]) => Branch::Shared,
        _ => Branch::Added,
    }
}

/// A test of whether a handler takes an exception.
pub fn is_dispatch(terminator: Value) -> bool {
    terminator.condition().is_some() && begins(terminator.block(), &["catch.dispatch", "catch.fallthrough"])
}

/// Where one of the compiler's own checks has failed, as that of a `dynamic_cast` or a sanitizer.
pub fn is_failure(block: Block) -> bool {
    let is_check = |user: Value| user.condition().is_some() && author_of(user) == Branch::Added;
    begins(block, &["dynamic_cast.bad", "typeid.bad", "handler.", "trap"])
        && block.as_value().users().all(is_check)
}
