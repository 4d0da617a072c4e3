//! One program, built plain and under each launcher, and run.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fmt, fs};

use anyhow::Result;
use primrose_testkit::{Run, Toolchain, text};

use super::logged::oracle::{Function, disagreement};
use crate::programs::primrose;
use crate::soundness::runs::refutations;

/// CPU seconds. A covered or emulated run gets many times the plain one's.
pub const PLAIN_LIMIT: u32 = 1;
pub const OUR_LIMIT: u32 = 60;

pub struct Trial {
    pub source: PathBuf,
    toolchain: Toolchain,
    pub flags: Vec<String>,
    /// Its flags let the compiler round as it finds best, so any instrumentation may change its output.
    pub floats_follow_code_shape: bool,
    /// It checks which of its hand-written versions runs, so it must run with no ceiling.
    pub knows_its_cpu: bool,
    /// The lower of its two targets on x86-64.
    pub level: &'static str,
    /// Its functions that log their statements, so that their coverage can be counted from its output.
    pub logged: Vec<Function>,
}

/// Those to test.
#[derive(Clone, Copy)]
pub struct Launchers {
    pub clones: bool,
    pub whole: bool,
    pub cover: bool,
}

pub enum Outcome {
    Same { has_clone: bool },
    LeftOut(&'static str),
    Fault(String),
}

impl Trial {
    pub fn new(source: PathBuf, toolchain: Toolchain, flags: &str) -> Self {
        let floats_follow_code_shape = flags.contains("fast-math");
        Self {
            source,
            toolchain,
            flags: flags.split_whitespace().map(Into::into).collect(),
            floats_follow_code_shape,
            knows_its_cpu: false,
            level: "x86-64-v3",
            logged: Vec::new(),
        }
    }

    pub fn run(&self, folder: &Path, launchers: Launchers) -> Result<Outcome> {
        if !self.build(folder, "").status.success() {
            return Ok(Outcome::LeftOut("do not build plain as one program"));
        }
        let expected = self.execute(folder, "max", "", PLAIN_LIMIT);
        if !expected.status.success() {
            return Ok(Outcome::LeftOut("fail or run over a second when built plain"));
        }
        let differs = |run: Output, what: &str| {
            (run.status != expected.status || run.stdout != expected.stdout)
                .then(|| format!("{what}: {}, or other output", run.status))
        };
        let failed = |build: Output| {
            (!build.status.success()).then(|| {
                text(&build.stderr)
                    .lines()
                    .filter(|line| !line.starts_with("PLUGIN_"))
                    .take(12)
                    .collect::<Vec<_>>()
                    .join("\n")
            })
        };
        let (targets, runs): (&str, &[_]) = match self.toolchain {
            _ if self.toolchain.is_aarch64() => {
                ("sve,sve2", &[("max,sve=off", ""), ("max,sve256=on", "sve"), ("max,sve512=on", "")])
            }
            _ if self.knows_its_cpu => ("x86-64-v3", &[("", "")]),
            _ => (&format!("{},x86-64-v4", self.level), &[("", "default"), ("", self.level), ("", "")]),
        };
        let mut has_clone = false;
        for scope in ["--keep-all", "--outline-all"].into_iter().filter(|_| launchers.clones) {
            let build = self.build(folder, &format!("multiversion {scope} --targets {targets}"));
            let gave_up =
                text(&build.stderr).lines().find(|line| line.contains("analysis failed")).map(str::to_owned);
            let run = |&(cpu, ceiling)| {
                differs(self.execute(folder, cpu, ceiling, OUR_LIMIT), &format!("{cpu} {ceiling}"))
            };
            if let Some(fault) = failed(build).or(gave_up).or_else(|| runs.iter().find_map(run)) {
                return Ok(Outcome::Fault(format!("multiversion {scope}, {fault}")));
            }
            let verdicts = Command::new(primrose()).current_dir(folder).words("clones a.out").outcome();
            // A build says nothing of this, since the user's own assembler options can be the cause.
            if text(&verdicts.stdout).contains("the assembler refuses") {
                return Ok(Outcome::Fault(format!("a clone does not assemble under {scope}")));
            }
            has_clone |= text(&verdicts.stdout).contains("NOPRUNE");
        }

        if let Some(fault) = launchers.whole.then(|| self.try_whole(folder, &expected)).flatten() {
            return Ok(Outcome::Fault(format!("multiversion --whole, {fault}")));
        }

        // Most functions get bitsets by default.
        for launcher in ["cover", "cover --method automaton"].into_iter().filter(|_| launchers.cover) {
            let changed = || {
                differs(self.execute(folder, "max", "", OUR_LIMIT), launcher)
                    .filter(|_| !self.floats_follow_code_shape)
            };
            if let Some(fault) = failed(self.build(folder, launcher)).or_else(changed) {
                return Ok(Outcome::Fault(fault));
            }
            if launcher == "cover" && refutations(&self.to_string(), folder)? {
                return Ok(Outcome::Fault("a run took a path that was proved infeasible".into()));
            }
            if let Some(fault) = self.miscount(folder, &text(&expected.stdout)) {
                return Ok(Outcome::Fault(format!("{launcher}: {fault}")));
            }
            fs::remove_dir_all(folder.join("data"))?;
        }
        Ok(Outcome::Same { has_clone })
    }

