//! The sites that tell whether a call is deep in a recursion through itself, with no thread-local storage.
//!
//! A call's key and its region of the stack pick a slot of one table. The slot has the stack pointer of the innermost
//! such call that is still pending, and below that how many are pending. The count grows only where the stack does,
//! and starts again above that pointer, so an exception or a `longjmp` that skips the way out leaves no drift.
//! Nothing that a slot may hold can harm the program: it only chooses between two copies of the same code.

use std::io::{Result, Write};

use primrose_base::Architecture;

use super::site::Placed;
use crate::embed::{Nesting, Tuning};

/// This many pending calls are deep. It is one bit, which a token then has.
pub const DEEP: u64 = 64;
/// A slot is 32 bits: the count, and above it the stack pointer, which is a multiple of 8, shifted by this.
const POINTER_SHIFT: u32 = 4;
const COUNT: u64 = 2 * DEEP - 1;
/// A call counts once more for each 2 KB of stack since the last, so that large frames are deep within one region.
const WEIGHT_SHIFT: u32 = 11 + POINTER_SHIFT;
const REGION_BITS: u32 = 18;
/// A slot whose pointer is this far above ours, or is below it, is another stack's or is stale.
const FOREIGN: u32 = 1 << (REGION_BITS + POINTER_SHIFT);
const SLOT_BITS: u32 = 12;
const GOLDEN_RATIO: u32 = 0x9e37_79b1;
const TABLE: &str = "__primrose_nesting_1";

impl Nesting {
    pub(super) const SCRATCH_REGISTERS: usize = 3;

    /// The most instructions that it has there.
    pub(super) fn aarch64_length(self) -> usize {
        if self == Self::Enter { 30 } else { 6 }
    }

    pub(super) fn code(self, site: &Placed, target: Tuning) -> String {
        let Placed { register, scratch, serial, .. } = *site;
        let name = |at: usize| scratch.get(at).copied().unwrap_or_default();
        let registers = [register, name(0), name(1), name(2)].map(|name| name.trim_start_matches('%'));
        let labels = ["table", "store", "done"].map(|kind| format!(".Lprimrose_{kind}{serial}"));
        let code = match target.architecture {
            Architecture::X86_64 => self.x86_64(registers, &labels, target.far),
            Architecture::AArch64 => self.aarch64(registers, &labels, target.far),
        };
        match target.far {
            true => format!("{code}.subsection 1\n.balign 8\n{}:\n.quad {TABLE}-.\n.previous\n", labels[0]),
            false => code,
        }
    }

    fn x86_64(self, registers: [&str; 4], [distance, store, done]: &[String; 3], far: bool) -> String {
        let [token, new, slot, old] = registers;
        let [token32, new32, _, old32] = registers.map(|name| match name.strip_prefix('r') {
            Some(letters) if letters.starts_with(char::is_alphabetic) => format!("e{letters}"),
            _ => format!("{name}d"),
        });
        let table = match far {
            true => format!("leaq {distance}(%rip),%{slot}\naddq (%{slot}),%{slot}"),
            false => format!("leaq {TABLE}(%rip),%{slot}"),
        };
        if self == Self::Leave {
            return format!(
                "{table}\nmovq %{token},%{new}\nshrq $32,%{new}\nmovl %{token32},(%{slot},%{new},4)\n"
            );
        }
        // With no register to spare, a product adds the weight to the count.
        format!(
            "\
movq %rsp,%{new}
shrq ${REGION_BITS},%{new}
shrq $32,%{token}
addl %{new32},%{token32}
imull ${GOLDEN_RATIO},%{token32},%{token32}
shrl $32-{SLOT_BITS},%{token32}
{table}
leaq (%{slot},%{token},4),%{slot}
shlq $32,%{token}
movl %esp,%{new32}
shll ${POINTER_SHIFT},%{new32}
movl (%{slot}),%{old32}
subl %{new32},%{old32}
cmpl ${FOREIGN},%{old32}
jae {store}
addl %{new32},%{old32}
orq %{old},%{token}
subl %{new32},%{old32}
testl ${DEEP},%{old32}
jnz {done}
cmpl ${COUNT}+1,%{old32}
sbbl $0,%{new32}
andl $-(1<<{WEIGHT_SHIFT})+{COUNT},%{old32}
imull $(1<<{WEIGHT_SHIFT})+1,%{old32},%{old32}
shrl ${WEIGHT_SHIFT},%{old32}
andl ${COUNT},%{old32}
addl %{old32},%{new32}
{store}:
addl $1,%{new32}
movl %{new32},(%{slot})
{done}:
"
        )
    }

    fn aarch64(self, registers: [&str; 4], [distance, store, done]: &[String; 3], far: bool) -> String {
        let [token, new, slot, old] = registers;
        let [token32, new32, slot32, old32] = registers.map(|name| name.replace('x', "w"));
        let address = |symbol: &str| format!("adrp {slot},{symbol}\nadd {slot},{slot},#:lo12:{symbol}");
        let table = match far {
            true => format!("{}\nldr {old},[{slot}]\nadd {slot},{slot},{old}", address(distance)),
            false => address(TABLE),
        };
        if self == Self::Leave {
            return format!("{table}\nlsr {new},{token},#32\nstr {token32},[{slot},{new},lsl #2]\n");
        }
        format!(
            "\
mov {new},sp
lsr {new},{new},#{REGION_BITS}
add {token},{new},{token},lsr #32
movz {slot32},#{GOLDEN_RATIO}&0xffff
movk {slot32},#{GOLDEN_RATIO}>>16,lsl #16
mul {token32},{token32},{slot32}
lsr {token32},{token32},#32-{SLOT_BITS}
{table}
add {slot},{slot},{token},lsl #2
lsl {token},{token},#32
mov {new},sp
lsl {new32},{new32},#{POINTER_SHIFT}
ldr {old32},[{slot}]
sub {old32},{old32},{new32}
cmp {old32},#{FOREIGN}
b.hs {store}
add {old32},{old32},{new32}
orr {token},{token},{old}
sub {old32},{old32},{new32}
tbnz {old32},#{deep_bit},{done}
cmp {old32},#{COUNT}+1
sbc {new32},{new32},wzr
add {new32},{new32},{old32},lsr #{WEIGHT_SHIFT}
and {old32},{old32},#{COUNT}
add {new32},{new32},{old32}
{store}:
add {new32},{new32},#1
str {new32},[{slot}]
{done}:
",
            deep_bit = DEEP.ilog2()
        )
    }
}

/// The linker keeps one for each program or shared library. In `.bss` it could lie past arrays of any size.
pub(super) fn write_table(text: &mut Vec<u8>) -> Result<()> {
    writeln!(text, ".section .data.primrose_nesting,\"awG\",%progbits,{TABLE},comdat\n.balign 64")?;
    writeln!(text, ".globl {TABLE}\n.hidden {TABLE}\n{TABLE}:\n.zero {}", 4 << SLOT_BITS)
}
