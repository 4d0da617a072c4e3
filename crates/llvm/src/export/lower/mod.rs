//! Lowers a body. Variables that only loads and stores touch go through the IR's builder, which makes the SSA form.
//!
//! Each operation is made at the types that it needs, and converts its operands to those. So the choice of [`signs`]
//! decides how many conversions there are, and never what the code means.

mod calls;
mod control;
mod operations;
mod places;
mod signs;

use std::borrow::Cow;

use bstr::ByteSlice;
use primrose_host::bodies::Position;
use primrose_ir::{self as ir, Access, Builder, Effects, IntType, Lane, Overflow, Type, UnaryOp, Value};

use self::places::Address;
use super::body::{Body, Constant, Node, Op, Reference, TextId};

/// What a node has become.
#[derive(Clone, Default)]
enum Slot {
    #[default]
    Empty,
    Value(Value),
    Variable(ir::Variable, Type, Option<ir::Name>),
    /// It becomes a value only where it is used as one, since then its object escapes.
    Address(Box<Address>),
}

struct Lowering<'a> {
    body: &'a Body,
    module: &'a mut ir::Module,
    builder: Builder,
    symbols: Vec<ir::Symbol>,
    slots: Vec<Slot>,
    /// For each node, whether it is a variable that needs no memory.
    promoted: Vec<bool>,
    /// Whether it calls a function like `setjmp`.
    resumes: bool,
    signs: Vec<bool>,
    locs: Vec<Option<ir::Loc>>,
    names: Vec<Option<ir::Name>>,
}

impl Body {
    /// Adds the function to a module, with the symbols that it mentions. Its blocks are LLVM's.
    pub fn lower(&self, module: &mut ir::Module) -> (ir::Func, ir::Origin) {
        let symbols: Vec<_> = self.symbols.iter().map(|symbol| symbol.linked.declare(module)).collect();
        let mut function = ir::Function::new(symbols[self.symbol as usize], Type::Void);
        (function.semantics, function.variadic) = (self.semantics, self.variadic);
        let promoted = self.promotable();
        let (signs, returns_signed) = signs::choose(self, &promoted);
        let mut lowering = Lowering {
            body: self,
            module,
            builder: Builder::new(function),
            symbols,
            slots: vec![Slot::Empty; self.node_count()],
            promoted,
            resumes: self.returns_twice(),
            signs,
            locs: Vec::new(),
            names: vec![None; self.texts.len()],
        };
        lowering.builder.function.returns =
            lowering.signed(self.types[self.returns as usize].0, returns_signed);
        lowering.locate();
        lowering.blocks();
        let function = lowering.builder.finish();
        let block_numbers = function.blocks.keys().map(ir::Block::as_u32).collect();
        (
            module.define(function),
            ir::Origin { in_system_header: self.in_system_header, block_numbers, names: Vec::new() },
        )
    }

    fn promotable(&self) -> Vec<bool> {
        // The graph has no edge for a second return, so every variable must be in memory that the call may change.
        let resumes = self.returns_twice();
        let holds = |node| match self.op(node) {
            Some(&Op::Local { holds, .. }) if self.types[holds as usize].0 != Type::Opaque => Some(holds),
            _ => None,
        };
        let mut promoted: Vec<_> =
            (0..self.node_count()).map(|node| !resumes && holds(node).is_some()).collect();
        for (node, instruction) in self.instructions.iter().enumerate() {
            let operands = self.operands(node);
            let whole = match (&instruction.op, &operands[..]) {
                (Op::Load(Reference { access: Access::Plain, bits: None, .. }), [_]) => {
                    Some((0, instruction.ty))
                }
                (Op::Store(Reference { access: Access::Plain, bits: None, .. }), &[value, _]) => {
                    Some((1, self.type_id(value)))
                }
                _ => None,
            };
            for (position, &operand) in operands.iter().enumerate() {
                promoted[operand] &=
                    whole.is_some_and(|(at, ty)| at == position && holds(operand) == Some(ty));
            }
        }
        promoted
    }

    fn returns_twice(&self) -> bool {
        let returns_twice =
            |kind: &ir::SymbolKind| matches!(kind, ir::SymbolKind::Function(facts) if facts.returns_twice);
        self.symbols.iter().any(|symbol| returns_twice(&symbol.linked.kind))
    }
}

