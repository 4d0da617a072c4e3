//! Messages that the user's compiler shows in its own style.

use serde::{Deserialize, Serialize};

/// A compiler's handle on a place in the source. It means something only to the compiler that sent it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Severity {
    /// Never fails a build, even under `-Werror`.
    Note,
    Warning,
    Error,
    /// Stops the compiler at once.
    Fatal,
}

#[derive(Debug, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub location: Location,
    pub message: String,
}

/// Those that are yet to be shown.
#[derive(Debug, Default, Serialize)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn add(&mut self, severity: Severity, location: Location, message: impl Into<String>) {
        self.0.push(Diagnostic { severity, location, message: message.into() });
    }
}
