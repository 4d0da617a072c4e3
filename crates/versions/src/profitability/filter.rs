//! The profitability filter: which blocks of a function gain, and so what is worth cloning for them.
//!
//! It has no costs, and says nothing of how much a block gains: machine code is judged for that. It is applied to what
//! could gain before a clone is made, and again to what the vectorisers have made of the clone.

use cranelift_entity::SecondaryMap;
use primrose_ir::graph::{Loop, Loops};
use primrose_ir::{Block, Op, Value};
use rustc_hash::FxHashSet;

use super::potential::is_wide;
use super::{MOST_UNROLLED, Position, Regions};
use crate::target::FeatureSet;

// Sizes are in operations of the IR. The *useful* size of some code is that of its blocks that gain, and more for each loop.
const FOR_A_LOOP: u32 = 30;
/// For a function's set-up.
const SLACK: u32 = 50;
/// A block outside a vectorised loop gains if vectors stand for one in this many of its source positions.
const POSITIONS_FOR_A_VECTOR: usize = 4;
/// A nest that runs fewer operations cannot pay for a call.
const LEAST_WORK: u32 = 150;
/// Outlining compares a nest's accesses in pairs.
const LARGEST_NEST: u32 = 5000;

/// How many times its useful size some code may be, and still be cloned.
#[derive(Clone, Copy)]
struct Allowance {
    function: u32,
    /// Also for a function whose nests cannot be outlined. It is larger, since a call in a loop is worse than some bytes.
    nest: u32,
}

