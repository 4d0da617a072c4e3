//! The time of one call of a function.
//!
//! A core's units work side by side, so an iteration takes about as long as the busiest of them needs, or as its
//! longest recurrence. The code outside loops is taken as one more iteration.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, SecondaryMap};
use primrose_ir::graph::Loop;
use primrose_machine::{Block, Class, Costs, Graph, Iteration, Unit};

use super::frequency::{Frequencies, tangling_edges};

const LINE_BYTES: i64 = 64;
/// What a scalar operation is taken to yield.
const SCALAR_BYTES: u8 = 4;

/// What some code asks of the core.
#[derive(Clone, Copy, Debug, Default)]
struct Demand {
    operations: [f64; Class::COUNT],
    instructions: f64,
    loads: f64,
    stores: f64,
    /// Bytes, without those that a loop accesses again in each iteration.
    loaded: f64,
    stored: f64,
    /// Cache lines that stores open by leaping from one row to the next.
    lines: f64,
    /// The bytes that its arithmetic yields.
    computed: f64,
}

impl Demand {
    fn add(&mut self, other: &Self, times: f64) {
        self.operations.iter_mut().zip(other.operations).for_each(|(own, other)| *own += times * other);
        self.instructions += times * other.instructions;
        self.loads += times * other.loads;
        self.stores += times * other.stores;
        self.loaded += times * other.loaded;
        self.stored += times * other.stored;
        self.lines += times * other.lines;
        self.computed += times * other.computed;
    }

    fn cycles(&self, recurrence: f64, costs: &Costs) -> f64 {
        let busy = |unit: Unit| -> f64 {
            let classes =
                costs.classes.iter().zip(self.operations).filter(|((class, _), _)| class.unit() == unit);
            classes.map(|((_, cost), count)| cost.busy * count).sum()
        };
        let limits = [
            self.instructions * costs.issue,
            self.loads * costs.load.busy,
            self.stores * costs.store.busy,
            (self.loaded + self.stored).max(self.lines * LINE_BYTES as f64) * costs.byte,
            busy(Unit::Integer),
            busy(Unit::Vector),
            busy(Unit::Divider),
        ];
        // A little over the greatest, since limits that are close get in each other's way.
        limits.iter().map(|limit| limit.powi(4)).sum::<f64>().sqrt().sqrt().max(recurrence)
            + busy(Unit::Whole)
    }
}

/// All that the model takes from a function's code, so that it can be timed under many tables.
pub struct Shape<'a> {
    frequencies: Frequencies<'a>,
    demands: SecondaryMap<Block, Demand>,
    traits: SecondaryMap<Loop, Traits>,
    iterations: SecondaryMap<Loop, Iteration>,
}

/// A part of a call: its time, and measures of its work.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Part {
    pub cycles: f64,
    pub loaded: f64,
    pub stored: f64,
    /// The bytes that its arithmetic yields.
    pub computed: f64,
    /// The bytes that its kernels advance by.
    pub walked: f64,
    /// The bytes that its loops of unknown length advance by.
    pub guessed: f64,
}

impl std::ops::AddAssign for Part {
    fn add_assign(&mut self, other: Self) {
        self.cycles += other.cycles;
        self.loaded += other.loaded;
        self.stored += other.stored;
        self.computed += other.computed;
        self.walked += other.walked;
        self.guessed += other.guessed;
    }
}

/// The stride that stands for an iteration of a loop that has none.
pub(super) const WORD: f64 = 8.0;

/// What no transformation of a loop changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Traits {
    pub walks: bool,
    pub is_outer: bool,
    has_floats: bool,
    calls: bool,
}

pub(super) struct Call {
    pub kernels: Vec<(Part, Traits)>,
    /// The code that is in no kernel.
    pub rest: Part,
}

