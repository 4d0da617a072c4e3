//! Merging, stale data and bad files.

use std::fs;

use primrose_testkit::{Run, Sandbox, sandbox, text};

use crate::{Covering, SIGN, figure, function, list};

fn built() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN).primrose("cover --method automaton gcc sign.c -o sign").succeeds_silently();
    sandbox
}

#[test]
fn compiling_registers_every_function() {
    let sandbox = sandbox!();
    sandbox
        .write("sign.c", SIGN)
        .primrose("cover gcc -c sign.c")
        .env("PRIMROSE_DATA", "data")
        .succeeds_silently();
    let report = sandbox.primrose("paths --json").env("PRIMROSE_DATA", "data").json();
    let sign = function(&report, "sign");
    assert_eq!((&sign["file"], &sign["line"], figure(sign)), (&"sign.c".into(), &2.into(), "0/3".into()));
}

#[test]
fn folders_merge_in_any_order_and_any_way() {
    let sandbox = built();
    sandbox.primrose("cover --method bitset gcc -O2 sign.c -o other").succeeds_silently();
    for (line, folder) in [("sign 1", "a"), ("sign -1", "b"), ("other 1 0", "c")] {
        sandbox.program(line).env("PRIMROSE_DATA", folder).succeeds_silently();
    }
    let expected = sandbox.report("--data a --data b --data c");
    assert_eq!(figure(function(&expected, "sign")), "3/3");
    assert_eq!(sandbox.report("--data c --data b --data a --data b"), expected);

    sandbox.primrose("paths --data c --data b --merge-into merged").succeeds_silently();
    sandbox.primrose("paths --data a --merge-into merged").succeeds_silently();
    assert_eq!(sandbox.report("--data merged"), expected);
    assert!(sandbox.files("merged", "run").iter().all(|file| file.metadata().unwrap().len() < 1000));

    sandbox
        .command("sh")
        .args(["-c", "mkdir copied && cp a/* b/* c/* copied 2>/dev/null; cp b/* c/* copied"])
        .succeeds();
    assert_eq!(sandbox.report("--data copied"), expected);
}

#[test]
fn reset_forgets_runs_but_not_functions() {
    let sandbox = built();
    sandbox.write(".primrose/notes.txt", "mine").program("sign 1").succeeds();
    sandbox.primrose("paths --reset").succeeds_silently();
    assert_eq!(sandbox.figure("sign"), "0/3");
    assert_eq!(sandbox.read(".primrose/notes.txt"), b"mine");
    sandbox.program("sign -1").succeeds();
    assert_eq!(sandbox.figure("sign"), "1/3");
}

#[test]
fn a_changed_function_is_stale_and_a_moved_one_is_not() {
    let sandbox = built();
    sandbox.program("sign 1 -1").succeeds();
    let main_before = sandbox.figure("main");
    // The graph is the same, and only a constant differs.
    sandbox.write("sign.c", format!("\n\n{}", SIGN.replace("x > 0", "x > 1"))).cover("sign.c -o new");
    for _ in 0..2 {
        let report = sandbox.report("");
        assert_eq!(figure(function(&report, "sign")), "0/3");
        assert_eq!(
            (figure(function(&report, "main")), &function(&report, "main")["line"]),
            (main_before.clone(), &11.into())
        );
        assert_eq!(list(&report["stale"]).iter().map(|stale| &stale["name"]).collect::<Vec<_>>(), ["sign"]);
        // Neither running the old program again nor losing the source changes which build is the later.
        sandbox.program("sign 1").succeeds();
        let _ = fs::remove_file(sandbox.path("sign.c"));
    }
    assert!(sandbox.primrose("paths").succeeds().contains("stale: sign in sign.c"));
    sandbox.primrose("paths --reset").succeeds();
    assert!(list(&sandbox.report("")["stale"]).is_empty());
    assert_eq!(sandbox.files(".primrose", "unit").len(), 1);
}

#[test]
fn a_changed_header_makes_its_users_stale() {
    let sandbox = sandbox!();
    sandbox.write("sign.c", format!("#include \"zero.h\"\n{}", SIGN.replace("x > 0", "x > ZERO")));
    sandbox.write("zero.h", "#define ZERO 0\n").cover("sign.c -o sign");
    sandbox.program("sign 1").succeeds();
    sandbox.write("zero.h", "#define ZERO 5\n").cover("sign.c -o sign");
    assert_eq!(sandbox.figure("sign"), "0/3");
    assert_eq!(list(&sandbox.report("")["stale"]).len(), 1);
}

#[test]
fn one_file_built_with_different_macros_has_both_functions() {
    let sandbox = sandbox!();
    sandbox.write(
        "sign.c",
        SIGN.replace("  return 0;", "#ifdef MORE\n  if (x == MORE) return 2;\n#endif\n  return 0;"),
    );
    sandbox.cover("sign.c -o less");
    sandbox.cover("-DMORE=0 sign.c -o more");
    sandbox.program("less 1").succeeds();
    sandbox.program("more 0 -1").succeeds();
    let report = sandbox.report("--function sign");
    let mut figures: Vec<_> = list(&report["functions"]).iter().map(figure).collect();
    figures.sort();
    assert_eq!(figures, ["1/3", "2/4"]);
    assert!(list(&report["stale"]).is_empty());
    function(&sandbox.report(""), "main");
}

