//! `PRIMROSE_TEST`

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use primrose_testkit::{Run, Sandbox, root, sandbox, text};
use serde_json::{Value, json};

use crate::{built, list, number, run};

/// Each digit is a call, and a letter forks or dies.
pub const DIGITS: &str = "#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
int sum;
void pick(int n) {
  if (n & 1) sum += 1;
  if (n & 2) sum += 2;
  if (n & 4) sum += 4;
}
int main(int count, char **words) {
  for (const char *next = words[1]; *next; next++)
    if (*next == 'k') raise(SIGKILL);
    else if (*next != 'f') pick(*next - '0');
    else if (fork()) return wait(0) < 0;
}
";

pub fn run_test(sandbox: &Sandbox, name: impl AsRef<OsStr>, digits: &str) {
    let outcome = sandbox.command(sandbox.path("program")).env("PRIMROSE_TEST", name).arg(digits).outcome();
    assert_eq!(text(&outcome.stderr), "");
}

/// For each test, the numbers of its paths of `pick`.
fn paths_by_test(sandbox: &Sandbox, options: &str) -> BTreeMap<String, BTreeSet<u128>> {
    let report = sandbox.primrose("paths --json --function pick --list covered").words(options).json();
    let mut tests = BTreeMap::<_, BTreeSet<_>>::new();
    for path in list(&report["functions"][0]["paths"]) {
        for test in path.get("tests").map_or(&[][..], list) {
            tests.entry(test.as_str().unwrap().to_owned()).or_default().insert(number(&path["number"]));
        }
    }
    tests
}

#[test]
fn a_test_has_what_it_covers_by_itself_through_forks_crashes_and_merges() {
    // The largest is the first choice, and the next two leave it nothing of its own.
    let suite = [("wide", "0123"), ("forks", "0f14"), ("dies", "235k6"), ("twice", "1"), ("twice", "2")];
    for (method, memory) in [("bitset", ""), ("automaton", ""), ("automaton", "1M")] {
        let sandbox = sandbox!();
        let build = format!("cover --method {method} gcc a.c -o program");
        sandbox.write("a.c", DIGITS).primrose(&build).succeeds_silently();
        let mut expected = BTreeMap::<_, BTreeSet<_>>::new();
        for (name, digits) in suite {
            sandbox.command("./program").env("PRIMROSE_DATA", name).arg(digits).outcome();
            let alone =
                sandbox.primrose("paths --json --function pick --list covered --data").arg(name).json();
            let paths = list(&alone["functions"][0]["paths"]).iter().map(|path| number(&path["number"]));
            expected.entry(name.to_owned()).or_default().extend(paths);
            let mut named = sandbox.command("./program");
            named.env("PRIMROSE_TEST", name).env("PRIMROSE_MEMORY", memory).arg(digits).outcome();
        }
        run(&sandbox, &["7"]);
        assert_eq!(expected.values().map(BTreeSet::len).collect::<Vec<_>>(), [3, 3, 2, 4]);
        sandbox.primrose("paths --merge-into once").succeeds_silently();
        sandbox.primrose("paths --data once --data .primrose --merge-into again").succeeds_silently();
        for data in ["", "--data once", "--data again --data .primrose"] {
            assert_eq!(paths_by_test(&sandbox, data), expected, "{method} {data}");
            assert_eq!(
                sandbox
                    .primrose("paths --tests --function pick")
                    .words(data)
                    .succeeds_silently()
                    .split_once("\n\n")
                    .unwrap()
                    .1,
                "paths  alone  test\n    3      1  dies\n    3      1  forks\n    2      0  twice\n    4      0  wide\n\n\
                 2 of 4 tests cover as much as all of them:\n  dies\n  forks\n\n\
                 Runs with no test's name cover 1 more path.\n"
            );
        }
        sandbox.primrose("paths --reset").succeeds_silently();
        assert!(sandbox.primrose("paths --tests").fails().contains("set PRIMROSE_TEST"));
    }
}

