//! Proves two functions equivalent, by running both on symbolic values in lockstep.
//!
//! From a pair of positions, each function runs through plain instructions and jumps up to its next branch, call or
//! return. The two must then have made the same stores in the same order and the same loads, and must be about to do
//! the same thing. Their successors make new pairs. Where a pair is reached twice, only the equalities between
//! registers that hold both times are kept, and it is run again until nothing changes. This is value numbering
//! (Alpern, Wegman and Zadeck) on the product of the two functions.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::values::{MEMORY, Node, SLOTS, State, Value, Values, slots};
use super::{Callees, Premise, same_reference};
use primrose_base::Architecture;

use crate::function::Function;
use crate::image::{Image, Place};
use crate::instruction::{Field, Flow, Instruction, Position, Target, Unwind};
use crate::lifter::Lifter;
use crate::step::{ALL, Convention, Parts, Register, Registers};

/// The proof is given up after this many runs of each instruction, on average.
const RUNS_OF_EACH_INSTRUCTION: usize = 64;
/// The most pairs of positions, which bounds the memory of a proof at about 100 MB.
const MAX_POINTS: usize = 30_000;

type Positions = [Position; 2];
type States = [State; 2];
/// A point's number, and which of its successors.
type Edge = (usize, usize);

struct Point {
    positions: Positions,
    states: Box<States>,
    /// The edge that reaches it, while there is only one.
    only_edge: Option<Edge>,
}

struct Proof<'a, 'data> {
    image: &'a Image<'data>,
    functions: [&'a Function<'data>; 2],
    premise: Premise,
    convention: &'static Convention,
    /// The parts of the vector registers that either function can write on purpose.
    vector_parts: Parts,
    lifter: Lifter,
    values: Values<'data>,
    points: Vec<Point>,
    point_at: FxHashMap<Positions, usize>,
    pending: BTreeSet<(Positions, usize)>,
    /// The point that is being run, and how many successors it has had.
    edge: Edge,
    fuel: usize,
    callees: Callees,
}

/// Returns the pairs of callees that the proof takes to be alike.
pub(super) fn prove<'data>(
    image: &Image<'data>,
    functions: [&Function<'data>; 2],
    premise: Premise,
) -> Option<Callees> {
    if functions.iter().any(|function| function.handles_traps || takes_a_label(function)) {
        return None;
    }
    let instructions = || functions.iter().flat_map(|function| function.instructions());
    let is_wide = instructions().any(|instruction| instruction.work.vector_bytes > 16);
    let cases: usize = functions[0].tables.iter().map(|table| table.entries.len()).sum();
    let (values, entry) = Values::new();
    let mut proof = Proof {
        image,
        functions,
        premise,
        convention: Convention::of(image.architecture()),
        vector_parts: if is_wide { ALL } else { 0b0111 },
        lifter: Lifter::new(image.architecture()),
        values,
        points: Vec::new(),
        point_at: FxHashMap::default(),
        pending: BTreeSet::new(),
        edge: (usize::MAX, 0),
        fuel: RUNS_OF_EACH_INSTRUCTION * (instructions().count() + cases),
        callees: Callees::new(),
    };
    proof.reach([Position::ENTRY; 2], &[entry.clone(), entry])?;
    while let Some((_, point)) = proof.pending.pop_first() {
        proof.run(point)?;
    }
    Some(proof.callees)
}

