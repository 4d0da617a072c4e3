//! The findings as annotated source, or as JSON.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use primrose_base::files::read_plain_file;
use primrose_ir::names::short;
use primrose_ranges::{Assumptions, IntRange, Range};
use serde_json::{Value, json};

use super::findings::{ConstantTest, Findings, Line, Role};
use crate::source_text::SourceText;
use crate::wording::caveat;

fn described(range: &Range) -> String {
    let is_nonzero = |int: &IntRange| *int == IntRange::nonzero(int.ty());
    let values = if range.as_int().is_some_and(|int| int.ty().bits > 1 && is_nonzero(int)) {
        "not 0".to_owned()
    } else {
        range.to_string()
    };
    values + &caveat(range.assumes())
}

pub fn text(out: &mut impl Write, functions: &[Findings]) -> io::Result<()> {
    let mut sources = HashMap::<&str, SourceText>::new();
    for function in functions {
        let (file, number) = &function.line;
        if *number > 0 {
            write!(out, "{file}:{number}: ")?;
        }
        let name = short(&function.name);
        match &function.returns {
            range if range.is_full() => writeln!(out, "{name}"),
            range if range.is_empty() => writeln!(out, "{name} never returns{}", caveat(range.assumes())),
            range => writeln!(out, "{name} returns {}", described(range)),
        }?;
        let mut notes = BTreeMap::<&Line, Vec<String>>::new();
        for ((line, role, name), range) in &function.variables {
            let verb = if *role == Role::Set { "becomes" } else { "is" };
            notes.entry(line).or_default().push(format!("{name} {verb} {}", described(range)));
        }
        for ConstantTest { line, test, always, assumes, .. } in function.constant_tests() {
            notes.entry(line).or_default().push(format!("`{test}` is always {always}{}", caveat(*assumes)));
        }
        for ((own_file, number), notes) in notes {
            let read = || SourceText::new(&read_plain_file(own_file.as_ref()).unwrap_or_default());
            let excerpt = sources.entry(own_file).or_insert_with(read).excerpt(*number);
            let elsewhere = if own_file == file { String::new() } else { format!("  ({own_file})") };
            writeln!(out, "{number:>6} | {excerpt}{elsewhere}")?;
            notes.iter().try_for_each(|note| writeln!(out, "       |     {note}"))?;
        }
    }
    let fixed = functions.iter().flat_map(Findings::constant_tests).count();
    writeln!(out, "\nFunctions: {}. Conditions that cannot vary: {fixed}.", functions.len())
}

/// Null unless the range is an integer's, a boolean's or a pointer's.
fn intervals(range: &Range) -> Value {
    json!(range.as_int().map(|int| {
        int.intervals().map(|(low, high)| [low.to_string(), high.to_string()]).collect::<Vec<_>>()
    }))
}

/// Null unless the range is a float's.
fn float(range: &Range) -> Value {
    let Some(float) = range.as_float() else { return Value::Null };
    let bounds = float.bounds().map(|(low, high)| [format!("{low:?}"), format!("{high:?}")]);
    json!({"bounds": bounds, "nan": float.may_be_nan()})
}

fn phrases(assumes: Assumptions) -> Vec<&'static str> {
    assumes.phrases().collect()
}

pub fn json(out: &mut impl Write, functions: &[Findings]) -> io::Result<()> {
    let tests = |tests: &[ConstantTest]| -> Vec<Value> {
        let test = |fixed: &ConstantTest| json!({"line": fixed.line.1, "column": fixed.column, "always": fixed.always, "test": fixed.test, "assumes": phrases(fixed.assumes)});
        tests.iter().map(test).collect()
    };
    let function = |function: &Findings| {
        let variables = function.variables.iter().map(|((line, role, name), range)| {
            json!({"name": name, "line": line.1, "role": role, "range": intervals(range), "float": float(range), "assumes": phrases(range.assumes())})
        });
        json!({
            "name": function.name,
            "symbol": function.symbol,
            "file": function.line.0,
            "line": function.line.1,
            "returns": intervals(&function.returns),
            "returns_float": float(&function.returns),
            "returns_assumes": phrases(function.returns.assumes()),
            "conditions": tests(&function.conditions),
            "dead_cases": tests(&function.dead_cases),
            "variables": variables.collect::<Vec<_>>(),
        })
    };
    let functions: Vec<_> = functions.iter().map(function).collect();
    serde_json::to_writer(&mut *out, &json!({"functions": functions}))?;
    writeln!(out)
}
