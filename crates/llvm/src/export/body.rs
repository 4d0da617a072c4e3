//! A function as it is stored: LLVM's own instructions, flattened into tables, with what debug information says of
//! names and signs.

use bstr::BString;
use primrose_host::bodies::{self, Position};
use primrose_ir::{Access, BinaryOp, Cmp, Effects, Semantics, Type};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Changes whenever the records below do.
pub const VERSION: u16 = 1;

// Positions in the tables of a `Body`. Text 0 is empty, and stands for none.
pub type TextId = u32;
pub type TypeId = u32;
pub type SymbolId = u32;
pub type BlockId = u32;

/// An instruction's position, or a constant's after all of those.
pub type Node = usize;

/// Whether an integer is signed, where the source or an operation says.
pub type Sign = Option<bool>;

#[derive(Default, Serialize, Deserialize)]
pub struct Body {
    pub symbol: SymbolId,
    pub position: Position,
    pub in_system_header: bool,
    pub semantics: Semantics,
    /// Whether signed overflow is defined throughout.
    pub wraps: bool,
    /// Passes run operations that the source would have skipped, so an overflow or a long shift may be harmless.
    pub is_optimised: bool,
    pub pointer_bits: u8,
    pub variadic: bool,
    pub returns: TypeId,
    /// The first has the parameters, and LLVM's follow.
    pub blocks: Vec<Block>,
    /// Those of each block in turn. The last of a block is an [`Op::End`].
    pub instructions: Vec<Instruction>,
    pub constants: Vec<(TypeId, Constant)>,
    pub texts: Vec<BString>,
    /// Integers are unsigned here. Each has the bytes that it is stored in, or 0.
    pub types: Vec<(Type, u64)>,
    pub symbols: Vec<Symbol>,
}

#[derive(Serialize, Deserialize)]
pub struct Block {
    pub length: u32,
    /// In LLVM's order, with its repeats, and each as a distance from this block.
    pub successors: SmallVec<[i32; 2]>,
}

#[derive(Serialize, Deserialize)]
pub struct Instruction {
    pub op: Op,
    pub ty: TypeId,
    pub operands: SmallVec<[Operand; 2]>,
    pub position: Position,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Operand {
    /// So many instructions before. Distances repeat, and so compress.
    Back(u32),
    At(u32),
    Constant(u32),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Constant {
    Integer(u128),
    Float(f64),
    /// So many bytes into a symbol.
    Address(SymbolId, i64),
    Unknown,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Symbol {
    pub linked: bodies::Symbol,
    /// The name of a variable in the source.
    pub spelling: BString,
    /// Those of a function's result and parameters, or none. A call and its callee must agree on them.
    pub signs: SmallVec<[bool; 8]>,
}

/// A local variable of the source, or a temporary with no name.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Variable {
    pub name: TextId,
    pub sign: Sign,
}

#[derive(Serialize, Deserialize)]
pub enum Op {
    /// `copied` is the type of what it points to, if the function gets its own copy of that.
    Parameter {
        name: TextId,
        copied: Option<TypeId>,
    },
    /// An `alloca` that runs once.
    Local {
        variable: Variable,
        holds: TypeId,
    },
    Load(Reference),
    /// Of its first operand, at its second.
    Store(Reference),
    /// An address within its first operand. `spelling` is what that adds in the source, such as `.items[]`.
    Element {
        steps: SmallVec<[Step; 1]>,
        spelling: TextId,
    },
    /// `is_exact` says that signed overflow is undefined.
    Binary {
        op: BinaryOp,
        sign: Sign,
        is_exact: bool,
    },
    Negate,
    Compare(Cmp, Sign),
    Convert {
        from: Sign,
        to: Sign,
    },
    Bitcast,
    Copy,
    Select,
    /// With the block that each operand comes from.
    Phi(Vec<BlockId>),
    /// Of its last operand. `copied` has the positions of the arguments that point to what is passed, and its types.
    Call {
        copied: Vec<(u32, TypeId)>,
    },
    Assembly(TextId),
    Fence,
    Other(TextId, Effects),
    End(End),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Reference {
    pub access: Access,
    /// What the source adds to the spelling of the address, such as the member of a union.
    pub spelling: TextId,
    pub sign: Sign,
    /// The lowest bit and the width of a bit-field. It is the low bits of the value, which a load extends by `sign`.
    pub bits: Option<(u8, u8)>,
}

/// Sizes are in bytes. The first two each take the next operand.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Step {
    /// Arithmetic on the pointer.
    Along {
        stride: u64,
    },
    Index {
        stride: u64,
        length: u32,
    },
    Field {
        offset: u64,
        is_last: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    /// To any successor, or to none.
    Jump,
    Branch,
    /// The first successor is the default, and each other has the operand at its position for a label.
    Switch,
    /// To the second successor if the call before has thrown.
    Invoke,
    Return,
}

impl Body {
    pub fn operands(&self, node: Node) -> SmallVec<[Node; 4]> {
        let resolve = |operand: &Operand| match *operand {
            Operand::Back(distance) => node.wrapping_sub(distance as usize),
            Operand::At(at) => at as usize,
            Operand::Constant(index) => self.instructions.len().saturating_add(index as usize),
        };
        self.instructions[node].operands.iter().map(resolve).collect()
    }

    pub fn node_count(&self) -> usize {
        self.instructions.len() + self.constants.len()
    }

    pub fn op(&self, node: Node) -> Option<&Op> {
        Some(&self.instructions.get(node)?.op)
    }

    pub fn constant(&self, node: Node) -> Option<Constant> {
        Some(self.constants[node.checked_sub(self.instructions.len())?].1)
    }

    pub fn integer(&self, node: Node) -> Option<u128> {
        if let Constant::Integer(pattern) = self.constant(node)? { Some(pattern) } else { None }
    }

    pub fn type_id(&self, node: Node) -> TypeId {
        match node.checked_sub(self.instructions.len()) {
            Some(index) => self.constants[index].0,
            None => self.instructions[node].ty,
        }
    }

    pub fn ty(&self, node: Node) -> Type {
        self.types[self.type_id(node) as usize].0
    }

    /// The symbol whose address a node is.
    pub fn named(&self, node: Node) -> Option<SymbolId> {
        if let Constant::Address(symbol, 0) = self.constant(node)? { Some(symbol) } else { None }
    }

    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.blocks[block]
            .successors
            .iter()
            .map(move |&distance| block.wrapping_add_signed(distance as isize))
    }
}
