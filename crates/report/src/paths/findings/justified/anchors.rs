//! Names a part of a function by its text, and finds it again after edits.
//!
//! A branch is known by its line's text, and by a hash of the statements that can affect it. Branches that agree in
//! both are told apart by their order, and their number is in the hash, so that a new one is never taken for an old.

use std::collections::{BTreeMap, BTreeSet};

use primrose_coverage::record::{Choice, Line};
use primrose_paths::feasibility::Proofs;
use primrose_paths::routes::Edge;
use primrose_paths::{Family, Segment, Vertex};
use xxhash_rust::xxh3::xxh3_64;

use super::runs::{self, Unfit, reaching};
use super::statements::{Set, Statements, Tokens, are_alike};
use crate::paths::findings::routes::edges;
use crate::paths::findings::{Condition, Judged};
use crate::paths::scope::exclusion::exit_of;
use crate::paths::scope::{Kind, Step, Subject};

/// A part of one build of a function.
#[derive(Clone, PartialEq)]
pub enum Target {
    Path(Vec<Vertex>),
    Decisions(Vec<Edge>),
    /// The segment that tests it, and its value as the source has it.
    Condition(Segment, bool),
}

/// Why a subject is not in a function.
#[derive(Debug, thiserror::Error)]
pub enum Stale {
    #[error("the function is not in the data, or is excluded")]
    NoFunction,
    #[error("its source is missing or has changed since it was compiled; build it again")]
    NoSource,
    #[error("the function has no `{0}` any more")]
    NoBranch(String),
    #[error("code that leads to `{0}` has changed")]
    Context(String),
    #[error("`{line}` has no outcome `{outcome}`")]
    NoOutcome { line: String, outcome: String },
    #[error("the code that it excuses has changed")]
    Code,
    #[error("the data has no MC/DC; build it again")]
    NoDecisions,
    #[error(transparent)]
    Unfit(#[from] Unfit),
}

/// One outcome of a branch.
#[derive(Clone, Copy)]
pub struct Branching<'a> {
    pub edge: Edge,
    pub segment: Segment,
    pub line: Line,
    pub column: u32,
    pub choice: &'a Choice,
}

impl<'a> Judged<'a> {
    /// The decision that an edge of the ordinary graph makes, if any.
    pub fn branching(&self, edge: Edge) -> Option<Branching<'a>> {
        let (segment, exit) = exit_of(self, Family::Ordinary, edge);
        let record = self.record().segment(segment);
        let (line, column, choice) = (self.line_of(segment), record.column, self.choice(segment, exit));
        (*choice != Choice::Next).then_some(Branching { edge, segment, line, column, choice })
    }

    pub fn branchings(&self) -> impl Iterator<Item = Branching<'a>> {
        edges(&self.model.blocks[Family::Ordinary].graph).filter_map(|edge| self.branching(edge))
    }

    /// The line of a segment's branch.
    pub fn line_of(&self, segment: Segment) -> Line {
        *self.record().segment(segment).lines.last().unwrap_or(&self.record().line)
    }

    /// The condition that a segment tests, if its text is known and its line or its decision has others.
    pub fn condition_among_others(&self, segment: Segment) -> Option<&Condition> {
        let is_own = |condition: &&Condition| condition.segment == segment && !condition.text.is_empty();
        let (decision, own) = self
            .decisions
            .iter()
            .flatten()
            .find_map(|one| Some((one, one.conditions.iter().find(is_own)?)))?;
        let shares_line = |other: &Condition| {
            other.segment != segment && self.line_of(other.segment) == self.line_of(segment)
        };
        (decision.conditions.len() > 1 || self.conditions().any(shares_line)).then_some(own)
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.decisions.iter().flatten().flat_map(|decision| &decision.conditions)
    }
}

pub struct Anchors<'f> {
    function: &'f Judged<'f>,
    statements: Statements<'f>,
    /// For each segment that branches: its line's text, and which of the line's branches it is, from 1.
    branches: BTreeMap<Segment, (String, usize)>,
}

