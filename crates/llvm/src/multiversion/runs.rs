//! The runs of the compiler proper, and the options of each.

use std::path::Path;

use anyhow::{Context as _, Result};
use bstr::ByteSlice;
use primrose_base::MemoryFile;

use crate::api::{Bitcode, Context, Module};
use crate::clang::{ACTIONS, BACK_FILES, BACK_OPTIONS, Compile, Words};

/// The last pass before the loop optimiser that sees the whole module.
const SNAPSHOT_PASS: &str = "-print-after=rpo-function-attrs";
const NO_PASSES: &str = "-disable-llvm-passes";
const LINK_TIME: [&str; 6] =
    ["-flto", "-ffat-lto-objects", "-funified-lto", "-fsplit-lto-unit", "-fthin-link-bitcode=", "-fthinlto-"];
/// These work only on bitcode that the link sees all of.
const WHOLE_PROGRAM: [&str; 3] =
    ["-fwhole-program-vtables", "-fvirtual-function-elimination", "-fsanitize=cfi"];
/// Their passes have done their work before the snapshot, or could take a clone for another function.
const NOT_FOR_CLONES: [&str; 7] = [
    "-fprofile-",
    "-coverage-",
    "-fpseudo-probe",
    "-fmemory-profile",
    "-fmerge-functions",
    "-Rpass",
    "-fembed-",
];
const REMARKS_FILE: &str = "-opt-record-file";

/// The unit after all its passes.
pub struct Optimised {
    pub bitcode: Bitcode,
    /// Its text before the loop optimiser, if that ran.
    pub snapshot: Option<Vec<u8>>,
}

impl Optimised {
    pub fn read_into(&self, context: Context) -> Result<Module> {
        context.read(&std::fs::read(self.bitcode.0.path())?)
    }
}

/// What a run made, or else its first error.
pub type Attempt<T> = Result<Result<T, String>>;

pub struct Runs<'a> {
    compile: &'a Compile<'a>,
    /// The user's output is bitcode for the link to compile.
    is_for_link_time: bool,
}

impl<'a> Runs<'a> {
    pub fn new(compile: &'a Compile<'a>) -> Self {
        Self { compile, is_for_link_time: compile.words.joined("-flto=").next().is_some() }
    }

    /// Why the options leave no safe way to make clones, and the cure.
    pub fn obstacle(&self) -> Option<String> {
        let words = &self.compile.words;
        if words.has(NO_PASSES) {
            return Some("it is optimised in a later step; leave out -save-temps".into());
        }
        let has_cfi =
            words.joined("-fsanitize=").any(|list| list.split_str(",").any(|name| name.starts_with(b"cfi")));
        let option =
            WHOLE_PROGRAM.into_iter().find(|option| words.has(option) || option.ends_with("cfi") && has_cfi);
        let option = option.filter(|_| self.is_for_link_time)?;
        Some(format!("they need machine code, and {option} needs bitcode; leave out one or the other"))
    }

    pub fn front_end(&self) -> Result<Bitcode> {
        self.compile.front_end(|words| self.adjust_front_end(words))
    }

    pub fn optimise_source(&self) -> Result<Optimised> {
        Self::with_snapshot(|folder| {
            self.compile.front_end(|words| {
                self.adjust_front_end(words);
                words.remove(&[NO_PASSES]);
                self.ask_for_snapshot(words, folder);
            })
        })
    }

    pub fn optimise_module(&self, module: Module) -> Result<Optimised> {
        Self::with_snapshot(|folder| {
            let mut words = self.private_words("-emit-llvm-bc");
            self.ask_for_snapshot(&mut words, folder);
            Ok(Bitcode(self.attempt(words, &module.to_exact_bitcode()?)?.map_err(anyhow::Error::msg)?.0))
        })
    }

    fn adjust_front_end(&self, words: &mut Words) {
        words.remove(&LINK_TIME);
        // On AArch64 the driver turns declared versions off unless compiler-rt is there for their resolvers, which we replace.
        // A precompiled header must be used with the features that it was made with.
        let is_fixed = words.has("-include-pch")
            || words.has("-fmodules")
            || words.joined("-fmodule-file=").next().is_some();
        if !is_fixed
            && !self.compile.flags.iter().any(|flag| flag == "-mno-fmv")
            && let Some(at) = words.0.windows(2).position(|pair| pair == ["-target-feature", "-fmv"])
        {
            words.0.drain(at..at + 2);
        }
    }

