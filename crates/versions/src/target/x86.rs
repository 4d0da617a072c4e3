//! The features of x86-64, the least preferred first, with their CPUID bits.
//!
//! From `mmx` to `avx512f`, those that GCC ranks stand in GCC's order.

use super::row::{CpuidWord, Probe, Row};

const fn word(leaf: u32, subleaf: u32, register: &'static str) -> CpuidWord {
    CpuidWord { leaf, subleaf, register }
}

const BASIC_C: CpuidWord = word(1, 0, "ecx");
const BASIC_D: CpuidWord = word(1, 0, "edx");
const SEVEN_B: CpuidWord = word(7, 0, "ebx");
const SEVEN_C: CpuidWord = word(7, 0, "ecx");
const SEVEN_D: CpuidWord = word(7, 0, "edx");
const SEVEN_1A: CpuidWord = word(7, 1, "eax");
const SEVEN_1D: CpuidWord = word(7, 1, "edx");
const SAVE: CpuidWord = word(0xd, 1, "eax");
const TRACE: CpuidWord = word(0x14, 0, "ebx");
const LOCKER: CpuidWord = word(0x19, 0, "ebx");
const TILES: CpuidWord = word(0x1e, 1, "eax");
const AMD_C: CpuidWord = word(0x8000_0001, 0, "ecx");
const AMD_D: CpuidWord = word(0x8000_0001, 0, "edx");
const AMD_8B: CpuidWord = word(0x8000_0008, 0, "ebx");
const AMD_21A: CpuidWord = word(0x8000_0021, 0, "eax");

// Bits of XCR0. A feature inherits those of the features that it implies.
const X87: u32 = 1;
const YMM: u32 = 0b110;
const ZMM: u32 = 0b1110_0110;
const TMM: u32 = 0b11 << 17;
const APX: u32 = 1 << 19;

const fn row(
    names: &'static str,
    predefined: &'static str,
    word: CpuidWord,
    bit: u8,
    implies: &'static str,
) -> Row {
    Row { names, option: None, predefined, implies, probe: Probe::Cpuid { word, bit, state: 0 } }
}

const fn needing(state: u32, mut row: Row) -> Row {
    if let Probe::Cpuid { word, bit, .. } = row.probe {
        row.probe = Probe::Cpuid { word, bit, state };
    }
    row
}

/// A feature that a program can test for, but that no compiler switch stands for.
const fn test_only(names: &'static str, word: CpuidWord, bit: u8) -> Row {
    Row { option: Some(""), ..row(names, "", word, bit, "") }
}

const fn avx10(names: &'static str, predefined: &'static str, version: u8, implies: &'static str) -> Row {
    Row { names, option: None, predefined, implies, probe: Probe::Avx10(version) }
}

