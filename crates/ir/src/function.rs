//! Functions: arenas of blocks, edges and values.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Block, Edge, Local, LocalData, Name, Op, Symbol, Type, Value};

/// A position in the source. Lines and columns count from 1; column 0 is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loc {
    pub file: Name,
    pub line: u32,
    pub column: u32,
}

/// How the user's flags change the meaning of a function. The default is ISO C with no flags.
/// Integer overflow is part of each [`crate::IntType`]. The order of the fields is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Semantics {
    /// An object may live at address zero, so an access says nothing about its pointer.
    pub null_is_valid: bool,
    /// Pointer arithmetic may wrap around.
    pub pointers_wrap: bool,
    /// A load, a store or a division may throw instead of being undefined.
    pub non_call_exceptions: bool,
    /// The compiler may assume that no float is a NaN or infinite.
    pub finite_math: bool,
    /// The compiler may ignore the sign of a zero.
    pub no_signed_zeros: bool,
    /// The rounding mode may be any.
    pub dynamic_rounding: bool,
    /// The compiler may reassociate floats and use reciprocals.
    pub reassociate: bool,
    /// The compiler may fuse a multiplication and an addition.
    pub contract: bool,
    /// Floats may be held with more precision than their type has.
    pub excess_precision: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValueData {
    pub op: Op,
    pub ty: Type,
    /// `None` for parameters, constants and other [invariant](Op::is_invariant) values.
    pub block: Option<Block>,
    pub loc: Option<Loc>,
    /// The source variable that holds it. Failing that, a load or a store has the source's spelling of its
    /// place, without the pointer that it is behind: `.next`, or `table[].size`.
    pub name: Option<Name>,
}

/// How a block ends. Any block may also have exception and abnormal edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Terminator {
    /// One [`EdgeKind::Jump`].
    Jump,
    /// On a boolean: one [`EdgeKind::True`] and one [`EdgeKind::False`].
    Branch(Value),
    /// On an integer: any number of [`EdgeKind::Case`] and at most one [`EdgeKind::Default`].
    Switch(Value),
    Return(Option<Value>),
    /// Control does not pass the end of the block, as after a call that never returns.
    Unreachable,
    /// Any of the block's edges may be taken, as by a computed `goto` or the choice of a handler.
    Opaque,
}

impl Terminator {
    pub fn operand(mut self) -> Option<Value> {
        self.operand_mut().copied()
    }

