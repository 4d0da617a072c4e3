//! Covered objects that a compiler cache delivered, when no compiler ran.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use object::{Object, ObjectKind, ObjectSection};

use super::runtime::folder_field;
use crate::{UnitFile, folder};

pub(super) const RECORD_SECTION: &str = ".rodata.primrose_record";
pub(super) const FOLDER_SECTION: &str = ".rodata.primrose_folder";

/// Does what compiling the object at `path` would have done for the data in `folder`.
/// A file that is no covered object is left alone.
pub fn adopt(path: &Path, folder: &Path) -> Result<()> {
    let Some(mut bytes) = path.is_file().then(|| fs::read(path)).transpose()? else { return Ok(()) };
    let Ok(object) = object::File::parse(&*bytes) else { return Ok(()) };
    let range = |name| {
        let (start, size) = object.section_by_name(name)?.file_range()?;
        Some(start as usize..start.checked_add(size)? as usize).filter(|range| range.end <= bytes.len())
    };
    let (ObjectKind::Relocatable, Some(record), Some(place)) =
        (object.kind(), range(RECORD_SECTION), range(FOLDER_SECTION))
    else {
        return Ok(());
    };
    let Ok(unit) = UnitFile::parse(bytes[record].to_vec()) else { return Ok(()) };
    let field = folder_field(folder)?;
    if place.len() == field.len() && bytes[place.clone()] != field {
        bytes[place].copy_from_slice(&field);
        // The object may be a hard link into the cache.
        let beside = std::path::absolute(path)?.with_file_name("");
        let mut draft =
            tempfile::Builder::new().permissions(path.metadata()?.permissions()).tempfile_in(beside)?;
        draft.write_all(&bytes)?;
        draft.persist(path)?;
    }
    Ok(folder::register(folder, unit)?)
}
