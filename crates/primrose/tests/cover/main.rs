//! `primrose cover` and `primrose paths`, with real compilers.

mod builds;
mod clang;
mod complete;
mod control;
mod counting;
mod data;
mod diagnostics;
mod gcov;
mod machine;
mod mcdc;
mod nested;
mod report;
mod runtime;
mod sandboxed;
mod walks;
mod whole;

use std::path::PathBuf;
use std::process::Command;

use primrose_testkit::{Run, Sandbox, Toolchain};
use serde_json::Value;

/// `sign` has three paths, and the program takes one for each argument.
const SIGN: &str = "#include <stdlib.h>
int sign(int x) {
  if (x < 0)
    return -1;
  if (x > 0)
    return 1;
  return 0;
}
int main(int count, char **words) {
  while (--count)
    sign(atoi(words[count]));
}
";

trait Covering {
    /// Runs `primrose cover gcc`, which must be silent.
    fn cover(&self, arguments: &str);
    /// A program in the sandbox, with arguments.
    fn program(&self, line: &str) -> Command;
    fn report(&self, options: &str) -> Value;
    /// `covered/total` of the one function with this name.
    fn figure(&self, name: &str) -> String;
    /// The files in `folder` with this extension.
    fn files(&self, folder: &str, extension: &str) -> Vec<PathBuf>;
}

impl Covering for Sandbox {
    #[track_caller]
    fn cover(&self, arguments: &str) {
        self.primrose("cover").arg(Toolchain::Gcc12.cc()).words(arguments).succeeds_silently();
    }

    fn program(&self, line: &str) -> Command {
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let mut command = self.command(self.path(name));
        command.words(arguments);
        command
    }

    #[track_caller]
    fn report(&self, options: &str) -> Value {
        self.primrose("paths --json --effort 0").words(options).json()
    }

    #[track_caller]
    fn figure(&self, name: &str) -> String {
        figure(function(&self.report(""), name))
    }

    fn files(&self, folder: &str, extension: &str) -> Vec<PathBuf> {
        let paths =
            std::fs::read_dir(self.path(folder)).into_iter().flatten().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

#[track_caller]
fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    // Each GCC spells the parameter of a coroutine's body in its own way, and Clang has one function.
    let has_actors =
        list(&report["functions"]).iter().any(|own| own["name"].as_str().unwrap().ends_with(".actor]"));
    let is_named = |function: &&Value| match (
        function["name"].as_str().unwrap(),
        name.strip_suffix(" [clone .actor]"),
    ) {
        (own, Some(coroutine)) => {
            own.starts_with(&format!("{coroutine}(")) && own.ends_with(".actor]") == has_actors
        }
        (own, None) => own == name,
    };
    match list(&report["functions"]).iter().filter(is_named).collect::<Vec<_>>()[..] {
        [only] => only,
        _ => panic!("there is not just one `{name}` in {report:#}"),
    }
}

fn figure(counts: &Value) -> String {
    format!("{}/{}", counts["covered"].as_str().unwrap(), counts["total"].as_str().unwrap())
}
