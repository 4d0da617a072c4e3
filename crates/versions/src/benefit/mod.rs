//! Whether a clone is worth its bytes, judged from machine code alone, so that a build and an audit agree.
//!
//! A version's time for one call is estimated as its instructions' costs times their frequencies. Nobody knows which
//! part of a function is hot, and a slow program is a worse mistake than a large one, so any of four signs keeps a
//! clone. Each must be stronger for a larger clone.
//!
//! 1. It takes less time than the version it would replace, stub included.
//! 2. Enough of its time is work that the other must do in narrower vectors or more instructions. This does not
//!    depend on weighing two differently shaped graphs alike, which is where the first sign errs.
//! 3. New scalar instructions save much of one loop, however cold that loop looks.
//! 4. It has enough loops in wider vectors for its size, so one of them is likely to be the hot one.

mod frequency;

use primrose_machine::{Block, Facts, Flow, Function, Graph};

use self::frequency::{Frequencies, Guess};

/// A compare and a jump, in the units of instruction costs.
const STUB: f64 = 2.5;
/// What a callee is taken to cost. It is the same for every version, so a clone earns nothing by calling another.
const CALLEE: f64 = 20.0;
/// A function's deepest loops may be where its time goes, or its shallow ones may.
const OTHER_TRIPS: [f64; 2] = [8.0, 2.0];
/// An innermost loop is taken to walk through this many of the clone's widest vectors, or of 32 bytes.
const VECTORS_WALKED: f64 = 16.0;

const TIME_SAVED: Bar = Bar { least: 0.03, per_kilobyte: 0.005, most: 0.15 };
const NEW_WORK: Bar = Bar { least: 0.08, per_kilobyte: 0.01, most: 0.25 };
const SAVED_IN_A_LOOP: Bar = Bar { least: 0.2, per_kilobyte: 0.06, most: f64::INFINITY };
/// The bytes that each loop in wider vectors pays for.
const BYTES_FOR_A_WIDER_LOOP: u64 = 900;
/// A loop is one in wider vectors when they take this share of it.
const WIDER_LOOP: f64 = 0.4;
/// Up to this size two graphs are alike enough for a difference in their times to need no explanation.
const SIMPLE_BYTES: u64 = 2500;
/// With this share in wide vectors, one loop is the whole function, and the estimate of time can be trusted alone.
const ONE_KERNEL: f64 = 0.6;

/// A clone that is this many times the other version's size, or that of a tiny one, must save this share of the time.
const MOST_FREE_GROWTH: u64 = 3;
const TINY_BYTES: u64 = 500;
const TIME_SAVED_IF_BLOATED: f64 = 0.25;

/// The share that a sign must reach.
struct Bar {
    least: f64,
    per_kilobyte: f64,
    most: f64,
}

impl Bar {
    fn for_size(&self, bytes: u64) -> f64 {
        (self.least + self.per_kilobyte * bytes as f64 / 1024.0).min(self.most)
    }
}

/// How a clone compares with the version that would run in its place. `means` is empty, or says what only the clone uses.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Benefit {
    #[error("an estimated {speed_up:.2}x as fast as {other}{means}")]
    Faster { speed_up: f64, other: String, means: String },
    #[error("does an estimated {:.0}% of its work better than {other}{means}", 100.0 * share)]
    BetterWork { share: f64, other: String, means: String },
    #[error("has a loop an estimated {speed_up:.2}x as fast as in {other}{means}")]
    FasterLoop { speed_up: f64, other: String, means: String },
    #[error("has {} in wider vectors than {other}{means}", loops(*count))]
    WiderLoops { count: u64, other: String, means: String },
    #[error("an estimated {:.0}% faster than {other}, too little for its size", 100.0 * gain)]
    TooSmall { gain: f64, other: String },
    #[error("different code, but with its stub no faster than {other}")]
    None { other: String },
}

impl Benefit {
    pub fn pays(&self) -> bool {
        !matches!(self, Self::TooSmall { .. } | Self::None { .. })
    }
}

fn loops(count: u64) -> String {
    if count == 1 { "a loop".to_owned() } else { format!("{count} loops") }
}

