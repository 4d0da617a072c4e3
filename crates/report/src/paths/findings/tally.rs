//! Sums of covered, infeasible and total paths, and exact arithmetic on their ratio.

use std::fmt;
use std::str::FromStr;

use primrose_paths::{BigUint, Family};

use super::Judged;
use crate::wording::{compact, percentage};

pub struct Tally {
    pub covered: usize,
    pub total: BigUint,
    /// Otherwise the total is a lower bound.
    pub exact: bool,
    pub infeasible: BigUint,
    pub infeasible_if_defined: BigUint,
    /// The branches that need a test, though they are on no feasible path.
    pub stranded: usize,
    /// The total, less the paths that are ruled out, plus the stranded branches. It is the denominator.
    pub feasible: BigUint,
}

impl Tally {
    pub fn of(functions: &[Judged], family: Family, assume_defined: bool) -> Self {
        let ruled_out = || functions.iter().map(|function| &function.verdicts[family].infeasible);
        let total: BigUint = functions.iter().map(|function| function.total(family)).sum();
        let infeasible: BigUint = ruled_out().map(|paths| &paths.outright).sum();
        let infeasible_if_defined: BigUint = ruled_out().map(|paths| &paths.if_defined).sum();
        let stranded: usize = functions.iter().map(|function| function.verdicts[family].stranded.len()).sum();
        let possible = &total - &infeasible + stranded;
        Self {
            feasible: if assume_defined { possible - &infeasible_if_defined } else { possible },
            total,
            stranded,
            infeasible,
            infeasible_if_defined,
            covered: functions.iter().map(|function| function.covered(family)).sum(),
            exact: functions.iter().all(|function| function.paths[family].is_exact()),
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

    pub fn total_text(&self) -> String {
        format!("{}{}", if self.exact { "" } else { ">=" }, self.total)
    }

    /// Why this does not pass `--fail-under`, if it does not.
    pub fn shortfall(&self, least: &Percentage) -> Option<String> {
        if !self.exact {
            Some("a total is only a lower bound, so --fail-under cannot pass; leave that function out with a filter".into())
        } else if self.feasible == BigUint::ZERO {
            Some("there are no paths, so --fail-under cannot pass".into())
        } else {
            (&least.denominator * 100_u32 * self.covered < &least.numerator * &self.feasible)
                .then(|| format!("{self} is under {}%", least.text))
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{} of {} paths ({})",
            self.covered,
            self.total_text(),
            self.percentage(&self.total)
        )?;
        if self.feasible != self.total {
            write!(
                formatter,
                ", or {} of the {} that may be feasible",
                self.percentage(&self.feasible),
                self.feasible
            )?;
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Percentage {
    numerator: BigUint,
    denominator: BigUint,
    text: String,
}

impl FromStr for Percentage {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim_end_matches('%');
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let denominator = BigUint::from(10_u32).pow(fraction.len() as u32);
        let numerator =
            format!("{whole}{fraction}").parse().ok().filter(|value| *value <= &denominator * 100_u32);
        let numerator = numerator.ok_or("give a number from 0 to 100, such as 82.5")?;
        Ok(Self { numerator, denominator, text: text.into() })
    }
}
