//! Changes that keep most of an input's structure, and so get past its parser far more often than blind ones.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use fastrand::Rng;
use primrose_ir::{BinaryOp, Cmp, UnaryOp};
use primrose_versions::target::{Architecture, Feature};

use crate::{LONGEST_INPUT, Target, join, split};

/// Changes one part, or the list of parts. `blind` is the engine's own mutator, which knows no format.
pub fn mutate(target: Target, input: &[u8], random: &mut Rng, blind: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut parts: Vec<Vec<u8>> = split(input).into_iter().map(Vec::from).collect();
    // The first part of these sets the scene, and is no part of the format.
    let first = match target {
        Target::Wire | Target::Records => 1,
        Target::Assembly => parts.len() - 1,
        _ => 0,
    };
    let Some(chosen) = random.choice(first..parts.len()) else { return input.to_vec() };
    let part = &mut parts[chosen];
    match (random.u8(..16), target) {
        (0, Target::Wire | Target::Coverage | Target::Records) => rearrange(&mut parts, first, random),
        (..6, _) => blind(part),
        _ if part.is_empty() => blind(part),
        (_, Target::Elf | Target::Dump) => change_field(part, random),
        (6, Target::Wire | Target::Coverage | Target::Records) => resize_string(part, random),
        (7, Target::Coverage) => change_field(part, random),
        (_, Target::Wire | Target::Coverage | Target::Records) => change_number(part, random),
        (..9, _) => {
            let mut lines: Vec<_> = part.lines_with_terminator().collect();
            rearrange(&mut lines, 0, random);
            *part = lines.concat();
        }
        _ => change_word(part, vocabulary(target), random),
    }
    let mut output = join(parts);
    output.truncate(LONGEST_INPUT);
    output
}

/// Drops, repeats or moves one of the items from `first` on.
fn rearrange<T: Clone>(items: &mut Vec<T>, first: usize, random: &mut Rng) {
    let from = random.usize(first..items.len());
    let item = if random.u8(..3) == 0 { items[from].clone() } else { items.remove(from) };
    if random.u8(..3) != 0 {
        items.insert(random.usize(first..=items.len()), item);
    }
}

/// A number at the edge of some type.
fn extreme(random: &mut Rng) -> u128 {
    let bits = random.choice([0, 3, 6, 7, 8, 15, 16, 28, 29, 31, 32, 61, 63, 64, 127, 128]).unwrap_or(0);
    1_u128.unbounded_shl(bits).wrapping_add_signed(random.i128(-2..=1))
}

fn varint(number: u64) -> Vec<u8> {
    postcard::to_stdvec(&number).expect("a number is plain data")
}

/// Puts another of postcard's numbers in the place of one. Most of those are indices, tags and flags.
fn change_number(part: &mut Vec<u8>, random: &mut Rng) {
    let start = random.usize(..part.len());
    let end = part[start..].iter().position(|&byte| byte < 0x80).map_or(part.len(), |last| start + last + 1);
    let number = match random.u8(..4) {
        0 => extreme(random) as u64,
        1 => u64::from(part[start]).wrapping_add_signed(random.i64(-3..=3)),
        _ => random.u64(..12),
    };
    part.splice(start..end, varint(number));
}

/// Changes an aligned, little-endian number.
fn change_field(part: &mut [u8], random: &mut Rng) {
    let width = 1 << random.u8(..4);
    let count = part.len().div_ceil(width);
    let Some(field) = part.rchunks_mut(width).nth(random.usize(..count)) else { return };
    let number = if random.bool() { extreme(random) } else { random.u128(..24) };
    field.copy_from_slice(&number.to_le_bytes()[..field.len()]);
}

/// Finds what looks like one of postcard's strings, and gives it other text and the length of that.
fn resize_string(part: &mut Vec<u8>, random: &mut Rng) {
    let text_at = |start: usize| Some(start + 1..start + 1 + usize::from(*part.get(start)?));
    let is_text = |span: &Range<usize>| {
        span.len() > 1 && part.get(span.clone()).is_some_and(|text| text.iter().all(u8::is_ascii_graphic))
    };
    let strings: Vec<_> = (0..part.len()).filter_map(text_at).filter(is_text).collect();
    let (Some(old), Some(other)) = (random.choice(&strings), random.choice(&strings)) else { return };
    let mut text = part[old.clone()].to_vec();
    match random.u8(..32) {
        0 => text = text.repeat((1_usize << 16).div_ceil(text.len())),
        1..8 => text.truncate(random.usize(..text.len())),
        8..16 => {
            let odd = random.choice(["é", "\u{1f33c}", "<", "(", "::", "\"", "\n", "/", "\0", "4294967295"]);
            let at = random.usize(..=text.len());
            text.splice(at..at, odd.unwrap_or_default().bytes());
        }
        _ => text = part[other.clone()].to_vec(),
    }
    part.splice(old.start - 1..old.end, [varint(text.len() as u64), text].concat());
}

/// Puts in the place of a word another from the same text, one from the vocabulary, or an extreme number.
fn change_word(part: &mut Vec<u8>, vocabulary: &[&str], random: &mut Rng) {
    let mut word = || {
        let is_outside = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_.-".contains(byte);
        let at = random.usize(..part.len());
        let start = part[..at].iter().rposition(is_outside).map_or(0, |before| before + 1);
        start..part[at..].iter().position(is_outside).map_or(part.len(), |length| at + length)
    };
    let (old, other) = (word(), word());
    let is_number = part.get(old.start).is_some_and(|first| first.is_ascii_digit() || *first == b'-');
    let new = match (random.u8(..4), random.choice(vocabulary)) {
        (0, _) if is_number => extreme(random).to_string().into(),
        (1, _) if is_number => (extreme(random).wrapping_neg() as i128).to_string().into(),
        (2, _) if is_number => random.u8(..20).to_string().into(),
        (..2, Some(known)) => known.as_bytes().to_vec(),
        _ => part[other].to_vec(),
    };
    part.splice(old, new);
}

/// Words that the seeds may lack.
fn vocabulary(target: Target) -> &'static [&'static str] {
    static IR: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let others = "void bool ptr ptr32 ptr1 ptr128 f16 bf16 f32 f64 f80 f128 opaque i1 u1 i7t i32w u32u i128 u128 \
                      nan inf undef null true false select fma fence goto unreachable default none reads writes";
        let unary = UnaryOp::ALL.iter().map(|op| op.word());
        let binary = BinaryOp::ALL.iter().map(|op| op.word()).chain(Cmp::ALL.iter().map(|cmp| cmp.word()));
        unary.chain(binary).chain(others.split(' ')).collect()
    });
    static TARGETS: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let features = [Architecture::X86_64, Architecture::AArch64].into_iter().flat_map(Feature::all);
        let others =
            "default none arch=haswell x86-64-v4 intel amdfam15h generic pentium_4 no-avx ;priority=2";
        features.map(Feature::name).chain(others.split(' ')).collect()
    });
    match target {
        Target::Ir => &IR,
        Target::Targets => &TARGETS,
        _ => &["nan", "inf", "1e308", "-0", "default", "#APP", ".loc", ".LC0", ".cfi_startproc"],
    }
}
