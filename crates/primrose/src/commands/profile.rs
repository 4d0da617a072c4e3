//! `primrose profile`

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use primrose_versions::profile::Profile;
use rustix::fs::{Access, access};

/// The functions shown on the terminal.
const SHOWN: usize = 10;

/// Run a workload several times, and write a profile for `multiversion --profile`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  make CC=\"primrose multiversion --keep-all gcc\"
  primrose profile -o encoder.profile ./encoder sample.wav
  make -B CC=\"primrose multiversion --profile $PWD/encoder.profile gcc\"")]
pub struct Arguments {
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE", default_value = "primrose.profile")]
    output: PathBuf,
    /// How often to run the workload for each target [default: 3 to 20, for about 5 s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    rounds: Option<u16>,
    /// A command that runs programs built by `primrose multiversion`. It must do the same work each time.
    /// It gets no standard input, and its standard output is dropped
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    workload: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let path = arguments.output.display();
    let folder = Path::new(".").join(arguments.output.parent().unwrap_or(Path::new("")));
    access(&folder, Access::EXISTS).with_context(|| format!("cannot write {path}"))?;
    let (profile, rounds) = primrose_profiler::profile(&arguments.workload, arguments.rounds)?;
    primrose_profiler::save(&profile, &arguments.output).with_context(|| format!("cannot write {path}"))?;
    show(&profile, &mut std::io::stdout().lock())?;
    writeln!(std::io::stdout(), "Wrote {path}, from {rounds} rounds.")?;
    Ok(ExitCode::SUCCESS)
}

fn show(profile: &Profile, out: &mut impl Write) -> Result<()> {
    let hot = profile.functions().into_iter().filter(|(_, function)| function.matters());
    for (symbol, function) in hot.take(SHOWN) {
        write!(out, "{:5.1}%  {}", function.share, primrose_ir::demangle(symbol))?;
        let Some(((_, default), clones)) = function.times.split_first() else { continue };
        for (target, time) in clones {
            write!(out, "  {target} {:.2}x", default.mean / time.mean)?;
        }
        writeln!(out)?;
    }
    Ok(())
}
