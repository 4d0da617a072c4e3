//! Infeasible paths in `primrose paths`.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};
use serde_json::Value;

use crate::{EACH_HOST, case, every_toolchain, function, native_toolchains};

/// A function's total, covered, infeasible and infeasible-if-defined paths.
fn figures(report: &Value, name: &str) -> String {
    ["total", "covered", "infeasible", "infeasible_if_defined"]
        .map(|key| function(report, name)[key].as_str().unwrap())
        .join(" ")
}

fn refuted(report: &Value) -> Vec<&Value> {
    let functions = report["functions"].as_array().unwrap().iter();
    functions.filter(|function| function.get("refuted_paths").is_some()).collect()
}

fn built(toolchain: Toolchain, source: &str, arguments: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("a.c", source).primrose("cover").arg(toolchain.cc()).arg("a.c").words(arguments).succeeds();
    sandbox
}

#[test]
fn two_loads_are_one_value_unless_there_is_a_race() {
    for toolchain in every_toolchain() {
        for level in ["-O0", "-O2"] {
            let sandbox = sandbox!();
            sandbox
                .primrose("cover")
                .arg(toolchain.cc())
                .args([level, "-c"])
                .arg(case("oracles.c"))
                .succeeds();
            assert_eq!(figures(&sandbox.primrose("paths --json").json(), "twice"), "4 0 0 2");
        }
    }
}

#[test]
fn each_proof_is_counted_and_explained() {
    let source = std::fs::read_to_string(case("reasons.c")).unwrap();
    for toolchain in native_toolchains() {
        let sandbox = sandbox!();
        sandbox.primrose("cover").arg(toolchain.cc()).arg("-c").arg(case("reasons.c")).succeeds();
        let report = sandbox.primrose("paths --json --list infeasible").json();
        for (head, expected) in source.lines().filter_map(|line| line.split_once(" // ")) {
            let name = head.split([' ', '(']).nth(1).unwrap();
            let (counts, reason) = expected.split_once(": ").unwrap_or((expected, ""));
            assert_eq!(figures(&report, name), counts.replacen(' ', " 0 ", 1), "{name}");
            let paths = function(&report, name)["paths"].as_array().unwrap();
            let reasons: Vec<_> =
                paths.iter().map(|path| path["proof"]["reason"].as_str().unwrap()).collect();
            assert!(
                if reason.is_empty() { reasons.is_empty() } else { reasons.contains(&reason) },
                "{name}: {reasons:#?}"
            );
        }
    }
}

#[test]
fn no_path_that_a_defined_run_takes_is_proved_infeasible() {
    for (toolchain, driver, level, file) in [
        (Toolchain::Gcc12, "gcc", "-O0", "escapes.c"),
        (Toolchain::Gcc16, "gcc", "-O2", "escapes.c"),
        (Toolchain::Aarch64, "gcc", "-O1", "escapes.c"),
        (Toolchain::Gcc12, "g++", "-O2", "escapes.cc"),
        (Toolchain::Gcc15, "g++", "-O0", "escapes.cc"),
        (Toolchain::Clang19, "gcc", "-O0", "escapes.c"),
        (Toolchain::Clang22, "gcc", "-O2", "escapes.c"),
        (Toolchain::ClangAarch64, "gcc", "-O1", "escapes.c"),
        (Toolchain::Clang19, "g++", "-O2", "escapes.cc"),
        (Toolchain::Clang22, "g++", "-O0", "escapes.cc"),
        (Toolchain::Gcc12, "gfortran", "-O1", "escapes.f90"),
    ] {
        let sandbox = sandbox!();
        sandbox.primrose("cover").arg(toolchain.tool(driver)).arg(level).arg(case(file)).succeeds();
        toolchain.program(sandbox.path("a.out")).env_remove("PRIMROSE_DATA").succeeds();
        let report = sandbox.primrose("paths --json --solver").json();
        let refuted = refuted(&report);
        assert!(refuted.is_empty() && report["covered"] != "0", "{file} with {toolchain:?}: {refuted:#?}");
        assert!(driver != "gcc" || figures(&report, "whole") == "4 1 2 0", "proofs were looked for");
    }
}

