//! Finds each justification in the code, checks it against the runs, and takes what it excuses out of each metric.

mod anchors;
mod runs;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use primrose_paths::feasibility::{Proof, Proofs};
use primrose_paths::routes::Edge;
use primrose_paths::{BigUint, Family, Segment};
use rayon::prelude::*;

pub use self::anchors::{Anchors, Branching, Stale, Target};
pub use self::statements::Texts;
use self::statements::Tokens;
use super::decisions::{self, Outcome};
use super::judged::Judged;
use super::routes::edges;
use crate::paths::scope::Entry;

/// An entry of the file, and what has become of it.
pub struct Justification {
    pub entry: Entry,
    pub state: State,
}

pub enum State {
    /// It counts, in each build of its function that has its subject.
    Holds(Vec<Found>),
    /// A run did what it excuses.
    Contradicted(Found),
    Stale(Stale),
}

/// Where a justification's subject is now.
pub struct Found {
    /// The function's place in the report.
    pub function: usize,
    pub target: Target,
    /// The runs of blocks that it excuses, in the ordinary family. A condition has none.
    pub runs: Vec<Proof>,
}

/// The code of a function that needs no test, since every run that could reach it is justified.
#[derive(Default)]
pub struct Excused {
    pub edges: BTreeSet<Edge>,
    pub segments: BTreeSet<Segment>,
}

impl Judged<'_> {
    /// Whether the branch from one segment to another is justified.
    pub fn excuses(&self, from: Segment, to: Segment) -> bool {
        let blocks = &self.model.blocks[Family::Ordinary];
        blocks.vertex_of(from).zip(blocks.led_by(to)).is_some_and(|edge| self.excused.edges.contains(&edge))
    }
}

impl Justification {
    pub fn holds(&self) -> bool {
        matches!(self.state, State::Holds(_))
    }

    pub fn found(&self) -> &[Found] {
        match &self.state {
            State::Holds(found) => found,
            State::Contradicted(found) => std::slice::from_ref(found),
            State::Stale(_) => &[],
        }
    }
}

impl Found {
    pub fn new(function: usize, all: &[Judged], target: Target) -> Result<Self, Stale> {
        let runs = match &target {
            Target::Path(path) => vec![runs::assumed(path.clone())],
            Target::Decisions(edges) => {
                runs::through(&all[function].model.blocks[Family::Ordinary].graph, edges)?
            }
            Target::Condition(..) => Vec::new(),
        };
        Ok(Self { function, target, runs })
    }

    pub fn is_contradicted(&self, function: &Judged) -> bool {
        match &self.target {
            Target::Decisions(edges) if edges.len() == 1 => function.took(Family::Ordinary, edges[0]),
            &Target::Condition(segment, value) => (function.conditions())
                .any(|one| one.segment == segment && one.outcomes[usize::from(value)] == Outcome::Covered),
            _ => {
                let runs = Proofs::new(self.runs.clone());
                function.coverage.paths[Family::Ordinary].iter().any(|path| runs.against(path).is_some())
            }
        }
    }

    /// How many paths it excuses that no proof rules out. Another justification may excuse some of them too.
    pub fn paths(&self, function: &Judged, assume_defined: bool) -> BigUint {
        with_runs(function, Family::Ordinary, &self.runs, assume_defined).1
    }
}

/// Judges the entries, and applies those that hold.
pub fn apply(functions: &mut [Judged], entries: Vec<Entry>, assume_defined: bool) -> Vec<Justification> {
    if entries.is_empty() {
        return Vec::new();
    }
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for (index, function) in functions.iter().enumerate() {
        namesakes.entry((function.file(), &function.record().name)).or_default().push(index);
    }
    let builds = |entry: &Entry| namesakes.get(&(&*entry.file, &entry.function)).cloned().unwrap_or_default();
    let texts = Texts::of(entries.iter().flat_map(builds).map(|index| &functions[index].function));
    let tokens = texts.tokens();
    let judge =
        |entry: Entry| Justification { state: state(&entry, &builds(&entry), functions, &tokens), entry };
    let all: Vec<_> = entries.into_par_iter().map(judge).collect();

    let mut holding = BTreeMap::<_, Vec<_>>::new();
    for found in all.iter().filter(|one| one.holds()).flat_map(Justification::found) {
        holding.entry(found.function).or_default().push(found);
    }
    functions.par_iter_mut().enumerate().for_each(|(index, function)| {
        holding.get(&index).into_iter().for_each(|own| excuse(function, own, assume_defined));
    });
    all
}

