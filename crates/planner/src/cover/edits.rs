//! The code that a host is to add to a function.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use primrose_coverage::embed::{DEEP, Embedder, Nesting, Site};
use primrose_paths::track::{Action, Layout, Plan, Register};
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use super::description::{Function, Kind, Point, Position};
use super::segments::Segments;
use super::tail_calls::{HiddenTailCall, hidden_tail_calls};

/// An odd number whose product with any word has all of that word in its upper half.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub enum Operation {
    /// Each host spells a site in its own way.
    Site(#[serde(skip)] Site),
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

#[derive(Debug)]
pub struct Edits {
    /// How many variables, as wide as a pointer, each activation needs.
    pub registers: u32,
    /// Register 0 is an automaton's state, which goes from each site straight to the next.
    pub has_automaton: bool,
    /// Each with the register that says whether its unmeasured copy is to run.
    pub copies: Vec<(HiddenTailCall, Register)>,
    pub code: BTreeMap<Point, Vec<Operation>>,
}

impl Edits {
    /// `sites` has the site of each of the plan's actions.
    pub(super) fn new(function: &Function, segments: &Segments, plan: &Plan, sites: &[Option<Site>]) -> Self {
        let has_automaton = plan.layout == Layout::Automaton;
        let mut edits =
            Self { registers: plan.registers, has_automaton, copies: Vec::new(), code: BTreeMap::new() };
        edits.resume_after_second_returns(function);
        let mut placed = Vec::new();
        for (&(place, action), site) in plan.actions.iter().zip(sites) {
            placed.extend(
                segments.points(place).into_iter().map(|(point, earlier)| (earlier, point, action, site)),
            );
        }
        placed.sort_by_key(|&(earlier, ..)| earlier);
        for (_, point, action, site) in placed {
            edits.code.entry(point).or_default().push(match action {
                Action::Assign(register, bits) => Operation::Assign(register, bits),
                Action::And(register, bits) => Operation::And(register, bits),
                Action::Or(register, bits) => Operation::Or(register, bits),
                _ => Operation::Site(site.expect("every other action has a site")),
            });
        }
        edits
    }

    /// Has a coroutine's path go on from each resumption as it was at the suspension.
    pub(super) fn carry_state(
        &mut self,
        suspensions: &[Point],
        resumptions: &[Point],
        embedder: &mut Embedder,
        optimised: bool,
    ) {
        if suspensions.is_empty() {
            return;
        }
        let (state, address) = (0, self.registers);
        self.registers += 1;
        let lookup = embedder.add_frame_lookup(address, optimised);
        let code = |request, access| {
            let frame = Operation::Frame(address, lookup.address);
            [frame, Operation::Or(address, request), Operation::Site(lookup.site), access]
        };
        for &point in suspensions {
            self.code
                .entry(point)
                .or_default()
                .extend(code(lookup.suspends, Operation::Store(state, address)));
        }
        for &point in resumptions {
            let load = code(lookup.resumes, Operation::Load(state, address));
            self.code.entry(point).or_default().splice(..0, load);
        }
    }

    /// Has each hidden tail call yield to its copy while many calls with its key are pending. The key has the
    /// tracking state, so those came by the same path as this one, and record what it would have.
    pub(super) fn copy_when_deep(&mut self, function: &Function, embedder: &mut Embedder) {
        let calls = hidden_tail_calls(function);
        if calls.is_empty() {
            return;
        }
        let (state, token, is_deep) = (0..self.registers, self.registers, self.registers + 1);
        self.registers += 2;
        // A key may read a register that no path has set yet.
        let zeros = state.clone().map(|register| Operation::Assign(register, 0));
        self.code.entry((0, Position::Exit(0))).or_default().splice(..0, zeros);
        for call in calls {
            let code = self.code.entry((call.block, Position::Before(call.index))).or_default();
            let place = FxBuildHasher.hash_one((&function.symbol, call.block, call.index));
            code.push(Operation::Assign(token, place));
            for register in state.clone() {
                code.extend([Operation::Add(token, register), Operation::Multiply(token, MIXER)]);
            }
            code.push(Operation::Site(embedder.add_nesting(Nesting::Enter, token)));
            code.extend([
                Operation::Assign(is_deep, 0),
                Operation::Add(is_deep, token),
                Operation::And(is_deep, DEEP),
            ]);
            let after = self.code.entry((call.block, Position::After(call.index))).or_default();
            after.insert(0, Operation::Site(embedder.add_nesting(Nesting::Leave, token)));
            self.copies.push((call, is_deep));
        }
    }

    /// When `setjmp` returns again, the path goes on from where it was when `setjmp` was called.
    fn resume_after_second_returns(&mut self, function: &Function) {
        let calls = function.statements().filter(|(.., statement)| statement.kind == Kind::ReturnsTwice);
        for (slot, (block, index, _)) in calls.enumerate() {
            let each = |make: fn(Register, usize) -> Operation| {
                (0..self.registers).map(|at| make(at, slot)).collect()
            };
            self.code.insert((block, Position::Before(index)), each(Operation::Save));
            self.code.insert((block, Position::After(index)), each(Operation::Restore));
        }
    }
}
