//! The peer's paths, as gcov lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use primrose_testkit::{Run, Toolchain};
use serde::Deserialize;

use super::Build;

#[derive(Deserialize)]
struct Document {
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    file: PathBuf,
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default, rename = "prime_path_coverage")]
    uncovered: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    id: usize,
    sequence: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    block_id: usize,
    locations: Vec<Location>,
}

#[derive(Deserialize)]
struct Location {
    line_numbers: Vec<u32>,
}

/// The paths that no run has covered yet, by their numbers, as sequences of blocks.
#[derive(Default)]
pub struct Uncovered {
    pub paths: BTreeMap<usize, Vec<usize>>,
    pub lines: BTreeMap<usize, BTreeSet<u32>>,
}

/// For each function of an object, by file and name. Before any run, this is every path.
pub fn uncovered(build: &Build, object: &Path) -> Result<BTreeMap<(PathBuf, String), Uncovered>> {
    let json = build.command(Toolchain::Gcc16.tool("gcov")).words("-e -j -t").arg(object).succeeds();
    let mut found = BTreeMap::new();
    for file in serde_json::from_str::<Document>(&json)?.files {
        for function in file.functions {
            let entry: &mut Uncovered = found.entry((file.file.canonicalize()?, function.name)).or_default();
            for path in function.uncovered {
                entry.paths.insert(path.id, path.sequence.iter().map(|block| block.block_id).collect());
                for Block { block_id, locations } in path.sequence {
                    let lines = || locations.into_iter().flat_map(|location| location.line_numbers).collect();
                    entry.lines.entry(block_id).or_insert_with(lines);
                }
            }
        }
    }
    Ok(found)
}

/// Whether a path is a cycle, and its blocks, each once.
pub fn open_up<T: PartialEq>(path: &[T]) -> (bool, &[T]) {
    match path {
        [first, .., last] if first == last => (true, &path[1..]),
        _ => (false, path),
    }
}

/// GCC's numbers for a function's entry, which gcov's paths leave out, and for the block after it.
const ENTRY: usize = 0;
const FIRST: usize = 2;

/// gcov's graph, as its paths show it.
pub struct PeerGraph {
    lines: BTreeMap<usize, BTreeSet<u32>>,
    successors: BTreeMap<usize, BTreeSet<usize>>,
    predecessors: BTreeMap<usize, BTreeSet<usize>>,
    /// The function begins with a loop, so gcov has no block for paths to start from. This graph has one.
    pub lacked_entry: bool,
}

impl PeerGraph {
    pub fn new(all: &Uncovered) -> Self {
        let edges = || all.paths.values().flat_map(|path| path.windows(2)).map(|pair| (pair[0], pair[1]));
        let lacked_entry = edges().any(|(_, to)| to == FIRST);
        let mut lines = all.lines.clone();
        lines.extend(lacked_entry.then_some((ENTRY, BTreeSet::new())));
        let empty = || lines.keys().map(|&block| (block, BTreeSet::new())).collect();
        let mut graph = Self { successors: empty(), predecessors: empty(), lines, lacked_entry };
        for (from, to) in edges().chain(lacked_entry.then_some((ENTRY, FIRST))) {
            graph.successors.entry(from).or_default().insert(to);
            graph.predecessors.entry(to).or_default().insert(from);
        }
        graph
    }

    pub fn branches(&self) -> usize {
        self.successors.values().filter(|own| own.len() > 1).count()
    }

    /// A simple path is prime unless one more block, at either end, leaves it simple.
    pub fn is_prime(&self, path: &[usize]) -> bool {
        let (first, last) = (path[0], path[path.len() - 1]);
        open_up(path).0
            || self.successors[&last].iter().all(|next| path[1..].contains(next))
                && self.predecessors[&first].iter().all(|before| path[..path.len() - 1].contains(before))
    }

    /// Every prime path, as [`Self::leaders`], from among every simple path.
    pub fn by_brute_force(&self) -> Vec<Vec<usize>> {
        let mut found = Vec::new();
        let mut pending: Vec<Vec<usize>> = self.lines.keys().map(|&block| vec![block]).collect();
        while let Some(path) = pending.pop() {
            found.extend(self.is_prime(&path).then(|| self.leaders(&path)));
            if !open_up(&path).0 {
                let allowed =
                    self.successors[&path[path.len() - 1]].iter().filter(|next| !path[1..].contains(next));
                pending.extend(allowed.map(|&next| [&path[..], &[next]].concat()));
            }
        }
        found
    }

    fn continues(&self, block: usize) -> bool {
        let before = &self.predecessors[&block];
        before.len() == 1 && before.iter().all(|before| self.successors[before].len() == 1)
    }

    /// The same path, as the first block of each maximal one.
    pub fn leaders(&self, path: &[usize]) -> Vec<usize> {
        let (cycle, blocks) = open_up(path);
        let mut leaders: Vec<usize> =
            blocks.iter().copied().filter(|&block| !self.continues(block)).collect();
        leaders.extend(leaders.first().copied().filter(|_| cycle));
        leaders
    }

    /// The lines of each maximal block, by its first block.
    pub fn maximal_blocks(&self) -> BTreeMap<usize, BTreeSet<u32>> {
        let next =
            |block: &usize| self.successors[block].first().copied().filter(|&next| self.continues(next));
        let lines = |leader| {
            std::iter::successors(Some(leader), next).flat_map(|block| &self.lines[&block]).copied().collect()
        };
        self.lines
            .keys()
            .filter(|&&block| !self.continues(block))
            .map(|&leader| (leader, lines(leader)))
            .collect()
    }

    /// A `return` that several share has the line of just one of them.
    pub fn shared_return_lines(&self) -> BTreeSet<u32> {
        let shared = self
            .lines
            .iter()
            .filter(|(block, _)| self.successors[block].is_empty() && !self.continues(**block));
        shared.flat_map(|(_, lines)| lines).copied().collect()
    }
}
