//! Random graphs as C, irreducible ones included. The program prints the lines that it runs, and a path must
//! be listed as covered exactly when its lines are a part of that trace.

use std::fmt::Write;

use primrose_testkit::{Run, Toolchain, sandbox};
use serde_json::Value;

use crate::{Covering, list};

const FUNCTIONS: usize = 60;

const PRELUDE: &str = "int printf(const char *, ...); static unsigned state = 1; \
    __attribute__((no_profile_instrument_function)) \
    static int at(int line) { printf(\"%d \", line); return (state = state * 1103515245 + 12345) >> 16 & 1; }\n";

/// The source, and for each line of a branch the lines that it goes to if true and if false.
fn program(seed: u64) -> (String, Vec<[u64; 2]>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut source, mut targets) = (PRELUDE.to_owned(), vec![[0; 2]; 2]);
    for function in 0..FUNCTIONS {
        writeln!(source, "void f{function}(void) {{").unwrap();
        let (blocks, first_line) = (random.u64(3..9), targets.len() as u64 + 1);
        targets.push([0; 2]);
        for block in 0..blocks - 1 {
            // One way leads on, so that every walk ends.
            let onward = random.u64(block + 1..blocks.min(block + 3));
            let other = random
                .choice((0..blocks).filter(|&to| to != block && to != onward).collect::<Vec<_>>())
                .unwrap();
            writeln!(source, "b{block}: if (at(__LINE__)) goto b{other}; else goto b{onward};").unwrap();
            targets.push([other, onward].map(|to| first_line + to));
        }
        writeln!(source, "b{}: at(__LINE__); }}", blocks - 1).unwrap();
        targets.push([0; 2]);
    }
    let calls: String = (0..FUNCTIONS).map(|function| format!("f{function}(); printf(\"0 \");")).collect();
    (source + &format!("int main(void) {{ for (int i = 0; i < 4; i++) {{ {calls} }} }}\n"), targets)
}

fn check(seed: u64, toolchain: Toolchain, method: &str, level: &str) {
    let (sandbox, (source, targets)) = (sandbox!(), program(seed));
    sandbox.write("walk.c", source);
    sandbox
        .primrose("cover --method")
        .arg(method)
        .arg(toolchain.cc())
        .args([level, "walk.c", "-o", "walk"])
        .succeeds();
    let trace = toolchain.program(sandbox.path("walk")).env_remove("PRIMROSE_DATA").succeeds();
    let trace: Vec<u64> =
        ["0"].into_iter().chain(trace.split_whitespace()).map(|line| line.parse().unwrap()).collect();
    for (which, expected) in [("covered", true), ("uncovered", false)] {
        let report = sandbox.report(&format!("--function f* --list {which} --page-size 100000"));
        let mut checked = 0;
        for function in list(&report["functions"]) {
            for stops in list(&function["paths"]).iter().map(|path| list(&path["lines"])) {
                let line = |stop: &Value| stop["line"].as_u64().unwrap();
                let entry_as_zero = |stop| if line(stop) == function["line"] { 0 } else { line(stop) };
                let mut lines: Vec<u64> = stops.iter().map(entry_as_zero).collect();
                // A `goto` is a block of its own on its branch's line, so a path may end short of its target.
                if let [.., branch, last] = stops
                    && line(branch) == line(last)
                {
                    lines.push(targets[line(last) as usize][usize::from(branch["decision"] == "false")]);
                }
                lines.dedup();
                assert_eq!(trace.windows(lines.len()).any(|part| part == lines), expected, "{stops:?}");
                checked += 1;
            }
        }
        assert!(checked > 200, "only {checked} paths are {which}");
    }
}

#[test]
fn covered_paths_are_those_in_the_trace() {
    for (seed, method, level) in
        [(1, "automaton", "-O0"), (2, "bitset", "-O0"), (3, "automaton", "-O2"), (4, "bitset", "-O2")]
    {
        check(seed, Toolchain::Gcc12, method, level);
    }
    check(5, Toolchain::Gcc16, "auto", "-O2");
    check(6, Toolchain::Aarch64, "automaton", "-O0");
    check(7, Toolchain::Aarch64, "bitset", "-O2");
    check(8, Toolchain::Clang19, "auto", "-O0");
    check(9, Toolchain::Clang22, "auto", "-O2");
}
