//! A clone assumes only what its default may.

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{KERNELS, Report, body, compiled, disassembly, multiversion, plain};

const LOOP: &str = "for (int i = 0; i < n; i++) a[i] = a[i] * a[i] + 3;";

/// Builds a program with every clone, which must then print what the plain build does.
#[track_caller]
fn run_as_plain(source: &str, toolchain: Toolchain, targets: &str, flags: &str) -> Report {
    let sandbox = sandbox!();
    sandbox.write("unit.c", source);
    let system_calls = toolchain.system_calls();
    let flags = format!("-O3 -fwrapv -fno-strict-aliasing -ffp-contract=off {flags} {system_calls} unit.c");
    let run = || toolchain.program(sandbox.path("a.out")).succeeds();
    plain(&sandbox, toolchain.cc(), &flags).succeeds();
    let expected = run();
    multiversion(&sandbox, &format!("--keep-all --targets {targets}"), toolchain.cc(), &flags)
        .succeeds_silently();
    assert_eq!(run(), expected, "{toolchain:?} {targets} {flags}");
    Report::of(&sandbox, "a.out")
}

#[test]
fn clones_need_no_more_alignment() {
    let source = include_str!("programs/aligned.c");
    for toolchain in Toolchain::NATIVE_OF_BOTH {
        for target in ["x86-64-v2", "x86-64-v3"] {
            let report = run_as_plain(source, toolchain, target, "");
            ["members", "external", "claimed", "cast", "framed"]
                .iter()
                .for_each(|name| report.assert_keeps(name));
        }
        // Few machines could run this one.
        let (sandbox, _) = compiled(source, "--keep-all --targets x86-64-v4", toolchain, "-O3");
        let code = disassembly(&sandbox, "unit.o");
        let clone = body(&code, "pointers.arch_x86_64_v4");
        let is_aligned_access = |line: &str| line.contains("\tvmovap") && line.contains('(');
        assert!(clone.contains("%zmm") && !clone.lines().any(is_aligned_access), "{clone}");
    }
    run_as_plain(source, Toolchain::Aarch64, "sve", "").assert_keeps("cast");
}

#[test]
fn moves_are_unaligned_in_intel_syntax_too() {
    let source = "typedef int Lanes __attribute__((vector_size(32)));\n\
        __attribute__((noipa)) void square(Lanes *a, int n) { for (int i = 0; i < n; i++) a[i] *= a[i]; }\n\
        int main(void) { static _Alignas(32) char arena[999]; square((Lanes *)(arena + 16), 9); }";
    for toolchain in [Toolchain::Gcc12, Toolchain::Clang19, Toolchain::Clang22] {
        run_as_plain(source, toolchain, "x86-64-v3", "-masm=intel").assert_keeps("square");
    }
}

#[test]
fn clones_keep_nothing_in_registers_that_assembly_cannot_declare() {
    for toolchain in Toolchain::ALL_OF_BOTH {
        let target = if toolchain.is_aarch64() { "sve" } else { "x86-64-v3" };
        let report = run_as_plain(include_str!("programs/assembly.c"), toolchain, target, "");
        for name in ["basic", "calls", "pushes", "encoded", "pinned", "contained", "inlined"] {
            report.assert_keeps(name);
        }
        report.assert_prunes("operands", "has vector operands");
        report.assert_prunes("undeclared", "not told of");
    }
}

#[test]
fn assembly_costs_a_clone_registers_only_if_it_reaches_other_code() {
    // More values are live across the statement than sixteen registers hold.
    let terms: Vec<_> = (0..20).map(|term| format!("b[i + {term}] * k[{term}]")).collect();
    let clone = |statement: &str| {
        let source = format!(
            "void filter(int *restrict a, const int *b, const int *restrict k) {{\n\
               for (int round = 0; round < 999; round++) {{\n\
                 for (int i = 0; i < 1024; i++) a[i] += {};\n\
                 __asm__ volatile(\"{statement}\" :); }} }}",
            terms.join(" + ")
        );
        let (sandbox, _) = compiled(&source, "--keep-all --targets x86-64-v4", Toolchain::Gcc12, "-O3");
        body(&disassembly(&sandbox, "unit.o"), "filter.arch_x86_64_v4").matches("(%rsp)").count()
    };
    let [empty, contained, escaping] = ["", "pause", "syscall"].map(clone);
    assert!(empty < contained && contained < escaping, "{empty} {contained} {escaping}");
}