/// Where the default version has vectors too, a clone has less to gain for its bytes.
const AT_ONE_LEVEL: Allowance = Allowance { function: 1, nest: 2 };
const AT_RAISED_LEVEL: Allowance = Allowance { function: 2, nest: 4 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Shortfall {
    #[error("its loops are too short for wider vectors")]
    ShortLoops,
    #[error("too little of it gains for its size")]
    LittleGain,
    #[error("it has no loop or operation that could gain")]
    NoGain,
}

/// What to clone.
#[derive(Debug, PartialEq, Eq)]
pub enum Scope {
    Function,
    Nests,
    Nothing(Shortfall),
}

/// The blocks that gain, in some clone.
#[derive(Default)]
pub struct Gains(FxHashSet<Block>);

impl Gains {
    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// For one function, from its IR before the loop optimiser.
pub struct Filter {
    loops: Loops,
    /// The most iterations of each loop.
    trips: SecondaryMap<Loop, Option<u32>>,
    blocks: Vec<(Block, Outlook)>,
    /// The blocks that no clone may hold.
    held_back: FxHashSet<Block>,
    allowance: Allowance,
    has_short_loop: bool,
}

struct Outlook {
    size: u32,
    positions: FxHashSet<Position>,
    /// From new scalar instructions or from unrolling, whatever the vectorisers do.
    gains_anyway: bool,
    in_vectorisable_loop: bool,
    may_vectorise: bool,
}

/// Of a loop nest, or of the whole function.
#[derive(Clone, Copy, Default)]
struct Totals {
    size: u32,
    useful: u32,
    /// The most operations that one entry runs.
    work: u32,
    holds_back: bool,
}

impl Filter {
    /// `features` are what any clone adds. With `is_raised`, clones get loop passes that the default version lacks.
    pub fn new(source: &Regions, features: FeatureSet, is_raised: bool, held_back: FxHashSet<Block>) -> Self {
        let (mut trips, mut has_short_loop) = (SecondaryMap::new(), false);
        let mut regions = SecondaryMap::<Loop, (bool, bool)>::new();
        for (own, body) in source.iter().filter_map(|(own, body)| Some((own?, body))) {
            let mut vectorises = source.may_vectorise_loop(own, body);
            let mut gains_anyway = source.has_new_instructions(body, features);
            if vectorises || !source.loops[own].is_innermost || gains_anyway {
                trips[own] = source.repeats(own).and_then(|most| most.checked_add(1)?.try_into().ok());
            }
            if let Some(trips) = trips[own].filter(|_| vectorises) {
                let is_unrolled = is_raised && u128::from(trips) <= MOST_UNROLLED;
                gains_anyway |= is_unrolled && source.loops[own].parent.is_some();
                vectorises = is_unrolled || !source.is_too_short(body, trips);
                has_short_loop |= !vectorises;
            }
            regions[own] = (vectorises, gains_anyway);
        }
        let outside = (false, !source.has_loop() && source.has_new_instructions(&source.outside, features));
        let outlook = |block: Block| {
            let instructions = &source.function[block].insts;
            let (in_vectorisable_loop, gains_anyway) =
                source.loops.innermost(block).map_or(outside, |own| regions[own]);
            Outlook {
                size: source.size(instructions),
                positions: source.positions(instructions),
                gains_anyway,
                in_vectorisable_loop,
                may_vectorise: in_vectorisable_loop || source.may_vectorise_block(block),
            }
        };
        let blocks = source.function.blocks.keys().map(|block| (block, outlook(block))).collect();
        let allowance = if is_raised { AT_RAISED_LEVEL } else { AT_ONE_LEVEL };
        Self { loops: source.loops.clone(), trips, blocks, held_back, allowance, has_short_loop }
    }

    fn gains_if(&self, vectorised: impl Fn(Block, &Outlook) -> bool) -> Gains {
        let gaining = self.blocks.iter().filter(|(block, own)| own.gains_anyway || vectorised(*block, own));
        Gains(gaining.map(|(block, _)| *block).collect())
    }

    /// If everything were vectorised that could be.
    pub fn potential(&self) -> Gains {
        self.gains_if(|_, own| own.may_vectorise)
    }

    /// In a clone that has been through the vectorisers. Its operations are traced back by their source positions. Without
    /// `counts_narrow`, vectors of the baseline's width are taken to be in the default version too.
    pub fn realised(&self, clone: &Regions, counts_narrow: bool) -> Gains {
        let mut vectors: Vec<Value> = Vec::new();
        for (own, body) in clone.iter() {
            let counts = |&&value: &&Value| {
                let ty = clone.function.worked_on(value);
                let moves = matches!(clone.function[value].op, Op::Load(_) | Op::Store(..) | Op::Phi(_));
                // Outside loops, every version copies structures in vectors.
                is_wide(ty) || ty.is_vector() && counts_narrow && (own.is_some() || !moves)
            };
            vectors.extend(body.iter().filter(counts));
        }
        let positions = clone.positions(&vectors);
        let hits = |own: &Outlook| own.positions.intersection(&positions).count();
        let hit_blocks = self.blocks.iter().filter(|(_, own)| hits(own) > 0);
        let hit_loops: FxHashSet<_> = hit_blocks.map(|(block, _)| self.loops.innermost(*block)).collect();
        if hit_loops.is_empty() && !vectors.is_empty() {
            return self.potential();
        }
        self.gains_if(|block, own| match own.in_vectorisable_loop {
            true => hit_loops.contains(&self.loops.innermost(block)),
            false => hits(own) > 0 && POSITIONS_FOR_A_VECTOR * hits(own) >= own.positions.len(),
        })
    }

    /// Whether [`Filter::scope`] could pick nests.
    pub fn may_pick_nests(&self) -> bool {
        let size: u32 = self.blocks.iter().map(|(_, own)| own.size).sum();
        !self.loops.loops.is_empty()
            && (!self.held_back.is_empty() || size > self.allowance.function * FOR_A_LOOP + SLACK)
    }

    /// `is_movable` is asked about a loop's header, and says whether the host can outline its nest.
    pub fn scope(&self, gains: &Gains, is_movable: impl Fn(Block) -> bool) -> Scope {
        if gains.is_empty() {
            return Scope::Nothing(if self.has_short_loop {
                Shortfall::ShortLoops
            } else {
                Shortfall::NoGain
            });
        }
        let (whole, totals) = self.totals(gains);
        let is_within = |limit| !whole.holds_back && whole.size <= limit;
        if is_within(self.allowance.function * whole.useful + SLACK) {
            return Scope::Function;
        }
        let nests = self.pick(&totals, |nest| self.pays(nest), is_movable);
        let covered: u32 = nests.iter().map(|&own| totals[own].useful).sum();
        if 2 * covered < whole.useful && is_within(self.allowance.nest * whole.useful) {
            Scope::Function
        } else if nests.is_empty() {
            Scope::Nothing(Shortfall::LittleGain)
        } else {
            Scope::Nests
        }
    }

    /// The headers of the largest nests that are worth outlining.
    pub fn nests(&self, gains: &Gains, is_movable: impl Fn(Block) -> bool) -> Vec<Block> {
        self.headers(self.pick(&self.totals(gains).1, |nest| self.pays(nest), is_movable))
    }

    /// The same, whatever they gain.
    pub fn all_nests(&self, is_movable: impl Fn(Block) -> bool) -> Vec<Block> {
        self.headers(self.pick(&self.totals(&Gains::default()).1, |_| true, is_movable))
    }

    fn headers(&self, nests: Vec<Loop>) -> Vec<Block> {
        let mut headers: Vec<_> = nests.into_iter().map(|own| self.loops[own].header).collect();
        headers.sort();
        headers
    }

    fn pays(&self, nest: Totals) -> bool {
        nest.useful > 0 && nest.size <= self.allowance.nest * nest.useful && nest.work >= LEAST_WORK
    }

    fn pick(
        &self,
        totals: &SecondaryMap<Loop, Totals>,
        is_wanted: impl Fn(Totals) -> bool,
        is_movable: impl Fn(Block) -> bool,
    ) -> Vec<Loop> {
        let mut is_taken = SecondaryMap::<Loop, bool>::new();
        let mut takes = |&own: &Loop| {
            let nest = totals[own];
            let is_inside = self.loops[own].parent.is_some_and(|outer| is_taken[outer]);
            let is_allowed = nest.size <= LARGEST_NEST && !nest.holds_back;
            is_taken[own] = is_inside || is_allowed && is_wanted(nest) && is_movable(self.loops[own].header);
            is_taken[own] && !is_inside
        };
        self.loops.iter().rev().filter(|own| takes(own)).collect()
    }

    fn totals(&self, gains: &Gains) -> (Totals, SecondaryMap<Loop, Totals>) {
        let (mut whole, mut nests) = (Totals::default(), SecondaryMap::<Loop, Totals>::new());
        for (block, own) in &self.blocks {
            let region = self.loops.innermost(*block).map_or(&mut whole, |own| &mut nests[own]);
            let first = if region.useful == 0 { FOR_A_LOOP } else { 0 };
            let useful = if gains.0.contains(block) { first + own.size } else { 0 };
            region.add(Totals {
                size: own.size,
                useful,
                work: own.size,
                holds_back: self.held_back.contains(block),
            });
        }
        for own in self.loops.iter() {
            nests[own].work = nests[own].work.saturating_mul(self.trips[own].unwrap_or(u32::MAX));
            let inner = nests[own];
            self.loops[own].parent.map_or(&mut whole, |outer| &mut nests[outer]).add(inner);
        }
        (whole, nests)
    }
}

impl Totals {
    fn add(&mut self, part: Self) {
        self.size += part.size;
        self.useful += part.useful;
        self.work = self.work.saturating_add(part.work);
        self.holds_back |= part.holds_back;
    }
}
