//! What compiles plain compiles the same when covered, with the same messages.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};

use crate::Covering;

/// Compiles both ways, the covered one last, and gives the messages.
#[track_caller]
pub fn compiles_the_same(sandbox: &Sandbox, toolchain: Toolchain, arguments: &str) -> String {
    let plain = sandbox.command(toolchain.cc()).words(arguments).outcome();
    let covered = sandbox.primrose("cover").arg(toolchain.cc()).words(arguments).outcome();
    assert_eq!(text(&covered.stderr), text(&plain.stderr), "{toolchain:?} {arguments}");
    assert_eq!(covered.status, plain.status, "{toolchain:?} {arguments}");
    text(&plain.stderr)
}

#[test]
fn a_function_that_nothing_needs_is_counted_and_has_no_other_effect() {
    let source = "void missing(int);
        __attribute__((warn_unused_result)) int checked(void);
        static int only_here;
        static inline int leaf(int x) { return x ? only_here++ : checked(); }
        static int helper(int x) { switch (x) { case 0: missing(x); case 1: checked(); } return leaf(x); }
        static int outer(int a) { int inner(int b) { return b ? a : 0; } int (*f)(int) = inner; return f(helper(a)); }
        static void shared(int *a) {
        #pragma omp parallel
          *a = 1;
        }
        int main(void) { return 0; }";
    for toolchain in Toolchain::NATIVE {
        let sandbox = sandbox!();
        sandbox.write("a.c", source);
        let collecting = "--param ggc-min-expand=0 --param ggc-min-heapsize=0";
        let messages = compiles_the_same(
            &sandbox,
            toolchain,
            &format!("-O2 -g -Wall -Wextra -fopenmp {collecting} -c a.c"),
        );
        assert!(messages.contains("helper") && !messages.contains("fall through"), "{messages}");
        let symbols = sandbox.command("nm").arg("a.o").succeeds();
        assert!(!["missing", "only_here", "GOMP"].iter().any(|name| symbols.contains(name)), "{symbols}");
        let figures = ["leaf", "helper", "inner", "shared._omp_fn.0"].map(|name| sandbox.figure(name));
        assert_eq!(figures, ["0/2", "0/3", "0/2", "0/1"]);
    }
}

#[test]
fn builtin_constant_p_keeps_its_answer_in_a_precompiled_header_and_in_a_constructor() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.h",
        "static inline int known(int x) { return __builtin_constant_p(x); }
         struct Base {};
         struct Made : virtual Base { int is; Made(int x) : is(__builtin_constant_p(x)) {} };",
    );
    sandbox.write("a.cc", "#include \"a.h\"\nint main() { return known(3) + Made(4).is != 2; }");
    for header in ["", "g++ -O2 a.h", "primrose cover g++ -O2 a.h"] {
        sandbox.shell(&format!("{header}\nprimrose cover g++ -O2 a.cc; ./a.out")).succeeds_silently();
    }
}

/// Each function draws a warning that depends on what the optimiser has done.
const WARNED: &str = r#"
    #include <setjmp.h>
    #include <string.h>
    #include <unistd.h>
    int use(int); extern jmp_buf place;
    static inline int pick(int a, int b) { if (a > 3) return b; if (a < -3) return -b; if (a & 1) return 2 * b; return 9; }
    int bounds(void) { int small[4] = {1, 2, 3, 4}; return small[pick(0, 0)]; }
    int maybe(int a, int b) { int x; if (a) x = use(a); use(0); if (b) return use(x); return 0; }
    int never(int a, int b) { int x; if (a && b) x = use(a); use(0); if (a && b) return use(x); return 0; }
    int folded(int a) { const int zero = 0, wide = 40; return a / zero + (a << wide); }
    int clobbered(int a) { int x = use(a); if (setjmp(place)) return x; x = use(x); use(1); return x; }
    int frame(int a) { volatile char room[300]; room[a] = 1; return a > 1 ? use(room[0]) : use(2) + 1; }
    long fortified(void) { char room[4]; return read(0, room, pick(0, 0)); }
    inline int large(int a) { for (int i = 0; i < 40; i++) a = use(a) + use(i) * use(3) + use(a + 1) - use(a * i); return a; }
    __attribute__((cold)) int cold(int a) { return large(a) + large(a + 1); }
    int pure(const int *p) { return *p > 0 ? *p : 1; }
    int falls(int a) { switch (a) { case 0: use(1); case 1: return 2; } }
