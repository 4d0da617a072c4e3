//! Follows runs of a graph's vertices with the range engine, which knows only the IR's blocks and edges.

use cranelift_entity::{EntitySet, PrimaryMap};
use primrose_ir::{Block, Edge, Func, Function, Module, Spelling, ValueData};
use primrose_ranges::{Assumptions, Paths, Unit};
use smallvec::SmallVec;

use crate::{Blocks, Graph, Piece, Vertex};

/// The part of the IR that a vertex stands for.
struct Stretch {
    first: Block,
    last: Block,
    /// The edges from `first` to `last`.
    inner: SmallVec<[Edge; 2]>,
}

/// A contradiction, by positions in the run that was followed.
#[derive(Clone, Copy)]
pub(super) struct Found {
    /// The first vertex that seems to play a part.
    pub first: usize,
    pub assumes: Assumptions,
}

/// Finds and explains the proofs of one function.
pub struct Prover<'a> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) func: Func,
    pub(super) spelling: Spelling<'a>,
    pub(super) graph: &'a Graph,
    pub(super) solver: Paths<'a>,
    /// `None` where the IR does not match the graph, and nothing is proved.
    stretches: PrimaryMap<Vertex, Option<Stretch>>,
    resuming: EntitySet<Block>,
    /// The run being followed.
    pub(super) run: Vec<Vertex>,
    /// For each of its vertices, the number of edges pushed before it.
    depths: Vec<usize>,
}

/// The blocks with a call like `setjmp`, which resumes a path with variables that have changed since.
fn resuming_blocks(module: &Module, function: &Function) -> EntitySet<Block> {
    let returns_twice = |data: &&ValueData| {
        data.op.symbol().and_then(|symbol| module[symbol].facts()).is_some_and(|facts| facts.returns_twice)
    };
    let mut blocks = EntitySet::new();
    blocks.extend(function.values.values().filter(returns_twice).filter_map(|data| data.block));
    blocks
}

/// The only edge from one block to another, unless it leads into one that is `resuming`.
fn edge_between(function: &Function, resuming: &EntitySet<Block>, from: Block, to: Block) -> Option<Edge> {
    let (out, into) = (&function[from].succs, &function[to].preds);
    let shorter = if out.len() < into.len() { out } else { into };
    let mut edges =
        shorter.iter().copied().filter(|&edge| (function[edge].from, function[edge].to) == (from, to));
    edges.next().filter(|_| edges.next().is_none() && !resuming.contains(to))
}

impl<'a> Prover<'a> {
    /// `unit` is the analysis of `module`. `host` gives the IR's block for each piece that has one. Each
    /// vertex must begin where such a block does.
    pub fn new(
        module: &'a Module,
        unit: &'a Unit<'a>,
        func: Func,
        blocks: &'a Blocks,
        host: impl Fn(Piece) -> Option<Block>,
    ) -> Self {
        let function = &module[func];
        let resuming = resuming_blocks(module, function);
        let stretch = |vertex| {
            let mut hosts: SmallVec<[Block; 4]> =
                blocks.pieces(vertex).iter().map(|&piece| host(piece)).collect::<Option<_>>()?;
            hosts.dedup();
            let inner = hosts
                .windows(2)
                .map(|pair| edge_between(function, &resuming, pair[0], pair[1]))
                .collect::<Option<_>>()?;
            Some(Stretch { first: hosts[0], last: hosts[hosts.len() - 1], inner })
        };
        Self {
            unit,
            func,
            spelling: Spelling { module, function },
            graph: &blocks.graph,
            solver: unit.paths(func),
            stretches: blocks.graph.vertices().map(stretch).collect(),
            resuming,
            run: Vec::new(),
            depths: Vec::new(),
        }
    }

    pub(super) fn start(&mut self, vertex: Vertex) {
        // With no stretch there is no route from it either, so any block will do.
        self.solver.start(
            self.stretches[vertex].as_ref().map_or(self.spelling.function.entry(), |stretch| stretch.first),
        );
        self.run.clear();
        self.depths.clear();
        self.run.push(vertex);
        self.depths.push(0);
    }

    /// The edges that lead from the start of the run's last vertex to the start of `next`, if the IR has them.
    pub(super) fn route(&self, next: Vertex) -> Option<SmallVec<[Edge; 2]>> {
        let from = self.stretches[*self.run.last()?].as_ref()?;
        let mut edges = from.inner.clone();
        edges.push(edge_between(
            self.spelling.function,
            &self.resuming,
            from.last,
            self.stretches[next].as_ref()?.first,
        )?);
        Some(edges)
    }

    /// Extends the run by `route`, and gives the strongest new contradiction on the way.
    pub(super) fn extend(&mut self, route: &[Edge], next: Vertex) -> Option<Found> {
        let mut found = None;
        for &edge in route {
            if let Some(contradiction) = self.solver.push(edge) {
                // What held before the run most often holds before its first relevant test too.
                let first = if contradiction.first > 0 {
                    contradiction.first
                } else {
                    contradiction.steps.first().copied().unwrap_or(0)
                };
                let first = self.depths.partition_point(|&depth| depth <= first) - 1;
                found = Some(Found { first, assumes: contradiction.assumes });
            }
        }
        self.run.push(next);
        self.depths.push(self.solver.edges().len());
        found
    }

    pub(super) fn retreat(&mut self) {
        self.run.pop();
        self.depths.pop();
        let depth = self.depths.last().copied().unwrap_or(0);
        (depth..self.solver.edges().len()).for_each(|_| self.solver.pop());
    }

    /// Follows a run from its start, knowing nothing of what came before, and gives its strongest contradiction.
    pub(super) fn refute(&mut self, run: &[Vertex]) -> Option<Found> {
        self.start(run[0]);
        let mut found = None;
        for &next in &run[1..] {
            found = self.extend(&self.route(next)?, next).or(found);
        }
        found
    }
}
