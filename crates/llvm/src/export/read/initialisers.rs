//! The front end sets a local structure or array with one `memset` or `memcpy`. A load learns only from a store of its
//! own place, so those of a small one are added after the call.

use primrose_ir::Access;

use super::Reader;
use crate::api::{Linkage, Opcode, TypeKind, Value, ValueKind};
use crate::export::body::{Op, Operand, Step};

const MOST_BYTES: u64 = 64;
const MOST_PARTS: usize = 16;

impl Reader<'_> {
    /// The constant that a call gives a whole local.
    fn initialiser(&self, call: Value) -> Option<Value> {
        let stem =
            call.callee_name().strip_prefix(b"llvm.mem")?.get(..4).filter(|_| call.passed_count() == 4)?;
        let [target, source, size, is_volatile] = [0, 1, 2, 3].map(|index| call.operand(index));
        let held = (target.opcode() == Opcode::ALLOCA).then(|| target.allocated_type())?;
        let value = match stem {
            b"set." if source.constant() == Some(0) && held.has_fixed_size() => held.zero(),
            b"cpy."
                if source.as_global_variable()?.is_constant_global()
                    && source.linkage() == Linkage::PRIVATE =>
            {
                source.initial_value()?
            }
            _ => return None,
        };
        let bytes = self.unit.layout.size_of(value.kind());
        (bytes <= MOST_BYTES && size.constant() == Some(bytes as i64) && is_volatile.constant() == Some(0))
            .then_some(value)
    }

    /// Lists the integers and null pointers of a constant, each with its offset.
    fn scalars(&self, value: Value, offset: u64, found: &mut Vec<(u64, Value)>) {
        match value.kind().kind() {
            TypeKind::INTEGER | TypeKind::POINTER => found.extend(
                matches!(value.class(), ValueKind::INTEGER | ValueKind::NULL).then_some((offset, value)),
            ),
            _ => {
                for (within, item) in super::tables::items(self.unit.layout, value) {
                    self.scalars(item, offset + within, found);
                }
            }
        }
    }

    pub fn initialise(&mut self, call: Value) {
        let Some(value) = self.initialiser(call).filter(|_| !self.unit.is_optimised) else { return };
        let (target, mut parts) = (call.operand(0), Vec::new());
        self.scalars(value, 0, &mut parts);
        for &(offset, part) in if parts.len() <= MOST_PARTS { &parts[..] } else { &[] } {
            let wanted = self.wanted(part.kind());
            let (reference, _) = self.reference(Access::Plain, target, offset * 8, wanted);
            let steps = [Step::Field { offset, is_last: false }].into_iter().collect();
            self.push(Op::Element { steps, spelling: 0 }, target.kind(), &[target], Default::default());
            let position = self.position_of(call);
            self.push(Op::Store(reference), call.kind(), &[part], position);
            self.body.instructions.last_mut().expect("it was just added").operands.push(Operand::Back(1));
        }
    }
}
