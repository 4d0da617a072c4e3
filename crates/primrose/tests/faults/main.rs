//! A machine that lets the build down. Each fault ends in a right result or a clear error, and the next run works.

mod caches;
mod data;
mod disks;
mod races;
mod signals;

use std::ops::Deref;
use std::process::Command;

use primrose_testkit::{Run, Sandbox, sandbox};

const LAUNCHERS: [&str; 2] = ["multiversion", "cover"];

/// Needs proofs, and so the cache. `again` has four paths: two are infeasible, and the program takes one.
const PATHS: &str = "primrose paths --function again";
const AGAIN: &str =
    "void again(int n) {\n  static volatile int seen;\n  if (n > 0) seen = 1;\n  if (n > 0) seen = 2;\n}
__attribute__((constructor)) static void once(void) { again(1); }\n";

const PROFILE: &str = "primrose profile --rounds 2 ./work";
const WORK: &str = "__attribute__((noipa)) void hot(int *a) { for (int i = 0; i < 999; i++) a[i] *= a[i]; }
#include <time.h>
int main(void) { static int a[999]; while (clock() < 30000) for (int i = 0; i < 999; i++) hot(a); }\n";

struct Machine(Sandbox);

impl Deref for Machine {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Machine {
    fn new() -> Self {
        let sandbox = sandbox!();
        sandbox.write("kernels.c", [include_str!("../multiversion/programs/kernels.c"), AGAIN].concat());
        Self(sandbox)
    }

    /// With a covered `program` that has run, and a `work` to profile.
    fn with_programs() -> Self {
        let machine = Self::new();
        machine.write("work.c", WORK);
        let script =
            format!("{}; ./program; primrose multiversion --keep-all gcc -O3 work.c -o work", build("cover"));
        machine.shell(&script).succeeds_silently();
        machine
    }

    /// Puts a `g++` in `tools` that adds a line to `plugins-built`, and copies the plugin that the other tests use.
    /// That spares seconds where the plugin's build is not itself under test.
    fn with_quick_plugin_builds(self) -> Self {
        let verbose = self.shell("primrose cover gcc -v -c -x c /dev/null -o /dev/null 2>&1").succeeds();
        let plugin = verbose.split([' ', '\'']).find_map(|word| word.strip_prefix("-fplugin=")).unwrap();
        let count = self.path("plugins-built");
        self.tool("g++", &format!("for last; do :; done; echo >> {count:?}; cat {plugin} > \"$last\""));
        self
    }

    fn tool(&self, name: &str, script: &str) {
        // A shell writes it, since a file that this process has open for writing could not be run.
        self.shell("mkdir -p tools; printf '#!/bin/sh\\n%s\\n' \"$1\" > tools/$0; chmod +x tools/$0")
            .args([name, script])
            .succeeds();
    }

    /// A script with a cache of this machine's own, and with `tools` first on its `PATH`.
    fn with_own_cache(&self, script: &str) -> Command {
        self.shell(&format!("export PRIMROSE_CACHE=$PWD/cache PATH=$PWD/tools:$PATH; {script}"))
    }

    /// Checks that `program` runs, and is what the launcher should make; then deletes it, and its data.
    #[track_caller]
    fn assert_built(&self, launcher: &str) {
        self.shell("./program").succeeds_silently();
        let (report, expected) = match launcher {
            "cover" => ("paths --effort 0 --function scale", " 4      5 "),
            _ => ("clones program", "NOPRUNE: scale"),
        };
        let report = self.primrose(report).succeeds_silently();
        assert!(report.contains(expected), "{report}");
        self.shell("rm -rf program .primrose").succeeds();
    }

    #[track_caller]
    fn assert_next_run_works(&self, launcher: &str) {
        self.shell(&build(launcher)).succeeds_silently();
        self.assert_built(launcher);
    }
}

fn build(launcher: &str) -> String {
    format!("primrose {launcher} gcc -O3 kernels.c -o program")
}

/// Checks the table that [`PATHS`] printed.
#[track_caller]
fn assert_proved(table: &str) {
    let row = table.lines().find(|line| line.contains("again")).unwrap_or_default();
    assert!(row.split_whitespace().take(6).eq(["1", "4", "25.0%", "2", "0", "50.0%"]), "{table}");
}
