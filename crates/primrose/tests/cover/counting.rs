//! Functions with very many paths.

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{Covering, function, list};

#[test]
fn seventy_ifs_are_counted_tracked_and_paged() {
    let sandbox = sandbox!();
    let ifs: String = (0..70).map(|index| format!("  if (a[{index}]) sink++;\n")).collect();
    let main = "int main(void) { char a[70] = {0}; many(a); a[69] = 1; many(a); }";
    sandbox.write("many.c", format!("int sink;\nvoid many(const char *a) {{\n{ifs}}}\n{main}"));
    sandbox.cover("-O2 many.c -o many");
    sandbox.program("many").succeeds();
    assert_eq!(sandbox.figure("many"), format!("2/{}", 1_u128 << 70));

    let numbers = |options: &str| -> Vec<u128> {
        let report = sandbox.report(&format!("--function many --page-size 3 --list {options}"));
        let paths = list(&function(&report, "many")["paths"]).iter();
        paths.map(|path| path["number"].as_str().unwrap().parse().unwrap()).collect()
    };
    // The true side of an `if` comes first, so these two are the last of all.
    assert_eq!(numbers("covered"), [(1 << 70) - 2, (1 << 70) - 1]);
    assert_eq!(numbers("uncovered --page 2"), [3, 4, 5]);
    let last_page = ((1_u128 << 70) - 2).div_ceil(3);
    assert_eq!(numbers(&format!("uncovered --page {last_page}")), [(1 << 70) - 4, (1 << 70) - 3]);
    assert!(numbers(&format!("uncovered --page {}", last_page + 1)).is_empty());
}

#[test]
fn a_tangle_gets_a_lower_bound_and_is_still_tracked() {
    let sandbox = sandbox!();
    let cases: String = (0..40).map(|to| format!("case {to}: goto b{to}; ")).collect();
    let blocks: String =
        (0..40).map(|from| format!("b{from}: switch (*next++) {{ {cases} default: return; }}\n")).collect();
    sandbox.write(
        "tangle.c",
        format!(
            "void tangle(const char *next) {{\n{blocks}}}\nint main(void) {{ tangle(\"\\47\\46\\47x\"); }}"
        ),
    );
    sandbox.cover("tangle.c -o tangle");
    sandbox.program("tangle").succeeds();
    let outcome = sandbox.primrose("paths --json --fail-under 0").outcome();
    assert_eq!(outcome.status.code(), Some(1));
    let report = serde_json::from_slice(&outcome.stdout).unwrap();
    let tangle = function(&report, "tangle");
    assert_eq!(tangle["exact"], false);
    assert_ne!(tangle["covered"], "0");
    assert!(tangle["total"].as_str().unwrap().len() > 6, "{tangle}");
}

#[test]
fn a_switch_wider_than_a_load_offset_is_tracked() {
    let cases: String = (0..4200).map(|value| format!("case {value}: return {};\n", value * 7)).collect();
    let source = format!("int wide(int x) {{ switch (x) {{\n{cases}}} return -1; }}\n");
    for toolchain in [Toolchain::Gcc12, Toolchain::Aarch64] {
        let sandbox = sandbox!();
        sandbox
            .write("wide.c", source.clone() + "int main(void) { return wide(4199) + wide(1) - 4200 * 7; }");
        sandbox
            .primrose("cover --method automaton")
            .arg(toolchain.cc())
            .words("wide.c -o wide")
            .succeeds_silently();
        toolchain.program(sandbox.path("wide")).env_remove("PRIMROSE_DATA").succeeds();
        assert_eq!(sandbox.figure("wide"), "2/4201");
    }
}

#[test]
fn a_cycle_longer_than_the_runtimes_batch_is_tracked() {
    let sandbox = sandbox!();
    let ifs = "if (i < 0) sink++;\n".repeat(150);
    sandbox
        .write("long.c", format!("int sink;\nint main(void) {{ for (int i = 0; i < 3; i++) {{\n{ifs}}} }}"));
    sandbox.cover("long.c -o long");
    sandbox.program("long").succeeds();
    // The cycle has 150 tests, the increment and the loop's test; and there are the ways in and out.
    assert_eq!(function(&sandbox.report(""), "main")["covered"], (152 + 2).to_string());
}

#[test]
fn a_function_with_more_steps_than_sixteen_bits_hold_is_tracked() {
    let sandbox = sandbox!();
    let cases: String = (0..33_000).map(|value| format!("case {value}: break;\n")).collect();
    let wide = format!("int wide(int x) {{ switch (x) {{\n{cases}}} if (x) return 0; return 1; }}\n");
    sandbox
        .write("wide.c", wide + "int main(void) { return wide(32999) + wide(0) - 1; }")
        .cover("wide.c -o wide");
    sandbox.program("wide").succeeds();
    assert_eq!(sandbox.figure("wide"), "2/66002");
}
