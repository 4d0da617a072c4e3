//! Positions and names, which the front end gives only as debug information.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use primrose_base::files::read_plain_file;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compile::Compile;
use super::jobs::Words;
use crate::api::{Metadata, Module};

const KIND: &str = "-debug-info-kind=";
const SYSTEM_FOLDERS: [&str; 5] =
    ["-isystem", "-internal-isystem", "-internal-externc-isystem", "-idirafter", "-cxx-isystem"];
/// With these the front end tracks positions even if it is to write none.
const TRACKING: [&str; 6] = [
    "-coverage-notes-file",
    "-coverage-data-file",
    "-fprofile-sample-use",
    "-opt-record-file",
    "-Rpass",
    "-fmemory-profile-use",
];

impl Compile<'_> {
    fn debug_kind(&self) -> Option<&[u8]> {
        self.words.joined(KIND).next_back()
    }

    fn has_variables(&self) -> bool {
        self.debug_kind().is_some_and(|kind| !kind.starts_with(b"line-"))
    }

    /// For [`Self::front_end`]: has it give positions, the types of variables, and the names of values and blocks.
    pub fn ask_for_positions(&self, words: &mut Words) {
        words.remove(&["-discard-value-names", "-gno-column-info"]);
        if !self.has_variables() {
            words.remove(&[KIND]);
            words.add([format!("{KIND}constructor")]);
            words.add(self.words.joined("-dwarf-version=").next().is_none().then_some("-dwarf-version=5"));
        }
    }

    /// Takes out the debug information that the user did not ask for.
    pub fn drop_positions(&self, module: Module) -> Result<()> {
        let tracks = TRACKING.iter().any(|option| self.words.joined(option).next().is_some());
        if self.debug_kind().is_none() && !tracks {
            module.strip_debug_info();
        } else if !self.has_variables() {
            module.run_passes(c"strip-nonlinetable-debuginfo")?;
        }
        Ok(())
    }
}

pub struct File {
    /// Where it is, whatever the debug information is to say.
    pub path: PathBuf,
    pub is_system_header: bool,
}

/// The source files that debug information names.
pub struct Files {
    main: PathBuf,
    /// Each with whether it has system headers.
    folders: Vec<(PathBuf, bool)>,
    /// What each begins with in debug information, and what it really does.
    prefixes: Vec<(PathBuf, PathBuf)>,
    numbers: FxHashMap<Metadata, usize>,
    pub all: Vec<File>,
}

fn absolute(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

/// In a line marker that enters one, such as `# 1 "/usr/include/stdio.h" 1 3 4`.
fn system_header_in(line: &[u8]) -> Option<&[u8]> {
    let (name, flags) = line.strip_prefix(b"# 1 \"")?.rsplit_once_str("\"")?;
    flags.starts_with(b" 1 3").then_some(name)
}

impl Files {
    pub fn new(compile: &Compile) -> Self {
        let words = &compile.words;
        let own = words.values(&["-I", "-iquote"]).map(|folder| (absolute(folder), false));
        let system = words.values(&SYSTEM_FOLDERS).map(|folder| (absolute(folder), true));
        let maps = words.joined("-fdebug-prefix-map=").filter_map(|map| map.split_once_str("="));
        let path = |bytes| PathBuf::from(OsStr::from_bytes(bytes));
        let is_preprocessed = compile.language.as_bytes().ends_with(b"cpp-output");
        let text =
            is_preprocessed.then(|| read_plain_file(compile.source.as_ref())).flatten().unwrap_or_default();
        let marked = FxHashSet::from_iter(text.lines().filter_map(system_header_in));
        let system = system.chain(marked.into_iter().map(|name| (absolute(path(name)), true)));
        Self {
            main: absolute(&compile.source),
            folders: own.chain(system).collect(),
            prefixes: maps.map(|(real, shown)| (path(shown), path(real))).collect(),
            numbers: FxHashMap::default(),
            all: Vec::new(),
        }
    }

    /// The place in [`Self::all`] of a scope's file.
    pub fn number(&mut self, scope: Metadata) -> Option<usize> {
        let file = scope.file()?;
        if let Some(&known) = self.numbers.get(&file) {
            return Some(known);
        }
        let name = Path::new(OsStr::from_bytes(file.file_name()));
        let joined = Path::new(OsStr::from_bytes(file.file_folder())).join(name);
        let unmapped = |(shown, real): &(PathBuf, PathBuf)| Some(real.join(joined.strip_prefix(shown).ok()?));
        let mut candidates = self.prefixes.iter().rev().filter_map(unmapped).chain([joined.clone()]);
        let path = candidates.find(|path| path.is_file()).unwrap_or(name.into());
        let real = absolute(&path);
        let holders = self.folders.iter().filter(|(folder, _)| real.starts_with(folder));
        let nearest = holders.max_by_key(|(folder, _)| folder.as_os_str().len());
        let is_system_header = real != self.main && nearest.is_some_and(|&(_, is_system)| is_system);
        let number = self.all.iter().position(|file| file.path == path).unwrap_or_else(|| {
            self.all.push(File { path, is_system_header });
            self.all.len() - 1
        });
        self.numbers.insert(file, number);
        Some(number)
    }
}
