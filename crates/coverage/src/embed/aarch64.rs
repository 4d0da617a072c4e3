//! Sites on AArch64. The slow call is in line, since a conditional branch could not reach a distant stub.

use std::io::{Result, Write};

use super::runtime::ENTRY;
use super::{Code, UNIT};

pub(super) const SITE_LENGTH: usize = 9;

/// The largest offset that `ldr` takes.
const LARGEST_OFFSET: usize = 32760;

pub(super) fn site(text: &mut Vec<u8>, code: Code, register: &str, serial: usize) -> Result<()> {
    let known = format!(".Lprimrose_known{serial}");
    let load = |text: &mut Vec<u8>, instruction: &str, target: &str, offset: usize| {
        writeln!(text, "adrp x16,{UNIT}+{offset}\n{instruction} {target},[x16,#:lo12:{UNIT}+{offset}]")
    };
    let note = |text: &mut Vec<u8>, value: &str, event: usize| {
        constant(text, "x16", event as u64, 2)?;
        writeln!(text, "stp {value},x16,[sp,#-16]!\nbl .Lprimrose_event\nadd sp,sp,#16\n{known}:")
    };
    match code {
        Code::Enter(offset) => load(text, "ldr", register, offset)?,
        Code::Start(start) => constant(text, register, start, 4)?,
        Code::Advance(offset @ ..=LARGEST_OFFSET) => writeln!(text, "ldr {register},[{register},#{offset}]")?,
        Code::Advance(offset) => {
            constant(text, "x16", offset as u64, 2)?;
            writeln!(text, "ldr {register},[{register},x16]")?;
        }
        Code::Shift(bytes) => {
            constant(text, "x16", bytes.unsigned_abs() as u64, 2)?;
            return writeln!(text, "{} {register},{register},x16", if bytes < 0 { "sub" } else { "add" });
        }
        Code::Mark { offset, bit, event } => {
            load(text, "ldrb", "w16", offset)?;
            writeln!(text, "tbz w16,#{bit},{known}")?;
            return note(text, "xzr", event);
        }
        Code::Record { offset, event } => {
            load(text, "ldr", "x16", offset)?;
            writeln!(text, "tst x16,{register}\nb.eq {known}")?;
            return note(text, register, event);
        }
    }
    writeln!(text, "tbz {register},#0,{known}\nstp {register},xzr,[sp,#-16]!")?;
    writeln!(text, "bl .Lprimrose_event\nldr {register},[sp],#16\n{known}:")
}

fn constant(text: &mut Vec<u8>, register: &str, value: u64, halves: u32) -> Result<()> {
    (0..halves).try_for_each(|half| {
        let instruction = if half == 0 { "movz" } else { "movk" };
        writeln!(text, "{instruction} {register},#{},lsl #{}", value >> (16 * half) & 0xffff, 16 * half)
    })
}

/// The unit's own routine, which adds its address.
pub(super) fn glue(text: &mut Vec<u8>) -> Result<()> {
    writeln!(text, ".text\n.balign 4\n.Lprimrose_event:\nstp x0,x30,[sp,#-16]!")?;
    writeln!(text, "adrp x0,{UNIT}\nadd x0,x0,#:lo12:{UNIT}\nbl {ENTRY}\nldp x0,x30,[sp],#16\nret")
}

/// The runtime's entry has the unit in `x0`, and the value and the event on the stack. It replaces the value.
pub(super) const RUNTIME_ENTRY: &str = "\
stp x15,x30,[sp,#-128]!
stp x1,x2,[sp,#16]
stp x3,x4,[sp,#32]
stp x5,x6,[sp,#48]
stp x7,x8,[sp,#64]
stp x9,x10,[sp,#80]
stp x11,x12,[sp,#96]
stp x13,x14,[sp,#112]
ldp x1,x2,[sp,#144]
bl primrose_event
str x0,[sp,#144]
ldp x1,x2,[sp,#16]
ldp x3,x4,[sp,#32]
ldp x5,x6,[sp,#48]
ldp x7,x8,[sp,#64]
ldp x9,x10,[sp,#80]
ldp x11,x12,[sp,#96]
ldp x13,x14,[sp,#112]
ldp x15,x30,[sp],#128
ret
";

/// `hint 34` is `bti c`.
pub(super) const CONSTRUCTOR: &str = "hint 34\nb primrose_construct\n";
pub(super) const RUNTIME_OPTIONS: &[&str] =
    &["-mbranch-protection=none", "-mno-outline-atomics", "-ffixed-x18"];
