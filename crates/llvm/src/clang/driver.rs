//! Runs the jobs of Clang's driver in its place, since it has no hook between its front end and its back end.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use primrose_base::contain;
use primrose_host::command_line::{PLUGIN_ARGUMENT, begins, flags, response_files};
use primrose_host::launcher::become_compiler;
use primrose_host::process::{dependent_command, private_command};
use primrose_host::{Job, caller};
use tempfile::TempDir;

use super::compile::{Compile, Failed, generates_code};
use super::installation::Installation;
use super::jobs::{Jobs, Words};

/// `each` makes the output of a job that generates code from a source.
pub fn drive(
    driver: &Path,
    mut arguments: Vec<OsString>,
    job: &Job,
    each: &dyn Fn(&Compile) -> Result<()>,
) -> Result<ExitStatus> {
    arguments.retain(|word| !begins(word, &[PLUGIN_ARGUMENT]));
    let is_survey = matches!(job, Job::Survey { .. });
    let scratch = tempfile::tempdir().context("cannot make a scratch folder; set TMPDIR")?;
    let mut listed = Jobs::of(driver, &arguments, scratch.path())?;
    let has_failed = !listed.status.success() || listed.messages.contains_str("error: ");
    let is_idle = !is_survey && !listed.jobs.iter().any(generates_code);
    if has_failed || is_idle || arguments.iter().any(|word| word == "-###") {
        drop(scratch);
        let mut command = Command::new(driver);
        return become_compiler(command.args(arguments).env(caller::DISABLE, "1"));
    }
    // A signal would leave it behind.
    let is_needed = |own: &TempDir| {
        listed.jobs.iter().flat_map(|words| &words.0).any(|word| Path::new(word).starts_with(own))
    };
    let _scratch = Some(scratch).filter(is_needed);
    std::io::stderr().write_all(&listed.messages)?;
    if is_survey {
        listed.jobs.retain(generates_code);
    }
    let expanded = response_files::expand(&arguments);
    // The driver writes a compilation database itself, but not while it lists its jobs.
    if !is_survey && expanded.iter().any(|word| begins(word, &["-MJ", "-gen-cdb-fragment-path"])) {
        private_command(driver).arg("-fdriver-only").args(&arguments).output()?;
    }
    let flags = flags::recorded(&Vec::from_iter(expanded.iter().map(|word| word.as_encoded_bytes().into())));
    let (mut outcome, mut missing) = (ExitStatus::default(), Vec::new());
    for words in listed.jobs {
        let output = words.value("-o").map(OsString::from);
        // The driver goes on after a failure, with the jobs that do not need its result.
        let status = match () {
            () if words.0.iter().any(|word| missing.contains(word)) => outcome,
            () if generates_code(&words) => {
                let installation = Installation::of_job(driver, &listed.release, &words)?;
                // A build may have a few such files among its others.
                if !expanded.iter().any(|word| word == "-m32" || word == "-m16") {
                    job.check(driver, &installation.triple)?;
                }
                let compile = Compile::new(words, installation, &flags, !is_survey)?;
                let result = contain(|| each(&compile));
                compile.show_messages()?;
                result
                    .map(|()| ExitStatus::default())
                    .or_else(|error| error.downcast().map(|Failed(status)| status))?
            }
            () => run(driver, &words)?,
        };
        if !status.success() {
            outcome = status;
            missing.extend(output.filter(|output| output != "-"));
        }
    }
    Ok(outcome)
}

/// A job that is no business of ours.
fn run(driver: &Path, words: &Words) -> Result<ExitStatus> {
    let status = dependent_command(&words.0[0]).args(&words.0[1..]).status();
    let status = status.with_context(|| format!("cannot run `{}`", words.0[0].display()))?;
    let is_own = words.0.get(1).is_some_and(|first| begins(first, &["-cc1"]));
    let Some(code) = status.code().filter(|&code| code != 0 && !is_own) else { return Ok(status) };
    let is_assembler = words.0[0].as_encoded_bytes().ends_with(b"as");
    eprintln!(
        "{}: error: {} command failed with exit code {code} (use -v to see invocation)",
        driver.file_name().unwrap_or_default().display(),
        if is_assembler { "assembler" } else { "linker" }
    );
    Ok(ExitStatus::from_raw(code << 8))
}
