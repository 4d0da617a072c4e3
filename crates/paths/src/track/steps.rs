//! The edges that need watching.
//!
//! Every start and every edge out of a branch is a step. Between steps control has no choice, but it may stop:
//! in a call, or at a fault. So an edge after such a segment is a step too, unless the next step is sure to come
//! and to tell the same. A run that ends anywhere has then recorded exactly the segments that it entered.

use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, entity_impl};
use primrose_ir::graph::Sccs;

use super::Place;
use crate::{Flow, Segment};

/// The starts come first, then the exits of each watched segment, in order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Step(u32);
entity_impl!(Step, "s");

#[derive(Clone, Debug)]
pub struct Steps {
    steps: PrimaryMap<Step, (Place, Segment)>,
    /// The steps out of each segment: all its exits, or none.
    from: PrimaryMap<Segment, Range<u32>>,
    /// The only successor of each segment that has one and is not watched.
    forced: PrimaryMap<Segment, Option<Segment>>,
    /// Where the forced segments from each segment end.
    horizon: Vec<Segment>,
}

impl Steps {
    pub fn new(flow: &Flow) -> Self {
        let watched = watched_segments(flow);
        let mut steps: PrimaryMap<Step, _> =
            flow.starts().map(|start| (Place::Entry(start), start)).collect();
        let (mut from, mut forced) = (PrimaryMap::new(), PrimaryMap::<Segment, _>::new());
        for segment in flow.segments() {
            let first = steps.len() as u32;
            if watched[segment.index()] {
                for (index, exit) in flow.exits(segment).iter().enumerate() {
                    steps.push((Place::Exit(segment, index), exit.to));
                }
            }
            from.push(first..steps.len() as u32);
            forced
                .push(flow.exits(segment).first().filter(|_| !watched[segment.index()]).map(|exit| exit.to));
        }
        let mut horizon: Vec<Segment> = flow.segments().collect();
        let mut pending: Vec<Segment> =
            flow.segments().filter(|&segment| forced[segment].is_none()).collect();
        while let Some(segment) = pending.pop() {
            for &before in flow.predecessors(segment).iter().filter(|&&before| forced[before].is_some()) {
                horizon[before.index()] = horizon[segment.index()];
                pending.push(before);
            }
        }
        Self { steps, from, forced, horizon }
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = Step> + use<> {
        self.steps.keys()
    }

    pub fn place(&self, step: Step) -> Place {
        self.steps[step].0
    }

    /// The numbers of the steps that can come next. There are none where the function ends.
    pub fn after(&self, step: Step) -> Range<u32> {
        self.from[self.horizon(step)].clone()
    }

    pub(crate) fn following(&self, step: Step) -> impl DoubleEndedIterator<Item = Step> + use<> {
        self.after(step).map(Step)
    }

    pub(crate) fn target(&self, step: Step) -> Segment {
        self.steps[step].1
    }

    /// The last segment before the next step.
    pub(crate) fn horizon(&self, step: Step) -> Segment {
        self.horizon[self.target(step).index()]
    }

    /// The steps that a run can come back to.
    pub(crate) fn recurring(&self, flow: &Flow) -> EntitySet<Step> {
        let sccs = Sccs::new(&flow.graph());
        let component = |segment: Segment| sccs.component_of(segment);
        let recurs = |&step: &Step| matches!(self.steps[step], (Place::Exit(from, _), to) if component(from) == component(to));
        let mut recurring = EntitySet::new();
        recurring.extend(self.all().filter(recurs));
        recurring
    }

    /// Whether the segment has one exit, which is no step.
    pub(crate) fn is_forced(&self, segment: Segment) -> bool {
        self.forced[segment].is_some()
    }

    /// The segments from this step to the next.
    pub(crate) fn stretch(&self, step: Step) -> impl Iterator<Item = Segment> {
        std::iter::successors(Some(self.steps[step].1), |&segment| self.forced[segment])
    }

    /// The segments that every run passes just before this step, since the last join or step.
    pub(crate) fn approach(&self, flow: &Flow, step: Step) -> Vec<Segment> {
        let Place::Exit(from, _) = self.place(step) else { return Vec::new() };
        let before = |&segment: &Segment| match flow.predecessors(segment) {
            [only] => self.forced[*only].map(|_| *only),
            _ => None,
        };
        let mut segments: Vec<Segment> = std::iter::successors(Some(from), before).collect();
        segments.reverse();
        segments
    }

    /// The steps that show that a run gets to a place: the last before it, or if the run may stop between, the next.
    pub fn showing(&self, flow: &Flow, place: Place) -> Vec<(Segment, usize)> {
        let (mut found, mut pending) = (Vec::new(), vec![place]);
        while let Some(place) = pending.pop() {
            match place {
                Place::Entry(to) => {
                    let edge_in = |&from: &Segment| Some(Place::Exit(from, flow.exit_to(from, to)?));
                    pending.extend(flow.predecessors(to).iter().filter_map(edge_in));
                }
                Place::Exit(from, exit) if !self.is_forced(from) => found.push((from, exit)),
                Place::Exit(from, _) if !flow.may_stop(from) => pending.push(Place::Entry(from)),
                Place::Exit(from, _) => {
                    let branch = self.horizon[from.index()];
                    found.extend((0..flow.exits(branch).len()).map(|exit| (branch, exit)));
                }
            }
        }
        found
    }

    /// The part of the stretch that a run which takes the step is sure to enter.
    pub(crate) fn certain(&self, flow: &Flow, step: Step) -> impl Iterator<Item = Segment> {
        let first = Some(self.steps[step].1);
        std::iter::successors(first, |&segment| self.forced[segment].filter(|_| !flow.may_stop(segment)))
    }
}

fn watched_segments(flow: &Flow) -> Vec<bool> {
    let only_successor = |segment| match flow.exits(segment) {
        [only] => Some(only.to),
        _ => None,
    };
    // A segment is told by a branch if it runs into that branch without fail, and no other edge joins it there.
    let mut told = vec![false; flow.segment_count()];
    for branch in flow.segments().filter(|&segment| flow.exits(segment).len() > 1) {
        let before = |&segment: &Segment| match flow.predecessors(segment) {
            [only] if only_successor(*only).is_some() => Some(*only),
            _ => None,
        };
        for segment in
            std::iter::successors(Some(branch), before).take_while(|&segment| !flow.may_stop(segment))
        {
            told[segment.index()] = true;
        }
    }
    let is_watched = |segment| match flow.exits(segment) {
        [] => false,
        [only] => !only.is_normal() || flow.may_stop(segment) && !told[only.to.index()],
        _ => true,
    };
    let mut watched: Vec<bool> = flow.segments().map(is_watched).collect();
    // A cycle with no branch needs a step too.
    let mut visited_from = vec![None; flow.segment_count()];
    for origin in flow.segments() {
        let mut next = Some(origin);
        while let Some(segment) = next.filter(|segment| !watched[segment.index()]) {
            if let Some(earlier) = visited_from[segment.index()] {
                watched[segment.index()] = earlier == origin;
                break;
            }
            visited_from[segment.index()] = Some(origin);
            next = only_successor(segment);
        }
    }
    watched
}
