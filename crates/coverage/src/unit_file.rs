//! A unit file: a header, the compressed [`Record`], and the compressed bodies of the unit's functions.
//! The same bytes are in the object, with no time, so a program can register itself wherever it runs.

use std::fmt;
use std::io::Read;

use xxhash_rust::xxh3::xxh3_128;

use crate::header::{Header, VERSION, read, read_u32, write};
use crate::{Fault, Record};

const HEADER: Header = Header { magic: b"PRIMUNI\n", size: 48, newest: 2 };
const TIME: usize = 16;
const ID: usize = 24;
const SIZES: usize = 40;

const COMPRESSION_LEVEL: i32 = 5;
/// The most that either part may unpack to.
const LARGEST_PART: u64 = 1 << 30;

/// The hash of a unit file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct UnitId(pub(crate) u128);

impl fmt::Display for UnitId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

/// Bytes that are known to be a whole unit file.
#[derive(Clone)]
pub struct UnitFile(Vec<u8>);

impl UnitFile {
    /// `bodies` is the host compiler's own encoding of the functions, for proofs at report time.
    pub fn new(record: &Record, bodies: &[u8]) -> Self {
        let record = postcard::to_stdvec(record).expect("a record is plain data");
        let parts = [&record, bodies]
            .map(|part| zstd::bulk::compress(part, COMPRESSION_LEVEL).expect("the level is valid"));
        let mut bytes = [&HEADER.blank(HEADER.newest)[..], &parts[0], &parts[1]].concat();
        write(&mut bytes, SIZES, parts.map(|part| (part.len() as u32).to_le_bytes()).as_flattened());
        let id = xxh3_128(&bytes[SIZES..]);
        write(&mut bytes, ID, &id.to_le_bytes());
        Self(bytes)
    }

    /// Takes in no more than the header claims, and only a header if that is not ours.
    pub fn read(mut file: impl Read) -> Result<Self, Fault> {
        let mut unit = Self(HEADER.read(&mut file)?);
        let sizes = [0, 1].map(|part| unit.part_size(part));
        if sizes.iter().any(|&size| size > zstd::zstd_safe::compress_bound(LARGEST_PART as usize)) {
            return Err(Fault::UnitTooLarge);
        }
        // One byte more shows a file that is too long.
        let size = sizes[0] + sizes[1];
        if file.take(size as u64 + 1).read_to_end(&mut unit.0)? < size {
            return Err(Fault::Truncated);
        }
        if xxh3_128(&unit.0[SIZES..]) == unit.id().0 { Ok(unit) } else { Err(Fault::Damaged) }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn id(&self) -> UnitId {
        UnitId(u128::from_le_bytes(read(&self.0, ID)))
    }

    pub fn version(&self) -> u32 {
        read_u32(&self.0, VERSION)
    }

    /// When it was registered, in nanoseconds since 1970.
    pub fn time(&self) -> u64 {
        u64::from_le_bytes(read(&self.0, TIME))
    }

    pub(crate) fn set_time(&mut self, time: u64) {
        write(&mut self.0, TIME, &time.to_le_bytes());
    }

    pub fn record(&self) -> Result<Record, Fault> {
        let bytes = self.unpack(0)?;
        let record = match self.version() {
            1 => postcard::from_bytes(&bytes).map(|(sources, functions)| Record {
                sources,
                functions,
                ..Record::default()
            }),
            _ => postcard::from_bytes(&bytes),
        };
        record.ok().filter(Record::is_consistent).ok_or(Fault::Damaged)
    }

    pub fn bodies(&self) -> Result<Vec<u8>, Fault> {
        self.unpack(1)
    }

    fn part_size(&self, part: usize) -> usize {
        read_u32(&self.0, SIZES + 4 * part) as usize
    }

    fn unpack(&self, part: usize) -> Result<Vec<u8>, Fault> {
        let start = HEADER.size + (0..part).map(|earlier| self.part_size(earlier)).sum::<usize>();
        let frame = &self.0[start..][..self.part_size(part)];
        let size = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten().ok_or(Fault::Damaged)?;
        if size > LARGEST_PART {
            return Err(Fault::UnitTooLarge);
        }
        // The size is only a claim, so the room grows with what the frame really holds.
        let mut unpacked = Vec::new();
        zstd::Decoder::with_buffer(frame)
            .and_then(|decoder| decoder.single_frame().take(size + 1).read_to_end(&mut unpacked))
            .map_err(|_| Fault::Damaged)?;
        Ok(unpacked)
    }
}
