//! Has Z3 confirm a random sample of the proofs from real code.
//!
//! The encoding sees one function, so the sample is of the proofs found with callees' summaries off. As a control,
//! Z3 also gets runs that have no proof against them, most of which it must find a way through.

use std::io::Write;
use std::process::Command;

use anyhow::{Result, bail, ensure};
use primrose_ir::{Block, Edge, Func, Function};
use primrose_paths::Vertex;
use primrose_paths::feasibility::{Effort, Prover, SegmentMap};
use primrose_ranges::{Assumptions, Options, Oracles, Unit};
use primrose_testkit::{Run, text};
use rayon::prelude::*;

use super::encode::{can_encode, run_is_taken};
use crate::ranger::feasibility::Case;
use crate::ranger::{Subject, subjects};
use crate::table::Table;

/// Check a sample of the proofs with Z3
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_values = ["zlib", "lua", "sqlite"])]
    programs: Vec<String>,
    /// How many proofs to check in each program
    #[arg(long, default_value_t = 200)]
    sample: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The seconds that Z3 gets for one question
    #[arg(long, default_value_t = 5)]
    timeout: u32,
}

struct Question<'a> {
    subject: &'a Subject,
    func: Func,
    run: Vec<Edge>,
    assumes: Assumptions,
    reason: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Impossible,
    ImpossibleGivenInvariants,
    Undecided,
    Possible,
}

fn options(assume: Assumptions) -> Options {
    Options { oracles: Oracles::all() - Oracles::CALLS, assume, ..Options::default() }
}

fn edges(function: &Function, case: &Case, vertices: &[Vertex]) -> Vec<Edge> {
    let blocks: Vec<_> =
        case.blocks.walk(vertices).into_iter().filter_map(|segment| case.block(segment)).collect();
    let between =
        |pair: &[Block]| function[pair[0]].succs.iter().copied().find(|&edge| function[edge].to == pair[1]);
    blocks.windows(2).filter_map(between).collect()
}

/// Each proof, and for each a run that differs in its last step and has no proof.
fn questions(subject: &Subject) -> (Vec<Question<'_>>, Vec<Question<'_>>) {
    let unit = Unit::new(&subject.module, options(Assumptions::all()));
    let (mut proved, mut controls) = (Vec::new(), Vec::new());
    for (func, function) in subject.module.functions.iter().filter(|(_, function)| can_encode(function)) {
        let Some(case) = Case::of(function) else { continue };
        let mut prover =
            Prover::new(&subject.module, &unit, func, (&case.model, primrose_paths::Family::Ordinary), &case);
        let proofs = prover.search(&case.paths, Effort { uses_solver: true, ..Effort::DEFAULT });
        for proof in proofs.list() {
            let question = |vertices: &[Vertex], reason| Question {
                subject,
                func,
                run: edges(function, &case, vertices),
                assumes: proof.assumes,
                reason,
            };
            proved.push(question(&proof.vertices, prover.explain(proof).unwrap_or_default()));
            let stem = &proof.vertices[..proof.vertices.len() - 1];
            let mut siblings = case
                .blocks
                .graph
                .successors(stem[stem.len() - 1])
                .iter()
                .map(|&next| [stem, &[next]].concat());
            controls.extend(
                siblings.find(|run| proofs.against(run).is_none()).map(|run| question(&run, String::new())),
            );
        }
    }
    (proved, controls)
}

impl Question<'_> {
    fn ask(&self, timeout: u32) -> Result<Outcome> {
        let module = &self.subject.module;
        let unit = Unit::new(module, options(self.assumes));

        for (invariants, if_impossible) in
            [(None, Outcome::Impossible), (Some(unit.query(self.func)), Outcome::ImpossibleGivenInvariants)]
        {
            let mut script = tempfile::NamedTempFile::new()?;
            writeln!(
                script,
                "{}(check-sat-using (then simplify solve-eqs simplify smt))",
                run_is_taken(module, &module[self.func], &self.run, self.assumes, invariants)
            )?;
            match text(&Command::new("z3").arg(format!("-T:{timeout}")).arg(script.path()).outcome().stdout)
                .trim()
            {
                "unsat" => return Ok(if_impossible),
                "sat" => {}
                "timeout" | "unknown" => return Ok(Outcome::Undecided),
                other => bail!("Z3 said: {other}"),
            }
        }
        Ok(Outcome::Possible)
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut table = Table::new(&[
        "Program",
        "Proofs",
        "Sampled",
        "Confirmed",
        "Confirmed, given our ranges for loop phis",
        "Z3 gave up",
        "Not confirmed",
        "Controls with a model",
    ]);
    let mut unconfirmed = 0;
    for program in &arguments.programs {
        let subjects = subjects(program)?;
        let (proved, controls): (Vec<_>, Vec<_>) = subjects.iter().map(questions).unzip();
        let mut rng = fastrand::Rng::with_seed(arguments.seed);
        let proved: Vec<_> = proved.iter().flatten().collect();
        let sample = rng.choose_multiple(proved.iter().copied(), arguments.sample);
        let controls = rng.choose_multiple(controls.iter().flatten(), arguments.sample.div_ceil(10));
        let ask = |questions: &[&Question]| {
            questions.par_iter().map(|question| question.ask(arguments.timeout)).collect::<Result<Vec<_>>>()
        };
        let (outcomes, control_outcomes) = (ask(&sample)?, ask(&controls)?);
        for (question, _) in
            sample.iter().zip(&outcomes).filter(|(_, outcome)| **outcome == Outcome::Possible)
        {
            let module = &question.subject.module;
            println!(
                "{}: Z3 has a model against: {} {:?}",
                module[module[question.func].symbol].name, question.reason, question.assumes
            );
            unconfirmed += 1;
        }
        let count =
            |outcomes: &[Outcome], wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count();
        let satisfied = count(&control_outcomes, Outcome::Possible);
        ensure!(
            satisfied * 2 > controls.len(),
            "Z3 refutes most runs that have no proof, so the encoding is wrong"
        );
        let kinds =
            [Outcome::Impossible, Outcome::ImpossibleGivenInvariants, Outcome::Undecided, Outcome::Possible];
        let counts = [proved.len(), sample.len()].into_iter().chain(kinds.map(|kind| count(&outcomes, kind)));
        table.row(
            [program.clone()]
                .into_iter()
                .chain(counts.map(|count| count.to_string()))
                .chain([format!("{satisfied} of {}", controls.len())]),
        );
    }
    table.print("Proofs checked by Z3");
    ensure!(unconfirmed == 0, "{unconfirmed} proofs are false, or rest on more than the encoding knows");
    Ok(())
}
