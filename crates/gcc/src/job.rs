//! What the user asked for. It travels from the launcher to the analysis process on GCC's command line,
//! so a compiler cache sees every option, and so does the link-time compiler.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    Multiversion(crate::multiversion::Options),
    Cover(crate::cover::Options),
    Survey { file: std::path::PathBuf, stage: crate::survey::Stage },
}

impl Job {
    /// Tells the plugin which passes to install.
    pub(crate) fn mode(&self) -> &'static str {
        match self {
            Self::Multiversion(_) => "multiversion",
            Self::Cover(options) if options.system_headers => "cover-system-headers",
            Self::Cover(_) => "cover",
            Self::Survey { stage, .. } => stage.mode(),
        }
    }
}
