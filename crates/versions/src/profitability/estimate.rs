//! The profitability estimate: whether enough of a clone gains to pay for all of it.
//!
//! Nobody knows which of a function's loops is hot, and how deep one lies says little. So the gains of all regions
//! are added up, and must cover the clone's size. The estimate is made three times: before the clone is made, after
//! the loop vectoriser, and after the SLP vectoriser. Each time it is an upper bound for the passes still to come, so
//! a clone stops as soon as it is sure to fall short.

use std::cmp::Reverse;

use primrose_ir::graph::Loop;
use primrose_ir::{Access, Base, BinaryOp, Op, Terminator, Type, Value};
use primrose_ranges::{Options, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::costs::{self, is_wide, lane_bits};
use super::{Position, Regions};

/// Gain is counted in instructions of the source. A loop that gains counts this, and more for each of its own.
const FOR_A_LOOP: f32 = 30.0;
const FOR_EACH_INSTRUCTION: f32 = 4.0;
/// For each lane of an SLP instruction, by whether it computes or only moves data.
const FOR_A_COMPUTED_LANE: f32 = 2.0;
const FOR_A_MOVED_LANE: f32 = 0.5;
const MOST_LANES_PAID: u16 = 8;
/// New scalar instructions gain as much as vectors do when they save this share of a region.
const FULL_SAVING: f32 = 0.3;
/// In a function with loops, the code outside them counts for only this share.
const OUTSIDE_LOOPS: f32 = 0.25;
/// A small clone costs little, so its gain counts this much again on top, up to the size that counts as small.
const LEVERAGE: f32 = 3.0;
const SMALL: f32 = 120.0;
/// Vectorising may multiply the size by this before the clone has to pay for the growth.
const FREE_GROWTH: f32 = 2.0;
/// How much less a vector loop must spend on a byte than the scalar one. Shuffles eat the gain of one that falls short.
const LEAST_WIDE_SPEED_UP: f32 = 2.1;
const LEAST_NARROW_SPEED_UP: f32 = 1.4;
/// A loop in vectors of the baseline's width gains all the same if the baseline is awkward at this share of it.
const AWKWARD_SHARE: f32 = 0.2;
/// Fewer like accesses than this in one block do not make a vector.
const LEAST_LANES: usize = 4;
const WIDE_VECTOR_BYTES: u128 = 32;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Shortfall {
    #[error("its loops are too short for wider vectors")]
    ShortLoops,
    #[error("its vector loops spend their gain on shuffles")]
    Shuffles,
    #[error("too little of it gains for its size")]
    LittleGain,
    #[error("it has no loop or operation that could gain")]
    NoGain,
}

#[derive(Clone)]
pub struct Estimate {
    /// The source's loops, each without those inside it, and last the code outside them all.
    regions: Vec<Region>,
    /// The loops that may be vectorised, by each source position that they have. Inlining gives a position to several.
    owners: FxHashMap<Position, Vec<usize>>,
    /// Where the default version has vectors.
    vectorised_anyway: FxHashSet<Position>,
    /// Where the loop vectoriser gave the clone vectors.
    vectorised: FxHashSet<Position>,
    /// What SLP vectors gain, once that is known.
    slp_gain: Option<f32>,
    /// The clone's own instructions, once it has any.
    grown_size: f32,
}

#[derive(Clone, Copy)]
struct Region {
    size: f32,
    /// What new scalar instructions save.
    saving: f32,
    vectors: Vectors,
    slp_bound: f32,
    cost_per_byte: Option<f32>,
    /// How many source positions it has.
    positions: usize,
}

/// How a region is vectorised, or may yet be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Vectors {
    /// No better than in the default, if at all.
    None,
    TooShort,
    /// Better than in the default, but with so many shuffles that only the machine code can tell if that gains.
    Shuffled,
    Good,
}

impl Estimate {
    /// For a function that has not been vectorised yet.
    pub fn new(source: &Regions) -> Self {
        let function = source.function;
        let ranges = Unit::new(source.module, Options::default());
        let mut query = ranges.query(source.func);
        let mut at_best = |own: Loop, body: &[Value]| {
            if !source.may_vectorise(own, body) {
                return Vectors::None;
            }
            let repeats =
                query.trip_bound(source.loops[own].header).filter(|&repeats| repeats < WIDE_VECTOR_BYTES);
            let is_short = repeats
                .is_some_and(|repeats| (repeats + 1) * source.bytes_in_one_trip(body) < WIDE_VECTOR_BYTES);
            if is_short { Vectors::TooShort } else { Vectors::Good }
        };
        let (mut regions, mut owners) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (own, body) in source.iter() {
            let vectors = own.map_or(Vectors::None, |own| at_best(own, body));
            let positions =
                if vectors == Vectors::Good { source.positions(body) } else { FxHashSet::default() };
            positions.iter().for_each(|&loc| owners.entry(loc).or_default().push(regions.len()));
            regions.push(Region {
                size: costs::size(function, body),
                saving: body.iter().map(|&value| costs::saving(function, value)).sum(),
                vectors,
                slp_bound: source.weight(own) * source.slp_bound(body),
                cost_per_byte: (vectors == Vectors::Good).then(|| costs::per_byte(function, body)).flatten(),
                positions: positions.len(),
            });
        }
        let (vectorised_anyway, vectorised) = Default::default();
        Self { regions, owners, vectorised_anyway, vectorised, slp_gain: None, grown_size: 0.0 }
    }

