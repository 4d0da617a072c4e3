//! Processes that are killed or interrupted.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::{Duration, Instant};

use primrose_testkit::{Run, text};
use rustix::process::{Pid, Signal, getpgid, kill_process};

use crate::{LAUNCHERS, Machine, PATHS, PROFILE, assert_proved, build};

/// A test that runs in the background would otherwise pass on its shell's deafness to interrupts.
const HEARING: &str = "exec env --default-signal=INT";

#[test]
fn a_killed_analysis_process_fails_the_compile_clearly() {
    for launcher in LAUNCHERS {
        let machine = Machine::new();
        machine.assert_next_run_works(launcher);
        // The dump fills its pipe, so the compiler cannot end until we read it.
        let mut compile = machine.shell(&format!("{} -fdump-rtl-all=stdout", build(launcher)));
        let compile = compile.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        kill_process(analysis_process_in(compile.id()), Signal::KILL).unwrap();
        let outcome = compile.wait_with_output().unwrap();
        let messages = text(&outcome.stderr);
        assert!(
            outcome.status.code() == Some(1) && messages.contains("the analysis process ended early"),
            "{messages}"
        );
        assert!(!machine.path("program").exists());
        machine.assert_next_run_works(launcher);
    }
}

#[test]
fn a_killed_analysis_process_gives_no_partial_ranges() {
    let machine = Machine::new();
    let functions = (0..2000).map(|number| format!("int f{number}(int x) {{ return x & {number}; }}\n"));
    machine.write("many.c", functions.collect::<String>());
    let mut ranges = machine.primrose("ranges gcc -c many.c -fdump-tree-ssa=stderr");
    let ranges = ranges.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    kill_process(analysis_process_in(ranges.id()), Signal::KILL).unwrap();
    let outcome = ranges.wait_with_output().unwrap();
    assert!(!outcome.status.success() && outcome.stdout.is_empty());
    assert!(text(&outcome.stderr).contains("the analysis process ended early"));
    assert!(machine.primrose("ranges --function f7 gcc -c many.c").succeeds_silently().contains("f7"));
}

/// Waits for `primrose serve` to start in this process group.
fn analysis_process_in(group: u32) -> Pid {
    let is_wanted = |process: &Pid| {
        let words = fs::read(format!("/proc/{}/cmdline", process.as_raw_nonzero())).unwrap_or_default();
        words.split(|&byte| byte == 0).nth(1) == Some(b"serve")
            && getpgid(Some(*process)).ok() == Pid::from_raw(group as i32)
    };
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(60) {
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        let mut processes = names.filter_map(|name| Pid::from_raw(name.to_str()?.parse().ok()?));
        if let Some(process) = processes.find(is_wanted) {
            return process;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("the analysis process never started");
}

#[test]
fn a_build_stopped_while_it_makes_the_plugin_holds_up_no_other() {
    let machine = Machine::new();
    for (stop, signal) in [("kill -KILL $PPID", 9), ("kill -INT 0", 2)] {
        machine.tool("g++", stop);
        for launcher in LAUNCHERS {
            let stopped =
                machine.with_own_cache(&format!("{HEARING} {}", build(launcher))).process_group(0).outcome();
            assert_eq!(stopped.status.signal(), Some(signal));
        }
    }
    let machine = machine.with_quick_plugin_builds();
    for launcher in LAUNCHERS {
        machine.with_own_cache(&build(launcher)).succeeds_silently();
        machine.assert_built(launcher);
    }
}

/// Interrupts `command` at each of these system calls in turn, and has `check` look at what is left. Each thread
/// counts its own calls.
fn interrupt_at_each(machine: &Machine, calls: &str, prepare: &str, command: &str, check: impl Fn()) {
    for number in 1.. {
        let strace =
            format!("strace -f -o calls -e trace={calls} -e inject={calls}:signal=INT:when={number}");
        let script = format!("{prepare}; {HEARING} RAYON_NUM_THREADS=1 {strace} {command}");
        let outcome = machine.with_own_cache(&script).outcome();
        if !text(&machine.read("calls")).contains("killed by SIGINT") {
            return assert!(outcome.status.success() && number > 1, "{command}: {outcome:?}");
        }
        assert!(!outcome.status.success(), "{command} hid an interrupt at call {number}");
        check();
    }
}

#[test]
fn an_interrupt_as_anything_is_stored_spoils_no_later_build() {
    let machine = Machine::new().with_quick_plugin_builds();
    for launcher in LAUNCHERS {
        interrupt_at_each(&machine, "/^rename,flock", "rm -rf cache", &build(launcher), || {
            assert!(!machine.path("program").exists());
            machine.with_own_cache(&build(launcher)).succeeds_silently();
            machine.assert_built(launcher);
        });
        machine.assert_built(launcher);
    }
}

#[test]
fn an_interrupt_in_the_assembler_leaves_no_object_and_no_temporary_file() {
    for launcher in LAUNCHERS {
        let machine = Machine::new();
        machine.tool("as", "kill -INT 0; sleep 5");
        let script = format!("mkdir temporary; TMPDIR=temporary {HEARING} {} -B tools/", build(launcher));
        assert_eq!(machine.shell(&script).process_group(0).outcome().status.signal(), Some(2));
        machine.shell("rmdir temporary; test ! -e program").succeeds();
        machine.assert_next_run_works(launcher);
    }
}

#[test]
fn a_covered_program_interrupted_as_it_makes_its_files_spoils_no_later_run() {
    let machine = Machine::with_programs();
    for calls in ["write", "ftruncate", "renameat2"] {
        interrupt_at_each(&machine, calls, "rm -rf .primrose", "./program", || {
            assert_proved(&machine.shell(&format!("./program; {PATHS}")).succeeds_silently());
        });
    }
}

#[test]
fn a_report_interrupted_at_any_write_is_written_right_the_next_time() {
    let machine = Machine::with_programs();
    for command in [&format!("{PATHS} --html out --lcov out/lcov"), "primrose paths --merge-into out"] {
        machine.shell(&format!("rm -rf out whole; {command}; mv out whole")).succeeds_silently();
        interrupt_at_each(&machine, "write", "rm -rf cache out", command, || {
            machine
                .with_own_cache(&format!("{command}; diff -r --exclude '.tmp*' whole out"))
                .succeeds_silently();
        });
    }
}

#[test]
fn an_interrupted_workload_leaves_the_last_profile() {
    let machine = Machine::with_programs();
    machine.write("primrose.profile", "earlier");
    let script = format!("{HEARING} primrose profile sh -c './work; kill -INT 0; sleep 5'");
    assert_eq!(machine.shell(&script).process_group(0).outcome().status.signal(), Some(2));
    let killed = machine.shell("primrose profile sh -c './work; kill -KILL $$'").fails();
    assert!(killed.contains("SIGKILL") && killed.contains("no profile was written"), "{killed}");
    assert_eq!(machine.read("primrose.profile"), b"earlier");
    assert!(machine.shell(PROFILE).succeeds_silently().contains("hot"));
}
