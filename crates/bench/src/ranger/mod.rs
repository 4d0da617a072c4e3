//! The range engine and the path prover beside GCC 16's Ranger, on the same functions: those of a program at
//! `-O0`, right after GCC's `ssa` pass. `peer/ranger.cc` asks GCC.

pub mod feasibility;
pub mod ranges;
pub mod scale;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use primrose::HOSTS;
use primrose_base::cache::{Entry, Stamp};
use primrose_host::{Call, Stage};
use primrose_ir::{Func, Lowered, Module, Origin, PrimaryMap};
use primrose_testkit::{Run, Toolchain};
use rustix::time::{ClockId, clock_gettime};

use crate::catalogue::{self, Program};

/// One source file, as both sides see it.
pub struct Subject {
    /// The compiler's arguments.
    arguments: Vec<OsString>,
    pub module: Module,
    pub origins: PrimaryMap<Func, Origin>,
    /// The time that decoding it and lowering it to the IR took.
    pub lowering: f64,
}

impl Subject {
    fn name(&self, func: Func) -> &str {
        &self.module[self.module[func].symbol].name
    }
}

/// Exports a program's files.
pub fn subjects(program: &str) -> Result<Vec<Subject>> {
    let program: &Program = catalogue::program(program)?;
    let subject = |source: PathBuf| {
        let arguments = [program.flags()?, vec!["-w".into(), "-O0".into(), source.into()]].concat();
        let words = [vec![Toolchain::Gcc16.cc().into()], arguments.clone()].concat();
        let (status, units) = Call::parse(HOSTS, words)?.survey(Stage::Ssa)?;
        ensure!(status.success(), "{} does not compile", program.name);
        let start = Instant::now();
        let Lowered { module, origins } = HOSTS.lower(units.first().context("the compiler sent no unit")?)?;
        let lowering = start.elapsed().as_secs_f64();
        primrose_ir::verify(&module)?;
        Ok(Subject { arguments, module, origins, lowering })
    };
    program.sources()?.into_iter().map(subject).collect()
}

/// What `work` gives, and the CPU time that it takes on this thread.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let now = || {
        let time = clock_gettime(ClockId::ThreadCPUTime);
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let start = now();
    (work(), now() - start)
}

/// What the peer said of one function.
struct PeerAnswer {
    seconds: f64,
    /// Each split into words.
    lines: Vec<Vec<String>>,
}

struct Peer {
    plugin: PathBuf,
    folder: tempfile::TempDir,
}

impl Peer {
    fn build() -> Result<Self> {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("peer/ranger.cc");
        let headers = Command::new(Toolchain::Gcc16.cc()).arg("-print-file-name=plugin").succeeds();
        let entry = Entry::new(
            "peers",
            &(std::fs::read(&source)?, Stamp::of(&std::env::current_exe()?), &headers),
            "ranger.so",
        )?;
        entry.read_or_build(|folder| {
            let mut command = Command::new("g++");
            command
                .words("-O2 -shared -fPIC -fno-rtti -Wall -Wextra -Werror -isystem")
                .arg(Path::new(headers.trim()).join("include"));
            command.arg(&source).arg("-o").arg(folder.join("built")).succeeds();
            Ok(std::fs::read(folder.join("built"))?)
        })?;
        Ok(Self { plugin: entry.path().to_owned(), folder: tempfile::tempdir()? })
    }

    /// Asks for ranges, or with `paths` about those. The answers are in the order of the subject's functions.
    fn ask(&self, subject: &Subject, paths: Option<&str>) -> Result<Vec<PeerAnswer>> {
        let option =
            |name: &str, path: &Path| [name.as_ref(), path.as_os_str()].into_iter().collect::<OsString>();
        let (answers, questions) = (self.folder.path().join("answers"), self.folder.path().join("paths"));
        std::fs::write(&answers, "")?;
        let mut command = Command::new(Toolchain::Gcc16.cc());
        command.arg(option("-fplugin=", &self.plugin)).arg(option("-fplugin-arg-ranger-answers=", &answers));
        if let Some(paths) = paths {
            std::fs::write(&questions, paths)?;
            command.arg(option("-fplugin-arg-ranger-paths=", &questions));
        }
        command.args(&subject.arguments).args(["-S", "-o", "-"]).succeeds();

        let mut functions = Vec::<PeerAnswer>::new();
        for line in std::fs::read_to_string(&answers)?.lines() {
            let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
            if words[0] == "function" {
                let ours = subject.origins.keys().nth(functions.len());
                ensure!(
                    ours.is_some_and(|func| subject.name(func) == words[1]),
                    "the two sides differ at {line}"
                );
                functions.push(PeerAnswer { seconds: words[2].parse()?, lines: Vec::new() });
            } else {
                functions.last_mut().context("the peer's answers start with no function")?.lines.push(words);
            }
        }
        ensure!(functions.len() == subject.origins.len(), "the peer left functions out");
        Ok(functions)
    }
}
