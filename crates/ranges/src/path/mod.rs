//! Proofs that a path cannot be taken.
//!
//! The path is executed symbolically, one edge at a time ([`run`]). Equal computations become one term, each term
//! has a range, and each branch narrows the ranges until one is empty ([`terms`], [`propagate`]). A phi or a
//! statement that the path passes again gives its value a new term, so old facts cannot leak into a new trip.

mod execute;
mod memory;
mod plan;
mod propagate;
mod reasons;
mod run;
mod terms;

use primrose_ir::{Block, Edge, Func, Value};
use serde::{Deserialize, Serialize};

use self::plan::Plan;
use self::run::{Run, State};
use crate::{Assumptions, At, Query, Range, Relation, Unit};

/// Why no execution takes the pushed edges one after another, wherever it came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contradiction {
    /// The pushed edges whose tests, or whose choice of a phi's argument, it rests on: positions from 0, in order.
    pub steps: Vec<usize>,
    /// The position of the first pushed edge that plays any part, through the statements of its source too.
    pub first: usize,
    /// The edges that it rests on which every run takes before it comes to the path.
    pub before: Vec<Edge>,
    /// The instructions that it rests on: phis, loads and the stores that they see, dereferences and divisions,
    /// calls, and values whose range the engine supplied.
    pub insts: Vec<Value>,
    /// What it assumes. With none, the proof is outright.
    pub assumes: Assumptions,
}

/// What a path needs of the function's arguments. It is necessary, and need not be enough.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments {
    /// The parameters that the path narrows, in order.
    pub ranges: Vec<(Value, Range)>,
    /// How it needs pairs of parameters to compare.
    pub relations: Vec<(Value, Relation, Value)>,
}

/// A path through one function, grown and shrunk an edge at a time. It may start anywhere, and may pass a block
/// any number of times.
pub struct Paths<'u> {
    query: Query<'u>,
    plan: Plan,
    start: Block,
    edges: Vec<Edge>,
    /// Assumes all that it may.
    assuming: State,
    /// Assumes nothing. It catches up only when the other has needed an assumption.
    strict: Option<State>,
    /// The length at which the path became contradictory, and at which it did so outright.
    refuted: Option<usize>,
    refuted_outright: Option<usize>,
    latest: Contradiction,
}

impl Unit<'_> {
    /// Answers questions about the paths of one function.
    pub fn paths(&self, func: Func) -> Paths<'_> {
        let mut query = self.query(func);
        let (plan, allowed) = (Plan::new(&mut query), query.rules.allowed);
        Paths {
            start: query.function.entry(),
            assuming: State::new(&mut query, &plan, allowed),
            query,
            plan,
            edges: Vec::new(),
            strict: None,
            refuted: None,
            refuted_outright: None,
            latest: Contradiction::default(),
        }
    }
}

impl<'u> Paths<'u> {
    /// Begins a new path, with no edge, at `block`. A new `Paths` is at the entry.
    pub fn start(&mut self, block: Block) {
        self.start = block;
        self.cut(0);
    }

    /// Runs the last block and leaves it by `edge`. If that makes the path contradictory, says why.
    ///
    /// A contradiction is outright whenever an outright one can be found. After one that assumes something, further
    /// pushes look only for an outright one. After an outright one, they find nothing new.
    ///
    /// If the edge leaves some other block, the path goes there first by any way, of which nothing is known.
    pub fn push(&mut self, edge: Edge) -> Option<&Contradiction> {
        self.edges.push(edge);
        if self.plan.is_blind || self.refuted_outright.is_some() {
            return None;
        }
        let mut found = None;
        if self.refuted.is_none() {
            found = Some(
                Run::new(&mut self.query, &self.plan, &mut self.assuming).follow(self.start, &self.edges)?,
            );
            self.refuted = Some(self.edges.len());
        }
        if found.as_ref().is_none_or(|found| !found.assumes.is_empty()) {
            let strict = self
                .strict
                .get_or_insert_with(|| State::new(&mut self.query, &self.plan, Assumptions::empty()));
            found = Run::new(&mut self.query, &self.plan, strict).follow(self.start, &self.edges).or(found);
        }
        self.latest = found?;
        self.refuted_outright = self.latest.assumes.is_empty().then_some(self.edges.len());
        Some(&self.latest)
    }

    /// Takes the last edge off again.
    pub fn pop(&mut self) {
        self.cut(self.edges.len().saturating_sub(1));
    }

    fn cut(&mut self, length: usize) {
        self.edges.truncate(length);
        for state in [&mut self.assuming].into_iter().chain(&mut self.strict) {
            state.unchanged = state.unchanged.min(length);
        }
        self.refuted.take_if(|at| *at > length);
        self.refuted_outright.take_if(|at| *at > length);
    }

    /// The edges pushed so far.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The contradiction that the last push found, with every test left out that it can do without. Its `steps` are then
    /// tests alone; the phis are in `insts`. This runs the
    /// path once more for each test, so it is for the proofs that are shown.
    pub fn shortest(&mut self) -> Option<Contradiction> {
        let length = Some(self.edges.len());
        let mut best =
            (self.refuted == length || self.refuted_outright == length).then(|| self.latest.clone())?;
        let mut ignored = Vec::new();
        for step in best.steps.clone() {
            ignored.push(step);
            let mut state = State::new(&mut self.query, &self.plan, best.assumes).ignoring(ignored.clone());
            match Run::new(&mut self.query, &self.plan, &mut state).follow(self.start, &self.edges) {
                Some(other) if other.steps.len() <= best.steps.len() => best = other,
                _ => _ = ignored.pop(),
            }
        }
        best.steps.retain(|step| !ignored.contains(step));
        Some(best)
    }

    /// The range of `value` at the end of the path, where its definition must dominate. A value that no test
    /// depends on is not followed, and has the range that it has on the last edge.
    pub fn range(&mut self, value: Value) -> Range {
        let (function, last) = (self.query.function, self.edges.last().copied());
        let end = last.map_or(self.start, |last| function[last].to);
        let at = last.filter(|_| function[value].block != Some(end)).map_or(At::Entry(end), At::Edge);
        let mut range = self.query.at(value, at);
        if let Some(along) = self.feasible().and_then(|run| run.range_of(value)) {
            range.narrow(&along);
        }
        range
    }

    /// The conditions that the path so far puts on the arguments.
    pub fn arguments(&mut self) -> Arguments {
        self.feasible().map(|run| run.arguments()).unwrap_or_default()
    }

    /// The state at the end of the path, unless the path is contradictory.
    fn feasible(&mut self) -> Option<Run<'_, 'u>> {
        let mut run = Run::new(&mut self.query, &self.plan, &mut self.assuming);
        (!self.plan.is_blind && run.follow(self.start, &self.edges).is_none()).then_some(run)
    }
}
