//! Who is calling the launcher. A build system that is trying the compiler must get the plain compiler's answer,
//! and a compiler cache in front of us must not keep what we make.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

/// While this is set and not empty, the launchers run the compiler as it is.
pub const DISABLE: &str = "PRIMROSE_DISABLE";

const SHELLS: [&str; 6] = ["sh", "ash", "bash", "dash", "ksh", "zsh"];

/// Folders in which CMake and Meson build their trial programs.
const SCRATCH_FOLDERS: [&str; 4] = ["CMakeScratch", "CMakeTmp", "FortranCInterface", "meson-private"];
const SCRATCH_PREFIXES: [&str; 2] = ["cmTC_", "_CMakeLTOTest-"];

pub struct Caller {
    /// The process's folder in `/proc`.
    process: PathBuf,
}

impl Caller {
    pub fn of_this_process() -> Self {
        Self { process: format!("/proc/{}", std::os::unix::process::parent_id()).into() }
    }

    /// Whether this call is to be left to the plain compiler.
    pub fn wants_plain_compiler(&self, arguments: &[OsString]) -> bool {
        let mut files = arguments.iter().filter(|word| !word.as_bytes().starts_with(b"-")).map(Path::new);
        std::env::var_os(DISABLE).is_some_and(|value| !value.is_empty())
            || self.is_configure_script()
            || files.any(|file| is_autoconf_trial(file) || is_scratch(file))
            || std::env::current_dir().is_ok_and(|folder| is_scratch(&folder))
    }

    /// In front of us, ccache would see neither the real compiler nor a profile change, and a hit would register no
    /// coverage. It preprocesses first, and when that fails it steps aside and runs the command afresh. So this
    /// error is seen only where ccache skips that step, as in its depend mode.
    pub fn refuse_compiler_cache(&self, arguments: &[OsString]) -> Result<()> {
        // Assembly is never preprocessed, and we add nothing to it.
        let is_assembly = arguments.iter().any(|word| word.as_bytes().ends_with(b".s"));
        ensure!(
            (is_assembly || !self.is_ccache()) && !is_ccache_prefix(),
            "ccache is in front of primrose, or has it as its prefix_command, and would give stale results; \
             put it behind, as in `primrose cover ccache gcc` or `primrose multiversion ccache gcc`"
        );
        Ok(())
    }

    /// Directly, or through scripts that stand in for the compiler.
    fn is_ccache(&self) -> bool {
        let Ok(program) = std::fs::read_link(self.process.join("exe")) else { return false };
        program.ends_with("ccache")
            || is_shell(&program) && self.parent().is_some_and(|parent| parent.is_ccache())
    }

    fn parent(&self) -> Option<Self> {
        let status = std::fs::read(self.process.join("status")).ok()?;
        let number = status.lines().find_map(|line| line.strip_prefix(b"PPid:"))?.trim_ascii();
        Some(Self { process: Path::new("/proc").join(OsStr::from_bytes(number)) })
    }

    /// Scripts that autoconf did not write name their trial programs as they please.
    fn is_configure_script(&self) -> bool {
        let line = std::fs::read(self.process.join("cmdline")).unwrap_or_default();
        let mut words = line.split(|&byte| byte == 0).map(|word| Path::new(OsStr::from_bytes(word)));
        words.next().is_some_and(is_shell) && words.next().is_some_and(|script| script.ends_with("configure"))
    }
}

/// ccache runs its `prefix_command` in its own place for a call that it cannot cache, so then it is not our parent. It
/// turns itself off for what it runs.
fn is_ccache_prefix() -> bool {
    let ask = || Command::new("ccache").args(["--get-config", "prefix_command"]).output().ok();
    let Some(answer) = std::env::var_os("CCACHE_DISABLE").and_then(|_| ask()) else { return false };
    let is_us = |program: PathBuf| {
        program.ends_with("primrose")
            || is_script(&program) && std::fs::read(&program).is_ok_and(|text| text.contains_str("primrose"))
    };
    answer
        .stdout
        .split(u8::is_ascii_whitespace)
        .filter_map(|word| which::which(OsStr::from_bytes(word)).ok())
        .any(is_us)
}

pub fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"#!"
}

fn is_shell(program: &Path) -> bool {
    SHELLS.iter().any(|name| program.ends_with(name))
}

fn is_autoconf_trial(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().as_bytes();
    stem.strip_prefix(b"conftest").is_some_and(|rest| rest.iter().all(u8::is_ascii_digit))
}

fn is_scratch(path: &Path) -> bool {
    path.iter().filter_map(OsStr::to_str).any(|name| {
        SCRATCH_FOLDERS.contains(&name)
            || SCRATCH_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || name.starts_with("CMake") && name.contains("CompilerId.")
    })
}
