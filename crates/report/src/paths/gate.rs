//! `--fail-under`, in exact arithmetic.

use std::str::FromStr;

use primrose_paths::BigUint;

use super::findings::{Findings, Tally};

#[derive(Debug, thiserror::Error)]
pub enum Shortfall {
    #[error(
        "a run of `{function}` took a path that was proved infeasible with no assumption, so --fail-under cannot \
         pass; look for a wild store, or give --effort 0 to count every path"
    )]
    Refuted { function: String },
    #[error(
        "a total is only a lower bound, so --fail-under cannot pass; leave that function out with a filter"
    )]
    Inexact,
    #[error("there are no paths, so --fail-under cannot pass")]
    NoPaths,
    #[error("{tally} is under {}%", least.text)]
    Under { tally: Box<Tally>, least: Percentage },
}

/// Why the findings do not show that `least` of the feasible paths are covered, if they do not.
pub fn shortfall(findings: &Findings, least: Percentage) -> Option<Shortfall> {
    let tally = findings.tally(&findings.functions);
    let is_under = &least.denominator * 100_u32 * tally.covered < &least.numerator * &tally.feasible;
    // Once a proof that assumed nothing is refuted, no proof can be trusted.
    match findings.functions.iter().find(|function| function.refuted().any(|proof| proof.is_outright())) {
        Some(function) => Some(Shortfall::Refuted { function: function.title() }),
        None if !tally.exact => Some(Shortfall::Inexact),
        None if tally.feasible == BigUint::ZERO => Some(Shortfall::NoPaths),
        None => is_under.then(|| Shortfall::Under { tally: tally.into(), least }),
    }
}

#[derive(Clone, Debug)]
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
