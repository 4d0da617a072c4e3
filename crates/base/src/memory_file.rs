//! Files that other programs can open by name, but that no error, signal or crash can leave behind.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::fs::{MemfdFlags, memfd_create};

pub struct MemoryFile {
    pub file: File,
}

impl MemoryFile {
    pub fn new() -> Result<Self> {
        // Without close-on-exec, so that the path means the same in the programs that we start.
        let descriptor =
            memfd_create("primrose", MemfdFlags::empty()).context("cannot make a file in memory")?;
        Ok(Self { file: descriptor.into() })
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.file.as_raw_fd()).into()
    }

    /// Runs a compiler with `-o` set to a file in memory, and gives what it wrote there.
    pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
        let output = Self::new()?;
        let program = command.get_program().display().to_string();
        let run = command.arg("-o").arg(output.path()).stdin(Stdio::null()).output();
        let run = run.with_context(|| format!("cannot run `{program}`"))?;
        let messages = String::from_utf8_lossy(&run.stderr);
        ensure!(run.status.success(), "`{program}` failed ({}):\n{}", run.status, messages.trim_end());
        Ok(std::fs::read(output.path())?)
    }
}
