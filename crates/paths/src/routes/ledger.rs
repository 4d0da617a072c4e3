//! Which paths are still untested, and which of them the walk so far is in the middle of.
//!
//! The DAG shares the tails of paths, so it cannot say that one path is covered and its neighbour is not. The
//! ledger unfolds it into a trie of prefixes, only where a covered path or the walk has been, and each prefix
//! counts the untested paths that begin with it.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::Task;
use crate::{Node, PrimePaths, Vertex};

/// Where a path ends. A route can cover any number of the first kind, and then one of the second.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Inside,
    AtExit,
}

/// By [`Ending`]. A count that saturates is more than any tests could use up.
type Counts = [u64; 2];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Prefix(u32);
entity_impl!(Prefix);

struct PrefixData {
    parent: Option<Prefix>,
    node: Node,
    left: Counts,
}

/// The walk has spelled `prefix` since the position `start`.
#[derive(Clone, Copy)]
struct Match {
    prefix: Prefix,
    start: usize,
}

/// The untested paths that a step would go on with.
pub struct Continuations {
    /// The earliest position at which one of them starts.
    pub oldest: usize,
    /// How many positions have one.
    pub starts: usize,
}

pub struct Ledger<'a> {
    paths: &'a PrimePaths,
    totals: SecondaryMap<Node, Counts>,
    prefixes: PrimaryMap<Prefix, PrefixData>,
    longer: FxHashMap<(Prefix, Node), Prefix>,
    roots: SecondaryMap<Vertex, Option<Prefix>>,
    walk: Vec<Vertex>,
    /// For each position, where its entries in `matches` and `credits` begin.
    marks: Vec<(usize, usize)>,
    matches: Vec<Match>,
    /// The paths that routes have covered: the first `committed` by earlier routes, and the rest by the walk.
    credits: Vec<(Prefix, Counts)>,
    committed: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(Task { graph, paths, covered, .. }: Task<'a>) -> Self {
        let mut totals = SecondaryMap::<Node, Counts>::with_capacity(paths.nodes().len());
        for node in paths.nodes() {
            totals[node] = match paths.children(node) {
                [] if graph.successors(paths.vertex(node)).is_empty() => [0, 1],
                [] => [1, 0],
                children => children.iter().fold([0; 2], |sum: Counts, &child| {
                    [0, 1].map(|ending| sum[ending].saturating_add(totals[child][ending]))
                }),
            };
        }
        let (mut prefixes, mut roots) = (PrimaryMap::new(), SecondaryMap::new());
        for &node in paths.roots() {
            roots[paths.vertex(node)] =
                Some(prefixes.push(PrefixData { parent: None, node, left: totals[node] }));
        }
        let mut ledger = Self {
            paths,
            totals,
            prefixes,
            longer: FxHashMap::default(),
            roots,
            walk: Vec::new(),
            marks: Vec::new(),
            matches: Vec::new(),
            credits: Vec::new(),
            committed: 0,
        };
        for (first, rest) in covered.iter().filter_map(|path| path.split_first()) {
            let whole = ledger.roots[*first]
                .and_then(|root| rest.iter().try_fold(root, |prefix, &vertex| ledger.step(prefix, vertex)));
            whole.into_iter().for_each(|prefix| ledger.credit_if_whole(prefix));
        }
        ledger.credits.clear();
        ledger
    }

    fn step(&mut self, prefix: Prefix, vertex: Vertex) -> Option<Prefix> {
        let children = self.paths.children(self.prefixes[prefix].node);
        let node =
            children[children.binary_search_by_key(&vertex, |&child| self.paths.vertex(child)).ok()?];
        let fresh = || self.prefixes.push(PrefixData { parent: Some(prefix), node, left: self.totals[node] });
        Some(*self.longer.entry((prefix, node)).or_insert_with(fresh))
    }

    fn credit_if_whole(&mut self, prefix: Prefix) {
        let PrefixData { node, left, .. } = self.prefixes[prefix];
        if left != [0; 2] && self.paths.children(node).is_empty() {
            self.adjust(prefix, left, u64::wrapping_sub);
            self.credits.push((prefix, left));
        }
    }

    fn adjust(&mut self, whole: Prefix, by: Counts, operation: fn(u64, u64) -> u64) {
        let mut next = Some(whole);
        while let Some(prefix) = next {
            let data = &mut self.prefixes[prefix];
            data.left = [0, 1].map(|ending| operation(data.left[ending], by[ending]));
            next = data.parent;
        }
    }

    fn withdraw_credits(&mut self, kept: usize) {
        for (prefix, amount) in self.credits.split_off(kept) {
            self.adjust(prefix, amount, u64::wrapping_add);
        }
    }

    fn current_matches(&self) -> std::ops::Range<usize> {
        self.marks.last().map_or(0, |&(first, _)| first)..self.matches.len()
    }

    pub fn walk(&self) -> &[Vertex] {
        &self.walk
    }

    pub fn push(&mut self, vertex: Vertex) {
        let before = self.current_matches();
        self.marks.push((self.matches.len(), self.credits.len()));
        for index in before {
            let Match { prefix, start } = self.matches[index];
            self.step(prefix, vertex).into_iter().for_each(|prefix| self.follow(Match { prefix, start }));
        }
        self.roots[vertex]
            .into_iter()
            .for_each(|prefix| self.follow(Match { prefix, start: self.walk.len() }));
        self.walk.push(vertex);
    }

    fn follow(&mut self, found: Match) {
        self.credit_if_whole(found.prefix);
        self.matches.extend((self.prefixes[found.prefix].left != [0; 2]).then_some(found));
    }

    /// Shortens the walk, and takes back what its end had covered.
    pub fn truncate(&mut self, length: usize) {
        if let Some(&(matches, credits)) = self.marks.get(length) {
            self.withdraw_credits(credits);
            self.matches.truncate(matches);
            self.marks.truncate(length);
            self.walk.truncate(length);
        }
    }

    /// How many untested paths the walk covers.
    pub fn gain(&self) -> usize {
        self.credits.len() - self.committed
    }

    /// Whether the walk's last step covered a path with this ending.
    pub fn just_covered(&self, ending: Ending) -> bool {
        let latest = self.marks.last().map_or(&[][..], |&(_, first)| &self.credits[first..]);
        latest.iter().any(|(_, amount)| amount[ending as usize] > 0)
    }

    /// Counts the walk's paths as covered, and starts a new one.
    pub fn commit(&mut self) {
        self.committed = self.credits.len();
        self.matches.clear();
        self.marks.clear();
        self.walk.clear();
    }

    /// Goes back to what the tests alone have covered.
    pub fn forget_routes(&mut self) {
        self.withdraw_credits(0);
        self.commit();
    }

    /// Whether an untested path with this ending starts at `vertex`.
    pub fn has_start(&self, vertex: Vertex, ending: Ending) -> bool {
        self.roots[vertex].is_some_and(|root| self.prefixes[root].left[ending as usize] > 0)
    }

    pub fn continuations(&mut self, next: Vertex, ending: Ending) -> Option<Continuations> {
        let mut continuations = None;
        for index in self.current_matches() {
            let Match { prefix, start } = self.matches[index];
            if self.step(prefix, next).is_some_and(|longer| self.prefixes[longer].left[ending as usize] > 0) {
                continuations.get_or_insert(Continuations { oldest: start, starts: 0 }).starts += 1;
            }
        }
        continuations
    }
}
