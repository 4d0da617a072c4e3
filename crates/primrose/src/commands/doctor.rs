//! `primrose doctor`

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use primrose_gcc::command_line::CommandLine;
use primrose_gcc::compiler::Compiler;
use primrose_gcc::{Job, cache};

use crate::terminal::{BAD, GOOD};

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
    let compiler = Compiler::find(name)?;
    writeln!(out, "compiler  {}", compiler.path.display())?;
    writeln!(out, "cache     {}", cache::folder()?.display())?;
    let installation = compiler.installation()?;
    writeln!(out, "version   GCC {} for {}", installation.version, installation.machine)?;
    writeln!(out, "headers   {}", installation.headers.display())?;
    let progress = ProgressBar::new_spinner().with_message("building the plugin");
    progress.enable_steady_tick(Duration::from_millis(100));
    let plugin = compiler.plugin();
    progress.finish_and_clear();
    writeln!(out, "plugin    {}", plugin?.display())?;
    trial_compile(compiler)?;
    writeln!(out, "trial     compiled a function through the plugin\n{GOOD}All is well.{GOOD:#}")?;
    Ok(())
}

fn trial_compile(compiler: Compiler) -> Result<()> {
    let (source, mut writer) = std::io::pipe()?;
    writer.write_all(b"void twice(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 2; }\n")?;
    drop(writer);
    let arguments = ["-O3", "-c", "-x", "c", "-", "-o", "/dev/null"].map(OsString::from).into();
    let call = CommandLine { wrappers: Vec::new(), compiler, arguments };
    let output = call.command(&Job::Multiversion(Default::default()))?.stdin(source).output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() && messages.is_empty(),
        "a trial compile failed:\n{}",
        messages.trim_end()
    );
    Ok(())
}
