//! The verdicts of a build, read back from wherever its objects end up.

use primrose_testkit::Run;
use serde_json::Value;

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

#[test]
fn each_format_opens_whole_alone_and_beside_the_others() {
    let sandbox = sandbox();
    let format1 = include_str!("cases/format1.s");
    let bare =
        format!(".pushsection .primrose.clones\n.ascii \"{}", &format1[format1.find("PRIMCLN").unwrap()..]);
    sandbox
        .write("note.s", format1)
        .write("bare.s", bare)
        .write("format2.s", include_str!("cases/format2.s"));
    sandbox.write("recorded.c", include_str!("cases/recorded.c"));
    sandbox.write("new.c", "void fresh(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= a[i] >> 3; }");
    let script =
        "primrose multiversion --no-records --no-clone '[ibt]*' --no-clone sum gcc -O3 -fPIC -c recorded.c
        primrose multiversion gcc -O3 -fPIC -c new.c; gcc -c note.s bare.s format2.s";
    sandbox.shell(script).succeeds_silently();
    let expected: Vec<Value> = serde_json::from_str(include_str!("cases/recorded.json")).unwrap();
    for record in ["note.o", "bare.o", "format2.o"] {
        for linker in ["bfd", "gold", "lld", "mold"] {
            sandbox
                .command("gcc")
                .words(&format!("-shared -fuse-ld={linker} recorded.o {record} new.o"))
                .succeeds();
            let mut report = report(&sandbox, "a.out");
            assert_eq!(report["totals"]["pruned_for_floats"], 1);
            let functions = report["functions"].as_array_mut().unwrap();
            let fresh = functions.extract_if(.., |function| function["name"] == "fresh").collect::<Vec<_>>();
            assert_eq!((fresh.len(), &fresh[0]["source"]), (1, &"new.c".into()));
            for function in functions.iter_mut() {
                let is_estimate = ["scale", "idle"].contains(&function["name"].as_str().unwrap());
                let mark = function["versions"][1].as_object_mut().unwrap().remove("profile_might_overturn");
                assert_eq!(mark.is_some(), is_estimate, "{function}");
                function["file"] = "old.o".into();
            }
            assert_eq!(*functions, expected, "{record} {linker}");
        }
    }
}

#[test]
fn whole_records_outlive_all_that_keeps_debugging_information() {
    let sandbox = sandbox();
    // Enough units for compression to pay.
    let source =
        "static __attribute__((used)) void scale(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 1001; }
        static __attribute__((used)) int idle(void) { return 1; }";
    sandbox.write("a.c", source);
    let expected = [["PRUNE: idle"; 4], ["NOPRUNE: scale"; 4]].concat();
    for flags in ["-g0", "-g -gsplit-dwarf -gz"] {
        sandbox.primrose("multiversion gcc -O3 -fPIC -c a.c").words(flags).succeeds_silently();
        for linker in ["bfd", "gold", "lld", "mold"] {
            for options in ["-r", "-shared -gz"] {
                let options = format!("-fuse-ld={linker} {options} a.o a.o a.o a.o");
                sandbox.command("gcc").words(&options).succeeds_silently();
                assert_eq!(headlines(&sandbox, "a.out"), expected, "{flags} {options}");
            }
        }
    }
    for options in ["-fuse-ld=gold -gz=zlib-gnu", "-fuse-ld=mold -Wl,--compress-debug-sections=zstd"] {
        sandbox.command("gcc").words(options).words("-shared a.o a.o a.o a.o").succeeds();
        assert_eq!(headlines(&sandbox, "a.out"), expected, "{options}");
    }
    sandbox.shell("strip -g a.o -o lean.o; gcc -shared lean.o a.o").succeeds();
    assert_eq!(headlines(&sandbox, "a.out"), ["PRUNE: idle", "NOPRUNE: scale", "NOPRUNE: scale"]);
}

#[test]
fn records_add_little_to_a_stripped_library_and_can_be_left_out() {
    let sandbox = sandbox();
    // Every unit has the same templates, with long names, and functions of its own, most with nothing to gain.
    let source = "#include <map>\n#include <string>
        #define JOIN(a, b) a##b
        #define OWN(name, unit) JOIN(name, unit)
        template <class Tag, int N> __attribute__((noipa)) void scale(Tag *, int *a, int n) {
          for (int i = 0; i < n; i++) a[i] *= 1001 + N;
        }
        template <int N> __attribute__((noipa)) int count(int *a) { return a[N] / (a[0] + N); }
        template <int... N> int all(int *a, int n, std::integer_sequence<int, N...>) {
          (scale<std::map<std::string, std::string>, N % 12>(nullptr, a, n), ...);
          return (count<N + 1000 * UNIT>(a) + ...);
        }
        __attribute__((visibility(\"default\"))) int OWN(entry, UNIT)(int *a, int n) {
          return all(a, n, std::make_integer_sequence<int, 60>());
        }
        void OWN(kernel, UNIT)(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= a[i] >> 3; }";
    sandbox.write("unit.cc", source);
    let script = "for unit in 1 2 3 4 5 6; do
          primrose multiversion g++ -O3 -fPIC -fvisibility=hidden -DUNIT=$unit -c unit.cc -o $unit.o
        done
        g++ -shared -s ?.o -o with.so; strip -R .primrose.clones with.so -o without.so
        primrose multiversion --no-records g++ -O3 -DUNIT=1 -c unit.cc -o none.o; readelf -SW none.o";
    let sections = sandbox.shell(script).succeeds_silently();
    assert!(!sections.contains(".primrose"), "{sections}");
    let [with, without] = ["with.so", "without.so"].map(|file| sandbox.read(file).len());
    assert!(without < with && 100 * with < 103 * without, "{with} bytes against {without}");
    let kept = |file| report(&sandbox, file)["totals"]["kept"].take();
    assert_eq!((kept("with.so"), kept("none.o")), (18.into(), 13.into()));
    assert!(headlines(&sandbox, "with.so").contains(&"NOPRUNE: kernel6(int*, int)".to_owned()));
}
