//! The user's cache of things that we build once for each compiler.
//!
//! An entry is a file named by the hash of all that went into it, with the hash of its content beside it.
//! One process builds it while the others wait; a damaged entry is built again.

use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::Access;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::files::write_atomically;

const CURE: &str = "set PRIMROSE_CACHE to a folder that you can write";

/// `PRIMROSE_CACHE`, or `primrose` in the user's cache folder. Package builds and containers often have no home
/// that can be written, and get a folder among the temporary files.
pub fn folder() -> Result<PathBuf> {
    if let Some(folder) = std::env::var_os("PRIMROSE_CACHE").filter(|folder| !folder.is_empty()) {
        return Ok(std::path::absolute(folder)?);
    }
    let is_writable = |folder: &PathBuf| {
        fs::create_dir_all(folder).is_ok() && rustix::fs::access(folder, Access::WRITE_OK).is_ok()
    };
    dirs::cache_dir()
        .map(|caches| caches.join("primrose"))
        .filter(is_writable)
        .map_or_else(temporary_folder, Ok)
}

/// The compiler loads code from the cache, so nobody else may have had a hand in it.
fn temporary_folder() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = std::path::absolute(std::env::temp_dir().join(format!("primrose-{user}")))?;
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    let found = made.and_then(|()| folder.symlink_metadata());
    let found = found.with_context(|| {
        format!("cannot keep a cache in your home folder or at {}; {CURE}", folder.display())
    })?;
    ensure!(
        found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0,
        "cannot keep a cache in your home folder, and {} is not yours alone; {CURE}",
        folder.display()
    );
    Ok(folder)
}

/// A file's identity, cheap to take, that changes when the file is replaced.
#[derive(Clone, Debug, Hash, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    bytes: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        Some(Self { bytes: file.len(), modified: (file.mtime(), file.mtime_nsec()) })
    }

    pub fn digest(&self) -> u64 {
        digest(self)
    }
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub struct Entry {
    path: PathBuf,
}

impl Entry {
    /// The file `name` among the entries of this `kind`, for these inputs.
    pub fn new(kind: &str, inputs: &impl Hash, name: &str) -> Result<Self> {
        let key = digest(&(env!("CARGO_PKG_VERSION"), inputs));
        Ok(Self { path: folder()?.join(kind).join(format!("{key:016x}")).join(name) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The content, if it is there and whole.
    pub fn read(&self) -> Option<Vec<u8>> {
        let content = fs::read(&self.path).ok()?;
        (fs::read(self.checksum_path()).ok()? == xxh3_64(&content).to_le_bytes()).then_some(content)
    }

    /// The content, from `build` if need be. `build` gets the entry's own folder.
    pub fn read_or_build(&self, build: impl FnOnce(&Path) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        if let Some(content) = self.read() {
            return Ok(content);
        }
        let _lock = self.lock()?;
        if let Some(content) = self.read() {
            return Ok(content);
        }
        let content = build(self.folder())?;
        self.store(&content)?;
        Ok(content)
    }

    /// Puts new content in place of whatever is there.
    pub fn replace(&self, content: &[u8]) -> Result<()> {
        let _lock = self.lock()?;
        self.store(content)
    }

    fn folder(&self) -> &Path {
        self.path.parent().expect("an entry is a file in a folder")
    }

    fn checksum_path(&self) -> PathBuf {
        self.path.with_added_extension("sum")
    }

    fn lock(&self) -> Result<File> {
        let lock = || {
            fs::create_dir_all(self.folder())?;
            let file = File::create(self.folder().join("lock"))?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| self.cannot_write())
    }

    /// Renames the content into place, since a running compiler may have the old file mapped.
    fn store(&self, content: &[u8]) -> Result<()> {
        let store = || {
            write_atomically(&self.path, 0o644, content)?;
            fs::write(self.checksum_path(), xxh3_64(content).to_le_bytes())
        };
        store().with_context(|| self.cannot_write())
    }

    pub fn cannot_write(&self) -> String {
        let folder = self.folder().display();
        format!("cannot write to the cache at {folder}; {CURE}")
    }
}
