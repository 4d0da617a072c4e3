//! A function as the plugin sends it (`plugin/export.cc`), and its lowering to the neutral IR.
//!
//! The form is GIMPLE's own, flattened into tables, and is the same before and after GCC builds SSA. It is
//! self-contained and serialises to the bytes that came in, so a build can store it and leave the lowering
//! to whoever needs the IR. It is checked as it is decoded, and a store must carry [`VERSION`].

mod check;
mod control;
mod lower;
mod operations;
mod places;

use bstr::BString;
use primrose_host::bodies::{Position, Symbol};
use primrose_ir::{Effects, Overflow, Semantics};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Changes whenever the records below do.
pub const VERSION: u16 = 2;

// Positions in the tables of a `Function`. Text 0 is empty, and stands for none.
type TextId = u32;
type TypeId = u32;
type SymbolId = u32;
type NodeId = u32;
type BlockId = u32;

type Nodes = SmallVec<[NodeId; 4]>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Function {
    symbol: SymbolId,
    position: Position,
    pub in_system_header: bool,
    semantics: Semantics,
    params: Nodes,
    variadic: bool,
    returns: TypeId,
    /// The IR's blocks, in order: GCC's entry block first, and no exit block.
    pub blocks: Vec<Block>,
    texts: Vec<BString>,
    types: Vec<Type>,
    symbols: Vec<Symbol>,
    nodes: Vec<Node>,
}

impl Function {
    /// Its name in the assembly.
    pub fn symbol(&self) -> &BString {
        &self.symbols[self.symbol as usize].name
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    /// GCC's index.
    pub index: u32,
    /// Runs for each call, in units of 2^-16.
    frequency: Option<u64>,
    /// Whether it has an edge to GCC's exit block.
    leaves: bool,
    edges: SmallVec<[Edge; 2]>,
    statements: Vec<(Position, Statement)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Edge {
    to: BlockId,
    kind: EdgeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum EdgeKind {
    Plain,
    True,
    False,
    Exception,
    Abnormal,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Statement {
    Assign {
        target: NodeId,
        source: NodeId,
    },
    /// The end of an object's life, or its start.
    Clobber(NodeId),
    Phi {
        target: NodeId,
        arguments: Vec<(BlockId, NodeId)>,
    },
    Call {
        target: Option<NodeId>,
        callee: Callee,
        arguments: Nodes,
    },
    Asm {
        template: TextId,
        outputs: Nodes,
        inputs: Nodes,
    },
    Branch(NodeId),
    Switch {
        index: NodeId,
        default: BlockId,
        cases: Vec<Case>,
    },
    Return(Option<NodeId>),
    /// A computed `goto`, a rethrow or the choice of a handler.
    Transfer(TextId),
    /// Such as an OpenMP directive, which may assign variables unseen and run blocks in other threads.
    Unknown(TextId),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Case {
    low: NodeId,
    high: NodeId,
    to: BlockId,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Callee {
    Direct(SymbolId),
    Builtin { symbol: SymbolId, code: TextId },
    Internal { name: TextId, effects: Effects },
    Indirect(NodeId),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Type {
    Void,
    Integer { bits: u32, signed: bool, overflow: Overflow },
    Pointer { bits: u32 },
    Float { significand_bits: u32 },
    Vector { lane: TypeId, lanes: u64, scalable: bool },
    Other,
}

/// An operand, or the right side of an assignment. It refers only to earlier nodes.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Node {
    /// An SSA name. Its version is `versions_on` from that of the name before. `initial` is the variable
    /// whose value on entry it is.
    Name {
        ty: TypeId,
        name: TextId,
        versions_on: i32,
        initial: Option<NodeId>,
    },
    /// A variable that is not in memory, and not yet in SSA form.
    Register {
        ty: TypeId,
        name: TextId,
    },
    Local {
        variable: Variable,
        escaped: bool,
    },
    Global {
        variable: Variable,
        symbol: SymbolId,
    },
    Int {
        ty: TypeId,
        low: i64,
        high: i64,
    },
    /// The two halves of an `f64`.
    Real {
        ty: TypeId,
        low: u32,
        high: u32,
    },
    /// `spelling` is what follows the base in the source, such as `.items[].next`.
    Memory {
        reference: Reference,
        bits: u64,
        volatile: bool,
        spelling: TextId,
    },
    Address(Reference),
    /// `code` is GCC's name for the operation.
    Expression {
        code: TextId,
        ty: TypeId,
        operands: Nodes,
    },
}

/// Here and in [`Node::Memory`], a size of 0 bits is an unknown one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Variable {
    ty: TypeId,
    name: TextId,
    bits: u64,
    volatile: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Reference {
    ty: TypeId,
    base: NodeId,
    through_pointer: bool,
    /// In bits.
    offset: i64,
    indices: Vec<Index>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Index {
    value: NodeId,
    stride: u64,
    /// 0 if unknown.
    length: u32,
}

impl Node {
    fn ty(&self) -> TypeId {
        match self {
            Self::Local { variable, .. } | Self::Global { variable, .. } => variable.ty,
            Self::Memory { reference, .. } | Self::Address(reference) => reference.ty,
            Self::Name { ty, .. }
            | Self::Register { ty, .. }
            | Self::Int { ty, .. }
            | Self::Real { ty, .. }
            | Self::Expression { ty, .. } => *ty,
        }
    }
}
