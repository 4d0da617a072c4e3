//! Versions that the source declares, built through primrose and run on emulated CPUs.

mod aarch64;
mod clang;
mod clones;
mod errors;
mod names;
mod written;

use std::process::Command;

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};

/// A folder with this test's sources in it.
fn sources() -> Sandbox {
    let sandbox = sandbox!();
    for entry in std::fs::read_dir(primrose_testkit::root().join("crates/primrose/tests/declared")).unwrap() {
        let entry = entry.unwrap();
        sandbox.write(entry.file_name(), std::fs::read(entry.path()).unwrap());
    }
    sandbox
}

/// `compiler` is `gcc` or `g++`.
fn build(sandbox: &Sandbox, toolchain: Toolchain, compiler: &str, arguments: &str) -> Command {
    let mut command = sandbox.primrose("multiversion --targets none");
    command.arg(toolchain.tool(compiler)).words(arguments);
    command
}

fn run_on(sandbox: &Sandbox, toolchain: Toolchain, cpu: &str, program: &str) -> String {
    toolchain.emulated(cpu, sandbox.path(program)).succeeds()
}

fn symbols(sandbox: &Sandbox, file: &str) -> String {
    sandbox.command("nm").arg(file).succeeds()
}