"#;

#[test]
fn the_optimisers_warnings_are_the_plain_builds() {
    let asked = "-Wall -Wextra -Winline -Wstack-usage=200 -Wsuggest-attribute=pure -D_FORTIFY_SOURCE=2";
    for toolchain in Toolchain::ALL {
        let sandbox = sandbox!();
        sandbox.write("a.c", WARNED);
        let messages = compiles_the_same(&sandbox, toolchain, &format!("-O2 {asked} -c a.c"));
        for option in
            ["array-bounds", "maybe-uninitialized", "stack-usage", "suggest-attribute", "return-type"]
        {
            assert!(messages.contains(option), "{toolchain:?} lacks {option}: {messages}");
        }
        for level in ["-O0", "-O1 -g", "-Og", "-Os", "-O3 -g -pipe"] {
            compiles_the_same(&sandbox, toolchain, &format!("{level} -Wall -Wextra -c a.c"));
        }
        for options in [
            "-O0 -Wstack-usage=1",
            "-O2",
            "-O2 -Wall -Werror",
            "-O2 -g -Wall -flto",
            "-O2 -Wall -Wno-rtti -Wreorder",
        ] {
            compiles_the_same(&sandbox, toolchain, &format!("{options} -c a.c"));
        }
        assert_eq!(sandbox.figure("pick"), "0/4");
    }
}

#[test]
fn a_warning_that_only_tracking_causes_fails_no_build() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int g(void); int f(void) { if (g()) return 3; if (g()) return 5; return 0; }");
    let frame = || text(&sandbox.read("a.su")).split('\t').nth(1).unwrap().parse::<u32>().unwrap();
    let options = "-O0 -fstack-usage -pipe -c a.c";
    sandbox.command("gcc").words(options).succeeds();
    let plain = frame();
    sandbox
        .primrose(&format!("cover --method automaton gcc {options} -Wstack-usage={plain} -Werror"))
        .succeeds_silently();
    assert!(frame() > plain);
    assert_eq!(sandbox.figure("f"), "0/3");
}

#[test]
fn diagnostics_keep_their_form_and_any_source_can_be_read_twice() {
    let sandbox = sandbox!();
    sandbox.write("a.c", WARNED).write("bad.c", "int f(void) { return missing; }");
    compiles_the_same(&sandbox, Toolchain::Gcc12, "-O2 -Wall -fdiagnostics-format=json -c a.c");
    assert!(compiles_the_same(&sandbox, Toolchain::Gcc12, "-O2 -c bad.c").contains("undeclared"));
    let dump = sandbox.primrose("cover gcc -O2 -Wall -fdump-tree-ssa=stderr -c a.c").outcome();
    assert!(text(&dump.stderr).contains("primrose_site"));
    // No name of an output has the standard input read.
    let script = "echo left | { primrose cover gcc -O2 -Wall -MD -MF - -S a.c; cat; }";
    assert!(sandbox.shell(script).succeeds().ends_with(".h\nleft\n"));
    let both = |script: &str| {
        let [plain, covered] =
            ["", "primrose cover"].map(|front| sandbox.shell(script).env("FRONT", front).succeeds());
        assert!(plain == covered && plain.contains("maybe-uninitialized"), "{plain}\n{covered}");
        plain
    };
    both("cat a.c | $FRONT gcc -O2 -Wall -x c -c - -o piped.o 2>&1; nm piped.o | grep -c 'T maybe'");
    assert!(both("TERM=xterm script -qec \"$FRONT gcc -O2 -Wall -c a.c\" /dev/null").contains("\x1b[01"));
    let sarif =
        format!("{} -O2 -Wall -fdiagnostics-format=sarif-file -c a.c", Toolchain::Gcc15.cc().display());
    both(&format!("$FRONT {sarif}; grep -o '\"ruleId\": *\"[^\"]*' a.c.sarif"));
    sandbox.shell("cat a.c | primrose cover gcc -O2 -Wall -x c -c /dev/fd/7 -o pipe.o 7<&0").succeeds();
    assert!(sandbox.command("nm").arg("pipe.o").succeeds().contains("T maybe"));
}

