//! `primrose multiversion` on real compilers.

mod assumptions;
mod clang;
mod cloning;
mod compiles;
mod floats;
mod forcing;
mod launcher;
mod level;
mod linking;
mod nests;
mod profiles;
mod steering;

use std::path::Path;
use std::process::Command;

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};
use serde_json::Value;

/// One function that gains from wider vectors, one that cannot, and a `main` that checks both.
const KERNELS: &str = include_str!("programs/kernels.c");

/// `primrose multiversion OPTIONS COMPILER ARGUMENTS`
fn multiversion(sandbox: &Sandbox, options: &str, compiler: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = sandbox.primrose("multiversion");
    command.words(options).arg(compiler.as_ref()).args(dialect(compiler.as_ref())).words(arguments);
    command
}

/// `COMPILER ARGUMENTS`
fn plain(sandbox: &Sandbox, compiler: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = sandbox.command(compiler.as_ref());
    command.args(dialect(compiler.as_ref())).words(arguments);
    command
}

/// The sources keep functions apart with attributes that Clang lacks.
fn dialect(compiler: &Path) -> &'static [&'static str] {
    let is_clang = compiler.file_name().is_some_and(|name| name.to_string_lossy().starts_with("clang"));
    if is_clang { &["-Dnoipa=noinline", "-Dnoclone=noinline"] } else { &[] }
}

fn compiled(source: &str, options: &str, toolchain: Toolchain, flags: &str) -> (Sandbox, Report) {
    let sandbox = sandbox!();
    sandbox.write("unit.c", source);
    multiversion(&sandbox, options, toolchain.cc(), &format!("{flags} -c unit.c")).succeeds_silently();
    let report = Report::of(&sandbox, "unit.o");
    (sandbox, report)
}

/// What `primrose clones --json` says of a file.
struct Report(Value);

impl Report {
    fn of(sandbox: &Sandbox, file: &str) -> Self {
        Self(sandbox.primrose("clones --json").arg(file).json())
    }

    /// The clones of the first function whose name starts so.
    #[track_caller]
    fn clones(&self, name: &str) -> &[Value] {
        let is_named = |function: &&Value| function["name"].as_str().unwrap().starts_with(name);
        let function = self.0["functions"].as_array().unwrap().iter().find(is_named);
        &function.unwrap_or_else(|| panic!("no {name} in {:#}", self.0))["versions"].as_array().unwrap()[1..]
    }

    #[track_caller]
    fn assert_keeps(&self, name: &str) {
        assert_eq!(self.clones(name)[0]["verdict"], "keep", "{name}: {}", self.clones(name)[0]);
    }

    #[track_caller]
    fn assert_prunes(&self, name: &str, reason: &str) {
        let clone = &self.clones(name)[0];
        assert!(
            clone["verdict"] == "prune" && clone["reason"].as_str().unwrap().contains(reason),
            "{name}: {clone}"
        );
    }
}

fn disassembly(sandbox: &Sandbox, file: &str) -> String {
    sandbox.command("objdump").words("-dr --no-show-raw-insn").arg(file).succeeds()
}

/// The instructions of one symbol in a disassembly.
#[track_caller]
fn body<'a>(disassembly: &'a str, symbol: &str) -> &'a str {
    let (_, rest) =
        disassembly.split_once(&format!("<{symbol}>:\n")).unwrap_or_else(|| panic!("no {symbol}"));
    rest.split("\n\n").next().unwrap()
}
