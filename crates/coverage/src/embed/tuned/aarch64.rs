//! Sites on AArch64. No register changes but those that the compiler gave the site.
//!
//! A slow call is at the end of the section, behind a branch that reaches that far. It keeps `x30` in `x15`, which
//! the runtime never touches: the function may not have signed its return address, so that must stay out of memory.

use std::io::{Result, Write};

use super::site::{Code, Placed};
use crate::embed::Tuning;
use crate::embed::unit_data::UNIT;

/// The most instructions that a site has in line.
pub(super) fn site_length(far: bool) -> usize {
    if far { 7 } else { 5 }
}

/// The largest offset that `ldr` takes.
const LARGEST_OFFSET: usize = 32760;

/// A slow call's frame begins with `x16` and `x17`, which a linker's veneer would change. These are the other slots.
const X15: usize = 16;
const VALUE: usize = 24;
const EVENT: usize = 32;
const X0: usize = 40;
const FRAME: usize = 48;

pub(super) fn site(text: &mut Vec<u8>, site: &Placed, target: Tuning) -> Result<()> {
    let Placed { code, register, serial, .. } = *site;
    let scratch = |index: usize| site.scratch.get(index).copied().unwrap_or_default();
    let (known, distance) = (format!(".Lprimrose_known{serial}"), format!(".Lprimrose_distance{serial}"));
    let mut far_offset = None;
    // Loads from the unit into `to`. From afar, it adds a distance that is kept beside the slow call.
    let mut load = |text: &mut Vec<u8>, instruction: &str, to: &str, helper: &str, offset: usize| {
        let result = if instruction == "ldrb" { to.replace('x', "w") } else { to.to_owned() };
        if !target.far {
            return writeln!(
                text,
                "adrp {to},{UNIT}+{offset}\n{instruction} {result},[{to},#:lo12:{UNIT}+{offset}]"
            );
        }
        far_offset = Some(offset);
        writeln!(text, "adrp {to},{distance}\nadd {to},{to},#:lo12:{distance}\nldr {helper},[{to}]")?;
        writeln!(text, "{instruction} {result},[{to},{helper}]")
    };
    match code {
        Code::Enter(offset) => load(text, "ldr", register, scratch(0), offset)?,
        Code::Start(start) => constant(text, register, start, 4)?,
        Code::Resolve => {}
        Code::Advance(offset) => {
            let near = if offset <= LARGEST_OFFSET { offset } else { offset % 4096 };
            shift(text, register, (offset - near) as isize)?;
            writeln!(text, "ldr {register},[{register},#{near}]")?;
        }
        Code::Shift(bytes) => return shift(text, register, bytes),
        Code::Nesting(nesting) => return text.write_all(nesting.code(site, target).as_bytes()),
        Code::Mark { offset, .. } => load(text, "ldrb", scratch(0), scratch(1), offset)?,
        Code::Record { offset, .. } => load(text, "ldr", scratch(0), scratch(1), offset)?,
    }
    let event = match code {
        Code::Mark { bit, event, .. } => {
            writeln!(text, "tbz {},#{bit},{known}", scratch(0)).map(|()| Some(event))
        }
        Code::Record { event, .. } => {
            writeln!(text, "tst {},{register}\nb.eq {known}", scratch(0)).map(|()| Some(event))
        }
        // A start is never known in advance.
        Code::Start(_) => Ok(None),
        _ => writeln!(text, "tbz {register},#0,{known}").map(|()| None),
    }?;
    writeln!(text, "b .Lprimrose_new{serial}\n{known}:\n.subsection 1\n.balign 4\n.Lprimrose_new{serial}:")?;
    slow_call(text, if register.is_empty() { "xzr" } else { register }, event)?;
    writeln!(text, "b {known}")?;
    if let Some(offset) = far_offset {
        writeln!(text, ".balign 8\n{distance}:\n.quad {UNIT}+{offset}-.")?;
    }
    writeln!(text, ".previous")
}

