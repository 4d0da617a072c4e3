//! A function's structural signature, which ignores how its blocks, values and variables are numbered.
//!
//! Each block starts with a hash of its own contents. A few rounds then mix in its neighbours' hashes
//! (Weisfeiler and Leman's colour refinement), and the sorted results are hashed together. Equal
//! signatures suggest equal functions and prove nothing: constants and data flow are left out.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::{Block, Callee, Edge, Function, Module, Op, PrimaryMap};

const ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
            function.blocks.keys().map(|block| contents(module, function, block)).collect();
        for _ in 0..ROUNDS {
            let around =
                |edges: &[Edge], end: fn(&crate::EdgeData) -> Block| {
                    unordered(edges.iter().map(|&edge| {
                        hash((discriminant(&function[edge].kind), colours[end(&function[edge])]))
                    }))
                };
            colours = (function.blocks.iter())
                .map(|(block, data)| {
                    hash((
                        colours[block],
                        around(&data.preds, |edge| edge.from),
                        around(&data.succs, |edge| edge.to),
                    ))
                })
                .collect();
        }
        Self {
            blocks: function.blocks.len() as u32,
            edges: function.edges.len() as u32,
            instructions: function.blocks.values().map(|block| block.insts.len() as u32).sum(),
            hash: unordered(colours.values().copied()),
        }
    }
}

fn contents(module: &Module, function: &Function, block: Block) -> u64 {
    let inst = |&inst: &crate::Value| {
        let op = &function[inst].op;
        let detail = match op {
            Op::Unary(op, _) => op.word(),
            Op::Binary(op, ..) => op.word(),
            Op::Compare(cmp, ..) => cmp.word(),
            Op::Call { callee: Callee::Direct(symbol), .. } => &module[*symbol].name,
            Op::Asm { template: name, .. } | Op::Opaque { name, .. } => &function[*name],
            _ => "",
        };
        hash((discriminant(op), detail, function[inst].ty, op.operands().len()))
    };
    // The order of phis follows the numbering of variables, so it must not count.
    let (phis, rest) = function[block].insts.split_at(function.phis(block).count());
    let rest: Vec<_> = rest.iter().map(inst).collect();
    hash((unordered(phis.iter().map(inst)), rest, discriminant(&function[block].terminator)))
}

fn hash(item: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    item.hash(&mut hasher);
    hasher.finish()
}

fn unordered(hashes: impl Iterator<Item = u64>) -> u64 {
    let mut hashes: Vec<_> = hashes.collect();
    hashes.sort_unstable();
    hash(hashes)
}
