//! The launcher in other people's builds.

use std::fs;

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{Covering, SIGN, figure, function, list};

#[test]
fn a_build_in_several_folders_needs_no_variable() {
    let sandbox = sandbox!();
    sandbox.write("a b/sign.c", SIGN).write("lib/unused.c", "static int unused(void) { return 0; }");
    sandbox.primrose("cover gcc sign.c -o ../sign").current_dir(sandbox.path("a b")).succeeds_silently();
    sandbox.primrose("cover gcc -c unused.c").current_dir(sandbox.path("lib")).succeeds_silently();
    sandbox.program("sign 1").current_dir("/").succeeds_silently();
    let report = sandbox.report("");
    assert_eq!(
        (figure(function(&report, "sign")).as_str(), &function(&report, "sign")["file"]),
        ("1/3", &"a b/sign.c".into())
    );
    assert_eq!(figure(function(&report, "unused")), "0/1");
}

#[test]
fn a_cache_hit_is_as_a_miss() {
    ["gcc", "clang-19"].into_iter().for_each(hit_the_cache);
}

fn hit_the_cache(compiler: &str) {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN);
    let build = |folder: &str, options: &str| {
        let mut command = sandbox.primrose(&format!("cover ccache {compiler} {options} -c sign.c"));
        command.env("PRIMROSE_DATA", folder).env("CCACHE_DIR", sandbox.path("ccache")).succeeds_silently();
        sandbox.read("sign.o")
    };
    let hits = || {
        let statistics = sandbox
            .command("ccache")
            .arg("--print-stats")
            .env("CCACHE_DIR", sandbox.path("ccache"))
            .succeeds();
        let counts = statistics.lines().filter_map(|line| line.split_once("_cache_hit\t"));
        counts.map(|(_, count)| count.parse::<u32>().unwrap()).sum::<u32>()
    };
    let (missed, report) = (build("data", ""), sandbox.report("--data data"));
    fs::remove_dir_all(sandbox.path("data")).unwrap();
    assert!(build("data", "-o sign.o") == missed);
    assert_eq!((hits(), sandbox.report("--data data")), (1, report.clone()));

    let for_another_folder = build("other", "");
    assert_eq!((hits(), sandbox.report("--data other")), (2, report));
    sandbox.primrose(&format!("cover {compiler} -c sign.c")).env("PRIMROSE_DATA", "other").succeeds();
    assert!(sandbox.read("sign.o") == for_another_folder);

    sandbox.write("bad.c", "int x = ;");
    let messages = sandbox
        .primrose(&format!("cover ccache {compiler} -c bad.c"))
        .env("CCACHE_DIR", sandbox.path("ccache"))
        .fails();
    assert!(messages.contains("bad.c:1:9: error"));
}

#[test]
fn probes_leave_no_data() {
    let launcher = format!("{} cover gcc", env!("CARGO_BIN_EXE_primrose"));
    let cmake = "cmake_minimum_required(VERSION 3.20)\nproject(sign C)\ninclude(CheckCSourceRuns)\n\
                 check_c_source_runs(\"int main(void) { return 0; }\" RUNS)\nadd_executable(sign sign.c)\n";
    let meson = "project('sign', 'c')\nassert(meson.get_compiler('c').run('int main(void) { return 0; }').returncode() == 0)\n\
                 executable('sign', 'sign.c')\n";
    let scripts = [
        "echo 'int main(void) { return 0; }' > conftest.c && $CC conftest.c -o conftest && ./conftest && $CC sign.c",
        "cmake -B build && cmake --build build",
        "meson setup build && ninja -C build",
    ];
    for script in scripts {
        let sandbox = sandbox!();
        sandbox.write("sign.c", SIGN).write("CMakeLists.txt", cmake).write("meson.build", meson);
        sandbox
            .command("sh")
            .args(["-c", script])
            .env("CC", &launcher)
            .env("PRIMROSE_DATA", sandbox.path("data"))
            .succeeds();
        assert_eq!(list(&sandbox.report("--data data")["files"]).len(), 1, "{script}");
        assert!(sandbox.files("data", "run").is_empty());
    }
}

