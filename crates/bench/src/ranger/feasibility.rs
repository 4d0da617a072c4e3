//! How many prime paths each side proves infeasible, in the functions that have few enough to list.
//!
//! The peer gets the tree of the paths, so that it too tests a shared prefix once and stops at a contradiction.

use std::fmt::Write;

use anyhow::Result;
use primrose_ir::{Block, EdgeKind, EntityRef, Function, Origin};
use primrose_paths::feasibility::{Effort, Infeasible, Prover, SegmentMap};
use primrose_paths::{
    BigUint, Blocks, Budget, Exit, ExitKind, Family, Flow, Model, PrimePaths, Segment, SegmentData, Vertex,
};
use primrose_ranges::{Options, Unit};

use super::{Peer, Subject, subjects, timed};
use crate::measure::{geometric_mean, median};
use crate::table::Table;

const MOST_PATHS: u32 = 2000;

/// Compare the proofs that paths are infeasible with those of GCC 16's path_range_query
#[derive(clap::Args)]
pub struct Arguments {
    /// FLAC is the program that nothing here was tuned on
    #[arg(default_values = ["zlib", "lua", "sqlite", "flac"])]
    programs: Vec<String>,
    /// How often to time each side
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// As that of `primrose paths`
    #[arg(long, default_value_t = Effort::DEFAULT.steps)]
    effort: u64,
    /// Add the bit-precise solver
    #[arg(long)]
    solver: bool,
    /// Print each function where the peer proves more
    #[arg(long)]
    fewer: bool,
}

/// A function's paths, with a segment for each of its blocks.
pub struct Case {
    pub model: Model,
    pub blocks: Blocks,
    pub paths: PrimePaths,
}

/// Each segment is one block.
impl SegmentMap for Case {
    fn block(&self, segment: Segment) -> Option<Block> {
        Some(Block::new(segment.index()))
    }

    fn edges(&self, segment: Segment, exit: usize) -> Option<Vec<(Block, Block)>> {
        Some(vec![(self.block(segment)?, self.block(self.model.flow.exits(segment)[exit].to)?)])
    }
}

impl Case {
    pub fn of(function: &Function) -> Option<Self> {
        let segment = |block: &primrose_ir::BlockData| {
            let edges = block
                .succs
                .iter()
                .map(|&edge| &function[edge])
                .filter(|edge| edge.kind != EdgeKind::Abnormal);
            let exits = edges.map(|edge| Exit {
                to: Segment::new(edge.to.index()),
                kind: if edge.kind == EdgeKind::Exception { ExitKind::Unwind } else { ExitKind::Normal },
            });
            SegmentData { exits: exits.collect(), ..SegmentData::default() }
        };
        let flow = Flow::try_from(function.blocks.values().map(segment).collect::<Vec<_>>()).ok()?;
        let model = Model::new(flow);
        let blocks = model.blocks[Family::Ordinary].clone();
        let paths = blocks.paths(Budget::DEFAULT);
        paths.is_exact().then_some(Self { model, blocks, paths })
    }

    /// The tree of the paths, as the peer reads it.
    fn tree(&self, origin: &Origin) -> Vec<(usize, u32, BigUint)> {
        let mut nodes = Vec::new();
        let mut pending: Vec<_> = self.paths.roots().iter().map(|&root| (root, 0)).collect();
        while let Some((node, depth)) = pending.pop() {
            let (vertex, children): (Vertex, _) = (self.paths.vertex(node), self.paths.children(node));
            let segments = self.blocks.segments(vertex);
            let run = if children.is_empty() { &segments[..1] } else { segments };
            nodes.extend((depth..).zip(run).map(|(depth, segment)| {
                (depth, origin.block_numbers[Block::new(segment.index())], self.paths.count(node).clone())
            }));
            pending.extend(children.iter().map(|&child| (child, depth + segments.len())));
        }
        nodes
    }
}

fn prove_all(subject: &Subject, cases: &[Option<Case>], effort: Effort) -> Vec<Infeasible> {
    let unit = Unit::new(&subject.module, Options::default());
    let prove = |(case, func): (&Option<Case>, _)| {
        let Some(case @ Case { model, paths, .. }) = case else { return Infeasible::default() };
        Prover::new(&subject.module, &unit, func, (model, Family::Ordinary), case)
            .search(paths, effort)
            .count(paths)
    };
    cases.iter().zip(subject.origins.keys()).map(prove).collect()
}

pub fn run(arguments: Arguments) -> Result<()> {
    let peer = Peer::build()?;
    let mut table = Table::new(&[
        "Program",
        "Paths",
        "Peer proves",
        "We prove",
        "Of those, outright",
        "Ratio",
        "Ours, ms",
        "Peer, ms",
        "Time ratio",
    ]);
    let effort = Effort { steps: arguments.effort, uses_solver: arguments.solver };
    let mut ratios = Vec::new();
    for program in &arguments.programs {
        let (mut total, mut theirs, mut ours, mut outright) = (0, 0, 0, 0);
        let (mut our_time, mut peer_time) = (0.0, 0.0);
        for subject in subjects(program)? {
            let few = |case: &Case| *case.paths.total() <= MOST_PATHS.into();
            let cases: Vec<_> =
                subject.module.functions.values().map(|function| Case::of(function).filter(few)).collect();
            let mut trees = String::new();
            for (case, origin) in cases.iter().zip(subject.origins.values()) {
                let nodes = case.as_ref().map(|case| case.tree(origin)).unwrap_or_default();
                writeln!(trees, "{}", nodes.len())?;
                nodes
                    .iter()
                    .try_for_each(|(depth, block, paths)| writeln!(trees, "{depth} {block} {paths}"))?;
            }
            let (mut our_times, mut peer_times, mut results) = (Vec::new(), Vec::new(), None);
            for _ in 0..arguments.rounds {
                let answers = peer.ask(&subject, Some(&trees))?;
                let (proved, seconds) = timed(|| prove_all(&subject, &cases, effort));
                peer_times.push(answers.iter().map(|answer| answer.seconds).sum());
                our_times.push(seconds);
                results = Some(answers.into_iter().zip(proved));
            }
            our_time += median(our_times);
            peer_time += median(peer_times);
            for ((answer, proved), (case, func)) in
                results.into_iter().flatten().zip(cases.iter().zip(subject.origins.keys()))
            {
                let (by_peer, by_us): (u32, u32) =
                    (answer.lines[0][1].parse()?, (&proved.outright + &proved.if_defined).try_into()?);
                total += case.as_ref().map_or(Ok(0), |case| u32::try_from(case.paths.total()))?;
                outright += u32::try_from(proved.outright)?;
                (theirs, ours) = (theirs + by_peer, ours + by_us);
                if arguments.fewer && by_us < by_peer {
                    println!("{}: ours {by_us}, theirs {by_peer}", subject.name(func));
                }
            }
        }
        let ratio = f64::from(ours) / f64::from(theirs);
        ratios.push(ratio);
        let counts = [total, theirs, ours, outright].map(|count| count.to_string());
        let figures = [
            format!("{ratio:.2}x"),
            format!("{:.0}", our_time * 1e3),
            format!("{:.0}", peer_time * 1e3),
            format!("{:.2}", our_time / peer_time),
        ];
        table.row([program.clone()].into_iter().chain(counts).chain(figures));
    }
    table.print("Infeasible prime paths against GCC 16's path_range_query, in functions with at most 2,000 (CPU time on one thread)");
    println!("\nGeometric mean of the ratios: {:.2}x", geometric_mean(&ratios));
    Ok(())
}
