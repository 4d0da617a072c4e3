//! The verdicts on a unit, as they travel in its object.
//!
//! They lie in a section that takes no memory at run time and refers to nothing, so a linker neither collects it nor
//! folds it: it joins the units' records end to end. Each is the magic, a version byte, a 32-bit length and a postcard
//! payload. That is the descriptor of an ELF note, since `eu-strip` keeps no other such section, but it is read bare too.

use primrose_base::assembly::write_ascii;
use primrose_machine::Image;
use serde::{Deserialize, Serialize};

pub const SECTION: &str = ".primrose.clones";
const MAGIC: &[u8; 7] = b"PRIMCLN";
const VERSION: u8 = 1;
/// The notes' owner with its padding, and their type, which has no meaning for other owners' tools.
const NOTE_OWNER: &[u8; 12] = b"primrose\0\0\0\0";
const NOTE_TYPE: &[u8; 4] = b"CLN\0";
const NOTE_HEADER: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    /// The main source file.
    pub source: String,
    /// Why the unit's flags left nothing worth keeping, and the flag that would help.
    pub hint: Option<String>,
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// The function's own symbol, mangled.
    pub symbol: String,
    /// Other units may define it too, and the linker keeps one.
    pub shared: bool,
    /// Why it was not cloned at all.
    pub skipped: Option<String>,
    /// A hash of what it computes, by which a profile knows it.
    pub fingerprint: Option<u64>,
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// As the user spelled it.
    pub target: String,
    /// The symbol of its code in the finished object.
    pub symbol: String,
    pub verdict: Verdict,
    /// The target of a version with the same code, and how alike they are.
    pub same_as: Option<(String, Sameness)>,
    pub reason: String,
    pub bytes: u64,
    /// The shape of its IR.
    pub signature: Option<String>,
}

/// The order of the variants is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Default,
    Keep,
    Prune,
}

/// The order of the variants is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sameness {
    Identical,
    Equivalent,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("its section {SECTION} is damaged; build the file again")]
    Damaged,
    #[error(
        "its verdicts are in format {0}, and this primrose reads format {VERSION}; \
         build the file again, or read it with the primrose that built it"
    )]
    OtherVersion(u8),
}

impl Unit {
    /// Assembler directives that store the record. They leave the current section as it was.
    pub fn assembly(&self) -> Vec<u8> {
        let mut text = format!("\t.pushsection {SECTION},\"\",%note\n").into_bytes();
        write_ascii(&mut text, &self.note());
        text.extend(b"\t.popsection\n");
        text
    }

    fn note(&self) -> Vec<u8> {
        let record = self.bytes();
        let sizes = ["primrose\0".len(), record.len()].map(|size| (size as u32).to_le_bytes());
        let mut note = [sizes.as_flattened(), NOTE_TYPE, NOTE_OWNER, &record].concat();
        note.resize(note.len().next_multiple_of(4), 0);
        note
    }

    fn bytes(&self) -> Vec<u8> {
        let payload = postcard::to_stdvec(self).expect("strings and numbers always serialise");
        [MAGIC.as_slice(), &[VERSION], &(payload.len() as u32).to_le_bytes(), &payload].concat()
    }
}

/// The records of every unit that went into a file.
pub fn read(image: &Image) -> Result<Vec<Unit>, RecordError> {
    let mut units = Vec::new();
    for mut rest in image.unallocated_sections(SECTION) {
        while let Some(start) = rest.iter().position(|&padding| padding != 0) {
            rest = &rest[start..];
            let in_note = rest.get(NOTE_HEADER..).and_then(|named| named.strip_prefix(NOTE_OWNER));
            rest = in_note.filter(|_| !rest.starts_with(MAGIC)).unwrap_or(rest);
            units.push(take_unit(&mut rest)?);
        }
    }
    Ok(units)
}

fn take_unit(rest: &mut &[u8]) -> Result<Unit, RecordError> {
    let header = rest.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk::<5>);
    let (&[version, length @ ..], body) = header.ok_or(RecordError::Damaged)?;
    if version != VERSION {
        return Err(RecordError::OtherVersion(version));
    }
    let (payload, after) =
        body.split_at_checked(u32::from_le_bytes(length) as usize).ok_or(RecordError::Damaged)?;
    *rest = after;
    postcard::from_bytes(payload).map_err(|_| RecordError::Damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit() -> Unit {
        let function = Function { symbol: "f".into(), skipped: Some("naked".into()), ..Function::default() };
        Unit { source: "a \"b\".c".into(), hint: None, functions: vec![function] }
    }

    #[test]
    fn every_truncation_is_refused() {
        let bytes = unit().bytes();
        assert_eq!(take_unit(&mut &bytes[..]), Ok(unit()));
        for length in 0..bytes.len() {
            assert_eq!(take_unit(&mut &bytes[..length]), Err(RecordError::Damaged));
        }
    }

    #[test]
    fn another_format_is_named() {
        let mut bytes = unit().bytes();
        bytes[MAGIC.len()] = 9;
        assert_eq!(take_unit(&mut &bytes[..]), Err(RecordError::OtherVersion(9)));
    }
}
