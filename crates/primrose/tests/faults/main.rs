//! A machine that lets the build down. Each fault ends in a right result or a clear error, and the next run works.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};
use rustix::process::{Pid, Signal, getpgid, kill_process};

const LAUNCHERS: [&str; 2] = ["multiversion", "cover"];

struct Machine(Sandbox);

impl Machine {
    fn new() -> Self {
        let sandbox = sandbox!();
        sandbox.write("kernels.c", include_str!("../multiversion/programs/kernels.c"));
        Self(sandbox)
    }

    /// A script that has a `disk` folder, mounted with these options, that no other process sees.
    fn with_disk(&self, options: &str, script: &str) -> Command {
        let script = format!("mkdir -p disk; mount -t tmpfs -o {options} none disk; {script}");
        let mut command = self.0.shell("exec unshare --map-root-user --mount sh -ec \"$0\"");
        command.arg(script);
        command
    }

    /// Checks that `program` runs, and is what the launcher should make; then deletes it, and its data.
    #[track_caller]
    fn assert_built(&self, launcher: &str) {
        self.0.shell("./program").succeeds_silently();
        let (report, expected) = match launcher {
            "cover" => ("paths --effort 0 --function scale", " 4      5 "),
            _ => ("clones program", "NOPRUNE: scale"),
        };
        let report = self.0.primrose(report).succeeds_silently();
        assert!(report.contains(expected), "{report}");
        self.0.shell("rm -rf program .primrose").succeeds();
    }

    #[track_caller]
    fn assert_next_run_works(&self, launcher: &str) {
        self.0.shell(&build(launcher)).succeeds_silently();
        self.assert_built(launcher);
    }
}

fn build(launcher: &str) -> String {
    format!("primrose {launcher} gcc -O3 kernels.c -o program")
}

#[test]
fn a_cache_that_fills_its_disk_names_the_cure_and_recovers() {
    let machine = Machine::new();
    // The disk is full from the start, then fills while the plugin's source is unpacked, then has room.
    let mut script = "export PRIMROSE_CACHE=disk; head -c 64K /dev/zero > disk/filler".to_owned();
    for room in [":", "rm disk/filler"] {
        script += &format!("; {room}");
        for launcher in LAUNCHERS {
            script += &format!("; {} 2>> errors || test $? = 2; test ! -e program", build(launcher));
        }
    }
    script += &format!("; mount -o remount,size=16m disk; {}", build("cover"));
    machine.with_disk("size=64k", &script).succeeds_silently();
    let errors = text(&machine.0.read("errors"));
    let is_clear = |line: &&str| line.contains("set PRIMROSE_CACHE") && line.contains("No space left");
    assert_eq!(errors.lines().filter(is_clear).count(), 4, "{errors}");
    machine.assert_built("cover");
}

#[test]
fn a_full_disk_for_outputs_or_temporary_files_fails_as_it_does_plainly() {
    for launcher in LAUNCHERS {
        let machine = Machine::new();
        machine.assert_next_run_works(launcher);
        for call in ["-c kernels.c -o disk/kernels.o", "-S kernels.c -o disk/kernels.s", "-c kernels.c"] {
            let temporary = if call.contains("disk") { "." } else { "disk" };
            let script = format!(
                "head -c 4K /dev/zero > disk/filler; TMPDIR={temporary} primrose {launcher} gcc -O3 {call}"
            );
            let messages = machine.with_disk("size=4k", &script).fails();
            assert!(messages.contains("No space left"), "{call}: {messages}");
            assert!(!machine.0.path("kernels.o").exists());
        }
        machine.assert_next_run_works(launcher);
    }
}

#[test]
fn a_full_disk_for_coverage_data_stops_neither_the_build_nor_the_program() {
    let machine = Machine::new();
    let script = format!(
        "export PRIMROSE_DATA=disk; head -c 4K /dev/zero > disk/filler; {} 2> building; ./program 2> running
         mount -o remount,size=16m disk; ./program; primrose paths --effort 0 --function scale",
        build("cover")
    );
    let report = machine.with_disk("size=4k", &script).succeeds_silently();
    assert!(report.contains(" 4      5 "), "{report}");
    assert!(text(&machine.0.read("building")).contains("set PRIMROSE_DATA"));
    assert!(text(&machine.0.read("running")).contains("primrose"));
}

