//! How fast each loop moves through memory, and how often it runs if the code says so.
//!
//! One pass in reverse postorder writes each general register and stack slot as an unknown plus a number. A loop's
//! header gives a new unknown to each that the loop writes; if the latch finds that unknown plus a number, the number
//! is its step. These are estimates, for weighing code: nothing that must be right may rest on them.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use primrose_ir::graph::Loop;
use rustc_hash::FxHashMap;

use crate::graph::{Block, Graph};
use crate::image::{Place, sign_extend};
use crate::instruction::{Flow, Form, Instruction, Target};
use crate::lifter::Lifter;
use crate::step::{Convention, Input, Op, Register, Step};

/// How deep a sum of sums is followed.
const MAX_DEPTH: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Induction {
    /// The fewest bytes by which any address that moves advances in one iteration.
    pub stride: Option<u64>,
    /// The number of iterations, if that is a constant.
    pub trips: Option<u64>,
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub is_store: bool,
    pub bytes: u8,
    /// By how much its address grows in one iteration of the innermost loop around it.
    pub step: Option<i64>,
    pub(crate) address: Value,
}

impl Access {
    /// Accesses with the same key are within this many bytes of each other.
    pub fn neighbourhood(&self, bytes: i64) -> impl Ord + use<> {
        (self.address.unknown.map(Unknown::as_u32), self.address.offset.div_euclid(bytes))
    }
}

#[derive(Default)]
pub struct Inductions {
    pub loops: SecondaryMap<Loop, Induction>,
    /// One for each step of the block that loads or stores.
    pub accesses: SecondaryMap<Block, Vec<Access>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Unknown(u32);
entity_impl!(Unknown);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Value {
    pub unknown: Option<Unknown>,
    pub offset: i64,
}

enum Origin {
    /// Computed in this block in a way that is not followed.
    Other(Option<Block>),
    /// What a register holds at a loop's header, and what it held on the way in.
    Carried { own: Loop, start: Value, step: Option<i64> },
    /// `first + second * scale`.
    Sum { first: Option<Unknown>, second: Unknown, scale: i64 },
}

/// The general registers, and then the stack slots.
type State = Vec<Value>;
/// A set of them.
type Cells = u128;

/// Numbers the stack slots that general registers are spilled to.
struct Slots {
    convention: &'static Convention,
    has_frame_pointer: bool,
    cells: FxHashMap<(Register, u64), usize>,
    /// What the address register holds, if that is a slot's address.
    addressed: Option<(Register, u64)>,
}

impl Slots {
    /// The cell that a step loads or stores. It must be shown every step.
    fn accessed(&mut self, step: &Step) -> Option<usize> {
        let Convention { stack_pointer, frame_pointer, .. } = *self.convention;
        let output = step.outputs.first().map(|output| output.register);
        match (step.op, &step.inputs[..]) {
            (Op::Copy, &[Input::Register(from, _)]) if from == stack_pointer => {
                self.has_frame_pointer |= output == Some(frame_pointer);
            }
            (Op::Sum { .. }, inputs) if output == Some(Register::ADDRESS) => {
                self.addressed = match *inputs {
                    [Input::Register(base, _), Input::Number(0), Input::Number(offset)] => match base {
                        Register::ADDRESS => self.addressed.map(|(base, at)| (base, at.wrapping_add(offset))),
                        _ => (base == stack_pointer || base == frame_pointer && self.has_frame_pointer)
                            .then_some((base, offset)),
                    },
                    _ => None,
                }
            }
            (Op::Load { .. }, &[Input::Register(Register::ADDRESS, _), ..]) => {
                return self.cells.get(&self.addressed?).copied();
            }
            (Op::Store { .. }, &[Input::Register(Register::ADDRESS, _), value, ..]) => {
                let next = Register::GENERAL_COUNT + self.cells.len();
                let is_general = !matches!(value, Input::Register(from, _) if !from.is_general());
                if is_general && next < Cells::BITS as usize {
                    self.cells.entry(self.addressed?).or_insert(next);
                }
                return self.cells.get(&self.addressed?).copied();
            }
            _ => {}
        }
        None
    }
}

struct Analysis<'a> {
    graph: &'a Graph<'a>,
    slots: Slots,
    origins: PrimaryMap<Unknown, Origin>,
    /// So that a sum or a symbol that is met twice is one unknown.
    sums: FxHashMap<(Option<Unknown>, Unknown, i64), Unknown>,
    symbols: FxHashMap<Option<u32>, Unknown>,
    found: Inductions,
    /// The two values that the flags compare.
    compared: Option<(Value, Value)>,
}

