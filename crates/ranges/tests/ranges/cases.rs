//! The files in `tests/cases`: text IR, with each expected answer in a comment after `;?`.
//!
//! | Where | Expectation |
//! |---|---|
//! | after an instruction | `is RANGE` |
//! | anywhere in a function | `returns RANGE`, `trips LABEL is RANGE`, `path LABEL... is possible`, `path LABEL... is refuted STEP...`, `path LABEL... needs ARGUMENTS` |
//!
//! Any of them may go on with `| assumes NAME...` and `| by ORACLE...`. Each oracle named must be needed, those named
//! must be enough, and switching any other off must change nothing. No set of oracles may give a narrower answer.

use std::path::Path;

use primrose_ir::{Block, EntityRef, Func, Module, Value};
use primrose_ranges::{Assumptions, Options, Oracles, Range, Strength, Unit};

/// Where a comment stands.
#[derive(Default)]
struct Position {
    functions: usize,
    labels: Vec<String>,
    insts: usize,
}

enum Question {
    Value(Value),
    Returns,
    Trips(Block),
    Path(Vec<Block>),
    Arguments(Vec<Block>),
}

struct Answer {
    text: String,
    assumes: Assumptions,
    range: Option<Range>,
}

fn ask(module: &Module, func: Func, question: &Question, options: Options) -> Answer {
    let (unit, function) = (Unit::new(module, options), &module[func]);
    let range = match question {
        Question::Value(value) => unit.query(func).of(*value),
        Question::Returns => unit.query(func).returns(),
        Question::Trips(header) => unit.query(func).trips(*header),
        Question::Path(blocks) | Question::Arguments(blocks) => {
            let mut paths = unit.paths(func);
            paths.start(blocks[0]);
            let edge = |pair: &[Block]| {
                *function[pair[0]].succs.iter().find(|&&edge| function[edge].to == pair[1]).unwrap()
            };
            let found = blocks
                .windows(2)
                .any(|pair| paths.push(edge(pair)).is_some())
                .then(|| paths.shortest().unwrap());
            let text = match (&found, question) {
                (Some(found), _) => {
                    found.steps.iter().fold("refuted".into(), |text, step| format!("{text} {step}"))
                }
                (None, Question::Path(_)) => "possible".into(),
                (None, _) => {
                    let arguments = paths.arguments();
                    let ranges = arguments.ranges.iter().map(|(param, range)| format!("{param} {range}"));
                    let relations =
                        arguments.relations.iter().map(|(a, relation, b)| format!("{a} {relation:?} {b}"));
                    ranges.chain(relations).collect::<Vec<_>>().join(", ")
                }
            };
            return Answer {
                text,
                assumes: found.map(|found| found.assumes).unwrap_or_default(),
                range: None,
            };
        }
    };
    let text = if range.is_full() { "unknown".into() } else { range.to_string() };
    Answer { text, assumes: range.assumes(), range: Some(range) }
}

/// The two ways of finding inferences count as one oracle.
fn oracle(name: &str) -> Oracles {
    let named = Oracles::from_name(name).unwrap_or_else(|| panic!("there is no oracle {name}"));
    let both = Oracles::INFERRED | Oracles::INFERRED_SEARCH;
    if both.contains(named) { both } else { named }
}

fn check(module: &Module, func: Func, question: &Question, expected: &str) -> Result<(), String> {
    let names = |key| {
        expected
            .split('|')
            .filter_map(move |part| part.trim().strip_prefix(key))
            .flat_map(str::split_whitespace)
    };
    let assumes: Assumptions = names("assumes ").map(|name| Assumptions::from_name(name).unwrap()).collect();
    let needed: Oracles = names("by ").map(oracle).collect();
    let (text, full) = (expected.split('|').next().unwrap().trim(), Options::default());
    let best = ask(module, func, question, full);
    if (best.text.as_str(), best.assumes) != (text, assumes) {
        return Err(format!("the answer is {}, assuming {:?}", best.text, best.assumes));
    }
    let without =
        |off: Oracles| (Options { oracles: full.oracles - off, ..full }, Some(!needed.intersects(off)));
    let mut trials: Vec<_> = Oracles::all().iter_names().map(|(name, _)| without(oracle(name))).collect();
    trials.push((Options { oracles: needed, ..full }, Some(true)));
    trials.extend(assumes.iter().map(|kind| (Options { assume: full.assume - kind, ..full }, Some(false))));
    trials.extend([Strength::Cheap, Strength::Off].map(|strength| (Options { strength, ..full }, None)));
    trials.extend(
        (0..=Oracles::all().bits())
            .map(|bits| (Options { oracles: Oracles::from_bits_truncate(bits), ..full }, None)),
    );
    for (options, is_same) in trials {
        let answer = ask(module, func, question, options);
        let is_weaker = match (&best.range, &answer.range) {
            (Some(best), Some(other)) => best.intersection(other).values() == best.values(),
            _ => text != "possible" || answer.text == text,
        };
        if !is_weaker || is_same.is_some_and(|is_same| is_same != (answer.text == text)) {
            return Err(format!("with {options:?} the answer is {}", answer.text));
        }
    }
    Ok(())
}

fn check_file(path: &Path, faults: &mut Vec<String>) -> usize {
    let source = std::fs::read_to_string(path).unwrap();
    let module =
        primrose_ir::text::parse(&source).unwrap_or_else(|error| panic!("{}:{error}", path.display()));
    primrose_ir::verify(&module).unwrap();
    let (mut at, mut count) = (Position::default(), 0);
    for (number, line) in (1..).zip(source.lines()) {
        let code = line.split(';').next().unwrap().trim();
        if code.starts_with("func ") {
            let body = source.lines().skip(number).take_while(|line| line.trim() != "}");
            let labels =
                body.filter_map(|line| line.split(';').next()?.trim().strip_suffix(':')).map(str::to_owned);
            at = Position { functions: at.functions + 1, labels: labels.collect(), insts: 0 };
        }
        at.insts += usize::from(
            ["%", "store ", "call ", "fence", "asm "].iter().any(|start| code.starts_with(start)),
        );
        let Some((_, claim)) = line.split_once(";? ") else { continue };
        let func = Func::new(at.functions - 1);
        let block = |label: &str| Block::new(at.labels.iter().position(|known| known == label).expect(label));
        let blocks = |labels: &str| labels.split_whitespace().map(block).collect();
        let (question, expected) = match claim.split_once(' ').unwrap() {
            ("returns", expected) => (Question::Returns, expected),
            ("is", expected) => {
                let mut insts = module[func].blocks.values().flat_map(|data| &data.insts);
                (Question::Value(*insts.nth(at.insts - 1).unwrap()), expected)
            }
            (kind, rest) => match (kind, rest.split_once(" is "), rest.split_once(" needs ")) {
                ("trips", Some((label, expected)), _) => (Question::Trips(block(label)), expected),
                ("path", Some((labels, expected)), _) => (Question::Path(blocks(labels)), expected),
                ("path", _, Some((labels, expected))) => (Question::Arguments(blocks(labels)), expected),
                _ => panic!("{}:{number}: this is no expectation", path.display()),
            },
        };
        count += 1;
        faults.extend(
            check(&module, func, &question, expected)
                .err()
                .map(|fault| format!("{}:{number}: {fault}", path.display())),
        );
    }
    count
}

#[test]
fn every_case_file() {
    let mut faults = Vec::new();
    for entry in std::fs::read_dir("tests/cases").unwrap() {
        let path = entry.unwrap().path();
        assert!(check_file(&path, &mut faults) > 0, "{} expects nothing", path.display());
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
