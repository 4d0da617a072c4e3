//! What a body says of the functions and globals that it mentions.

use bstr::BString;
use primrose_host::bodies;
use primrose_ir::{Effects, Facts, Global, SymbolKind};
use smallvec::SmallVec;

use super::memory::View;
use super::shapes::ShapeId;
use super::tables::table;
use super::{Reader, Unit};
use crate::api::{Attribute, Linkage, Opcode, TypeKind, Value, ValueKind};
use crate::export::body::{Symbol, SymbolId};
use crate::linkage::binds_locally;

const WEAK: [Linkage; 2] = [Linkage(5), MAY_BE_MISSING];
const MAY_BE_MISSING: Linkage = Linkage(12);

/// Under `-fno-builtin` nothing marks these.
const RETURNING_TWICE: [&[u8]; 7] =
    [b"setjmp", b"sigsetjmp", b"qsetjmp", b"savectx", b"vfork", b"getcontext", b"llvm.eh.sjlj.setjmp"];

/// LLVM's numbers for the attributes that are often asked for.
pub struct Attributes {
    pub by_value: u32,
    pub coroutine: u32,
    memory: u32,
    nonnull: u32,
    hidden_result: u32,
    zero_extended: u32,
}

impl Attributes {
    pub fn new() -> Self {
        let [by_value, coroutine, memory, nonnull, hidden_result, zero_extended] =
            ["byval", "presplitcoroutine", "memory", "nonnull", "sret", "zeroext"].map(Attribute::numbered);
        Self { by_value, coroutine, memory, nonnull, hidden_result, zero_extended }
    }
}

pub struct Known {
    symbol: Symbol,
    /// Of a variable, or of a function's result.
    shape: Option<ShapeId>,
}

/// Whether an address is used for anything but loads and stores.
fn escapes(address: Value) -> bool {
    let mut pending = vec![address];
    while let Some(address) = pending.pop() {
        for user in address.users() {
            match if user.class() == ValueKind::EXPRESSION { user.expression_opcode() } else { user.opcode() }
            {
                Opcode::LOAD => {}
                Opcode::STORE if user.operand(0) != address => {}
                Opcode::ELEMENT_POINTER => pending.push(user),
                _ => return true,
            }
        }
    }
    false
}

/// Whether an alias names it, or a part of it.
fn has_alias(address: Value) -> bool {
    address.users().any(|user| match user.class() {
        ValueKind::ALIAS => true,
        ValueKind::EXPRESSION => has_alias(user),
        _ => false,
    })
}

impl Unit {
    fn known(&mut self, global: Value) -> &mut Known {
        if !self.symbols.contains_key(&global) {
            let known = self.describe(global);
            self.symbols.insert(global, known);
        }
        self.symbols.get_mut(&global).expect("it was just added")
    }

    /// Of a variable.
    pub fn shape_of(&mut self, global: Value) -> Option<ShapeId> {
        self.known(global.as_global_variable()?).shape
    }

    /// What the result of a call points to.
    pub fn returned_by(&mut self, callee: Value) -> Option<View> {
        let result = self.known(callee.as_function()?).shape?;
        self.shapes.target(result).map(View::of)
    }

    fn describe(&mut self, global: Value) -> Known {
        let linkage = global.linkage();
        let is_own = binds_locally(global, self.is_shared_library);
        let mut name = BString::from(global.name().strip_prefix(b"\x01").unwrap_or(global.name()));
        if name.is_empty() {
            name = format!(".unnamed.{}", self.symbols.len()).into();
        }
        let (mut spelling, mut signs, mut shape) = Default::default();
        let (kind, is_own) = match global.class() {
            ValueKind::FUNCTION => {
                (signs, shape) = self.signature(global);
                (SymbolKind::Function(self.facts(global)), is_own && !global.has_attribute("naked"))
            }
            ValueKind::VARIABLE => {
                if let Some((own, ty)) =
                    global.declared_global().map(|declared| self.shapes.variable(declared))
                {
                    (spelling, shape) = (BString::from(own), Some(ty));
                    // Messages show a symbol up to its first dot, and a static `n` of a C function is `f.n`.
                    if name.contains(&b'.') && !own.is_empty() && linkage == Linkage::INTERNAL {
                        name = [own, b".", &name].concat().into();
                    }
                }
                (SymbolKind::Variable(self.variable(global, is_own)), is_own)
            }
            _ if global.content_type().has_fixed_size() => {
                (SymbolKind::Variable(Global { aliased: true, ..Global::default() }), false)
            }
            _ => (SymbolKind::Function(Facts::default()), false),
        };
        let linked = bodies::Symbol { name, interposable: !is_own, weak: WEAK.contains(&linkage), kind };
        Known { symbol: Symbol { linked, spelling, signs }, shape }
    }

