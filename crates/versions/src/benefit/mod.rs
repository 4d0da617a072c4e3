//! Whether a clone is worth its bytes, judged from machine code, so that an audit can judge too.
//!
//! One model predicts the clone's speed-up, and one rule holds that against its size. The numbers of both are in the
//! architecture's [`Costs`].

mod frequency;
mod matching;
mod time;

use primrose_machine::{Costs, Facts, Function, Graph};

pub use self::time::Shape;

/// In a reason, what comes before the vectors and the features that only the clone uses.
pub(crate) const MEANS: &str = ", with ";

/// How a clone compares with the version that would run in its place. `means` is empty, or says what only the clone uses.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Benefit {
    #[error("an estimated {speed_up:.2}x as fast as {other}{means}")]
    Faster { speed_up: f64, other: String, means: String },
    #[error("an estimated {:.0}% faster than {other}, too little for its size", 100.0 * gain)]
    TooSmall { gain: f64, other: String },
    #[error("different code, but with its stub no faster than {other}")]
    None { other: String },
}

impl Benefit {
    pub fn pays(&self) -> bool {
        matches!(self, Self::Faster { .. })
    }
}

/// Weighs a clone against the version named `other`, which would run in its place. With `is_raised`, only the clone
/// had the loop passes that cost bytes.
pub fn weigh(clone: &Function, fallback: &Function, other: String, is_raised: bool) -> Benefit {
    let costs = Costs::of(clone.architecture());
    let speed_up = speed_up(&Shape::new(Graph::new(clone)), &Shape::new(Graph::new(fallback)), costs);
    if pays(speed_up, clone.bytes(), is_raised, costs) {
        Benefit::Faster { speed_up, other, means: means(&clone.facts(), &fallback.facts()) }
    } else if speed_up >= 1.01 {
        Benefit::TooSmall { gain: speed_up - 1.0, other }
    } else {
        Benefit::None { other }
    }
}

/// How many times as fast a clone is, stub included.
pub fn speed_up(clone: &Shape, fallback: &Shape, costs: &Costs) -> f64 {
    let (own, other) = matching::cycles_for_same_work(&clone.call(costs), &fallback.call(costs), costs);
    other / (own + costs.stub)
}

/// The rule: the share of the time that a clone must save grows with the square root of its size.
pub fn pays(speed_up: f64, bytes: u64, is_raised: bool, costs: &Costs) -> bool {
    let price = if is_raised { costs.raised_price } else { costs.price };
    1.0 - 1.0 / speed_up >= price * (bytes as f64 / 1024.0).sqrt()
}

/// What the clone uses and the other does not.
fn means(clone: &Facts, other: &Facts) -> String {
    let widest = clone.vector_widths.last().filter(|&widest| Some(widest) > other.vector_widths.last());
    let scalable = clone.features.contains("sve");
    let vectors = widest.filter(|_| !scalable).map(|&bytes| format!("{}-bit vectors", 8 * u32::from(bytes)));
    let features = clone.features.difference(&other.features).map(|feature| (*feature).to_owned());
    let means: Vec<_> = vectors.into_iter().chain(features).collect();
    if means.is_empty() { String::new() } else { format!("{MEANS}{}", means.join(", ")) }
}
