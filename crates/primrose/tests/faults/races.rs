//! Many processes or threads that each find nothing ready, all at once.

use std::process::{Command, Stdio};

use primrose_testkit::{Run, Toolchain, text};

use crate::{LAUNCHERS, Machine, PATHS, assert_proved};

const RACERS: usize = 64;

/// Starts all the commands before it waits for any, and gives what each printed.
fn race(command: impl Fn(usize) -> Command) -> Vec<String> {
    let start = |number| command(number).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let racers: Vec<_> = (0..RACERS).map(start).collect();
    let outcomes: Vec<_> = racers.into_iter().map(|racer| racer.wait_with_output().unwrap()).collect();
    assert!(
        outcomes.iter().all(|outcome| outcome.status.success() && outcome.stderr.is_empty()),
        "{outcomes:?}"
    );
    outcomes.iter().map(|outcome| text(&outcome.stdout)).collect()
}

#[test]
fn builds_runs_and_reports_race_on_a_cold_cache() {
    for launcher in LAUNCHERS {
        let machine = Machine::new().with_quick_plugin_builds();
        // The plugin takes long enough for all the others to come and wait for it.
        machine.shell("sed -i '1a sleep 1' tools/g++").succeeds();
        race(|number| {
            machine.with_own_cache(&format!("primrose {launcher} gcc -O3 -c kernels.c -o {number}.o"))
        });
        assert_eq!(machine.read("plugins-built").len(), 1);
        assert!((1..RACERS).all(|number| machine.read(format!("{number}.o")) == machine.read("0.o")));
        machine.shell("gcc 0.o -o program").succeeds_silently();
        if launcher == "cover" {
            let tables = race(|_| machine.with_own_cache(&format!("./program; {PATHS}")));
            tables.iter().for_each(|table| assert_proved(table));
        }
        machine.assert_built(launcher);
    }
}

#[test]
fn threads_that_race_to_the_first_dispatch_all_get_the_right_version() {
    let machine = Machine::new();
    machine.write("race.c", include_str!("first_dispatch.c"));
    for (toolchain, low, high, rounds) in
        [(Toolchain::Gcc12, "sse2", "sse3", 300), (Toolchain::Aarch64, "crc", "sve", 10)]
    {
        let options =
            format!("-O2 -pthread -DLOW=\"{low}\" -DHIGH=\"{high}\" -DROUNDS={rounds} race.c -o race");
        machine.primrose("multiversion").arg(toolchain.cc()).words(&options).succeeds_silently();
        for (ceiling, version) in [("", 2), (low, 1), ("default", 0)] {
            let tally = toolchain
                .program(machine.path("race"))
                .env("PRIMROSE_MAX_TARGET", ceiling)
                .succeeds_silently();
            assert_eq!(tally, format!("{rounds} rounds ran version {version}\n"), "{toolchain:?} {ceiling}");
        }
    }
}
