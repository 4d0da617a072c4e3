//! Clang as a host. Its front end writes bitcode, we edit that with the compiler's own LLVM, and its back end goes on.

mod api;
mod clang;
mod cover;
mod export;
mod linkage;
mod multiversion;
mod whole;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, Result, bail};
use primrose_host::{Host, Job, Output, command_line};
use primrose_ir::{Func, Module, Origin};

use self::clang::{Compile, Installation};

pub struct Clang;

impl Host for Clang {
    fn number(&self) -> u16 {
        1
    }

    fn drives(&self, compiler: &Path) -> bool {
        clang::is_clang(compiler)
    }

    fn set_up(&self, compiler: &Path, found: &mut dyn FnMut(&str, String)) -> Result<()> {
        let installation = Installation::of(compiler)?;
        found("version", format!("Clang {} for {}", installation.version, installation.triple));
        found("library", installation.load_llvm()?.display().to_string());
        Ok(())
    }

    fn may_generate_code(&self, arguments: &[OsString]) -> Result<bool> {
        command_line::may_generate_code(arguments)
    }

    fn output(&self, arguments: &[OsString]) -> Output {
        // A cache could not be told where the data of bitcode goes.
        let words = command_line::response_files::expand(arguments);
        let is_bitcode = words.iter().any(|word| command_line::begins(word, &["-flto", "-emit-llvm"]));
        if is_bitcode { Output::Assembly } else { command_line::output(arguments) }
    }

    fn arguments_for(&self, job: &Job, _: &Path, arguments: &[OsString]) -> Result<Vec<OsString>> {
        let program = std::env::current_exe().context("cannot find primrose's own program")?;
        let own = [command_line::build_argument(&program), command_line::job_argument(job)?];
        Ok([&own, arguments].concat())
    }

    fn replaces_driver(&self) -> bool {
        true
    }

    fn supervise(&self, program: OsString, arguments: Vec<OsString>) -> Result<ExitStatus> {
        let job = command_line::job_of(&arguments)?;
        clang::drive(program.as_ref(), arguments, &job, &|compile| carry_out(&job, compile))
    }

    fn lower(&self, version: u16, bytes: &mut &[u8], module: &mut Module) -> Result<(Func, Origin)> {
        export::lower(version, bytes, module)
    }
}

fn carry_out(job: &Job, compile: &Compile) -> Result<()> {
    match job {
        Job::Cover(options) => cover::compile(compile, options),
        Job::Multiversion(options) if job.builds_whole() => whole::compile(compile, options),
        Job::Multiversion(options) => multiversion::compile(compile, options),
        Job::Survey { file, stage } => export::survey(compile, *stage, file),
        Job::Build { .. } => bail!("Clang's builds are made in one process"),
    }
}
