//! The wall time of each command that reads and reports, from a single file up to SQLite, beside the tool that
//! one would otherwise use.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use primrose_testkit::{Run, external, root};

use crate::measure::{alone, median};
use crate::table::Table;
use crate::{catalogue, programs};

const SUBJECTS: [&str; 5] = ["mix", "libyaml", "tinyxml2", "opus", "sqlite"];
/// A command runs until it has taken this long in all, or this often.
const ENOUGH_SECONDS: f64 = 0.6;
const MOST_RUNS: usize = 9;
/// Includes a workload under another name, since gcov cannot tell two files of one name apart.
const DRIVER: &str = "driver.c";

/// Time the commands that read and report, against gcov, lcov, genhtml and objdump
#[derive(clap::Args)]
pub struct Arguments {
    /// The programs to report on [default: all]
    #[arg(value_parser = SUBJECTS)]
    subjects: Vec<String>,
    /// Time only the commands that contain this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// Use the builds of an earlier run
    #[arg(long)]
    reuse: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Build {
    Covered,
    Gcov,
    Multiversioned,
}

/// Shell commands, in which `"$@"` is a compiler with its flags and sources, and `$WORKLOAD` runs the program.
struct Case {
    ours: &'static str,
    build: Build,
    peer: Option<(&'static str, Build)>,
}

const fn report(ours: &'static str, peer: Option<&'static str>) -> Case {
    let peer = if let Some(peer) = peer { Some((peer, Build::Gcov)) } else { None };
    Case { ours, build: Build::Covered, peer }
}

const GCOV: &str = "gcov -bt *.gcno";
const PLAIN_COMPILE: Option<(&str, Build)> = Some(("\"$@\" -S", Build::Gcov));

const CASES: [Case; 14] = [
    report("rm -rf cache/proofs; primrose paths", Some(GCOV)),
    report("primrose paths", Some(GCOV)),
    report("primrose paths --json", Some("gcov -jt *.gcno")),
    report("primrose paths --function main --list untested", None),
    report("primrose paths --next", None),
    report("primrose paths --markdown -", None),
    report("primrose paths --cobertura -", None),
    report("primrose paths --lcov -", Some("lcov -q --rc lcov_branch_coverage=1 -c -d . -o all.info")),
    report("primrose paths --html html", Some("genhtml -q --branch-coverage -o html all.info")),
    Case { ours: "primrose ranges \"$@\" -c", build: Build::Covered, peer: PLAIN_COMPILE },
    Case { ours: "primrose ir \"$@\" -c", build: Build::Covered, peer: PLAIN_COMPILE },
    Case {
        ours: "primrose clones program",
        build: Build::Multiversioned,
        peer: Some(("objdump -d program", Build::Multiversioned)),
    },
    Case {
        ours: "primrose profile --rounds 2 $WORKLOAD",
        build: Build::Multiversioned,
        peer: Some((
            "for target in default x86-64-v3 default x86-64-v3; do PRIMROSE_MAX_TARGET=$target $WORKLOAD; done",
            Build::Multiversioned,
        )),
    },
    report("primrose doctor", None),
];

struct Subject {
    name: String,
    /// The compiler, its flags and the sources.
    call: Vec<OsString>,
    /// A folder that the workload needs a copy of.
    resources: Option<PathBuf>,
    workload: String,
}

impl Subject {
    fn named(name: &str) -> Result<Self> {
        let (mut call, mut resources) = (vec![OsString::from("gcc"), "-w".into()], None);
        let workload = match name {
            "mix" => {
                call.push(root().join("examples/mix.c").into());
                "./program".into()
            }
            "libyaml" => {
                let source = programs::source(name)?;
                let version = ["MAJOR=0", "MINOR=0", "PATCH=0", "STRING=\"0\""];
                call.extend(version.map(|part| format!("-DYAML_VERSION_{part}").into()));
                call.extend([
                    "-I".into(),
                    source.join("include").into(),
                    source.join("tests/run-dumper.c").into(),
                ]);
                let parts = ["api", "dumper", "emitter", "loader", "parser", "reader", "scanner", "writer"];
                call.extend(parts.map(|part| source.join(format!("src/{part}.c")).into()));
                resources = Some(source.join("examples"));
                format!("./program{}", " examples/*.yaml".repeat(100))
            }
            "tinyxml2" => {
                let source = programs::source(name)?;
                call[0] = "g++".into();
                call.extend(["tinyxml2.cpp", "xmltest.cpp"].map(|file| source.join(file).into()));
                resources = Some(source.join("resources"));
                "./program".into()
            }
            _ => {
                let program = catalogue::program(name)?;
                call.extend(program.flags()?);
                call.extend(program.sources()?.into_iter().map(OsString::from));
                call.push(DRIVER.into());
                format!("./program {} 20 2", program.workloads[0])
            }
        };
        Ok(Self { name: name.to_owned(), call, resources, workload })
    }

