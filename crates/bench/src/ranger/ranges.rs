//! Every integer value's range and every condition: how tight, and how fast.

use std::collections::HashMap;
use std::hint::black_box;

use anyhow::Result;
use primrose_ir::{Block, EdgeKind, Func, Function, IntType, Spelling, Terminator, Value};
use primrose_ranges::{Int, IntRange, KnownBits, Options, Query, Unit};

use super::{Peer, PeerAnswer, Subject, subjects, timed};
use crate::measure::median;
use crate::table::Table;

/// Compare the range engine with GCC 16's Ranger, name by name
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_values = ["zlib", "lua", "sqlite"])]
    programs: Vec<String>,
    /// How often to time each side
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Print each value and condition where the peer knows more
    #[arg(long)]
    looser: bool,
}

/// A function, and the values to ask about, each with the peer's range.
type Questions = (Func, Vec<(Value, IntRange)>);

#[derive(Default)]
struct Score {
    values: u32,
    as_tight: u32,
    tighter: u32,
    our_tests: u32,
    peer_tests: u32,
}

/// The values that the peer has a range for, in its order, with that range.
fn peer_ranges(
    function: &Function,
    names: &[(u32, Value)],
    answer: &PeerAnswer,
) -> Result<Vec<(Value, IntRange)>> {
    let values: HashMap<_, _> = names.iter().copied().collect();
    let named = |words: &Vec<String>| {
        let value = values[&words[1].parse()?];
        let ty = function[value].ty.as_int().unwrap_or(IntType::unsigned(128));
        let numbers: Vec<_> =
            words[2..].iter().map(|word| u128::from_str_radix(word, 16)).collect::<Result<_, _>>()?;
        let intervals =
            numbers[2..].chunks(2).map(|pair| (Int::decode(ty, pair[0]), Int::decode(ty, pair[1])));
        Ok((
            value,
            IntRange::from_intervals(ty, intervals)
                .with_bits(KnownBits { zeros: numbers[0], ones: numbers[1] }),
        ))
    };
    answer.lines.iter().filter(|words| words[0] == "name").map(named).collect()
}

/// Whether a block's branch has an edge that it never takes.
fn is_fixed(function: &Function, query: &mut Query, block: Block) -> bool {
    let mut exits = function[block]
        .succs
        .iter()
        .filter(|&&edge| matches!(function[edge].kind, EdgeKind::True | EdgeKind::False));
    matches!(function[block].terminator, Terminator::Branch(_)) && exits.any(|&edge| !query.can_take(edge))
}

fn answer_all(subject: &Subject, questions: &[Questions]) {
    let unit = Unit::new(&subject.module, Options::default());
    for (func, values) in questions {
        let (function, mut query) = (&subject.module[*func], unit.query(*func));
        values.iter().for_each(|(value, _)| _ = black_box(query.of(*value)));
        function.blocks.keys().for_each(|block| _ = black_box(is_fixed(function, &mut query, block)));
    }
}

fn compare(
    subject: &Subject,
    answers: &[PeerAnswer],
    print_looser: bool,
    score: &mut Score,
) -> Result<Vec<Questions>> {
    let (module, unit) = (&subject.module, Unit::new(&subject.module, Options::default()));
    let mut questions = Vec::new();
    for ((func, origin), answer) in subject.origins.iter().zip(answers) {
        let (function, mut query) = (&module[func], unit.query(func));
        let place = |loc: Option<primrose_ir::Loc>| {
            format!("{} line {}", subject.name(func), loc.map_or(0, |loc| loc.line))
        };
        let ranges = peer_ranges(function, &origin.names, answer)?;
        for (value, theirs) in &ranges {
            let ours = query.of(*value);
            let as_tight = ours.as_int().filter(|ours| ours.is_subset(theirs));
            score.values += 1;
            score.as_tight += u32::from(as_tight.is_some());
            score.tighter += u32::from(as_tight.is_some_and(|ours| !theirs.is_subset(ours)));
            if print_looser && as_tight.is_none() {
                let (data, source) =
                    (&function[*value], Spelling { module, function, quotes: None }.definition(*value));
                let bits = theirs.known_bits();
                println!(
                    "{}: {value} = {} {:?}, `{source}`: ours {ours}, theirs {theirs} {bits:x?}",
                    place(data.loc),
                    data.ty,
                    data.op
                );
            }
        }
        for (block, number) in origin.block_numbers.iter() {
            let ours = is_fixed(function, &mut query, block);
            let theirs =
                answer.lines.iter().any(|words| words[0] == "test" && words[1] == number.to_string());
            score.our_tests += u32::from(ours);
            score.peer_tests += u32::from(theirs);
            if print_looser && theirs && !ours {
                println!("{}: the test of {block} cannot vary", place(function[block].terminator_loc));
            }
        }
        questions.push((func, ranges));
    }
    Ok(questions)
}

pub fn run(arguments: Arguments) -> Result<()> {
    let peer = Peer::build()?;
    let mut table = Table::new(&[
        "Program",
        "Integer values",
        "As tight or tighter",
        "Tighter",
        "Fixed conditions: ours / peer",
        "Ours, ms",
        "Peer, ms",
        "Speed-up",
        "Export + lowering, ms",
    ]);
    for program in &arguments.programs {
        let (mut score, mut our_time, mut peer_time, mut lowering) = (Score::default(), 0.0, 0.0, 0.0);
        let mut export = 0.0;
        for subject in subjects(program)? {
            let (mut ours, mut theirs, mut questions) = (Vec::new(), Vec::new(), Vec::new());
            for round in 0..arguments.rounds {
                let answers = peer.ask(&subject, None)?;
                if round == 0 {
                    questions = compare(&subject, &answers, arguments.looser, &mut score)?;
                    let lines =
                        answers.iter().flat_map(|answer| &answer.lines).filter(|words| words[0] == "export");
                    export += lines.map(|words| words[1].parse::<f64>()).sum::<Result<f64, _>>()?;
                }
                theirs.push(answers.iter().map(|answer| answer.seconds).sum());
                ours.push(timed(|| answer_all(&subject, &questions)).1);
            }
            our_time += median(ours);
            peer_time += median(theirs);
            lowering += subject.lowering;
        }
        let share = |count: u32| format!("{:.2}%", f64::from(count) * 100.0 / f64::from(score.values));
        let milliseconds = |seconds: f64| format!("{:.1}", seconds * 1e3);
        table.row([
            program.clone(),
            score.values.to_string(),
            share(score.as_tight),
            share(score.tighter),
            format!("{} / {}", score.our_tests, score.peer_tests),
            milliseconds(our_time),
            milliseconds(peer_time),
            format!("{:.2}x", peer_time / our_time),
            format!("{} + {}", milliseconds(export), milliseconds(lowering)),
        ]);
    }
    table.print("Ranges against GCC 16's Ranger, at -O0 right after its `ssa` pass (CPU time on one thread)");
    Ok(())
}
