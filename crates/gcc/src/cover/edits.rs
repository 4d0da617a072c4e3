//! A plan as `plugin/cover_edit.cc` applies it.

use std::collections::BTreeMap;

use primrose_coverage::embed::{FrameLookup, SITE, Target};
use primrose_paths::track::{Action, Layout, Plan, Register};
use serde::Serialize;

use super::blocks::{Function, Kind};
use super::pieces::Pieces;

/// A place in a block. Code at several places of one block runs in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Position {
    Head,
    /// Before the call with this index, which returns twice.
    Before(usize),
    /// After the statement with this index, if it completes.
    After(usize),
    Exit(usize),
    /// On the way in from another function.
    Arrival,
}

/// A block, by its position among the function's, and a place in it.
pub type Site = (usize, Position);

#[derive(Debug, Serialize)]
enum Operation {
    /// An assembly statement that the compiler must neither drop nor look into.
    Site {
        text: String,
        writes: Option<Register>,
        reads: Option<Register>,
        /// How many more registers it changes, besides the flags.
        scratch: usize,
    },
    Assign(Register, u64),
    And(Register, u64),
    Or(Register, u64),
    /// Copies a register to, or from, its slot with this number in the frame.
    Save(Register, usize),
    Restore(Register, usize),
    /// The register gets these bits of the address of the coroutine's frame.
    Frame(Register, u64),
    /// Copies the first register to, or from, the word whose address is in the second.
    Store(Register, Register),
    Load(Register, Register),
}

#[derive(Debug, Serialize)]
pub struct Edits {
    registers: u32,
    /// Without optimisation, an SSA name for the automaton's state costs a move before and after each site.
    outside_ssa: bool,
    code: BTreeMap<Site, Vec<Operation>>,
}

impl Edits {
    /// `sites` has the site of each of the plan's actions.
    pub fn new(
        function: &Function,
        pieces: &Pieces,
        plan: &Plan,
        sites: &[Option<usize>],
        target: Target,
    ) -> Self {
        let mut edits = Self {
            registers: plan.registers,
            outside_ssa: !function.optimised && plan.layout == Layout::Automaton,
            code: BTreeMap::new(),
        };
        edits.resume_after_second_returns(function);
        let mut placed = Vec::new();
        for (&(place, action), &number) in plan.actions.iter().zip(sites) {
            placed.extend(
                pieces.sites(place).into_iter().map(|(site, earlier)| (earlier, site, action, number)),
            );
        }
        placed.sort_by_key(|&(earlier, ..)| earlier);
        for (_, site, action, number) in placed {
            edits.code.entry(site).or_default().push(operation(action, number, target));
        }
        edits
    }

    /// Has a coroutine's path go on from each resumption as it was at the suspension.
    pub fn carry_state(
        &mut self,
        suspensions: &[Site],
        resumptions: &[Site],
        lookup: FrameLookup,
        target: Target,
    ) {
        let (state, address) = (0, self.registers);
        self.registers += 1;
        let find = |request| {
            let site = site(
                lookup.site,
                (Some(address), Some(address)),
                target.scratch_registers(Action::Advance(0)),
                target,
            );
            [Operation::Frame(address, lookup.address), Operation::Or(address, request), site]
        };
        for &site in suspensions {
            let code = find(lookup.suspends).into_iter().chain([Operation::Store(state, address)]);
            self.code.entry(site).or_default().extend(code);
        }
        for &site in resumptions {
            let code = find(lookup.resumes).into_iter().chain([Operation::Load(state, address)]);
            self.code.entry(site).or_default().splice(..0, code);
        }
    }

    /// When `setjmp` returns again, the path goes on from where it was when `setjmp` was called.
    fn resume_after_second_returns(&mut self, function: &Function) {
        let calls = function.blocks.iter().enumerate().flat_map(|(block, described)| {
            let statements = described.statements.iter().enumerate();
            statements
                .filter(|(_, statement)| statement.kind == Kind::ReturnsTwice)
                .map(move |(index, _)| (block, index))
        });
        for (slot, (block, index)) in calls.enumerate() {
            let each = |make: fn(Register, usize) -> Operation| {
                (0..self.registers).map(|at| make(at, slot)).collect()
            };
            self.code.insert((block, Position::Before(index)), each(Operation::Save));
            self.code.insert((block, Position::After(index)), each(Operation::Restore));
        }
    }
}

fn operation(action: Action, number: Option<usize>, target: Target) -> Operation {
    let registers = match action {
        Action::Assign(register, bits) => return Operation::Assign(register, bits),
        Action::And(register, bits) => return Operation::And(register, bits),
        Action::Or(register, bits) => return Operation::Or(register, bits),
        Action::Begin(_) => (Some(0), None),
        Action::Advance(_) | Action::Shift(_) => (Some(0), Some(0)),
        Action::Mark(_) => (None, None),
        Action::Record(register, _) => (None, Some(register)),
    };
    site(number.expect("every other action has a site"), registers, target.scratch_registers(action), target)
}

fn site(
    number: usize,
    (writes, reads): (Option<Register>, Option<Register>),
    scratch: usize,
    target: Target,
) -> Operation {
    // GCC numbers the outputs first: the register if it is written, and then the scratch ones.
    let written = usize::from(writes.is_some());
    let own = writes.map(|_| 0).or(reads.map(|_| scratch));
    let operands: String =
        own.into_iter().chain(written..written + scratch).map(|at| format!(" %{at}")).collect();
    // GCC takes each line for an instruction.
    let padding = "\n".repeat(target.site_length() - 1);
    Operation::Site { text: format!("{SITE} {number}{operands}{padding}"), writes, reads, scratch }
}
