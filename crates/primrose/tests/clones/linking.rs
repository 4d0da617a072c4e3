//! What a linker or `strip` leaves of the functions that a build recorded.

use primrose_testkit::{Run, Sandbox, Toolchain};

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
    let options = "-O3 -ffunction-sections -fno-ipa-icf -std=gnu17 -c";
    sandbox
        .primrose("multiversion --keep-all")
        .arg(toolchain.cc())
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
    for (toolchain, linkers) in
        [(Toolchain::Gcc12, &["bfd", "gold", "lld", "mold"][..]), (Toolchain::Aarch64, &["bfd"])]
    {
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