pub fn inductions(graph: &Graph) -> Inductions {
    let mut lifter = Lifter::new(graph.function.architecture);
    let convention = Convention::of(graph.function.architecture);
    let is_clobbered = |index: &usize| !convention.preserved.contains(Register(*index as u8));
    let mut slots =
        Slots { convention, has_frame_pointer: false, cells: FxHashMap::default(), addressed: None };
    let written = written_in_loops(graph, &mut lifter, &mut slots);
    let cells = Register::GENERAL_COUNT + slots.cells.len();
    let mut analysis = Analysis {
        graph,
        slots,
        origins: PrimaryMap::new(),
        sums: FxHashMap::default(),
        symbols: FxHashMap::default(),
        found: Inductions::default(),
        compared: None,
    };
    let mut arriving = SecondaryMap::<Block, Option<State>>::new();
    let mut carried = SecondaryMap::<Loop, Vec<(usize, Unknown)>>::new();
    let mut exit_tests = Vec::new();

    for block in graph.blocks() {
        let mut state = (arriving[block].take())
            .unwrap_or_else(|| (0..cells).map(|_| analysis.fresh(Origin::Other(None))).collect());
        if let Some(own) = graph.loops.headed_by(block) {
            for index in (0..cells).filter(|index| written[own] >> index & 1 != 0) {
                state[index] = analysis.fresh(Origin::Carried { own, start: state[index], step: None });
                carried[own].extend(state[index].unknown.map(|unknown| (index, unknown)));
            }
        }
        analysis.compared = None;
        for instruction in graph.instructions(block) {
            lifter
                .lift(instruction)
                .iter()
                .for_each(|step| analysis.run(instruction, step, &mut state, block));
            if instruction.flow == Flow::Call {
                let result = analysis.fresh(Origin::Other(Some(block)));
                (0..Register::GENERAL_COUNT).filter(is_clobbered).for_each(|index| state[index] = result);
            }
        }
        let successors = graph.edges.successors(block);
        for own in
            successors.iter().filter(|&&next| next <= block).filter_map(|&next| graph.loops.innermost(next))
        {
            for &(index, unknown) in &carried[own] {
                if let Origin::Carried { step, .. } = &mut analysis.origins[unknown]
                    && state[index].unknown == Some(unknown)
                    && state[index].offset != 0
                {
                    *step = Some(state[index].offset);
                }
            }
        }
        for &successor in successors {
            let test = graph.loops.left_by(block, successor).zip(analysis.compared);
            exit_tests.extend(test);
            if successor > block {
                let last = test.and_then(|(own, compared)| analysis.after(own, compared, &state));
                analysis.join(&mut arriving[successor], last.as_ref().unwrap_or(&state), successor);
            }
        }
    }
    let mut found = std::mem::take(&mut analysis.found);
    for (own, compared) in exit_tests {
        let trips = analysis.trips(own, compared);
        found.loops[own].trips = found.loops[own].trips.into_iter().chain(trips).min();
    }
    for (block, accesses) in found.accesses.iter_mut() {
        for access in accesses {
            // The loop around one of a fixed length walks through memory too, as it would if that were unrolled.
            for (depth, own) in graph.loops.around(block).enumerate() {
                let step =
                    access.address.unknown.map_or(Some(0), |address| analysis.step(address, own, MAX_DEPTH));
                if depth == 0 {
                    access.step = step;
                }
                let Induction { stride, trips, .. } = &mut found.loops[own];
                *stride =
                    stride.iter().copied().chain(step.map(i64::unsigned_abs).filter(|&step| step > 0)).min();
                if trips.is_none() {
                    break;
                }
            }
        }
    }
    found
}

