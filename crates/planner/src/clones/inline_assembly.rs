//! What the user's `asm` statements demand of a clone.
//!
//! A statement was written for the default's registers, so its clobbers cannot name a wider or a newer one. If its
//! instructions touch only its operands and clobbers, that does no harm. If it can reach other code or state, as a
//! system call does, the clone must keep nothing in those registers across it.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};
use primrose_versions::target::Architecture;
use serde::{Deserialize, Serialize};

use super::reason::Obstacle;
use super::registers::{Growth, Register};

/// In the syntax of the source. A host may send it as it is, so the fields keep their order.
#[derive(Clone, Debug, Deserialize)]
pub struct Statement {
    pub template: BString,
    pub operands: Vec<Operand>,
    pub clobbers: Vec<BString>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Operand {
    pub constraint: BString,
    /// That of a register variable, or empty.
    pub register: BString,
}

/// What keeps one clone right around the statements.
#[derive(Clone, Default, Serialize)]
pub struct Precautions {
    /// The clobbers to add, by template.
    pub clobbers: BTreeMap<BString, BTreeSet<String>>,
    /// A statement may push, and so overwrite what lies below the stack pointer.
    pub gives_up_red_zone: bool,
    /// A statement was judged by its instructions' names, which an assembler macro would belie.
    #[serde(skip)]
    pub trusts_mnemonics: bool,
}

const DATA: [&str; 6] = [".byte", ".short", ".word", ".long", ".quad", ".inst"];

/// With a frame pointer, x86-64 has one more than this many general registers. One is left for addresses.
const GENERAL_REGISTERS: usize = 13;

/// Why a second copy of the statements would be wrong, whatever its target.
pub fn obstacle(statements: &[Statement]) -> Option<Obstacle> {
    statements
        .iter()
        .find_map(|statement| statement.template.to_str_lossy().split(['\n', ';']).find_map(line_obstacle))
}

/// Whether a unit's assembly may give an instruction's name another meaning.
pub fn has_macros(assembly: &[u8]) -> bool {
    [".macro", ".include"].iter().any(|word| assembly.contains_str(word))
}

fn line_obstacle(line: &str) -> Option<Obstacle> {
    const HARMLESS: &str = ".align .p2align .balign .rept .endr .arch_extension .intel_syntax .att_syntax";
    let mut rest = line.trim_start();
    while let Some((label, after)) = rest.split_once(':')
        && !label.trim_end().contains([' ', '\t', ',', '#', '/'])
    {
        if !label.trim_end().bytes().all(|byte| byte.is_ascii_digit()) && !label.contains("%=") {
            return Some(Obstacle::AsmLabel);
        }
        rest = after.trim_start();
    }
    let word = rest.split_whitespace().next()?;
    let is_harmless = word.starts_with(".cfi_") || HARMLESS.split(' ').chain(DATA).any(|name| name == word);
    (word.starts_with('.') && !is_harmless).then_some(Obstacle::AsmDirective)
}

/// The precautions for one clone, or why none would do.
pub fn precautions(
    architecture: Architecture,
    statements: &[Statement],
    growth: Growth,
) -> Result<Precautions, Obstacle> {
    let mut found = Precautions::default();
    for statement in statements {
        let words = statement.words();
        if growth.may_realign_stack() && statement.leaves_no_frame_pointer(&words) {
            return Err(Obstacle::AsmTakesFramePointer);
        }
        if words.is_empty() {
            continue;
        }
        if statement.uses_undeclared_register(architecture, &words, growth) {
            return Err(Obstacle::AsmHidesRegisters);
        }
        let escapes = words.iter().any(|word| reaches_other_state(architecture, word));
        if escapes && growth.widened().next().is_some() && statement.has_vector_operand(architecture) {
            return Err(Obstacle::AsmVectorOperands);
        }
        found.gives_up_red_zone |= escapes;
        found.trusts_mnemonics |= !escapes;
        // Clobbering the new registers also keeps operands out of them, where old instructions cannot go.
        let lost = growth.added().chain(growth.widened().filter(|_| escapes));
        found.clobbers.entry(statement.template.clone()).or_default().extend(lost.map(Register::name));
    }
    Ok(found)
}

/// Whether a word of a template can run other code, use the stack, or change registers that it does not name.
fn reaches_other_state(architecture: Architecture, word: &str) -> bool {
    let (words, stems): (&str, &[&str]) = match architecture {
        Architecture::X86_64 => (
            "int int3 pop popq popw rsp esp enclu",
            &["call", "jmp", "ret", "push", "popf", "enter", "leave", "vzero", "rstor"],
        ),
        Architecture::AArch64 => ("svc hvc smc b br ret smstart smstop svcr", &["bl", "bra", "reta"]),
    };
    let has_stem = |stem: &&str| match architecture {
        Architecture::X86_64 => word.contains(stem),
        Architecture::AArch64 => word.starts_with(stem),
    };
    words.split(' ').chain(DATA).any(|known| known == word) || stems.iter().any(has_stem)
}

impl Statement {
    /// The names in its template, in lower case and without the operands' placeholders.
    fn words(&self) -> Vec<String> {
        let template = self.template.to_str_lossy().to_lowercase().replace("%%", " ");
        let is_placeholder = |word: &str| {
            let number =
                word.strip_prefix('%').map(|rest| rest.strip_prefix(char::is_alphabetic).unwrap_or(rest));
            !self.operands.is_empty() && number.is_some_and(|number| number.starts_with(char::is_numeric))
        };
        let spaced = template.replace('%', " %");
        let words = spaced.split(|letter: char| !letter.is_alphanumeric() && !"%._".contains(letter));
        let names = words.filter(|word| !is_placeholder(word)).map(|word| word.trim_start_matches('%'));
        names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    /// The registers of its clobbers and its register variables.
    fn declared(&self) -> impl Iterator<Item = String> {
        let names = self.clobbers.iter().chain(self.operands.iter().map(|operand| &operand.register));
        names.map(|name| name.to_str_lossy().trim_start_matches('%').to_lowercase())
    }

    /// Such a register may carry a value from one statement to the next, which the default happens to leave alone.
    fn uses_undeclared_register(&self, architecture: Architecture, words: &[String], growth: Growth) -> bool {
        let declared: Vec<_> =
            self.declared().filter_map(|name| Some(Register::named(architecture, &name)?.0)).collect();
        words.iter().any(|word| match Register::named(architecture, word) {
            Some((register, feature)) => {
                !declared.contains(&register)
                    || feature.is_some_and(|needed| !growth.baseline.contains(needed))
            }
            // Its number is an operand.
            None => ["xmm", "ymm", "zmm"].contains(&word.as_str()),
        })
    }

    /// Whether the compiler must find a vector register for an operand, which it cannot if all are clobbered.
    fn has_vector_operand(&self, architecture: Architecture) -> bool {
        let letters = if architecture == Architecture::X86_64 { "xvYk" } else { "wxy" };
        let mut free = self.operands.iter().filter(|operand| operand.register.is_empty());
        free.any(|operand| operand.constraint.find_byteset(letters).is_some())
    }

    fn leaves_no_frame_pointer(&self, words: &[String]) -> bool {
        let is_frame_pointer = |name: &str| ["rbp", "ebp", "bp", "bpl"].contains(&name);
        let is_general = |name: &String| name.starts_with(['r', 'e']) || name.len() == 2 && name != "cc";
        let clobbered = self.declared().take(self.clobbers.len()).filter(is_general);
        // A constant takes no register, and an operand that matches another takes no second one.
        let takes_one =
            |operand: &&Operand| operand.constraint.find_not_byteset("=+&%0123456789inxv").is_some();
        words.iter().any(|word| is_frame_pointer(word))
            || self.declared().any(|name| is_frame_pointer(&name))
            || clobbered.count() + self.operands.iter().filter(takes_one).count() > GENERAL_REGISTERS
    }
}
