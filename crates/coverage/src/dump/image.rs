//! Finds a target's memory in a file: as lines of text amid other output, or as it lay in RAM.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::Refusal;

const MAGIC: u32 = 0x5e50_c07e;
const VERSION: u64 = 1;
const PREFIX: &str = "primrose:";
/// The header's words, by their places.
const HEADER: u64 = 8;
const ITS_VERSION: u64 = 1;
const SIZE: u64 = 2;
const USED: u64 = 3;
const INVERSE: u64 = 5;
const ADDRESS: u64 = 6;
const RECORDS: u64 = 7;

pub struct Image<'f> {
    /// In bytes.
    pub word: u64,
    /// The header's.
    address: u64,
    content: Content<'f>,
}

enum Content<'f> {
    /// Each word that is not zero. Its checksum was right, but the program ran on while it was written.
    Text(BTreeMap<u64, u64>),
    /// `start` is the address of the first byte, which may wrap round.
    Ram { bytes: &'f [u8], start: u64, is_big_endian: bool },
}

/// What the header says.
pub struct Header {
    /// The address of the states' memory, and its sizes in words.
    pub states: u64,
    pub size: u64,
    pub used: u64,
    pub records: u64,
}

impl Image<'_> {
    /// The word that is `index` words on from `address`.
    pub fn at(&self, address: u64, index: u64) -> Result<u64, Refusal> {
        let address = address.wrapping_add(index.wrapping_mul(self.word));
        match &self.content {
            _ if !address.is_multiple_of(self.word) => Err(Refusal::Corrupted),
            Content::Text(words) => Ok(words.get(&address).copied().unwrap_or(0)),
            Content::Ram { bytes, start, is_big_endian } => {
                let own =
                    usize::try_from(address.wrapping_sub(*start)).ok().and_then(|offset| bytes.get(offset..));
                let own = own.and_then(|rest| rest.get(..self.word as usize)).ok_or(Refusal::CutShort)?;
                let push = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
                Ok(if *is_big_endian { own.iter().fold(0, push) } else { own.iter().rfold(0, push) })
            }
        }
    }

    /// Whether all of it is from one moment.
    pub fn is_still(&self) -> bool {
        matches!(self.content, Content::Ram { .. })
    }

    pub fn header(&self) -> Result<Header, Refusal> {
        let [version, size, used, records] =
            [ITS_VERSION, SIZE, USED, RECORDS].map(|at| self.at(self.address, at));
        match (version?, size?, used?) {
            (VERSION, size, used) if used <= size && size < 1 << 30 => Ok(Header {
                states: self.address.wrapping_add(HEADER * self.word),
                size,
                used,
                records: records?,
            }),
            (VERSION, ..) => Err(Refusal::Corrupted),
            (other, ..) => Err(Refusal::Version(other)),
        }
    }

    pub fn bytes_with_header(&self, words: u64) -> u64 {
        self.word.saturating_mul(words.saturating_add(HEADER))
    }

    fn has_header(&self) -> bool {
        let inverse = !self.address & u64::MAX >> (64 - 8 * self.word);
        [(0, MAGIC.into()), (INVERSE, inverse), (ADDRESS, self.address)]
            .iter()
            .all(|&(at, expected)| self.at(self.address, at) == Ok(expected))
    }
}

/// RAM may hold part of a text on its way out, so that is looked for first.
pub fn find_all(file: &[u8]) -> Vec<(Option<usize>, Result<Image<'_>, Refusal>)> {
    let mut found: Vec<_> = in_ram(file).map(|image| (None, Ok(image))).collect();
    if found.is_empty() {
        found = in_text(file);
    }
    if found.is_empty() {
        found.push((None, Err(Refusal::Absent)));
    }
    found
}

fn in_ram(file: &[u8]) -> impl Iterator<Item = Image<'_>> {
    [(4, false), (4, true), (8, false), (8, true)].into_iter().flat_map(move |(word, is_big_endian)| {
        let magic = if is_big_endian { MAGIC.to_be_bytes() } else { MAGIC.to_le_bytes() };
        let image = move |address: u64, offset: usize| {
            let start = address.wrapping_sub(offset as u64);
            Image { word, address, content: Content::Ram { bytes: file, start, is_big_endian } }
        };
        let offsets = Vec::from_iter(memchr::memmem::find_iter(file, &magic));
        offsets.into_iter().filter_map(move |offset| {
            let offset = offset.checked_sub(if is_big_endian { word as usize - 4 } else { 0 })?;
            let address = image(0, offset).at(0, ADDRESS).ok()?;
            Some(image(address, offset)).filter(Image::has_header)
        })
    })
}

/// The lines of one dump so far.
struct Pending {
    first_line: usize,
    /// The hexadecimal digits of each.
    lines: Vec<Vec<u8>>,
}

fn in_text(file: &[u8]) -> Vec<(Option<usize>, Result<Image<'_>, Refusal>)> {
    let (mut found, mut pending) = (Vec::new(), None::<Pending>);
    let (mut line, mut counted) = (1, 0);
    for start in memchr::memmem::find_iter(file, PREFIX) {
        let rest = &file[start + PREFIX.len()..];
        let digits = &rest[..rest.iter().take_while(|byte| byte.is_ascii_hexdigit()).count()];
        // Our own messages begin with the same word.
        if digits.len() < 8 {
            continue;
        }
        line += file[std::mem::replace(&mut counted, start)..start].find_iter("\n").count();
        let is_first = [8, 16].iter().any(|&width| {
            number(digits.get(width..2 * width)) == Some(MAGIC.into()) && digits.len() == 9 * width
        });
        found.extend(pending.take_if(|_| is_first).map(|own| (Some(own.first_line), Err(Refusal::CutShort))));
        let own = pending.get_or_insert(Pending { first_line: line, lines: Vec::new() });
        let width = own.lines.first().map_or(8, |first| if first.len() > 9 * 8 { 16 } else { 8 });
        if digits.len() == 2 * width && number(digits.get(..width)) == Some(0) {
            found.push((Some(own.first_line), own.image(width, number(digits.get(width..)))));
            pending = None;
        } else {
            own.lines.push(digits.to_ascii_lowercase());
        }
    }
    found.extend(pending.map(|own| (Some(own.first_line), Err(Refusal::CutShort))));
    found
}

fn number(digits: Option<&[u8]>) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(digits?).ok()?, 16).ok()
}

impl Pending {
    /// A word has `width` digits.
    fn image<'f>(&self, width: usize, crc: Option<u64>) -> Result<Image<'f>, Refusal> {
        let mut hasher = crc32fast::Hasher::new();
        self.lines.iter().for_each(|line| hasher.update(line));
        let (word, mut words) = (width as u64 / 2, BTreeMap::new());
        let numbers = |line| <[u8]>::chunks_exact(line, width).filter_map(|digits| number(Some(digits)));
        for mut line in self.lines.iter().map(|line| numbers(line)) {
            let address = line.next().unwrap_or(0);
            words.extend((0..).map(|index| address.wrapping_add(index * word)).zip(line));
        }
        let address = self.lines.first().and_then(|first| numbers(first).next()).unwrap_or(0);
        let image = Image { word, address, content: Content::Text(words) };
        match (image.has_header(), crc == Some(hasher.finalize().into())) {
            (true, true) => Ok(image),
            _ => Err(Refusal::Corrupted),
        }
    }
}
