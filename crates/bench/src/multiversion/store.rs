//! Plain and peer objects from earlier runs, which `--quick` reuses whatever its builds folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use primrose_testkit::external;

use super::build::Build;
use super::compilers::{Compilers, Variant};

/// The place for one build's objects. Its name is a hash of how they are compiled, so none is ever stale.
pub struct Entry(PathBuf);

impl Entry {
    /// Ours has none: it is what changes between runs.
    pub fn of(build: &Build, compilers: &Compilers) -> Result<Option<Self>> {
        if matches!(build.variant, Variant::Ours(_)) {
            return Ok(None);
        }
        let (mut hasher, version) = (DefaultHasher::new(), compilers.version());
        compilers.command(build.variant, None).get_args().for_each(|option| option.hash(&mut hasher));
        build.program.recipe().hash(&mut hasher);
        hash_tree(&build.program.headers(), &mut hasher)?;
        let name = format!("{}-{version}-{}-{:016x}", build.program.name, build.variant, hasher.finish());
        Ok(Some(Self(external().join("builds/objects").join(name))))
    }

    /// Copies the objects to the build, if they are there.
    pub fn restore(&self, build: &Build) -> Result<bool> {
        let exists = self.0.exists();
        if exists {
            copy_objects(build, &self.0, &build.folder)?;
        }
        Ok(exists)
    }

    /// Another run sees all of the objects or none.
    pub fn save(&self, build: &Build) -> Result<()> {
        let store = self.0.parent().context("an entry is in the store")?;
        fs::create_dir_all(store)?;
        let scratch = tempfile::tempdir_in(store)?;
        copy_objects(build, &build.folder, scratch.path())?;
        match fs::rename(scratch.path(), &self.0) {
            Err(_) if self.0.exists() => Ok(()),
            result => Ok(result?),
        }
    }
}

fn copy_objects(build: &Build, from: &Path, to: &Path) -> Result<()> {
    for (source, copy) in build.program.objects(from)?.iter().zip(build.program.objects(to)?) {
        fs::copy(source, copy).with_context(|| format!("cannot copy {}", source.display()))?;
    }
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    if path.is_dir() {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| hash_tree(entry, hasher))?;
    } else if path.exists() {
        (path.file_name(), fs::read(path)?).hash(hasher);
    }
    Ok(())
}
