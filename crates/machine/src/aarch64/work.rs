//! What an AArch64 instruction costs and needs. The costs are round figures for the Neoverse cores.

use disarm64_defn::defn::Insn;
use disarm64_defn::{
    InsnClass as Class, InsnFeatureSet as Set, InsnOperandClass as Operand, InsnOperandKind as Kind,
};

use super::{access_bytes, bits, has_vector_address};
use crate::instruction::Work;

/// The length that scalable vectors are taken to have. Real ones run from 16 to 64 bytes.
pub(super) const SCALABLE_BYTES: u8 = 32;
const GATHERED_LANE: f32 = 1.5;

pub(super) fn of(word: u32, definition: &Insn) -> Work {
    let name = definition.mnemonic;
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let has = |class| definition.operands.iter().any(|operand| operand.class == class);
    let has_kind = |kind| definition.operands.iter().any(|operand| operand.kind == kind);
    let moves_register = name == "orr" && bits(word, 5, 5) == 31 && definition.class == Class::LOG_SHIFT
        || name == "orr" && bits(word, 5, 5) == bits(word, 16, 5) && definition.class == Class::ASIMDSAME;
    let is_pair = has_kind(Kind::Ft2) || has_kind(Kind::Rt2);
    let vector_bytes = match () {
        () if has(Operand::SVE_REG) || has(Operand::SVE_REGLIST) => SCALABLE_BYTES,
        () if moves_register => 0,
        () if has(Operand::SIMD_REG) || has(Operand::SIMD_REGLIST) => 8 << bits(word, 30, 1),
        () if has_kind(Kind::Ft2) => 16 * u8::from(bits(word, 30, 2) == 2),
        () if has_kind(Kind::Ft) => 16 * u8::from(access_bytes(word) == 16),
        () => 0,
    };
    let fused =
        starts(&["fmad", "fmsub", "fmsb", "fnmad", "fnmsub", "fnmsb", "fmla", "fmls", "fnml", "fcmla"]);
    let divides = starts(&["fdiv", "fsqrt"]);
    let float = fused
        || divides
        || starts(&["fadd", "fsub", "fmul", "fnmul", "fabd", "fcadd", "frecp", "frsqrt", "fscale"]);
    let is_gather = vector_bytes == SCALABLE_BYTES && starts(&["ld", "st"]) && has_vector_address(word);
    let cost = match () {
        () if moves_register || name == "movprfx" => 0.3,
        () if is_gather => GATHERED_LANE * f32::from(SCALABLE_BYTES / gathered_lane_bytes(word)),
        () if divides || starts(&["sdiv", "udiv"]) => 10.0 * f32::from(vector_bytes.div_ceil(16).max(1)),
        // It adds its lanes one after another.
        () if name == "fadda" => 12.0,
        () if starts(&["ld2", "ld3", "ld4", "st2", "st3", "st4"]) && vector_bytes > 0 => 4.0,
        () if matches!(definition.class, Class::LDSTEXCL | Class::LSE_ATOMIC) => 8.0,
        () if definition.class == Class::ASIMDALL || vector_bytes > 0 && name.ends_with('v') => 3.0,
        () if matches!(definition.class, Class::DP_3SRC | Class::FLOAT2INT) || starts(&["bl", "ret"]) => 2.0,
        () if float || is_pair || starts(&["mul", "mla", "mls", "mad", "smul", "umul", "sml", "uml"]) => 1.5,
        () => 1.0,
    };
    Work { cost, saves: 0.0, vector_bytes, float, fused, feature: feature(definition.feature_set) }
}

fn feature(set: Set) -> Option<&'static str> {
    Some(match set {
        Set::CRC => "crc",
        Set::LSE => "lse",
        Set::RDMA => "rdma",
        Set::DOTPROD => "dotprod",
        Set::FP_F16 | Set::SIMD_F16 => "fp16",
        Set::FP_16_V8_2A => "fp16fml",
        Set::AES => "aes",
        Set::SHA2 => "sha2",
        Set::SHA3 => "sha3",
        Set::SM4 => "sm4",
        Set::COMPNUM => "fcma",
        Set::JSCVT => "jscvt",
        Set::FRINTTS => "frintts",
        Set::FLAGM => "flagm",
        Set::RCPC => "rcpc",
        Set::RCPC2 => "rcpc2",
        Set::RCPC3 => "rcpc3",
        Set::I8MM | Set::I8MM_SVE => "i8mm",
        Set::BFLOAT16 | Set::BFLOAT16_SVE => "bf16",
        Set::MOPS => "mops",
        Set::CSSC => "cssc",
        Set::MEMTAG => "memtag",
        Set::SVE => "sve",
        Set::SVE2 => "sve2",
        Set::SVE2AES => "sve2-aes",
        Set::SVE2BITPERM => "sve2-bitperm",
        Set::SVE2SHA3 => "sve2-sha3",
        Set::SVE2SM4 => "sve2-sm4",
        Set::SME => "sme",
        Set::SME2 => "sme2",
        _ => return None,
    })
}

fn gathered_lane_bytes(word: u32) -> u8 {
    let is_wide = match (bits(word, 29, 1), bits(word, 13, 3)) {
        (0, _) => bits(word, 30, 1) == 1,
        (_, 0b101) => bits(word, 21, 2) != 0b11,
        _ => bits(word, 22, 1) == 0,
    };
    if is_wide { 8 } else { 4 }
}
