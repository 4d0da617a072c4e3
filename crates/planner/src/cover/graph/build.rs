//! A node for each of the compiler's blocks from which some of the user's code can still run.

use primrose_coverage::record::Choice;
use primrose_paths::ExitKind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::{END, Edge, Evaluated, Graph, Hazard, Item, Node, closure, drop_unreachable, reached};
use crate::cover::description::{Branch, Function, Kind, Line, Point, Position, SourcePosition, Value};
use crate::cover::tail_calls::is_tail_call;
use crate::cover::text::Text;
use crate::diagnostics::Location;

pub fn graph<'f>(function: &'f Function, texts: &[&Text]) -> Graph<'f> {
    let mut in_degrees = vec![0; function.blocks.len()];
    function.blocks.iter().flat_map(|block| &block.exits).for_each(|exit| in_degrees[exit.to] += 1);
    let last_elements = last_elements(function, texts);
    let mut builder = Builder { function, texts, in_degrees, seen: FxHashSet::default(), last_elements };
    let nodes = (0..function.blocks.len()).map(|block| builder.node(block)).collect();
    let mut graph = Graph { nodes, suspensions: Vec::new(), resumptions: Vec::new() };
    graph.nodes[0].items[0].line = Some(function.extent().0);
    (graph.nodes[0].items[0].before, graph.nodes[0].is_start) = (None, true);
    for (block, _) in function.blocks.iter().enumerate().filter(|(_, block)| block.entered_from_outside) {
        let arrival = Edge { points: smallvec![(block, Position::Arrival)], ..Edge::to(block) };
        graph.nodes.push(start(arrival));
    }
    resume_at_suspensions(function, &mut graph);
    restart_after_compilers_throws(&mut graph.nodes);
    cut_off_tails(&mut graph.nodes);
    drop_unreachable(&mut graph.nodes);
    graph
}

struct Builder<'f, 't> {
    function: &'f Function,
    texts: &'t [&'t Text],
    in_degrees: Vec<u32>,
    /// The locations of the statements so far, in the order of the blocks.
    seen: FxHashSet<Location>,
    last_elements: FxHashMap<Location, (usize, usize)>,
}

/// Code for every element of a braced list may be at the list's end. For each such end that is on a later line than
/// the start, this gives the block and the index of the list's last call.
fn last_elements(function: &Function, texts: &[&Text]) -> FxHashMap<Location, (usize, usize)> {
    let (mut found, mut last_call) = (FxHashMap::default(), (0, 0));
    for (at, index, statement) in function.statements() {
        let SourcePosition { line, column, location } = statement.position;
        if line.number != 0 && statement.kind == Kind::Call {
            last_call = (at, index);
        }
        if line.number != 0 && texts[line.file].ends_earlier_list(line.number, column) {
            found.insert(location, last_call);
        }
    }
    found
}

