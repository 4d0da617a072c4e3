//! Covered objects that a compiler cache delivered, when no compiler ran.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use object::{Object, ObjectKind, ObjectSection};
use primrose_base::files::{read_plain_file, write_atomically};

use super::runtime::{FOLDER_SECTION, folder_field};
use crate::record::Source;
use crate::{UnitFile, folder};

pub(super) const RECORD_SECTION: &str = ".rodata.primrose_record";
/// Where the record is with no operating system. Such an object names no data folder.
pub(super) const UNLOADED_RECORD_SECTION: &str = ".primrose_record";

struct Covered {
    bytes: Vec<u8>,
    unit: UnitFile,
    /// Where in `bytes` the data folder is named.
    place: Range<usize>,
}

impl Covered {
    fn read(path: &Path) -> Option<Self> {
        let bytes = read_plain_file(path)?;
        let object =
            object::File::parse(&*bytes).ok().filter(|file| file.kind() == ObjectKind::Relocatable)?;
        let range = |name| {
            let (start, size) = object.section_by_name(name)?.file_range()?;
            Some(start as usize..start.checked_add(size)? as usize).filter(|range| range.end <= bytes.len())
        };
        let record = range(RECORD_SECTION).or_else(|| range(UNLOADED_RECORD_SECTION))?;
        let (unit, place) = (UnitFile::read(&bytes[record]).ok()?, range(FOLDER_SECTION).unwrap_or_default());
        Some(Self { bytes, unit, place })
    }
}

/// Whether `path` is a covered object with a source whose text is no longer what was compiled.
pub fn is_of_other_text(path: &Path) -> bool {
    let record = Covered::read(path).and_then(|covered| covered.unit.record().ok());
    record.is_some_and(|record| {
        record.sources.iter().any(|source| Source::hash_of(source.path()) != source.hash)
    })
}

/// Does what compiling the object at `path` would have done for the data in `folder`.
/// A file that is no covered object is left alone.
pub fn adopt(path: &Path, folder: &Path) -> Result<()> {
    let Some(Covered { mut bytes, unit, place }) = Covered::read(path) else { return Ok(()) };
    let field = folder_field(folder)?;
    if place.len() == field.len() && bytes[place.clone()] != field {
        bytes[place].copy_from_slice(&field);
        // The object may be a hard link into the cache.
        write_atomically(path, path.metadata()?.mode(), &bytes)?;
    }
    Ok(folder::register(folder, unit)?)
}
