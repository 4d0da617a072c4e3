//! Data folders: finding them, and writing to them safely.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use primrose_base::files::write_atomically;
use rustix::fs::{Mode, OFlags};
use walkdir::{DirEntry, WalkDir};

use crate::{Fault, UnitFile};

/// Names the one folder for the data.
pub const VARIABLE: &str = "PRIMROSE_DATA";
/// Without [`VARIABLE`], the data goes to a folder of this name where the compiler ran.
pub const DEFAULT_NAME: &str = ".primrose";

pub(crate) const UNIT_EXTENSION: &str = "unit";
pub(crate) const RUN_EXTENSION: &str = "run";

pub fn from_environment() -> Option<PathBuf> {
    std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// The folder for a compilation in the current one.
pub fn for_build() -> io::Result<PathBuf> {
    std::path::absolute(from_environment().unwrap_or_else(|| DEFAULT_NAME.into()))
}

/// The default folders in `root` and below it.
pub fn discover(root: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != ".git");
    entries.flatten().filter(|entry| entry.file_name() == DEFAULT_NAME).map(DirEntry::into_path).collect()
}

/// Makes a unit's functions known, as those of the latest build.
pub fn register(folder: &Path, mut unit: UnitFile) -> io::Result<()> {
    unit.set_time(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as u64));
    store_unit(folder, &unit)
}

pub(crate) fn store_unit(folder: &Path, unit: &UnitFile) -> io::Result<()> {
    store(folder, &format!("{}.{UNIT_EXTENSION}", unit.id()), unit.bytes())
}

pub(crate) fn store(folder: &Path, name: &str, content: &[u8]) -> io::Result<()> {
    refuse_planted_links(folder)?;
    fs::create_dir_all(folder)?;
    write_atomically(&folder.join(name), 0o644, content)
}

/// Fails if the way to `folder` has a link that is neither ours nor root's.
pub(crate) fn refuse_planted_links(folder: &Path) -> io::Result<()> {
    let trusted = [0, rustix::process::geteuid().as_raw()];
    let is_planted = |path: &&Path| {
        path.symlink_metadata().is_ok_and(|link| link.is_symlink() && !trusted.contains(&link.uid()))
    };
    // Collecting the components drops a final slash, which would have the link followed.
    match folder.components().collect::<PathBuf>().ancestors().find(is_planted) {
        Some(link) => {
            Err(io::Error::other(format!("{} is a link that belongs to another user", link.display())))
        }
        None => Ok(()),
    }
}

pub(crate) fn open(path: &Path) -> Result<File, Fault> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).map_err(|error| match error {
        rustix::io::Errno::LOOP => Fault::NotAFile,
        error => Fault::Unreadable(error.into()),
    })?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(Fault::NotAFile) }
}

/// The build goes on: the program registers its functions when it runs.
pub fn not_registered(folder: &Path, error: &anyhow::Error) -> String {
    format!(
        "cannot register this unit's functions in {}: {error:#}; set PRIMROSE_DATA to a folder that you can write",
        folder.display()
    )
}
