//! Prime path coverage against GCC 16's `-fpath-coverage`, its `-fcondition-coverage`, and a plain build.

mod agreement;
mod conditions;
mod cost;
mod gcov;
mod hosts;
mod reports;
mod small;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use primrose_testkit::{Run, Toolchain, external};

use crate::catalogue::{self, Program};
use crate::programs;

/// Measure prime path coverage, with GCC 16 or Clang
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    part: Part,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Build time, memory, object size, run time and the time to summarise
    Cost(cost::Arguments),
    /// Run time with each tracking method forced
    Methods(cost::Arguments),
    /// Build time and object size of tree.c, on which the peer gives up
    Tree,
    /// Two threads in one hot function, the start of a program, and both launchers on an empty file
    Overheads,
    /// Check zlib's LCOV and Cobertura files with gcov, genhtml and the DTD
    Lines,
    /// Time SQLite's HTML report against its summary, and its largest pages in Chromium
    Html,
    /// Compare every function's paths, and those covered, with gcov's
    Agreement {
        #[arg(default_values = ["zlib", "lua"])]
        programs: Vec<String>,
    },
    /// Compare every function's figures under Clang with those under GCC
    Hosts {
        #[arg(default_values = ["zlib", "lua", "tinyxml2"])]
        programs: Vec<String>,
    },
    /// Compare every decision's MC/DC with gcov's
    Mcdc {
        #[arg(default_values = ["zlib", "lua", "sqlite"])]
        programs: Vec<String>,
    },
}

pub fn run(arguments: Arguments) -> Result<()> {
    Command::new(programs::primrose()).arg("doctor").arg(Toolchain::Gcc16.cc()).succeeds();
    match arguments.part {
        Part::Cost(arguments) => cost::against_peer(&arguments),
        Part::Methods(arguments) => cost::methods(&arguments),
        Part::Lines => reports::lines(),
        Part::Html => reports::html(),
        Part::Tree => small::tree(),
        Part::Overheads => small::overheads(),
        Part::Agreement { programs } => programs.iter().try_for_each(|name| agreement::run(name)),
        Part::Hosts { programs } => programs.iter().try_for_each(|name| hosts::run(name)),
        Part::Mcdc { programs } => programs.iter().try_for_each(|name| conditions::run(name)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Variant {
    Plain,
    Peer,
    /// The compiler's own MC/DC.
    Conditions,
    /// With this `--method`.
    Ours(&'static str),
}

const OURS: Variant = Variant::Ours("auto");

/// One way to build one thing, in a folder of its own that starts empty.
struct Build {
    variant: Variant,
    toolchain: Toolchain,
    folder: PathBuf,
}

impl Build {
    fn new(name: &str, variant: Variant) -> Result<Self> {
        Self::with(Toolchain::Gcc16, name, variant)
    }

    fn with(toolchain: Toolchain, name: &str, variant: Variant) -> Result<Self> {
        let leaf = match variant {
            Variant::Plain => "plain",
            Variant::Peer => "peer",
            Variant::Conditions => "conditions",
            Variant::Ours(method) => method,
        };
        let folder = external().join("builds/coverage").join(name).join(leaf);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Self { variant, toolchain, folder })
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder).env_remove("PRIMROSE_DATA");
        command
    }

    /// The compiler, behind these arguments of `primrose` if the build is ours.
    fn launched(&self, launcher: &[&str]) -> Command {
        let gcc = self.toolchain.cc();
        let Variant::Ours(_) = self.variant else { return self.command(gcc) };
        let mut command = self.command(programs::primrose());
        command.args(launcher).arg(gcc);
        command
    }

    fn compiler(&self, options: &str) -> Command {
        let (method, own) = match self.variant {
            Variant::Plain => ("", ""),
            Variant::Peer => ("", "-fpath-coverage -ftest-coverage"),
            Variant::Conditions if self.toolchain.is_clang() => {
                ("", "-fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc")
            }
            Variant::Conditions => ("", "--coverage -fcondition-coverage"),
            Variant::Ours(method) => (method, ""),
        };
        let mut command = self.launched(&["cover", "--method", method]);
        command.words(own).words(options);
        command
    }

    /// The driver is plain in every build.
    fn link(&self, program: &Program) -> Result<()> {
        let mut objects = program.objects(&self.folder)?;
        let library = if self.toolchain.is_clang() { "-fprofile-instr-generate" } else { "-lgcov" };
        objects.extend(matches!(self.variant, Variant::Peer | Variant::Conditions).then(|| library.into()));
        program.link(self.command(self.toolchain.cc()), &objects, &self.folder.join("driver"))
    }

    fn workload(&self, name: &str, percent: u32) -> Command {
        catalogue::workload(self.command(self.folder.join("driver")), &self.folder, name, percent, 2)
    }

    fn object_megabytes(&self) -> Result<f64> {
        let mut bytes = 0;
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.path().extension().is_some_and(|extension| extension == "o") {
                bytes += entry.metadata()?.len();
            }
        }
        Ok(bytes as f64 / 1e6)
    }
}
