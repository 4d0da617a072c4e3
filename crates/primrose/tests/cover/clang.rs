//! The launcher stands in for Clang's driver, so it must do all that real builds ask of that.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};

use crate::diagnostics::compiles_the_same;
use crate::{Covering, SIGN, list};

const OTHER: &str = "int other(int x) { return x ? 1 : 2; }\n";

/// In `script`, `$CC` and `$CXX` are behind the launcher, and `$PLAIN` is not. It makes `./sign`.
#[track_caller]
fn build(toolchain: Toolchain, script: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN).write("other.c", OTHER);
    let covering = |compiler: std::path::PathBuf| format!("primrose cover {}", compiler.display());
    let mut shell = sandbox.shell(&format!("{script}\n./sign 1 -1"));
    shell
        .env("CC", covering(toolchain.cc()))
        .env("CXX", covering(toolchain.cxx()))
        .env("PLAIN", toolchain.cc());
    shell.env("CCACHE_DIR", sandbox.path("ccache")).succeeds_silently();
    assert_eq!(sandbox.figure("sign"), "2/3", "{toolchain:?}: {script}");
    sandbox
}

#[test]
fn every_form_of_call_is_covered() {
    let scripts = [
        "$CC sign.c other.c -o sign",
        "$CC -c sign.c other.c; $PLAIN sign.o other.o -o sign",
        "$CC -O2 -S sign.c; $PLAIN sign.s -o sign",
        "$CC -O2 -S sign.c -o - | $PLAIN -x assembler - -o sign",
        "$CC -O2 -emit-llvm -c sign.c; $CC sign.bc -o sign",
        "cp sign.c sign.text; $CC -x c sign.text -x none other.c -o sign",
        "$CC -x c - -o sign <sign.c",
        "mv sign.c 'a \"$b.c'; echo \"'a \\\"\\$b.c' -o sign\" >words; $CC @words",
        "$CC -save-temps -O2 sign.c -o sign; test -s sign.i",
        "$CC -fno-integrated-as sign.c -o sign",
        "$CC -masm=intel -fcf-protection -static sign.c -o sign",
        "$CC -g -gsplit-dwarf -c sign.c; test -s sign.dwo; $PLAIN sign.o -o sign",
        "$CC -g -ffile-prefix-map=$PWD=/elsewhere $PWD/sign.c -o sign; primrose paths --json | grep -q '\"sign.c\"'",
        "$CC -O1 -fsanitize=address,undefined sign.c -o sign",
        "$CC -O1 -fsanitize=memory sign.c -o sign",
        "$CC -O1 -fprofile-instr-generate -fcoverage-mapping sign.c -o sign; ./sign 1; test -s default.profraw",
        "$CC -O1 -fprofile-generate sign.c -o sign; ./sign 1; ls default*.profraw >/dev/null",
        "$CC --coverage sign.c -o sign; ./sign 1; test -s sign-sign.gcda -o -s sign.gcda",
        "echo '#include <stdlib.h>' >all.h; $CC -O2 -x c-header all.h -o all.pch; $CC -O2 -include-pch all.pch sign.c -o sign",
        "$CC -fmodules -fmodules-cache-path=modules sign.c -o sign",
        "mkdir bin; ln -s $(command -v ccache) bin/${PLAIN##*/}; primrose cover bin/${PLAIN##*/} -c sign.c; $PLAIN sign.o -o sign",
        "primrose cover ccache $PLAIN sign.c -o sign",
    ];
    for (script, toolchain) in scripts.into_iter().zip(Toolchain::NATIVE_CLANG.into_iter().cycle()) {
        build(toolchain, script);
    }
}

#[test]
fn link_time_optimisation_leaves_one_runtime() {
    for (toolchain, linker) in Toolchain::NATIVE_CLANG.into_iter().zip(["bfd", "lld"]) {
        for kind in ["thin", "full"] {
            let sandbox = build(
                toolchain,
                &format!(
                    "echo 'int other(int); __attribute__((constructor)) static void call(void) {{ other(1); }}' >caller.c
                    for file in other sign caller; do primrose cover ccache $PLAIN -O2 -flto={kind} -c $file.c; done
                    head -c2 sign.o | grep -q BC
                    $PLAIN -O2 -flto={kind} -fuse-ld={linker} other.o sign.o caller.o -o sign"
                ),
            );
            assert_eq!(
                (sandbox.figure("other").as_str(), sandbox.files(".primrose", "run").len()),
                ("1/2", 1)
            );
        }
    }
}

#[test]
fn objects_of_both_compilers_make_one_report() {
    for method in ["auto", "portable"] {
        let script = format!(
            "echo '__attribute__((constructor)) static void call(void) {{ other(1); }}' >>other.c
            primrose cover --method {method} gcc -c other.c; $CC -c sign.c; gcc other.o sign.o -o sign"
        );
        assert_eq!(build(Toolchain::Clang22, &script).figure("other"), "1/2");
    }
}

