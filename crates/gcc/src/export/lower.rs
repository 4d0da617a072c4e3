//! Lowers operands and statements. Variables go through the IR's builder, which makes the SSA form that GCC
//! has not made yet; GCC's own SSA names become one value each.

use std::borrow::Cow;

use bstr::ByteSlice;
use primrose_ir::{self as ir, Builder, Effects, FloatType, IntType, Lane, Op, UnaryOp, Value, VectorType};

use super::{Function, Node, NodeId, Position, Statement, TextId, Type};

/// What a node has become, where that is the same at each use.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Empty,
    Value(Value),
    Variable(ir::Variable),
    Local(ir::Local),
}

pub(super) struct Lowering<'a> {
    pub source: &'a Function,
    pub builder: Builder,
    pub symbols: Vec<ir::Symbol>,
    pub slots: Vec<Slot>,
    types: Vec<ir::Type>,
    names: Vec<Option<ir::Name>>,
    line: u32,
    /// Whether a statement that we do not know may change variables, which then all count as volatile.
    pub untrusted: bool,
}

impl Function {
    /// Adds the function to a module, with the symbols that it mentions. Its blocks and edges are GCC's.
    pub fn lower(&self, module: &mut ir::Module) -> (ir::Func, ir::Origin) {
        let mut types = Vec::with_capacity(self.types.len());
        for &ty in &self.types {
            types.push(lower_type(ty, &types));
        }
        let symbols: Vec<_> = self.symbols.iter().map(|symbol| symbol.declare(module)).collect();
        let mut function = ir::Function::new(symbols[self.symbol as usize], types[self.returns as usize]);
        (function.semantics, function.variadic) = (self.semantics, self.variadic);
        let mut statements = self.blocks.iter().flat_map(|block| &block.statements);
        let mut lowering = Lowering {
            source: self,
            builder: Builder::new(function),
            symbols,
            slots: vec![Slot::Empty; self.nodes.len()],
            types,
            names: vec![None; self.texts.len()],
            line: 0,
            untrusted: statements.any(|(_, statement)| matches!(statement, Statement::Unknown(_))),
        };
        lowering.parameters();
        lowering.blocks();
        let (function, renumbered) = lowering.builder.finish_renumbered();
        let mut version = 0_u32;
        let names = self.nodes.iter().zip(lowering.slots).filter_map(|(node, slot)| {
            let &Node::Name { versions_on, .. } = node else { return None };
            version = version.wrapping_add_signed(versions_on);
            if let Slot::Value(value) = slot { Some((version, renumbered[value])) } else { None }
        });
        let block_numbers = self.blocks.iter().map(|block| block.index).collect();
        let origin =
            ir::Origin { in_system_header: self.in_system_header, block_numbers, names: names.collect() };
        (module.define(function), origin)
    }
}

fn lower_type(ty: Type, earlier: &[ir::Type]) -> ir::Type {
    match ty {
        Type::Void => ir::Type::Void,
        // GCC mixes booleans and one-bit fields without a conversion.
        Type::Integer { bits: 1, signed: false, .. } => ir::Type::Bool,
        Type::Integer { bits, signed, overflow } => {
            ir::Type::Int(IntType { bits: bits as u8, signed, overflow })
        }
        Type::Pointer { bits } => ir::Type::Ptr(bits as u8),
        Type::Float { significand_bits } => ir::Type::Float(match significand_bits {
            8 => FloatType::BF16,
            11 => FloatType::F16,
            24 => FloatType::F32,
            53 => FloatType::F64,
            64 => FloatType::F80,
            113 => FloatType::F128,
            _ => return ir::Type::Opaque,
        }),
        Type::Vector { lane, lanes, scalable } => {
            let lane = match earlier[lane as usize] {
                ir::Type::Bool => Lane::Bool,
                ir::Type::Int(int) => Lane::Int(int),
                ir::Type::Ptr(bits) => Lane::Int(IntType::unsigned(bits)),
                ir::Type::Float(float) => Lane::Float(float),
                _ => return ir::Type::Opaque,
            };
            lanes
                .try_into()
                .map_or(ir::Type::Opaque, |lanes| ir::Type::Vector(VectorType { lane, lanes, scalable }))
        }
        Type::Other => ir::Type::Opaque,
    }
}

