//! Compilers, scratch folders and commands for tests and benchmarks. Anything missing is a panic
//! that names `scripts/setup`: a test never passes by being skipped.

pub mod browser;
pub mod cross;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in crates/")
}

/// The ignored folder for compilers and programs that come from package registries.
pub fn external() -> PathBuf {
    root().join(".external")
}

/// The option that makes each `svc` in an AArch64 build do to SVE's registers what it does on Linux.
pub fn linux_system_calls() -> String {
    format!("-Wa,{}", root().join("crates/testkit/src/svc.s").display())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolchain {
    /// The system's GCC. Only its programs run on `qemu-x86_64 -cpu qemu64`.
    Gcc12,
    Gcc15,
    Gcc16,
    /// GCC 15 for AArch64.
    Aarch64,
    Clang19,
    Clang22,
    /// Clang 22, with the libraries and binary tools of [`Self::Aarch64`].
    ClangAarch64,
}

impl Toolchain {
    pub const NATIVE: [Self; 3] = [Self::Gcc12, Self::Gcc15, Self::Gcc16];
    pub const ALL: [Self; 4] = [Self::Gcc12, Self::Gcc15, Self::Gcc16, Self::Aarch64];
    pub const NATIVE_CLANG: [Self; 2] = [Self::Clang19, Self::Clang22];
    pub const CLANG: [Self; 3] = [Self::Clang19, Self::Clang22, Self::ClangAarch64];
    pub const NATIVE_OF_BOTH: [Self; 5] =
        [Self::Gcc12, Self::Gcc15, Self::Gcc16, Self::Clang19, Self::Clang22];
    pub const ALL_OF_BOTH: [Self; 7] = [
        Self::Gcc12,
        Self::Gcc15,
        Self::Gcc16,
        Self::Aarch64,
        Self::Clang19,
        Self::Clang22,
        Self::ClangAarch64,
    ];

    pub fn is_clang(self) -> bool {
        Self::CLANG.contains(&self)
    }

    pub fn is_aarch64(self) -> bool {
        matches!(self, Self::Aarch64 | Self::ClangAarch64)
    }

    /// The path of `gcc`, `g++`, `gfortran`, `gcov`, `objdump` and so on. Clang stands in for the first two.
    pub fn tool(self, name: &str) -> PathBuf {
        let toolchains = external().join("toolchains");
        let clang = [("gcc", "clang"), ("g++", "clang++")].into_iter().find(|&(own, _)| own == name);
        let candidates = match self {
            Self::Clang19 | Self::Clang22 | Self::ClangAarch64 if let Some((_, driver)) = clang => {
                vec![match self {
                    Self::Clang19 => format!("/usr/bin/{driver}-19").into(),
                    Self::Clang22 => format!("/usr/bin/{driver}-22").into(),
                    _ => toolchains.join("clang-aarch64").join(driver),
                }]
            }
            Self::Gcc12 | Self::Clang19 | Self::Clang22 => vec![Path::new("/usr/bin").join(name)],
            Self::Gcc15 | Self::Gcc16 => {
                let bin = toolchains.join(if self == Self::Gcc15 { "gcc15/bin" } else { "gcc16/bin" });
                vec![bin.join(name), bin.join(format!("x86_64-conda-linux-gnu-{name}"))]
            }
            Self::Aarch64 | Self::ClangAarch64 => {
                vec![toolchains.join(format!("aarch64/bin/aarch64-conda-linux-gnu-{name}"))]
            }
        };
        let found = candidates.into_iter().find(|path| path.exists());
        found.unwrap_or_else(|| panic!("{self:?} has no `{name}`; run scripts/setup"))
    }

    /// [`linux_system_calls`], where that is needed. Only the GNU assembler takes it.
    pub fn system_calls(self) -> String {
        match self {
            Self::Aarch64 => linux_system_calls(),
            Self::ClangAarch64 => format!("-fno-integrated-as {}", linux_system_calls()),
            _ => String::new(),
        }
    }

    pub fn cc(self) -> PathBuf {
        self.tool("gcc")
    }

    pub fn cxx(self) -> PathBuf {
        self.tool("g++")
    }

    /// Runs a program that this toolchain built, under emulation if it must.
    pub fn program(self, path: impl AsRef<Path>) -> Command {
        match self {
            Self::Aarch64 | Self::ClangAarch64 => self.emulated("max", path),
            _ => Command::new(path.as_ref()),
        }
    }

    /// Runs a program that this toolchain built on one of QEMU's CPUs.
    pub fn emulated(self, cpu: &str, path: impl AsRef<Path>) -> Command {
        let mut command = Command::new(if self.is_aarch64() { "qemu-aarch64" } else { "qemu-x86_64" });
        if self.is_aarch64() {
            let target = external().join("toolchains/aarch64/aarch64-conda-linux-gnu");
            command.arg("-L").arg(target.join("sysroot"));
            command.arg("-E").arg(format!("LD_LIBRARY_PATH={}", target.join("lib").display()));
        }
        command.args(["-cpu", cpu]).arg(path.as_ref());
        command
    }
}

/// A folder that lasts for one test. Commands run in it.
pub struct Sandbox {
    folder: tempfile::TempDir,
    primrose: PathBuf,
}

/// A [`Sandbox`] for the `primrose` binary that Cargo built for this test.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::new(env!("CARGO_BIN_EXE_primrose"))
    };
}

