//! Refuses a stored body that lowering could not follow: one with an index that leads nowhere. Lowering never recurses,
//! and the IR's verifier checks the rest.

use primrose_ir::Type;

use super::body::{Body, Constant, Op, Reference};

fn within<T>(table: &[T], index: u32) -> bool {
    (index as usize) < table.len()
}

impl Body {
    pub fn fits_together(&self) -> bool {
        let is_width = |bits| (1..=128).contains(&bits);
        let is_type = |&(ty, _): &(Type, u64)| ty.lane().as_int().is_none_or(|int| is_width(int.bits));
        let is_constant = |&(ty, constant): &(u32, Constant)| {
            within(&self.types, ty)
                && !matches!(constant, Constant::Address(symbol, _) if !within(&self.symbols, symbol))
        };
        within(&self.symbols, self.symbol)
            && within(&self.texts, self.position.file)
            && within(&self.types, self.returns)
            && is_width(self.pointer_bits)
            && self.types.iter().all(is_type)
            && self.constants.iter().all(is_constant)
            && self.has_whole_blocks()
            && self.instructions.iter().enumerate().all(|(node, instruction)| {
                within(&self.types, instruction.ty)
                    && within(&self.texts, instruction.position.file)
                    && self.operands(node).iter().all(|&operand| operand < self.node_count())
                    && self.is_sound(&instruction.op)
            })
    }

    /// Nothing leads to the entry block.
    fn has_whole_blocks(&self) -> bool {
        let count = self.blocks.len();
        count > 0
            && self.blocks.iter().all(|block| block.length > 0)
            && self.blocks.iter().map(|block| u64::from(block.length)).sum::<u64>()
                == self.instructions.len() as u64
            && (0..count).flat_map(|block| self.successors(block)).all(|to| (1..count).contains(&to))
    }

    fn is_sound(&self, op: &Op) -> bool {
        let (text, ty) = (|text| within(&self.texts, text), |ty| within(&self.types, ty));
        match *op {
            Op::Parameter { name, copied } => text(name) && copied.is_none_or(ty),
            Op::Local { variable, holds } => text(variable.name) && ty(holds),
            Op::Load(Reference { spelling, bits, .. }) | Op::Store(Reference { spelling, bits, .. }) => {
                text(spelling) && bits.is_none_or(|(_, width)| (1..=128).contains(&width))
            }
            Op::Element { spelling: name, .. } | Op::Assembly(name) | Op::Other(name, _) => text(name),
            Op::Call { ref copied } => copied.iter().all(|&(_, copy)| ty(copy)),
            _ => true,
        }
    }
}
