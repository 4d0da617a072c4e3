//! Which method a function gets: the one whose actions cost less, weighted by the loops around them.

use primrose_ir::graph::{Dominators, Loops};
use serde::{Deserialize, Serialize};

use super::{Action, Place, Plan, Reductions, Steps, plan_automaton, plan_bitsets};
use crate::mcdc::{ambiguous_walks, has_looping_evaluation};
use crate::{Budget, Exit, Family, Model, Segment};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    #[default]
    Cheapest,
    /// For each function with at most [`BITSET_LIMIT`] paths, not too many blocks, and only normal exits.
    Bitsets,
    Automaton,
}

/// The most paths that bitsets track when they are asked for. Their code grows with paths times edges.
pub const BITSET_LIMIT: usize = 16_384;

/// The most paths times segments, which is a few seconds of the compiler's time.
const LARGEST_BITSETS: usize = 1 << 24;

/// The most paths at which bitsets are worth planning, to compare their cost.
const WORTH_PLANNING: usize = 128;

/// How many times a loop is taken to run.
const TRIPS: f64 = 8.0;

pub fn choose(model: &Model, steps: &Steps, method: Method, optimised: bool) -> Plan {
    let automaton = plan_automaton(&model.flow, steps);
    let method =
        if method == Method::Cheapest && has_looping_evaluation(model) { Method::Bitsets } else { method };
    let limit = match method {
        Method::Automaton => return automaton,
        Method::Bitsets => BITSET_LIMIT,
        Method::Cheapest => WORTH_PLANNING,
    };
    let Some(walks) = walks(model, limit.min(LARGEST_BITSETS / model.flow.segment_count())) else {
        return automaton;
    };
    let bitsets = plan_bitsets(&model.flow, steps, &walks, Reductions::ALL);
    if method == Method::Bitsets {
        return bitsets;
    }
    let graph = model.flow.graph();
    let loops = Loops::new(&graph, &Dominators::new(&graph));
    let depth = |segment: Segment| loops.depth(segment) as i32;
    let frequency = |place| match place {
        Place::Entry(segment) => TRIPS.powi(depth(segment)),
        Place::Exit(segment, index) => {
            let exits = model.flow.exits(segment);
            TRIPS.powi(depth(segment).min(depth(exits[index].to))) / exits.len() as f64
        }
    };
    let total = |plan: &Plan| -> f64 {
        plan.actions.iter().map(|&(place, action)| frequency(place) * cost(action, optimised)).sum()
    };
    if total(&bitsets) <= total(&automaton) { bitsets } else { automaton }
}

/// The segments of every path, if there are at most `limit` and each has one sequence of segments. Then come the
/// evaluations that MC/DC needs.
fn walks(model: &Model, limit: usize) -> Option<Vec<Vec<Segment>>> {
    if !model.flow.segments().flat_map(|segment| model.flow.exits(segment)).all(Exit::is_normal) {
        return None;
    }
    // Counting takes at most a state for each block of each path, so this rules out a big function early.
    let budget = Budget(Budget::DEFAULT.0.min(2_000 * limit as u64));
    let blocks = &model.blocks[Family::Ordinary];
    let paths = blocks.paths(budget);
    if !paths.is_exact() || *paths.total() > limit.into() {
        return None;
    }
    Some(paths.iter().map(|path| blocks.walk(&path)).chain(ambiguous_walks(model)?).collect())
}

/// In units of a mark. Each transition waits for the load before it, which slow code hides and fast code shows.
fn cost(action: Action, optimised: bool) -> f64 {
    match action {
        Action::Begin(_) => 2.0,
        Action::Advance(_) if optimised => 3.0,
        Action::Advance(_) | Action::Mark(_) | Action::Record(..) => 1.0,
        Action::Shift(_) | Action::Assign(..) | Action::And(..) | Action::Or(..) => 0.5,
    }
}
