//! What holds a loop back besides its amount of work: chains of dependent instructions, and branches on its data.
//!
//! One path round the loop is run a few times on a core with no limits. Each value gets the time at which it is ready,
//! and the rate at which those times grow is that of the slowest recurrence, through registers or through memory.

use rustc_hash::FxHashMap;

use crate::costs::Costs;
use crate::graph::{Block, Graph};
use crate::induction::{Access, Inductions, Unknown};
use crate::instruction::{Flow, Instruction};
use crate::lifter::Lifter;
use crate::step::{Input, Op, Register, Step};

/// The iterations that let the times settle, and then those over which their growth is taken.
const PASSES: i64 = 2;

#[derive(Clone, Copy, Debug, Default)]
pub struct Iteration {
    /// The cycles that it must wait for the iteration before.
    pub latency: f64,
    /// Branches that stay in the loop, and depend on what it reads from arrays.
    pub data_branches: u32,
}

#[derive(Clone, Copy, Default)]
struct Ready {
    time: f64,
    is_data: bool,
}

impl Ready {
    fn and(self, other: Self) -> Self {
        Self { time: self.time.max(other.time), is_data: self.is_data || other.is_data }
    }
}

struct Core<'a> {
    costs: &'a Costs,
    registers: [Ready; Register::COUNT],
    memory: FxHashMap<(Option<Unknown>, i64), Ready>,
    pass: i64,
    latest: f64,
}

impl Iteration {
    /// `path` leads from an innermost loop's header to its latch.
    pub fn along(graph: &Graph, inductions: &Inductions, path: &[Block]) -> Self {
        let costs = Costs::of(graph.function.architecture);
        let mut lifter = Lifter::new(graph.function.architecture);
        let registers = [Ready::default(); Register::COUNT];
        let mut core = Core { costs, registers, memory: FxHashMap::default(), pass: 0, latest: 0.0 };
        let (mut settled, mut data_branches) = (0.0, 0);
        for pass in 0..2 * PASSES {
            (core.pass, data_branches) = (pass, 0);
            if pass == PASSES {
                settled = core.latest;
            }
            for &block in path {
                let mut accesses = inductions.accesses[block].iter();
                for instruction in graph.instructions(block) {
                    lifter
                        .lift(instruction)
                        .iter()
                        .for_each(|step| core.run(instruction, step, &mut accesses));
                    if instruction.flow == Flow::Call {
                        // The callee's time is counted elsewhere, and its results are its own.
                        core.registers.fill(Ready::default());
                    }
                }
                let staying = graph.edges.successors(block).iter();
                let staying = staying.filter(|&&next| graph.loops.left_by(block, next).is_none());
                let is_on_data = core.registers[Register::CONDITION.index()].is_data;
                data_branches += u32::from(staying.count() > 1 && is_on_data);
            }
        }
        Self { latency: (core.latest - settled) / PASSES as f64, data_branches }
    }
}

impl Core<'_> {
    fn run<'a>(
        &mut self,
        instruction: &Instruction,
        step: &Step,
        accesses: &mut impl Iterator<Item = &'a Access>,
    ) {
        let work = instruction.work;
        let skipped = usize::from(work.overwrites && matches!(step.op, Op::Native { .. }));
        let inputs = step.inputs.iter().skip(skipped).filter_map(|input| match input {
            // Flags that pass through an instruction are renamed apart from those that it sets.
            Input::Register(Register::FLAGS, _) if matches!(step.op, Op::Native { .. }) => None,
            Input::Register(register, _) => Some(self.registers[register.index()]),
            _ => None,
        });
        let mut ready = inputs.fold(Ready::default(), Ready::and);
        match step.op {
            Op::Load { .. } | Op::Store { .. } => {
                let Some(access) = accesses.next() else { return };
                let moved =
                    access.step.map(|step| access.address.offset.wrapping_add(step.wrapping_mul(self.pass)));
                let address = moved.map(|offset| (access.address.unknown, offset));
                if access.is_store {
                    ready.time += self.costs.store.latency;
                    self.memory.extend(address.map(|address| (address, ready)));
                } else {
                    ready =
                        ready.and(address.and_then(|at| self.memory.get(&at).copied()).unwrap_or_default());
                    ready.time += self.costs.load.latency;
                    ready.is_data |= access.step != Some(0);
                }
            }
            Op::Copy | Op::Test { .. } | Op::Scalable { .. } => {}
            Op::Sum { .. } if step.outputs[0].register == Register::ADDRESS => {}
            Op::Sum { .. } => ready.time += self.costs.class(crate::Class::Integer).latency,
            _ => ready.time += self.costs.class(work.class).latency * f64::from(work.operations),
        }
        self.latest = self.latest.max(ready.time);
        for output in step.outputs.iter().filter(|output| !output.incidental) {
            self.registers[output.register.index()] = ready;
        }
    }
}