#[test]
fn inline_functions_and_templates_count_once() {
    let sandbox = sandbox!();
    let header = "#include <vector>\ninline int odd(int x) { if (x % 2) return 1; return 0; }\n\
                  static inline int local(int x) { if (x % 2) return 1; return 0; }\n\
                  template <typename T> T half(T x) { if (x > 1) return x / 2; return x; }\n";
    sandbox.write("include/shared.h", header);
    sandbox
        .write("one.cc", "#include \"include/shared.h\"\nint one() { return odd(1) + local(1) + half(1); }");
    let main = "#include <shared.h>\nint one();\n\
                int main() { std::vector<int> two{2}; return one() + odd(two[0]) + local(2) + half(2) + half(0.0) - 4; }";
    sandbox.write("main.cc", main);
    sandbox.primrose("cover g++ -O2 -c one.cc").succeeds_silently();
    sandbox.primrose("cover g++ -I./include/../include main.cc one.o -o main").succeeds_silently();
    sandbox.program("main").succeeds();
    let figures = ["odd(int)", "local(int)", "int half<int>(int)", "double half<double>(double)"]
        .map(|name| sandbox.figure(name));
    assert_eq!(figures, ["2/2", "2/2", "2/2", "1/2"]);
    assert_eq!(list(&sandbox.report("")["functions"]).len(), 6);
    assert_eq!(list(&sandbox.report("--function half")["functions"]).len(), 2);
    sandbox.primrose("cover --system-headers g++ -Iinclude -c main.cc").succeeds_silently();
    assert!(!list(&sandbox.report("--function operator[]")["functions"]).is_empty());
}

#[test]
fn bad_files_are_named_and_left_untouched() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(Damage, &str); 5] = [
        (|bytes| bytes.truncate(bytes.len() / 2), "truncated"),
        (|bytes| bytes.truncate(10), "truncated"),
        (|bytes| bytes.clear(), "truncated"),
        (|bytes| bytes[..4].copy_from_slice(b"\x7fELF"), "not primrose's"),
        (|bytes| bytes[8] = 9, "format version 9"),
    ];
    let sandbox = built();
    sandbox.write("other.c", "int other(void) { return 0; }").cover("-c other.c");
    let run = |line| {
        sandbox.program(line).env("PRIMROSE_DATA", "data").env("PRIMROSE_MEMORY", "1M").succeeds_silently()
    };
    for extension in ["run", "unit"] {
        for (damage, reason) in damages {
            run("sign 1");
            let file = sandbox.files("data", extension).remove(0);
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(&file, &bytes).unwrap();
            run("sign -1");
            let outcome = sandbox.primrose("paths --json --data data --data .primrose").outcome();
            let (messages, report) =
                (text(&outcome.stderr), serde_json::from_slice(&outcome.stdout).unwrap());
            assert_eq!(outcome.status.code(), Some(3));
            assert!(
                messages.contains(file.file_name().unwrap().to_str().unwrap()) && messages.contains(reason),
                "{messages}"
            );
            assert_eq!(figure(function(&report, "sign")), if extension == "run" { "1/3" } else { "2/3" });
            assert_eq!(
                (figure(function(&report, "other")).as_str(), &report["partial"]),
                ("0/1", &true.into())
            );
            assert_eq!(sandbox.primrose("paths --reset --data data").outcome().status.code(), Some(3));
            assert!(fs::read(&file).unwrap() == bytes);
            fs::remove_dir_all(sandbox.path("data")).unwrap();
        }
    }
}

#[test]
fn no_damage_to_a_run_file_crashes_the_reader_or_the_program() {
    let sandbox = built();
    let run = || sandbox.program("sign 1 0 -1 1").env("PRIMROSE_MEMORY", "8K").succeeds();
    run();
    let file = sandbox.files(".primrose", "run").remove(0);
    let (whole, mut random) = (fs::read(&file).unwrap(), fastrand::Rng::with_seed(1));
    let mut refused = 0;
    for _ in 0..300 {
        let mut bytes = whole.clone();
        for _ in 0..3 {
            bytes[4 * random.usize(..120) + random.usize(..8) / 7] = random.u8(..24);
        }
        fs::write(&file, bytes).unwrap();
        run();
        let data = primrose_coverage::Data::read(&[sandbox.path(".primrose")]).unwrap();
        refused += data.problems.len() + primrose_coverage::Report::new(&data, |_| true).problems.len();
    }
    assert!(refused > 100);
}

#[test]
fn each_hand_written_version_counts_by_itself() {
    let sandbox = sandbox!();
    let source = "__attribute__((target(\"default\"))) int pick(int x) { return x; }\n\
                  __attribute__((target(\"popcnt\"))) int pick(int x) { if (x) return 1; return 0; }\n\
                  int main() { return pick(0); }";
    sandbox.write("pick.cc", source).primrose("cover g++ -O2 pick.cc -o pick").succeeds_silently();
    let figures =
        || list(&sandbox.report("--function pick")["functions"]).iter().map(figure).collect::<Vec<_>>();
    sandbox.program("pick").succeeds();
    assert_eq!(figures(), ["0/1", "1/2"]);
    sandbox.program("pick").env("PRIMROSE_MAX_TARGET", "default").succeeds();
    assert_eq!(figures(), ["1/1", "1/2"]);
}
