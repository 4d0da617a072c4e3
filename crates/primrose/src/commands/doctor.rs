//! `primrose doctor`

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use primrose_base::cache;
use primrose_host::{Call, Job};
use primrose_report::terminal::{BAD, GOOD, unless_unread};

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
    let outcome = check(&arguments.compiler);
    match &outcome {
        Ok(()) => say(format_args!("{GOOD}All is well.{GOOD:#}")),
        Err(error) => say(format_args!("{BAD}problem{BAD:#}   {error:#}")),
    }?;
    Ok(ExitCode::from(u8::from(outcome.is_err())))
}

fn say(line: std::fmt::Arguments) -> Result<()> {
    writeln!(anstream::stdout(), "{line}").or_else(unless_unread)
}

fn check(name: &OsString) -> Result<()> {
    let Call { host, compiler, .. } = Call::parse(HOSTS, vec![name.clone()])?;
    say(format_args!("compiler  {}", compiler.display()))?;
    say(format_args!("cache     {}", cache::folder()?.display()))?;
    let progress = ProgressBar::new_spinner().with_message("setting up");
    progress.enable_steady_tick(Duration::from_millis(100));
    let outcome = host
        .set_up(&compiler, &mut |label, text| _ = progress.suspend(|| say(format_args!("{label:10}{text}"))));
    progress.finish_and_clear();
    outcome?;
    for (launcher, job) in
        [("multiversion", Job::Multiversion(Default::default())), ("cover", Job::Cover(Default::default()))]
    {
        // The compiler is set up, so only its machine can be in the way.
        match host.arguments_for(&job, &compiler, &[]).err() {
            Some(why) => say(format_args!("without   `{launcher}`: {why}"))?,
            None => {
                trial_compile(launcher, &compiler)?;
                say(format_args!("trial     compiled a function under `{launcher}`"))?;
            }
        }
    }
    Ok(())
}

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
