//! What only Clang and LLVM could get wrong.

use primrose_testkit::{Run, Toolchain, sandbox, text};

use crate::{KERNELS, Report, body, compiled, disassembly, multiversion, plain};

const LOOP: &str = "for (int i = 0; i < n; i++) a[i] = a[i] * a[i] + 3;";

#[test]
fn assembly_and_bitcode_keep_their_dispatch() {
    for toolchain in Toolchain::CLANG {
        let sandbox = sandbox!();
        sandbox.write("unit.c", KERNELS);
        for (flags, output) in
            [("-S -g", "unit.s"), ("-c -emit-llvm", "unit.bc"), ("-S -emit-llvm", "unit.ll")]
        {
            multiversion(&sandbox, "--keep-all", toolchain.cc(), &format!("-O2 {flags} unit.c"))
                .succeeds_silently();
            sandbox.command(toolchain.cc()).arg("-O2").arg(output).succeeds_silently();
            Report::of(&sandbox, "a.out").assert_keeps("scale");
            let run = toolchain.program(sandbox.path("a.out")).env("PRIMROSE_SHOW_TARGET", "1").outcome();
            assert!(
                run.status.success() && text(&run.stderr).contains("running the versions"),
                "{toolchain:?} {flags}"
            );
        }
    }
}

#[test]
fn only_a_file_with_clones_leaves_link_time_optimisation() {
    let sandbox = sandbox!();
    sandbox.write("kernels.c", KERNELS).write("small.c", "int one(void) { return 1; }");
    let compiler = Toolchain::Clang22.cc();
    for mode in ["-flto", "-flto=thin"] {
        multiversion(&sandbox, "", &compiler, &format!("-O2 {mode} -c kernels.c small.c"))
            .succeeds_silently();
        assert!(
            sandbox.read("kernels.o").starts_with(b"\x7fELF") && sandbox.read("small.o").starts_with(b"BC")
        );
        sandbox
            .command(&compiler)
            .words(&format!("{mode} -fuse-ld=lld kernels.o small.o"))
            .succeeds_silently();
        Report::of(&sandbox, "a.out").assert_keeps("scale");
    }
    for (flags, cure) in
        [("-flto -fwhole-program-vtables", "-fwhole-program-vtables"), ("-save-temps", "-save-temps")]
    {
        let build = multiversion(&sandbox, "", &compiler, &format!("-O2 {flags} -c kernels.c")).outcome();
        let messages = text(&build.stderr);
        assert!(
            build.status.success() && messages.contains("has no clones") && messages.contains(cure),
            "{messages}"
        );
    }
}

#[test]
fn diagnostics_are_the_plain_compilers() {
    let sandbox = sandbox!();
    let source = format!(
        "void use(int *), old(void) __attribute__((warning(\"old\")));\n\
         void big(int *a, int n) {{ int unused, frame[999]; use(frame); {LOOP} old(); }}"
    );
    sandbox.write("unit.c", source);
    for toolchain in Toolchain::NATIVE_CLANG {
        for flags in ["-Wall -Wframe-larger-than=99", "-Rpass=loop-vectorize -w", "-Wall -Werror"] {
            let flags = format!("-O2 {flags} -c unit.c");
            let expected = plain(&sandbox, toolchain.cc(), &flags).outcome();
            let ours = multiversion(&sandbox, "--keep-all", toolchain.cc(), &flags).outcome();
            assert!(!expected.stderr.is_empty());
            assert_eq!((text(&ours.stderr), ours.status), (text(&expected.stderr), expected.status));
        }
    }
}

#[test]
fn clones_share_the_units_debugging_information() {
    for toolchain in Toolchain::NATIVE_CLANG {
        let (sandbox, report) = compiled(KERNELS, "", toolchain, "-O2 -g");
        report.assert_keeps("scale");
        let entries = sandbox.command("readelf").words("--debug-dump=info unit.o").succeeds();
        assert_eq!(entries.matches("(DW_TAG_compile_unit)").count(), 1);
    }
}

#[test]
fn a_clone_of_a_library_function_does_not_call_it() {
    let source = "void *memset(void *to, int byte, unsigned long n) {\n\
                    for (unsigned long i = 0; i < n; i++) ((char *)to)[i] = byte; return to; }";
    let (sandbox, report) = compiled(source, "--keep-all", Toolchain::Clang22, "-O2");
    report.assert_keeps("memset");
    let code = disassembly(&sandbox, "unit.o");
    assert!(!body(&code, "memset.arch_x86_64_v3").contains("R_X86_64_PLT32"), "{code}");
}

/// Unrolled, the default's `llvm.fmuladd` has constant operands, which LLVM folds with one rounding.
#[test]
fn a_sum_that_the_default_may_fold_stops_the_clone() {
    let source = "void ramp(double *a) { for (int i = 0; i < 96; i++) a[i] = i * 0.1 + 0.7; }\n\
                  void scale(double *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i] * 0.1 + 0.7; }";
    for toolchain in Toolchain::NATIVE_CLANG {
        let (_, report) = compiled(source, "--keep-all", toolchain, "-O2");
        report.assert_prunes("ramp", "fuse");
        report.assert_keeps("scale");
    }
}

#[test]
fn a_pragma_that_asks_for_vectors_lets_a_sum_be_regrouped() {
    let source = "float sum(const float *a, int n) { float s = 0;\n\
                  #pragma clang loop vectorize(enable)\nfor (int i = 0; i < n; i++) s += a[i]; return s; }";
    compiled(source, "--keep-all", Toolchain::Clang19, "-O2").1.assert_prunes("sum", "reassociate");
}

#[test]
fn conventions_and_instrumentation_that_a_copy_would_break_are_named() {
    let source = format!(
        "__attribute__((preserve_all)) void keeper(void);\n\
         void calls(int *a, int n) {{ {LOOP} keeper(); }} void usual(int *a, int n) {{ {LOOP} }}\n\
         typedef float Wide __attribute__((vector_size(32))); Wide wide(int *a, int n) {{ {LOOP} return *(Wide *)a; }}"
    );
    let report = |flags| compiled(&source, "", Toolchain::Clang22, &format!("-Wno-psabi {flags}")).1;
    report("-O2").assert_prunes("calls", "calling convention");
    report("-O2").assert_prunes("wide", "vector arguments");
    report("-O2").assert_keeps("usual");
    report("-O2 -fsanitize-coverage=inline-8bit-counters").assert_prunes("usual", "instrumentation");
}

/// An in-order vector sum multiplies and adds apart, where the scalar loop fuses.
#[test]
fn a_fused_sum_is_not_vectorised_in_order() {
    let source = "float dot(const float *a, const float *b, int n) { float s = 0;\n\
                    for (int i = 0; i < n; i++) s += (a[i] * a[i] / b[i]) * (b[i] < 2 ? b[i] : 2); return s; }";
    compiled(source, "--keep-all", Toolchain::ClangAarch64, "-O2").1.assert_prunes("dot", "fuse");
}
