//! Which prime paths no run can take, and why.
//!
//! A [`Proof`] is a short run of blocks that is contradictory wherever it occurs, so it rules out every path
//! that contains it. A [`Prover`] looks for such runs and explains them. [`Proofs`] then counts the paths that
//! they rule out on the DAG of all paths, so a function with 10^23 of them gains as much as a small one.

mod checker;
mod explain;
mod guide;
mod matcher;
mod phrases;
mod precise;
mod prover;
mod sample;
mod search;

use num_bigint::BigUint;
use primrose_ranges::Assumptions;
use serde::{Deserialize, Serialize};

pub use guide::{Conditions, Guide};
pub use matcher::Proofs;
pub(crate) use matcher::State;
pub use prover::{Prover, Quoter, SegmentMap};
pub use search::Effort;

use crate::Vertex;

/// No run goes through these blocks one after another, as far as the start of the last.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Proof {
    pub vertices: Vec<Vertex>,
    /// The undefined behaviour that could take a run through them after all.
    pub assumes: Assumptions,
}

impl Proof {
    pub fn is_outright(&self) -> bool {
        self.assumes.is_empty()
    }
}

/// How many paths are ruled out. No path is in both counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Infeasible {
    pub outright: BigUint,
    /// Those that only undefined behaviour or a data race could take.
    pub if_defined: BigUint,
}
