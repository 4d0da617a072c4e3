//! A plan as `plugin/cover_edit.cc` applies it.

use std::collections::BTreeMap;

use primrose_coverage::embed::{SITE, Target};
use primrose_paths::track::{Action, Layout, Place, Plan, Register};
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
}

#[derive(Debug, Serialize)]
pub struct Edits {
    registers: u32,
    /// Without optimisation, an SSA name costs a move before and after each site that changes it.
    outside_ssa: bool,
    code: BTreeMap<(usize, Position), Vec<Operation>>,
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
        // Places can share a position: a start, then an exit, then the entry that it leads to.
        let order = |place| match place {
            Place::Entry(piece) if pieces.flow.predecessors(piece).is_empty() => 0,
            Place::Exit(..) => 1,
            Place::Entry(_) => 2,
        };
        let mut actions: Vec<_> = plan.actions.iter().zip(sites).collect();
        actions.sort_by_key(|((place, _), _)| order(*place));
        for (&(place, action), &site) in actions {
            for position in pieces.positions(place) {
                edits.code.entry(position).or_default().push(operation(action, site, target));
            }
        }
        edits
    }

    /// When `setjmp` returns again, the path goes on from where it was when `setjmp` was called.
    fn resume_after_second_returns(&mut self, function: &Function) {
        let calls = function.blocks.iter().enumerate().flat_map(|(block, described)| {
            let statements = described.statements.iter().enumerate();
            statements
                .filter(|(_, (_, kind))| *kind == Kind::ReturnsTwice)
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

fn operation(action: Action, site: Option<usize>, target: Target) -> Operation {
    let (writes, reads) = match action {
        Action::Assign(register, bits) => return Operation::Assign(register, bits),
        Action::And(register, bits) => return Operation::And(register, bits),
        Action::Or(register, bits) => return Operation::Or(register, bits),
        Action::Begin(_) => (Some(0), None),
        Action::Advance(_) | Action::Shift(_) => (Some(0), Some(0)),
        Action::Mark(_) => (None, None),
        Action::Record(register, _) => (None, Some(register)),
    };
    let number = site.expect("every other action has a site");
    // GCC numbers the outputs first: the register if it is written, and then the scratch ones.
    let (scratch, written) = (target.scratch_registers(action), usize::from(writes.is_some()));
    let own = writes.map(|_| 0).or(reads.map(|_| scratch));
    let operands: String =
        own.into_iter().chain(written..written + scratch).map(|at| format!(" %{at}")).collect();
    // GCC takes each line for an instruction.
    let padding = "\n".repeat(target.site_length() - 1);
    Operation::Site { text: format!("{SITE} {number}{operands}{padding}"), writes, reads, scratch }
}
