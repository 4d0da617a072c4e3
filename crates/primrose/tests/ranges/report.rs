//! `primrose ranges`.

use primrose_testkit::{Run, Toolchain, sandbox};
use serde_json::{Value, json};

use crate::{EACH_HOST, case, every_toolchain, function};

fn ranges(toolchain: Toolchain, options: &str, flags: &str) -> Value {
    sandbox!()
        .primrose("ranges --json")
        .words(options)
        .arg(toolchain.cc())
        .words(flags)
        .arg(case("oracles.c"))
        .json()
}

/// Each function of `oracles.c` that has an answer, the oracle that it needs, and what it returns.
fn answers() -> [(&'static str, &'static str, Value); 7] {
    [
        ("by_case", "edges", json!([["0", "0"], ["3", "5"], ["9", "9"]])),
        ("after_divide", "inferred", json!([["0", "0"]])),
        ("after_shift", "inferred", json!([["0", "63"]])),
        ("chain", "relations", json!([["0", "0"]])),
        ("sum_grows", "relations", json!([["1", "1"]])),
        ("wrapped", "relations", json!([["0", "0"], ["4294967295", "4294967295"]])),
        ("counted", "phi-groups", json!([["0", "50"]])),
    ]
}

fn covers(wide: &Value, narrow: &Value) -> bool {
    let bounds = |list: &Value| -> Vec<[i128; 2]> {
        list.as_array()
            .unwrap()
            .iter()
            .map(|pair| [0, 1].map(|end| pair[end].as_str().unwrap().parse().unwrap()))
            .collect()
    };
    bounds(narrow).iter().all(|[low, high]| bounds(wide).iter().any(|[from, to]| from <= low && high <= to))
}

#[test]
fn every_answer_of_the_oracle_cases_is_reached() {
    for toolchain in every_toolchain() {
        for flags in ["-c", "-O2 -g -o out"] {
            let report = ranges(toolchain, "", flags);
            for (name, _, returns) in answers() {
                assert_eq!(function(&report, name)["returns"], returns, "{name} with {toolchain:?} {flags}");
            }
            let conditions = function(&report, "after_load")["conditions"].as_array().unwrap();
            assert_eq!(conditions.len(), 1);
            // For `!p`, Clang tests `p` and swaps the arms.
            let always = json!(toolchain.is_clang());
            assert_eq!((&conditions[0]["line"], &conditions[0]["always"]), (&json!(9), &always));
            assert_eq!(function(&report, "twice")["conditions"], json!([]));
        }
    }
}

#[test]
fn switching_an_oracle_off_loses_answers_and_falsifies_none() {
    let oracles = ["edges", "inferred", "relations", "phi-groups", "memory", "calls", "tables"];
    let settings =
        oracles.iter().flat_map(|oracle| [format!("--without {oracle}"), format!("--oracles {oracle}")]);
    let others = ["--oracles none", "--strength cheap", "--strength off", "--budget 3", "--assume-nothing"];
    for options in settings.chain(others.map(String::from)) {
        let report = ranges(Toolchain::Gcc16, &options, "");
        for (name, needs, returns) in answers() {
            let found = &function(&report, name)["returns"];
            assert!(covers(found, &returns), "{name} with {options}: {found}");
            if options == format!("--without {needs}") || options == "--strength off" {
                assert_ne!(*found, returns, "{name} with {options}");
            }
        }
    }
}

#[test]
fn the_users_flags_withdraw_what_they_define() {
    for toolchain in EACH_HOST {
        let report = ranges(toolchain, "", "-fwrapv -fno-delete-null-pointer-checks");
        assert_eq!(function(&report, "sum_grows")["returns"], json!([["0", "1"]]));
        assert_eq!(function(&report, "after_load")["conditions"], json!([]));
    }
}

#[test]
fn text_annotates_the_source() {
    for toolchain in EACH_HOST {
        let sandbox = sandbox!();
        sandbox.write("a b.c", b"/* \xe9 */\r\nint f(int n, int *p) {\r\n  int low = n & 7;\r\n  if (low > 9) return *p;\r\n  switch (low) { case 8: return 1; }\r\n  return low;\r\n}\r\n");
        let printed =
            sandbox.primrose("ranges").arg(toolchain.cc()).words("-c").arg("a b.c").succeeds_silently();
        for part in [
            "a b.c:2: f returns [0,7]\n",
            "     3 | int low = n & 7;\n       |     low becomes [0,7]\n",
            "`low > 9` is always false\n",
            "`low == 8` is always false\n",
        ] {
            assert!(printed.contains(part), "no {part:?} in:\n{printed}");
        }
    }
}

#[test]
fn cxx_names_are_demangled_and_system_headers_left_out() {
    for toolchain in EACH_HOST {
        let sandbox = sandbox!();
        sandbox.write(
            "a.cc",
            "#include <utility>\nnamespace n { bool f(int a) { return std::move(a) * 0; } }\n",
        );
        let report = sandbox.primrose("ranges --json").arg(toolchain.cxx()).words("a.cc").json();
        assert_eq!(report["functions"].as_array().unwrap().len(), 1);
        assert_eq!(function(&report, "n::f(int)")["returns"], json!([["0", "0"]]));
        assert!(
            sandbox
                .primrose("ranges --function g")
                .arg(toolchain.cxx())
                .words("a.cc")
                .fails()
                .contains("no function is named `g`")
        );
    }
}

#[test]
fn an_ir_file_needs_no_compiler() {
    for toolchain in EACH_HOST {
        let sandbox = sandbox!();
        sandbox.write("all.ir", sandbox.primrose("ir").arg(toolchain.cc()).arg(case("oracles.c")).succeeds());
        assert_eq!(
            sandbox.primrose("ranges --json all.ir").env("PATH", "").json(),
            ranges(toolchain, "", "")
        );
        sandbox.write("bad.ir", "func @f() {\nb0:\n  ret %x\n}\n");
        assert!(sandbox.primrose("ranges bad.ir").fails().contains("bad.ir:3:8: `%x` is never defined"));
    }
}
