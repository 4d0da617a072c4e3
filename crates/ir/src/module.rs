//! Modules: the symbols that a translation unit mentions, and the bodies that it defines.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Callee, Effects, Func, Function, Symbol};

/// What a function's declaration promises. Breaking a promise is undefined behaviour.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// [`Effects::None`] for a `const` function, and [`Effects::Reads`] for a `pure` one.
    pub effects: Effects,
    pub noreturn: bool,
    /// Like `setjmp`.
    pub returns_twice: bool,
    pub returns_nonnull: bool,
    /// The positions, from 0, of the arguments that may not be null.
    pub nonnull_args: Vec<u32>,
}

impl Default for Facts {
    fn default() -> Self {
        Self {
            effects: Effects::Writes,
            noreturn: false,
            returns_twice: false,
            returns_nonnull: false,
            nonnull_args: Vec::new(),
        }
    }
}

/// The contents of a constant, lowest byte first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub bytes: Vec<u8>,
    /// Sorted, disjoint, half-open spans of bytes that only the linker knows, such as addresses.
    pub unknown: Vec<(u32, u32)>,
}

impl Table {
    /// The `size` bits at bit `offset`, if they are inside the table and known.
    pub fn read(&self, offset: u64, size: u32) -> Option<u128> {
        let shift = (offset % 8) as u32;
        if size == 0 || size > 128 - shift {
            return None;
        }
        let start = usize::try_from(offset / 8).ok()?;
        let end = start + (shift + size).div_ceil(8) as usize;
        let bytes = self.bytes.get(start..end)?;
        let next_hole = self.unknown.partition_point(|&(_, hole_end)| hole_end as usize <= start);
        if self.unknown.get(next_hole).is_some_and(|&(hole_start, _)| (hole_start as usize) < end) {
            return None;
        }
        let mut word = [0; 16];
        word[..bytes.len()].copy_from_slice(bytes);
        Some(u128::from_le_bytes(word) >> shift & u128::MAX >> (128 - size))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Global {
    /// In bytes.
    pub size: Option<u64>,
    /// Whether a pointer or another module can reach it. If not, only places based on it touch it, though
    /// any call that may come back into this module can run those.
    pub escaped: bool,
    /// Whether another symbol may name the same memory.
    pub aliased: bool,
    /// Present only if the variable never changes and no other definition can replace it.
    pub table: Option<Table>,
}

impl Default for Global {
    fn default() -> Self {
        Self { size: None, escaped: true, aliased: false, table: None }
    }
}

/// The order of the variants is stored, and so is that of the fields of all that they hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolKind {
    Function(Facts),
    Variable(Global),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SymbolData {
    /// The linker's name for it, unique in the module.
    pub name: String,
    pub kind: SymbolKind,
    /// Whether the linker or the loader may choose another definition than this module's.
    pub interposable: bool,
    /// Whether its address may be null.
    pub weak: bool,
    pub body: Option<Func>,
}

impl SymbolData {
    /// A symbol that is neither weak nor interposable, and has no body yet.
    pub fn new(name: impl Into<String>, kind: SymbolKind) -> Self {
        Self { name: name.into(), kind, interposable: false, weak: false, body: None }
    }

    pub fn facts(&self) -> Option<&Facts> {
        if let SymbolKind::Function(facts) = &self.kind { Some(facts) } else { None }
    }

    pub fn global(&self) -> Option<&Global> {
        if let SymbolKind::Variable(global) = &self.kind { Some(global) } else { None }
    }
}

/// One translation unit. Index it by [`Symbol`] or [`Func`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Module {
    pub symbols: PrimaryMap<Symbol, SymbolData>,
    pub functions: PrimaryMap<Func, Function>,
    #[serde(skip)]
    by_name: FxHashMap<String, Symbol>,
}

#[derive(Deserialize)]
struct Stored {
    symbols: PrimaryMap<Symbol, SymbolData>,
    functions: PrimaryMap<Func, Function>,
}

impl From<Stored> for Module {
    fn from(Stored { symbols, functions }: Stored) -> Self {
        let by_name = symbols.iter().map(|(symbol, data)| (data.name.clone(), symbol)).collect();
        Self { symbols, functions, by_name }
    }
}

impl Module {
    /// Adds a symbol, unless there is one of that name already.
    pub fn declare(&mut self, data: SymbolData) -> Symbol {
        *self.by_name.entry(data.name.clone()).or_insert_with(|| self.symbols.push(data))
    }

    /// Adds a body and makes it its symbol's.
    pub fn define(&mut self, function: Function) -> Func {
        self.symbols[function.symbol].body = Some(self.functions.next_key());
        self.functions.push(function)
    }

    pub fn lookup(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    /// The body that this module has under a name.
    pub fn function_named(&self, name: &str) -> Option<Func> {
        self[self.lookup(name)?].body
    }

    /// What the callee's declaration promises.
    pub fn facts(&self, callee: Callee) -> Option<&Facts> {
        let Callee::Direct(symbol) = callee else { return None };
        self[symbol].facts()
    }

    /// The body that a call of the symbol is sure to run.
    pub fn exact_body(&self, symbol: Symbol) -> Option<Func> {
        self[symbol].body.filter(|_| !self[symbol].interposable)
    }
}

impl Index<Symbol> for Module {
    type Output = SymbolData;

    fn index(&self, symbol: Symbol) -> &SymbolData {
        &self.symbols[symbol]
    }
}

impl Index<Func> for Module {
    type Output = Function;

    fn index(&self, func: Func) -> &Function {
        &self.functions[func]
    }
}
