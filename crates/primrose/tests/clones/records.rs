//! The verdicts of a build, read back from wherever its objects end up.

use primrose_testkit::Run;

use crate::{headlines, report, sandbox};

const HEADER: &str = "
    template <class T> __attribute__((noinline)) void scale(T *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }
    __attribute__((noinline)) static void shift(float *a, int n) { for (int i = 0; i < n; i++) a[i] += SHIFT; }";

#[test]
fn records_survive_archives_links_and_stripping() {
    let sandbox = sandbox();
    sandbox.write("both.h", HEADER);
    sandbox.write(
        "a.cc",
        "#define SHIFT 1\n#include \"both.h\"\nvoid a(float *p, int n) { scale(p, n); shift(p, n); }",
    );
    let main = "void a(float *, int); float p[99]; int main(int n, char **) { a(p, n); scale(p + n, n); shift(p + n, n); }";
    sandbox.write("b.cc", format!("#define SHIFT 2\n#include \"both.h\"\n{main}"));
    sandbox.primrose("multiversion g++ -O3 -fno-ipa-cp -ffunction-sections -c a.cc b.cc").succeeds_silently();
    sandbox.command("ar").words("rc both.a a.o b.o").succeeds();
    sandbox.command("ld").words("-r a.o b.o -o both.o").succeeds();
    let mut files = vec!["both.a", "both.o"];
    for linker in ["bfd", "gold", "lld", "mold"] {
        sandbox
            .command("g++")
            .words(&format!("-fuse-ld={linker} -Wl,--gc-sections a.o b.o -o {linker}"))
            .succeeds();
        files.push(linker);
    }
    sandbox.command("strip").words("bfd -o stripped").succeeds();
    // The template is printed once, and each unit's own static function once.
    let expected = [
        "NOPRUNE: shift(float*, int)",
        "NOPRUNE: shift(float*, int)",
        "NOPRUNE: void scale<float>(float*, int)",
    ];
    for file in files.into_iter().chain(["stripped"]) {
        let mut kept = headlines(&sandbox, file);
        kept.retain(|line| line.starts_with("NOPRUNE"));
        assert_eq!(kept, expected, "{file}");
        assert_eq!(report(&sandbox, file)["totals"]["redundant"], 0);
    }
    let sections = sandbox.command("readelf").words("-lW bfd").succeeds();
    assert!(!sections.contains("primrose.clones"), "the records are loaded:\n{sections}");
    assert!(sandbox.primrose("clones --diff scale<float> bfd").succeeds().contains("%ymm"));
}
