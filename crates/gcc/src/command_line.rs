//! The user's call of the compiler. GCC's driver goes on interpreting it: we only add the plugin,
//! so sources, languages, response files and outputs all behave as they did.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

use crate::Job;
use crate::compiler::Compiler;

/// Programs that stand in front of a compiler and pass its options on.
const WRAPPERS: [&str; 2] = ["ccache", "sccache"];

/// Options whose value is the next word, where that word may look like an option itself.
const WITH_VALUE: [&str; 9] =
    ["-Xlinker", "-Xassembler", "-Xpreprocessor", "-o", "-MF", "-MT", "-MQ", "-D", "-dumpbase"];

pub struct CommandLine {
    pub wrappers: Vec<OsString>,
    pub compiler: Compiler,
    pub arguments: Vec<OsString>,
}

impl CommandLine {
    /// Splits `[WRAPPER…] COMPILER ARGS…`.
    pub fn parse(mut words: Vec<OsString>) -> Result<Self> {
        let is_wrapper = |word: &OsString| WRAPPERS.iter().any(|name| Path::new(word).ends_with(name));
        let Some(position) = words.iter().position(|word| !is_wrapper(word)) else {
            bail!("name the compiler, as in `primrose multiversion gcc -O3 -c file.c`");
        };
        let arguments = words.split_off(position + 1);
        let compiler = Compiler::find(&words.remove(position))?;
        Ok(Self { wrappers: words, compiler, arguments })
    }

    /// False for calls that surely generate no code. They need no plugin, which would be harmless in them.
    pub fn may_generate_code(&self) -> bool {
        let mut words = self.arguments.iter().map(|word| word.to_string_lossy());
        let mut has_input = false;
        while let Some(word) = words.next() {
            match &*word {
                "-E" | "-M" | "-MM" | "--version" | "--help" | "-dumpversion" | "-dumpfullversion"
                | "-dumpmachine" | "-dumpspecs" => return false,
                word if word.starts_with("-print-") || word.starts_with("--print-") => return false,
                word if WITH_VALUE.contains(&word) => {
                    has_input |= words.next().is_some() && word == "-Xlinker"
                }
                word => {
                    has_input |= word == "-"
                        || !word.starts_with('-')
                        || word.starts_with("-l")
                        || word.starts_with("-Wl,")
                }
            }
        }
        has_input
    }

    /// The user's command, with what `job` adds to it.
    pub fn command(&self, job: &Job) -> Result<Command> {
        let added = if self.may_generate_code() { self.compiler.options_for(job)? } else { Vec::new() };
        let mut programs = self.wrappers.iter().map(Path::new).chain([self.compiler.path.as_path()]);
        let mut command = Command::new(programs.next().expect("there is a compiler at least"));
        command.args(programs).args(added).args(&self.arguments);
        Ok(command)
    }
}
