//! The user's call of the compiler. GCC's driver goes on interpreting it: we only add the plugin,
//! so sources, languages, response files and outputs all behave as they did.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::Job;
use crate::compiler::{Compiler, PLUGIN_ARGUMENT};

/// Programs that stand in front of a compiler and pass its options on.
const WRAPPERS: [&str; 2] = ["ccache", "sccache"];

/// Programs that compile on another machine, which has no plugin.
const DISTRIBUTORS: [&str; 2] = ["distcc", "icecc"];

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
        let is_one_of =
            |word: &OsString, names: &[&str]| names.iter().any(|name| Path::new(word).ends_with(name));
        let position = words.iter().position(|word| !is_one_of(word, &WRAPPERS));
        let Some(position) = position.filter(|&position| !words[position].as_bytes().starts_with(b"-"))
        else {
            bail!("name the compiler, as in `primrose multiversion gcc -O3 -c file.c`");
        };
        let arguments = words.split_off(position + 1);
        let name = words.remove(position);
        ensure!(
            !is_one_of(&name, &DISTRIBUTORS),
            "`{}` compiles on other machines, where primrose cannot follow; leave it out",
            name.display()
        );
        ensure!(
            !is_one_of(&name, &["primrose"])
                && !arguments.iter().any(|word| word.as_bytes().starts_with(PLUGIN_ARGUMENT.as_bytes())),
            "primrose is in front of the compiler twice; name it once, either in CC or as the build's launcher"
        );
        let compiler = Compiler::find(&name)?;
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
        Ok(self.command_with(&added))
    }

    /// The user's command, with these options before the user's own.
    pub fn command_with(&self, added: &[OsString]) -> Command {
        let mut programs = self.wrappers.iter().map(Path::new).chain([self.compiler.path.as_path()]);
        let mut command = Command::new(programs.next().expect("there is a compiler at least"));
        command.args(programs).args(added).args(&self.arguments);
        command
    }
}
