//! One job of the compiler proper, cut in two at the bitcode.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result};
use primrose_base::MemoryFile;
use primrose_host::process::dependent_command;
use primrose_planner::diagnostics::{Diagnostics, Severity};

use super::installation::Installation;
use super::jobs::Words;
use crate::api::Bitcode;

pub const ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm"];
const OF_DEVICES: [&str; 3] = ["-fcuda-is-device", "-fopenmp-is-target-device", "-fsycl-is-device"];

/// Files that the front end writes, or only it reads.
const FRONT_FILES: [&str; 7] = [
    "-dependency-file",
    "-MT",
    "-header-include-file",
    "-serialize-diagnostic-file",
    "-include-pch",
    "-load",
    "-add-plugin",
];
const FRONT_OPTIONS: [&str; 4] = ["-fmodule-output", "-fmodule-file=", "-fmodule-map-file=", "-verify"];
/// Those that the back end writes.
pub const BACK_FILES: [&str; 3] = ["-split-dwarf-output", "-opt-record-file", "-stack-usage-file"];
pub const BACK_OPTIONS: [&str; 3] = ["-fthin-link-bitcode=", "-ftime-trace", "-stats-file="];

/// The compiler has failed, and said why.
#[derive(Debug, thiserror::Error)]
#[error("the compiler ended with {0}")]
pub struct Failed(pub ExitStatus);

/// Whether it makes code for the CPU from a source. Bitcode has been through a front end already.
pub(super) fn generates_code(words: &Words) -> bool {
    words.0.get(1).is_some_and(|first| first == "-cc1")
        && ACTIONS.iter().any(|action| words.has(action))
        && words.value("-x").is_some_and(|language| language != "ir")
        && !OF_DEVICES.iter().any(|option| words.has(option))
}

pub struct Compile<'a> {
    /// The job's, without its input and output.
    pub words: Words,
    pub installation: Installation,
    /// The user's options that a record names.
    pub flags: &'a [String],
    pub language: OsString,
    /// As the command line names it.
    pub source: OsString,
    pub output: OsString,
    /// What the compiler is to find on its standard input, each time.
    input: Option<MemoryFile>,
    /// The diagnostics so far. They wait, since those of a plain run may take their place.
    messages: RefCell<Vec<u8>>,
}

impl<'a> Compile<'a> {
    pub(super) fn new(
        mut words: Words,
        installation: Installation,
        flags: &'a [String],
        writes: bool,
    ) -> Result<Self> {
        let source = words.0.pop().expect("it has a language");
        let [language, output] =
            ["-x", "-o"].map(|option| OsString::from(words.value(option).unwrap_or("-".as_ref())));
        words.remove_with_value(&["-x", "-o"]);
        let mut input = (source == "-" || source == "/dev/stdin").then(MemoryFile::new).transpose()?;
        if let Some(copy) = &mut input {
            std::io::copy(&mut std::io::stdin(), &mut copy.file).context("cannot read the standard input")?;
        }
        // Clang leaves no output after a failure, and nor may a crash of this process.
        if writes && output != "-" && Path::new(&output).symlink_metadata().is_ok_and(|file| file.is_file()) {
            std::fs::remove_file(&output).ok();
        }
        Ok(Self { words, installation, flags, language, source, output, input, messages: RefCell::default() })
    }

    pub fn optimises(&self) -> bool {
        self.words.joined("-O").next_back().is_some_and(|level| level != b"0")
    }

    /// False if the source is a pipe, which only one run can read.
    pub fn can_be_repeated(&self) -> bool {
        self.input.is_some() || !std::fs::metadata(&self.source).is_ok_and(|file| file.file_type().is_fifo())
    }

    /// Compiles the source to bitcode that no pass has touched, with the options that `adjust` leaves. Its
    /// diagnostics replace those of any earlier run. From here on [`crate::api`] can be used.
    pub fn front_end(&self, adjust: impl FnOnce(&mut Words)) -> Result<Bitcode> {
        let (mut words, bitcode) = (self.words.clone(), Bitcode(MemoryFile::new()?));
        words.0.retain(|word| !ACTIONS.iter().any(|action| word == action) && word != "-flto");
        words.remove_with_value(&BACK_FILES);
        words.remove(&[&BACK_OPTIONS[..], &["-flto=", "-fembed-bitcode", "-ffat-lto-objects"]].concat());
        words.add(["-emit-llvm-bc", "-disable-llvm-passes", "-fno-temp-file"]);
        adjust(&mut words);
        let output = bitcode.0.path();
        let (library, run) = std::thread::scope(|scope| {
            let installation = &self.installation;
            let library = scope.spawn(|| installation.load_llvm());
            let run = self.run(words, &self.language, &self.source, output.as_ref());
            (library.join().expect("loading does not panic"), run)
        });
        let (status, messages) = library.and(run)?;
        self.messages.replace(messages);
        if status.success() { Ok(bitcode) } else { Err(Failed(status).into()) }
    }

