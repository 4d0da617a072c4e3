//! Sites for the M profile of Arm. Their call takes no argument and changes no register that the function uses, so a step
//! is 8 bytes where ordinary code is about 20. `runtime/bare/thumb.c` finds the operands in the site's instructions.

use std::io::{Result, Write};

use super::portable::{Label, PlainCode, PlainKind};

/// What each function's stub calls.
pub(super) const GLUE: &str = "__primrose_thumb_1";

/// The largest offset of a 16-bit load.
const REACH: i64 = 124;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Thumb {
    /// Armv6-M, and Armv8-M Baseline.
    Baseline,
    /// Those with `cbnz`, in any assembly syntax.
    Mainline,
}

impl Thumb {
    /// The constraint of each operand: one of `r0` to `r7`.
    pub const REGISTERS: &str = "l";
    /// A linker's veneer may change `ip`.
    pub const CLOBBERS: [&str; 3] = ["ip", "lr", "cc"];

    /// For a name such as `armv7e-m+fp`.
    pub fn of_architecture(name: &str) -> Option<Self> {
        match name.split('+').next()? {
            "armv6-m" | "armv6s-m" | "armv8-m.base" => Some(Self::Baseline),
            "armv7-m" | "armv7e-m" | "armv8-m.main" | "armv8.1-m.main" => Some(Self::Mainline),
            _ => None,
        }
    }
}

impl PlainCode {
    /// Assembly that does the same, if there is any. `result` is written first, `base` is the operand without its offset,
    /// and `expected` is the one word that a stamped load may give with no call.
    pub fn assembly(&self, [result, base, expected]: [&str; 3]) -> Option<String> {
        let Label::Function(number) = self.description? else { return None };
        let test = match (self.kind, self.thumb?) {
            (PlainKind::Load, Thumb::Mainline) => format!("cbnz {result},.+6"),
            (PlainKind::Load, Thumb::Baseline) => format!("tst {result},{result}\n\tbne .+6"),
            (PlainKind::StampedLoad, _) => format!("cmp {result},{expected}\n\tbeq .+6"),
            (PlainKind::Operand | PlainKind::Call, _) => return None,
        };
        let (offset, stub) = (self.offset, stub(number));
        (0..=REACH)
            .contains(&offset)
            .then(|| format!("ldr {result},[{base},#{offset}]\n\t{test}\n\tbl {stub}"))
    }
}

/// It begins with the function's label, so that using it counts as using that.
fn stub(number: usize) -> String {
    format!("{}_stub", String::from(Label::Function(number)))
}

/// Begins the section of a function's description, which is to follow at once: the glue finds it by its return address.
pub(super) fn write_stub(text: &mut Vec<u8>, number: usize) -> Result<()> {
    writeln!(text, ".section .text.primrose.{number},\"ax\",%progbits\n.balign 4\n.thumb\n.2byte 0")?;
    // The linker makes veneers only for symbols with this type.
    let stub = stub(number);
    writeln!(text, ".type {stub},%function\n.thumb_func\n{stub}:\npush {{r0-r7,lr}}\nbl {GLUE}")
}
