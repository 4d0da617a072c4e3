//! Messages and colours. Text goes through `anstream`, which drops the colour in a pipe or under `NO_COLOR`.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use primrose_coverage::Problem;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

pub fn error(message: impl Display) {
    tell(BAD, "error", message);
}

pub fn warning(message: impl Display) {
    tell(DOUBTFUL, "warning", message);
}

pub fn note(message: impl Display) {
    tell(Style::new().bold(), "note", message);
}

pub(crate) fn partial(Problem { path, fault }: &Problem) {
    warning(format_args!("the report is partial, without {}: {fault}", path.display()));
}

/// Why a check that the user asked for has failed.
pub fn failure(message: impl Display) {
    tell(BAD, "failed", message);
}

/// A reader such as `head` that has seen enough is no failure. A command that has a verdict must still give it.
pub fn unless_unread(error: impl Into<anyhow::Error>) -> anyhow::Result<()> {
    let error = error.into();
    match error.root_cause().downcast_ref::<std::io::Error>() {
        Some(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    }
}

/// A message that cannot be written, say to a log on a full disk, must not change the exit status.
fn tell(style: Style, kind: &str, message: impl Display) {
    // One write, so that the messages of parallel compiles do not mix.
    let line = format!("primrose: {style}{kind}:{style:#} {message}\n");
    anstream::stderr().write_all(line.as_bytes()).ok();
}
