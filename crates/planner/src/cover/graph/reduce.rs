//! Takes the compiler's own branches out of the graph, by rules that are tried in this order until none applies.
//!
//! | Rule | Example |
//! |---|---|
//! | A chain becomes one node | |
//! | A region with no decision of the user's is contracted into its branch | `delete p`, an array's constructors |
//! | An edge that brings a known flag is threaded through the test of that flag | `break` past a destructor |
//! | An edge passes through code that is all the compiler's | A landing pad |
//! | The two tests of a rotated loop become one | `#pragma omp for` |
//!
//! What is left guards a decision of the user's. The edges round that decision become bypasses.

use std::collections::BTreeMap;

use primrose_coverage::record::Choice;
use primrose_paths::ExitKind;
use rustc_hash::FxHashSet;

use super::{END, Edge, Evaluated, Hazard, Item, Node, drop_unreachable};
use crate::cover::description::{Author, Branch, Function, Kind, Value, Variable};

pub fn reduce<'f>(function: &'f Function, nodes: &mut Vec<Node<'f>>) {
    let flags = flags(function);
    let conditions = function.operands.iter().filter(|operand| !operand.is_decision && operand.first == 0);
    let conditions = conditions.filter_map(|operand| Some(operand.tested.as_ref()?.block)).collect();
    let is_added = |node: &Node| node.branch.is_some_and(|(branch, _)| branch != Branch::Source);
    // The empty blocks of a function that has nothing to take out stay, as gcov has them.
    let mut is_plain = !function.has_forwarders
        && !nodes.iter().skip(1).any(|node| is_added(node) || !node.throws.is_empty() || node.is_start);
    loop {
        while contract(nodes) {}
        if thread(nodes, &flags, &conditions) {
            is_plain = false;
        } else if is_plain || !(pass_through(nodes, &flags) || merge_loop_tests(nodes)) {
            break;
        }
        drop_unreachable(nodes);
    }
    bypass(nodes, function.author);
}

/// The temporaries that are tested, and those that they are computed from.
fn flags(function: &Function) -> FxHashSet<Variable> {
    let tests = function.blocks.iter().filter_map(|block| block.test.as_ref());
    let mut flags: FxHashSet<_> = tests.map(|test| test.variable).collect();
    for statement in function.blocks.iter().rev().flat_map(|block| block.statements.iter().rev()) {
        if let Value::Copy(from) | Value::Equals(from, _) | Value::Differs(from, _) = statement.value
            && flags.contains(&statement.writes)
        {
            flags.insert(from);
        }
    }
    flags
}

/// Whether the item is the compiler's own, or only sets one of its flags.
fn is_glue(item: &Item, flags: &FxHashSet<Variable>) -> bool {
    item.position.is_none()
        || item.statement.is_some_and(|own| {
            own.kind != Kind::Jump && own.value != Value::Unknown && flags.contains(&own.writes)
        })
}

/// The value that `variable` is sure to have after these items, which are given last first.
fn value_after<'i, 'f: 'i>(mut variable: Variable, items: impl Iterator<Item = &'i Item<'f>>) -> Option<i64> {
    let mut comparisons = Vec::new();
    for (item, statement) in items.filter_map(|item| Some((item, item.statement?))) {
        match statement.value {
            _ if statement.writes != variable => {}
            _ if item.is_optional => return None,
            Value::Unknown | Value::Mark(_) => return None,
            Value::Constant(value) => {
                let compare = |value, &(other, equal): &(i64, bool)| i64::from((value == other) == equal);
                return Some(comparisons.iter().rev().fold(value, compare));
            }
            Value::Copy(from) => variable = from,
            Value::Equals(from, other) | Value::Differs(from, other) => {
                comparisons.push((other, matches!(statement.value, Value::Equals(..))));
                variable = from;
            }
        }
    }
    None
}

fn in_degrees(nodes: &[Node]) -> Vec<u32> {
    let mut in_degrees = vec![0; nodes.len()];
    nodes
        .iter()
        .flat_map(Node::edges)
        .filter(|edge| edge.to != END)
        .for_each(|edge| in_degrees[edge.to] += 1);
    in_degrees
}

