//! What the runs have gained and lost against earlier data.
//!
//! A function with the same statements is compared item by item, wherever it has moved. The items of an edited one
//! do not correspond, so its shares are compared. The earlier sources are gone, and their markers and justifications
//! with them, so both shares are of the whole totals.

mod pairs;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use primrose_coverage::Data;
use primrose_coverage::record::Line;
use primrose_coverage::report::{Function, Instance};
use primrose_ir::names::short;
use primrose_paths::feasibility::Proofs;
use primrose_paths::track::Coverage;
use primrose_paths::{BigUint, Budget, Family, Segment};
use rayon::prelude::*;

use self::pairs::{Pairs, Present, has_same_code};
use super::{Findings, Judged, Outcome, Share};
use crate::paths::scope::exclusion::{self, is_excluded_exit};
use crate::paths::scope::{Mark, Scope};
use crate::terminal;

/// Lines, branches, MC/DC outcomes and paths.
pub type PerMetric<T> = [T; 4];

/// A function that differs from the baseline.
pub struct Change {
    pub name: String,
    /// Its name in the baseline, if that is another.
    pub was: Option<String>,
    /// Its file and line, in the baseline if it is gone.
    pub place: (String, u32),
    pub difference: Difference,
}

pub enum Difference {
    SameCode {
        gained: Items,
        lost: Items,
    },
    /// `None` for a metric that either side lacks.
    Edited(Box<PerMetric<Option<Shift>>>),
    New,
    Gone,
    /// It ran, and its file is as it was, but is in no build now.
    Unbuilt,
}

/// What one side covers and the other does not.
#[derive(Default, PartialEq)]
pub struct Items {
    pub lines: Vec<u32>,
    /// The line of each.
    pub branches: Vec<u32>,
    /// The line of each.
    pub outcomes: Vec<u32>,
    /// The number of each. A function that is too tangled to count has paths with none.
    pub paths: Vec<Option<BigUint>>,
}

pub struct Shift {
    pub before: Share,
    pub now: Share,
    /// Its share has fallen, and something is left to test.
    pub is_loss: bool,
}

impl Items {
    pub fn counts(&self) -> PerMetric<usize> {
        [self.lines.len(), self.branches.len(), self.outcomes.len(), self.paths.len()]
    }
}

impl Change {
    pub fn is_loss(&self) -> bool {
        match &self.difference {
            Difference::SameCode { lost, .. } => *lost != Items::default(),
            Difference::Edited(shifts) => shifts.iter().flatten().any(|shift| shift.is_loss),
            Difference::New | Difference::Gone => false,
            Difference::Unbuilt => true,
        }
    }
}

