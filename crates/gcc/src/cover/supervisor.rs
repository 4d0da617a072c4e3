//! Has a covered unit compile exactly when the plain one does, and with the same diagnostics.
//!
//! Many warnings depend on what the optimiser has made of a function, and tracking code changes that. So a covered
//! run's diagnostics are never shown: where there may be any, they come from a plain run that generates no code.
//! If only the covered run fails, it is repeated without the measures that `plugin/cover_runs.cc` suspects.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use primrose_base::MemoryFile;
use rustix::fs::OFlags;

use crate::invocation::Invocation;
use primrose_host::command_line::plugin_argument;

/// What each of our own diagnostics has in it.
const OURS: &str = "primrose: ";

/// GCC's exit status when it crashes. A plain run that does so says nothing of the unit.
const INTERNAL_ERROR: i32 = 4;

/// Runs the compiler proper, whose command line this is, and gives the status that the driver should see.
pub fn supervise(invocation: &Invocation) -> Result<ExitStatus> {
    let compiler =
        Compiler { invocation, input: invocation.copy_of_standard_input()?, exemptions: MemoryFile::new()? };
    if !invocation.can_be_repeated() || invocation.dumps_among_diagnostics() {
        return compiler.run(Role::Covered, invocation.covered())?.show();
    }
    let mut first = None;
    if !invocation.needs_plain_run() {
        let covered = compiler.run(Role::Covered, invocation.covered())?;
        if covered.is_final() || covered.status.success() && covered.others().next().is_none() {
            return covered.show();
        }
        first = covered.status.success().then_some(covered);
    }
    let plain = compiler.run(Role::Plain, invocation.plain())?;
    if plain.status.code() == Some(INTERNAL_ERROR) {
        return compiler.run(Role::Covered, invocation.covered())?.show();
    }
    if !plain.show()?.success() {
        return Ok(plain.status);
    }
    let covered = first.map_or_else(|| compiler.cover_quietly(), Ok)?;
    if !covered.status.success() {
        return covered.show();
    }
    for line in covered.ours().filter(|line| !plain.messages.contains_str(line)) {
        io::stderr().write_all(line)?;
    }
    Ok(covered.status)
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Covered,
}

struct Run {
    status: ExitStatus,
    messages: Vec<u8>,
}

impl Run {
    fn ours(&self) -> impl Iterator<Item = &[u8]> {
        self.messages.lines_with_terminator().filter(|line| line.contains_str(OURS))
    }

    fn others(&self) -> impl Iterator<Item = &[u8]> {
        self.messages.lines_with_terminator().filter(|line| !line.contains_str(OURS))
    }

    /// Whether it was killed, or we stopped it ourselves. Another run would be no better.
    fn is_final(&self) -> bool {
        self.status.code().is_none() || !self.status.success() && self.ours().next().is_some()
    }

    fn show(&self) -> Result<ExitStatus> {
        // The compiler too succeeds with nowhere to write its messages.
        io::stderr().write_all(&self.messages).ok();
        Ok(self.status)
    }
}

struct Compiler<'a> {
    invocation: &'a Invocation,
    /// A copy of the standard input, if that is read.
    input: Option<MemoryFile>,
    /// Each covered run goes without the measures listed here, and adds those that it suspects.
    exemptions: MemoryFile,
}

impl Compiler<'_> {
    fn cover_quietly(&self) -> Result<Run> {
        let exempted = || self.exemptions.file.metadata().map(|file| file.len());
        let mut generously = false;
        loop {
            let before = exempted()?;
            let mut run = self.run(Role::Covered, self.invocation.covered_quietly(generously))?;
            if run.status.success() || run.is_final() {
                return Ok(run);
            }
            if exempted()? == before && std::mem::replace(&mut generously, true) {
                let cure = "if this compiles without `primrose cover`, give that function the \
                            `no_profile_instrument_function` attribute";
                writeln!(run.messages, "{OURS}{cure}")?;
                return Ok(run);
            }
        }
    }

    fn run(&self, role: Role, arguments: Vec<OsString>) -> Result<Run> {
        let messages = MemoryFile::new()?;
        let mut command = self.invocation.command(arguments);
        command.stderr(discarded_like_standard_error());
        command.arg(plugin_argument("run", if role == Role::Plain { "plain" } else { "covered" }));
        for (name, file) in [("messages", &messages), ("exemptions", &self.exemptions)] {
            command.arg(plugin_argument(name, file.path()));
        }
        if let Some(input) = &self.input {
            command.stdin(File::open(input.path())?);
        }
        if role == Role::Plain {
            command.stdout(Stdio::null());
        }
        let program = self.invocation.program.display();
        let status = command.status().with_context(|| format!("cannot run `{program}`"))?;
        Ok(Run { status, messages: fs::read(messages.path())? })
    }
}

/// GCC decides on colours and links before it loads the plugin, by whether it writes to a terminal.
fn discarded_like_standard_error() -> Stdio {
    let terminal =
        || File::options().write(true).custom_flags(OFlags::NOCTTY.bits() as i32).open("/dev/ptmx");
    io::stderr().is_terminal().then(terminal).and_then(Result::ok).map_or_else(Stdio::null, Stdio::from)
}
