//! What goes into a covered object, as GNU assembly: the code of each site, the unit's data, and the runtime.
//!
//! The compiler sees a site only as an opaque one-line statement. That keeps its branch and its slow call out
//! of the control-flow graph, where they would double the compile time. [`Embedder::finish`] expands the lines.

mod aarch64;
mod bound;
pub mod nesting;
pub mod object;
pub mod runtime;
mod x86_64;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use primrose_base::Architecture;
use primrose_base::assembly::write_ascii;
use primrose_paths::track::{Action, Move, Plan, Step};

use self::bound::NodeBound;
use self::nesting::Nesting;
use crate::UnitFile;
use crate::layout::{ALIGNMENT, Slot, UnitLayout};

/// The word that begins a site's line. Then come its number, its register if it has one, and its scratch registers.
pub const SITE: &str = "primrose_site";
const UNIT: &str = ".Lprimrose_unit";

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

/// What the unit's options ask of any code in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub architecture: Architecture,
    /// The large code model: a function may be at any distance from the unit's data, and from other code.
    pub far: bool,
    /// On x86-64, no `ret` may be predicted.
    pub return_thunks: bool,
}

impl Target {
    /// The most instructions that a site has, where the compiler must know that to lay out its branches.
    pub fn site_length(self) -> usize {
        match self.architecture {
            Architecture::X86_64 => 1,
            Architecture::AArch64 => aarch64::site_length(self.far),
        }
    }

    /// How many registers the action's site changes besides its own and the flags. The compiler picks them, since
    /// any that we named might hold a register variable.
    pub fn scratch_registers(self, action: Action) -> usize {
        let (is_x86, far) = (self.architecture == Architecture::X86_64, usize::from(self.far));
        match action {
            Action::Mark(_) | Action::Record(..) => usize::from(!is_x86) + far,
            Action::Begin(_) => far,
            Action::Advance(_) if is_x86 => far,
            _ => 0,
        }
    }
}

/// A site that is like an [`Action::Advance`] to the compiler. It turns a request into the address of a frame's state.
pub struct FrameLookup {
    pub site: usize,
    /// A request has these bits of the frame's address, and those of one of the other two.
    pub address: u64,
    pub suspends: u64,
    pub resumes: u64,
}

/// An action that the compiler must not look into, with its function's place in the unit filled in.
#[derive(Clone, Copy, Debug)]
enum Site {
    Begin { automaton: usize, step: Step },
    Advance(usize),
    Shift(isize),
    Mark(usize),
    Record(usize),
    Frame,
    Nesting(Nesting),
}

/// The same, with everything a number.
#[derive(Clone, Copy, Debug)]
enum Code {
    /// Loads the state at this offset in the unit.
    Enter(usize),
    /// Has the runtime resolve this start.
    Start(u64),
    /// Has the runtime resolve the request in the register.
    Resolve,
    /// Loads the state at this offset from the current one.
    Advance(usize),
    /// Adds this to the current state's address.
    Shift(isize),
    Mark {
        offset: usize,
        bit: usize,
        event: usize,
    },
    Record {
        offset: usize,
        event: usize,
    },
    Nesting(Nesting),
}

/// One copy of a site in the compiler's text.
struct Placed<'a> {
    code: Code,
    /// It is empty for a mark.
    register: &'a str,
    scratch: &'a [&'a str],
    /// What makes its labels its own.
    serial: usize,
}

pub struct Embedder {
    target: Target,
    layout: UnitLayout,
    /// Each with whether its function is optimised.
    sites: Vec<(Site, bool)>,
    words: Vec<u64>,
    /// Where each automaton's part of `tables` begins.
    table_starts: Vec<usize>,
    tables: Vec<u32>,
    widest_branch: usize,
    most_nodes: NodeBound,
    has_frames: bool,
}

