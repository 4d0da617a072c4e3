//! The figures that every report leads with: lines, branches, MC/DC, and prime paths as the mean over functions.

use std::collections::BTreeMap;
use std::fmt;

use primrose_paths::BigUint;

use super::{Findings, Judged, Ratio, Tally};
use crate::wording::{compact, counted, percentage};

pub struct Ladder {
    pub lines: Rung,
    pub branches: Rung,
    pub mcdc: Rung,
    /// The functions whose data has no MC/DC.
    pub unmeasured: usize,
    pub mean: Mean,
    /// The sum of the functions' paths.
    pub paths: Tally,
}

/// One metric. No item is in two of the counts that make up a part of the total.
#[derive(Clone, Copy)]
pub struct Rung {
    pub covered: usize,
    pub total: usize,
    pub infeasible: usize,
    pub justified: usize,
}

/// The mean over functions of the covered share of the paths that need a test.
pub struct Mean {
    pub share: Share,
    pub functions: usize,
    /// Those with no untested path.
    pub complete: usize,
}

/// An exact fraction. Its whole is 0 where there is nothing to cover.
#[derive(Clone, Debug)]
pub struct Share {
    pub part: BigUint,
    pub whole: BigUint,
}

impl Rung {
    /// The denominator.
    pub fn needed(self) -> usize {
        self.total - self.infeasible - self.justified
    }

    pub fn share(self) -> Share {
        Share { part: self.covered.into(), whole: self.needed().into() }
    }
}

impl fmt::Display for Rung {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.share().fmt(formatter)
    }
}

impl Share {
    /// By cross-multiplication, so nothing to cover is under nothing.
    pub fn is_under(&self, other: &Self) -> bool {
        &self.part * &other.whole < &other.part * &self.whole
    }

    /// The percentage, rounded down to six places.
    pub fn to_f64(&self) -> Option<f64> {
        let millionths = (self.whole != BigUint::ZERO).then(|| &self.part * 100_000_000_u32 / &self.whole)?;
        Some(f64::from(u32::try_from(millionths).ok()?) / 1e6)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&percentage(self.part.clone(), &self.whole))
    }
}

impl Tally {
    /// What is sure to be covered of the paths that need a test: none, if there may be any number of them.
    pub fn share(&self) -> Share {
        match self.exact {
            true => Share { part: self.covered.into(), whole: self.feasible.clone() },
            false => Share { part: BigUint::ZERO, whole: 1_u32.into() },
        }
    }
}

impl Mean {
    /// A function with nothing to cover is complete, and is left out of the mean.
    fn of(shares: impl Iterator<Item = Share>) -> Self {
        let (mut parts, mut functions, mut complete, mut counted) =
            (BTreeMap::<_, BigUint>::new(), 0, 0, 0_usize);
        for Share { part, whole } in shares {
            functions += 1;
            complete += usize::from(part == whole);
            counted += usize::from(whole != BigUint::ZERO);
            if part != BigUint::ZERO {
                *parts.entry(whole).or_default() += part;
            }
        }
        let (part, whole) =
            parts.into_iter().fold((BigUint::ZERO, BigUint::from(1_u32)), |sum, (whole, part)| {
                (sum.0 * &whole + part * &sum.1, sum.1 * whole)
            });
        Self { share: Share { part, whole: whole * counted }, functions, complete }
    }

    /// Such as `126 of 214 functions complete`.
    pub fn completion(&self) -> String {
        format!("{} of {} complete", compact(&self.complete), counted(&self.functions, "function"))
    }
}

impl Ladder {
    /// MC/DC's percentage, unless some function's data lacks it.
    pub fn mcdc_text(&self) -> String {
        if self.unmeasured > 0 { "n/a".to_owned() } else { self.mcdc.to_string() }
    }
}

/// On one line.
impl fmt::Display for Ladder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { lines, branches, mean, .. } = self;
        write!(formatter, "lines {lines}, branches {branches}, MC/DC {}, ", self.mcdc_text())?;
        write!(formatter, "prime paths {} (mean; {})", mean.share, mean.completion())
    }
}

impl<'a> Findings<'a> {
    pub fn ladder(&self, functions: &'a [Judged<'a>]) -> Ladder {
        let metrics = self.metrics(functions);
        let rung = |Ratio { hit, total }, justified| Rung { covered: hit, total, infeasible: 0, justified };
        let mcdc = metrics.mcdc;
        Ladder {
            lines: rung(metrics.lines, metrics.justified_lines),
            branches: rung(metrics.branches, metrics.justified_branches),
            mcdc: Rung {
                covered: mcdc.covered,
                total: mcdc.total,
                infeasible: mcdc.infeasible,
                justified: mcdc.justified,
            },
            unmeasured: mcdc.unmeasured,
            mean: Mean::of(functions.iter().map(|function| self.tally([function]).share())),
            paths: self.tally(functions),
        }
    }
}
