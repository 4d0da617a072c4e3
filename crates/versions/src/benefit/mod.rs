//! Whether a clone is worth its bytes, judged from machine code alone, so that a build and an audit agree.
//!
//! Each version's time for one call is estimated as its instructions' costs times their frequencies. The clone must
//! win by more than the dispatch stub costs, and by a share that grows with its size. The bar is low, because a slow
//! program is a worse mistake than a large one.

mod frequency;

use primrose_machine::{Facts, Flow, Function, Graph};

/// A compare and a jump, in the units of instruction costs.
const STUB: f64 = 2.5;
/// What a callee is taken to cost. It is the same for every version, so a clone earns nothing by calling another.
const CALLEE: f64 = 20.0;
/// The least share of the time that a clone must save.
const LEAST_GAIN: f64 = 0.04;
/// The further share that it must save for each kilobyte of its code.
const GAIN_PER_KILOBYTE: f64 = 0.01;
/// A clone that saves this share is kept whatever its size.
const DECISIVE_GAIN: f64 = 0.15;

pub struct Worth {
    pub pays: bool,
    pub reason: String,
}

/// Weighs a clone against the version named `fallback_name`, which would run in its place.
pub fn weigh(clone: &Function, fallback: &Function, fallback_name: &str) -> Worth {
    let (own_time, other_time) = (time(clone), time(fallback));
    let gain = (other_time - own_time - STUB) / other_time;
    let needed = (LEAST_GAIN + GAIN_PER_KILOBYTE * clone.bytes() as f64 / 1024.0).min(DECISIVE_GAIN);
    let pays = gain >= needed;
    let reason = match () {
        () if pays => {
            let means = means(&clone.facts(), &fallback.facts());
            format!("an estimated {:.2}x as fast as {fallback_name}{means}", 1.0 / (1.0 - gain))
        }
        () if gain >= 0.01 => {
            format!("an estimated {:.0}% faster than {fallback_name}, too little for its size", 100.0 * gain)
        }
        () if other_time > own_time * 1.01 => "gains less than its dispatch costs".to_owned(),
        () => format!("different code, but no faster than {fallback_name}"),
    };
    Worth { pays, reason }
}

/// The estimated cost of one call.
pub fn time(function: &Function) -> f64 {
    let graph = Graph::new(function);
    let frequencies = frequency::estimate(&graph);
    let cost = |block| -> f64 {
        let instructions = graph.instructions(block).iter();
        instructions
            .map(|found| f64::from(found.work.cost) + if found.flow == Flow::Call { CALLEE } else { 0.0 })
            .sum()
    };
    graph.blocks().map(|block| frequencies[block] * cost(block)).sum::<f64>().max(1.0)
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
