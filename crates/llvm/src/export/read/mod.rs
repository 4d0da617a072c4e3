//! Reads LLVM's functions into bodies, and changes nothing. It is on the critical path of a build, so it keeps to what
//! only LLVM can tell.

mod bit_fields;
mod initialisers;
mod instructions;
mod memory;
mod shapes;
mod symbols;
mod tables;

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;
use primrose_host::bodies::Position;
use primrose_ir::{FloatType, IntType, Lane, Semantics, Type as Neutral, VectorType};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::memory::View;
use self::shapes::Shapes;
use self::symbols::{Attributes, Known};
use super::body::{self, BlockId, Body, Constant, End, Instruction, Op, Operand, TextId, TypeId};
use crate::api::{Attribute, Block, FastMath, Layout, Metadata, Module, Type, TypeKind, Value, ValueKind};
use crate::clang::{Compile, Files};

/// What the functions of one module share.
pub struct Unit {
    layout: Layout,
    is_optimised: bool,
    wraps: bool,
    /// What the options say, before a function adds its own.
    semantics: Semantics,
    is_shared_library: bool,
    triple: String,
    /// As the command line names it.
    source: PathBuf,
    folder: PathBuf,
    attributes: Attributes,
    locals: FxHashMap<Value, Metadata>,
    shapes: Shapes,
    symbols: FxHashMap<Value, Known>,
}

impl Unit {
    pub fn unoptimised(compile: &Compile, module: Module) -> Self {
        let locals = module.declared_locals().into_iter().collect();
        Self { is_optimised: false, locals, ..Self::optimised(compile, module) }
    }

    pub fn optimised(compile: &Compile, module: Module) -> Self {
        let words = &compile.words;
        let semantics = Semantics {
            pointers_wrap: words.has("-fwrapv-pointer"),
            contract: words
                .joined("-ffp-contract=")
                .next_back()
                .is_some_and(|mode| mode.starts_with(b"fast")),
            ..Semantics::default()
        };
        Self {
            layout: module.layout(),
            is_optimised: true,
            wraps: words.has("-fwrapv"),
            semantics,
            is_shared_library: crate::linkage::is_for_shared_library(words),
            triple: compile.installation.triple.clone(),
            source: compile.source.clone().into(),
            folder: std::env::current_dir().unwrap_or_default(),
            attributes: Attributes::new(),
            locals: FxHashMap::default(),
            shapes: Shapes::new(module.context(), !words.has("-fno-signed-char")),
            symbols: FxHashMap::default(),
        }
    }

    pub fn read(&mut self, function: Value, files: &mut Files) -> Body {
        let body = Body {
            semantics: self.semantics_of(function),
            wraps: self.wraps,
            is_optimised: self.is_optimised,
            pointer_bits: (self.layout.pointer_size() * 8) as u8,
            variadic: function.content_type().takes_more_arguments(),
            texts: vec![Default::default()],
            ..Body::default()
        };
        let blocks = function.blocks().zip(1..).collect();
        let mut reader = Reader { unit: self, files, function, body, blocks, seen: Seen::default() };
        reader.header();
        function.blocks().for_each(|block| reader.block(block));
        reader.finish()
    }

    fn semantics_of(&self, function: Value) -> Semantics {
        let is_set = |key| function.setting(key) == b"true";
        let has_feature =
            |name: &[u8]| function.setting("target-features").split_str(",").any(|one| one == name);
        let is_x86 =
            ["x86_64", "i386", "i486", "i586", "i686"].iter().any(|name| self.triple.starts_with(name));
        Semantics {
            null_is_valid: function.has_attribute("null_pointer_is_valid"),
            finite_math: is_set("no-nans-fp-math") || is_set("no-infs-fp-math"),
            no_signed_zeros: is_set("no-signed-zeros-fp-math"),
            dynamic_rounding: function.has_attribute("strictfp"),
            reassociate: is_set("unsafe-fp-math"),
            excess_precision: is_x86 && !has_feature(b"+sse2") || self.triple.starts_with("m68k"),
            ..self.semantics
        }
    }

