//! Lowers variables, addresses and accesses. Chains of element pointers fold into the places that are accessed.

use bstr::ByteSlice;
use primrose_ir::{
    self as ir, Access, Base, BinaryOp, Effects, Index, IntType, Place, SymbolKind, Type, UnaryOp, Value,
};

use super::{Lowering, Slot};
use crate::export::body::{Constant, Node, Reference, Step, TextId, TypeId, Variable};

/// Spellings grow along a chain of addresses, so a long chain would otherwise take quadratic space.
const LONGEST_SPELLING: usize = 256;

#[derive(Clone)]
pub struct Address {
    place: Place,
    /// How the source spells it, without the pointer that it is behind. It is lost where the source does not say.
    spelling: Option<String>,
    /// Whether an array here may be longer than its type says, as the last member of a structure may.
    is_open: bool,
}

impl Address {
    fn of(base: Base, name: &str) -> Self {
        let is_open = matches!(base, Base::Pointer(_));
        Self { place: Place { size: None, ..Place::new(base, 0, 0) }, spelling: Some(name.into()), is_open }
    }

    /// False if it is too far to count in bits.
    fn advance(&mut self, bytes: i128) -> bool {
        let moved =
            bytes.checked_mul(8).and_then(|bits| self.place.offset.checked_add(bits.try_into().ok()?));
        moved.inspect(|&offset| self.place.offset = offset).is_some()
    }

    fn extend(&mut self, text: &str) {
        self.spelling.take_if(|spelling| spelling.len() + text.len() > LONGEST_SPELLING);
        self.spelling.iter_mut().for_each(|spelling| spelling.push_str(text));
    }
}

fn bits(bytes: u64) -> Option<u32> {
    bytes.checked_mul(8)?.try_into().ok().filter(|&bits| bits != 0)
}

