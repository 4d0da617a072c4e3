//! Routes, HTML, LCOV, Cobertura and Markdown, and the options that narrow them.

mod baseline;
mod changes;
mod deleted;
mod evidence;
mod formats;
mod gates;
mod html;
mod justifications;
mod markers;
mod named_tests;
mod navigation;
mod provenance;
mod readers;
mod routes;
mod scope;
mod solver;

use std::collections::BTreeMap;

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};
use serde_json::Value;

const PARSER: &str = include_str!("cases/parser.c");
const NAMES: &str = include_str!("cases/names.cc");
const STORE: &str = include_str!("cases/store.c");

/// A sandbox with one source, built under coverage as `program`.
#[track_caller]
fn built(name: &str, text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write(name, text);
    build(&sandbox, &[name]);
    sandbox
}

#[track_caller]
fn build(sandbox: &Sandbox, sources: &[&str]) {
    let compiler = if sources[0].ends_with(".cc") { Toolchain::Gcc12.cxx() } else { Toolchain::Gcc12.cc() };
    sandbox.primrose("cover").arg(compiler).args(sources).words("-o program").succeeds_silently();
}

/// However it ends.
fn run(sandbox: &Sandbox, arguments: &[&str]) {
    sandbox.command(sandbox.path("program")).args(arguments).outcome();
}

/// The parser, after one test.
fn tested_parser() -> Sandbox {
    let sandbox = built("parser.c", PARSER);
    run(&sandbox, &["(1,22)", "1", "4"]);
    sandbox
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn number(value: &Value) -> u128 {
    value.as_str().expect("a count").parse().unwrap()
}

/// Each function's covered and total paths.
#[track_caller]
fn figures(sandbox: &Sandbox, options: &str) -> BTreeMap<String, (u128, u128)> {
    let report = sandbox.primrose("paths --json").words(options).json();
    let figure = |function: &Value| {
        (
            function["name"].as_str().unwrap().to_owned(),
            (number(&function["covered"]), number(&function["total"])),
        )
    };
    list(&report["functions"]).iter().map(figure).collect()
}

#[track_caller]
fn names(sandbox: &Sandbox, options: &str) -> String {
    figures(sandbox, options).into_keys().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn git(sandbox: &Sandbox, words: &str) {
    let mut git = sandbox.command("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").words("-c user.name=test -c user.email=test@example.invalid");
    git.words(words).succeeds();
}

/// What follows `key` on each line of a tracefile that has it.
fn records<'t>(tracefile: &'t str, key: &str) -> Vec<&'t str> {
    tracefile.lines().filter_map(|line| line.strip_prefix(key)).collect()
}

#[track_caller]
fn xpath(sandbox: &Sandbox, file: &str, query: &str) -> String {
    sandbox.command("xmllint").args(["--nonet", "--xpath", query, file]).succeeds_silently().trim().to_owned()
}