    fn neutral(&self, ty: Type) -> Neutral {
        Neutral::Float(match ty.kind() {
            TypeKind::VOID => return Neutral::Void,
            TypeKind::INTEGER if ty.width() == 1 => return Neutral::Bool,
            TypeKind::INTEGER if ty.width() <= 128 => {
                return Neutral::Int(IntType::unsigned(ty.width() as u8));
            }
            // In another address space, null may be valid and one address may name other memory.
            TypeKind::POINTER if ty.pointer_space() == 0 => {
                return Neutral::Ptr((self.layout.pointer_size() * 8) as u8);
            }
            TypeKind::FLOAT_16 => FloatType::F16,
            TypeKind::BRAIN_FLOAT => FloatType::BF16,
            TypeKind::FLOAT_32 => FloatType::F32,
            TypeKind::FLOAT_64 => FloatType::F64,
            TypeKind::FLOAT_80 => FloatType::F80,
            TypeKind::FLOAT_128 => FloatType::F128,
            kind @ (TypeKind::FIXED_VECTOR | TypeKind::VECTOR_OF_ANY_SIZE) => {
                let lane = match self.neutral(ty.item_type()) {
                    Neutral::Bool => Lane::Bool,
                    Neutral::Int(int) => Lane::Int(int),
                    Neutral::Ptr(bits) => Lane::Int(IntType::unsigned(bits)),
                    Neutral::Float(float) => Lane::Float(float),
                    _ => return Neutral::Opaque,
                };
                let scalable = kind == TypeKind::VECTOR_OF_ANY_SIZE;
                let vector = |lanes| Neutral::Vector(VectorType { lane, lanes, scalable });
                return ty.lane_count().try_into().map_or(Neutral::Opaque, vector);
            }
            _ => return Neutral::Opaque,
        })
    }
}

/// What one function has mentioned so far.
#[derive(Default)]
struct Seen {
    /// Each value, and what it points to if it is a pointer and the source tells.
    values: FxHashMap<Value, (Operand, Option<View>)>,
    /// The operands that were used before their definitions: by which instruction, at which position.
    awaited: Vec<(usize, usize, Value)>,
    /// The instructions that a later one stands for.
    absorbed: SmallVec<[Value; 4]>,
    types: FxHashMap<Type, TypeId>,
    texts: FxHashMap<Vec<u8>, TextId>,
    symbols: FxHashMap<Value, body::SymbolId>,
    /// The text of each scope's file, and the last scope asked for.
    files: FxHashMap<usize, TextId>,
    scope: Option<(Metadata, TextId)>,
    line: u32,
    fast_math: u32,
    /// The names of the function's values, once they are needed.
    names: Option<FxHashSet<&'static [u8]>>,
}

struct Reader<'a> {
    unit: &'a mut Unit,
    files: &'a mut Files,
    function: Value,
    body: Body,
    blocks: FxHashMap<Block, BlockId>,
    seen: Seen,
}

