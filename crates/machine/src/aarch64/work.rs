//! What an AArch64 instruction asks of the CPU.

use disarm64_defn::defn::Insn;
use disarm64_defn::{
    InsnClass as Encoding, InsnFeatureSet as Set, InsnOperandClass as Operand, InsnOperandKind as Kind,
};

use super::{access_bytes, bits, has_vector_address};
use crate::costs::Class;
use crate::instruction::Work;

/// The length that scalable vectors are taken to have. Real ones run from 16 to 64 bytes.
pub(super) const SCALABLE_BYTES: u8 = 32;

pub(super) fn of(word: u32, definition: &Insn) -> Work {
    let name = definition.mnemonic;
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let has = |class| definition.operands.iter().any(|operand| operand.class == class);
    let has_kind = |kind| definition.operands.iter().any(|operand| operand.kind == kind);
    let moves_register = name == "orr" && bits(word, 5, 5) == 31 && definition.class == Encoding::LOG_SHIFT
        || name == "orr" && bits(word, 5, 5) == bits(word, 16, 5) && definition.class == Encoding::ASIMDSAME;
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
    let (loads, stores) = (starts(&["ld"]), starts(&["st"]));
    let in_vectors =
        vector_bytes > 0 || has(Operand::FP_REG) || has(Operand::SISD_REG) || has(Operand::SIMD_ELEMENT);
    let multiplies =
        name.contains("mul") || name.contains("dot") || name.contains("ml") || starts(&["mad", "msb"]);
    // `ld2` to `ld4` and their stores move that many vectors, and interleave them.
    let interleaved = name.get(2..3).and_then(|count| count.parse().ok()).filter(|_| loads || stores);
    let accesses = match () {
        () if is_gather => SCALABLE_BYTES / gathered_lane_bytes(word),
        () => interleaved.unwrap_or(1 + u8::from(is_pair && vector_bytes > 0)),
    };
    let (class, operations) = match () {
        () if moves_register || name == "movprfx" => (Class::Move, 1),
        () if matches!(definition.class, Encoding::LDSTEXCL | Encoding::LSE_ATOMIC) => (Class::Call, 1),
        () if is_gather => (Class::Transfer, accesses),
        () if interleaved > Some(1) => (Class::Shuffle, accesses),
        () if loads || stores => (Class::Move, 1),
        () if matches!(name, "bl" | "blr") => (Class::Call, 1),
        () if matches!(
            definition.class,
            Encoding::BRANCH_IMM
                | Encoding::BRANCH_REG
                | Encoding::CONDBRANCH
                | Encoding::COMPBRANCH
                | Encoding::TESTBRANCH
        ) =>
        {
            (Class::Jump, 1)
        }
        () if divides => (Class::FloatDivide, 1),
        () if starts(&["sdiv", "udiv"]) => (Class::Divide, 1),
        // It adds its lanes one after another.
        () if name == "fadda" => (Class::Float, SCALABLE_BYTES >> bits(word, 22, 2)),
        // Predicates are made by the unit that multiplies.
        () if !in_vectors && (definition.class == Encoding::DP_3SRC || has(Operand::PRED_REG)) => {
            (Class::Multiply, 1)
        }
        () if !in_vectors => (Class::Integer, 1),
        () if has(Operand::INT_REG) => (Class::Transfer, 1),
        () if definition.class == Encoding::ASIMDALL
            || vector_bytes > 0 && name.ends_with('v') && name != "rev" =>
        {
            (Class::Permute, 1)
        }
        () if float || name.contains("cvt") || starts(&["frint"]) => (Class::Float, 1),
        () if multiplies => (Class::VectorMultiply, 1),
        () if starts(&["zip", "uzp", "trn", "tb", "ext", "dup", "ins", "rev"]) || name.contains("unpk") => {
            (Class::Shuffle, 1)
        }
        () => (Class::Vector, 1),
    };
    // An SVE instruction that reads its destination names it twice, or accumulates.
    let names_twice = definition
        .operands
        .split_first()
        .is_some_and(|(first, rest)| rest.iter().any(|operand| operand.kind == first.kind));
    let accumulates = multiplies && !name.contains("mul") || fused || starts(&["inc", "dec", "saba", "uaba"]);
    let is_scalable = matches!(definition.feature_set, Set::SVE | Set::SVE2);
    Work {
        class,
        operations,
        loads: accesses * u8::from(loads),
        stores: accesses * u8::from(stores),
        overwrites: is_scalable && !names_twice && !accumulates,
        vector_bytes,
        float,
        fused,
        feature: feature(definition.feature_set),
    }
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