impl<'a> Lowering<'a> {
    fn locate(&mut self) {
        let (body, mut line) = (self.body, 0_u32);
        let mut locate = |Position { file, lines_on, column }| {
            line = line.wrapping_add_signed(lines_on);
            self.optional_name(file).map(|file| ir::Loc { file, line, column })
        };
        let own = locate(body.position);
        let locs = body.instructions.iter().map(|instruction| locate(instruction.position)).collect();
        (self.builder.function.loc, self.locs) = (own, locs);
    }

    fn text(&self, text: TextId) -> Cow<'a, str> {
        self.body.texts[text as usize].to_str_lossy()
    }

    fn optional_name(&mut self, text: TextId) -> Option<ir::Name> {
        let spelled = &self.body.texts[text as usize];
        (text != 0).then(|| {
            *self.names[text as usize].get_or_insert_with(|| self.builder.name(&spelled.to_str_lossy()))
        })
    }

    /// An integer type, or a vector of them, with this sign and this way of overflowing if it is signed.
    fn overflowing(ty: Type, signed: bool, overflow: Overflow) -> Type {
        let Some(IntType { bits, .. }) = ty.lane().as_int() else { return ty };
        let lane = match ty.lane() {
            _ if signed => Lane::Int(IntType { bits, signed, overflow }),
            Type::Int(_) if bits > 1 => Lane::Int(IntType::unsigned(bits)),
            Type::Ptr(_) => return ty,
            _ => Lane::Bool,
        };
        if let Type::Vector(vector) = ty {
            Type::Vector(ir::VectorType { lane, ..vector })
        } else {
            lane.into()
        }
    }

    fn signed(&self, ty: Type, signed: bool) -> Type {
        let wraps = self.body.wraps || self.body.is_optimised;
        Self::overflowing(ty, signed, if wraps { Overflow::Wraps } else { Overflow::Undefined })
    }

    /// With the sign that was chosen for it.
    fn type_of(&self, node: Node) -> Type {
        self.signed(self.body.ty(node), self.signs[node])
    }

    fn unknown(&mut self, ty: Type) -> Value {
        let name = self.builder.name("constant");
        self.builder
            .function
            .add_invariant(ir::Op::Opaque { name, args: [].into(), effects: Effects::None }, ty)
    }

    fn value(&mut self, node: Node) -> Value {
        let ty = self.type_of(node);
        let fixed = match (&self.slots[node], self.body.constant(node)) {
            (&Slot::Value(value), _) => return value,
            (Slot::Address(_), _) | (_, Some(Constant::Address(..))) => {
                let address = self.address(node);
                return self.pointer(&address);
            }
            (_, Some(Constant::Integer(pattern))) if ty.as_int().is_some() => {
                self.builder.constant(ty, pattern)
            }
            (_, Some(Constant::Float(number))) => {
                self.builder.function.add_invariant(ir::Op::Float(number), ty)
            }
            // Only unreachable code uses an instruction that has not been lowered.
            _ => self.unknown(ty),
        };
        if node >= self.body.instructions.len() {
            self.slots[node] = Slot::Value(fixed);
        }
        fixed
    }

    fn values(&mut self, nodes: &[Node]) -> Box<[Value]> {
        nodes.iter().map(|&node| self.value(node)).collect()
    }

    /// As a type of the same width.
    fn value_as(&mut self, node: Node, ty: Type) -> Value {
        match self.body.constant(node) {
            Some(Constant::Integer(pattern)) if ty.as_int().is_some() => self.builder.constant(ty, pattern),
            Some(Constant::Unknown) if !ir::alike(self.type_of(node), ty) => self.unknown(ty),
            _ => {
                let value = self.value(node);
                self.convert(value, ty)
            }
        }
    }

    fn with_sign(&mut self, node: Node, signed: bool) -> Value {
        self.value_as(node, self.signed(self.body.ty(node), signed))
    }

    fn convert(&mut self, value: Value, ty: Type) -> Value {
        if ir::alike(self.builder.function[value].ty, ty) {
            return value;
        }
        self.builder.checked("convert", ir::Op::Unary(UnaryOp::Convert, value), ty)
    }
}
