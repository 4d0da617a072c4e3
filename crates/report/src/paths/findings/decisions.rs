//! Each decision of the source, and what masking MC/DC says of its conditions.

use primrose_coverage::record::{Choice, DecisionRecord, Line};
use primrose_paths::feasibility::{Proof, Proofs, Prover};
use primrose_paths::mcdc::{Contexts, Diagram, Vector};
use primrose_paths::{Family, Model, Segment};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Findings;
use super::judged::Judged;
use super::lines::Ratio;
use super::proving::Bodies;
use super::quotes::{Quoter, Texts};
use crate::paths::scope::Sources;
use crate::paths::scope::exclusion::is_excluded_exit;
use crate::wording::printable;

/// The most steps that the search for one decision's infeasible outcomes takes. The rest then need a test.
const LONGEST_SEARCH: usize = 1 << 22;

/// A Boolean expression of the source, such as `a && (b || !c)`.
pub struct Decision {
    /// In the order of their evaluation. There is at least one.
    pub conditions: Vec<Condition>,
    /// With the values as the conditions' texts have them.
    diagram: Diagram,
    /// The vectors that had to be chosen round proofs.
    vectors: FxHashMap<(usize, bool), Vector>,
}

pub struct Condition {
    /// The segment that ends with its test.
    pub segment: Segment,
    /// In the sources of the function's first instance.
    pub line: Line,
    /// Where its text begins, or else its branch: in bytes from 1, or 0.
    pub column: u32,
    /// As the source has it, on one line. If it is not found there, it is empty until [`Findings::word_conditions`].
    pub text: String,
    /// For false, and for true.
    pub outcomes: [Outcome; 2],
}

/// Whether a condition with one value has been shown to decide the result by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Covered,
    /// [`Decision::vector`] tells how to cover it.
    Missing,
    /// These proofs, which are of the ordinary family, bar every evaluation that would show it.
    Infeasible(Vec<Proof>),
    /// It is missing, and a justification says that it needs no test.
    Justified,
    /// A marker in the source takes it out of every count.
    Excluded,
}

impl Condition {
    /// Each value with its outcome, true first.
    pub fn each_outcome(&self) -> impl Iterator<Item = (bool, &Outcome)> {
        [true, false].into_iter().map(|value| (value, &self.outcomes[usize::from(value)]))
    }

    /// Of its outcomes that are not excluded, as formats that know nothing of proofs have them.
    pub fn ratio(&self) -> Ratio {
        let counted = self.outcomes.iter().filter(|&outcome| *outcome != Outcome::Excluded);
        counted.map(|outcome| *outcome == Outcome::Covered).collect()
    }
}

impl Decision {
    pub fn line(&self) -> Line {
        self.conditions[0].line
    }

    /// The values that would cover a missing outcome. The conditions that it leaves out are not evaluated.
    pub fn vector(&self, condition: usize, value: bool) -> Vector {
        let chosen = self.vectors.get(&(condition, value)).cloned();
        chosen.or_else(|| self.counted_vector(condition, value)).unwrap_or_default()
    }

    /// What is known of the value with which a condition leaves by this exit, if the segment tests one.
    pub fn outcome_of(&self, segment: Segment, exit: usize) -> Option<&Outcome> {
        let at = self.conditions.iter().position(|condition| condition.segment == segment)?;
        self.conditions[at].outcomes.get(self.diagram.tests[at].exits.iter().position(|&own| own == exit)?)
    }

    fn counted_vector(&self, condition: usize, value: bool) -> Option<Vector> {
        let counts = |at: usize, value| self.conditions[at].outcomes[usize::from(value)] != Outcome::Excluded;
        self.diagram.vector((condition, value), counts)
    }

    fn new(record: &DecisionRecord, function: &Judged, sources: &Sources, quoter: &mut Quoter) -> Self {
        let (mut diagram, mut conditions) = (record.diagram.clone(), Vec::new());
        for (test, anchor) in diagram.tests.iter_mut().zip(&record.anchors) {
            let (segment, home) = (test.segment, function.record().line);
            let branch = (function.record().branch_line(segment), function.record().segment(segment).column);
            let quote = anchor.and_then(|anchor| quoter.quote(&anchor, branch));
            if quote.as_ref().is_some_and(|quote| quote.is_negated) {
                test.negate();
            }
            let start = quote.as_ref().and_then(|quote| quote.start);
            let (line, column) = start.map_or(branch, |(number, column)| (Line { number, ..home }, column));
            let outcomes =
                test.exits.map(|exit| match function.coverage.effects.contains(&(segment, exit)) {
                    _ if sources.has_marks() && is_excluded_exit(function, segment, exit, sources) => {
                        Outcome::Excluded
                    }
                    true => Outcome::Covered,
                    false => Outcome::Missing,
                });
            let text = quote.map(|quote| quote.text).unwrap_or_default();
            conditions.push(Condition { segment, line, column, text, outcomes });
        }
        Self { conditions, diagram, vectors: FxHashMap::default() }
    }

