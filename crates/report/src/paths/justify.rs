//! `primrose justify`: from what a report shows to an entry in the file of justifications.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use primrose_paths::{BigUint, Family, Segment};

use super::findings::justified::{Anchors, Branching, Found, State, Target, Texts};
use super::findings::{Findings, Judged};
use super::formats::justified::stops;
use super::scope::{Entry, Justifications};
use crate::wording::{counted, printable};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Justify {
    /// Every run that makes these decisions in this order, each as LINE[:COLUMN]=OUTCOME, such as 12=true
    #[arg(long, value_name = "DECISION", num_args = 1.., group = "subject")]
    decision: Vec<Pick>,
    /// The prime path that `primrose paths --list` gives this number
    #[arg(long, value_name = "NUMBER", group = "subject")]
    path: Option<BigUint>,
    /// One outcome of a condition, for MC/DC, as LINE[:COLUMN]=true or false
    #[arg(long, value_name = "OUTCOME", group = "subject")]
    condition: Option<Pick>,
    /// Why it needs no test
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
}

/// An outcome of a branch, as `12=true`, `12:7=true`, or `12#2=true` for the line's second branch.
#[derive(Clone)]
pub struct Pick {
    line: u32,
    column: Option<u32>,
    nth: Option<usize>,
    outcome: String,
}

/// Something that a [`Pick`] may mean.
struct Candidate<T> {
    /// The line and column of the branch, as lists of paths give them.
    branch: (u32, u32),
    /// Where its condition's text begins, as `--decisions` gives it. That may be on a later line.
    text: Option<(u32, u32)>,
    segment: Segment,
    outcome: String,
    meaning: T,
}

impl Justify {
    /// Writes an entry for each function in scope that has the subject, such as each instance of a template.
    pub fn write(&self, findings: &Findings, file: &Justifications, output: &mut impl Write) -> Result<()> {
        ensure!(!self.reason.trim().is_empty(), "a justification needs a reason; say why this needs no test");
        ensure!(file.path.is_absolute(), "--no-justifications leaves no file to write");
        let chosen = self.functions(findings)?;
        let texts = Texts::of(chosen.iter().map(|&index| &findings.functions[index].function));
        let (tokens, mut entries, mut told) = (texts.tokens(), Vec::<Entry>::new(), Vec::new());
        for index in chosen {
            let function = &findings.functions[index];
            let name = format!("{} at {}", function.title(), findings.definition(function));
            let described = (|| {
                let anchors = Anchors::of(function, &tokens)?;
                let found = Found::new(index, &findings.functions, self.target(function, &anchors)?)?;
                ensure!(!found.is_contradicted(function), "a run has already covered that");
                Ok((anchors.describe(&found.target)?, found))
            })();
            let (subject, found) = described.with_context(|| format!("cannot justify that in {name}"))?;
            let mut entry = Entry {
                file: function.file().to_owned(),
                function: function.record().name.clone(),
                reason: self.reason.trim().to_owned(),
                subject,
                line: 0,
                span: 0..0,
            };
            if entries.iter().any(|other| other.function == entry.function && other.subject == entry.subject)
            {
                continue;
            }
            let old = replaced(findings, &entry).filter(|old| entries.iter().all(|new| new.span != old.span));
            entry.span = old.map_or(0..0, |old| old.span.clone());
            let what = match found.target {
                Target::Condition(..) => "an MC/DC outcome".to_owned(),
                _ => counted(&found.paths(function, findings.options.assume_defined), "path"),
            };
            let renewal =
                old.map(|old| format!(", in place of the entry on line {}", old.line)).unwrap_or_default();
            told.push(format!("Justified {what} of {name}{renewal}:"));
            told.extend(stops(findings, &found).iter().map(|stop| format!("  {stop}")));
            entries.push(entry);
        }
        file.write(&entries)?;
        Ok(writeln!(output, "{}\nWrote {}.", told.join("\n"), findings.name(&file.path))?)
    }

    /// The places in the report of the functions that are meant. All are builds or instances of one definition.
    fn functions(&self, findings: &Findings) -> Result<Vec<usize>> {
        let first = self.decision.first().or(self.condition.as_ref());
        let has_line = |function: &Judged, line| {
            function.branchings().any(|own| own.line.number == line)
                || function.conditions().any(|own| own.line.number == line)
        };
        let all = findings.functions.iter().enumerate();
        let chosen: Vec<_> =
            all.filter(|(_, one)| first.is_none_or(|pick| has_line(one, pick.line))).collect();
        let places: BTreeSet<_> = chosen.iter().map(|(_, one)| findings.definition(one)).collect();
        match first {
            Some(pick) if chosen.is_empty() => {
                bail!("no function in scope has a branch on line {}", pick.line)
            }
            _ if chosen.len() == 1 || first.is_some() && places.len() == 1 => {}
            _ => {
                let names: Vec<_> = chosen.iter().take(5).map(|(_, one)| one.title()).collect();
                let (count, names) = (counted(&chosen.len(), "function"), names.join(", "));
                bail!("that could be in {count}, such as {names}; name one with --function and --file");
            }
        }
        Ok(chosen.into_iter().map(|(index, _)| index).collect())
    }

