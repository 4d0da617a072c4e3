//! One case at one size: builds it, runs it and reports on it, measuring and checking each command.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use primrose_paths::BigUint;
use primrose_testkit::{Run, Toolchain, external};
use serde_json::Value;

use super::cases::{Case, Program};
use crate::measure::{self, Usage};
use crate::programs;

const DRIVER: &str = include_str!("../../workloads/scale.c");

pub struct Measured {
    pub command: &'static str,
    pub ours: Usage,
    /// The plain compile, or the plain program's run.
    pub plain: Option<Usage>,
}

pub fn measure(case: &Case, size: usize, with_clones: bool) -> Result<Vec<Measured>> {
    let trial = Trial::new(case, size)?;
    let mut rows = Vec::new();
    let mut row = |command, ours, plain| rows.push(Measured { command, ours, plain });
    let plain_build = trial.build("plain", None, "-O0")?;
    let (plain_run, output) = trial.run("plain")?;
    let same_run = |name| {
        let (usage, own) = trial.run(name)?;
        ensure!(own == output, "the {name} program prints another result");
        Ok(usage)
    };
    let build = trial.build("covered", Some("cover"), "-O0")?;
    if case.source_grows {
        row("`cover`", build, Some(plain_build));
    }
    row("Covered run", same_run("covered")?, Some(plain_run));
    row("`paths`", trial.paths("data/covered")?, None);
    if trial.program.runs > 1 {
        let mut merge = trial.primrose("paths --data data/covered --merge-into merged");
        row("`paths --merge-into`", usage_of(&mut merge)?, None);
        trial.paths("merged")?;
    }
    if case.source_grows {
        row("`ranges`", trial.ranges()?, Some(plain_build));
    }
    if with_clones {
        let build = trial.build("cloned", Some("multiversion"), "-O3")?;
        let (run, clones) = (same_run("cloned")?, trial.clones()?);
        if case.source_grows {
            row("`multiversion`", build, Some(trial.build("optimised", None, "-O3")?));
            row("`clones`", clones, None);
        } else {
            row("Multiversioned run", run, Some(plain_run));
        }
    }
    Ok(rows)
}

/// A child's peak starts from ours, so ours is first brought down from what reading a large report took.
fn usage_of(command: &mut Command) -> Result<Usage> {
    // SAFETY: it only gives free memory back to the system.
    unsafe { libc::malloc_trim(0) };
    fs::write("/proc/self/clear_refs", "5").context("cannot reset our peak memory")?;
    measure::alone(command)
}

struct Trial {
    program: Program,
    folder: PathBuf,
    sources: Vec<String>,
}

impl Trial {
    fn new(case: &Case, size: usize) -> Result<Self> {
        let folder = external().join(format!("builds/scale/{}-{size}", case.name));
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        let program = (case.make)(size);
        let sources = (0..program.sources.len()).map(|index| format!("source{index}.c")).collect();
        let trial = Self { program, folder, sources };
        for (name, text) in trial.sources.iter().zip(&trial.program.sources) {
            fs::write(trial.folder.join(name), text)?;
        }
        fs::write(
            trial.folder.join("driver.c"),
            format!("#define SIZE {size}\n{DRIVER}{}", trial.program.driver),
        )?;
        trial.command(Toolchain::Gcc16.cc()).words("-c driver.c").succeeds();
        Ok(trial)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder).env_remove("PRIMROSE_DATA");
        command
    }

    fn primrose(&self, arguments: &str) -> Command {
        let mut command = self.command(programs::primrose());
        command.words(arguments);
        command
    }

    fn output(&self, command: &mut Command) -> Result<(Usage, Vec<u8>)> {
        let file = self.folder.join("output");
        Ok((usage_of(command.stdout(File::create(&file)?))?, fs::read(file)?))
    }

    /// The subjects in a command's JSON.
    fn subjects(&self, command: &mut Command) -> Result<(Usage, Vec<Value>)> {
        let (usage, output) = self.output(command)?;
        let mut functions: Vec<Value> =
            serde_json::from_value(serde_json::from_slice::<Value>(&output)?["functions"].take())?;
        functions
            .retain(|function| function["name"].as_str().is_some_and(|name| name.starts_with("subject")));
        Ok((usage, functions))
    }

    /// Compiles and links.
    fn build(&self, name: &str, launcher: Option<&str>, level: &str) -> Result<Usage> {
        let mut command = self.command(launcher.map_or(Toolchain::Gcc16.cc(), |_| programs::primrose()));
        if let Some(launcher) = launcher {
            command.arg(launcher).arg(Toolchain::Gcc16.cc());
        }
        usage_of(command.args([level, "-pthread", "-o", name, "driver.o"]).args(&self.sources))
    }

    fn run(&self, name: &str) -> Result<(Usage, Vec<Vec<u8>>)> {
        let run = |run: usize| {
            let mut command = self.command(self.folder.join(name));
            self.output(command.arg(run.to_string()).env("PRIMROSE_DATA", format!("data/{name}/{run}")))
        };
        let (usage, output): (Vec<_>, _) = (0..self.program.runs).map(run).collect::<Result<_>>()?;
        Ok((usage.into_iter().sum(), output))
    }

    fn paths(&self, data: &str) -> Result<Usage> {
        let mut command = self.primrose("paths --json --data");
        let (usage, subjects) =
            self.subjects(command.arg(data).env("PRIMROSE_CACHE", self.folder.join("cache")))?;
        let sum = |field: &str| -> Result<BigUint> {
            let count = |subject: &Value| subject[field].as_str()?.parse::<BigUint>().ok();
            subjects.iter().map(count).sum::<Option<_>>().with_context(|| format!("no count of `{field}`"))
        };
        let expect = |field, expected: &BigUint| {
            ensure!(sum(field)? == *expected, "`{field}` is {}, not {expected}", sum(field)?);
            Ok(())
        };
        expect("covered", &self.program.covered.into())?;
        expect("infeasible", &self.program.infeasible)?;
        ensure!(subjects.iter().all(|subject| subject["capped"] == false), "a run hit the cap on memory");
        match &self.program.total {
            Some(total) => expect("total", total)?,
            None => ensure!(sum("total")? > sum("covered")?, "the total is no more than what is covered"),
        }
        Ok(usage)
    }

    fn ranges(&self) -> Result<Usage> {
        let mut command = self.primrose("ranges --json");
        let (usage, subjects) =
            self.subjects(command.arg(Toolchain::Gcc16.cc()).arg("-c").args(&self.sources))?;
        let lists = subjects.iter().flat_map(|subject| [&subject["conditions"], &subject["dead_cases"]]);
        let fixed: usize = lists.filter_map(Value::as_array).map(Vec::len).sum();
        ensure!(fixed == self.program.fixed, "{fixed} tests cannot vary, not {}", self.program.fixed);
        Ok(usage)
    }

    /// Whether a clone is kept is an estimate's to say, but each function that could gain must have a verdict.
    fn clones(&self) -> Result<Usage> {
        let (usage, subjects) = self.subjects(&mut self.primrose("clones --json cloned"))?;
        let judged = subjects.iter().filter(|subject| subject["versions"][1]["verdict"].is_string()).count();
        ensure!(
            judged >= self.program.clones,
            "{judged} functions have a verdict, not {}",
            self.program.clones
        );
        Ok(usage)
    }
}
