//! Lowers blocks, edges and terminators. Every block and edge of GCC's is kept, in its order.

use std::collections::BTreeMap;

use primrose_ir::{self as ir, Terminator, Type};

use super::lower::Lowering;
use super::{Block, BlockId, Case, EdgeKind, Statement};

const FREQUENCY_UNIT: f32 = 65536.0;

/// The values that lead to each target of a switch, apart from its default one.
type Arms = BTreeMap<BlockId, Vec<(u128, u128)>>;

impl Lowering<'_> {
    pub fn blocks(&mut self) {
        for _ in 1..self.source.blocks.len() {
            self.builder.function.add_block();
        }
        for (id, block) in (0..).map(ir::Block::from_u32).zip(&self.source.blocks) {
            self.builder.block = id;
            self.builder.loc = None;
            self.builder.function.blocks[id].frequency =
                block.frequency.map(|runs| runs as f32 / FREQUENCY_UNIT);
            let unusual =
                block.edges.iter().any(|edge| matches!(edge.kind, EdgeKind::Exception | EdgeKind::Abnormal));
            for (count, (position, statement)) in (1..).zip(&block.statements) {
                self.move_to(*position);
                self.statement(statement, unusual && count == block.statements.len());
            }
            self.end(block);
        }
    }

    fn end(&mut self, block: &Block) {
        let count = |kind| block.edges.iter().filter(|edge| edge.kind == kind).count();
        let shape = (count(EdgeKind::Plain), count(EdgeKind::True), count(EdgeKind::False));
        let mut arms = Arms::new();
        let last = block.statements.last().map(|(_, statement)| statement);
        let terminator = match (last, shape) {
            (Some(&Statement::Branch(test)), (0, 1, 1)) => Terminator::Branch(self.value(test)),
            (Some(&Statement::Switch { index, default, ref cases }), (_, 0, 0)) => {
                match self.arms(self.type_of(index), default, cases) {
                    Some(found) => {
                        arms = found;
                        Terminator::Switch(self.value(index))
                    }
                    None => Terminator::Opaque,
                }
            }
            (Some(&Statement::Return(Some(node))), (0, 0, 0))
                if self.builder.function.returns != Type::Void =>
            {
                let value = self.value(node);
                Terminator::Return(Some(self.coerce(value, self.builder.function.returns)))
            }
            (_, (0, 0, 0)) if block.leaves => Terminator::Return(None),
            (_, (0, 0, 0)) if count(EdgeKind::Abnormal) == 0 => Terminator::Unreachable,
            (_, (1, 0, 0)) => Terminator::Jump,
            _ => Terminator::Opaque,
        };
        self.builder.terminate(terminator);
        for edge in &block.edges {
            let kind = match (edge.kind, terminator) {
                (EdgeKind::Exception, _) => ir::EdgeKind::Exception,
                (EdgeKind::Abnormal, _) => ir::EdgeKind::Abnormal,
                (EdgeKind::True, Terminator::Branch(_)) => ir::EdgeKind::True,
                (EdgeKind::False, Terminator::Branch(_)) => ir::EdgeKind::False,
                (_, Terminator::Switch(_)) if matches!(last, Some(&Statement::Switch { default, .. }) if default == edge.to) => {
                    ir::EdgeKind::Default
                }
                (_, Terminator::Switch(_)) => {
                    ir::EdgeKind::Case(arms.remove(&edge.to).unwrap_or_default().into())
                }
                _ => ir::EdgeKind::Jump,
            };
            self.builder.function.add_edge(self.builder.block, ir::Block::from_u32(edge.to), kind);
        }
    }

    /// `None` if the index is no integer that the IR has, or a label does not fit it.
    fn arms(&self, ty: Type, default: BlockId, cases: &[Case]) -> Option<Arms> {
        let int = ty.as_int()?;
        let pattern = |node| {
            let value = self.integer(node)?;
            let extended = if int.signed { int.sign_extend(value) as u128 } else { value & int.mask() };
            (extended == value).then_some(value & int.mask())
        };
        let mut arms = Arms::new();
        for case in cases.iter().filter(|case| case.to != default) {
            arms.entry(case.to).or_default().push((pattern(case.low)?, pattern(case.high)?));
        }
        Some(arms)
    }
}
