//! At `-O2`, clones get the loop optimisations of `-O3`, and the default version does not.

use primrose_testkit::{Run, Toolchain};

use crate::{KERNELS, body, compiled, disassembly, plain};

/// The outer loop can be vectorised only once the inner one is unrolled.
const TAPS: &str = "void taps(int *restrict to, const int *x, const int *k, int n) {\n\
    for (int i = 0; i < n; i++) { int sum = 0; for (int j = 0; j < 5; j++) sum = (sum >> 1) + k[j] * x[i + j]; to[i] = sum; } }\n\
    void either(int *a, int n, int k) { for (int i = 0; i < n; i++) if (k) a[i] /= 3; else a[i + 1] = i; }";

fn mnemonics(body: &str) -> Vec<&str> {
    let instructions = body.lines().filter_map(|line| line.split('\t').nth(1)?.split(' ').next());
    instructions.filter(|name| !["nop", "nopl", "nopw", "xchg", "data16", "cs", ""].contains(name)).collect()
}

#[test]
fn clones_are_vectorised_and_defaults_are_as_the_flags_make_them() {
    for toolchain in Toolchain::NATIVE_OF_BOTH {
        let (sandbox, _) = compiled(&format!("{KERNELS}{TAPS}"), "", toolchain, "-O2");
        plain(&sandbox, toolchain.cc(), "-O2 -c unit.c -o plain.o").succeeds();
        let [ours, plain] = ["unit.o", "plain.o"].map(|object| disassembly(&sandbox, object));
        for name in ["scale", "taps", "either"] {
            assert!(body(&ours, &format!("{name}.arch_x86_64_v3")).contains("%ymm"), "{toolchain:?} {name}");
            assert!(
                mnemonics(body(&ours, name)).ends_with(&mnemonics(body(&plain, name))),
                "{toolchain:?} {name}"
            );
        }
    }
}

#[test]
fn the_users_own_options_stand() {
    for toolchain in Toolchain::NATIVE {
        let is_vectorised = |options, flags| {
            let (sandbox, _) = compiled(TAPS, &format!("--keep-all {options}"), toolchain, flags);
            let code = disassembly(&sandbox, "unit.o");
            code.split_once("<either.arch_x86_64_v3>:").is_some_and(|(_, clone)| clone.contains("vpmuldq"))
        };
        assert!(is_vectorised("", "-O2"), "{toolchain:?}");
        assert!(!is_vectorised("--keep-level", "-O2"), "{toolchain:?}");
        for flags in ["-O2 -fno-tree-vectorize", "-O2 -fno-tree-loop-vectorize", "-O2 -fno-unswitch-loops"] {
            assert!(!is_vectorised("", flags), "{toolchain:?} {flags}");
        }
    }
}
