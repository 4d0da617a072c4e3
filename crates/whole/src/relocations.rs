//! A relocation as assembly.
//!
//! `.reloc` can write any kind, but the assembler goes through all of them for each section. So the common kinds are
//! written as the data or the instruction that stands for them.

use object::elf;
use primrose_base::Architecture::{self, AArch64, X86_64};

macro_rules! names {
    ($($name:ident)*) => { &[$((elf::$name, stringify!($name))),*] };
}

const X86_NAMES: &[(u32, &str)] = names![
    R_X86_64_NONE R_X86_64_64 R_X86_64_PC32 R_X86_64_GOT32 R_X86_64_PLT32 R_X86_64_GOTPCREL R_X86_64_32 R_X86_64_32S
    R_X86_64_16 R_X86_64_PC16 R_X86_64_8 R_X86_64_PC8 R_X86_64_DTPOFF64 R_X86_64_TPOFF64 R_X86_64_TLSGD R_X86_64_TLSLD
    R_X86_64_DTPOFF32 R_X86_64_GOTTPOFF R_X86_64_TPOFF32 R_X86_64_PC64 R_X86_64_GOTOFF64 R_X86_64_GOTPC32 R_X86_64_GOT64
    R_X86_64_GOTPCREL64 R_X86_64_GOTPC64 R_X86_64_GOTPLT64 R_X86_64_PLTOFF64 R_X86_64_SIZE32 R_X86_64_SIZE64
    R_X86_64_GOTPC32_TLSDESC R_X86_64_TLSDESC_CALL R_X86_64_GOTPCRELX R_X86_64_REX_GOTPCRELX
];

/// Those of APX, which the `object` crate has no constants for.
const APX_NAMES: &[(u32, &str)] = &[
    (43, "R_X86_64_CODE_4_GOTPCRELX"),
    (44, "R_X86_64_CODE_4_GOTTPOFF"),
    (45, "R_X86_64_CODE_4_GOTPC32_TLSDESC"),
    (50, "R_X86_64_CODE_6_GOTTPOFF"),
];

const AARCH64_NAMES: &[(u32, &str)] = names![
    R_AARCH64_NONE R_AARCH64_ABS64 R_AARCH64_ABS32 R_AARCH64_ABS16 R_AARCH64_PREL64 R_AARCH64_PREL32 R_AARCH64_PREL16
    R_AARCH64_MOVW_UABS_G0 R_AARCH64_MOVW_UABS_G0_NC R_AARCH64_MOVW_UABS_G1 R_AARCH64_MOVW_UABS_G1_NC
    R_AARCH64_MOVW_UABS_G2 R_AARCH64_MOVW_UABS_G2_NC R_AARCH64_MOVW_UABS_G3 R_AARCH64_LD_PREL_LO19
    R_AARCH64_ADR_PREL_LO21 R_AARCH64_ADR_PREL_PG_HI21 R_AARCH64_ADR_PREL_PG_HI21_NC R_AARCH64_ADD_ABS_LO12_NC
    R_AARCH64_LDST8_ABS_LO12_NC R_AARCH64_LDST16_ABS_LO12_NC R_AARCH64_LDST32_ABS_LO12_NC R_AARCH64_LDST64_ABS_LO12_NC
    R_AARCH64_LDST128_ABS_LO12_NC R_AARCH64_TSTBR14 R_AARCH64_CONDBR19 R_AARCH64_JUMP26 R_AARCH64_CALL26
    R_AARCH64_GOT_LD_PREL19 R_AARCH64_ADR_GOT_PAGE R_AARCH64_LD64_GOT_LO12_NC R_AARCH64_LD64_GOTPAGE_LO15
    R_AARCH64_TLSGD_ADR_PREL21 R_AARCH64_TLSGD_ADR_PAGE21 R_AARCH64_TLSGD_ADD_LO12_NC
    R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC R_AARCH64_TLSIE_LD_GOTTPREL_PREL19
    R_AARCH64_TLSLE_MOVW_TPREL_G2 R_AARCH64_TLSLE_MOVW_TPREL_G1 R_AARCH64_TLSLE_MOVW_TPREL_G1_NC
    R_AARCH64_TLSLE_MOVW_TPREL_G0 R_AARCH64_TLSLE_MOVW_TPREL_G0_NC R_AARCH64_TLSLE_ADD_TPREL_HI12
    R_AARCH64_TLSLE_ADD_TPREL_LO12 R_AARCH64_TLSLE_ADD_TPREL_LO12_NC R_AARCH64_TLSDESC_LD_PREL19
    R_AARCH64_TLSDESC_ADR_PREL21 R_AARCH64_TLSDESC_ADR_PAGE21 R_AARCH64_TLSDESC_LD64_LO12 R_AARCH64_TLSDESC_ADD_LO12
    R_AARCH64_TLSDESC_CALL R_AARCH64_TLS_DTPREL
];

/// For `.reloc`.
pub fn name(architecture: Architecture, kind: u32) -> Option<&'static str> {
    let tables = match architecture {
        X86_64 => [X86_NAMES, APX_NAMES],
        AArch64 => [AARCH64_NAMES, &[]],
    };
    tables.into_iter().flatten().find(|(own, _)| *own == kind).map(|(_, name)| *name)
}

/// The text around a symbol that makes a field of `size` bytes. The addend follows it.
pub struct Field {
    pub before: String,
    pub after: &'static str,
    pub size: usize,
}

/// `bytes` start at the field. `is_global` says whether the linker may lead it elsewhere.
pub fn field(architecture: Architecture, kind: u32, bytes: &[u8], is_global: bool) -> Option<Field> {
    let word = bytes.first_chunk().map_or(0, |&word| u32::from_le_bytes(word));
    let (to, from) = (word & 31, word >> 5 & 31);
    let instruction = |before| Some(Field { before, after: "", size: 4 });
    let (before, after, size) = match (architecture, kind) {
        (X86_64, elf::R_X86_64_64) | (AArch64, elf::R_AARCH64_ABS64) => (".8byte ", "", 8),
        (X86_64, elf::R_X86_64_32) | (AArch64, elf::R_AARCH64_ABS32) => (".4byte ", "", 4),
        (X86_64, elf::R_X86_64_PLT32) if is_global => (".long ", "@PLT", 4),
        (X86_64, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32) | (AArch64, elf::R_AARCH64_PREL32) => {
            (".4byte ", "-.", 4)
        }
        (X86_64, elf::R_X86_64_32S) => (".slong ", "", 4),
        (AArch64, elf::R_AARCH64_CALL26) => ("bl ", "", 4),
        (AArch64, elf::R_AARCH64_JUMP26) => ("b ", "", 4),
        // Register 31 has a name of its own in each instruction.
        _ if to == 31 || from == 31 => return None,
        (AArch64, elf::R_AARCH64_ADR_PREL_PG_HI21) => return instruction(format!("adrp x{to}, ")),
        (AArch64, elf::R_AARCH64_ADR_GOT_PAGE) => return instruction(format!("adrp x{to}, :got:")),
        (AArch64, elf::R_AARCH64_ADD_ABS_LO12_NC) if word >> 10 == 0x9100_0000 >> 10 => {
            return instruction(format!("add x{to}, x{from}, :lo12:"));
        }
        _ => return None,
    };
    Some(Field { before: before.into(), after, size })
}
