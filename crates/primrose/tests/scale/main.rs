//! Input at and past each stated limit, and input that is very deep. Every command runs under a cap on its memory,
//! its stack and its CPU time. How they grow below the limits is for `scripts/bench scale` to measure.

mod depth;
mod limits;
mod runtime;

use std::process::Command;

use primrose_testkit::{Run, Sandbox, sandbox};
use serde_json::Value;

/// What no process may pass: 1 GB of address space, and a minute, which only a runaway would take.
const CAPS: &str = "ulimit -v 1000000; ulimit -t 60; export RAYON_NUM_THREADS=2";
/// The compiler raises its own limit again.
const SMALL_STACKS: &str = "ulimit -S -s 512; export RUST_MIN_STACK=524288";

struct Capped(Sandbox);

impl Capped {
    fn new(file: &str, source: &str) -> Self {
        let sandbox = sandbox!();
        sandbox.write(file, source);
        sandbox.primrose("doctor gcc").succeeds();
        Self(sandbox)
    }

    fn shell(&self, script: &str) -> Command {
        self.0.shell(&format!("{CAPS}; {SMALL_STACKS}; {script}"))
    }

    /// The function with this name in what the script prints, which is JSON.
    #[track_caller]
    fn function(&self, script: &str, name: &str) -> Value {
        let report: Value = serde_json::from_str(&self.shell(script).succeeds_silently()).unwrap();
        let found = report["functions"].as_array().unwrap().iter().find(|function| function["name"] == name);
        found.unwrap_or_else(|| panic!("there is no `{name}` in {report:#}")).clone()
    }

    /// Covers `a.c`, runs it, and reports on `f`.
    #[track_caller]
    fn coverage(&self, options: &str) -> Value {
        self.function(&format!("primrose cover {options} gcc a.c; ./a.out; primrose paths --json"), "f")
    }
}

fn each(count: usize, line: impl FnMut(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// The covered, the infeasible and all paths.
fn figures(function: &Value) -> [&str; 3] {
    ["covered", "infeasible", "total"].map(|field| function[field].as_str().unwrap())
}
