//! `--next`: the best routes, as text or JSON.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::suggestions::{Decision, Stretch, Suggestion, best};
use super::{View, abridged};
use crate::commands::paths::verdicts::Judged;

const WIDEST_COLUMN: usize = 32;
const LONGEST_EXCERPT: usize = 100;

pub fn write(output: &mut impl Write, view: View, count: usize, json: bool) -> Result<()> {
    let routes = best(view, count);
    if json {
        let routes = routes.iter().map(|(function, suggestion)| entry(view, function, suggestion)).collect();
        serde_json::to_writer(&mut *output, &Document { routes }).map_err(std::io::Error::from)?;
        return Ok(writeln!(output)?);
    }
    for (rank, (function, suggestion)) in (1..).zip(&routes) {
        let (record, file) = (function.record(), view.name(function.file()));
        writeln!(
            output,
            "{rank}. {} at {file}:{} covers {}",
            record.name,
            record.line.number,
            suggestion.promise()
        )?;
        for line in directions(view, function, suggestion) {
            writeln!(output, "   {line}")?;
        }
        writeln!(output)?;
    }
    let (tally, gain) =
        (view.tally(&view.report.functions), routes.iter().map(|(_, found)| found.route.gain).sum::<usize>());
    match gain {
        0 if tally.exact && tally.feasible == tally.covered.into() => {
            writeln!(output, "Every feasible path is covered.")
        }
        0 => writeln!(
            output,
            "No route from an entry was found to the paths that are left; `--list untested` shows them."
        ),
        _ => writeln!(output, "Covered now: {tally}. With these routes: {}.", tally.covered + gain),
    }?;
    Ok(view.notes()?.iter().try_for_each(|note| writeln!(output, "\n{note}"))?)
}

/// A route as lines of plain text.
pub fn directions<'a>(view: View<'_, 'a>, function: &Judged<'a>, suggestion: &Suggestion<'a>) -> Vec<String> {
    let cells = |decision: &Decision| {
        let column = if decision.column == 0 { String::new() } else { format!(":{}", decision.column) };
        let place = decision.place(function, view) + &column;
        [place, decision.choice.to_string(), decision.condition.clone().unwrap_or_default()]
    };
    let mut widths = [0; 3];
    for row in suggestion.stretches.iter().flat_map(|stretch| &stretch.decisions).map(cells) {
        widths = [0, 1, 2].map(|column| widths[column].max(row[column].chars().count()).min(WIDEST_COLUMN));
    }
    let mut lines = Vec::new();
    if !suggestion.arguments.is_empty() {
        lines.push(format!("Arguments: {}", suggestion.arguments.join(", ")));
    }
    for Stretch { times, decisions } in &suggestion.stretches {
        lines.extend((*times > 1).then(|| format!("{times} times:")));
        for decision in decisions {
            let ([place, choice, condition], [first, second, third]) = (cells(decision), widths);
            let excerpt =
                abridged(view.sources.file(decision.source).excerpt(decision.line), LONGEST_EXCERPT);
            let margin = if *times > 1 { '|' } else { ' ' };
            let line = format!("{margin} {place:first$}  {choice:second$}  {condition:third$}  {excerpt}");
            lines.push(line.trim_end().to_owned());
        }
    }
    if !suggestion.is_complete {
        lines.push(Suggestion::OPEN_END.to_owned());
    } else if suggestion.stretches.is_empty() {
        lines.push("Any call will do.".to_owned());
    }
    lines
}

#[derive(Serialize)]
struct Document<'a> {
    routes: Vec<RouteEntry<'a>>,
}

#[derive(Serialize)]
struct RouteEntry<'a> {
    name: &'a str,
    file: String,
    line: u32,
    covers: String,
    complete: bool,
    arguments: &'a [String],
    decisions: Vec<DecisionEntry<'a>>,
}

#[derive(Serialize)]
struct DecisionEntry<'a> {
    /// Only where it is not the function's.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<u32>,
    decision: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<&'a str>,
}

fn entry<'s>(view: View, function: &'s Judged, suggestion: &'s Suggestion) -> RouteEntry<'s> {
    let unfolded = suggestion
        .stretches
        .iter()
        .flat_map(|stretch| std::iter::repeat_n(&stretch.decisions, stretch.times));
    let decisions = unfolded.flatten().map(|decision| DecisionEntry {
        file: Some(decision.source.path())
            .filter(|&file| file != function.file())
            .map(|file| view.name(file)),
        line: decision.line,
        column: Some(decision.column).filter(|&column| column != 0),
        decision: decision.choice.to_string(),
        condition: decision.condition.as_deref(),
    });
    RouteEntry {
        name: &function.record().name,
        file: view.name(function.file()),
        line: function.record().line.number,
        covers: suggestion.route.gain.to_string(),
        complete: suggestion.is_complete,
        arguments: &suggestion.arguments,
        decisions: decisions.collect(),
    }
}
