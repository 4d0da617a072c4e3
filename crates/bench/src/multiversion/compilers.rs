//! The compiler calls that are compared.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use primrose_testkit::{Run, Toolchain};

use crate::programs;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Level {
    #[value(name = "2")]
    O2,
    #[value(name = "3")]
    O3,
}

impl fmt::Display for Level {
    /// As GCC's option.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "-{self:?}")
    }
}

/// One way to build a program.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    Plain(Level),
    Peer,
    Ours(Level),
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Plain(level) => write!(formatter, "plain{level}"),
            Self::Peer => write!(formatter, "peer"),
            Self::Ours(level) => write!(formatter, "ours{level}"),
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Compiler {
    Gcc16,
    Gcc12,
    Clang22,
    Clang19,
}

#[derive(clap::Args)]
pub struct Compilers {
    #[arg(long, default_value = "gcc16")]
    compiler: Compiler,
    /// The last is also the peer's -march
    #[arg(long, value_delimiter = ',', default_value = "x86-64-v3")]
    pub targets: Vec<String>,
    /// Have the peer inline, and clone for constant arguments, as this -O level does
    #[arg(long, value_name = "LEVEL", default_value = "3")]
    peer_inlining: Level,
    /// The primrose to measure [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    primrose: Option<PathBuf>,
}

impl Compilers {
    /// Builds the plugin now, so that no compile time includes it.
    pub fn prepare(&mut self) -> Result<()> {
        ensure!(
            self.peer_inlining == Level::O3 || !self.toolchain().is_clang(),
            "--peer-inlining is for GCC"
        );
        let path = self.primrose.take().unwrap_or_else(programs::primrose);
        let found = path.canonicalize();
        self.primrose =
            Some(found.with_context(|| format!("cannot find {}; name one with --primrose", path.display()))?);
        self.primrose().arg("doctor").arg(self.cc()).succeeds();
        Ok(())
    }

    pub fn primrose(&self) -> Command {
        Command::new(self.primrose.clone().unwrap_or_else(programs::primrose))
    }

    fn toolchain(&self) -> Toolchain {
        match self.compiler {
            Compiler::Gcc16 => Toolchain::Gcc16,
            Compiler::Gcc12 => Toolchain::Gcc12,
            Compiler::Clang22 => Toolchain::Clang22,
            Compiler::Clang19 => Toolchain::Clang19,
        }
    }

    pub fn cc(&self) -> PathBuf {
        self.toolchain().cc()
    }

    /// The compiler with its level. Only ours heeds `profile`.
    pub fn command(&self, variant: Variant, profile: Option<&Path>) -> Command {
        let options = match variant {
            Variant::Plain(level) => vec![level.to_string()],
            Variant::Peer => self.peer_options(),
            Variant::Ours(level) => {
                let mut launcher = self.launcher();
                if let Some(profile) = profile {
                    launcher.arg("--profile").arg(profile);
                }
                launcher.arg(self.cc()).arg(level.to_string());
                return launcher;
            }
        };
        let mut compiler = Command::new(self.cc());
        compiler.args(options);
        compiler
    }

    /// The launcher, up to its further options and the compiler.
    pub fn launcher(&self) -> Command {
        let mut launcher = self.primrose();
        launcher.args(["multiversion", "--targets", &self.targets.join(",")]);
        launcher
    }

    pub fn version(&self) -> String {
        let option = if self.toolchain().is_clang() { "-dumpversion" } else { "-dumpfullversion" };
        Command::new(self.cc()).arg(option).succeeds().trim().to_owned()
    }

    /// For a table's title.
    pub fn describe(&self, level: Level) -> String {
        let name = if self.toolchain().is_clang() { "Clang" } else { "GCC" };
        format!("{name} {} at {level}, against {}", self.version(), self.peer_options().join(" "))
    }

    fn peer_options(&self) -> Vec<String> {
        let march = format!("-march={}", self.targets[self.targets.len() - 1]);
        let mut options = vec![Level::O3.to_string(), march, "-ffp-contract=off".into()];
        if self.peer_inlining == Level::O2 {
            let [low, high] = [Level::O2, Level::O3].map(|level| self.inlining_parameters(level));
            options.extend(low.into_iter().filter(|parameter| !high.contains(parameter)));
            options.push("-fno-ipa-cp-clone".into());
        }
        options
    }

    /// As options, from lines such as `--param=inline-min-speedup=<0,100>   30`.
    fn inlining_parameters(&self, level: Level) -> Vec<String> {
        let mut gcc = Command::new(self.cc());
        let listing = gcc.arg(level.to_string()).words("-Q --help=params").succeeds();
        let option = |line: &str| {
            let (name, _) = line.trim().strip_prefix("--param=")?.split_once('=')?;
            Some(format!("--param={name}={}", line.split_whitespace().last()?))
        };
        listing.lines().filter(|line| line.contains("inlin")).filter_map(option).collect()
    }
}
