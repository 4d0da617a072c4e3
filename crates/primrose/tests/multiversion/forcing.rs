//! `--clone` and `--no-clone`.

use primrose_testkit::Toolchain::{Clang22, Gcc12};
use primrose_testkit::{Run, sandbox};

use crate::{KERNELS, Report, compiled, multiversion};

#[test]
fn forcing_lifts_only_the_rules_on_cost() {
    let source = format!(
        "{}\n__attribute__((optimize(\"fast-math\"))) float sum(float *a) {{ float s = 0;
           for (int i = 0; i < count; i++) s += a[i]; return s; }}
         __attribute__((cold)) int bits(unsigned x) {{ return __builtin_popcount(x); }}
         int shift(int x, int by) {{ return x << by; }}
         int one(void) {{ return 1; }}",
        include_str!("programs/unsafe.c")
    );
    let (_, usual) = compiled(&source, "", Gcc12, "-O3 -Wno-psabi");
    let (_, forced) = compiled(&source, "--clone *", Gcc12, "-O3 -Wno-psabi");
    for name in ["bits", "shift"] {
        usual.assert_prunes(name, "");
        assert_eq!(forced.clones(name)[0]["reason"], "--clone asks for it", "{name}");
    }
    for name in ["bare", "handler", "resolver", "wide_argument", "labelled", "unique", "placed", "patched"] {
        assert_eq!(forced.clones(name), usual.clones(name));
    }
    forced.assert_prunes("sum", "--relaxed-float");
    forced.assert_prunes("one", "identical");
}

#[test]
fn forbidding_beats_forcing_and_the_source() {
    let source = format!(
        "{KERNELS} __attribute__((target_clones(\"default\", \"popcnt\"))) int bits(unsigned x) {{
           return __builtin_popcount(x); }}"
    );
    for toolchain in [Gcc12, Clang22] {
        compiled(&source, "", toolchain, "-O3").1.assert_keeps("bits");
        let (sandbox, report) =
            compiled(&source, "--keep-all --no-clone sc* --clone scale --no-clone bits", toolchain, "-O3");
        report.assert_prunes("scale", "--no-clone");
        report.assert_prunes("bits", "--no-clone");
        sandbox.shell("gcc unit.o; ./a.out").succeeds();
    }
}

#[test]
fn forcing_beats_a_profile() {
    let sandbox = sandbox!();
    sandbox.write("unit.c", KERNELS).write(
        "spin.c",
        "__attribute__((destructor)) static void spin(void) { for (volatile int i = 0; i < 30000000; i++); }",
    );
    multiversion(&sandbox, "--keep-all", "gcc", "-O3 unit.c spin.c").succeeds_silently();
    sandbox.primrose("profile --rounds 2 -o cold.profile ./a.out").succeeds();
    for (options, reason) in [("", "the profile shows"), ("--clone scale", "--clone")] {
        multiversion(&sandbox, &format!("--profile cold.profile {options}"), "gcc", "-O3 -c unit.c")
            .succeeds();
        let report = Report::of(&sandbox, "unit.o");
        assert!(report.clones("scale")[0]["reason"].as_str().unwrap().starts_with(reason), "{}", report.0);
    }
    sandbox.command("strip").words("-g a.out").succeeds();
    assert!(sandbox.primrose("profile -o cold.profile ./a.out").fails().contains("before stripping"));
}

#[test]
fn a_pattern_reaches_demangled_names_and_the_compilers_copies() {
    let sandbox = sandbox!();
    let source = "namespace dsp { static __attribute__((noinline)) void scale(int *a, int by, int n) {
          for (int i = 0; i < n; i++) a[i] *= by; } }
        void user(int *a, int n) { dsp::scale(a, 1001, n); dsp::scale(a + n, 1001, n); }";
    sandbox.write("unit.cc", source);
    for (pattern, is_kept) in [("dsp::scale", false), ("_ZN3dspL5scaleEPiii", false), ("other::scale", true)]
    {
        multiversion(&sandbox, &format!("--no-clone {pattern}"), "g++", "-O3 -c unit.cc").succeeds_silently();
        let report = Report::of(&sandbox, "unit.o");
        assert_eq!(
            report.clones("dsp::scale(int*, int, int) [clone .constprop")[0]["verdict"] == "keep",
            is_kept
        );
    }
}

#[test]
fn any_text_in_an_option_reaches_the_planner() {
    let sandbox = sandbox!();
    let source = "struct Row { int *a, n; void operator*=(int); };
        void Row::operator*=(int by) { for (int i = 0, end = n, *to = a; i < end; i++) to[i] *= by; }";
    sandbox.write("unit.cc", source);
    let mut command = sandbox.primrose("multiversion --targets arch=haswell --no-clone Row::operator*=(int)");
    command
        .args(["--clone", "a, 'b\" \\$c"])
        .words("g++ -O3 -flto -fPIC -shared unit.cc")
        .succeeds_silently();
    Report::of(&sandbox, "a.out").assert_prunes("Row::operator*=", "--no-clone");
}