impl Embedder {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            layout: UnitLayout::default(),
            sites: Vec::new(),
            words: Vec::new(),
            table_starts: Vec::new(),
            tables: Vec::new(),
            widest_branch: 1,
            most_nodes: NodeBound::default(),
            has_frames: false,
        }
    }

    /// Adds the record's next function. For each of the plan's actions, gives its site's number if it has one.
    pub fn add_function(&mut self, plan: &Plan, optimised: bool) -> Vec<Option<usize>> {
        let first = match self.layout.add(&plan.layout) {
            Slot::Words(range) => range.start,
            Slot::Automaton(index) => {
                self.add_table(&plan.moves);
                self.most_nodes.add(&plan.moves);
                index
            }
        };
        self.words.extend(&plan.words);
        let site = |&(_, action): &(_, Action)| {
            let site = match action {
                Action::Begin(step) => Site::Begin { automaton: first, step },
                Action::Advance(slot) => Site::Advance(slot),
                Action::Shift(slots) => Site::Shift(slots),
                Action::Mark(bit) => Site::Mark(64 * first + bit as usize),
                Action::Record(_, word) => Site::Record(first + word as usize),
                Action::Assign(..) | Action::And(..) | Action::Or(..) => return None,
            };
            self.sites.push((site, optimised));
            Some(self.sites.len() - 1)
        };
        plan.actions.iter().map(site).collect()
    }

    /// Lets the last function, a coroutine with an automaton, keep its state while it is suspended.
    pub fn add_frame_lookup(&mut self, optimised: bool) -> FrameLookup {
        self.has_frames = true;
        self.sites.push((Site::Frame, optimised));
        let request = 1 << 63 | (self.layout.automata as u64 - 1).min(NO_AUTOMATON) << AUTOMATON_SHIFT | 1;
        let address = (1 << AUTOMATON_SHIFT) - 4;
        FrameLookup { site: self.sites.len() - 1, address, suspends: request, resumes: request | RESUMES }
    }

    /// Gives the site's number.
    pub fn add_nesting(&mut self, nesting: Nesting) -> usize {
        self.sites.push((Site::Nesting(nesting), true));
        self.sites.len() - 1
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

    fn code(&self, site: Site) -> Code {
        match site {
            Site::Begin { automaton, step } => match step.as_u32() {
                0 => Code::Enter(self.layout.automaton_offset(automaton)),
                step => Code::Start(self.unknown_start(automaton, step)),
            },
            Site::Frame => Code::Resolve,
            Site::Nesting(nesting) => Code::Nesting(nesting),
            Site::Advance(slot) => Code::Advance(8 * slot),
            Site::Shift(slots) => Code::Shift(8 * slots),
            Site::Mark(bit) => Code::Mark {
                offset: UnitLayout::word_offset(0) + bit / 8,
                bit: bit % 8,
                event: 4 * bit + EVENT_MARK,
            },
            Site::Record(word) => {
                Code::Record { offset: UnitLayout::word_offset(word), event: 4 * word + EVENT_RECORD }
            }
        }
    }

    /// Completes a unit's assembly. `runtime` is from [`runtime::package`], and `folder` is where the program
    /// puts its data unless it is told otherwise.
    pub fn finish(&self, assembly: &[u8], unit: &UnitFile, runtime: &[u8], folder: &Path) -> Result<Vec<u8>> {
        let mut text = Vec::with_capacity(2 * assembly.len());
        let mut x86 = x86_64::Sites::new(assembly, self.target);
        let (marker, mut copied) = (format!("\n\t{SITE} "), 0);
        for (start, serial) in memchr::memmem::find_iter(assembly, &marker).zip(0..) {
            x86.copy(&mut text, &assembly[copied..start + 1]);
            let line = assembly[start + marker.len()..].lines().next().unwrap_or_default();
            copied = (start + marker.len() + line.len() + 1).min(assembly.len());
            let mut fields = line.to_str().unwrap_or_default().split_whitespace();
            let site = fields.next().and_then(|number| self.sites.get(number.parse::<usize>().ok()?));
            let &(site, optimised) =
                site.with_context(|| format!("`{SITE} {}` is not ours", line.as_bstr()))?;
            let register = if matches!(site, Site::Mark(_)) { "" } else { fields.next().unwrap_or_default() };
            let scratch: Vec<&str> = fields.collect();
            let placed = Placed { code: self.code(site), register, scratch: &scratch, serial };
            match self.target.architecture {
                Architecture::X86_64 => x86.add(&mut text, &placed, optimised)?,
                Architecture::AArch64 => aarch64::site(&mut text, &placed, self.target)?,
            }
        }
        x86.copy(&mut text, &assembly[copied..]);
        match self.target.architecture {
            Architecture::X86_64 => x86.glue(&mut text)?,
            Architecture::AArch64 => aarch64::glue(&mut text, self.target)?,
        }
        self.write_data(&mut text, unit)?;
        if self.sites.iter().any(|(site, _)| matches!(site, Site::Nesting(_))) {
            nesting::write_table(&mut text)?;
        }
        text.extend(runtime);
        runtime::write_folder(&mut text, folder, self.target)?;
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
        writeln!(text, ".long {}, {}, 0", self.most_nodes.get(), u32::from(self.has_frames))?;
        let automaton = |(index, &table): (usize, &usize)| [self.unknown_start(index, 0), 0, table as u64];
        let automata = self.table_starts.iter().enumerate().flat_map(automaton);
        write_ascii(
            text,
            &self.words.iter().copied().chain(automata).flat_map(u64::to_le_bytes).collect::<Vec<_>>(),
        );
        writeln!(text, ".balign {ALIGNMENT}, 0")?;
        // In `.bss` it could lie past arrays of any size.
        writeln!(
            text,
            ".section .data.primrose_lost,\"aw\",%progbits\n.balign {ALIGNMENT}\n.Lprimrose_lost:"
        )?;
        writeln!(text, ".zero {}", (8 * self.widest_branch).next_multiple_of(ALIGNMENT))?;
        writeln!(text, ".section .rodata.primrose_tables,\"a\",%progbits\n.balign 4\n.Lprimrose_tables:")?;
        write_ascii(
            text,
            &self
                .tables
                .iter()
                .flat_map(|entry| entry.to_le_bytes().into_iter().take(entry_size))
                .collect::<Vec<_>>(),
        );
        writeln!(text, ".section {},\"a\",%progbits\n.Lprimrose_record:", object::RECORD_SECTION)?;
        write_ascii(text, unit.bytes());
        Ok(())
    }
}
