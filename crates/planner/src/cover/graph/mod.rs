//! The graph of the source's decisions, made from the compiler's by taking out the branches that it added.
//!
//! The function's code does not change, so each node and edge keeps the insertion points where its tracking code
//! can go. [`build`] makes a node of each block, and [`reduce`] contracts those.

mod build;
mod reduce;

use primrose_coverage::record::Choice;
use primrose_paths::ExitKind;
use smallvec::SmallVec;

use super::description::{Branch, Function, Line, Point, SourcePosition, Statement, Test};
use super::text::Text;

/// An edge between two of the compiler's blocks, by their indices.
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

/// The end of an operand that has no branch in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Evaluated {
    /// By its number.
    Mark(u32),
    /// The test that ends a block, where an edge is threaded through it, and the value that it has there.
    Test(usize, bool),
}

/// A statement, a jump, or the empty start of a block.
#[derive(Clone, Default)]
pub struct Item<'f> {
    /// A position among the function's blocks.
    pub block: usize,
    pub statement: Option<&'f Statement>,
    /// Where the user wrote it. The compiler's own code has none.
    pub position: Option<SourcePosition>,
    /// The line that it counts for. A closing brace is none.
    pub line: Option<Line>,
    pub hazard: Hazard,
    /// Where code goes that must run just before it. There is no such place inside a contracted region.
    pub before: Option<Point>,
    /// The edges that every run takes between the last item and this one, as far as they are known.
    pub route: Vec<HostEdge>,
    /// A run of its node may pass it by, or run it many times.
    pub is_optional: bool,
    /// It is a call after which the function only returns.
    pub is_tail_call: bool,
    pub evaluated: Option<Evaluated>,
}

#[derive(Clone)]
pub struct Edge<'f> {
    pub to: usize,
    pub kind: ExitKind,
    pub choice: Choice,
    /// A run that takes it passes just one of these.
    pub points: SmallVec<[Point; 1]>,
    /// The edges that every such run takes, as far as they are known.
    pub route: Vec<HostEdge>,
    /// The compiler's code between its points and its target. Other edges may share that code.
    pub passed: Vec<Item<'f>>,
    /// Which exit of its block it was, and the block that it led to.
    pub exit: usize,
    pub block: usize,
}

impl Edge<'_> {
    /// With no decision and no insertion point, to the node of a block.
    pub fn to(block: usize) -> Self {
        let (points, route, passed) = Default::default();
        let (kind, choice) = (ExitKind::Normal, Choice::Next);
        Self { to: block, kind, choice, points, route, passed, exit: usize::MAX, block }
    }

    /// Makes it stand for `other` too, which has the same target.
    pub fn merge(&mut self, other: Self) {
        self.points.extend(other.points);
        keep_common_prefix(&mut self.route, &other.route);
        self.passed.extend(other.passed);
        self.passed.iter_mut().for_each(|item| item.is_optional = true);
    }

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
    /// It is no one place in the compiler's graph.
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

    /// Makes the items from `first` on a region that runs as a whole, by a route that is not known.
    fn enclose(&mut self, first: usize) {
        for item in &mut self.items[first + 1..] {
            (item.before, item.route, item.is_optional) = (None, Vec::new(), true);
        }
        self.exits.iter_mut().for_each(|edge| edge.route.clear());
        self.throws.iter_mut().filter(|(item, _)| *item >= first).for_each(|(_, edge)| edge.route.clear());
        self.test = None;
    }
}

pub struct Graph<'f> {
    /// The entry first.
    pub nodes: Vec<Node<'f>>,
    /// Where a coroutine stores its next resumption, and where it is resumed.
    pub suspensions: Vec<Point>,
    pub resumptions: Vec<Point>,
}

/// `texts` has the text of each of the function's files.
pub fn of<'f>(function: &'f Function, texts: &[&Text]) -> Graph<'f> {
    let mut graph = build::graph(function, texts);
    reduce::reduce(function, &mut graph.nodes);
    graph
}

/// Which of `count` nodes those `from` lead to, themselves among them.
fn closure<I: Iterator<Item = usize>>(
    count: usize,
    from: impl Iterator<Item = usize>,
    next: impl Fn(usize) -> I,
) -> Vec<bool> {
    let (mut found, mut pending) = (vec![false; count], from.collect::<Vec<_>>());
    while let Some(at) = pending.pop() {
        if at != END && !std::mem::replace(&mut found[at], true) {
            pending.extend(next(at));
        }
    }
    found
}

fn reached(nodes: &[Node], from: impl Iterator<Item = usize>) -> Vec<bool> {
    closure(nodes.len(), from, |at| nodes[at].edges().map(|edge| edge.to))
}

/// Empties the nodes that no start leads to.
pub fn drop_unreachable(nodes: &mut [Node]) {
    // An edge back from untracked code that leads to nothing needs no start.
    let leads_on =
        |&at: &usize| at == 0 || nodes[at].is_start && nodes[at].exits.iter().any(|exit| exit.to != END);
    let reached = reached(nodes, (0..nodes.len()).filter(leads_on));
    for (node, _) in nodes.iter_mut().zip(reached).filter(|(_, reached)| !reached) {
        *node = Node::default();
    }
}

/// Shortens `route` to what it has in common with `other`, from their starts.
pub fn keep_common_prefix(route: &mut Vec<HostEdge>, other: &[HostEdge]) {
    route.truncate(route.iter().zip(other).take_while(|(one, other)| one == other).count());
}
