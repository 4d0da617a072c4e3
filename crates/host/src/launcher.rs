//! Stands in front of the compiler. It becomes the compiler where it can, so that the output, the exit status and
//! the signals are the user's to see.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use primrose_coverage::embed::object;
use primrose_coverage::folder;
use rustix::process::{Signal, set_parent_process_death_signal};

use crate::call::cannot_run;
use crate::caller::Caller;
use crate::{Call, Job, Output};

/// Becomes the plain compiler, unless this call makes code of the user's. `warn` gets what does not fail the build.
pub fn launch(call: &Call, job: impl FnOnce() -> Result<Job>, warn: fn(String)) -> Result<ExitStatus> {
    let caller = Caller::of_this_process();
    caller.refuse_compiler_cache(&call.arguments)?;
    if !call.host.may_generate_code(&call.arguments)? || caller.wants_plain_compiler(&call.arguments) {
        return become_compiler(&mut call.command(None)?);
    }
    let job = job()?;
    let mut command = call.command(Some(&job))?;
    match (matches!(job, Job::Cover(_)) && call.may_be_cached()).then(|| call.host.output(&call.arguments)) {
        Some(Output::Objects(objects)) => run_and_adopt(command, &objects, warn),
        // Cached assembly would name the data folder of another build.
        Some(Output::Assembly) => become_compiler(command.env("CCACHE_DISABLE", "1")),
        Some(Output::Other) | None => become_compiler(&mut command),
    }
}

pub fn become_compiler(command: &mut Command) -> Result<ExitStatus> {
    Err(command.exec()).with_context(|| cannot_run(command))
}

/// For `cover::Options::working_folder`.
pub fn working_folder() -> Result<u64> {
    Ok(xxhash_rust::xxh3::xxh3_64(std::env::current_dir()?.as_os_str().as_bytes()))
}

/// Stays to register what a compiler cache delivers, since then no compiler has.
fn run_and_adopt(mut command: Command, objects: &[PathBuf], warn: fn(String)) -> Result<ExitStatus> {
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
    let mut status = command.status().with_context(|| cannot_run(&command))?;
    // A cache takes sources that differ only in comments for the same, and reports read comments.
    if status.success() && objects.iter().any(|path| object::is_of_other_text(path)) {
        command.env("CCACHE_RECACHE", "1").env("SCCACHE_RECACHE", "1");
        let again = command.output().with_context(|| cannot_run(&command))?;
        status = again.status;
        // The user has just seen its warnings.
        if !status.success() {
            std::io::stderr().write_all(&again.stderr)?;
        }
    }
    if status.success() {
        let folder = folder::for_build()?;
        if let Err(error) = objects.iter().try_for_each(|path| object::adopt(path, &folder)) {
            warn(folder::not_registered(&folder, &error));
        }
    }
    Ok(status)
}
