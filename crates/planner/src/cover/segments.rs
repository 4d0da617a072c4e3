//! From the graph of the source's decisions to the segments of a [`Flow`], and from places in that flow back to
//! insertion points.
//!
//! A segment has the lines that a run is sure to have reached when it enters the segment. A line after a call or a
//! possible fault is not sure, so it waits for the next segment. That begins at the next statement with a call, or at
//! the end of the block. So lines are exact where a call does not come back, and after a fault they err to "not run".

use anyhow::Result;
use primrose_coverage::record::Choice;
use primrose_paths::track::Place;
use primrose_paths::{Exit, ExitKind, Flow, Segment, SegmentData};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::description::{Kind, Line, Point};
use super::graph::{
    END, Edge, Evaluated, Hazard, HostEdge, Item, Node, drop_unreachable, keep_common_prefix,
};

type Points = SmallVec<[Point; 1]>;

#[derive(Default)]
pub struct SegmentInfo {
    /// A position among the function's blocks, if every run that enters the segment is in that block.
    pub block: Option<usize>,
    pub begins_block: bool,
    /// Where code that runs as the segment is entered goes. With none, that goes at the end of each edge in.
    entry: Points,
    pub lines: Vec<Line>,
    /// Of its branch.
    pub column: u32,
    /// The block whose test alone is its branch.
    pub tested_block: Option<usize>,
    may_stop: bool,
    has_statement: bool,
    pub edges: Vec<SegmentEdge>,
}

pub struct SegmentEdge {
    pub to: usize,
    kind: ExitKind,
    pub choice: Choice,
    /// With none, its code follows that of the segment's entry.
    points: Points,
    /// The compiler's edges from the start of the segment to the start of the next, as far as they are known.
    pub route: Vec<HostEdge>,
}

pub struct Segments {
    pub flow: Flow,
    /// One for each segment.
    pub infos: Vec<SegmentInfo>,
    /// The places that a run gets to only with each operand evaluated. There may be none.
    pub evaluated: FxHashMap<Evaluated, Vec<Place>>,
}

impl Segments {
    pub fn new(mut nodes: Vec<Node>) -> Result<Self> {
        keep_tail_calls(&mut nodes);
        merge_restarts(&mut nodes);
        drop_unreachable(&mut nodes);
        separate_exits(&mut nodes);
        let may_stop_before = may_stop_before(&nodes);
        // Segments are in the order of the compiler's blocks, which is that of the source.
        let mut order: Vec<usize> = (0..nodes.len()).filter(|&at| !nodes[at].items.is_empty()).collect();
        order.sort_by_key(|&at| (nodes[at].items[0].block, !nodes[at].is_start));
        let (mut cutter, mut heads) = (Cutter::default(), vec![0; nodes.len()]);
        for at in order {
            heads[at] = cutter.infos.len();
            cutter.cut(std::mem::take(&mut nodes[at]), may_stop_before[at]);
        }
        let Cutter { mut infos, leaving, evaluated, .. } = cutter;
        for (info, edge) in leaving {
            let edge = &mut infos[info].edges[edge];
            edge.to = heads[edge.to];
        }
        let exit = |edge: &SegmentEdge| Exit { to: Segment::from_u32(edge.to as u32), kind: edge.kind };
        let segment = |info: &SegmentInfo| SegmentData {
            exits: info.edges.iter().map(exit).collect(),
            may_stop: info.may_stop,
            has_statement: info.has_statement,
        };
        Ok(Self { flow: infos.iter().map(segment).collect::<Vec<_>>().try_into()?, infos, evaluated })
    }

