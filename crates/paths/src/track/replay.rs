//! From recorded facts back to paths, segments and branches.
//!
//! The automaton records windows: runs of consecutive steps. Every simple path or cycle that a run takes lies
//! within one. At each block of a window only two paths can be prime and end there: the cycle that it closes,
//! and the longest simple suffix. They are covered once the window reaches the block's last statement.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::bitset::ones;
use super::{BitLayout, Place, Step, Steps};
use crate::mcdc::{Diagram, Evaluations, ambiguous_walks};
use crate::{Blocks, Budget, Family, Model, PerFamily, Segment, Vertex};

/// What runs of one function did. Merging is a union, so its order does not matter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// In the order of their numbers.
    pub paths: PerFamily<BTreeSet<Box<[Vertex]>>>,
    pub entered: BTreeSet<Segment>,
    /// The exits taken from segments that have more than one, by index.
    pub branches: BTreeSet<(Segment, usize)>,
    /// Those of them that a run took with an independent effect on the outcome of their decision.
    pub effects: BTreeSet<(Segment, usize)>,
}

impl Coverage {
    pub fn merge(&mut self, mut other: Self) {
        Family::ALL.into_iter().for_each(|family| self.paths[family].append(&mut other.paths[family]));
        self.entered.append(&mut other.entered);
        self.branches.append(&mut other.branches);
        self.effects.append(&mut other.effects);
    }
}

#[derive(Debug, thiserror::Error)]
#[error("its facts do not fit the function's graph")]
pub struct Mismatch;

/// The blocks of the current window, for one family.
#[derive(Default)]
struct Trail {
    vertices: Vec<Vertex>,
    /// Where each of `vertices` was before.
    earlier: Vec<Option<usize>>,
    latest: SecondaryMap<Vertex, Option<usize>>,
    state: TrailState,
}

/// All of a trail that is not undone by taking blocks off its end.
#[derive(Clone, Copy, Default)]
struct TrailState {
    length: usize,
    /// Where the longest simple suffix begins.
    begin: usize,
    /// Where the simple cycle that the last block closes begins.
    cycle: Option<usize>,
}

impl Trail {
    /// Takes in the next segment of the window, and adds the paths that it finishes to `found`.
    fn enter(&mut self, blocks: &Blocks, segment: Segment, found: &mut BTreeSet<Box<[Vertex]>>) {
        let Some(vertex) = blocks.vertex_of(segment) else { return self.interrupt() };
        let state = &mut self.state;
        // A cycle passes part of its first block twice, so its window may begin inside that block.
        if blocks.led_by(segment).is_some() || state.length == 0 && blocks.needed(vertex).len() > 1 {
            let earlier = self.latest[vertex].replace(state.length);
            self.earlier.push(earlier);
            self.vertices.push(vertex);
            state.length += 1;
            state.cycle = earlier.filter(|&earlier| earlier >= state.begin);
            state.begin = state.cycle.map_or(state.begin, |earlier| earlier + 1);
        }
        if blocks.needed(vertex).last() != Some(&segment) {
            return;
        }
        let on_path = |other| self.latest[other].is_some_and(|position| position >= state.begin);
        // A simple path that is no cycle is prime when nothing can be put at either end.
        let first = self.vertices[state.begin];
        let is_maximal = blocks.graph.successors(vertex).iter().all(|&next| next != first && on_path(next))
            && blocks.graph.predecessors(first).iter().all(|&before| on_path(before));
        for first in state.cycle.into_iter().chain(is_maximal.then_some(state.begin)) {
            let path = &self.vertices[first..];
            if blocks.admits(path) && !found.contains(path) {
                found.insert(path.into());
            }
        }
    }

    /// The run has taken an edge that no path takes.
    fn interrupt(&mut self) {
        self.state.begin = self.state.length;
    }

    fn rewind(&mut self, state: TrailState) {
        let undone = self.vertices.drain(state.length..).zip(self.earlier.drain(state.length..));
        undone.rev().for_each(|(vertex, earlier)| self.latest[vertex] = earlier);
        self.state = state;
    }
}

/// Gathers one function's coverage from facts of either method.
pub struct Replay<'a> {
    model: &'a Model,
    steps: Steps,
    taken: Vec<bool>,
    trails: PerFamily<Trail>,
    /// The current window, with each trail's state before each step.
    window: Vec<(Step, PerFamily<TrailState>)>,
    evaluations: Evaluations<'a>,
    coverage: Coverage,
}

impl<'a> Replay<'a> {
    pub fn new(model: &'a Model) -> Self {
        let steps = Steps::new(&model.flow);
        Self {
            model,
            taken: vec![false; steps.all().len()],
            steps,
            trails: PerFamily::default(),
            window: Vec::new(),
            evaluations: Evaluations::new(&[]),
            coverage: Coverage::default(),
        }
    }

    /// Also finds the independent effects in these decisions, which may be those of another copy of the function.
    pub fn judging(self, decisions: &'a [Diagram]) -> Self {
        Self { evaluations: Evaluations::new(decisions), ..self }
    }