    fn target(&self, function: &Judged, anchors: &Anchors) -> Result<Target> {
        if let Some(number) = &self.path {
            let path = function.paths[Family::Ordinary].nth(number);
            return path
                .map(Target::Path)
                .with_context(|| format!("it has no path {number}; `--list untested` numbers them"));
        }
        if let Some(pick) = &self.condition {
            ensure!(function.decisions.is_some(), "its data has no MC/DC; build it again");
            let outcomes = function.conditions().flat_map(|own| {
                [true, false].map(|value| {
                    Candidate::new(
                        function,
                        own.segment,
                        value.to_string(),
                        Target::Condition(own.segment, value),
                    )
                })
            });
            return pick.among(outcomes, function, anchors);
        }
        let candidate =
            |own: Branching| Candidate::new(function, own.segment, own.choice.to_string(), own.edge);
        let edges = self
            .decision
            .iter()
            .map(|pick| pick.among(function.branchings().map(candidate), function, anchors));
        Ok(Target::Decisions(edges.collect::<Result<_>>()?))
    }
}

/// The entry that says the same as a new one, or else a stale one of the same decisions.
fn replaced<'f>(findings: &'f Findings, new: &Entry) -> Option<&'f Entry> {
    let own = findings
        .justifications
        .iter()
        .filter(|old| (&old.entry.file, &old.entry.function) == (&new.file, &new.function));
    let words = |entry: &Entry| {
        let steps =
            entry.subject.steps.iter().map(|step| (step.source.clone(), step.branch, step.outcome.clone()));
        (entry.subject.kind, steps.collect::<Vec<_>>())
    };
    let same = own.clone().find(|old| old.entry.subject == new.subject);
    let mut stale = own.filter(|old| matches!(old.state, State::Stale(_)));
    same.or_else(|| stale.find(|old| words(&old.entry) == words(new))).map(|old| &old.entry)
}

impl<T> Candidate<T> {
    fn new(function: &Judged, segment: Segment, outcome: String, meaning: T) -> Self {
        let branch = (function.line_of(segment).number, function.record().segment(segment).column);
        let condition = function.conditions().find(|own| own.segment == segment);
        Self { branch, text: condition.map(|own| (own.line.number, own.column)), segment, outcome, meaning }
    }

    fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        [self.branch].into_iter().chain(self.text)
    }
}

impl Pick {
    fn among<T>(
        &self,
        all: impl Iterator<Item = Candidate<T>>,
        function: &Judged,
        anchors: &Anchors,
    ) -> Result<T> {
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|one| one.segment);
        let on_line = (0..all.len()).filter(|&at| all[at].places().any(|(line, _)| line == self.line));
        let fits = |one: &Candidate<T>| {
            self.column.is_none_or(|column| one.places().any(|place| place == (self.line, column)))
                && self.nth.is_none_or(|nth| {
                    one.branch.0 == self.line && Some(nth) == anchors.place_on_line(one.segment)
                })
                && self.names(&one.outcome)
        };
        let (fitting, others): (Vec<_>, Vec<_>) = on_line.partition(|&at| fits(&all[at]));
        let (fault, choices) = match fitting[..] {
            [only] => return Ok(all.swap_remove(only).meaning),
            [] if others.is_empty() => bail!("line {} has no branch", self.line),
            [] => ("is not there", others),
            _ => ("is ambiguous", fitting),
        };
        let spelled = choices.into_iter().map(|at| &all[at]).map(|one| {
            let is_its_own = |&place: &(u32, u32)| {
                let mut others = all.iter().filter(|other| other.segment != one.segment);
                place.1 != 0 && !others.any(|other| other.places().any(|own| own == place))
            };
            let (line, column, nth) = match one.places().filter(is_its_own).last() {
                Some((line, column)) => (line, Some(column), None),
                None => (one.branch.0, None, anchors.place_on_line(one.segment)),
            };
            let text = function.condition_among_others(one.segment).map(|own| format!("  {}", own.text));
            format!(
                "\n  {}{}",
                Self { line, column, nth, outcome: one.outcome.clone() },
                text.unwrap_or_default()
            )
        });
        Err(anyhow!("`{self}` {fault}; give one of these:{}", spelled.collect::<String>()))
    }

    /// One label is enough for an outcome that has several, such as `case 1, 4..7`.
    fn names(&self, outcome: &str) -> bool {
        let bare = |label: &str| label.trim().trim_start_matches("case ").to_owned();
        outcome == self.outcome || outcome.split(", ").any(|label| bare(label) == bare(&self.outcome))
    }
}

impl fmt::Display for Pick {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.line)?;
        self.column.iter().try_for_each(|column| write!(formatter, ":{column}"))?;
        self.nth.iter().try_for_each(|nth| write!(formatter, "#{nth}"))?;
        write!(formatter, "={}", printable(&self.outcome))
    }
}

impl FromStr for Pick {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        fn suffix<T: FromStr>(text: &str, sign: char) -> Option<(&str, Option<T>)> {
            text.split_once(sign)
                .map_or(Some((text, None)), |(rest, number)| Some((rest, Some(number.parse().ok()?))))
        }
        let parsed = text.split_once('=').and_then(|(place, outcome)| {
            let (place, nth) = suffix(place, '#')?;
            let (line, column) = suffix(place, ':')?;
            Some(Self { line: line.parse().ok()?, column, nth, outcome: outcome.to_owned() })
        });
        parsed.ok_or("give a line and an outcome, such as 12=true, 12:7=false or '30=case 4'")
    }
}