    /// Each point where code for `place` goes, with how many earlier places share that point.
    pub fn points(&self, place: Place) -> Vec<(Point, u32)> {
        let info = |segment: Segment| &self.infos[segment.as_u32() as usize];
        let (mut found, mut pending) = (Vec::new(), vec![(place, 0)]);
        while let Some((place, earlier)) = pending.pop() {
            let own = match place {
                Place::Entry(segment) => &info(segment).entry,
                Place::Exit(segment, index) => &info(segment).edges[index].points,
            };
            found.extend(own.iter().map(|&point| (point, earlier)));
            match place {
                _ if !own.is_empty() => {}
                Place::Exit(segment, _) => pending.push((Place::Entry(segment), earlier + 1)),
                Place::Entry(segment) => {
                    let edge_in = |&before: &Segment| {
                        Some((Place::Exit(before, self.flow.exit_to(before, segment)?), earlier + 1))
                    };
                    pending.extend(self.flow.predecessors(segment).iter().filter_map(edge_in));
                }
            }
        }
        found
    }
}

/// For each node, whether some edge into it passes code that may not come back.
fn may_stop_before(nodes: &[Node]) -> Vec<bool> {
    let mut found = vec![false; nodes.len()];
    let edges = nodes.iter().flat_map(Node::edges);
    edges.filter(|edge| edge.to != END && edge.may_stop()).for_each(|edge| found[edge.to] = true);
    found
}

/// Ends each path at its tail call. That changes no count of paths, since only one edge leads on from there.
fn keep_tail_calls(nodes: &mut [Node]) {
    let may_stop_before = may_stop_before(nodes);
    // Whether a tail call's run passes through the node, which then can hold no code.
    let mut is_passed = vec![false; nodes.len()];
    for at in 0..nodes.len() {
        let Some(call) = nodes[at].items.iter().position(|item| item.is_tail_call && !item.is_optional)
        else {
            continue;
        };
        let next = |&at: &usize| {
            nodes[at].exits.first().map(|edge| edge.to).filter(|&to| to != END && !is_passed[to])
        };
        let rest: Vec<usize> = std::iter::successors(Some(at), next).skip(1).take(nodes.len()).collect();
        let is_required = nodes[at].items[call].statement.is_some_and(|own| own.kind == Kind::TailCall);
        if nodes[at].exits.len() > 1 || !is_required && rest.iter().any(|&at| may_stop_before[at]) {
            continue;
        }
        nodes[at].items.truncate(call + 1);
        nodes[at].exits.clear();
        rest.into_iter().for_each(|at| is_passed[at] = true);
    }
    for (node, _) in nodes.iter_mut().zip(is_passed).filter(|(_, is_passed)| *is_passed) {
        node.items.iter_mut().for_each(|item| item.before = None);
        node.exits.iter_mut().for_each(|edge| edge.points.clear());
    }
}

/// One start serves all the edges back from untracked code to one node.
fn merge_restarts(nodes: &mut [Node]) {
    let mut first = FxHashMap::default();
    for at in 0..nodes.len() {
        if let (true, [only]) = (nodes[at].is_start, &nodes[at].exits[..])
            && only.kind == ExitKind::Bypass
            && let kept = *first.entry(only.to).or_insert(at)
            && kept != at
        {
            let edge = nodes[at].exits.remove(0);
            nodes[kept].exits[0].merge(edge);
        }
    }
}

/// Gives an empty node to each edge out of a decision, or of the entry, that leads to nothing or to where another does.
fn separate_exits(nodes: &mut Vec<Node>) {
    for at in 0..nodes.len() {
        let (mut exits, mut targets) = (std::mem::take(&mut nodes[at].exits), FxHashSet::default());
        let is_kept = exits.len() > 1 || nodes[at].is_start;
        exits.retain(|edge| edge.kind != ExitKind::Bypass || edge.to != END);
        for edge in exits.iter_mut().filter(|edge| is_kept && (edge.to == END || !targets.insert(edge.to))) {
            // The run is at its end before it passes any clean-up.
            edge.route.truncate(if edge.to == END { 1 } else { usize::MAX });
            let items = vec![Item { block: edge.block, ..Item::default() }];
            let passed = std::mem::take(&mut edge.passed);
            let onward = Edge { to: edge.to, exit: edge.exit, passed, ..Edge::to(edge.block) };
            edge.to = nodes.len();
            nodes.push(Node::passage(items, onward));
        }
        nodes[at].exits = exits;
    }
}