impl<'f> Builder<'f, '_> {
    fn node(&mut self, at: usize) -> Node<'f> {
        let block = &self.function.blocks[at];
        let mut node = Node::default();
        let point = |index: usize| Some((at, index.checked_sub(1).map_or(Position::Head, Position::After)));
        node.items.push(Item { block: at, before: point(0), ..Item::default() });
        for (index, statement) in block.statements.iter().enumerate() {
            let is_last = index + 1 == block.statements.len();
            let is_users = match statement.kind {
                // A `return` that several share has the position of just one of them.
                Kind::Return
                    if self.in_degrees[at] > 1 && node.items.iter().all(|item| item.line.is_none()) =>
                {
                    false
                }
                Kind::Jump | Kind::Return => self.is_own_jump(statement.position),
                Kind::Suspend => false,
                _ => !(is_last && matches!(block.branch, Branch::Flag | Branch::Dispatch)),
            };
            let hazard = match statement.kind {
                Kind::Call | Kind::RecursiveCall | Kind::ReturnsTwice | Kind::TailCall => Hazard::Call,
                Kind::MayFault => Hazard::Fault,
                _ => Hazard::None,
            };
            let is_tail_call = hazard == Hazard::Call && is_tail_call(self.function, at, index);
            let mut item = self.item(at, statement.position, is_users);
            // Only the last element is sure to be on the list's last line.
            if self.last_elements.get(&statement.position.location).is_some_and(|&last| (at, index) < last) {
                item.line = None;
            }
            if let Value::Mark(number) = statement.value {
                item.evaluated = Some(Evaluated::Mark(number));
            }
            node.items.push(Item {
                statement: Some(statement),
                hazard,
                before: point(index),
                is_tail_call,
                ..item
            });
        }
        // The jump back in `for (;;)` borrows the line of the statement that it goes to.
        let back = block.exits.first().filter(|exit| exit.to <= at);
        let borrows = back.is_some_and(|exit| self.first_line(exit.to) == Some(block.jump.line));
        if at != 0 && !borrows && self.is_own_jump(block.jump) {
            let item = self.item(at, block.jump, true);
            node.items.push(Item { before: point(block.statements.len()), ..item });
        }
        // A loop with nothing in it is still the user's.
        if matches!(&block.exits[..], [only] if only.to == at) {
            node.items[0].position = Some(block.jump);
        }
        for (index, exit) in block.exits.iter().enumerate() {
            let edge = Edge {
                choice: exit.choice.clone(),
                points: smallvec![(at, Position::Exit(index))],
                route: vec![(block.index, self.function.blocks[exit.to].index)],
                exit: index,
                ..Edge::to(exit.to)
            };
            match exit.choice {
                Choice::Throw => {
                    node.throws.push((block.statements.len(), Edge { kind: ExitKind::Throw, ..edge }))
                }
                _ => node.exits.push(edge),
            }
        }
        if node.exits.len() > 1 {
            (node.branch, node.test) = (Some((block.branch, node.items.len() - 1)), block.test.as_ref());
        }
        if block.branch == Branch::Suspension {
            let last = node.items.len() - 1;
            (node.branch, node.suspends, node.items[last].hazard) =
                (Some((Branch::Added, last)), true, Hazard::Call);
        }
        node
    }

    fn item(&mut self, block: usize, position: SourcePosition, is_users: bool) -> Item<'f> {
        let position = Some(position).filter(|position| is_users && position.line.number != 0);
        self.seen.extend(position.map(|position| position.location));
        let line = position
            .map(|position| position.line)
            .filter(|line| !self.texts[line.file].only_closes(line.number));
        Item { block, position, line, ..Item::default() }
    }

    /// False for a jump at a closing brace, and for the rest of a jump that began before a clean-up.
    fn is_own_jump(&self, SourcePosition { line, column, location }: SourcePosition) -> bool {
        let here = (line.number, column);
        line.number != 0
            && !self.seen.contains(&location)
            && self.texts[line.file].span(here, here) != Some(b"}")
    }

    /// Of the first statement that has one, other than a shared `return`.
    fn first_line(&self, block: usize) -> Option<Line> {
        let statements = self.function.blocks[block].statements.iter().filter(|own| own.kind != Kind::Return);
        statements.map(|statement| statement.position.line).find(|line| line.number != 0)
    }
}

fn start(edge: Edge) -> Node {
    let items = vec![Item { block: edge.block, ..Item::default() }];
    Node { is_start: true, is_merged: true, ..Node::passage(items, edge) }
}

/// A run that comes by this edge is on no path, and tracking begins again.
fn restart(edge: Edge) -> Node {
    start(Edge { kind: ExitKind::Bypass, choice: Choice::Next, ..edge })
}

