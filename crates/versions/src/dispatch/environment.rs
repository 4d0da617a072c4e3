//! What the routine that reads the environment needs: its names, its messages, and each target's table.
//!
//! A version may run when the names in `PRIMROSE_MAX_TARGET`, together, cover all its features. The routine carries the
//! hash of every valid name. Each target carries, in that order, the features of its own that each name covers.

use std::collections::BTreeMap;

use super::text::{DOES_NOT_RUN, RUNS, Shared, code_of};
use crate::target::{Architecture, FeatureSet, Target, vocabulary};

const CEILING: &str = "PRIMROSE_MAX_TARGET";
const SHOW: &str = "PRIMROSE_SHOW_TARGET";
/// Valid names that cover nothing.
const LOWEST: [&str; 3] = ["default", "generic", "none"];

/// A name ends each of them. They are stored in this order.
const MESSAGES: [(&str, &str); 4] = [
    ("unknown", "primrose: PRIMROSE_MAX_TARGET has an unknown name: "),
    ("running", "primrose: running the versions for "),
    ("lacking", "primrose: running default or lower versions, since this CPU lacks "),
    ("excluded", "primrose: running default or lower versions, since PRIMROSE_MAX_TARGET excludes "),
];

/// The bits in which the routine notes what it finds, from the lowest.
const FLAGS: [&str; 6] = ["CPU_LACKS", "HAS_CEILING", "SHOWS", "HAS_UNKNOWN", "SAW_CEILING", "IN_OPTIONS"];

/// The routine computes the same hash. No name hashes to 0, as an empty word does.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// A mask for each valid name, by the name's hash.
fn masks(architecture: Architecture, mask: impl Fn(FeatureSet) -> u64) -> BTreeMap<u32, u64> {
    let mut masks = BTreeMap::from(LOWEST.map(|name| (hash(name), 0)));
    for (name, features) in vocabulary(architecture) {
        *masks.entry(hash(name)).or_default() |= mask(features);
    }
    masks
}

/// The code in an assembly file, with a value for each of its `{NAME}`s.
pub fn code(architecture: Architecture, file: &str) -> String {
    let values = [
        ("RUNS", RUNS.into()),
        ("DOES_NOT_RUN", DOES_NOT_RUN.into()),
        ("NAMES", masks(architecture, |_| 0).len() as i64),
        ("CEILING_HASH", hash(CEILING).into()),
        ("SHOW_HASH", hash(SHOW).into()),
    ];
    let flags = FLAGS.into_iter().zip(0..).map(|(name, bit)| (name, 1 << bit));
    let lengths = MESSAGES.map(|(name, text)| (name, text.len() as i64));
    let all = values.into_iter().chain(flags).chain(lengths);
    all.fold(code_of(file), |code, (name, value)| code.replace(&format!("{{{name}}}"), &value.to_string()))
}

/// The routine that all detectors call. `.LSELF_warned` is set once it has reported an unknown name.
pub fn routine(architecture: Architecture, code: &str, more_constants: &str) -> Shared {
    let hashes = masks(architecture, |_| 0).into_keys().map(|hash| format!("\t.4byte {hash:#x}\n"));
    let messages = MESSAGES.map(|(name, text)| format!(".LSELF_{name}:\n\t.ascii \"{text}\"\n"));
    let path = ".LSELF_environ:\n\t.asciz \"/proc/self/environ\"\n";
    let constants: String = hashes.chain(messages).chain([path, more_constants].map(str::to_owned)).collect();
    let flag =
        "\t.pushsection .data.SELF,\"awG\",%progbits,SELF,comdat\n.LSELF_warned:\n\t.byte 0\n\t.popsection\n";
    Shared::routine("choose", code, &constants, flag)
}

/// The offset and the length of the target's name, in 16 bits each. Then for each valid name a byte, which picks one of
/// the unaligned 64-bit masks after them. The masks of a list of names add up to all ones exactly when they cover `target`.
pub fn table(target: &Target) -> String {
    let baseline = FeatureSet::baseline(target.architecture());
    let needed: Vec<_> = (target.features() - baseline).leaders().iter().collect();
    // A target has hardly 50 leaders unless it is a long list, and then the last bit stands for the rest.
    let group = |bit: usize| -> FeatureSet {
        needed.iter().copied().skip(bit).take(if bit == 63 { usize::MAX } else { 1 }).collect()
    };
    let groups: Vec<_> = (0..64).map(group).collect();
    let masks = masks(target.architecture(), |features| {
        (0..).zip(&groups).filter(|(_, group)| group.is_subset(features)).map(|(bit, _)| 1 << bit).sum()
    });
    let mut distinct: Vec<_> = masks.values().copied().collect();
    distinct.sort_unstable();
    distinct.dedup();
    let picks: Vec<_> =
        masks.values().map(|mask| distinct.partition_point(|other| other < mask).to_string()).collect();
    let (offset, name) =
        (4 + picks.len() + 8 * distinct.len(), target.canonical().replace("arch=", "").replace(',', "+"));
    let distinct: String = distinct.iter().map(|mask| format!("\t.8byte {mask:#x}\n")).collect();
    let (length, picks) = (name.len() + 1, picks.join(","));
    format!("\t.2byte {offset}, {length}\n\t.byte {picks}\n{distinct}\t.ascii \"{name}\\n\"\n")
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;

    #[test]
    fn names_hash_apart_and_a_byte_can_pick_any_mask() {
        for architecture in [Architecture::X86_64, Architecture::AArch64] {
            let (mut seen, mut meanings) = (BTreeMap::from([(0, "")]), BTreeMap::<_, Vec<_>>::new());
            for (name, features) in vocabulary(architecture) {
                meanings.entry(name).or_default().push(features);
            }
            for &name in meanings.keys().chain(&LOWEST) {
                assert_eq!(*seen.entry(hash(name)).or_insert(name), name);
            }
            assert!(meanings.into_values().collect::<FxHashSet<_>>().len() < 256);
        }
    }
}