/// For each item, whether it begins one of the source's statements, or another line of one.
fn statement_starts(items: &[Item]) -> Vec<bool> {
    let temporaries = |item: &Item<'_>| {
        let statement = item.statement.filter(|own| item.position.is_some() || own.kind == Kind::Move);
        let variables = statement.into_iter().flat_map(|own| own.reads.iter().copied().chain([own.writes]));
        variables.filter(|variable| variable.is_temporary()).collect::<SmallVec<[_; 4]>>()
    };
    let mut last_use = FxHashMap::default();
    for (index, item) in items.iter().enumerate() {
        last_use.extend(temporaries(item).into_iter().map(|variable| (variable, index)));
    }
    // A statement lasts as long as its temporaries do.
    let (mut end, mut lines, mut starts) = (None, Vec::new(), Vec::new());
    for (index, item) in items.iter().enumerate() {
        let is_new = item.position.is_some() && !item.is_optional && end < Some(index);
        if is_new {
            lines.clear();
        }
        let is_new_line = item.line.is_some_and(|line| !lines.contains(&line));
        lines.extend(item.line.filter(|_| is_new_line));
        starts.push(is_new || is_new_line);
        end = temporaries(item).iter().map(|variable| Some(last_use[variable])).fold(end, Option::max);
    }
    starts
}

/// Cuts nodes into segments.
#[derive(Default)]
struct Cutter {
    infos: Vec<SegmentInfo>,
    /// The edges whose targets are still nodes, each by its segment and its index.
    leaving: Vec<(usize, usize)>,
    /// From the start of the last segment to here.
    route: Vec<HostEdge>,
    /// The lines that the last segment is not sure to reach.
    waiting: Vec<Line>,
    /// A statement has begun that the last segment is not sure to reach.
    is_behind: bool,
    /// The ends of operands that the last segment is not sure to reach.
    unsure: Vec<Evaluated>,
    evaluated: FxHashMap<Evaluated, Vec<Place>>,
}

impl Cutter {
    fn current(&mut self) -> &mut SegmentInfo {
        self.infos.last_mut().expect("a node has a segment")
    }

