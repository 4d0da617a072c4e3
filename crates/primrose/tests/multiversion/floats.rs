//! Each clone computes its default version's bits.

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{Report, multiversion};

/// The verdicts, and whether every version printed what the default ones did.
fn build_and_run(options: &str, toolchain: Toolchain, flags: &str) -> (Report, bool) {
    let sandbox = sandbox!();
    sandbox.write("floats.c", include_str!("programs/floats.c"));
    let options = format!("--targets x86-64-v3,x86-64-v4 {options}");
    multiversion(&sandbox, &options, toolchain.cc(), &format!("-O3 {flags} floats.c -lm"))
        .succeeds_silently();
    let run = |ceiling| sandbox.command(sandbox.path("a.out")).env("PRIMROSE_MAX_TARGET", ceiling).succeeds();
    (Report::of(&sandbox, "a.out"), run("x86-64-v3") == run("default") && run("x86-64-v4") == run("default"))
}

#[test]
fn clones_do_not_fuse_where_the_baseline_cannot() {
    for toolchain in Toolchain::NATIVE {
        let (report, same_bits) = build_and_run("", toolchain, "");
        assert!(same_bits, "{toolchain:?}");
        ["axpy", "asks_for_fma", "rotate", "two_products"].iter().for_each(|name| report.assert_keeps(name));
    }
}

#[test]
fn clones_that_could_reassociate_are_dropped() {
    for toolchain in Toolchain::NATIVE {
        let (report, same_bits) = build_and_run("", toolchain, "-ffast-math");
        assert!(same_bits, "{toolchain:?}");
        report.assert_keeps("axpy");
        ["dot", "divide", "wave"].iter().for_each(|name| report.assert_prunes(name, "--relaxed-float"));
        let (report, same_bits) = build_and_run("", toolchain, "-fopenmp-simd");
        assert!(same_bits, "{toolchain:?}");
        report.assert_prunes("simd_sum", "reassociate");
    }
}

#[test]
fn clones_fuse_as_a_fusing_baseline_does() {
    for toolchain in Toolchain::NATIVE {
        let (report, same_bits) = build_and_run("", toolchain, "-mfma");
        assert!(same_bits, "{toolchain:?}");
        report.assert_prunes("two_products", "fuse");
        assert_eq!(report.clones("axpy")[1]["verdict"], "keep", "{toolchain:?}");
    }
}

#[test]
fn relaxed_float_lifts_the_promise() {
    let (report, same_bits) = build_and_run("--relaxed-float", Toolchain::Gcc16, "-ffast-math");
    report.assert_keeps("dot");
    assert!(!same_bits);
}
