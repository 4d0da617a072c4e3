//! What a linker or `strip` leaves of the functions that a build recorded.

use primrose_testkit::{Run, Sandbox, Toolchain};
use primrose_versions::record::{self, Verdict};

use crate::{headlines, report, sandbox};

/// Kernels of different sizes. Only `used`, `twin` and the weak `replaced` are called.
const KERNELS: &str = "
    #define KERNEL(name, value) \\
      __attribute__((noipa)) void name(int *restrict a, int *restrict b, int n) { \\
        for (int i = 0; i < n; i++) a[i] = value; }
    KERNEL(unused, a[i] * b[i] + (b[i] >> 3) * (a[i] >> 5))
    KERNEL(used, a[i] * b[i] > 9 ? a[i] * b[i] : 9)
    KERNEL(twin, a[i] * b[i] > 9 ? a[i] * b[i] : 9)
    __attribute__((weak)) KERNEL(replaced, a[i] * b[i] * b[i] * a[i] * (b[i] >> 2) + 7)
    int idle(void) { return 1; }";
const MAIN: &str = "void used(), twin(); void replaced() {} int main(void) { used(0, 0, 0); twin(0, 0, 0); }";

fn compiled(toolchain: Toolchain) -> Sandbox {
    let sandbox = sandbox();
    sandbox.write("kernels.c", KERNELS).write("main.c", MAIN);
    let options = "-O3 -ffunction-sections -std=gnu17 -c";
    sandbox
        .primrose("multiversion --keep-all")
        .arg(toolchain.cc())
        .arg(if toolchain.is_clang() { "-Dnoipa=noinline" } else { "-fno-ipa-icf" })
        .words(options)
        .arg("kernels.c")
        .succeeds();
    sandbox.command(toolchain.cc()).words(options).arg("main.c").succeeds();
    sandbox
}

