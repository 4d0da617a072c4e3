//! The loops of a large function are cloned without the rest of it.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};

use crate::{Report, body, compiled, disassembly, multiversion};

const LARGE: &str = include_str!("programs/large.c");
const KERNELS: [&str; 7] =
    ["simple", "results", "in_frame", "overlapping", "exits", "in_cold_loop", "partly_set"];

/// Builds a program plain and multiversioned, and compares their warnings and what they print.
fn build_and_compare(source: &str, toolchain: Toolchain, options: &str, flags: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("unit.c", source);
    let flags = format!("{flags} -Wall -Wextra -fchecking unit.c");
    let plain = sandbox.command(toolchain.cc()).words(&flags).words("-o plain").outcome();
    assert_eq!(
        multiversion(&sandbox, options, toolchain.cc(), &flags).outcome(),
        plain,
        "{toolchain:?} {flags}"
    );
    let expected = toolchain.program(sandbox.path("plain")).succeeds();
    let ceilings: &[_] =
        if toolchain == Toolchain::Aarch64 { &["", "default"] } else { &["", "x86-64-v2", "default"] };
    for ceiling in ceilings {
        let output = toolchain.program(sandbox.path("a.out")).env("PRIMROSE_MAX_TARGET", ceiling).succeeds();
        assert_eq!(output, expected, "{toolchain:?} {flags} {ceiling}");
    }
    sandbox
}

#[test]
fn a_hot_loop_costs_its_own_bytes() {
    for toolchain in Toolchain::NATIVE {
        for flags in ["-O2 -g", "-O3"] {
            let sandbox = build_and_compare(LARGE, toolchain, "", flags);
            let report = Report::of(&sandbox, "a.out");
            for name in KERNELS {
                report.assert_prunes(name, "cloned and judged apart");
                report.assert_keeps(&format!("{name} (loop at line"));
            }
            let bytes = report.clones("simple (loop at line 13)")[0]["bytes"].as_u64().unwrap();
            assert!(bytes < 500, "{toolchain:?} {flags}: {bytes}");
            let code = disassembly(&sandbox, "a.out");
            assert!(body(&code, "simple.loop.0.arch_x86_64_v3").contains("%ymm"));
            assert!(!body(&code, "simple").contains("%ymm") && !code.contains("<simple.loop.0>:"));
        }
    }
}

#[test]
fn guards_suit_every_kind_of_code() {
    for (toolchain, options, flags) in [
        (
            Toolchain::Gcc12,
            "--targets x86-64-v2,x86-64-v3,x86-64-v4",
            "-O2 -masm=intel -fstack-protector-all",
        ),
        (Toolchain::Gcc12, "--targets sse4.1,sse4.2,avx2", "-O2 -g -fPIC -mcmodel=large"),
        (Toolchain::Gcc12, "", "-O2 -g -flto -fno-pie -no-pie"),
        (Toolchain::Gcc16, "--outline-all", "-O2 -g -fexceptions -fcompare-debug"),
        (Toolchain::Aarch64, "--outline-all", "-O2 -g -mbranch-protection=standard"),
        (Toolchain::Aarch64, "--outline-all --targets sve,sve2", "-O3 -static -fno-pie -mcmodel=large"),
    ] {
        let sandbox = build_and_compare(LARGE, toolchain, options, flags);
        let verdicts = sandbox.primrose("clones a.out").succeeds();
        assert!(verdicts.contains("NOPRUNE: simple (loop"), "{flags}: {verdicts}");
    }
}

#[test]
fn a_function_that_must_exist_once_has_its_loops_cloned() {
    for (toolchain, options, flags) in [
        (Toolchain::Gcc12, "", "-O2 -g"),
        (Toolchain::Gcc16, "--keep-all", "-O3 -fPIC"),
        (Toolchain::Aarch64, "--outline-all", "-O2"),
    ] {
        let sandbox = build_and_compare(include_str!("programs/uncopyable.c"), toolchain, options, flags);
        let report = Report::of(&sandbox, "a.out");
        for (name, reason) in
            [("threaded", "address of a label"), ("labelled", "defines a label"), ("unique", "noclone")]
        {
            report.assert_prunes(name, reason);
            report.assert_keeps(&format!("{name} (loop"));
        }
        assert!(!report.0.to_string().contains("label_last (loop"), "{toolchain:?}");
    }
}

#[test]
fn nothing_is_outlined_without_the_loop_optimiser() {
    for level in ["-O0", "-Og"] {
        let sandbox =
            build_and_compare(include_str!("programs/uncopyable.c"), Toolchain::Gcc16, "--clone *", level);
        assert!(!disassembly(&sandbox, "a.out").contains(".loop."), "{level}");
    }
}

#[test]
fn a_warning_about_an_input_of_a_nest_stays() {
    let source = LARGE.replace("k > 3 ? b[i] * last : b[i] * b[i]", "b[i] * last");
    for toolchain in Toolchain::NATIVE {
        let sandbox = sandbox!();
        sandbox.write("unit.c", &source);
        let flags = "-O2 -Wall -c unit.c";
        let plain = sandbox.command(toolchain.cc()).words(flags).outcome();
        assert!(format!("{plain:?}").contains("maybe-uninitialized"), "{plain:?}");
        assert_eq!(multiversion(&sandbox, "", toolchain.cc(), flags).outcome(), plain, "{toolchain:?}");
        Report::of(&sandbox, "unit.o").assert_keeps("partly_set (loop");
    }
}

