//! `primrose completions`

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

/// Print a script that completes primrose's commands and options in your shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  primrose completions bash > ~/.local/share/bash-completion/completions/primrose
  primrose completions zsh > ~/.zfunc/_primrose
  primrose completions fish > ~/.config/fish/completions/primrose.fish")]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(arguments: &Arguments, program: &Command) -> Result<ExitCode> {
    // The generators would offer hidden commands too.
    let offered = program.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut visible = Command::new("primrose").version(env!("CARGO_PKG_VERSION")).subcommands(offered);
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut visible, program.get_name(), &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
