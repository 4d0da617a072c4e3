//! Places in memory, precise enough to tell variables and fields apart.

use serde::{Deserialize, Serialize};

use crate::{Local, Name, Symbol, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Base {
    Local(Local),
    Global(Symbol),
    /// Whatever a pointer points to, which may be any escaped local or global.
    Pointer(Value),
}

/// The part of an address that varies: `value * stride` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Index {
    /// An integer, extended to the width of an address by its own signedness.
    pub value: Value,
    pub stride: u32,
    /// The array's length, where an access with `value` outside `0..count` is undefined behaviour.
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    #[default]
    Plain,
    Volatile,
    Atomic,
}

/// The bits at `base + index + offset`. Bits are numbered from the low bit of the lowest byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub base: Base,
    pub index: Option<Index>,
    /// In bits.
    pub offset: i64,
    /// In bits. `None` means that the access may touch any part of the object that `base` is in.
    pub size: Option<u32>,
    pub access: Access,
}

impl Place {
    /// A plain access of `size` bits, `offset` bits from `base`.
    pub const fn new(base: Base, offset: i64, size: u32) -> Self {
        Self { base, index: None, offset, size: Some(size), access: Access::Plain }
    }

    /// The pointer and the index, where the place has them.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let pointer = if let Base::Pointer(pointer) = self.base { Some(pointer) } else { None };
        pointer.into_iter().chain(self.index.map(|index| index.value))
    }

    pub(crate) fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let pointer = if let Base::Pointer(pointer) = &mut self.base { Some(pointer) } else { None };
        pointer.into_iter().chain(self.index.as_mut().map(|index| &mut index.value))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocalData {
    pub name: Option<Name>,
    /// In bytes.
    pub size: Option<u64>,
    /// Whether its address is taken. If not, only places based on it can touch it.
    pub escaped: bool,
}
