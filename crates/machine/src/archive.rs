//! The members of archives.

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

use crate::FileError;

const HEADER: usize = 60;
const NAME: std::ops::Range<usize> = 0..16;
const SIZE: std::ops::Range<usize> = 48..58;

/// One file inside another.
pub enum Member<'data> {
    Stored {
        name: &'data [u8],
        data: &'data [u8],
        /// Where its header is in the archive.
        origin: usize,
    },
    /// A member of a thin archive, which holds only its path, relative to the archive.
    Elsewhere {
        path: &'data [u8],
        /// If that file is an archive too, the origins of those of its members that are meant.
        origins: Vec<usize>,
    },
}

/// `None` if the file is no archive.
pub fn members(data: &[u8]) -> Result<Option<Vec<Member<'_>>>, FileError> {
    if let Some(headers) = data.strip_prefix(&THIN_MAGIC) {
        let damaged = || FileError::Damaged("a member of the thin archive has no name".into());
        return thin_members(headers).map(Some).ok_or_else(damaged);
    }
    if !data.starts_with(&MAGIC) {
        return Ok(None);
    }
    let mut members = Vec::new();
    for member in ArchiveFile::parse(data)?.members() {
        let member = member?;
        let origin = (member.file_range().0 as usize).saturating_sub(HEADER);
        members.push(Member::Stored { name: member.name(), data: member.data(data)?, origin });
    }
    Ok(Some(members))
}

/// The `object` crate refuses GNU's `/NAME:ORIGIN`, which names a member of a nested archive.
fn thin_members(mut rest: &[u8]) -> Option<Vec<Member<'_>>> {
    let text = |field| str::from_utf8(field).ok().map(str::trim_end);
    let (mut members, mut names) = (Vec::new(), &[][..]);
    while !rest.is_empty() {
        let header = rest.split_off(..HEADER)?;
        let name = text(&header[NAME])?;
        if matches!(name, "/" | "/SYM64/" | "//") {
            let size: usize = text(&header[SIZE])?.parse().ok()?;
            let table = rest.split_off(..size)?;
            rest = rest.get(size % 2..).unwrap_or_default();
            names = if name == "//" { table } else { names };
            continue;
        }
        let (path, origin) = match name.strip_prefix('/') {
            None => (name.strip_suffix('/').unwrap_or(name).as_bytes(), None),
            Some(numbers) => {
                // Some versions of `ar` leave the end of a longer name in the field.
                let mut numbers =
                    numbers.split(' ').next()?.split(':').map(|number| number.parse::<usize>().ok());
                let from = names.get(numbers.next()??..)?;
                (&from[..memchr::memmem::find(from, b"/\n")?], numbers.next().flatten())
            }
        };
        match members.last_mut() {
            Some(Member::Elsewhere { path: last, origins }) if *last == path && origin.is_some() => {
                origins.extend(origin)
            }
            _ => members.push(Member::Elsewhere { path, origins: origin.into_iter().collect() }),
        }
    }
    Some(members)
}