/// Puts the target of `edge` at the end of `node`. Gives the position of its first item.
fn append<'f>(node: &mut Node<'f>, edge: Edge<'f>, next: &mut Node<'f>) -> usize {
    node.items.extend(edge.passed);
    let offset = node.items.len();
    next.items[0].route = edge.route;
    node.items.append(&mut next.items);
    node.throws.extend(next.throws.drain(..).map(|(item, edge)| (offset + item, edge)));
    node.is_merged |= next.is_merged;
    offset
}

fn contract(nodes: &mut [Node]) -> bool {
    let (mut in_degrees, mut changed) = (in_degrees(nodes), false);
    for at in 0..nodes.len() {
        let mut node = std::mem::take(&mut nodes[at]);
        while !node.is_start && contract_once(at, &mut node, nodes, &mut in_degrees) {
            changed = true;
        }
        nodes[at] = node;
    }
    changed
}

fn contract_once<'f>(at: usize, node: &mut Node<'f>, nodes: &mut [Node<'f>], in_degrees: &mut [u32]) -> bool {
    let is_own = |to: usize, in_degrees: &[u32]| to != END && to != at && in_degrees[to] == 1;
    let forget = |edge: &Edge, in_degrees: &mut [u32]| {
        in_degrees.get_mut(edge.to).into_iter().for_each(|count| *count -= 1)
    };
    if let [only] = &mut node.exits[..] {
        (node.branch, node.test, node.suspends) = (None, None, false);
        if only.choice != Choice::Catch {
            only.choice = Choice::Next;
        }
        if !is_own(only.to, in_degrees) {
            return false;
        }
        let edge = node.exits.remove(0);
        let mut next = std::mem::take(&mut nodes[edge.to]);
        let offset = append(node, edge, &mut next);
        node.branch = next.branch.map(|(branch, item)| (branch, offset + item));
        (node.exits, node.test, node.suspends) = (next.exits, next.test, next.suspends);
        return true;
    }
    let Some((branch, first)) =
        node.branch.filter(|&(branch, _)| branch != Branch::Source && !node.exits.is_empty())
    else {
        return false;
    };
    if branch == Branch::Flag {
        let taken = node
            .test
            .and_then(|test| Some(test.exit_for(value_after(test.variable, node.items.iter().rev())?)));
        let untaken = node.exits.extract_if(.., |edge| taken.is_some_and(|taken| edge.exit != taken));
        return untaken.map(|edge| forget(&edge, in_degrees)).count() > 0;
    }
    let twins = (1..node.exits.len()).find_map(|later| {
        Some((node.exits[..later].iter().position(|edge| edge.to == node.exits[later].to)?, later))
    });
    let end = node.exits.iter().position(|edge| edge.to == END).filter(|_| node.suspends);
    let back = node.exits.iter().position(|edge| edge.to == at).filter(|_| {
        matches!(branch, Branch::Added | Branch::Shared)
            || is_one_operation(&node.items[first..=first], &node.items)
    });
    let is_arm = |edge: &Edge| is_own(edge.to, in_degrees) && can_contract(at, node, branch, edge.to, nodes);
    if let Some((earlier, later)) = twins {
        let edge = node.exits.remove(later);
        forget(&edge, in_degrees);
        node.exits[earlier].merge(edge);
        node.enclose(first);
    } else if let Some(back) = back {
        let edge = node.exits.remove(back);
        forget(&edge, in_degrees);
        node.items.extend(edge.passed);
        node.enclose(0);
        (node.items[0].before, node.branch) = (None, Some((branch, 0)));
    } else if let Some(arm) = node.exits.iter().position(is_arm) {
        let edge = node.exits.remove(arm);
        let (choice, mut next) = (edge.choice.clone(), std::mem::take(&mut nodes[edge.to]));
        append(node, edge, &mut next);
        if let [only] = &mut next.exits[..] {
            only.choice = choice;
        }
        node.exits.splice(arm..arm, next.exits);
        node.suspends |= next.suspends;
        node.enclose(first);
    } else if let Some(end) = end {
        // The function returns, but the coroutine has not ended.
        node.exits.remove(end);
    } else {
        return false;
    }
    true
}

