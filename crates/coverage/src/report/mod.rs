//! Each function once, with its paths and all that its copies did. Every kind of report is printed from this.

mod templates;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::Path;

use primrose_paths::mcdc::Diagram;
use primrose_paths::track::{Coverage, Mismatch, Replay};
use primrose_paths::{BigUint, Budget, Family, Flow, Model, PerFamily, PrimePaths, Segment, Vertex};
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use crate::dump::Room;
use crate::editions::Editions;
use crate::facts::Facts;
use crate::record::{Choice, DecisionRecord, FunctionRecord, Line, Source, Template};
use crate::{Data, Fault, Problem, TestFacts, Unit};

/// A function as one unit has it.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub unit: &'a Unit,
    /// Its place among the unit's functions.
    pub index: usize,
}

impl<'a> Instance<'a> {
    pub fn record(self) -> &'a FunctionRecord {
        &self.unit.record.functions[self.index]
    }

    /// Data of version 1 has none.
    pub fn decisions(self) -> Option<&'a [DecisionRecord]> {
        self.unit.record.decisions.get(self.index).map(Vec::as_slice)
    }

    fn diagrams(self) -> Vec<Diagram> {
        self.decisions().into_iter().flatten().map(|decision| decision.diagram.clone()).collect()
    }

    pub fn ran(self) -> bool {
        self.unit.facts.ran(self.index)
    }

    pub fn room(self) -> Room {
        self.unit.facts.room
    }

    pub fn source(self, line: Line) -> &'a Source {
        &self.unit.record.sources[line.source as usize]
    }

    /// The source that defines it.
    pub fn home(self) -> &'a Source {
        self.source(self.record().line)
    }

    pub fn file(self) -> &'a Path {
        self.home().path()
    }

    /// A hash of its graph.
    pub fn shape(self) -> u64 {
        let (flow, mut hasher) = (&self.record().flow, Xxh3Default::new());
        flow.segments()
            .for_each(|segment| (flow.exits(segment), flow.has_statement(segment)).hash(&mut hasher));
        hasher.finish()
    }

    /// A hash of where its segments are.
    fn position(self) -> u64 {
        let mut hasher = Xxh3Default::new();
        for segment in &self.record().segments {
            segment.lines.iter().for_each(|line| line.number.hash(&mut hasher));
            hasher.write_u8(0);
        }
        hasher.finish()
    }
}

pub struct Function<'a> {
    /// Its copies in the builds that are up to date. They have one graph, on the same lines, but macros may have
    /// given them different statements.
    pub instances: Vec<Instance<'a>>,
    /// Its copies in replaced builds whose runs still count, since its statements are the same.
    pub earlier: Vec<Instance<'a>>,
    pub model: Model,
    pub paths: PerFamily<PrimePaths>,
    pub coverage: Coverage,
    /// A run had no room for all its states, so more may be covered than is known.
    pub capped: bool,
    /// The segments where the compiler tests the opposite of the source's condition, as far as that is known.
    pub negated: BTreeSet<Segment>,
}

/// One line of a path, and what is decided at its end.
#[derive(Clone, Copy, Debug)]
pub struct Stop<'a> {
    pub source: &'a Source,
    pub line: u32,
    /// The branch's column, or 0, and how the path leaves it.
    pub decision: Option<(u32, &'a Choice)>,
}

