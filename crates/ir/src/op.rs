//! What a value computes. Arithmetic on vectors works lane by lane.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Base, Name, Place, Symbol, Value};

spelled! {
    /// The result has the operand's type, except where it says otherwise.
    UnaryOp {
        Copy: "copy",
        /// To any scalar type, by value. Integers, pointers and booleans are extended by the operand's
        /// signedness or truncated (so a conversion to `bool` keeps the low bit). Floats are truncated
        /// towards zero, and give any value when out of range.
        Convert: "convert",
        /// The same bits as another type.
        Bitcast: "bitcast",
        Neg: "neg",
        Not: "not",
        Abs: "abs",
        /// The result is any integer type, as for `Clz` and `Ctz`.
        Popcount: "popcount",
        /// Gives any value for zero.
        Clz: "clz",
        /// Gives any value for zero.
        Ctz: "ctz",
        Bswap: "bswap",
        Sqrt: "sqrt",
        Floor: "floor",
        Ceil: "ceil",
        Trunc: "trunc",
        /// To the nearest integer, halves away from zero.
        Round: "round",
        /// To an integer, by the current rounding mode.
        Rint: "rint",
    }
}

spelled! {
    /// Both operands have the result's width and signedness, except where it says otherwise.
    BinaryOp {
        Add: "add",
        Sub: "sub",
        Mul: "mul",
        /// Integer division truncates, and is undefined for a zero divisor.
        Div: "div",
        Rem: "rem",
        And: "and",
        Or: "or",
        Xor: "xor",
        /// The count is any integer type, and is undefined outside `0..width`. Lost bits are no overflow.
        Shl: "shl",
        /// Arithmetic for a signed type. The count is as for `Shl`.
        Shr: "shr",
        /// The count is any integer type.
        Rotl: "rotl",
        Rotr: "rotr",
        /// For floats, either operand may result when one is a NaN or both are zeros.
        Min: "min",
        Max: "max",
        /// A pointer plus an integer of the same width, in bytes.
        PtrAdd: "ptradd",
        /// The bytes between two pointers, as a signed integer.
        PtrDiff: "ptrdiff",
    }
}

spelled! {
    /// A comparison is the set of outcomes that satisfy it: less (1), equal (2), greater (4), unordered (8).
    /// Integers and pointers use only the first six.
    Cmp {
        Eq = 2: "eq",
        Ne = 13: "ne",
        Lt = 1: "lt",
        Le = 3: "le",
        Gt = 4: "gt",
        Ge = 6: "ge",
        LtGt = 5: "ltgt",
        Ordered = 7: "ordered",
        Unordered = 8: "unordered",
        UnLt = 9: "unlt",
        UnEq = 10: "uneq",
        UnLe = 11: "unle",
        UnGt = 12: "ungt",
        UnGe = 14: "unge",
    }
}

impl Cmp {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    pub const fn outcomes(self) -> u8 {
        self as u8
    }

    fn from_outcomes(outcomes: u8) -> Self {
        *Self::ALL.iter().find(|cmp| cmp.outcomes() == outcomes).expect("neither no outcome nor all four")
    }

    /// The test that holds exactly when this one fails, for floats or for integers.
    pub fn negated(self, float: bool) -> Self {
        match self {
            Self::Lt | Self::Le | Self::Gt | Self::Ge if !float => Self::from_outcomes(self.outcomes() ^ 7),
            _ => Self::from_outcomes(self.outcomes() ^ 15),
        }
    }
}

spelled! {
    /// What an operation may do to escaped memory, and to globals. The order of the variants is stored.
    Effects {
        /// Nothing: its result depends on its operands alone.
        None: "none",
        Reads: "reads",
        /// It may read, write, and synchronise with other threads.
        Writes: "writes",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Callee {
    Direct(Symbol),
    Indirect(Value),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    /// The parameter at this position.
    Param(u32),
    /// An integer, boolean or pointer, as a zero-extended bit pattern.
    Const(u128),
    /// A float that `f64` holds exactly.
    Float(f64),
    /// An uninitialised variable: any value, and perhaps another at each use.
    Undef,
    /// One argument for each of the block's incoming edges, in their order.
    Phi(Box<[Value]>),
    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    Compare(Cmp, Value, Value),
    /// The second operand if the first is true, and otherwise the third.
    Select(Value, Value, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    /// The address of a place, which is not accessed.
    Address(Place),
    Load(Place),
    Store(Place, Value),
    Call {
        callee: Callee,
        args: Box<[Value]>,
    },
    /// Inline assembly, which may do anything to escaped memory. Each output is a later opaque operation
    /// that has this value as its operand.
    Asm {
        template: Name,
        args: Box<[Value]>,
    },
    Fence,
    /// An operation that is not modelled. Two with one name and the same operands may differ in result.
    Opaque {
        name: Name,
        args: Box<[Value]>,
        effects: Effects,
    },
}

impl Op {
    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        let mut all = SmallVec::new();
        match self {
            Self::Param(_) | Self::Const(_) | Self::Float(_) | Self::Undef | Self::Fence => {}
            Self::Unary(_, a) => all.push(*a),
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => all.extend([*a, *b]),
            Self::Select(a, b, c) | Self::Fma(a, b, c) => all.extend([*a, *b, *c]),
            Self::Address(place) | Self::Load(place) => all.extend(place.operands()),
            Self::Store(place, value) => all.extend(place.operands().chain([*value])),
            Self::Call { callee, args } => {
                if let Callee::Indirect(pointer) = callee {
                    all.push(*pointer);
                }
                all.extend_from_slice(args);
            }
            Self::Phi(args) | Self::Asm { args, .. } | Self::Opaque { args, .. } => {
                all.extend_from_slice(args)
            }
        }
        all
    }

    /// Replaces each operand, in the order of [`Op::operands`].
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut replace = |operand: &mut Value| *operand = map(*operand);
        match self {
            Self::Param(_) | Self::Const(_) | Self::Float(_) | Self::Undef | Self::Fence => {}
            Self::Unary(_, a) => replace(a),
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => [a, b].into_iter().for_each(replace),
            Self::Select(a, b, c) | Self::Fma(a, b, c) => [a, b, c].into_iter().for_each(replace),
            Self::Address(place) | Self::Load(place) => place.operands_mut().for_each(replace),
            Self::Store(place, value) => place.operands_mut().chain([value]).for_each(replace),
            Self::Call { callee, args } => {
                if let Callee::Indirect(pointer) = callee {
                    replace(pointer);
                }
                args.iter_mut().for_each(replace);
            }
            Self::Phi(args) | Self::Asm { args, .. } | Self::Opaque { args, .. } => {
                args.iter_mut().for_each(replace)
            }
        }
    }

    /// The place that it loads, stores or takes the address of.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Address(place) | Self::Load(place) | Self::Store(place, _) => Some(place),
            _ => None,
        }
    }

    /// The function that it calls by name, or the global that its place is in.
    pub fn symbol(&self) -> Option<Symbol> {
        match (self, self.place()) {
            (Self::Call { callee: Callee::Direct(symbol), .. }, _) => Some(*symbol),
            (_, Some(Place { base: Base::Global(symbol), .. })) => Some(*symbol),
            _ => None,
        }
    }

    /// Whether it has one value throughout a call of the function, and so needs no block.
    pub fn is_invariant(&self) -> bool {
        match self {
            Self::Param(_) | Self::Const(_) | Self::Float(_) | Self::Undef => true,
            Self::Address(place) => place.operands().next().is_none(),
            Self::Opaque { args, effects, .. } => args.is_empty() && *effects == Effects::None,
            _ => false,
        }
    }
}
