//! What an x86-64 instruction asks of the CPU.

use iced_x86::{CpuidFeature as Cpuid, Instruction, Mnemonic as M, OpKind, Register};

use super::has_memory_operand;
use super::mnemonics::{Shape, traits};
use crate::costs::Class;
use crate::instruction::Work;
use crate::step::XOR;

pub(super) fn of(raw: &Instruction) -> Work {
    let registers = || (0..raw.op_count()).map(|operand| raw.op_register(operand));
    let width = registers().filter(|register| register.is_vector_register()).map(Register::size).max();
    let in_memory = has_memory_operand(raw) && raw.mnemonic() != M::Lea;
    let to_memory = in_memory && raw.op0_kind() == OpKind::Memory;
    let mut work = Work { feature: feature(raw), operations: 1, ..Work::default() };
    let Some(width) = width else {
        work.float = is_x87_arithmetic(raw.mnemonic());
        work.class = scalar_class(raw);
        let only_reads = matches!(raw.mnemonic(), M::Cmp | M::Test | M::Bt | M::Push)
            || !matches!(work.class, Class::Move | Class::Integer | Class::Shift);
        let only_writes = to_memory && !only_reads && work.class == Class::Move;
        work.loads = u8::from(in_memory && !only_writes || raw.mnemonic() == M::Pop);
        work.stores = u8::from(to_memory && !only_reads || raw.mnemonic() == M::Push);
        return work;
    };
    let traits = traits(raw.mnemonic());
    let zeroes = matches!(traits.shape, Shape::Bitwise(XOR))
        && raw.op_register(raw.op_count() - 1) == raw.op_register(raw.op_count() - 2);
    let moves = matches!(traits.shape, Shape::Move { .. } | Shape::MoveLane) || zeroes;
    let has_general = registers().any(Register::is_gpr);
    let is_half =
        matches!(raw.mnemonic(), M::Vinsertf128 | M::Vinserti128 | M::Vextractf128 | M::Vextracti128);
    let accesses = if raw.is_vsib() { width / raw.memory_size().element_size().max(4) } else { 1 } as u8;
    (work.class, work.operations) = match traits.class {
        _ if zeroes => (Class::Move, 1),
        // It also checks and clears its mask.
        _ if raw.is_vsib() => (Class::Transfer, accesses + 2),
        // The load and store units place a lane or half a vector by themselves.
        (Class::Transfer, 1)
            if in_memory && matches!(raw.mnemonic(), M::Movd | M::Movq | M::Vmovd | M::Vmovq) =>
        {
            (Class::Move, 1)
        }
        (Class::Shuffle, _) if in_memory && width > 16 && raw.memory_size().size() <= 8 => (Class::Vector, 1),
        _ if in_memory && is_half => (Class::Vector, 1),
        (Class::Transfer, _) if in_memory && width == 16 => (Class::Shuffle, 1 + u8::from(to_memory)),
        (Class::Float, _) if has_general => (Class::Transfer, 1),
        // With one source that is narrower than the result, it spreads lanes over both halves.
        (Class::Shuffle | Class::Float, 1) if width > 16 && registers().any(Register::is_xmm) => {
            (Class::Permute, 1)
        }
        class => class,
    };
    (work.loads, work.stores) =
        (accesses * u8::from(in_memory && !to_memory), accesses * u8::from(to_memory));
    // Scalar code copies, clears and masks whole registers too.
    let is_plumbing = width == 16 && (moves && !in_memory || matches!(traits.shape, Shape::Bitwise(_)));
    work.vector_bytes = if traits.packed && !is_plumbing { width as u8 } else { 0 };
    (work.float, work.fused) = (traits.float, traits.fused);
    work
}

fn scalar_class(raw: &Instruction) -> Class {
    match raw.mnemonic() {
        _ if raw.has_lock_prefix() || raw.has_rep_prefix() && raw.is_string_instruction() => Class::Call,
        M::Mov | M::Push | M::Pop => Class::Move,
        M::Movzx | M::Movsx | M::Movsxd if has_memory_operand(raw) => Class::Move,
        M::Div | M::Idiv => Class::Divide,
        M::Fdiv | M::Fdivp | M::Fdivr | M::Fdivrp | M::Fsqrt => Class::FloatDivide,
        M::Mul | M::Mulx | M::Imul | M::Crc32 | M::Pdep | M::Pext | M::Shld | M::Shrd => Class::Multiply,
        M::Bsr | M::Bsf => Class::BitScan,
        M::Shl | M::Shr | M::Sar | M::Rol | M::Ror if raw.op1_register() == Register::CL => Class::Shift,
        M::Call => Class::Call,
        M::Jmp | M::Ret => Class::Jump,
        _ if raw.is_jcc_short_or_near() => Class::Jump,
        mnemonic if is_x87_arithmetic(mnemonic) => Class::Float,
        _ => Class::Integer,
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
