//! Which clones are made, what they may use, and that pruning is real.

use primrose_testkit::{Run, Sandbox, Toolchain};

use crate::{KERNELS, body, compiled, disassembly};

#[test]
fn a_pruned_clone_leaves_no_code_constant_or_stub() {
    let source = "double decay(double x) { return (x * 0.37 + 1.5) * 0.91; }\n\
                  void fill(long *a) { a[0] = 11; a[1] = 22; a[2] = 33; a[3] = 44; }";
    for toolchain in Toolchain::NATIVE {
        let (sandbox, report) = compiled(source, "", toolchain, "-O3 -g");
        for name in ["decay", "fill"] {
            report.assert_prunes(name, "");
            assert_ne!(report.clones(name)[0]["bytes"], 0, "{name} was not even generated");
        }
        sandbox.command(toolchain.cc()).words("-O3 -c unit.c -o plain.o").succeeds();
        let sizes = |object| sandbox.command("size").arg(object).succeeds().replace(object, "");
        assert_eq!(sizes("unit.o"), sizes("plain.o"), "{toolchain:?}");
    }
}

/// GCC writes the positions of one `asm` inside the region that the one before it opened.
#[test]
fn a_pruned_clone_with_inline_assembly_leaves_whole_debugging_information() {
    let source = "static inline int opaque(int x) { __asm__ volatile(\"\" : \"+r\"(x)); return x; }\n\
                  int twice(int a) { int b = opaque(a); int c = opaque(b); return opaque(c); }";
    for toolchain in Toolchain::ALL_OF_BOTH {
        compiled(source, "--keep-all", toolchain, "-O3 -g").1.assert_prunes("twice", "identical");
    }
}

#[test]
fn a_file_with_no_candidate_is_the_plain_object() {
    let source = "int puts(const char *);\nstruct node { struct node *next; };\n\
                  static __attribute__((noinline)) int length(struct node *n) { int l = 0; for (; n; n = n->next) l++; return l; }\n\
                  int report(struct node *n, int k) { return length(n) > k ? puts(\"long\") : k; }";
    for toolchain in Toolchain::NATIVE_OF_BOTH {
        for flags in ["-O0", "-O2 -g", "-O3"] {
            let (sandbox, report) = compiled(source, "", toolchain, flags);
            report.assert_prunes("report", "");
            assert_ne!(report.0["functions"][0]["versions"][0]["bytes"], 0);
            assert_same_allocated_sections(&sandbox, toolchain, flags);
        }
    }
}

#[track_caller]
fn assert_same_allocated_sections(sandbox: &Sandbox, toolchain: Toolchain, flags: &str) {
    sandbox.command(toolchain.cc()).words(&format!("{flags} -c unit.c -o plain.o")).succeeds();
    // Linking lays the allocated sections out and resolves their references, and a binary image holds only them.
    let [plain, ours] = ["plain.o", "unit.o"].map(|object| {
        let link = format!("-e 0 --defsym puts=0 --oformat binary -N {object} -o image");
        sandbox.command("ld").words(&link).succeeds();
        sandbox.read("image")
    });
    assert!(!plain.is_empty() && plain == ours, "{toolchain:?} {flags}");
}

#[test]
fn unsafe_functions_are_left_alone_with_a_reason() {
    for toolchain in Toolchain::NATIVE_OF_BOTH {
        let (_, report) = compiled(include_str!("programs/unsafe.c"), "", toolchain, "-O3 -w -Wno-psabi");
        report.assert_keeps("control");
        report.assert_keeps("numbered");
        report.assert_keeps("apart");
        for (name, reason) in [
            ("bare", "naked"),
            ("handler", "interrupt"),
            ("resolver", "resolver"),
            ("wide_argument", "vector arguments"),
            ("wide_call", "vector arguments"),
            ("labelled", "defines a label"),
            ("tabled", "directives"),
            ("threaded", "address of a label"),
            ("unique", "noclone"),
            ("once", "noclone, and has inline assembly"),
            ("targeted", "target of its own"),
            ("placed", "section"),
            ("patched", "patching"),
            ("rare", "hardly ever runs"),
            ("brief", "too short"),
            ("forwards", "__builtin_apply"),
        ] {
            // Clang has neither `noclone` nor `__builtin_apply`, and its front end has put wide arguments in memory.
            if !(toolchain.is_clang()
                && (reason.contains("noclone") || name == "forwards" || name.starts_with("wide")))
            {
                report.assert_prunes(name, if toolchain.is_clang() && name == "brief" { "" } else { reason });
            }
        }
    }
}

