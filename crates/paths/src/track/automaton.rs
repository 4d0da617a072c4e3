//! Where the automaton's transitions are taken.
//!
//! Code on an edge from a branch to a join needs a block of its own, and so a jump that the plain build lacks.
//! But the code of a transition is only its slot, and the edges into a join mostly have the same one. They then
//! share one transition, after the join. An edge with another slot first shifts the state by the difference.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::moves::moves;
use super::{Action, Layout, Place, Plan, Step, Steps};
use crate::{Flow, Segment};

/// What a jump round a block on an edge costs, in shifts.
const JUMP_COST: usize = 3;

pub fn plan_automaton(flow: &Flow, steps: &Steps) -> Plan {
    let moves = moves(flow, steps);
    let starts = steps.all().take(flow.starts().count());
    let mut actions: Vec<_> = starts.map(|start| (steps.place(start), Action::Begin(start))).collect();
    let mut arrivals = SecondaryMap::<Segment, Vec<Arrival>>::new();
    let ends: BTreeMap<u32, u32> = moves.iter().map(|made| (made.next.start, made.next.end)).collect();
    // For each step that a move passes, the slot that the state has been shifted to after it.
    let mut shifted = SecondaryMap::<Step, Option<usize>>::new();
    for (first, end) in ends {
        // The edge round the body of an `if` is its last, and so gets the slot of the edge out of that body.
        for (slot, made) in moves[first as usize..end as usize].iter().rev().enumerate() {
            let (&last, passed) = made.steps.split_last().expect("a move has a step");
            let shift = passed.iter().fold(0, |shift, &step| {
                *shifted[step].get_or_insert_with(|| {
                    // A shift here gives the next branch's edges the slots that they would have by themselves.
                    if slot == shift || !steps.following(step).any(|next| is_jump(flow, steps, next)) {
                        return shift;
                    }
                    actions.push((steps.place(step), Action::Shift((slot - shift) as isize)));
                    slot
                })
            });
            let (place, is_jump) = (steps.place(last), is_jump(flow, steps, last));
            arrivals[steps.target(last)].push(Arrival { place, slot: slot - shift, is_jump });
        }
    }
    for segment in flow.segments().filter(|&segment| !is_idle(flow, steps, segment)) {
        let (edges, are_all) = arrivals_at(flow, steps, segment, &arrivals);
        match shared_slot(&edges).filter(|_| are_all) {
            Some(slot) => {
                let others = edges.iter().filter(|edge| edge.slot != slot);
                actions.extend(
                    others.map(|edge| (edge.place, Action::Shift(edge.slot as isize - slot as isize))),
                );
                actions.push((Place::Entry(segment), Action::Advance(slot)));
            }
            None => actions.extend(edges.iter().map(|edge| (edge.place, Action::Advance(edge.slot)))),
        }
    }
    Plan { actions, registers: 1, words: Vec::new(), moves, layout: Layout::Automaton }
}

/// The last step of a move that is not a start.
#[derive(Clone, Copy)]
struct Arrival {
    place: Place,
    slot: usize,
    /// Code on its edge would need a jump.
    is_jump: bool,
}

/// Whether the step leads from a branch to a join that is not the next segment.
fn is_jump(flow: &Flow, steps: &Steps, step: Step) -> bool {
    let (Place::Exit(from, _), to) = (steps.place(step), steps.target(step)) else { return false };
    flow.exits(from).len() > 1 && flow.predecessors(to).len() > 1 && to.as_u32() != from.as_u32() + 1
}

/// Whether control is sure to go through the segment and on with no step, so that a transition can wait.
fn is_idle(flow: &Flow, steps: &Steps, segment: Segment) -> bool {
    steps.is_forced(segment) && !flow.may_stop(segment)
}

/// The steps that lead to `segment` through idle segments alone, and whether every run comes by one of them.
fn arrivals_at(
    flow: &Flow,
    steps: &Steps,
    segment: Segment,
    arrivals: &SecondaryMap<Segment, Vec<Arrival>>,
) -> (Vec<Arrival>, bool) {
    let (mut edges, mut are_all, mut pending) = (Vec::new(), true, vec![segment]);
    while let Some(segment) = pending.pop() {
        edges.extend(&arrivals[segment]);
        are_all &= !flow.predecessors(segment).is_empty();
        for &before in flow.predecessors(segment).iter().filter(|&&before| steps.is_forced(before)) {
            if is_idle(flow, steps, before) { pending.push(before) } else { are_all = false }
        }
    }
    (edges, are_all)
}

/// The slot that spares the most jumps and shifts, if sharing it is no slower than a transition on each edge.
fn shared_slot(edges: &[Arrival]) -> Option<usize> {
    let mut spared = BTreeMap::<usize, usize>::new();
    for edge in edges {
        *spared.entry(edge.slot).or_default() += if edge.is_jump { JUMP_COST } else { 1 };
    }
    let shifts = edges.iter().filter(|edge| !edge.is_jump).count();
    let (slot, most) = spared.into_iter().rev().max_by_key(|&(_, spared)| spared)?;
    (edges.len() > 1 && most >= shifts).then_some(slot)
}