/// Makes each resumption of a coroutine an edge from its suspension, and not from the entry.
fn resume_at_suspensions<'f>(function: &'f Function, graph: &mut Graph<'f>) {
    let is_dispatch = |block: usize| function.blocks[block].branch == Branch::Dispatch;
    let mut suspensions = FxHashMap::<i64, (usize, usize, Option<Point>)>::default();
    for (at, node) in graph.nodes.iter().enumerate() {
        for (index, item) in node.items.iter().enumerate() {
            if let Some(statement) = item.statement.filter(|statement| statement.kind == Kind::Suspend)
                && let Value::Constant(number) = statement.value
            {
                suspensions.insert(number, (at, index, item.before));
            }
        }
    }
    let mut destructions = Vec::new();
    for at in (0..function.blocks.len()).filter(|&at| is_dispatch(at)) {
        let exits = std::mem::take(&mut graph.nodes[at].exits);
        graph.nodes[at].branch = None;
        // A suspension that an awaiter refuses goes back through the dispatch.
        for node in &mut graph.nodes[at + 1..] {
            node.exits.retain(|edge| edge.to != at);
        }
        for &(number, _, exit) in function.blocks[at].test.iter().flat_map(|test| &test.cases) {
            let Some(edge) = exits.iter().find(|edge| edge.exit == exit) else { continue };
            let edge = Edge { choice: Choice::Next, exit: usize::MAX, ..edge.clone() };
            match suspensions.get(&number) {
                _ if number == 0 => graph.nodes[at].exits.push(edge),
                Some(&(suspension, index, point)) => {
                    graph.suspensions.extend(point);
                    graph.resumptions.extend(edge.points.iter().copied());
                    let node = &mut graph.nodes[suspension];
                    node.exits.push(edge);
                    (node.branch, node.suspends) = (Some((Branch::Added, index)), true);
                    // The `co_await` begins here.
                    let written = node.items[index..].iter().find(|item| item.position.is_some());
                    let (position, line) = written.map_or((None, None), |item| (item.position, item.line));
                    node.items[index] =
                        Item { position, line, hazard: Hazard::Call, ..node.items[index].clone() };
                    node.enclose(index);
                }
                None => destructions.push(restart(edge)),
            }
        }
    }
    if destructions.is_empty() {
        return;
    }
    // The jumps from a suspension to its clean-ups have its position, but are the compiler's.
    let users = reached(&graph.nodes, (0..graph.nodes.len()).filter(|&at| graph.nodes[at].is_start));
    for (node, _) in graph.nodes.iter_mut().zip(users).filter(|(_, is_users)| !is_users) {
        node.items.iter_mut().for_each(|item| (item.position, item.line) = (None, None));
    }
    graph.nodes.append(&mut destructions);
}

/// That a destructor throws is no edge from the user's block into a handler.
fn restart_after_compilers_throws(nodes: &mut Vec<Node>) {
    let mut restarts = Vec::new();
    for Node { items, throws, .. } in nodes.iter_mut() {
        let compilers = throws.extract_if(.., |(item, _)| items[*item].position.is_none());
        restarts.extend(compilers.map(|(_, edge)| restart(edge)));
    }
    nodes.append(&mut restarts);
}

/// Leaves out the code after which none of the user's can run: the shared `return`, unwinding, and failed checks.
fn cut_off_tails(nodes: &mut [Node]) {
    let mut before = vec![Vec::new(); nodes.len()];
    for (at, node) in nodes.iter().enumerate() {
        node.edges().for_each(|edge| before[edge.to].push((at, edge.kind)));
    }
    let with = |wanted: fn(&Node) -> bool| {
        nodes.iter().enumerate().filter(move |(_, node)| wanted(node)).map(|(at, _)| at)
    };
    let is_users = |node: &Node| {
        let decides = matches!(node.branch, Some((Branch::Source, _)))
            && node.exits.iter().any(|edge| !matches!(edge.choice, Choice::Catch | Choice::Unwind));
        decides || node.items.iter().any(|item| item.position.is_some())
    };
    let is_return = |node: &Node| {
        node.items.iter().any(|item| item.statement.is_some_and(|own| own.kind == Kind::Return))
    };
    let leads_to_user = closure(nodes.len(), with(is_users), |at| before[at].iter().map(|&(from, _)| from));
    let returns = closure(nodes.len(), with(is_return), |at| {
        before[at].iter().filter(|(_, kind)| *kind == ExitKind::Normal).map(|&(from, _)| from)
    });
    for node in nodes {
        node.throws.retain(|(_, edge)| leads_to_user[edge.to]);
        if let Some((branch, item)) = node.branch {
            let is_decided = |edge: &Edge| branch == Branch::Source && edge.choice != Choice::Unwind;
            let count = node.exits.len();
            node.exits.retain(|edge| {
                leads_to_user[edge.to] || is_decided(edge) || branch != Branch::Source && returns[edge.to]
            });
            if node.exits.len() < count {
                node.items[item].hazard = node.items[item].hazard.max(Hazard::Fault);
            }
        }
        node.exits.iter_mut().filter(|edge| !leads_to_user[edge.to]).for_each(|edge| edge.to = END);
    }
}
