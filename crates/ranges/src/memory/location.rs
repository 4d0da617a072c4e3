//! Places with their pointer arithmetic folded in, so that two spellings of one address compare equal.
//!
//! A location is generic in what names a run-time value: an SSA value, a value number, or a term on a path.

use primrose_ir::{
    Base, BinaryOp, Function, Index, IntType, Local, Module, Op, Place, Symbol, UnaryOp, Value,
};

use crate::{Assumptions, Relation};

/// How many steps of pointer arithmetic are folded into a location.
const MAX_STEPS: usize = 8;

/// The object or the pointer that a location is measured from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Root<K> {
    Local(Local),
    Global(Symbol),
    /// A parameter, which cannot point into the function's own frame.
    Argument(u32),
    Pointer(K),
    /// A pointer that has no name here, and equals no other.
    Anywhere,
}

/// The varying part of a location, as in [`Index`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scaled<K> {
    pub value: K,
    pub stride: u32,
    pub count: Option<u32>,
}

/// `size` bits at `root + index + offset`. With no size, any part of the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location<K> {
    pub root: Root<K>,
    pub index: Option<Scaled<K>>,
    pub offset: i64,
    pub size: Option<u32>,
}

/// What is known of how a pointer was made: the location that it is the address of.
pub(crate) type Shape<K> = Option<Location<K>>;

impl<K: Copy + Eq> Location<K> {
    /// The address `root` itself.
    pub fn at(root: Root<K>) -> Self {
        Self { root, index: None, offset: 0, size: Some(0) }
    }

    /// The address `bytes` after `pointer`.
    pub fn after(pointer: K, bytes: i128) -> Shape<K> {
        Some(Self { offset: bytes.checked_mul(8)?.try_into().ok()?, ..Self::at(Root::Pointer(pointer)) })
    }

    /// The address a varying number of `bytes` after `pointer`.
    pub fn indexed(pointer: K, bytes: K) -> Self {
        Self {
            index: Some(Scaled { value: bytes, stride: 1, count: None }),
            ..Self::at(Root::Pointer(pointer))
        }
    }

    /// The pointer and the index, where it has them.
    pub fn operands(&self) -> impl Iterator<Item = K> + use<K> {
        let pointer = if let Root::Pointer(pointer) = self.root { Some(pointer) } else { None };
        pointer.into_iter().chain(self.index.map(|index| index.value))
    }

    /// The same location, with other names for its values.
    pub fn map<N>(self, mut rename: impl FnMut(K) -> N) -> Location<N> {
        let root = match self.root {
            Root::Local(local) => Root::Local(local),
            Root::Global(symbol) => Root::Global(symbol),
            Root::Argument(position) => Root::Argument(position),
            Root::Pointer(pointer) => Root::Pointer(rename(pointer)),
            Root::Anywhere => Root::Anywhere,
        };
        let index =
            self.index.map(|Scaled { value, stride, count }| Scaled { value: rename(value), stride, count });
        Location { root, index, offset: self.offset, size: self.size }
    }

    /// Folds in the arithmetic that made the root pointer, as far as one index allows.
    pub fn resolved(mut self, shape: impl Fn(K) -> Shape<K>) -> Self {
        for _ in 0..MAX_STEPS {
            let Root::Pointer(pointer) = self.root else { break };
            let Some(inner) = shape(pointer).filter(|inner| inner.index.is_none() || self.index.is_none())
            else {
                break;
            };
            let Some(offset) = self.offset.checked_add(inner.offset) else { break };
            // An address may lawfully lie past the end of its array, so its count bounds nothing.
            let index = self.index.or(inner.index.map(|index| Scaled { count: None, ..index }));
            self = Self { root: inner.root, index, offset, size: self.size };
        }
        self
    }

    fn has_index_of(&self, other: &Self) -> bool {
        self.index.map(|index| (index.value, index.stride))
            == other.index.map(|index| (index.value, index.stride))
    }

    /// Whether the two are the very same bits.
    pub fn is(&self, other: &Self) -> bool {
        (self.offset, self.size, self.root) == (other.offset, other.size, other.root)
            && self.size.is_some()
            && self.root != Root::Anywhere
            && self.has_index_of(other)
    }

