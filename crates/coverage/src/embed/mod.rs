//! What goes into a covered object, as GNU assembly: the code of each site, the unit's data, and the runtime.

mod aarch64;
mod bound;
mod nesting;
pub mod object;
mod output;
pub mod runtime;
mod site;
mod x86_64;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use primrose_base::Architecture;
use primrose_base::assembly::write_ascii;
use primrose_paths::track::{Action, Move, Plan, Register};

use self::bound::{MOST_NODES, add_nodes};
pub use self::nesting::DEEP;
pub use self::output::Output;
use self::site::{Code, Placed, UNIT};
pub use self::site::{Nesting, Site, Target};
use crate::UnitFile;
use crate::layout::{ALIGNMENT, Slot, UnitLayout};

/// The low bits of a state that is an automaton's unknown start, and those of the events. See `runtime/track.c`.
const UNKNOWN_START: u64 = 3;
const EVENT_RECORD: usize = 1;
const EVENT_MARK: usize = 2;
/// The low bits of a move's entry in the tables. See `runtime/format.h`.
const FIRST_MOVE: u32 = 1;
const RECURS: u32 = 2;
/// The parts of a request for a frame's state. See `runtime/frames.c`.
const RESUMES: u64 = 2;
const AUTOMATON_SHIFT: u32 = 48;
const NO_AUTOMATON: u64 = 0x7fff;

/// A site that turns a request into the address of a frame's state.
pub struct FrameLookup {
    pub site: Site,
    /// A request has these bits of the frame's address, and those of one of the other two.
    pub address: u64,
    pub suspends: u64,
    pub resumes: u64,
}

/// A site's code, as far as it is known before the unit's layout is complete.
#[derive(Clone, Copy)]
enum Draft {
    Begin { automaton: usize, step: u32 },
    Ready(Code),
}

pub struct Embedder {
    target: Target,
    layout: UnitLayout,
    /// Each with whether its function is optimised.
    sites: Vec<(Draft, bool)>,
    words: Vec<u64>,
    /// Where each automaton's part of `tables` begins.
    table_starts: Vec<usize>,
    tables: Vec<u32>,
    widest_branch: usize,
    most_nodes: usize,
    has_frames: bool,
}

impl Embedder {
    pub fn new(target: Target) -> Self {
        let (layout, sites, words, table_starts, tables, most_nodes, has_frames) = Default::default();
        Self { target, layout, sites, words, table_starts, tables, widest_branch: 1, most_nodes, has_frames }
    }

