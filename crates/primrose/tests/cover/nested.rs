//! Nested functions are compiled as in the plain build, and have the same paths at every level.

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{figure, function};

const SOURCE: &str = "int apply(int a, int (*f)(int)) { return f(a); }
int main(int argc, char **argv) {
  int inner(int a) { if (a > 0 && a < 9) return 1; return 2; }
  int sum = 0;
  if (argc > 0 && argc < 5) sum = apply(argc, inner);
  return sum != 1;
}";

#[test]
fn a_nested_function_that_captures_nothing_gets_no_trampoline() {
    for toolchain in Toolchain::NATIVE {
        let sandbox = sandbox!();
        sandbox.write("nested.c", SOURCE);
        sandbox.primrose("cover").arg(toolchain.cc()).words("-O3 -Wtrampolines nested.c").succeeds_silently();
        sandbox.command(sandbox.path("a.out")).succeeds();
        let report = sandbox.primrose("paths --json").json();
        assert_eq!(
            ["main", "inner"].map(|name| figure(function(&report, name))),
            ["1/3", "1/3"],
            "{toolchain:?}"
        );
    }
}
