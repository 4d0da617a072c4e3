//! The graph of the source's decisions, made from GCC's by taking out the branches that GCC added.
//!
//! The function's code does not change, so each node and edge keeps the sites in GCC's blocks where its tracking
//! code can go. [`build`] makes a node of each block, and [`reduce`] contracts those.

mod build;
mod reduce;

use primrose_coverage::record::Choice;
use primrose_paths::ExitKind;
use smallvec::SmallVec;

pub use self::reduce::merge_edges;
use super::blocks::{Branch, Function, Line, SourcePosition, Statement, Test};
use super::edits::Site;
use super::text::Text;

/// An edge between two of GCC's blocks, by their indices.
pub type HostEdge = (u32, u32);

/// Where an edge leads if none of the user's code can follow it.
pub const END: usize = usize::MAX;

/// How control may fail to get past something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    #[default]
    None,
    Fault,
    Call,
}

/// A statement, a jump, or the empty start of a block.
#[derive(Clone, Default)]
pub struct Item<'f> {
    /// A position among the function's blocks.
    pub block: usize,
    pub statement: Option<&'f Statement>,
    /// Where the user wrote it. GCC's own code has none.
    pub position: Option<SourcePosition>,
    /// The line that it counts for. A closing brace is none.
    pub line: Option<Line>,
    pub hazard: Hazard,
    /// Where code goes that must run just before it. There is no such place inside a contracted region.
    pub before: Option<Site>,
    /// The edges that every run takes between the last item and this one, as far as they are known.
    pub route: Vec<HostEdge>,
    /// A run of its node may pass it by, or run it many times.
    pub is_optional: bool,
    /// It is a call after which the function only returns.
    pub is_tail_call: bool,
}

#[derive(Clone)]
pub struct Edge<'f> {
    pub to: usize,
    pub kind: ExitKind,
    pub choice: Choice,
    /// A run that takes it passes just one of these.
    pub sites: SmallVec<[Site; 1]>,
    /// The edges that every such run takes, as far as they are known.
    pub route: Vec<HostEdge>,
    /// GCC's code between its sites and its target. Other edges may share that code.
    pub passed: Vec<Item<'f>>,
    /// Which exit of its block it was, and the block that it led to.
    pub exit: usize,
    pub block: usize,
}

impl Edge<'_> {
    pub fn may_stop(&self) -> bool {
        self.passed.iter().any(|item| item.hazard != Hazard::None)
    }
}

/// Code that has no decision but at its end. A node that was contracted into another has no items.
#[derive(Default)]
pub struct Node<'f> {
    pub items: Vec<Item<'f>>,
    pub exits: Vec<Edge<'f>>,
    /// Each with the item that throws.
    pub throws: Vec<(usize, Edge<'f>)>,
    /// Who made the choice among its exits, and the item where that begins.
    pub branch: Option<(Branch, usize)>,
    test: Option<&'f Test>,
    /// A run can begin here: at the entry, at a label that another function jumps to, or after untracked code.
    pub is_start: bool,
    /// It is no one place in GCC's graph.
    pub is_merged: bool,
    /// Its branch is a coroutine's suspension.
    suspends: bool,
}

impl<'f> Node<'f> {
    pub fn passage(items: Vec<Item<'f>>, exit: Edge<'f>) -> Self {
        Self { items, exits: vec![exit], ..Self::default() }
    }

    pub fn edges(&self) -> impl Iterator<Item = &Edge<'f>> {
        self.exits.iter().chain(self.throws.iter().map(|(_, edge)| edge))
    }

    fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge<'f>> {
        self.exits.iter_mut().chain(self.throws.iter_mut().map(|(_, edge)| edge))
    }
}

pub struct Graph<'f> {
    /// The entry first.
    pub nodes: Vec<Node<'f>>,
    /// Where a coroutine stores its next resumption, and where it is resumed.
    pub suspensions: Vec<Site>,
    pub resumptions: Vec<Site>,
}

impl<'f> Graph<'f> {
    /// `texts` has the text of each of the function's files.
    pub fn new(function: &'f Function, texts: &[&Text]) -> Self {
        let mut graph = build::graph(function, texts);
        reduce::reduce(function, &mut graph.nodes);
        graph
    }
}

/// Empties the nodes that no start leads to.
pub fn drop_unreachable(nodes: &mut [Node]) {
    let mut reached = vec![false; nodes.len()];
    // A way back from untracked code that leads to nothing needs no start.
    let leads_on =
        |&at: &usize| at == 0 || nodes[at].is_start && nodes[at].exits.iter().any(|exit| exit.to != END);
    let mut pending: Vec<usize> = (0..nodes.len()).filter(leads_on).collect();
    while let Some(at) = pending.pop() {
        if at != END && !std::mem::replace(&mut reached[at], true) {
            pending.extend(nodes[at].edges().map(|edge| edge.to));
        }
    }
    nodes
        .iter_mut()
        .zip(reached)
        .filter(|(_, reached)| !reached)
        .for_each(|(node, _)| *node = Node::default());
}
