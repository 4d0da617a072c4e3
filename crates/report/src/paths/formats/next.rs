//! `--next`: the best routes, as text or JSON.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::names::Position;
use super::{json, notes};
use crate::paths::findings::routes::{Decision, Repeat, RouteId, Suggestion, best_except};
use crate::paths::findings::{Findings, Judged};
use crate::wording::{abridged, aligned};

const WIDEST_COLUMN: usize = 32;
const LONGEST_EXCERPT: usize = 100;

pub fn write_json(
    output: &mut impl Write,
    findings: &Findings,
    count: usize,
    rejected: &[RouteId],
) -> Result<()> {
    let routes = best_except(findings, count, rejected);
    let routes = routes.iter().map(|(function, suggestion)| entry(findings, function, suggestion)).collect();
    json::write_document(output, &Document { routes, notes: notes::of(findings) })
}

pub fn write_text(
    output: &mut impl Write,
    findings: &Findings,
    count: usize,
    rejected: &[RouteId],
) -> Result<()> {
    let routes = best_except(findings, count, rejected);
    for (rank, (function, suggestion)) in (1..).zip(&routes) {
        let (name, place) = (function.title(), findings.definition(function));
        writeln!(output, "{rank}. {name} at {place} covers {} (route {})", suggestion.gain(), suggestion.id)?;
        for line in directions(findings, function, suggestion) {
            writeln!(output, "   {line}")?;
        }
        writeln!(output)?;
    }
    let (tally, gain) = (
        findings.tally(&findings.functions),
        routes.iter().map(|(_, found)| found.route.gain).sum::<usize>(),
    );
    match gain {
        0 if tally.exact && tally.feasible == tally.covered.into() => {
            writeln!(output, "Every feasible path is covered.")
        }
        0 if tally.exact
            && tally.untested() <= tally.infeasible_if_defined
            && !findings.options.assume_defined =>
        {
            writeln!(
                output,
                "Only undefined behaviour or a data race takes the paths that are left; `--assume-defined` leaves them out."
            )
        }
        0 if !findings.options.effort.uses_solver => writeln!(
            output,
            "No route from an entry was found to the paths that are left; `--list untested` shows them, and `--solver` may prove them infeasible."
        ),
        0 => writeln!(
            output,
            "No route from an entry was found to the paths that are left; `--list untested` shows them."
        ),
        _ => writeln!(output, "Covered now: {tally}. With these routes: {}.", tally.covered + gain),
    }?;
    Ok(notes::write(output, findings)?)
}

/// A route as lines of plain text.
pub fn directions(findings: &Findings, function: &Judged, suggestion: &Suggestion) -> Vec<String> {
    let cells = |Decision { stop, choice, condition, .. }: &Decision| {
        let position = findings.position(function, stop).to_string();
        let excerpt = abridged(findings.excerpt(stop), LONGEST_EXCERPT).into();
        [position, choice.to_string(), condition.clone().unwrap_or_default(), excerpt]
    };
    let rows: Vec<_> = suggestion.repeats.iter().flat_map(|repeat| &repeat.decisions).map(cells).collect();
    let mut rows = aligned(&rows, [WIDEST_COLUMN, WIDEST_COLUMN, WIDEST_COLUMN, 0]);
    let mut lines = Vec::new();
    if !suggestion.arguments.is_empty() {
        lines.push(format!("Arguments: {}", suggestion.arguments.join(", ")));
    }
    if !suggestion.values.is_empty() {
        lines.push(format!("For example: {}", suggestion.values.join(", ")));
    }
    for Repeat { times, decisions } in &suggestion.repeats {
        lines.extend((*times > 1).then(|| format!("{times} times:")));
        let margin = if *times > 1 { '|' } else { ' ' };
        lines.extend(rows.by_ref().take(decisions.len()).map(|row| format!("{margin} {}", row.trim_end())));
    }
    lines.extend(suggestion.ending().map(str::to_owned));
    lines
}

#[derive(Serialize)]
struct Document<'a> {
    routes: Vec<RouteEntry<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct RouteEntry<'a> {
    id: String,
    name: &'a str,
    file: String,
    line: u32,
    covers: String,
    complete: bool,
    arguments: &'a [String],
    values: &'a [String],
    decisions: Vec<DecisionEntry<'a>>,
}

#[derive(Serialize)]
struct DecisionEntry<'a> {
    #[serde(flatten)]
    position: Position,
    decision: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<&'a str>,
}

fn entry<'s>(findings: &Findings, function: &'s Judged, suggestion: &'s Suggestion) -> RouteEntry<'s> {
    let unfolded = suggestion.repeats.iter().flat_map(|one| std::iter::repeat_n(&one.decisions, one.times));
    let decisions = unfolded.flatten().map(|decision| DecisionEntry {
        position: findings.position(function, &decision.stop),
        decision: decision.choice.to_string(),
        condition: decision.condition.as_deref(),
    });
    RouteEntry {
        id: suggestion.id.to_string(),
        name: &function.record().name,
        file: findings.name(function.file()),
        line: function.record().line.number,
        covers: suggestion.route.gain.to_string(),
        complete: suggestion.is_complete,
        arguments: &suggestion.arguments,
        values: &suggestion.values,
        decisions: decisions.collect(),
    }
}