impl<'f> Anchors<'f> {
    pub fn of(function: &'f Judged<'f>, files: &'f Tokens<'f>) -> Result<Self, Stale> {
        let statements = Statements::of(function, files).ok_or(Stale::NoSource)?;
        let segments: BTreeSet<_> = function.branchings().map(|branching| branching.segment).collect();
        let mut counts = BTreeMap::new();
        let branches = segments.into_iter().map(|segment| {
            let line = function.line_of(segment);
            (
                segment,
                (statements.quote(line), *counts.entry(line).and_modify(|count| *count += 1).or_insert(1)),
            )
        });
        Ok(Self { function, branches: branches.collect(), statements })
    }

    /// Which of its line's branches a segment ends with, from 1.
    pub fn place_on_line(&self, segment: Segment) -> Option<usize> {
        Some(self.branches.get(&segment)?.1)
    }

    pub fn describe(&self, target: &Target) -> Result<Subject, Stale> {
        let step = |segment: Segment, outcome: String| {
            let (source, branch) = self.branches.get(&segment).cloned().ok_or(Unfit::NoBranch)?;
            let own = self.contexts(&source, branch).into_iter().find(|&(own, _)| own == segment);
            Ok(Step { outcome, source, branch, context: own.expect("it is like itself").1 })
        };
        let steps = |edges: &[Edge]| {
            let branchings = edges.iter().filter_map(|&edge| self.function.branching(edge));
            branchings.map(|one| step(one.segment, one.choice.to_string())).collect::<Result<_, Unfit>>()
        };
        let (kind, steps) = match target {
            Target::Path(path) => (Kind::Path, steps(&self.decisions_of(path))?),
            Target::Decisions(edges) => (Kind::Decisions, steps(edges)?),
            &Target::Condition(segment, value) => (Kind::Condition, vec![step(segment, value.to_string())?]),
        };
        Ok(Subject { kind, steps, code: self.code(target)? })
    }

    pub fn find(&self, Subject { kind, steps, code }: &Subject) -> Result<Target, Stale> {
        let no_outcome =
            |step: &Step| Stale::NoOutcome { line: step.source.clone(), outcome: step.outcome.clone() };
        let edge = |step: &Step| {
            let segment = self.segment(step)?;
            let mut outcomes = self.function.branchings().filter(|one| one.segment == segment);
            Ok(outcomes
                .find(|one| one.choice.to_string() == step.outcome)
                .ok_or_else(|| no_outcome(step))?
                .edge)
        };
        let edges = || steps.iter().map(edge).collect::<Result<Vec<_>, Stale>>();
        let candidates = match kind {
            Kind::Path => self.paths_deciding(&edges()?).into_iter().map(Target::Path).collect(),
            Kind::Decisions => vec![Target::Decisions(edges()?)],
            Kind::Condition => {
                self.function.decisions.as_ref().ok_or(Stale::NoDecisions)?;
                let value = steps[0].outcome.parse().map_err(|_| no_outcome(&steps[0]))?;
                vec![Target::Condition(self.segment(&steps[0])?, value)]
            }
        };
        for target in candidates {
            if self.code(&target)? == *code {
                return Ok(target);
            }
        }
        Err(Stale::Code)
    }

    fn segment(&self, step: &Step) -> Result<Segment, Stale> {
        let alike = self.contexts(&step.source, step.branch);
        match alike.iter().find(|(_, context)| *context == step.context) {
            Some(&(segment, _)) => Ok(segment),
            None if alike.is_empty() => Err(Stale::NoBranch(step.source.clone())),
            None => Err(Stale::Context(step.source.clone())),
        }
    }

    /// The branches that have this text and place on their line, each with its context.
    fn contexts(&self, source: &str, branch: usize) -> Vec<(Segment, String)> {
        let blocks = &self.function.model.blocks[Family::Ordinary];
        let alike = self.branches.iter().filter(|(_, own)| own.1 == branch && are_alike(&own.0, source));
        let segments: Vec<_> = alike.map(|(&segment, _)| segment).collect();
        let hash = |&segment: &Segment| {
            let earlier = self.statements_of(reaching(&blocks.graph, blocks.vertex_of(segment), |_| true));
            let test = self.statements.on([self.function.line_of(segment)]);
            self.statements.hash(&[self.statements.slice(test, &earlier)])
        };
        segments.iter().copied().zip(told_apart(&segments.iter().map(hash).collect::<Vec<_>>())).collect()
    }

