//! The translation unit being compiled, and the user's own tools, set up as they are for it.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use primrose_versions::target::Architecture;
use serde::Deserialize;

use primrose_base::MemoryFile;

#[derive(Clone, Debug, Deserialize)]
pub struct Unit {
    /// The main source file, as the command line names it.
    pub source: BString,
    /// Such as `GNU C17`, `GNU C++17`, `GNU Fortran2008`, or `GNU GIMPLE` at link time.
    pub language: String,
    /// `x86_64`, `aarch64`, or another word for a machine or an ABI that has no clones or tuned sites.
    pub architecture: String,
    /// The words of the compiler proper's command line, each option in its canonical spelling.
    pub options: Vec<BString>,
    /// As `--version` has it, such as `(Debian 12.2.0-14) 12.2.0`.
    pub release: String,
    /// The compiler's, whatever its options make of that.
    pub triple: String,
    pub pointer_bits: usize,
}

impl Unit {
    /// `None` for a machine or an ABI that has no targets.
    pub fn target_architecture(&self) -> Option<Architecture> {
        Architecture::from_triple(&self.architecture)
    }

    /// For a reader.
    pub fn machine_name(&self) -> &str {
        if self.architecture == "other" { &self.triple } else { &self.architecture }
    }

    /// Its name without anything that differs between two builds: a folder, or a link-time compile's temporary file.
    pub fn reproducible_name(&self) -> String {
        match self.language.as_str() {
            "GNU GIMPLE" => "(link time)".to_owned(),
            _ => self.source.rsplit_str("/").next().unwrap_or_default().as_bstr().to_string(),
        }
    }

    /// The compiler driver that the user ran.
    pub fn driver(&self) -> Result<Command> {
        let driver = std::env::var_os("COLLECT_GCC").context("the compiler was not started by its driver")?;
        Ok(primrose_host::process::private_command(driver))
    }

    /// Whether the last of `-fNAME` and `-fno-NAME` (or their `-m` or `-W` kin) is `on`; `None` if there is neither.
    pub fn switch(&self, on: &str, off: &str) -> Option<bool> {
        self.options.iter().rev().find(|word| *word == on || *word == off).map(|word| word == on)
    }

    /// Assembles `text` as the driver will, and gives the object. It touches no file.
    pub fn assemble(&self, text: &[u8]) -> Result<Vec<u8>> {
        let mut source = MemoryFile::new()?;
        source.file.write_all(text)?;
        source.file.rewind()?;
        let mut command = self.driver()?;
        command
            .args(assembler_options())
            .args(["-Wa,--nocompress-debug-sections", "-c", "-x", "assembler"])
            .arg(source.path());
        MemoryFile::output_of(&mut command).context("cannot assemble the unit to compare its versions")
    }
}

/// The words of a variable in which the driver hands options on.
pub fn quoted_words(variable: &str) -> Vec<Vec<u8>> {
    let quoted = std::env::var_os(variable).unwrap_or_default();
    shlex::bytes::split(quoted.as_encoded_bytes()).unwrap_or_default()
}

/// Those of the user's options that pick the assembler or change what it accepts.
fn assembler_options() -> Vec<OsString> {
    let mut options = Vec::new();
    let mut driver_words = quoted_words("COLLECT_GCC_OPTIONS").into_iter();
    while let Some(word) = driver_words.next() {
        if word == b"-I" || word == b"-B" {
            options.push(word);
            options.extend(driver_words.next());
        } else if word.starts_with(b"-m") || word.starts_with(b"-I") || word.starts_with(b"-B") {
            options.push(word);
        }
    }
    // Listings and dependency files are for the real run alone to write.
    let mut assembler_words = quoted_words("COLLECT_AS_OPTIONS").into_iter();
    while let Some(word) = assembler_words.next() {
        if word == b"--MD" {
            assembler_words.next();
        } else if !word.starts_with(b"-a") && !word.starts_with(b"--compress-debug") {
            options.extend([b"-Xassembler".to_vec(), word]);
        }
    }
    options.iter().map(|word| word.to_os_str_lossy().into_owned()).collect()
}
