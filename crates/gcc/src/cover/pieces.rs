//! From the graph of the source's decisions to the pieces of a [`Flow`], and from places in that flow back to sites.
//!
//! A piece has the lines that a run is sure to have reached when it enters the piece. A line after a call or a
//! possible fault is not sure, so it waits for the next piece. That begins at the next statement with a call, or at
//! the end of the block. So lines are exact where a call does not come back, and after a fault they err to "not run".

use anyhow::Result;
use primrose_coverage::record::Choice;
use primrose_paths::track::Place;
use primrose_paths::{Exit, ExitKind, Flow, Piece, PieceData};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::blocks::{Kind, Line};
use super::edits::Site;
use super::graph::{END, Edge, Hazard, HostEdge, Item, Node, drop_unreachable};

type Sites = SmallVec<[Site; 1]>;

#[derive(Default)]
pub struct Part {
    /// A position among the function's blocks, if every run that enters the part is in that block.
    pub block: Option<usize>,
    pub begins_block: bool,
    /// Where code that runs as the part is entered goes. With none, that goes at the end of each way in.
    entry: Sites,
    pub lines: Vec<Line>,
    /// Of its branch.
    pub column: u32,
    may_stop: bool,
    has_statement: bool,
    pub ways: Vec<Way>,
}

pub struct Way {
    pub to: usize,
    kind: ExitKind,
    pub choice: Choice,
    /// With none, its code follows that of the part's entry.
    sites: Sites,
    /// GCC's edges from the start of the part to the start of the next, as far as they are known.
    pub route: Vec<HostEdge>,
}

pub struct Pieces {
    pub flow: Flow,
    /// One for each piece.
    pub parts: Vec<Part>,
}

impl Pieces {
    pub fn new(mut nodes: Vec<Node>) -> Result<Self> {
        keep_tail_calls(&mut nodes);
        merge_restarts(&mut nodes);
        drop_unreachable(&mut nodes);
        separate_exits(&mut nodes);
        let may_stop_before = may_stop_before(&nodes);
        // Pieces are in the order of GCC's blocks, which is that of the source.
        let mut order: Vec<usize> = (0..nodes.len()).filter(|&at| !nodes[at].items.is_empty()).collect();
        order.sort_by_key(|&at| (nodes[at].items[0].block, !nodes[at].is_start));
        let (mut parts, mut heads, mut leaving) = (Vec::new(), vec![0; nodes.len()], Vec::new());
        for at in order {
            heads[at] = parts.len();
            let cutter = Cutter {
                parts: &mut parts,
                leaving: &mut leaving,
                route: Vec::new(),
                waiting: Vec::new(),
                is_behind: false,
            };
            cutter.cut(std::mem::take(&mut nodes[at]), may_stop_before[at]);
        }
        for (part, way) in leaving {
            let way: &mut Way = &mut parts[part].ways[way];
            way.to = heads[way.to];
        }
        let exit = |way: &Way| Exit { to: Piece::from_u32(way.to as u32), kind: way.kind };
        let piece = |part: &Part| PieceData {
            exits: part.ways.iter().map(exit).collect(),
            may_stop: part.may_stop,
            has_statement: part.has_statement,
        };
        Ok(Self { flow: parts.iter().map(piece).collect::<Vec<_>>().try_into()?, parts })
    }

