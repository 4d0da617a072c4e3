//! Where every feasible path is covered, every line and branch has run or is dead. The functions have so few inputs
//! that running them all shows what is dead.

use std::collections::BTreeSet;

use fastrand::Rng;
use primrose_testkit::{Run, Sandbox, sandbox};

use crate::{Covering, list};

const FUNCTIONS: usize = 150;
/// More than any function has.
const LINES: usize = 200;

fn condition(random: &mut Rng) -> String {
    match random.u32(..6) {
        0 | 1 => format!("a & {}", 1 << random.u32(..3)),
        2 => format!("a > {}", random.u32(..8)),
        3 => format!("x == {}", random.u32(..3)),
        4 => format!("(a & 1) && x < {}", random.u32(..3)),
        _ => format!("x > {} || a == 3", random.u32(..3)),
    }
}

fn statements(random: &mut Rng, depth: u32) -> String {
    let statement = |_| match random.u32(..if depth < 2 { 10 } else { 3 }) {
        0 => format!("x = {};\n", random.u32(..3)),
        1 => "x += a >> 2;\n".to_owned(),
        2 => "sink++;\n".to_owned(),
        3 | 4 => format!("if ({}) {{\n{}}}\n", condition(random), statements(random, depth + 1)),
        5 => format!("if ({})\nreturn;\n", condition(random)),
        6 => format!("if ({})\nstop();\n", condition(random)),
        7 => format!("for (int i = 0; i < {}; i++) {{\n{}}}\n", random.u32(1..3), statements(random, 2)),
        _ => format!(
            "{{ int i = 0; do {{\n{}}} while (++i < {}); }}\n",
            statements(random, 2),
            random.u32(1..4)
        ),
    };
    (0..2).map(statement).collect()
}

/// Each function has [`LINES`] lines. The program calls each with the inputs that a number picks, or with all.
fn program(random: &mut Rng) -> String {
    let function = |index| {
        let text = format!(
            "void f{index}(int a) {{\nint x = 0;\na &= 7;\n{}sink += x;\n}}\n",
            statements(random, 0)
        );
        text.clone() + &"\n".repeat(LINES - text.lines().count())
    };
    let functions: String = (0..FUNCTIONS).map(function).collect();
    let names: String = (0..FUNCTIONS).map(|index| format!("f{index}, ")).collect();
    format!(
        "#include \"prelude.h\"\n{functions}void (*const all[])(int) = {{{names}}};
        int main(int count, char **words) {{
          srand(atoi(words[1]));
          for (volatile int i = 0; i < 8 * {FUNCTIONS}; i++)
            if (count > 2 || rand() % 2)
              if (!setjmp(outside))
                all[i / 8](i % 8);
        }}"
    )
}

/// The records of lines and branches that did not run, each with its function's number.
fn missed(sandbox: &Sandbox, data: &str) -> BTreeSet<(usize, String)> {
    let lcov = sandbox.primrose("paths --function f* --lcov - --data").arg(data).succeeds();
    let records =
        lcov.lines().filter_map(|line| line.rsplit_once(',').filter(|(_, count)| ["0", "-"].contains(count)));
    let numbered = |(record, _): (&str, _)| {
        let line: usize =
            record.split_once("DA:").filter(|(kind, _)| *kind != "FN")?.1.split(',').next()?.parse().ok()?;
        Some(((line - 2) / LINES, record.to_owned()))
    };
    records.filter_map(numbered).collect()
}

#[test]
fn a_function_at_100_percent_has_run_all_that_can_run() {
    ["gcc", "clang-22"].into_iter().for_each(check_complete_functions);
}

fn check_complete_functions(compiler: &str) {
    let sandbox = sandbox!();
    let prelude = "#include <setjmp.h>\n#include <stdlib.h>\nint sink;\njmp_buf outside;\nstatic void stop(void) { longjmp(outside, 1); }\n";
    sandbox.write("prelude.h", prelude).write("a.c", program(&mut Rng::with_seed(1)));
    sandbox.primrose("cover").arg(compiler).words("-w a.c -o a").succeeds_silently();
    sandbox.program("a 0 all").env("PRIMROSE_DATA", "all").succeeds();
    let dead = missed(&sandbox, "all");
    let (mut complete, mut with_dead_code, mut stranded) = (0, 0, 0);
    for seed in ["1", "2", "3", "4"] {
        sandbox.program(&format!("a {seed}")).env("PRIMROSE_DATA", seed).succeeds();
        let missed = missed(&sandbox, seed);
        let report = sandbox.primrose("paths --json --assume-defined --function f* --data").arg(seed).json();
        for (index, function) in list(&report["functions"]).iter().enumerate() {
            stranded += usize::from(function["stranded"] != "0");
            if function["covered"] == function["feasible"] {
                let own: Vec<_> = missed.iter().filter(|(own, _)| *own == index).collect();
                assert!(
                    own.iter().all(|record| dead.contains(record)),
                    "f{index} with inputs {seed}: {own:?}"
                );
                complete += 1;
                with_dead_code += usize::from(!own.is_empty());
            }
        }
    }
    assert!(complete > 100 && with_dead_code > 20 && stranded > 10, "{complete} {with_dead_code} {stranded}");
}

#[test]
fn a_branch_on_no_feasible_path_still_needs_a_test() {
    let sandbox = sandbox!();
    let source = "int sink;\nvoid f(int a) {\n  int i = 0;\n  do sink++; while (++i < 2);\n  if (a)\n    sink--;\n}\n\
                  int main(int count, char **words) { f(count > 1); }\n";
    sandbox.write("a.c", source).cover("-w a.c -o a");
    sandbox.program("a").succeeds();
    let gate = || sandbox.primrose("paths --function f --fail-under 100").outcome();
    assert_eq!(gate().status.code(), Some(1));
    assert!(primrose_testkit::text(&gate().stdout).contains("f in a.c, at 5:6 true"));
    sandbox.program("a 1").succeeds();
    assert!(gate().status.success());
}