impl<'a> Lowering<'a> {
    pub fn node(&self, node: NodeId) -> &'a Node {
        &self.source.nodes[node as usize]
    }

    pub fn text(&self, text: TextId) -> Cow<'a, str> {
        self.source.texts[text as usize].to_str_lossy()
    }

    pub fn type_of(&self, node: NodeId) -> ir::Type {
        self.types[self.node(node).ty() as usize]
    }

    pub fn name(&mut self, text: TextId) -> ir::Name {
        *self.names[text as usize]
            .get_or_insert_with(|| self.builder.name(&self.source.texts[text as usize].to_str_lossy()))
    }

    pub fn optional_name(&mut self, text: TextId) -> Option<ir::Name> {
        (text != 0).then(|| self.name(text))
    }

    pub fn move_to(&mut self, Position { file, lines_on, column }: Position) {
        self.line = self.line.wrapping_add_signed(lines_on);
        self.builder.loc = self.optional_name(file).map(|file| ir::Loc { file, line: self.line, column });
    }

    /// The bits of an integer constant, sign-extended if its type is signed.
    pub fn integer(&self, node: NodeId) -> Option<u128> {
        let &Node::Int { low, high, .. } = self.node(node) else { return None };
        Some((high as u128) << 64 | u128::from(low as u64))
    }

    fn parameters(&mut self) {
        self.move_to(self.source.position);
        self.builder.function.loc = self.builder.loc;
        for &node in &self.source.params {
            let param = self.builder.function.add_param(self.type_of(node));
            let (Node::Register { name, .. } | Node::Local { variable: super::Variable { name, .. }, .. }) =
                *self.node(node)
            else {
                continue;
            };
            self.builder.function.values[param].name = self.optional_name(name);
            match self.place(node) {
                Some(place) => drop(self.builder.push(Op::Store(place, param), ir::Type::Void)),
                None => {
                    let variable = self.variable(node, name);
                    self.builder.assign(variable, param);
                }
            }
        }
    }

    fn variable(&mut self, node: NodeId, name: TextId) -> ir::Variable {
        if let Slot::Variable(variable) = self.slots[node as usize] {
            return variable;
        }
        let name = self.optional_name(name);
        let variable = self.builder.variable(self.type_of(node), name);
        self.slots[node as usize] = Slot::Variable(variable);
        variable
    }

    /// Computes a node in the current block.
    pub fn value(&mut self, node: NodeId) -> Value {
        if let Slot::Value(value) = self.slots[node as usize] {
            return value;
        }
        let ty = self.type_of(node);
        if let Some(place) = self.place(node) {
            let load = self.builder.push(Op::Load(place), ty);
            self.builder.function.values[load].name = self.spelling(node);
            return load;
        }
        let fixed = match *self.node(node) {
            Node::Register { name, .. } => {
                let variable = self.variable(node, name);
                return self.builder.read(variable);
            }
            Node::Name { initial: Some(variable), .. } if self.source.params.contains(&variable) => {
                let position = self.source.params.iter().take_while(|&&param| param != variable).count();
                self.builder.function.params[position]
            }
            // An SSA name that is never assigned stays undefined.
            Node::Name { .. } => self.builder.stand_in(ty),
            Node::Int { .. } if ty.as_int().is_some() => {
                self.builder.constant(ty, self.integer(node).unwrap_or(0))
            }
            Node::Real { low, high, .. } if ty.is_float() => self
                .builder
                .function
                .add_invariant(Op::Float(f64::from_bits(u64::from(high) << 32 | u64::from(low))), ty),
            Node::Address(ref reference) => match self.address(reference) {
                op if op.is_invariant() => self.builder.function.add_invariant(op, ty),
                op => return self.builder.push(op, ty),
            },
            Node::Expression { code, ref operands, .. } if !operands.is_empty() => {
                let operands = self.values(operands);
                return self.expression(&self.text(code), &operands, ty);
            }
            ref constant => {
                let name = if let &Node::Expression { code, .. } = constant {
                    self.name(code)
                } else {
                    self.builder.name("constant")
                };
                self.builder
                    .function
                    .add_invariant(Op::Opaque { name, args: [].into(), effects: Effects::None }, ty)
            }
        };
        self.slots[node as usize] = Slot::Value(fixed);
        fixed
    }

    pub fn values(&mut self, nodes: &[NodeId]) -> smallvec::SmallVec<[Value; 4]> {
        nodes.iter().map(|&node| self.value(node)).collect()
    }

    /// The value as the given type, which GCC holds to be the same as its own.
    pub fn coerce(&mut self, value: Value, ty: ir::Type) -> Value {
        match self.builder.function[value].ty {
            from if ir::alike(from, ty) => value,
            from if from.as_int().is_some() && ty.as_int().is_some() => {
                self.builder.push(Op::Unary(UnaryOp::Convert, value), ty)
            }
            _ => self.builder.opaque("reinterpret", &[value], Effects::None, ty),
        }
    }

    /// Assigns a value. Unless it was made for this assignment (`fresh`), a copy carries the variable's name.
    pub fn assign(&mut self, target: NodeId, value: Value, fresh: bool) {
        let ty = self.type_of(target);
        let mut result = self.coerce(value, ty);
        if let Some(place) = self.place(target) {
            let store = self.builder.push(Op::Store(place, result), ir::Type::Void);
            self.builder.function.values[store].name = self.spelling(target);
            return;
        }
        let name = match *self.node(target) {
            Node::Name { name, .. } | Node::Register { name, .. } => name,
            // Assigning a part of a variable leaves the whole unknown.
            Node::Expression { ref operands, .. } if !operands.is_empty() => {
                let whole =
                    self.builder.opaque("insert", &[result], Effects::None, self.type_of(operands[0]));
                return self.assign(operands[0], whole, true);
            }
            _ => return,
        };
        if result == value && !fresh {
            result = self.builder.push(Op::Unary(UnaryOp::Copy, value), ty);
        }
        if name != 0 {
            self.builder.function.values[result].name = Some(self.name(name));
        }
        if matches!(self.node(target), Node::Register { .. }) {
            let variable = self.variable(target, name);
            self.builder.assign(variable, result);
        } else if let Slot::Value(stand_in) =
            std::mem::replace(&mut self.slots[target as usize], Slot::Value(result))
        {
            self.builder.replace(stand_in, result);
        }
    }

    /// Lowers a statement that does not end its block. `may_throw` says that an exception or abnormal edge
    /// follows it.
    pub fn statement(&mut self, statement: &Statement, may_throw: bool) {
        match *statement {
            Statement::Assign { target, source } => {
                let before = self.builder.function[self.builder.block].insts.len();
                let value = self.value(source);
                let fresh = self.builder.function[self.builder.block].insts[before..].last() == Some(&value);
                self.assign(target, value, fresh);
            }
            Statement::Clobber(target) => match self.node(target) {
                // It is no access, so it must not suggest that its pointer is valid.
                Node::Memory { reference, .. } if reference.through_pointer => {
                    self.builder.opaque("clobber", &[], Effects::Writes, ir::Type::Void);
                }
                _ => {
                    let undefined = self.builder.function.add_invariant(Op::Undef, self.type_of(target));
                    self.assign(target, undefined, false);
                }
            },
            Statement::Phi { target, ref arguments } => {
                // Edges are added block by block, so this is the order of the incoming ones.
                let mut arguments = arguments.clone();
                arguments.sort_unstable();
                let arguments = arguments.iter().map(|&(_, node)| self.value(node)).collect();
                let phi = self.builder.push(Op::Phi(arguments), self.type_of(target));
                self.assign(target, phi, true);
            }
            Statement::Call { mut target, callee, ref arguments } => {
                let arguments = self.values(arguments);
                let ty = target.map_or(ir::Type::Void, |target| self.type_of(target));
                // The call must end its block, so the memory that takes its result is made unknown first.
                if let Some(slot) = target.take_if(|&mut target| may_throw && self.is_in_memory(target)) {
                    let unknown = self.builder.opaque("result", &[], Effects::Reads, ty);
                    self.assign(slot, unknown, true);
                }
                let result = self.call(callee, &arguments, ty);
                target.into_iter().for_each(|target| self.assign(target, result, true));
            }
            Statement::Asm { template, ref outputs, ref inputs } => {
                let args = inputs.iter().map(|&input| self.asm_input(input)).collect();
                let ty = if outputs.is_empty() { ir::Type::Void } else { ir::Type::Opaque };
                let template = self.name(template);
                let asm = self.builder.push(Op::Asm { template, args }, ty);
                for &output in outputs {
                    let value =
                        self.builder.opaque("asm output", &[asm], Effects::None, self.type_of(output));
                    self.assign(output, value, true);
                }
            }
            Statement::Transfer(name) | Statement::Unknown(name) => {
                self.builder.opaque(&self.text(name), &[], Effects::Writes, ir::Type::Void);
            }
            Statement::Branch(_) | Statement::Switch { .. } | Statement::Return(_) => {}
        }
    }

    /// Assembly gets the address of an operand in memory, and need not read it.
    fn asm_input(&mut self, input: NodeId) -> Value {
        match self.place(input) {
            Some(place) => {
                let address = self.escape(place);
                self.builder.push(address, ir::Type::PTR)
            }
            None => self.value(input),
        }
    }
}