    /// Adds the record's next function. For each of the plan's actions, gives its site if it has one.
    pub fn add_function(&mut self, plan: &Plan, optimised: bool) -> Vec<Option<Site>> {
        let first = match self.layout.add(&plan.layout) {
            Slot::Words(range) => range.start,
            Slot::Automaton(index) => {
                self.add_table(&plan.moves);
                add_nodes(&mut self.most_nodes, &plan.moves);
                index
            }
        };
        self.words.extend(&plan.words);
        let (is_x86, far) = (self.target.architecture == Architecture::X86_64, usize::from(self.target.far));
        let (state, loads) = (Some(0), usize::from(!is_x86) + far);
        let site = |&(_, action): &(_, Action)| {
            let (code, registers, scratch) = match action {
                Action::Begin(step) => {
                    let draft = Draft::Begin { automaton: first, step: step.as_u32() };
                    return Some(self.add_site(draft, optimised, (state, None), far));
                }
                Action::Advance(slot) => {
                    (Code::Advance(8 * slot), (state, state), if is_x86 { far } else { 0 })
                }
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
            Some(self.add_site(Draft::Ready(code), optimised, registers, scratch))
        };
        plan.actions.iter().map(site).collect()
    }

    /// Lets the last function, a coroutine with an automaton, keep its state while it is suspended.
    pub fn add_frame_lookup(&mut self, register: Register, optimised: bool) -> FrameLookup {
        self.has_frames = true;
        let scratch = usize::from(self.target.far && self.target.architecture == Architecture::X86_64);
        let site =
            self.add_site(Draft::Ready(Code::Resolve), optimised, (Some(register), Some(register)), scratch);
        let request = 1 << 63 | (self.layout.automata as u64 - 1).min(NO_AUTOMATON) << AUTOMATON_SHIFT | 1;
        FrameLookup {
            site,
            address: (1 << AUTOMATON_SHIFT) - 4,
            suspends: request,
            resumes: request | RESUMES,
        }
    }

    pub fn add_nesting(&mut self, nesting: Nesting, token: Register) -> Site {
        let registers = ((nesting == Nesting::Enter).then_some(token), Some(token));
        self.add_site(Draft::Ready(Code::Nesting(nesting)), true, registers, Nesting::SCRATCH_REGISTERS)
    }

    fn add_site(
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
        self.sites.push((draft, optimised));
        Site { number: self.sites.len() - 1, writes, reads, scratch, length }
    }

    fn add_table(&mut self, moves: &[Move]) {
        let mut rows = vec![[4 * (moves.len() as u32 - 1), 0]];
        let mut steps = Vec::new();
        for made in moves {
            let entry = 4 * made.next.clone().last().unwrap_or(0) + RECURS * u32::from(made.recurs);
            rows.push([entry, (2 * (moves.len() + 1) + steps.len()) as u32]);
            let has_more = |index| u32::from(index + 1 < made.steps.len());
            steps.extend(
                made.steps.iter().enumerate().map(|(index, step)| 2 * step.as_u32() + has_more(index)),
            );
        }
        for next in moves.iter().map(|made| &made.next).filter(|next| !next.is_empty()) {
            rows[1 + next.start as usize][0] |= FIRST_MOVE;
            self.widest_branch = self.widest_branch.max(next.len());
        }
        self.table_starts.push(self.tables.len());
        self.tables.extend(rows.into_iter().flatten().chain(steps));
    }

    fn unknown_start(&self, automaton: usize, step: u32) -> u64 {
        u64::from(step) << 32 | self.layout.automaton_offset(automaton) as u64 | UNKNOWN_START
    }

    pub fn site_count(&self) -> usize {
        self.sites.len()
    }

    /// Writes one copy of a site. The compiler gave it `registers`: its own if it has one, and then its scratch ones.
    pub fn expand(&self, number: usize, registers: &[&str], output: &mut Output) -> std::io::Result<()> {
        let (draft, optimised) = self.sites[number];
        let code = match draft {
            Draft::Begin { automaton, step: 0 } => Code::Enter(self.layout.automaton_offset(automaton)),
            Draft::Begin { automaton, step } => Code::Start(self.unknown_start(automaton, step)),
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

    /// Completes a unit's assembly. `runtime` is [`runtime::SOURCE`] compiled, and `folder` is where the program
    /// puts its data unless it is told otherwise.
    pub fn finish(&self, output: Output, unit: &UnitFile, runtime: &[u8], folder: &Path) -> Result<Vec<u8>> {
        let Output { mut text, states, .. } = output;
        let entry = runtime::entry(self.target);
        match self.target.architecture {
            Architecture::X86_64 => x86_64::glue(&mut text, &states, &entry, self.target)?,
            Architecture::AArch64 => aarch64::glue(&mut text, &entry)?,
        }
        self.write_data(&mut text, unit)?;
        if self.sites.iter().any(|(draft, _)| matches!(draft, Draft::Ready(Code::Nesting(_)))) {
            nesting::write_table(&mut text)?;
        }
        text.extend(runtime);
        runtime::write_rest(&mut text, folder, self.target)?;
        Ok(text)
    }

    fn write_data(&self, text: &mut Vec<u8>, unit: &UnitFile) -> std::io::Result<()> {
        let (layout, id) = (&self.layout, unit.id().0);
        let units = runtime::units_section(self.target);
        writeln!(text, ".section {units},\"aw\",%progbits\n.balign {ALIGNMENT}\n{UNIT}:")?;
        writeln!(text, ".quad {}, {}", id as u64, (id >> 64) as u64)?;
        writeln!(text, ".long {}, {}, {}", layout.size(), layout.words, layout.automata)?;
        writeln!(text, ".long .Lprimrose_record-{UNIT}, .Lprimrose_tables-{UNIT}, .Lprimrose_lost-{UNIT}")?;
        let entry_size = if self.tables.iter().all(|&entry| u16::try_from(entry).is_ok()) { 2 } else { 4 };
        writeln!(text, ".long {}, {}, {entry_size}", unit.bytes().len(), self.widest_branch)?;
        let most_nodes = if self.most_nodes <= MOST_NODES { self.most_nodes as u32 } else { u32::MAX };
        writeln!(text, ".long {most_nodes}, {}, 0", u32::from(self.has_frames))?;
        let automaton = |(index, &table): (usize, &usize)| [self.unknown_start(index, 0), 0, table as u64];
        let automata = self.table_starts.iter().enumerate().flat_map(automaton);
        let words = self.words.iter().copied().chain(automata).flat_map(u64::to_le_bytes);
        write_ascii(text, &words.collect::<Vec<_>>());
        writeln!(text, ".balign {ALIGNMENT}, 0")?;
        // In `.bss` it could lie past arrays of any size.
        writeln!(
            text,
            ".section .data.primrose_lost,\"aw\",%progbits\n.balign {ALIGNMENT}\n.Lprimrose_lost:"
        )?;
        writeln!(text, ".zero {}", (8 * self.widest_branch).next_multiple_of(ALIGNMENT))?;
        writeln!(text, ".section .rodata.primrose_tables,\"a\",%progbits\n.balign 4\n.Lprimrose_tables:")?;
        let entries = self.tables.iter().flat_map(|entry| entry.to_le_bytes().into_iter().take(entry_size));
        write_ascii(text, &entries.collect::<Vec<_>>());
        writeln!(text, ".section {},\"a\",%progbits\n.Lprimrose_record:", object::RECORD_SECTION)?;
        write_ascii(text, unit.bytes());
        Ok(())
    }
}
