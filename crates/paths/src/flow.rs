//! A function's control flow, as it is instrumented.
//!
//! Its pieces are finer than the blocks that paths are made of: a block is cut where control may have stopped, in
//! a call or at a fault, so that what comes later can be told from what came before.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};

use crate::Graph;

/// Straight-line code. Piece 0 is the function's entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Piece(u32);
entity_impl!(Piece, "p");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exit {
    pub to: Piece,
    pub kind: ExitKind,
}

/// The order of the variants is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ExitKind {
    Normal,
    /// An exception's way in coverage data of version 1. It ends its block, and no ordinary path takes it.
    Unwind,
    /// An exception's way to a handler. All those from one block to one handler are one edge of the graph.
    Throw,
    /// A way that the compiler added and the source lacks, as round a static's initialiser. No path takes it.
    Bypass,
}

impl Exit {
    pub fn is_normal(&self) -> bool {
        self.kind == ExitKind::Normal
    }

    pub fn is_exceptional(&self) -> bool {
        matches!(self.kind, ExitKind::Unwind | ExitKind::Throw)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PieceData {
    pub exits: Vec<Exit>,
    /// Control may come in and take none of the exits: the piece calls something, or can fault.
    pub may_stop: bool,
    /// Entering it shows that a run has reached a further statement of its block.
    pub has_statement: bool,
}

/// A piece with no predecessor is a start: the entry, a label that another function jumps to, or the way back from
/// code that is not tracked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Flow {
    pieces: PrimaryMap<Piece, PieceData>,
    predecessors: PrimaryMap<Piece, Vec<Piece>>,
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum FlowError {
    #[error("there is no entry, or an edge leads to it")]
    Entry,
    #[error("{0} has an edge to nowhere, or two to one piece")]
    Edge(Piece),
    #[error("nothing leads to {0}")]
    Unreachable(Piece),
}

impl TryFrom<Vec<PieceData>> for Flow {
    type Error = FlowError;

    fn try_from(pieces: Vec<PieceData>) -> Result<Self, FlowError> {
        let mut predecessors: PrimaryMap<Piece, Vec<Piece>> = pieces.iter().map(|_| Vec::new()).collect();
        let pieces: PrimaryMap<Piece, PieceData> = pieces.into_iter().collect();
        for (piece, data) in &pieces {
            for exit in &data.exits {
                let list = predecessors.get_mut(exit.to).filter(|list| list.last() != Some(&piece));
                list.ok_or(FlowError::Edge(piece))?.push(piece);
            }
        }
        if predecessors.get(Self::ENTRY).is_none_or(|list| !list.is_empty()) {
            return Err(FlowError::Entry);
        }
        let flow = Self { pieces, predecessors };
        match flow.reachable(|_| true).iter().position(|reached| !reached) {
            Some(index) => Err(FlowError::Unreachable(Piece::new(index))),
            None => Ok(flow),
        }
    }
}

/// For each piece: its exits, each by its distance and its kind, and its flags.
/// Distances are small and repeat, so they compress well.
#[derive(Serialize, Deserialize)]
struct Stored(Vec<(Vec<(i32, ExitKind)>, u8)>);

const MAY_STOP: u8 = 1;
const HAS_STATEMENT: u8 = 2;

impl From<Flow> for Stored {
    fn from(flow: Flow) -> Self {
        let piece = |(from, data): (Piece, &PieceData)| {
            let exit = |exit: &Exit| (exit.to.0.wrapping_sub(from.0) as i32, exit.kind);
            let flags = MAY_STOP * u8::from(data.may_stop) + HAS_STATEMENT * u8::from(data.has_statement);
            (data.exits.iter().map(exit).collect(), flags)
        };
        Self(flow.pieces.iter().map(piece).collect())
    }
}

impl TryFrom<Stored> for Flow {
    type Error = FlowError;

    fn try_from(stored: Stored) -> Result<Self, FlowError> {
        let pieces = stored.0.into_iter().zip(0_u32..).map(|((exits, flags), from)| {
            let exit = |(distance, kind)| Exit { to: Piece(from.wrapping_add_signed(distance)), kind };
            PieceData {
                exits: exits.into_iter().map(exit).collect(),
                may_stop: flags & MAY_STOP != 0,
                has_statement: flags & HAS_STATEMENT != 0,
            }
        });
        pieces.collect::<Vec<_>>().try_into()
    }
}

impl Flow {
    pub const ENTRY: Piece = Piece(0);

    pub fn piece_count(&self) -> usize {
        self.pieces.len()
    }

    pub fn pieces(&self) -> impl DoubleEndedIterator<Item = Piece> + use<> {
        self.pieces.keys()
    }

    pub fn exits(&self, piece: Piece) -> &[Exit] {
        &self.pieces[piece].exits
    }

    /// Which of `from`'s exits leads to `to`.
    pub fn exit_to(&self, from: Piece, to: Piece) -> Option<usize> {
        self.exits(from).iter().position(|exit| exit.to == to)
    }

    pub fn predecessors(&self, piece: Piece) -> &[Piece] {
        &self.predecessors[piece]
    }

    pub fn may_stop(&self, piece: Piece) -> bool {
        self.pieces[piece].may_stop
    }

    pub fn has_statement(&self, piece: Piece) -> bool {
        self.pieces[piece].has_statement
    }

    pub fn starts(&self) -> impl Iterator<Item = Piece> {
        self.pieces().filter(|&piece| self.predecessors[piece].is_empty())
    }

    /// For each piece, whether a start leads to it by `allowed` exits.
    pub(crate) fn reachable(&self, allowed: impl Fn(&Exit) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.piece_count()];
        let mut pending: Vec<Piece> = self.starts().collect();
        while let Some(piece) = pending.pop() {
            if !std::mem::replace(&mut reached[piece.index()], true) {
                pending.extend(self.exits(piece).iter().filter(|exit| allowed(exit)).map(|exit| exit.to));
            }
        }
        reached
    }

    /// The graph with a vertex for each piece.
    pub(crate) fn graph(&self) -> Graph {
        let edges = |piece: Piece| self.exits(piece).iter().map(move |exit| (piece.index(), exit.to.index()));
        Graph::new(self.piece_count(), self.pieces().flat_map(edges))
    }
}