impl Sandbox {
    pub fn new(primrose: impl Into<PathBuf>) -> Self {
        Self { folder: tempfile::tempdir().expect("cannot make a scratch folder"), primrose: primrose.into() }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(name);
        std::fs::read(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    /// Any program, with primrose's variables cleared and a cache that all tests share.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("PRIMROSE_CACHE", root().join("target/primrose-cache"));
        command.env_remove("PRIMROSE_DATA").env_remove("PRIMROSE_TEST").env_remove("PRIMROSE_MAX_TARGET");
        command
    }

    /// A shell script that stops at its first failure, with `primrose` on its `PATH`.
    pub fn shell(&self, script: &str) -> Command {
        let path =
            format!("{}:{}", self.primrose.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = self.command("sh");
        command.args(["-ec", script]).env("PATH", path);
        command
    }

    /// A script that is root in a user namespace, with a `disk` folder that no other process sees. That is a tmpfs,
    /// mounted with these options, and `resize_disk SIZE` changes its size.
    pub fn with_disk(&self, options: &str, script: &str) -> Command {
        self.unshared("--map-root-user", options, script)
    }

    /// As [`Self::with_disk`], where other users exist too. An ordinary user needs subordinate ids for them.
    pub fn with_other_users(&self, script: &str) -> Command {
        self.unshared("$([ $(id -u) = 0 ] || echo --map-root-user --map-auto)", "rw", script)
    }

    fn unshared(&self, mapping: &str, options: &str, script: &str) -> Command {
        let mut command = self.shell(&format!("exec unshare {mapping} --mount sh -ec \"$0\""));
        // The options that the kernel lists name the owner by an id that the namespace lacks.
        let resize = "resize_disk() { mount --options-mode ignore -o remount,size=$1 disk; }";
        command.arg(format!("{resize}; mkdir -p disk; mount -t tmpfs -o {options} none disk; {script}"));
        command
    }

    /// `primrose` with these arguments, split at spaces.
    pub fn primrose(&self, arguments: &str) -> Command {
        let mut command = self.command(&self.primrose);
        command.words(arguments);
        command
    }
}

pub trait Run {
    /// Adds arguments, split at spaces.
    fn words(&mut self, arguments: &str) -> &mut Self;
    /// Runs the command, however it ends.
    fn outcome(&mut self) -> Output;
    /// Runs the command, which must succeed, and gives its standard output.
    fn succeeds(&mut self) -> String;
    /// Runs the command, which must succeed with nothing on standard error.
    fn succeeds_silently(&mut self) -> String;
    /// Runs the command, which must exit with a failure, and gives its standard error.
    fn fails(&mut self) -> String;
    /// Runs the command, which must succeed and print JSON.
    fn json(&mut self) -> serde_json::Value;
}

impl Run for Command {
    fn words(&mut self, arguments: &str) -> &mut Self {
        self.args(arguments.split_whitespace())
    }

    #[track_caller]
    fn outcome(&mut self) -> Output {
        match self.output() {
            Ok(output) => output,
            Err(error) => panic!("cannot run {self:?}: {error}; run scripts/setup"),
        }
    }

    #[track_caller]
    fn succeeds(&mut self) -> String {
        let output = self.outcome();
        assert!(output.status.success(), "{}", describe(self, &output));
        text(&output.stdout)
    }

    #[track_caller]
    fn succeeds_silently(&mut self) -> String {
        let output = self.outcome();
        assert!(output.status.success() && output.stderr.is_empty(), "{}", describe(self, &output));
        text(&output.stdout)
    }

    #[track_caller]
    fn fails(&mut self) -> String {
        let output = self.outcome();
        let messages = text(&output.stderr);
        let crashed = messages.contains("panicked at") || messages.contains("internal compiler error");
        assert!(
            output.status.code().is_some_and(|code| code != 0) && !crashed,
            "{}",
            describe(self, &output)
        );
        messages
    }

    #[track_caller]
    fn json(&mut self) -> serde_json::Value {
        serde_json::from_str(&self.succeeds()).expect("the output is not JSON")
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn describe(command: &Command, output: &Output) -> String {
    format!("{command:?}\n{}\n{}{}", output.status, text(&output.stdout), text(&output.stderr))
}
