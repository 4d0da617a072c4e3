//! What the user's arguments ask of GCC. Its driver goes on interpreting them: we only add the plugin,
//! so sources, languages, response files and outputs all behave as they did.

mod response_files;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use primrose_host::{Job, LAUNCHED_TWICE, Output, Stage};

/// How each option for the plugin begins.
pub const PLUGIN_ARGUMENT: &str = "-fplugin-arg-primrose-";

/// Options whose value is the next word, where that word may look like an option itself.
const WITH_VALUE: [&str; 9] =
    ["-Xlinker", "-Xassembler", "-Xpreprocessor", "-o", "-MF", "-MT", "-MQ", "-D", "-dumpbase"];

pub fn plugin_argument(key: &str, value: impl AsRef<OsStr>) -> OsString {
    [format!("{PLUGIN_ARGUMENT}{key}=").as_ref(), value.as_ref()].into_iter().collect()
}

/// What makes the plugin do a job.
pub fn job_arguments(job: &Job) -> Result<Vec<OsString>> {
    // GCC cuts a value short if it has an equals sign.
    let json = serde_json::to_string(job)?.replace('=', "\\u003d");
    Ok(vec![plugin_argument("mode", mode(job)), plugin_argument("job", json)])
}

/// Tells the plugin which passes to install. A survey's names the pass to follow.
fn mode(job: &Job) -> &'static str {
    match job {
        _ if job.builds_whole() => "whole",
        Job::Build { .. } => "build",
        Job::Multiversion(_) => "multiversion",
        Job::Cover(options) if options.system_headers => "cover-system-headers",
        Job::Cover(_) => "cover",
        Job::Survey { stage: Stage::Graph, .. } => "survey:cfg",
        Job::Survey { stage: Stage::Ssa, .. } => "survey:ssa",
        Job::Survey { stage: Stage::Optimised, .. } => "survey:optimized",
    }
}

/// Calls that generate no code need no plugin, which would be harmless in them.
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
