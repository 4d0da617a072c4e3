//! Disks that are full or read-only, and homes that are not there.

use primrose_testkit::{Run, text};

use crate::{LAUNCHERS, Machine, PATHS, PROFILE, assert_proved, build};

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
    script += &format!("; resize_disk 16m; {}", build("cover"));
    machine.with_disk("size=64k", &script).succeeds_silently();
    let errors = text(&machine.read("errors"));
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
            assert!(!machine.path("kernels.o").exists());
        }
        machine.assert_next_run_works(launcher);
    }
}

#[test]
fn a_full_disk_for_coverage_data_stops_neither_the_build_nor_the_program() {
    let machine = Machine::new();
    let script = format!(
        "export PRIMROSE_DATA=disk; head -c 4K /dev/zero > disk/filler; {} 2> building; ./program 2> running
         resize_disk 16m; ./program; primrose paths --effort 0 --function scale",
        build("cover")
    );
    let report = machine.with_disk("size=4k", &script).succeeds_silently();
    assert!(report.contains(" 4      5 "), "{report}");
    assert!(text(&machine.read("building")).contains("set PRIMROSE_DATA"));
    assert!(text(&machine.read("running")).contains("primrose"));
}

#[test]
fn a_report_that_fills_its_disk_fails_and_can_be_written_again() {
    let machine = Machine::with_programs();
    for output in
        ["--html disk/out", "--lcov disk/out", "--cobertura disk/out", "--merge-into disk/out", "> disk/out"]
    {
        let command = if output.contains("merge") { "primrose paths" } else { PATHS };
        let script = format!(
            "head -c 4K /dev/zero > disk/filler; {command} {output} 2> errors || echo status $?
             resize_disk 16m; {command} {output}; mv disk/out again
             {command} {output}; diff -r again disk/out; rm -r again"
        );
        assert!(machine.with_disk("size=4k", &script).succeeds_silently().contains("status 2"), "{output}");
        assert!(text(&machine.read("errors")).contains("No space left"), "{output}");
    }
    let script = format!("head -c 4K /dev/zero > disk/filler; PRIMROSE_CACHE=disk {PATHS}");
    assert_proved(&machine.with_disk("size=4k", &script).succeeds_silently());
}

/// Part of a profile would be a valid one, in which the other functions do not matter.
#[test]
fn a_profile_that_fills_its_disk_leaves_the_last_one_whole() {
    let machine = Machine::with_programs();
    // This name makes the new profile larger than the old one's room.
    let name = "hot".repeat(2000);
    machine.primrose(&format!("multiversion gcc -O3 -Dhot={name} work.c -o work")).succeeds_silently();
    let profile = PROFILE.replace("--rounds", "-o disk/link --rounds");
    let script = format!(
        "echo earlier > disk/profile; ln -s profile disk/link; {profile} 2> errors || echo status $?; cat disk/*
         resize_disk 16m; {profile} > /dev/null; cp disk/profile ."
    );
    assert_eq!(machine.with_disk("size=4k", &script).succeeds_silently(), "status 2\nearlier\nearlier\n");
    assert!(text(&machine.read("errors")).contains("cannot write disk/link: No space left"));
    assert!(text(&machine.read("profile")).contains(&name));
}

#[test]
fn a_missing_or_read_only_home_needs_no_setting() {
    let machine = Machine::new().with_quick_plugin_builds();
    let homeless = |home: &str, launcher| {
        let script = format!(
            "unset PRIMROSE_CACHE XDG_CACHE_HOME; PATH=$PWD/tools:$PATH HOME=$PWD/{home} TMPDIR=$PWD {}",
            build(launcher)
        );
        machine.with_disk("ro", &script)
    };
    for home in ["disk", "disk/nobody"] {
        for launcher in LAUNCHERS {
            homeless(home, launcher).succeeds_silently();
            machine.assert_built(launcher);
        }
    }
    // Code is loaded from the stand-in, so one that others can write is refused.
    machine.shell("chmod 777 primrose-0").succeeds();
    assert!(homeless("disk", "cover").fails().contains("not yours alone; set PRIMROSE_CACHE"));
}

#[test]
fn with_nowhere_for_a_cache_only_a_build_fails() {
    let machine = Machine::with_programs();
    for home in ["disk", "disk/nobody"] {
        let homeless = |script: &str| {
            let setting =
                format!("unset PRIMROSE_CACHE XDG_CACHE_HOME; export HOME=$PWD/{home} TMPDIR=$PWD/disk");
            machine.with_disk("ro", &format!("{setting}; {script}"))
        };
        assert_proved(&homeless(&format!("primrose paths --reset; ./program; {PATHS}")).succeeds_silently());
        assert!(homeless(PROFILE).succeeds_silently().contains("hot"));
        for launcher in LAUNCHERS {
            assert!(homeless(&build(launcher)).fails().contains("set PRIMROSE_CACHE"));
        }
    }
}
