//! What compiles plain compiles the same when covered, with the same messages.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};

use crate::Covering;

/// Compiles both ways, the covered one last, and gives the messages.
#[track_caller]
fn compiles_the_same(sandbox: &Sandbox, toolchain: Toolchain, arguments: &str) -> String {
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
