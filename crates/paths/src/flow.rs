//! A function's control flow, as it is instrumented.
//!
//! Its segments are finer than the blocks that paths are made of: a block is cut where control may have stopped, in
//! a call or at a fault, so that what comes later can be told from what came before.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use primrose_ir::graph::{Digraph, depth_first};
use serde::{Deserialize, Serialize};

/// Straight-line code. Segment 0 is the function's entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Segment(u32);
entity_impl!(Segment, "p");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exit {
    pub to: Segment,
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
pub struct SegmentData {
    pub exits: Vec<Exit>,
    /// Control may come in and take none of the exits: the segment calls something, or can fault.
    pub may_stop: bool,
    /// Entering it shows that a run has reached a further statement of its block.
    pub has_statement: bool,
}

/// A segment with no predecessor is a start: the entry, a label that another function jumps to, or the way back from
/// code that is not tracked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Flow {
    segments: PrimaryMap<Segment, SegmentData>,
    predecessors: PrimaryMap<Segment, Vec<Segment>>,
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum FlowError {
    #[error("there is no entry, or an edge leads to it")]
    Entry,
    #[error("{0} has an edge to nowhere, or two to one piece")]
    Edge(Segment),
    #[error("nothing leads to {0}")]
    Unreachable(Segment),
}

impl TryFrom<Vec<SegmentData>> for Flow {
    type Error = FlowError;

    fn try_from(segments: Vec<SegmentData>) -> Result<Self, FlowError> {
        let mut predecessors: PrimaryMap<Segment, Vec<Segment>> =
            segments.iter().map(|_| Vec::new()).collect();
        let segments: PrimaryMap<Segment, SegmentData> = segments.into_iter().collect();
        for (segment, data) in &segments {
            for exit in &data.exits {
                let list = predecessors.get_mut(exit.to).filter(|list| list.last() != Some(&segment));
                list.ok_or(FlowError::Edge(segment))?.push(segment);
            }
        }
        if predecessors.get(Self::ENTRY).is_none_or(|list| !list.is_empty()) {
            return Err(FlowError::Entry);
        }
        let flow = Self { segments, predecessors };
        match flow.reachable(|_| true).iter().position(|reached| !reached) {
            Some(index) => Err(FlowError::Unreachable(Segment::new(index))),
            None => Ok(flow),
        }
    }
}

/// For each segment: its exits, each by its distance and its kind, and its flags.
/// Distances are small and repeat, so they compress well.
#[derive(Serialize, Deserialize)]
struct Stored(Vec<(Vec<(i32, ExitKind)>, u8)>);

const MAY_STOP: u8 = 1;
const HAS_STATEMENT: u8 = 2;

impl From<Flow> for Stored {
    fn from(flow: Flow) -> Self {
        let segment = |(from, data): (Segment, &SegmentData)| {
            let exit = |exit: &Exit| (exit.to.0.wrapping_sub(from.0) as i32, exit.kind);
            let flags = MAY_STOP * u8::from(data.may_stop) + HAS_STATEMENT * u8::from(data.has_statement);
            (data.exits.iter().map(exit).collect(), flags)
        };
        Self(flow.segments.iter().map(segment).collect())
    }
}

impl TryFrom<Stored> for Flow {
    type Error = FlowError;

    fn try_from(stored: Stored) -> Result<Self, FlowError> {
        let segments = stored.0.into_iter().zip(0_u32..).map(|((exits, flags), from)| {
            let exit = |(distance, kind)| Exit { to: Segment(from.wrapping_add_signed(distance)), kind };
            SegmentData {
                exits: exits.into_iter().map(exit).collect(),
                may_stop: flags & MAY_STOP != 0,
                has_statement: flags & HAS_STATEMENT != 0,
            }
        });
        segments.collect::<Vec<_>>().try_into()
    }
}

impl Flow {
    pub const ENTRY: Segment = Segment(0);

    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = Segment> + use<> {
        self.segments.keys()
    }

    pub fn exits(&self, segment: Segment) -> &[Exit] {
        &self.segments[segment].exits
    }

    /// Which of `from`'s exits leads to `to`.
    pub fn exit_to(&self, from: Segment, to: Segment) -> Option<usize> {
        self.exits(from).iter().position(|exit| exit.to == to)
    }

    pub fn predecessors(&self, segment: Segment) -> &[Segment] {
        &self.predecessors[segment]
    }

    pub fn may_stop(&self, segment: Segment) -> bool {
        self.segments[segment].may_stop
    }

    pub fn has_statement(&self, segment: Segment) -> bool {
        self.segments[segment].has_statement
    }

    pub fn starts(&self) -> impl Iterator<Item = Segment> {
        self.segments().filter(|&segment| self.predecessors[segment].is_empty())
    }

    /// For each segment, whether a start leads to it by `allowed` exits.
    pub(crate) fn reachable(&self, allowed: impl Fn(&Exit) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.segment_count()];
        let next = |segment| self.exits(segment).iter().filter(|exit| allowed(exit)).map(|exit| exit.to);
        self.starts().for_each(|start| depth_first(start, &mut reached, next, |_| ()));
        reached
    }

    /// The graph with a vertex for each segment.
    pub(crate) fn graph(&self) -> Digraph<Segment> {
        let edges =
            |segment: Segment| self.exits(segment).iter().map(move |exit| (segment.index(), exit.to.index()));
        Digraph::new(self.segment_count(), self.segments().flat_map(edges))
    }
}