fn state(entry: &Entry, builds: &[usize], functions: &[Judged], tokens: &Tokens) -> State {
    let (mut holding, mut why) = (Vec::new(), Stale::NoFunction);
    for &index in builds {
        let target = Anchors::of(&functions[index], tokens).and_then(|anchors| anchors.find(&entry.subject));
        match target.and_then(|target| Found::new(index, functions, target)) {
            Ok(found) if found.is_contradicted(&functions[index]) => return State::Contradicted(found),
            Ok(found) => holding.push(found),
            Err(stale) => why = stale,
        }
    }
    if holding.is_empty() { State::Stale(why) } else { State::Holds(holding) }
}

/// The function's proofs with some justified runs among them, and how many more paths that rules out.
fn with_runs(function: &Judged, family: Family, runs: &[Proof], assume_defined: bool) -> (Proofs, BigUint) {
    let (paths, proofs) = (&function.paths[family], &function.feasibility[family].proofs);
    let both = Proofs::new([proofs.list(), runs].concat());
    let count =
        proofs.survivors(paths, assume_defined).total() - both.survivors(paths, assume_defined).total();
    (both, count)
}

fn excuse(function: &mut Judged, holding: &[&Found], assume_defined: bool) {
    let runs: Vec<_> = holding.iter().flat_map(|found| &found.runs).cloned().collect();
    // The families have one graph, unless unwinding has paths of its own.
    let families = if function.model.families().len() == 1 { &Family::ALL[..] } else { &[Family::Ordinary] };
    for &family in families {
        let (both, count) = with_runs(function, family, &runs, assume_defined);
        let feasibility = &mut function.feasibility[family];
        (feasibility.with_justified, feasibility.justified) = (Some(both), count);
    }
    function.excused = excused(function, &Proofs::new(runs), assume_defined);
    let Some(mut decisions) = function.decisions.take() else { return };
    let feasibility = &function.feasibility[Family::Ordinary];
    let branches = function.excused.edges.iter().map(|&(from, to)| runs::assumed(vec![from, to]));
    let barred = Proofs::new(feasibility.ruled_out().list().iter().cloned().chain(branches).collect());
    decisions::rule_out(&mut decisions, function, &barred, assume_defined, |barriers| {
        let is_proved = |barrier| feasibility.proofs.list().contains(barrier);
        if barriers.iter().all(is_proved) { Outcome::Missing } else { Outcome::Justified }
    });
    for condition in decisions.iter_mut().flat_map(|decision| &mut decision.conditions) {
        for value in [false, true] {
            let is_named =
                holding.iter().any(|found| found.target == Target::Condition(condition.segment, value));
            let outcome = &mut condition.outcomes[usize::from(value)];
            if is_named && *outcome == Outcome::Missing {
                *outcome = Outcome::Justified;
            }
        }
    }
    function.decisions = Some(decisions);
}

/// Dead code is excused only where the justifications would excuse it without the proofs.
fn excused(function: &Judged, runs: &Proofs, assume_defined: bool) -> Excused {
    let (blocks, proofs) =
        (&function.model.blocks[Family::Ordinary], &function.feasibility[Family::Ordinary].proofs);
    let [needed, possible, unjustified] = [
        proofs.needed_edges(runs, &blocks.graph, assume_defined),
        proofs.possible_edges(&blocks.graph, assume_defined),
        Proofs::default().needed_edges(runs, &blocks.graph, assume_defined),
    ];
    let all: BTreeSet<_> = edges(&blocks.graph).collect();
    fn left_out<T: Ord + Copy>(
        [all, needed, possible, unjustified]: [&BTreeSet<T>; 4],
    ) -> impl Iterator<Item = T> {
        all.difference(needed).copied().filter(|one| possible.contains(one) || !unjustified.contains(one))
    }
    let sets = [&all, &needed, &possible, &unjustified];
    let vertices = sets.map(runs::ends);
    let segments = left_out(vertices.each_ref()).flat_map(|vertex| blocks.segments(vertex));
    Excused {
        edges: left_out(sets).filter(|&edge| !function.took(Family::Ordinary, edge)).collect(),
        segments: segments.copied().filter(|segment| !function.coverage.entered.contains(segment)).collect(),
    }
}
