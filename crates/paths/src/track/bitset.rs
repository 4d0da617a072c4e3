//! One bit for each path, in buckets of 64.
//!
//! An edge clears the paths that do not use it. A segment records those that end at it, then sets those that
//! start at it. Four reductions remove most of that code. Each step also sets a mark, since an edge can be
//! taken without finishing any prime path.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Action, Layout, Place, Plan, Register, Steps};
use crate::{Flow, Segment};

#[derive(Clone, Copy, Debug)]
pub struct Reductions {
    /// Emit nothing for a bucket at a segment that none of its paths has.
    pub skip_buckets: bool,
    /// Drop a mask that cannot clear a bit, and apply once a mask that all the edges into a segment can share.
    pub drop_masks: bool,
    /// Mask only at the head of a straight chain.
    pub mask_chains_once: bool,
    /// Keep no register where its value is known.
    pub fold_constants: bool,
}

impl Reductions {
    pub const ALL: Self = Self::each(true);
    pub const NONE: Self = Self::each(false);

    const fn each(on: bool) -> Self {
        Self { skip_buckets: on, drop_masks: on, mask_chains_once: on, fold_constants: on }
    }
}

/// The meaning of a function's words: first the marks, 64 to a word, then one word for each `Record`.
/// Paths are numbered through the ordinary family, and on through the evaluations that MC/DC needs, or in data of
/// version 1 through the exceptional family.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BitLayout {
    /// The paths that each mark proves. Mark `n` is also step `n`, if there is such a step.
    pub marks: Vec<Vec<u32>>,
    /// The bucket whose bits each further word has.
    pub buckets: Vec<u32>,
}

impl BitLayout {
    pub fn mark_words(&self) -> usize {
        self.marks.len().div_ceil(64)
    }

    pub fn word_count(&self) -> usize {
        self.mark_words() + self.buckets.len()
    }
}

/// `walks` has the segments of each path, in the order of their numbers.
pub fn plan_bitsets(flow: &Flow, steps: &Steps, walks: &[Vec<Segment>], reductions: Reductions) -> Plan {
    let mut planner = Planner {
        flow,
        reductions,
        actions: steps.all().map(|step| (steps.place(step), Action::Mark(step.as_u32()))).collect(),
        layout: BitLayout { marks: vec![Vec::new(); steps.all().len()], buckets: Vec::new() },
        wanted: Vec::new(),
        mark_of: FxHashMap::default(),
    };
    for step in steps.all() {
        let own = steps.certain(flow, step).take_while(|&segment| flow.predecessors(segment).len() <= 1);
        planner.mark_of.extend(own.map(|segment| (segment, step.as_u32())));
    }
    for (walks, register) in walks.chunks(64).zip(0..) {
        let bucket = Bucket::new(flow, walks, reductions.mask_chains_once);
        flow.segments().for_each(|segment| planner.plan_segment(&bucket, register, segment));
    }
    let Planner { mut actions, layout, wanted, .. } = planner;
    for (_, action) in &mut actions {
        if let Action::Record(_, word) = action {
            *word += layout.mark_words() as u32;
        }
    }
    let words = std::iter::repeat_n(u64::MAX, layout.mark_words()).chain(wanted).collect();
    let registers = walks.len().div_ceil(64) as u32;
    Plan { actions, registers, words, moves: Vec::new(), layout: Layout::Bitsets(layout) }
}

/// What is known of a register's bits at some place.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Known {
    sure: u64,
    possible: u64,
}

impl Known {
    const ZERO: Self = Self { sure: 0, possible: 0 };

    fn and(self, mask: u64) -> Self {
        Self { sure: self.sure & mask, possible: self.possible & mask }
    }

    fn or(self, bits: u64) -> Self {
        Self { sure: self.sure | bits, possible: self.possible | bits }
    }

    fn join(self, other: Self) -> Self {
        Self { sure: self.sure & other.sure, possible: self.possible | other.possible }
    }

    fn constant(self) -> Option<u64> {
        (self.sure == self.possible).then_some(self.sure)
    }
}

/// Up to 64 paths, as bits at each segment and edge.
#[derive(Default)]
struct Bucket {
    passing: SecondaryMap<Segment, u64>,
    starting: SecondaryMap<Segment, u64>,
    ending: SecondaryMap<Segment, u64>,
    masks: FxHashMap<(Segment, Segment), u64>,
    /// The register on entry to each segment, after the edge's mask.
    entering: PrimaryMap<Segment, Known>,
}

impl Bucket {
    fn new(flow: &Flow, walks: &[Vec<Segment>], mask_chains_once: bool) -> Self {
        let mut bucket = Self::default();
        for (index, walk) in walks.iter().enumerate() {
            let bit = 1 << index;
            bucket.starting[walk[0]] |= bit;
            bucket.ending[walk[walk.len() - 1]] |= bit;
            walk.iter().for_each(|&segment| bucket.passing[segment] |= bit);
            walk.windows(2).for_each(|pair| *bucket.masks.entry((pair[0], pair[1])).or_default() |= bit);
        }
        if mask_chains_once {
            // Only a finished path fails to go on along a chain, and its bit can do no harm.
            for (&(from, _), mask) in &mut bucket.masks {
                if let [only] = flow.exits(from)
                    && flow.predecessors(only.to).len() == 1
                    && bucket.starting[only.to] == 0
                {
                    *mask = u64::MAX;
                }
            }
        }
        bucket.propagate(flow);
        bucket
    }