#[test]
fn a_streaming_function_has_no_stub() {
    let source = "int ordinary(int x) { return __builtin_ctz(x); }\n\
                  int streaming(int x) __arm_streaming { return __builtin_ctz(x); }\n\
                  int either(int x) __arm_streaming_compatible { return __builtin_ctz(x); }";
    for toolchain in [Toolchain::Aarch64, Toolchain::ClangAarch64] {
        let (_, report) = compiled(source, "--keep-all --targets cssc", toolchain, "-O2 -march=armv9-a+sme");
        report.assert_keeps("ordinary");
        report.assert_prunes("streaming", "streaming mode");
        report.assert_prunes("either", "streaming mode");
    }
}

#[test]
fn clones_keep_the_users_machine_flags() {
    for toolchain in Toolchain::NATIVE_OF_BOTH {
        let code = |flags: &str| {
            let (sandbox, report) = compiled(KERNELS, "", toolchain, &format!("-O3 {flags}"));
            (disassembly(&sandbox, "unit.o"), report)
        };
        assert!(code("").0.contains("%ymm"));
        let (without_avx, report) = code("-mno-avx");
        assert!(without_avx.contains("\tpmulld") && !without_avx.contains("\tv"), "{without_avx}");
        report.assert_keeps("scale");
        assert!(!code("-mgeneral-regs-only").0.contains("mm"));
        let narrow = code("-mprefer-vector-width=128").0;
        assert!(narrow.contains("\tvpmulld") && !narrow.contains("%ymm"));
        let (included, report) = code("-march=x86-64-v3");
        report.assert_prunes("scale", "baseline includes");
        assert!(!included.contains("arch_x86_64_v3"));
    }
    let source = "#include <wmmintrin.h>\n\
                  void seal(__m128i *a, int *b, int n) { *a = _mm_aesenc_si128(a[0], a[1]); for (int i = 0; i < n; i++) b[i] *= b[i]; }";
    let (sandbox, _) = compiled(source, "", Toolchain::Gcc12, "-O3 -maes");
    assert!(body(&disassembly(&sandbox, "unit.o"), "seal.arch_x86_64_v3").contains("vaesenc"));
}

#[test]
fn two_pairs_of_twins_leave_one_of_each() {
    let (_, report) = compiled(KERNELS, "--targets sse4.1,sse4.2,avx2,x86-64-v3", Toolchain::Gcc16, "-O3");
    let verdicts: Vec<_> = (report.clones("scale").iter())
        .map(|clone| (clone["verdict"].as_str().unwrap(), clone["same_as"].as_str()))
        .collect();
    assert_eq!(
        verdicts,
        [("keep", None), ("prune", Some("sse4.1")), ("keep", None), ("prune", Some("avx2"))]
    );
}