impl Reader<'_> {
    fn header(&mut self) {
        let function = self.function;
        self.body.symbol = self.symbol(function);
        self.body.returns = self.ty(function.content_type().returned_type());
        // What the compiler made up has no source for a report to show.
        self.body.in_system_header = true;
        if let Some(subprogram) = function.subprogram() {
            self.body.position = self.position(subprogram, subprogram.first_line(), 0);
            let file = self.files.number(subprogram);
            self.body.in_system_header = file.is_some_and(|file| self.files.all[file].is_system_header);
        }
        for (parameter, at) in function.formals().zip(1..) {
            let copied = function.attribute_of_function(at, self.unit.attributes.by_value);
            let copied = copied.map(|attribute| self.ty(attribute.held_type()));
            // The name of a part of a parameter has a dot, and that of a whole one may have gained digits.
            let (variable, view) = self.variable(parameter, None);
            let own = Some(parameter.name()).filter(|name| !name.contains(&b'.')).unwrap_or_default();
            let name = if variable.name == 0 { self.text(own) } else { variable.name };
            self.push(Op::Parameter { name, copied }, parameter.kind(), &[], Position::default());
            self.define(parameter, view);
        }
        self.body.instructions.push(Instruction {
            op: Op::End(End::Jump),
            ty: self.body.returns,
            operands: SmallVec::new(),
            position: Position::default(),
        });
        let length = self.body.instructions.len() as u32;
        self.body.blocks.push(body::Block { length, successors: [1].into_iter().collect() });
    }

    fn block(&mut self, block: Block) {
        let (start, own) = (self.body.instructions.len(), self.body.blocks.len() as i32);
        let terminator = block.terminator();
        for instruction in block.instructions() {
            match self.seen.absorbed.iter().position(|&absorbed| absorbed == instruction) {
                Some(at) => _ = self.seen.absorbed.swap_remove(at),
                None if instruction == terminator => self.terminator(instruction),
                None => self.instruction(instruction),
            }
        }
        let successors = terminator.successors().map(|to| self.blocks[&to] as i32 - own).collect();
        self.body
            .blocks
            .push(body::Block { length: (self.body.instructions.len() - start) as u32, successors });
    }

    fn finish(mut self) -> Body {
        for (user, position, value) in std::mem::take(&mut self.seen.awaited) {
            let operand = match self.seen.values.get(&value) {
                Some(&(Operand::Back(at), _)) => Operand::At(at),
                Some(&(operand, _)) => operand,
                None => self.add_constant(value, Constant::Unknown),
            };
            self.body.instructions[user].operands[position] = operand;
        }
        let (semantics, has) =
            (&mut self.body.semantics, |flags: FastMath| self.seen.fast_math & flags.0 != 0);
        semantics.finite_math |= has(FastMath::FINITE);
        semantics.no_signed_zeros |= has(FastMath::NO_SIGNED_ZEROS);
        semantics.reassociate |= has(FastMath::REGROUPS);
        semantics.contract |= has(FastMath::CONTRACTS);
        self.body
    }

    fn push(&mut self, op: Op, ty: Type, operands: &[Value], position: Position) {
        let (at, ty) = (self.body.instructions.len(), self.ty(ty));
        let operand = |(position, &value): (usize, &Value)| match self.lookup(value) {
            Some((Operand::Back(defined), _)) => Operand::Back(at as u32 - defined),
            Some((operand, _)) => operand,
            None => {
                self.seen.awaited.push((at, position, value));
                Operand::At(0)
            }
        };
        let operands = operands.iter().enumerate().map(operand).collect();
        self.body.instructions.push(Instruction { op, ty, operands, position });
    }

    /// Makes a value the result of the latest instruction. Until it is used, a distance holds the position itself.
    fn define(&mut self, value: Value, view: Option<View>) {
        let at = self.body.instructions.len() - 1;
        let is_fixed = matches!(self.body.instructions[at].op, Op::Local { .. } | Op::Parameter { .. });
        self.seen.values.insert(value, (if is_fixed { Operand::At } else { Operand::Back }(at as u32), view));
    }

    /// `None` for an instruction that is still to come.
    fn lookup(&mut self, value: Value) -> Option<(Operand, Option<View>)> {
        if let Some(&known) = self.seen.values.get(&value) {
            return Some(known);
        }
        if value.opcode().0 != 0 {
            return None;
        }
        let (class, neutral) = (value.class(), self.unit.neutral(value.kind()));
        let (constant, view) = match class {
            ValueKind::INTEGER => (value.wide_constant().map(Constant::Integer), None),
            ValueKind::FLOAT if neutral.is_float() => (value.exact_float().map(Constant::Float), None),
            ValueKind::NULL if neutral.is_pointer() => (Some(Constant::Integer(0)), None),
            _ if neutral.is_pointer() => self.constant_pointer(value),
            _ => (None, None),
        };
        let found = (self.add_constant(value, constant.unwrap_or(Constant::Unknown)), view);
        // These may be another value at each use.
        if !matches!(class, ValueKind::UNDEFINED | ValueKind::POISON) {
            self.seen.values.insert(value, found);
        }
        Some(found)
    }

    fn add_constant(&mut self, value: Value, constant: Constant) -> Operand {
        let ty = self.ty(value.kind());
        self.body.constants.push((ty, constant));
        Operand::Constant(self.body.constants.len() as u32 - 1)
    }

    fn ty(&mut self, ty: Type) -> TypeId {
        *self.seen.types.entry(ty).or_insert_with(|| {
            let size = if ty.has_fixed_size() { self.unit.layout.stored_size(ty) } else { 0 };
            self.body.types.push((self.unit.neutral(ty), size));
            self.body.types.len() as TypeId - 1
        })
    }

    fn text(&mut self, text: &[u8]) -> TextId {
        if text.is_empty() {
            return 0;
        }
        self.seen.texts.get(text).copied().unwrap_or_else(|| {
            let id = self.body.texts.len() as TextId;
            self.body.texts.push(text.into());
            self.seen.texts.insert(text.into(), id);
            id
        })
    }

    fn position_of(&mut self, instruction: Value) -> Position {
        let location = instruction.location();
        location.map_or(Position::default(), |at| self.position(at.scope(), at.line(), at.column()))
    }

    fn position(&mut self, scope: Metadata, line: u32, column: u32) -> Position {
        if line == 0 {
            return Position::default();
        }
        let file = match self.seen.scope {
            Some((last, file)) if last == scope => file,
            _ => self.files.number(scope).map_or(0, |number| self.file_name(number)),
        };
        self.seen.scope = Some((scope, file));
        let before = std::mem::replace(&mut self.seen.line, line);
        Position { file, lines_on: line.wrapping_sub(before) as i32, column }
    }

    /// As the compiler's own messages would have it.
    fn file_name(&mut self, number: usize) -> TextId {
        if let Some(&known) = self.seen.files.get(&number) {
            return known;
        }
        let (path, Unit { source, folder, .. }) = (&self.files.all[number].path, &*self.unit);
        let shown = if path == source { path } else { path.strip_prefix(folder).unwrap_or(path) }.to_owned();
        let text = self.text(shown.as_os_str().as_bytes());
        self.seen.files.insert(number, text);
        text
    }

    fn has(&self, kind: u32) -> bool {
        self.function.attribute_of_function(Attribute::ON_WHOLE, kind).is_some()
    }
}
