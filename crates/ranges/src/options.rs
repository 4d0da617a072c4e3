//! How hard the engine tries, and what it may rely on.

use serde::{Deserialize, Serialize};

use crate::Assumptions;

/// How much a question may cost. The API is the same at every strength.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Strength {
    /// Every answer is "unknown", and no work is done.
    Off,
    /// One range for each value, wherever it is asked for. Only [`Oracles::TABLES`] is consulted.
    Cheap,
    /// Ranges depend on the place, and every oracle that is on is consulted.
    #[default]
    Full,
}

bitflags::bitflags! {
    /// Sources of facts. Any set of them works; one that is off answers "unknown".
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Oracles: u16 {
        /// What a branch or a switch edge implies.
        const EDGES = 1;
        /// What a statement implies of its operands, collected as statements are folded. What has been
        /// collected depends on what has been asked.
        const INFERRED = 1 << 1;
        /// The same facts, found by searching the uses of a value. It costs more, and misses none.
        const INFERRED_SEARCH = 1 << 2;
        /// Equality and order between values.
        const RELATIONS = 1 << 3;
        /// The start and direction of the values that a loop carries, and trip counts.
        const PHI_GROUPS = 1 << 4;
        /// Which earlier load or store a load repeats.
        const MEMORY = 1 << 5;
        /// What a callee in the module returns and writes.
        const CALLS = 1 << 6;
        /// The contents of constant tables.
        const TABLES = 1 << 7;
    }
}

/// The settings of a [`Unit`](crate::Unit). The default is the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// How much a question may cost.
    pub strength: Strength,
    /// The oracles that are on.
    pub oracles: Oracles,
    /// The undefined behaviour that answers may assume away. Each answer says which of it was needed.
    pub assume: Assumptions,
    /// How many facts one [`Query`](crate::Query) may work out. Past that, a new fact is "unknown".
    pub budget: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            strength: Strength::Full,
            oracles: Oracles::all(),
            assume: Assumptions::all(),
            budget: 4_000_000,
        }
    }
}

impl Options {
    /// The oracles that are on at this strength.
    pub(crate) fn active(&self) -> Oracles {
        match self.strength {
            Strength::Off => Oracles::empty(),
            Strength::Cheap => self.oracles & Oracles::TABLES,
            Strength::Full => self.oracles,
        }
    }
}
