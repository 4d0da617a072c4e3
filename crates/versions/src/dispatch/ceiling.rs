//! `PRIMROSE_MAX_TARGET`, as a table that a few instructions can search.
//!
//! A version may run when the names in the variable, together, cover all its features. So each target carries
//! a table from the hash of each name to the features of its own that the name covers. A name that covers
//! nothing, such as `default` or a misspelling, needs no entry.

use std::collections::BTreeMap;

use crate::target::{FeatureSet, Target, vocabulary};

/// The constants of the routine that reads the variable.
pub const STRINGS: &str = ".LSELF_variable:\n\t.asciz \"PRIMROSE_MAX_TARGET=\"\n\
                           .LSELF_environ:\n\t.asciz \"/proc/self/environ\"\n";

/// The detectors compute the same hash. No name hashes to 0, which ends the table.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Entries of a 32-bit hash and a 64-bit mask, unaligned. The masks of a list of names add up to all ones
/// exactly when they cover `target`.
pub fn table(target: &Target) -> String {
    let baseline = FeatureSet::baseline(target.architecture());
    let needed: Vec<_> = (target.features() - baseline).leaders().iter().collect();
    // A target has hardly 50 leaders unless it is a long list, and then the last bit stands for the rest.
    let group = |bit: usize| -> FeatureSet {
        needed.iter().copied().skip(bit).take(if bit == 63 { usize::MAX } else { 1 }).collect()
    };
    let groups: Vec<_> = (0..64).map(group).collect();
    let mut masks = BTreeMap::new();
    for (name, features) in vocabulary(target.architecture()) {
        if needed.is_empty() || needed.iter().any(|&feature| features.contains(feature)) {
            let covered = groups.iter().enumerate().filter(|(_, group)| group.is_subset(features));
            *masks.entry(hash(name)).or_insert(0) |= covered.map(|(bit, _)| 1 << bit).sum::<u64>();
        }
    }
    let entries = masks.iter().map(|(hash, mask)| format!("\t.4byte {hash:#x}\n\t.8byte {mask:#x}\n"));
    entries.chain(["\t.4byte 0\n".to_owned()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Architecture;

    #[test]
    fn names_hash_apart() {
        for architecture in [Architecture::X86_64, Architecture::AArch64] {
            let mut seen = BTreeMap::from([(0, ""), (hash("default"), "default")]);
            for (name, _) in vocabulary(architecture) {
                assert_eq!(*seen.entry(hash(name)).or_insert(name), name);
            }
        }
    }
}
