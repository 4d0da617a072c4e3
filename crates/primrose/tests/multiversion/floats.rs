//! Each clone computes its default version's bits.

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{Report, compiled, multiversion, plain};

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
    for toolchain in Toolchain::NATIVE_OF_BOTH {
        let (report, same_bits) =
            build_and_run(if toolchain.is_clang() { "--keep-all" } else { "" }, toolchain, "");
        assert!(same_bits, "{toolchain:?}");
        ["axpy", "asks_for_fma", "rotate", "two_products"].iter().for_each(|name| report.assert_keeps(name));
    }
}

#[test]
fn clones_that_could_reassociate_are_dropped() {
    for toolchain in Toolchain::NATIVE_OF_BOTH {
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
fn fast_math_holds_back_only_what_would_round_differently() {
    for (toolchain, level) in
        Toolchain::NATIVE_OF_BOTH.into_iter().flat_map(|toolchain| [(toolchain, "-O2"), (toolchain, "-O3")])
    {
        let sandbox = sandbox!();
        sandbox.write("unit.c", include_str!("programs/exact.c"));
        let flags = format!("{level} -ffast-math unit.c -lm");
        plain(&sandbox, toolchain.cc(), &flags).words("-o plain").succeeds();
        multiversion(&sandbox, "--keep-all", toolchain.cc(), &flags).succeeds_silently();
        let expected = sandbox.command(sandbox.path("plain")).succeeds();
        for ceiling in ["default", "x86-64-v3"] {
            let output =
                sandbox.command(sandbox.path("a.out")).env("PRIMROSE_MAX_TARGET", ceiling).succeeds();
            assert_eq!(output, expected, "{toolchain:?} {level} {ceiling}");
        }
        let report = Report::of(&sandbox, "a.out");
        let exact = ["fraction", "roundings", "clamp", "horner", "quotient", "root", "choice", "mixed (loop"];
        // Only GCC clones loop nests apart.
        let exact = exact.iter().filter(|name| !(toolchain.is_clang() && name.contains("(loop")));
        exact.for_each(|name| report.assert_keeps(name));
        let inexact = ["three_terms", "shared_divisor", "shared_factor", "mixed"];
        inexact.iter().for_each(|name| report.assert_prunes(name, "--relaxed-float"));
    }
}

#[test]
fn clones_fuse_as_a_fusing_baseline_does() {
    for toolchain in Toolchain::NATIVE_OF_BOTH {
        let (report, same_bits) = build_and_run("--keep-all", toolchain, "-mfma");
        assert!(same_bits, "{toolchain:?}");
        // Clang's front end has chosen what to fuse, unless `-ffp-contract=fast` leaves that to its back end.
        let flags = if toolchain.is_clang() { "-mfma -ffp-contract=fast" } else { "-mfma" };
        let (free, same_bits) = build_and_run("--keep-all", toolchain, flags);
        assert!(same_bits, "{toolchain:?}");
        free.assert_prunes("two_products", "fuse");
        assert_eq!(report.clones("axpy")[1]["verdict"], "keep", "{toolchain:?}");
    }
}

#[test]
fn relaxed_float_lifts_the_promise() {
    let (report, same_bits) = build_and_run("--relaxed-float", Toolchain::Gcc16, "-ffast-math");
    report.assert_keeps("dot");
    assert!(!same_bits);
}

#[test]
fn a_declared_clone_may_differ_as_far_as_the_flags_allow() {
    let source = "#define DECLARED __attribute__((target_clones(\"default\", \"TARGET\")))\n\
        #define DOT (const float *a, const float *b, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i] * b[i]; return s; }\n\
        #define LEAST (float *restrict a, const float *b, int n) { for (int i = 0; i < n; i++) a[i] = a[i] < b[i] ? a[i] : b[i]; }\n\
        DECLARED float declared_dot DOT float plain_dot DOT\n\
        DECLARED void declared_least LEAST void plain_least LEAST";
    for toolchain in Toolchain::ALL_OF_BOTH {
        let source = source.replace("TARGET", if toolchain.is_aarch64() { "sve" } else { "arch=x86-64-v3" });
        for flags in ["-O3 -ffast-math", "-O3 -fassociative-math -fno-signed-zeros -fno-trapping-math"] {
            let (_, report) = compiled(&source, "--keep-all", toolchain, flags);
            report.assert_keeps("declared_dot");
            report.assert_prunes("plain_dot", "reassociate");
        }
        let (_, report) = compiled(&source, "--keep-all", toolchain, "-O3 -ffinite-math-only");
        // Clang's cost model keeps this loop to NEON.
        for name in ["declared_least", "plain_least"] {
            match toolchain {
                Toolchain::ClangAarch64 => report.assert_prunes(name, "identical"),
                _ => report.assert_keeps(name),
            }
        }
    }
}

#[test]
fn only_a_call_that_the_vectoriser_made_is_a_vector_routine() {
    let source = "#include <emmintrin.h>\n\
        #define LOOP for (int i = 0; i < n; i++) a[i] = a[i] * a[i] + 3\n\
        __m128 blend(__m128);\n\
        __attribute__((simd(\"notinbranch\"), const)) float wave(float);\n\
        void intrinsic(__m128 *v, int *a, int n) { v[0] = _mm_sqrt_ps(_mm_max_ps(v[1], v[2])); LOOP; }\n\
        void own(__m128 *v, int *a, int n) { v[0] = blend(v[1]); LOOP; }\n\
        void gathered(float *restrict a, const float *b, const int *at, int n) { for (int i = 0; i < n; i++) a[i] = b[at[i]] + 1; }\n\
        void routine(float *a, int n) { for (int i = 0; i < n; i++) a[i] = wave(a[i]); }";
    for toolchain in Toolchain::NATIVE {
        let (_, report) = compiled(source, "--keep-all", toolchain, "-O3 -mtune=sapphirerapids");
        ["intrinsic", "own", "gathered"].iter().for_each(|name| report.assert_keeps(name));
        report.assert_prunes("routine", "vector maths routines");
        let (_, report) = compiled(source, "--keep-all", toolchain, "-Ofast");
        report.assert_prunes("intrinsic", "estimate or simplify");
        report.assert_keeps("intrinsic (loop");
    }
}
