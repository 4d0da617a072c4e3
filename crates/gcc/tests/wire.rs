//! Messages that no working plugin sends. Each stops the compile with its cause, and nothing panics.

use primrose_gcc::{Job, converse, cover, export};
use primrose_paths::track::Method;
use serde::Serialize;

fn encoded(value: impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&value).unwrap()
}

fn question(topic: &str, wants_answer: bool, payload: impl Serialize) -> Vec<u8> {
    let content = encoded((topic, payload));
    [&(content.len() as u32).to_ne_bytes()[..], &[wants_answer.into()], &content].concat()
}

fn begin() -> Vec<u8> {
    question("unit.begin", false, ("unit.c", "GNU C17", "x86_64", 12_u32, Vec::<&str>::new()))
}

/// The answers, or else the error.
fn heard(questions: &[Vec<u8>]) -> String {
    let (job, mut answers) = (Job::Cover(cover::Options::new(Method::Cheapest, false).unwrap()), Vec::new());
    match converse(job, &questions.concat()[..], &mut answers) {
        Ok(()) => String::from_utf8_lossy(&answers).into_owned(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_session_has_one_beginning_and_stops_at_its_end_or_its_first_fault() {
    let end = |assembly| question("unit.end", true, assembly);
    assert!(heard(&[end("first")]).contains("began with `unit.end`"));
    assert!(heard(&[begin(), end("first"), end("second")]).ends_with("first"));
    let unknown = question("unknown", false, ());
    let answers = heard(&[begin(), unknown.clone(), end("assembly")]);
    assert!(answers.contains("nothing answers") && !answers.contains("assembly"), "{answers}");
    assert!(heard(&[begin(), unknown]).contains("nothing answers"));
    assert!(heard(&[begin(), vec![0xff; 5]]).contains("limit of 2 GiB"));
}

#[test]
fn a_block_whose_exit_or_line_leads_nowhere_is_malformed() {
    let is_refused = |to: usize, file: usize| {
        let at = |file: usize, line: u32| ((file, line), 1_u32, 0_u32);
        let statement = (at(file, 2), 0_u32, 0_u32, Vec::<u32>::new(), 0_u32);
        let block =
            |exits: Vec<(usize, u32)>| (0, false, vec![statement.clone()], at(0, 0), 0, None::<()>, exits);
        let blocks = vec![block(vec![(to, 0)]), block(Vec::new())];
        let function = ("f", "", "f", 0, false, false, at(0, 1), at(0, 3), blocks, 0, vec!["unit.c"]);
        let answers = heard(&[begin(), question("cover.function", true, function)]);
        assert!(!answers.contains("internal fault"), "{answers}");
        answers.contains("`cover.function` message is malformed")
    };
    assert_eq!([is_refused(1, 0), is_refused(2, 0), is_refused(1, 1)], [false, true, true]);
}

#[test]
fn a_list_of_clones_is_no_hand_written_version() {
    const CLONES: u32 = 5;
    let members = vec![(CLONES, "default", 0, true, false, true, false)];
    let family = question("declared.family", true, ("f", "f", false, true, false, members));
    assert!(heard(&[begin(), family]).contains("took a list of clones"));
}

/// Whether a function decodes that returns the last of these expressions, given by their operands.
fn decodes(bits: u32, expressions: Vec<Vec<u32>>) -> bool {
    const INTEGER: u32 = 1;
    const RETURN: u32 = 7;
    const EXPRESSION: u32 = 8;
    let (nowhere, last) = ((0, 0, 0), Some(expressions.len() as u32 - 1));
    let header = (0, nowhere, false, primrose_ir::Semantics::default(), Vec::<u32>::new(), false, 0);
    let blocks = vec![(0, None::<u64>, true, Vec::<()>::new(), vec![(nowhere, RETURN, last)])];
    let symbols = vec![("f", false, false, primrose_ir::SymbolKind::Function(Default::default()))];
    let nodes: Vec<_> = expressions.into_iter().map(|operands| (EXPRESSION, 0, 0, operands)).collect();
    let bytes = encoded((header, blocks, vec![""], vec![(INTEGER, bits, true, 0)], symbols, nodes));
    postcard::from_bytes::<export::Function>(&bytes).is_ok()
}

#[test]
fn a_body_that_lowering_could_not_follow_does_not_decode() {
    // Each expression has the one before it, so many times.
    let tower = |height: u32, width| {
        (0..height).map(|own| vec![own.wrapping_sub(1); width * usize::from(own > 0)]).collect()
    };
    assert!(decodes(32, tower(64, 1)) && decodes(128, tower(2, 100_000)));
    assert!(!decodes(32, tower(65, 1)) && !decodes(32, tower(40, 2)));
    assert!(!decodes(32, vec![vec![0]]) && !decodes(32, vec![vec![], vec![7]]));
    assert!(!decodes(0, tower(1, 0)) && !decodes(256, tower(1, 0)));
}
