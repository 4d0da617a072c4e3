//! The shape of a function: dominators, an order of the blocks, and use lists. It holds no range, and is made in
//! one linear pass when the first question comes.

use std::ops::Range;

use primrose_ir::graph::{Dominators, reverse_postorder};
use primrose_ir::{Block, Edge, Function, SecondaryMap, User, Uses, Value};
use smallvec::SmallVec;

use super::At;
use super::scopes::Position;
use crate::ops::Operation;

/// How many operations may lie between a value and a test that says something of it.
pub(crate) const TEST_DEPTH: u32 = 6;
const UNREACHED: u32 = u32::MAX;

pub(crate) struct Outline<'f> {
    function: &'f Function,
    pub dominators: Dominators,
    pub uses: Uses,
    rank: SecondaryMap<Block, u32>,
    /// For each instruction, its place in its block; for each edge, its place among its target's.
    place: SecondaryMap<Value, u32>,
    pred_index: SecondaryMap<Edge, u32>,
    entrances: SecondaryMap<Block, Entrances>,
}

#[derive(Clone, Copy, Default)]
struct Entrances {
    sole: Option<Edge>,
    is_header: bool,
}

impl<'f> Outline<'f> {
    pub fn new(function: &'f Function) -> Self {
        let mut outline = Self {
            function,
            dominators: Dominators::new(function),
            uses: Uses::new(function),
            rank: SecondaryMap::with_default(UNREACHED),
            place: SecondaryMap::new(),
            pred_index: SecondaryMap::new(),
            entrances: SecondaryMap::new(),
        };
        outline.rank.resize(function.blocks.len());
        outline.entrances.resize(function.blocks.len());
        outline.place.resize(function.values.len());
        outline.pred_index.resize(function.edges.len());
        for (rank, block) in (0..).zip(reverse_postorder(function)) {
            outline.rank[block] = rank;
        }
        for (block, data) in &function.blocks {
            (0..).zip(&data.insts).for_each(|(index, &inst)| outline.place[inst] = index);
            (0..).zip(&data.preds).for_each(|(index, &edge)| outline.pred_index[edge] = index);
            let mut ways_in = outline.live_preds(block).filter(|&edge| !outline.is_back_edge(edge));
            let sole = ways_in.next().filter(|_| ways_in.next().is_none());
            drop(ways_in);
            let is_header = outline.live_preds(block).any(|edge| outline.retreats(edge));
            outline.entrances[block] = Entrances { sole, is_header };
        }
        outline
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != UNREACHED
    }

    /// The block's place in reverse postorder.
    pub fn rank(&self, block: Block) -> u32 {
        self.rank[block]
    }

    /// The instruction's place in its block.
    pub fn place(&self, inst: Value) -> usize {
        self.place[inst] as usize
    }

    /// Which argument of its target's phis the edge carries.
    pub fn pred_index(&self, edge: Edge) -> usize {
        self.pred_index[edge] as usize
    }

    /// The incoming edges from reachable blocks.
    pub fn live_preds(&self, block: Block) -> impl Iterator<Item = Edge> {
        self.function[block].preds.iter().copied().filter(|&edge| self.is_reachable(self.function[edge].from))
    }

    /// Whether the edge leads backwards in reverse postorder, as some edge of every cycle does.
    pub fn retreats(&self, edge: Edge) -> bool {
        self.rank[self.function[edge].from] >= self.rank[self.function[edge].to]
    }

    /// Whether the edge leads to a dominator of its source.
    pub fn is_back_edge(&self, edge: Edge) -> bool {
        self.dominators.dominates(self.function[edge].to, self.function[edge].from)
    }

    /// Whether a retreating edge leads to the block.
    pub fn is_header(&self, block: Block) -> bool {
        self.entrances[block].is_header
    }

    /// The only way into the part of the function that the block dominates.
    pub fn sole_entrance(&self, block: Block) -> Option<Edge> {
        self.entrances[block].sole
    }

    /// The positions that a reachable block dominates.
    pub fn span(&self, block: Block) -> Range<Position> {
        let subtree = self.dominators.subtree(block);
        Position::from(subtree.start) << 32..Position::from(subtree.end) << 32
    }

    /// The position of a place in the reachable `block`.
    pub fn position(&self, block: Block, at: At) -> Position {
        let length = self.function[block].insts.len();
        let done = match at {
            At::Entry(_) => 0,
            At::Before(inst) => self.place(inst),
            At::Edge(edge) if !self.function[edge].kind.is_normal() => length.saturating_sub(1),
            At::Exit(_) | At::Edge(_) => length,
        };
        self.span(block).start + done as Position
    }

    /// The blocks that may run between the last run of `above` and a start of `block`, which it dominates.
    /// Each edge followed uses one unit of `fuel`.
    pub fn between(&self, above: Block, block: Block, fuel: &mut u32) -> Option<SmallVec<[Block; 8]>> {
        let mut found = SmallVec::<[Block; 8]>::new();
        let mut current = block;
        for next in 0.. {
            for from in self.live_preds(current).map(|edge| self.function[edge].from) {
                *fuel = fuel.checked_sub(1)?;
                if from != above && !found.contains(&from) {
                    found.push(from);
                }
            }
            let Some(&earlier) = found.get(next) else { break };
            current = earlier;
        }
        Some(found)
    }

    /// The reachable blocks that end by testing `value`, or something computed from it.
    pub fn tests_of(&self, value: Value) -> SmallVec<[Block; 4]> {
        let mut tests = SmallVec::<[Block; 4]>::new();
        let mut layer = SmallVec::<[Value; 8]>::from_slice(&[value]);
        for depth in 0..=TEST_DEPTH {
            let mut next = SmallVec::<[Value; 8]>::new();
            for &user in layer.iter().flat_map(|&used| self.uses.of(used)) {
                match user {
                    User::Terminator(block) if self.function[block].succs.len() > 1 => tests.push(block),
                    User::Inst(inst)
                        if depth < TEST_DEPTH && Operation::of(self.function, inst).is_some() =>
                    {
                        next.push(inst);
                    }
                    _ => {}
                }
            }
            if next.is_empty() {
                break;
            }
            next.sort_unstable();
            next.dedup();
            layer = next;
        }
        tests.retain(|block| self.is_reachable(*block));
        tests.sort_unstable();
        tests.dedup();
        tests
    }
}
