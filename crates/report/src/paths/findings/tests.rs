//! Which named tests cover what, and a small set of them that covers as much as all.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Write;

use anyhow::{Result, anyhow};
use primrose_coverage::Problem;
use primrose_paths::track::Coverage;
use primrose_paths::{Family, Segment, Vertex};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Findings, Judged};
use crate::paths::progress;
use crate::paths::scope::Mark;
use crate::paths::scope::exclusion::is_excluded_exit;

/// A place in [`Tests::all`].
pub type TestId = u32;
/// The number of a [`Goal`] of some function.
type GoalId = u32;

/// One thing that a run can cover.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Goal<'a> {
    Path(Family, &'a [Vertex]),
    Lines(Segment),
    Branch(Segment, usize),
    /// An MC/DC outcome.
    Effect(Segment, usize),
}

pub struct Test {
    pub name: String,
    /// The paths that it covers.
    pub paths: usize,
    /// Those of them that no other named test covers.
    pub alone: usize,
}

#[derive(Default)]
pub struct Tests<'a> {
    /// By name.
    pub all: Vec<Test>,
    /// They cover every line, branch, MC/DC outcome and path that a named test does, and none of them can be left
    /// out. The one that adds the most comes first.
    pub covering_set: Vec<TestId>,
    /// The covered paths that no named test covers.
    pub unnamed_paths: usize,
    /// For each function of the report, what any run has covered.
    goals: Vec<FxHashMap<Goal<'a>, GoalId>>,
    /// For each goal, the tests that cover it.
    covering: Vec<Vec<TestId>>,
}

impl<'a> Tests<'a> {
    pub fn of(findings: &'a Findings<'a>) -> Result<Self> {
        let (data, functions) = (findings.data, &findings.functions);
        if data.tests.is_empty() {
            return Ok(Self::default());
        }
        let (mut goals, mut is_path) = (Vec::new(), Vec::new());
        for function in functions {
            let counted = goals_of(&function.coverage).filter(|&goal| counts(findings, function, goal));
            let numbered = counted.map(|goal| {
                is_path.push(matches!(goal, Goal::Path(Family::Ordinary, _)));
                (goal, is_path.len() as GoalId - 1)
            });
            goals.push(numbered.collect::<FxHashMap<_, _>>());
        }
        let reached = |test: &primrose_coverage::Test| {
            let facts = test.read(data).map_err(|Problem { path, fault }| {
                anyhow!(
                    "{} changed while it was read, and now {fault}; make the report again",
                    path.display()
                )
            })?;
            let mut reached = Vec::new();
            for (function, goals) in functions.iter().zip(&goals) {
                let coverage = function.coverage_by(&facts);
                reached.extend(goals_of(&coverage).filter_map(|goal| goals.get(&goal).copied()));
            }
            progress::advance();
            Ok(reached)
        };
        let each: Vec<Vec<GoalId>> = progress::stage("Reading tests", Some(data.tests.len()), || {
            Vec::from_iter(data.tests.values()).into_par_iter().map(reached).collect::<Result<_>>()
        })?;
        let mut covering = vec![Vec::new(); is_path.len()];
        for (test, reached) in (0..).zip(&each) {
            reached.iter().for_each(|&goal| covering[goal as usize].push(test));
        }
        let all = data.tests.keys().zip(&each).map(|(name, reached)| {
            let paths = reached.iter().map(|&goal| goal as usize).filter(|&goal| is_path[goal]);
            let alone = paths.clone().filter(|&goal| covering[goal].len() == 1).count();
            Test { name: as_text(name), paths: paths.count(), alone }
        });
        let unnamed = is_path.iter().zip(&covering).filter(|&(&is_path, tests)| is_path && tests.is_empty());
        Ok(Self {
            all: all.collect(),
            covering_set: set_cover(&each, is_path.len()),
            unnamed_paths: unnamed.count(),
            goals,
            covering,
        })
    }

    /// The tests that cover a path of the report's function with this index.
    pub fn covering(&self, function: usize, family: Family, path: &[Vertex]) -> &[TestId] {
        let goal = self.goals.get(function).and_then(|goals| goals.get(&Goal::Path(family, path)).copied());
        goal.map_or(&[], |goal| &self.covering[goal as usize])
    }

    pub fn names(&self, tests: &[TestId]) -> impl Iterator<Item = &str> {
        tests.iter().map(|&test| self.all[test as usize].name.as_str())
    }
}

fn goals_of(coverage: &Coverage) -> impl Iterator<Item = Goal<'_>> {
    let paths = |family| coverage.paths[family].iter().map(move |path| Goal::Path(family, path));
    (Family::ALL.into_iter().flat_map(paths))
        .chain(coverage.entered.iter().map(|&segment| Goal::Lines(segment)))
        .chain(coverage.branches.iter().map(|&(segment, exit)| Goal::Branch(segment, exit)))
        .chain(coverage.effects.iter().map(|&(segment, exit)| Goal::Effect(segment, exit)))
}

/// What markers exclude is no reason to keep a test. Excluded paths have left the coverage already.
fn counts(findings: &Findings, function: &Judged, goal: Goal) -> bool {
    match goal {
        Goal::Lines(segment) => (function.record().segment(segment).lines.iter())
            .any(|&line| !findings.sources.mark(function, line).contains(Mark::LINE)),
        Goal::Branch(segment, exit) | Goal::Effect(segment, exit) => {
            !is_excluded_exit(function, segment, exit, &findings.sources)
        }
        Goal::Path(..) => true,
    }
}

/// Each byte that is not UTF-8 becomes `\xNN`, so that two names stay two.
fn as_text(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    text
}

/// Greedy set cover, less the sets that later choices made redundant. A set's gain can only fall, so it is counted
/// again only when it leads.
fn set_cover(sets: &[Vec<GoalId>], goals: usize) -> Vec<TestId> {
    let (mut times, mut chosen) = (vec![0_u32; goals], Vec::new());
    let members = |test: TestId| sets[test as usize].iter().map(|&goal| goal as usize);
    let mut queue: BinaryHeap<_> = (0..).zip(sets).map(|(test, set)| (set.len(), Reverse(test))).collect();
    while let Some((bound @ 1.., Reverse(test))) = queue.pop() {
        match members(test).filter(|&goal| times[goal] == 0).count() {
            gain if gain < bound => queue.push((gain, Reverse(test))),
            _ => {
                members(test).for_each(|goal| times[goal] += 1);
                chosen.push(test);
            }
        }
    }
    chosen.retain(|&test| {
        let is_needed = members(test).any(|goal| times[goal] == 1);
        members(test).for_each(|goal| times[goal] -= u32::from(!is_needed));
        is_needed
    });
    chosen
}
