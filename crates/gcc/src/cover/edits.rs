//! A plan as `plugin/cover_edit.cc` applies it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use primrose_coverage::embed::nesting::{DEEP, Nesting};
use primrose_coverage::embed::{Embedder, FrameLookup, SITE, Target};
use primrose_paths::track::{Action, Layout, Plan, Register};
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use super::blocks::{Function, Kind};
use super::pieces::Pieces;
use super::tail_calls::HiddenTailCall;

/// An odd number whose product with any word has all of that word in its upper half.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A place in a block. Code at several places of one block runs in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Position {
    Head,
    /// Before the call with this index, and after all other code there.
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
    /// Adds the second register to the first.
    Add(Register, Register),
    Multiply(Register, u64),
}

#[derive(Debug, Serialize)]
pub struct Edits {
    registers: u32,
    /// Without optimisation, an SSA name for the automaton's state costs a move before and after each site.
    outside_ssa: bool,
    /// Each with the register that says whether its unmeasured copy is to run.
    copies: Vec<(HiddenTailCall, Register)>,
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
            copies: Vec::new(),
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
                target.site_length(),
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

    /// Has each call give way to its copy while many calls with its key are pending. The key has the tracking state,
    /// so those came by the same path as this one, and record what it would have.
    pub fn copy_when_deep(
        &mut self,
        function: &Function,
        calls: Vec<HiddenTailCall>,
        embedder: &mut Embedder,
        target: Target,
    ) {
        if calls.is_empty() {
            return;
        }
        let (state, token, is_deep) = (0..self.registers, self.registers, self.registers + 1);
        self.registers += 2;
        // A key may read a register that no path has set yet.
        let zeros = state.clone().map(|register| Operation::Assign(register, 0));
        self.code.entry((0, Position::Exit(0))).or_default().splice(..0, zeros);
        let mut nest = |nesting: Nesting, writes| {
            let number = embedder.add_nesting(nesting);
            site(number, (writes, Some(token)), Nesting::SCRATCH_REGISTERS, nesting.length(target))
        };
        for call in calls {
            let code = self.code.entry((call.block, Position::Before(call.index))).or_default();
            let place = FxBuildHasher.hash_one((&function.symbol, call.block, call.index));
            code.push(Operation::Assign(token, place));
            for register in state.clone() {
                code.extend([Operation::Add(token, register), Operation::Multiply(token, MIXER)]);
            }
            code.push(nest(Nesting::Enter, Some(token)));
            code.extend([
                Operation::Assign(is_deep, 0),
                Operation::Add(is_deep, token),
                Operation::And(is_deep, DEEP),
            ]);
            let after = self.code.entry((call.block, Position::After(call.index))).or_default();
            after.insert(0, nest(Nesting::Leave, None));
            self.copies.push((call, is_deep));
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
    site(
        number.expect("every other action has a site"),
        registers,
        target.scratch_registers(action),
        target.site_length(),
    )
}

fn site(
    number: usize,
    (writes, reads): (Option<Register>, Option<Register>),
    scratch: usize,
    length: usize,
) -> Operation {
    // GCC numbers the outputs first: the register if it is written, and then the scratch ones.
    let written = usize::from(writes.is_some());
    let own = writes.map(|_| 0).or(reads.map(|_| scratch));
    let operands: String =
        own.into_iter().chain(written..written + scratch).map(|at| format!(" %{at}")).collect();
    // GCC takes each line for an instruction.
    let padding = "\n".repeat(length - 1);
    Operation::Site { text: format!("{SITE} {number}{operands}{padding}"), writes, reads, scratch }
}