/// The clone is in its parent's comdat group, and the linker takes that from one of the two units.
#[test]
fn a_nest_of_an_inline_function_links() {
    let sandbox = sandbox!();
    let header = LARGE.replace("__attribute__((noipa)) long", "__attribute__((noinline)) inline long");
    sandbox.write(
        "large.h",
        header.replace("static volatile", "inline volatile").replace("static void", "inline void"),
    );
    let user = "#define SHORT\n#include \"large.h\"\nstruct Noted { ~Noted() { note(0); } };\n\
                long NAME(unsigned *a, int n) { Noted noted; return simple(a, a + 99, n, 1); }\n";
    sandbox.write("one.cc", user.replace("NAME", "one"));
    let main = "long one(unsigned *, int);\nunsigned a[200];\nint main() { one(a, 99); two(a, 99); return a[98] != 1; }";
    sandbox.write("two.cc", user.replace("NAME", "two") + main);
    multiversion(&sandbox, "", "g++", "-std=c++17 -O2 -g -c one.cc").succeeds_silently();
    multiversion(&sandbox, "--targets avx2", "g++", "-std=c++17 -O2 -g -c two.cc").succeeds_silently();
    for objects in ["one.o two.o", "two.o one.o"] {
        sandbox.command("g++").words(objects).succeeds_silently();
        sandbox.command(sandbox.path("a.out")).succeeds();
        assert!(disassembly(&sandbox, "a.out").contains(".loop.0."));
        sandbox.primrose("clones --require simple a.out").succeeds();
    }
}

#[test]
fn a_function_whose_loops_do_not_gain_is_the_plain_one() {
    let source = LARGE.replace("a[i] = a[i] * b[i] + k;", "a[i + 1] = a[a[i] & 7] / b[i] + k;");
    // The caller keeps its floats in the registers that the function leaves alone.
    let source = source
        .replace("__attribute__((noipa))", "__attribute__((noinline, noclone))")
        .replace("noclone)) long", "used)) static long")
        + "double caller(unsigned *a, int n, double x) { return simple(a, a + n, n, n) * x; }";
    for toolchain in Toolchain::NATIVE {
        let (sandbox, report) = compiled(&source, "", toolchain, "-O2 -DSHORT");
        report.assert_prunes("simple", "could gain");
        sandbox.command(toolchain.cc()).words("-O2 -DSHORT -c unit.c -o plain.o").succeeds();
        let [ours, plain] = ["unit.o", "plain.o"].map(|object| disassembly(&sandbox, object));
        for name in ["simple", "caller"] {
            assert_eq!(body(&ours, name), body(&plain, name), "{toolchain:?}");
        }
    }
}

#[test]
fn a_stripped_file_shows_its_nests() {
    // This one gains by unrolling, with no new instruction.
    let unrolled = "{ for (int j = 0; j < 6; j++) a[j * 99] += j * j / 3; a += k; }";
    for source in [LARGE.to_owned(), LARGE.replace("a[i] = a[i] * b[i] + k;", unrolled)] {
        let (sandbox, _) = compiled(&source, "", Toolchain::Gcc12, "-O2 -fPIC -DSHORT");
        sandbox.command("gcc").words("-shared -s unit.o -o unit.so").succeeds();
        Report::of(&sandbox, "unit.so").assert_keeps("simple (loop");
        sandbox.primrose("clones --require simple unit.so").succeeds();
    }
}

/// GCC analyses the calls of each function that we add, when it has freed the memory that this takes.
#[test]
fn a_nest_may_make_calls() {
    let source = "struct image { short rows[48][16]; } images[8];\nint shift;\nvoid (*hook)(int);\n\
        __attribute__((noinline)) void adjust(struct image *to, int *by) { to->rows[1][1] += *by; }\n\
        void all(void) { shift = 1; for (int i = 0; i < 8; i++) adjust(images + i, &shift); for (int i = 0; i < 8; i++) hook(i); }";
    for toolchain in Toolchain::ALL {
        compiled(source, "--outline-all", toolchain, "-O2 -fchecking").1.assert_prunes("all (loop", "");
    }
}

#[test]
fn a_profile_counts_a_nest_with_its_function() {
    let sandbox = sandbox!();
    let main = "unsigned a[4000];\nint main(void) { for (int i = 0; i < 100000; i++) simple(a, a + 2000, 2000, 1); }";
    sandbox.write("unit.c", format!("#define SHORT\n{LARGE}{main}"));
    multiversion(&sandbox, "", "gcc", "-O2 unit.c").succeeds_silently();
    sandbox.primrose("profile --rounds 2 -o profile ./a.out").succeeds();
    let profile = String::from_utf8(sandbox.read("profile")).unwrap();
    let line = profile.lines().find(|line| line.starts_with("simple ")).unwrap();
    assert!(line.contains("x86-64-v3=") && !profile.contains(".loop."), "{profile}");
}