fn kept(sandbox: &Sandbox, file: &str) -> String {
    let lines = headlines(sandbox, file);
    lines.iter().filter_map(|line| line.strip_prefix("NOPRUNE: ")).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_clone_that_the_linker_dropped_is_not_kept() {
    for (toolchain, linkers) in [
        (Toolchain::Gcc12, &["bfd", "gold", "lld", "mold"][..]),
        (Toolchain::Aarch64, &["bfd"]),
        (Toolchain::Clang22, &["bfd", "lld"]),
    ] {
        let sandbox = compiled(toolchain);
        assert_eq!(kept(&sandbox, "kernels.o"), "replaced twin unused used");
        for linker in linkers {
            for (options, expected) in [
                ("", "twin unused used"),
                ("-s -rdynamic", "twin unused used"),
                ("-Wl,--gc-sections", "twin used"),
                ("-Wl,--gc-sections,-x", "twin used"),
                ("-Wl,--gc-sections -s", "twin used"),
            ] {
                let options = format!("-fuse-ld={linker} {options}");
                sandbox.command(toolchain.cc()).words(&options).words("main.o kernels.o").succeeds_silently();
                assert_eq!(kept(&sandbox, "a.out"), expected, "{options}");
                assert!(report(&sandbox, "a.out")["totals"]["dropped"].as_u64() >= Some(1), "{options}");
            }
        }
    }
}

#[test]
fn folded_clones_count_their_bytes_once() {
    let sandbox = compiled(Toolchain::Gcc12);
    let [whole, folded] = ["none", "all"].map(|folding| {
        sandbox
            .shell(&format!("gcc -fuse-ld=lld -Wl,--gc-sections,--icf={folding} main.o kernels.o"))
            .succeeds();
        assert_eq!(kept(&sandbox, "a.out"), "twin used");
        report(&sandbox, "a.out")["totals"]["kept_bytes"].as_u64().unwrap()
    });
    assert_eq!(whole, 2 * folded);
}

#[test]
fn the_verdict_is_that_of_the_copy_that_the_linker_took() {
    let sandbox = sandbox();
    let source = "inline __attribute__((noinline)) void scale(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 1001; }
        __attribute__((used)) static auto *address = scale;";
    sandbox.write("a.cc", source).write("main.cc", "int main() {}");
    sandbox.shell("g++ -c a.cc -o plain.o; primrose multiversion g++ -O3 -c a.cc -o cloned.o").succeeds();
    for strip in ["", "-s"] {
        for (objects, expected) in
            [("plain.o cloned.o", ""), ("cloned.o plain.o cloned.o", "scale(int*, int)")]
        {
            sandbox.command("g++").words(&format!("main.cc {objects} {strip}")).succeeds();
            assert_eq!(kept(&sandbox, "a.out"), expected, "{objects} {strip}");
        }
    }
}

#[test]
fn records_survive_eu_strip_and_clones_show_without_them() {
    let sandbox = compiled(Toolchain::Gcc12);
    let script = "gcc -shared kernels.o -o whole.so; eu-strip -f rpm.debug -o rpm.so whole.so
        objcopy -R .primrose.clones -R .debug.primrose whole.so bare.so; strip bare.so -o least.so; readelf -n whole.so";
    sandbox.shell(script).succeeds_silently();
    let text = |file| sandbox.primrose("clones").arg(file).succeeds_silently();
    let kept_clones = |file| {
        let text = sandbox.primrose("clones --kept").arg(file).succeeds_silently();
        text.split_once("\n\n").unwrap().0.to_owned()
    };
    assert_eq!(kept_clones("rpm.so"), kept_clones("whole.so"));
    assert!(text("rpm.so").contains("note: stripping") && !text("whole.so").contains("note: stripping"));
    for file in ["bare.so", "least.so"] {
        assert_eq!(kept(&sandbox, file), "replaced twin unused used");
        assert_eq!(text(file).matches("its record has been stripped").count(), 4);
    }
    let sizes = |file| report(&sandbox, file)["functions"][0]["versions"][0]["bytes"].take();
    assert_eq!(sizes("least.so"), sizes("bare.so"), "a clone is no part of its default");
    assert!(text("rpm.debug").contains("only the debugging information"));
}

#[test]
fn the_clone_of_a_loop_goes_with_its_function() {
    let sandbox = sandbox();
    let clone = "_Z3bigPi.loop.1.arch_x86_64_v3";
    let source = format!(
        "__attribute__((noipa, target(\"avx2\"))) static void nest(int *a) __asm__(\"{clone}\");
        static void nest(int *a) {{ for (int i = 0; i < 999; i++) a[i] *= 1001; }}
        void big(int *a) {{ if (*a) nest(a); }}"
    );
    sandbox.write("big.cc", source).write("main.c", "int main(void) {}");
    let script = "g++ -O3 -ffunction-sections -c big.cc; nm -St d big.o | awk '/loop/ { print $2 }'";
    let bytes = sandbox.shell(script).succeeds().trim().parse().unwrap();
    let version = |target: &str, symbol: &str, verdict, bytes| record::Version {
        target: target.into(),
        symbol: symbol.into(),
        verdict,
        bytes,
        ..Default::default()
    };
    let symbol = "_Z3bigPi.loop.1";
    let versions = vec![
        version("default", symbol, Verdict::Default, 0),
        version("x86-64-v3", clone, Verdict::Keep, bytes),
    ];
    let function =
        record::Function { symbol: symbol.into(), loop_line: Some(12), versions, ..Default::default() };
    sandbox.write("record.s", record::Unit { functions: vec![function], ..Default::default() }.assembly());
    for strip in ["", "-s"] {
        for (collect, expected) in [("", "big(int*) (loop at line 12)"), ("-Wl,--gc-sections", "")] {
            sandbox.command("gcc").words(&format!("{strip} {collect} main.c big.o record.s")).succeeds();
            assert_eq!(kept(&sandbox, "a.out"), expected, "{strip}");
            let gate = sandbox.primrose("clones --require big a.out").outcome().status;
            assert_eq!(gate.success(), collect.is_empty(), "{strip} {collect}");
        }
    }
}

#[test]
fn local_namesakes_in_different_comdat_groups_are_all_counted() {
    let sandbox = sandbox();
    // GCC puts a local copy in the group of its only caller.
    let source = "template <class T> __attribute__((noinline)) void scale(T *a, int by, int n) {
          for (int i = 0; i < n; i++) a[i] *= by; }
        template <int N> __attribute__((noinline)) int user(int *a, int n) {
          scale(a, 1001, n); scale(a + n, 1001, n); return N; }
        template int user<UNIT>(int *, int);";
    sandbox.write("a.cc", source);
    let script = "for unit in 1 2; do
          primrose multiversion g++ -O3 --param=ipa-cp-eval-threshold=1 -DUNIT=$unit -c a.cc -o $unit.o
        done
        g++ -shared 1.o 2.o; nm a.out | grep -c 'constprop.0.arch_x86_64_v3$'";
    assert_eq!(sandbox.shell(script).succeeds(), "2\n");
    assert_eq!(report(&sandbox, "a.out")["totals"]["kept"], 2);
}
