//! Follows runs of a graph's vertices with the range engine, which knows only the IR's blocks and edges.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, PrimaryMap};
use primrose_ir::{Block, Edge, Func, Function, Module, Quotes, Spelling, ValueData};
use primrose_ranges::{Assumptions, Paths, Solver, Unit};
use smallvec::SmallVec;

use crate::{Family, Graph, Model, Segment, Vertex};

/// Where a flow's segments are in the IR.
pub trait SegmentMap {
    /// The block that a segment begins in, if every run that enters the segment is there.
    fn block(&self, segment: Segment) -> Option<Block>;

    /// The edges that every run takes from the start of a segment, by an exit, to the start of the next, each by
    /// its two blocks. Anything may run between two that do not meet.
    fn edges(&self, segment: Segment, exit: usize) -> Option<Vec<(Block, Block)>>;
}

/// Knows the source of a module's functions.
pub trait Quoter {
    fn quotes(&self, func: Func) -> Option<&Quotes>;
}

type Edges = SmallVec<[Edge; 2]>;

/// The part of the IR that a vertex stands for.
struct Stretch {
    first: Block,
    /// The edges from its first segment to its last.
    inner: Edges,
    /// For each successor that the IR has a way to, in order: how many of `inner` lead there, and the further edges.
    exits: Vec<(Vertex, usize, Edges)>,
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
    pub(super) quoter: Option<&'a dyn Quoter>,
    pub(super) graph: &'a Graph,
    pub(super) solver: Paths<'a>,
    /// The bit-precise solver, once it has been asked for.
    pub(super) bits: Option<Option<Solver<'a>>>,
    /// `None` where the IR does not match the graph, and nothing is proved.
    stretches: PrimaryMap<Vertex, Option<Stretch>>,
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
    /// `unit` is the analysis of `module`.
    pub fn new(
        module: &'a Module,
        unit: &'a Unit<'a>,
        func: Func,
        (model, family): (&'a Model, Family),
        map: &impl SegmentMap,
    ) -> Self {
        let (function, flow, blocks) = (&module[func], &model.flow, &model.blocks[family]);
        let resuming = resuming_blocks(module, function);
        let edges = |segment: Segment, exit: usize| -> Option<Edges> {
            map.block(flow.exits(segment)[exit].to)?;
            map.edges(segment, exit)?
                .into_iter()
                .map(|(from, to)| edge_between(function, &resuming, from, to))
                .collect()
        };
        let stretch = |vertex| {
            let segments = blocks.segments(vertex);
            let (mut inner, mut exits) = (Edges::new(), BTreeMap::<Vertex, Option<(usize, Edges)>>::new());
            for (position, &segment) in segments.iter().enumerate() {
                let ways = flow.exits(segment).iter().enumerate().filter(|(_, exit)| family.allows(exit));
                for (index, to) in ways.filter_map(|(index, exit)| Some((index, blocks.led_by(exit.to)?))) {
                    // Of several throws into one handler, only what comes before the first is known.
                    let forget =
                        |way: &mut Option<(usize, Edges)>| way.iter_mut().for_each(|(_, own)| own.clear());
                    exits
                        .entry(to)
                        .and_modify(forget)
                        .or_insert_with(|| Some((inner.len(), edges(segment, index)?)));
                }
                if let Some(&next) = segments.get(position + 1) {
                    inner.extend(edges(segment, flow.exit_to(segment, next)?)?);
                }
            }
            let exits = exits
                .into_iter()
                .filter_map(|(to, way)| way.map(|(shared, own)| (to, shared, own)))
                .collect();
            Some(Stretch { first: map.block(segments[0])?, inner, exits })
        };
        Self {
            unit,
            func,
            spelling: Spelling { module, function, quotes: None },
            quoter: None,
            graph: &blocks.graph,
            solver: unit.paths(func),
            bits: None,
            stretches: blocks.graph.vertices().map(stretch).collect(),
            run: Vec::new(),
            depths: Vec::new(),
        }
    }

    /// Has conditions and reasons use the source's words.
    pub fn quoting(mut self, quoter: &'a dyn Quoter) -> Self {
        (self.quoter, self.spelling.quotes) = (Some(quoter), quoter.quotes(self.func));
        self
    }

    pub(super) fn first_block(&self, vertex: Vertex) -> Option<Block> {
        Some(self.stretches[vertex].as_ref()?.first)
    }

    /// From a vertex's first segment to its last.
    pub(super) fn edges_within(&self, vertex: Vertex) -> &[Edge] {
        self.stretches[vertex].as_ref().map_or(&[], |stretch| &stretch.inner)
    }

    pub(super) fn start(&mut self, vertex: Vertex) {
        // With no stretch there is no route from it either, so any block will do.
        self.solver.start(self.first_block(vertex).unwrap_or(self.spelling.function.entry()));
        self.run.clear();
        self.depths.clear();
        self.run.push(vertex);
        self.depths.push(0);
    }

    /// The edges that lead from the start of the run's last vertex to the start of `next`, if the IR has them.
    pub(super) fn route(&self, next: Vertex) -> Option<Edges> {
        self.step(*self.run.last()?, next)
    }

    pub(super) fn step(&self, from: Vertex, next: Vertex) -> Option<Edges> {
        let from = self.stretches[from].as_ref()?;
        let (_, shared, own) = &from.exits[from.exits.binary_search_by_key(&next, |&(to, ..)| to).ok()?];
        self.stretches[next].as_ref()?;
        Some(from.inner[..*shared].iter().chain(own).copied().collect())
    }

    /// What holds when a branch takes this step, in the source's terms.
    pub fn test(&self, from: Vertex, next: Vertex) -> Option<String> {
        let route = self.step(from, next)?;
        let last_first = || route.iter().rev().copied();
        let own = last_first().filter(|&edge| !self.spelling.repeats_outcome(edge));
        own.chain(last_first()).find_map(|edge| self.spelling.condition(edge))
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
