//! `primrose multiversion`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use primrose_host::Job;
use primrose_planner::clones::{Options, Selection};

use super::compiler_call::CompilerCall;

/// Compile or link, with a version of each function that gains from a newer CPU
#[derive(clap::Args)]
#[command(after_help = "Examples:
  make CC=\"primrose multiversion gcc\"
  primrose multiversion --targets x86-64-v3,x86-64-v4 g++ -O2 -c filter.cc")]
pub struct Arguments {
    /// The psABI levels or features to clone for, separated by commas; `none` handles only the versions
    /// that the source declares [default: x86-64-v3, or sve on AArch64]
    #[arg(long, value_name = "LIST")]
    targets: Option<String>,
    /// Build each file from its source once for each target, for code that picks its vectors with `#ifdef`. Float
    /// results may then differ by CPU, and all files that share such code must be built alike. With a pattern, only the
    /// files that match; the others get clones
    #[arg(long, value_name = "PATTERN", num_args = 0..=1, require_equals = true, default_missing_value = "*")]
    whole: Vec<String>,
    /// Let clones fuse and reassociate floats as far as your flags allow, so that results may differ by CPU
    #[arg(long)]
    relaxed_float: bool,
    /// Compile clones at your own level: at -O2 they otherwise get the loop optimisations of -O3
    #[arg(long)]
    keep_level: bool,
    /// Clone only what this profile shows to matter, and keep the versions that it measured to be faster
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Keep every clone whose code differs, so that `primrose profile` can measure them all
    #[arg(long, conflicts_with = "profile")]
    keep_all: bool,
    /// As --keep-all, but clone loop nests in place of their functions wherever that can be done; for testing primrose
    #[arg(long, hide = true, conflicts_with = "profile")]
    outline_all: bool,
    /// Keep the clones of the functions that match, whatever they cost; they must still be safe, and compute the same bits
    #[arg(long, value_name = "PATTERN")]
    clone: Vec<String>,
    /// Make no clone of the functions that match, whatever else asks for one
    #[arg(long, value_name = "PATTERN")]
    no_clone: Vec<String>,
    /// Store no verdicts in the objects; `primrose clones` then gives no reasons, and `primrose profile` cannot work
    #[arg(long)]
    no_records: bool,
    #[command(flatten)]
    call: CompilerCall,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments {
        targets,
        whole,
        relaxed_float,
        keep_level,
        profile,
        keep_all,
        outline_all,
        clone,
        no_clone,
        no_records,
        call,
    } = arguments;
    call.launch(|| {
        let selection = match &profile {
            Some(path) => Selection::profiled(path)?,
            None if outline_all => Selection::AllNests,
            None if keep_all => Selection::All,
            None => Selection::Estimated,
        };
        Ok(Job::Multiversion(Options {
            targets,
            relaxed_float,
            keep_level,
            selection,
            forced: clone,
            forbidden: no_clone,
            omits_records: no_records,
            whole,
        }))
    })
}
