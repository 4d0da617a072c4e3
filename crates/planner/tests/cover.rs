//! The coverage planner, given functions that no compiler described.

use primrose_base::Architecture;
use primrose_coverage::embed::{Output, Target, Tuning};
use primrose_coverage::record::Choice;
use primrose_paths::track::Method;
use primrose_planner::cover::Planner;
use primrose_planner::cover::description::*;
use primrose_planner::cover::edits::Operation;
use primrose_planner::diagnostics::Location;

const TARGET: Target =
    Target::Tuned(Tuning { architecture: Architecture::X86_64, far: false, return_thunks: false });

fn at(number: u32) -> SourcePosition {
    SourcePosition { line: Line { file: 0, number }, column: 1, location: Location(number.into()) }
}

/// With one statement.
fn block(index: u32, line: u32, kind: Kind, exits: &[(usize, Choice)]) -> Block {
    let (position, writes, reads) = (at(line), Variable::NONE, Default::default());
    Block {
        index,
        entered_from_outside: false,
        statements: vec![Statement {
            position,
            kind,
            writes,
            reads,
            value: Value::Unknown,
            callee: Callee::Other,
            effect: Effect::Kept,
        }],
        jump: at(0),
        branch: Branch::Source,
        test: None,
        exits: exits.iter().cloned().map(|(to, choice)| Exit { to, choice }).collect(),
    }
}

/// A test on line 2, whose arms are on these lines, and then a `return` on line 5.
fn diamond(branch: Branch, arms: [u32; 2]) -> Function {
    Function {
        symbol: "f".into(),
        name: "f".into(),
        author: Author::User,
        optimised: false,
        makes_tail_calls: false,
        is_result_dispensable: false,
        start: at(1),
        end: at(6),
        blocks: vec![
            Block { statements: Vec::new(), ..block(0, 0, Kind::Plain, &[(1, Choice::Next)]) },
            Block { branch, ..block(1, 2, Kind::Plain, &[(2, Choice::True), (3, Choice::False)]) },
            block(2, arms[0], Kind::Plain, &[(4, Choice::Next)]),
            block(3, arms[1], Kind::Plain, &[(4, Choice::Next)]),
            block(4, 5, Kind::Return, &[]),
        ],
        operands: Vec::new(),
        code: 0,
        files: vec!["unit.c".into()],
        has_forwarders: false,
    }
}

#[test]
fn only_the_sources_branches_are_recorded_as_decisions() {
    let mut planner = Planner::new(Method::default(), "unit.c".into());
    assert!(planner.finish(&[]).unwrap().is_none());
    planner.plan(&diamond(Branch::Source, [3, 4]), TARGET).unwrap();
    planner.plan(&diamond(Branch::Added, [2, 2]), TARGET).unwrap();
    let record = planner.finish(&[]).unwrap().unwrap().file.record().unwrap();
    let decisions = |function: usize| -> Vec<_> {
        let deciding = record.functions[function].segments.iter().filter(|own| own.choices.len() > 1);
        deciding.map(|own| (own.lines.last().unwrap().number, own.choices.clone())).collect()
    };
    assert_eq!(decisions(0), [(2, vec![Choice::True, Choice::False])]);
    assert_eq!(decisions(1), []);
}

#[test]
fn each_site_of_the_edits_has_code_in_the_finished_unit() {
    let mut planner = Planner::new(Method::Automaton, "unit.c".into());
    let edits = planner.plan(&diamond(Branch::Source, [3, 4]), TARGET).unwrap();
    let unit = planner.finish(&[]).unwrap().unwrap();
    let (embedder, mut output, mut sites) = (unit.embedder.unwrap(), Output::default(), 0);
    for operation in edits.code.values().flatten() {
        let Operation::Site(site) = operation else { panic!("an automaton has only sites") };
        assert_eq!((site.writes, site.scratch), (Some(0), 0));
        embedder.expand(site.number, &["%rbx"], &mut output).unwrap();
        sites += 1;
    }
    output.place_calls();
    let text = String::from_utf8(embedder.finish(output, &unit.file, b"", &unit.folder).unwrap()).unwrap();
    assert!(edits.has_automaton && sites > 1, "{edits:?}");
    assert!(text.contains("call .Lprimrose_step_rbx\n") && text.contains(".Lprimrose_step_rbx:\n"), "{text}");
}

#[test]
fn an_exit_that_leads_nowhere_is_refused() {
    let mut function = diamond(Branch::Source, [3, 4]);
    function.blocks.pop();
    let error = Planner::new(Method::default(), "unit.c".into()).plan(&function, TARGET).unwrap_err();
    assert_eq!(error.to_string(), "the description of `f` is malformed");
}