impl<'a> Function<'a> {
    pub fn record(&self) -> &'a FunctionRecord {
        self.instances[0].record()
    }

    pub fn file(&self) -> &'a Path {
        self.instances[0].file()
    }

    /// What the runs of one copy did.
    pub fn coverage_of(&self, instance: Instance) -> Result<Coverage, Mismatch> {
        self.replay(instance, &instance.unit.facts)
    }

    /// What one test's runs did, in all its copies. [`Self::merge_runs`] has told of facts that do not fit.
    pub fn coverage_by(&self, test: &TestFacts) -> Coverage {
        let mut coverage = Coverage::default();
        for &instance in self.instances.iter().chain(&self.earlier) {
            let facts = test.units.get(&instance.unit.file.id()).filter(|facts| facts.ran(instance.index));
            if let Some(Ok(found)) = facts.map(|facts| self.replay(instance, facts)) {
                coverage.merge(found);
            }
        }
        coverage
    }

    fn replay(&self, instance: Instance, facts: &Facts) -> Result<Coverage, Mismatch> {
        // Copies have one graph, but may differ in where they can stop, and so in their steps. They may also differ in
        // their decisions, as `if (a) if (b)` does from `if (a && b)`, and so in the meaning of their bits.
        let FunctionRecord { flow, layout, .. } = instance.record();
        let own =
            Model { flow: flow.clone(), blocks: self.model.blocks.clone(), decisions: instance.diagrams() };
        facts.coverage(instance.index, layout, Replay::new(&own).judging(&self.model.decisions))
    }

    /// Sets the coverage to that of all its copies.
    pub fn merge_runs(&mut self) -> Option<Problem> {
        let (mut coverage, mut capped, mut problem) = (Coverage::default(), false, None);
        for &instance in self.instances.iter().chain(&self.earlier) {
            let facts = &instance.unit.facts;
            capped |= facts.is_capped(instance.index);
            match instance.ran().then(|| self.coverage_of(instance)) {
                None => {}
                Some(Ok(found)) => coverage.merge(found),
                Some(Err(_)) => {
                    let fault = Fault::Mismatch(instance.record().name.clone());
                    problem = Some(Problem { path: instance.unit.paths[0].clone(), fault });
                }
            }
        }
        (self.coverage, self.capped) = (coverage, capped);
        problem
    }

    pub fn ran(&self) -> bool {
        self.coverage.entered.contains(&Flow::ENTRY)
    }

    pub fn covered(&self, family: Family) -> usize {
        self.coverage.paths[family].len()
    }

    /// A lower bound, unless the family's count is exact.
    pub fn total(&self, family: Family) -> BigUint {
        let paths = &self.paths[family];
        if paths.is_exact() {
            return paths.total().clone();
        }
        paths.total() + self.coverage.paths[family].iter().filter(|path| paths.rank(path).is_none()).count()
    }

    /// Whether a run went along an edge of a family's graph.
    pub fn took(&self, family: Family, (from, to): (Vertex, Vertex)) -> bool {
        let (flow, Coverage { entered, branches, .. }) = (&self.model.flow, &self.coverage);
        self.model.blocks[family].exits(flow, from, to).any(|(segment, exit)| match flow.exits(segment) {
            [only] => entered.contains(&segment) && entered.contains(&only.to),
            _ => branches.contains(&(segment, exit)),
        })
    }

    /// What it means to leave a segment by this exit, in the source's terms.
    pub fn choice(&self, segment: Segment, exit: usize) -> &'a Choice {
        match &self.record().segment(segment).choices[exit] {
            Choice::True if self.negated.contains(&segment) => &Choice::False,
            Choice::False if self.negated.contains(&segment) => &Choice::True,
            choice => choice,
        }
    }

    /// A path as source lines, with the decision at each branch.
    pub fn stops(&self, family: Family, path: &[Vertex]) -> Vec<Stop<'a>> {
        let (record, blocks) = (self.record(), &self.model.blocks[family]);
        let mut segments = Vec::<Segment>::new();
        for (position, &vertex) in path.iter().enumerate() {
            // Of the calls that can throw into one handler, the first stands for all.
            let exit =
                path.get(position + 1).and_then(|&next| blocks.exits(&self.model.flow, vertex, next).next());
            let own = blocks.segments(vertex);
            segments.extend(
                own.split_inclusive(|&segment| Some(segment) == exit.map(|(last, _)| last))
                    .next()
                    .unwrap_or(own),
            );
        }
        let mut stops = Vec::<Stop>::new();
        for (position, &segment) in segments.iter().enumerate() {
            let described = record.segment(segment);
            let exit = segments.get(position + 1).and_then(|&next| self.model.flow.exit_to(segment, next));
            let choice =
                exit.map(|exit| self.choice(segment, exit)).filter(|&choice| *choice != Choice::Next);
            for &line in &described.lines {
                let source = self.instances[0].source(line);
                let continues = |last: &Stop| {
                    last.decision.is_none() && last.line == line.number && std::ptr::eq(last.source, source)
                };
                if !stops.last().is_some_and(continues) {
                    stops.push(Stop { source, line: line.number, decision: None });
                }
            }
            let Some(choice) = choice else { continue };
            // A branch that the compiler made has no line, and goes with the one before.
            let own = Stop { source: self.instances[0].home(), line: record.line.number, decision: None };
            let last = stops.pop_if(|last| last.decision.is_none()).or(stops.last().copied()).unwrap_or(own);
            stops.push(Stop { decision: Some((described.column, choice)), ..last });
        }
        stops
    }
}

