//! `primrose doctor`

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use primrose_base::cache;
use primrose_host::Call;
use primrose_report::terminal::{BAD, GOOD};

use crate::HOSTS;

/// Check the set-up, and print the command that mends it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  primrose doctor\n  primrose doctor aarch64-linux-gnu-gcc")]
pub struct Arguments {
    /// The compiler to check
    #[arg(default_value = "gcc", value_hint = clap::ValueHint::CommandName)]
    compiler: OsString,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut out = anstream::stdout().lock();
    match check(&arguments.compiler, &mut out) {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(error) => {
            writeln!(out, "{BAD}problem{BAD:#}   {error:#}")?;
            Ok(ExitCode::FAILURE)
        }
    }
}

/// Each step needs the one before it, so the first problem is the one to mend.
fn check(name: &OsString, out: &mut impl Write) -> Result<()> {
    let Call { host, compiler, .. } = Call::parse(HOSTS, vec![name.clone()])?;
    writeln!(out, "compiler  {}", compiler.display())?;
    writeln!(out, "cache     {}", cache::folder()?.display())?;
    let progress = ProgressBar::new_spinner().with_message("setting up");
    progress.enable_steady_tick(Duration::from_millis(100));
    let outcome =
        host.set_up(&compiler, &mut |label, text| _ = progress.suspend(|| writeln!(out, "{label:10}{text}")));
    progress.finish_and_clear();
    outcome?;
    for launcher in ["multiversion", "cover"] {
        trial_compile(launcher, &compiler)?;
        writeln!(out, "trial     compiled a function under `{launcher}`")?;
    }
    Ok(writeln!(out, "{GOOD}All is well.{GOOD:#}")?)
}

/// This also puts the coverage runtime in the cache.
fn trial_compile(launcher: &str, compiler: &Path) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a scratch folder; set TMPDIR")?;
    let [source, object] = ["trial.c", "trial.o"].map(|name| scratch.path().join(name));
    std::fs::write(&source, "void twice(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 2; }\n")?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(launcher).arg(compiler).args(["-O3", "-c"]).arg(source).arg("-o").arg(object);
    let output = command.env("PRIMROSE_DATA", scratch.path()).env_remove("PRIMROSE_DISABLE").output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() && messages.is_empty(),
        "a trial compile under `{launcher}` failed:\n{}",
        messages.trim_end()
    );
    Ok(())
}
