//! One program, built plain and covered for a target that has no tuned sites, and run under an emulator.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use primrose_testkit::cross::{Cross, without_dumps};
use primrose_testkit::{Run, text};

use super::trial::{OUR_LIMIT, Outcome, PLAIN_LIMIT, Trial, limited};
use crate::programs::primrose;
use crate::soundness::runs::refutations;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Targets {
    /// 32-bit x86, Arm and PowerPC under Linux
    Linux32,
    /// Cortex-M0, M3 and M4F, and RV32IMC
    BareMetal,
}

impl Targets {
    /// The period shares no factor with that of a program's other choices.
    pub fn for_seed(self, seed: usize) -> Cross {
        let all: &[_] = match self {
            Self::Linux32 => &[Cross::X86, Cross::Arm, Cross::PowerPc],
            Self::BareMetal => &Cross::BARE,
        };
        all[seed % 13 % all.len()]
    }
}

pub fn run(trial: &Trial, target: Cross, folder: &Path) -> Result<Outcome> {
    let is_c = trial.source.extension().is_some_and(|extension| extension == "c");
    if target.is_bare() && !is_c {
        return Ok(Outcome::LeftOut("need a C++ library"));
    }
    let in_folder = |mut command: Command| {
        command.current_dir(folder).env("PRIMROSE_DATA", folder.join("data")).outcome()
    };
    let build = |launcher: &[&str]| {
        let mut command = Command::new(if launcher.is_empty() { "env".into() } else { primrose() });
        command.args(launcher).args(target.compiler(if is_c { "gcc" } else { "g++" })).args(&trial.flags);
        command.arg(&trial.source).args(target.hosted()).arg("-lm");
        in_folder(command)
    };
    let execute = |seconds| in_folder(limited(&target.program("./a.out"), seconds));
    if !build(&[]).status.success() {
        return Ok(Outcome::LeftOut("do not build plain as one program"));
    }
    let expected = execute(PLAIN_LIMIT);
    if !expected.status.success() {
        return Ok(Outcome::LeftOut("fail or run over a second when built plain"));
    }
    let fault = |what: String| Ok(Outcome::Fault(format!("{target:?}: {what}")));
    // The oracle knows nothing of a memory that is full.
    let built = build(&["cover", "--memory=2M"]);
    if !built.status.success() {
        return fault(text(&built.stderr));
    }
    let run = execute(OUR_LIMIT);
    if run.status != expected.status || without_dumps(&text(&run.stdout)) != text(&expected.stdout) {
        return fault(format!("{}, or other output", run.status));
    }
    if target.is_bare() {
        fs::write(folder.join("console"), &run.stdout)?;
        let mut import = Command::new(primrose());
        import.words("import console");
        let imported = in_folder(import);
        if !imported.status.success() {
            return fault(text(&imported.stderr));
        }
    }
    if refutations(&trial.to_string(), folder)? {
        return fault("a run took a path that was proved infeasible".into());
    }
    trial.miscount(folder, &text(&expected.stdout)).map_or(Ok(Outcome::Same { has_clone: false }), fault)
}