#[test]
fn no_path_that_a_defined_run_takes_through_callees_is_proved_infeasible() {
    for (toolchain, level) in [
        (Toolchain::Gcc12, "-O0"),
        (Toolchain::Gcc16, "-O2"),
        (Toolchain::Clang19, "-O2"),
        (Toolchain::Clang22, "-O0"),
    ] {
        let sandbox = sandbox!();
        let sources = ["escapes_in_callees.c", "replacements.c"].map(case);
        sandbox.primrose("cover").arg(toolchain.cc()).args([level, "-pthread"]).args(sources).succeeds();
        sandbox.command("./a.out").succeeds();
        let report = sandbox.primrose("paths --json --solver").json();
        let refuted = refuted(&report);
        assert!(refuted.is_empty(), "{toolchain:?}: {refuted:#?}");
        assert_eq!(figures(&report, "divides"), "6 1 3 0", "the solver was asked");
    }
}

#[test]
fn a_loop_over_a_fixed_array_can_be_covered_in_full() {
    for toolchain in native_toolchains() {
        let sandbox = sandbox!();
        sandbox.primrose("cover").arg(toolchain.tool("g++")).arg(case("fixed_arrays.cc")).succeeds();
        toolchain.program(sandbox.path("a.out")).env_remove("PRIMROSE_DATA").succeeds();
        let report = sandbox.primrose("paths --json").json();
        for name in ["local()", "member(Row&)", "up_to(int*)", "below()"] {
            assert_eq!(figures(&report, name), "5 4 1 0", "{name} with {toolchain:?}");
        }
        let proofs = sandbox.primrose("paths --fail-under 100 --list infeasible").succeeds();
        assert!(proofs.contains("needs `p >= ((char *)&table + 16)`"), "{proofs}");
    }
}

const RACY: &str = "
int twice(int *p, int n) {
  int sum = 0;
  if (*p) sum += 1;
  if (*p) sum += 2;
  return sum;
}
int main(void) { int no = 0, yes = 1; return twice(&no, 0) + twice(&yes, 0) - 3; }
";

#[test]
fn assumed_proofs_leave_the_denominator_only_when_asked() {
    for toolchain in EACH_HOST {
        let sandbox = built(toolchain, RACY, "");
        sandbox.command("./a.out").succeeds();
        let failure = sandbox.primrose("paths --function twice --fail-under 100").fails();
        assert!(failure.contains("2 of 4 paths (50.0%) is under 100%"), "{failure}");
        let summary =
            sandbox.primrose("paths --function twice --fail-under 100 --assume-defined").succeeds_silently();
        let row = summary.lines().find(|line| line.contains("twice")).unwrap();
        assert_eq!(
            row.split_whitespace().take(6).collect::<Vec<_>>(),
            ["2", "4", "50.0%", "0", "2", "100.0%"]
        );
        let listed = sandbox.primrose("paths --function twice --list untested").succeeds();
        assert_eq!(listed.matches("(assumes no data race)").count(), 2, "{listed}");
        let listed = sandbox.primrose("paths --function twice --list untested --assume-defined").succeeds();
        assert!(listed.contains("No path is untested"), "{listed}");
        assert_eq!(figures(&sandbox.primrose("paths --json --effort 0").json(), "twice"), "4 2 0 0");
    }
}

