//! AArch64 instructions as text. The decoder prints no aliases and no SVE operands, so those are added here.

use disarm64::{InsnDisplay, InsnOpcode, InsnOperand, decoder};
use disarm64_defn::{InsnBitField as Bits, InsnOperandClass as Class};

use super::{bits, word_of};
use crate::instruction::Instruction;

/// The instruction in the assembler's syntax, with 0 for the address that it refers to. Of an SVE instruction it shows
/// the registers, and then the encoding for the rest.
pub(crate) fn text(instruction: &Instruction) -> String {
    let word = word_of(instruction);
    let Some(opcode) = decoder::decode(word) else { return format!(".inst {word:#010x}") };
    let printed = opcode.display_at(0).to_string();
    let (name, operands) = printed.split_once(char::is_whitespace).unwrap_or((&printed, ""));
    let operands: Vec<_> = operands.trim().split(", ").collect();
    if printed.contains(":SVE_") || printed.contains(":SME_") {
        let operands: Vec<_> =
            opcode.definition().operands.iter().filter_map(|operand| registers(word, operand)).collect();
        return format!("{name} {} ({word:08x})", operands.join(", "));
    }
    let (name, operands) = match (name, operands.as_slice()) {
        ("subs", ["wzr" | "xzr", rest @ ..]) => ("cmp", rest.to_vec()),
        ("adds", ["wzr" | "xzr", rest @ ..]) => ("cmn", rest.to_vec()),
        ("ands", ["wzr" | "xzr", rest @ ..]) => ("tst", rest.to_vec()),
        ("orr", &[to, "wzr" | "xzr", from]) | ("movz", &[to, from, "lsl #0x0"]) => ("mov", vec![to, from]),
        ("madd", &[to, first, second, "wzr" | "xzr"]) => ("mul", vec![to, first, second]),
        ("ret", ["x30"]) => ("ret", Vec::new()),
        _ => (name, operands),
    };
    format!("{name} {}", operands.join(", ")).trim_end().to_owned()
}

fn registers(word: u32, operand: &InsnOperand) -> Option<String> {
    let names = operand.bit_fields.iter().filter_map(|field| {
        let kind = match (operand.class, field.bitfield) {
            (Class::ADDRESS, Bits::Rn | Bits::Rm) | (Class::INT_REG, _) => 'x',
            (Class::ADDRESS, Bits::SVE_Zn | Bits::SVE_Zm_16) => 'z',
            (Class::SVE_REG | Class::SVE_REGLIST, _) if operand.bit_fields.len() == 1 => 'z',
            (Class::PRED_REG, _) => 'p',
            (Class::SIMD_REG, _) => 'v',
            _ => return None,
        };
        Some(match (kind, bits(word, field.lsb.into(), field.width.into())) {
            ('x', 31) => {
                (if field.bitfield == Bits::Rn && operand.class == Class::ADDRESS { "sp" } else { "xzr" })
                    .to_owned()
            }
            (_, number) => format!("{kind}{number}"),
        })
    });
    let names = Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())?;
    Some(if operand.class == Class::ADDRESS { format!("[{names}]") } else { names })
}