    fn word(&mut self, model: &Model, prover: &Prover) {
        let blocks = &model.blocks[Family::Ordinary];
        for (index, condition) in
            self.conditions.iter_mut().enumerate().filter(|(_, own)| own.text.is_empty())
        {
            let (segment, exit) = self.diagram.exit(index, true);
            let edge = blocks.vertex_of(segment).zip(blocks.led_by(model.flow.exits(segment)[exit].to));
            let test = edge.and_then(|(from, to)| prover.test(from, to));
            condition.text = printable(&test.unwrap_or_default());
        }
    }

    fn with(&self, wanted: Outcome) -> Vec<(usize, bool)> {
        let all = (0..self.conditions.len()).flat_map(|at| [(at, false), (at, true)]);
        all.filter(|&(at, value)| self.conditions[at].outcomes[usize::from(value)] == wanted).collect()
    }

    /// Takes out the outcomes that only an excluded branch could show.
    fn spread_exclusions(&mut self) {
        if self.with(Outcome::Excluded).is_empty() {
            return;
        }
        let mut barred = self.with(Outcome::Missing);
        barred.retain(|&(at, value)| self.counted_vector(at, value).is_none());
        for (at, value) in barred {
            self.conditions[at].outcomes[usize::from(value)] = Outcome::Excluded;
        }
    }

    /// `verdict` gives the state of an outcome from the proofs that bar it.
    fn prove(&mut self, contexts: &Contexts, verdict: &impl Fn(Vec<Proof>) -> Outcome) {
        let mut steps = 0;
        for (at, value) in self.with(Outcome::Missing) {
            match contexts.vector(&self.diagram, (at, value), &mut steps) {
                Ok(vector) => drop(self.vectors.insert((at, value), vector)),
                Err(proofs) if proofs.is_empty() => {}
                Err(proofs) => self.conditions[at].outcomes[usize::from(value)] = verdict(proofs),
            }
            if steps > LONGEST_SEARCH {
                break;
            }
        }
    }
}

/// Gives each function its decisions, if its data has any.
pub fn find(functions: &mut [Judged], sources: &Sources, assume_defined: bool) {
    let mut quoted = FxHashSet::default();
    for instance in functions.iter().map(|function| function.instances[0]) {
        let home = instance.record().line;
        let tokens = instance.decisions().into_iter().flatten().flat_map(DecisionRecord::tokens);
        let mut lines: Vec<_> = tokens.map(|token| token.line(home)).chain([home]).collect();
        lines.dedup_by_key(|line| line.source);
        quoted.extend(lines.into_iter().map(|line| instance.source(line)));
    }
    let texts = Texts::read(quoted);
    functions.par_iter_mut().for_each(|function| {
        function.decisions = of(function, sources, &texts, assume_defined);
        let tests = function.decisions.iter().flatten().flat_map(|decision| &decision.diagram.tests);
        let negated = tests
            .filter(|test| function.record().segment(test.segment).choices[test.exits[1]] == Choice::False);
        function.function.negated = negated.map(|test| test.segment).collect();
    });
}

fn of(function: &Judged, sources: &Sources, texts: &Texts, assume_defined: bool) -> Option<Vec<Decision>> {
    let records = function.instances[0].decisions()?;
    if records.is_empty() {
        return Some(Vec::new());
    }
    let mut quoter = Quoter::new(texts, function.instances[0]);
    let mut decisions: Vec<_> =
        records.iter().map(|record| Decision::new(record, function, sources, &mut quoter)).collect();
    decisions.iter_mut().for_each(Decision::spread_exclusions);
    let proofs = &function.feasibility[Family::Ordinary].proofs;
    rule_out(&mut decisions, function, proofs, assume_defined, Outcome::Infeasible);
    Some(decisions)
}

/// Gives a `verdict` to each missing outcome that cannot be shown without one of the `proofs`.
pub fn rule_out(
    decisions: &mut [Decision],
    function: &Judged,
    proofs: &Proofs,
    assume_defined: bool,
    verdict: impl Fn(Vec<Proof>) -> Outcome,
) {
    if proofs.list().is_empty() {
        return;
    }
    let contexts = Contexts::new(&function.model, proofs, assume_defined);
    // A run outranks a proof, even one that finished no prime path.
    let is_refuted = |Decision { diagram, .. }: &Decision| {
        function.coverage.entered.contains(&diagram.tests[0].segment) && !contexts.reach(diagram)
    };
    if !decisions.iter().any(is_refuted) {
        decisions.iter_mut().for_each(|decision| decision.prove(&contexts, &verdict));
    }
}

impl Findings<'_> {
    /// Gives the conditions that the source has no text for the words of the compiler's test, such as `n != 0`.
    pub fn word_conditions(&mut self) {
        let mut units = FxHashMap::<_, Vec<_>>::default();
        for function in
            self.functions.iter_mut().filter(|one| one.conditions().any(|own| own.text.is_empty()))
        {
            units.entry(function.instances[0].unit.file.id()).or_default().push(function);
        }
        let lower = self.options.lower;
        units.into_par_iter().for_each(|(_, functions)| {
            let Ok(bodies) = Bodies::of(functions[0].instances[0].unit, lower) else { return };
            let analysis = bodies.analysis();
            functions.into_par_iter().for_each(|Judged { function, decisions, .. }| {
                let prover = bodies.prover(&analysis, function, function.instances[0], Family::Ordinary);
                decisions.iter_mut().flatten().for_each(|decision| decision.word(&function.model, &prover));
            });
        });
    }
}
