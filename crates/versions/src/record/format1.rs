//! Format 1: a magic, a version byte, a 32-bit length and a postcard payload, bare or as the descriptor of a note.

use serde::Deserialize;

use super::{Basis, RecordError, Sameness, Verdict};

const MAGIC: &[u8] = b"PRIMCLN";
const NOTE_HEADER: usize = 12;
const NOTE_OWNER: &[u8] = b"primrose\0\0\0\0";

/// The format has no basis, so these parts of its reasons tell.
const BASES: [(&str, Basis); 9] = [
    ("--relaxed-float", Basis::FloatBits),
    ("its floats could not be compared", Basis::FloatBits),
    ("an estimated ", Basis::Estimate),
    ("wider vectors than ", Basis::Estimate),
    ("with its stub no faster", Basis::Estimate),
    ("too short for wider vectors", Basis::Estimate),
    ("gain on shuffles", Basis::Estimate),
    ("that could gain", Basis::Estimate),
    ("of it gains", Basis::Estimate),
];

#[derive(Deserialize)]
struct Unit {
    source: String,
    hint: Option<String>,
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    symbol: String,
    shared: bool,
    skipped: Option<String>,
    fingerprint: Option<u64>,
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Version {
    target: String,
    symbol: String,
    verdict: Verdict,
    same_as: Option<(String, Sameness)>,
    reason: String,
    bytes: u64,
    signature: Option<String>,
}

pub fn take_unit(rest: &mut &[u8]) -> Result<super::Unit, RecordError> {
    let in_note = || rest.get(NOTE_HEADER..)?.strip_prefix(NOTE_OWNER)?.strip_prefix(MAGIC);
    let header = rest.strip_prefix(MAGIC).or_else(in_note).and_then(<[u8]>::split_first_chunk::<5>);
    let (&[version, length @ ..], body) = header.ok_or(RecordError::Damaged)?;
    if version != 1 {
        return Err(RecordError::OtherVersion(version));
    }
    let (payload, after) =
        body.split_at_checked(u32::from_le_bytes(length) as usize).ok_or(RecordError::Damaged)?;
    *rest = after;
    let Unit { source, hint, functions } = postcard::from_bytes(payload).map_err(|_| RecordError::Damaged)?;
    Ok(super::Unit {
        source,
        hint,
        fixed_vectors: None,
        functions: functions.into_iter().map(function).collect(),
        is_abridged: false,
    })
}

fn function(Function { symbol, shared, skipped, fingerprint, versions }: Function) -> super::Function {
    let versions = versions.into_iter().map(version).collect();
    super::Function { symbol, shared, loop_line: None, lacks_stub: false, skipped, fingerprint, versions }
}

fn version(
    Version { target, symbol, verdict, same_as, reason, bytes, signature }: Version,
) -> super::Version {
    let basis =
        BASES.iter().find(|(words, _)| reason.contains(words)).map_or(Basis::Fact, |&(_, basis)| basis);
    super::Version { target, symbol, verdict, basis, same_as, signature, reason, bytes }
}