#[test]
fn a_missing_or_read_only_home_needs_no_setting() {
    let machine = Machine::new();
    let homeless = |home: &str, launcher| {
        let script =
            format!("unset PRIMROSE_CACHE XDG_CACHE_HOME; HOME=$PWD/{home} TMPDIR=$PWD {}", build(launcher));
        machine.with_disk("ro", &script)
    };
    for home in ["disk", "disk/nobody"] {
        for launcher in LAUNCHERS {
            homeless(home, launcher).succeeds_silently();
            machine.assert_built(launcher);
        }
    }
    // Code is loaded from the stand-in, so one that others can write is refused.
    machine.0.shell("chmod 777 primrose-0").succeeds();
    assert!(homeless("disk", "cover").fails().contains("not yours alone; set PRIMROSE_CACHE"));
}

#[test]
fn a_read_only_cache_that_is_warm_serves() {
    for launcher in LAUNCHERS {
        let machine = Machine::new();
        machine.assert_next_run_works(launcher);
        // With another PATH, the compiler is one that the cache does not remember.
        let script = format!(
            "mount --bind -o ro \"$PRIMROSE_CACHE\" disk; PRIMROSE_CACHE=disk PATH=$PATH:$PWD {}",
            build(launcher)
        );
        machine.with_disk("ro", &script).succeeds_silently();
        machine.assert_built(launcher);
    }
}

#[test]
fn a_compiler_upgraded_in_place_gets_its_own_plugin() {
    let machine = Machine::new();
    // The script stays as it is, as ccache's stand-in for a compiler does.
    machine.0.write("script", format!("#!/bin/sh\nexec {} \"$@\"\n", machine.0.path("gcc").display()));
    for (toolchain, version) in
        [(Toolchain::Gcc12, " 12."), (Toolchain::Gcc15, " 15."), (Toolchain::Gcc12, " 12.")]
    {
        machine.0.shell("chmod +x script; ln -sf \"$0\" gcc").arg(toolchain.cc()).succeeds();
        for compiler in ["./gcc", "./script"] {
            for launcher in LAUNCHERS {
                machine.0.shell(&build(launcher).replace("gcc", compiler)).succeeds_silently();
                machine.assert_built(launcher);
            }
            assert!(machine.0.primrose("doctor").arg(compiler).succeeds().contains(&format!("GCC{version}")));
        }
    }
}

#[test]
fn a_killed_analysis_process_fails_the_compile_clearly() {
    for launcher in LAUNCHERS {
        let machine = Machine::new();
        machine.assert_next_run_works(launcher);
        // The dump fills its pipe, so the compiler cannot end until we read it.
        let mut compile = machine.0.shell(&format!("{} -fdump-rtl-all=stdout", build(launcher)));
        let compile = compile.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        kill_process(analysis_process_in(compile.id()), Signal::KILL).unwrap();
        let outcome = compile.wait_with_output().unwrap();
        let messages = text(&outcome.stderr);
        assert!(
            outcome.status.code() == Some(1) && messages.contains("the analysis process ended early"),
            "{messages}"
        );
        assert!(!machine.0.path("program").exists());
        machine.assert_next_run_works(launcher);
    }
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
fn a_build_killed_while_it_makes_the_plugin_holds_up_no_other() {
    let machine = Machine::new();
    machine.0.write("tools/g++", "#!/bin/sh\nkill -KILL $PPID\n");
    let cold =
        |script: String| machine.0.shell(&script).env("PRIMROSE_CACHE", machine.0.path("cache")).outcome();
    for launcher in LAUNCHERS {
        let killed = cold(format!("chmod +x tools/*; PATH=$PWD/tools:$PATH; {} || exit", build(launcher)));
        assert_eq!(killed.status.code(), Some(128 + 9));
    }
    assert!(cold(build("cover")).status.success());
    machine.assert_built("cover");
    // What a crash leaves half-written is made again.
    let damage = "truncate --size 9 cache/compilers/*/*.json cache/runtimes/*/*.s";
    assert!(cold(format!("{damage}; {}", build("cover"))).status.success());
    machine.assert_built("cover");
}