/// Whether the function uses the address of its own code as data. Control could then go there unseen.
fn takes_a_label(function: &Function) -> bool {
    function.instructions().iter().any(|instruction| {
        let jumps = |field| field == Field::Destination && instruction.flow != Flow::Call;
        instruction
            .references
            .iter()
            .any(|found| matches!(found.target, Target::Label(_)) && !jumps(found.field))
    })
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl<'a, 'data> Proof<'a, 'data> {
    fn run(&mut self, point: usize) -> Option<()> {
        self.edge = (point, 0);
        let mut states = (*self.points[point].states).clone();
        let mut events = [Vec::new(), Vec::new()];
        let mut ends = self.points[point].positions;
        for side in 0..2 {
            ends[side] = self.advance(side, ends[side], &mut states[side], &mut events[side])?;
            events[side].sort_unstable();
        }
        require(events[0] == events[1] && states[0].slots[MEMORY] == states[1].slots[MEMORY])?;
        let [first, second] = [0, 1].map(|side| &self.functions[side].instructions[ends[side]]);
        require(first.flow == second.flow)?;
        // A second load of one address may see another thread's store.
        if !events[0].is_empty() {
            self.let_time_pass(&mut states);
        }
        match first.flow {
            Flow::Branch => self.branch(ends, [first, second], &states),
            Flow::Call => self.call(ends, [first, second], states),
            Flow::Jump => self.jump([first, second], &states),
            Flow::Return => {
                let has_link = self.image.architecture() == Architecture::AArch64;
                require(!has_link || self.same(&states, Register::ADDRESS, ALL))?;
                self.leave(&states)
            }
            Flow::Trap | Flow::Next => Some(()),
        }
    }

    /// Runs one function up to and including the next instruction that the other must match.
    fn advance(
        &mut self,
        side: usize,
        mut at: Position,
        state: &mut State,
        events: &mut Vec<Value>,
    ) -> Option<Position> {
        loop {
            self.fuel = self.fuel.checked_sub(1)?;
            let instruction = &self.functions[side].instructions[at];
            for step in self.lifter.lift(instruction) {
                self.values.run(state, instruction, step, events);
            }
            at = match (instruction.flow, instruction.destination()) {
                (Flow::Next, _) => at.next(),
                (Flow::Jump, Some(Target::Label(label))) => label,
                _ => return Some(at),
            };
        }
    }

    fn let_time_pass(&mut self, states: &mut States) {
        let later = self.values.of(Node::Later, &[states[0].slots[MEMORY]]);
        states.iter_mut().for_each(|state| state.slots[MEMORY] = later);
    }

    fn branch(&mut self, ends: Positions, branches: [&Instruction<'data>; 2], states: &States) -> Option<()> {
        let [(condition, negated), (other, other_negated)] = [0, 1].map(|side| {
            let condition = self.values.read(&states[side], Register::CONDITION, ALL);
            self.values.without_not(condition)
        });
        require(condition == other)?;
        let onward = ends.map(Position::next);
        match (branches.map(Instruction::destination), negated == other_negated) {
            ([Some(Target::Label(first)), Some(Target::Label(second))], true) => {
                self.reach([first, second], states)?;
                self.reach(onward, states)
            }
            ([Some(Target::Label(first)), Some(Target::Label(second))], false) => {
                self.reach([first, onward[1]], states)?;
                self.reach([onward[0], second], states)
            }
            ([Some(Target::Place(_)), Some(Target::Place(_))], true) => {
                self.tail_call(branches, states)?;
                self.reach(onward, states)
            }
            _ => None,
        }
    }

    fn jump(&mut self, jumps: [&Instruction<'data>; 2], states: &States) -> Option<()> {
        let [first, second] = self.functions.map(|function| &function.tables);
        let own = match jumps.map(Instruction::destination) {
            [Some(Target::Place(_)), Some(Target::Place(_))] => return self.tail_call(jumps, states),
            [Some(Target::Table(table)), Some(Target::Table(other))] if table == other => {
                Some(table as usize)
            }
            [None, None] => self.tail_call(jumps, states).map(|()| None)?,
            _ => return None,
        };
        require(self.same(states, Register::ADDRESS, ALL) && first.len() == second.len())?;
        for (number, (table, other)) in first.iter().zip(second).enumerate() {
            // A jump that no table explains, or that goes to a stored address, may use another jump's table.
            if own.is_none_or(|own| own == number || first[own].holds_addresses() && table.holds_addresses())
            {
                require(table.entries.len() == other.entries.len())?;
                let mut cases: Vec<_> = table.entries.iter().zip(&other.entries).collect();
                cases.sort_unstable();
                cases.dedup();
                for case in cases {
                    match case {
                        (&Some(first), &Some(second)) => self.reach([first, second], states)?,
                        (first, second) => require(first == second)?,
                    }
                }
            }
        }
        Some(())
    }

    fn tail_call(&mut self, jumps: [&Instruction<'data>; 2], states: &States) -> Option<()> {
        self.same_callee(jumps, states)?;
        self.leave(states)
    }

    fn same_callee(&mut self, calls: [&Instruction<'data>; 2], states: &States) -> Option<()> {
        for field in [Field::Destination, Field::Marker] {
            match calls.map(|call| call.reference(field)) {
                [Some(first), Some(second)] => require(same_reference(first, second, &mut self.callees))?,
                [first, second] => require(first == second)?,
            }
        }
        match calls[0].destination() {
            None => require(self.same(states, Register::ADDRESS, ALL))?,
            // The thunks that stand for indirect calls take the callee in any register.
            Some(Target::Place(callee)) if self.is_thunk(callee) => {
                require((0..32).all(|number| self.same(states, Register::general(number), ALL)))?;
            }
            Some(_) => {}
        }
        require(self.same(states, self.convention.stack_pointer, ALL))?;
        self.agree(states, self.convention.arguments)
    }

    fn is_thunk(&self, callee: Place) -> bool {
        let prefixes: [&[u8]; 3] = [b"__x86_", b"__llvm_", b"__call_indirect_"];
        let symbol = self.image.symbol_around(callee);
        symbol.is_some_and(|(symbol, _)| prefixes.iter().any(|prefix| symbol.name.starts_with(prefix)))
    }

    fn call(&mut self, ends: Positions, calls: [&Instruction<'data>; 2], mut states: States) -> Option<()> {
        self.same_callee(calls, &states)?;
        self.let_time_pass(&mut states);
        let call = states[0].slots[MEMORY];
        // A compiler that sees the callee may keep a value in any register that the callee leaves alone, and some
        // callees in other files promise to leave most alone.
        let is_seen = matches!(calls[0].destination(), Some(Target::Place(Place::At(callee))) if self.image.slot_of_stub(callee).is_none());
        let changed = (0..Register::COUNT as u8)
            .map(Register)
            .filter(|&found| !self.convention.preserved.contains(found));
        for register in changed {
            let result = self.values.of(Node::Result(register.index()), &[call]);
            for state in &mut states {
                let is_result = self.convention.results.contains(register);
                let after = match register == Register::FLAGS || is_result && !is_seen {
                    true => result,
                    false => {
                        let before = self.values.read(state, register, self.parts_of(register));
                        self.values.of(Node::Later, &[result, before])
                    }
                };
                slots(register, ALL).for_each(|slot| state.slots[slot] = after);
                state.unread[register.index()] = 0;
            }
        }
        match [0, 1].map(|side| self.functions[side].handler(calls[side])) {
            [Some(first), Some(second)] if first.actions == second.actions => {
                self.reach([first.landing_pad, second.landing_pad], &states)?;
            }
            _ => require(calls[0].unwind == calls[1].unwind && !matches!(calls[0].unwind, Unwind::Lands(_)))?,
        }
        if calls[0].returns { self.reach(ends.map(Position::next), &states) } else { Some(()) }
    }

    /// Checks what the caller sees.
    fn leave(&mut self, states: &States) -> Option<()> {
        // Only the low 8 bytes of a vector register are ever preserved.
        let kept = |register: Register| register.parts(8);
        require(
            self.convention.preserved.iter().all(|register| self.same(states, register, kept(register))),
        )?;
        self.agree(states, self.convention.results)
    }

    fn parts_of(&self, register: Register) -> Parts {
        if register.is_vector() { self.vector_parts } else { ALL }
    }

    /// Checks the registers that may carry a value out of the function.
    fn agree(&self, states: &States, registers: Registers) -> Option<()> {
        require(registers.iter().all(|register| {
            let parts = match (self.premise, states.each_ref().map(|state| state.unread[register.index()])) {
                (Premise::None, _) => ALL,
                (Premise::OneSource, [first, second]) if register.is_vector() && first & second != 0 => {
                    first & second
                }
                (Premise::OneSource, [first, second]) => first | second,
            };
            self.same(states, register, parts & self.parts_of(register))
        }))
    }

    fn same(&self, [first, second]: &States, register: Register, parts: Parts) -> bool {
        slots(register, parts).all(|slot| first.slots[slot] == second.slots[slot])
    }

    /// Brings the states to a pair of positions, which is run again if that weakens what is known there.
    fn reach(&mut self, positions: Positions, states: &States) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1)?;
        self.edge.1 += 1;
        let number = *self.point_at.entry(positions).or_insert(self.points.len());
        let changed = match self.points.get_mut(number) {
            None => {
                require(number < MAX_POINTS)?;
                self.points.push(Point {
                    positions,
                    states: Box::new(states.clone()),
                    only_edge: Some(self.edge),
                });
                true
            }
            Some(point) if point.only_edge == Some(self.edge) => {
                *point.states = states.clone();
                true
            }
            Some(point) => {
                point.only_edge = None;
                meet(&mut self.values, number, &mut point.states, states)
            }
        };
        if changed {
            self.pending.insert((positions, number));
        }
        Some(())
    }
}

/// Gives one new value to each set of slots that are equal in both `known` and `arriving`, unless they are the same
/// in both. Returns whether anything changed.
fn meet(values: &mut Values, point: usize, known: &mut States, arriving: &States) -> bool {
    let mut classes = FxHashMap::<(Value, Value), Value>::default();
    let mut changed = false;
    for (side, (known, arriving)) in known.iter_mut().zip(arriving).enumerate() {
        for (index, (known, &arriving)) in known.slots.iter_mut().zip(&arriving.slots).enumerate() {
            if *known != arriving || values.is_joined_at(*known, point) {
                let slot = side * SLOTS + index;
                let class = *classes
                    .entry((*known, arriving))
                    .or_insert_with(|| values.of(Node::Joined { point, slot }, &[]));
                changed |= class != std::mem::replace(known, class);
            }
        }
        for (known, &arriving) in known.unread.iter_mut().zip(&arriving.unread) {
            changed |= arriving & !*known != 0;
            *known |= arriving;
        }
    }
    changed
}
