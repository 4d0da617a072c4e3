//! An object's `.eh_frame`, cut into its records so that those of code that goes can go too.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::objects::{Objects, Relocation, Section, SectionId};

/// A record starts with its length, and then how far back from there its common record lies.
const WORD: usize = 4;

pub struct Record<'a> {
    range: Range<usize>,
    /// Where its common record starts. `None` if it is one.
    common: Option<usize>,
    /// A function's record first names its code, and then any exception table.
    relocations: &'a [Relocation],
}

impl Record<'_> {
    pub fn code(&self, objects: &Objects) -> Option<SectionId> {
        objects.symbols[self.common.and(self.relocations.first())?.symbol].section
    }
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn records<'a>(section: &'a Section) -> impl Iterator<Item = Record<'a>> {
    let (mut start, mut rest) = (0, &section.relocations[..]);
    std::iter::from_fn(move || {
        let end = start + WORD + word(section.bytes, start).filter(|&length| length > 0)?;
        let distance = word(section.bytes.get(..end)?, start + WORD)?;
        let common = (distance > 0).then(|| (start + WORD).saturating_sub(distance));
        let relocations = rest.split_off(..rest.partition_point(|own| own.offset < end as u64))?;
        Some(Record { range: std::mem::replace(&mut start, end)..end, common, relocations })
    })
}

/// Each piece of code with what unwinding it needs: its exception table and its personality routine.
pub fn needs(objects: &Objects, section: &Section) -> Vec<(SectionId, Relocation)> {
    let (mut commons, mut needs) = (FxHashMap::default(), Vec::new());
    for record in records(section) {
        match record.common.zip(record.code(objects)) {
            None => drop(commons.insert(record.range.start, record.relocations)),
            Some((common, code)) => {
                let all =
                    record.relocations[1..].iter().chain(commons.get(&common).copied().unwrap_or_default());
                needs.extend(all.map(|&relocation| (code, relocation)));
            }
        }
    }
    needs
}

/// The bytes and relocations of the section, with the records of only the code that `stays`.
pub fn filtered(
    objects: &Objects,
    section: &Section,
    stays: impl Fn(SectionId) -> bool,
) -> (Vec<u8>, Vec<Relocation>) {
    let (mut bytes, mut relocations, mut last) = (Vec::<u8>::new(), Vec::new(), 0);
    let mut append = |record: &Record, common: Option<usize>| {
        last = bytes.len();
        bytes.extend(&section.bytes[record.range.clone()]);
        if let Some(common) = common {
            bytes[last + WORD..][..WORD].copy_from_slice(&((last + WORD - common) as u32).to_le_bytes());
        }
        let moved = |own: &Relocation| Relocation {
            offset: own.offset - record.range.start as u64 + last as u64,
            ..*own
        };
        relocations.extend(record.relocations.iter().map(moved));
        last
    };
    // Each common record, and where it has been put.
    let mut commons = FxHashMap::default();
    for record in records(section) {
        let Some(start) = record.common else {
            commons.insert(record.range.start, (record, None));
            continue;
        };
        if let Some((common, place)) = commons.get_mut(&start)
            && record.code(objects).is_some_and(&stays)
        {
            let place = *place.get_or_insert_with(|| append(common, None));
            append(&record, Some(place));
        }
    }
    // Padding between two records would end the table, so the last record takes it as operations that do nothing.
    if !bytes.len().is_multiple_of(8) {
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let length = (bytes.len() - last - WORD) as u32;
        bytes[last..][..WORD].copy_from_slice(&length.to_le_bytes());
    }
    (bytes, relocations)
}
