//! A function's page: its routes and paths to choose from, and its source and graph to draw them on.

use std::ops::RangeInclusive;

use maud::{Markup, html};
use primrose_paths::feasibility::Prover;

use super::choices::Choices;
use super::listing::{self, Listing};
use super::{Site, decisions, evidence, frame, graph, ladder, tables};
use crate::paths::findings::routes::{Suggestion, candidates, suggest};
use crate::wording::abridged;

const ROUTES: usize = 3;
const MOST_LINES: u32 = 10_000;

/// What the overview shows of a function, and that takes its prover to find.
pub struct Summary<'a> {
    pub best: Option<Suggestion<'a>>,
    /// The reasons for each of its dead branches.
    pub dead: Vec<Vec<String>>,
}

/// The lines on a function's page, and whether those are all.
pub fn lines(site: &Site, index: usize) -> (RangeInclusive<u32>, bool) {
    let (record, table) = (site.findings.functions[index].record(), &site.lines.functions[index]);
    let first = record.line.number;
    let last = table.0.keys().next_back().copied().into_iter().fold(record.last_line.max(first), u32::max);
    (first..=last.min(first.saturating_add(MOST_LINES)), last - first <= MOST_LINES)
}

pub fn page<'a>(site: &Site<'a>, index: usize, mut prover: Option<&mut Prover>) -> (Markup, Summary<'a>) {
    let (findings, table) = (site.findings, &site.lines.functions[index]);
    let (function, file) = (&findings.functions[index], &site.files[site.functions[index].0]);
    let (title, candidates) = (function.title(), candidates(function));
    let (routes, has_withheld) = suggest(findings, function, &candidates, prover.as_deref_mut(), ROUTES);
    let (lines, is_whole) = lines(site, index);
    let (first, last) = (*lines.start(), *lines.end());
    let (appended, elsewhere) = decisions::of(site, index, &lines, prover.as_deref_mut());
    let listing = Listing { file, table, lines, appended, functions: index..index + 1, is_function: true };
    let dead = evidence::reasons(site, index, prover.as_deref_mut());
    let mut choices = Choices { site, index, function, prover };
    let body = html! {
        header.title {
            h1 { (abridged(&title, 300)) (tables::flags(function)) }
            (ladder::cards(findings, std::slice::from_ref(function), ""))
        }
        div.panes {
            form.choices autocomplete="off" aria-label="Routes and paths" {
                (choices.refuted())
                (choices.routes(&routes, has_withheld && routes.len() < ROUTES))
                (evidence::choices(site, index, &dead))
                (choices.paths(&candidates))
            }
            div.code {
                div.stepper hidden {
                    button type="button" aria-label="Previous step" aria-keyshortcuts="p" { "◀" }
                    button type="button" aria-label="Next step" aria-keyshortcuts="n" { "▶" }
                    output {}
                }
                div.panel tabindex="0" role="region" aria-label="Source" {
                    (listing.render(site))
                    @if !is_whole {
                        p.note { "The rest of the function is on " a href={ (file.page(last)) "#L" (last) } { "its file's pages" } "." }
                    }
                    (elsewhere)
                }
            }
            div.panel.graph tabindex="0" role="region" aria-label="Graph" { (graph::draw(findings, function)) }
        }
        footer {
            (listing::legend())
            p.legend {
                span { b.step { "1" } "a step of the chosen path" }
                span { "Dashed: never taken" }
                span { kbd { "↑" } " " kbd { "↓" } " choose a path" }
                span { kbd { "n" } " " kbd { "p" } " step along it" }
            }
        }
    };
    let trail =
        html! { a href={ (file.page(first)) "#L" (first) } { (file.name) } span { (abridged(&title, 80)) } };
    (
        frame(site, &abridged(&title, 80), Some(trail), "function", body),
        Summary { best: routes.into_iter().next(), dead },
    )
}