    /// How its address may compare with another's, as pointers of type `ty`. It assumes nothing: two addresses that are
    /// a constant apart differ even if they wrap, and no address wraps from the start of a variable to its end.
    pub fn compare(&self, other: &Self, ty: IntType, module: &Module, function: &Function) -> Relation {
        let is_bytes = self.offset % 8 == 0 && other.offset % 8 == 0;
        if self.root != other.root || self.root == Root::Anywhere || !self.has_index_of(other) || !is_bytes {
            return Relation::ORDERED;
        }
        let (a, b) = (self.offset / 8, other.offset / 8);
        let size = self.root.size(module, function).filter(|_| self.index.is_none());
        let is_within = |at: i64| u64::try_from(at).ok().zip(size).is_some_and(|(at, size)| at <= size);
        if u128::from(a.abs_diff(b)) & ty.mask() == 0 {
            Relation::EQUAL
        } else if is_within(a) && is_within(b) {
            if a < b { Relation::LESS } else { Relation::GREATER }
        } else {
            Relation::LESS | Relation::GREATER
        }
    }

    /// The bits from the root that it may touch, over all indices in bounds if `whole_array`.
    fn extent(&self, whole_array: bool) -> Option<(i128, i128)> {
        let start = i128::from(self.offset);
        let last = match self.index.filter(|_| whole_array) {
            Some(index) => i128::from(index.count?.saturating_sub(1)) * i128::from(index.stride) * 8,
            None => 0,
        };
        Some((start, start + last + i128::from(self.size?)))
    }

    /// If the two have no bit in common, what that assumes.
    pub fn apart_from(&self, other: &Self, module: &Module, function: &Function) -> Option<Assumptions> {
        if self.root == other.root && self.root != Root::Anywhere {
            let whole_array = !self.has_index_of(other);
            let (a, b) = (self.extent(whole_array)?, other.extent(whole_array)?);
            return (a.1 <= b.0 || b.1 <= a.0).then_some(Assumptions::BOUNDS.when(whole_array));
        }
        let aliased = |symbol: Symbol| module[symbol].global().is_none_or(|global| global.aliased);
        let apart = match (self.root, other.root) {
            (Root::Global(a), Root::Global(b)) => !aliased(a) && !aliased(b),
            (Root::Local(_), Root::Local(_) | Root::Global(_) | Root::Argument(_))
            | (Root::Global(_) | Root::Argument(_), Root::Local(_)) => true,
            (a, b) => !a.is_escaped(module, function) || !b.is_escaped(module, function),
        };
        apart.then_some(Assumptions::empty())
    }
}

impl<K> Root<K> {
    /// In bytes, if it is a variable that is sure to exist.
    fn size(&self, module: &Module, function: &Function) -> Option<u64> {
        match *self {
            Self::Local(local) => function[local].size,
            Self::Global(symbol) if !module[symbol].weak => module[symbol].global()?.size,
            _ => None,
        }
    }

    /// Whether a pointer of unknown origin may reach it.
    fn is_escaped(&self, module: &Module, function: &Function) -> bool {
        match *self {
            Self::Local(local) => function[local].escaped,
            Self::Global(symbol) => {
                module[symbol].global().is_none_or(|global| global.escaped || global.aliased)
            }
            _ => true,
        }
    }

    /// Whether anything but this call of the function may write it.
    pub fn is_shared(&self, function: &Function) -> bool {
        !matches!(*self, Self::Local(local) if !function[local].escaped)
    }
}

impl From<&Place> for Location<Value> {
    fn from(place: &Place) -> Self {
        let root = match place.base {
            Base::Local(local) => Root::Local(local),
            Base::Global(symbol) => Root::Global(symbol),
            Base::Pointer(pointer) => Root::Pointer(pointer),
        };
        let index = place.index.map(|Index { value, stride, count }| Scaled { value, stride, count });
        Self { root, index, offset: place.offset, size: place.size }
    }
}

/// How the definition of `pointer` makes it.
pub(crate) fn shape_of(function: &Function, pointer: Value) -> Shape<Value> {
    match function[pointer].op {
        Op::Param(position) => Some(Location::at(Root::Argument(position))),
        Op::Address(ref place) => Some(place.into()),
        Op::Unary(UnaryOp::Copy | UnaryOp::Convert, from) if function[from].ty == function[pointer].ty => {
            Location::after(from, 0)
        }
        Op::Binary(BinaryOp::PtrAdd, from, bytes) => match function.constant(bytes) {
            Some(pattern) => Location::after(from, function[bytes].ty.as_int()?.sign_extend(pattern)),
            None => Some(Location::indexed(from, bytes)),
        },
        _ => None,
    }
}

/// Where a place is, in terms of SSA values.
pub(crate) fn locate(function: &Function, place: &Place) -> Location<Value> {
    Location::from(place).resolved(|pointer| shape_of(function, pointer))
}
