//! Reads variables, addresses, loads and stores, and follows the source's types through them for spellings and signs.

use bstr::ByteSlice;
use primrose_ir::{Access, Type as Neutral};
use smallvec::SmallVec;

use super::Reader;
use super::shapes::{ShapeId, Wanted, record_name};
use crate::api::{Block, Opcode, Type, TypeKind, Value, ValueKind};
use crate::export::body::{Constant, Op, Reference, Step, Variable};

/// A pointer so many bits into an object of the source. The spelling of the object is done, and that of the part is not.
#[derive(Clone, Copy)]
pub struct View {
    pub shape: ShapeId,
    pub offset: u64,
}

impl View {
    pub fn of(shape: ShapeId) -> Self {
        Self { shape, offset: 0 }
    }

    pub fn after(self, bits: u64) -> Option<Self> {
        Some(Self { offset: self.offset.checked_add(bits)?, ..self })
    }
}

/// Whether a field holds nothing but bytes, as padding does.
fn may_be_padding(field: Type) -> bool {
    let is_byte = |ty: Type| ty.kind() == TypeKind::INTEGER && ty.width() == 8;
    is_byte(field) || field.kind() == TypeKind::SEQUENCE && is_byte(field.item_type())
}

/// Of a load or a store.
pub fn access(instruction: Value) -> Access {
    match () {
        () if instruction.is_volatile() => Access::Volatile,
        () if instruction.is_ordered() => Access::Atomic,
        () => Access::Plain,
    }
}

