//! What compiles plain compiles the same with clones.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};

use crate::{KERNELS, Report, compiled, multiversion};

const LOOP: &str = "for (int i = 0; i < n; i++) a[i] = a[i] * a[i] + 3;";

fn run(sandbox: &Sandbox, toolchain: Toolchain) {
    toolchain.program(sandbox.path("a.out")).current_dir(sandbox.path("")).succeeds_silently();
}

#[test]
fn functions_that_the_compiler_adds_late_have_no_stub() {
    let sandbox = sandbox!();
    sandbox.write("table.c", "int table[999]; int main(void) { return table[5]; }");
    for toolchain in Toolchain::ALL {
        for flags in ["-fsanitize=address", "-fsanitize=thread", "--coverage"] {
            multiversion(&sandbox, "--keep-all", toolchain.cc(), &format!("-O3 {flags} -c table.c"))
                .succeeds_silently();
            let undefined = sandbox.command("nm").words("-u table.o").succeeds();
            assert!(!undefined.contains("_sub_"), "{toolchain:?} {flags}: {undefined}");
        }
    }
    multiversion(&sandbox, "--keep-all", "gcc", "-O3 -flto -fsanitize=address table.c").succeeds_silently();
    Report::of(&sandbox, "a.out").assert_prunes("_sub_", "after all other functions");
}

#[test]
fn what_is_outlined_for_threads_is_cloned_once() {
    let sandbox = sandbox!();
    let source = format!(
        "__attribute__((noipa)) void square(int *a, int n) {{ {LOOP} }}\n\
         int data[9999]; int main(void) {{ square(data, 9999); return data[9998] != 3; }}"
    );
    sandbox.write("unit.c", source);
    for toolchain in Toolchain::NATIVE {
        multiversion(&sandbox, "--keep-all", toolchain.cc(), "-O3 -ftree-parallelize-loops=2 unit.c")
            .succeeds_silently();
        let report = Report::of(&sandbox, "a.out");
        let names =
            report.0["functions"].as_array().unwrap().iter().map(|found| found["symbol"].as_str().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.starts_with("square")).collect();
        names.sort_unstable();
        assert_eq!(names, ["square", "square._loopfn.0"]);
        let symbols = sandbox.command("nm").arg("a.out").succeeds();
        assert!(
            symbols.contains("square._loopfn.0.arch_x86_64_v3") && !symbols.contains("square.arch"),
            "{symbols}"
        );
        run(&sandbox, toolchain);
    }
}

#[test]
fn profiles_of_gcc_and_gcov_work_across_plain_and_cloned_builds() {
    for toolchain in Toolchain::NATIVE {
        let counts = [false, true].map(|trains_with_clones| {
            let sandbox = sandbox!();
            sandbox.write("kernels.c", KERNELS);
            let build = |with_clones, flags: &str| {
                let flags = format!("-O3 -Wall -Wextra -Werror {flags} kernels.c");
                match with_clones {
                    true => multiversion(&sandbox, "--keep-all", toolchain.cc(), &flags).succeeds_silently(),
                    false => sandbox.command(toolchain.cc()).words(&flags).succeeds_silently(),
                };
                run(&sandbox, toolchain);
            };
            build(trains_with_clones, "-fprofile-generate -ftest-coverage");
            let counts = sandbox.command(toolchain.tool("gcov")).words("-t a-kernels.gcda").succeeds();
            build(!trains_with_clones, "-fprofile-use");
            counts
        });
        assert_eq!(counts[0], counts[1], "{toolchain:?}");
    }
}

#[test]
fn a_precompiled_header_may_be_the_plain_compilers() {
    let header = format!(
        "#ifdef _WIN32\n__declspec(dllexport)\n#endif\nint cpu_dispatch(int);\n\
         __attribute__((noinline)) static void square(int *a, int n) {{ {LOOP} }}\n\
         static inline int known(int x) {{ return __builtin_constant_p(x); }}\n"
    );
    let source = "#include \"common.h\"\nint data[99];\n\
                  int main(int count, char **) { square(data, 98 + count); return data[98] != 3 || !known(1); }";
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16] {
        for for_header in [false, true] {
            let sandbox = sandbox!();
            sandbox.write("common.h", &header).write("unit.cc", source);
            let build = |with_clones, arguments: &str| match with_clones {
                true => multiversion(&sandbox, "", toolchain.cxx(), arguments).succeeds_silently(),
                false => sandbox.command(toolchain.cxx()).words(arguments).succeeds_silently(),
            };
            build(for_header, "-O3 -g -x c++-header common.h");
            sandbox.write("common.h", "#error the precompiled header was not used");
            build(true, "-O3 -g -Winvalid-pch unit.cc");
            run(&sandbox, toolchain);
            Report::of(&sandbox, "a.out").assert_keeps("square");
        }
    }
}

