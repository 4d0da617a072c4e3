//! Sites on x86-64. No branch is taken once a fact is known, and no register but the site's own changes.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use super::output::Output;
use super::site::{Code, Placed};
use crate::embed::Tuning;
use crate::embed::unit_data::UNIT;

/// The bytes below the stack pointer that a function may use. A slow call steps over them.
const RED_ZONE: usize = 128;

/// `endbr64`, which an assembler that is held to an older processor would refuse by name.
const BRANCH_TARGET: &str = ".byte 0xf3,0x0f,0x1e,0xfa";

/// In optimised code the call is set aside at once: it would spread tight loops out, and with no frame pointer the
/// unwind table would be wrong for it.
pub(super) fn site(output: &mut Output, site: &Placed, target: Tuning, optimised: bool) -> Result<()> {
    let (register, serial) = (site.register.trim_start_matches('%'), site.serial);
    // From afar, it gets at the unit by adding a distance that is kept beside its slow call.
    let scratch = site.scratch.first().filter(|_| target.far).map(|name| name.trim_start_matches('%'));
    let mut distances = String::new();
    let mut find = |kind: &str, place: &str, scratch: &str| {
        distances += &format!(".Lprimrose_{kind}{serial}:\n.quad {place}-.\n");
        format!("leaq .Lprimrose_{kind}{serial}(%rip),%{scratch}\naddq (%{scratch}),%{scratch}\n")
    };
    let mut on_unit = |instruction: &str, offset: usize| match scratch {
        None => format!("{instruction}{UNIT}+{offset}(%rip)"),
        Some(scratch) => {
            format!("{}{instruction}(%{scratch})", find("data", &format!("{UNIT}+{offset}"), scratch))
        }
    };
    let mut resolve = |load: String| {
        if !output.states.contains(register) {
            output.states.insert(register.to_owned());
        }
        let test = format!("{load},%{register}\ntestb $1,%{}", low_byte(register));
        (test, String::new(), format!(".Lprimrose_step_{register}"))
    };
    let note = |test: String, value: &str, event: usize| {
        (test, format!("pushq %{value}\npushq ${event}\n"), ".Lprimrose_note".to_owned())
    };
    let (test, arguments, routine) = match site.code {
        Code::Enter(offset) => resolve(on_unit("movq ", offset)),
        Code::Start(start) => resolve(format!("movabsq ${start}")),
        Code::Resolve => resolve(format!("movq %{register}")),
        Code::Advance(offset) => resolve(format!("movq {offset}(%{register})")),
        Code::Shift(bytes) => {
            output.write_att(format!("addq ${bytes},%{register}\n").as_bytes());
            return Ok(());
        }
        Code::Nesting(nesting) => {
            output.write_att(nesting.code(site, target).as_bytes());
            return Ok(());
        }
        Code::Mark { offset, bit, event } => {
            note(on_unit(&format!("testb ${},", 1 << bit), offset), "rax", event)
        }
        Code::Record { offset, event } => {
            note(on_unit(&format!("testq %{register},"), offset), register, event)
        }
    };
    output.write_att(format!("{test}\njnz .Lprimrose_new{serial}\n.Lprimrose_known{serial}:\n").as_bytes());
    let call = match scratch {
        None => format!("call {routine}"),
        Some(scratch) => format!("{}call *%{scratch}", find("code", &routine, scratch)),
    };
    writeln!(output.waiting, ".Lprimrose_new{serial}:\naddq $-{RED_ZONE},%rsp\n{arguments}{call}")?;
    write!(output.waiting, "jmp .Lprimrose_known{serial}\n{distances}")?;
    if optimised {
        output.set_calls_aside();
    }
    Ok(())
}

/// The unit's own routines, which add its address. Being in `.text`, most calls of them need no relocation.
pub(super) fn glue(text: &mut Vec<u8>, states: &BTreeSet<String>, entry: &str, target: Tuning) -> Result<()> {
    writeln!(text, ".att_syntax prefix\n.text")?;
    let landing = if target.far { BRANCH_TARGET } else { "" };
    for register in states {
        writeln!(text, ".Lprimrose_step_{register}:\n{landing}\npushq %{register}\npushq $0")?;
        writeln!(text, "call .Lprimrose_step\npopq %{register}\n{}", leave(RED_ZONE, target))?;
    }
    // The rest is for any processor, whichever the assembler was held to.
    writeln!(text, ".arch generic64")?;
    for (name, popped) in [("step", 8), ("note", 16 + RED_ZONE)] {
        writeln!(text, ".Lprimrose_{name}:\n{landing}\npushq %rdi\nleaq {UNIT}(%rip),%rdi")?;
        writeln!(text, "call {entry}\npopq %rdi\n{}", leave(popped, target))?;
    }
    Ok(())
}

fn low_byte(register: &str) -> String {
    match register {
        "rax" | "rbx" | "rcx" | "rdx" => format!("{}l", &register[1..2]),
        "rsi" | "rdi" | "rbp" => format!("{}l", &register[1..]),
        numbered => format!("{numbered}b"),
    }
}

/// Returns and pops this many bytes more. Nothing after it can run, even speculatively.
fn leave(popped: usize, target: Tuning) -> String {
    let thunk = "call 2f\n1:\npause\nlfence\njmp 1b\n2:\nleaq 8(%rsp),%rsp\n";
    let operand = if popped > 0 { format!(" ${popped}") } else { String::new() };
    format!("{}ret{operand}\nint3", if target.return_thunks { thunk } else { "" })
}

/// The runtime's entry has the unit in `%rdi`, and the event and the value on the stack. It replaces the value.
/// An interrupt handler may have come in with the direction flag set, so that is cleared and put back.
pub(super) fn runtime_entry(target: Tuning) -> String {
    let kept = ["rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11"];
    let pushes: String = kept.iter().map(|register| format!("pushq %{register}\n")).collect();
    let pops: String = kept.iter().rev().map(|register| format!("popq %{register}\n")).collect();
    format!(
        "\
pushfq
cld
{pushes}movq %rsp,%rax
andq $-16,%rsp
pushq %rax
pushq %rax
movq 104(%rax),%rsi
movq 96(%rax),%rdx
call primrose_event
popq %rsp
movq %rax,104(%rsp)
{pops}popfq
{}
",
        leave(0, target)
    )
}

pub(super) fn constructor() -> String {
    format!("{BRANCH_TARGET}\njmp primrose_construct\n")
}
