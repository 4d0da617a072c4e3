//! Sites in assembly, for the architectures where that is faster than ordinary code. They change no register but their own.

mod aarch64;
mod nesting;
mod output;
mod site;
mod x86_64;

use std::io::{Result, Write};

use primrose_base::Architecture;
use primrose_paths::track::{Action, Register};

pub use self::nesting::DEEP;
pub use self::output::Output;
use self::site::{Code, Placed};
use super::{FrameLookup, Nesting, Site, Tuning};
use crate::layout::UnitLayout;

/// The low bits of a state that is an automaton's unknown start. See `runtime/linux/packed_states.c`.
const UNKNOWN_START: u64 = 3;
/// The low bits of the events, and the parts of a request for a frame's state. See `runtime/linux/event.c`.
const EVENT_RECORD: usize = 1;
const EVENT_MARK: usize = 2;
const RESUMES: u64 = 2;
const AUTOMATON_SHIFT: u32 = 48;
const NO_AUTOMATON: u64 = 0x7fff;

/// A site's code, as far as it is known before the unit's layout is complete.
#[derive(Clone, Copy)]
enum Draft {
    Begin { automaton: usize, step: u32 },
    Ready(Code),
}

pub(super) struct Sites {
    target: Tuning,
    /// Each with whether its function is optimised.
    drafts: Vec<(Draft, bool)>,
}

impl Sites {
    pub fn new(target: Tuning) -> Self {
        Self { target, drafts: Vec::new() }
    }

    /// `first` is the function's first word, or its automaton.
    pub fn add_action(&mut self, action: Action, first: usize, optimised: bool) -> Option<Site> {
        let (is_x86, far) = (self.target.architecture == Architecture::X86_64, usize::from(self.target.far));
        let (state, loads) = (Some(0), usize::from(!is_x86) + far);
        let (code, registers, scratch) = match action {
            Action::Begin(step) => {
                let draft = Draft::Begin { automaton: first, step: step.as_u32() };
                return Some(self.add(draft, optimised, (state, None), far));
            }
            Action::Advance(slot) => (Code::Advance(8 * slot), (state, state), if is_x86 { far } else { 0 }),
            Action::Shift(slots) => (Code::Shift(8 * slots), (state, state), 0),
            Action::Mark(bit) => {
                let bit = 64 * first + bit as usize;
                let (offset, event) = (UnitLayout::word_offset(0) + bit / 8, 4 * bit + EVENT_MARK);
                (Code::Mark { offset, bit: bit % 8, event }, (None, None), loads)
            }
            Action::Record(register, word) => {
                let word = first + word as usize;
                let (offset, event) = (UnitLayout::word_offset(word), 4 * word + EVENT_RECORD);
                (Code::Record { offset, event }, (None, Some(register)), loads)
            }
            Action::Assign(..) | Action::And(..) | Action::Or(..) => return None,
        };
        Some(self.add(Draft::Ready(code), optimised, registers, scratch))
    }

    pub fn add_frame_lookup(&mut self, automaton: usize, register: Register, optimised: bool) -> FrameLookup {
        let scratch = usize::from(self.target.far && self.target.architecture == Architecture::X86_64);
        let site =
            self.add(Draft::Ready(Code::Resolve), optimised, (Some(register), Some(register)), scratch);
        let request = 1 << 63 | (automaton as u64).min(NO_AUTOMATON) << AUTOMATON_SHIFT | 1;
        FrameLookup {
            site,
            address: (1 << AUTOMATON_SHIFT) - 4,
            suspends: request,
            resumes: request | RESUMES,
        }
    }

    pub fn add_nesting(&mut self, nesting: Nesting, token: Register) -> Site {
        let registers = ((nesting == Nesting::Enter).then_some(token), Some(token));
        self.add(Draft::Ready(Code::Nesting(nesting)), true, registers, Nesting::SCRATCH_REGISTERS)
    }

    fn add(
        &mut self,
        draft: Draft,
        optimised: bool,
        (writes, reads): (Option<Register>, Option<Register>),
        scratch: usize,
    ) -> Site {
        let length = match (self.target.architecture, draft) {
            (Architecture::X86_64, _) => 1,
            (Architecture::AArch64, Draft::Ready(Code::Nesting(nesting))) => nesting.aarch64_length(),
            (Architecture::AArch64, _) => aarch64::site_length(self.target.far),
        };
        self.drafts.push((draft, optimised));
        Site { number: self.drafts.len() - 1, writes, reads, scratch, length, plain: None }
    }

    pub fn count(&self) -> usize {
        self.drafts.len()
    }

    pub fn expand(
        &self,
        number: usize,
        registers: &[&str],
        layout: &UnitLayout,
        output: &mut Output,
    ) -> Result<()> {
        let (draft, optimised) = self.drafts[number];
        let code = match draft {
            Draft::Begin { automaton, step: 0 } => Code::Enter(layout.automaton_offset(automaton)),
            Draft::Begin { automaton, step } => Code::Start(unknown_start(layout, automaton, step)),
            Draft::Ready(code) => code,
        };
        let own = registers.split_first().filter(|_| !matches!(code, Code::Mark { .. }));
        let (&register, scratch) = own.unwrap_or((&"", registers));
        let placed = Placed { code, register, scratch, serial: output.sites_written };
        output.sites_written += 1;
        match self.target.architecture {
            Architecture::X86_64 => x86_64::site(output, &placed, self.target, optimised),
            Architecture::AArch64 => aarch64::site(&mut output.text, &placed, self.target),
        }
    }

    /// The unit's own routines, which call the runtime's `entry`, and the table of nesting if it needs that.
    pub fn write_glue(&self, Output { text, states, .. }: &mut Output, entry: &str) -> Result<()> {
        match self.target.architecture {
            Architecture::X86_64 => x86_64::glue(text, states, entry, self.target)?,
            Architecture::AArch64 => aarch64::glue(text, entry)?,
        }
        if self.drafts.iter().any(|(draft, _)| matches!(draft, Draft::Ready(Code::Nesting(_)))) {
            nesting::write_table(text)?;
        }
        Ok(())
    }
}

pub(super) fn unknown_start(layout: &UnitLayout, automaton: usize, step: u32) -> u64 {
    u64::from(step) << 32 | layout.automaton_offset(automaton) as u64 | UNKNOWN_START
}

/// The parts of the runtime's code that are not C: its `entry`, which keeps every register, and its `constructor`.
pub(super) fn write_entries(
    text: &mut Vec<u8>,
    entry: &str,
    constructor: &str,
    target: Tuning,
) -> Result<()> {
    let (body, start) = match target.architecture {
        Architecture::X86_64 => (x86_64::runtime_entry(target), x86_64::constructor()),
        Architecture::AArch64 => (aarch64::RUNTIME_ENTRY.to_owned(), aarch64::CONSTRUCTOR.to_owned()),
    };
    writeln!(text, ".balign 4\n.globl {entry}\n.hidden {entry}\n.type {entry},%function")?;
    writeln!(text, "{entry}:\n{body}.size {entry},.-{entry}\n{constructor}:\n{start}")
}
