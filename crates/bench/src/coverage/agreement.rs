//! Every function's paths, and those that a workload covers, against gcov's at `-O0`.
//!
//! gcov cuts blocks at calls, so a cycle has more rotations there. Both sides are therefore brought to maximal
//! blocks, each named by its lines, and a cycle stands for all its rotations.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use primrose_coverage::record::Choice;
use primrose_coverage::report::Function;
use primrose_coverage::{Data, Report};
use primrose_paths::Family::Ordinary;
use primrose_paths::Vertex;
use primrose_testkit::Run;

use super::gcov::{self, PeerGraph, Uncovered, open_up};
use super::{Build, OURS, Variant};
use crate::catalogue;
use crate::table::Table;

/// Lua would seed its hashes and its sorting from addresses and the time, and cache strings by address, and so take
/// other paths in each run.
pub(super) const OPTIONS: &str =
    "-O0 -Dluai_makeseed(L)=0 -Dl_randomizePivot()=0 -DSTRCACHE_N=1 -DSTRCACHE_M=2";

type Lines = BTreeSet<u32>;
/// Whether it is a cycle, and its lines.
type Spelling = (bool, Vec<u32>);

fn least_rotation<T: Ord + Copy>(items: &[T]) -> Vec<T> {
    let rotation = |start: usize| items[start..].iter().chain(&items[..start]).copied();
    let least = (0..items.len()).min_by(|&one, &other| rotation(one).cmp(rotation(other)));
    rotation(least.unwrap_or(0)).collect()
}

/// How many paths have each spelling. Several do where one line has several branches.
fn spell<B: Ord + Copy>(paths: &[Vec<B>], lines_of: &BTreeMap<B, Lines>) -> BTreeMap<Spelling, usize> {
    let merged = paths.iter().map(|path| match open_up(path) {
        (true, blocks) => (true, least_rotation(blocks)),
        (false, blocks) => (false, blocks.to_vec()),
    });
    let mut counts = BTreeMap::new();
    for (cycle, blocks) in merged.collect::<BTreeSet<_>>() {
        let mut lines: Vec<u32> = blocks.iter().flat_map(|block| &lines_of[block]).copied().collect();
        lines.dedup();
        if cycle && lines.len() > 1 && lines.first() == lines.last() {
            lines.pop();
        }
        *counts.entry((cycle, if cycle { least_rotation(&lines) } else { lines })).or_default() += 1;
    }
    counts
}

fn our_lines(function: &Function, vertex: Vertex) -> Lines {
    // The entry's only line is the function's own, which gcov puts in the first block.
    let segments =
        function.model.blocks[Ordinary].segments(vertex).iter().filter(|segment| segment.as_u32() != 0);
    segments.flat_map(|&segment| &function.record().segment(segment).lines).map(|line| line.number).collect()
}

/// One function on both sides, with each block's lines cut down to those that both sides have.
struct Sides {
    ours: BTreeMap<Vertex, Lines>,
    theirs: BTreeMap<usize, Lines>,
}

impl Sides {
    fn new(function: &Function, peer: &PeerGraph) -> Self {
        let vertices = function.model.blocks[Ordinary].graph.vertices();
        let ours = vertices.map(|vertex| (vertex, our_lines(function, vertex))).collect();
        let mut sides = Self { ours, theirs: peer.maximal_blocks() };
        sides
            .keep_lines(|line, ours, theirs| ours > 0 && theirs > 0 && line != function.record().line.number);
        sides
    }

    /// `wanted` gets a line, and how many blocks have it on each side.
    fn keep_lines(&mut self, wanted: impl Fn(u32, usize, usize) -> bool) {
        let mut counts = BTreeMap::<u32, [usize; 2]>::new();
        self.ours.values().flatten().for_each(|&line| counts.entry(line).or_default()[0] += 1);
        self.theirs.values().flatten().for_each(|&line| counts.entry(line).or_default()[1] += 1);
        for lines in self.ours.values_mut().chain(self.theirs.values_mut()) {
            lines.retain(|line| wanted(*line, counts[line][0], counts[line][1]));
        }
    }

    fn agree(&self, ours: &[Vec<Vertex>], theirs: &[Vec<usize>]) -> bool {
        spell(ours, &self.ours) == spell(theirs, &self.theirs)
    }

    /// Whether the same lines follow one another, however many ways there are within a line.
    fn agree_between_lines(&self, ours: &[Vec<Vertex>], theirs: &[Vec<usize>]) -> bool {
        let steps = |spellings: BTreeMap<Spelling, usize>| -> BTreeSet<(u32, u32)> {
            let of_path = |(cycle, lines): &Spelling| -> Vec<_> {
                let next = lines.iter().skip(1).chain(lines.first().filter(|_| *cycle));
                lines.iter().copied().zip(next.copied()).collect()
            };
            spellings.keys().flat_map(of_path).filter(|(from, to)| from != to).collect()
        };
        steps(spell(ours, &self.ours)) == steps(spell(theirs, &self.theirs))
    }
}

