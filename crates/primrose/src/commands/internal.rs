//! The processes that a host starts for itself.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use primrose_host::command_line;

use super::compiler_call::end_as;
use crate::HOSTS;

#[derive(clap::Subcommand)]
pub enum Command {
    /// The analysis process. Its standard input is a socket, and the job is in JSON.
    #[command(hide = true)]
    Serve { host: u16, job: String },
    /// Runs a compiler for a host.
    #[command(hide = true)]
    Supervise {
        host: u16,
        /// The program, and its arguments.
        #[arg(required = true, trailing_var_arg = true)]
        words: Vec<OsString>,
    },
}

impl Command {
    /// ccache's prefix can have no arguments, so a compiler's path and arguments with a job among them are a command too.
    pub fn in_place_of_driver(words: Vec<OsString>) -> Option<Self> {
        let compiler = Some(Path::new(words.first()?)).filter(|path| path.components().count() > 1)?;
        let host =
            command_line::job_of(&words).ok().and(HOSTS.0.iter().find(|host| host.drives(compiler)))?;
        Some(Self::Supervise { host: host.number(), words })
    }
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Serve { host, job } => {
            let job = serde_json::from_str(&job).context("`primrose serve` is for the compiler's own use")?;
            let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
            // A panic reaches the user once, as one of the compiler's diagnostics.
            std::panic::set_hook(Box::new(|_| ()));
            HOSTS.numbered(host)?.serve(job, &mut &socket, &mut &socket).map(|()| ExitCode::SUCCESS)
        }
        Command::Supervise { host, mut words } => {
            end_as(HOSTS.numbered(host)?.supervise(words.remove(0), words)?)
        }
    }
}
