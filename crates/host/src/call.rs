//! The user's call of a compiler.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use primrose_base::MemoryFile;

use crate::caller::is_script;
use crate::{Host, Hosts, Job, Stage};

pub const LAUNCHED_TWICE: &str =
    "primrose is in front of the compiler twice; name it once, either in CC or as the build's launcher";

/// Programs that stand in front of a compiler and pass its options on.
const WRAPPERS: [&str; 2] = ["ccache", "sccache"];

/// Programs that compile on another machine, which has no primrose.
const DISTRIBUTORS: [&str; 2] = ["distcc", "icecc"];

pub struct Call {
    pub host: &'static dyn Host,
    wrappers: Vec<OsString>,
    /// Where `PATH` leads. Links are not followed, since a driver goes by the name it is called by.
    pub compiler: PathBuf,
    pub arguments: Vec<OsString>,
}

fn is_one_of(program: impl AsRef<Path>, names: &[&str]) -> bool {
    names.iter().any(|name| program.as_ref().ends_with(name))
}

fn is_really_one_of(program: &Path, names: &[&str]) -> bool {
    program.canonicalize().is_ok_and(|real| is_one_of(real, names))
}

/// A cross compiler's package has the machine last. One for bare metal has every language.
fn debian_package(compiler: &str) -> String {
    let Some(end) = ["-gcc", "-g++", "-gfortran"].iter().find_map(|driver| compiler.rfind(driver)) else {
        return compiler.replace("clang++", "clang");
    };
    let driver = if compiler.contains("linux") { &compiler[end + 1..] } else { "gcc" };
    format!("{driver}-{}", compiler[..end].replace('_', "-"))
}

impl Call {
    /// Splits `[WRAPPER…] COMPILER ARGS…`.
    pub fn parse(hosts: Hosts, mut words: Vec<OsString>) -> Result<Self> {
        let position = words.iter().position(|word| !is_one_of(word, &WRAPPERS));
        let Some(position) = position.filter(|&position| !words[position].as_bytes().starts_with(b"-"))
        else {
            bail!("name the compiler, as in `primrose multiversion gcc -O3 -c file.c`");
        };
        let arguments = words.split_off(position + 1);
        let name = PathBuf::from(words.remove(position));
        let shown = name.display();
        ensure!(
            !is_one_of(&name, &DISTRIBUTORS),
            "`{shown}` compiles on other machines, where primrose cannot follow; leave it out"
        );
        ensure!(!is_one_of(&name, &["primrose"]), LAUNCHED_TWICE);
        let compiler = which::which(&name).map_err(|_| {
            let package = debian_package(&name.file_name().unwrap_or(name.as_ref()).to_string_lossy());
            anyhow!(
                "cannot find the compiler `{shown}`; give its full path, or install it with `sudo apt-get install {package}`"
            )
        })?;
        let host = hosts.0.iter().copied().find(|host| host.drives(&compiler));
        let host = host.with_context(|| format!("`{shown}` is no compiler that primrose works with"))?;
        Ok(Self { host, wrappers: words, compiler, arguments })
    }

    /// Whether a compiler cache stands before the compiler, or may be behind its name.
    pub(crate) fn may_be_cached(&self) -> bool {
        !self.wrappers.is_empty() || is_really_one_of(&self.compiler, &WRAPPERS) || is_script(&self.compiler)
    }

    /// The user's command, with what a job adds to it.
    pub fn command(&self, job: Option<&Job>) -> Result<Command> {
        // A compiler cache reads the source only as the default target does, and would miss a change for another.
        let is_whole = job.is_some_and(Job::builds_whole);
        let mut programs = Vec::from_iter(self.wrappers.iter().filter(|_| !is_whole).cloned());
        let mut prefix = None;
        if job.is_some() && self.host.replaces_driver() {
            let own = std::env::current_exe().context("cannot find primrose's own program")?;

            // On a miss ccache runs its prefix, which it splits at spaces. Any other cache would pass us by.
            let first = programs.first().map_or(self.compiler.clone(), PathBuf::from);
            let is_ccache = which::which(first).is_ok_and(|path| is_really_one_of(&path, &["ccache"]));
            match is_ccache && !is_whole && !own.as_os_str().as_bytes().contains(&b' ') {
                true => prefix = Some(("CCACHE_PREFIX", own)),
                false => programs = vec![own.into()],
            }
        }
        programs.push(self.compiler.clone().into());
        let mut command = Command::new(programs.remove(0));
        command.envs(prefix);
        command.envs(is_whole.then_some(("CCACHE_DISABLE", "1")));
        let arguments =
            job.map(|job| self.host.arguments_for(job, &self.compiler, &self.arguments)).transpose()?;
        command.args(programs).args(arguments.as_ref().unwrap_or(&self.arguments));
        Ok(command)
    }

    /// Runs the compiler for the bodies of its units, and gives how it ended. Its diagnostics go to the user.
    pub fn survey(mut self, stage: Stage) -> Result<(ExitStatus, Vec<Vec<u8>>)> {
        // A compiler cache that had seen the source would not start the compiler.
        self.wrappers.clear();
        let found = MemoryFile::new()?;
        let mut command = self.command(Some(&Job::Survey { file: found.path(), stage }))?;
        let status = command.stdout(Stdio::null()).status().with_context(|| cannot_run(&command))?;
        let (bytes, mut units) = (std::fs::read(found.path())?, Vec::new());
        let mut rest = &bytes[..];
        while status.success() && !rest.is_empty() {
            let (unit, after) = postcard::take_from_bytes::<&[u8]>(rest)?;
            units.push(unit.to_vec());
            rest = after;
        }
        Ok((status, units))
    }
}

pub(crate) fn cannot_run(command: &Command) -> String {
    format!("cannot run `{}`", command.get_program().display())
}