/// The cells that each loop writes.
fn written_in_loops(graph: &Graph, lifter: &mut Lifter, slots: &mut Slots) -> SecondaryMap<Loop, Cells> {
    let mut written = SecondaryMap::<Loop, Cells>::new();
    for block in graph.blocks() {
        let mut cells: Cells = 0;
        for instruction in graph.instructions(block) {
            for step in lifter.lift(instruction) {
                let slot = slots.accessed(step).filter(|_| matches!(step.op, Op::Store { .. }));
                let registers =
                    step.outputs.iter().map(|output| output.register).filter(|own| own.is_general());
                registers.map(Register::index).chain(slot).for_each(|cell| cells |= 1 << cell);
            }
        }
        if let Some(own) = graph.loops.innermost(block) {
            written[own] |= cells;
        }
    }
    for inner in graph.loops.iter() {
        if let Some(outer) = graph.loops[inner].parent {
            written[outer] |= written[inner];
        }
    }
    written
}

fn number(offset: i64) -> Value {
    Value { unknown: None, offset }
}

impl Analysis<'_> {
    fn fresh(&mut self, origin: Origin) -> Value {
        Value { unknown: Some(self.origins.push(origin)), offset: 0 }
    }

    fn join(&mut self, known: &mut Option<State>, state: &State, block: Block) {
        let known = known.get_or_insert_with(|| state.clone());
        for (known, _) in known.iter_mut().zip(state).filter(|(known, value)| **known != **value) {
            *known = self.fresh(Origin::Other(Some(block)));
        }
    }

    /// The state in the last iteration of a loop of a fixed length, in terms of what came before the loop.
    fn after(&self, left: Loop, compared: (Value, Value), state: &State) -> Option<State> {
        let earlier = (self.trips(left, compared)? - 1) as i64;
        let last = |&value: &Value| match value.unknown.map(|unknown| &self.origins[unknown]) {
            Some(&Origin::Carried { own, start, step: Some(step) }) if own == left => {
                let offset = start.offset.wrapping_add(step.wrapping_mul(earlier)).wrapping_add(value.offset);
                Value { offset, ..start }
            }
            _ => value,
        };
        Some(state.iter().map(last).collect())
    }

    fn input(
        &mut self,
        instruction: &Instruction,
        input: Input,
        bits: u32,
        state: &State,
        block: Block,
    ) -> Value {
        match input {
            Input::Register(register, _) if register.is_general() => state[register.index()],
            Input::Register(..) => self.fresh(Origin::Other(Some(block))),
            Input::Number(value) => number(sign_extend(value, bits)),
            Input::Reference(field) => {
                let (symbol, offset) = match instruction.reference(field).map(|own| (own.form, own.target)) {
                    Some((Form::Address, Target::Place(Place::At(address)))) => (None, address as i64),
                    Some((Form::Address, Target::Place(Place::Named { symbol, offset }))) => {
                        (Some(symbol), offset)
                    }
                    _ => return self.fresh(Origin::Other(None)),
                };
                let unknown =
                    self.symbols.entry(symbol).or_insert_with(|| self.origins.push(Origin::Other(None)));
                Value { unknown: Some(*unknown), ..number(offset) }
            }
        }
    }

    /// `first + second * scale`.
    fn sum(&mut self, first: Value, second: Value, scale: i64) -> Value {
        let unknown = match (first.unknown, second.unknown) {
            (first, None) => first,
            (None, second) if scale == 1 => second,
            (first, Some(second)) => {
                let new = || self.origins.push(Origin::Sum { first, second, scale });
                Some(*self.sums.entry((first, second, scale)).or_insert_with(new))
            }
        };
        let offset = first.offset.wrapping_add(second.offset.wrapping_mul(scale));
        Value { unknown, offset }
    }

    fn run(&mut self, instruction: &Instruction, step: &Step, state: &mut State, block: Block) {
        let bits = match step.op {
            Op::Sum { bytes, .. } | Op::Compare { bytes } => 8 * u32::from(bytes),
            _ => 64,
        };
        let slot = self.slots.accessed(step).filter(|&slot| slot < state.len());
        let mut input = |index: usize| self.input(instruction, step.inputs[index], bits, state, block);
        let (mut result, mut compared) = (None, None);
        match step.op {
            Op::Copy | Op::Extend { .. } if step.outputs[0].register.is_general() => result = Some(input(0)),
            Op::Scalable { typical, .. } => result = Some(number(typical)),
            Op::Compare { .. } => compared = Some((input(0), input(1))),
            // SVE makes a loop's predicate from the counter and the limit.
            Op::Native { .. } if step.outputs.first().is_some_and(|first| first.register.is_mask()) => {
                let is_general = |index| matches!(step.inputs.get(index), Some(Input::Register(own, _)) if own.is_general());
                compared = (is_general(1) && is_general(2)).then(|| (input(1), input(2)));
            }
            Op::Sum { scale, .. } => {
                let (first, second, third) = (input(0), input(1), input(2));
                let base = self.sum(first, third, 1);
                result = Some(self.sum(base, second, scale));
                // A decrement sets the flags by its result.
                if self.compared.is_none() && step.outputs[0].register != Register::ADDRESS {
                    self.compared = result.map(|result| (result, number(0)));
                }
            }
            Op::Load { bytes, .. } | Op::Store { bytes, .. } => {
                let (address, is_store) = (input(0), matches!(step.op, Op::Store { .. }));
                match slot {
                    Some(slot) if is_store => state[slot] = input(1),
                    Some(slot) => result = Some(state[slot]),
                    None => {}
                }
                let access = Access { is_store, bytes, step: None, address };
                self.found.accesses[block].push(access);
            }
            _ => {}
        }
        for output in &step.outputs {
            if output.register == Register::FLAGS {
                self.compared = compared;
            } else if output.register.is_general() {
                state[output.register.index()] =
                    result.unwrap_or_else(|| self.fresh(Origin::Other(Some(block))));
            }
        }
    }

    /// By how much an unknown grows in one iteration of a loop.
    fn step(&self, unknown: Unknown, within: Loop, depth: u32) -> Option<i64> {
        let is_inside = |block| self.graph.loops.contains(within, block);
        match self.origins[unknown] {
            Origin::Carried { own, step, .. } if own == within => step,
            Origin::Carried { own, start, .. } if is_inside(self.graph.loops[own].header) => {
                start.unknown.map_or(Some(0), |start| self.step(start, within, depth.checked_sub(1)?))
            }
            Origin::Carried { .. } => Some(0),
            Origin::Other(block) => (!block.is_some_and(is_inside)).then_some(0),
            Origin::Sum { first, second, scale } => {
                let depth = depth.checked_sub(1)?;
                // A base that is loaded afresh in each iteration is nearly always the same one.
                let [first, second] = [first, Some(second)]
                    .map(|term| term.map_or(Some(0), |term| self.step(term, within, depth)));
                let known = first.unwrap_or(0).checked_add(second.unwrap_or(0).checked_mul(scale)?)?;
                (known != 0 || first.is_some() && second.is_some()).then_some(known)
            }
        }
    }

    /// The number of iterations until two values meet.
    fn trips(&self, within: Loop, (first, second): (Value, Value)) -> Option<u64> {
        self.trips_until(within, first, second).or_else(|| self.trips_until(within, second, first))
    }

    fn trips_until(&self, within: Loop, counter: Value, limit: Value) -> Option<u64> {
        let Origin::Carried { own, start, step: Some(step) } = self.origins[counter.unknown?] else {
            return None;
        };
        let distance = limit.offset.checked_sub(start.offset)?.checked_sub(counter.offset)?;
        let further =
            distance.checked_div(step).filter(|_| own == within && start.unknown == limit.unknown)?;
        Some(u64::try_from(further).ok()? + 1)
    }
}
