//! The edges that need watching.
//!
//! Every start and every edge out of a branch is a step. Between steps control has no choice, but it may stop:
//! in a call, or at a fault. So an edge after such a piece is a step too, unless the next step is sure to come
//! and to tell the same. A run that ends anywhere has then recorded exactly the pieces that it entered.

use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, entity_impl};
use primrose_ir::Block;
use primrose_ir::graph::Sccs;

use super::Place;
use crate::{Flow, Piece};

/// The starts come first, then the exits of each watched piece, in order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Step(u32);
entity_impl!(Step, "s");

#[derive(Clone, Debug)]
pub struct Steps {
    steps: PrimaryMap<Step, (Place, Piece)>,
    /// The steps out of each piece: all its exits, or none.
    from: PrimaryMap<Piece, Range<u32>>,
    /// The only successor of each piece that has one and is not watched.
    forced: PrimaryMap<Piece, Option<Piece>>,
    /// Where the forced pieces from each piece end.
    horizon: Vec<Piece>,
}

impl Steps {
    pub fn new(flow: &Flow) -> Self {
        let watched = watched_pieces(flow);
        let mut steps: PrimaryMap<Step, _> =
            flow.starts().map(|start| (Place::Entry(start), start)).collect();
        let (mut from, mut forced) = (PrimaryMap::new(), PrimaryMap::<Piece, _>::new());
        for piece in flow.pieces() {
            let first = steps.len() as u32;
            if watched[piece.index()] {
                for (index, exit) in flow.exits(piece).iter().enumerate() {
                    steps.push((Place::Exit(piece, index), exit.to));
                }
            }
            from.push(first..steps.len() as u32);
            forced.push(flow.exits(piece).first().filter(|_| !watched[piece.index()]).map(|exit| exit.to));
        }
        let mut horizon: Vec<Piece> = flow.pieces().collect();
        let mut pending: Vec<Piece> = flow.pieces().filter(|&piece| forced[piece].is_none()).collect();
        while let Some(piece) = pending.pop() {
            for &before in flow.predecessors(piece).iter().filter(|&&before| forced[before].is_some()) {
                horizon[before.index()] = horizon[piece.index()];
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

    pub(crate) fn target(&self, step: Step) -> Piece {
        self.steps[step].1
    }

    /// The last piece before the next step.
    pub(crate) fn horizon(&self, step: Step) -> Piece {
        self.horizon[self.target(step).index()]
    }

    /// The steps that a run can come back to.
    pub(crate) fn recurring(&self, flow: &Flow) -> EntitySet<Step> {
        let sccs = Sccs::new(&flow.graph());
        let component = |piece: Piece| sccs.component_of(Block::new(piece.index()));
        let recurs = |&step: &Step| matches!(self.steps[step], (Place::Exit(from, _), to) if component(from) == component(to));
        let mut recurring = EntitySet::new();
        recurring.extend(self.all().filter(recurs));
        recurring
    }

    /// Whether the piece has one exit, which is no step.
    pub(crate) fn is_forced(&self, piece: Piece) -> bool {
        self.forced[piece].is_some()
    }

    /// The pieces from this step to the next.
    pub(crate) fn stretch(&self, step: Step) -> impl Iterator<Item = Piece> {
        std::iter::successors(Some(self.steps[step].1), |&piece| self.forced[piece])
    }

    /// The pieces that every run passes just before this step, since the last join or step.
    pub(crate) fn approach(&self, flow: &Flow, step: Step) -> Vec<Piece> {
        let Place::Exit(from, _) = self.place(step) else { return Vec::new() };
        let before = |&piece: &Piece| match flow.predecessors(piece) {
            [only] => self.forced[*only].map(|_| *only),
            _ => None,
        };
        let mut pieces: Vec<Piece> = std::iter::successors(Some(from), before).collect();
        pieces.reverse();
        pieces
    }

    /// The part of the stretch that a run which takes the step is sure to enter.
    pub(crate) fn certain(&self, flow: &Flow, step: Step) -> impl Iterator<Item = Piece> {
        let first = Some(self.steps[step].1);
        std::iter::successors(first, |&piece| self.forced[piece].filter(|_| !flow.may_stop(piece)))
    }
}

fn watched_pieces(flow: &Flow) -> Vec<bool> {
    let only_successor = |piece| match flow.exits(piece) {
        [only] => Some(only.to),
        _ => None,
    };
    // A piece is told by a branch if it runs into that branch without fail, and no other edge joins it there.
    let mut told = vec![false; flow.piece_count()];
    for branch in flow.pieces().filter(|&piece| flow.exits(piece).len() > 1) {
        let before = |&piece: &Piece| match flow.predecessors(piece) {
            [only] if only_successor(*only).is_some() => Some(*only),
            _ => None,
        };
        for piece in std::iter::successors(Some(branch), before).take_while(|&piece| !flow.may_stop(piece)) {
            told[piece.index()] = true;
        }
    }
    let is_watched = |piece| match flow.exits(piece) {
        [] => false,
        [only] => !only.is_normal() || flow.may_stop(piece) && !told[only.to.index()],
        _ => true,
    };
    let mut watched: Vec<bool> = flow.pieces().map(is_watched).collect();
    // A cycle with no branch needs a step too.
    let mut visited_from = vec![None; flow.piece_count()];
    for origin in flow.pieces() {
        let mut next = Some(origin);
        while let Some(piece) = next.filter(|piece| !watched[piece.index()]) {
            if let Some(earlier) = visited_from[piece.index()] {
                watched[piece.index()] = earlier == origin;
                break;
            }
            visited_from[piece.index()] = Some(origin);
            next = only_successor(piece);
        }
    }
    watched
}