impl Findings<'_> {
    /// Sets [`Self::changes`].
    pub fn compare(&mut self, mut earlier: Data, scope: &Scope) -> Result<()> {
        let present = Present::of(self.data);
        let mut all = earlier.units.values().flat_map(|unit| &unit.record.functions);
        ensure!(
            all.any(|old| present.has_symbol(&old.symbol)) || !earlier.problems.is_empty(),
            "the baseline has no function in common with this data; give earlier data of the same project"
        );
        scope.move_sources(&mut earlier);
        // Another checkout may still have a file that this one has deleted.
        let is_same_checkout = earlier.units.values().any(|unit| present.has_file(unit.main_file()));
        let symbols: BTreeSet<_> = self.functions.iter().map(|function| &function.record().symbol).collect();
        let mut problems = std::mem::take(&mut earlier.problems);
        let is_wanted = |old: Instance| symbols.contains(&old.record().symbol) || !present.has(old);
        let (report, is_in_scope) = scope.select_earlier(&mut earlier, self.here, is_wanted);
        let pairs = Pairs::new(&report.functions, &self.functions, &present);
        let change = |function: &Function, old: Option<&Function>, difference| Change {
            name: short(&function.record().name),
            was: old
                .map(|old| &old.record().name)
                .filter(|&old| *old != function.record().name)
                .map(|old| short(old)),
            place: (self.name(function.file()), function.record().line.number),
            difference,
        };
        let compared = self.functions.par_iter().zip(&pairs.earlier).filter_map(|(new, &old)| {
            Some(change(new, old, old.map_or(Some(Difference::New), |old| self.difference(old, new))?))
        });
        let mut changes: Vec<_> = compared.collect();
        let gone = pairs
            .left_over
            .iter()
            .filter(|old| is_in_scope(old.instances[0]) && !present.has(old.instances[0]));
        changes.extend(gone.map(|old| {
            let is_unbuilt = is_same_checkout
                && old.ran()
                && !present.has_file(old.file())
                && old.instances[0].home().text().is_some();
            change(old, None, if is_unbuilt { Difference::Unbuilt } else { Difference::Gone })
        }));
        changes.sort_by_key(|change| !change.is_loss());
        problems.extend(report.problems);
        problems.iter().for_each(terminal::partial);
        self.problems.extend(problems);
        self.changes = Some(changes);
        Ok(())
    }

    fn difference(&self, old: &Function, new: &Judged) -> Option<Difference> {
        let has_mcdc = old.instances[0].decisions().is_some() && new.decisions.is_some();
        if has_same_code(old, new) {
            let only = |one, other| self.only_in(new, one, other, has_mcdc);
            let (gained, lost) = (only(&new.coverage, &old.coverage), only(&old.coverage, &new.coverage));
            return (gained != Items::default() || lost != Items::default())
                .then_some(Difference::SameCode { gained, lost });
        }
        let (all, ladder) = (
            new.model.blocks[Family::Ordinary].paths(Budget::DEFAULT),
            self.ladder(std::slice::from_ref(new)),
        );
        let mut unexcluded = Coverage::default();
        let copies = new.instances.iter().chain(&new.earlier).filter(|copy| copy.ran());
        copies.filter_map(|&copy| new.coverage_of(copy).ok()).for_each(|own| unexcluded.merge(own));
        let before = shares(old, &old.coverage, old.paths[Family::Ordinary].total());
        let now = shares(new, &unexcluded, all.total());
        let counted =
            [ladder.lines.share(), ladder.branches.share(), ladder.mcdc.share(), ladder.paths.share()];
        let shift = |at: usize| {
            let (before, now) = (before[at].clone(), now[at].clone());
            // A function that ran and had no branch had them all covered.
            let has_fallen = now.is_under(&before) || before.whole == BigUint::ZERO && old.ran();
            Shift { is_loss: has_fallen && counted[at].part != counted[at].whole, before, now }
        };
        let shifts = [Some(shift(0)), Some(shift(1)), has_mcdc.then(|| shift(2)), Some(shift(3))];
        let differs = shifts
            .iter()
            .flatten()
            .any(|Shift { before, now, .. }| (&before.part, &before.whole) != (&now.part, &now.whole));
        differs.then(|| Difference::Edited(shifts.into()))
    }

    /// What `one` covers and `other` does not, less what now needs no test.
    fn only_in(&self, function: &Judged, one: &Coverage, other: &Coverage, has_mcdc: bool) -> Items {
        let (record, flow, family) = (function.record(), &function.model.flow, Family::Ordinary);
        let counts = |line: &Line| !self.sources.mark(function, *line).contains(Mark::LINE);
        let needed = one.entered.iter().filter(|segment| !function.excused.segments.contains(segment));
        let lines = &lines_of(function, needed) - &lines_of(function, other.entered.iter());
        let exits = |one: &BTreeSet<(Segment, usize)>, other, is_needed: &dyn Fn(Segment, usize) -> bool| {
            let own = one.difference(other).filter(|&&(segment, exit)| {
                is_branch(function, segment, exit)
                    && is_needed(segment, exit)
                    && !is_excluded_exit(function, segment, exit, &self.sources)
                    && !function.excuses(segment, flow.exits(segment)[exit].to)
            });
            let mut lines: Vec<_> =
                own.filter_map(|&(segment, _)| Some(record.segment(segment).lines.last()?.number)).collect();
            lines.sort();
            lines
        };
        let (ruled_out, numbered) = (function.feasibility[family].ruled_out(), &function.paths[family]);
        let excluded = Proofs::new(exclusion::as_proofs(function, family, &self.sources));
        let paths = one.paths[family].difference(&other.paths[family]).filter(|path| {
            excluded.against(path).is_none()
                && ruled_out
                    .against(path)
                    .is_none_or(|proof| !proof.is_outright() && !self.options.assume_defined)
        });
        let needs_test = |segment, exit| {
            let mut outcomes =
                function.decisions.iter().flatten().filter_map(|own| own.outcome_of(segment, exit));
            has_mcdc && matches!(outcomes.next(), Some(Outcome::Covered | Outcome::Missing))
        };
        Items {
            lines: lines.into_iter().filter(counts).map(|line| line.number).collect(),
            branches: exits(&one.branches, &other.branches, &|_, _| true),
            outcomes: exits(&one.effects, &other.effects, &needs_test),
            paths: paths.map(|path| numbered.rank(path)).collect(),
        }
    }
}

fn lines_of<'s>(function: &Function, segments: impl Iterator<Item = &'s Segment>) -> BTreeSet<Line> {
    segments.flat_map(|&segment| &function.record().segment(segment).lines).copied().collect()
}

fn is_branch(function: &Function, segment: Segment, exit: usize) -> bool {
    let exits = function.model.flow.exits(segment);
    exits[exit].is_normal() && exits.iter().filter(|exit| exit.is_normal()).count() > 1
}

/// With nothing excluded, proved or justified.
fn shares(function: &Function, coverage: &Coverage, paths: &BigUint) -> PerMetric<Share> {
    let flow = &function.model.flow;
    let exits =
        flow.segments().flat_map(|segment| (0..flow.exits(segment).len()).map(move |exit| (segment, exit)));
    let branches: BTreeSet<_> = exits.filter(|&(segment, exit)| is_branch(function, segment, exit)).collect();
    let conditions: usize = function.model.decisions.iter().map(|decision| decision.tests.len()).sum();
    let share = |part: usize, whole: usize| Share { part: part.into(), whole: whole.into() };
    [
        share(
            lines_of(function, coverage.entered.iter()).len(),
            lines_of(function, Vec::from_iter(flow.segments()).iter()).len(),
        ),
        share(branches.intersection(&coverage.branches).count(), branches.len()),
        share(coverage.effects.len(), 2 * conditions),
        Share { part: coverage.paths[Family::Ordinary].len().into(), whole: paths.clone() },
    ]
}
