//! Hashes a definition's operations, constants and layouts, without the names of what it uses. Only builds of one
//! process are compared, so the hash is no format.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3;

use super::declarations::is_declared;
use crate::api::{Block, Layout, Module, Opcode, Type, TypeKind, Value, ValueKind};

const COMPARE_FLOATS: Opcode = Opcode(43);
const SHUFFLE: Opcode = Opcode(52);
const DATA_VECTOR: ValueKind = ValueKind(17);

pub struct Fingerprints {
    layout: Layout,
    types: FxHashMap<Type, u64>,
    hasher: Xxh3,
    /// The number of each value that the definition has, or has mentioned.
    numbers: FxHashMap<Value, usize>,
    uses: Vec<Value>,
}

impl Fingerprints {
    pub fn new(module: Module) -> Self {
        let (types, numbers) = Default::default();
        Self { layout: module.layout(), types, hasher: Xxh3::new(), numbers, uses: Vec::new() }
    }

    /// With the declared globals that it uses, in order.
    pub fn of(&mut self, global: Value) -> (u64, Vec<Value>) {
        self.hasher.reset();
        self.numbers.clear();
        self.add_type(global.content_type());
        if global.as_function().is_some() {
            let blocks = global.blocks().map(Block::as_value);
            self.numbers.extend(global.formals().chain(blocks).chain(global.body()).zip(0..));
            global.body().for_each(|instruction| self.add_instruction(instruction));
        } else {
            global.operands().for_each(|content| self.add_operand(content));
        }
        (self.hasher.digest(), std::mem::take(&mut self.uses))
    }

    fn add(&mut self, part: impl Hash) {
        part.hash(&mut self.hasher);
    }

    fn add_type(&mut self, ty: Type) {
        let hash = self.type_hash(ty);
        self.add(hash);
    }

    fn type_hash(&mut self, ty: Type) -> u64 {
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let mut hasher = Xxh3::new();
        let width = (ty.kind() == TypeKind::INTEGER).then(|| ty.width());
        (ty.kind(), width, ty.has_fixed_size().then(|| self.layout.size_of(ty))).hash(&mut hasher);
        ty.parts().for_each(|part| self.type_hash(part).hash(&mut hasher));
        *self.types.entry(ty).or_insert(hasher.digest())
    }

    fn add_instruction(&mut self, instruction: Value) {
        let opcode = instruction.opcode();
        self.add((opcode, instruction.operand_count()));
        self.add_type(instruction.kind());
        match opcode {
            Opcode::ALLOCA => {
                self.add_type(instruction.allocated_type());
                self.add(instruction.access_alignment());
            }
            Opcode::LOAD | Opcode::STORE => {
                self.add((instruction.access_alignment(), instruction.is_volatile()))
            }
            Opcode::ELEMENT_POINTER => self.add_type(instruction.stepped_type()),
            Opcode::COMPARE_INTEGERS => self.add(instruction.predicate()),
            COMPARE_FLOATS => self.add(instruction.float_predicate()),
            SHUFFLE => self.add(instruction.shuffle_mask()),
            Opcode::ATOMIC_UPDATE => self.add(instruction.atomic_operation()),
            Opcode::EXTRACT_VALUE | Opcode::INSERT_VALUE => self.add(instruction.member_path()),
            Opcode::SWITCH => instruction.cases().for_each(|(label, _)| self.add_operand(label)),
            _ => {}
        }
        instruction.operands().for_each(|operand| self.add_operand(operand));
    }

    fn add_operand(&mut self, operand: Value) {
        let mut pending = vec![operand];
        while let Some(value) = pending.pop() {
            let (next, class) = (self.numbers.len(), value.class());
            let number = *self.numbers.entry(value).or_insert(next);
            self.add((class, number));
            if number != next {
                continue;
            }
            self.add_type(value.kind());
            match class {
                _ if value.as_global().is_some() && is_declared(value) => self.uses.push(value),
                ValueKind::FUNCTION => self.add(Some(value.name()).filter(|_| value.is_declaration())),
                ValueKind::INTEGER if let Some(pattern) = value.wide_constant() => self.add(pattern),
                ValueKind::INTEGER | ValueKind::FLOAT | ValueKind::DATA_ARRAY | DATA_VECTOR => {
                    self.add(value.to_text())
                }
                _ if value.as_assembly().is_some() => {
                    self.add((value.assembly_template(), value.assembly_constraints()))
                }
                _ if value.as_constant().is_some() => {
                    if class == ValueKind::EXPRESSION {
                        self.add(value.expression_opcode());
                    }
                    pending.extend(value.operands());
                }
                _ => {}
            }
        }
    }
}