/// Weighs a clone against the version named `other`, which would run in its place.
pub fn weigh(clone: &Function, fallback: &Function, other: String) -> Benefit {
    let (own_facts, other_facts, bytes) = (clone.facts(), fallback.facts(), clone.bytes());
    let (own_blocks, other_blocks) =
        (Frequencies::new(Graph::new(clone)), Frequencies::new(Graph::new(fallback)));
    let (mut gain, mut new_work, mut loop_saving) = (f64::MIN, 0.0_f64, 0.0_f64);
    let mut wider_loops = 0;
    let widest = own_facts.vector_widths.last().copied().unwrap_or(0).max(32);
    for other_trips in OTHER_TRIPS {
        let guess = Guess { bytes_walked: VECTORS_WALKED * f64::from(widest), other_trips };
        let own = Estimate::new(&own_blocks, guess, &other_facts);
        let other = Estimate::new(&other_blocks, guess, &other_facts).whole;
        let other_time = other.time.max(1.0);
        let saved = (other_time - own.whole.time - STUB) / other_time;
        // With little new work to explain it, a saving in a large function is an error of the guess.
        let vectorised = (own.whole.share(own.whole.vector) - other.share(other.vector))
            .max(own.whole.share(own.whole.wider));
        let is_explained = own.loops.is_empty()
            || bytes <= SIMPLE_BYTES
            || vectorised + own.whole.share(own.whole.saves) >= 2.0 * TIME_SAVED.for_size(bytes);
        gain = gain.max(if is_explained { saved } else { saved.min(0.0) });
        if !own.loops.is_empty() && own.whole.share(own.whole.wider) < ONE_KERNEL {
            wider_loops = own.loops.iter().filter(|body| body.share(body.wider) >= WIDER_LOOP).count() as u64;
            new_work = new_work.max(own.whole.share(own.whole.wider + own.whole.saves));
        }
        loop_saving = own.loops.iter().map(|body| body.share(body.saves)).fold(loop_saving, f64::max);
    }
    let means = means(&own_facts, &other_facts);
    let is_bloated = bytes > MOST_FREE_GROWTH * fallback.bytes().max(TINY_BYTES);
    if !is_bloated || gain >= TIME_SAVED_IF_BLOATED {
        if gain >= TIME_SAVED.for_size(bytes) {
            return Benefit::Faster { speed_up: 1.0 / (1.0 - gain), other, means };
        } else if new_work >= NEW_WORK.for_size(bytes) {
            return Benefit::BetterWork { share: new_work, other, means };
        } else if loop_saving >= SAVED_IN_A_LOOP.for_size(bytes) {
            return Benefit::FasterLoop { speed_up: 1.0 + loop_saving, other, means };
        } else if wider_loops > 0 && wider_loops * BYTES_FOR_A_WIDER_LOOP >= bytes {
            return Benefit::WiderLoops { count: wider_loops, other, means };
        }
    }
    if gain >= 0.01 { Benefit::TooSmall { gain, other } } else { Benefit::None { other } }
}

/// Where the time of one call goes.
struct Estimate {
    whole: Tally,
    /// Each loop's own blocks, without those of its inner loops.
    loops: Vec<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    time: f64,
    /// The part of `time` in vector instructions.
    vector: f64,
    /// The part of `time` in vectors wider than any that the other version has.
    wider: f64,
    /// What the other version spends on top, for want of scalar instructions.
    saves: f64,
}

impl Estimate {
    fn new(frequencies: &Frequencies, guess: Guess, other: &Facts) -> Self {
        let (graph, mut whole) = (&frequencies.graph, Tally::default());
        let mut loops = vec![Tally::default(); graph.loops.iter().len()];
        for (block, frequency) in frequencies.given(guess) {
            whole.add(graph, block, frequency, other);
            if let Some(own) = graph.loops.innermost(block) {
                loops[own.as_u32() as usize].add(graph, block, frequency, other);
            }
        }
        Self { whole, loops }
    }
}

impl Tally {
    fn add(&mut self, graph: &Graph, block: Block, frequency: f64, other: &Facts) {
        let widest_other = other.vector_widths.last().copied().unwrap_or(0).max(16);
        for instruction in graph.instructions(block) {
            let work = instruction.work;
            let time = frequency * f64::from(work.cost);
            self.time += time + if instruction.flow == Flow::Call { frequency * CALLEE } else { 0.0 };
            self.vector += if work.vector_bytes > 0 { time } else { 0.0 };
            self.wider += if work.vector_bytes > widest_other { time } else { 0.0 };
            if work.feature.is_some_and(|feature| !other.features.contains(feature)) {
                self.saves += frequency * f64::from(work.saves);
            }
        }
    }

    fn share(&self, part: f64) -> f64 {
        part / self.time.max(f64::MIN_POSITIVE)
    }
}

/// What the clone uses and the other does not.
fn means(clone: &Facts, other: &Facts) -> String {
    let widest = clone.vector_widths.last().filter(|&widest| Some(widest) > other.vector_widths.last());
    let scalable = clone.features.contains("sve");
    let vectors = widest.filter(|_| !scalable).map(|&bytes| format!("{}-bit vectors", 8 * u32::from(bytes)));
    let features = clone.features.difference(&other.features).map(|feature| (*feature).to_owned());
    let means: Vec<_> = vectors.into_iter().chain(features).collect();
    if means.is_empty() { String::new() } else { format!(", with {}", means.join(", ")) }
}