/// How a function's paths compare, and how its covered ones do.
fn compare(function: &Function, all: &Uncovered, left: &Uncovered) -> [&'static str; 2] {
    let mut choices = function.record().segments.iter().flat_map(|segment| &segment.choices);
    if choices.any(|choice| matches!(choice, Choice::Goto(_))) {
        return ["gcov leaves out the edges of a computed goto"; 2];
    }
    if all.paths.is_empty() {
        return ["gcov gave up"; 2];
    }
    let (peer, blocks) = (PeerGraph::new(all), &function.model.blocks[Ordinary]);
    let listed = |wanted: &dyn Fn(&usize) -> bool| -> Vec<_> {
        let prime = all.paths.iter().filter(|(id, path)| wanted(id) && peer.is_prime(path));
        prime.map(|(_, path)| peer.leaders(path)).collect()
    };
    let (ours, theirs): (Vec<_>, _) = (function.paths[Ordinary].iter().collect(), listed(&|_| true));
    let mut sides = Sides::new(function, &peer);
    let on_same_lines = sides.agree(&ours, &theirs);
    if !on_same_lines {
        let returns = peer.shared_return_lines();
        sides.keep_lines(|line, ours, theirs| ours == theirs && !returns.contains(&line));
    }
    let loop_free = !ours.iter().any(|path| open_up(path).0);
    let within_lines = other_branches(function, &peer).filter(|_| sides.agree_between_lines(&ours, &theirs));
    let totals = within_lines.unwrap_or_else(|| match sides.agree(&ours, &theirs) {
        _ if loop_free && ours.len() != all.paths.len() => UNEXPLAINED,
        true if loop_free && on_same_lines => "Loop-free: the same total and line sequences",
        true if loop_free => "Loop-free: the same total; a jump or a shared return has another line",
        true if theirs.len() < all.paths.len() => "The same, without gcov's paths that are not prime",
        true if on_same_lines => "The same line sequences",
        true => "The same; a jump or a shared return has another line",
        false if peer.lacked_entry && sides.agree(&ours, &peer.by_brute_force()) => {
            "gcov has no entry before a loop; with one, brute force on its graph gives ours"
        }
        false => UNEXPLAINED,
    });

    let ours: Vec<_> = function.coverage.paths[Ordinary].iter().map(|path| path.to_vec()).collect();
    let theirs = listed(&|id| !left.paths.contains_key(id));
    let ends_in_call = |path: &[Vertex]| {
        let last = path[path.len() - 1];
        blocks.graph.successors(last).is_empty()
            && blocks.segments(last).iter().any(|&segment| function.model.flow.may_stop(segment))
    };
    let their_spellings = spell(&theirs, &sides.theirs);
    let finished = |path: &&Vec<Vertex>| {
        !ends_in_call(path)
            || spell(std::slice::from_ref(*path), &sides.ours)
                .keys()
                .all(|own| their_spellings.contains_key(own))
    };
    let covered = match sides.agree(&ours, &theirs) {
        true if function.coverage.entered.is_empty() => "Never run, by both",
        true => "The same line sequences",
        false if sides.agree_between_lines(&ours, &theirs) && within_lines.is_some() => {
            "The same from line to line"
        }
        false if peer.lacked_entry => "gcov has no entry before a loop, and so reads its bits as other paths",
        false if sides.agree(&ours.iter().filter(finished).cloned().collect::<Vec<_>>(), &theirs) => {
            "The same, and paths whose last block was left by longjmp"
        }
        false => UNEXPLAINED,
    };
    [totals, covered]
}

/// The verdict where one side has more branches than the other.
fn other_branches(function: &Function, peer: &PeerGraph) -> Option<&'static str> {
    let graph = &function.model.blocks[Ordinary].graph;
    match graph.vertices().filter(|&vertex| graph.successors(vertex).len() > 1).count().cmp(&peer.branches())
    {
        Ordering::Greater => Some("The same from line to line; gcov lacks a folded ?:"),
        Ordering::Less => Some("The same from line to line; gcov tests a flag of GCC's"),
        Ordering::Equal => None,
    }
}

const UNEXPLAINED: &str = "Unexplained";

pub fn run(name: &str) -> Result<()> {
    let program = catalogue::program(name)?;
    let folder = format!("{name}-agreement");
    let (ours, peer) = (Build::new(&folder, OURS)?, Build::new(&folder, Variant::Peer)?);
    let objects = program.objects(&peer.folder)?;
    let listed = || -> Result<BTreeMap<_, _>> {
        Ok(objects
            .iter()
            .map(|object| gcov::uncovered(&peer, object))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    };
    for build in [&ours, &peer] {
        program.compile(build.compiler(OPTIONS), &build.folder)?.succeeds();
        build.link(program)?;
    }
    let all = listed()?;
    for workload in program.workloads {
        ensure!(
            ours.workload(workload, 5).succeeds() == peer.workload(workload, 5).succeeds(),
            "the outputs differ"
        );
    }
    let left = listed()?;

    let data = Data::read(&[ours.folder.join(primrose_coverage::folder::DEFAULT_NAME)])?;
    let report = Report::new(&data, |_| true);
    ensure!(
        report.functions.len() == all.len(),
        "we have {} functions, and gcov {}",
        report.functions.len(),
        all.len()
    );
    let mut verdicts = BTreeMap::<_, Vec<&str>>::new();
    for function in &report.functions {
        let key = (function.file().to_owned(), function.record().name.clone());
        let listed = all.get(&key).zip(left.get(&key)).with_context(|| format!("gcov lacks {key:?}"))?;
        for verdict in ["All paths", "Covered paths"].into_iter().zip(compare(function, listed.0, listed.1)) {
            verdicts.entry(verdict).or_default().push(&function.record().name);
        }
    }
    let mut table = Table::new(&["Compared", "Verdict", "Functions", "Which"]);
    for (&(compared, verdict), names) in &verdicts {
        let which = if names.len() <= 8 || verdict == UNEXPLAINED { names.join(" ") } else { String::new() };
        table.row([compared.into(), verdict.into(), names.len().to_string(), which]);
    }
    table.print(&format!("{name} against gcov"));
    ensure!(verdicts.keys().all(|&(_, verdict)| verdict != UNEXPLAINED), "some differences are unexplained");
    Ok(())
}
