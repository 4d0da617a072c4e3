//! The command line that GCC's driver and Clang's share. Each goes on interpreting it: we only add our own options,
//! so sources, languages, response files and outputs all behave as they did.

pub mod flags;
pub mod response_files;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use primrose_base::cache::Stamp;

use crate::{Job, LAUNCHED_TWICE, Output};

/// How each of our options begins. A driver with no such plugin ignores it.
pub const PLUGIN_ARGUMENT: &str = "-fplugin-arg-primrose-";

/// Options whose value is the next word, where that word may look like an option itself.
const WITH_VALUE: [&str; 11] = [
    "-Xclang",
    "-mllvm",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-D",
    "-dumpbase",
];

pub fn plugin_argument(key: &str, value: impl AsRef<OsStr>) -> OsString {
    [format!("{PLUGIN_ARGUMENT}{key}=").as_ref(), value.as_ref()].into_iter().collect()
}

pub fn job_argument(job: &Job) -> Result<OsString> {
    // GCC cuts a value short if it has an equals sign.
    Ok(plugin_argument("job", serde_json::to_string(job)?.replace('=', "\\u003d")))
}

/// Nothing reads it: it is there so that a compiler cache misses when primrose changes.
pub fn build_argument(program: &Path) -> OsString {
    let digest = Stamp::of(program).map_or(0, |stamp| stamp.digest());
    plugin_argument("build", format!("{}-{digest}", env!("CARGO_PKG_VERSION")))
}

/// The value of one of our options.
pub fn value_of<'a>(key: &str, arguments: &'a [OsString]) -> Option<&'a OsStr> {
    let prefix = plugin_argument(key, "");
    arguments.iter().find_map(|word| word.as_bytes().strip_prefix(prefix.as_bytes())).map(OsStr::from_bytes)
}

pub fn job_of(arguments: &[OsString]) -> Result<Job> {
    let job = value_of("job", arguments).and_then(|job| serde_json::from_slice(job.as_bytes()).ok());
    job.context("`primrose supervise` is for the compiler's own use")
}

pub fn begins(word: &OsStr, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| word.as_bytes().starts_with(prefix.as_bytes()))
}

/// Calls that generate no code need nothing of ours, which would be harmless in them.
pub fn may_generate_code(arguments: &[OsString]) -> Result<bool> {
    ensure!(
        !arguments.iter().any(|word| word.as_bytes().starts_with(PLUGIN_ARGUMENT.as_bytes())),
        LAUNCHED_TWICE
    );
    let mut words = arguments.iter().map(|word| word.to_string_lossy());
    let mut has_input = false;
    while let Some(word) = words.next() {
        match &*word {
            "-E" | "-M" | "-MM" | "--version" | "--help" | "-dumpversion" | "-dumpfullversion"
            | "-dumpmachine" | "-dumpspecs" => return Ok(false),
            word if word.starts_with("-print-") || word.starts_with("--print-") => return Ok(false),
            word if WITH_VALUE.contains(&word) => has_input |= words.next().is_some() && word == "-Xlinker",
            word => {
                has_input |= word == "-"
                    || !word.starts_with('-')
                    || word.starts_with("-l")
                    || word.starts_with("-Wl,")
            }
        }
    }
    Ok(has_input)
}

pub fn output(arguments: &[OsString]) -> Output {
    let (mut compiles, mut output, mut inputs) = (false, None, Vec::new());
    let mut words = response_files::expand(arguments).into_iter();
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
        None => Output::Objects(inputs.iter().filter(|input| input.is_file()).filter_map(object).collect()),
    }
}