/// Whether all of the user's `items` are at the positions of those that are `known`.
fn is_one_operation(known: &[Item], items: &[Item]) -> bool {
    let locations = |items: &[Item]| {
        items.iter().filter_map(|item| Some(item.position?.location)).collect::<FxHashSet<_>>()
    };
    locations(items).is_subset(&locations(known))
}

/// Whether the node `arm`, which only `node` leads to, is part of the operation that `node` ends with.
fn can_contract(at: usize, node: &Node, branch: Branch, arm: usize, nodes: &[Node]) -> bool {
    let next = &nodes[arm];
    // The test of an OpenMP loop may stay, so it must not take in a branch that can still go.
    let decides = next.exits.len() > 1
        && matches!(
            (branch, next.branch),
            (_, Some((Branch::Source | Branch::Flag, _))) | (Branch::Skips, Some((Branch::Added, _)))
        );
    // What comes after a loop may be no more than the flag for a clean-up, which must stay known.
    let sets_flag =
        |item: &Item| item.statement.is_some_and(|own| own.kind == Kind::Jump && own.value != Value::Unknown);
    if decides || next.exits.is_empty() || next.items.iter().any(sets_flag) {
        return false;
    }
    let line = node.items.iter().rev().find_map(|item| Some(item.position?.line));
    let is_earlier = |item: &Item| item.position.is_some_and(|position| Some(position.line) != line);
    let last_line = &node.items[node.items.iter().rposition(is_earlier).map_or(0, |at| at + 1)..];
    if is_one_operation(last_line, &next.items) {
        return true;
    }
    let others = || node.exits.iter().map(|edge| edge.to).filter(|&to| to != arm);
    let meets = |to: usize| {
        others().any(|other| {
            other == to
                || other != END && other != at && matches!(&nodes[other].exits[..], [only] if only.to == to)
        })
    };
    // A coroutine returns when it is suspended and when it ends, but those paths do not meet.
    let rejoins = next.exits.iter().any(|edge| meets(edge.to) && !(node.suspends && edge.to == END));
    let loops = next.exits.iter().all(|edge| edge.to == at);
    let mut lines = next.items.iter().filter_map(|item| item.position).map(|position| position.line);
    match branch {
        Branch::Added => rejoins || loops,
        Branch::Skips => rejoins && lines.all(|own| Some(own) == line),
        // A thread that passes by knows that another has begun the region, and so that it will get to the first call.
        Branch::Shared => {
            let users = next.items.iter().filter(|item| item.position.is_some());
            let mut from_call = users.skip_while(|item| item.hazard != Hazard::Call);
            let call_line = from_call.next().map(|item| item.line);
            (rejoins || loops) && next.exits.len() == 1 && from_call.all(|item| Some(item.line) == call_line)
        }
        _ => false,
    }
}

/// Takes `edge` on through the node that it leads to, and out by `exit`.
fn extend<'f>(edge: &mut Edge<'f>, through: &[Item<'f>], exit: &Edge<'f>) {
    edge.route.extend(through.iter().flat_map(|item| &item.route).chain(&exit.route));
    let matters = |item: &&Item| {
        item.hazard != Hazard::None
            || item.evaluated.is_some()
            || item.statement.is_some_and(|own| own.writes.is_temporary())
    };
    let passed = |item: &Item<'f>| Item {
        position: None,
        line: None,
        before: None,
        route: Vec::new(),
        is_tail_call: false,
        ..*item
    };
    edge.passed.extend(through.iter().chain(&exit.passed).filter(matters).map(passed));
    (edge.to, edge.block) = (exit.to, exit.block);
}