#[test]
fn a_run_that_refutes_a_proof_is_reported_and_withdraws_it() {
    for toolchain in EACH_HOST {
        let source = "
        int grows(int n, int other) { int next = n + 1, r = 0; if (next < n) r = 1; if (other) r += 2; return r; }
        int main(int count, char **words) { return grows(2147483646 + count, 0) != 1; }";
        let sandbox = built(toolchain, source, "");
        assert_eq!(figures(&sandbox.primrose("paths --json").json(), "grows"), "4 0 0 2");
        sandbox.command("./a.out").succeeds();
        let report = sandbox.primrose("paths --json").json();
        assert_eq!(figures(&report, "grows"), "4 1 0 0");
        assert_eq!(
            function(&report, "grows")["refuted_paths"][0]["proof"]["assumes"][0],
            "no signed or pointer overflow"
        );
        let summary = sandbox.primrose("paths").succeeds();
        assert!(
            summary.contains("WARNING: a run took a path that was proved infeasible")
                && summary.contains("grows in a.c: line 2 needs `next < n`, but line 2 set `next = n + 1`"),
            "{summary}"
        );
    }
}

#[test]
fn a_variable_may_have_changed_when_setjmp_returns_again() {
    for toolchain in EACH_HOST {
        let source = "
        #include <setjmp.h>
        jmp_buf back;
        int main(void) { int n = 0; if (setjmp(back)) { if (n) return 0; } else { n = 1; longjmp(back, 1); } return 1; }";
        let sandbox = built(toolchain, source, "-O0");
        sandbox.command("./a.out").succeeds();
        assert_eq!(sandbox.primrose("paths --json").json()["refuted"], "0");
    }
}

#[test]
fn huge_functions_are_counted_without_listing() {
    for toolchain in EACH_HOST {
        let pairs: String = (0..35).map(|bit| format!("if (x{bit}) use(); if (x{bit}) use();\n")).collect();
        let parameters: Vec<_> = (0..35).map(|bit| format!("int x{bit}")).collect();
        let sandbox = built(
            toolchain,
            &format!("void use(void); void f({}) {{\n{pairs}}}", parameters.join(", ")),
            "-c",
        );
        let (all, feasible) = (1_u128 << 70, 1_u128 << 35);
        assert_eq!(
            figures(&sandbox.primrose("paths --json").json(), "f"),
            format!("{all} 0 {} 0", all - feasible)
        );
        let last =
            sandbox.primrose(&format!("paths --json --list untested --page-size 1 --page {feasible}")).json();
        assert_eq!(function(&last, "f")["paths"][0]["number"], (all - 1).to_string());
    }
}

#[test]
fn a_proof_must_hold_in_every_build_of_a_function() {
    for toolchain in EACH_HOST {
        let sandbox = built(
            toolchain,
            "void use(void); void f(int n) { if (n > 5) use(); if (n > LIMIT) use(); }",
            "-c -DLIMIT=5",
        );
        assert_eq!(figures(&sandbox.primrose("paths --json").json(), "f"), "4 0 2 0");
        sandbox.primrose("cover").arg(toolchain.cc()).words("a.c -c -DLIMIT=9").succeeds();
        assert_eq!(figures(&sandbox.primrose("paths --json").json(), "f"), "4 0 1 0");
    }
}

#[test]
fn a_callee_that_can_be_replaced_proves_nothing() {
    for toolchain in EACH_HOST {
        let source = "int limit(void) { return 1; } int f(void) { if (limit()) return 3; return 4; }";
        for (flags, expected) in [("-c", "2 0 1 0"), ("-c -fPIC", "2 0 0 0")] {
            assert_eq!(
                figures(&built(toolchain, source, flags).primrose("paths --json").json(), "f"),
                expected
            );
        }
    }
}

#[test]
fn proofs_are_cached_and_the_cache_is_never_needed() {
    let sandbox = built(Toolchain::Gcc12, RACY, "-c");
    let report = |cache: &str| {
        sandbox.primrose("paths --json").env("PRIMROSE_CACHE", sandbox.path(cache)).succeeds_silently()
    };
    let first = report("cache");
    let entry =
        sandbox.path("cache/proofs").read_dir().unwrap().next().unwrap().unwrap().path().join("proofs");
    let written = || entry.metadata().unwrap().modified().unwrap();
    let before = written();
    assert_eq!((report("cache"), written()), (first.clone(), before));
    std::fs::write(&entry, "damaged").unwrap();
    assert_eq!(report("cache"), first);
    assert_eq!(report("a.c/not a folder"), first);
}

