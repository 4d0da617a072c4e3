//! Both launchers under real build systems and ccache, on one small project that has a build file for each.

mod caches;
mod lto;
mod recipes;
mod systems;

use std::path::Path;
use std::process::Command;

use primrose_testkit::{Run, Sandbox, sandbox};
use serde_json::Value;

const LAUNCHERS: [&str; 2] = ["multiversion", "cover"];

/// A sandbox with a copy of the project in `source`.
struct Project(Sandbox);

impl Project {
    fn new() -> Self {
        let sandbox = sandbox!();
        let original = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/builds/project");
        // Old files, because ccache distrusts those written in the second that it starts.
        sandbox.command("cp").arg("-R").arg(original).arg("source").succeeds();
        sandbox.command("find").words("source -exec touch -d yesterday {} +").succeeds();
        Self(sandbox)
    }

    /// A script, run as by a user who has installed primrose.
    fn shell(&self, script: &str) -> Command {
        let mut command = self.0.shell(script);
        command.env("CCACHE_DIR", self.0.path("ccache"));
        command.env("CCACHE_SLOPPINESS", "include_file_ctime").envs([("CFLAGS", "-O3"), ("CXXFLAGS", "-O3")]);
        command
    }

    /// A script whose `CC` and `CXX` begin with these words.
    fn build(&self, front: &str, script: &str) -> Command {
        let mut command = self.shell(script);
        command.env("CC", format!("{front} gcc").trim()).env("CXX", format!("{front} g++").trim());
        command
    }

    fn coverage(&self) -> Value {
        self.0.primrose("paths --json --effort 0").json()
    }

    /// Checks what `launcher` should have made of the project, once its test has run.
    #[track_caller]
    fn assert_built(&self, launcher: &str, library: &str) {
        if launcher == "multiversion" {
            let verdicts = self.0.primrose("clones").arg(library).succeeds();
            assert!(verdicts.contains("NOPRUNE: scale"), "{library}: {verdicts}");
            return;
        }
        let report = self.coverage();
        let describe = |function: &Value| {
            let [name, covered, total] =
                ["name", "covered", "total"].map(|key| function[key].as_str().unwrap());
            format!("{} {covered}/{total}", name.split(['(', '<']).next().unwrap().trim_start_matches("int "))
        };
        let mut figures: Vec<_> = report["functions"].as_array().unwrap().iter().map(describe).collect();
        figures.sort();
        assert_eq!(figures, ["larger 2/2", "largest 1/1", "main 1/4", "scale 4/5", "sign 2/3"]);
    }

    #[track_caller]
    fn assert_no_coverage_data(&self) {
        assert_eq!(self.shell("find . -name .primrose").succeeds(), "");
    }
}
