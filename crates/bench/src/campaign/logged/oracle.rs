//! Total and covered paths by brute force, from a function's source graph and a run's log, as
//! `docs/prime-paths.md` defines them. It shares no code with the product.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// A statement that logs. The entry and the choice of a handler do not, and have no line.
#[derive(Default)]
pub struct Node {
    pub line: Option<u32>,
    pub next: Vec<usize>,
    /// Where an exception from it goes, if that is in the function.
    pub throws: Option<usize>,
}

pub struct Function {
    pub name: String,
    pub is_coroutine: bool,
    /// The entry first.
    pub nodes: Vec<Node>,
    /// The node that only a second return from `setjmp` leads to. That call follows node 1.
    pub second_return: Option<usize>,
}

/// How a report, as JSON and as LCOV, differs from the log of the run.
pub fn disagreement(functions: &[Function], log: &str, report: &Value, lcov: &str) -> Option<String> {
    let mut calls = BTreeMap::<usize, Vec<usize>>::new();
    for line in log.lines() {
        let Some((Ok(call), Ok(node))) =
            line.split_once(' ').map(|(call, node)| (call.parse(), node.parse()))
        else {
            return Some(format!("the log has the line `{line}`"));
        };
        calls.entry(call).or_default().push(node);
    }
    // GCC has the body of a coroutine in a function of its own.
    let has_actors = report["functions"].to_string().contains(".actor]");
    functions.iter().enumerate().find_map(|(index, function)| {
        let logs = calls.range(1000 * index..1000 * (index + 1)).map(|(_, log)| log);
        let walks: Vec<_> = logs.flat_map(|log| function.walks(log)).collect();
        let is_own = |entry: &&Value| {
            let name = entry["name"].as_str().unwrap_or_default();
            name.split('(').next() == Some(&function.name)
                && name.ends_with(".actor]") == (function.is_coroutine && has_actors)
        };
        let entry = report["functions"].as_array().into_iter().flatten().find(is_own).unwrap_or(&Value::Null);
        let (covered, total) = function.count(&walks);
        let expected = [covered.to_string(), total.to_string()];
        if entry["covered"] != expected[0] || entry["total"] != expected[1] {
            return Some(format!(
                "{} has {covered} of {total} paths, not {} of {}",
                function.name, entry["covered"], entry["total"]
            ));
        }
        let ran: BTreeSet<_> = walks.iter().flatten().map(|&node| function.nodes[node].line).collect();
        let record = |line| format!("\nDA:{line},{}\n", u8::from(ran.contains(&Some(line))));
        let wrong =
            function.nodes.iter().filter_map(|node| node.line).find(|&line| !lcov.contains(&record(line)));
        wrong.map(|line| format!("the LCOV file lacks {}", record(line).trim()))
    })
}

impl Function {
    /// The log of one call, with the nodes that do not log. A second return goes on as a walk of its own.
    fn walks(&self, log: &[usize]) -> Vec<Vec<usize>> {
        let mut walks = vec![vec![0]];
        for &node in log {
            if Some(node) == self.second_return {
                walks.push(vec![0, 1]);
            }
            let walk = walks.last_mut().expect("there is one from the start");
            let last = &self.nodes[walk[walk.len() - 1]];
            let mut choice = last.throws.filter(|_| !last.next.contains(&node));
            while let Some(at) = choice {
                walk.push(at);
                let next = &self.nodes[at].next;
                choice = next.last().copied().filter(|_| !next.contains(&node));
            }
            walk.push(node);
        }
        walks
    }

    /// The maximal blocks. A throw ends none, but a block that can be left by one has its last statement apart.
    fn blocks(&self) -> Vec<Vec<usize>> {
        let ways_in = |to: usize| {
            self.nodes
                .iter()
                .flat_map(|node| node.next.iter().chain(&node.throws))
                .filter(|&&own| own == to)
                .count()
        };
        let continuation = |&at: &usize| match self.nodes[at].next[..] {
            [only] if at != 0 && ways_in(only) == 1 => Some(only),
            _ => None,
        };
        let continuations: BTreeSet<_> = (0..self.nodes.len()).filter_map(|at| continuation(&at)).collect();
        let mut blocks = Vec::new();
        for leader in (0..self.nodes.len()).filter(|at| !continuations.contains(at)) {
            let mut block: Vec<_> = std::iter::successors(Some(leader), continuation).collect();
            let (&last, others) = block.split_last().expect("it has its leader");
            if self.nodes[last].next.is_empty() && others.iter().any(|&at| self.nodes[at].throws.is_some()) {
                blocks.push(block.split_off(block.len() - 1));
            }
            blocks.push(block);
        }
        blocks
    }

    fn count(&self, walks: &[Vec<usize>]) -> (usize, usize) {
        let blocks = self.blocks();
        let led_by = |node: &usize| blocks.iter().position(|block| block[0] == *node);
        let successors = |block: &Vec<usize>| -> BTreeSet<_> {
            block
                .iter()
                .flat_map(|&at| self.nodes[at].next.iter().chain(&self.nodes[at].throws))
                .filter_map(led_by)
                .collect()
        };
        let successors: Vec<_> = blocks.iter().map(successors).collect();
        // Each walk as its blocks, with whether it reached the last statement of each.
        let visits = |walk: &Vec<usize>| -> Vec<_> {
            let visit =
                |(at, node)| led_by(node).map(|block| (block, walk[at..].starts_with(&blocks[block])));
            walk.iter().enumerate().filter_map(visit).collect()
        };
        let walks: Vec<_> = walks.iter().map(visits).collect();
        let is_simple = |path: &[usize]| {
            let are_distinct = |part: &[usize]| part.iter().collect::<BTreeSet<_>>().len() == part.len();
            are_distinct(&path[1..]) && are_distinct(&path[..path.len() - 1])
        };
        let (mut covered, mut total) = (0, 0);
        let mut pending: Vec<_> = (0..blocks.len()).map(|block| vec![block]).collect();
        while let Some(path) = pending.pop() {
            let count = pending.len();
            pending.extend(
                successors[path[path.len() - 1]]
                    .iter()
                    .map(|&next| [&path[..], &[next]].concat())
                    .filter(|longer| is_simple(longer)),
            );
            let mut before = (0..blocks.len()).filter(|&block| successors[block].contains(&path[0]));
            if pending.len() == count && !before.any(|block| is_simple(&[&[block], &path[..]].concat())) {
                let follows = |part: &[(usize, bool)]| {
                    part[part.len() - 1].1 && part.iter().map(|visit| &visit.0).eq(&path)
                };
                covered += usize::from(walks.iter().any(|walk| walk.windows(path.len()).any(follows)));
                total += 1;
            }
        }
        (covered, total)
    }
}
