//! GCC as a host: its command line, the plugin, and the process that answers the plugin while GCC compiles.

mod assembly;
mod command_line;
mod compiler;
mod cover;
mod export;
mod features;
mod multiversion;
mod plugin;
mod session;
mod unit;
mod wire;

use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, Result, ensure};
use primrose_base::cache::Stamp;
use primrose_host::bodies::Bodies;
use primrose_host::{Host, Job, Output, Stage};
use primrose_ir::{Func, Module, Origin};

use self::command_line::PLUGIN_ARGUMENT;
use self::compiler::Installation;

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
        // Nothing reads `build`: it is there so that a compiler cache misses when primrose changes.
        let build =
            format!("{}-{}", env!("CARGO_PKG_VERSION"), Stamp::of(&server).map_or(0, |stamp| stamp.digest()));
        let option = |name: &str, value: &OsStr| [name.as_ref(), value].into_iter().collect();
        let argument = |key: &str, value: &OsStr| option(&format!("{PLUGIN_ARGUMENT}{key}="), value);
        let own = [
            option("-fplugin=", plugin::built_for(&installation)?.as_ref()),
            argument("server", server.as_ref()),
            argument("build", build.as_ref()),
            argument("mode", mode(job).as_ref()),
            // GCC cuts a value short if it has an equals sign.
            argument("job", serde_json::to_string(job)?.replace('=', "\\u003d").as_ref()),
        ];
        let last = ["-fsyntax-only", "-fno-lto"].iter().filter(|_| matches!(job, Job::Survey { .. }));
        Ok(own.into_iter().chain(arguments.iter().cloned()).chain(last.map(Into::into)).collect())
    }

    fn serve(&self, job: Job, requests: &mut dyn Read, replies: &mut dyn Write) -> Result<()> {
        session::serve(job, Bodies::new(self, export::VERSION), requests, replies)
    }

    fn supervise(&self, program: OsString, arguments: Vec<OsString>) -> Result<ExitStatus> {
        cover::supervisor::supervise(program, arguments)
    }

    fn lower(&self, version: u16, bytes: &mut &[u8], module: &mut Module) -> Result<(Func, Origin)> {
        ensure!(version == export::VERSION, "another version of primrose built this unit; compile it again");
        let body: export::Function;
        (body, *bytes) = postcard::take_from_bytes(bytes)?;
        Ok(body.lower(module))
    }
}

/// Tells the plugin which passes to install. A survey's names the pass to follow.
fn mode(job: &Job) -> &'static str {
    match job {
        Job::Multiversion(_) => "multiversion",
        Job::Cover(options) if options.system_headers => "cover-system-headers",
        Job::Cover(_) => "cover",
        Job::Survey { stage: Stage::Graph, .. } => "survey:cfg",
        Job::Survey { stage: Stage::Ssa, .. } => "survey:ssa",
        Job::Survey { stage: Stage::Optimised, .. } => "survey:optimized",
    }
}