    pub fn operand_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Branch(value) | Self::Switch(value) => Some(value),
            Self::Return(value) => value.as_mut(),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockData {
    /// In order of execution, phis first.
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    pub terminator_loc: Option<Loc>,
    pub preds: SmallVec<[Edge; 4]>,
    pub succs: SmallVec<[Edge; 4]>,
    /// The host's estimate of how often it runs for each call of the function.
    pub frequency: Option<f32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EdgeKind {
    Jump,
    True,
    False,
    /// Inclusive intervals of bit patterns, in the order of the switched type. No two cases overlap.
    Case(Box<[(u128, u128)]>),
    /// Every value that no `Case` edge of the block takes.
    Default,
    /// The block's last instruction threw. It has no result and implies nothing about its operands, but
    /// may have had any of its effects.
    Exception,
    /// A transfer such as `longjmp` or a computed `goto`. The block's last instruction may not have finished.
    Abnormal,
}

impl EdgeKind {
    /// The intervals of a [`Self::Case`]. Other edges have none.
    pub fn cases(&self) -> &[(u128, u128)] {
        if let Self::Case(spans) = self { spans } else { &[] }
    }

    /// Whether the edge is taken only once every instruction of its block has finished.
    pub fn is_normal(&self) -> bool {
        !matches!(self, Self::Exception | Self::Abnormal)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EdgeData {
    pub from: Block,
    pub to: Block,
    pub kind: EdgeKind,
}

/// One function's body. Index it by [`Value`], [`Block`], [`Edge`], [`Local`] or [`Name`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub symbol: Symbol,
    pub loc: Option<Loc>,
    pub semantics: Semantics,
    pub params: Vec<Value>,
    /// Whether it takes further arguments after `params`.
    pub variadic: bool,
    pub returns: Type,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub edges: PrimaryMap<Edge, EdgeData>,
    pub values: PrimaryMap<Value, ValueData>,
    pub locals: PrimaryMap<Local, LocalData>,
    pub names: PrimaryMap<Name, Box<str>>,
}

impl Function {
    /// A function with only its entry block.
    pub fn new(symbol: Symbol, returns: Type) -> Self {
        let mut function = Self {
            symbol,
            loc: None,
            semantics: Semantics::default(),
            params: Vec::new(),
            variadic: false,
            returns,
            blocks: PrimaryMap::new(),
            edges: PrimaryMap::new(),
            values: PrimaryMap::new(),
            locals: PrimaryMap::new(),
            names: PrimaryMap::new(),
        };
        function.add_block();
        function
    }

    /// The first block. No edge leads to it.
    pub fn entry(&self) -> Block {
        Block::from_u32(0)
    }

    /// Adds an empty block that ends in [`Terminator::Unreachable`].
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData {
            insts: Vec::new(),
            terminator: Terminator::Unreachable,
            terminator_loc: None,
            preds: SmallVec::new(),
            succs: SmallVec::new(),
            frequency: None,
        })
    }

    pub fn add_edge(&mut self, from: Block, to: Block, kind: EdgeKind) -> Edge {
        let edge = self.edges.push(EdgeData { from, to, kind });
        self.blocks[from].succs.push(edge);
        self.blocks[to].preds.push(edge);
        edge
    }

    pub fn add_param(&mut self, ty: Type) -> Value {
        let param = self.add_invariant(Op::Param(self.params.len() as u32), ty);
        self.params.push(param);
        param
    }

    /// Adds a value that belongs to no block, such as a constant.
    pub fn add_invariant(&mut self, op: Op, ty: Type) -> Value {
        self.values.push(ValueData { op, ty, block: None, loc: None, name: None })
    }

    /// Adds an instruction at the end of a block.
    pub fn append(&mut self, block: Block, op: Op, ty: Type) -> Value {
        let value = self.values.push(ValueData { op, ty, block: Some(block), loc: None, name: None });
        self.blocks[block].insts.push(value);
        value
    }

    pub fn successors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> + Clone {
        self[block].succs.iter().map(|&edge| self[edge].to)
    }

    pub fn predecessors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> + Clone {
        self[block].preds.iter().map(|&edge| self[edge].from)
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self[block].insts.iter().copied().take_while(|&value| matches!(self[value].op, Op::Phi(_)))
    }

    /// The position of an edge among its target's incoming edges, and so of its argument in each phi.
    pub fn pred_index(&self, edge: Edge) -> usize {
        self[self[edge].to]
            .preds
            .iter()
            .position(|&pred| pred == edge)
            .expect("an edge is listed at its target")
    }

    /// The type of an instruction's result, or of what it stores.
    pub fn worked_on(&self, value: Value) -> Type {
        self[if let Op::Store(_, stored) = self[value].op { stored } else { value }].ty
    }

    /// The bit pattern of an integer, boolean or pointer constant.
    pub fn constant(&self, value: Value) -> Option<u128> {
        if let Op::Const(pattern) = self[value].op { Some(pattern) } else { None }
    }
}

macro_rules! index_by {
    ($($key:ty => $arena:ident: $data:ty,)*) => {$(
        impl Index<$key> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, key: $key) -> &$data {
                &self.$arena[key]
            }
        }
    )*};
}

index_by! {
    Block => blocks: BlockData,
    Edge => edges: EdgeData,
    Value => values: ValueData,
    Local => locals: LocalData,
    Name => names: str,
}
