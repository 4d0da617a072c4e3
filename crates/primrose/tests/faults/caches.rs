//! Caches that are corrupt, half-written, unwritable or out of date.

use primrose_testkit::{Run, Toolchain};

use crate::{LAUNCHERS, Machine, PATHS, assert_proved, build};

#[test]
fn a_corrupt_or_half_written_cache_is_made_again() {
    let machine = Machine::new().with_quick_plugin_builds();
    let entries = "find cache -type f ! -name '*.sum' ! -name lock";
    let overwrite = "-exec sh -c 'printf garbage | dd of=$0 bs=1 seek=$(($(wc -c < $0) / 2)) conv=notrunc status=none' {} ';'";
    let damages = [
        "mkdir -p cache".to_owned(),
        format!("{entries} {overwrite}"),
        format!("{entries} -exec truncate --size 9 {{}} +"),
        format!("{entries} -delete"),
        "find cache -name '*.sum' -delete".to_owned(),
        // A machine that loses power may keep the names and none of the data.
        "find cache -type f -exec truncate --size 0 {} +".to_owned(),
    ];
    for (round, damage) in damages.iter().enumerate() {
        for launcher in LAUNCHERS {
            machine.shell(damage).succeeds_silently();
            machine.with_own_cache(&build(launcher)).succeeds_silently();
            if launcher == "cover" {
                assert_proved(&machine.with_own_cache(&format!("./program; {PATHS}")).succeeds_silently());
            }
            machine.assert_built(launcher);
        }
        assert_eq!(machine.read("plugins-built").len(), 2 * round + 1, "{damage}");
    }
}

#[test]
fn an_unwritable_cache_names_its_cure() {
    let machine = Machine::new();
    for launcher in LAUNCHERS {
        let mut compile = machine.shell(&build(launcher));
        assert!(compile.env("PRIMROSE_CACHE", "kernels.c/cache").fails().contains("set PRIMROSE_CACHE"));
    }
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
    machine.write("script", format!("#!/bin/sh\nexec {} \"$@\"\n", machine.path("gcc").display()));
    for (toolchain, version) in
        [(Toolchain::Gcc12, " 12."), (Toolchain::Gcc15, " 15."), (Toolchain::Gcc12, " 12.")]
    {
        machine.shell("chmod +x script; ln -sf \"$0\" gcc").arg(toolchain.cc()).succeeds();
        for compiler in ["./gcc", "./script"] {
            for launcher in LAUNCHERS {
                machine.shell(&build(launcher).replace("gcc", compiler)).succeeds_silently();
                machine.assert_built(launcher);
            }
            assert!(machine.primrose("doctor").arg(compiler).succeeds().contains(&format!("GCC{version}")));
        }
    }
}

#[test]
fn coverage_goes_on_across_an_upgrade_of_the_compiler() {
    let machine = Machine::new();
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc15] {
        let script =
            format!("ln -sf \"$0\" gcc; {}; ./program; {PATHS}", build("cover").replace("gcc", "./gcc"));
        assert_proved(&machine.shell(&script).arg(toolchain.cc()).succeeds_silently());
    }
}