#[test]
fn a_module_and_its_importer_are_covered() {
    let script = "{ echo 'module;'; sed -n 1p sign.c; echo 'export module m; export extern \"C\"'; sed -n 2,8p sign.c; } >m.cppm
        { sed -n 1p sign.c; echo 'import m;'; sed -n '9,$p' sign.c; } >main.cc
        $CXX -std=c++20 -fmodule-output=m.pcm -c m.cppm; $CXX -std=c++20 -fmodule-file=m=m.pcm main.cc m.o -o sign";
    Toolchain::NATIVE_CLANG.into_iter().for_each(|toolchain| _ = build(toolchain, script));
}

#[test]
fn the_other_outputs_are_the_plain_ones() {
    let script = "$PLAIN -MD -MP -c sign.c; mv sign.d plain.d; $CC -MD -MP -c sign.c; cmp sign.d plain.d
        $CC -MJ entry.json -c sign.c; grep -q '\"file\": \"sign.c\"' entry.json
        ! readelf -S sign.o | grep -q debug_
        $CC -gline-tables-only -c sign.c; readelf -S sign.o | grep -q debug_line; ! readelf -wi sign.o | grep -q _variable
        $CC -g -c sign.c; readelf -wi sign.o | grep -q formal_parameter; $PLAIN sign.o -o sign";
    build(Toolchain::Clang22, script);
}

#[test]
fn diagnostics_appear_once_and_unchanged() {
    let sandbox = sandbox!();
    sandbox.write("warns.c", "int f(int x) { int unused; if (x) return 1; }").write("bad.c", "int x = ;");
    sandbox.write("late.c", "__attribute__((warning(\"no\"))) void w(void);\nvoid f(void) { volatile char a[999]; a[0] = 1; w(); }");
    sandbox
        .write("asm.c", "void f(void) { __asm__(\"nonsense\"); }")
        .write("main.c", "void absent(void); int main(void) { absent(); }");
    sandbox.write("idle.c", "static inline void f(void) { __builtin_ia32_vzeroall(); }\nint g;");
    let frame = String::from_iter((0..50).map(|index| format!("if (a[{index}]) a[0]++;")));
    sandbox.write("small.c", format!("void f(int *a) {{ {frame} }}"));
    for toolchain in Toolchain::NATIVE_CLANG {
        for (arguments, expected) in [
            ("-Wall -c warns.c -lm", "linker"),
            ("-Wall -Werror -c warns.c", "2 errors"),
            ("-Wall -c bad.c warns.c", "2 warnings"),
            ("-O2 -Wframe-larger-than=500 -c late.c", "late.c:2:"),
            ("-c asm.c", "asm.c:1:"),
            ("-c absent.c", "no such file"),
            ("-c idle.c", ""),
            ("-Werror -Wframe-larger-than=16 -c small.c", ""),
        ] {
            let messages = compiles_the_same(&sandbox, toolchain, arguments);
            assert!(messages.contains(expected) && messages.is_empty() == expected.is_empty(), "{messages}");
        }
        assert!(
            !sandbox.path("bad.o").exists()
                && !sandbox.path("asm.o").exists()
                && sandbox.path("small.o").exists()
        );
        let messages = sandbox.primrose("cover").arg(toolchain.cc()).arg("main.c").fails();
        assert_eq!(messages.matches("linker command failed with exit code 1").count(), 1, "{messages}");
    }
}

#[test]
fn unused_functions_count_and_system_headers_do_not() {
    let sandbox = sandbox!();
    sandbox.write("system/lib.h", "inline int theirs(int x) { return x ? 1 : 2; }").write(
        "a.cc",
        "#include <lib.h>\n#include <string>\nvoid missing();
        inline int idle(int x) { if (x) missing(); return 0; }
        template <int N> constexpr int folded() { return N; }
        static_assert(folded<1>());
        struct Pair { std::string name; int size = theirs(1); };
        int early = theirs(0);
        int main() { Pair pair, copy = pair; }",
    );
    sandbox.primrose("cover clang++-22 -isystem system a.cc").succeeds_silently();
    sandbox.program("a.out").succeeds();
    let report = sandbox.report("");
    let name = |own: &serde_json::Value| format!("{} {}", own["name"].as_str().unwrap(), crate::figure(own));
    let found = Vec::from_iter(list(&report["functions"]).iter().map(name));
    assert_eq!(found, ["idle(int) 0/2", "Pair::Pair() 1/1", "__cxx_global_var_init 1/1", "main 1/1"]);
}

#[test]
fn a_clang_that_cannot_serve_is_refused_with_the_cure() {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN);
    assert!(sandbox.primrose("cover clang-14 -c sign.c").fails().contains("apt-get install clang-19"));
    // Its compiler proper is a program with no libLLVM.
    let listing =
        "#!/bin/sh\nclang-19 \"$@\" 2>&1 | sed 's|^ \"[^\"]*\" \"-cc1\"| \"/bin/true\" \"-cc1\"|' >&2";
    sandbox.write("static-clang", listing).command("chmod").words("+x static-clang").succeeds();
    assert!(sandbox.primrose("cover ./static-clang -c sign.c").fails().contains("needs a shared libLLVM"));
    assert!(!sandbox.path("sign.o").exists());
    assert!(sandbox.primrose("doctor clang-22").succeeds().contains("libLLVM"));
}
