//! What an x86-64 instruction costs and needs.
//!
//! The costs are round figures for Intel and AMD cores since Haswell and Zen, between an instruction's issue slots and
//! its latency. Where the two makers differ much, as for `bsr` or a shift by `cl`, they lie between them.

use iced_x86::{CpuidFeature as Cpuid, EncodingKind, Instruction, Mnemonic as M, OpKind, Register};

use super::has_memory_operand;
use super::mnemonics::{Shape, traits};
use crate::instruction::Work;
use crate::step::XOR;

/// A copy between registers is done by renaming, and takes only room in the front end.
const RENAME: f32 = 0.3;
/// What a memory operand adds to an operation.
const MEMORY_OPERAND: f32 = 0.7;
/// AMD cores run `bsr` from microcode.
const BIT_SCAN: f32 = 8.0;
const GATHERED_LANE: f32 = 2.0;

pub(super) fn of(raw: &Instruction) -> Work {
    let registers = || (0..raw.op_count()).map(|operand| raw.op_register(operand));
    let width = registers().filter(|register| register.is_vector_register()).map(Register::size).max();
    let in_memory = has_memory_operand(raw) && raw.mnemonic() != M::Lea;
    let operand_cost = if in_memory { MEMORY_OPERAND } else { 0.0 };
    let mut work = Work { feature: feature(raw), saves: saving(raw), ..Work::default() };
    let Some(width) = width else {
        work.float = is_x87_arithmetic(raw.mnemonic());
        work.cost = match raw.mnemonic() {
            M::Mov | M::Movzx | M::Movsx | M::Movsxd if in_memory => 1.0,
            M::Mov if raw.op1_kind() == OpKind::Register => RENAME,
            _ => scalar_cost(raw) + operand_cost,
        };
        return work;
    };
    let traits = traits(raw.mnemonic());
    let zeroes = matches!(traits.shape, Shape::Bitwise(XOR))
        && raw.op_register(raw.op_count() - 1) == raw.op_register(raw.op_count() - 2);
    let moves = matches!(traits.shape, Shape::Move { .. } | Shape::MoveLane) || zeroes;
    work.cost = match () {
        () if moves => [RENAME, 1.0][usize::from(in_memory)],
        () if raw.is_vsib() => GATHERED_LANE * (width / raw.memory_size().element_size().max(4)) as f32,
        // The dividers are half as wide as the vectors.
        () if traits.float && traits.cost > 4.0 && width > 16 => traits.cost * 1.5,
        () if in_memory
            && traits.cost <= 1.5
            && raw.op_count() == 2
            && raw.encoding() != EncodingKind::Legacy =>
        {
            traits.cost
        }
        () => traits.cost + operand_cost,
    };
    // Scalar code copies, clears and masks whole registers too.
    let is_plumbing = width == 16 && (moves && !in_memory || matches!(traits.shape, Shape::Bitwise(_)));
    work.vector_bytes = if traits.packed && !is_plumbing { width as u8 } else { 0 };
    (work.float, work.fused) = (traits.float, traits.fused);
    work
}

fn scalar_cost(raw: &Instruction) -> f32 {
    match raw.mnemonic() {
        M::Div | M::Idiv | M::Fdiv | M::Fdivp | M::Fdivr | M::Fdivrp | M::Fsqrt => 16.0,
        M::Mul | M::Mulx => 2.5,
        M::Imul | M::Crc32 | M::Pdep | M::Pext => 2.0,
        M::Bsr | M::Bsf => BIT_SCAN,
        M::Shld | M::Shrd => 3.0,
        M::Shl | M::Shr | M::Sar | M::Rol | M::Ror if raw.op1_register() == Register::CL => 2.0,
        M::Popcnt | M::Lzcnt | M::Tzcnt | M::Bextr | M::Movbe => 1.3,
        M::Call | M::Ret | M::Vzeroupper => 2.0,
        _ if raw.has_lock_prefix() || raw.has_rep_prefix() && raw.is_string_instruction() => 20.0,
        _ if is_x87_arithmetic(raw.mnemonic()) => 3.0,
        _ => 1.0,
    }
}

fn saving(raw: &Instruction) -> f32 {
    match raw.mnemonic() {
        M::Popcnt => 16.0,
        M::Roundss | M::Roundsd | M::Vroundss | M::Vroundsd => 10.0,
        M::Lzcnt => BIT_SCAN,
        M::Shlx | M::Shrx | M::Sarx | M::Andn | M::Blsr | M::Blsi | M::Blsmsk => 1.0 + RENAME,
        M::Bzhi | M::Bextr => 2.0,
        _ => 0.0,
    }
}

fn is_x87_arithmetic(mnemonic: M) -> bool {
    use M::{Fadd, Faddp, Fdiv, Fdivp, Fdivr, Fdivrp, Fmul, Fmulp, Fsqrt, Fsub, Fsubp, Fsubr, Fsubrp};
    matches!(mnemonic, Fadd | Faddp | Fsub | Fsubp | Fsubr | Fsubrp | Fmul | Fmulp)
        || matches!(mnemonic, Fdiv | Fdivp | Fdivr | Fdivrp | Fsqrt)
}

fn feature(raw: &Instruction) -> Option<&'static str> {
    // `tzcnt` is left out: compilers use its encoding on every CPU, where it runs as `bsf`.
    raw.cpuid_features().iter().rev().find_map(|feature| {
        Some(match feature {
            Cpuid::SSE3 => "sse3",
            Cpuid::SSSE3 => "ssse3",
            Cpuid::SSE4_1 => "sse4.1",
            Cpuid::SSE4_2 => "sse4.2",
            Cpuid::SSE4A => "sse4a",
            Cpuid::POPCNT => "popcnt",
            Cpuid::LZCNT => "lzcnt",
            Cpuid::MOVBE => "movbe",
            Cpuid::BMI1 if raw.mnemonic() != M::Tzcnt => "bmi",
            Cpuid::BMI2 => "bmi2",
            Cpuid::ADX => "adx",
            Cpuid::AES => "aes",
            Cpuid::PCLMULQDQ => "pclmul",
            Cpuid::SHA => "sha",
            Cpuid::AVX => "avx",
            Cpuid::AVX2 => "avx2",
            Cpuid::F16C => "f16c",
            Cpuid::FMA => "fma",
            Cpuid::FMA4 => "fma4",
            Cpuid::XOP => "xop",
            Cpuid::GFNI => "gfni",
            Cpuid::VAES => "vaes",
            Cpuid::VPCLMULQDQ => "vpclmulqdq",
            Cpuid::AVX_VNNI => "avxvnni",
            Cpuid::AVX512F => "avx512f",
            Cpuid::AVX512VL => "avx512vl",
            Cpuid::AVX512BW => "avx512bw",
            Cpuid::AVX512DQ => "avx512dq",
            Cpuid::AVX512CD => "avx512cd",
            Cpuid::AVX512_IFMA => "avx512ifma",
            Cpuid::AVX512_VBMI => "avx512vbmi",
            Cpuid::AVX512_VBMI2 => "avx512vbmi2",
            Cpuid::AVX512_VNNI => "avx512vnni",
            Cpuid::AVX512_BITALG => "avx512bitalg",
            Cpuid::AVX512_VPOPCNTDQ => "avx512vpopcntdq",
            Cpuid::AVX512_BF16 => "avx512bf16",
            Cpuid::AVX512_FP16 => "avx512fp16",
            _ => return None,
        })
    })
}
