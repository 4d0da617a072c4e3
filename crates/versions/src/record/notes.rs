//! A record as an ELF note. Its type ends in the format's version, and its descriptor is a postcard payload in a
//! Zstandard frame.

use std::borrow::Cow;
use std::io::Read;

use zstd::zstd_safe::CParameter;

use super::{SECTION, Unit, WHOLE_SECTION, format1};

const VERSION: u8 = 2;
/// The size of the owner's name, which starts a note.
const OPENING: &[u8; 4] = &4_u32.to_le_bytes();
/// The rest of the type, and the owner. Neither has a meaning for other owners' tools.
const TYPE: &[u8; 3] = b"PRM";
const OWNER: &[u8; 4] = b"CLN\0";
const LEVEL: i32 = 9;
const LARGEST: usize = 1 << 30;

/// What most records say, so that a unit with one clone need not spell it out. Part of the format: it never changes,
/// and other words only cost their bytes.
const DICTIONARY: &[u8] = b"hand-written, and its code is different and defined in another file\
    --keep-all keeps each clone whose code differs--clone asks for it\
    measured 1.x as fast as default, in % of the profile identical to default\
    equivalent to default: only registers, encoding or order differ too little for its size\
    _ZNSt6vectorISaIEE_ZNK.constprop.0.isra.0.part.0.loop.0\
    \x03sve\x07+._Msve\x01\x01\0\0, with sve\x09x86-64-v4\x10+.arch_x86_64_v4\x01\x01\0\0, with 512-bit vectors, avx512f\
    \x09x86-64-v2\x10+.arch_x86_64_v2, sse4.1, ssse3, popcnt, movbe, lzcnt, fma, bmi, bmi1, bmi2\
    has a loop in wider vectors than default loops in wider vectors than default has a loop an estimated \
    x as fast as in default does an estimated % of its work better than default\
    \0\0\0\0\x02\x07default\x01+\0\0\0\0\0\x09x86-64-v3\x10+.arch_x86_64_v3\x01\x01\0\0\
    an estimated 1.x as fast as default, with 256-bit vectors, avx, avx2, bmi2";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("its section {SECTION} or {WHOLE_SECTION} is damaged; build the file again")]
    Damaged,
    #[error(
        "its verdicts are in format {0}, and this primrose reads formats 1 to {VERSION}; \
         build the file again, or read it with the primrose that built it"
    )]
    OtherVersion(u8),
}

pub fn write(unit: &Unit) -> Vec<u8> {
    let mut unit = unit.clone();
    // A version's symbol is `+` and what it adds to its function's, or else `=` and the whole of it.
    for function in &mut unit.functions {
        for version in &mut function.versions {
            version.symbol = match version.symbol.strip_prefix(&function.symbol) {
                Some(suffix) => format!("+{suffix}"),
                None => format!("={}", version.symbol),
            };
        }
    }
    let payload = postcard::to_stdvec(&unit).expect("strings and numbers always serialise");
    let compress = || {
        let mut compressor = zstd::bulk::Compressor::with_dictionary(LEVEL, DICTIONARY)?;
        compressor.set_parameter(CParameter::MinMatch(4))?;
        compressor.compress(&payload)
    };
    let frame = compress().expect("the parameters are valid");
    let size = (frame.len() as u32).to_le_bytes();
    let mut note = [OPENING.as_slice(), &size, TYPE, &[VERSION], OWNER, &frame].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// The records in a section, of either format. Those of format 1 are never abridged.
pub fn read(mut rest: &[u8], is_abridged: bool) -> Result<Vec<Unit>, RecordError> {
    let mut units = Vec::new();
    while let Some(start) = rest.iter().position(|&padding| padding != 0) {
        rest = &rest[start..];
        units.push(match rest.starts_with(OPENING) {
            true => Unit { is_abridged, ..take_unit(&mut rest)? },
            false => format1::take_unit(&mut rest)?,
        });
    }
    Ok(units)
}

fn take_unit(rest: &mut &[u8]) -> Result<Unit, RecordError> {
    let &[_, size, [ref kind @ .., version], ref owner, ..] = rest.as_chunks::<4>().0 else {
        return Err(RecordError::Damaged);
    };
    if (kind, owner) != (TYPE, OWNER) {
        return Err(RecordError::Damaged);
    } else if version != VERSION {
        return Err(RecordError::OtherVersion(version));
    }
    let (frame, after) =
        rest[16..].split_at_checked(u32::from_le_bytes(size) as usize).ok_or(RecordError::Damaged)?;
    *rest = after;
    let mut unit: Unit =
        postcard::from_bytes(&unzstd(frame, DICTIONARY)?).map_err(|_| RecordError::Damaged)?;
    for function in &mut unit.functions {
        for version in &mut function.versions {
            version.symbol = match version.symbol.split_at_checked(1) {
                Some(("+", suffix)) => format!("{}{suffix}", function.symbol),
                Some(("=", whole)) => whole.to_owned(),
                _ => return Err(RecordError::Damaged),
            };
        }
    }
    Ok(unit)
}

fn unzstd(frames: &[u8], dictionary: &[u8]) -> Result<Vec<u8>, RecordError> {
    let mut bytes = Vec::new();
    let decoder = zstd::Decoder::with_dictionary(frames, dictionary);
    let size = decoder.and_then(|decoder| decoder.take(LARGEST as u64).read_to_end(&mut bytes));
    size.is_ok_and(|size| size < LARGEST).then_some(bytes).ok_or(RecordError::Damaged)
}

/// A section as it was before `-gz` or `--compress-debug-sections`. No note starts as one of their headers does.
pub fn inflated(section: &[u8]) -> Result<Cow<'_, [u8]>, RecordError> {
    let after = |header: usize| section.get(header..).ok_or(RecordError::Damaged);
    let unzlib = |stream| {
        miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(stream, LARGEST)
            .map_err(|_| RecordError::Damaged)
    };
    Ok(match section {
        [1, 0, 0, 0, ..] => unzlib(after(24)?)?.into(),
        [2, 0, 0, 0, ..] => unzstd(after(24)?, &[])?.into(),
        [b'Z', b'L', b'I', b'B', ..] => unzlib(after(12)?)?.into(),
        _ => section.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::super::{Function, Version};
    use super::*;

    fn unit() -> Unit {
        let versions =
            ["f", "f.avx2", "g", "+"].map(|name| Version { symbol: name.into(), ..Version::default() });
        let function = Function { symbol: "f".into(), versions: versions.into(), ..Function::default() };
        Unit { source: "a \"b\".c".into(), functions: vec![function], ..Unit::default() }
    }

    #[test]
    fn every_truncation_is_refused() {
        let note = write(&unit());
        assert_eq!(read(&note, false), Ok(vec![unit()]));
        for length in 1..note.len() - 3 {
            assert_eq!(read(&note[..length], false), Err(RecordError::Damaged));
        }
    }

    #[test]
    fn another_format_is_named() {
        let mut note = write(&unit());
        note[11] = 9;
        assert_eq!(read(&note, false), Err(RecordError::OtherVersion(9)));
    }
}