#[test]
fn operands_stay_out_of_registers_that_old_instructions_cannot_name() {
    let operands: Vec<_> = (0..14).map(|index| format!("\"+v\"(f[{index}])")).collect();
    let source = format!(
        "void mix(int *a, int n, float *restrict f) {{ {LOOP}\n\
           for (int i = 0; i < n; i++) {{ __asm__(\"addss %0, %13\" : {0}); f[20] *= f[21] + f[22] * f[23];\n\
             __asm__(\"addss %0, %13\" : {1}); }} }}",
        operands.join(","),
        operands.join(",").replace("f[", "f[30 + ")
    );
    compiled(&source, "--keep-all --targets x86-64-v4", Toolchain::Gcc12, "-O3").1.assert_keeps("mix");
}

#[test]
fn an_assembler_macro_could_do_anything() {
    let source = format!(
        "__asm__(\".macro relax; vzeroupper; .endm\");\n\
         void spin(int *a, int n) {{ {LOOP} __asm__(\"relax\"); }}\n\
         void fenced(int *a, int n) {{ {LOOP} __asm__(\"\" ::: \"memory\"); }}"
    );
    for toolchain in [Toolchain::Gcc12, Toolchain::Clang22] {
        let (_, report) = compiled(&source, "", toolchain, "-O3");
        report.assert_prunes("spin", "macro");
        report.assert_keeps("fenced");
    }
}

#[test]
fn clones_leave_the_users_general_registers_alone() {
    let spilling = format!(
        "void use(void *);\n\
         void frame(int *a, int n) {{ int copy[64]; for (int i = 0; i < 64; i++) copy[i] = a[i] * n; use(copy); {LOOP} STATEMENT; }}"
    );
    let all = "\"rax\",\"rbx\",\"rcx\",\"rdx\",\"rsi\",\"rdi\",\"r8\",\"r9\",\"r10\",\"r11\",\"r12\",\"r13\",\"r14\",\"r15\"";
    for toolchain in Toolchain::NATIVE {
        for (before, statement, flags) in [
            ("", "__asm__(\"\" ::: \"rbp\")".to_owned(), ""),
            ("", format!("__asm__ volatile(\"\" :: \"r\"(n) : {all})"), ""),
            ("register void *state __asm__(\"r13\");", String::new(), ""),
            ("", String::new(), "-ffixed-rbp"),
        ] {
            let source = format!("{before}\n{}", spilling.replace("STATEMENT", &statement));
            let (_, report) = compiled(&source, "--targets avx2,sse4.1", toolchain, &format!("-O3 {flags}"));
            report.assert_prunes("frame", "aligning the stack");
            assert_eq!(report.clones("frame")[1]["verdict"], "keep", "{source}");
        }
        let (sandbox, _) = compiled(KERNELS, "", toolchain, "-O3 -ffixed-xmm0 -ffixed-rax");
        let code = disassembly(&sandbox, "unit.o");
        let clone = body(&code, "scale.arch_x86_64_v3");
        assert!(
            !clone.lines().any(|line| !line.contains("nop") && (line.contains("mm0") || line.contains("ax"))),
            "{clone}"
        );
    }
}

