//! Messages that no working plugin sends. Each stops the compile with its cause, and nothing panics.

use primrose_gcc::Gcc;
use primrose_host::{Host, Job};
use serde::Serialize;

/// As `plugin/requests.h` numbers them.
type Kind = (u8, u8);
const BEGIN: Kind = (0, 0);
const END: Kind = (0, 1);
const SURVEYED: Kind = (0, 3);
const VERSION_SET: Kind = (2, 6);
const FUNCTION: Kind = (3, 1);

fn encoded(value: impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&value).unwrap()
}

fn request(kind: Kind, wants_reply: bool, payload: impl Serialize) -> Vec<u8> {
    let content = encoded((kind, payload));
    [&(content.len() as u32).to_ne_bytes()[..], &[wants_reply.into()], &content].concat()
}

fn begin() -> Vec<u8> {
    request(
        BEGIN,
        false,
        ("unit.c", "GNU C17", "x86_64", Vec::<&str>::new(), "12.2.0", "x86_64-linux-gnu", 64_u32),
    )
}

/// The replies, or else the error.
fn heard(requests: &[Vec<u8>]) -> String {
    let (job, mut replies) = (Job::Cover(Default::default()), Vec::new());
    match Gcc.serve(job, &mut &requests.concat()[..], &mut replies) {
        Ok(()) => String::from_utf8_lossy(&replies).into_owned(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_session_has_one_beginning_and_stops_at_its_end_or_its_first_fault() {
    let end = |assembly| request(END, true, assembly);
    assert!(heard(&[end("first")]).contains("did not begin with its unit"));
    assert!(heard(&[begin(), end("first"), end("second")]).ends_with("first"));
    let unknown = request(SURVEYED, false, ());
    let replies = heard(&[begin(), unknown.clone(), end("assembly")]);
    assert!(replies.contains("nothing answers") && !replies.contains("assembly"), "{replies}");
    assert!(heard(&[begin(), unknown]).contains("nothing answers"));
    assert!(heard(&[begin(), vec![0xff; 5]]).contains("limit of 2 GiB"));
}

#[test]
fn a_function_whose_exit_line_or_operand_leads_nowhere_is_malformed() {
    let is_refused = |to: usize, file: usize, next: usize| {
        let at = |file: usize, line: u32| ((file, line), 1_u32, 0_u32);
        let statement = (at(file, 2), 0_u32, 0_u32, Vec::<u32>::new(), 0_u32, 0_u32, 0_u32);
        let block =
            |exits: Vec<(usize, u32)>| (0, false, vec![statement.clone()], at(0, 0), 0, None::<()>, exits);
        let blocks = vec![block(vec![(to, 0)]), block(Vec::new())];
        let operands = vec![(true, [0, next], 0, false, false, 0, None::<()>)];
        let function =
            ("f", "f", 0, false, false, false, at(0, 1), at(0, 3), blocks, operands, 0, vec!["unit.c"]);
        let replies = heard(&[begin(), request(FUNCTION, true, (function, "", false))]);
        assert!(!replies.contains("internal fault"), "{replies}");
        replies.contains("`f` is malformed")
    };
    assert_eq!(
        [is_refused(1, 0, 1), is_refused(2, 0, 1), is_refused(1, 1, 1), is_refused(1, 0, 3)],
        [false, true, true, true]
    );
}

#[test]
fn a_list_of_clones_is_no_hand_written_version() {
    const CLONES: u32 = 5;
    let members = vec![(CLONES, "default", 0, true, false, true, false)];
    let versions = request(VERSION_SET, true, ("f", "f", false, true, false, members));
    assert!(heard(&[begin(), versions]).contains("mixes"));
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
    Gcc.lower(2, &mut &bytes[..], &mut Default::default()).is_ok()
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