#[test]
fn assembly_output_is_complete_and_builds_repeat() {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN).cover("-O2 -S sign.c");
    let first = sandbox.read("sign.s");
    sandbox.cover("-O2 -pipe -S sign.c");
    assert!(sandbox.read("sign.s") == first);
    sandbox.command("gcc").words("sign.s -o sign").succeeds_silently();
    sandbox.program("sign 0").succeeds();
    assert_eq!(sandbox.figure("sign"), "1/3");
}

#[test]
fn sanitizers_and_hardening_go_with_coverage() {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN);
    let hardened = "-O2 -D_FORTIFY_SOURCE=2 -fstack-protector-all -fcf-protection -fnon-call-exceptions";
    for options in
        ["-fsanitize=address", "-fsanitize=undefined", hardened, "-mcmodel=large -fno-omit-frame-pointer"]
    {
        sandbox
            .primrose("cover gcc sign.c -o sign")
            .words(options)
            .env("PRIMROSE_DATA", "data")
            .succeeds_silently();
        sandbox.program("sign 1 0").env("ASAN_OPTIONS", "detect_leaks=0").succeeds_silently();
        assert_eq!(figure(function(&sandbox.report("--data data"), "sign")), "2/3", "{options}");
        fs::remove_dir_all(sandbox.path("data")).unwrap();
    }
}

#[test]
fn tail_calls_stay_tail_calls() {
    let source = "__attribute__((noinline)) long odd(long);\n\
                  __attribute__((noinline)) long even(long n) { if (n == 0) return 0; TAIL return odd(n - 1); }\n\
                  long odd(long n) { if (n == 0) return 1; TAIL return even(n - 1); }\n\
                  int main(void) { return even(20000000); }";
    let must = "-DTAIL=__attribute__((musttail))";
    for (toolchain, options) in [(Toolchain::Gcc12, ["-O2", "-DTAIL="]), (Toolchain::Gcc16, ["-O0", must])] {
        for method in ["automaton", "bitset"] {
            let sandbox = sandbox!();
            sandbox.write("deep.c", source);
            sandbox
                .primrose("cover --method")
                .arg(method)
                .arg(toolchain.cc())
                .args(options)
                .words("deep.c -o deep")
                .succeeds();
            sandbox.program("deep").succeeds();
            assert_eq!([sandbox.figure("even"), sandbox.figure("odd")], ["2/2", "1/2"]);
        }
    }
}

#[test]
fn the_jumps_of_gcc_16_stay_jumps() {
    let returns_zero = "int zero(long); volatile int sink;
        __attribute__((noinline)) int f(long n) { sink++; if (n) zero(n - 1); return 0; }
        __attribute__((noinline)) int zero(long n) { sink++; f(n); return 0; }";
    let passes_on =
        "int f(long n) { if (!n) return 0; int error = f(n - 1); if (error) return error; return 0; }";
    for (source, options, expected) in [(returns_zero, "", "2/2"), (passes_on, "--coverage", "2/3")] {
        let sandbox = sandbox!();
        sandbox.write("deep.c", format!("{source}\nint main(int n, char **) {{ return f(3000000 + n); }}"));
        let mut compiler = sandbox.primrose("cover");
        compiler.arg(Toolchain::Gcc16.cc()).words(options).words("-O2 -fchecking deep.c -o deep").succeeds();
        sandbox.program("deep").succeeds();
        assert_eq!(sandbox.figure("f"), expected);
    }
}

#[test]
fn the_users_level_is_back_for_pragmas_and_attributes() {
    let sandbox = sandbox!();
    let source = "int first(void) { return 1; }\n#include <immintrin.h>\n\
                  static int zero(void) { return 0; }\nvoid missing(void);\nstatic void unused(void) { missing(); }\n\
                  __attribute__((optimize(\"unroll-loops\"))) int tuned(void) { int x = 0; if (x) missing(); return x; }\n\
                  int main(void) { if (zero()) missing(); return tuned(); }";
    // It links only if the optimiser removes all three calls.
    sandbox.write("level.c", source).cover("-O2 level.c -o level");
    sandbox.program("level").succeeds();
    assert_eq!([sandbox.figure("tuned"), sandbox.figure("main")], ["1/2", "1/2"]);
}

#[test]
fn too_little_memory_is_refused() {
    let message = sandbox!().primrose("cover --memory 8 gcc -c one.c").fails();
    assert!(message.contains("from 128 to"), "{message}");
}
