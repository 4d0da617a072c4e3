//! The ladder, the gates and dead code.

use primrose_testkit::{Run, Sandbox, text};

use crate::{STORE, build, built, list, run};

fn tested() -> Sandbox {
    let sandbox = built("store.c", STORE);
    run(&sandbox, &[]);
    sandbox
}

fn words(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_table_leads_with_the_ladder_and_has_a_row_for_each_file() {
    let sandbox = tested();
    let ifs = "if (x[0]++) x[1]++;\n".repeat(70);
    sandbox.write("wide.c", format!("void wide(volatile int *x) {{\n{ifs}}}"));
    build(&sandbox, &["store.c", "wide.c"]);
    let table = sandbox.primrose("paths").succeeds_silently();
    let rows = words(&table);
    // Half of store, three quarters of ends, all of clip and main, and none of wide.
    assert_eq!(rows[4], "prime paths 65.0% mean; 2 of 5 functions complete", "{table}");
    assert_eq!(rows[5], "sum of paths <0.1% 11 1.18e21 2", "{table}");
    assert!(
        rows[8].ends_with("81.2% 2/4 11 15 store.c") && rows[9].ends_with("0/1 0 1.18e21 wide.c"),
        "{table}"
    );
    assert!(!table.contains("(line"), "{table}");
    for options in ["--by function", "--file store.c", "--function clip --function wide"] {
        assert!(sandbox.primrose("paths").words(options).succeeds().contains("clip (line 25)"), "{options}");
    }
    let report = sandbox.primrose("paths --json").json();
    assert_eq!([&report["mean"], &report["files"][0]["mean"]], [65.0, 81.25]);
    for options in ["--next", "--list covered --function ends", "--dead-code"] {
        assert!(sandbox.primrose("paths").words(options).succeeds().starts_with("lines "), "{options}");
    }
}

#[test]
fn each_metric_is_compared_exactly_and_names_the_functions_at_fault() {
    let sandbox = tested();
    for (metric, passes, fails, culprits) in [
        ("branches", "85.714285714285714285", "85.714285714285714286", "store clip"),
        ("mcdc", "92.307692307692307692", "92.307692307692307693", "store"),
        ("mean", "81.25", "81.250000000000000001", "store ends"),
        ("each", "50", "50.000000000000000001", "store"),
        ("paths", "73.333333333333333333", "73.333333333333333334", "store"),
        ("lines", "85.185185185185185185", "85.185185185185185186", "store clip"),
    ] {
        sandbox.primrose(&format!("paths --fail-under {metric}={passes}")).succeeds_silently();
        let outcome = sandbox.primrose(&format!("paths --fail-under lines=0,{metric}={fails}")).outcome();
        let message = text(&outcome.stderr);
        let named: Vec<_> =
            message.lines().skip(1).filter_map(|line| line.split_whitespace().next()).collect();
        assert_eq!((outcome.status.code(), &*named.join(" ")), (Some(1), culprits), "{message}");
    }
    for wrong in ["path=1", "lines=", "lines=1_0", "lines=100.1", "lines=-1"] {
        assert_eq!(
            sandbox.primrose("paths --fail-under").arg(wrong).outcome().status.code(),
            Some(2),
            "{wrong}"
        );
    }
}

#[test]
fn no_gate_passes_for_having_looked_at_nothing() {
    let sandbox = tested();
    for gate in
        ["--fail-under each=0", "--fail-under mcdc=0", "--fail-on dead-code", "--fail-on bad-justification"]
    {
        assert!(
            sandbox.primrose("paths --exclude store.c").words(gate).fails().contains("no paths in scope"),
            "{gate}"
        );
    }
    assert!(sandbox.primrose("paths --effort 0 --fail-on dead-code").fails().contains("not searched"));
}

#[test]
fn a_lone_file_of_many_functions_fits_a_screen() {
    let sandbox = built(
        "a.c",
        (0..50).map(|n| format!("void f{n}(void) {{}}\n")).collect::<String>() + "int main() {}",
    );
    assert!(sandbox.primrose("paths").succeeds().lines().count() < 24);
    assert!(sandbox.primrose("paths --file a.c").succeeds().contains("f49 (line 50)"));
}

#[test]
fn a_gate_on_mcdc_never_passes_on_data_without_it() {
    let (sandbox, data) = (tested(), primrose_testkit::root().join("crates/coverage/tests/version_1/bitset"));
    let gate = |least| {
        let mut command = sandbox.primrose("paths --fail-under");
        command.arg(least).arg("--data").arg(&data);
        command
    };
    assert!(gate("lines=0").succeeds().contains("needs a rebuild"));
    assert!(gate("mcdc=0").fails().contains("some data has no MC/DC"));
}

#[test]
fn dead_code_is_listed_with_its_proof_and_fails_a_gate_until_it_is_justified() {
    let sandbox = tested();
    assert!(sandbox.primrose("paths").succeeds().contains("dead code in 1 place"));
    let listing = sandbox.primrose("paths --dead-code").succeeds_silently();
    for part in [
        "clip in store.c: no run takes `true` at 28:6",
        "proof: line 28 needs `byte > 20`",
        "dead: lines 29-30",
    ] {
        assert!(listing.contains(part), "{listing}");
    }
    assert!(sandbox.primrose("paths --markdown -").succeeds().contains("dead: lines 29-30"));
    assert!(sandbox.primrose("paths --fail-on dead-code").fails().contains("clip in store.c: 28:6  true"));
    sandbox.primrose("paths --fail-on dead-code --exclude-function clip").succeeds_silently();

    sandbox.primrose("justify --decision 28=true --reason defensive").succeeds();
    let report = sandbox
        .primrose("paths --function clip --fail-on dead-code --fail-under lines=100,branches=100 --json")
        .json();
    assert_eq!((list(&report["dead_code"]).len(), &report["dead_code"][0]["justified"]), (1, &true.into()));
}

#[test]
fn a_default_that_nobody_wrote_is_no_dead_code() {
    let source = |rest| {
        format!(
            "int main(int n, char **w) {{\n switch (n & 1) {{\n case 0: n = 5; break;\n case 1: n = 6; break;\n{rest} }}\n return n;\n}}"
        )
    };
    built("a.c", source("")).primrose("paths --fail-on dead-code").succeeds_silently();
    assert!(
        built("a.c", source("default: n = 7;"))
            .primrose("paths --fail-on dead-code")
            .fails()
            .contains("default")
    );
}

#[test]
fn exclusions_are_listed_and_hold_no_dead_code() {
    let sandbox = built(
        "store.c",
        STORE
            .replace("> 20) {", "> 20) { // LCOV_EXCL_START")
            .replace("return byte;", "return byte; // LCOV_EXCL_STOP"),
    );
    let report = sandbox.primrose("paths --json --fail-on dead-code").json();
    let expected = serde_json::json!([{"file": "store.c", "line": 28, "last_line": 31, "excludes": "lines"}]);
    assert_eq!(report["exclusions"], expected);
    assert!(sandbox.primrose("paths --markdown -").succeeds().contains("store.c, lines 28-31: lines"));
}