    /// Takes note of where the default version has vectors: a clone gains nothing by doing the same.
    pub fn discount(&mut self, in_default: &FxHashSet<Position>) {
        self.vectorised_anyway.clone_from(in_default);
    }

    /// Keeps the gain of the loops that the clone has vectorised well.
    pub fn after_loop_vectoriser(&mut self, clone: &Regions) {
        self.regions.iter_mut().for_each(|region| region.vectors = Vectors::None);
        self.grown_size = clone.iter().map(|(_, body)| costs::size(clone.function, body)).sum();
        for (_, body) in clone.innermost_loops() {
            if !body.iter().any(|&value| clone.is_vector(value)) {
                continue;
            }
            let (positions, cost) = (clone.positions(body), costs::per_byte(clone.function, body));
            let has_wide = body.iter().any(|&value| is_wide(clone.function.worked_on(value)));
            let least = if has_wide { LEAST_WIDE_SPEED_UP } else { LEAST_NARROW_SPEED_UP };
            let is_better = body.iter().any(|&value| self.is_better_vector(clone, value));
            let awkward =
                body.iter().filter(|&&value| costs::is_awkward_at_baseline(clone.function, value)).count();
            let is_eased = !has_wide && awkward as f32 >= AWKWARD_SHARE * costs::size(clone.function, body);
            for source in self.sources_of(&positions) {
                let region = &mut self.regions[source];
                let is_faster =
                    region.cost_per_byte.zip(cost).is_none_or(|(scalar, own)| scalar >= least * own);
                if is_better {
                    region.vectors = region.vectors.max(if is_faster || is_eased {
                        Vectors::Good
                    } else {
                        Vectors::Shuffled
                    });
                }
                region.slp_bound = 0.0;
            }
            self.vectorised.extend(positions);
        }
    }

    /// The source's loops that a vector loop with these positions was made from: the smallest of those that share the most
    /// positions with it. It may lack many of theirs, since one vector operation can stand for several.
    fn sources_of(&self, positions: &FxHashSet<Position>) -> Vec<usize> {
        let mut shared = FxHashMap::<usize, usize>::default();
        for &owner in positions.iter().filter_map(|loc| self.owners.get(loc)).flatten() {
            *shared.entry(owner).or_default() += 1;
        }
        let fit = |owner: &usize| (shared[owner], Reverse(self.regions[*owner].positions));
        let best = shared.keys().map(fit).max().filter(|&(count, _)| 2 * count >= positions.len());
        shared.keys().copied().filter(|owner| Some(fit(owner)) == best).collect()
    }

    /// Replaces the bound on SLP by what it gained.
    pub fn after_slp_vectoriser(&mut self, clone: &Regions) {
        let gain_of = |(own, body): (Option<Loop>, &[Value])| {
            let is_slp =
                |value: Value| clone.position(value).is_some_and(|loc| !self.vectorised.contains(&loc));
            let gains =
                body.iter().copied().filter(|&value| is_slp(value) && self.is_better_vector(clone, value));
            clone.weight(own) * gains.map(|value| clone.lane_gain(value)).sum::<f32>()
        };
        self.slp_gain = Some(clone.iter().map(gain_of).sum());
    }

    /// Whether it is wide, or is vector work that the default does in scalars or in several instructions.
    fn is_better_vector(&self, clone: &Regions, value: Value) -> bool {
        let ty = clone.function.worked_on(value);
        let is_new = clone.position(value).is_some_and(|loc| !self.vectorised_anyway.contains(&loc));
        is_wide(ty)
            || ty.is_vector()
                && clone.computes(value)
                && (is_new || costs::is_awkward_at_baseline(clone.function, value))
    }

    /// Why the clone cannot pay, on what is known so far.
    pub fn shortfall(&self) -> Option<Shortfall> {
        let (outside, loops) = self.regions.split_last()?;
        let outside_share = if loops.is_empty() { 1.0 } else { OUTSIDE_LOOPS };
        let slp_gain =
            self.slp_gain.unwrap_or_else(|| self.regions.iter().map(|region| region.slp_bound).sum());
        let gain = loops.iter().map(Region::loop_gain).sum::<f32>()
            + outside_share * outside.scalar_share() * FOR_EACH_INSTRUCTION * outside.size
            + slp_gain;
        let size =
            self.regions.iter().map(|region| region.size).sum::<f32>().max(self.grown_size / FREE_GROWTH);
        let has = |vectors| loops.iter().any(|region| region.vectors == vectors);
        if gain > 0.0 && gain + (LEVERAGE * gain).min(SMALL) >= size {
            None
        } else if has(Vectors::TooShort) && !has(Vectors::Good) {
            Some(Shortfall::ShortLoops)
        } else if has(Vectors::Shuffled) && !has(Vectors::Good) {
            Some(Shortfall::Shuffles)
        } else if gain > 0.0 {
            Some(Shortfall::LittleGain)
        } else {
            Some(Shortfall::NoGain)
        }
    }
}

