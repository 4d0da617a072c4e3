//! Fits a table of costs to measured speed-ups, by coordinate descent on the logarithms of both.
//!
//! Each entry starts in the middle of the range that real cores allow, and is drawn back to it. So a fit owes nothing
//! to the values in use, and an entry that the measurements say little about stays plausible.

use primrose_base::Architecture;
use primrose_machine::{Class, Costs};

use super::subjects::Library;

/// What it costs to put an entry at an end of its range, against the mean error.
const STIFFNESS: f64 = 0.002;
/// Errors under this count as squares. Greater ones count in proportion, so that a few cannot rule the fit.
const SMALL_ERROR: f64 = 0.05;
/// As shares of the way from the middle of a range to its end.
const STEPS: [f64; 5] = [0.5, 0.5, 0.25, 0.25, 0.125];

pub struct Entry {
    pub name: &'static str,
    pub least: f64,
    pub most: f64,
    place: fn(&mut Costs) -> &mut f64,
}

macro_rules! entries {
    ($($class:ident: $low:literal..$high:literal),*; $($($field:ident).+: $least:literal..$most:literal),*) => {
        &[
            $(Entry {
                name: stringify!($class),
                least: $low,
                most: $high,
                place: |costs| &mut costs.classes[Class::$class as usize].1.busy,
            },)*
            $(Entry { name: stringify!($($field).+), least: $least, most: $most, place: |costs| &mut costs.$($field).+ },)*
        ]
    };
}

pub const ENTRIES: &[Entry] = entries! {
    Integer: 0.2..0.4, Shift: 0.4..1.5, BitScan: 1.5..6.0, Multiply: 0.6..1.2, Divide: 4.0..16.0, Jump: 0.3..1.0,
    Call: 5.0..30.0, Vector: 0.2..0.5, VectorMultiply: 0.4..1.0, Float: 0.25..0.6, FloatDivide: 3.0..8.0,
    Shuffle: 0.3..1.0, Permute: 0.5..2.0, Transfer: 0.5..2.0;
    load.busy: 0.3..0.6, store.busy: 0.5..1.2, issue: 0.16..0.33, byte: 0.01..0.12, data_branch: 0.3..5.0,
    window: 10.0..120.0, stub: 0.5..2.0, bytes_walked: 128.0..2048.0, trips: 3.0..24.0, loop_odds: 2.0..16.0,
    vector_odds: 8.0..64.0, trust: 0.1..1.0
};

impl Entry {
    pub fn get(&self, costs: &Costs) -> f64 {
        *(self.place)(&mut costs.clone())
    }
}

/// The table whose entries lie at these positions in their ranges, from -1 to 1.
fn table(positions: &[f64]) -> Costs {
    let mut costs = Costs::of(Architecture::X86_64).clone();
    for (entry, position) in ENTRIES.iter().zip(positions) {
        *(entry.place)(&mut costs) = entry.least * (entry.most / entry.least).powf((position + 1.0) / 2.0);
    }
    costs
}

pub fn fit(libraries: &[&Library]) -> Costs {
    let measured: Vec<_> = libraries.iter().flat_map(|library| library.measured()).collect();
    let weight: f64 = measured.iter().map(|(_, _, share)| share.sqrt()).sum();
    let loss = |positions: &[f64]| {
        let costs = table(positions);
        let errors = measured.iter().map(|(subject, speed_up, share)| {
            share.sqrt() * (subject.predicted(&costs) / speed_up).ln().hypot(SMALL_ERROR)
        });
        errors.sum::<f64>() / weight.max(f64::MIN_POSITIVE)
            + STIFFNESS * positions.iter().map(|position| position * position).sum::<f64>()
    };
    let mut positions = vec![0.0; ENTRIES.len()];
    let mut least = loss(&positions);
    for step in STEPS {
        for index in 0..positions.len() {
            for step in [step, -step] {
                let mut moved = positions.clone();
                moved[index] = (moved[index] + step).clamp(-1.0, 1.0);
                let found = loss(&moved);
                if found < least {
                    (positions, least) = (moved, found);
                    break;
                }
            }
        }
    }
    table(&positions)
}
