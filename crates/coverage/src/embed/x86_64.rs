//! Sites on x86-64. No branch is taken once a fact is known, and no register but the site's own changes.
//! The compiler must not use the red zone, since a site may call.

use std::io::{Result, Write};

use bstr::ByteSlice;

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

/// Writes the sites among the compiler's text.
///
/// A slow call is out of line, since even a `nop` that hid it would slow the fast path. Where it may, it waits for
/// the next place that control does not fall into, so that the jumps there and back are short ones.
pub(super) struct Sites {
    intel: bool,
    waiting: Vec<u8>,
}

impl Sites {
    pub fn new(assembly: &[u8]) -> Self {
        Self { intel: assembly.contains_str("\n\t.intel_syntax noprefix\n"), waiting: Vec::new() }
    }

    /// Copies what the compiler wrote after one site and before the next.
    pub fn copy(&mut self, text: &mut Vec<u8>, mut code: &[u8]) {
        let mut is_users = true;
        while let Some(line) = code.lines_with_terminator().next().filter(|_| !self.waiting.is_empty()) {
            code = &code[line.len()..];
            let begins = |words: &[&str]| words.iter().any(|word| line.starts_with_str(word));
            is_users = begins(&["#APP"]) || is_users && !begins(&["#NO_APP"]);
            // The user's assembly, or a directive, may leave the section.
            let stays = if is_users {
                begins(&["#", "\t#", "\n", "\t\n"])
            } else {
                !begins(&["\t."]) || begins(&["\t.cfi_", "\t.loc "])
            };
            if !stays {
                self.set_aside(text);
            }
            text.extend(line);
            if !is_users && begins(&["\tjmp\t.L", "\t.cfi_endproc"]) {
                let calls = std::mem::take(&mut self.waiting);
                self.write(text, &calls);
            }
        }
        text.extend(code);
    }

    /// Puts the waiting calls at the end of the section.
    fn set_aside(&mut self, text: &mut Vec<u8>) {
        let calls = [b".subsection 1\n", &std::mem::take(&mut self.waiting)[..], b".previous\n"].concat();
        self.write(text, &calls);
    }

    fn write(&self, text: &mut Vec<u8>, code: &[u8]) {
        text.extend(if self.intel { ".att_syntax prefix\n" } else { "" }.bytes());
        text.extend(code);
        text.extend(if self.intel { ".intel_syntax noprefix\n" } else { "" }.bytes());
    }

    /// In optimised code the call is set aside at once: it would spread tight loops out, and with no frame pointer the
    /// unwind table would be wrong for it.
    pub fn add(
        &mut self,
        text: &mut Vec<u8>,
        code: Code,
        register: &str,
        serial: usize,
        optimised: bool,
    ) -> Result<()> {
        let register = register.trim_start_matches('%');
        let resolve = |load: String| {
            let (_, low) = REGISTERS
                .iter()
                .find(|(name, _)| *name == register)
                .ok_or(std::io::ErrorKind::InvalidData)?;
            Result::Ok((
                format!("{load},%{register}\ntestb $1,%{low}"),
                format!("call .Lprimrose_step_{register}"),
            ))
        };
        let note =
            |value: &str, event: usize| format!("pushq %{value}\npushq ${event}\ncall .Lprimrose_note");
        let (test, call) = match code {
            Code::Enter(offset) => resolve(format!("movq {UNIT}+{offset}(%rip)"))?,
            Code::Start(start) => resolve(format!("movabsq ${start}"))?,
            Code::Advance(offset) => resolve(format!("movq {offset}(%{register})"))?,
            Code::Shift(bytes) => {
                self.write(text, format!("addq ${bytes},%{register}\n").as_bytes());
                return Ok(());
            }
            Code::Mark { offset, bit, event } => {
                (format!("testb ${},{UNIT}+{offset}(%rip)", 1 << bit), note("rax", event))
            }
            Code::Record { offset, event } => {
                (format!("testq %{register},{UNIT}+{offset}(%rip)"), note(register, event))
            }
        };
        self.write(
            text,
            format!("{test}\njnz .Lprimrose_new{serial}\n.Lprimrose_known{serial}:\n").as_bytes(),
        );
        writeln!(self.waiting, ".Lprimrose_new{serial}:\n{call}\njmp .Lprimrose_known{serial}")?;
        if optimised {
            self.set_aside(text);
        }
        Ok(())
    }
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
