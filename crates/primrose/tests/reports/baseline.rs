//! `--baseline`

use primrose_testkit::{Run, Sandbox, sandbox};
use serde_json::{Value, json};

use crate::{STORE, build, built, list, run};

/// With the runs of the tests saved in `old`, and forgotten.
fn with_baseline() -> Sandbox {
    let sandbox = built("store.c", STORE);
    run(&sandbox, &[]);
    sandbox.shell("primrose paths --merge-into old; primrose paths --reset").succeeds();
    sandbox
}

#[track_caller]
fn after(sandbox: &Sandbox, file: &str, source: &str, arguments: &[&str]) -> Value {
    sandbox.write(file, source);
    build(sandbox, &[file]);
    sandbox.primrose("paths --reset").succeeds();
    run(sandbox, arguments);
    sandbox.primrose("paths --baseline old --json").json()["baseline"].take()
}

/// Each function that differs, with its code, and a `!` for a loss.
fn summary(baseline: &Value) -> String {
    let one = |one: &Value| {
        let [name, code] = ["name", "code"].map(|key| one[key].as_str().unwrap());
        format!("{name} {code}{}", if one["loss"] == true { "!" } else { "" })
    };
    list(&baseline["functions"]).iter().map(one).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_loss_is_found_in_moved_code_and_a_gain_does_not_hide_it() {
    let sandbox = with_baseline();
    assert_eq!(summary(&after(&sandbox, "store.c", &format!("\n\n{STORE}"), &[])), "");
    sandbox.primrose("paths --baseline old --fail-on loss").succeeds_silently();

    let baseline = after(&sandbox, "store.c", &format!("\n{STORE}"), &["broken"]);
    assert_eq!(summary(&baseline), "store same!, ends same");
    assert_eq!(
        baseline["functions"][0]["lost"],
        json!({"lines": [13], "branches": [9], "mcdc": [9], "paths": ["1", "3"]})
    );
    assert_eq!(baseline["gained"], json!({"lines": "2", "branches": "1", "mcdc": "1", "paths": "3"}));
    let failure = sandbox.primrose("paths --baseline old --fail-on loss").fails();
    assert!(
        failure.contains("store at store.c:5: lost 1 line, 1 branch, 1 MC/DC outcome, 2 paths (lines 9, 13)"),
        "{failure}"
    );
    assert!(
        sandbox.primrose("paths --baseline old --markdown -").succeeds().contains("1 function lost coverage")
    );
    sandbox.primrose("paths --baseline old --fail-on loss --exclude-function store").succeeds_silently();

    sandbox.primrose("justify --decision 9=false --reason retired").succeeds();
    sandbox.primrose("paths --baseline old --fail-on loss").succeeds_silently();
}

#[test]
fn an_edited_function_loses_only_if_its_share_falls_and_something_needs_a_test() {
    let sandbox = with_baseline();
    for (source, expected) in [
        (STORE.replace("size + 8", "size + 9"), ""),
        (STORE.replace("  return 0;\n}", "  if (broken) return 1;\n  return 0;\n}"), "ends edited!"),
        (
            STORE.replace(
                "  broken = count > 1;",
                "  if (count > 9) return 1; // LCOV_EXCL_LINE\n  broken = count > 1;",
            ),
            "main edited",
        ),
        (STORE.replace("clip", "cut"), ""),
        (STORE.replace("clip", "cut").replace("  if (byte > 9)\n", ""), "cut new, clip gone"),
    ] {
        assert_eq!(summary(&after(&sandbox, "store.c", &source, &[])), expected, "{source}");
    }
}

#[test]
fn functions_are_followed_to_a_renamed_file() {
    let sandbox = with_baseline();
    std::fs::remove_file(sandbox.path("store.c")).unwrap();
    assert_eq!(summary(&after(&sandbox, "src/keep.c", STORE, &["broken"])), "store same!, ends same");
}

#[test]
fn a_new_name_hides_no_loss() {
    let sandbox = with_baseline();
    let renamed = STORE.replace("store(", "keep(");
    let baseline = after(&sandbox, "store.c", &renamed, &["broken"]);
    assert_eq!(
        (&*summary(&baseline), &baseline["functions"][0]["was"]),
        ("keep same!, ends same", &json!("store"))
    );
    let failure = sandbox.primrose("paths --baseline old --fail-on loss --function keep").fails();
    assert!(failure.contains("keep at store.c:4, which was store: lost"), "{failure}");
    let baseline =
        after(&sandbox, "store.c", &renamed.replace("room", "space").replace(" keep(1, 1),", ""), &[]);
    assert_eq!(summary(&baseline), "keep edited!");
}

#[test]
fn new_parameters_another_file_and_a_smaller_build_hide_no_loss() {
    let sign = |kind: &str| format!("int sign({kind} n) {{ if (n < 0) return -1; return 1; }}\n");
    let main = |kind: &str, calls: &str| format!("int sign({kind});\nint main() {{ {calls} }}\n");
    let sandbox = sandbox!();
    let check = |a: String, b: &str, sources: &[&str]| {
        sandbox.write("a.cc", a).write("b.cc", b).shell("rm -rf .primrose").succeeds();
        build(&sandbox, sources);
        run(&sandbox, &[]);
        sandbox.shell("test -d old || primrose paths --merge-into old").succeeds();
        summary(&sandbox.primrose("paths --baseline old --exclude-function main --json").json()["baseline"])
    };
    let both = ["a.cc", "b.cc"];
    assert_eq!(check(main("int", "sign(1), sign(-1);"), &sign("int"), &both), "");
    assert_eq!(check(main("int", "sign(1);") + &sign("int"), "int other;", &both), "sign(int) same!");
    let edited = sign("long").replace("n < 0", "n < 1");
    assert_eq!(check(main("long", "sign(1);"), &edited, &both), "sign(long) edited!");
    assert_eq!(check(main("int", ""), &sign("int"), &["a.cc"]), "sign(int) unbuilt!");
    assert_eq!(check(main("int", ""), "", &["a.cc"]), "sign(int) gone");
}

#[test]
fn the_baseline_is_never_part_of_the_present_data() {
    let sandbox = with_baseline();
    sandbox.shell("mkdir saved; mv old saved/.primrose; mkdir empty").succeeds();
    sandbox
        .write("other.c", "void other(void) {}")
        .shell("PRIMROSE_DATA=other primrose cover gcc -c other.c")
        .succeeds();
    assert!(sandbox.primrose("paths --baseline saved --fail-on loss").fails().contains("coverage was lost"));
    for (options, cause) in [
        ("--baseline .primrose --data .primrose", "apart from the baseline"),
        ("--baseline saved --data .", "apart from the baseline"),
        ("--baseline empty", "no coverage data in empty"),
        ("--baseline other", "no function in common"),
        ("--baseline nowhere", "nowhere"),
        ("--fail-on dead-code,loss", "--baseline"),
    ] {
        assert!(sandbox.primrose("paths").words(options).fails().contains(cause), "{options}");
    }
}

#[test]
fn released_data_can_be_a_baseline() {
    let (sandbox, old) = (sandbox!(), primrose_testkit::root().join("crates/coverage/tests/version_1"));
    let mut command = sandbox.primrose("paths --fail-on loss --baseline");
    let report = command.arg(old.join("bitset")).arg("--data").arg(old.join("automaton")).succeeds();
    assert!(report.contains("Nothing was gained or lost"), "{report}");
}