#[test]
fn code_that_needs_the_optimiser_compiles() {
    let label = "int f(int x) { const int one = 1; switch (x) { case one: return 4; } return 0; }";
    let branches: String = (1..12).map(|at| format!("if (x == {at}) return {};\n", at * at)).collect();
    let refused = format!(
        "__attribute__((error(\"not folded\"))) void refuse(void);
         static inline int square(int x) {{ {branches} return 0; }}
         int f(int x) {{ if (square(3) != 9 || square(4) != 16) refuse(); return x ? 4 : 0; }}"
    );
    let unrolled =
        "int f(int x) { for (int i = 0; i < 2; i++) __asm__(\"# %0\" :: \"i\"(i)); return x ? 4 : 0; }";
    let tests: String = (0..14).map(|at| format!("if (x >> {at} & 1) sink = {at};\n")).collect();
    let external = format!(
        "volatile int sink; inline void set(int x) {{ {tests} }}\nint f(int x) {{ set(x), set(16 * x); return sink; }}"
    );
    let unused =
        "static void bad(int x) { __asm__(\"\" :: \"m\"(x + 1)); }\nint f(int x) { return x ? 4 : 0; }";
    let main =
        "\nint both(int a, int b) { return a > 0 && b > 0 ? 1 : 2; }\nint main(void) { return f(1) != 4; }";
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16] {
        for source in [label, &refused, unrolled, &external, unused] {
            for warnings in ["", "-Wall -Wno-unused -Wfatal-errors -pipe"] {
                let sandbox = sandbox!();
                sandbox.write("a.c", source.to_owned() + main);
                assert_eq!(compiles_the_same(&sandbox, toolchain, &format!("-O2 {warnings} a.c -o a")), "");
                sandbox.program("a").succeeds();
                assert!(sandbox.figure("f").starts_with(|digit| digit != '0'), "{source}");
                assert_eq!(sandbox.figure("both"), "0/3", "{source}");
            }
        }
    }
}

#[test]
fn a_precompiled_header_gives_the_same_paths_whoever_made_it() {
    let header = "static inline int both(int a, int b) { return a > 0 && b > 0 ? 1 : 2; }";
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16] {
        let sandbox = sandbox!();
        sandbox.write("a.c", "#include \"a.h\"\nint main(int count, char **) { return both(count, 1) - 1; }");
        let build = |script: &str| {
            let script = format!("rm -rf .primrose\n{script}\nprimrose cover $CC a.c -o a; ./a");
            let compiler = format!("{} -O2 -Winvalid-pch", toolchain.cc().display());
            sandbox.write("a.h", header).shell(&script).env("CC", compiler).succeeds_silently();
        };
        for maker in ["", "primrose cover"] {
            build(&format!("{maker} $CC a.h"));
            assert_eq!(sandbox.figure("both"), "1/3", "{maker}");
            // It is used, whatever has become of the text.
            build(&format!("{maker} $CC a.h; rm a.h"));
            build(&format!("{maker} $CC a.h; echo '#define both(a, b) 7' > a.h; touch -d tomorrow a.h"));
            build(&format!("{maker} $CC a.h; echo '#error' > a.h; touch -d yesterday a.h"));
        }
    }
}

#[test]
fn a_profile_stops_no_build_and_gives_its_warnings() {
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16] {
        let sandbox = sandbox!();
        sandbox.write("sign.c", crate::SIGN);
        assert!(
            compiles_the_same(&sandbox, toolchain, "-O2 -fprofile-use -c sign.c").contains("missing-profile")
        );
        let train = |front: &str| {
            let script = format!("rm -f *.gcda; {front} $CC -c sign.c; $CC sign.o -o sign; ./sign 1 0");
            sandbox
                .shell(&script)
                .env("CC", format!("{} -O2 -fprofile-generate", toolchain.cc().display()))
                .succeeds();
        };
        train("");
        for options in ["-fprofile-use", "-fprofile-use -Wall -Werror", "-fbranch-probabilities -fvpt"] {
            assert_eq!(compiles_the_same(&sandbox, toolchain, &format!("-O2 {options} -c sign.c")), "");
        }
        train("primrose cover");
        sandbox.primrose("cover").arg(toolchain.cc()).words("-O2 -fprofile-use -c sign.c").succeeds();
    }
}
