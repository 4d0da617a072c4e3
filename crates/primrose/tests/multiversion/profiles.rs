//! Versions picked by measurement. No test here rests on which version is faster.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};

use crate::{Report, multiversion};

const SOURCE: &str = "#include <pthread.h>
#define KERNEL(name, add) __attribute__((noipa)) void name(int *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i] * a[i] + add; }
KERNEL(hot, 1) KERNEL(threaded, 2) KERNEL(unused, 3)
static void *work(void *kernel) {
  int data[1000] = {0};
  for (int round = 0; round < 300000; round++) ((void (*)(int *, int))kernel)(data, 1000);
  return 0;
}
int main(int argc, char **argv) {
  pthread_t thread;
  pthread_create(&thread, 0, work, threaded);
  work(hot);
  return pthread_join(thread, 0) + argc - 1;
}";

/// A sandbox with the program, and the lines of its profile.
fn profiled(toolchain: Toolchain, link: &str) -> (Sandbox, Vec<String>) {
    let sandbox = sandbox!();
    sandbox.write("work.c", SOURCE);
    multiversion(&sandbox, "--keep-all", toolchain.cc(), &format!("-O3 work.c -pthread {link} -o"))
        .arg("the café program")
        .succeeds_silently();
    let shown =
        sandbox.primrose("profile --rounds 2 sh -c").arg("'./the café program' && true").succeeds_silently();
    assert!(shown.contains("%  hot  x86-64-v3 "), "{shown}");
    let lines = text(&sandbox.read("primrose.profile")).lines().map(str::to_owned).collect();
    (sandbox, lines)
}

fn words<'a>(lines: &'a [String], symbol: &str) -> Vec<&'a str> {
    let mut split = lines.iter().map(|line| line.split(' ').collect::<Vec<_>>());
    split.find(|words| words[0] == symbol).unwrap_or_else(|| panic!("no {symbol} in {lines:#?}"))
}

#[test]
fn a_profile_finds_the_functions_that_ran_in_any_thread() {
    for (toolchain, link) in
        [(Toolchain::Gcc12, "-pie"), (Toolchain::Gcc12, "-static"), (Toolchain::Clang19, "")]
    {
        let (_, lines) = profiled(toolchain, link);
        for symbol in ["hot", "threaded"] {
            let words = words(&lines, symbol);
            assert!(words[3].starts_with("default=") && words[4].starts_with("x86-64-v3="), "{words:?}");
        }
        assert_eq!(words(&lines, "unused")[2..], ["0.00%", "kept"]);
    }
}

#[test]
fn a_build_follows_its_profile_until_the_code_changes() {
    [Toolchain::Gcc12, Toolchain::Clang22].into_iter().for_each(follow_profile);
}

fn follow_profile(toolchain: Toolchain) {
    let (sandbox, lines) = profiled(toolchain, "");
    let line = |symbol, times| format!("{symbol} {} {times}\r\n", words(&lines, symbol)[1]);
    let profile = [
        "\u{feff}primrose profile 1\r\n\r\n".to_owned(),
        line("hot", "50% default=10+-0.1 x86-64-v3=5+-0.1"),
        line("threaded", "50% default=10+-0.1 x86-64-v3=12+-0.1"),
        line("unused", "0%"),
    ];
    sandbox.write("saved.profile", [profile.concat().as_bytes(), b"# caf\xe9\r\n"].concat());
    let build = || multiversion(&sandbox, "--profile saved.profile", toolchain.cc(), "-O3 -c work.c");
    sandbox.write("work.c", format!("/* Moving code changes nothing. */\n\n{SOURCE}"));
    build().succeeds_silently();
    let report = Report::of(&sandbox, "work.o");
    report.assert_keeps("hot");
    assert!(report.clones("hot")[0]["reason"].as_str().unwrap().contains("measured 2.00x"));
    report.assert_prunes("threaded", "slower");
    report.assert_prunes("unused", "does not matter");

    sandbox.write("work.c", SOURCE.replace("threaded, 2", "threaded, 20"));
    let messages = text(&build().outcome().stderr);
    assert!(messages.contains("`threaded` has changed") && !messages.contains("`hot`"), "{messages}");
    Report::of(&sandbox, "work.o").assert_keeps("threaded");
}

#[test]
fn bad_profiles_and_workloads_are_named() {
    let sandbox = sandbox!();
    sandbox.write("work.c", SOURCE).write("bad.profile", "primrose profile 1\n\nhot 12 50%\n");
    let refusal = multiversion(&sandbox, "--profile bad.profile", "gcc", "-c work.c").fails();
    assert!(refusal.contains("bad.profile: line 3"), "{refusal}");
    assert!(
        multiversion(&sandbox, "--profile none", "gcc", "-c work.c")
            .fails()
            .contains("cannot read the profile none")
    );

    multiversion(&sandbox, "", "gcc", "-O3 -s work.c -pthread").succeeds_silently();
    assert!(sandbox.primrose("profile ./a.out").fails().contains("stripped"));
    assert!(sandbox.primrose("profile ./a.out fail").fails().contains("the workload failed"));
    assert!(sandbox.primrose("profile true").fails().contains("primrose multiversion"));
    assert!(sandbox.primrose("profile ./absent").fails().contains("cannot run `./absent`"));
    assert!(!sandbox.path("primrose.profile").exists());
}

/// What a caller is told of `check` changes the code that the profile knows the caller by.
const CALLER: &str = include_str!("programs/caller.c");

fn build_with_profile(sandbox: &Sandbox, profile: &str) -> Report {
    multiversion(sandbox, &format!("--profile {profile}"), "gcc", "-O3 caller.c").succeeds_silently();
    Report::of(sandbox, "a.out")
}

#[test]
fn a_profile_applies_whichever_clones_were_made_for_it() {
    for options in ["--keep-all", ""] {
        let sandbox = sandbox!();
        sandbox.write("caller.c", CALLER);
        multiversion(&sandbox, options, "gcc", "-O3 caller.c").succeeds_silently();
        // The second profile is of the build that used the first.
        for _ in 0..2 {
            sandbox.primrose("profile --rounds 2 ./a.out").succeeds_silently();
            build_with_profile(&sandbox, "primrose.profile");
        }
        let new = "void fresh(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= a[i]; }";
        sandbox.write("caller.c", format!("{new}\n{CALLER}"));
        build_with_profile(&sandbox, "primrose.profile").assert_keeps("fresh");
    }
}

#[test]
fn a_profile_in_format_1_still_applies() {
    let sandbox = sandbox!();
    sandbox.write("caller.c", CALLER).write("old.profile", include_str!("programs/caller.profile"));
    let report = build_with_profile(&sandbox, "old.profile");
    assert!(report.clones("caller")[0]["reason"].as_str().unwrap().contains("measured"));
    report.assert_prunes("check", "does not matter");
}