    fn cut(&mut self, node: Node, may_stop: bool) {
        let Node { items, exits, throws, branch, is_start, is_merged, .. } = node;
        (self.route, self.is_behind) = (Vec::new(), false);
        let entry = match is_start {
            true => exits.iter().flat_map(|edge| edge.points.clone()).collect(),
            false => items[0].before.filter(|_| !may_stop).into_iter().collect(),
        };
        let block = Some(items[0].block).filter(|_| !is_merged);
        self.infos.push(SegmentInfo { block, begins_block: true, entry, may_stop, ..SegmentInfo::default() });
        let starts = statement_starts(&items);
        let is_last = exits.iter().all(|edge| edge.to == END);
        let last_start = starts.iter().rposition(|&is_start| is_start).filter(|_| is_last);
        let decision = branch.filter(|_| exits.len() > 1).map(|(_, item)| item);
        let mut throws = throws.into_iter().peekable();
        for (index, item) in items.iter().enumerate() {
            self.route.extend(&item.route);
            let calls = || {
                let rest = (index + 1..items.len()).take_while(|&at| !starts[at]).map(|at| &items[at]);
                [item].into_iter().chain(rest).any(|own| own.hazard == Hazard::Call && own.position.is_some())
            };
            self.is_behind |= starts[index] && self.current().may_stop;
            self.pass(item);
            let is_due =
                || decision == Some(index) || starts[index] && (last_start == Some(index) || calls());
            if let Some(point) = item.before.filter(|_| !self.unsure.is_empty() || self.is_behind && is_due())
            {
                self.begin_segment(smallvec![point], block.and(Some(item.block)));
            }
            let lines = if self.is_behind { &mut self.waiting } else { &mut self.current().lines };
            lines.extend(item.line.filter(|line| lines.last() != Some(line)));
            self.current().may_stop |= item.hazard != Hazard::None;
            while let Some((_, edge)) = throws.next_if(|&(thrower, _)| thrower == index) {
                self.leave(edge);
            }
        }
        let last = items.last().expect("a node has an item");
        let returns = last.before.filter(|_| last.statement.is_some_and(|own| own.kind == Kind::Return));
        let end = match &exits[..] {
            [only] => Some(only.points.clone()).filter(|points| !points.is_empty()),
            [] => returns.map(|point| smallvec![point]),
            _ => None,
        };
        if let [only] = &exits[..] {
            only.passed.iter().filter(|_| is_last).for_each(|item| self.pass(item));
        }
        // Getting past a call that can throw into a handler is an edge of its own, even if nothing follows.
        let is_cut = self.is_behind || !self.unsure.is_empty() || is_last && !self.current().edges.is_empty();
        let passes_through = match end.filter(|_| is_cut) {
            Some(points) => {
                self.begin_segment(points, block.and(Some(last.block)));
                true
            }
            None => is_start,
        };
        let waiting = std::mem::take(&mut self.waiting);
        self.current().lines.extend(waiting);
        self.current().column =
            decision.and_then(|item| items[item].position).map_or(0, |position| position.column);
        self.current().tested_block = decision.filter(|&item| item + 1 == items.len()).map(|_| last.block);
        for mut edge in exits.into_iter().filter(|edge| edge.to != END) {
            edge.points.retain(|_| !passes_through);
            let place = Place::Exit(self.segment(), self.current().edges.len());
            for item in &edge.passed {
                let places = item.evaluated.map(|evaluated| self.evaluated.entry(evaluated).or_default());
                places.into_iter().filter(|_| !item.is_optional).for_each(|places| places.push(place));
            }
            self.leave(edge);
        }
        self.unsure.clear();
    }

    fn segment(&self) -> Segment {
        Segment::from_u32(self.infos.len() as u32 - 1)
    }

    /// Notes an item of the last segment, in case it ends an operand.
    fn pass(&mut self, item: &Item) {
        let Some(evaluated) = item.evaluated else { return };
        let (place, may_stop) = (Place::Entry(self.segment()), self.current().may_stop);
        let places = self.evaluated.entry(evaluated).or_default();
        match (item.is_optional, may_stop) {
            (true, _) => {}
            (false, true) => self.unsure.push(evaluated),
            (false, false) => places.push(place),
        }
    }

    fn begin_segment(&mut self, points: Points, block: Option<usize>) {
        let (to, route) = (self.infos.len(), std::mem::take(&mut self.route));
        let begins_block = self.current().block != block;
        let edge = SegmentEdge { to, kind: ExitKind::Normal, choice: Choice::Next, points, route };
        self.current().edges.push(edge);
        let (lines, has_statement) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.is_behind));
        self.infos.push(SegmentInfo { block, begins_block, lines, has_statement, ..SegmentInfo::default() });
        let place = Place::Entry(self.segment());
        self.unsure.drain(..).for_each(|evaluated| self.evaluated.entry(evaluated).or_default().push(place));
    }

    /// Adds an edge to another node. Those of one segment into one handler are one edge.
    fn leave(&mut self, Edge { to, kind, choice, points, route, .. }: Edge) {
        let (info, route) = (self.infos.len() - 1, [&self.route[..], &route].concat());
        let edges = &mut self.infos[info].edges;
        let mut throws = edges.iter_mut().take_while(|edge| edge.kind == ExitKind::Throw);
        match throws.find(|edge| edge.to == to) {
            Some(edge) => {
                edge.points.extend(points);
                keep_common_prefix(&mut edge.route, &route);
            }
            None => {
                self.leaving.push((info, edges.len()));
                edges.push(SegmentEdge { to, kind, choice, points, route });
            }
        }
    }
}
