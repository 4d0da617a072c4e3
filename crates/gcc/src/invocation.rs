//! The command line of the compiler proper, which a supervisor runs several times.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::process::Command;

use anyhow::{Context, Result};
use primrose_base::MemoryFile;
use primrose_host::command_line::{self, begins, plugin_argument};
use primrose_host::process::dependent_command;

/// Options that write a file about the code, which only one of the runs may do.
const SIDE_OUTPUTS: [&str; 5] =
    ["-fdump-", "-ftest-coverage", "-fstack-usage", "-fcallgraph-info", "-fsave-optimization-record"];

const NAMING_OUTPUTS: [&str; 6] = ["-o", "-MD", "-MMD", "-MF", "-MT", "-MQ"];

pub struct Invocation {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

impl Invocation {
    pub fn has(&self, prefixes: &[&str]) -> bool {
        self.arguments.iter().any(|word| begins(word, prefixes))
    }

    /// Every word but the names of outputs.
    fn inputs(&self) -> impl Iterator<Item = &OsString> {
        let before = [OsStr::new("")].into_iter().chain(self.arguments.iter().map(OsString::as_os_str));
        let is_output = |before: &OsStr| NAMING_OUTPUTS.iter().any(|option| before == *option);
        self.arguments.iter().zip(before).filter(move |(_, before)| !is_output(before)).map(|(word, _)| word)
    }

    /// The word after the last of these options.
    pub fn value_of(&self, options: &[&str]) -> Option<&OsStr> {
        let pair = self.arguments.windows(2).rfind(|pair| options.iter().any(|option| pair[0] == *option))?;
        Some(&pair[1])
    }

    pub fn plugin_argument(&self, key: &str) -> Option<&OsStr> {
        command_line::value_of(key, &self.arguments)
    }

    pub fn remove_plugin_arguments(&mut self, keys: &[&str]) {
        self.arguments.retain(|word| {
            !keys.iter().any(|key| word.as_bytes().starts_with(plugin_argument(key, "").as_bytes()))
        });
    }

    pub fn without_output(&self) -> Vec<OsString> {
        let mut words: Vec<OsString> = Vec::new();
        for word in &self.arguments {
            let is_output = words.last().is_some_and(|last| last == "-o");
            words.push(if is_output { "/dev/null".into() } else { word.clone() });
        }
        words
    }

    pub fn without_side_outputs(&self) -> Vec<OsString> {
        self.without_output().into_iter().filter(|word| !begins(word, &SIDE_OUTPUTS)).collect()
    }

    /// A run of the compiler, which ends if this process does.
    pub fn command(&self, arguments: Vec<OsString>) -> Command {
        let mut command = dependent_command(&self.program);
        command.args(arguments);
        command
    }

    /// `None` if the compiler does not read it.
    pub fn copy_of_standard_input(&self) -> Result<Option<MemoryFile>> {
        let mut input = self.inputs().any(is_standard_input).then(MemoryFile::new).transpose()?;
        if let Some(copy) = &mut input {
            std::io::copy(&mut std::io::stdin(), &mut copy.file).context("cannot read the standard input")?;
        }
        Ok(input)
    }

    /// False if it reads from a pipe that we cannot stand in for.
    pub fn can_be_repeated(&self) -> bool {
        let is_pipe = |word: &OsString| std::fs::metadata(word).is_ok_and(|file| file.file_type().is_fifo());
        !self.inputs().any(|word| !begins(word, &["-"]) && !is_standard_input(word) && is_pipe(word))
    }
}

fn is_standard_input(word: &OsString) -> bool {
    ["-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"].iter().any(|name| word == name)
}