#[rustfmt::skip]
pub(super) const FEATURES: &[Row] = &[
    test_only("lm", AMD_D, 29),
    test_only("cmpxchg8b cx8", BASIC_D, 8),
    test_only("cmov", BASIC_D, 15),
    row("fxsr fxsave", "__FXSR__", BASIC_D, 24, ""),
    test_only("osxsave", BASIC_C, 27),
    test_only("ibt", SEVEN_D, 20),
    test_only("aeskle", LOCKER, 0),
    row("sahf lahf_lm", "__LAHF_SAHF__", AMD_C, 0, ""),
    row("cx16 cmpxchg16b", "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16", BASIC_C, 13, ""),
    row("crc32", "__CRC32__", BASIC_C, 20, ""),
    needing(X87, row("xsave", "__XSAVE__", BASIC_C, 26, "")),
    row("xsaveopt", "__XSAVEOPT__", SAVE, 0, "xsave"),
    row("xsavec", "__XSAVEC__", SAVE, 1, "xsave"),
    row("xsaves", "__XSAVES__", SAVE, 3, "xsave"),
    row("fsgsbase", "__FSGSBASE__", SEVEN_B, 0, ""),
    row("sgx", "__SGX__", SEVEN_B, 2, ""),
    row("hle", "", SEVEN_B, 4, ""),
    row("rtm", "__RTM__", SEVEN_B, 11, ""),
    row("tsxldtrk", "__TSXLDTRK__", SEVEN_D, 16, ""),
    row("pku", "__PKU__", SEVEN_C, 4, ""),
    row("shstk", "__SHSTK__", SEVEN_C, 7, ""),
    row("pconfig", "__PCONFIG__", SEVEN_D, 18, ""),
    row("ptwrite", "__PTWRITE__", TRACE, 4, ""),
    row("lwp", "__LWP__", AMD_C, 15, ""),
    row("mwaitx", "__MWAITX__", AMD_C, 29, ""),
    row("waitpkg", "__WAITPKG__", SEVEN_C, 5, ""),
    row("uintr", "__UINTR__", SEVEN_D, 5, ""),
    row("usermsr", "__USER_MSR__", SEVEN_1D, 15, ""),
    row("hreset", "__HRESET__", SEVEN_1A, 22, ""),
    row("serialize", "__SERIALIZE__", SEVEN_D, 14, ""),
    row("enqcmd", "__ENQCMD__", SEVEN_C, 29, ""),
    row("wbnoinvd", "__WBNOINVD__", AMD_8B, 9, ""),
    row("clzero", "__CLZERO__", AMD_8B, 0, ""),
    row("cldemote", "__CLDEMOTE__", SEVEN_C, 25, ""),
    row("clflushopt", "__CLFLUSHOPT__", SEVEN_B, 23, ""),
    row("clwb", "__CLWB__", SEVEN_B, 24, ""),
    row("prfchw", "__PRFCHW__", AMD_C, 8, ""),
    row("prefetchwt1", "__PREFETCHWT1__", SEVEN_C, 0, ""),
    row("prefetchi", "__PREFETCHI__", SEVEN_1D, 14, ""),
    row("movdiri", "__MOVDIRI__", SEVEN_C, 27, ""),
    row("movdir64b", "__MOVDIR64B__", SEVEN_C, 28, ""),
    row("movrs", "__MOVRS__", SEVEN_1A, 31, ""),
    row("raoint", "__RAOINT__", SEVEN_1A, 3, ""),
    row("cmpccxadd", "__CMPCCXADD__", SEVEN_1A, 7, ""),
    row("rdpid", "__RDPID__", SEVEN_C, 22, ""),
    row("rdrnd", "__RDRND__", BASIC_C, 30, ""),
    row("rdseed", "__RDSEED__", SEVEN_B, 18, ""),
    row("movbe", "__MOVBE__", BASIC_C, 22, ""),
    row("lzcnt", "__LZCNT__", AMD_C, 5, ""),
    row("adx", "__ADX__", SEVEN_B, 19, ""),
    row("tbm", "__TBM__", AMD_C, 21, ""),
    row("mmx", "__MMX__", BASIC_D, 23, ""),
    row("3dnow", "__3dNOW__", AMD_D, 31, "mmx"),
    row("3dnowa 3dnowp", "__3dNOW_A__", AMD_D, 30, "3dnow"),
    row("sse", "__SSE__", BASIC_D, 25, ""),
    row("sse2", "__SSE2__", BASIC_D, 26, "sse"),
    row("sse3", "__SSE3__", BASIC_C, 0, "sse2"),
    row("ssse3", "__SSSE3__", BASIC_C, 9, "sse3"),
    row("sse4a", "__SSE4A__", AMD_C, 6, "sse3"),
    row("sse4.1", "__SSE4_1__", BASIC_C, 19, "ssse3"),
    row("sse4.2 sse4", "__SSE4_2__", BASIC_C, 20, "sse4.1 popcnt crc32"),
    row("popcnt", "__POPCNT__", BASIC_C, 23, ""),
    row("abm", "__ABM__", AMD_C, 5, "lzcnt popcnt"),
    row("aes", "__AES__", BASIC_C, 25, "sse2"),
    row("pclmul", "__PCLMUL__", BASIC_C, 1, "sse2"),
    row("sha", "__SHA__", SEVEN_B, 29, "sse2"),
    row("gfni", "__GFNI__", SEVEN_C, 8, "sse2"),
    row("kl", "__KL__", SEVEN_C, 23, "sse2 aeskle"),
    row("widekl", "__WIDEKL__", LOCKER, 2, "kl"),
    needing(YMM, row("avx", "__AVX__", BASIC_C, 28, "sse4.2 xsave")),
    row("f16c", "__F16C__", BASIC_C, 29, "avx"),
    row("bmi", "__BMI__", SEVEN_B, 3, ""),
    row("fma4", "__FMA4__", AMD_C, 16, "avx sse4a"),
    row("xop", "__XOP__", AMD_C, 11, "fma4"),
    row("fma", "__FMA__", BASIC_C, 12, "avx"),
    row("bmi2", "__BMI2__", SEVEN_B, 8, ""),
    row("avx2", "__AVX2__", SEVEN_B, 5, "avx"),
    row("vaes", "__VAES__", SEVEN_C, 9, "avx aes"),
    row("vpclmulqdq", "__VPCLMULQDQ__", SEVEN_C, 10, "avx pclmul"),
    row("sm3", "__SM3__", SEVEN_1A, 1, "avx"),
    row("sm4", "__SM4__", SEVEN_1A, 2, "avx"),
    row("sha512", "__SHA512__", SEVEN_1A, 0, "avx"),
    row("avxvnni", "__AVXVNNI__", SEVEN_1A, 4, "avx2"),
    row("avxifma", "__AVXIFMA__", SEVEN_1A, 23, "avx2"),
    row("avxneconvert", "__AVXNECONVERT__", SEVEN_1D, 5, "avx2"),
    row("avxvnniint8", "__AVXVNNIINT8__", SEVEN_1D, 4, "avx2"),
    row("avxvnniint16", "__AVXVNNIINT16__", SEVEN_1D, 10, "avx2"),
    needing(ZMM, row("avx512f", "__AVX512F__", SEVEN_B, 16, "avx2 fma f16c")),
    row("avx512cd", "__AVX512CD__", SEVEN_B, 28, "avx512f"),
    row("avx512er", "__AVX512ER__", SEVEN_B, 27, "avx512f"),
    row("avx512pf", "__AVX512PF__", SEVEN_B, 26, "avx512f"),
    row("avx5124vnniw", "__AVX5124VNNIW__", SEVEN_D, 2, "avx512f"),
    row("avx5124fmaps", "__AVX5124FMAPS__", SEVEN_D, 3, "avx512f"),
    row("avx512vl", "__AVX512VL__", SEVEN_B, 31, "avx512f"),
    row("avx512bw", "__AVX512BW__", SEVEN_B, 30, "avx512f"),
    row("avx512dq", "__AVX512DQ__", SEVEN_B, 17, "avx512f"),
    row("avx512vbmi", "__AVX512VBMI__", SEVEN_C, 1, "avx512bw"),
    row("avx512ifma", "__AVX512IFMA__", SEVEN_B, 21, "avx512f"),
    row("avx512vpopcntdq", "__AVX512VPOPCNTDQ__", SEVEN_C, 14, "avx512f"),
    row("avx512vbmi2", "__AVX512VBMI2__", SEVEN_C, 6, "avx512bw"),
    row("avx512vnni", "__AVX512VNNI__", SEVEN_C, 11, "avx512f"),
    row("avx512bitalg", "__AVX512BITALG__", SEVEN_C, 12, "avx512bw"),
    row("avx512bf16", "__AVX512BF16__", SEVEN_1A, 5, "avx512bw"),
    row("avx512vp2intersect", "__AVX512VP2INTERSECT__", SEVEN_D, 8, "avx512dq"),
    row("avx512fp16", "__AVX512FP16__", SEVEN_D, 23, "avx512bw"),
    row("avx512bmm", "__AVX512BMM__", AMD_21A, 23, "avx512bw"),
    avx10("avx10.1 avx10.1-512", "__AVX10_1__", 1, "avx512vl avx512dq avx512cd avx512vbmi avx512vbmi2 avx512ifma avx512vnni avx512bf16 
        avx512bitalg avx512vpopcntdq avx512fp16"),
    avx10("avx10.2", "__AVX10_2__", 2, "avx10.1"),
    needing(TMM, row("amx-tile", "__AMX_TILE__", SEVEN_D, 24, "xsave")),
    row("amx-int8", "__AMX_INT8__", SEVEN_D, 25, "amx-tile"),
    row("amx-bf16", "__AMX_BF16__", SEVEN_D, 22, "amx-tile"),
    row("amx-fp16", "__AMX_FP16__", SEVEN_1A, 21, "amx-tile"),
    row("amx-complex", "__AMX_COMPLEX__", SEVEN_1D, 8, "amx-tile"),
    row("amx-tf32", "__AMX_TF32__", TILES, 6, "amx-tile"),
    row("amx-fp8", "__AMX_FP8__", TILES, 4, "amx-tile"),
    row("amx-movrs", "__AMX_MOVRS__", TILES, 8, "amx-tile"),
    row("amx-avx512", "__AMX_AVX512__", TILES, 7, "amx-tile avx10.2"),
    needing(APX, row("apxf", "__APX_F__", SEVEN_1D, 21, "")),
];