#[test]
fn sve_clones_run_at_every_vector_length() {
    let source = format!("void square(long *a, int n) {{ {LOOP} }}");
    for toolchain in [Toolchain::Aarch64, Toolchain::ClangAarch64] {
        let report = |flags| compiled(&source, "--keep-all", toolchain, &format!("-O3 {flags}")).1;
        report("-msve-vector-bits=256").assert_prunes("square", "one vector length");
        report("-msve-vector-bits=256 -msve-vector-bits=scalable").assert_keeps("square");
        report("-march=armv9-a+nosve").assert_prunes("square", "flags leave nothing");
    }
}

#[test]
fn wide_arguments_stop_only_the_clones_that_would_pass_them_otherwise() {
    let source = format!(
        "typedef float Wide __attribute__((vector_size(32)));\n\
         float first(Wide lanes, long *a, int n) {{ {LOOP} return lanes[0]; }}"
    );
    let report = |options, toolchain, flags| {
        compiled(&source, &format!("--keep-all {options}"), toolchain, &format!("-O3 -Wno-psabi {flags}")).1
    };
    report("", Toolchain::Gcc12, "").assert_prunes("first", "vector arguments");
    report("--targets x86-64-v4", Toolchain::Gcc12, "-mavx").assert_keeps("first");
    report("", Toolchain::Aarch64, "").assert_keeps("first");
}

/// The first call comes before any constructor, so the stub calls the detector, and stores its return address.
#[test]
fn dispatch_signs_the_return_addresses_that_it_stores() {
    let source = format!(
        "__attribute__((noipa)) void square(long *a, int n) {{ {LOOP} }}\n\
         __attribute__((noipa)) void nested(long *a, int n) {{ square(a, n); {LOOP} }}\n\
         long data[9];\n\
         static void early(void) {{ FIRST(data, 9); }}\n\
         __attribute__((section(\".preinit_array\"), used)) static void (*entry)(void) = early;\n\
         int main(void) {{ return data[8] == 0; }}"
    );
    for toolchain in [Toolchain::Aarch64, Toolchain::ClangAarch64] {
        for (protection, first) in
            [("standard", "square"), ("pac-ret+b-key", "nested"), ("pac-ret+leaf", "square")]
        {
            let flags = format!("-O3 -mbranch-protection={protection} -DFIRST={first}");
            let (sandbox, report) = compiled(&source, "--keep-all", toolchain, &flags);
            report.assert_keeps(first);
            let code = sandbox.command(toolchain.tool("objdump")).words("-d unit.o").succeeds();
            let mut is_signed = false;
            for line in code.lines() {
                is_signed =
                    line.contains("\tpaci") || is_signed && !line.ends_with(">:") && !line.contains("\taut");
                let stores_it = line.contains("\tst") && line.contains("x30, [sp");
                assert!(is_signed || !stores_it, "{line} in {code}");
            }
            sandbox.command(toolchain.cc()).arg("unit.o").succeeds_silently();
            toolchain.program(sandbox.path("a.out")).succeeds();
        }
    }
}

#[test]
fn dispatch_works_in_every_code_model() {
    for (toolchain, flags) in [
        (Toolchain::Gcc12, "-mcmodel=large -fcf-protection"),
        (Toolchain::Gcc16, "-mcmodel=medium -mlarge-data-threshold=0"),
        (Toolchain::Aarch64, "-mcmodel=large -fno-pic -no-pie"),
        (Toolchain::Aarch64, "-mcmodel=tiny"),
        (Toolchain::Clang19, "-mcmodel=large -fcf-protection"),
        (Toolchain::ClangAarch64, "-mcmodel=large -fno-pic -no-pie"),
    ] {
        let source = format!(
            "__attribute__((noipa)) void square(long *a, int n) {{ {LOOP} }}\n\
             long data[99] = {{[98] = 2}}; {}\n\
             int main(void) {{ square(data, 99); return data[98] != 7; }}",
            if flags.contains("tiny") { "" } else { "char far[5ul << 30];" }
        );
        let target = if toolchain.is_aarch64() { "sve" } else { "x86-64-v3" };
        run_as_plain(&source, toolchain, target, flags).assert_keeps("square");
    }
}
