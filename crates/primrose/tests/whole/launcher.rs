//! What real builds pass to the compiler.

use primrose_testkit::{Run, Sandbox, Toolchain, text};

use crate::{Expected, HOSTS, output, programs, whole};

const MAIN: &str = "#include \"width.h\"\nint main(void) { int unused; __builtin_printf(\"%d\", WIDTH); }\n";

#[track_caller]
fn assert_prints(sandbox: &Sandbox, expected: [&str; 2]) {
    assert_eq!(["default", "x86-64-v3"].map(|ceiling| output(sandbox, ceiling)), expected);
}

#[test]
fn sources_and_outputs_of_every_form() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox
            .write("main.c", MAIN)
            .write("the \"same\".c", MAIN)
            .write("options", "-O2 -I. -I none main.c");
        for script in [
            &format!("$W -S main.c; {cc} main.s"),
            &format!("$W -S main.c -o - | {cc} -x assembler -"),
            "$W -g -x c - < main.c",
            "$W -g 'the \"same\".c'",
            "$W @options",
            "$W -E main.c | grep -q 16; $W -fsyntax-only main.c; $W -w width.h; $W -Winvalid-pch main.c",
        ] {
            let script = format!("W='primrose multiversion --whole {cc}'; {script}; mv a.out program");
            sandbox.shell(&script).succeeds_silently();
            assert_prints(&sandbox, ["16", "32"]);
        }
    }
}

#[test]
fn each_build_has_the_macros_of_its_level_less_what_the_user_turns_off() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        let macros = sandbox
            .shell(&format!("{cc} -march=x86-64-v4 -dM -E -x c /dev/null | grep ' 1$' | cut -d' ' -f2"))
            .succeeds();
        let tests: String =
            macros.lines().map(|name| format!("#ifdef {name}\n\"{name} \"\n#endif\n")).collect();
        sandbox.write("macros.c", format!("int main(void) {{ __builtin_printf(\n{tests}); }}"));
        for flags in ["-Wno-all", "-mno-fma"] {
            let expected = Expected::of(&sandbox, cc, &format!("{flags} -U__k8 -U__k8__ macros.c"));
            whole(&sandbox, "", cc, &format!("{flags} -U__k8 -U__k8__ macros.c -o program"))
                .succeeds_silently();
            expected.check(&sandbox, flags);
        }
    }
}

#[test]
fn diagnostics_are_the_plain_builds_and_a_targets_error_names_it() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write("main.c", MAIN);
        for flags in ["-Wall -c main.c", "-Wall -Werror -c main.c"] {
            let [plain, ours] =
                [sandbox.command(cc).words(flags).outcome(), whole(&sandbox, "", cc, flags).outcome()];
            assert!(text(&plain.stderr).contains("unused"));
            assert_eq!((ours.status, text(&ours.stderr)), (plain.status, text(&plain.stderr)));
        }
        sandbox.write("broken.c", "#ifdef __AVX2__\n#error too wide\n#endif\n");
        let errors = whole(&sandbox, "", cc, "-c broken.c").fails();
        assert!(errors.contains("too wide") && errors.contains("the build for x86-64-v3"), "{errors}");
    }
}

#[test]
fn a_header_that_only_a_target_includes_causes_a_rebuild_even_behind_ccache() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write("main.c", "int main(void) {\n#ifdef __AVX2__\n#include \"wide.h\"\n#endif\n}\n");
        let rules = &format!(
            "program: main.o\n\tgcc main.o -o $@\nmain.o: main.c\n\tprimrose multiversion --whole ccache {cc} -MMD -MP -c $<\n-include main.d\n"
        );
        sandbox.write("Makefile", rules);
        for word in ["old", "new"] {
            sandbox.write("wide.h", format!("__builtin_printf(\"{word}\");"));
            sandbox.shell("CCACHE_DIR=$PWD/cache make -s; touch -d '1 minute ago' *").succeeds_silently();
            assert_prints(&sandbox, ["", word]);
        }
    }
}

#[test]
fn a_pattern_picks_the_files_and_the_others_get_clones() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write("simd/main.c", MAIN);
        sandbox.write(
            "loop.c",
            "void scale(int *restrict a, int n) { for (int i = 0; i < n; i++) a[i] *= a[i]; }",
        );
        sandbox
            .primrose(&format!(
                "multiversion --whole=simd/*.c --whole=other.c {cc} -O3 -I. simd/main.c loop.c -o program"
            ))
            .succeeds_silently();
        assert_prints(&sandbox, ["16", "32"]);
        let report = sandbox.primrose("clones program").succeeds();
        assert!(
            report.contains("--whole: its code is different") && report.contains("as fast as default"),
            "{report}"
        );
    }
}

#[test]
fn each_target_reads_the_source_of_clangs_precompiled_header() {
    for toolchain in Toolchain::NATIVE_CLANG {
        let sandbox = programs();
        sandbox.write("main.c", "int main(void) { __builtin_printf(\"%d\", WIDTH); }");
        sandbox.command(toolchain.cc()).words("-w -x c-header width.h -o width.h.pch").succeeds();
        let as_cmake_does = "-Xclang -include-pch -Xclang width.h.pch -Xclang -include -Xclang width.h";
        for flags in ["-include width.h", as_cmake_does, "-include width.h -fno-integrated-as"] {
            whole(&sandbox, "", toolchain.cc(), &format!("{flags} main.c -o program")).succeeds_silently();
            assert_prints(&sandbox, ["16", "32"]);
        }
    }
}

#[test]
fn fortran() {
    let (sandbox, compiler) = (programs(), Toolchain::Gcc12.tool("gfortran"));
    let source = "module m\nreal :: a(100) = 0.1\nend module\nprogram p\nuse m\ncall random_number(a(1:0))\nprint '(Z8)', sum(a * a - 0.01)\nend\n";
    sandbox.write("p.f90", source);
    let expected = Expected::of(&sandbox, &compiler, "-O2 p.f90");
    whole(&sandbox, "", &compiler, "-O2 p.f90 -o program").succeeds_silently();
    expected.check(&sandbox, "Fortran");
}

#[test]
fn what_cannot_be_compiled_for_each_target_is_refused() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write("main.c", MAIN);
        for (flag, cause) in
            [("-save-temps", "already preprocessed"), ("--coverage", "counts the blocks of one build")]
        {
            let errors = whole(&sandbox, "", cc, &format!("{flag} -c main.c")).fails();
            assert!(errors.contains(cause), "{errors}");
        }
    }
}
