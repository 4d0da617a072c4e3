//! Reading and writing whole files.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The content of a plain file. A user may name a pipe or a terminal, which would not end.
pub fn read_plain_file(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok()).flatten()
}

/// A reader sees the old file or the whole new one, and a link that has its name is replaced, not followed.
pub fn write_atomically(path: &Path, mode: u32, content: &[u8]) -> io::Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    draft.as_file_mut().write_all(content)?;
    draft.persist(path)?;
    Ok(())
}
