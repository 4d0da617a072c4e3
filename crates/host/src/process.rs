//! Starting a compiler.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Signal, set_parent_process_death_signal};

use crate::caller;

/// A call of a compiler for our own ends, which must not touch the user's build or come back to a launcher.
pub fn private_command(compiler: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(compiler);
    command.env_remove("DEPENDENCIES_OUTPUT").env_remove("SUNPRO_DEPENDENCIES");
    command.env(caller::DISABLE, "1").stdin(Stdio::null());
    command
}

/// A command that ends if this process does.
pub fn dependent_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    command
}
