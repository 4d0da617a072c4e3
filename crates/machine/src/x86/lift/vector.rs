//! SSE, AVX and AVX-512 instructions.

use iced_x86::{EncodingKind, Mnemonic as M, OpKind, Register as Raw};
use smallvec::SmallVec;

use super::{Lifter, register, writes};
use crate::step::{Input, Op, Output, Register, XOR};
use crate::x86::mnemonics::{Shape, Traits, traits};

impl Lifter<'_> {
    pub(super) fn lift_vector(&mut self) -> Option<()> {
        let raw = self.raw;
        let &Traits { shape, .. } = traits(raw.mnemonic());
        let is_legacy = raw.encoding() == EncodingKind::Legacy;
        let last = raw.op_count() - 1;
        let is_plain = raw.op_mask() == Raw::None && !raw.is_broadcast();
        match shape {
            Shape::Hidden => None,
            Shape::Move { .. } if is_plain => {
                let value = self.read(1)?;
                self.assign(value)
            }
            Shape::MoveLane if is_plain => {
                let lane = if matches!(raw.mnemonic(), M::Movsd | M::Vmovsd) { 8 } else { 4 };
                let value = self.read_lane(last, lane)?;
                if raw.op0_kind() == OpKind::Memory {
                    return self.assign(value);
                }
                if raw.op1_kind() == OpKind::Memory {
                    let whole = self.output(0)?;
                    let parts = whole.register.parts(lane);
                    self.steps.copy(
                        value,
                        Output { parts, zeroed: (whole.parts | whole.zeroed) & !parts, ..whole },
                    );
                    return Some(());
                }
                self.steps.copy(value, Register::VECTOR_RESULT.write_low(lane));
                self.merge_lane(lane, raw.op1_register() == raw.op2_register())
            }
            Shape::Bitwise(table) if is_plain => {
                if table == XOR && raw.op_register(last) == raw.op_register(last - 1) {
                    return self.assign(Input::Number(0));
                }
                let inputs = [self.read(last - 1)?, self.read(last)?];
                self.compute(Op::Bitwise(table), &inputs, &[])
            }
            Shape::Scalar { reads, writes: lane, binary } if is_plain && raw.op0_register().is_xmm() => {
                let first = u32::from(!is_legacy) + u32::from(!binary);
                let inputs = (first..=last).map(|operand| self.read_lane(operand, reads.into()));
                let inputs: SmallVec<[_; 4]> = inputs.collect::<Option<_>>()?;
                self.steps.push(self.native(), &inputs, &[Register::VECTOR_RESULT.write_low(lane.into())]);
                self.merge_lane(lane.into(), true)
            }
            Shape::ReadsLane(lane)
                if is_plain && (raw.op1_register().is_xmm() || !writes(self.info.op0_access())) =>
            {
                let first = u32::from(writes(self.info.op0_access()));
                let inputs = (first..=last).map(|operand| self.read_lane(operand, lane.into()));
                let inputs: SmallVec<[_; 4]> = inputs.collect::<Option<_>>()?;
                self.compute(self.native(), &inputs, &self.flags_written())
            }
            _ => {
                let mut inputs = self.inputs()?;
                if matches!(raw.mnemonic(), M::Blendvps | M::Blendvpd | M::Pblendvb) {
                    inputs.push(Register::vector(0).read_low(16));
                }
                inputs.extend(register(raw.op_mask()).map(Register::read));
                self.compute(self.native(), &inputs, &self.flags_written())
            }
        }
    }

    /// Writes the scratch result to the destination's low lane. The other lanes come from the first source.
    fn merge_lane(&mut self, lane: usize, incidental: bool) -> Option<()> {
        let whole = self.output(0)?;
        let low = whole.register.parts(lane);
        let source = self.read(u32::from(self.raw.encoding() != EncodingKind::Legacy))?;
        if incidental || self.raw.encoding() != EncodingKind::Legacy {
            self.steps.copy(source, Output { parts: whole.parts & !low, incidental, ..whole });
        }
        self.steps.copy(Register::VECTOR_RESULT.read_low(lane), whole.register.write_parts(low));
        Some(())
    }
}
