//! Gets the functions of a compiler's inputs without compiling them. Each unit's analysis process appends
//! them to a file in memory, and the launcher reads them when the compiler has ended.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result};
use primrose_ir::Module;
use serde::{Deserialize, Serialize};

use crate::command_line::CommandLine;
use crate::memory_file::MemoryFile;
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

/// Runs the compiler, whose diagnostics go to the user, and gives how it ended and, if it succeeded, each unit that it read.
pub fn run(command_line: &CommandLine, stage: Stage) -> Result<(ExitStatus, Vec<Surveyed>)> {
    let found = MemoryFile::new()?;
    // No wrapper runs: a compiler cache that had seen the source would not start the compiler.
    let mut command = std::process::Command::new(&command_line.compiler.path);
    command.args(command_line.compiler.options_for(&Job::Survey { file: found.path(), stage })?);
    command.args(&command_line.arguments).args(["-fsyntax-only", "-fno-lto"]).stdout(Stdio::null());
    let status =
        command.status().with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
    let (bytes, mut units) = (std::fs::read(found.path())?, Vec::new());
    let mut rest = &bytes[..];
    while status.success() && !rest.is_empty() {
        let (unit, after) = postcard::take_from_bytes(rest)?;
        units.push(unit);
        rest = after;
    }
    Ok((status, units))
}

/// The analysis process's side.
pub(crate) struct Service {
    file: PathBuf,
    unit: Surveyed,
}

impl Service {
    pub fn new(file: PathBuf) -> Self {
        Self { file, unit: Surveyed::default() }
    }

    pub fn answer(&mut self, question: &Question) -> Result<()> {
        if question.topic == "survey.function" {
            self.unit.functions.push(question.read()?);
            return Ok(());
        }
        // The driver compiles its inputs one after another, so they are appended in order.
        let mut file =
            File::options().append(true).open(&self.file).context("cannot hand the functions back")?;
        Ok(file.write_all(&postcard::to_stdvec(&self.unit)?)?)
    }
}