/// The `conditions` are the blocks that test one operand among several. Those with both values keep their branches.
fn thread(nodes: &mut [Node], flags: &FxHashSet<Variable>, conditions: &FxHashSet<usize>) -> bool {
    let only_tests = |node: &Node| {
        let mut before_test = node.items.iter().rev().skip(1);
        node.test.is_some() && node.throws.is_empty() && before_test.all(|item| is_glue(item, flags))
    };
    // For each node that only tests a flag, the exit that each edge into it is sure to take.
    let mut outcomes: Vec<Option<Vec<(usize, usize, usize)>>> =
        nodes.iter().map(|node| only_tests(node).then(Vec::new)).collect();
    for (from, node) in nodes.iter().enumerate() {
        for (index, edge) in node.edges().enumerate() {
            let Some(slot @ Some(_)) = outcomes.get_mut(edge.to) else { continue };
            let (next, test) = (&nodes[edge.to], nodes[edge.to].test.expect("it only tests"));
            let own = if edge.kind == ExitKind::Throw { &[] } else { &node.items[..] };
            let items = own.iter().chain(&edge.passed).chain(&next.items).rev();
            match value_after(test.variable, items).filter(|_| from != edge.to) {
                Some(value) => slot.get_or_insert_default().push((from, index, test.exit_for(value))),
                None => *slot = None,
            }
        }
    }
    let (mut changed, mut has_new_edge) = (false, vec![false; nodes.len()]);
    for (at, outcomes) in outcomes.into_iter().enumerate() {
        // An edge that was threaded to here a moment ago has no outcome yet.
        let is_current = |outcomes: &Vec<(usize, usize, usize)>| {
            !has_new_edge[at]
                && !outcomes.is_empty()
                && outcomes.iter().all(|&(from, ..)| !nodes[from].items.is_empty())
        };
        let Some(outcomes) = outcomes.filter(is_current) else { continue };
        let is_condition = nodes[at].items.last().is_some_and(|test| conditions.contains(&test.block));
        if is_condition && outcomes.iter().any(|&(.., exit)| exit != outcomes[0].2) {
            continue;
        }
        let mut node = std::mem::take(&mut nodes[at]);
        for (from, index, exit) in outcomes {
            let edge = nodes[from].edges_mut().nth(index).expect("it was counted");
            match node.exits.iter().find(|own| own.exit == exit) {
                Some(exit) => {
                    let test = node.items.last_mut().expect("it has a test");
                    test.evaluated = Some(Evaluated::Test(test.block, exit.choice == Choice::True));
                    extend(edge, &node.items, exit)
                }
                None => edge.to = END,
            }
            has_new_edge.get_mut(edge.to).into_iter().for_each(|is_new| *is_new = true);
        }
        changed = true;
    }
    changed
}

fn pass_through(nodes: &mut [Node], flags: &FxHashSet<Variable>) -> bool {
    let is_straight = |node: &Node| !node.is_start && node.exits.len() == 1 && node.throws.is_empty();
    let is_passage = |node: &Node| is_straight(node) && node.items.iter().all(|item| is_glue(item, flags));
    let is_passage: Vec<bool> = nodes.iter().map(is_passage).collect();
    let mut changed = false;
    for at in (0..nodes.len()).filter(|&at| !is_passage[at]) {
        let mut node = std::mem::take(&mut nodes[at]);
        for edge in node.edges_mut() {
            // A cycle of passages has no path to the user's code, so it is a tail and was cut off.
            for _ in 0..nodes.len() {
                if edge.to == END || !is_passage[edge.to] {
                    break;
                }
                let passage = &nodes[edge.to];
                extend(edge, &passage.items, &passage.exits[0]);
                changed = true;
            }
        }
        node.throws.retain(|(_, edge)| edge.to != END);
        nodes[at] = node;
    }
    changed
}

/// An OpenMP loop, or a Fortran one with a step, is tested before it and at its end. The source has one test.
fn merge_loop_tests(nodes: &mut Vec<Node>) -> bool {
    let test_of = |node: &Node| match (node.branch?, &node.exits[..]) {
        ((branch @ (Branch::Skips | Branch::Unknown), first), [one, other])
            if node.items[first].before.is_some() =>
        {
            let position = node.items[first].position.filter(|_| branch == Branch::Unknown);
            let targets = [one.to.min(other.to), one.to.max(other.to)];
            Some((targets, position.map(|own| (own.line.number, own.column))))
        }
        _ => None,
    };
    let mut tests = BTreeMap::new();
    for at in 0..nodes.len() {
        let Some(key @ (targets, _)) = test_of(&nodes[at]) else { continue };
        // With a chunk size, the test at the end goes back to the one before.
        let is_header = |&[body, header]: &[usize; 2]| {
            header != END
                && header != at
                && nodes[header].items.iter().all(|item| item.position.is_none())
                && test_of(&nodes[header]).is_some_and(|(own, _)| own.contains(&body))
        };
        let orders = [targets, [targets[1], targets[0]]];
        let test = match (tests.insert(key, at), orders.iter().find(|pair| is_header(pair))) {
            (Some(earlier), _) => detach_branch(nodes, earlier),
            (None, Some(&[_, header])) => header,
            (None, None) => continue,
        };
        let later = detach_branch(nodes, at);
        nodes[at].exits[0].to = test;
        let Node { items, exits, .. } = std::mem::take(&mut nodes[later]);
        let node = &mut nodes[test];
        node.items.extend(items);
        for edge in exits {
            if let Some(own) = node.exits.iter_mut().find(|own| own.to == edge.to) {
                own.merge(edge);
            }
        }
        node.enclose(0);
        (node.items[0].before, node.branch, node.is_merged) = (None, Some((Branch::Source, 0)), true);
        for exit in 0..nodes[test].exits.len() {
            let loops = region(nodes, nodes[test].exits[exit].to, &[test]).contains(&at);
            nodes[test].exits[exit].choice = if loops { Choice::True } else { Choice::False };
        }
        return true;
    }
    false
}

