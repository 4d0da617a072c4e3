//! The automaton's transitions, each of which makes one step or a few.
//!
//! A step needs no code if control is sure to go on to another branch and no other edge joins it, as between the
//! tests of `a && b` on local variables. The step out of that branch tells both, so the two are one move.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Step, Steps};
use crate::{Flow, Segment};

/// The most moves that passing steps may give a branch. Every state has room for all, and most take one.
const WIDEST: usize = 4;

/// The starts come first, with their steps' numbers.
#[derive(Clone, Debug)]
pub struct Move {
    pub steps: Vec<Step>,
    /// The numbers of the moves that can come next. There are none where the function ends.
    pub next: Range<u32>,
    /// Whether a run can come back to it.
    pub recurs: bool,
}

/// They are part of the format of a dump.
pub fn moves(flow: &Flow, steps: &Steps) -> Vec<Move> {
    let passed = passed_steps(flow, steps);
    let mut runs: Vec<Vec<Step>> = steps.all().take(flow.starts().count()).map(|start| vec![start]).collect();
    let mut from = SecondaryMap::<Segment, Range<u32>>::new();
    for step in steps.all().filter(|&step| !passed.contains(step)) {
        let horizon = steps.horizon(step);
        if from[horizon].is_empty() && !steps.after(step).is_empty() {
            let first = runs.len() as u32;
            let mut pending: Vec<_> = steps.following(step).rev().map(|next| vec![next]).collect();
            while let Some(run) = pending.pop() {
                match run[run.len() - 1] {
                    last if passed.contains(last) => {
                        pending.extend(steps.following(last).rev().map(|next| [&run[..], &[next]].concat()));
                    }
                    _ => runs.push(run),
                }
            }
            from[horizon] = first..runs.len() as u32;
        }
    }
    let recurring = steps.recurring(flow);
    let complete = |run: Vec<Step>| Move {
        next: from[steps.horizon(run[run.len() - 1])].clone(),
        recurs: run.iter().all(|&step| recurring.contains(step)),
        steps: run,
    };
    runs.into_iter().map(complete).collect()
}

fn passed_steps(flow: &Flow, steps: &Steps) -> EntitySet<Step> {
    let is_sure = |segment| !flow.may_stop(segment) && flow.predecessors(segment).len() == 1;
    let can_pass = |step| steps.after(step).len() > 1 && steps.stretch(step).all(is_sure);
    let (mut passed, mut seen) = (EntitySet::new(), EntitySet::new());
    let mut kept: Vec<Step> = steps.all().filter(|&step| !can_pass(step)).collect();
    while let Some(step) = kept.pop() {
        if !seen.insert(steps.horizon(step)) {
            continue;
        }
        let mut width = steps.after(step).len();
        let mut pending: Vec<Step> = steps.following(step).collect();
        while let Some(next) = pending.pop() {
            if !can_pass(next) {
                continue;
            }
            let more = steps.after(next).len() - 1;
            if width + more <= WIDEST {
                width += more;
                passed.insert(next);
                pending.extend(steps.following(next));
            } else {
                kept.push(next);
            }
        }
    }
    passed
}