    /// A whole build must do what the plain one does on an old CPU, and what the target's own build does on a new one.
    fn try_whole(&self, folder: &Path, plain: &Output) -> Option<String> {
        let (target, machine) = match self.toolchain {
            _ if self.toolchain.is_aarch64() => ("sve", "-march=armv8-a+sve".to_owned()),
            _ => (self.level, format!("-march={}", self.level)),
        };
        // With a machine of its own, or versions that the ceiling would hold back, it has no such twins.
        if self.knows_its_cpu
            || self.flags.iter().any(|flag| flag.starts_with("-march=") || flag.starts_with("-mcpu="))
        {
            return None;
        }
        let flags = self.flags.iter().filter(|flag| !flag.starts_with("-msve-vector-bits=")).cloned();
        let twin = Self {
            flags: [machine].into_iter().chain(flags).collect(),
            ..Self::new(self.source.clone(), self.toolchain, "")
        };
        twin.build(folder, "").status.success().then_some(())?;
        let own = twin.execute(folder, "max", "", OUR_LIMIT);
        let build = self.build(folder, &format!("multiversion --whole --targets {target}"));
        if !build.status.success() {
            // A program may rightly be refused, as when it exports a function that takes a wide vector.
            let errors = text(&build.stderr);
            return (!errors.contains(": error: primrose: ")).then_some(errors);
        }
        let runs = [("default", plain), (target, &own)].into_iter().filter(|(_, twin)| twin.status.success());
        runs.into_iter().find_map(|(ceiling, twin)| {
            let run = self.execute(folder, "max", ceiling, OUR_LIMIT);
            (run.status != twin.status || run.stdout != twin.stdout)
                .then(|| format!("{ceiling}: {}, or other output", run.status))
        })
    }

    pub fn miscount(&self, folder: &Path, log: &str) -> Option<String> {
        self.logged.first()?;
        let mut paths = Command::new(primrose());
        let report =
            paths.current_dir(folder).words("paths --json --lcov lines.info --effort 0 --data data").json();
        disagreement(
            &self.logged,
            log,
            &report,
            &fs::read_to_string(folder.join("lines.info")).unwrap_or_default(),
        )
    }

    /// `launcher` is primrose's arguments, or empty for the plain compiler.
    fn build(&self, folder: &Path, launcher: &str) -> Output {
        let driver = match self.source.extension().and_then(|extension| extension.to_str()) {
            Some("c") => "gcc",
            Some("C") => "g++",
            _ => "gfortran",
        };
        let mut command = Command::new(if launcher.is_empty() { "env".into() } else { primrose() });
        command.current_dir(folder).env("PRIMROSE_DATA", folder.join("data"));
        command
            .words(launcher)
            .arg(self.toolchain.tool(driver))
            .args(&self.flags)
            .arg(&self.source)
            .arg("-lm")
            .outcome()
    }

    fn execute(&self, folder: &Path, emulated_cpu: &str, ceiling: &str, seconds: u32) -> Output {
        let program = match self.toolchain {
            _ if self.toolchain.is_aarch64() => self.toolchain.emulated(emulated_cpu, "./a.out"),
            _ => Command::new("./a.out"),
        };
        let mut command = limited(&program, seconds);
        command.envs((!ceiling.is_empty()).then_some(("PRIMROSE_MAX_TARGET", ceiling)));
        command.current_dir(folder).env("PRIMROSE_DATA", folder.join("data")).outcome()
    }
}

/// The same command, with this many CPU seconds and no core file.
pub fn limited(program: &Command, seconds: u32) -> Command {
    let mut command = Command::new("prlimit");
    command
        .args([format!("--cpu={seconds}"), "--core=0".into()])
        .arg(program.get_program())
        .args(program.get_args());
    command
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.source.file_name().unwrap_or_default().display();
        write!(f, "{name}, {:?} {}", self.toolchain, self.flags.join(" "))
    }
}
