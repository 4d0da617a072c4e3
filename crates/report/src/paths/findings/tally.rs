//! Sums of covered, infeasible and total paths.

use std::fmt;

use primrose_paths::{BigUint, Family};

use super::judged::Judged;
use crate::wording::{compact, percentage};

#[derive(Debug, Default)]
pub struct Tally {
    pub covered: usize,
    pub total: BigUint,
    /// Otherwise the total is a lower bound.
    pub exact: bool,
    pub infeasible: BigUint,
    pub infeasible_if_defined: BigUint,
    /// The paths that justifications excuse, and no proof has already left out.
    pub justified: BigUint,
    /// The branches that need a test, though they are on no feasible path.
    pub stranded: usize,
    /// The total, less the paths that are ruled out or justified, plus the stranded branches. It is the denominator.
    pub feasible: BigUint,
    /// The covered paths that had been proved infeasible.
    pub refuted: usize,
}

impl Tally {
    pub fn of<'a>(
        functions: impl IntoIterator<Item = &'a Judged<'a>>,
        family: Family,
        assume_defined: bool,
    ) -> Self {
        let mut sum = Self { exact: true, ..Self::default() };
        for function in functions {
            let feasibility = &function.feasibility[family];
            sum.covered += function.covered(family);
            sum.total += function.total(family);
            sum.exact &= function.paths[family].is_exact();
            sum.infeasible += &feasibility.infeasible.outright;
            sum.infeasible_if_defined += &feasibility.infeasible.if_defined;
            sum.justified += &feasibility.justified;
            sum.stranded += feasibility.stranded.len();
            sum.refuted += feasibility.refuted.len();
        }
        let possible = &sum.total - &sum.infeasible - &sum.justified + sum.stranded;
        Self {
            feasible: if assume_defined { possible - &sum.infeasible_if_defined } else { possible },
            ..sum
        }
    }

    pub fn untested(&self) -> BigUint {
        &self.feasible - self.covered
    }

    /// The covered share of the total or of the feasible paths. It is an upper bound if those are a lower one.
    pub fn percentage(&self, of: &BigUint) -> String {
        match percentage(self.covered, of) {
            figure if !self.exact && figure.starts_with(|c: char| c.is_ascii_digit()) => {
                format!("<={figure}")
            }
            figure => figure,
        }
    }

    /// The total or the feasible paths in a few characters, marked if that is only a lower bound.
    pub fn compact(&self, count: &BigUint) -> String {
        format!("{}{}", if self.exact { "" } else { "≥ " }, compact(count))
    }

    /// The same for a terminal.
    pub fn bounded(&self, count: &BigUint) -> String {
        format!("{}{}", if self.exact { "" } else { ">=" }, compact(count))
    }

    pub fn total_text(&self) -> String {
        self.bounded(&self.total)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { covered, total, feasible, .. } = self;
        write!(
            formatter,
            "{} of {} paths ({})",
            compact(covered),
            self.total_text(),
            self.percentage(total)
        )?;
        if feasible != total {
            let which = if self.justified == BigUint::ZERO { "may be feasible" } else { "need a test" };
            write!(
                formatter,
                ", or {} of the {} that {which}",
                self.percentage(feasible),
                compact(feasible)
            )?;
        }
        Ok(())
    }
}