#[test]
fn a_test_that_finishes_no_new_path_is_kept_for_its_lines() {
    let source = "#include <stdlib.h>\nvoid (*stop)(int) = exit;\nint main(int count, char **words) {\n\
                  if (words[1][0] == 'x')\n stop(0);\n return count;\n}\n";
    let sandbox = built("a.c", source);
    run_test(&sandbox, "returns", "a");
    run_test(&sandbox, "exits", "x");
    let report = sandbox.primrose("paths --json").json();
    assert_eq!(report["tests"][0], json!({"name": "exits", "covered": "0", "alone": "0"}));
    assert_eq!(report["covering_tests"], json!(["returns", "exits"]));
}

#[test]
fn a_test_that_adds_only_an_mcdc_outcome_is_kept() {
    // No run finishes a path, and three tests can take every branch.
    let source = "#include <stdlib.h>\nvoid (*stop)(int) = exit;\nint main(int count, char **words) {\n\
                  int a = words[1][0] & 1, b = words[1][1] & 1, c = words[1][2] & 1;\n\
                  if ((a || b) && c) stop(0); else stop(1);\n return 0;\n}\n";
    let sandbox = built("a.c", source);
    ["000", "010", "011", "100", "101"].iter().for_each(|bits| run_test(&sandbox, bits, bits));
    let all = sandbox.primrose("paths --json").json();
    sandbox.primrose("paths --reset").succeeds();
    list(&all["covering_tests"])
        .iter()
        .map(|name| name.as_str().unwrap())
        .for_each(|bits| run_test(&sandbox, bits, bits));
    assert_eq!(sandbox.primrose("paths --json").json()["metrics"], all["metrics"]);
    assert_eq!((&all["metrics"]["mcdc"]["covered"], list(&all["covering_tests"]).len()), (&json!("6"), 4));
}

#[test]
fn names_stay_text_and_a_repeat_costs_no_file() {
    let sandbox = built("a.c", DIGITS);
    let long = "x".repeat(100_000);
    let names = [&b"../a/b \"c\"\n\x1b[2J"[..], b"caf\xe8", b"caf\xe9", "café".as_bytes(), long.as_bytes()];
    let files = [0, 1].map(|_| {
        names.iter().for_each(|name| run_test(&sandbox, OsStr::from_bytes(name), "1"));
        std::fs::read_dir(sandbox.path(".primrose")).unwrap().count()
    });
    assert_eq!(files[0], files[1]);
    sandbox.primrose("paths --merge-into merged").succeeds_silently();
    let found = paths_by_test(&sandbox, "--data merged").into_keys().collect::<Vec<_>>();
    assert_eq!(found, ["../a/b \"c\"\n\x1b[2J", "caf\\xe8", "caf\\xe9", "café", &long]);
    let listed = sandbox.primrose("paths --function pick --list covered").succeeds_silently();
    assert!(listed.contains("\n  tests: ../a/b \"c\"  [2J, café, caf\\xe8, caf\\xe9, xxx"), "{listed:.300}");
    assert!(!sandbox.primrose("paths --tests").succeeds_silently().contains('\x1b'));
}

#[test]
fn the_manual_names_ctests_tests() {
    let manual = text(&std::fs::read(root().join("docs/tests.md")).unwrap());
    let block = |language: &str| {
        manual.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap().to_owned()
    };
    let sandbox = sandbox!();
    let project = "cmake_minimum_required(VERSION 3.20)\nproject(digits C)\nenable_testing()\nadd_executable(a pick.c)\n\
                   add_test(NAME even COMMAND a 0246)\nadd_test(NAME odd COMMAND a 135)\n\
                   add_test(NAME \"small numbers\" COMMAND a 012)\n";
    sandbox.write("pick.c", DIGITS).write("CMakeLists.txt", project.to_owned() + &block("cmake"));
    sandbox.shell(&block("sh")).env_remove("CC").succeeds();
    for example in block("console").split("$ ").skip(1) {
        let (command, output) = example.split_once('\n').unwrap();
        let printed = sandbox.shell(command).succeeds_silently();
        assert!(printed.trim_end().ends_with(output.trim_start_matches("...\n").trim_end()), "{printed}");
    }
    let report: Value = sandbox.primrose("paths --json --function pick").json();
    assert_eq!(report["covering_tests"], json!(["even", "odd"]));
}