/// The nodes that `from` leads to before any of the `bounds`.
fn region(nodes: &[Node], from: usize, bounds: &[usize]) -> FxHashSet<usize> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![from]);
    while let Some(at) = pending.pop() {
        if at != END && !bounds.contains(&at) && found.insert(at) {
            pending.extend(nodes[at].exits.iter().map(|edge| edge.to));
        }
    }
    found
}

/// Moves a node's branch into a new node, which has the last line before it if it has none of its own.
fn detach_branch(nodes: &mut Vec<Node>, at: usize) -> usize {
    let to = nodes.len();
    let node = &mut nodes[at];
    let (branch, first) = node.branch.take().expect("it branches");
    let mut items = node.items.split_off(first);
    let points = items[0].before.into_iter().collect();
    items[0].line = items[0].line.or(node.items.iter().rev().find_map(|item| item.line));
    let exits = std::mem::take(&mut node.exits);
    node.exits =
        vec![Edge { to, choice: Choice::Next, points, route: Vec::new(), passed: Vec::new(), ..exits[0] }];
    node.test = None;
    nodes.push(Node { items, exits, branch: Some((branch, 0)), ..Node::default() });
    to
}

fn bypass(nodes: &mut [Node], author: Author) {
    let is_left = |node: &Node| {
        matches!(node.branch, Some((Branch::Added | Branch::Skips | Branch::Shared, _)))
            && node.exits.len() > 1
    };
    let left: Vec<usize> = (0..nodes.len()).filter(|&at| is_left(&nodes[at])).collect();
    let in_degrees = in_degrees(nodes);
    for &at in &left {
        let node = &nodes[at];
        // Whether one exit leads into a region that has no other edge in, and from there to the other exit's target.
        let guards = |(into, round): &(usize, usize)| {
            let (first, join) = (node.exits[*into].to, node.exits[*round].to);
            let inside = region(nodes, first, &[join, at]);
            let targets = || inside.iter().flat_map(|&own| &nodes[own].exits).map(|edge| edge.to);
            let edges = inside.iter().flat_map(|&own| nodes[own].edges());
            let entered = 1 + edges.filter(|edge| inside.contains(&edge.to)).count();
            let is_joined = targets().any(|to| to == join) && targets().all(|to| to != at);
            is_joined && inside.iter().map(|&own| in_degrees[own] as usize).sum::<usize>() <= entered
        };
        let branch = node.branch.map(|(branch, _)| branch);
        // No one run need go through two regions that threads share, or the initialisers of two priorities.
        let is_apart = left.len() > 1 && (branch == Some(Branch::Shared) || author == Author::Globals);
        let guarded =
            [(0, 1), (1, 0)].into_iter().find(|pair| node.exits.len() == 2 && !is_apart && guards(pair));
        if guarded.is_none() && branch == Some(Branch::Skips) {
            continue;
        }
        for (index, edge) in nodes[at].exits.iter_mut().enumerate() {
            edge.choice = Choice::Next;
            if guarded.is_none_or(|(into, _)| index != into) {
                edge.kind = ExitKind::Bypass;
            }
        }
    }
}
