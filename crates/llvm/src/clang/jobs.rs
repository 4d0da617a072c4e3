//! The programs that Clang's driver would run, as `-###` lists them.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use primrose_host::command_line::begins;
use primrose_host::process::private_command;

/// The lines that `-###` adds to the driver's diagnostics.
const BANNER: [&str; 8] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
    " (in-process)",
];

/// A program and its arguments.
#[derive(Clone)]
pub struct Words(pub Vec<OsString>);

impl Words {
    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|word| word == option)
    }

    /// The word after each of these options.
    pub fn values<'a>(&'a self, options: &'a [&str]) -> impl Iterator<Item = &'a OsStr> {
        self.0.windows(2).filter(|pair| options.iter().any(|option| pair[0] == *option)).map(|pair| &*pair[1])
    }

    pub fn value(&self, option: &str) -> Option<&OsStr> {
        Some(&self.0.windows(2).rfind(|pair| pair[0] == option)?[1])
    }

    /// The rest of each word that begins so.
    pub fn joined<'a>(&'a self, prefix: &'a str) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.0.iter().filter_map(|word| word.as_bytes().strip_prefix(prefix.as_bytes()))
    }

    /// Drops the words that begin so.
    pub fn remove(&mut self, prefixes: &[&str]) {
        self.0.retain(|word| !begins(word, prefixes));
    }

    /// Drops these options, each with the next word.
    pub fn remove_with_value(&mut self, options: &[&str]) {
        let mut is_value = false;
        self.0.retain(|word| {
            let is_option = !is_value && options.iter().any(|option| word == option);
            !std::mem::replace(&mut is_value, is_option) && !is_option
        });
    }

    pub fn add<Word: AsRef<OsStr>>(&mut self, words: impl IntoIterator<Item = Word>) {
        self.0.extend(words.into_iter().map(|word| word.as_ref().into()));
    }
}

pub struct Jobs {
    pub status: ExitStatus,
    /// Such as `Debian clang version 19.1.7 (3)`.
    pub release: String,
    /// The driver's own diagnostics.
    pub messages: BString,
    pub jobs: Vec<Words>,
}

impl Jobs {
    /// The files that pass from one job to another are named in `scratch`.
    pub fn of(driver: &Path, arguments: &[OsString], scratch: &Path) -> Result<Self> {
        let mut command = private_command(driver);
        let has_colours = std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_some_and(|kind| kind != "dumb")
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        command.arg("-###").args(has_colours.then_some("-fcolor-diagnostics")).args(arguments);
        let output = command.env("TMPDIR", scratch).output();
        let output = output.with_context(|| format!("cannot run `{}`", driver.display()))?;
        let (release, messages, jobs) = Default::default();
        let (mut found, mut rest) =
            (Self { status: output.status, release, messages, jobs }, &output.stderr[..]);
        while let Some(line) = rest.lines_with_terminator().next() {
            if line.starts_with(b" \"") {
                found.jobs.push(take_job(&mut rest));
                continue;
            }
            rest = &rest[line.len()..];
            if found.release.is_empty() && line.contains_str("clang version ") {
                found.release = line.trim_ascii().to_str_lossy().into();
            } else if !BANNER.iter().any(|start| line.starts_with_str(start)) {
                found.messages.extend(line);
            }
        }
        Ok(found)
    }
}

/// Each word is in quotes after a space, and may have a line break.
fn take_job(text: &mut &[u8]) -> Words {
    let mut words = Vec::new();
    while let Some(quoted) = text.strip_prefix(b" \"") {
        let (mut bytes, mut word) = (quoted.iter(), Vec::new());
        while let Some(&byte) = bytes.next().filter(|&&byte| byte != b'"') {
            word.extend(if byte == b'\\' { bytes.next().copied() } else { Some(byte) });
        }
        words.push(OsString::from_vec(word));
        *text = bytes.as_slice();
    }
    *text = text.strip_prefix(b"\n").unwrap_or(text);
    Words(words)
}
