//! The user's call of the compiler. GCC's driver goes on interpreting it: we only add the plugin,
//! so sources, languages, response files and outputs all behave as they did.

mod response_files;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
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

/// What a call makes, where a compiler cache could make it instead.
pub enum Output {
    /// Each may be there afterwards.
    Objects(Vec<PathBuf>),
    Assembly,
    Other,
}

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

    /// Whether a compiler cache stands before the compiler, or may be behind its name.
    pub fn may_be_cached(&self) -> bool {
        let path = &self.compiler.path;
        let is_disguised =
            || path.canonicalize().is_ok_and(|real| WRAPPERS.iter().any(|name| real.ends_with(name)));
        !self.wrappers.is_empty() || is_disguised() || is_script(path)
    }

    pub fn output(&self) -> Output {
        let (mut compiles, mut output, mut inputs) = (false, None, Vec::new());
        let mut words = response_files::expand(&self.arguments).into_iter();
        while let Some(word) = words.next() {
            match word.as_bytes() {
                b"-S" | b"--assemble" => return Output::Assembly,
                b"-c" | b"--compile" => compiles = true,
                b"-o" | b"--output" => output = words.next(),
                _ if WITH_VALUE.iter().any(|option| word == *option) => _ = words.next(),
                bytes => match bytes.strip_prefix(b"-o").or(bytes.strip_prefix(b"--output=")) {
                    Some(joined) => output = Some(OsStr::from_bytes(joined).into()),
                    None => inputs.push(PathBuf::from(word)),
                },
            }
        }
        let object = |input: &PathBuf| Some(Path::new(input.file_name()?).with_extension("o"));
        match output {
            _ if !compiles => Output::Other,
            Some(output) => Output::Objects(vec![output.into()]),
            None => {
                Output::Objects(inputs.iter().filter(|input| input.is_file()).filter_map(object).collect())
            }
        }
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

pub(crate) fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"#!"
}
