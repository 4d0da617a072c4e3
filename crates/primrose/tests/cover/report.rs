//! What `primrose paths` prints.

use primrose_testkit::{Run, Sandbox, sandbox, text};

use crate::{Covering, SIGN, list};

fn run(source: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("src/sign.c", source).write("other.c", "int other(void) { return 0; }");
    sandbox.cover("src/sign.c other.c -o sign");
    sandbox.program("sign 1 -1").succeeds();
    sandbox
}

const LISTING: &str = "\
path 2, uncovered:
  2           int sign(int x) {
  3:6  false  if (x < 0)
  5:6  false  if (x > 0)
  7           return 0;

Page 1 of 1.
";

#[test]
fn the_summary_has_each_file_and_function() {
    let summary = run(SIGN).primrose("paths --by function").succeeds_silently();
    let rows: Vec<Vec<&str>> = summary.lines().map(|line| line.split_whitespace().collect()).collect();
    for (counts, label) in
        [(["0", "1"], "other.c"), (["6", "8"], "src/sign.c"), (["2", "3"], "sign"), (["6", "9"], "all")]
    {
        assert!(
            rows.iter().any(|row| row.starts_with(&counts) && row.contains(&label)),
            "{label} in {summary}"
        );
    }
}

#[test]
fn a_path_is_its_lines_and_decisions_however_the_file_is_saved() {
    let windows = format!("\u{feff}{}", SIGN.replace('\n', "\r\n"));
    for source in [SIGN.as_bytes().to_vec(), windows.into(), [SIGN.as_bytes(), b"/* caf\xe9 */"].concat()] {
        let listing = run(source).primrose("paths --function sign --list uncovered").succeeds_silently();
        assert!(listing.contains(LISTING), "{listing}");
    }
}

#[test]
fn a_missing_source_costs_only_its_excerpt() {
    let sandbox = run(SIGN);
    std::fs::remove_file(sandbox.path("src/sign.c")).unwrap();
    assert_eq!(sandbox.figure("sign"), "2/3");
    let listing = sandbox.primrose("paths --function sign --list uncovered").succeeds();
    assert!(listing.contains("  3:6  false\n  5:6  false\n  7\n"), "{listing}");
}

#[test]
fn filters_pick_files_and_functions() {
    let sandbox = run(SIGN);
    for (filter, count) in [
        ("--file src", 2),
        ("--file ./other.c", 1),
        ("--file *.c --function s*", 1),
        ("--function main --function other", 2),
    ] {
        assert_eq!(list(&sandbox.report(filter)["functions"]).len(), count, "{filter}");
    }
    assert!(sandbox.primrose("paths --function nothing").fails().contains("no covered function matches"));
}

#[test]
fn fail_under_compares_exactly() {
    let sandbox = run(SIGN);
    for (least, status) in
        [("66.6666666666666666666", 0), ("66.6666666666666666667", 1), ("100%", 1), ("101", 2), ("x", 2)]
    {
        let outcome = sandbox.primrose("paths --function sign --fail-under").arg(least).outcome();
        assert_eq!(outcome.status.code(), Some(status), "{least}: {}", text(&outcome.stderr));
    }
}

#[test]
fn no_data_is_an_error_that_names_the_cure() {
    assert!(sandbox!().primrose("paths").fails().contains("primrose cover gcc"));
    assert!(sandbox!().primrose("paths --data nowhere").fails().contains("nowhere"));
}