    fn ask_for_snapshot(&self, words: &mut Words, folder: &Path) {
        let folder = format!("-ir-dump-directory={}", folder.display());
        words.add(["-emit-llvm-uselists", "-mllvm", SNAPSHOT_PASS, "-mllvm", &folder]);
        words.add(
            self.compile.words.value(REMARKS_FILE).into_iter().flat_map(|file| [REMARKS_FILE.as_ref(), file]),
        );
    }

    fn with_snapshot(run: impl FnOnce(&Path) -> Result<Bitcode>) -> Result<Optimised> {
        let folder = tempfile::tempdir().context("cannot make a scratch folder; set TMPDIR")?;
        let bitcode = run(folder.path())?;
        let file = std::fs::read_dir(&folder)?.next().transpose()?;
        Ok(Optimised { bitcode, snapshot: file.map(|file| std::fs::read(file.path())).transpose()? })
    }

    /// Also gives the compiler's messages.
    pub fn optimise_clones(
        &self,
        module: Module,
        runs_passes: bool,
        raises_level: bool,
    ) -> Attempt<(Module, Vec<u8>)> {
        let mut words = self.private_words("-emit-llvm-bc");
        words.remove(&NOT_FOR_CLONES);
        words.add(raises_level.then_some("-O3"));
        words.add((!runs_passes).then_some(NO_PASSES));
        match self.attempt(words, &module.to_bitcode()?)? {
            Ok((output, messages)) => Ok(Ok((Bitcode(output).parse()?, messages))),
            Err(cause) => Ok(Err(cause)),
        }
    }

    pub fn generate_on_trial(&self, module: Module) -> Attempt<Vec<u8>> {
        let mut words = self.private_words("-emit-obj");
        words.remove(&["-fembed-"]);
        words.remove_with_value(&["-split-dwarf-file"]);
        words.add([NO_PASSES]);
        match self.attempt(words, &module.to_bitcode()?)? {
            Ok((object, _)) => Ok(Ok(std::fs::read(object.path())?)),
            Err(cause) => Ok(Err(cause)),
        }
    }

    /// Makes the user's output. Stubs and verdicts hold for machine code, so a unit with dispatch is not left to the link.
    pub fn finish(&self, module: Module, has_dispatch: bool) -> Result<()> {
        if self.is_for_link_time && !has_dispatch && self.compile.can_be_repeated() {
            return self.compile.plain();
        }
        self.compile.back_end_with(&module.to_exact_bitcode()?, |words| {
            words.remove(&LINK_TIME);
            words.remove_with_value(&[REMARKS_FILE]);
            words.add([NO_PASSES]);
            for (bitcode, machine_code) in [("-emit-llvm-bc", "-emit-obj"), ("-emit-llvm", "-S")] {
                let actions = words.0.iter_mut().filter(|word| self.is_for_link_time && *word == bitcode);
                actions.for_each(|action| *action = machine_code.into());
            }
        })
    }

    /// For a run on bitcode that writes none of the user's files.
    fn private_words(&self, action: &str) -> Words {
        let mut words = self.compile.back_words();
        words.0.retain(|word| !ACTIONS.iter().any(|action| word == action));
        words.remove_with_value(&BACK_FILES);
        words.remove(&[&BACK_OPTIONS[..], &LINK_TIME, &["-fcolor-diagnostics"]].concat());
        words.add([action, "-w", "-fno-temp-file"]);
        words
    }

    fn attempt(&self, words: Words, input: &Bitcode) -> Attempt<(MemoryFile, Vec<u8>)> {
        let output = MemoryFile::new()?;
        let (status, messages) =
            self.compile.run(words, "ir".as_ref(), input.0.path().as_ref(), output.path().as_ref())?;
        if status.success() {
            return Ok(Ok((output, messages)));
        }
        let error = messages.lines().find_map(|line| Some(line.split_once_str("error: ")?.1));
        Ok(Err(error.map_or_else(|| status.to_string(), |error| error.to_str_lossy().into())))
    }
}
