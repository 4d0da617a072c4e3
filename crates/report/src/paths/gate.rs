//! `--fail-under` and `--fail-on`, in exact arithmetic.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use clap::ValueEnum;
use primrose_paths::{BigUint, Family};

use super::findings::{Findings, Judged, Ladder, Share};
use super::formats::justified::{Stopped, fault};
use crate::wording::{compact, counted};

/// How many functions or findings a failure names.
const MOST_NAMED: usize = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Gates")]
pub struct Gate {
    /// Fail below this percentage of lines, branches, mcdc, mean (of the functions' paths), each (function's paths)
    /// or paths (their sum). A number alone is for paths
    #[arg(long, value_name = "METRIC=PERCENT,...", value_delimiter = ',')]
    fail_under: Vec<Minimum>,
    /// Show what was gained and lost against the earlier data in this folder
    #[arg(long, value_name = "FOLDER", required_if_eq("fail_on", "loss"))]
    pub baseline: Option<PathBuf>,
    /// Fail on any of these findings
    #[arg(long, value_enum, value_name = "FINDING,...", value_delimiter = ',')]
    fail_on: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Metric {
    Lines,
    Branches,
    Mcdc,
    Mean,
    Each,
    Paths,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Finding {
    /// A function that has lost coverage against the --baseline
    Loss,
    /// Code that no input reaches, and that has no justification
    DeadCode,
    /// A justification that is stale, or that a run contradicts
    BadJustification,
}

#[derive(Clone)]
pub struct Minimum {
    metric: Metric,
    least: Share,
    /// The percentage as it was given.
    text: String,
}

/// Why a gate does not pass, and what is at fault, the worst first.
pub struct Failure {
    cause: String,
    culprits: Vec<String>,
}

impl Gate {
    /// `may_be_empty` lets a report of no function pass.
    pub fn failures(&self, findings: &Findings, may_be_empty: bool) -> Vec<Failure> {
        if findings.functions.is_empty() {
            let is_wrong = !(may_be_empty || self.fail_under.is_empty() && self.fail_on.is_empty());
            let cause = || "there are no paths in scope, so no gate can pass".to_owned();
            return Vec::from_iter(is_wrong.then(|| Failure { cause: cause(), culprits: Vec::new() }));
        }
        let all = LazyCell::new(|| findings.ladder(&findings.functions));
        let minimums = self.fail_under.iter().filter_map(|minimum| minimum.failure(findings, &all));
        let mut failures: Vec<_> =
            minimums.chain(self.fail_on.iter().filter_map(|finding| finding.failure(findings))).collect();
        failures.dedup_by(|one, next| one.cause == next.cause);
        failures
    }
}

impl Failure {
    /// If any function is at fault.
    fn of_functions(findings: &Findings, cause: &str, is_at_fault: impl Fn(&Judged) -> bool) -> Option<Self> {
        let culprits =
            findings.functions.iter().filter(|one| is_at_fault(one)).map(|one| named(findings, one));
        Self::of(cause, culprits.collect())
    }

    fn of(cause: &str, culprits: Vec<String>) -> Option<Self> {
        (!culprits.is_empty()).then(|| Self { cause: cause.to_owned(), culprits })
    }
}

fn named(findings: &Findings, function: &Judged) -> String {
    format!("{} at {}", function.title(), findings.definition(function))
}

impl Metric {
    fn share(self, ladder: &Ladder) -> Share {
        match self {
            Self::Lines => ladder.lines.share(),
            Self::Branches => ladder.branches.share(),
            Self::Mcdc => ladder.mcdc.share(),
            Self::Mean => ladder.mean.share.clone(),
            Self::Each | Self::Paths => ladder.paths.share(),
        }
    }

    /// Such as `2 of 3 branches (66.6%)`.
    fn figure(self, ladder: &Ladder) -> String {
        let (rung, noun) = match self {
            Self::Lines => (ladder.lines, "lines"),
            Self::Branches => (ladder.branches, "branches"),
            Self::Mcdc => (ladder.mcdc, "MC/DC outcomes"),
            Self::Mean | Self::Each | Self::Paths => return ladder.paths.to_string(),
        };
        format!("{} of {} {noun} ({rung})", compact(&rung.covered), compact(&rung.needed()))
    }
}

impl Minimum {
    fn failure(&self, findings: &Findings, all: &Ladder) -> Option<Failure> {
        let Self { metric, least, text } = self;
        let barred = |cause, is_at_fault: &dyn Fn(&Judged) -> bool| {
            Failure::of_functions(findings, cause, is_at_fault)
        };
        // Once a proof that assumed nothing is refuted, no proof can be trusted.
        let refuted = barred(
            "a run took a path that was proved infeasible with no assumption, so --fail-under cannot pass; look for \
             a wild store, or give --effort 0 to count every path",
            &|one| {
                !matches!(metric, Metric::Lines | Metric::Branches)
                    && one.refuted().any(|proof| proof.is_outright())
            },
        );
        let unsure = match metric {
            Metric::Mcdc => barred(
                "some data has no MC/DC, so --fail-under cannot pass; build these again, and run their tests",
                &|one| one.decisions.is_none(),
            ),
            Metric::Paths => barred(
                "a total is only a lower bound, so --fail-under cannot pass; leave that function out with a filter",
                &|one| !findings.tally([one]).exact,
            ),
            _ => None,
        };
        let empty = (all.paths.total == BigUint::ZERO).then(|| Failure {
            cause: "there are no paths, so --fail-under cannot pass".to_owned(),
            culprits: Vec::new(),
        });
        if let Some(failure) = refuted.or(unsure).or(empty) {
            return Some(failure);
        }
        if *metric != Metric::Each && !metric.share(all).is_under(least) {
            return None;
        }
        let each = findings.functions.chunks(1).map(|own| (&own[0], findings.ladder(own)));
        let mut under: Vec<_> = each.filter(|(_, own)| metric.share(own).is_under(least)).collect();
        match metric {
            Metric::Mean | Metric::Each => under.sort_by_cached_key(|(_, own)| {
                let Share { part, whole } = metric.share(own);
                part * 1_000_000_u32 / whole
            }),
            _ => under.sort_by_cached_key(|(_, own)| {
                let Share { part, whole } = metric.share(own);
                Reverse(whole - part)
            }),
        }
        let cause = match metric {
            Metric::Each if under.is_empty() => return None,
            Metric::Each => format!("the paths of {} are under {text}%", counted(&under.len(), "function")),
            Metric::Mean => format!("the mean of the functions' paths ({}) is under {text}%", all.mean.share),
            _ => format!("{} is under {text}%", metric.figure(all)),
        };
        let culprits = under
            .iter()
            .map(|(function, own)| format!("{}: {}", named(findings, function), metric.figure(own)));
        Some(Failure { cause, culprits: culprits.collect() })
    }
}

impl Finding {
    fn failure(self, findings: &Findings) -> Option<Failure> {
        match self {
            Self::Loss => {
                let losses = findings.changes.iter().flatten().filter(|change| change.is_loss());
                Failure::of(
                    "coverage was lost against the baseline",
                    losses.map(ToString::to_string).collect(),
                )
            }
            Self::DeadCode => {
                let dead = findings.dead_code().into_iter().filter(|dead| !dead.is_justified).map(|dead| {
                    let (name, file) = (dead.function.title(), findings.name(dead.function.file()));
                    format!("{name} in {file}: {}", Stopped::at_edge(findings, dead.function, dead.edge))
                });
                let unsearched = Failure::of_functions(
                    findings,
                    "these were not searched for dead code, so --fail-on dead-code cannot pass; it needs an --effort \
                     above 0, and data that is whole",
                    |one| !one.feasibility[Family::Ordinary].is_searched,
                );
                let cause = "there is dead code; `--dead-code` gives the proofs. Remove it, or justify it";
                Failure::of(cause, dead.collect()).or(unsearched)
            }
            Self::BadJustification => {
                let faults = findings.justifications.iter().filter_map(|one| fault(findings, one));
                Failure::of("some justifications do not count", faults.collect())
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.cause)?;
        self.culprits.iter().take(MOST_NAMED).try_for_each(|culprit| write!(formatter, "\n  {culprit}"))?;
        match self.culprits.len().saturating_sub(MOST_NAMED) {
            0 => Ok(()),
            more => write!(formatter, "\n  and {} more", compact(&more)),
        }
    }
}

impl FromStr for Minimum {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, text) = text.split_once('=').unwrap_or(("paths", text));
        let metric = Metric::from_str(name.trim(), true)
            .map_err(|_| "the metrics are lines, branches, mcdc, mean, each and paths")?;
        let text = text.trim().trim_end_matches('%');
        let (units, fraction) = text.split_once('.').unwrap_or((text, ""));
        let (digits, whole) =
            (format!("{units}{fraction}"), BigUint::from(10_u32).pow(fraction.len() as u32 + 2));
        let part = digits
            .parse()
            .ok()
            .filter(|part| *part <= whole && digits.bytes().all(|byte| byte.is_ascii_digit()));
        let part = part.ok_or("give a number from 0 to 100, such as 82.5 or lines=90,mcdc=82.5")?;
        Ok(Self { metric, least: Share { part, whole }, text: text.into() })
    }
}