    /// Each site where code for `place` goes, with how many earlier places share that site.
    pub fn sites(&self, place: Place) -> Vec<(Site, u32)> {
        let part = |piece: Piece| &self.parts[piece.as_u32() as usize];
        let (mut found, mut pending) = (Vec::new(), vec![(place, 0)]);
        while let Some((place, earlier)) = pending.pop() {
            let own = match place {
                Place::Entry(piece) => &part(piece).entry,
                Place::Exit(piece, index) => &part(piece).ways[index].sites,
            };
            found.extend(own.iter().map(|&site| (site, earlier)));
            match place {
                _ if !own.is_empty() => {}
                Place::Exit(piece, _) => pending.push((Place::Entry(piece), earlier + 1)),
                Place::Entry(piece) => {
                    let way_in = |&before: &Piece| {
                        Some((Place::Exit(before, self.flow.exit_to(before, piece)?), earlier + 1))
                    };
                    pending.extend(self.flow.predecessors(piece).iter().filter_map(way_in));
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

/// Ends each path at its tail call. That changes no count of paths, since only one way leads on from there.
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
        node.exits.iter_mut().for_each(|edge| edge.sites.clear());
    }
}

/// One start serves all the ways back from untracked code to one node.
fn merge_restarts(nodes: &mut [Node]) {
    let mut first = FxHashMap::default();
    for at in 0..nodes.len() {
        if let (true, [only]) = (nodes[at].is_start, &nodes[at].exits[..])
            && only.kind == ExitKind::Bypass
            && let kept = *first.entry(only.to).or_insert(at)
            && kept != at
        {
            let edge = nodes[at].exits.remove(0);
            super::graph::merge_edges(&mut nodes[kept].exits[0], edge);
        }
    }
}

/// Gives an empty node to each way out of a decision, or of the entry, that leads to nothing or to where another does.
fn separate_exits(nodes: &mut Vec<Node>) {
    for at in 0..nodes.len() {
        let (mut exits, mut targets) =
            (std::mem::take(&mut nodes[at].exits), rustc_hash::FxHashSet::default());
        let is_kept = exits.len() > 1 || nodes[at].is_start;
        exits.retain(|edge| edge.kind != ExitKind::Bypass || edge.to != END);
        for edge in exits.iter_mut().filter(|edge| is_kept && (edge.to == END || !targets.insert(edge.to))) {
            // The run is at its end before it passes any clean-up.
            edge.route.truncate(if edge.to == END { 1 } else { usize::MAX });
            let items = vec![Item { block: edge.block, ..Item::default() }];
            let passed = std::mem::take(&mut edge.passed);
            let onward = Edge {
                kind: ExitKind::Normal,
                choice: Choice::Next,
                sites: Sites::new(),
                route: Vec::new(),
                passed,
                ..*edge
            };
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

/// Cuts one node into parts.
struct Cutter<'p> {
    parts: &'p mut Vec<Part>,
    /// The ways whose targets are still nodes, each by its part and its index.
    leaving: &'p mut Vec<(usize, usize)>,
    /// From the start of the last part to here.
    route: Vec<HostEdge>,
    /// The lines that the last part is not sure to reach.
    waiting: Vec<Line>,
    /// A statement has begun that the last part is not sure to reach.
    is_behind: bool,
}

impl Cutter<'_> {
    fn part(&mut self) -> &mut Part {
        self.parts.last_mut().expect("a node has a part")
    }

    fn cut(
        mut self,
        Node { items, exits, throws, branch, is_start, is_merged, .. }: Node,
        may_stop_before: bool,
    ) {
        let entry = match is_start {
            true => exits.iter().flat_map(|edge| edge.sites.clone()).collect(),
            false => items[0].before.filter(|_| !may_stop_before).into_iter().collect(),
        };
        let block = Some(items[0].block).filter(|_| !is_merged);
        self.parts.push(Part {
            block,
            begins_block: true,
            entry,
            may_stop: may_stop_before,
            ..Part::default()
        });
        let starts = statement_starts(&items);
        let is_last = exits.iter().all(|edge| edge.to == END);
        let last_start = starts.iter().rposition(|&is_start| is_start).filter(|_| is_last);
        let decision = branch.filter(|_| exits.len() > 1).map(|(_, item)| item);
        let mut throws = throws.into_iter().peekable();
        for (index, item) in items.iter().enumerate() {
            self.route.extend(&item.route);
            let calls = || {
                let mut statement = items[index..]
                    .iter()
                    .zip(&starts[index..])
                    .enumerate()
                    .take_while(|&(at, (_, is_start))| at == 0 || !is_start);
                statement.any(|(_, (item, _))| item.hazard == Hazard::Call && item.position.is_some())
            };
            self.is_behind |= starts[index] && self.part().may_stop;
            if let Some(site) = item.before.filter(|_| self.is_behind)
                && (decision == Some(index) || starts[index] && (last_start == Some(index) || calls()))
            {
                self.begin_part(smallvec![site], block.and(Some(item.block)));
            }
            let lines = if self.is_behind {
                &mut self.waiting
            } else {
                &mut self.parts.last_mut().expect("it was pushed").lines
            };
            lines.extend(item.line.filter(|line| lines.last() != Some(line)));
            self.part().may_stop |= item.hazard != Hazard::None;
            while let Some((_, edge)) = throws.next_if(|&(thrower, _)| thrower == index) {
                self.leave(edge);
            }
        }
        let last = items.last().expect("a node has an item");
        let returns = last.before.filter(|_| last.statement.is_some_and(|own| own.kind == Kind::Return));
        let end = match &exits[..] {
            [only] => Some(only.sites.clone()).filter(|sites| !sites.is_empty()),
            [] => returns.map(|site| smallvec![site]),
            _ => None,
        };
        // The way past a call that can throw into a handler is a way of its own, even if nothing follows.
        let is_cut = self.is_behind || is_last && !self.part().ways.is_empty();
        let passes_through = match end.filter(|_| is_cut) {
            Some(sites) => {
                self.begin_part(sites, block.and(Some(last.block)));
                true
            }
            None => is_start,
        };
        let waiting = std::mem::take(&mut self.waiting);
        self.part().lines.extend(waiting);
        self.part().column =
            decision.and_then(|item| items[item].position).map_or(0, |position| position.column);
        for edge in exits.into_iter().filter(|edge| edge.to != END) {
            self.leave(Edge {
                sites: if passes_through { Sites::new() } else { edge.sites.clone() },
                ..edge
            });
        }
    }

    fn begin_part(&mut self, sites: Sites, block: Option<usize>) {
        let (to, route) = (self.parts.len(), std::mem::take(&mut self.route));
        let begins_block = self.part().block != block;
        self.part().ways.push(Way { to, kind: ExitKind::Normal, choice: Choice::Next, sites, route });
        let (lines, has_statement) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.is_behind));
        self.parts.push(Part { block, begins_block, lines, has_statement, ..Part::default() });
    }

    /// Adds a way to another node. Those of one part into one handler are one way.
    fn leave(&mut self, Edge { to, kind, choice, sites, route, .. }: Edge) {
        let (part, route) = (self.parts.len() - 1, [&self.route[..], &route].concat());
        let ways = &mut self.parts[part].ways;
        let mut throws = ways.iter_mut().take_while(|way| way.kind == ExitKind::Throw);
        match throws.find(|way| way.to == to) {
            Some(way) => {
                way.sites.extend(sites);
                way.route
                    .truncate(way.route.iter().zip(&route).take_while(|(one, other)| one == other).count());
            }
            None => {
                self.leaving.push((part, ways.len()));
                ways.push(Way { to, kind, choice, sites, route });
            }
        }
    }
}
