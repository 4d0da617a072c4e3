//! Hand-written versions in the syntax that Clang's front end takes: `target` on x86-64, `target_version` on AArch64.

use primrose_testkit::{Run, Toolchain};

use crate::{build, run_on, sources, symbols};

const HEADER: &str = r#"
#define ON(name) __attribute__((ATTRIBUTE(name)))
ON("default") int level(); ON(LOW) int level(); ON(HIGH) int level();
ON("default") inline int shared(int x) { return x; }
ON(LOW) inline int shared(int x) { return x + 1; }
ON(HIGH) inline int shared(int x) { return x + 1; }
__attribute__((target_clones("default", HIGH))) void square(int *, int);
int (*address())();"#;

const LIBRARY: &str = r#"#include "versions.h"
ON("default") int level() { return 0; }
ON(LOW) int level() { return 1; }
__attribute__((target_clones("default", HIGH))) void square(int *a, int n) { while (n--) a[n] *= a[n]; }
int (*address())() { return level; }
int use() { return shared(0); }"#;

/// What holds for the default body of `thrower` does not hold for the function.
const USER: &str = r#"#include "versions.h"
ON(HIGH) int level() { return 2; }
ON("default") static int thrower(int) { return 0; }
ON(HIGH) static int thrower(int x) { throw x; }
int main() {
  int data[99] = {3}, thrown = 0;
  int (*own)() = level;
  square(data, 99);
  try { thrower(7); } catch (int x) { thrown = x; }
  __builtin_printf("%d %d %d %d %d", level(), shared(10), thrown, data[0], address() == own);
}"#;

#[test]
fn versions_in_several_files_are_dispatched_with_no_ifunc() {
    let sandbox = sources();
    sandbox.write("versions.h", HEADER).write("library.cc", LIBRARY).write("user.cc", USER);
    for toolchain in Toolchain::CLANG {
        let (macros, cpus) = match toolchain.is_aarch64() {
            true => (
                r#"-DATTRIBUTE=target_version -DLOW="fp16" -DHIGH="sve""#,
                ["cortex-a53", "neoverse-n1", "max"],
            ),
            false => {
                (r#"-DATTRIBUTE=target -DLOW="avx" -DHIGH="avx2""#, ["Nehalem", "SandyBridge", "Haswell"])
            }
        };
        for flags in ["-O0 -g", "-O2 -fPIC"] {
            build(&sandbox, toolchain, "g++", "library.cc user.cc -static-libstdc++ -static-libgcc")
                .words(macros)
                .words(flags)
                .succeeds_silently();
            let printed = cpus.map(|cpu| run_on(&sandbox, toolchain, cpu, "a.out"));
            assert_eq!(printed, ["0 10 0 9 1", "1 11 0 9 1", "2 11 7 9 1"], "{toolchain:?} {flags}");
            let names = symbols(&sandbox, "a.out");
            assert!(!names.contains(" i ") && !names.contains("resolver"), "{names}");
        }
        // Its two versions are twins.
        let report = sandbox.primrose("clones a.out").succeeds();
        let (_, shared) = report.split_once("PRUNE: shared(int)").unwrap();
        assert!(
            shared.lines().take(4).any(|line| line.contains("prune") && line.contains("identical")),
            "{report}"
        );
    }
}

#[test]
fn a_later_optimiser_learns_nothing_from_the_default_body() {
    let sandbox = sources();
    let source = r#"__attribute__((target("default"))) static int f() { return 0; }
        __attribute__((target("avx"))) static int f() { return 1; }
        int main() { __builtin_printf("%d", f()); }"#;
    sandbox.write("unit.cc", source);
    for toolchain in Toolchain::NATIVE_CLANG {
        build(&sandbox, toolchain, "g++", "-O2 -c -emit-llvm unit.cc").succeeds_silently();
        sandbox.command(toolchain.cxx()).words("-O2 unit.bc").succeeds_silently();
        assert_eq!(["Nehalem", "Haswell"].map(|cpu| run_on(&sandbox, toolchain, cpu, "a.out")), ["0", "1"]);
    }
}

#[test]
fn a_caller_may_be_compiled_without_primrose() {
    let sandbox = sources();
    sandbox.write("versions.h", HEADER).write("library.cc", LIBRARY).write("user.cc", USER);
    let (toolchain, macros) = (Toolchain::Clang22, r#"-O2 -DATTRIBUTE=target -DLOW="avx" -DHIGH="avx2""#);
    build(&sandbox, toolchain, "g++", "-c library.cc").words(macros).succeeds_silently();
    sandbox.command(toolchain.cxx()).words("user.cc library.o").words(macros).succeeds_silently();
    assert_eq!(run_on(&sandbox, toolchain, "Haswell", "a.out"), "2 11 7 9 1");
}