pub struct Report<'a> {
    /// By file and line.
    pub functions: Vec<Function<'a>>,
    /// Functions that ran in an older build and have changed since. Their data is left out.
    pub stale: Vec<Instance<'a>>,
    /// The templates that nothing instantiates, each with its file.
    pub uninstantiated: Vec<(&'a Path, &'a Template)>,
    /// Beyond those of [`Data`].
    pub problems: Vec<Problem>,
}

/// The copies that count as one function, and older copies with the same code.
#[derive(Default)]
struct Group<'a> {
    instances: Vec<Instance<'a>>,
    earlier: Vec<Instance<'a>>,
}

impl<'a> Report<'a> {
    /// Measures the functions that are `wanted`.
    pub fn new(data: &'a Data, wanted: impl Fn(Instance) -> bool) -> Self {
        let editions = Editions::new(data.units.values());
        let mut namesakes = BTreeMap::<_, Vec<(Instance, bool)>>::new();
        for unit in data.units.values() {
            let replaced = editions.is_replaced(unit);
            let instances = (0..unit.record.functions.len()).map(|index| Instance { unit, index });
            for instance in instances.filter(|&instance| wanted(instance)) {
                let key = (&instance.home().path, &instance.record().symbol);
                namesakes.entry(key).or_default().push((instance, replaced));
            }
        }
        let (mut groups, mut stale) = (Vec::new(), Vec::new());
        for instances in namesakes.into_values() {
            let (found, changed) = group(instances, &editions);
            groups.extend(found);
            stale.extend(changed.filter(|old| !data.deleted.contains(old.file())));
        }
        let (mut functions, problems): (Vec<_>, Vec<_>) = groups.into_par_iter().map(measure).unzip();
        functions.sort_by_key(|function| (function.file(), function.record().line.number));
        let uninstantiated = templates::uninstantiated(data, &editions);
        Self { functions, stale, uninstantiated, problems: problems.into_iter().flatten().collect() }
    }
}

/// Sorts out the copies that share a file and a symbol. Also gives one whose data is stale, if any is.
fn group<'a>(
    instances: Vec<(Instance<'a>, bool)>,
    editions: &Editions,
) -> (Vec<Group<'a>>, Option<Instance<'a>>) {
    let kept = instances.iter().filter(|(_, replaced)| !replaced);
    let latest = kept.map(|(instance, _)| editions.recency(instance.home())).max();
    let (current, older): (Vec<_>, Vec<_>) = instances
        .into_iter()
        .partition(|(instance, replaced)| !replaced && Some(editions.recency(instance.home())) == latest);
    let mut groups = BTreeMap::<_, Group>::new();
    for (instance, _) in current {
        groups.entry((instance.shape(), instance.position())).or_default().instances.push(instance);
    }
    let mut stale = None;
    for (old, _) in older.into_iter().filter(|(old, _)| old.ran()) {
        let mut same_shape = groups.range_mut((old.shape(), 0)..=(old.shape(), u64::MAX));
        let has_same_code = |new: &Instance| new.record().code == old.record().code;
        match same_shape.find(|(_, group)| group.instances.iter().any(has_same_code)) {
            Some((_, group)) => group.earlier.push(old),
            None => stale = Some(old),
        }
    }
    (groups.into_values().collect(), stale)
}

fn measure(Group { instances, earlier }: Group) -> (Function, Option<Problem>) {
    let model =
        Model { decisions: instances[0].diagrams(), ..Model::new(instances[0].record().flow.clone()) };
    let paths = PerFamily::from_fn(|family| model.blocks[family].paths(Budget::DEFAULT));
    let mut function = Function {
        instances,
        earlier,
        model,
        paths,
        coverage: Coverage::default(),
        capped: false,
        negated: BTreeSet::new(),
    };
    let problem = function.merge_runs();
    (function, problem)
}
