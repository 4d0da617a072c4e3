//! Where the automaton's transitions are taken.
//!
//! Code on an edge from a branch to a join needs a block of its own, and so a jump that the plain build lacks.
//! But the code of a transition is only its slot, and the ways into a join mostly have the same one. They then
//! share one transition, after the join. A way with another slot first shifts the state by the difference.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::{Action, Layout, Place, Plan, Steps};
use crate::{Flow, Piece};

/// What a jump round a block on an edge costs, in shifts.
const JUMP_COST: usize = 3;

pub fn plan_automaton(flow: &Flow, steps: &Steps) -> Plan {
    let mut actions = Vec::new();
    let mut arrivals = SecondaryMap::<Piece, Vec<Arrival>>::new();
    for step in steps.all() {
        match steps.place(step) {
            place @ Place::Entry(_) => actions.push((place, Action::Begin(step))),
            Place::Exit(from, index) => {
                let arrival = Arrival::new(flow, from, index);
                arrivals[flow.exits(from)[index].to].push(arrival);
            }
        }
    }
    for piece in flow.pieces().filter(|&piece| !is_idle(flow, steps, piece)) {
        let (ways, are_all) = ways_to(flow, steps, piece, &arrivals);
        match shared_slot(&ways).filter(|_| are_all) {
            Some(slot) => {
                let others = ways.iter().filter(|way| way.slot != slot);
                actions
                    .extend(others.map(|way| (way.place, Action::Shift(way.slot as isize - slot as isize))));
                actions.push((Place::Entry(piece), Action::Advance(slot)));
            }
            None => actions.extend(ways.iter().map(|way| (way.place, Action::Advance(way.slot)))),
        }
    }
    Plan { actions, registers: 1, words: Vec::new(), layout: Layout::Automaton }
}

/// A step that is not a start.
#[derive(Clone, Copy)]
struct Arrival {
    place: Place,
    slot: usize,
    /// Code on its edge would need a jump.
    is_jump: bool,
}

impl Arrival {
    fn new(flow: &Flow, from: Piece, index: usize) -> Self {
        let exits = flow.exits(from);
        let to = exits[index].to;
        let is_critical = exits.len() > 1 && flow.predecessors(to).len() > 1;
        Self {
            place: Place::Exit(from, index),
            // The way round the body of an `if` is its last, and so has the slot of the way out of that body.
            slot: exits.len() - 1 - index,
            is_jump: is_critical && to.as_u32() != from.as_u32() + 1,
        }
    }
}

/// Whether control is sure to go through the piece and on with no step, so that a transition can wait.
fn is_idle(flow: &Flow, steps: &Steps, piece: Piece) -> bool {
    steps.is_forced(piece) && !flow.may_stop(piece)
}

/// The steps that lead to `piece` through idle pieces alone, and whether every run comes by one of them.
fn ways_to(
    flow: &Flow,
    steps: &Steps,
    piece: Piece,
    arrivals: &SecondaryMap<Piece, Vec<Arrival>>,
) -> (Vec<Arrival>, bool) {
    let (mut ways, mut are_all, mut pending) = (Vec::new(), true, vec![piece]);
    while let Some(piece) = pending.pop() {
        ways.extend(&arrivals[piece]);
        are_all &= !flow.predecessors(piece).is_empty();
        for &before in flow.predecessors(piece).iter().filter(|&&before| steps.is_forced(before)) {
            if is_idle(flow, steps, before) { pending.push(before) } else { are_all = false }
        }
    }
    (ways, are_all)
}

/// The slot that spares the most jumps and shifts, if sharing it is no slower than a transition on each way.
fn shared_slot(ways: &[Arrival]) -> Option<usize> {
    let mut spared = BTreeMap::<usize, usize>::new();
    for way in ways {
        *spared.entry(way.slot).or_default() += if way.is_jump { JUMP_COST } else { 1 };
    }
    let shifts = ways.iter().filter(|way| !way.is_jump).count();
    let (slot, most) = spared.into_iter().rev().max_by_key(|&(_, spared)| spared)?;
    (ways.len() > 1 && most >= shifts).then_some(slot)
}