    /// Makes the job's own output.
    pub fn back_end(&self, bitcode: &Bitcode) -> Result<()> {
        self.back_end_with(bitcode, |_| {})
    }

    /// Makes it from the source, as if there were no primrose.
    pub fn plain(&self) -> Result<()> {
        let (status, messages) = self.run(self.words.clone(), &self.language, &self.source, &self.output)?;
        self.messages.replace(messages);
        if status.success() { Ok(()) } else { Err(Failed(status).into()) }
    }

    /// As [`Self::back_end`], with the options that `adjust` leaves.
    pub fn back_end_with(&self, bitcode: &Bitcode, adjust: impl Fn(&mut Words)) -> Result<()> {
        let run = |more: &[&str]| {
            let mut words = self.back_words();
            adjust(&mut words);
            words.add(more);
            self.run(words, "ir".as_ref(), bitcode.0.path().as_ref(), &self.output)
        };
        let (mut status, mut messages) = run(&[])?;
        // Its diagnostics are of our code, and have lost their places in the source. A plain run has the right ones.
        if !messages.is_empty() && self.can_be_repeated() {
            let mut words = self.words.clone();
            words.remove_with_value(&BACK_FILES);
            words.remove(&BACK_OPTIONS);
            let (plain, said) = self.run(words, &self.language, &self.source, "/dev/null".as_ref())?;
            self.messages.replace(said);
            if !plain.success() {
                std::fs::metadata(&self.output)
                    .is_ok_and(|file| file.is_file())
                    .then(|| std::fs::remove_file(&self.output));
                return Err(Failed(plain).into());
            }
            if !status.success() {
                (status, messages) = run(&["-w"])?;
            }
            messages.retain(|_| !status.success());
        }
        self.messages.borrow_mut().extend(messages);
        if status.success() { Ok(()) } else { Err(Failed(status).into()) }
    }

    /// The options for a run on bitcode.
    pub fn back_words(&self) -> Words {
        let mut words = self.words.clone();
        words.remove_with_value(&FRONT_FILES);
        words.remove(&FRONT_OPTIONS);
        words
    }

    /// Runs the compiler proper, and gives how it ended and its diagnostics.
    pub fn run(
        &self,
        words: Words,
        language: &OsStr,
        input: &OsStr,
        output: &OsStr,
    ) -> Result<(ExitStatus, Vec<u8>)> {
        let mut command = dependent_command(&words.0[0]);
        command.args(&words.0[1..]).args(["-o".as_ref(), output, "-x".as_ref(), language, input]);
        if let Some(copy) = &self.input {
            (&copy.file).rewind()?;
            command.stdin(copy.file.try_clone()?);
        }
        let run = command.stdout(Stdio::inherit()).output();
        let run = run.with_context(|| format!("cannot run `{}`", words.0[0].display()))?;
        Ok((run.status, run.stderr))
    }

    /// Adds a planner's diagnostics, in Clang's style, and fails after an error.
    pub fn report(&self, diagnostics: Diagnostics) -> Result<()> {
        let mut has_failed = false;
        for diagnostic in diagnostics.0 {
            let severity = match diagnostic.severity {
                Severity::Note => "note",
                Severity::Warning if self.words.has("-w") => continue,
                Severity::Warning if !self.words.has("-Werror") => "warning",
                Severity::Warning | Severity::Error | Severity::Fatal => "error",
            };
            has_failed |= severity == "error";
            writeln!(
                self.messages.borrow_mut(),
                "{}: {severity}: {}",
                self.source.display(),
                diagnostic.message
            )?;
        }
        if has_failed {
            Err(Failed(std::os::unix::process::ExitStatusExt::from_raw(1 << 8)).into())
        } else {
            Ok(())
        }
    }

    pub fn has_said(&self, text: &str) -> bool {
        bstr::ByteSlice::contains_str(&self.messages.borrow()[..], text)
    }

    pub fn take_messages(&self) -> Vec<u8> {
        self.messages.take()
    }

    pub fn show_messages(&self) -> Result<()> {
        Ok(std::io::stderr().write_all(&self.messages.take())?)
    }
}
