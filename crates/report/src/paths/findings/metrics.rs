//! Lines, branches and MC/DC, for a function or for several.

use std::collections::BTreeMap;
use std::fmt;

use rayon::prelude::*;

use super::decisions::Outcome;
use super::judged::Judged;
use super::lines::{Ratio, tables};
use crate::paths::scope::Sources;
use crate::wording::percentage;

#[derive(Clone, Copy, Default)]
pub struct Metrics {
    pub lines: Ratio,
    pub branches: Ratio,
    pub mcdc: Mcdc,
    pub justified_lines: usize,
    pub justified_branches: usize,
}

/// Outcomes of conditions, two for each.
#[derive(Clone, Copy, Default)]
pub struct Mcdc {
    pub covered: usize,
    pub total: usize,
    pub infeasible: usize,
    pub justified: usize,
    /// The functions whose data has no decisions, and that need a rebuild to be counted.
    pub unmeasured: usize,
}

impl Mcdc {
    /// The denominator.
    pub fn feasible(self) -> usize {
        self.total - self.infeasible - self.justified
    }

    fn add(&mut self, function: &Judged) {
        self.unmeasured += usize::from(function.decisions.is_none());
        let conditions = function.decisions.iter().flatten().flat_map(|decision| &decision.conditions);
        for outcome in conditions.flat_map(|condition| &condition.outcomes) {
            self.total += usize::from(*outcome != Outcome::Excluded);
            self.covered += usize::from(*outcome == Outcome::Covered);
            self.justified += usize::from(*outcome == Outcome::Justified);
            self.infeasible += usize::from(matches!(outcome, Outcome::Infeasible(_)));
        }
    }
}

/// The covered share of the feasible outcomes.
impl fmt::Display for Mcdc {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&percentage(self.covered, &self.feasible().into()))
    }
}

impl Metrics {
    /// A line that several of the functions have counts once, and has run if any of them ran it.
    pub fn of<'a>(functions: impl IntoIterator<Item = &'a Judged<'a>>, sources: &Sources) -> Self {
        let functions = Vec::from_iter(functions);
        let each: Vec<_> = functions.par_iter().map(|function| tables(0, function, sources)).collect();
        let (mut sum, mut files) = (Self::default(), BTreeMap::<_, Vec<(u32, bool, bool)>>::new());
        for (function, tables) in functions.into_iter().zip(each) {
            sum.mcdc.add(function);
            for (source, table) in tables {
                sum.branches = [sum.branches, table.branch_ratio()].into_iter().sum();
                sum.justified_branches +=
                    table.0.values().flat_map(|line| &line.arms).filter(|arm| arm.is_justified).count();
                let path = &function.instances[0].unit.record.sources[source as usize].path;
                files
                    .entry(path)
                    .or_default()
                    .extend(table.0.iter().map(|(&number, line)| (number, line.ran, line.is_needed)));
            }
        }
        files.values_mut().for_each(|lines| lines.sort());
        let copies = files.values().flat_map(|lines| lines.chunk_by(|one, next| one.0 == next.0));
        let justified_lines =
            copies.clone().filter(|copies| !copies.iter().any(|&(.., is_needed)| is_needed)).count();
        Self {
            lines: copies.map(|copies| copies.iter().any(|&(_, ran, _)| ran)).collect(),
            justified_lines,
            ..sum
        }
    }
}
