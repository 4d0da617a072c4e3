//! Coverage on targets with no tuned sites: other Linux machines, and boards with no operating system.

mod boards;
mod dumps;
mod linux;
mod thumb;

use std::collections::BTreeSet;

use primrose_testkit::cross::{Cross, board, listed_values};
use primrose_testkit::{Run, Sandbox, sandbox};
use serde_json::Value;

/// `bits` has a path for each value of its argument's low bits.
fn bits(count: usize) -> String {
    let ifs: String = (0..count).map(|bit| format!("  if (x >> {bit} & 1) sum += {bit};\n")).collect();
    format!("__attribute__((noipa)) int bits(unsigned x) {{ volatile int sum = 0;\n{ifs}  return sum;\n}}\n")
}

/// The values whose paths through `bits` are covered.
fn covered_values(sandbox: &Sandbox) -> BTreeSet<u32> {
    listed_values(
        &sandbox.primrose("paths --json --effort 0 --function bits --list covered --page-size 5000").json(),
    )
}

fn function(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.primrose("paths --json --function").arg(name).json()["functions"][0].take()
}

/// Firmware with no C library, whose start-up code is covered too.
fn firmware(target: Cross, launcher: &str, options: &str, source: &str) -> Sandbox {
    let sandbox = sandbox!();
    rebuild(&sandbox, target, launcher, options, source);
    sandbox
}

fn rebuild(sandbox: &Sandbox, target: Cross, launcher: &str, options: &str, source: &str) {
    sandbox.write("main.c", format!("#include \"board.h\"\n{source}"));
    let mut compiler = sandbox.primrose("cover");
    compiler.words(launcher).args(target.compiler("gcc")).args(target.freestanding()).words(options);
    compiler.words("-Wall -Wextra -Werror -fchecking -nostdlib -ffunction-sections -fdata-sections");
    compiler.arg(board().join("board.c")).words("main.c -lgcc -o firmware").succeeds_silently();
}

/// Runs it with more of QEMU's options, and gives its console's output.
fn boot(sandbox: &Sandbox, target: Cross, options: &str) -> String {
    target.program("firmware").current_dir(sandbox.path("")).words(options).succeeds()
}

fn import(sandbox: &Sandbox, output: impl AsRef<[u8]>) {
    sandbox.write("console.log", output).primrose("import console.log").succeeds_silently();
}