    fn mask(&self, from: Segment, to: Segment) -> u64 {
        self.masks.get(&(from, to)).copied().unwrap_or(0)
    }

    fn leaving(&self, segment: Segment) -> Known {
        self.entering[segment].or(self.starting[segment])
    }

    fn propagate(&mut self, flow: &Flow) {
        let mut entering = SecondaryMap::<Segment, Option<Known>>::new();
        let mut pending: Vec<_> = flow.starts().map(|start| (start, Known::ZERO)).collect();
        while let Some((segment, arriving)) = pending.pop() {
            let known = entering[segment].map_or(arriving, |known| known.join(arriving));
            if entering[segment].replace(known) != Some(known) {
                let leaving = known.or(self.starting[segment]);
                pending.extend(
                    flow.exits(segment)
                        .iter()
                        .map(|exit| (exit.to, leaving.and(self.mask(segment, exit.to)))),
                );
            }
        }
        self.entering = flow.segments().map(|segment| entering[segment].unwrap_or(Known::ZERO)).collect();
    }
}

struct Planner<'a> {
    flow: &'a Flow,
    reductions: Reductions,
    actions: Vec<(Place, Action)>,
    layout: BitLayout,
    /// The bits that each `Record` wants.
    wanted: Vec<u64>,
    /// A mark that is set exactly when the segment is entered.
    mark_of: FxHashMap<Segment, u32>,
}

impl Planner<'_> {
    /// The register's value at `segment`, if the code does without the register there.
    fn folded(&self, bucket: &Bucket, segment: Segment, known: Known) -> Option<u64> {
        if self.reductions.skip_buckets && bucket.passing[segment] == 0 {
            return Some(0);
        }
        known.constant().filter(|_| self.reductions.fold_constants)
    }

    fn plan_segment(&mut self, bucket: &Bucket, register: Register, segment: Segment) {
        let entering = bucket.entering[segment];
        if self.flow.predecessors(segment).is_empty() {
            // A path that ends at a start has no edge, so no register carries it.
            self.mark_paths(segment, register, bucket.ending[segment]);
        }
        if let Some(value) = self.folded(bucket, segment, entering) {
            return self.mark_paths(segment, register, value & bucket.ending[segment]);
        }
        self.plan_edges_in(bucket, register, segment);
        if bucket.ending[segment] != 0 {
            self.actions.push((Place::Entry(segment), Action::Record(register, self.wanted.len() as u32)));
            self.wanted.push(bucket.ending[segment]);
            self.layout.buckets.push(register);
        }
        if bucket.starting[segment] != 0 && self.folded(bucket, segment, bucket.leaving(segment)).is_none() {
            self.actions.push((Place::Entry(segment), Action::Or(register, bucket.starting[segment])));
        }
    }

    /// Brings the register to its right value on each edge into `segment`.
    fn plan_edges_in(&mut self, bucket: &Bucket, register: Register, segment: Segment) {
        let flow = self.flow;
        if flow.predecessors(segment).is_empty() {
            self.actions.push((Place::Entry(segment), Action::Assign(register, 0)));
        }
        let mut masks = Vec::new();
        // The bits that must get in by some edge, and those that must not by some edge.
        let (mut kept, mut cleared) = (0, 0);
        for &before in flow.predecessors(segment) {
            let place = Place::Exit(before, flow.exit_to(before, segment).expect("it is a predecessor"));
            let (leaving, mask) = (bucket.leaving(before), bucket.mask(before, segment));
            kept |= leaving.possible & mask;
            let folded = self.folded(bucket, before, leaving).map(|value| value & mask);
            let needless = mask == u64::MAX && self.reductions.mask_chains_once
                || leaving.possible & !mask == 0 && self.reductions.drop_masks;
            let result = leaving.and(mask).constant().filter(|_| self.reductions.fold_constants && !needless);
            if let Some(value) = folded.or(result) {
                self.actions.push((place, Action::Assign(register, value)));
            } else if !needless {
                cleared |= leaving.possible & !mask;
                masks.push((place, Action::And(register, mask)));
            }
        }
        if self.reductions.drop_masks && masks.len() > 1 && kept & cleared == 0 {
            masks = vec![(Place::Entry(segment), Action::And(register, kept))];
        }
        self.actions.extend(masks);
    }

    /// Has a mark prove these paths, which are finished whenever `segment` is entered.
    fn mark_paths(&mut self, segment: Segment, bucket: u32, bits: u64) {
        if bits == 0 {
            return;
        }
        let mark = *self.mark_of.entry(segment).or_insert_with(|| {
            let mark = self.layout.marks.len() as u32;
            self.layout.marks.push(Vec::new());
            self.actions.push((Place::Entry(segment), Action::Mark(mark)));
            mark
        });
        self.layout.marks[mark as usize].extend(ones(bits).map(|bit| 64 * bucket + bit));
    }
}

pub(super) fn ones(bits: u64) -> impl Iterator<Item = u32> {
    (0..64).filter(move |bit| bits >> bit & 1 != 0)
}
