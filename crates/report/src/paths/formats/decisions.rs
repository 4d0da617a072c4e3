//! Each decision with its conditions' outcomes, as text and as JSON.

use std::io::Write;

use anyhow::Result;
use primrose_paths::Family;
use primrose_paths::feasibility::Proof;
use serde::Serialize;

use super::notes;
use crate::paths::findings::{Condition, Decision, Explainer, Findings, Judged, Outcome};
use crate::wording::{caveat, relative};

/// A longer condition has a line to itself.
const WIDEST_TEXT: usize = 56;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum WhichDecisions {
    #[default]
    All,
    /// Those with an outcome that needs a test
    Untested,
}

impl WhichDecisions {
    fn of<'f>(self, function: &'f Judged) -> Vec<&'f Decision> {
        let is_untested = |decision: &Decision| {
            decision.conditions.iter().any(|own| own.outcomes.contains(&Outcome::Missing))
        };
        function
            .decisions
            .iter()
            .flatten()
            .filter(|decision| self == Self::All || is_untested(decision))
            .collect()
    }
}

fn state(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Covered => "covered",
        Outcome::Missing => "missing",
        Outcome::Infeasible(_) => "infeasible",
        Outcome::Justified => "justified",
        Outcome::Excluded => "excluded",
    }
}

/// The proofs of some decisions in words, so that one prover serves them all.
struct Reasons<'d>(Vec<(&'d Proof, String)>);

impl<'d> Reasons<'d> {
    fn new(function: &Judged, decisions: &[&'d Decision], explainer: &mut Explainer) -> Self {
        let outcomes = decisions.iter().flat_map(|own| &own.conditions).flat_map(|own| &own.outcomes);
        let mut proofs: Vec<_> = outcomes.flat_map(proofs_of).collect();
        proofs.sort_by_key(|proof| &proof.vertices);
        proofs.dedup();
        let reasons = explainer.reasons(function, Family::Ordinary, &proofs);
        Self(proofs.into_iter().zip(reasons).collect())
    }

    fn of(&self, outcome: &Outcome) -> Vec<(&'d Proof, &str)> {
        let find =
            |proof: &Proof| self.0.binary_search_by_key(&&proof.vertices, |(own, _)| &own.vertices).ok();
        let mut found: Vec<_> =
            proofs_of(outcome).iter().filter_map(find).map(|at| (self.0[at].0, &*self.0[at].1)).collect();
        found.sort_by_key(|&(_, reason)| reason);
        found.dedup_by_key(|&mut (proof, reason)| (proof.assumes, reason));
        found
    }
}

fn proofs_of(outcome: &Outcome) -> &[Proof] {
    if let Outcome::Infeasible(proofs) = outcome { proofs } else { &[] }
}

pub fn write_text<'a>(
    output: &mut impl Write,
    findings: &'a Findings<'a>,
    which: WhichDecisions,
) -> Result<()> {
    let mut explainer = Explainer::new(findings.options.lower);
    for function in &findings.functions {
        let decisions = which.of(function);
        if decisions.is_empty() {
            continue;
        }
        let (file, line) = (findings.name(function.file()), function.record().line.number);
        writeln!(output, "{} at {file}:{line}: {}", function.title(), summary(findings, [function]))?;
        let reasons = Reasons::new(function, &decisions, &mut explainer);
        for decision in decisions {
            let source = function.instances[0].source(decision.line());
            let file = (source != function.instances[0].home()).then(|| findings.name(source.path()) + ":");
            let number = decision.line().number;
            let excerpt = findings.sources.file(source).text().excerpt(number);
            writeln!(
                output,
                "\n{}",
                format!("  {}{number}  {excerpt}", file.unwrap_or_default()).trim_end()
            )?;
            write_conditions(output, decision, &reasons)?;
        }
        writeln!(output)?;
    }
    writeln!(output, "MC/DC: {}.", summary(findings, &findings.functions))?;
    Ok(notes::write(output, findings)?)
}

fn summary<'a>(findings: &Findings<'a>, functions: impl IntoIterator<Item = &'a Judged<'a>>) -> String {
    let mcdc = findings.metrics(functions).mcdc;
    let infeasible = (mcdc.infeasible > 0).then(|| format!(", with {} more infeasible", mcdc.infeasible));
    format!(
        "covered {} of {} outcomes ({mcdc}){}",
        mcdc.covered,
        mcdc.feasible(),
        infeasible.unwrap_or_default()
    )
}

