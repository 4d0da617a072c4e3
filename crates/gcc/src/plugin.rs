//! The plugin's source, embedded in the binary, and its build for one compiler.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use include_dir::{Dir, DirEntry, include_dir};

use primrose_host::process::private_command;

use crate::compiler::Installation;
use primrose_base::MemoryFile;
use primrose_base::cache::Entry;

static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/plugin");

/// The plugin for this compiler, built now if the cache lacks it.
pub fn built_for(installation: &Installation) -> Result<PathBuf> {
    let entry = Entry::new("plugins", &(Source(&SOURCE), &installation.files), "primrose.so")?;
    entry.read_or_build(|folder| {
        let source = folder.join("source");
        let unpacked = std::fs::create_dir_all(&source).and_then(|()| SOURCE.extract(&source));
        let plugin =
            unpacked.with_context(|| entry.cannot_write()).and_then(|()| build(installation, &source));
        // Whether it built or filled the disk, the source is of no more use.
        std::fs::remove_dir_all(source).ok();
        plugin
    })?;
    Ok(entry.path().to_owned())
}

fn build(installation: &Installation, source: &Path) -> Result<Vec<u8>> {
    // The plugin runs on this machine, whatever the user's compiler targets.
    let Ok(host_compiler) = which::which("g++") else {
        bail!("building the GCC plugin needs `g++`; install it with `sudo apt-get install g++`");
    };
    let mut command = private_command(host_compiler);
    command.args([
        "-O1",
        "-shared",
        "-fPIC",
        "-fno-rtti",
        "-fno-exceptions",
        "-pipe",
        "-s",
        "-Wall",
        "-Wextra",
    ]);
    // Tests hold the plugin to its warnings; a user's newer g++ must not fail on new ones.
    command.args(cfg!(debug_assertions).then_some("-Werror"));
    command.arg("-isystem").arg(&installation.headers).arg(source.join("main.cc"));
    MemoryFile::output_of(&mut command).map_err(|error| {
        if error.to_string().contains("gmp.h") {
            error
                .context("GCC's plugin headers need gmp.h; install it with `sudo apt-get install libgmp-dev`")
        } else {
            error.context(format!("cannot build the plugin for GCC {}", installation.version))
        }
    })
}

struct Source(&'static Dir<'static>);

impl Hash for Source {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        for entry in self.0.entries() {
            match entry {
                DirEntry::Dir(folder) => Source(folder).hash(hasher),
                DirEntry::File(file) => (file.path(), file.contents()).hash(hasher),
            }
        }
    }
}
