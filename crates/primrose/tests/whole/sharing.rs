//! What is equivalent is in the file once, and the report says why the rest is not.

use primrose_testkit::Run;

use crate::{HOSTS, programs, whole};

const SOURCE: &str = r#"#include "width.h"
static const int varying[] = {WIDTH, 2, 3}, fixed[] = {1, 2, 3};
APART static int same(int n) { return n * 3; }
APART static int differs(int n) { return n * WIDTH; }
int encoded(float *p) { return p[0] < p[1]; }
int calls_same(int n) { return same(n) + 1; }
int calls_differing(int n) { return differs(n) + 1; }
int reads_same(int n) { return fixed[n]; }
int reads_differing(int n) { return varying[n]; }
void *points_to_differing(void) { return differs; }
const char *same_text(void) { return "text"; }
const char *other_text(void) { return WIDTH > 16 ? "wide" : "narrow"; }
"#;

#[test]
fn only_what_differs_has_a_version() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write("unit.c", SOURCE);
        for level in ["-O0", "-O2"] {
            whole(&sandbox, "", cc, &format!("{level} -c unit.c")).succeeds_silently();
            let versions =
                sandbox.shell("nm unit.o | sed -n 's/.* [tT] \\(.*\\).arch_x86_64_v3$/\\1/p'").succeeds();
            assert_eq!(versions, "calls_differing\ndiffers\nother_text\nreads_differing\n", "{level}");
        }
        let report = sandbox.primrose("clones unit.o").succeeds();
        for part in [
            "it goes with differs, which differs",
            "it goes with varying, which differs",
            "equivalent to default",
            "10 functions, 4 with a clone",
        ] {
            assert!(report.contains(part), "{report}");
        }
    }
}

#[test]
fn a_target_shares_with_the_best_one_below_it() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write("unit.c", "int f(void) {\n#ifdef __AVX2__\nreturn 2;\n#endif\nreturn 1; }");
        whole(&sandbox, "--targets x86-64-v2,x86-64-v3,x86-64-v4", cc, "-O2 -c unit.c").succeeds_silently();
        let report = sandbox.primrose("clones --json unit.o").json();
        let twins = report["functions"][0]["versions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|version| version["same_as"].as_str());
        assert_eq!(twins.collect::<Vec<_>>(), [None, Some("default"), None, Some("x86-64-v3")]);
    }
}

#[test]
fn the_report_of_a_program_has_each_version_once() {
    for (_, cxx) in HOSTS {
        let sandbox = programs();
        whole(&sandbox, "", cxx, "-O2 library.cc program.cc -pthread -o program").succeeds_silently();
        let script = "nm program | grep ' [tT] .*arch_x86_64_v3$' | cut -d' ' -f1 | sort -u | wc -l";
        let versions: u64 = sandbox.shell(script).succeeds().trim().parse().unwrap();
        let report = sandbox.primrose("clones --json program").json();
        assert_eq!(
            (&report["totals"]["kept"], &report["totals"]["redundant"]),
            (&versions.into(), &0.into()),
            "{report:#}"
        );
        sandbox.primrose("clones --require squared program").succeeds();
    }
}

#[test]
fn without_the_option_the_report_names_it_where_it_would_help() {
    let sandbox = programs();
    let body = "int f(int n) { return n; }";
    for (source, flags, sign) in [
        ("#include \"width.h\"", "", Some("unit.c tests __AVX2__")),
        ("#if __FMA__\n#endif", "", Some("unit.c tests __FMA__")),
        ("#include <immintrin.h>\n__m128i zero;", "", Some("unit.c uses intrinsics")),
        ("#include <immintrin.h>\n// __AVX2__", "", None),
        ("#include \"width.h\"", "-march=x86-64-v3", None),
    ] {
        sandbox.write("unit.c", format!("{source}\n{body}"));
        sandbox.primrose(&format!("multiversion gcc -O2 {flags} -c unit.c")).succeeds_silently();
        let report = sandbox.primrose("clones unit.o").succeeds();
        assert!(
            report.contains("--whole") == sign.is_some() && report.contains(sign.unwrap_or("")),
            "{report}"
        );
    }
}
