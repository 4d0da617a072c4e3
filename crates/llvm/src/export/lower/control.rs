//! Lowers blocks, edges and phis. Every block of LLVM's is kept, and all its edges to one block are one edge.

use primrose_ir::{self as ir, Block, EdgeKind, EntityRef, IntType, Terminator, Type};
use rustc_hash::FxHashMap;

use super::{Lowering, Slot};
use crate::export::body::{End, Node, Op};

/// The labels of one case as intervals.
fn intervals(int: IntType, mut labels: Vec<u128>) -> Box<[(u128, u128)]> {
    labels.sort_unstable_by_key(|&label| int.order_key(label));
    let runs = labels.chunk_by(|&a, &b| int.order_key(a).checked_add(1) == Some(int.order_key(b)));
    runs.map(|run| (run[0], run[run.len() - 1])).collect()
}

impl Lowering<'_> {
    pub fn blocks(&mut self) {
        let (body, mut end) = (self.body, 0);
        let spans: Vec<_> = (body.blocks.iter())
            .map(|block| {
                end += block.length as usize;
                end - block.length as usize..end
            })
            .collect();
        for _ in 1..spans.len() {
            self.builder.function.add_block();
        }
        spans.iter().enumerate().for_each(|(block, span)| self.edges(block, span.end - 1));
        for block in self.order() {
            self.builder.block = Block::new(block);
            for node in spans[block].clone() {
                self.builder.loc = self.locs[node];
                self.instruction(node);
            }
        }
        (0..body.instructions.len()).for_each(|node| self.fill_phi(node));
    }

    /// Each block comes after those that dominate it, and the unreachable ones last.
    fn order(&self) -> Vec<usize> {
        let count = self.body.blocks.len();
        let (mut order, mut seen, mut next) = (vec![0], vec![false; count], 0);
        while let Some(&block) = order.get(next) {
            order.extend(self.body.successors(block).filter(|&to| !std::mem::replace(&mut seen[to], true)));
            next += 1;
        }
        order.extend((1..count).filter(|&block| !seen[block]));
        order
    }

    fn edges(&mut self, block: usize, last: Node) {
        let (body, operands) = (self.body, self.body.operands(last));
        let successors: Vec<_> = body.successors(block).collect();
        let mut edges: Vec<(usize, EdgeKind)> = Vec::new();
        match (body.op(last), &successors[..]) {
            (Some(Op::End(End::Branch)), &[yes, no]) if yes != no => {
                edges.extend([(yes, EdgeKind::True), (no, EdgeKind::False)]);
            }
            (Some(Op::End(End::Invoke)), &[next, handler]) => {
                edges.extend([(next, EdgeKind::Jump), (handler, EdgeKind::Exception)]);
            }
            (op, _) => {
                let mut labels = FxHashMap::<usize, Vec<u128>>::default();
                for (position, &to) in successors.iter().enumerate() {
                    let own = labels.entry(to).or_insert_with(|| {
                        edges.push((to, EdgeKind::Jump));
                        Vec::new()
                    });
                    own.extend(operands.get(position).and_then(|&label| body.integer(label)));
                }
                if let (Some(Op::End(End::Switch)), Some(&tested)) = (op, operands.first())
                    && let Some(int) = self.type_of(tested).as_int()
                {
                    for (to, kind) in &mut edges {
                        let own = labels.remove(to).unwrap_or_default();
                        *kind = if *to == successors[0] {
                            EdgeKind::Default
                        } else {
                            EdgeKind::Case(intervals(int, own))
                        };
                    }
                }
            }
        }
        for (to, kind) in edges {
            self.builder.function.add_edge(Block::new(block), Block::new(to), kind);
        }
    }

    pub fn end(&mut self, end: End, operands: &[Node]) {
        let function = &self.builder.function;
        let (edges, returns) = (&function[self.builder.block].succs, function.returns);
        let terminator = match (edges.first().map(|&edge| &function[edge].kind), operands) {
            (None, &[value]) if end == End::Return && returns != Type::Void => {
                Terminator::Return(Some(self.value_as(value, returns)))
            }
            (None, _) if end == End::Return => Terminator::Return(None),
            (None, _) => Terminator::Unreachable,
            (Some(EdgeKind::True), &[test]) => Terminator::Branch(self.value_as(test, Type::Bool)),
            (Some(EdgeKind::Default), &[tested, ..]) => {
                Terminator::Switch(self.value_as(tested, self.type_of(tested)))
            }
            _ if edges.len() == 1 || end == End::Invoke => Terminator::Jump,
            _ => Terminator::Opaque,
        };
        self.builder.terminate(terminator);
    }

    /// Each argument is made at the end of the block that it comes from.
    fn fill_phi(&mut self, node: Node) {
        let (Some(Op::Phi(blocks)), &Slot::Value(phi)) = (self.body.op(node), &self.slots[node]) else {
            return;
        };
        let ir::ValueData { ty, block: Some(block), .. } = self.builder.function[phi] else { return };
        let incoming: FxHashMap<_, _> = blocks.iter().copied().zip(self.body.operands(node)).collect();
        let mut arguments = Vec::new();
        for from in self.builder.function.predecessors(block).collect::<Vec<_>>() {
            let function = &mut self.builder.function;
            // A call that may throw must stay the last of its block.
            let throws = function[from].succs.last().is_some_and(|&edge| !function[edge].kind.is_normal());
            let call = function.blocks[from].insts.pop_if(|_| throws);
            (self.builder.block, self.builder.loc) = (from, function[from].terminator_loc);
            arguments.push(match incoming.get(&from.as_u32()) {
                Some(&argument) => self.value_as(argument, ty),
                None => self.unknown(ty),
            });
            self.builder.function.blocks[from].insts.extend(call);
        }
        self.builder.function.values[phi].op = ir::Op::Phi(arguments.into());
    }
}
