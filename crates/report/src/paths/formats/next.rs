//! `--next`: the best routes, as text or JSON.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::{json, notes};
use crate::paths::findings::Judged;
use crate::paths::findings::routes::{Decision, Stretch, Suggestion, best};
use crate::paths::view::{Position, View};
use crate::wording::{abridged, column_width};

const WIDEST_COLUMN: usize = 32;
const LONGEST_EXCERPT: usize = 100;

pub fn write_json(output: &mut impl Write, view: View, count: usize) -> Result<()> {
    let routes = best(view, count);
    let routes = routes.iter().map(|(function, suggestion)| entry(view, function, suggestion)).collect();
    json::write_document(output, &Document { routes, notes: notes::of(view) })
}

pub fn write_text(output: &mut impl Write, view: View, count: usize) -> Result<()> {
    let routes = best(view, count);
    for (rank, (function, suggestion)) in (1..).zip(&routes) {
        let (name, place) = (function.title(), view.definition(function));
        writeln!(output, "{rank}. {name} at {place} covers {}", suggestion.promise())?;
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
    Ok(notes::write(output, view)?)
}

/// A route as lines of plain text.
pub fn directions<'a>(view: View<'_, 'a>, function: &Judged<'a>, suggestion: &Suggestion<'a>) -> Vec<String> {
    let cells = |decision: &Decision| {
        let place = view.position(function, &decision.stop).to_string();
        [place, decision.choice.to_string(), decision.condition.clone().unwrap_or_default()]
    };
    let rows: Vec<_> =
        suggestion.stretches.iter().flat_map(|stretch| &stretch.decisions).map(cells).collect();
    let widths = [0, 1, 2].map(|column| column_width(rows.iter().map(|row| &row[column]), WIDEST_COLUMN));
    let mut lines = Vec::new();
    if !suggestion.arguments.is_empty() {
        lines.push(format!("Arguments: {}", suggestion.arguments.join(", ")));
    }
    for Stretch { times, decisions } in &suggestion.stretches {
        lines.extend((*times > 1).then(|| format!("{times} times:")));
        for decision in decisions {
            let ([place, choice, condition], [first, second, third]) = (cells(decision), widths);
            let excerpt = abridged(view.excerpt(&decision.stop), LONGEST_EXCERPT);
            let margin = if *times > 1 { '|' } else { ' ' };
            let line = format!("{margin} {place:first$}  {choice:second$}  {condition:third$}  {excerpt}");
            lines.push(line.trim_end().to_owned());
        }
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
    #[serde(flatten)]
    position: Position,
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
        position: view.position(function, &decision.stop),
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
