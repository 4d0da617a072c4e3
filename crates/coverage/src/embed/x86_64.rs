//! Sites on x86-64. No branch is taken once a fact is known, and no register but the site's own changes.
//! The compiler must not use the red zone, since a site may call.

use std::fmt::Arguments;
use std::io::{Result, Write};

use super::runtime::ENTRY;
use super::{Code, UNIT};

const REGISTERS: [(&str, &str); 15] = [
    ("rax", "al"),
    ("rbx", "bl"),
    ("rcx", "cl"),
    ("rdx", "dl"),
    ("rsi", "sil"),
    ("rdi", "dil"),
    ("rbp", "bpl"),
    ("r8", "r8b"),
    ("r9", "r9b"),
    ("r10", "r10b"),
    ("r11", "r11b"),
    ("r12", "r12b"),
    ("r13", "r13b"),
    ("r14", "r14b"),
    ("r15", "r15b"),
];

pub(super) fn site(text: &mut Vec<u8>, code: Code, register: &str, serial: usize, intel: bool) -> Result<()> {
    let register = register.trim_start_matches('%');
    // The slow call is out of line: even a `nop` that hid it would cost the fast path a tenth of its time.
    let call_if_not_zero = |text: &mut Vec<u8>, call: Arguments| {
        writeln!(text, "jnz .Lprimrose_new{serial}\n.Lprimrose_known{serial}:\n.subsection 1")?;
        writeln!(text, ".Lprimrose_new{serial}:\n{call}\njmp .Lprimrose_known{serial}\n.previous")
    };
    let resolve = |text: &mut Vec<u8>| {
        let (_, low) =
            REGISTERS.iter().find(|(name, _)| *name == register).ok_or(std::io::ErrorKind::InvalidData)?;
        writeln!(text, "testb $1,%{low}")?;
        call_if_not_zero(text, format_args!("call .Lprimrose_step_{register}"))
    };
    let record = |text: &mut Vec<u8>, value: &str, event: usize| {
        call_if_not_zero(text, format_args!("pushq %{value}\npushq ${event}\ncall .Lprimrose_note"))
    };
    text.extend(if intel { ".att_syntax prefix\n" } else { "" }.bytes());
    match code {
        Code::Enter(offset) => {
            writeln!(text, "movq {UNIT}+{offset}(%rip),%{register}").and_then(|()| resolve(text))
        }
        Code::Start(start) => writeln!(text, "movabsq ${start},%{register}").and_then(|()| resolve(text)),
        Code::Advance(offset) => {
            writeln!(text, "movq {offset}(%{register}),%{register}").and_then(|()| resolve(text))
        }
        Code::Shift(bytes) => writeln!(text, "addq ${bytes},%{register}"),
        Code::Mark { offset, bit, event } => writeln!(text, "testb ${},{UNIT}+{offset}(%rip)", 1 << bit)
            .and_then(|()| record(text, "rax", event)),
        Code::Record { offset, event } => writeln!(text, "testq %{register},{UNIT}+{offset}(%rip)")
            .and_then(|()| record(text, register, event)),
    }?;
    text.extend(if intel { ".intel_syntax noprefix\n" } else { "" }.bytes());
    Ok(())
}

/// The unit's own routines, which add its address. Being in `.text`, most calls of them need no relocation.
pub(super) fn glue(text: &mut Vec<u8>) -> Result<()> {
    writeln!(text, ".att_syntax prefix\n.text")?;
    for (register, _) in REGISTERS {
        writeln!(text, ".Lprimrose_step_{register}:\npushq %{register}\npushq $0")?;
        writeln!(text, "call .Lprimrose_step\npopq %{register}\nret")?;
    }
    for (name, popped) in [("step", 8), ("note", 16)] {
        writeln!(text, ".Lprimrose_{name}:\npushq %rdi\nleaq {UNIT}(%rip),%rdi")?;
        writeln!(text, "call {ENTRY}\npopq %rdi\nret ${popped}")?;
    }
    Ok(())
}

/// The runtime's entry has the unit in `%rdi`, and the event and the value on the stack. It replaces the value.
pub(super) const RUNTIME_ENTRY: &str = "\
pushq %rbp
movq %rsp,%rbp
.irp register,rax,rcx,rdx,rsi,r8,r9,r10,r11
pushq %\\register
.endr
andq $-16,%rsp
movq 40(%rbp),%rsi
movq 32(%rbp),%rdx
call primrose_event
movq %rax,40(%rbp)
leaq -64(%rbp),%rsp
.irp register,r11,r10,r9,r8,rsi,rdx,rcx,rax,rbp
popq %\\register
.endr
ret
";

pub(super) const CONSTRUCTOR: &str = "endbr64\njmp primrose_construct\n";
pub(super) const RUNTIME_OPTIONS: &[&str] = &["-fcf-protection=none", "-masm=att", "-m64"];
