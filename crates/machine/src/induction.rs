//! How fast each loop moves through memory, and how often it runs if the code says so.
//!
//! One pass in reverse postorder writes each general register as an unknown plus a number. A loop's header gives a
//! new unknown to each register that the loop writes; if the latch finds that unknown plus a number, the number is
//! the register's step. These are estimates, for weighing code: nothing that must be right may rest on them.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use primrose_ir::graph::Loop;

use crate::graph::{Block, Graph};
use crate::image::sign_extend;
use crate::instruction::Flow;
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
    /// It only restarts a loop inside it, whose counter runs on. Duplicating a loop's tail leaves such a pair.
    pub resumes_inner: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Unknown(u32);
entity_impl!(Unknown);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Value {
    unknown: Option<Unknown>,
    offset: i64,
}

enum Origin {
    /// Computed in this block in a way that is not followed.
    Other(Option<Block>),
    /// What a register holds at a loop's header, and what it held on the way in.
    Carried { own: Loop, start: Value, step: Option<i64> },
    /// `first + second * scale`.
    Sum { first: Option<Unknown>, second: Unknown, scale: i64 },
}

type State = [Value; Register::GENERAL_COUNT];

struct Analysis<'a> {
    graph: &'a Graph<'a>,
    origins: PrimaryMap<Unknown, Origin>,
    addresses: Vec<(Loop, Unknown)>,
    /// The two values that the flags compare.
    compared: Option<(Value, Value)>,
}

pub fn inductions(graph: &Graph) -> SecondaryMap<Loop, Induction> {
    let mut inductions = SecondaryMap::<Loop, Induction>::new();
    if graph.loops.iter().len() == 0 {
        return inductions;
    }
    let mut lifter = Lifter::new(graph.function.architecture);
    let convention = Convention::of(graph.function.architecture);
    let is_clobbered = |index: &usize| !convention.preserved.contains(Register(*index as u8));
    let written = written_in_loops(graph, &mut lifter);
    let mut analysis = Analysis { graph, origins: PrimaryMap::new(), addresses: Vec::new(), compared: None };
    let mut arriving = SecondaryMap::<Block, Option<Box<State>>>::new();
    let mut carried = SecondaryMap::<Loop, Vec<(usize, Unknown)>>::new();
    let mut exit_tests = Vec::new();

    for block in graph.blocks() {
        let mut state = match arriving[block].take() {
            Some(state) => *state,
            None => std::array::from_fn(|_| analysis.fresh(Origin::Other(None))),
        };
        if let Some(own) = graph.loops.headed_by(block) {
            for index in (0..state.len()).filter(|index| written[own] >> index & 1 != 0) {
                state[index] = analysis.fresh(Origin::Carried { own, start: state[index], step: None });
                carried[own].extend(state[index].unknown.map(|unknown| (index, unknown)));
            }
        }
        analysis.compared = None;
        for instruction in graph.instructions(block) {
            lifter.lift(instruction).iter().for_each(|step| analysis.run(step, &mut state, block));
            if instruction.flow == Flow::Call {
                let result = analysis.fresh(Origin::Other(Some(block)));
                (0..state.len()).filter(is_clobbered).for_each(|index| state[index] = result);
            }
        }
        for &successor in graph.edges.successors(block) {
            if successor > block {
                analysis.join(&mut arriving[successor], &state, successor);
            } else if let Some(own) = graph.loops.innermost(successor) {
                for &(index, unknown) in &carried[own] {
                    if let Origin::Carried { step, .. } = &mut analysis.origins[unknown]
                        && state[index].unknown == Some(unknown)
                    {
                        *step = Some(state[index].offset);
                    }
                }
            }
            if let Some(own) = graph.loops.left_by(block, successor) {
                exit_tests.extend(analysis.compared.map(|compared| (own, successor, compared)));
            }
        }
    }
    for &(own, address) in &analysis.addresses {
        let stride =
            analysis.step(address, own, MAX_DEPTH).map(i64::unsigned_abs).filter(|&stride| stride > 0);
        inductions[own].stride = inductions[own].stride.into_iter().chain(stride).min();
    }
    for (own, exit, (first, second)) in exit_tests {
        let trips = analysis.trips(own, first, second).or_else(|| analysis.trips(own, second, first));
        if let Some(outer) = graph.loops[own].parent.filter(|&outer| !graph.loops.contains(outer, exit)) {
            inductions[outer].resumes_inner |=
                [first, second].iter().any(|&value| analysis.runs_on(own, outer, value));
        }
        inductions[own].trips = inductions[own].trips.into_iter().chain(trips).min();
    }
    inductions
}