#[test]
fn the_assembler_decides_which_targets_stay() {
    let sandbox = sandbox!();
    sandbox.write("kernels.c", KERNELS);
    for (limit, verdicts) in [
        ("-march=generic64", ["prune", "prune"]),
        ("-march=core2+sse4.1", ["keep", "prune"]),
        ("-march=corei7", ["keep", "prune"]),
        ("-march=corei7+avx2", ["keep", "keep"]),
        ("-mbranches-within-32B-boundaries,--fatal-warnings", ["keep", "keep"]),
    ] {
        multiversion(&sandbox, "--targets sse4.1,avx2", "gcc", &format!("-O3 -Wa,{limit} kernels.c"))
            .succeeds_silently();
        let report = Report::of(&sandbox, "a.out");
        for (clone, verdict) in report.clones("scale").iter().zip(verdicts) {
            let is_refused = clone["reason"].as_str().unwrap().contains("the assembler refuses");
            assert!(clone["verdict"] == verdict && is_refused == (verdict == "prune"), "{limit}: {clone}");
        }
        run(&sandbox, Toolchain::Gcc12);
    }
}

/// The `.arch` of a clone undoes the extension that its inline assembly needs.
#[test]
fn one_clone_that_does_not_assemble_spares_the_others() {
    let source = format!(
        "__asm__(\".arch_extension memtag\");\n\
         void tagged(long *a, int n) {{ {LOOP} __asm__ volatile(\"irg %0, %0\" : \"+r\"(a)); }}\n\
         void square(long *a, int n) {{ {LOOP} }}"
    );
    let (_, report) = compiled(&source, "--keep-all", Toolchain::Aarch64, "-O3 -march=armv8.5-a");
    report.assert_prunes("tagged", "the assembler refuses");
    report.assert_keeps("square");
}

#[test]
fn attributes_are_suggested_as_they_are_plain() {
    let sandbox = sandbox!();
    sandbox.write("unit.c", include_str!("programs/unread.c"));
    let arguments =
        "-O3 -Wsuggest-attribute=const -Wsuggest-attribute=pure -Wsuggest-attribute=noreturn unit.c";
    for toolchain in Toolchain::NATIVE {
        let plain = text(&sandbox.command(toolchain.cc()).words(arguments).outcome().stderr);
        let ours = text(&multiversion(&sandbox, "--keep-all", toolchain.cc(), arguments).outcome().stderr);
        assert!(toolchain != Toolchain::Gcc12 || plain.contains("-Wsuggest-attribute=const"), "{plain}");
        assert_eq!(ours, plain, "{toolchain:?}");
        run(&sandbox, toolchain);
    }
}

/// The default unrolls the second loop, and so proves the check false. The clone vectorises the first.
#[test]
fn a_call_that_only_the_default_optimises_away_fails_no_build() {
    let source = include_str!("programs/unread.c").replace("__builtin_abort", "impossible");
    for declaration in ["void impossible(void);", "__attribute__((error(\"no\"))) void impossible(void);"] {
        let (sandbox, report) =
            compiled(&format!("{declaration}\n{source}"), "--keep-all", Toolchain::Gcc12, "-O3");
        report.assert_prunes("check", "`impossible`");
        sandbox.command("gcc").arg("unit.o").succeeds_silently();
    }
    let source = source
        .replace("if (sums[i] != WEIGHED(rows[i])) impossible();", "same &= sums[i] == WEIGHED(rows[i]);");
    let source = source.replace("int sums[16];", "int sums[16], same = 1;");
    let source = source.replace("return 0;", "__asm__ volatile(\"\" :: \"n\"(same)); return 0;");
    compiled(&source, "--keep-all", Toolchain::Gcc12, "-O3")
        .1
        .assert_prunes("check", "constant only in the default");
}

#[test]
fn notes_on_the_abi_are_not_repeated() {
    let function = |name, lane| {
        format!(
            "std::pair<{lane}, {lane}> {name}(long *a, int n, std::pair<{lane}, {lane}> p) {{ {LOOP} return p; }}\n"
        )
    };
    let (sandbox, compiler) = (sandbox!(), Toolchain::Aarch64.cxx());
    sandbox.write(
        "unit.cc",
        ["#include <utility>\n".into(), function("f", "double"), function("g", "float")].concat(),
    );
    let plain = text(&sandbox.command(&compiler).words("-O3 -c unit.cc").outcome().stderr);
    assert!(plain.contains("note: parameter passing"), "{plain}");
    assert_eq!(
        text(&multiversion(&sandbox, "--keep-all", &compiler, "-O3 -c unit.cc").outcome().stderr),
        plain
    );
    Report::of(&sandbox, "unit.o").assert_keeps("g");
}