/// With no event, `register` has a state that the runtime is to replace.
fn slow_call(text: &mut Vec<u8>, register: &str, event: Option<usize>) -> Result<()> {
    writeln!(text, "stp x16,x17,[sp,#-{FRAME}]!")?;
    // Even when it holds no return address, a checker could not tell.
    let value = if register == "x30" { writeln!(text, "mov x16,x30").map(|()| "x16")? } else { register };
    writeln!(text, "stp x15,{value},[sp,#{X15}]\nmov x15,x30")?;
    if let Some(event) = event {
        constant(text, "x16", event as u64, 1 + u32::from(event >> 16 > 0))?;
        writeln!(text, "str x16,[sp,#{EVENT}]")?;
    }
    writeln!(text, "bl .Lprimrose_{}\nmov x30,x15", if event.is_some() { "note" } else { "step" })?;
    match (event, register) {
        (Some(_), _) => writeln!(text, "ldr x15,[sp,#{X15}]"),
        (_, "x15") => writeln!(text, "ldr x15,[sp,#{VALUE}]"),
        (_, "x16" | "x17") => {
            let slot = if register == "x16" { 0 } else { 8 };
            writeln!(text, "ldp x15,x16,[sp,#{X15}]\nstr x16,[sp,#{slot}]")
        }
        _ => writeln!(text, "ldp x15,{register},[sp,#{X15}]"),
    }?;
    writeln!(text, "ldp x16,x17,[sp],#{FRAME}")
}

/// Adds with no other register, twelve bits at a time.
fn shift(text: &mut Vec<u8>, register: &str, bytes: isize) -> Result<()> {
    let (instruction, mut left) = (if bytes < 0 { "sub" } else { "add" }, bytes.unsigned_abs());
    while left > 0 {
        let part = if left < 4096 { left } else { (left & !0xfff).min(0xfff000) };
        writeln!(text, "{instruction} {register},{register},#{part}")?;
        left -= part;
    }
    Ok(())
}

fn constant(text: &mut Vec<u8>, register: &str, value: u64, halves: u32) -> Result<()> {
    (0..halves).try_for_each(|half| {
        let instruction = if half == 0 { "movz" } else { "movk" };
        writeln!(text, "{instruction} {register},#{},lsl #{}", value >> (16 * half) & 0xffff, 16 * half)
    })
}

/// The unit's own routines, which add its address. `hint 34` is `bti c`, where a veneer can land.
pub(super) fn glue(text: &mut Vec<u8>, entry: &str) -> Result<()> {
    writeln!(text, ".text\n.balign 4\n.Lprimrose_step:\nhint 34\nstr xzr,[sp,#{EVENT}]")?;
    writeln!(text, ".Lprimrose_note:\nhint 34\nstr x0,[sp,#{X0}]")?;
    writeln!(text, "adrp x0,{UNIT}\nadd x0,x0,#:lo12:{UNIT}\nb {entry}")
}

/// The runtime's entry has the unit in `x0`, and the slow call's frame on the stack. It replaces the value.
/// `hint 25` and `hint 29` sign the return address and check it, on processors that can.
pub(super) const RUNTIME_ENTRY: &str = "\
hint 34
hint 25
stp x29,x30,[sp,#-128]!
stp x1,x2,[sp,#16]
stp x3,x4,[sp,#32]
stp x5,x6,[sp,#48]
stp x7,x8,[sp,#64]
stp x9,x10,[sp,#80]
stp x11,x12,[sp,#96]
stp x13,x14,[sp,#112]
ldp x1,x2,[sp,#152]
bl primrose_event
str x0,[sp,#152]
ldr x0,[sp,#168]
ldp x1,x2,[sp,#16]
ldp x3,x4,[sp,#32]
ldp x5,x6,[sp,#48]
ldp x7,x8,[sp,#64]
ldp x9,x10,[sp,#80]
ldp x11,x12,[sp,#96]
ldp x13,x14,[sp,#112]
ldp x29,x30,[sp],#128
hint 29
ret
dsb sy
isb
";

pub(super) const CONSTRUCTOR: &str = "hint 34\nb primrose_construct\n";