/// The general registers that each loop's own instructions write, as bits.
fn written_in_loops(graph: &Graph, lifter: &mut Lifter) -> SecondaryMap<Loop, u64> {
    let mut written = SecondaryMap::<Loop, u64>::new();
    for block in graph.blocks() {
        let Some(own) = graph.loops.innermost(block) else { continue };
        for instruction in graph.instructions(block) {
            let outputs = lifter.lift(instruction).iter().flat_map(|step| &step.outputs);
            for output in outputs.filter(|output| output.register.is_general()) {
                written[own] |= 1 << output.register.0;
            }
        }
    }
    for inner in graph.loops.iter() {
        if let Some(outer) = graph.loops[inner].parent {
            written[outer] |= written[inner];
        }
    }
    written
}

impl Analysis<'_> {
    fn fresh(&mut self, origin: Origin) -> Value {
        Value { unknown: Some(self.origins.push(origin)), offset: 0 }
    }

    fn join(&mut self, known: &mut Option<Box<State>>, state: &State, block: Block) {
        let known = known.get_or_insert_with(|| Box::new(*state));
        for (known, _) in known.iter_mut().zip(state).filter(|(known, value)| **known != **value) {
            *known = self.fresh(Origin::Other(Some(block)));
        }
    }

    fn run(&mut self, step: &Step, state: &mut State, block: Block) {
        let number = |offset| Value { unknown: None, offset };
        let bits = match step.op {
            Op::Sum { bytes, .. } | Op::Compare { bytes } => 8 * u32::from(bytes),
            _ => 64,
        };
        let mut input = |index: usize| match step.inputs[index] {
            Input::Register(register, _) if register.is_general() => state[register.index()],
            Input::Number(value) => number(sign_extend(value, bits)),
            Input::Register(..) => self.fresh(Origin::Other(Some(block))),
            Input::Reference(_) => self.fresh(Origin::Other(None)),
        };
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
                let offset =
                    first.offset.wrapping_add(second.offset.wrapping_mul(scale)).wrapping_add(third.offset);
                let first = first.unknown.or(third.unknown);
                let unknown = match second.unknown {
                    None => first,
                    Some(second) if first.is_none() && scale == 1 => Some(second),
                    Some(second) => Some(self.origins.push(Origin::Sum { first, second, scale })),
                };
                result = Some(Value { unknown, offset });
                // A decrement sets the flags by its result.
                if self.compared.is_none() && step.outputs[0].register != Register::ADDRESS {
                    self.compared = result.map(|result| (result, number(0)));
                }
            }
            Op::Load { .. } | Op::Store { .. } => {
                let address = input(0);
                self.addresses.extend(self.graph.loops.innermost(block).zip(address.unknown));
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
            Origin::Carried { own, .. } => (!is_inside(self.graph.loops[own].header)).then_some(0),
            Origin::Other(block) => (!block.is_some_and(is_inside)).then_some(0),
            Origin::Sum { first, second, scale } => {
                let depth = depth.checked_sub(1)?;
                // A base that is loaded afresh in each iteration is nearly always the same one.
                let [first, second] = [first, Some(second)].map(|term| self.step(term?, within, depth));
                first.or(second)?;
                first.unwrap_or(0).checked_add(second.unwrap_or(0).checked_mul(scale)?)
            }
        }
    }

    /// Whether a value counts the iterations of an inner loop, from where the loop around it left off.
    fn runs_on(&self, inner: Loop, outer: Loop, value: Value) -> bool {
        let origin = |value: Value| value.unknown.map(|unknown| &self.origins[unknown]);
        let Some(&Origin::Carried { own, start, step: Some(_) }) = origin(value) else { return false };
        own == inner
            && matches!(origin(start), Some(&Origin::Carried { own, step: None, .. }) if own == outer)
    }

    /// The number of iterations until `counter` meets `limit`.
    fn trips(&self, within: Loop, counter: Value, limit: Value) -> Option<u64> {
        let Origin::Carried { own, start, step: Some(step) } = self.origins[counter.unknown?] else {
            return None;
        };
        let distance = limit.offset.checked_sub(start.offset)?.checked_sub(counter.offset)?;
        let further =
            distance.checked_div(step).filter(|_| own == within && start.unknown == limit.unknown)?;
        Some(u64::try_from(further).ok()? + 1)
    }
}