impl Region {
    fn loop_gain(&self) -> f32 {
        let full = FOR_A_LOOP + FOR_EACH_INSTRUCTION * self.size;
        match self.vectors {
            Vectors::Good => full,
            Vectors::Shuffled => FOR_A_LOOP,
            Vectors::None | Vectors::TooShort => self.scalar_share() * full,
        }
    }

    /// From 0 to 1. A small saving counts for less than its share, since it is lost among the other instructions.
    fn scalar_share(&self) -> f32 {
        (self.saving / self.size.max(1.0) / FULL_SAVING).min(1.0).powi(2)
    }
}

impl Regions<'_> {
    /// How much of its gain a region gets.
    fn weight(&self, region: Option<Loop>) -> f32 {
        if region.is_none() && self.has_loop() { OUTSIDE_LOOPS } else { 1.0 }
    }

    fn computes(&self, value: Value) -> bool {
        !matches!(self.function[value].op, Op::Load(_) | Op::Store(..) | Op::Phi(_))
    }

    fn lane_gain(&self, value: Value) -> f32 {
        let Type::Vector(vector) = self.function.worked_on(value) else { return 0.0 };
        f32::from(vector.lanes.min(MOST_LANES_PAID))
            * if self.computes(value) { FOR_A_COMPUTED_LANE } else { FOR_A_MOVED_LANE }
    }

    /// The most that SLP vectors could gain. That needs a block that goes through an array, as an unrolled
    /// kernel does, or vectors that are already in the source.
    fn slp_bound(&self, instructions: &[Value]) -> f32 {
        let (mut runs, mut sizes) = (FxHashMap::<_, usize>::default(), FxHashMap::<_, f32>::default());
        let mut vectors = 0.0;
        for &value in instructions {
            let (data, ty) = (&self.function[value], self.function.worked_on(value));
            *sizes.entry(data.block).or_default() += 1.0;
            vectors += self.lane_gain(value);
            if let Op::Load(place) | Op::Store(place, _) = data.op {
                let base = self.root(place.base);
                *runs.entry((data.block, base, ty, matches!(data.op, Op::Load(_)))).or_default() += 1;
            }
        }
        let fills = |ty, count: usize| {
            count >= LEAST_LANES && count as u128 * u128::from(lane_bits(ty)) >= 8 * WIDE_VECTOR_BYTES
        };
        let blocks: FxHashSet<_> = runs
            .into_iter()
            .filter(|&((_, _, ty, _), count)| fills(ty, count))
            .map(|(key, _)| key.0)
            .collect();
        FOR_A_COMPUTED_LANE * blocks.iter().map(|block| sizes[block]).sum::<f32>() + vectors
    }

    /// The array that a pointer is into.
    fn root(&self, base: Base) -> Base {
        match base {
            Base::Pointer(pointer)
                if let Op::Binary(BinaryOp::PtrAdd, array, _) = self.function[pointer].op =>
            {
                Base::Pointer(array)
            }
            _ => base,
        }
    }

    /// The most that one iteration can put into a vector: its widest number, for each store.
    fn bytes_in_one_trip(&self, body: &[Value]) -> u128 {
        let (mut widest, mut stores) = (1, 0);
        for &value in body {
            let data = &self.function[value];
            stores += u128::from(matches!(data.op, Op::Store(..)));
            if matches!(data.op, Op::Load(_) | Op::Store(..)) || data.ty.is_float() {
                widest = widest.max(lane_bits(self.function.worked_on(value)).div_ceil(8));
            }
        }
        u128::from(widest) * stores.max(1)
    }

    fn may_vectorise(&self, own: Loop, body: &[Value]) -> bool {
        let is_odd = |&value: &Value| {
            self.function[value]
                .block
                .is_some_and(|block| self.function[block].terminator == Terminator::Opaque)
        };
        !self.bodies[own].has_inner
            && !body.iter().any(|value| is_odd(value) || self.stops_vectorising(*value, own))
            && !self.stays_scalar(own, body)
    }

    fn stops_vectorising(&self, value: Value, around: Loop) -> bool {
        let data = &self.function[value];
        match &data.op {
            // A call with a float result may be to a maths routine that has a vector form.
            Op::Call { .. } => !data.ty.is_float(),
            Op::Asm { .. } | Op::Fence => true,
            Op::Load(place) | Op::Store(place, _) => place.access != Access::Plain,
            // Following a chain of pointers takes one step at a time.
            Op::Phi(inputs) if data.block == Some(self.loops[around].header) => inputs.iter().any(|&input| {
                matches!(&self.function[input].op, Op::Load(place) if place.base == Base::Pointer(value))
            }),
            _ => false,
        }
    }
}