    /// A hash of the statements that a target goes through, and of those that only it leads to.
    fn code(&self, target: &Target) -> Result<String, Stale> {
        let blocks = &self.function.model.blocks[Family::Ordinary];
        let only = |sets: &[Set]| told_apart(&[self.statements.hash(sets)]).remove(0);
        Ok(match target {
            Target::Path(path) => {
                // The rotations of a cycle can make the same decisions.
                let alike = self.paths_deciding(&self.decisions_of(path));
                let hash = |path: &Vec<Vertex>| {
                    self.statements.hash(&Vec::from_iter(path.iter().map(|&one| self.statements_of([one]))))
                };
                let own = alike.iter().position(|other| other == path).ok_or(Unfit::NoPath)?;
                told_apart(&alike.iter().map(hash).collect::<Vec<_>>()).swap_remove(own)
            }
            Target::Decisions(edges) => {
                let runs = runs::through(&blocks.graph, edges)?;
                let between = runs.iter().flat_map(|run| &run.vertices[1..run.vertices.len() - 1]);
                let between = self.statements_of(between.copied().collect::<BTreeSet<_>>());
                let kept = runs::ends(&Proofs::new(runs).possible_edges(&blocks.graph, false));
                only(&[
                    between,
                    self.statements_of(blocks.graph.vertices().filter(|one| !kept.contains(one))),
                ])
            }
            &Target::Condition(segment, _) => {
                let mut decisions = self.function.decisions.iter().flatten().map(|one| &one.conditions);
                let own =
                    decisions.find(|all| all.iter().any(|one| one.segment == segment)).ok_or(Stale::Code)?;
                let tests = self.statements.on(own.iter().map(|one| self.function.line_of(one.segment)));
                let last = own.iter().filter_map(|one| blocks.vertex_of(one.segment));
                only(&[self
                    .statements
                    .slice(tests, &self.statements_of(reaching(&blocks.graph, last, |_| true)))])
            }
        })
    }

    fn statements_of(&self, vertices: impl IntoIterator<Item = Vertex>) -> Set {
        let (record, blocks) = (self.function.record(), &self.function.model.blocks[Family::Ordinary]);
        let segments = vertices.into_iter().flat_map(|vertex| blocks.segments(vertex));
        self.statements.on(segments.flat_map(|&segment| &record.segment(segment).lines).copied())
    }

    fn decisions_of(&self, path: &[Vertex]) -> Vec<Edge> {
        let edges = path.windows(2).map(|pair| (pair[0], pair[1]));
        edges.filter(|&edge| self.function.branching(edge).is_some()).collect()
    }

    /// The prime paths that make these decisions and no other.
    fn paths_deciding(&self, decisions: &[Edge]) -> Vec<Vec<Vertex>> {
        let (paths, mut found) = (&self.function.paths[Family::Ordinary], Vec::new());
        let mut pending: Vec<_> = paths.roots().iter().map(|&root| (root, Vec::new(), decisions)).collect();
        while let Some((node, mut path, rest)) = pending.pop() {
            path.push(paths.vertex(node));
            for &child in paths.children(node) {
                let edge = (paths.vertex(node), paths.vertex(child));
                let rest = if self.function.branching(edge).is_some() {
                    rest.strip_prefix(&[edge])
                } else {
                    Some(rest)
                };
                pending.extend(rest.map(|rest| (child, path.clone(), rest)));
            }
            found.extend((paths.children(node).is_empty() && rest.is_empty()).then_some(path));
        }
        found.sort();
        found
    }
}

/// Each hash in a few digits, mixed with its place among its equals and their number.
fn told_apart(hashes: &[u64]) -> Vec<String> {
    let digits = |(at, &hash): (usize, &u64)| {
        let equals = |among: &[u64]| among.iter().filter(|&&other| other == hash).count() as u64;
        let mixed =
            xxh3_64([hash, equals(&hashes[..at]), equals(hashes)].map(u64::to_le_bytes).as_flattened());
        format!("{:08x}", mixed as u32)
    };
    hashes.iter().enumerate().map(digits).collect()
}
