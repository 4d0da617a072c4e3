//! `primrose clones`, on the output of plain compilers and of primrose itself.

mod audit;
mod controls;
mod files;
mod linking;
mod records;

use primrose_testkit::{Run, Sandbox, sandbox};
use serde_json::Value;

fn sandbox() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("six.c", include_str!("cases/six.c")).write("volume.c", include_str!("cases/volume.c"));
    sandbox.write("by_hand.cc", include_str!("cases/by_hand.cc"));
    sandbox
}

fn report(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.primrose("clones --json").arg(file).json()
}

/// A line for each function, sorted: `name: target verdict, target verdict as twin`.
fn verdicts(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let version = |version: &Value| {
        let twin = version["same_as"].as_str().map_or(String::new(), |twin| format!(" as {twin}"));
        format!("{} {}{twin}", text(&version["target"]), text(&version["verdict"]))
    };
    let function = |function: &Value| {
        let clones =
            function["versions"].as_array().unwrap().iter().filter(|found| found["verdict"] != "default");
        format!("{}: {}", text(&function["name"]), clones.map(version).collect::<Vec<_>>().join(", "))
    };
    let mut lines: Vec<_> =
        report(sandbox, file)["functions"].as_array().unwrap().iter().map(function).collect();
    lines.sort();
    lines
}

/// The `PRUNE` and `NOPRUNE` lines of the text, sorted by name.
fn headlines(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let text = sandbox.primrose("clones").arg(file).succeeds_silently();
    let mut lines: Vec<_> = text.lines().filter(|line| line.contains("PRUNE: ")).map(str::to_owned).collect();
    lines.sort_by_key(|line| line.split_once(' ').unwrap().1.to_owned());
    lines
}
