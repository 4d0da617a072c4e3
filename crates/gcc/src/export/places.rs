//! Lowers references to memory.

use primrose_ir::{self as ir, Access, Base, BinaryOp, Effects, Op, Place, UnaryOp, Value};

use super::lower::{Lowering, Slot};
use super::{Index, Node, NodeId, Reference, Variable};

fn size(bits: u64) -> Option<u32> {
    bits.try_into().ok().filter(|&bits| bits != 0)
}

impl Lowering<'_> {
    pub fn is_in_memory(&self, node: NodeId) -> bool {
        match self.node(node) {
            Node::Local { .. } | Node::Global { .. } | Node::Memory { .. } => true,
            Node::Register { .. } => self.untrusted,
            _ => false,
        }
    }

    /// The place that a node names, if it is in memory.
    pub fn place(&mut self, node: NodeId) -> Option<Place> {
        let (base, variable) = match *self.node(node) {
            Node::Memory { ref reference, bits, volatile, .. } => {
                let place = self.reference(reference);
                let access = if volatile || self.untrusted { Access::Volatile } else { place.access };
                return Some(Place { size: size(bits), access, ..place });
            }
            Node::Global { variable, symbol } => (Base::Global(self.symbols[symbol as usize]), variable),
            Node::Local { variable, escaped } => (self.local(node, variable, escaped), variable),
            Node::Register { ty, name } if self.untrusted => {
                let variable = Variable { ty, name, bits: 0, volatile: true };
                (self.local(node, variable, true), variable)
            }
            _ => return None,
        };
        let access = if variable.volatile || self.untrusted { Access::Volatile } else { Access::Plain };
        Some(Place { base, index: None, offset: 0, size: size(variable.bits), access })
    }

    fn local(&mut self, node: NodeId, variable: Variable, escaped: bool) -> Base {
        if let Slot::Local(local) = self.slots[node as usize] {
            return Base::Local(local);
        }
        let name = self.optional_name(variable.name);
        let size = (variable.bits != 0).then(|| variable.bits.div_ceil(8));
        let local = self.builder.function.locals.push(ir::LocalData { name, size, escaped });
        self.slots[node as usize] = Slot::Local(local);
        Base::Local(local)
    }

    fn reference(&mut self, reference: &Reference) -> Place {
        let whole = if reference.through_pointer { None } else { self.place(reference.base) };
        let (base, access) = match whole {
            Some(whole) => (whole.base, whole.access),
            None => {
                let mut pointer = self.value(reference.base);
                if !reference.through_pointer || !self.builder.function[pointer].ty.is_pointer() {
                    pointer = self.builder.opaque("address", &[pointer], Effects::None, ir::Type::PTR);
                }
                (Base::Pointer(pointer), Access::Plain)
            }
        };
        Place { base, index: self.index(&reference.indices), offset: reference.offset, size: None, access }
    }

    /// One index as it is; several as the sum of their offsets in bytes.
    fn index(&mut self, indices: &[Index]) -> Option<ir::Index> {
        if let [Index { value, stride, length }] = *indices
            && let (Ok(stride), Some(_)) = (stride.try_into(), self.type_of(value).as_int())
        {
            return Some(ir::Index {
                value: self.value(value),
                stride,
                count: (length != 0).then_some(length),
            });
        }
        let mut sum: Option<Value> = None;
        for index in indices {
            let value = self.value(index.value);
            let wide = self.builder.checked("index", Op::Unary(UnaryOp::Convert, value), ir::Type::U64);
            let stride = self.builder.constant(ir::Type::U64, index.stride.into());
            let bytes = self.builder.push(Op::Binary(BinaryOp::Mul, wide, stride), ir::Type::U64);
            sum = Some(sum.map_or(bytes, |sum| {
                self.builder.push(Op::Binary(BinaryOp::Add, sum, bytes), ir::Type::U64)
            }));
        }
        sum.map(|value| ir::Index { value, stride: 1, count: None })
    }

    pub fn address(&mut self, reference: &Reference) -> Op {
        let place = self.reference(reference);
        self.escape(place)
    }

    /// Takes the address of a place. One past the end of an array is a valid address, so its length is dropped.
    pub fn escape(&mut self, place: Place) -> Op {
        if let Base::Local(local) = place.base {
            self.builder.function.locals[local].escaped = true;
        }
        let index = place.index.map(|index| ir::Index { count: None, ..index });
        Op::Address(Place { index, size: None, access: Access::Plain, ..place })
    }

    /// How the source spells a place, with `[]` for a varying index, and without the pointer that it is behind.
    pub fn spelling(&mut self, node: NodeId) -> Option<ir::Name> {
        let variable_name = |node| match *self.node(node) {
            Node::Local { variable, .. } | Node::Global { variable, .. } => variable.name,
            Node::Register { name, .. } => name,
            _ => 0,
        };
        match *self.node(node) {
            Node::Memory { ref reference, spelling, .. } if reference.through_pointer => {
                self.optional_name(spelling)
            }
            Node::Memory { ref reference, spelling, .. } => {
                let whole = self.text(variable_name(reference.base)) + self.text(spelling);
                (!whole.is_empty()).then(|| self.builder.name(&whole))
            }
            _ => self.optional_name(variable_name(node)),
        }
    }
}
