//! What a stripped file keeps of a record. A clone that is left out is still found by its stub.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Function, Unit, Verdict, notes};

/// A link takes one copy of a shared function, but the note of every unit that has it. So that note may take only a
/// hundredth of the unit's code, or enough for a few names.
const CODE_FOR_A_BYTE: u64 = 100;
const LEAST_ROOM: u64 = 128;

/// The note on the functions that no other unit defines.
pub fn own_functions(unit: &Unit) -> Option<Vec<u8>> {
    note(&dispatched(unit, false))
}

/// The note on as many of the inline functions and templates as there is room for. Loops go first, since
/// they have no stub, and then the largest clones.
pub fn shared_functions(unit: &Unit) -> Option<Vec<u8>> {
    let versions = unit.functions.iter().flat_map(|function| &function.versions);
    let versions = versions.filter(|version| version.verdict != Verdict::Prune);
    let code = versions.fold(0, |sum, version| version.bytes.saturating_add(sum));
    let room = (code / CODE_FOR_A_BYTE).max(LEAST_ROOM);
    let mut functions = dispatched(unit, true);
    functions.sort_by_key(|function| (function.loop_line.is_none(), Reverse(function.kept_bytes())));
    let fits = |&count: &usize| note(&functions[..count]).is_some_and(|note| note.len() as u64 <= room);
    let counts: Vec<_> = (1..=functions.len()).collect();
    note(&functions[..counts.partition_point(fits)])
}

fn dispatched(unit: &Unit, shared: bool) -> Vec<Function> {
    let abridge = |function: &Function| {
        let mut function = Function { fingerprint: None, ..function.clone() };
        function.versions.iter_mut().for_each(|version| version.signature = None);
        function
    };
    let wanted =
        |function: &&Function| function.shared == shared && function.keeps_a_clone() && !function.lacks_stub;
    unit.functions.iter().filter(wanted).map(abridge).collect()
}

fn note(functions: &[Function]) -> Option<Vec<u8>> {
    (!functions.is_empty()).then(|| notes::write(&Unit { functions: functions.to_vec(), ..Unit::default() }))
}

/// Leaves in the abridged records only what no whole one says, as when some objects were stripped before a link.
pub fn drop_repeats(units: &mut Vec<Unit>, whole: &[Unit]) {
    let key = |function: &Function| (function.symbol.clone(), function.kept_bytes());
    let mut copies = FxHashMap::<_, usize>::default();
    for function in whole.iter().flat_map(|unit| &unit.functions).filter(|function| function.keeps_a_clone())
    {
        *copies.entry(key(function)).or_default() += 1;
    }
    for unit in units.iter_mut().filter(|unit| unit.is_abridged) {
        unit.functions.retain(|function| {
            copies.get_mut(&key(function)).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
        });
    }
    units.retain(|unit| !(unit.is_abridged && unit.functions.is_empty()));
}
