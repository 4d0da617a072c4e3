//! The numbers of the cost model. Each architecture has one table of them.

use primrose_base::Architecture;

use crate::{aarch64, x86};

/// Instructions that cost about the same. A plain load or store is a [`Class::Move`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Move,
    Integer,
    /// By a count in a register, where that is slower than by a constant.
    Shift,
    /// Finds a set bit, where that is slower than other logic.
    BitScan,
    Multiply,
    Divide,
    Jump,
    /// A call with its callee, or an instruction that is as slow: an atomic one, or one that copies a string.
    Call,
    /// Integer arithmetic and logic in vector registers.
    Vector,
    VectorMultiply,
    Float,
    FloatDivide,
    /// Moves lanes within 128 bits.
    Shuffle,
    /// Moves or combines lanes across a whole vector.
    Permute,
    /// Between a vector and a general register, or one lane of a gather.
    Transfer,
}

/// A part of the core that works beside the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Integer,
    Vector,
    Divider,
    /// Nothing else is done meanwhile.
    Whole,
}

impl Class {
    pub const COUNT: usize = Self::ALL.len();
    pub const ALL: [Self; 15] = {
        use Class::*;
        [
            Move,
            Integer,
            Shift,
            BitScan,
            Multiply,
            Divide,
            Jump,
            Call,
            Vector,
            VectorMultiply,
            Float,
            FloatDivide,
            Shuffle,
            Permute,
            Transfer,
        ]
    };

    pub fn unit(self) -> Unit {
        use Class::*;
        match self {
            Move | Integer | Shift | Multiply | Jump => Unit::Integer,
            Vector | VectorMultiply | Float | Shuffle | Permute | Transfer => Unit::Vector,
            Divide | FloatDivide => Unit::Divider,
            BitScan | Call => Unit::Whole,
        }
    }
}

/// In cycles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// How long it keeps its unit busy.
    pub busy: f64,
    /// How long its result takes.
    pub latency: f64,
}

/// A typical core, and typical input. Times are in cycles.
#[derive(Clone, Debug, PartialEq)]
pub struct Costs {
    /// In the order of [`Class::ALL`].
    pub classes: [(Class, Cost); Class::COUNT],
    pub load: Cost,
    /// Its latency lasts until a load can have the value.
    pub store: Cost,
    /// Decoding and issuing any instruction.
    pub issue: f64,
    /// Moving a byte of an array to or from the caches.
    pub byte: f64,
    /// The mean cost of mispredictions, for a branch on the data that a loop reads.
    pub data_branch: f64,
    /// How much of a chain of dependent instructions runs beside the code that follows it.
    pub window: f64,
    /// The dispatch stub, in each call.
    pub stub: f64,
    /// The vector units' width. A wider operation is done in parts.
    pub vector_bytes: f64,

    /// The bytes that a loop walks through, where the code does not say.
    pub bytes_walked: f64,
    /// The iterations of a loop around such loops, or of one that walks through no array.
    pub trips: f64,
    /// The odds of a branch's side that leads to a loop, against one that does not.
    pub loop_odds: f64,
    /// The odds of a side that leads to a vector loop, against one that leads to a scalar loop.
    pub vector_odds: f64,
    /// How far to trust these guesses at which loops are hot: from 0, for all alike, to 1.
    pub trust: f64,

    /// The share of its fallback's time that a clone of 1 KB must save.
    pub price: f64,
    /// The same for a clone with loop passes that its fallback lacks. It is lower, since the clone is then the only
    /// version that spends bytes on speed.
    pub raised_price: f64,
}

impl Costs {
    pub fn of(architecture: Architecture) -> &'static Self {
        match architecture {
            Architecture::X86_64 => &x86::COSTS,
            Architecture::AArch64 => &aarch64::COSTS,
        }
    }

    pub fn class(&self, class: Class) -> Cost {
        self.classes[class as usize].1
    }
}

#[test]
fn tables_list_the_classes_in_order() {
    for costs in [&x86::COSTS, &aarch64::COSTS] {
        assert!(costs.classes.iter().zip(0..).all(|(&(class, _), index)| class as usize == index));
        assert_eq!(costs.classes.map(|(class, _)| class), Class::ALL);
    }
}