fn write_conditions(output: &mut impl Write, decision: &Decision, reasons: &Reasons) -> Result<()> {
    let place = |condition: &Condition| format!("{}:{}", condition.line.number, condition.column);
    let widest =
        |width: &dyn Fn(&Condition) -> usize| decision.conditions.iter().map(width).max().unwrap_or(0);
    let (places, texts) =
        (widest(&|own| place(own).len()), widest(&|own| own.text.chars().count()).min(WIDEST_TEXT));
    let names = format!("c{}", decision.conditions.len()).len();
    for (index, condition) in decision.conditions.iter().enumerate() {
        let mut head = format!(
            "    {:names$}  {:places$}  {:texts$}",
            format!("c{}", index + 1),
            place(condition),
            condition.text
        );
        let margin = " ".repeat(8 + names + places + texts);
        if head.chars().count() > margin.len() {
            head = format!("{head}\n{margin}");
        }
        for (value, outcome) in condition.each_outcome() {
            write!(output, "{}  {value:5}  {}", if value { &head } else { &margin }, state(outcome))?;
            if *outcome == Outcome::Missing && decision.conditions.len() > 1 {
                let each =
                    |(at, value): (usize, bool)| format!("c{}={}", at + 1, if value { 'T' } else { 'F' });
                let vector: Vec<_> = decision.vector(index, value).into_iter().map(each).collect();
                write!(output, ": test {}", vector.join(" "))?;
            }
            for (nth, (proof, reason)) in reasons.of(outcome).into_iter().enumerate() {
                let lead = if nth == 0 { ":".to_owned() } else { format!("\n{margin}{:20}", "") };
                write!(output, "{lead} {reason}{}", caveat(proof.assumes))?;
            }
            writeln!(output)?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
pub struct DecisionEntry<'a> {
    conditions: Vec<ConditionEntry<'a>>,
}

#[derive(Serialize)]
struct ConditionEntry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    line: u32,
    column: u32,
    text: &'a str,
    r#true: OutcomeEntry,
    r#false: OutcomeEntry,
}

#[derive(Serialize)]
struct OutcomeEntry {
    state: &'static str,
    /// A value for each condition, or none if it is not evaluated.
    #[serde(skip_serializing_if = "Option::is_none")]
    vector: Option<Vec<Option<bool>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    proofs: Vec<ProofEntry>,
}

#[derive(Serialize)]
pub struct ProofEntry {
    pub reason: String,
    pub assumes: Vec<&'static str>,
}

pub fn entries<'a>(
    findings: &Findings,
    function: &'a Judged<'a>,
    which: WhichDecisions,
    explainer: &mut Explainer,
) -> Vec<DecisionEntry<'a>> {
    let decisions = which.of(function);
    let reasons = Reasons::new(function, &decisions, explainer);
    let entry = |decision: &'a Decision| {
        let condition = |(index, condition): (usize, &'a Condition)| {
            let outcome = |value: bool| {
                let outcome = &condition.outcomes[usize::from(value)];
                let vector = (*outcome == Outcome::Missing).then(|| {
                    let mut values = vec![None; decision.conditions.len()];
                    decision
                        .vector(index, value)
                        .into_iter()
                        .for_each(|(at, value)| values[at] = Some(value));
                    values
                });
                let proof = |(proof, reason): (&Proof, &str)| ProofEntry {
                    reason: reason.into(),
                    assumes: proof.assumes.phrases().collect(),
                };
                OutcomeEntry {
                    state: state(outcome),
                    vector,
                    proofs: reasons.of(outcome).into_iter().map(proof).collect(),
                }
            };
            let file = Some(function.instances[0].source(condition.line).path())
                .filter(|&file| file != function.file());
            ConditionEntry {
                file: file.map(|file| relative(file, findings.here).to_string_lossy().into_owned()),
                line: condition.line.number,
                column: condition.column,
                text: &condition.text,
                r#true: outcome(true),
                r#false: outcome(false),
            }
        };
        DecisionEntry { conditions: decision.conditions.iter().enumerate().map(condition).collect() }
    };
    decisions.iter().copied().map(entry).collect()
}
