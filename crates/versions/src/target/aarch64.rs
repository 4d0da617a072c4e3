//! The features of AArch64, by their names and in their order of priority in the Arm C Language Extensions,
//! with the hardware capability bits that Linux gives them.

use super::row::{Probe, Row};

/// `bits` counts through `AT_HWCAP` and on, from 64, through `AT_HWCAP2`.
const fn row(names: &'static str, predefined: &'static str, bits: &[u8], implies: &'static str) -> Row {
    let mut words = [0; 2];
    let mut index = 0;
    while index < bits.len() {
        words[bits[index] as usize / 64] |= 1 << (bits[index] % 64);
        index += 1;
    }
    Row { names, option: None, predefined, implies, probe: Probe::Hwcap(words) }
}

const fn switched_by(option: &'static str, row: Row) -> Row {
    Row { option: Some(option), ..row }
}

const SECOND: u8 = 64;

#[rustfmt::skip]
pub(super) const FEATURES: &[Row] = &[
    row("rng", "__ARM_FEATURE_RNG", &[SECOND + 16], ""),
    row("flagm", "", &[27], ""),
    row("flagm2", "", &[SECOND + 7], "flagm"),
    row("lse", "__ARM_FEATURE_ATOMICS", &[8], ""),
    row("fp", "__ARM_FP", &[0], ""),
    row("simd", "__ARM_NEON", &[1], "fp"),
    row("dotprod", "__ARM_FEATURE_DOTPROD", &[20], "simd"),
    row("sm4", "__ARM_FEATURE_SM4", &[18, 19], "simd"),
    switched_by("rdma", row("rdm rdma", "__ARM_FEATURE_QRDMX", &[12], "simd")),
    row("crc", "__ARM_FEATURE_CRC32", &[7], ""),
    row("sha2 sha1", "__ARM_FEATURE_SHA2", &[5, 6], "simd"),
    row("sha3", "__ARM_FEATURE_SHA3", &[17, 21], "sha2"),
    row("aes pmull", "__ARM_FEATURE_AES", &[3, 4], "simd"),
    row("fp16", "__ARM_FEATURE_FP16_SCALAR_ARITHMETIC", &[9, 10], "fp"),
    row("fp16fml", "__ARM_FEATURE_FP16_FML", &[23], "simd fp16"),
    switched_by("", row("dit", "", &[24], "")),
    switched_by("", row("dpb", "", &[16], "")),
    switched_by("", row("dpb2", "", &[SECOND], "dpb")),
    row("jscvt", "__ARM_FEATURE_JCVT", &[13], "fp"),
    row("fcma", "__ARM_FEATURE_COMPLEX", &[14], "simd"),
    row("rcpc", "__ARM_FEATURE_RCPC", &[15], ""),
    row("rcpc2", "", &[26], "rcpc"),
    row("rcpc3", "", &[SECOND + 46], "rcpc2"),
    row("frintts", "__ARM_FEATURE_FRINT", &[SECOND + 8], "fp"),
    row("i8mm", "__ARM_FEATURE_MATMUL_INT8", &[SECOND + 13], "simd"),
    row("bf16", "__ARM_FEATURE_BF16_VECTOR_ARITHMETIC", &[SECOND + 14], "simd"),
    switched_by("", row("rpres", "", &[SECOND + 21], "")),
    row("sve", "__ARM_FEATURE_SVE", &[22], "simd fp16 fcma"),
    row("f32mm", "__ARM_FEATURE_SVE_MATMUL_FP32", &[SECOND + 10], "sve"),
    row("f64mm", "__ARM_FEATURE_SVE_MATMUL_FP64", &[SECOND + 11], "sve"),
    row("sve2", "__ARM_FEATURE_SVE2", &[SECOND + 1], "sve"),
    row("sve2-aes sve2-pmull128", "__ARM_FEATURE_SVE2_AES", &[SECOND + 2, SECOND + 3], "sve2 aes"),
    row("sve2-bitperm", "__ARM_FEATURE_SVE2_BITPERM", &[SECOND + 4], "sve2"),
    row("sve2-sha3", "__ARM_FEATURE_SVE2_SHA3", &[SECOND + 5], "sve2 sha3"),
    row("sve2-sm4", "__ARM_FEATURE_SVE2_SM4", &[SECOND + 6], "sve2 sm4"),
    row("sve2p1", "__ARM_FEATURE_SVE2p1", &[SECOND + 36], "sve2"),
    row("sme", "__ARM_FEATURE_SME", &[SECOND + 23], "bf16 fcma fp16fml"),
    row("memtag", "__ARM_FEATURE_MEMORY_TAGGING", &[SECOND + 18], ""),
    row("sb", "", &[29], ""),
    row("ssbs", "", &[28], ""),
    switched_by("", row("bti", "", &[SECOND + 17], "")),
    row("wfxt", "", &[SECOND + 31], ""),
    row("sme-f64f64", "__ARM_FEATURE_SME_F64F64", &[SECOND + 25], "sme"),
    row("sme-i16i64", "__ARM_FEATURE_SME_I16I64", &[SECOND + 24], "sme"),
    row("sme2", "__ARM_FEATURE_SME2", &[SECOND + 37], "sme"),
    row("mops", "__ARM_FEATURE_MOPS", &[SECOND + 43], ""),
    row("cssc", "__ARM_FEATURE_CSSC", &[SECOND + 34], ""),
];
