//! The shape of a function: its dominators, an order of its blocks, and where each value stands. It holds no
//! range, and is made in one linear pass when the first question comes.

use std::ops::Range;
use std::sync::OnceLock;

use primrose_ir::graph::Dominators;
use primrose_ir::{Block, Edge, EntityRef, Function, Op, PrimaryMap, Value};
use smallvec::SmallVec;

use super::At;
use super::scopes::{Lists, Position};
use crate::ops::{Operands, is_scalar};

/// How many operations may lie between a value and a test that says something of it.
pub(crate) const TEST_DEPTH: u32 = 6;
/// How many values one test can say something of.
const MAX_TESTED: usize = 24;
const UNREACHED: u32 = u32::MAX;

pub(crate) struct Outline {
    pub dominators: Dominators,
    pub values: PrimaryMap<Value, ValueFacts>,
    blocks: PrimaryMap<Block, BlockFacts>,
    /// For each edge, its place among its target's.
    pred_index: Vec<u32>,
    tests: OnceLock<Tests>,
}

#[derive(Clone, Copy)]
pub(crate) struct ValueFacts {
    /// Its block, or for an invariant value the entry.
    pub home: Block,
    /// Its place in its block.
    pub place: u32,
    /// Whether its range can differ from place to place.
    pub varies: bool,
    /// None, unless it is an [`Operation`](crate::Operation).
    pub operands: Operands,
}

#[derive(Clone, Copy)]
struct BlockFacts {
    rank: u32,
    first: u32,
    end: u32,
    sole_entry: Option<Edge>,
    is_header: bool,
}

/// A reachable place, ready for looking facts up.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub block: Block,
    pub position: Position,
    /// The edge that leaves the block, if the place is on one.
    pub edge: Option<Edge>,
}

/// Which values the blocks' tests are computed from.
pub(crate) struct Tests {
    /// For each value, the blocks that end by testing it, or something computed from it.
    pub blocks: Lists<Block>,
    values: Vec<Value>,
    starts: Vec<u32>,
}

impl Tests {
    pub fn involves(&self, block: Block, value: Value) -> bool {
        self.blocks.has(value)
            && self.values[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
                .contains(&value)
    }
}

impl Outline {
    pub fn new(function: &Function) -> Self {
        let value_facts = |data: &primrose_ir::ValueData| ValueFacts {
            home: data.block.unwrap_or(function.entry()),
            place: 0,
            varies: is_scalar(data.ty) && !matches!(data.op, Op::Const(_) | Op::Float(_) | Op::Undef),
            operands: Operands::of(function, data),
        };
        // The passes that read memory in order go first, so that the searches find it cached.
        let mut values: PrimaryMap<Value, _> = function.values.values().map(value_facts).collect();
        let mut pred_index = vec![0; function.edges.len()];
        for data in function.blocks.values() {
            (0..).zip(&data.insts).for_each(|(place, &inst)| values[inst].place = place);
            (0..).zip(&data.preds).for_each(|(index, &edge)| pred_index[edge.index()] = index);
        }
        let dominators = Dominators::new(function);
        let block_facts = |block| {
            let Range { start: first, end } = dominators.subtree(block);
            BlockFacts { rank: UNREACHED, first, end, sole_entry: None, is_header: false }
        };
        let blocks = function.blocks.keys().map(block_facts).collect();
        let mut outline = Self { values, blocks, dominators, pred_index, tests: OnceLock::new() };
        for (rank, &block) in (0..).zip(outline.dominators.postorder().iter().rev()) {
            outline.blocks[block].rank = rank;
        }
        for (block, data) in &function.blocks {
            let (mut ways_in, mut last_way_in, mut is_header) = (0, None, false);
            for &edge in &data.preds {
                let from = function[edge].from;
                if outline.is_reachable(from) {
                    is_header |= outline.rank(from) >= outline.rank(block);
                    if !outline.dominates(block, from) {
                        (ways_in, last_way_in) = (ways_in + 1, Some(edge));
                    }
                }
            }
            let facts = &mut outline.blocks[block];
            (facts.sole_entry, facts.is_header) = (last_way_in.filter(|_| ways_in == 1), is_header);
        }
        outline
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block) != UNREACHED
    }

