//! Loops that a clone compiles otherwise than a whole build for its CPU would, and clones that stop early.

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{Report, body, compiled, disassembly, multiversion};

const LOOPS: &str = include_str!("programs/loops.c");

fn clone_of(name: &str, toolchain: Toolchain) -> String {
    let (sandbox, _) = compiled(LOOPS, "--keep-all", toolchain, "-O3");
    body(&disassembly(&sandbox, "unit.o"), &format!("{name}.arch_x86_64_v3")).to_owned()
}

fn whole_build_of(name: &str, toolchain: Toolchain) -> String {
    let sandbox = sandbox!();
    sandbox.write("unit.c", LOOPS);
    sandbox.command(toolchain.cc()).words("-O3 -march=x86-64-v3 -ffp-contract=off -c unit.c").succeeds();
    body(&disassembly(&sandbox, "unit.o"), name).to_owned()
}

#[test]
fn steered_clones_compute_the_plain_bits() {
    for toolchain in Toolchain::NATIVE {
        let sandbox = sandbox!();
        sandbox.write("unit.c", LOOPS);
        sandbox.command(toolchain.cc()).words("-O3 unit.c -o plain").succeeds();
        let options = "--keep-all --targets x86-64-v2,x86-64-v3";
        multiversion(&sandbox, options, toolchain.cc(), "-O3 -g unit.c -o ours").succeeds_silently();
        Report::of(&sandbox, "ours").assert_keeps("row_sums");
        let expected = sandbox.command(sandbox.path("plain")).succeeds();
        for ceiling in ["default", "x86-64-v2", "x86-64-v3"] {
            let output = sandbox.command(sandbox.path("ours")).env("PRIMROSE_MAX_TARGET", ceiling).succeeds();
            assert_eq!(output, expected, "{toolchain:?} {ceiling}");
        }
    }
}

#[test]
fn a_row_of_sums_is_added_in_whole_vectors() {
    for toolchain in Toolchain::NATIVE {
        let clone = clone_of("row_sums", toolchain);
        assert_eq!(
            clone.lines().filter(|line| line.contains("vaddpd") && line.contains("ymm")).count(),
            4,
            "{clone}"
        );
        assert!(!clone.contains("vaddsd"), "{clone}");
    }
    let (_, report) = compiled(LOOPS, "", Toolchain::Gcc16, "-O3");
    report.assert_keeps("row_sums");
}

/// The copy taken for the row's sake is never used, and must leave no trace.
#[test]
fn an_early_copy_may_go_unused() {
    for toolchain in Toolchain::NATIVE {
        let (sandbox, report) = compiled(LOOPS, "", toolchain, "-O3 -g -march=x86-64-v3");
        report.assert_prunes("row_sums", "baseline includes");
        assert!(!disassembly(&sandbox, "unit.o").contains("clone"));
    }
}

#[test]
fn a_sum_in_order_stays_scalar() {
    for toolchain in Toolchain::NATIVE {
        assert!(whole_build_of("scale_and_sum", toolchain).matches("vaddss").count() > 4);
        let clone = clone_of("scale_and_sum", toolchain);
        assert!(clone.contains("%ymm") && clone.matches("vaddss").count() == 1, "{clone}");
    }
}

#[test]
fn a_search_is_vectorised_only_as_a_main_job() {
    assert!(whole_build_of("gaps", Toolchain::Gcc16).contains("vptest"));
    assert!(!clone_of("gaps", Toolchain::Gcc16).contains("vptest"));
    assert!(clone_of("find", Toolchain::Gcc16).contains("vptest"));
}

#[test]
fn only_loops_that_stay_scalar_are_unrolled() {
    // GCC 16 does not unroll this filter's remainder in any case.
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc15] {
        let products = |code: String| code.matches("\timul").count();
        assert!(products(whole_build_of("filter", toolchain)) > 5);
        assert!(products(clone_of("filter", toolchain)) <= 5, "{toolchain:?}");
        assert_eq!(products(clone_of("lattice", toolchain)), products(whole_build_of("lattice", toolchain)));
    }
}

#[test]
fn a_large_function_with_one_small_loop_is_never_compiled_twice() {
    let calls: String = (0..300).map(|step| format!("if (work({step}, a[{step} % n])) return;\n")).collect();
    let kernel = "for (int i = 0; i < n; i++) a[i] *= a[i];";
    let source = format!(
        "int work(int, int);\nvoid small(int *a, int n) {{ {kernel} }}\nvoid large(int *a, int n) {{ {kernel} {calls} }}"
    );
    let (_, report) = compiled(&source, "", Toolchain::Gcc12, "-O3");
    report.assert_keeps("small");
    report.assert_prunes("large", "little of it gains");
    report.assert_keeps("large (loop at line 3)");
    assert_eq!(report.clones("large")[0]["bytes"], 0);
}

/// Eight rows of eight bytes fill no wider vector, but the baseline has no instruction to rearrange bytes.
#[test]
fn byte_shuffles_earn_a_clone_without_wider_vectors() {
    let sums: String = (0..8)
        .map(|k| format!("to[8 * i + {k}] = a[{}] - b[{k}] + a[{}] - b[{}];", k ^ 4, k ^ 1, k ^ 2))
        .collect();
    let source = format!(
        "void mix(short *restrict to, const unsigned char *a, const unsigned char *b, int stride) {{
           for (int i = 0; i < 8; i++, a += stride, b += stride) {{ {sums} }}
         }}"
    );
    let (sandbox, report) = compiled(&source, "", Toolchain::Gcc16, "-O3 -mprefer-vector-width=128");
    report.assert_keeps("mix");
    assert!(disassembly(&sandbox, "unit.o").contains("vpshufb"));
}