#[test]
fn clones_call_clones_only_where_nothing_can_come_between() {
    let source = "#define LOOP for (int i = 0; i < n; i++) a[i] = a[i] * a[i] + 1\n\
                  __attribute__((noinline)) void open_to_all(int *a, int n) { LOOP; }\n\
                  __attribute__((weak)) void replaceable(int *a, int n) { LOOP; a[0] = 1; }\n\
                  void caller(int *a, int n) { open_to_all(a, n); replaceable(a, n); LOOP; }";
    for toolchain in [Toolchain::Gcc12, Toolchain::Clang22] {
        for (flags, is_direct) in [("", true), ("-fPIC", false), ("-fPIC -fno-semantic-interposition", true)]
        {
            let (sandbox, _) = compiled(source, "", toolchain, &format!("-O3 {flags}"));
            let code = disassembly(&sandbox, "unit.o");
            let clone = body(&code, "caller.arch_x86_64_v3");
            assert_eq!(clone.contains("<open_to_all.arch_x86_64_v3>"), is_direct, "{flags}: {clone}");
            assert!(clone.contains("replaceable-0x4"), "{clone}");
        }
    }
}

/// A caller that kept values in the registers which the default version happens to leave alone would lose them.
#[test]
fn callers_assume_nothing_of_one_version() {
    let source = "static __attribute__((noinline, noclone, noipa)) double id(double x) { return x; }\n\
        static __attribute__((noinline)) void square(int *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i] * a[i]; }\n\
        int data[99], count = 99;\n\
        int main(void) { double a = id(1), b = id(2), c = id(3), d = id(4); a *= b; b *= c; c *= d; d *= a;\n\
          __asm__ volatile(\"\" : \"+x\"(a), \"+x\"(b), \"+x\"(c), \"+x\"(d)); square(data, count);\n\
          __asm__ volatile(\"\" : \"+x\"(a), \"+x\"(b), \"+x\"(c), \"+x\"(d)); return a + b + c + d != 28; }";
    let (sandbox, report) = compiled(source, "", Toolchain::Gcc12, "-O3");
    report.assert_keeps("square");
    let code = disassembly(&sandbox, "unit.o");
    assert!(body(&code, "main").matches("movsd  %xmm").count() >= 4, "{code}");
    sandbox.command("gcc").arg("unit.o").succeeds();
    sandbox.command(sandbox.path("a.out")).succeeds();
}

#[test]
fn callers_assume_nothing_of_what_one_version_reads() {
    for flags in ["-O3", "-O3 -Wsuggest-attribute=malloc"] {
        let (sandbox, report) =
            compiled(include_str!("programs/unread.c"), "--keep-all", Toolchain::Gcc12, flags);
        report.assert_keeps("check");
        let stores_rows = |object| body(&disassembly(&sandbox, object), "main").contains("0x10e1");
        sandbox.command("gcc").words("-O3 -c unit.c -o plain.o").succeeds();
        assert!(!stores_rows("plain.o") && stores_rows("unit.o"), "{flags}");
        sandbox.command("gcc").arg("unit.o").succeeds();
        sandbox.command(sandbox.path("a.out")).succeeds();
    }
}

#[test]
fn a_low_optimisation_level_is_named() {
    for (options, flags, hint) in [
        ("--keep-level", "-O2", "--keep-level holds the clones"),
        ("", "-O2 -fno-tree-vectorize", "turn vectorising off"),
        ("", "-O2 -fvect-cost-model=very-cheap", "turn vectorising off"),
        ("", "-O0", "-O0"),
        ("", "-Os", "-Os"),
    ] {
        let (sandbox, report) = compiled(KERNELS, options, Toolchain::Gcc12, flags);
        report.assert_prunes("scale", "");
        assert!(sandbox.primrose("clones unit.o").succeeds().contains(hint), "{flags}");
    }
}

#[test]
fn new_scalar_instructions_earn_a_clone() {
    let source = "int ones(const unsigned long *a, int n) { int s = 0; while (n--) s += __builtin_popcountl(*a++); return s; }\n\
                  int sum(int a, int b, int c) { return (a + b) * c - (a >> 3); }";
    for toolchain in Toolchain::NATIVE_OF_BOTH {
        let (_, report) = compiled(source, "", toolchain, "-O2");
        report.assert_keeps("ones");
        report.assert_prunes("sum", "");
    }
}