    /// The block's place in reverse postorder. Some edge of every cycle *retreats* in that order.
    pub fn rank(&self, block: Block) -> u32 {
        self.blocks[block].rank
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        (self.blocks[a].first..self.blocks[a].end).contains(&self.blocks[b].first)
    }

    /// Which argument of its target's phis the edge carries.
    pub fn pred_index(&self, edge: Edge) -> usize {
        self.pred_index[edge.index()] as usize
    }

    /// Whether a retreating edge leads to the block.
    pub fn is_header(&self, block: Block) -> bool {
        self.blocks[block].is_header
    }

    /// The only way into the part of the function that the block dominates.
    pub fn sole_entry(&self, block: Block) -> Option<Edge> {
        self.blocks[block].sole_entry
    }

    /// The positions that a reachable block dominates.
    pub fn span(&self, block: Block) -> Range<Position> {
        Position::from(self.blocks[block].first) << 32..Position::from(self.blocks[block].end) << 32
    }

    /// A place, if it is reachable.
    #[inline]
    pub fn point(&self, function: &Function, at: At) -> Option<Point> {
        let (block, done, edge) = match at {
            At::Entry(block) => (block, 0, None),
            At::Before(inst) => (self.values[inst].home, self.values[inst].place as usize, None),
            At::Exit(block) => (block, function[block].insts.len(), None),
            At::Edge(edge) => {
                let (from, unfinished) = (function[edge].from, !function[edge].kind.is_normal());
                (from, function[from].insts.len().saturating_sub(unfinished.into()), Some(edge))
            }
        };
        self.is_reachable(block).then(|| Point {
            block,
            position: self.span(block).start + done as Position,
            edge,
        })
    }

    /// The blocks that may run between the last run of `above` and a start of `block`, which it dominates,
    /// unless finding them takes more than `limit` edges.
    pub fn between(
        &self,
        function: &Function,
        above: Block,
        block: Block,
        mut limit: u32,
    ) -> Option<SmallVec<[Block; 16]>> {
        let mut found = SmallVec::<[Block; 16]>::new();
        let mut current = block;
        for next in 0.. {
            for from in function.predecessors(current) {
                limit = limit.checked_sub(1)?;
                if from != above && self.is_reachable(from) && !found.contains(&from) {
                    found.push(from);
                }
            }
            let Some(&earlier) = found.get(next) else { break };
            current = earlier;
        }
        Some(found)
    }

    pub fn tests(&self, function: &Function) -> &Tests {
        self.tests.get_or_init(|| {
            let (values, starts) = (
                Vec::with_capacity(function.blocks.len() * 2),
                Vec::with_capacity(function.blocks.len() + 1),
            );
            let mut tests = Tests { blocks: Lists::new(function.values.len()), values, starts };
            for (block, data) in &function.blocks {
                let start = tests.values.len();
                tests.starts.push(start as u32);
                if data.succs.len() > 1 && self.is_reachable(block) {
                    tests.values.extend(data.terminator.operand().filter(|&test| self.values[test].varies));
                    self.add_operands(&mut tests.values, start);
                    tests.values[start..].iter().for_each(|&value| tests.blocks.push(value, block));
                }
            }
            tests.starts.push(tests.values.len() as u32);
            tests
        })
    }

    /// Adds what the values from `start` onwards are computed from, nearest first.
    fn add_operands(&self, values: &mut Vec<Value>, start: usize) {
        let mut layer = start..values.len();
        for _ in 0..TEST_DEPTH {
            for index in layer.clone() {
                for &operand in self.values[values[index]].operands.iter() {
                    let known = &values[start..];
                    if self.values[operand].varies && known.len() < MAX_TESTED && !known.contains(&operand) {
                        values.push(operand);
                    }
                }
            }
            layer = layer.end..values.len();
        }
    }
}
