//! The ELF files in a file, which may be an archive of archives.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use primrose_machine::{FileError, Image, Member, members};

/// A thin archive can name itself.
const DEEPEST: usize = 4;

type Visit<'v> = dyn FnMut(&str, Result<Image, FileError>) -> Result<()> + 'v;

/// Calls `visit` with the name and the contents of a file, or of each member of an archive.
pub fn for_each_image(path: &Path, visit: &mut Visit) -> Result<()> {
    Input { name: path.display().to_string(), path, depth: 0 }.open(&[], visit)
}

struct Input<'p> {
    name: String,
    /// The file on disk that it is, or is stored in.
    path: &'p Path,
    depth: usize,
}

impl Input<'_> {
    fn cannot_read(&self) -> String {
        format!("cannot read {}", self.name)
    }

    fn open(&self, origins: &[usize], visit: &mut Visit) -> Result<()> {
        self.read(&contents(self.path).with_context(|| self.cannot_read())?, origins, visit)
    }

    /// Of an archive, only the members at `origins`, if there are any.
    fn read(&self, data: &[u8], origins: &[usize], visit: &mut Visit) -> Result<()> {
        let Some(members) = members(data).with_context(|| self.cannot_read())? else {
            return match Image::parse(data) {
                // An archive may hold any file beside its objects.
                Err(FileError::Foreign) if self.depth > 0 => Ok(()),
                image => visit(&self.name, image),
            };
        };
        ensure!(self.depth < DEEPEST, "{}: its archives are nested too deeply", self.cannot_read());
        let (name_of, depth) =
            (|name| format!("{}({})", self.name, String::from_utf8_lossy(name)), self.depth + 1);
        let mut wanted = origins.len();
        for member in members {
            match member {
                Member::Stored { origin, .. } if !origins.is_empty() && !origins.contains(&origin) => {
                    continue;
                }
                Member::Stored { name, data, .. } => {
                    Input { name: name_of(name), depth, ..*self }.read(data, &[], visit)?
                }
                Member::Elsewhere { path: name, origins } => {
                    let path = self.path.with_file_name(OsStr::from_bytes(name));
                    Input { name: name_of(name), path: &path, depth }.open(&origins, visit)?;
                }
            }
            wanted = wanted.saturating_sub(1);
        }
        ensure!(
            wanted == 0,
            "{}: it has changed since the thin archive was made; make that again",
            self.cannot_read()
        );
        Ok(())
    }
}

/// A file's bytes. An audit reads little of a large file, so that is mapped.
fn contents(path: &Path) -> std::io::Result<Box<dyn Deref<Target = [u8]>>> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() {
        // SAFETY: the bytes are only read. As for a linker, a file must not be rewritten while it is being read.
        return Ok(Box::new(unsafe { memmap2::Mmap::map(&file)? }));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Box::new(bytes))
}