#[test]
fn no_outright_proof_forgets_a_float_mode() {
    for toolchain in EACH_HOST.into_iter().chain([Toolchain::Aarch64, Toolchain::ClangAarch64]) {
        let sandbox = sandbox!();
        sandbox.primrose("cover").arg(toolchain.cc()).arg(case("float_modes.c")).arg("-lm").succeeds();
        toolchain.program(sandbox.path("a.out")).succeeds();
        let report = sandbox.primrose("paths --json").json();
        for function in report["functions"].as_array().unwrap() {
            for path in function["refuted_paths"].as_array().into_iter().flatten() {
                assert_eq!(path["proof"]["assumes"][0], "no change of float mode", "{function:#}");
            }
        }
        for name in ["equals_zero", "vanishes", "widened", "rounded_short", "rounded_up"] {
            assert_eq!(function(&report, name)["refuted"], "0", "{name}");
        }
        assert_eq!(["steady", "far_from_zero"].map(|name| figures(&report, name)), ["3 0 1 0"; 2]);
    }
}

#[test]
fn a_run_of_other_code_does_not_count_against_a_proof() {
    for toolchain in EACH_HOST {
        let work =
            "int work(int n) { if (TEST) return 1; return 0; }\nint main(void) { work(2147483647); }\n";
        for (test, old, new, flags) in [
            ("on()", "int is(void) { return 1; }\nint on(void) { return is(); }", "return 1|return 0", ""),
            ("table[n & 1]", "const int table[] = {0, 1};", "1}|0}", ""),
            ("(m = n + 1, m < n)", "int m;", "int m;|int  m;", "-fwrapv"),
        ] {
            let work = work.replace("TEST", test);
            let sandbox = built(toolchain, &format!("{old}\n{work}"), flags);
            sandbox.command("./a.out").succeeds();
            let (from, to) = new.split_once('|').unwrap();
            sandbox
                .write("a.c", format!("{}\n{work}", old.replace(from, to)))
                .primrose("cover")
                .arg(toolchain.cc())
                .words("a.c")
                .succeeds();
            let report = sandbox.primrose("paths --json --function work --assume-defined").json();
            assert_eq!(["refuted", "covered", "feasible"].map(|key| &report[key]), ["0", "0", "1"], "{test}");
            assert_eq!(report["stale"][0]["name"], "work");
        }
    }
}

#[test]
fn no_gate_passes_once_a_run_refutes_an_outright_proof() {
    for toolchain in EACH_HOST {
        let source = "#include <sys/mman.h>\nconst int table[1024] __attribute__((aligned(4096))) = {0};
        int work(int n) { if (table[n & 1]) return 1; return 0; }
        int main(void) { mprotect((void *)table, 4096, 3); *(volatile int *)&table[1] = 1; work(0); work(1); }";
        let sandbox = built(toolchain, source, "");
        sandbox.command("./a.out").succeeds();
        // The run still counts after an edit that the proof does not rest on.
        for (line, text) in
            [(3, source.to_owned()), (4, format!("int other(void) {{ return 2; }}\n{source}"))]
        {
            sandbox.write("a.c", text).primrose("cover").arg(toolchain.cc()).words("a.c").succeeds();
            let failure = sandbox.primrose("paths --function work --fail-under 0").fails();
            assert!(
                failure.contains("proved infeasible with no assumption")
                    && failure.contains(&format!("work at a.c:{line}")),
                "{failure}"
            );
        }
        sandbox.primrose("paths --function work --fail-under 100 --effort 0").succeeds();
    }
}