    fn variable(&self, global: Value, is_own: bool) -> Global {
        let (ty, linkage) = (global.content_type(), global.linkage());
        let size = (!global.is_declaration() && ty.has_fixed_size()).then(|| self.layout.size_of(ty));
        let aliased = WEAK.contains(&linkage) || global.may_be_merged() || has_alias(global);
        // Assembly may know a variable that has been given its symbol or its section.
        let is_private = matches!(linkage, Linkage::INTERNAL | Linkage::PRIVATE)
            && !global.name().starts_with(b"\x01")
            && global.section_name().is_empty();
        // Private constants are strings and initialisers, which are seldom read by the code that mentions them.
        let is_table = is_own
            && global.is_constant_global()
            && !global.is_set_from_outside()
            && linkage != Linkage::PRIVATE;
        let table =
            global.initial_value().filter(|_| is_table).and_then(|value| table(self.layout, value, size?));
        Global { size, escaped: aliased || !is_private || escapes(global), aliased, table }
    }

    fn facts(&self, function: Value) -> Facts {
        /// Each kind of memory has a bit for reading, and above it one for writing.
        const WRITING: u64 = 0xaaaa_aaaa_aaaa_aaaa;
        let name = function.name();
        let bare = &name[name.iter().take_while(|&&byte| byte == b'_').count()..];
        let returns_twice = function.has_attribute("returns_twice") || RETURNING_TWICE.contains(&bare);
        let memory = function.attribute_of_function(Attribute::ON_WHOLE, self.attributes.memory);
        let is_nonnull = |at| function.attribute_of_function(at, self.attributes.nonnull).is_some();
        // What passes infer makes a value poison, which is no promise that it is never passed.
        let is_promised = |at| !self.is_optimised && is_nonnull(at);
        Facts {
            effects: match memory.filter(|_| !returns_twice).map(Attribute::held_number) {
                Some(0) => Effects::None,
                Some(kinds) if kinds & WRITING == 0 => Effects::Reads,
                _ => Effects::Writes,
            },
            noreturn: function.has_attribute("noreturn"),
            returns_twice,
            returns_nonnull: is_promised(Attribute::ON_RESULT),
            nonnull_args: (0..function.formals().count() as u32)
                .filter(|position| is_promised(position + 1))
                .collect(),
        }
    }

    /// The signs of a function's result and parameters, and the shape of its result.
    fn signature(&mut self, function: Value) -> (SmallVec<[bool; 8]>, Option<ShapeId>) {
        let Some(subprogram) = function.subprogram() else { return Default::default() };
        let mut shapes: Vec<_> = self.shapes.signature(subprogram).into_iter().map(Some).collect();
        let result = shapes.first().copied().flatten();
        if !shapes.is_empty() && function.attribute_of_function(1, self.attributes.hidden_result).is_some() {
            shapes.insert(0, None);
        }
        if function.content_type().takes_more_arguments() {
            shapes.pop();
        }
        let types: Vec<_> = [function.content_type().returned_type()]
            .into_iter()
            .chain(function.formals().map(Value::kind))
            .collect();
        // A structure may be passed in any number of parts.
        let matched = if shapes.len() == types.len() { types.len() } else { 1 };
        let sign = |at: usize| {
            let shape = shapes
                .get(at)
                .copied()
                .flatten()
                .filter(|_| at < matched && types[at].kind() == TypeKind::INTEGER);
            let declared = shape.and_then(|shape| self.shapes.sign(shape));
            declared.unwrap_or_else(|| {
                function.attribute_of_function(at as u32, self.attributes.zero_extended).is_none()
            })
        };
        ((0..types.len()).map(sign).collect(), result)
    }
}

impl Reader<'_> {
    pub fn symbol(&mut self, global: Value) -> SymbolId {
        *self.seen.symbols.entry(global).or_insert_with(|| {
            let known = &mut self.unit.known(global).symbol;
            // A unit's bodies are lowered together, so only the first needs the table.
            let table = match &mut known.linked.kind {
                SymbolKind::Variable(variable) => variable.table.take(),
                SymbolKind::Function(_) => None,
            };
            let mut symbol = known.clone();
            if let SymbolKind::Variable(variable) = &mut symbol.linked.kind {
                variable.table = table;
            }
            self.body.symbols.push(symbol);
            self.body.symbols.len() as SymbolId - 1
        })
    }
}