impl Reader<'_> {
    fn view(&mut self, pointer: Value) -> Option<View> {
        self.lookup(pointer)?.1
    }

    fn bits(&self, ty: Type) -> u64 {
        self.unit.layout.size_of(ty).saturating_mul(8)
    }

    /// The variable at an address. Its type counts only if it has the size of `held`: the address may hold a pointer to it.
    pub fn variable(&mut self, address: Value, held: Option<Type>) -> (Variable, Option<View>) {
        let Some(&declared) = self.unit.locals.get(&address) else { return Default::default() };
        let (name, shape) = self.unit.shapes.variable(declared);
        let bits = self.unit.shapes.bits(shape);
        if held.is_some_and(|held| bits != 0 && bits != self.bits(held)) {
            return Default::default();
        }
        (Variable { name: self.text(name), sign: self.unit.shapes.sign(shape) }, Some(View::of(shape)))
    }

    /// `None` if it is not one object of a fixed size for each call.
    pub fn local(&mut self, alloca: Value) -> Option<()> {
        let held = alloca.allocated_type();
        let is_plain = self.body.blocks.len() == 1
            && alloca.operand(0).constant() == Some(1)
            && held.has_fixed_size()
            && alloca.kind().pointer_space() == 0;
        is_plain.then(|| {
            let ((variable, view), holds) = (self.variable(alloca, Some(held)), self.ty(held));
            self.emit(alloca, Op::Local { variable, holds }, &[], view);
        })
    }

    /// The steps of an element pointer, each with the type that it is taken in and its index.
    fn steps(&self, element: Value) -> Option<SmallVec<[(Step, Type, Value); 2]>> {
        let (mut ty, layout, mut steps) = (element.stepped_type(), self.unit.layout, SmallVec::new());
        if !self.unit.neutral(element.kind()).is_pointer() || !ty.has_fixed_size() {
            return None;
        }
        for (position, index) in element.operands().skip(1).enumerate() {
            let (step, inner) = match ty.kind() {
                _ if position == 0 && index.constant() == Some(0) => continue,
                _ if position == 0 => (Step::Along { stride: layout.size_of(ty) }, ty),
                TypeKind::RECORD => {
                    let field = index.constant()? as u32;
                    let is_last =
                        (field + 1..ty.field_count()).all(|later| may_be_padding(ty.field_type(later)));
                    (Step::Field { offset: layout.field_offset(ty, field), is_last }, ty.field_type(field))
                }
                TypeKind::SEQUENCE => {
                    let (stride, length) =
                        (layout.size_of(ty.item_type()), ty.array_length().try_into().unwrap_or(0));
                    (Step::Index { stride, length }, ty.item_type())
                }
                _ => return None,
            };
            steps.push((step, std::mem::replace(&mut ty, inner), index));
        }
        Some(steps)
    }

    /// `None` if the IR has no place for it.
    pub fn element(&mut self, element: Value) -> Option<()> {
        let (steps, base) = (self.steps(element)?, element.operand(0));
        self.body.semantics.pointers_wrap |= !element.stays_in_bounds();
        let (mut view, mut path) = (self.view(base), Vec::new());
        let mut operands: SmallVec<[_; 4]> = [base].into_iter().collect();
        for &(step, ty, index) in &steps {
            operands.extend((!matches!(step, Step::Field { .. })).then_some(index));
            view = match step {
                Step::Along { stride } => {
                    view.filter(|view| view.offset == 0 && self.unit.shapes.bits(view.shape) / 8 == stride)
                }
                Step::Index { stride, .. } => {
                    let wanted = Wanted::Array { bits: self.bits(ty), stride: stride.saturating_mul(8) };
                    let array = self.part(view, wanted, &mut path);
                    path.extend(index.constant().map_or("[]".into(), |index| format!("[{index}]")).bytes());
                    array.and_then(|array| self.unit.shapes.target(array)).map(View::of)
                }
                Step::Field { offset, .. } => {
                    let record = self.record(view, ty, &mut path);
                    if record.is_none() {
                        path.push(b'.');
                        path.extend(self.field_name(element));
                    }
                    record.and_then(|record| View::of(record).after(offset.checked_mul(8)?))
                }
            };
        }
        let op =
            Op::Element { steps: steps.iter().map(|&(step, ..)| step).collect(), spelling: self.text(&path) };
        self.emit(element, op, &operands, view);
        Some(())
    }

    fn part(&self, view: Option<View>, wanted: Wanted, path: &mut Vec<u8>) -> Option<ShapeId> {
        self.unit.shapes.find(view?.shape, view?.offset, wanted, path)
    }

    fn record(&mut self, view: Option<View>, ty: Type, path: &mut Vec<u8>) -> Option<ShapeId> {
        let (name, bits) = (record_name(ty.record_name().to_bytes()), self.bits(ty));
        let found = self.part(view, Wanted::Record { bits, name }, path);
        let found = found.or_else(|| self.unit.shapes.record_named(name, bits, self.function.subprogram()));
        found.filter(|&record| self.unit.shapes.has_members(record))
    }

    /// The front end names an element pointer for its field, and LLVM adds a number if the name is taken.
    fn field_name(&mut self, element: Value) -> &'static [u8] {
        let name = element.name();
        if name.is_empty() || name.contains(&b'.') || self.unit.is_optimised {
            return "…".as_bytes();
        }
        let letters = name.trim_end_with(|character| character.is_ascii_digit()).len();
        if letters == name.len() {
            return name;
        }
        let function = self.function;
        let names = self.seen.names.get_or_insert_with(|| {
            let instructions = function.blocks().flat_map(Block::instructions);
            instructions.chain(function.formals()).map(Value::name).collect()
        });
        // Where `x` is taken, `x1` may be either field. It is sure if a use of the same field has the shorter name.
        let is_same = |other: &Value| {
            other.opcode() == Opcode::ELEMENT_POINTER
                && other.stepped_type() == element.stepped_type()
                && other.operands().skip(1).eq(element.operands().skip(1))
        };
        let mut taken = (letters..name.len()).map(|end| &name[..end]).filter(|start| names.contains(start));
        let Some(shortest) = taken.next() else { return name };
        let mut fellows = function.blocks().flat_map(Block::instructions).filter(is_same).map(Value::name);
        match fellows
            .find(|fellow| !fellow.starts_with(&name[..=shortest.len()]) || fellow.len() < name.len())
        {
            Some(fellow) if fellow.starts_with(&name[..=shortest.len()]) => fellow,
            _ => shortest,
        }
    }

    /// An address that the linker works out, or a number.
    pub fn constant_pointer(&mut self, pointer: Value) -> (Option<Constant>, Option<View>) {
        match pointer.class() {
            ValueKind::EXPRESSION if pointer.expression_opcode() == Opcode::INTEGER_TO_POINTER => {
                (pointer.operand(0).wide_constant().map(Constant::Integer), None)
            }
            _ => {
                let Some((global, offset)) = self.constant_address(pointer) else { return (None, None) };
                let symbol = self.symbol(global);
                let view = self
                    .unit
                    .shape_of(global)
                    .and_then(|shape| View::of(shape).after(u64::try_from(offset).ok()?.checked_mul(8)?));
                (Some(Constant::Address(symbol, offset)), view)
            }
        }
    }

    fn constant_address(&self, pointer: Value) -> Option<(Value, i64)> {
        if pointer.class() != ValueKind::EXPRESSION || pointer.expression_opcode() != Opcode::ELEMENT_POINTER
        {
            return Some((pointer.as_global()?, 0));
        }
        let (global, mut sum) = self.constant_address(pointer.operand(0))?;
        for (step, _, index) in self.steps(pointer)? {
            sum = sum.checked_add(match step {
                Step::Along { stride } | Step::Index { stride, .. } => {
                    index.constant()?.checked_mul(stride.try_into().ok()?)?
                }
                Step::Field { offset, .. } => offset.try_into().ok()?,
            })?;
        }
        Some((global, sum))
    }

    /// An access of `wanted`, so many bits after an address, and the shape of what it accesses.
    pub fn reference(
        &mut self,
        access: Access,
        address: Value,
        bits: u64,
        wanted: Option<Wanted>,
    ) -> (Reference, Option<ShapeId>) {
        let (view, mut path) = (self.view(address).and_then(|view| view.after(bits)), Vec::new());
        let shape = wanted.and_then(|wanted| self.part(view, wanted, &mut path));
        if shape.is_none() && view.is_some_and(|view| view.offset > 0) {
            path.extend(".…".bytes());
        }
        let sign = shape.and_then(|shape| self.unit.shapes.sign(shape));
        (Reference { access, spelling: self.text(&path), sign, bits: None }, shape)
    }

    pub fn wanted(&mut self, ty: Type) -> Option<Wanted<'static>> {
        let id = self.ty(ty);
        match self.body.types[id as usize] {
            (Neutral::Int(_), bytes) => Some(Wanted::Integer(bytes * 8)),
            (Neutral::Float(_), _) => Some(Wanted::Float(self.bits(ty))),
            (Neutral::Ptr(_), _) => Some(Wanted::Pointer),
            _ => None,
        }
    }

    pub fn load(&mut self, load: Value) {
        if self.bit_field(load).is_some() {
            return;
        }
        let (address, wanted) = (load.operand(0), self.wanted(load.kind()));
        let (reference, shape) = self.reference(access(load), address, 0, wanted);
        let view = shape.and_then(|shape| self.unit.shapes.target(shape)).map(View::of);
        self.emit(load, Op::Load(reference), &[address], view);
    }

    pub fn store(&mut self, store: Value) {
        if self.bit_field_store(store).is_some() {
            return;
        }
        let (value, address) = (store.operand(0), store.operand(1));
        let wanted = self.wanted(value.kind());
        let (reference, _) = self.reference(access(store), address, 0, wanted);
        self.emit(store, Op::Store(reference), &[value, address], None);
    }
}
