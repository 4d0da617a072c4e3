//! Hashes of a function, which clone records and profiles store.
//!
//! Each block starts with a hash of its own contents. A few rounds then mix in its neighbours' hashes
//! (Weisfeiler and Leman's colour refinement), and the sorted results are hashed together.
//!
//! The hashed bytes are a format. Numbers are little-endian, codes and lengths take 64 bits, and an operator is its
//! word in the text form. A new variant takes a new code, and no code ever changes.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::*;

const ROUNDS: usize = 3;
/// Ends a string, since no UTF-8 has it.
const END_OF_TEXT: u8 = 0xff;

/// A function's structure, however its blocks, values and variables are numbered. Equal signatures suggest equal
/// functions and prove nothing: constants and data flow are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub blocks: u32,
    pub edges: u32,
    pub instructions: u32,
    /// Covers each block's edges, operations, types, operand counts, callees and comparison codes.
    pub hash: u64,
}

impl Signature {
    pub fn of(module: &Module, function: &Function) -> Self {
        let mut colours: PrimaryMap<Block, u64> =
            function.blocks.keys().map(|block| block_hash(module, function, block)).collect();
        for _ in 0..ROUNDS {
            let around = |edges: &[Edge], end: fn(&EdgeData) -> Block| {
                let edges = edges.iter().map(|&edge| &function[edge]);
                unordered(edges.map(|edge| hash([edge_code(&edge.kind), colours[end(edge)]])))
            };
            let refined = |(block, data): (Block, &BlockData)| {
                let (preds, succs) =
                    (around(&data.preds, |edge| edge.from), around(&data.succs, |edge| edge.to));
                hash([colours[block], preds, succs])
            };
            colours = function.blocks.iter().map(refined).collect();
        }
        Self {
            blocks: function.blocks.len() as u32,
            edges: function.edges.len() as u32,
            instructions: function.blocks.values().map(|block| block.insts.len() as u32).sum(),
            hash: unordered(colours.values().copied()),
        }
    }
}

/// Tells whether a function has changed between two builds. Unlike the signature it covers constants and data flow.
/// It leaves out positions and the names of variables, so moving a function or editing its comments keeps it.
pub fn fingerprint(module: &Module, function: &Function) -> u64 {
    let Signature { blocks, edges, instructions, hash } = Signature::of(module, function);
    let mut bytes = [blocks, edges, instructions].map(u32::to_le_bytes).concat();
    put(&mut bytes, hash);
    for ValueData { op, .. } in function.values.values() {
        let operands = op.operands();
        put(&mut bytes, operands.len() as u64);
        bytes.extend(operands.iter().flat_map(|operand| operand.as_u32().to_le_bytes()));
        put(&mut bytes, op.place().is_some().into());
        if let Some(place) = op.place() {
            put(&mut bytes, place.offset as u64);
            put(&mut bytes, place.size.is_some().into());
            bytes.extend(place.size.into_iter().flat_map(u32::to_le_bytes));
        }
        match op {
            Op::Const(pattern) => bytes.extend(pattern.to_le_bytes()),
            Op::Float(number) => put(&mut bytes, number.to_bits()),
            _ => {}
        }
    }
    xxh3_64(&bytes)
}

fn block_hash(module: &Module, function: &Function, block: Block) -> u64 {
    let mut bytes = Vec::with_capacity(64);
    let mut inst_hash = |&inst: &Value| {
        let (code, detail) = op_code(module, function, &function[inst].op);
        bytes.clear();
        put(&mut bytes, code);
        bytes.extend(detail.bytes().chain([END_OF_TEXT]));
        put_type(&mut bytes, function[inst].ty);
        put(&mut bytes, function[inst].op.operands().len() as u64);
        xxh3_64(&bytes)
    };
    // The order of phis follows the numbering of variables, so it must not count.
    let (phis, rest) = function[block].insts.split_at(function.phis(block).count());
    let head = [unordered(phis.iter().map(&mut inst_hash)), rest.len() as u64];
    let tail = rest.iter().map(inst_hash).chain([terminator_code(function[block].terminator)]);
    hash(head.into_iter().chain(tail))
}

/// With the text that tells operations of one code apart.
fn op_code<'a>(module: &'a Module, function: &'a Function, op: &Op) -> (u64, &'a str) {
    match *op {
        Op::Param(_) => (0, ""),
        Op::Const(_) => (1, ""),
        Op::Float(_) => (2, ""),
        Op::Undef => (3, ""),
        Op::Phi(_) => (4, ""),
        Op::Unary(op, _) => (5, op.word()),
        Op::Binary(op, ..) => (6, op.word()),
        Op::Compare(cmp, ..) => (7, cmp.word()),
        Op::Select(..) => (8, ""),
        Op::Fma(..) => (9, ""),
        Op::Address(_) => (10, ""),
        Op::Load(_) => (11, ""),
        Op::Store(..) => (12, ""),
        Op::Call { callee: Callee::Direct(symbol), .. } => (13, &module[symbol].name),
        Op::Call { callee: Callee::Indirect(_), .. } => (13, ""),
        Op::Asm { template, .. } => (14, &function[template]),
        Op::Fence => (15, ""),
        Op::Opaque { name, .. } => (16, &function[name]),
    }
}

fn terminator_code(terminator: Terminator) -> u64 {
    match terminator {
        Terminator::Jump => 0,
        Terminator::Branch(_) => 1,
        Terminator::Switch(_) => 2,
        Terminator::Return(_) => 3,
        Terminator::Unreachable => 4,
        Terminator::Opaque => 5,
    }
}

fn edge_code(kind: &EdgeKind) -> u64 {
    match kind {
        EdgeKind::Jump => 0,
        EdgeKind::True => 1,
        EdgeKind::False => 2,
        EdgeKind::Case(_) => 3,
        EdgeKind::Default => 4,
        EdgeKind::Exception => 5,
        EdgeKind::Abnormal => 6,
    }
}

fn put_type(bytes: &mut Vec<u8>, ty: Type) {
    let code = match ty {
        Type::Void => 0,
        Type::Bool => 1,
        Type::Int(_) => 2,
        Type::Ptr(_) => 3,
        Type::Float(_) => 4,
        Type::Vector(_) => 5,
        Type::Opaque => 6,
    };
    put(bytes, code);
    if let Type::Vector(vector) = ty {
        let code = match vector.lane {
            Lane::Bool => 0,
            Lane::Int(_) => 1,
            Lane::Float(_) => 2,
        };
        put(bytes, code);
    }
    match ty.lane() {
        Type::Int(int) => {
            bytes.extend([int.bits, int.signed.into()]);
            put(bytes, int.overflow as u64);
        }
        Type::Ptr(bits) => bytes.push(bits),
        Type::Float(float) => put(bytes, float as u64),
        Type::Void | Type::Bool | Type::Vector(_) | Type::Opaque => {}
    }
    if let Type::Vector(VectorType { lanes, scalable, .. }) = ty {
        bytes.extend(lanes.to_le_bytes().into_iter().chain([scalable.into()]));
    }
}

fn put(bytes: &mut Vec<u8>, word: u64) {
    bytes.extend(word.to_le_bytes());
}

fn hash(words: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = Xxh3Default::new();
    words.into_iter().for_each(|word| hasher.update(&word.to_le_bytes()));
    hasher.digest()
}

fn unordered(hashes: impl Iterator<Item = u64>) -> u64 {
    let mut hashes: Vec<_> = hashes.collect();
    hashes.sort_unstable();
    hash([hashes.len() as u64].into_iter().chain(hashes))
}
