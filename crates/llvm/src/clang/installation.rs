//! The user's Clang: what it says of itself, and the LLVM that it loads.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use object::elf::DT_NEEDED;
use object::read::elf::{Dyn, FileHeader};
use object::{NativeEndian, ReadCache};
use primrose_base::cache::{Entry, Stamp};
use primrose_host::caller::is_script;
use primrose_host::process::private_command;

use super::jobs::{Jobs, Words};
use crate::api;

/// The oldest whose C interface has all that we call.
const OLDEST_VERSION: u32 = 19;

/// By its name, or that of what it links to. A script is asked.
pub fn is_clang(compiler: &Path) -> bool {
    let is_named =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().contains_str("clang"));
    let ask = |_: &Path| Ok(private_command(compiler).arg("--version").output()?.stdout);
    let says_so = || {
        let entry =
            Entry::new("compilers", &(compiler, Stamp::of(compiler), std::env::var_os("PATH")), "version");
        entry.and_then(|entry| entry.read_or_build(ask)).is_ok_and(|text| text.contains_str("clang version "))
    };
    is_named(compiler)
        || compiler.canonicalize().is_ok_and(|real| is_named(&real))
        || is_script(compiler) && says_so()
}

pub struct Installation {
    /// Such as `19.1.7`.
    pub version: String,
    /// With the vendor's name and build.
    pub release: String,
    pub triple: String,
    /// The compiler proper.
    pub program: PathBuf,
    driver: PathBuf,
}

impl Installation {
    /// As it compiles with no options.
    pub fn of(driver: &Path) -> Result<Self> {
        let (release, job) = check_of_nothing(driver, [].into_iter())?;
        Self::of_job(driver, &release, &job)
    }

    pub(super) fn of_job(driver: &Path, release: &str, job: &Words) -> Result<Self> {
        let version = release.split_once("version ").and_then(|(_, rest)| rest.split([' ', '-']).next());
        let version = version.unwrap_or_default();
        ensure!(
            version.split('.').next().and_then(|major| major.parse().ok()) >= Some(OLDEST_VERSION),
            "`{}` is Clang {version}, and primrose needs Clang {OLDEST_VERSION} or later; \
             install one with `sudo apt-get install clang-{OLDEST_VERSION}`",
            driver.display()
        );
        let triple = job.value("-triple").unwrap_or_default().to_string_lossy().into();
        Ok(Self {
            version: version.into(),
            release: release.into(),
            triple,
            program: job.0[0].clone().into(),
            driver: driver.into(),
        })
    }

    /// A job that compiles C for the same target, with all of the system's headers.
    pub fn usual_job(&self, root: Option<&OsStr>) -> Result<Words> {
        let own = [format!("--target={}", self.triple).into()].into_iter();
        let root = root.into_iter().flat_map(|root| ["--sysroot".into(), root.into()]);
        Ok(check_of_nothing(&self.driver, own.chain(root))?.1)
    }

    /// Makes [`api`] call the library that this Clang does, and gives its name.
    pub fn load_llvm(&self) -> Result<PathBuf> {
        let program = self.program.canonicalize()?;
        let name = needed_llvm(&program).with_context(|| {
            format!(
                "`{}` has LLVM built into it, and primrose needs a shared libLLVM; use your distribution's Clang or \
                 conda-forge's, or build it with -DLLVM_LINK_LLVM_DYLIB=ON",
                program.display()
            )
        })?;
        let beside = program.with_file_name("../lib").join(&name);
        let library = if beside.is_file() { beside } else { name };
        api::load(&library)?;
        Ok(library)
    }
}

/// Gives the release too.
fn check_of_nothing(driver: &Path, options: impl Iterator<Item = OsString>) -> Result<(String, Words)> {
    let arguments = Vec::from_iter(options.chain(["-fsyntax-only", "-xc", "/dev/null"].map(Into::into)));
    let Jobs { release, messages, mut jobs, .. } = Jobs::of(driver, &arguments, &std::env::temp_dir())?;
    Ok((
        release,
        jobs.pop().with_context(|| format!("`{}` is not a working Clang\n{messages}", driver.display()))?,
    ))
}

fn needed_llvm(program: &Path) -> Option<PathBuf> {
    let data = &ReadCache::new(File::open(program).ok()?);
    let sections =
        object::elf::FileHeader64::<NativeEndian>::parse(data).ok()?.sections(NativeEndian, data).ok()?;
    let (entries, index) = sections.dynamic(NativeEndian, data).ok()??;
    let strings = sections.strings(NativeEndian, data, index).ok()?;
    let needed = entries.iter().filter(|entry| entry.tag32(NativeEndian) == Some(DT_NEEDED));
    let mut names = needed.filter_map(|entry| strings.get(entry.val32(NativeEndian)?).ok());
    let is_whole = |name: &&[u8]| name.starts_with(b"libLLVM.") || name.starts_with(b"libLLVM-");
    Some(names.find(is_whole)?.to_path_lossy().into())
}
