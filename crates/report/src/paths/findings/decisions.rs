//! Each decision of the source, and what masking MC/DC says of its conditions.

use primrose_coverage::record::Line;
use primrose_paths::Segment;
use primrose_paths::feasibility::Proof;
use primrose_paths::mcdc::{Diagram, Vector};

/// A Boolean expression of the source, such as `a && (b || !c)`.
pub struct Decision {
    /// In the order of their evaluation. There is at least one.
    pub conditions: Vec<Condition>,
    diagram: Diagram,
}

pub struct Condition {
    /// The segment that ends with its test.
    pub segment: Segment,
    /// In the sources of the function's first instance.
    pub line: Line,
    /// Where its text begins, in bytes from 1, or 0.
    pub column: u32,
    /// As the source has it, on one line. Empty if the source cannot be read.
    pub text: String,
    /// For false, and for true.
    pub outcomes: [Outcome; 2],
    /// Whether its text being true works towards a false decision.
    is_negated: bool,
}

/// Whether a condition with one value has been shown to decide the result by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Covered,
    /// [`Decision::vector`] tells how to cover it.
    Missing,
    /// Every evaluation that would show it holds one of these proofs, which are of the ordinary family.
    Infeasible(Vec<Proof>),
    /// It is missing, and a justification says that it needs no test.
    Justified,
    /// A marker in the source takes it out of every count.
    Excluded,
}

impl Condition {
    /// Each value with its outcome, true first.
    pub fn each_outcome(&self) -> impl Iterator<Item = (bool, &Outcome)> {
        [true, false].into_iter().map(|value| (value, &self.outcomes[usize::from(value)]))
    }
}

impl Decision {
    pub fn line(&self) -> Line {
        self.conditions[0].line
    }

    /// The values that would cover a missing outcome. The conditions that it leaves out are not evaluated.
    pub fn vector(&self, condition: usize, value: bool) -> Vector {
        let as_written = |(index, value): (usize, bool)| (index, value != self.conditions[index].is_negated);
        let (condition, value) = as_written((condition, value));
        self.diagram.vector(condition, value).into_iter().map(as_written).collect()
    }
}
