//! What is fuzzed, and how an input is changed. `docs/internals/testing.md` tells how to run it.
//!
//! An input is a list of parts, such as the messages of one compile. Each target puts the lengths, checksums and
//! compression around them, so that a change reaches the decoder and all that trusts it. A panic is a finding even
//! where the product would catch it.

mod memory;
pub mod mutate;
mod targets;

use std::path::Path;

use bstr::ByteSlice;
pub use targets::{coverage, lists, records, wire};

/// Stands between the parts of an input.
const SEPARATOR: &[u8] = b"\n--part--\n";
/// Enough for a name that is too long for a 16-bit number.
pub const LONGEST_INPUT: usize = 128 << 10;
/// A mutated `.zero` directive must not have the assembler fill the memory.
const LARGEST_FILE: u64 = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// The IR's text, through to `primrose ranges`
    Ir,
    /// The plugin's messages, through the analysis process
    Wire,
    /// Unit and run files, through to each report of `primrose paths`
    Coverage,
    /// Profiles, through to their advice
    Profile,
    /// Clone records, through to `primrose clones`
    Records,
    /// Target lists and version attributes, through to their stubs
    Targets,
    /// Objects, libraries and archives, through `primrose clones`
    Elf,
    /// The assembly that ends a compile, through the editors
    Assembly,
    /// A board's dumps, through `primrose import` to their coverage
    Dump,
}

impl Target {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Panics if the product mishandles the input. It needs [`isolate`].
    pub fn run(self, input: &[u8]) {
        let parts = split(input);
        match self {
            Self::Ir => targets::ir::run(input),
            Self::Wire => wire::run(&parts, wire::Assembler::Real),
            Self::Assembly => wire::run(&parts, wire::Assembler::Missing),
            Self::Coverage => coverage::run(&parts),
            Self::Dump => targets::dump::run(&parts),
            Self::Profile => targets::profile::run(input),
            Self::Records => records::run(&parts),
            Self::Targets => lists::run(input),
            Self::Elf => records::audit(input),
        }
    }
}

pub fn split(input: &[u8]) -> Vec<&[u8]> {
    input.split_str(SEPARATOR).collect()
}

pub fn join(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    bstr::join(SEPARATOR, parts)
}

/// Readies this process to run targets: on one thread, with their files in `scratch`, and ending at any panic.
pub fn isolate(scratch: &Path) {
    std::env::set_current_dir(scratch).expect("the scratch folder is there");
    // A backtrace for each refused input would take most of the time.
    set_variable("RUST_LIB_BACKTRACE", "0");
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("no pool has started");
    let limit =
        |resource, most| nix::sys::resource::setrlimit(resource, most, most).expect("a limit can fall");
    limit(nix::sys::resource::Resource::RLIMIT_FSIZE, LARGEST_FILE);
    limit(nix::sys::resource::Resource::RLIMIT_CORE, 0);
    let tell = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tell(panic);
        std::process::abort()
    }));
}

pub fn set_variable(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: no other thread reads the environment: libFuzzer's only watches the memory, and rayon's are idle.
    unsafe { std::env::set_var(name, value) }
}

/// The arguments of one of primrose's commands, from words with spaces between them.
pub fn arguments<T: clap::Args>(words: &str) -> T {
    let command = T::augment_args(clap::Command::new("primrose").no_binary_name(true));
    let matches = command.try_get_matches_from(words.split(' ')).expect("the command takes these words");
    T::from_arg_matches(&matches).expect("the words have been checked")
}