impl<'a> Shape<'a> {
    pub fn new(mut graph: Graph<'a>) -> Self {
        let costs = Costs::of(graph.function.architecture());
        let mut inductions = primrose_machine::inductions(&graph);
        let tangling = tangling_edges(&graph, &inductions);
        if !tangling.is_empty() {
            graph = graph.without(&tangling);
            inductions = primrose_machine::inductions(&graph);
        }
        let frequencies = Frequencies::new(graph, &inductions);
        let graph = &frequencies.graph;
        let mut demands = SecondaryMap::<Block, Demand>::new();
        let mut traits = SecondaryMap::<Loop, Traits>::new();
        for block in graph.blocks() {
            if let Some(kernel) = graph.loops.innermost(block).and_then(|own| frequencies.kernel(own)) {
                let works = || graph.instructions(block).iter().map(|instruction| instruction.work);
                traits[kernel].walks = frequencies.stride(kernel).is_some();
                traits[kernel].is_outer = frequencies.is_outer(kernel);
                traits[kernel].has_floats |= works().any(|work| work.float);
                traits[kernel].calls |= works().any(|work| work.class == Class::Call);
            }
            let demand = &mut demands[block];
            for work in graph.instructions(block).iter().map(|instruction| instruction.work) {
                // The lanes of a gather are counted already.
                let is_split = work.class != Class::Transfer;
                let parts =
                    if is_split { (f64::from(work.vector_bytes) / costs.vector_bytes).max(1.0) } else { 1.0 };
                demand.operations[work.class as usize] += parts * f64::from(work.operations);
                demand.instructions += f64::from(work.operations);
                if !matches!(work.class, Class::Move | Class::Shuffle | Class::Permute | Class::Transfer) {
                    demand.computed += f64::from(work.vector_bytes.max(SCALAR_BYTES));
                }
                demand.lines += if is_split { 0.0 } else { f64::from(work.stores.saturating_sub(1)) };
                demand.loads += parts * f64::from(work.loads);
                demand.stores += parts * f64::from(work.stores);
            }
            if graph.loops.innermost(block).is_some() {
                let leaps =
                    inductions.accesses[block].iter().filter(|own| own.is_store && own.step.is_none());
                demand.lines +=
                    leaps.map(|own| own.neighbourhood(LINE_BYTES)).collect::<BTreeSet<_>>().len() as f64;
            }
            for access in inductions.accesses[block].iter().filter(|own| own.step != Some(0)) {
                *(if access.is_store { &mut demand.stored } else { &mut demand.loaded }) +=
                    f64::from(access.bytes);
            }
        }
        let probabilities = frequencies.probabilities(costs);
        let mut iterations = SecondaryMap::new();
        for own in graph.loops.iter().filter(|&own| graph.loops[own].is_innermost) {
            iterations[own] =
                Iteration::along(graph, &inductions, &frequencies.usual_path(own, &probabilities));
        }
        Self { frequencies, demands, traits, iterations }
    }

    pub(super) fn call(&self, costs: &Costs) -> Call {
        let (graph, probabilities) = (&self.frequencies.graph, self.frequencies.probabilities(costs));
        // For each loop and then for the rest, the demand of one pass through all the loops around it.
        let outside = graph.loops.iter().len();
        let mut passes = vec![Demand::default(); outside + 1];
        for block in graph.blocks() {
            passes[graph.loops.innermost(block).map_or(outside, Loop::index)]
                .add(&self.demands[block], probabilities[block]);
        }
        let Demand { loaded, stored, computed, .. } = passes[outside];
        let mut rest =
            Part { cycles: passes[outside].cycles(0.0, costs), loaded, stored, computed, ..Part::default() };
        let mut kernels = SecondaryMap::<Loop, Part>::new();
        let mut repeats = vec![1.0; outside];
        for own in graph.loops.iter().rev() {
            let (pass, iteration) = (&passes[own.index()], self.iterations[own]);
            let (trips, entered) =
                (self.frequencies.trips(own, &probabilities, costs), probabilities[graph.loops[own].header]);
            let times = trips * graph.loops[own].parent.map_or(1.0, |outer| repeats[outer.index()]);
            repeats[own.index()] = times;
            let recurrence = (iteration.latency - costs.window / trips).max(0.0);
            let mispredicted = f64::from(iteration.data_branches) * costs.data_branch;
            let stride = self.frequencies.stride(own).map_or(WORD, |stride| stride as f64);
            let (kernel, walked) = (self.frequencies.kernel(own), times * entered * stride);
            *kernel.map_or(&mut rest, |kernel| &mut kernels[kernel]) += Part {
                cycles: times * (pass.cycles(entered * recurrence, costs) + entered * mispredicted),
                loaded: times * pass.loaded,
                stored: times * pass.stored,
                computed: times * pass.computed,
                walked: if kernel == Some(own) { walked } else { 0.0 },
                guessed: if self.frequencies.is_guessed(own) { walked } else { 0.0 },
            };
        }
        let kernels = kernels.iter().filter(|(_, part)| part.walked > 0.0);
        Call { kernels: kernels.map(|(own, &part)| (part, self.traits[own])).collect(), rest }
    }
}
