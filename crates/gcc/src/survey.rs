//! Gets the functions of a compiler's inputs without compiling them. Each unit's analysis process leaves
//! them in a scratch folder, and the launcher reads them when the compiler has ended.

use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use primrose_ir::Module;
use serde::{Deserialize, Serialize};

use crate::command_line::CommandLine;
use crate::wire::Question;
use crate::{Job, export};

/// How far GCC has got with a function when it is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// It has a control-flow graph, but is not in SSA form.
    Graph,
    /// It is in SSA form, and not yet optimised.
    Ssa,
    /// It has been through every pass before instruction selection.
    Optimised,
}

impl Stage {
    /// The plugin's mode, which names the pass to follow.
    pub(crate) fn mode(self) -> &'static str {
        match self {
            Self::Graph => "survey:cfg",
            Self::Ssa => "survey:ssa",
            Self::Optimised => "survey:optimized",
        }
    }
}

/// The functions of one translation unit.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Surveyed {
    pub functions: Vec<export::Function>,
}

impl Surveyed {
    pub fn lower(&self) -> Result<Module> {
        let mut module = Module::default();
        for function in &self.functions {
            function.lower(&mut module);
        }
        primrose_ir::verify(&module).context("the IR is malformed, which is a fault in primrose")?;
        Ok(module)
    }
}

/// Runs the compiler, whose diagnostics go to the user, and gives how it ended and each unit that it read.
pub fn run(command_line: &CommandLine, stage: Stage) -> Result<(ExitStatus, Vec<Surveyed>)> {
    ensure!(
        command_line.may_generate_code(),
        "this command compiles no source; name a file, and leave out `-E` and `-M`"
    );
    let folder = tempfile::tempdir().context("cannot make a scratch folder; set TMPDIR to a writable one")?;
    // No wrapper runs: a compiler cache that had seen the source would not start the compiler.
    let mut command = std::process::Command::new(&command_line.compiler.path);
    command
        .args(command_line.compiler.options_for(&Job::Survey { folder: folder.path().to_owned(), stage })?);
    command.args(&command_line.arguments).args(["-fsyntax-only", "-fno-lto"]).stdout(Stdio::null());
    let status =
        command.status().with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
    let files = (0..).map(|number| unit_file(folder.path(), number)).take_while(|file| file.exists());
    let units = files.map(|file| Ok(postcard::from_bytes(&std::fs::read(file)?)?));
    Ok((status, units.collect::<Result<_>>()?))
}

/// The driver compiles its inputs one after another, so numbering their files keeps their order.
fn unit_file(folder: &Path, number: usize) -> PathBuf {
    folder.join(number.to_string())
}

/// The analysis process's side.
pub(crate) struct Service {
    folder: PathBuf,
    unit: Surveyed,
}

impl Service {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, unit: Surveyed::default() }
    }

    pub fn answer(&mut self, question: &Question) -> Result<()> {
        if question.topic == "survey.function" {
            self.unit.functions.push(question.read()?);
            return Ok(());
        }
        let file = unit_file(&self.folder, self.folder.read_dir()?.count());
        std::fs::write(&file, postcard::to_stdvec(&self.unit)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }
}