impl Lowering<'_> {
    fn pointer_type(&self) -> Type {
        Type::Ptr(self.body.pointer_bits)
    }

    fn size_type(&self) -> Type {
        Type::Int(IntType::unsigned(self.body.pointer_bits))
    }

    fn object(&mut self, node: Node, name: TextId, holds: TypeId) -> Place {
        let (size, escaped) = (Some(self.body.types[holds as usize].1), self.resumes);
        let data = ir::LocalData { name: self.optional_name(name), size, escaped };
        let address = Address::of(Base::Local(self.builder.function.locals.push(data)), &self.text(name));
        let place = address.place;
        self.slots[node] = Slot::Address(address.into());
        place
    }

    pub fn parameter(&mut self, node: Node, name: TextId, copied: Option<TypeId>) {
        let parameter = self.builder.function.add_param(copied.map_or(self.type_of(node), |_| Type::Opaque));
        self.builder.function.values[parameter].name = self.optional_name(name);
        self.slots[node] = Slot::Value(parameter);
        if let Some(copy) = copied {
            let place =
                Place { size: bits(self.body.types[copy as usize].1), ..self.object(node, name, copy) };
            self.builder.push(ir::Op::Store(place, parameter), Type::Void);
        }
    }

    pub fn local(&mut self, node: Node, Variable { name, .. }: Variable, holds: TypeId) {
        if self.promoted[node] {
            let (ty, name) =
                (self.signed(self.body.types[holds as usize].0, self.signs[node]), self.optional_name(name));
            self.slots[node] = Slot::Variable(self.builder.variable(ty, name), ty, name);
        } else {
            self.object(node, name, holds);
        }
    }

    pub fn address(&mut self, node: Node) -> Address {
        match (&self.slots[node], self.body.constant(node)) {
            (Slot::Address(address), _) => (**address).clone(),
            (_, Some(Constant::Address(symbol, offset))) => {
                let name = self.body.symbols[symbol as usize].spelling.to_str_lossy();
                let mut address = Address::of(Base::Global(self.symbols[symbol as usize]), &name);
                // The type of a variable that is only declared here is not known, and the front end leaves no field's name.
                address.extend(if name.is_empty() && offset != 0 { ".…" } else { "" });
                address.is_open = offset != 0;
                self.move_by(&mut address, offset.into());
                address
            }
            _ => {
                let pointer = self.value(node);
                if self.builder.function[pointer].ty == self.pointer_type() {
                    return Address::of(Base::Pointer(pointer), "");
                }
                // It is in another address space, where an access may do anything.
                let pointer = self.builder.opaque("address", &[pointer], Effects::None, self.pointer_type());
                let mut address = Address::of(Base::Pointer(pointer), "");
                address.place.access = Access::Volatile;
                address
            }
        }
    }

    /// Makes an address a value, through which anything may reach its object.
    pub fn pointer(&mut self, address: &Address) -> Value {
        // One past the end of an array is a valid address, so its length is dropped.
        let index = address.place.index.map(|index| Index { count: None, ..index });
        match address.place.base {
            Base::Pointer(pointer) if index.is_none() && address.place.offset == 0 => return pointer,
            Base::Pointer(_) => {}
            Base::Local(local) => self.builder.function.locals[local].escaped = true,
            Base::Global(symbol) => {
                if let SymbolKind::Variable(global) = &mut self.module.symbols[symbol].kind {
                    global.escaped = true;
                }
            }
        }
        let (op, ty) =
            (ir::Op::Address(Place { index, access: Access::Plain, ..address.place }), self.pointer_type());
        if op.is_invariant() {
            self.builder.function.add_invariant(op, ty)
        } else {
            self.builder.push(op, ty)
        }
    }

    /// Pointer arithmetic as the source has it.
    fn add_bytes(&mut self, address: &mut Address, bytes: Value) {
        let op = ir::Op::Binary(BinaryOp::PtrAdd, self.pointer(address), bytes);
        *address = Address::of(Base::Pointer(self.builder.push(op, self.pointer_type())), "");
    }

    fn move_by(&mut self, address: &mut Address, bytes: i128) {
        if !address.advance(bytes) {
            let bytes = self.builder.constant(self.size_type(), bytes as u128);
            self.add_bytes(address, bytes);
        }
    }

    /// An index as an integer that is extended by its own sign.
    fn index(&mut self, node: Node) -> Value {
        match self.body.ty(node).as_int().map(|int| int.bits.cmp(&self.body.pointer_bits)) {
            Some(std::cmp::Ordering::Less) => self.with_sign(node, true),
            Some(std::cmp::Ordering::Equal) => {
                let index = self.value(node);
                self.unextended(index)
            }
            _ => {
                let index = self.value(node);
                self.convert(index, self.size_type())
            }
        }
    }

    /// The integer that a value only extends by its own sign, if there is one.
    fn unextended(&self, value: Value) -> Value {
        let function = &self.builder.function;
        match (&function[value].op, function[value].ty) {
            (&ir::Op::Unary(UnaryOp::Convert, inner), Type::Int(to)) if matches!(function[inner].ty, Type::Int(from) if from.bits < to.bits) => {
                inner
            }
            _ => value,
        }
    }

    fn scaled(&mut self, index: Value, stride: u64) -> Value {
        let (ty, index) = (self.size_type(), self.convert(index, self.size_type()));
        if stride == 1 {
            return index;
        }
        let stride = self.builder.constant(ty, stride.into());
        self.builder.push(ir::Op::Binary(BinaryOp::Mul, index, stride), ty)
    }

    /// A constant index in bytes, wrapped as an address is.
    fn distance(&self, index: Node, stride: u64) -> Option<i128> {
        let count = self.body.ty(index).as_int()?.sign_extend(self.body.integer(index)?);
        Some(self.size_type().as_int()?.sign_extend((count as u128).wrapping_mul(stride.into())))
    }

    pub fn element(&mut self, base: Node, steps: &[Step], indices: &[Node], spelling: TextId) -> Address {
        let (mut address, mut indices) = (self.address(base), indices.iter());
        for &step in steps {
            match step {
                Step::Field { offset, is_last } => {
                    // A variable that is defined elsewhere may have been given more room.
                    address.is_open =
                        is_last && (address.is_open || matches!(address.place.base, Base::Global(_)));
                    self.move_by(&mut address, offset.into());
                }
                Step::Along { stride } if let Some(&index) = indices.next() => {
                    self.along(&mut address, index, stride)
                }
                Step::Index { stride, length } if let Some(&index) = indices.next() => {
                    let count = Some(length)
                        .filter(|&length| length > 0 && !address.is_open && !self.body.is_optimised);
                    self.subscript(&mut address, index, stride, count);
                    address.is_open = false;
                }
                _ => {}
            }
        }
        address.extend(&self.text(spelling));
        address
    }

    fn along(&mut self, address: &mut Address, index: Node, stride: u64) {
        // Optimised code is judged by its operations, and an addressing mode is none.
        if self.body.is_optimised {
            address.spelling = None;
            return self.subscript(address, index, stride, None);
        }
        let bytes = match self.distance(index, stride) {
            Some(bytes) => self.builder.constant(self.size_type(), bytes as u128),
            None if self.body.ty(index).as_int().is_some_and(|int| int.bits == self.body.pointer_bits) => {
                let index = self.value_as(index, self.size_type());
                self.scaled(index, stride)
            }
            None => {
                let index = self.index(index);
                self.scaled(index, stride)
            }
        };
        self.add_bytes(address, bytes);
    }

    /// A place has one index, so several become the sum of their offsets in bytes.
    fn subscript(&mut self, address: &mut Address, index: Node, stride: u64, count: Option<u32>) {
        if let Some(bytes) = self.distance(index, stride) {
            return self.move_by(address, bytes);
        }
        let value = self.index(index);
        address.place.index = Some(match (address.place.index, stride.try_into()) {
            (None, Ok(stride)) => Index { value, stride, count },
            (earlier, _) => {
                let mut sum = self.scaled(value, stride);
                if let Some(earlier) = earlier {
                    let before = self.scaled(earlier.value, earlier.stride.into());
                    sum = self.builder.push(ir::Op::Binary(BinaryOp::Add, before, sum), self.size_type());
                }
                Index { value: sum, stride: 1, count: None }
            }
        });
    }

    /// With its spelling.
    fn place(&mut self, address: Node, reference: Reference, bytes: u64) -> (Place, Option<ir::Name>) {
        let mut address = self.address(address);
        address.extend(&self.text(reference.spelling));
        let (mut place, mut size) = (address.place, bits(bytes));
        if let Some((low, width)) = reference.bits {
            (place.offset, size) = (place.offset.saturating_add(low.into()), Some(width.into()));
        }
        let access = if place.access == Access::Plain { reference.access } else { place.access };
        let spelling = address.spelling.filter(|spelling| !spelling.is_empty());
        (Place { size, access, ..place }, spelling.map(|spelling| self.builder.name(&spelling)))
    }

    fn access(&mut self, op: ir::Op, ty: Type, name: Option<ir::Name>) -> Value {
        let value = self.builder.push(op, ty);
        self.builder.function.values[value].name = name;
        value
    }

    /// The type in memory of a value that an access has the sign for.
    fn stored_type(&self, value: Node, reference: Reference, access: Node) -> (Type, u64) {
        let (ty, bytes) = self.body.types[self.body.type_id(value) as usize];
        let field = reference.bits.map_or(ty, |(_, width)| Type::Int(IntType::unsigned(width)));
        (self.signed(field, self.signs[access]), bytes)
    }

    pub fn load(&mut self, address: Node, reference: Reference, node: Node) -> Value {
        if let Slot::Variable(variable, ..) = self.slots[address] {
            return self.builder.read(variable);
        }
        let (ty, bytes) = self.stored_type(node, reference, node);
        let (place, name) = self.place(address, reference, bytes);
        let load = self.access(ir::Op::Load(place), ty, name);
        self.convert(load, self.type_of(node))
    }

    pub fn store(&mut self, value: Node, address: Node, reference: Reference, node: Node) {
        if let Slot::Variable(variable, ty, name) = self.slots[address] {
            let value = self.value_as(value, ty);
            let value = self.named(value, name);
            return self.builder.assign(variable, value);
        }
        let (ty, bytes) = self.stored_type(value, reference, node);
        let (value, (place, name)) = (self.value_as(value, ty), self.place(address, reference, bytes));
        self.access(ir::Op::Store(place, value), Type::Void, name);
    }

    /// A value with a variable's name. Unless it was just made for the assignment, that is a copy.
    fn named(&mut self, value: Value, name: Option<ir::Name>) -> Value {
        let function = &self.builder.function;
        let is_fresh = match function[value].op {
            // The front end copies each parameter to a variable, with no position.
            ir::Op::Param(_) => self.builder.loc.is_none(),
            ir::Op::Phi(_) | ir::Op::Load(_) => false,
            _ => function[value].name.is_none() && function[self.builder.block].insts.last() == Some(&value),
        };
        let value = if is_fresh {
            value
        } else {
            self.builder.push(ir::Op::Unary(UnaryOp::Copy, value), function[value].ty)
        };
        let own = &mut self.builder.function.values[value].name;
        *own = name.or(*own);
        value
    }

    /// So many bytes as one value.
    pub fn load_whole(&mut self, address: Node, bytes: u64) -> Value {
        let (place, name) = self.place(address, Reference::default(), bytes);
        self.access(ir::Op::Load(place), Type::Opaque, name)
    }

    pub fn store_whole(&mut self, value: Value, address: Node, bytes: u64) -> Value {
        let (place, name) = self.place(address, Reference::default(), bytes);
        self.access(ir::Op::Store(place, value), Type::Void, name)
    }
}
