//! All that the rest of primrose knows of a compiler.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Context, Result, bail};
use primrose_ir::{Func, Module, Origin};

use crate::Job;

/// A host describes functions to the planners, and applies their edits. It decides nothing.
pub trait Host: Sync {
    /// Stored bodies and the host's own processes name it by this, so it never changes.
    fn number(&self) -> u16;

    /// Whether the compiler at this path is one of this host's.
    fn drives(&self, compiler: &Path) -> bool;

    /// Checks that the compiler can serve, and builds what it needs. Gives each finding with a label.
    fn set_up(&self, compiler: &Path, found: &mut dyn FnMut(&str, String)) -> Result<()>;

    /// False for arguments that surely generate no code.
    fn may_generate_code(&self, arguments: &[OsString]) -> Result<bool>;

    fn output(&self, arguments: &[OsString]) -> Output;

    /// The user's arguments, with what makes the compiler do `job`, once that has passed [`Job::check`].
    fn arguments_for(&self, job: &Job, compiler: &Path, arguments: &[OsString]) -> Result<Vec<OsString>>;

    /// Whether the compiler has no hook for us, so that [`Self::supervise`] is to be called in its place.
    fn replaces_driver(&self) -> bool {
        false
    }

    /// `primrose serve`: puts one unit's requests to the planners, and replies with their edits.
    fn serve(&self, _job: Job, _requests: &mut dyn Read, _replies: &mut dyn Write) -> Result<()> {
        bail!("this compiler makes no requests")
    }

    /// `primrose supervise`: runs the compiler, or the compiler proper, as often as a unit needs.
    fn supervise(&self, program: OsString, arguments: Vec<OsString>) -> Result<ExitStatus>;

    /// Takes one body, in this version of the host's encoding, off the front of `bytes` and adds it to `module`.
    fn lower(&self, version: u16, bytes: &mut &[u8], module: &mut Module) -> Result<(Func, Origin)>;
}

/// What a call makes, where a compiler cache could make it instead.
pub enum Output {
    /// Each may be there afterwards.
    Objects(Vec<PathBuf>),
    /// Or bitcode.
    Assembly,
    Other,
}

/// A compiler belongs to the first that drives it.
#[derive(Clone, Copy)]
pub struct Hosts(pub &'static [&'static dyn Host]);

impl Hosts {
    pub fn numbered(self, number: u16) -> Result<&'static dyn Host> {
        let host = self.0.iter().copied().find(|host| host.number() == number);
        host.context("this primrose does not know the compiler that built the unit; upgrade primrose")
    }
}