    /// Takes in the window made of the first `depth` steps of the last one, and then `step`.
    /// A trie of windows is thus read in one depth-first walk.
    pub fn window(&mut self, depth: usize, step: u32) -> Result<(), Mismatch> {
        if let Some((_, before)) = self.window.drain(depth.min(self.window.len())..).next() {
            Family::ALL.into_iter().for_each(|family| self.trails[family].rewind(before[family]));
        }
        let previous = self.window.last().map(|&(previous, _)| previous);
        let can_follow = previous.map_or(0..self.taken.len() as u32, |previous| self.steps.after(previous));
        if self.window.len() != depth || !can_follow.contains(&step) {
            return Err(Mismatch);
        }
        let (step, flow) = (Step::from_u32(step), &self.model.flow);
        self.taken[step.index()] = true;
        let before = PerFamily::from_fn(|family| self.trails[family].state);
        self.window.push((step, before));
        self.evaluations.add(self.window.iter().rev().map_while(|&(step, _)| match self.steps.place(step) {
            Place::Exit(from, index) => Some((from, index)),
            Place::Entry(_) => None,
        }));
        // This step shows that the run got to the end of the stretch before it.
        let rest: Vec<Segment> = match previous {
            Some(previous) => {
                self.steps.stretch(previous).skip(self.steps.certain(flow, previous).count()).collect()
            }
            None => self.steps.approach(flow, step),
        };
        let exit = match self.steps.place(step) {
            Place::Exit(from, index) => Some(&flow.exits(from)[index]),
            Place::Entry(_) => None,
        };
        for family in Family::ALL {
            let (blocks, trail) = (&self.model.blocks[family], &mut self.trails[family]);
            let found = &mut self.coverage.paths[family];
            rest.iter().for_each(|&segment| trail.enter(blocks, segment, found));
            if exit.is_some_and(|exit| !family.allows(exit)) {
                trail.interrupt();
            }
            self.steps.certain(flow, step).for_each(|segment| trail.enter(blocks, segment, found));
        }
        Ok(())
    }

    /// Takes in the words of a function that was tracked with bitsets.
    pub fn words(&mut self, layout: &BitLayout, words: &[u64]) -> Result<(), Mismatch> {
        if words.len() != layout.word_count() {
            return Err(Mismatch);
        }
        let (marks, records) = words.split_at(layout.mark_words());
        let mut numbers = BTreeSet::<u64>::new();
        for mark in
            marks.iter().zip(0..).flat_map(|(&word, index)| ones(word).map(move |bit| 64 * index + bit))
        {
            numbers
                .extend(layout.marks.get(mark as usize).ok_or(Mismatch)?.iter().map(|&path| u64::from(path)));
            if let Some(taken) = self.taken.get_mut(mark as usize) {
                *taken = true;
            }
        }
        for (&word, &bucket) in records.iter().zip(&layout.buckets) {
            numbers.extend(ones(word).map(|bit| 64 * u64::from(bucket) + u64::from(bit)));
        }
        if numbers.is_empty() {
            return Ok(());
        }
        let paths = PerFamily::from_fn(|family| self.model.blocks[family].paths(Budget::DEFAULT));
        let ordinary = u64::try_from(paths[Family::Ordinary].total()).map_err(|_| Mismatch)?;
        let (flow, walks) = (&self.model.flow, ambiguous_walks(self.model).unwrap_or_default());
        let evaluations = if walks.is_empty() { BTreeSet::new() } else { numbers.split_off(&ordinary) };
        for number in evaluations {
            let pairs = walks.get((number - ordinary) as usize).ok_or(Mismatch)?.windows(2).rev();
            self.evaluations.add(pairs.filter_map(|pair| Some((pair[0], flow.exit_to(pair[0], pair[1])?))));
        }
        for number in numbers {
            let (family, rank) = match number.checked_sub(ordinary) {
                None => (Family::Ordinary, number),
                Some(rank) => (Family::Exceptional, rank),
            };
            self.coverage.paths[family].insert(paths[family].nth(&rank.into()).ok_or(Mismatch)?.into());
        }
        Ok(())
    }

    pub fn finish(self) -> Coverage {
        let Self { model: Model { flow, .. }, steps, taken, evaluations, mut coverage, .. } = self;
        let (mut pending, mut exits) = (Vec::new(), BTreeSet::new());
        for step in steps.all().filter(|step| taken[step.index()]) {
            pending.extend(steps.certain(flow, step));
            if let Place::Exit(from, index) = steps.place(step) {
                pending.push(from);
                exits.insert((from, index));
                coverage.branches.extend((flow.exits(from).len() > 1).then_some((from, index)));
            }
        }
        while let Some(segment) = pending.pop() {
            if let (true, [only]) = (coverage.entered.insert(segment), flow.predecessors(segment)) {
                pending.push(*only);
            }
        }
        Coverage { effects: evaluations.effects(&exits), ..coverage }
    }
}
