//! `primrose multiversion --whole`. The oracle is each CPU's own build, made with the plain compiler.

mod conflicts;
mod launcher;
mod linking;
mod sharing;

use std::path::Path;
use std::process::Command;

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};

/// The C and C++ compilers for a case that is not about one of them.
const HOSTS: [(&str, &str); 3] = [("gcc", "g++"), ("clang-19", "clang++-19"), ("clang-22", "clang++-22")];

fn programs() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("width.h", include_str!("programs/width.h"));
    sandbox.write("containers.h", include_str!("programs/containers.h"));
    sandbox.write("library.cc", include_str!("programs/library.cc"));
    sandbox.write("program.cc", include_str!("programs/program.cc"));
    sandbox.write("unusual.c", include_str!("programs/unusual.c"));
    sandbox
}

/// `primrose multiversion --whole OPTIONS COMPILER ARGUMENTS`
fn whole(sandbox: &Sandbox, options: &str, compiler: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = sandbox.primrose("multiversion --whole");
    command.words(options).arg(compiler.as_ref()).words(arguments);
    command
}

/// What `./program` prints where no better target may run.
#[track_caller]
fn output(sandbox: &Sandbox, ceiling: &str) -> String {
    // Sanitizers need the address space that they were built for.
    sandbox.command("setarch").words("-R ./program").env("PRIMROSE_MAX_TARGET", ceiling).succeeds_silently()
}

/// What the plain build prints, and what the one for x86-64-v3 does.
struct Expected([String; 2]);

impl Expected {
    fn of(sandbox: &Sandbox, compiler: impl AsRef<Path>, arguments: &str) -> Self {
        let outputs = ["", "-march=x86-64-v3"].map(|machine| {
            sandbox.command(compiler.as_ref()).words(&format!("{machine} {arguments} -o program")).succeeds();
            output(sandbox, "")
        });
        assert_ne!(outputs[0], outputs[1]);
        Self(outputs)
    }

    #[track_caller]
    fn check(&self, sandbox: &Sandbox, case: &str) {
        assert_eq!(["default", "x86-64-v3"].map(|ceiling| output(sandbox, ceiling)), self.0, "{case}");
    }

    #[track_caller]
    fn check_on_old_cpu(&self, sandbox: &Sandbox) {
        let mut program = Toolchain::Gcc12.emulated("qemu64", sandbox.path("program"));
        assert_eq!(program.current_dir(sandbox.path("")).succeeds(), self.0[0]);
    }
}
