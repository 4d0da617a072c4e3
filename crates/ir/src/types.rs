//! The types of values. An integer's width is a run-time value, so operators can be tested at 4 bits.

use serde::{Deserialize, Serialize};

/// What happens when the exact result of `add`, `sub`, `mul`, `div`, `neg` or `abs` does not fit its type.
/// Shifts and conversions always wrap. Stored bodies hold the variants' order, and signatures their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Overflow {
    Wraps = 0,
    Undefined = 1,
    /// The program may stop; if it goes on, the result has wrapped.
    Traps = 2,
}

/// An integer of 1 to 128 bits. Its constants are bit patterns, zero-extended to `u128`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IntType {
    pub bits: u8,
    pub signed: bool,
    pub overflow: Overflow,
}

impl IntType {
    /// A signed integer as in C, whose overflow is undefined.
    pub const fn signed(bits: u8) -> Self {
        Self { bits, signed: true, overflow: Overflow::Undefined }
    }

    pub const fn unsigned(bits: u8) -> Self {
        Self { bits, signed: false, overflow: Overflow::Wraps }
    }

    /// The pattern with every bit set.
    pub const fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits as u32)
    }

    /// The pattern of the least value.
    pub const fn min(self) -> u128 {
        if self.signed { 1 << (self.bits - 1) } else { 0 }
    }

    /// The pattern of the greatest value.
    pub const fn max(self) -> u128 {
        self.mask() ^ self.min()
    }

    /// Maps patterns to keys whose unsigned order is the type's order. It is its own inverse.
    pub const fn order_key(self, pattern: u128) -> u128 {
        pattern ^ self.min()
    }

    /// Reads a pattern as two's complement, whatever the type's signedness.
    pub const fn sign_extend(self, pattern: u128) -> i128 {
        let spare = 128 - self.bits as u32;
        ((pattern << spare) as i128) >> spare
    }

    /// The number that a pattern stands for, in decimal.
    pub fn decimal(self, pattern: u128) -> String {
        if self.signed { self.sign_extend(pattern).to_string() } else { pattern.to_string() }
    }

    /// An inclusive interval of patterns, as `3..5` or `3`.
    pub(crate) fn interval(self, (low, high): (u128, u128)) -> String {
        if low == high { self.decimal(low) } else { format!("{}..{}", self.decimal(low), self.decimal(high)) }
    }
}

spelled! {
    /// A binary floating-point format. Decimal and other formats are [`Type::Opaque`]. Signatures hold the numbers.
    FloatType {
        F16 = 0: "f16",
        BF16 = 1: "bf16",
        F32 = 2: "f32",
        F64 = 3: "f64",
        F80 = 4: "f80",
        F128 = 5: "f128",
    }
}

impl FloatType {
    pub const fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
            Self::F80 => 80,
            Self::F128 => 128,
        }
    }
}

/// The type of a vector's lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Lane {
    Bool,
    Int(IntType),
    Float(FloatType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VectorType {
    pub lane: Lane,
    /// For a scalable vector, the least number of lanes.
    pub lanes: u16,
    pub scalable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// The type of an instruction with no result.
    Void,
    Bool,
    Int(IntType),
    /// A pointer of so many bits. Null is zero.
    Ptr(u8),
    Float(FloatType),
    Vector(VectorType),
    /// Aggregates, and anything else that is not modelled.
    Opaque,
}

impl Type {
    pub const I32: Self = Self::Int(IntType::signed(32));
    pub const U64: Self = Self::Int(IntType::unsigned(64));
    pub const PTR: Self = Self::Ptr(64);

    /// Integers as they are, and booleans and pointers as unsigned integers.
    pub const fn as_int(self) -> Option<IntType> {
        match self {
            Self::Bool => Some(IntType::unsigned(1)),
            Self::Int(int) => Some(int),
            Self::Ptr(bits) => Some(IntType::unsigned(bits)),
            _ => None,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub const fn is_pointer(self) -> bool {
        matches!(self, Self::Ptr(_))
    }

    pub const fn is_vector(self) -> bool {
        matches!(self, Self::Vector(_))
    }

    /// The type of each lane of a vector; any other type is its own lane.
    pub fn lane(self) -> Type {
        if let Self::Vector(vector) = self { vector.lane.into() } else { self }
    }
}

impl From<Lane> for Type {
    fn from(lane: Lane) -> Self {
        match lane {
            Lane::Bool => Self::Bool,
            Lane::Int(int) => Self::Int(int),
            Lane::Float(float) => Self::Float(float),
        }
    }
}