    fn folder(&self, build: Build) -> PathBuf {
        let leaf = match build {
            Build::Covered => "covered",
            Build::Gcov => "gcov",
            Build::Multiversioned => "multiversioned",
        };
        external().join("builds/commands").join(&self.name).join(leaf)
    }

    fn shell(&self, build: Build, script: &str) -> Result<Command> {
        let tools = programs::primrose().parent().context("primrose is in no folder")?.to_owned();
        let mut shell = Command::new("sh");
        shell.args(["-ec", script, "sh"]).args(&self.call).current_dir(self.folder(build));
        shell.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH")?));
        shell.env("PRIMROSE_CACHE", self.folder(Build::Covered).join("cache")).env_remove("PRIMROSE_DATA");
        shell.env("WORKLOAD", &self.workload).stdout(Stdio::null());
        Ok(shell)
    }

    /// Builds and runs it, unless that was done before and may be reused.
    fn prepare(&self, build: Build, reuse: bool) -> Result<()> {
        let folder = self.folder(build);
        if reuse && folder.join("program").exists() {
            return Ok(());
        }
        fs::remove_dir_all(&folder).ok();
        fs::create_dir_all(&folder)?;
        let workload = root().join(format!("crates/bench/workloads/{}.c", self.name));
        fs::write(folder.join(DRIVER), format!("#include \"{}\"\n", workload.display()))?;
        if let Some(resources) = &self.resources {
            Command::new("cp").arg("-a").arg(resources).arg(&folder).succeeds();
        }
        let script = match build {
            Build::Covered => "primrose cover \"$@\" -lm -o program; $WORKLOAD",
            Build::Gcov => {
                "\"$@\" --coverage -lm -o program; $WORKLOAD; lcov -q --rc lcov_branch_coverage=1 -c -d . -o all.info"
            }
            Build::Multiversioned => "primrose multiversion --keep-all \"$@\" -O3 -lm -o program",
        };
        self.shell(build, script)?.succeeds();
        Ok(())
    }

    /// The median wall time, and the peak memory.
    fn time(&self, build: Build, script: &str) -> Result<(f64, f64)> {
        let (mut times, mut megabytes) = (Vec::new(), 0.0);
        while times.len() < MOST_RUNS && times.iter().sum::<f64>() < ENOUGH_SECONDS {
            let (mut shell, start) = (self.shell(build, script)?, Instant::now());
            megabytes = alone(shell.stderr(Stdio::null()))?.peak_megabytes;
            times.push(start.elapsed().as_secs_f64());
        }
        Ok((1e3 * median(times), megabytes))
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let is_wanted =
        |name: &&str| arguments.subjects.is_empty() || arguments.subjects.iter().any(|own| own == name);
    let cases: Vec<_> = CASES.iter().filter(|case| case.ours.contains(&arguments.only)).collect();
    for name in SUBJECTS.into_iter().filter(is_wanted) {
        let subject = Subject::named(name)?;
        for build in [Build::Covered, Build::Gcov, Build::Multiversioned] {
            if cases.iter().any(|case| case.build == build || case.peer.is_some_and(|(_, own)| own == build))
            {
                subject.prepare(build, arguments.reuse)?;
            }
        }
        // The plugin and the proofs go into the cache.
        subject.shell(Build::Covered, "primrose doctor; primrose paths")?.outcome();
        let mut table = Table::new(&["Command", "ms", "MB", "Peer", "Its ms", "Peer / ours"]);
        for case in &cases {
            let (ours, megabytes) = subject.time(case.build, case.ours)?;
            let mut row = vec![format!("`{}`", case.ours), format!("{ours:.0}"), format!("{megabytes:.0}")];
            if let Some((script, build)) = case.peer {
                let (peer, _) = subject.time(build, script)?;
                row.extend([format!("`{script:.24}`"), format!("{peer:.0}"), format!("{:.1}", peer / ours)]);
            }
            row.resize(6, String::new());
            table.row(row);
        }
        table.print(&format!("{name}, in wall time"));
    }
    Ok(())
}
