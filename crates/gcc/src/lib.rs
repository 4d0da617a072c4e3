//! GCC as a host: its command line, the plugin, and the process that answers the plugin while GCC compiles.

mod assembly;
mod compiler;
mod cover;
mod export;
mod features;
mod invocation;
mod job;
mod multiversion;
mod plugin;
mod session;
mod unit;
mod whole;
mod wire;

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, Result, ensure};
use primrose_host::bodies::Bodies;
use primrose_host::command_line::{self, plugin_argument};
use primrose_host::{Host, Job, Output};
use primrose_ir::{Func, Module, Origin};

use self::compiler::Installation;
use self::invocation::Invocation;
use self::job::job_arguments;

pub struct Gcc;

impl Host for Gcc {
    fn number(&self) -> u16 {
        0
    }

    /// GCC goes by any name. One that is something else is refused when it is first asked about itself.
    fn drives(&self, _: &Path) -> bool {
        true
    }

    fn set_up(&self, compiler: &Path, found: &mut dyn FnMut(&str, String)) -> Result<()> {
        let installation = Installation::of(compiler)?;
        found("version", format!("GCC {} for {}", installation.version, installation.machine));
        found("headers", installation.headers.display().to_string());
        found("plugin", plugin::built_for(&installation)?.display().to_string());
        Ok(())
    }

    fn may_generate_code(&self, arguments: &[OsString]) -> Result<bool> {
        command_line::may_generate_code(arguments)
    }

    fn output(&self, arguments: &[OsString]) -> Output {
        command_line::output(arguments)
    }

    fn arguments_for(&self, job: &Job, compiler: &Path, arguments: &[OsString]) -> Result<Vec<OsString>> {
        let installation = Installation::of(compiler)?;
        job.check(compiler, &installation.machine)?;
        let server = std::env::current_exe().context("cannot find primrose's own program")?;
        let own = [
            ["-fplugin=".as_ref(), plugin::built_for(&installation)?.as_os_str()].into_iter().collect(),
            plugin_argument("server", &server),
            command_line::build_argument(&server),
            plugin_argument("machine", &installation.machine),
        ];
        let own = own.into_iter().chain(job_arguments(job)?);
        let last = ["-fsyntax-only", "-fno-lto"].iter().filter(|_| matches!(job, Job::Survey { .. }));
        Ok(own.chain(arguments.iter().cloned()).chain(last.map(Into::into)).collect())
    }

    fn serve(&self, job: Job, requests: &mut dyn Read, replies: &mut dyn Write) -> Result<()> {
        session::serve(job, Bodies::new(self, export::VERSION), requests, replies)
    }

    fn supervise(&self, program: OsString, arguments: Vec<OsString>) -> Result<ExitStatus> {
        let invocation = Invocation { program, arguments };
        match command_line::job_of(&invocation.arguments)? {
            Job::Multiversion(options) => whole::supervisor::supervise(invocation, options),
            _ => cover::supervisor::supervise(&invocation),
        }
    }

    fn lower(&self, version: u16, bytes: &mut &[u8], module: &mut Module) -> Result<(Func, Origin)> {
        ensure!(version == export::VERSION, "another version of primrose built this unit; compile it again");
        let body: export::Function;
        (body, *bytes) = postcard::take_from_bytes(bytes)?;
        Ok(body.lower(module))
    }
}
