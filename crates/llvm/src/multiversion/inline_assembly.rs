//! LLVM's inline assembly as the source had it, and the precautions that the planner asks for.

use bstr::{BString, ByteSlice};
use primrose_planner::clones::inline_assembly::{Operand, Precautions, Statement};

use crate::api::Value;

/// Clang adds these to every statement on x86.
const IMPLICIT_CLOBBERS: [&[u8]; 3] = [b"dirflag", b"fpsr", b"flags"];

/// Each call of inline assembly, and what it calls.
fn calls(function: Value) -> Vec<(Value, Value)> {
    let calls = function.body().filter(|instruction| instruction.is_call());
    calls.filter_map(|call| Some((call, call.callee().as_assembly()?))).collect()
}

pub fn statements(function: Value) -> Vec<Statement> {
    calls(function).into_iter().map(|(_, assembly)| statement(assembly)).collect()
}

fn statement(assembly: Value) -> Statement {
    let mut found = Statement { template: template(assembly), operands: Vec::new(), clobbers: Vec::new() };
    for constraint in assembly.assembly_constraints().split_str(",").filter(|own| !own.is_empty()) {
        let register = constraint.split_once_str("{").and_then(|(_, rest)| rest.strip_suffix(b"}"));
        match (constraint[0], register) {
            (b'~', Some(name)) if IMPLICIT_CLOBBERS.contains(&name) => {}
            (b'~', Some(name)) => found.clobbers.push(name.into()),
            (_, name) => found
                .operands
                .push(Operand { constraint: constraint.into(), register: name.unwrap_or_default().into() }),
        }
    }
    found
}

/// With `%0`, `%k1`, `%=` and `%%` in place of `$0`, `${1:k}`, `${:uid}` and `%`.
fn template(assembly: Value) -> BString {
    let (mut rest, mut text) = (assembly.assembly_template(), BString::default());
    loop {
        let (more, after): (Vec<u8>, _) = match rest {
            [] => return text,
            [b'%', after @ ..] => (b"%%".into(), after),
            [b'$', b'$', after @ ..] => (b"$".into(), after),
            [b'$', b'(' | b'|' | b')', after @ ..] => (b" ".into(), after),
            [b'$', b'{', after @ ..] if let Some((inside, after)) = after.split_once_str("}") => {
                match inside.split_once_str(":").unwrap_or((inside, b"")) {
                    (b"", _) => (b"%=".into(), after),
                    (number, modifier) => ([b"%", modifier, number].concat(), after),
                }
            }
            [b'$', after @ ..] => (b"%".into(), after),
            [byte, after @ ..] => (vec![*byte], after),
        };
        text.extend(more);
        rest = after;
    }
}

pub fn take_precautions(clone: Value, precautions: &Precautions) {
    if precautions.gives_up_red_zone {
        clone.add_attribute("noredzone", 0);
    }
    for (call, assembly) in calls(clone) {
        let Some(clobbers) = precautions.clobbers.get(&template(assembly)) else { continue };
        // A register that the statement names is its own already, and may not be clobbered as well.
        let own = statement(assembly);
        let number = |name: &[u8]| name.trim_start_with(|letter| letter.is_alphabetic()).to_vec();
        let is_operand = |name: &&String| {
            let is_vector = |register: &&BString| register.contains_str("mm") || register.starts_with(b"v");
            let registers = own.operands.iter().map(|operand| &operand.register);
            registers.filter(is_vector).any(|register| number(register) == number(name.as_bytes()))
        };
        let added =
            clobbers.iter().filter(|name| !is_operand(name)).map(|name| format!("~{{{name}}}").into_bytes());
        let given = Some(assembly.assembly_constraints().to_vec()).filter(|list| !list.is_empty());
        call.set_callee(assembly.with_constraints(&bstr::join(",", given.into_iter().chain(added))));
    }
}
